"""Fits a model with tags to its F1: the weight of what speaks against a label, and offsets."""

from collections.abc import Sequence
from statistics import harmonic_mean
from typing import Any

import numpy as np

from nbstore.classification.batches import Verdicts, transposed
from nbstore.classification.settings import Tuned
from nbstore.classification.tagging import AGAINST, USUAL_AGAINST
from nbstore.errors import InputError
from nbstore.measuring.evaluation import Coverage, Evaluation
from nbstore.measuring.tag_evaluation import TagEvaluation, tags_of
from nbstore.records import Record

Pieces = Sequence[tuple[list[Record], Any]]
"""Records, with the `TagEvidence` of a model that has not learned them."""

_WEIGHTS = (USUAL_AGAINST, 0.15, 0.05, 0.4, 0.6)

# Chosen by cross-validation: how closely the records that count lie around the threshold, how far
# an offset goes, and for how many of those records an offset of 0 counts.
_STEEPNESS, _STEP, _PULL = 3.0, 2.0, 2.0


def evaluate_pieces(pieces: Pieces, threshold: float, tuned: Tuned | None = None) -> Evaluation:
    """Without `tuned`, each piece stays as it was last tuned."""
    evaluation = TagEvaluation(threshold)
    for records, evidence in pieces:
        evidence.tuned = tuned or evidence.tuned
        evaluation.add(records, Verdicts.of(evidence))
    return evaluation


def best_threshold(evaluation: Evaluation) -> tuple[float, Coverage]:
    """The highest micro-F1, and the threshold nearest to a half that gives it."""
    points = evaluation.coverage(every_threshold=True)
    if not points:
        raise InputError("The model has seen nothing in these records; give others.")
    f1s = ((round(harmonic_mean([each.precision, each.coverage]), 9), each) for each in points)
    return max(f1s, key=lambda each: (each[0], -abs(each[1].threshold - 0.5)))


def fit_tags(pieces: Pieces, labels: list[str]) -> Tuned:
    """Leaves each piece tuned with the offsets that the other pieces give.

    Giving a label raises F1 if it is right more often than half of F1. So a label is moved by how
    far the records near the threshold are from that.
    """
    trials = (Tuned(None, {AGAINST: weight}) for weight in _WEIGHTS)
    tries = [(*best_threshold(evaluate_pieces(pieces, 1, each)), each) for each in trials]
    f1, point, plain = max(tries, key=lambda each: each[0])
    border = np.log((point.threshold + 1e-6) / (1 - point.threshold))
    sums = np.zeros((len(pieces), 2, len(labels) + 1))
    places = {label: place for place, label in enumerate(labels)}
    for its_sums, (records, evidence) in zip(sums, pieces, strict=True):
        evidence.tuned, its_labels = plain, evidence.scorer.labels
        distances = _STEEPNESS * (transposed(evidence.outcome(None)[0]) - border)
        near = (1 - np.tanh(distances / 2) ** 2) / 4 * evidence.is_recognised[:, None]
        gains = near * (tags_of(records, its_labels) - f1 / 2)
        its_sums[:, [places.get(label, -1) for label in its_labels]] = gains.sum(0), near.sum(0)

    def tuned(gains: Any, near: Any) -> Tuned:
        offsets = (_STEP * gains / (near + _PULL)).round(4).tolist()
        return Tuned(None, plain.weights, {}, dict(zip(labels, offsets, strict=False)))

    for its_sums, (_, evidence) in zip(sums, pieces, strict=True):
        evidence.tuned = tuned(*sums.sum(0) - its_sums)
    return tuned(*sums.sum(0))
