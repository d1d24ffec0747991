"""Fits alpha and the temperature by minimising the log loss of held-out records."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from nbstore.classification.decision import posterior
from nbstore.classification.evaluation import LEAST_PROBABILITY, Evaluation
from nbstore.classification.predictor import in_chunks
from nbstore.classification.scorer import ClassifierState
from nbstore.classification.settings import ClassifierOptions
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
        scorer = state.scorer(tx, replace(options, alpha=alpha))
        places = {label: place for place, label in enumerate(scorer.labels)}
        cases = [
            (places[label], record.weight, evidence)
            for chunk in in_chunks(records)
            for record, evidence in zip(
                chunk, scorer.gather(tx, [each.values for each in chunk]), strict=True
            )
            if (label := state.label(record.label or "")) in places
        ]

        @cache
        def loss(temperature: float) -> float:
            total = 0.0
            for place, weight, evidence in cases:
                scores = scorer.scores(evidence, temperature)
                right = posterior(scores, evidence.zeros, scorer.smoother.forgives_zeros)[place]
                total -= weight * math.log(max(right, LEAST_PROBABILITY))
            return total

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
