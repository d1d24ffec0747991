"""The small tables of a classifier: a row for each class, attribute, or pair of the two."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from nbstore import tags
from nbstore.decimals import PLACES, from_units, to_units
from nbstore.storage import class_tables as tables
from nbstore.storage.schema import rows_of
from nbstore.storage.transaction import Transaction

Pair = tuple[int, int]
"""An attribute's id and a class's."""

_UNIT: int = 10**PLACES
_READ_ALL = list(map(rows_of, (tables.classes, tables.attributes, tables.totals, tables.numbers)))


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
        return self.sum / (self.n * _UNIT)  # whole numbers of any size are divided exactly

    @property
    def variance(self) -> float:
        return self.spread / (self.n * _UNIT) ** 2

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
        if every_record := self.classes.get(tags.ALL):
            return every_record.records
        return sum(each.records for each in self.classes.values())

    @property
    def labelled(self) -> dict[str, Class]:
        """The classes that have a label, and so not the one in which tags count every record."""
        return {label: each for label, each in self.classes.items() if label != tags.ALL}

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

        def store(table: sa.Table, new: Any, old: Any, row: Callable[..., tuple[Any, ...]]) -> None:
            tx.delete(table, [(model_id, *row(key, old[key])) for key in old.keys() - new.keys()])
            tx.upsert(table, [(model_id, *row(*each)) for each in new.items() - old.items()])

        tx.upsert(tables.classifiers, [(model_id, self.records)])
        store(tables.classes, self.classes, before.classes, lambda n, c: (c.id, n, *c[1:]))
        store(tables.attributes, self.attributes, before.attributes, lambda n, a: (a.id, n, *a[1:]))
        store(tables.totals, self.totals, before.totals, lambda pair, row: (*pair, *row))
        store(tables.numbers, self.moments, before.moments, _number_row)


def _number_row(pair: Pair, moments: Moments) -> tuple[Any, ...]:
    exact = from_units(moments.sum), from_units(moments.squares, 2 * PLACES)
    return *pair, moments.n, *exact, moments.mean, moments.variance
