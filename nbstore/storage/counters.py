"""Adds signed counts to a table: the one write behind classifiers and lexicons alike."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from nbstore.errors import BelowZeroError
from nbstore.storage import sql
from nbstore.storage.transaction import Transaction

_MODEL = sa.bindparam("model", type_=sa.Integer)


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

    def add(self, tx: Transaction, model_id: int, counts: Mapping[Any, Any]) -> bool:
        """Add the counts, and say whether any was lowered, so that rows may have gone.

        A row goes once all of its counts are zero. Going below zero is a BelowZeroError.
        """
        if not counts:
            return False
        parameters = {"model": model_id, "counts": sql.to_json(counts)}
        tx.rows(self._upsert, **parameters)
        if _least(counts, len(self._nesting)) > 0:
            return False
        if tx.rows(self._below_zero, **parameters):
            raise BelowZeroError
        tx.rows(self._delete_zeros, **parameters)
        return True

    @cached_property
    def _given(self) -> tuple[sa.FromClause, dict[str, sql.Expression]]:
        """The nested counts as rows, and the value that each has for the table's columns."""
        levels: list[sa.TableValuedAlias] = []
        values: dict[str, sql.Expression] = {"model_id": _MODEL}
        inner: sql.Expression = sa.bindparam("counts")
        for name in self._nesting:
            levels.append(level := sql.each(inner, f"each_{name}"))
            is_number = isinstance(self._table.c[name].type, sa.Integer)
            values[name] = sa.cast(level.c.key, sa.Integer) if is_number else level.c.key
            inner = level.c.value
        values[self._column] = sa.cast(inner, sa.BigInteger)
        rows: sa.FromClause = levels[0]
        for level in levels[1:]:
            rows = sql.cross(rows, level)
        return rows, values

    @cached_property
    def _upsert(self) -> sa.Executable:
        rows, values = self._given
        zero = sa.literal_column("0", sa.Integer)
        selected = sa.select(*(values.get(each.name, zero) for each in self._table.c))
        # In key order, each page of the table is visited once.
        in_order = selected.select_from(rows).order_by(*(values[n] for n in self._key_columns[1:3]))
        total = self._table.c[self._column] + sql.excluded(self._column)
        return sql.upsert(sql.insert_from(self._table, in_order), {self._column: total})

    @cached_property
    def _below_zero(self) -> sa.Executable:
        stored, same_row = self._stored
        found = sql.probe(self._given[0], stored, same_row & (stored.c[self._column] < 0))
        return sa.select(stored.c.model_id).select_from(found).limit(1)

    @cached_property
    def _delete_zeros(self) -> sa.Executable:
        stored, same_row = self._stored
        at_zero = (stored.c[each.name] == 0 for each in self._table.c if not each.primary_key)
        return sql.delete_probed(self._given[0], stored, sa.and_(same_row, *at_zero))

    @cached_property
    def _stored(self) -> tuple[sa.FromClause, sql.Expression]:
        stored, values = self._table.alias("stored"), self._given[1]
        return stored, sa.and_(*(stored.c[name] == values[name] for name in self._key_columns))


def _least(counts: Mapping[Any, Any], depth: int) -> int:
    if depth == 1:
        return int(min(counts.values(), default=1))
    return min((_least(inner, depth - 1) for inner in counts.values()), default=1)
