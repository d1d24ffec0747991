"""All that differs between SQLite and PostgreSQL.

Bulk data travels as one JSON object, which both databases can unpack into rows. A statement
therefore takes one round trip and a fixed number of parameters, however large the batch.
"""

import math
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Table

BUSY_MILLISECONDS = 600_000
"""How long SQLite waits for a writer that is not nbstore, and so does not take our lock."""


class Dialect(ABC):
    name: str
    greatest: str
    """The function that gives the larger of two values."""
    insert: str
    """Starts a bulk insert. SQLite copies every page that a statement changes to a temporary
    file, unless told not to undo the statement alone, and no constraint could ask it to."""
    join_text: str
    """The aggregate that joins its first argument's values with its second."""

    @cached_property
    def compiler(self) -> sa.Dialect:
        """Spells statements with named parameters, whatever an application's engine would do."""
        if self.name == "sqlite":
            from sqlalchemy.dialects.sqlite.base import SQLiteDialect

            return SQLiteDialect(paramstyle="named")
        from sqlalchemy.dialects.postgresql.base import PGDialect

        return PGDialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]

    @abstractmethod
    def each(self, json_object: str) -> str:
        """SQL for a table of an object's `key` and `value` pairs. Cast a value to use it."""

    @abstractmethod
    def probe(self, table: str, alias: str, on: str, *, optional: bool = False) -> str:
        """SQL that joins `table` by one index lookup for each row to its left, never by a scan.

        An optional probe is a left join.
        """

    @abstractmethod
    def delete(self, table: Table, source: str, on: str) -> str:
        """SQL that deletes the rows, aliased `doomed` in `on`, that `source` probes."""

    @abstractmethod
    def prepare(self, driver: Any) -> None:
        """Set up a new connection."""

    @abstractmethod
    @contextmanager
    def transaction(self, driver: Any, *, write: bool) -> Iterator[None]:
        """Begin, and roll back whatever has not been committed at the end."""

    @abstractmethod
    def lock_schema(self, driver: Any) -> None:
        """Keep other processes from migrating until this write transaction ends."""

    @abstractmethod
    def stream(self, driver: Any, sql: str, parameters: dict[str, Any]) -> Iterator[Any]:
        """Give rows without holding them all in memory."""


class SQLite(Dialect):
    name = "sqlite"
    greatest = "max"
    insert = "INSERT OR FAIL"
    join_text = "group_concat"

    def each(self, json_object: str) -> str:
        return f"json_each({json_object})"

    def probe(self, table: str, alias: str, on: str, *, optional: bool = False) -> str:
        # SQLite's planner never reorders either of these joins.
        return f"{'LEFT' if optional else 'CROSS'} JOIN {table} AS {alias} ON {on}"

    def delete(self, table: Table, source: str, on: str) -> str:
        # With a number first, SQLite 3.40 uses the key only up to its text column, and scans.
        columns = sorted(table.primary_key, key=lambda column: column.type.python_type is not str)
        key = [column.name for column in columns]
        return f"""
            DELETE FROM {table.name} WHERE ({", ".join(key)}) IN (
                SELECT {", ".join(f"doomed.{name}" for name in key)}
                FROM {source} {self.probe(table.name, "doomed", on)})"""

    def prepare(self, driver: Any) -> None:
        driver.execute(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")
        try:
            driver.execute("SELECT ln(1)")
        except sqlite3.OperationalError:  # mathematics is a compile option
            self.add_mathematics(driver)

    @staticmethod
    def add_mathematics(driver: sqlite3.Connection) -> None:
        def passing_null(function: Callable[..., float]) -> Callable[..., float | None]:
            return lambda *arguments: None if None in arguments else function(*arguments)

        functions: dict[str, Callable[..., float]] = {
            "ln": math.log,
            "sqrt": math.sqrt,
            "exp": math.exp,
            "power": math.pow,
        }
        for name, function in functions.items():
            driver.create_function(name, -1, passing_null(function), deterministic=True)

    @contextmanager
    def transaction(self, driver: Any, *, write: bool) -> Iterator[None]:
        if driver.in_transaction:  # an application's engine may have emitted its own BEGIN
            driver.execute("ROLLBACK")
        # A read that turns into a write fails at once instead of waiting, hence IMMEDIATE.
        driver.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
        finally:
            driver.rollback()

    def lock_schema(self, driver: Any) -> None:
        """A write transaction already has the whole file."""

    def stream(self, driver: Any, sql: str, parameters: dict[str, Any]) -> Iterator[Any]:
        yield from driver.execute(sql, parameters)


class PostgreSQL(Dialect):
    name = "postgresql"
    greatest = "greatest"
    insert = "INSERT"
    join_text = "string_agg"
    _SCHEMA_LOCK = int.from_bytes(b"nbstore")

    def each(self, json_object: str) -> str:
        return f"json_each_text(CAST({json_object} AS json))"

    def probe(self, table: str, alias: str, on: str, *, optional: bool = False) -> str:
        # OFFSET keeps the planner from merging the subquery, which it would then hash whole.
        lookup = f"LATERAL (SELECT ctid, * FROM {table} AS {alias} WHERE {on} OFFSET 0) AS {alias}"
        return f"LEFT JOIN {lookup} ON true" if optional else f"CROSS JOIN {lookup}"

    def delete(self, table: Table, source: str, on: str) -> str:
        return f"""
            DELETE FROM {table.name} WHERE ctid = ANY(ARRAY(
                SELECT doomed.ctid FROM {source} {self.probe(table.name, "doomed", on)}))"""

    def prepare(self, driver: Any) -> None:
        """A session keeps no state, so that a pooler may hand it to others."""

    @contextmanager
    def transaction(self, driver: Any, *, write: bool) -> Iterator[None]:
        # Writers queue for the model's row and must then see their predecessor's work.
        level = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        driver.rollback()  # an application's engine may have begun a transaction of its own
        autocommit, driver.autocommit = driver.autocommit, True
        try:
            # The planner cannot size JSON, and a table may have no statistics yet: its guesses
            # would lead it to compile small queries and to scan for single keys.
            driver.cursor().execute(
                f"BEGIN ISOLATION LEVEL {level}; SET LOCAL jit = off;"
                " SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '64MB'"
            )
            yield
        finally:
            if not driver.closed:
                driver.rollback()
                driver.autocommit = autocommit

    def lock_schema(self, driver: Any) -> None:
        driver.cursor().execute(f"SELECT pg_advisory_xact_lock({self._SCHEMA_LOCK})")

    def stream(self, driver: Any, sql: str, parameters: dict[str, Any]) -> Iterator[Any]:
        name = f"nb_stream_{id(parameters)}"
        cursor = driver.cursor()
        cursor.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", parameters)
        while True:
            cursor.execute(f"FETCH 2000 FROM {name}")
            if not (rows := cursor.fetchall()):
                break
            yield from rows
        cursor.execute(f"CLOSE {name}")


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "postgresql": PostgreSQL()}
