"""The built-in smoothers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nbstore.plugin import Counts, Smoother, hookimpl

if TYPE_CHECKING:
    from sqlalchemy import ColumnElement


class Unsmoothed(Smoother):
    """The plain ratio: one value that a class never had rules it out."""

    name = "none"

    def seen(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        return n / counts.total

    def unseen(self, counts: Counts) -> None:
        return None


class Epsilon(Unsmoothed):
    """The plain ratio, with a zero just below any real probability: fewest zeros wins."""

    name = "epsilon"
    forgives_zeros = True


class Laplace(Smoother):
    """Adds alpha to every count."""

    name = "laplace"

    def seen(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        return (n + counts.alpha) / (counts.total + counts.alpha * counts.distinct)

    def unseen(self, counts: Counts) -> ColumnElement[float]:
        return counts.alpha / (counts.total + counts.alpha * counts.distinct)

    def ratio(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        return 1 + n / counts.alpha


class AbsoluteDiscounting(Smoother):
    """Takes alpha from every count, and shares it evenly among all values."""

    name = "absolute"
    text_alpha = 0.6
    max_alpha = 1.0

    def seen(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        return (n - counts.alpha) / counts.total + self.unseen(counts)

    def unseen(self, counts: Counts) -> ColumnElement[float]:
        return counts.alpha * counts.seen / (counts.distinct * counts.total)


@hookimpl
def nbstore_smoothers() -> list[Smoother]:
    return [Unsmoothed(), Epsilon(), Laplace(), AbsoluteDiscounting()]
