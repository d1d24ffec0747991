"""One snapshot to read, or one atomic write."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import sqlalchemy as sa

from nbstore.storage import sql
from nbstore.storage.dialects import Dialect
from nbstore.storage.sql import to_json

__all__ = ["Transaction", "to_json"]

Statement = sa.Executable | str
Parameters = Mapping[str, Any]


class Transaction:
    """Runs Core statements on the driver's own cursor, and gives the driver's own rows.

    A query for one document takes less time than SQLAlchemy needs to wrap its result. Each
    statement object is compiled once, so keep it, and pass what varies by `sa.bindparam`.
    """

    def __init__(self, engine: sa.Engine, pooled: sa.PoolProxiedConnection, dialect: Dialect):
        self._engine = engine
        self._pooled = pooled
        self.driver: Any = pooled.dbapi_connection
        self.dialect = dialect

    @cached_property
    def connection(self) -> sa.Connection:
        connection = sa.Connection(self._engine, self._pooled)
        connection.begin()
        return connection

    def execute(self, statement: sa.Executable, parameters: Any = None) -> sa.CursorResult[Any]:
        return self.connection.execute(statement, parameters)

    def rows(self, statement: Statement, /, **parameters: Any) -> list[Any]:
        """Run a statement. One with no result gives no rows."""
        text, constants = compiled(statement, self.dialect)
        cursor = self.driver.cursor()
        cursor.execute(text, constants | parameters)
        rows: list[Any] = cursor.fetchall() if cursor.description else []
        return rows

    def batch(self, queries: Iterable[tuple[Statement, Parameters]]) -> list[list[Any]]:
        """The rows of each query. A warm `Model._query` sends them all in one round trip."""
        return [self.rows(statement, **parameters) for statement, parameters in queries]

    def stream(self, statement: Statement, /, **parameters: Any) -> Iterator[Any]:
        """Give a query's rows without holding them all in memory."""
        text, constants = compiled(statement, self.dialect)
        return self.dialect.stream(self.driver, text, constants | parameters)

    def repeat(self, statement: Statement, parameters: Iterable[Parameters]) -> None:
        """Run a write once for each set of parameters. psycopg makes that one round trip."""
        text, constants = compiled(statement, self.dialect)
        self.driver.cursor().executemany(text, ({**constants, **each} for each in parameters))

    def upsert(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        """Write whole rows, in the order of the table's columns, over any with the same key."""
        if rows:
            self.repeat(_upsert_row(table), _named(table.columns.keys(), rows))

    def delete(self, table: sa.Table, keys: Sequence[Sequence[Any]]) -> None:
        """Delete rows by their whole primary key."""
        if keys:
            self.repeat(_delete_row(table), _named(table.primary_key.columns.keys(), keys))


@lru_cache(maxsize=1024)
def compiled(statement: Any, dialect: Dialect) -> tuple[str, dict[str, Any]]:
    """A statement's SQL, and the values of the constants in it."""
    if isinstance(statement, str):
        statement = sa.text(statement)
    result = statement.compile(dialect=dialect.compiler)
    binds = getattr(result, "bind_names", {})  # DDL has none
    constants = {name: bind.value for bind, name in binds.items() if not bind.required}
    return str(result), constants


def _named(names: list[str], rows: Iterable[Sequence[Any]]) -> Iterator[Parameters]:
    return (dict(zip(names, row, strict=True)) for row in rows)


@cache
def _upsert_row(table: sa.Table) -> sa.Executable:
    changes = {each.name: sql.excluded(each.name) for each in table.c if not each.primary_key}
    return sql.upsert(sa.insert(table), changes)


@cache
def _delete_row(table: sa.Table) -> sa.Executable:
    return sa.delete(table).where(*(each == sa.bindparam(each.name) for each in table.primary_key))
