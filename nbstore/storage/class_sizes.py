"""How many different features a classifier has, which smoothing needs to know.

A small write looks up the features that it changes. After a large one, counting all is quicker.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from nbstore import limits
from nbstore.storage import class_tables as tables
from nbstore.storage import sql
from nbstore.storage.class_totals import ClassTotals, Pair
from nbstore.storage.counters import Counters, Parts
from nbstore.storage.transaction import Transaction

COUNTS = Counters(tables.counts, nesting=("attribute_id", "class_id", "feature"))

_MODEL = sa.bindparam("model", type_=sa.Integer)


class Sizes(NamedTuple):
    rows: Counter[Pair]
    """The features of each attribute in each class."""
    features: Counter[int]
    """Those of each attribute in any class."""
    seen_once: Counter[int]


def recount_sizes(tx: Transaction, model_id: int, totals: ClassTotals) -> Sizes:
    """Attribute by attribute, as grouping by one column takes a third less time than by two."""
    sizes = Sizes(Counter(), Counter(), Counter())
    for each in totals.attributes.values():
        asked = {"model": model_id, "attribute": each.id}
        by_class, [in_all] = tx.batch((statement, asked) for statement in _recounts())
        sizes.rows.update({(each.id, class_id): rows for class_id, rows in by_class})
        sizes.features[each.id], sizes.seen_once[each.id] = in_all
    return sizes


@cache
def _recounts() -> tuple[sa.Executable, sa.Executable]:
    n, rows = tables.counts.c, sa.func.count()
    ours = n.model_id == _MODEL, n.attribute_id == sa.bindparam("attribute")
    totals = sa.select(sa.func.sum(n.count).label("total")).where(*ours).group_by(n.feature)
    return (
        sa.select(n.class_id, rows).where(*ours).group_by(n.class_id),
        sa.select(rows, rows.filter(totals.subquery().c.total == 1)),
    )


def sizes_after_adding(
    tx: Transaction, model_id: int, totals: ClassTotals, parts: Parts, *, lowers: bool
) -> Sizes:
    """What the stored sizes will be once some signed counts have been added."""
    sizes = Sizes(
        Counter({pair: row.features for pair, row in totals.totals.items()}),
        Counter({each.id: each.features for each in totals.attributes.values()}),
        Counter({each.id: each.seen_once for each in totals.attributes.values()}),
    )
    # If no count falls, two of a feature's rows show that its total is not 1. There may be 5,000.
    asked = {"model": model_id, "enough": limits.COUNT if lowers else 2, **parts}
    by_class, by_attribute = tx.batch((statement, asked) for statement in _gains(len(parts)))
    for attribute_id, class_id, rows in by_class:
        sizes.rows[attribute_id, class_id] += rows
    for attribute_id, features, seen_once in by_attribute:
        sizes.features[attribute_id] += features
        sizes.seen_once[attribute_id] += seen_once
    return sizes


@cache
def _gains(parts: int) -> tuple[sa.Executable, sa.Executable]:
    """Compare each stored count with what it will be: in one class, and over all classes."""
    n, rows = tables.counts.c, sa.func.count()
    source, values = COUNTS.given(parts)

    def compared(*names: str) -> Any:
        keys = [values[name].label(name) for name in names]
        added = sa.func.sum(values["count"]).label("added")
        given = sa.select(*keys, added).select_from(source).group_by(*keys).subquery()
        same = sa.select(n.count).where(n.model_id == _MODEL, *(n[k] == given.c[k] for k in names))
        found = same.correlate(given).limit(sa.bindparam("enough", type_=sa.BigInteger)).subquery()
        stored = sa.select(sa.func.coalesce(sa.func.sum(found.c.count), 0)).scalar_subquery()
        # An offset keeps the lookup from being run again for each use of its result.
        return sa.select(given, stored.label("stored")).offset(0).subquery().c

    def gained(count: Any, condition: Callable[[Any], Any]) -> sql.Expression:
        before, after = condition(count.stored), condition(count.stored + count.added)
        return rows.filter(after) - rows.filter(before)

    row, total = (
        compared("feature", "class_id", "attribute_id"),
        compared("feature", "attribute_id"),
    )
    pair = row.attribute_id, row.class_id
    return (
        sa.select(*pair, gained(row, lambda n: n > 0)).group_by(*pair),
        sa.select(
            total.attribute_id, gained(total, lambda n: n > 0), gained(total, lambda n: n == 1)
        ).group_by(total.attribute_id),
    )
