"""All that follows the sums: priors, tempering, tuning, the softmax, ties and the decision.

It is written once, for one document or for many: see `arithmetic.py`.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import add

from nbstore.classification.arithmetic import Arithmetic, ByClass, Value
from nbstore.classification.parts import Pairs, Sums, Text
from nbstore.classification.results import Prediction
from nbstore.classification.scoring import Question, Scorer
from nbstore.classification.settings import Tuned
from nbstore.wording import setting

TIE = 1e-12
"""Equal scores may differ by this share of their size, having been added up in another order."""

USUAL_LEAD = 9.0
"""In log odds, before tempering. It also stands in where there is no text, or no second class."""

_MORE_PRIOR, _STEEPNESS = 2.0, 16
"""A text whose features are all known counts the prior so many times more; few others gain any."""


class Evidence:
    """What the counts say of one document, or of many."""

    def __init__(self, scorer: Scorer, sums: Sequence[Sums], arithmetic: Arithmetic) -> None:
        self.scorer, self.arithmetic = scorer, arithmetic
        self.terms: dict[str, ByClass] = {}
        """By the name of a part."""
        self._factors: dict[str, tuple[Value, bool]] = {}
        """What multiplies a part's terms, and whether they are tempered, as the prior is."""
        self.zeros: ByClass | None = None
        """How many probabilities of zero the terms leave out."""
        self.known = self._tempered_known = self._features = arithmetic.zero
        self._usually_known = arithmetic.zero
        """How many of its features would be known, were the text like those learned."""
        self.has_terms = self.is_recognised = arithmetic.zero > 0
        for found in sums:
            self._add(found)
        self.is_recognised = self.is_recognised & (len(scorer.labels) > 1)
        self.taught: ByClass | None = None
        """What `WholeTexts` found, if anything."""

        # Overlapping features each even out the classes' sizes, and the prior undoes that once.
        self._trust: Value = 1.0
        if scorer.trusts_familiar:
            share = self._tempered_known / (self._features + (self._features == 0))
            self._trust = 1 + _MORE_PRIOR * share**_STEEPNESS

        self._priors = scores = scorer.log_priors
        if scorer.method and not scorer.method.uses_prior:
            self._priors = scores = [arithmetic.where(self._tempered_known, 0.0, p) for p in scores]
        self._lead = USUAL_LEAD
        """How far the text and the prior put the first class ahead of the second."""
        if scorer.method and len(scores) > 1:
            for text in (found.part for found in sums if isinstance(found.part, Text)):
                scores = list(map(add, scores, self.terms[text.name]))
            second, first = arithmetic.ascending(scores)[-2:]
            self._lead = first - second

    def _add(self, found: Sums) -> None:
        # Never `+=`, which would change a shared array.
        part, single_keys = found.part, 0 if isinstance(found.part, Pairs) else found.known
        # A text's features are far from independent. Without text, all is tempered.
        is_tempered = isinstance(part, Text) or not self.scorer.method
        self.terms[part.name] = part.terms(found)
        self._factors[part.name] = part.factor(found.known), is_tempered
        if part.has_zeros:
            zeros = part.zeros(found, self.arithmetic)
            self.zeros = list(map(add, self.zeros, zeros)) if self.zeros else zeros
        self.known = self.known + single_keys
        self._tempered_known = self._tempered_known + single_keys * is_tempered
        self._features = self._features + found.keys * is_tempered
        self._usually_known = self._usually_known + found.keys * part.usually_known
        self.has_terms = self.has_terms | (found.known > 0)
        self.is_recognised = self.is_recognised | found.is_recognised

    @property
    def unknown(self) -> Value:
        """How many of the texts' features are."""
        return self._features - self._tempered_known

    @property
    def usually_unknown(self) -> Value:
        return self._features - self._usually_known

    def tempering(self, temperature: float) -> Value:
        """Lowers the scores of a long text, and of one with fewer known features than is usual."""
        if not temperature:
            return self.arithmetic.zero + 1.0
        where, has_any = self.arithmetic.where, self._tempered_known > 0
        known = where(has_any, self._tempered_known, 1)
        familiarity = known / where(known < self._usually_known, self._usually_known, known)
        # A large lead is mostly the same evidence over again, so it is cut down more.
        excess = temperature * (known * ((1 + self._lead) / (1 + USUAL_LEAD)) ** 0.5) ** 0.5
        return where(has_any, familiarity**2 / where(excess > 1, excess, 1.0), 1.0)

    def multiplier(self, name: str, tempering: Value) -> Value:
        """What some of the terms are multiplied by, before tuning."""
        factor, is_tempered = self._factors[name]
        return factor * tempering if is_tempered else factor

    def prior_shares(self, tempering: Value, wanted: Sequence[float] | None = None) -> ByClass:
        times = tempering * self._trust
        shares = [times * prior for prior in self._priors]
        if not wanted:
            return shares
        shifts = zip(shares, wanted, self._priors, strict=True)  # by Bayes' rule, so not tempered
        return [share + math.log(new) - old if new else share for share, new, old in shifts]

    def scores(
        self,
        temperature: float,
        tuned: Tuned,
        weights: Sequence[float] | None = None,
        wanted_priors: Sequence[float] | None = None,
    ) -> ByClass:
        """`weights` are for terms by attribute. A scorer's parts hold their own."""
        tempering = self.tempering(temperature)
        scores = self._sum(tempering, tuned, weights, wanted_priors)
        if self.taught is None:
            return scores
        has_more = wanted_priors or len(self.terms) > 1
        of_texts = self.text_scores(tempering, tuned, weights) if has_more else scores
        return list(map(add, scores, self.whole_shares(of_texts)))

    def text_scores(
        self, tempering: Value, tuned: Tuned, weights: Sequence[float] | None = None
    ) -> ByClass:
        """From the prior and the texts alone."""
        both = zip(self._factors.values(), weights or repeat(1.0), strict=False)
        return self._sum(tempering, tuned, [weight * is_text for (_, is_text), weight in both])

    def whole_shares(self, text_scores: ByClass) -> ByClass:
        """What turns the probabilities from those scores into the ones that were taught."""
        exp, log, (*shares, rest) = self.arithmetic.exp, self.arithmetic.log, self.taught or ()
        best = self.arithmetic.greatest(text_scores)
        total = best + log(sum([exp(score - best) for score in text_scores]))
        # ln(share / p + rest), written so that a p too small for a float does no harm.
        return [
            log(share + rest * exp(ln_p := (score - total) * (share > 0))) - ln_p
            for share, score in zip(shares, text_scores, strict=True)
        ]

    def _sum(
        self,
        tempering: Value,
        tuned: Tuned,
        weights: Sequence[float] | None,
        wanted_priors: Sequence[float] | None = None,
    ) -> ByClass:
        labels = self.scorer.labels
        evidence: ByClass = [0.0] * len(labels)
        for (name, terms), weight in zip(self.terms.items(), weights or repeat(1.0), strict=False):
            times = self.multiplier(name, tempering) * weight
            evidence = [each + times * term for each, term in zip(evidence, terms, strict=True)]
        if tuned.scales or tuned.offsets:
            tuning = zip(evidence, tuned.scales_of(labels), tuned.offsets_of(labels), strict=True)
            evidence = [scale * each + offset * self.has_terms for each, scale, offset in tuning]
        return list(map(add, self.prior_shares(tempering, wanted_priors), evidence))

    def possible(self, scores: ByClass, zeros: ByClass | None) -> ByClass:
        """Only the classes with the fewest zeros take part."""
        if not zeros:
            return scores
        where, fewest = self.arithmetic.where, self.arithmetic.least(zeros)
        return [where(z == fewest, s, -math.inf) for s, z in zip(scores, zeros, strict=True)]

    def probabilities(self, scores: ByClass, zeros: ByClass | None) -> ByClass:
        """The softmax, or all 0 if no class is possible."""
        arithmetic, scores = self.arithmetic, self.possible(scores, zeros)
        exp, best = arithmetic.exp, arithmetic.greatest(scores)
        odds = [exp(score - best) for score in scores]
        total = sum(odds)
        if zeros and not self.scorer.smoother.forgives_zeros:
            total = arithmetic.where(arithmetic.least(zeros) > 0, math.inf, total)
        return [each / total for each in odds]

    def ranking(self, scores: ByClass, zeros: ByClass | None, top: int | None) -> ByClass:
        """The classes' places, best first. Of those that tie for the lead, the first label wins."""
        arithmetic, possible = self.arithmetic, self.possible(scores, zeros)
        where, best = arithmetic.where, arithmetic.greatest(possible)
        evened = arithmetic.at_most(possible, best - TIE * where(abs(best) > 1, abs(best), 1.0))
        if zeros:
            evened = [where(e > -math.inf, e, s) for e, s in zip(evened, scores, strict=True)]
        return arithmetic.ranking(evened, zeros, top)

    def outcome(self, priors: Mapping[str, float] | None) -> tuple[ByClass, ByClass | None]:
        """The scores and the zeros under the model's own settings."""
        scorer, zeros = self.scorer, self.zeros
        if wanted_priors := scorer.wanted_priors(priors):
            counts = zip(zeros or repeat(self.arithmetic.zero), wanted_priors, strict=False)
            zeros = [count if wanted else count + math.inf for count, wanted in counts]
        return self.scores(scorer.temperature, scorer.tuned, None, wanted_priors), zeros

    def predictions(self, question: Question) -> list[Prediction]:
        scorer, (scores, zeros) = self.scorer, self.outcome(question.priors)
        labels = scorer.labels
        threshold = scorer.threshold if question.threshold is None else question.threshold
        found = self.ranking(scores, zeros, question.top), self.probabilities(scores, zeros)
        by_document = map(self.arithmetic.by_document, (*found, self.known, self.is_recognised))
        predictions = []
        for places, probabilities, known, is_recognised in zip(*by_document, strict=True):
            ranked = {labels[place]: probabilities[place] for place in places}
            reason = _why_no_label(probabilities[places[0]], threshold, known, is_recognised)
            if len(labels) == 1 and not scorer.state.columns.tags:
                reason = f"the model has only the class {labels[0]!r}; teach it a second one"
            label = None if reason else labels[places[0]]
            predictions.append(Prediction(label, ranked, known, reason))
        return predictions


def _why_no_label(best: float, threshold: float, known: int, is_recognised: bool) -> str | None:
    if not best:
        return (
            "every class is impossible without smoothing; try"
            f" {setting('smoothing', 'laplace')} or {setting('smoothing', 'epsilon')}"
        )
    if not is_recognised and known:
        return "the model has seen nothing in the query but its punctuation"
    if not is_recognised:
        return "the model has seen nothing in the query, so these are the priors"
    return f"no class reaches the threshold of {threshold:g}" if best < threshold else None
