"""The strategies of classification. A docstring's first line is shown by `nbstore plugins`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlalchemy import ColumnElement


class Extractor(ABC):
    """Decides what is counted in a text."""

    name: str

    once_per_document: bool = False
    """Whether `extract` never repeats a feature, which the `bernoulli` method needs."""

    @abstractmethod
    def extract(self, text: str) -> Iterable[str]:
        """Give each feature as often as it counts. The same text must give the same features."""


class Counts(NamedTuple):
    """What a smoother knows of one attribute in one class, as SQL expressions of type float."""

    total: ColumnElement[float]
    """N, the sum of the class's counts. Never 0."""

    seen: ColumnElement[float]
    """How many different values the class has had."""

    distinct: ColumnElement[float]
    """d, how many different values all classes have had."""

    alpha: ColumnElement[float]


class Smoother(ABC):
    """Turns counts into P(value | class), as SQLAlchemy expressions that run in the database."""

    name: str

    text_alpha: float = 1.0
    category_alpha: float = 0.1
    max_alpha: float | None = None

    forgives_zeros: bool = False
    """If every class has a zero probability, whether those with the fewest still compete."""

    @abstractmethod
    def seen(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        """The probability, above 0, of a value that the class has had `n` times."""

    @abstractmethod
    def unseen(self, counts: Counts) -> ColumnElement[float] | None:
        """The probability, above 0, of a value that only other classes have had; None for 0."""

    def ratio(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        """`seen` over `unseen`. Override it where that simplifies: it runs for every row."""
        unseen = self.unseen(counts)
        return self.seen(n, counts) if unseen is None else self.seen(n, counts) / unseen
