"""How well predictions match their labels."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbstore.classification.batches import Verdicts
from nbstore.records import TEXT, Record

BINS = 15
LEAST_PROBABILITY = 1e-15
"""A probability of zero for the right class would make the log loss infinite."""

_USUAL_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)
# Probabilities crowd towards 1, so the steps get finer there.
THRESHOLDS = [
    *(step / 200 for step in range(198)),
    *(round(1 - step / 10**digits, digits) for digits in range(3, 7) for step in range(10, 1, -1)),
]

_MISTAKES_KEPT = 20
_MOST_IN_MATRIX = 40
_EXCERPT_CHARACTERS = 300


class ClassScores(NamedTuple):
    """How well one class was recognised."""

    records: int
    precision: float
    recall: float
    f1: float


class Coverage(NamedTuple):
    """What a threshold gives."""

    threshold: float
    answered: int
    """How many records get a label."""
    coverage: float
    """Their share of all records."""
    precision: float
    """The share of those labels that are right."""


class Mistake(NamedTuple):
    """A record whose most probable class is not its label."""

    probability: float
    label: str
    predicted: str
    excerpt: str


@dataclass
class Bin:
    """The records whose top probability falls in one fifteenth of the range."""

    records: int = 0
    right: int = 0
    probability_sum: float = 0.0


class Evaluation:
    """Scores each record's most probable class, counting a record as often as its weight.

    >>> import nbstore
    >>> model = nbstore.connect(":memory:").classifier()
    >>> _ = model.ingest([("win cash", "spam"), ("lunch now", "ham")])
    >>> model.evaluate([("cash", "spam"), ("lunch", "spam")]).accuracy
    0.5
    """

    def __init__(self) -> None:
        self.records = 0
        self.unlabelled = 0
        self.learned = 0
        """How many records were left out, because the model has learned them."""
        self.foreign_labels: set[str] = set()
        """Those that the model does not have, and so could never give."""
        self.confusions = Counter[tuple[str, str | None]]()
        """By label and prediction, which is None where every class was impossible."""
        self.bins = [Bin() for _ in range(BINS)]
        self.mistakes: list[Mistake] = []
        """The most confident ones first."""
        self._loss = 0.0
        # By the highest threshold that a record reaches.
        self._answered = np.zeros(len(THRESHOLDS))
        self._answered_rightly = np.zeros(len(THRESHOLDS))

    def __repr__(self) -> str:
        return f"Evaluation({self.summary() if self.records else ''})"

    def add(self, records: Sequence[Record], verdicts: Verdicts) -> None:
        """Score labelled records, given what a model says of them."""
        labels, probabilities, best, answered = verdicts
        truth = places_of(records, labels)
        weights = np.array([record.weight for record in records], dtype=np.float64)
        top = probabilities[np.arange(len(records)), best]
        is_right = (best == truth) & (top > 0)
        for record, place, is_possible in zip(records, best.tolist(), top > 0, strict=True):
            predicted = labels[place] if is_possible else None
            self.confusions[record.label or "", predicted] += record.weight
            self.records += record.weight
        foreign = compress(records, truth < 0)
        self.foreign_labels.update(record.label or "" for record in foreign)
        self._loss += float(weights @ log_losses(probabilities, truth))

        in_bin = np.minimum((top * BINS).astype(np.intp), BINS - 1)
        sums = (np.bincount(in_bin, weights * each, BINS).tolist() for each in (1, is_right, top))
        for its_bin, count, right, probability_sum in zip(self.bins, *sums, strict=True):
            its_bin.records += int(count)
            its_bin.right += int(right)
            its_bin.probability_sum += probability_sum

        reached = np.searchsorted(THRESHOLDS, top, side="right") - 1
        answers = weights * (answered & (top > 0))
        self._answered += np.bincount(reached, answers, len(THRESHOLDS))
        self._answered_rightly += np.bincount(reached, answers * is_right, len(THRESHOLDS))

        wrong = np.flatnonzero(~is_right & (top > 0))
        for row in wrong[np.argsort(-top[wrong], kind="stable")[:_MISTAKES_KEPT]]:
            record, predicted = records[row], labels[best[row]]
            named = (f"[{record.id}] " if record.id else "") + excerpt(record.values)
            self.mistakes.append(Mistake(float(top[row]), record.label or "", predicted, named))
        self.mistakes = heapq.nlargest(_MISTAKES_KEPT, self.mistakes)

    @property
    def accuracy(self) -> float:
        return sum(each.right for each in self.bins) / self.records

    @property
    def log_loss(self) -> float:
        return self._loss / self.records

    @property
    def ece(self) -> float:
        """The expected calibration error: the mean gap between confidence and accuracy."""
        return sum(abs(each.right - each.probability_sum) for each in self.bins) / self.records

    @property
    def macro_f1(self) -> float:
        classes = self.classes
        return sum(scores.f1 for scores in classes.values()) / max(len(classes), 1)

    @property
    def classes(self) -> dict[str, ClassScores]:
        given, predicted = Counter[str](), Counter[str]()
        for (label, prediction), records in self.confusions.items():
            given[label] += records
            if prediction is not None:
                predicted[prediction] += records
        return {
            label: ClassScores(
                records=given[label],
                precision=self.confusions[label, label] / max(predicted[label], 1),
                recall=self.confusions[label, label] / max(given[label], 1),
                f1=2 * self.confusions[label, label] / (given[label] + predicted[label]),
            )
            for label in sorted(given | predicted)
        }

    def coverage(self, *, every_threshold: bool = False) -> list[Coverage]:
        """Precision against coverage at the usual thresholds, or at over two hundred.

        Thresholds that no record reaches are left out.
        """
        answered = self._answered[::-1].cumsum()[::-1].tolist()
        right = self._answered_rightly[::-1].cumsum()[::-1].tolist()
        return [
            Coverage(threshold, int(answers), answers / self.records, right_answers / answers)
            for threshold, answers, right_answers in zip(THRESHOLDS, answered, right, strict=True)
            if answers and (every_threshold or threshold in _USUAL_THRESHOLDS)
        ]

    def commonest_confusions(self, most: int = 10) -> list[dict[str, Any]]:
        wrong = [(-n, a, b or "") for (a, b), n in self.confusions.items() if a != b]
        return [
            {"label": label, "predicted": predicted or None, "records": -records}
            for records, label, predicted in heapq.nsmallest(most, wrong)
        ]

    def summary(self) -> dict[str, Any]:
        names = ("records", "accuracy", "macro_f1", "log_loss", "ece")
        return {name: getattr(self, name) for name in names}

    def as_dict(self) -> dict[str, Any]:
        return self.summary() | {
            "classes": {label: scores._asdict() for label, scores in self.classes.items()},
            "confusions": self.commonest_confusions(),
            "coverage": [each._asdict() for each in self.coverage()],
        }

    def as_html(self, title: str = "Evaluation") -> str:
        """A page with charts, which needs no other file."""
        from jinja2 import Environment, StrictUndefined

        pages = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        pages.filters.update(whole="{:,}".format, percent="{:.1%}".format, decimal="{:.3f}".format)
        template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
        classes = self.classes
        errors = {label: each.records * (1 - each.recall) for label, each in classes.items()}
        in_matrix = sorted(heapq.nlargest(_MOST_IN_MATRIX, errors, key=errors.__getitem__))
        return pages.from_string(template).render(
            title=title, evaluation=self, classes=classes, in_matrix=in_matrix
        )


def places_of(records: Sequence[Record], labels: Sequence[str]) -> NDArray[np.intp]:
    """Each record's label's place among the labels, or -1."""
    places: dict[str | None, int] = {label: place for place, label in enumerate(labels)}
    return np.array([places.get(record.label, -1) for record in records], dtype=np.intp)


def probabilities_of(
    probabilities: NDArray[np.float64], places: NDArray[np.intp]
) -> NDArray[np.float64]:
    """One from each row, or 0 where the place is -1."""
    return np.where(places < 0, 0.0, probabilities[np.arange(len(places)), places])


def log_losses(probabilities: NDArray[np.float64], truth: NDArray[np.intp]) -> NDArray[np.float64]:
    return -np.log(np.maximum(probabilities_of(probabilities, truth), LEAST_PROBABILITY))


def excerpt(values: Mapping[str, str], characters: int = _EXCERPT_CHARACTERS) -> str:
    """The start of a record, on one line."""
    parts = (v if name == TEXT else f"{name}={v}" for name, v in values.items())
    text = " ".join(", ".join(part[: 2 * characters] for part in parts).split())
    return text if len(text) <= characters else f"{text[:characters]}…"
