"""Gathers from the database what each document's attributes say about each class."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import add

from nbstore import limits
from nbstore.classification.features import count_features
from nbstore.classification.results import Term
from nbstore.plugin import Extractor
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.text_scores import Bag, TextQuery
from nbstore.storage.transaction import Transaction
from nbstore.storage.value_scores import ValueQuery, Values
from nbstore.text import shorten

Document = Mapping[str, str]


@dataclass(slots=True)
class Evidence:
    """Of one document. Each list has a place for each class, in the order of their labels."""

    text: list[float]
    values: list[float]
    zeros: list[float]
    known_features: int = 0
    known_values: int = 0


class TextEvidence:
    """Of one text attribute."""

    def __init__(
        self,
        tx: Transaction,
        name: str,
        outline: ClassTotals,
        query: TextQuery,
        extractor: Extractor,
    ) -> None:
        self._name = name
        self._query = query
        self._extractor = extractor
        self._labels = {each.id: label for label, each in outline.classes.items()}
        self._bases = query.bases(tx)
        bases = [self._bases[class_id] for class_id in self._labels]
        self._finite = [base or 0.0 for base in bases]
        self._unsmoothed = [place for place, base in enumerate(bases) if base is None]
        self._absences = query.absences(tx)

    def gather(self, tx: Transaction, docs: Sequence[Document], into: Sequence[Evidence]) -> None:
        for doc, sums in self._query.sums(tx, self._bags(docs)).items():
            evidence, times = into[doc], sums.occurrences
            evidence.known_features += sums.known
            evidence.text = [
                before + gain + times * base
                for before, gain, base in zip(evidence.text, sums.gains, self._finite, strict=True)
            ]
            if self._absences:
                evidence.text = list(map(add, evidence.text, self._absences.values()))
            for place in self._unsmoothed:
                evidence.zeros[place] += times - sums.matched[place]

    def terms(self, tx: Transaction, docs: Sequence[Document]) -> Iterator[tuple[int, Term]]:
        bags = self._bags(docs)
        terms: dict[tuple[int, str], Term] = {}
        for doc, feature, class_id, count, gain in self._query.terms(tx, bags):
            times = bags[doc][feature]
            if (doc, feature) not in terms:
                shares = {self._labels[c]: b and times * b for c, b in self._bases.items()}
                counts = dict.fromkeys(shares, 0)
                terms[doc, feature] = Term(self._name, feature, shares, counts, times)
            term, label = terms[doc, feature], self._labels[class_id]
            term.shares[label] = (term.shares[label] or 0.0) + times * gain
            term.counts[label] = count
        yield from ((doc, term) for (doc, _), term in terms.items())
        for doc in {doc for doc, _ in terms} if self._absences else ():
            shares = {self._labels[c]: share for c, share in self._absences.items()}
            yield doc, Term(self._name, "(all features absent)", shares)

    def _bags(self, docs: Sequence[Document]) -> dict[int, Bag]:
        bags: dict[int, Bag] = {}
        for number, doc in enumerate(docs):
            if self._name in doc:
                bag = count_features(self._extractor, [doc[self._name]])
                # A set's order follows the hash seed, and a sum's last digits follow its order.
                once = self._extractor.once_per_document
                bags[number] = dict.fromkeys(sorted(bag), 1) if once else bag
        return bags


class ValueEvidence:
    """Of all the categories, or of all the numbers."""

    def __init__(
        self, names: Sequence[str], outline: ClassTotals, query: ValueQuery, *, are_numbers: bool
    ) -> None:
        self._ids = {name: outline.attributes[name].id for name in names}
        self._query = query
        self._convert = _number if are_numbers else shorten
        self._labels = {each.id: label for label, each in outline.classes.items()}
        self._places = {class_id: place for place, class_id in enumerate(self._labels)}

    def gather(self, tx: Transaction, docs: Sequence[Document], into: Sequence[Evidence]) -> None:
        for doc, class_id, total, zeros, known in self._query.sums(tx, self._values(docs)):
            evidence, place = into[doc], self._places[class_id]
            evidence.values[place] += total
            evidence.zeros[place] += zeros
            evidence.known_values += known if place == 0 else 0

    def terms(self, tx: Transaction, docs: Sequence[Document]) -> Iterator[tuple[int, Term]]:
        names = {attribute_id: name for name, attribute_id in self._ids.items()}
        terms: dict[tuple[int, int], Term] = {}
        for doc, attribute_id, class_id, count, share in self._query.terms(tx, self._values(docs)):
            name, label = names[attribute_id], self._labels[class_id]
            term = terms.setdefault((doc, attribute_id), Term(name, docs[doc][name], {}))
            term.shares[label], term.counts[label] = share, count
        return ((doc, term) for (doc, _), term in terms.items())

    def _values(self, docs: Sequence[Document]) -> Values:
        ids, convert = self._ids, self._convert
        return {
            number: {ids[name]: convert(value) for name, value in doc.items() if name in ids}
            for number, doc in enumerate(docs)
        }


def _number(text: str) -> float:
    """Below the stored precision a number is zero: its square would underflow in PostgreSQL."""
    number = float(text)
    return number if math.fabs(number) >= 10.0**-limits.NUMBER_DIGITS else 0.0
