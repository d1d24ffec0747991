"""Fits a scale and an offset for each tag, by a logistic regression on its held-out evidence."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nbstore.classification.batches import Verdicts, transposed
from nbstore.classification.settings import Tuned
from nbstore.measuring.tag_evaluation import TagEvaluation, tags_of
from nbstore.records import Record

# How hard a fit is pulled back to where it starts, in units of one record's log loss.
_PULL_ON_SCALE, _PULL_ON_OFFSET = 10.0, 1.0
_MOST_STEPS, _SMALLEST_STEP = 20, 0.01
_PARTS = 3

_NEVER = -50.0
"""The log odds of a label that a fold's model lacks."""


class TagCases(NamedTuple):
    """Records whose log odds are `priors + scales * leads + offsets`, by record and label."""

    records: list[Record]
    labels: list[str]
    priors: NDArray[Any]
    leads: NDArray[Any]
    truth: NDArray[np.bool_]
    answered: NDArray[np.bool_]

    @classmethod
    def of(cls, labels: list[str], pieces: Iterable[tuple[list[Record], Any]]) -> Self:
        """Of records with their `TagEvidence`."""
        records, blocks, answered = list[Record](), [], []
        places = {label: place for place, label in enumerate(labels)}
        for piece, evidence in pieces:
            block = np.zeros((2, len(piece), len(labels) + 1), np.float32)
            block[0] = _NEVER
            columns = [places.get(label, -1) for label in evidence.scorer.labels]
            block[0][:, columns] = evidence.scorer.log_priors
            block[1][:, columns] = transposed(evidence.leads())
            records += piece
            blocks.append(block[:, :, :-1])  # without the labels that only a copy has learned
            answered.append(evidence.is_recognised)
        priors, leads = np.concatenate(blocks, axis=1)
        return cls(
            records, labels, priors, leads, tags_of(records, labels), np.concatenate(answered)
        )

    def probabilities(self, tuned: Tuned) -> Any:
        scales, offsets = tuned.scales_of(self.labels), tuned.offsets_of(self.labels)
        return 1 / (1 + np.exp(-self.priors - self.leads * scales - offsets))

    def evaluation(self, probabilities: NDArray[Any], threshold: float) -> TagEvaluation:
        evaluation, best = TagEvaluation(threshold), probabilities.argmax(axis=1)
        evaluation.add(self.records, Verdicts(self.labels, probabilities, best, self.answered))
        return evaluation

    def fit(self) -> tuple[Tuned, NDArray[Any]]:
        """What to store, and each record's probabilities under a like fit that left it out."""
        probabilities = np.empty(self.truth.shape)
        part_of = np.random.default_rng(0).permutation(len(self.records)) % _PARTS
        for is_in in (part_of == part for part in range(_PARTS)):
            probabilities[is_in] = self.probabilities(self._fit(self.answered & ~is_in))[is_in]
        return self._fit(self.answered), probabilities

    def _fit(self, rows: NDArray[np.bool_]) -> Tuned:
        """First for all labels together, so that a rare one starts from what suits the others."""
        weights = np.array([record.weight for record in self.records], np.float32)
        cases = (
            self.priors[rows],
            self.leads[rows],
            self.truth[rows],
            weights[rows] / weights.mean(),
        )
        start = np.repeat(np.array([[1], [0]], np.float32), len(self.labels), axis=1)
        found = _newton(*cases, _newton(*cases, start, together=True), together=False)
        by_label = (zip(self.labels, each, strict=True) for each in found.tolist())
        scales, offsets = ({label: round(n, 4) for label, n in each} for each in by_label)
        return Tuned(scales=scales, offsets=offsets)


def _newton(
    priors: Any, leads: Any, truth: Any, weights: Any, start: Any, *, together: bool
) -> Any:
    """The scales and the offsets with the least penalised log loss."""
    point = start.copy()
    for _ in range(_MOST_STEPS):
        chances = 0.5 + np.tanh((priors + point[0] * leads + point[1]) / 2) / 2
        errors, spreads = chances - truth, chances * (1 - chances)
        terms = errors * leads, errors, spreads * leads**2, spreads * leads, spreads
        sums = np.array([weights @ each for each in terms])
        *slopes, of_scale, mixed, of_offset = sums.sum(axis=1, keepdims=True) if together else sums
        slope = slopes + (point - start) * [[_PULL_ON_SCALE], [_PULL_ON_OFFSET]]
        of_scale, of_offset = of_scale + _PULL_ON_SCALE, of_offset + _PULL_ON_OFFSET
        step = np.array([of_offset, of_scale]) * slope - mixed * slope[::-1]
        step /= of_scale * of_offset - mixed**2
        # A lead may be several units, and a long step would overshoot.
        point -= step / np.maximum(1, 3 * abs(step[0]) + abs(step[1]) / 2)
        point[0] = point[0].clip(0)  # so that evidence is never turned around
        if abs(step).max() < _SMALLEST_STEP:
            break
    return point
