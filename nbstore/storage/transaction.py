"""One snapshot to read, or one atomic write."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa

from nbstore.storage.dialects import Dialect


def to_json(value: object) -> str:
    """Pack a mapping for `Dialect.each`. The standard encoder takes eight times as long."""
    return msgspec.json.encode(value).decode()


class Transaction:
    """Runs Core statements with `execute`, and SQL text with `rows` and `stream`.

    Text goes straight to the driver's cursor, since a query for one document takes less time
    than SQLAlchemy needs to wrap its result.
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

    def rows(self, sql: str, /, **parameters: Any) -> list[Any]:
        """Run SQL that has `:named` parameters. A statement with no result gives no rows."""
        cursor = self.driver.cursor()
        cursor.execute(self._translate(sql), parameters)
        rows: list[Any] = cursor.fetchall() if cursor.description else []
        return rows

    def upsert(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        """Write whole rows, in the order of the table's columns, over any with the same key."""
        names = table.columns.keys()
        key = table.primary_key.columns.keys()
        changes = ", ".join(f"{name} = excluded.{name}" for name in names if name not in key)
        sql = f"""INSERT INTO {table.name} ({", ".join(names)}) VALUES (:{", :".join(names)})
                  ON CONFLICT ({", ".join(key)}) DO UPDATE SET {changes}"""
        self._repeat(sql, names, rows)

    def delete(self, table: sa.Table, keys: Sequence[Sequence[Any]]) -> None:
        """Delete rows by their whole primary key."""
        key = table.primary_key.columns.keys()
        matches = " AND ".join(f"{name} = :{name}" for name in key)
        self._repeat(f"DELETE FROM {table.name} WHERE {matches}", key, keys)

    def _repeat(self, sql: str, names: list[str], rows: Sequence[Sequence[Any]]) -> None:
        if rows:  # psycopg pipelines these into one round trip
            parameters = (dict(zip(names, row, strict=True)) for row in rows)
            self.driver.cursor().executemany(self._translate(sql), parameters)

    def stream(self, sql: str, /, **parameters: Any) -> Iterator[Any]:
        return self.dialect.stream(self.driver, self._translate(sql), parameters)

    def _translate(self, sql: str) -> str:
        return sql if self.dialect.name == "sqlite" else _compile(sql, self._engine.dialect)


@lru_cache(maxsize=256)
def _compile(sql: str, dialect: sa.Dialect) -> str:
    return str(sa.text(sql).compile(dialect=dialect))
