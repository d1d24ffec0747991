"""How many different features a classifier has, which smoothing needs to know.

A small write looks up the features that it changes. After a large one, counting all is quicker.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import sqlalchemy as sa

from nbstore import limits
from nbstore.storage import class_tables as tables
from nbstore.storage import sql
from nbstore.storage.class_totals import ClassTotals, Pair, Totals
from nbstore.storage.counters import Counters, Parts
from nbstore.storage.schema import MODEL
from nbstore.storage.transaction import Transaction

COUNTS = Counters(tables.counts, nesting=("attribute_id", "class_id", "feature"))

_FEW_CLASSES = 24
"""For so many, a column for each is quicker than sorting the rows by class."""


def recount_sizes(tx: Transaction, model_id: int, totals: ClassTotals) -> None:
    """Attribute by attribute, as grouping by one column takes a third less time than by two."""
    ids = tuple(each.id for each in totals.classes.values())
    few, rows = ids if len(ids) <= _FEW_CLASSES else (), dict[Pair, int]()
    for name, each in totals.attributes.items():
        asked = {"model": model_id, "attribute": each.id}
        by_class, [(features, seen_once)] = tx.batch((query, asked) for query in _recounts(few))
        sizes = zip(few, by_class[0], strict=True) if few else by_class
        rows |= {(each.id, class_id): size for class_id, size in sizes}
        totals.attributes[name] = each._replace(features=features, seen_once=seen_once)
    for pair, row in totals.totals.items():
        totals.totals[pair] = Totals(row.records, row.total, rows.get(pair, 0))


@lru_cache
def _recounts(few_classes: tuple[int, ...]) -> tuple[sa.Executable, sa.Executable]:
    n, rows = tables.counts.c, sa.func.count()
    ours = n.model_id == MODEL, n.attribute_id == sa.bindparam("attribute")
    totals = sa.select(sa.func.sum(n.count).label("total")).where(*ours).group_by(n.feature)
    by_class: sa.Select[*tuple[Any, ...]] = sa.select(n.class_id, rows).group_by(n.class_id)
    if few_classes:
        by_class = sa.select(*(rows.filter(n.class_id == each) for each in few_classes))
    return by_class.where(*ours), sa.select(rows, rows.filter(totals.subquery().c.total == 1))


def adjust_sizes(
    tx: Transaction, model_id: int, totals: ClassTotals, parts: Parts, *, lowers: bool
) -> None:
    """To what they will be once some signed counts have been added."""
    # If no count falls, two of a feature's rows show that its total is not 1. There may be 5,000.
    asked = {"model": model_id, "enough": limits.COUNT if lowers else 2, **parts}
    by_class, by_attribute = tx.batch((query, asked) for query in _gains(len(parts)))
    for attribute_id, class_id, rows in by_class:
        row = totals.totals[attribute_id, class_id]
        totals.totals[attribute_id, class_id] = row._replace(features=row.features + rows)
    names = {each.id: name for name, each in totals.attributes.items()}
    for attribute_id, features, seen_once in by_attribute:
        each = totals.attributes[name := names[attribute_id]]
        features, seen_once = each.features + features, each.seen_once + seen_once
        totals.attributes[name] = each._replace(features=features, seen_once=seen_once)


@cache
def _gains(parts: int) -> tuple[sa.Executable, sa.Executable]:
    """Compare each stored count with what it will be: in one class, and over all classes."""
    n, rows = tables.counts.c, sa.func.count()
    source, values = COUNTS.given(parts)

    def compared(*names: str) -> Any:
        keys = [values[name].label(name) for name in names]
        added = sa.func.sum(values["count"]).label("added")
        given = sa.select(*keys, added).select_from(source).group_by(*keys).subquery()
        same = sa.select(n.count).where(n.model_id == MODEL, *(n[k] == given.c[k] for k in names))
        found = same.correlate(given).limit(sa.bindparam("enough", type_=sa.BigInteger)).subquery()
        stored = sa.select(sa.func.coalesce(sa.func.sum(found.c.count), 0)).scalar_subquery()
        # An offset keeps the lookup from being run again for each use of its result.
        return sa.select(given, stored.label("stored")).offset(0).subquery().c

    def gained(count: Any, condition: Callable[[Any], Any]) -> sql.Expression:
        before, after = condition(count.stored), condition(count.stored + count.added)
        return rows.filter(after) - rows.filter(before)

    row = compared("feature", "class_id", "attribute_id")
    total = compared("feature", "attribute_id")
    pair = row.attribute_id, row.class_id
    by_class = sa.select(*pair, gained(row, lambda n: n > 0)).group_by(*pair)
    sizes = gained(total, lambda n: n > 0), gained(total, lambda n: n == 1)
    return by_class, sa.select(total.attribute_id, *sizes).group_by(total.attribute_id)
