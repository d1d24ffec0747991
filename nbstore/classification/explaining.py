"""Lists the shares that went into a document's scores."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from nbstore.classification.evidence import Evidence
from nbstore.classification.features import stored_form
from nbstore.classification.parts import Bag, Document, Part, Text
from nbstore.classification.results import Explanation, Term
from nbstore.classification.scoring import Item, Question, Scorer
from nbstore.plugin import Extractor, registry
from nbstore.plugin.spans import Rewritten, Span
from nbstore.reading import Columns
from nbstore.storage.transaction import Transaction
from nbstore.text import clean


class Explainer:
    """For the documents of one query."""

    def __init__(
        self,
        tx: Transaction,
        scorer: Scorer,
        bags: Mapping[Part[Any], Sequence[Bag[Any]]],
        question: Question,
    ) -> None:
        self._bags, self._top = bags, question.top and max(question.top, 2)
        self._priors, self._rival = question.priors, None
        if question.against is not None:
            self._rival = scorer.labels.index(scorer.state.known_label(question.against))

        self._rows = defaultdict[tuple[Part[Any], Any], dict[int, Any]](dict)
        """By part and key, and then by the place of a class: the count and the term."""
        keys = {part: list(set[Any]().union(*bags[part])) for part in bags}
        answers = tx.batch([(part.statements.terms, part.parameters(keys[part])) for part in keys])
        for part, rows in zip(keys, answers, strict=True):
            for number, class_id, count, term in rows:
                self._rows[part, keys[part][number]][part.places[class_id]] = int(count), term

    def explain(self, number: int, item: Item, doc: Document, evidence: Evidence) -> Explanation:
        scorer, (scores, zeros) = evidence.scorer, evidence.outcome(self._priors)
        labels, tempering = scorer.labels, evidence.tempering(scorer.temperature)
        ranking = list(evidence.ranking(scores, zeros, None))
        if self._rival not in (None, ranking[0]):
            ranking.insert(1, ranking.pop(ranking.index(self._rival)))
        places, scales = ranking[: self._top], scorer.tuned.scales_of(labels)

        def by_label(values: Sequence[Any]) -> dict[str, Any]:
            return {labels[place]: values[place] for place in places}

        terms, columns = [], scorer.state.columns
        for part, bags in self._bags.items():
            known = {key: times for key, times in bags[number].items() if (part, key) in self._rows}
            if not known:
                continue
            factors = [evidence.multiplier(part.name, tempering) * scale for scale in scales]
            spans = spans_in(part, item, doc, columns) if isinstance(part, Text) else {}
            its_terms = []
            for (key, times), weight in zip(known.items(), part.weights(known), strict=True):
                term = Term(*part.describe(key, doc), {}, {}, times, spans.get(key, []))
                rows = self._rows[part, key]
                for place in places:
                    label, base = labels[place], part.bases[place] if part.bases else 0.0
                    term.counts[label], share = rows.get(place, (0, 0.0))
                    if share is None or (base is None and not term.counts[label]):
                        term.shares[label] = None
                    else:
                        term.shares[label] = (share + (base or 0)) * times * weight * factors[place]
                its_terms.append(term)
            terms += grouped(its_terms, part.extractor) if isinstance(part, Text) else its_terms
            if part.absences:
                shares = [absent * f for absent, f in zip(part.absences, factors, strict=True)]
                terms.append(Term(part.name, "(all features absent)", by_label(shares)))
        if scorer.wholes and evidence.taught:
            name = next(name for name in scorer.wholes.names if name in doc)
            shares = list(evidence.whole_shares(evidence.text_scores(tempering, scorer.tuned)))
            terms.append(Term(name, "(whole text)", by_label(shares)))
        if evidence.has_terms and scorer.tuned.offsets:
            terms.append(Term(None, "(tuning)", by_label(scorer.tuned.offsets_of(labels))))
        records = [each.records for each in scorer.state.totals.classes.values()]
        priors = evidence.prior_shares(tempering, scorer.wanted_priors(self._priors))
        prior = Term(None, "(prior)", by_label(priors), by_label(records))
        return Explanation(by_label(scores), [prior, *strongest_first(terms)])


def strongest_first(terms: list[Term]) -> list[Term]:
    return sorted(terms, key=lambda t: (-round(abs(t.lead), 9), t.attribute or "", t.feature))


def grouped(terms: list[Term], extractor: Extractor) -> list[Term]:
    """One term for each group of features, and one more for those that rule the same labels out."""
    groups: dict[tuple[str, tuple[bool, ...]], Term] = {}
    for term in terms:
        if name := extractor.feature_groups.get(term.feature):
            zeros = tuple(share is None for share in term.shares.values())
            group = groups.setdefault((name, zeros), Term(term.attribute, name, {}, times=0))
            group.times = group.times + term.times if any(zeros) else 1  # zeros are counted
            for label, share in term.shares.items():
                so_far = group.shares.get(label) or 0.0
                group.shares[label] = None if share is None else so_far + share
    return [*groups.values(), *(t for t in terms if t.feature not in extractor.feature_groups)]


def spans_in(part: Text, item: Item, doc: Document, columns: Columns) -> dict[str, list[Any]]:
    """Places in the text as the caller gave it, before it was cleaned."""
    text = item if isinstance(item, str) else doc[part.name]
    for name, value in item.items() if isinstance(item, Mapping) else ():
        if isinstance(value, str) and columns.attribute(str(name)) == part.name:
            text = value
    with registry.blaming(part.extractor):
        return feature_spans(part.extractor, text)


def feature_spans(extractor: Extractor, text: str) -> dict[str, list[Span]]:
    """Each feature, as it is stored, and its places in a text that has not been cleaned."""
    # The extractor must see the text that `extract` sees: cleaned, trimmed, with plain line ends.
    cleaned = Rewritten(text, clean, lambda part: part.replace("\r\n", "\n").replace("\r", "\n"))
    indent = len(cleaned.text) - len(cleaned.text.lstrip())
    found = defaultdict[str, set[Span]](set)
    for feature, start, end in extractor.spans(cleaned.text.strip()):
        found[stored_form(feature)].add(cleaned.original(indent + start, indent + end))
    return {feature: sorted(spans) for feature, spans in found.items()}
