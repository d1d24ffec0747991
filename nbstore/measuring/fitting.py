"""Fits weights for attributes, and scales and offsets for classes, by penalised log loss."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# How hard each kind of number is pulled back, in units of one record's log loss.
_PULL_ON_WEIGHTS = 3.0
_PULL_ON_MEAN_WEIGHT = 1.0
_PULL_ON_SCALES = 30.0
_PULL_ON_OFFSETS = 1.0

_SCORES_AT_ONCE = 30_000
"""So many stay in the processor's cache."""

_MOST_STEPS = 200
_STEPS_REMEMBERED = 10
_SMALLEST_GAIN = 1e-6


class Cases(NamedTuple):
    """Records whose scores are `priors + offsets + scales * (weights @ terms)`."""

    priors: Floats
    """By record and class; minus infinity rules a class out."""
    terms: Floats
    """By attribute, record and class."""
    truth: NDArray[np.intp]
    """Each record's class, which must not be ruled out."""
    counts: Floats
    """How many times each record counts."""

    def only(self, rows: NDArray[np.bool_] | slice) -> "Cases":
        return Cases(self.priors[rows], self.terms[:, rows], self.truth[rows], self.counts[rows])


class Fit(NamedTuple):
    weights: Floats
    scales: Floats
    offsets: Floats


def fit(cases: Cases, *, by_class: bool) -> Fit:
    """Without `by_class`, the scales stay 1 and the offsets 0."""
    attributes, records, classes = cases.terms.shape
    cases = cases._replace(
        # A record that counts a thousand times is no better a sample than one that counts once.
        counts=cases.counts / cases.counts.mean(),
        # A class without records here would be pushed down for good, so it takes no part.
        priors=np.where(np.bincount(cases.truth, minlength=classes), cases.priors, -np.inf),
    )
    size = max(1, _SCORES_AT_ONCE // classes)
    blocks = [cases.only(slice(start, start + size)) for start in range(0, records, size)]

    # Weights and scales are searched as logarithms, so that evidence is never turned around.
    def split(point: Floats) -> list[Floats]:
        return np.split(point, [attributes, attributes + classes])

    def loss_and_slope(point: Floats) -> tuple[float, Floats]:
        log_weights, log_scales, offsets = split(point)
        mean = log_weights.mean()
        pulls = (
            _PULL_ON_WEIGHTS * (log_weights - mean) + _PULL_ON_MEAN_WEIGHT * mean / attributes,
            _PULL_ON_SCALES * log_scales,
            _PULL_ON_OFFSETS * offsets,
        )
        slope = np.concatenate(pulls)
        loss = float(slope @ point / 2)
        trial = Fit(np.exp(log_weights), np.exp(log_scales), offsets)
        for block in blocks:
            its_loss, its_slope = _log_loss(block, trial)
            loss, slope = loss + its_loss, slope + its_slope
        if not by_class:
            slope[attributes:] = 0
        return loss, slope

    untuned = np.zeros(attributes + 2 * classes)
    log_weights, log_scales, offsets = split(_minimise(loss_and_slope, untuned))
    return Fit(np.exp(log_weights), np.exp(log_scales), offsets)


def _log_loss(cases: Cases, trial: Fit) -> tuple[float, Floats]:
    """The loss, and its slope in the log of each weight and scale, and in each offset."""
    terms = cases.terms.reshape(len(trial.weights), -1)
    right = np.arange(len(cases.truth)), cases.truth
    evidence = (trial.weights @ terms).reshape(cases.priors.shape) * trial.scales
    scores = cases.priors + trial.offsets + evidence
    scores -= scores.max(axis=1, keepdims=True)
    errors = np.exp(scores)
    totals = errors.sum(axis=1)
    errors *= (cases.counts / totals)[:, None]
    errors[right] -= cases.counts
    slopes = (
        trial.weights * (terms @ (errors * trial.scales).ravel()),
        np.einsum("rc,rc->c", errors, evidence),
        errors.sum(axis=0),
    )
    return float(cases.counts @ (np.log(totals) - scores[right])), np.concatenate(slopes)


def _minimise(loss_and_slope: Callable[[Floats], tuple[float, Floats]], point: Floats) -> Floats:
    """L-BFGS with a backtracking line search (Nocedal and Wright, algorithms 7.4 and 3.1)."""
    history = deque[tuple[Floats, Floats]](maxlen=_STEPS_REMEMBERED)
    loss, slope = loss_and_slope(point)
    for _ in range(_MOST_STEPS):
        step = -_over_curvature(slope, history)
        step /= max(1.0, np.abs(step).max())  # a longer step could overflow an exponential
        while True:
            new_loss, new_slope = loss_and_slope(point + step)
            if new_loss <= loss + 1e-4 * (slope @ step):
                break
            step /= 4
            if not np.abs(step).max() > 1e-12:
                return point
        if step @ (new_slope - slope) > 1e-12:
            history.append((step, new_slope - slope))
        gain = loss - new_loss
        point, loss, slope = point + step, new_loss, new_slope
        if gain <= _SMALLEST_GAIN * max(1.0, abs(loss)):
            break
    return point


def _over_curvature(slope: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The slope times the inverse Hessian, as past steps and changes of slope suggest it."""
    result, parts = slope.copy(), []
    for step, change in reversed(history):
        parts.append(step @ result / (step @ change))
        result -= parts[-1] * change
    if history:
        step, change = history[-1]
        result *= step @ change / (change @ change)
    for step, change in history:
        result += step * (parts.pop() - change @ result / (step @ change))
    return result
