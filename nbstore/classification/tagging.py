"""All that follows the sums in a model with tags, where each label is judged by itself.

docs/tags.md gives the formula. As in `evidence.py`, it serves one document or many.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import add
from typing import Any

from nbstore.classification.arithmetic import Arithmetic, ByClass
from nbstore.classification.evidence import Evidence
from nbstore.classification.explaining import Explainer, grouped, spans_in, strongest_first
from nbstore.classification.parts import Document, Sums, Tagged
from nbstore.classification.results import Explanation, Prediction, Term
from nbstore.classification.scoring import Item, Question, Scorer
from nbstore.classification.settings import refuse_for_tags

AGAINST, USUAL_AGAINST = "against", 0.25
"""The name and the value of a weight. What speaks against a tag says less than what speaks for it,
since most of a text is about its other tags."""

_ROUNDING = 1e-12
"""The share of the base that may be left when it is taken back. A cube root would magnify it."""


def evidence_of(scorer: Scorer, sums: Sequence[Sums], arithmetic: Arithmetic) -> Evidence:
    return (TagEvidence if scorer.state.columns.tags else Evidence)(scorer, sums, arithmetic)


class TagEvidence(Evidence):
    def __init__(self, scorer: Scorer, sums: Sequence[Sums], arithmetic: Arithmetic) -> None:
        self.scorer, self.arithmetic, self.tuned = scorer, arithmetic, scorer.tuned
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

    def outcome(self, priors: Mapping[str, float] | None) -> tuple[ByClass, None]:
        """Each label's log odds."""
        if priors:
            refuse_for_tags("Stating priors")
        weight, has_terms = self.tuned.weights.get(AGAINST, USUAL_AGAINST), self.known > 0
        starts = self.scorer.log_priors, self.tuned.offsets_of(self.scorer.labels)
        parts = zip(*starts, self.roots_for, self.roots_against, strict=True)
        return [p + offset * has_terms + pro - weight * con for p, offset, pro, con in parts], None

    def probabilities(self, scores: ByClass, zeros: ByClass | None) -> ByClass:
        exp = self.arithmetic.exp
        return [1 / (1 + exp(-score)) for score in scores]

    def predictions(self, question: Question) -> list[Prediction]:
        threshold = self.scorer.threshold if question.threshold is None else question.threshold
        for answer in (answers := super().predictions(question)):
            ranked = answer.probabilities.items() if answer.label else ()
            answer.labels = [*dict(takewhile(lambda each: each[1] >= threshold, ranked))]
        return answers


class TagExplainer(Explainer):
    """Explains one label: the likeliest, or the one asked about.

    A cube root is no sum, so each is shared out in proportion to the cubes under it.
    """

    def explain(self, number: int, item: Item, doc: Document, evidence: Any) -> Explanation:
        scorer, (scores, _) = evidence.scorer, evidence.outcome(None)
        place = evidence.ranking(scores, None, 1)[0] if self._rival is None else self._rival
        label, every_record = scorer.labels[place], 2 * len(scorer.labels) + 1
        pro, con = evidence.roots_for[place], evidence.roots_against[place]
        against = scorer.tuned.weights.get(AGAINST, USUAL_AGAINST)
        for_factor, against_factor = pro and 1 / pro**2, con and -against / con**2
        [offset] = scorer.tuned.offsets_of([label])
        terms = [Term(None, "(tuning)", {label: offset})] if offset and evidence.known else []
        for part, bags in self._bags.items():
            assert isinstance(part, Tagged)
            known = {key: times for key, times in bags[number].items() if (part, key) in self._rows}
            spans, its_terms = spans_in(part, item, doc, scorer.state.columns) if known else {}, []
            for (key, times), weight in zip(known.items(), part.weights(known), strict=True):
                rows = self._rows[part, key]
                (_, cube), (count, gain) = (rows.get(2 * place + side, (0, 0.0)) for side in (0, 1))
                share = cube * for_factor + (gain + rows[every_record][1]) * against_factor
                by_label = {label: times * weight * share}, {label: count}
                its_terms += [Term(*part.describe(key, doc), *by_label, times, spans.get(key, []))]
            terms += grouped(its_terms, part.extractor)
        records = scorer.state.totals.classes[label].records
        prior = Term(None, "(prior)", {label: scorer.log_priors[place]}, {label: records})
        return Explanation({label: scores[place]}, [prior, *strongest_first(terms)])
