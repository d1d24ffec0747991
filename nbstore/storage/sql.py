"""SQLAlchemy Core forms of what SQLite and PostgreSQL spell differently.

A statement made from these is built once and serves both databases.

Bulk data travels as one JSON object, which both can unpack into rows. A statement therefore
takes one round trip and a fixed number of parameters, however large the batch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

Expression = sa.ColumnElement[Any]


def to_json(value: object) -> str:
    """Pack a mapping for `each`. The standard encoder takes eight times as long."""
    return msgspec.json.encode(value).decode()


def each(json_object: Expression, name: str) -> sa.TableValuedAlias:
    """A table of an object's `key` and `value` pairs. Cast a value to use it as a number."""
    columns = sa.column("key", sa.Text), sa.column("value", sa.Text)
    rows = _Spelt("json_each({})", "json_each_text(CAST({} AS json))", json_object)
    return rows.table_valued(*columns, name=name)


def items(json_list: Expression, name: str) -> sa.Subquery:
    """A table of a list's items: each `value` with its `number`, from 0."""
    numbered = (
        "(SELECT at - 1 AS key, value"
        " FROM json_array_elements_text(CAST({} AS json)) WITH ORDINALITY AS item(value, at))"
    )
    function = _Spelt("json_each({})", numbered, json_list)
    rows = function.table_valued("key", sa.column("value", sa.Text), name="items")
    return sa.select(rows.c.key.label("number"), rows.c.value).subquery(name)


def item(json_list: Expression, place: int) -> Expression:
    """One item of a list. Cast it to use it."""
    return _Spelt(f"json_extract({{}}, '$[{place}]')", f"CAST({{}} AS json) ->> {place}", json_list)


def json_list(values: Expression) -> Expression:
    """The aggregate that gathers values in the text of a list."""
    return _Spelt("json_group_array({})", "coalesce(CAST(json_agg({}) AS text), '[]')", values)


def decoded(utf8: Expression) -> Expression:
    """The text of UTF-8 bytes. In Python, one emoji would make it four times as large."""
    return _Spelt("CAST({} AS TEXT)", "convert_from({}, 'UTF8')", utf8)


def cross(left: sa.FromClause, right: sa.FromClause) -> sa.Join:
    """Every row of `right`, which may depend on `left`, for each row of `left`."""
    return _Cross(left, right, sa.true())


def probe(left: sa.FromClause, table: sa.FromClause, on: Any, *, optional: bool = False) -> sa.Join:
    """Join a table, or its alias, by one index lookup for each row of `left`, never by a scan.

    An optional probe is a left join.
    """
    return _Probe(left, table, on, isouter=optional)


class _Write(sa.Executable, sa.ClauseElement):
    inherit_cache = False
    _inline = True  # the compiler asks this of whatever turns out to be a write


@dataclass(eq=False)
class delete_probed(_Write):
    """Delete the rows that `probe` finds. It needs an alias of their table."""

    left: sa.FromClause
    alias: Any
    on: Any


def insert_from(table: sa.Table, rows: Any) -> sa.Insert:
    """A bulk insert of whole rows, in the order of the table's columns, ready for `upsert`.

    SQLite copies every page that a statement changes to a temporary file, unless it is told not
    to undo the statement alone. It also needs a WHERE, to tell ON CONFLICT from a join's ON.
    """
    insert = sa.insert(table).from_select(table.columns.keys(), rows.where(sa.true()))
    return insert.prefix_with("OR FAIL", dialect="sqlite")


@dataclass(eq=False)
class upsert(_Write):
    """Insert rows, or else make `changes` to those that have their primary key.

    With no changes, a row with any of the same keys is left alone. Each dialect has its own form of
    this, but importing the other's would slow every start.
    """

    insert: sa.Insert
    changes: Mapping[str, Any]


def excluded(column: str) -> Expression:
    """In the changes of an `upsert`, the value that would have been inserted."""
    return sa.literal_column(f"excluded.{column}")


def real(value: Any) -> Expression:
    """As a double. PostgreSQL would divide integers, or sum them, as slow exact decimals."""
    return sa.cast(value, sa.Double)


def joined(values: Expression) -> Expression:
    """The aggregate that joins texts with spaces."""
    return _Spelt("group_concat({}, ' ')", "string_agg({}, ' ')", values, type_=sa.Text())


def greatest(*values: Any) -> Expression:
    """The largest of some values, none of which is NULL."""
    return _Spelt("max({all})", "greatest({all})", *values, type_=sa.Double())


def least(*values: Any) -> Expression:
    """The smallest of some values, none of which is NULL."""
    return _Spelt("min({all})", "least({all})", *values, type_=sa.Double())


class _Spelt(FunctionElement[Any]):
    """A function with a template for each database, which its arguments fill: each, or all."""

    name = "spelt"
    inherit_cache = False  # `transaction.compiled` keeps each statement's SQL

    def __init__(self, sqlite: str, postgresql: str, *arguments: Any, type_: Any = None) -> None:
        super().__init__(*arguments)
        self.templates = {"sqlite": sqlite, "postgresql": postgresql}
        self.type = type_ or sa.types.NULLTYPE


@compiles(_Spelt)
def _spelt(function: _Spelt, compiler: SQLCompiler, **options: Any) -> str:
    arguments = [compiler.process(each, **options) for each in function.clauses]
    return function.templates[compiler.dialect.name].format(*arguments, all=", ".join(arguments))


class _Cross(sa.Join):
    inherit_cache = True


class _Probe(sa.Join):
    inherit_cache = True


@compiles(_Cross)
def _cross(join: _Cross, compiler: SQLCompiler, **options: Any) -> str:
    left, right = (compiler.process(side, **options) for side in (join.left, join.right))
    return f"{left} CROSS JOIN {right}"


@compiles(_Probe)
def _probe(join: Any, compiler: SQLCompiler, **options: Any) -> str:
    left, table = (compiler.process(side, **options) for side in (join.left, join.right))
    on = compiler.process(join.onclause, **options | {"asfrom": False})
    if compiler.dialect.name == "sqlite":  # its planner never reorders either of these joins
        return f"{left} {'LEFT' if join.isouter else 'CROSS'} JOIN {table} ON {on}"
    # OFFSET keeps the planner from merging the subquery, which it would then hash whole.
    name = table.rpartition(" ")[2]
    lookup = f"LATERAL (SELECT ctid, * FROM {table} WHERE {on} OFFSET 0) AS {name}"
    return f"{left} LEFT JOIN {lookup} ON true" if join.isouter else f"{left} CROSS JOIN {lookup}"


@compiles(delete_probed)
def _delete_probed(delete: delete_probed, compiler: SQLCompiler, **options: Any) -> str:
    table, alias = delete.alias.element, delete.alias
    found = probe(delete.left, alias, delete.on)
    if compiler.dialect.name == "sqlite":
        # With a number first, SQLite 3.40 uses the key only up to its text column, and scans.
        key = sorted(table.primary_key, key=lambda column: column.type.python_type is not str)
        keys = sa.select(*(alias.c[column.name] for column in key)).select_from(found)
        return compiler.process(sa.delete(table).where(sa.tuple_(*key).in_(keys)), **options)
    places = sa.select(sa.literal_column(f"{alias.name}.ctid", sa.Text)).select_from(found)
    array = f"ARRAY({compiler.process(places, **options)})"
    return f"DELETE FROM {table.name} WHERE ctid = ANY({array})"


@compiles(upsert)
def _upsert(write: upsert, compiler: SQLCompiler, **options: Any) -> str:
    quote, insert = compiler.preparer.quote, compiler.process(write.insert.inline(), **options)
    key = ", ".join(quote(each.name) for each in write.insert.table.primary_key)
    changes = [f"{quote(k)} = {compiler.process(v, **options)}" for k, v in write.changes.items()]
    action = f"({key}) DO UPDATE SET {', '.join(changes)}" if changes else "DO NOTHING"
    return f"{insert} ON CONFLICT {action}"
