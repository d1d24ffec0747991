"""How well the labels given by a model with tags match each record's own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from nbstore import tags
from nbstore.classification.batches import Verdicts
from nbstore.classification.settings import refuse_for_tags
from nbstore.measuring.evaluation import THRESHOLDS, ClassScores, Coverage, Evaluation
from nbstore.records import Record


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
        truth, known = tags_of(records, labels), set(labels)
        weights = np.array([record.weight for record in records])
        for record in records:
            its_tags = tags.split(record.label or "")
            self.foreign_labels.update(set(its_tags) - known)
            self._wanted.update(dict.fromkeys(its_tags, record.weight))
            self._tagged += record.weight * bool(its_tags)
            self.records += record.weight
        self._first_right += int(weights @ (truth[np.arange(len(records)), best] & answered))

        offered = np.broadcast_to((weights * answered)[:, None], truth.shape)
        right, given = offered * truth, probabilities >= self.threshold
        self._given.update(dict(zip(labels, (offered * given).sum(0).tolist(), strict=True)))
        self._right.update(dict(zip(labels, (right * given).sum(0).tolist(), strict=True)))
        reached = np.searchsorted(THRESHOLDS, probabilities.ravel(), side="right") - 1
        self._answered += np.bincount(reached, offered.ravel(), len(THRESHOLDS))
        self._answered_rightly += np.bincount(reached, right.ravel(), len(THRESHOLDS))

    @property
    def accuracy(self) -> float:
        return self._first_right / max(self._tagged, 1)

    @property
    def micro_f1(self) -> float:
        return float(self.summary()["micro_f1"])

    @property
    def classes(self) -> dict[str, ClassScores]:
        counts = self._wanted, self._given, self._right
        labels = sorted(self._wanted | self._given)
        return {label: _scores(*(each[label] for each in counts)) for label in labels}

    def coverage(self, *, every_threshold: bool = False) -> list[Coverage]:
        wanted = max(self._wanted.total(), 1)
        found = super().coverage(every_threshold=every_threshold)
        return [each._replace(coverage=each.precision * each.answered / wanted) for each in found]

    def summary(self) -> dict[str, Any]:
        of_all = _scores(self._wanted.total(), self._given.total(), self._right.total())
        f1 = {"records": self.records, "micro_f1": of_all.f1, "macro_f1": self.macro_f1}
        rest = {"precision": of_all.precision, "recall": of_all.recall}
        return f1 | rest | {"first_right": self.accuracy}

    def as_html(self, title: str = "") -> NoReturn:
        refuse_for_tags("A report with charts")

    @property
    def log_loss(self) -> NoReturn:
        refuse_for_tags("The log loss or the calibration error of one class")

    ece = log_loss


def tags_of(records: Sequence[Record], labels: Sequence[str]) -> Any:
    """By record and label, whether the one has the other."""
    places = {label: place for place, label in enumerate(labels)}
    truth = np.zeros((len(records), len(labels)), bool)
    for row, record in zip(truth, records, strict=True):
        row[[places[tag] for tag in tags.split(record.label or "") if tag in places]] = True
    return truth


def _scores(wanted: int, given: int, right: int) -> ClassScores:
    f1 = 2 * right / max(wanted + given, 1)
    return ClassScores(wanted, right / max(given, 1), right / max(wanted, 1), f1)
