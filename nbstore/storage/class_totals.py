"""The small tables of a classifier: a row for each class, attribute, or pair of the two."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

import sqlalchemy as sa

from nbstore.decimals import PLACES, from_units, to_units
from nbstore.storage import class_tables as tables
from nbstore.storage.transaction import Transaction

Pair = tuple[int, int]
"""An attribute's id and a class's."""

_READ_ALL = [
    sa.select(*table.c[1:]).where(table.c.model_id == sa.bindparam("model"))
    for table in (tables.classes, tables.attributes, tables.totals, tables.numbers)
]


class Class(NamedTuple):
    id: int
    records: int = 0


class Attribute(NamedTuple):
    id: int
    records: int = 0
    features: int = 0
    mean: float = 0.0
    variance: float = 0.0
    seen_once: int = 0
    """How many features have the count 1 over all classes."""


class Totals(NamedTuple):
    records: int = 0
    total: int = 0
    features: int = 0


class Moments(NamedTuple):
    """Of a number, in the exact units of `nbstore.decimals`."""

    n: int = 0
    sum: int = 0
    squares: int = 0

    def plus(self, other: "Moments", sign: int = 1) -> "Moments":
        return Moments(*(ours + sign * theirs for ours, theirs in zip(self, other, strict=True)))

    @property
    def mean(self) -> float:
        return float(Fraction(self.sum, self.n * 10**PLACES))

    @property
    def variance(self) -> float:
        return float(Fraction(self.spread, (self.n * 10**PLACES) ** 2))

    @property
    def spread(self) -> int:
        return self.n * self.squares - self.sum**2


@dataclass
class ClassTotals:
    classes: dict[str, Class]
    attributes: dict[str, Attribute]
    totals: dict[Pair, Totals]
    moments: dict[Pair, Moments]

    @classmethod
    def read(cls, tx: Transaction, model_id: int) -> Self:
        classes, attributes, totals, numbers = tx.batch(
            (statement, {"model": model_id}) for statement in _READ_ALL
        )
        return cls(
            dict(sorted((label, Class(its_id, records)) for its_id, label, records in classes)),
            dict(sorted((name, Attribute(its_id, *rest)) for its_id, name, *rest in attributes)),
            {(a, c): Totals(*rest) for a, c, *rest in totals},
            {
                (a, c): Moments(n, to_units(total), to_units(squares, 2 * PLACES))
                for a, c, n, total, squares, *_ in numbers
            },
        )

    @property
    def records(self) -> int:
        return sum(each.records for each in self.classes.values())

    def pooled(self) -> dict[int, Moments]:
        """Each number's moments over all classes, by its attribute's id."""
        pooled: dict[int, Moments] = {}
        for (attribute_id, _), moments in self.moments.items():
            pooled[attribute_id] = pooled.get(attribute_id, Moments()).plus(moments)
        return pooled

    def copy(self) -> "ClassTotals":
        return ClassTotals({**self.classes}, {**self.attributes}, {**self.totals}, {**self.moments})

    def write(self, tx: Transaction, model_id: int, before: "ClassTotals") -> None:
        """Store what differs from `before`, with each number's mean and variance."""
        pooled = self.pooled()
        for name, each in self.attributes.items():
            if moments := pooled.get(each.id):
                self.attributes[name] = each._replace(mean=moments.mean, variance=moments.variance)
        tx.upsert(tables.classifiers, [(model_id, self.records)])
        for table, new, old in (
            (tables.classes, self.classes, before.classes),
            (tables.attributes, self.attributes, before.attributes),
        ):
            tx.delete(table, [(model_id, old[name].id) for name in old.keys() - new.keys()])
            changed = new.items() - old.items()
            tx.upsert(table, [(model_id, row.id, name, *row[1:]) for name, row in changed])

        tx.delete(tables.totals, [(model_id, *p) for p in before.totals.keys() - self.totals])
        changed_totals = self.totals.items() - before.totals.items()
        tx.upsert(tables.totals, [(model_id, *pair, *row) for pair, row in changed_totals])

        tx.delete(tables.numbers, [(model_id, *p) for p in before.moments.keys() - self.moments])
        changed_moments = self.moments.items() - before.moments.items()
        tx.upsert(tables.numbers, [(model_id, *p, *_number_row(m)) for p, m in changed_moments])


def _number_row(moments: Moments) -> tuple[int, str, str, float, float]:
    exact = from_units(moments.sum), from_units(moments.squares, 2 * PLACES)
    return moments.n, *exact, moments.mean, moments.variance
