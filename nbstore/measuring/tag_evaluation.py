"""How well the labels given by a model with tags match each record's own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from nbstore import tags
from nbstore.classification.batches import Verdicts
from nbstore.classification.settings import refuse_for_tags
from nbstore.measuring.evaluation import THRESHOLDS, ClassScores, Coverage, Evaluation
from nbstore.records import Record
from nbstore.wording import phrase


class TagEvaluation(Evaluation):
    """What `evaluate` gives for a model with tags. It scores each label that is given.

    `accuracy` is how often the first label is right, among the records that have any. In
    `coverage`, `answered` counts the labels that are given, and `coverage` is their recall.

    >>> import nbstore
    >>> model = nbstore.connect(":memory:").classifier(tags=True)
    >>> _ = model.ingest([("bake bread", ["baking", "bread"]), ("boil eggs", ["eggs"])])
    >>> model.evaluate([("bread", ["bread"]), ("eggs", ["eggs"])]).micro_f1
    0.8
    """

    def __init__(self, threshold: float) -> None:
        super().__init__()
        self.threshold = threshold
        self._wanted, self._given, self._right = Counter[str](), Counter[str](), Counter[str]()
        self._tagged = self._first_right = 0

    def add(self, records: Sequence[Record], verdicts: Verdicts) -> None:
        labels, probabilities, best, answered = verdicts
        truth = tags_of(records, labels)
        weights = np.array([record.weight for record in records])
        self.records += int(weights.sum())
        for record in records:
            self._wanted.update(
                its_tags := dict.fromkeys(tags.split(record.label or ""), record.weight)
            )
            self._tagged += record.weight * bool(its_tags)
            self.foreign_labels.update(its_tags)
        self.foreign_labels.difference_update(labels)
        self._first_right += int(weights @ (truth[np.arange(len(records)), best] & answered))

        weights = weights * answered
        given = probabilities >= self.threshold
        reached = np.searchsorted(THRESHOLDS, probabilities, side="right") - 1
        for by_label, by_threshold, cells in (
            (self._given, self._answered, np.ones_like(truth)),
            (self._right, self._answered_rightly, truth),
        ):
            by_label.update(dict(zip(labels, (weights @ (given & cells)).tolist(), strict=True)))
            by_threshold += np.bincount(
                reached[cells], weights.repeat(cells.sum(1)), len(THRESHOLDS)
            )

    @property
    def accuracy(self) -> float:
        return self._first_right / max(self._tagged, 1)

    @property
    def overall(self) -> ClassScores:
        """Of all labels together."""
        return _scores(self._wanted.total(), self._given.total(), self._right.total())

    @property
    def micro_f1(self) -> float:
        return self.overall.f1

    @property
    def classes(self) -> dict[str, ClassScores]:
        return {
            label: _scores(self._wanted[label], self._given[label], self._right[label])
            for label in sorted(self._wanted | self._given)
        }

    def coverage(self, *, every_threshold: bool = False) -> list[Coverage]:
        wanted = max(self._wanted.total(), 1)
        found = super().coverage(every_threshold=every_threshold)
        return [each._replace(coverage=each.precision * each.answered / wanted) for each in found]

    def summary(self) -> dict[str, Any]:
        _, precision, recall, micro_f1 = self.overall
        return {
            "records": self.records,
            "micro_f1": micro_f1,
            "macro_f1": self.macro_f1,
            "precision": precision,
            "recall": recall,
            "first_right": self.accuracy,
        }

    def as_html(self, title: str = "") -> NoReturn:
        refuse_for_tags(phrase(cli="--report", python="The page of charts"))

    @property
    def log_loss(self) -> NoReturn:
        refuse_for_tags("The log loss or the calibration error of one class")

    ece = log_loss


def tags_of(records: Sequence[Record], labels: Sequence[str]) -> NDArray[np.bool_]:
    """By record and label, whether the one has the other."""
    places = {label: place for place, label in enumerate(labels)}
    truth = np.zeros((len(records), len(labels)), bool)
    for row, record in zip(truth, records, strict=True):
        row[[places[tag] for tag in tags.split(record.label or "") if tag in places]] = True
    return truth


def _scores(wanted: int, given: int, right: int) -> ClassScores:
    f1 = 2 * right / max(wanted + given, 1)
    return ClassScores(wanted, right / max(given, 1), right / max(wanted, 1), f1)
