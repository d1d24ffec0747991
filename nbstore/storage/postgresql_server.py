"""nbstore's own connections to a PostgreSQL server."""

import threading
import weakref
from contextlib import ExitStack, suppress
from typing import Any

import sqlalchemy as sa

from nbstore.errors import SettingError
from nbstore.storage.connections import Connections
from nbstore.storage.postgresql import PostgreSQLTransaction
from nbstore.storage.transaction import Purpose, Transaction
from nbstore.storage.waiting import Wait

prepared_on: "weakref.WeakKeyDictionary[Any, set[str]]" = weakref.WeakKeyDictionary()
"""The statements prepared on each of our own connections that has a session to itself."""

_KEEP_ALIVE = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
"""A server that vanishes is noticed in a minute."""


class PostgreSQLServer(Connections):
    """Writers have their own share of the connections, so that a queue of them delays no read."""

    transaction_type = PostgreSQLTransaction

    def __init__(self, name: str, url: sa.URL) -> None:
        self.name = name
        try:
            options = {"use_native_hstore": False, "poolclass": sa.NullPool}
            super().__init__(sa.create_engine(url, **options).dialect)
        except ImportError as error:
            raise SettingError(
                f"PostgreSQL needs a driver ({error}); install nbstore with its `postgres` extra."
            ) from error
        self._arguments, given = self.dialect.create_connect_args(url)
        self._options = {"connect_timeout": 10, **_KEEP_ALIVE, **given, "client_encoding": "utf8"}
        self.has_one_trip = self.dialect.driver == "psycopg"
        if self.has_one_trip:
            self._options["prepare_threshold"] = None  # it would break behind older poolers

    def _take(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        share = self._writers if purpose == "write" else self._readers
        wait.until(lambda seconds: share.acquire(timeout=seconds))
        clean_up.callback(share.release)
        clean_up.callback(self._give_back, driver := self._driver())
        return PostgreSQLTransaction(driver, self.dialect, purpose, wait)

    def _driver(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        driver = self.dialect.connect(*self._arguments, **self._options)
        driver.autocommit = True  # we send BEGIN ourselves
        # A pooler tells its clients a process id of its own making.
        is_ours = f"SELECT pg_backend_pid() = {driver.info.backend_pid}"
        if self.has_one_trip and driver.execute(is_ours).fetchone()[0]:
            prepared_on[driver] = set()
        return driver

    def _give_back(self, driver: Any) -> None:
        if not driver.closed and not driver.info.transaction_status:
            self._idle.append(driver)
        else:
            driver.close()

    def _reset(self) -> None:
        super()._reset()
        self._readers = threading.Semaphore(10)
        self._writers = threading.Semaphore(5)
