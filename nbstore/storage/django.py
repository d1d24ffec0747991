"""Working inside the transactions of Django's connection. Only its users import this."""

from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from django import db
from django.utils.connection import ConnectionProxy

from nbstore.database_files import reserve
from nbstore.errors import SettingError
from nbstore.storage.borrowed import Borrowed
from nbstore.storage.transaction import Purpose, Transaction, in_transaction
from nbstore.storage.waiting import Wait


class DjangoConnection(Borrowed):
    """Looks its connection up each time: each thread has its own, and tests change its database."""

    def __init__(self, given: Any) -> None:
        is_registered = given.alias in db.connections and db.connections[given.alias] is given
        self._given = ConnectionProxy(db.connections, given.alias) if is_registered else given
        if given.vendor not in ("sqlite", "postgresql"):
            raise SettingError(f"Use SQLite or PostgreSQL, not {given.display_name}.")
        self.has_one_trip = given.Database.__name__ == "psycopg"
        super().__init__(_dialect(given.Database.__name__))

    @property
    def name(self) -> str:  # type: ignore[override]
        settings = self._given.settings_dict
        place = (str(settings[key]) for key in ("HOST", "PORT", "NAME"))
        return _name(self.dialect.name, *place)

    @property
    def _file(self) -> Path | None:  # type: ignore[override]
        if self.dialect.name != "sqlite" or self._given.is_in_memory_db():
            return None
        return Path(self.name)

    def _borrow(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        try:  # as for any query, it connects, checks the thread, and may choose a tenant's schema
            self._given.cursor().close()
        except db.Error as error:
            raise error.__cause__ or self.dialect.loaded_dbapi.Error(error) from None
        if file := self._file:
            reserve(file, db.connections[self._given.alias])
        joined = self.is_inside_the_callers()
        return self.transaction_type(self._given.connection, self.dialect, purpose, wait, joined)

    def is_inside_the_callers(self) -> bool:
        given = self._given
        return bool(given.connection) and (not given.autocommit or in_transaction(given.connection))


@cache
def _dialect(module: str) -> sa.Dialect:
    if module.startswith("psycopg"):
        return sa.create_engine(f"postgresql+{module}://", use_native_hstore=False).dialect
    return sa.create_engine("sqlite://").dialect


@cache
def _name(kind: str, host: str, port: str, database: str) -> str:
    if kind == "sqlite":
        return str(Path(database.removeprefix("file:").partition("?")[0]).resolve())
    return f"postgresql://{host}{port and ':'}{port}/{database}"
