"""All that follows the sums in a model with tags, where each label is judged by itself.

docs/tags.md gives the formula. As in `evidence.py`, it serves one document or many.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import add
from typing import Any

from nbstore.classification.arithmetic import Arithmetic, ByClass
from nbstore.classification.evidence import Evidence, why_no_label
from nbstore.classification.explaining import Explainer, grouped, spans_in
from nbstore.classification.parts import Document, Sums, Tagged
from nbstore.classification.results import Explanation, Prediction, Term
from nbstore.classification.scoring import Item, Question, Scorer
from nbstore.classification.settings import refuse_for_tags
from nbstore.wording import phrase, setting

AGAINST = 0.25
"""What speaks against a tag says less, since most of a text is about its other tags."""

_ROUNDING = 1e-12
"""The share of the base that may be left when it is taken back. A cube root would magnify it."""


def evidence_of(scorer: Scorer, sums: Sequence[Sums], arithmetic: Arithmetic) -> Evidence:
    return (TagEvidence if scorer.state.columns.tags else Evidence)(scorer, sums, arithmetic)


class TagEvidence(Evidence):
    def __init__(self, scorer: Scorer, sums: Sequence[Sums], arithmetic: Arithmetic) -> None:
        self.scorer, self.arithmetic = scorer, arithmetic
        self.known, self.is_recognised = arithmetic.zero, arithmetic.zero > 0
        totals = [arithmetic.zero + 0.0] * (2 * len(scorer.labels) + 2)
        for found in sums:
            totals = list(map(add, totals, found.totals))
            self.known = self.known + found.known
            self.is_recognised = self.is_recognised | found.is_recognised
        where, base = arithmetic.where, totals[-1]
        least = _ROUNDING * base
        self.roots_for = [abs(each) ** (1 / 3) for each in totals[:-2:2]]
        against = (each + base for each in totals[1:-2:2])
        self.roots_against = [where(each > least, each, 0.0) ** (1 / 3) for each in against]

    def leads(self) -> ByClass:
        """How far the features move each label's log odds, before tuning."""
        return [f - AGAINST * a for f, a in zip(self.roots_for, self.roots_against, strict=True)]

    def outcome(self, priors: Mapping[str, float] | None) -> tuple[ByClass, None]:
        """Each label's log odds."""
        if priors:
            refuse_for_tags(phrase(cli="--prior", python=setting("priors")))
        scorer, leads = self.scorer, self.leads()
        if (tuned := scorer.tuned).scales:
            fits = zip(
                leads, tuned.scales_of(scorer.labels), tuned.offsets_of(scorer.labels), strict=True
            )
            has_terms = self.known > 0
            leads = [scale * lead + offset * has_terms for lead, scale, offset in fits]
        return list(map(add, scorer.log_priors, leads)), None

    def probabilities(self, scores: ByClass, zeros: ByClass | None) -> ByClass:
        exp = self.arithmetic.exp
        return [1 / (1 + exp(-score)) for score in scores]

    def predictions(self, question: Question) -> list[Prediction]:
        scorer, (scores, _) = self.scorer, self.outcome(question.priors)
        threshold = scorer.threshold if question.threshold is None else question.threshold
        found = (
            self.arithmetic.ranking(scores, None, question.top),
            self.probabilities(scores, None),
        )
        by_document = map(self.arithmetic.by_document, (*found, self.known, self.is_recognised))
        predictions = []
        for places, probabilities, known, is_recognised in zip(*by_document, strict=True):
            ranked = {scorer.labels[place]: probabilities[place] for place in places}
            reason = why_no_label(probabilities[places[0]], threshold, known, is_recognised)
            likely = takewhile(lambda each: each[1] >= threshold, () if reason else ranked.items())
            given = [label for label, _ in likely]
            predictions.append(
                Prediction(min(given[:1], default=None), ranked, known, reason, labels=given)
            )
        return predictions


class TagExplainer(Explainer):
    """Explains one label: the likeliest, or the one asked about.

    A cube root is no sum, so each is shared out in proportion to the cubes under it.
    """

    def explain(self, number: int, item: Item, doc: Document, evidence: Any) -> Explanation:
        scorer, (scores, _) = evidence.scorer, evidence.outcome(None)
        place = scores.index(max(scores)) if self._rival is None else self._rival
        label, every_record = scorer.labels[place], 2 * len(scorer.labels) + 1
        [scale], [offset] = scorer.tuned.scales_of([label]), scorer.tuned.offsets_of([label])
        root_for, root_against = evidence.roots_for[place], evidence.roots_against[place]
        for_factor = root_for and scale / root_for**2
        against_factor = root_against and -AGAINST * scale / root_against**2
        terms = []
        for part, bags in self._bags.items():
            assert isinstance(part, Tagged)
            known = {key: times for key, times in bags[number].items() if (part, key) in self._rows}
            spans, its_terms = spans_in(part, item, doc, scorer.state.columns) if known else {}, []
            for (key, times), weight in zip(known.items(), part.weights(known), strict=True):
                rows = self._rows[part, key]
                (_, cube), (count, gain) = (rows.get(2 * place + side, (0, 0.0)) for side in (0, 1))
                share = cube * for_factor + (gain + rows[every_record][1]) * against_factor
                shares = {label: times * weight * share}
                its_terms.append(
                    Term(part.name, key, shares, {label: count}, times, spans.get(key, []))
                )
            terms += grouped(its_terms, part.extractor)
        if offset and evidence.known:
            terms.append(Term(None, "(tuning)", {label: offset}))
        terms.sort(key=lambda term: (-round(abs(term.lead), 9), term.attribute or "", term.feature))
        records = scorer.state.totals.classes[label].records
        prior = Term(None, "(prior)", {label: scorer.log_priors[place]}, {label: records})
        return Explanation({label: scores[place]}, [prior, *terms])
