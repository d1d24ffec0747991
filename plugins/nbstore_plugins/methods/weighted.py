"""The default method."""

import math

from sqlalchemy import ColumnElement, case, func

from nbstore.plugin import Method, Smoother, TextCounts


class Weighted(Method):
    """Evens out the sizes of classes, and weighs a feature by how well it tells them apart."""

    name = "weighted"
    extractor = "phrases"
    temperature = 0.25
    uses_feature_weights = True

    def default_alpha(self, classes: int, smoother: Smoother) -> float:
        # Spread over more classes, each count is smaller, and so should be what is added to it.
        return 0.7 / math.sqrt(classes)

    def summary(self, counts: TextCounts) -> ColumnElement[float]:
        """The feature's weight, w."""
        rate, classes = self._rate(counts), counts.classes
        # ln K less the entropy of the rates, with one more document spread evenly over the K
        # classes. Written so, it needs only the classes whose rate is not zero.
        all_rates = func.sum(rate) + 1
        spread = func.sum((rate + 1 / classes) * func.ln(1 + classes * rate))
        information = func.abs(spread / all_rates - func.ln(all_rates))  # it may round to -1e-17
        weight = func.power(information / func.ln(classes), 1 - 1 / classes)
        return case((classes > 1, weight), else_=1.0)

    def gain(self, counts: TextCounts) -> ColumnElement[float]:
        return counts.summary * func.ln(1 + self._rate(counts) / counts.alpha)

    def _rate(self, counts: TextCounts) -> ColumnElement[float]:
        """The count, if every class had read as much text."""
        return counts.n * (counts.grand_total / counts.classes) / counts.total
