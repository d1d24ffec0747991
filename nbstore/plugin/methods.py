"""How a plugin adds a way to score text. docs/method.md derives the built-in ways."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sqlalchemy import ColumnElement

    from nbstore.plugin.classification import Smoother


class TextCounts(NamedTuple):
    """What a method knows of one feature in one class, as SQL expressions of type float."""

    n: ColumnElement[float]
    """How often the class has had the feature. Above 0, except in `absent`; not for `base`."""

    total: ColumnElement[float]
    """N, the sum of the class's counts. In `base` and `absent` it may be 0."""

    records: ColumnElement[float]
    """D, how many texts the class has had."""

    seen: ColumnElement[float]
    """How many different features the class has had."""

    distinct: ColumnElement[float]
    """d, how many different features all classes have had."""

    grand_total: ColumnElement[float]
    """T, the sum of all classes' counts."""

    classes: ColumnElement[float]
    """K, how many classes have counts."""

    alpha: ColumnElement[float]

    summary: ColumnElement[float]
    """What `Method.summary` gave for the feature. Only for `gain`."""

    smoother: Smoother
    """The chosen smoother, for a method that `uses_smoother`."""


class Method(ABC):
    """Scores text, by SQLAlchemy expressions that run in the database.

    Each known feature of a text adds `base` to every class, and `gain` more to each class that
    has had it. So a query reads only the counts that exist. Only `name` and `gain` are required.
    """

    name: str

    extractor: str = "words"
    """What a new model counts, unless it is told otherwise."""

    temperature: float = 0.0
    """The default. Above 0, long and unfamiliar texts get less extreme probabilities."""

    uses_prior: bool = True
    uses_smoother: bool = False

    uses_feature_weights: bool = False
    """Whether a feature's gain is multiplied by the weight that its extractor gives it."""

    needs_features_once: bool = False
    """Whether it needs an extractor that gives each feature once per document."""

    trusts_familiar_texts: bool = False
    """Whether the prior counts for more where nearly all of a text's features are known, and a text
    that was counted whole gets the classes that it was taught with."""

    def default_alpha(self, classes: int, smoother: Smoother) -> float:
        return 1.0

    @abstractmethod
    def gain(self, counts: TextCounts) -> ColumnElement[float]:
        """What a feature adds, beyond the base, to a class that has had it."""

    def base(self, counts: TextCounts) -> ColumnElement[float] | None:
        """What any known feature adds to a class; None for nothing.

        Where it is SQL's NULL, a feature that the class never had has a probability of zero.
        """
        return None

    def summary(self, counts: TextCounts) -> ColumnElement[float] | None:
        """An aggregate over the classes that have had a feature, as `func.sum(counts.n)` is."""
        return None

    def absent(self, counts: TextCounts) -> ColumnElement[float] | None:
        """What a feature adds by not being in the text. `gain` and `base` must take it back.

        Its sum reads the whole model, once after each write.
        """
        return None
