"""Reads a whole classifier: to dump it, and to check its totals."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from nbstore.storage.class_totals import ClassTotals, Totals
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Entry


def scan(tx: Transaction, model: ModelRow) -> Iterator[Entry]:
    """Every count, in an order that depends on names alone. Any leading part is a valid model."""
    outline = ClassTotals.read(tx, model.id)
    for label, each in outline.classes.items():
        yield RECORDS, "", label, "", each.records
    for name, attribute in outline.attributes.items():
        for label, each in outline.classes.items():
            if totals := outline.totals.get((attribute.id, each.id)):
                yield RECORDS, name, label, "", totals.records
            if moments := outline.moments.get((attribute.id, each.id)):
                yield NUMBERS, name, label, "count", moments.n
                yield NUMBERS, name, label, "squares", moments.squares
                yield NUMBERS, name, label, "sum", moments.sum
        for label, feature, count in tx.stream(
            """SELECT c.label, n.feature, n.count
               FROM nb_counts n
               LEFT JOIN nb_classes c ON c.model_id = n.model_id AND c.id = n.class_id
               WHERE n.model_id = :model AND n.attribute_id = :attribute
               ORDER BY n.feature, c.label""",
            model=model.id,
            attribute=attribute.id,
        ):
            yield FEATURES, name, label, feature, count


def verify(tx: Transaction, model: ModelRow) -> Iterator[str]:
    """Recompute every total, and describe each that differs from the stored one."""
    outline = ClassTotals.read(tx, model.id)
    labels = {each.id: label for label, each in outline.classes.items()}
    names = {each.id: name for name, each in outline.attributes.items()}

    def rows(sql: str) -> list[Any]:
        return tx.rows(sql, id=model.id)

    def compare(what: str, stored: float, found: float) -> Iterator[str]:
        exact = isinstance(stored, int)
        if stored != found if exact else not math.isclose(stored, found, rel_tol=1e-14):
            yield f"{what} is stored as {stored}, but the counts give {found}"

    def place(attribute_id: int, class_id: int) -> str:
        return f"{names.get(attribute_id, attribute_id)!r} in {labels.get(class_id, class_id)!r}"

    stored_records = rows("SELECT records FROM nb_classifiers WHERE model_id = :id")
    yield from compare("the number of records", sum(n for (n,) in stored_records), outline.records)

    counted = {
        (a, c): (int(total), features, least)
        for a, c, total, features, least in rows(
            """SELECT attribute_id, class_id, sum(count), count(*), min(count)
               FROM nb_counts WHERE model_id = :id GROUP BY 1, 2"""
        )
    }
    records_with = Counter[int]()
    for pair in sorted({*counted, *outline.totals, *outline.moments}):
        stored = outline.totals.get(pair, Totals())
        total, features, least = counted.get(pair, (0, 0, 1))
        records_with[pair[0]] += stored.records
        yield from compare(f"the total of {place(*pair)}", stored.total, total)
        yield from compare(f"the number of features of {place(*pair)}", stored.features, features)
        if least < 1 or pair[0] not in names or pair[1] not in labels:
            yield f"{place(*pair)} has a count that should not be there"

    distinct = dict(
        rows(
            """SELECT attribute_id, count(DISTINCT feature)
               FROM nb_counts WHERE model_id = :id GROUP BY 1"""
        )
    )
    pooled = outline.pooled()
    for name, (its_id, records, features, mean, variance) in outline.attributes.items():
        yield from compare(f"the number of records with {name!r}", records, records_with[its_id])
        yield from compare(f"the number of features of {name!r}", features, distinct.get(its_id, 0))
        if (moments := pooled.get(its_id)) and moments.n:
            yield from compare(f"the number of values of {name!r}", records, moments.n)
            yield from compare(f"the mean of {name!r}", mean, moments.mean)
            yield from compare(f"the variance of {name!r}", variance, moments.variance)

    for a, c, mean, variance in rows(
        """SELECT attribute_id, class_id, mean, variance
           FROM nb_numbers WHERE model_id = :id AND count > 0"""
    ):
        moments = outline.moments[a, c]
        yield from compare(f"the mean of {place(a, c)}", mean, moments.mean)
        yield from compare(f"the variance of {place(a, c)}", variance, moments.variance)


def category_values(
    tx: Transaction, model: ModelRow, names: Collection[str]
) -> dict[str, list[str]]:
    """All the values of some categories, which had better have few."""
    attributes = ClassTotals.read(tx, model.id).attributes
    sql = """SELECT DISTINCT feature FROM nb_counts
             WHERE model_id = :model AND attribute_id = :attribute"""
    return {
        name: [value for (value,) in tx.rows(sql, model=model.id, attribute=attributes[name].id)]
        for name in names
        if name in attributes
    }
