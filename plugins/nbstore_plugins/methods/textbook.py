"""The methods that give scikit-learn's probabilities."""

from __future__ import annotations

from nbstore.plugin import Counts, Method, Smoother, TextCounts
from nbstore_plugins.methods import sql


class Multinomial(Method):
    """The textbook's: a text is a sequence of words, each drawn from its class."""

    name = "multinomial"
    uses_smoother = True

    def default_alpha(self, classes: int, smoother: Smoother) -> float:
        return smoother.text_alpha

    def base(self, counts: TextCounts) -> sql.ColumnElement[float]:
        unseen = counts.smoother.unseen(self._for_smoother(counts))
        uniform = -sql.func.ln(counts.distinct)
        return sql.case(
            (counts.total == 0, uniform), else_=None if unseen is None else sql.func.ln(unseen)
        )

    def gain(self, counts: TextCounts) -> sql.ColumnElement[float]:
        return sql.func.ln(counts.smoother.ratio(counts.n, self._for_smoother(counts)))

    def _for_smoother(self, counts: TextCounts) -> Counts:
        return Counts(counts.total, counts.seen, counts.distinct, counts.alpha)


class Complement(Method):
    """Chooses the class whose rivals fit the text worst (Rennie and others, 2003)."""

    name = "complement"
    uses_prior = False

    def summary(self, counts: TextCounts) -> sql.ColumnElement[float]:
        return sql.func.sum(counts.n)

    def base(self, counts: TextCounts) -> sql.ColumnElement[float]:
        return sql.func.ln(counts.grand_total - counts.total + counts.alpha * counts.distinct)

    def gain(self, counts: TextCounts) -> sql.ColumnElement[float]:
        everywhere, alpha = counts.summary, counts.alpha
        return sql.func.ln((everywhere + alpha) / (everywhere - counts.n + alpha))


class Bernoulli(Method):
    """Takes a text as the words that it has and the words that it lacks."""

    name = "bernoulli"
    extractor = "word-set"
    needs_features_once = True

    def base(self, counts: TextCounts) -> sql.ColumnElement[float]:
        return sql.func.ln(counts.alpha / (counts.records + counts.alpha))

    def gain(self, counts: TextCounts) -> sql.ColumnElement[float]:
        n, records, alpha = counts.n, counts.records, counts.alpha
        return sql.func.ln((1 + n / alpha) * (records + alpha) / (records - n + alpha))

    def absent(self, counts: TextCounts) -> sql.ColumnElement[float]:
        n, records, alpha = counts.n, counts.records, counts.alpha
        return sql.func.ln((records - n + alpha) / (records + 2 * alpha))
