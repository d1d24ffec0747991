"""Fits alpha and the temperature by minimising the log loss of held-out records."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from nbstore.classification.bulk import evidence_by_attribute
from nbstore.classification.evaluation import LEAST_PROBABILITY, Evaluation
from nbstore.classification.scoring import ClassifierState
from nbstore.classification.settings import ClassifierOptions, Tuned
from nbstore.records import Record
from nbstore.storage.transaction import Transaction

_ALPHAS = (0.003, 3.0)
_TEMPERATURES = (0.02, 8.0)
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass
class Tuning:
    alpha: float
    temperature: float
    before: Evaluation
    after: Evaluation
    held_out_of_copy: bool = False
    """Whether the records had been ingested, so that a copy of the model was tuned without them."""


def fit(
    tx: Transaction, state: ClassifierState, options: ClassifierOptions, records: Sequence[Record]
) -> tuple[float, float]:
    """Give alpha and the temperature. Each alpha costs a query; temperatures are then free."""

    @cache
    def best_for(alpha: float) -> tuple[float, float]:
        evidence = evidence_by_attribute(tx, state, replace(options, alpha=alpha), records)
        is_right = np.array([[state.label(r.label)] for r in records]) == evidence.labels
        weights = is_right.any(axis=1) * [record.weight for record in records]

        @cache
        def loss(temperature: float) -> float:
            right = (evidence.probabilities(temperature, Tuned()) * is_right).sum(axis=1)
            return -float(weights @ np.log(np.maximum(right, LEAST_PROBABILITY)))

        temperature = min(current.temperature, _minimise(loss, *_TEMPERATURES, steps=10), key=loss)
        return loss(temperature), temperature

    current = state.scorer(tx, options)
    highest = min(_ALPHAS[1], current.smoother.max_alpha or math.inf)
    found = _minimise(lambda alpha: best_for(alpha)[0], _ALPHAS[0], highest, steps=6)
    alpha = min(current.alpha, found, key=lambda each: best_for(each)[0])
    return alpha, best_for(alpha)[1]


def _minimise(loss: Callable[[float], float], low: float, high: float, steps: int) -> float:
    """A golden-section search on a logarithmic scale, among numbers of three digits."""

    def at(position: float) -> float:
        return float(f"{math.exp(position):.3g}")

    left, right = math.log(low), math.log(high)
    lower, upper = right - _GOLDEN * (right - left), left + _GOLDEN * (right - left)
    for _ in range(steps):
        # A tie goes to the higher: low temperatures all divide by 1, so their losses are equal.
        if loss(at(lower)) < loss(at(upper)):
            right, upper = upper, lower
            lower = right - _GOLDEN * (right - left)
        else:
            left, lower = lower, upper
            upper = left + _GOLDEN * (right - left)
    return min(at(lower), at(upper), key=loss)
