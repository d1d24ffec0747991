"""What a classifier answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass
class Term:
    """One feature's, value's or prior's part in the scores. Each mapping is by label."""

    attribute: str | None
    """None for the prior, and for the offsets that `tune` fitted."""
    feature: str
    shares: dict[str, float | None]
    """None is a probability of zero, which is counted apart from the score."""
    counts: dict[str, int] = field(default_factory=dict)
    times: int = 1
    spans: list[tuple[int, int]] = field(default_factory=list)
    """Where a text's feature comes from: each is a start and an end, as in `text[start:end]`."""

    @property
    def lead(self) -> float:
        """How far it puts the first label ahead of the second: infinite if it rules one out."""
        first, second = [*self.shares.values(), 0.0][:2]
        if first is None or second is None:
            return 0.0 if first == second else math.inf if second is None else -math.inf
        return first - second


@dataclass
class Explanation:
    scores: dict[str, float]
    """For each label, the sum of its shares. Their softmax gives the probabilities.

    With tags, there is one label, and this is its log odds."""
    terms: list[Term]
    """The prior, then the rest by how far they set the first two labels apart."""

    def as_dict(self) -> dict[str, Any]:
        return {"scores": self.scores, "terms": [{**vars(term)} for term in self.terms]}


@dataclass
class Prediction:
    label: str | None
    """None when nothing in the query is known, no class is possible or likely enough, or the model
    has only one."""
    probabilities: dict[str, float]
    """From the most probable down."""
    known: int
    """How many of the query's distinct features and values the model has seen."""

    reason: str | None = None
    """Why there is no label."""
    explanation: Explanation | None = None
    id: str | None = None
    cells: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The row, for a query that was read from a file."""
    labels: list[str] | None = None
    """With tags, those that reach the threshold, best first. `label` is the first of them."""

    @property
    def probability(self) -> float:
        """That of the most probable class."""
        return next(iter(self.probabilities.values()), 0.0)

    def as_dict(self) -> dict[str, Any]:
        answer = {"label": self.label, "probabilities": self.probabilities, "known": self.known}
        extras = {
            "reason": self.reason,
            "explanation": self.explanation and self.explanation.as_dict(),
        }
        echo: dict[str, Any] = {} if self.id is None else {"id": self.id}
        if self.labels is not None:
            echo["labels"] = self.labels
        return echo | answer | {name: value for name, value in extras.items() if value}


class TopFeature(NamedTuple):
    """A feature that speaks for a class."""

    label: str
    attribute: str
    feature: str
    """For a number, the class's mean."""
    occurrences: int
    weight: float
    """The log of how much likelier it is in this class than in the others."""
