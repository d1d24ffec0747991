"""The features that speak most for each class."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from nbstore.classification.scorer import ClassifierState
from nbstore.errors import SettingError
from nbstore.storage.class_totals import ClassTotals, Moments
from nbstore.storage.telling_features import most_telling
from nbstore.storage.transaction import Transaction
from nbstore.storage.value_scores import VARIANCE_FLOOR


class TellingFeature(NamedTuple):
    label: str
    attribute: str
    feature: str
    """For a number, the class's mean."""
    occurrences: int
    weight: float
    """The log of how much likelier it is in this class than in the others."""


def telling_features(tx: Transaction, state: ClassifierState, top: int) -> list[TellingFeature]:
    if top < 1:
        raise SettingError("Give --top a number of at least 1.")
    state.require_records()
    labels = {each.id: label for label, each in state.outline.classes.items()}
    names = {each.id: name for name, each in state.outline.attributes.items()}
    by_label: dict[str, list[TellingFeature]] = {label: [] for label in state.outline.classes}
    for c, a, *rest in (*most_telling(tx, state.model.id, top), *_means(state.outline)):
        by_label[labels[c]].append(TellingFeature._make([labels[c], names[a], *rest]))
    return [
        feature
        for features in by_label.values()
        for feature in sorted(features, key=lambda f: (-round(f.weight, 9), f.feature))[:top]
    ]


def _means(outline: ClassTotals) -> Iterator[tuple[int, int, str, int, float]]:
    pooled = outline.pooled()
    for (attribute_id, class_id), own in outline.moments.items():
        others = pooled[attribute_id].plus(own, -1)
        floor = VARIANCE_FLOOR * pooled[attribute_id].variance
        if others.n and floor:
            weight = _log_density(own.mean, own, floor) - _log_density(own.mean, others, floor)
            if weight > 0:
                yield class_id, attribute_id, f"≈ {own.mean:.4g}", own.n, weight


def _log_density(value: float, moments: Moments, floor: float) -> float:
    variance = moments.variance + floor
    return -(math.log(variance) + (value - moments.mean) ** 2 / variance) / 2
