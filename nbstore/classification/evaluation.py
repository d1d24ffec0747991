"""How well predictions match their labels."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from nbstore.classification.results import Prediction
from nbstore.records import TEXT, Record

BINS = 15
LEAST_PROBABILITY = 1e-15
"""A probability of zero for the right class would make the log loss infinite."""

_MISTAKES_KEPT = 20
_EXCERPT_CHARACTERS = 300


class ClassScores(NamedTuple):
    records: int
    precision: float
    recall: float
    f1: float


class Mistake(NamedTuple):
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
    """Scores each record's most probable class, counting a record as often as its weight."""

    def __init__(self) -> None:
        self.records = 0
        self.unlabelled = 0
        self.foreign_labels: set[str] = set()
        """Those that the model does not have, and so could never give."""
        self.confusions = Counter[tuple[str, str | None]]()
        """By label and prediction, which is None where every class was impossible."""
        self.bins = [Bin() for _ in range(BINS)]
        self._loss = 0.0
        self._mistakes: list[Mistake] = []

    def __repr__(self) -> str:
        return f"Evaluation({self.summary() if self.records else ''})"

    def add(self, record: Record, label: str, prediction: Prediction) -> None:
        if not (weight := record.weight):
            return
        best, probability = next(iter(prediction.probabilities.items()))
        predicted = best if probability else None
        if label not in prediction.probabilities:
            self.foreign_labels.add(label)
        self.records += weight
        self.confusions[label, predicted] += weight
        self._loss -= weight * math.log(
            max(prediction.probabilities.get(label, 0), LEAST_PROBABILITY)
        )
        its_bin = self.bins[min(int(probability * BINS), BINS - 1)]
        its_bin.records += weight
        its_bin.right += weight * (predicted == label)
        its_bin.probability_sum += weight * probability
        if predicted not in (None, label):
            heapq.heappush(self._mistakes, Mistake(probability, label, best, _excerpt(record)))
            if len(self._mistakes) > _MISTAKES_KEPT:
                heapq.heappop(self._mistakes)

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
        return sum(scores.f1 for scores in classes.values()) / len(classes)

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

    @property
    def mistakes(self) -> list[Mistake]:
        """The most confident ones first."""
        return sorted(self._mistakes, reverse=True)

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
        classes = {label: scores._asdict() for label, scores in self.classes.items()}
        return self.summary() | {"classes": classes, "confusions": self.commonest_confusions()}


def _excerpt(record: Record) -> str:
    parts = (v if name == TEXT else f"{name}={v}" for name, v in record.values.items())
    text = ", ".join(part[: 2 * _EXCERPT_CHARACTERS] for part in parts)
    if record.id:
        text = f"[{record.id}] {text}"
    text = " ".join(text.split())
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[:_EXCERPT_CHARACTERS]}…"
