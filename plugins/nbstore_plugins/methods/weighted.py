"""The default method."""

from __future__ import annotations

import math

from nbstore.plugin import Method, Smoother, TextCounts
from nbstore_plugins.methods import sql


class Weighted(Method):
    """Evens out the sizes of classes, and weighs a feature by how well it tells them apart."""

    name = "weighted"
    extractor = "phrases"
    temperature = 0.3
    uses_feature_weights = True
    trusts_familiar_texts = True

    def default_alpha(self, classes: int, smoother: Smoother) -> float:
        # Spread over more classes, each count is smaller, and so should be what is added to it.
        return 0.7 / math.sqrt(classes)

    def gain(self, counts: TextCounts) -> sql.ColumnElement[float]:
        # The count if every class had read as much text, and a little more for a small class,
        # which has met fewer of the features that its texts will have.
        rate = counts.n * sql.func.power(self._mean(counts) / counts.total, 1.15)
        return counts.summary * sql.func.ln(1 + rate / counts.alpha)

    def summary(self, counts: TextCounts) -> sql.ColumnElement[float]:
        """The feature's weight, w."""
        classes, mean = counts.classes, self._mean(counts)
        # Sizes are only half evened out here, or one text of a tiny class would look decisive.
        sightings = counts.n * (sql.func.sqrt(2 * classes) * mean) / (counts.total + mean)
        # ln K less the entropy of the sightings, with one more spread evenly over the K classes.
        # Written so, it needs only the classes that have had the feature.
        everywhere = sql.func.sum(sightings) + 1
        spread = sql.func.sum((sightings + 1 / classes) * sql.func.ln(1 + classes * sightings))
        information = spread / everywhere - sql.func.ln(everywhere)
        purity = sql.func.abs(information) / sql.func.ln(classes)  # 0 may round to -1e-17
        weight = sql.func.power(purity, 1.25 - 1.5 / classes)
        return sql.case((classes > 1, weight), else_=1.0)

    def _mean(self, counts: TextCounts) -> sql.ColumnElement[float]:
        return counts.grand_total / counts.classes
