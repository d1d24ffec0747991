"""Adds signed counts to a table: the one write behind classifiers and lexicons alike."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import chain, islice
from typing import Any

import msgspec
import sqlalchemy as sa

from nbstore.errors import BelowZeroError
from nbstore.parallel import chunked
from nbstore.storage import sql
from nbstore.storage.schema import MODEL
from nbstore.storage.transaction import Transaction

_PART_BYTES = 2**20
"""SQLite makes several copies of a JSON text to read it, so a large one is sent in parts."""

Parts = dict[str, bytes | str]
"""Nested counts as the JSON parameters of a statement, in which a key may come more than once.

With none, they are in `_STAGED`: SQLite would hold a copy of all its parameters in memory.
"""

_STAGED = "temp.nb_parts"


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
        self._sweep = cache(self._build_sweep)

    def add(self, tx: Transaction, model_id: int, counts: Mapping[str, int]) -> bool:
        """Add counts by a single key, and say whether any was lowered, so that rows may have gone.

        A row goes once all of its counts are zero. Going below zero is a BelowZeroError.
        """
        lowers = min(counts.values(), default=1) <= 0
        if counts:
            self.add_parts(tx, model_id, as_parts(tx, [counts]), lowers=lowers)
        return lowers

    def add_parts(
        self, tx: Transaction, model_id: int, parts: Parts, *, lowers: bool, scan: bool = False
    ) -> None:
        """Add counts in one pass over the table.

        With `scan`, rows that reach zero are found by reading all, and not by looking each up.
        """
        # PostgreSQL refuses the same key twice. SQLite is a fifth quicker if it need not sum.
        upsert = self._upsert(len(parts), summed=tx.dialect.name != "sqlite")
        tx.rows(upsert, model=model_id, **parts)
        if lowers:
            below_zero, delete_zeros = self._sweep(None if scan else len(parts))
            if tx.rows(below_zero, model=model_id, **parts):
                raise BelowZeroError
            tx.rows(delete_zeros, model=model_id, **parts)
        if not parts:
            tx.rows(f"DELETE FROM {_STAGED}")

    def given(self, parts: int) -> tuple[sa.FromClause, dict[str, sql.Expression]]:
        """So many parts as rows, and the value that each row has for the table's columns."""
        given = ", ".join(f"(:part_{number})" for number in range(parts))
        listed = sa.text(f"VALUES {given}" if parts else f"SELECT * FROM {_STAGED}")
        levels: list[sa.FromClause] = [listed.columns(sa.column("column1")).subquery()]
        inner = sql.decoded(levels[0].c.column1)
        values: dict[str, sql.Expression] = {"model_id": MODEL}
        for name in self._nesting:
            levels.append(level := sql.each(inner, f"each_{name}"))
            is_number = isinstance(self._table.c[name].type, sa.Integer)
            values[name] = sa.cast(level.c.key, sa.Integer) if is_number else level.c.key
            inner = level.c.value
        values[self._column] = sa.cast(inner, sa.BigInteger)
        return reduce(sql.cross, levels), values

    def _build_upsert(self, parts: int, *, summed: bool) -> sa.Executable:
        rows, values = self.given(parts)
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

    def _build_sweep(self, parts: int | None) -> tuple[sa.Executable, sa.Executable]:
        """Statements that find a count below zero and delete zeros, among the given or all."""
        table = self._table
        if parts is None:
            ours = table.c.model_id == MODEL
            return (
                sa.select(table.c.model_id).where(ours, table.c[self._column] < 0).limit(1),
                sa.delete(table).where(ours, self._is_zero(table)),
            )
        stored, (rows, values) = table.alias("stored"), self.given(parts)
        same_row = sa.and_(*(stored.c[name] == values[name] for name in self._key_columns))
        negative = sql.probe(rows, stored, same_row & (stored.c[self._column] < 0))
        return (
            sa.select(stored.c.model_id).select_from(negative).limit(1),
            sql.delete_probed(rows, stored, same_row & self._is_zero(stored)),
        )

    def _is_zero(self, rows: sa.FromClause) -> sql.Expression:
        return sa.and_(*(rows.c[each.name] == 0 for each in self._table.c if not each.primary_key))


def as_parts(tx: Transaction, nested: Iterable[Mapping[Any, Any]]) -> Parts:
    """Encode several sets of counts, none of them empty."""
    members = (msgspec.json.encode(each)[1:-1] for each in nested)
    parts = (b"{%b}" % b",".join(some) for some in chunked(members, sys.maxsize, len, _PART_BYTES))
    if tx.dialect.name != "sqlite":
        return {f"part_{number}": part for number, part in enumerate(parts)}
    # An application's file may be in UTF-16, and would take bytes to be so too.
    is_utf8 = tx.rows("PRAGMA encoding") == [("UTF-8",)]
    texts: Iterator[Any] = (part if is_utf8 else part.decode() for part in parts)
    first, *others = islice(texts, 2)
    if not others:
        return {"part_0": first}
    tx.rows(f"CREATE TABLE IF NOT EXISTS {_STAGED} (column1)")
    staged = ({"part": text} for text in chain([first], others, texts))
    tx.repeat(f"INSERT INTO {_STAGED} VALUES (:part)", staged)
    return {}
