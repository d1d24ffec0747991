"""All that differs between SQLite and PostgreSQL.

Bulk data travels as one JSON object, which both databases can unpack into rows. A statement
therefore takes one round trip and a fixed number of parameters, however large the batch.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy import Table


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


class PostgreSQL(Dialect):
    name = "postgresql"
    greatest = "greatest"
    insert = "INSERT"
    join_text = "string_agg"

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


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "postgresql": PostgreSQL()}
