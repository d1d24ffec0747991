"""Adds signed counts to a table: the one write behind classifiers and lexicons alike."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, reduce
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from nbstore.errors import BelowZeroError
from nbstore.storage import sql
from nbstore.storage.transaction import Transaction

_MODEL = sa.bindparam("model", type_=sa.Integer)


class _Sweep(NamedTuple):
    below_zero: sa.Executable
    delete_zeros: sa.Executable


class Counters:
    """One column of counts. Keep it in a constant, so that its statements are compiled once.

    Counts are given as nested mappings, one level for each key column but the model's. `nesting`
    names those columns, outermost first, where that is not their order in the table.
    """

    def __init__(self, table: sa.Table, column: str = "count", nesting: Sequence[str] = ()) -> None:
        self._table = table
        self._column = column
        self._key_columns = table.primary_key.columns.keys()
        self._nesting = nesting or self._key_columns[1:]
        self._upsert = cache(self._build_upsert)

    def add(self, tx: Transaction, model_id: int, counts: Mapping[Any, Any]) -> bool:
        """Add the counts, and say whether any was lowered, so that rows may have gone.

        A row goes once all of its counts are zero. Going below zero is a BelowZeroError.
        """
        if not counts:
            return False
        parameters = {"model": model_id, **_named(tx, [msgspec.json.encode(counts)])}
        tx.rows(self._upsert(1, summed=False), **parameters)
        if _least(counts, len(self._nesting)) > 0:
            return False
        self._delete_zeros(tx, self._among_given, parameters)
        return True

    def add_in_bulk(
        self, tx: Transaction, model_id: int, pieces: Sequence[bytes], *, lowers: bool
    ) -> None:
        """Add several sets of counts, as JSON, in one pass over the table.

        If any is not positive, the model's rows are all read, rather than looked up one by one.
        """
        # PostgreSQL refuses the same key twice. SQLite is a fifth quicker if it need not sum.
        upsert = self._upsert(len(pieces), summed=len(pieces) > 1 and tx.dialect.name != "sqlite")
        given = _named(tx, pieces)
        with tx.sorting():
            tx.rows(upsert, model=model_id, **given)
        if sum(map(len, pieces)) > 2**20:  # a cached statement keeps its last parameters
            tx.rows(upsert, model=model_id, **_named(tx, [b"{}"] * len(pieces)))
        if lowers:
            self._delete_zeros(tx, self._among_all, {"model": model_id})

    def _delete_zeros(self, tx: Transaction, among: _Sweep, parameters: dict[str, Any]) -> None:
        if tx.rows(among.below_zero, **parameters):
            raise BelowZeroError
        tx.rows(among.delete_zeros, **parameters)

    def _given(self, pieces: int) -> tuple[sa.FromClause, dict[str, sql.Expression]]:
        """The nested counts as rows, and the value that each has for the table's columns."""
        texts = [_Decoded(sa.bindparam(f"piece_{number}")) for number in range(pieces)]
        inner: sql.Expression = texts[0]
        levels: list[sa.FromClause] = []
        if pieces > 1:
            levels.append(sa.union_all(*(sa.select(t.label("json")) for t in texts)).subquery())
            inner = levels[0].c.json
        values: dict[str, sql.Expression] = {"model_id": _MODEL}
        for name in self._nesting:
            levels.append(level := sql.each(inner, f"each_{name}"))
            is_number = isinstance(self._table.c[name].type, sa.Integer)
            values[name] = sa.cast(level.c.key, sa.Integer) if is_number else level.c.key
            inner = level.c.value
        values[self._column] = sa.cast(inner, sa.BigInteger)
        return reduce(sql.cross, levels), values

    def _build_upsert(self, pieces: int, *, summed: bool) -> sa.Executable:
        rows, values = self._given(pieces)
        # In the order of the text, each page of the table is visited once.
        keys = [values[name] for name in reversed(self._nesting)]
        if summed:
            values[self._column] = sa.cast(sa.func.sum(values[self._column]), sa.BigInteger)
        zero = sa.literal_column("0", sa.Integer)
        selected = sa.select(*(values.get(c.name, zero) for c in self._table.c)).select_from(rows)
        in_order = (
            selected.group_by(*keys).order_by(*keys) if summed else selected.order_by(*keys[:2])
        )
        total = self._table.c[self._column] + sql.excluded(self._column)
        return sql.upsert(sql.insert_from(self._table, in_order), {self._column: total})

    @cached_property
    def _among_given(self) -> _Sweep:
        stored, (rows, values) = self._table.alias("stored"), self._given(1)
        same_row = sa.and_(*(stored.c[name] == values[name] for name in self._key_columns))
        negative = sql.probe(rows, stored, same_row & (stored.c[self._column] < 0))
        return _Sweep(
            sa.select(stored.c.model_id).select_from(negative).limit(1),
            sql.delete_probed(rows, stored, same_row & self._is_zero(stored)),
        )

    @cached_property
    def _among_all(self) -> _Sweep:
        table = self._table
        ours = table.c.model_id == _MODEL
        return _Sweep(
            sa.select(table.c.model_id).where(ours, table.c[self._column] < 0).limit(1),
            sa.delete(table).where(ours, self._is_zero(table)),
        )

    def _is_zero(self, rows: sa.FromClause) -> sql.Expression:
        return sa.and_(*(rows.c[each.name] == 0 for each in self._table.c if not each.primary_key))


def _least(counts: Mapping[Any, Any], depth: int) -> int:
    if depth == 1:
        return int(min(counts.values(), default=1))
    return min((_least(inner, depth - 1) for inner in counts.values()), default=1)


def _named(tx: Transaction, pieces: Sequence[bytes]) -> dict[str, bytes | str]:
    """An application's SQLite file may be in UTF-16, and would take bytes to be so too."""
    is_utf8 = tx.dialect.name != "sqlite" or tx.rows("PRAGMA encoding") == [("UTF-8",)]
    return {f"piece_{n}": each if is_utf8 else each.decode() for n, each in enumerate(pieces)}


class _Decoded(FunctionElement[str]):
    """The text of UTF-8 bytes. In Python, one emoji would make it four times as large."""

    type = sa.Text()
    inherit_cache = True


@compiles(_Decoded)
def _decoded(element: _Decoded, compiler: SQLCompiler, **options: Any) -> str:
    value = compiler.process(element.clauses, **options)
    is_sqlite = compiler.dialect.name == "sqlite"
    return f"CAST({value} AS TEXT)" if is_sqlite else f"convert_from({value}, 'UTF8')"
