"""The parts of a score: each text, the categories, the numbers, and the pairs.

A part breaks a document into keys, such as features or values. The database gives each known key
a term in each class, and adds the terms up.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from operator import add, mul
from typing import Any, Generic, TypeVar

import msgspec
import sqlalchemy as sa

from nbstore.classification import features, scoring_sql
from nbstore.classification.features import COARSE, FINE, PAIRS
from nbstore.plugin import Extractor, Method, Smoother, registry
from nbstore.records import Kind
from nbstore.storage.class_totals import ClassTotals, Moments
from nbstore.storage.sql import to_json
from nbstore.storage.transaction import Transaction
from nbstore.text import shorten

Document = Mapping[str, str]
"""Values by attribute."""

Key = TypeVar("Key")
Bag = Mapping[Key, int]
"""How often a document has each key."""

Query = tuple[sa.Executable, dict[str, Any]]

_CELLS_KEPT, _CELLS_OF_A_KEY = 1_500_000, 24
"""Bounds a part's kept terms at 50 MB. Besides a cell for each class, a key has its own size."""

_SUMMARIES_KEPT = 50_000
_MANY_DOCUMENTS = 16
_MOST_COLUMNS = 200


@dataclass(slots=True)
class Sum:
    """One part of one document's scores. Each list has a place for each class, by label."""

    scores: list[float]
    zeros: list[float] | None = None
    """How many probabilities of zero the scores leave out."""

    known: int = 0
    is_recognised: bool = True


class Part(ABC, Generic[Key]):
    name: str
    """Its attribute or, if it has several, a name that no attribute can have."""

    most_values = 0
    """How many keys of a document can have a term in every class."""

    terms: scoring_sql.Select
    """The statement that lists a term for each key and class: see `parameters`."""

    def __init__(self, model_id: int, totals: ClassTotals) -> None:
        self.places = {each.id: place for place, each in enumerate(totals.classes.values())}
        self._parameters: dict[str, Any] = {"model": model_id}

        self.bases: list[float | None] = [0.0] * len(self.places)
        """What each known key adds to a class, besides its term. None is a probability of zero."""

        self.absences: list[float] | None = None
        """What any document with a known key starts from."""

        self._has_zeros = False
        self._kept: dict[Key, list[float] | None] = {}
        """Of the keys met lately: the weight, then each class's weighted term. None if unknown."""

    @abstractmethod
    def keys(self, doc: Document) -> Iterable[Key]: ...

    def bag(self, doc: Document) -> Bag[Key]:
        return dict.fromkeys(self.keys(doc), 1)

    def weights(self, keys: Iterable[Key]) -> Iterable[float]:
        """What multiplies each key's terms."""
        return (1.0 for _ in keys)

    def factor(self, known: int) -> float:
        """What multiplies the sum, given the number of known keys."""
        return 1.0

    @abstractmethod
    def parameters(self, keys: Sequence[Key]) -> dict[str, Any]:
        """For `terms`, whose rows then have a key's number, a class's id, a count and a term."""

    def add_up(self, tx: Transaction, bags: Sequence[Bag[Key]]) -> dict[int, Sum]:
        """What `ask` and `sums` give, in more statements but with less work.

        A few common keys hold most of a query's rows, so a key's terms are asked for only once.
        """
        if not self._fits_columns:
            statement, parameters = self.ask(bags)
            return self.sums(tx.rows(statement, **parameters), bags)
        kept = self._kept
        if new := set[Key]().union(*bags).difference(kept):
            kept.update(self._read_terms(tx, list(new)))
        if len(kept) * (len(self.places) + _CELLS_OF_A_KEY) > _CELLS_KEPT:
            self._kept = {}  # not cleared, as another thread may be reading it
        sums = {}
        for doc, bag in enumerate(bags):
            rows = [
                row if times == 1 else [times * cell for cell in row]
                for key, times in bag.items()
                if (row := kept[key])
            ]
            if rows:
                amount, *scores = scoring_sql.sum_columns(tx, rows)
                sums[doc] = self._sum(scores, amount, list(filter(kept.get, bag)), bag)
        return sums

    @property
    def _fits_columns(self) -> bool:
        return len(self.places) <= _MOST_COLUMNS and not self._has_zeros

    def _read_terms(self, tx: Transaction, keys: list[Key]) -> dict[Key, list[float] | None]:
        weights, zeros = list(self.weights(keys)), [0.0] * len(self.places)
        rows: list[list[float] | None] = [None] * len(keys)
        for number, class_id, _, term in tx.rows(self.terms, **self.parameters(keys)):
            if (row := rows[number]) is None:
                row = rows[number] = [weights[number], *zeros]
            row[1 + self.places[class_id]] = weights[number] * (term or 0.0)
        return dict(zip(keys, rows, strict=True))

    def _sum(self, scores: list[float], amount: float, known: Sequence[Key], bag: Bag[Key]) -> Sum:
        """`amount` is how much the known keys count in all."""
        return Sum(scores, None, len(known))

    @abstractmethod
    def ask(self, bags: Sequence[Bag[Key]]) -> Query:
        """The query that adds up the terms of each bag."""

    @abstractmethod
    def sums(self, rows: list[Any], bags: Sequence[Bag[Key]]) -> dict[int, Sum]:
        """The answer to `ask`, by the number of the bag. One with no known key is left out."""

    @abstractmethod
    def describe(self, key: Key, doc: Document) -> tuple[str, str]:
        """An attribute and a feature, as an explanation shows them."""


def add_up(
    tx: Transaction, bags: Mapping[Part[Any], Sequence[Bag[Any]]]
) -> dict[Part[Any], dict[int, Sum]]:
    """Have the database sum each part's terms, by document and class."""
    parts = [part for part in bags if any(bags[part])]
    if not tx.is_remote:
        return {part: part.add_up(tx, bags[part]) for part in parts}
    answers = tx.batch([part.ask(bags[part]) for part in parts])
    return {part: part.sums(rows, bags[part]) for part, rows in zip(parts, answers, strict=True)}


class Text(Part[str]):
    """One text attribute, scored by a method."""

    def __init__(
        self,
        tx: Transaction,
        model_id: int,
        totals: ClassTotals,
        name: str,
        *,
        extractor: Extractor,
        method: Method,
        smoother: Smoother,
        alpha: float,
        weight: float,
    ) -> None:
        super().__init__(model_id, totals)
        self.name, self.extractor, self._method, self._weight = name, extractor, method, weight
        self._statements = statements = scoring_sql.text_statements(method, smoother)
        self.terms = statements.terms

        attribute = totals.attributes[name]
        sizes = [t.total for (a, _), t in totals.totals.items() if a == attribute.id and t.total]
        self._parameters |= {
            "attribute": attribute.id,
            "alpha": alpha,
            "distinct": float(attribute.features),
            "grand_total": float(sum(sizes)),
            "classes": float(len(sizes)),
        }
        self.usually_known = 1 - attribute.seen_once / sum(sizes)
        """The share of a new text's features that are known, if it is like those learned."""

        if statements.bases is not None:
            for class_id, base in tx.rows(statements.bases, **self._parameters):
                self.bases[self.places[class_id]] = base
        if statements.absences is not None:
            self.absences = [0.0] * len(self.places)
            for class_id, part in tx.rows(statements.absences, **self._parameters):
                self.absences[self.places[class_id]] += part
        self._has_zeros = None in self.bases
        self._summaries: dict[str, float] = {}
        """Of the features met lately, since working them out is half of a query's work."""

    def keys(self, doc: Document) -> Iterable[str]:
        return self.extractor.extract(doc[self.name]) if self.name in doc else ()

    def bag(self, doc: Document) -> Bag[str]:
        with registry.blaming(self.extractor):
            # A set's order follows the hash seed, and a sum's last digits follow its order.
            found = sorted(self.keys(doc))
            if not features.are_storable(found):
                found = list(map(features.stored_form, found))
        return dict.fromkeys(found, 1) if self.extractor.once_per_document else Counter(found)

    def weights(self, keys: Iterable[str]) -> Iterable[float]:
        if not self._method.uses_feature_weights:
            return super().weights(keys)
        with registry.blaming(self.extractor):
            return list(map(self.extractor.weight, keys))

    def factor(self, known: int) -> float:
        return self._weight

    def parameters(self, keys: Sequence[str]) -> dict[str, Any]:
        return self._parameters | {"input": to_json(keys)}

    def ask(self, bags: Sequence[Bag[str]]) -> Query:
        if self._sums_by_column(bags):
            amounts = (dict(zip(bag, self._amounts(bag), strict=True)) for bag in bags)
            return self._statements.sums_by_column(tuple(self.places)), self._parameters | {
                "input": to_json(dict(enumerate(amounts))),
                "features": to_json(list(set[str]().union(*bags))),
            }
        documents: dict[int, dict[float, dict[str, float | None]]] = {}
        kept = self._summaries.get
        for doc, bag in enumerate(bags):
            by_amount = documents[doc] = defaultdict(dict)
            for feature, amount in zip(bag, self._amounts(bag), strict=True):
                by_amount[amount][feature] = kept(feature)
        sums = self._statements.sums(is_single=len(bags) == 1, has_zeros=self._has_zeros)
        return sums, self._parameters | {"input": to_json(documents)}

    def sums(self, rows: list[Any], bags: Sequence[Bag[str]]) -> dict[int, Sum]:
        if self._sums_by_column(bags):
            return {
                doc: self._sum(
                    [g or 0.0 for g in gains], amount, msgspec.json.decode(known), bags[doc]
                )
                for doc, amount, known, *gains in rows
            }
        if len(self._summaries) > _SUMMARIES_KEPT:
            self._summaries.clear()
        gains, matched = ([[0.0] * len(self.places) for _ in bags] for _ in range(2))
        known: dict[int, dict[str, float]] = defaultdict(dict)
        for doc, class_id, value, amount, feature in rows:
            if class_id is None:
                self._summaries[feature], known[doc][feature] = value, amount
            else:
                place = self.places[class_id]
                gains[doc][place], matched[doc][place] = value, amount
        sums = {}
        for doc, amounts in known.items():
            amount = sum(amounts.values())
            sums[doc] = self._sum(gains[doc], amount, list(amounts), bags[doc])
            if self._has_zeros:  # each known feature that a class without a base never had
                unmatched = zip(matched[doc], self.bases, strict=True)
                sums[doc].zeros = [round(amount - m, 9) if b is None else 0 for m, b in unmatched]
        return sums

    def _sums_by_column(self, bags: Sequence[Bag[str]]) -> bool:
        return len(bags) >= _MANY_DOCUMENTS and self._fits_columns

    def _amounts(self, bag: Bag[str]) -> Iterable[float]:
        """How much each feature counts."""
        if not self._method.uses_feature_weights:
            return bag.values()
        return map(mul, bag.values(), self.weights(bag))

    def _sum(self, scores: list[float], amount: float, known: Sequence[str], bag: Bag[str]) -> Sum:
        if any(self.bases):
            scores = [s + amount * (b or 0.0) for s, b in zip(scores, self.bases, strict=True)]
        if self.absences:
            scores = list(map(add, scores, self.absences))
        # Punctuation sorts first, and one known word settles it.
        return Sum(scores, None, len(known), self.recognises(reversed(known), bag))

    def recognises(self, known: Iterable[str], every: Iterable[str]) -> bool:
        """Punctuation is too little to go by, in a text whose words are all unknown."""
        is_punctuation = self.extractor.is_punctuation
        return not all(map(is_punctuation, known)) or all(map(is_punctuation, every))

    def describe(self, key: str, doc: Document) -> tuple[str, str]:
        return self.name, key


class Values(Part[Key]):
    """A part whose statements give each known key a term in every class."""

    def __init__(
        self, model_id: int, totals: ClassTotals, statements: scoring_sql.ValueStatements
    ) -> None:
        super().__init__(model_id, totals)
        self._attributes = totals.attributes
        self._statements = statements
        self.terms, self._has_zeros = statements.terms, statements.has_zeros

    @abstractmethod
    def _entry(self, key: Key) -> tuple[Any, Any]:
        """The key and the value under which the statements take a key."""

    def parameters(self, keys: Sequence[Key]) -> dict[str, Any]:
        alone = ({1: {name: value}} for name, value in map(self._entry, keys))
        return self._parameters | {"input": to_json(dict(enumerate(alone)))}

    def ask(self, bags: Sequence[Bag[Key]]) -> Query:
        documents: dict[int, dict[float, dict[Any, Any]]] = {}
        for doc, bag in enumerate(bags):
            by_amount = documents[doc] = defaultdict(dict)
            for (name, value), weight in zip(map(self._entry, bag), self.weights(bag), strict=True):
                by_amount[weight][name] = value
        return self._statements.sums, self._parameters | {"input": to_json(documents)}

    def sums(self, rows: list[Any], bags: Sequence[Bag[Key]]) -> dict[int, Sum]:
        sums: dict[int, Sum] = {}
        for doc, class_id, score, possible, known in rows:
            found = sums.get(doc) or sums.setdefault(
                doc, Sum([0.0] * len(self.places), None, known)
            )
            found.scores[self.places[class_id]] = score
            if possible < known:
                found.zeros = found.zeros or [0.0] * len(self.places)
                found.zeros[self.places[class_id]] = known - possible
        return sums


Cell = tuple[str, str]
"""An attribute and its value."""


class Cells(Values[Cell]):
    """Attributes of one kind, each with its own weight."""

    def __init__(
        self,
        model_id: int,
        totals: ClassTotals,
        statements: scoring_sql.ValueStatements,
        weights: Mapping[str, float],
    ) -> None:
        super().__init__(model_id, totals, statements)
        self.attribute_weights = weights
        self.most_values = len(weights)

    def keys(self, doc: Document) -> list[Cell]:
        weights = self.attribute_weights
        return [cell for cell in doc.items() if cell[0] in weights]

    def weights(self, keys: Iterable[Cell]) -> Iterable[float]:
        return [self.attribute_weights[name] for name, _ in keys]

    def describe(self, key: Cell, doc: Document) -> Cell:
        return key[0], doc[key[0]]


class Categories(Cells):
    name = " categories"

    def __init__(
        self,
        model_id: int,
        totals: ClassTotals,
        weights: Mapping[str, float],
        smoother: Smoother,
        alpha: float,
    ) -> None:
        super().__init__(model_id, totals, scoring_sql.category_statements(smoother), weights)
        self._parameters["alpha"] = alpha

    def keys(self, doc: Document) -> list[Cell]:
        weights = self.attribute_weights
        return [(name, shorten(value)) for name, value in doc.items() if name in weights]

    def _entry(self, key: Cell) -> tuple[int, str]:
        return self._attributes[key[0]].id, key[1]


class Numbers(Cells):
    name = " numbers"

    def __init__(
        self,
        model_id: int,
        totals: ClassTotals,
        weights: Mapping[str, float],
        *,
        is_textbook: bool,
        has_bins: bool,
    ) -> None:
        build = scoring_sql.gaussian_statements if is_textbook else scoring_sql.bin_statements
        super().__init__(model_id, totals, build(), weights)
        self._moments = totals.moments
        self._reads_bins = has_bins and not is_textbook

    def _entry(self, key: Cell) -> tuple[int, tuple[float, str | None, str | None]]:
        attribute_id, number = self._attributes[key[0]].id, features.to_float(key[1])
        if not self._reads_bins:
            return attribute_id, (number, None, None)
        # A bin wider than a class's spread would blur what the Gaussian can tell apart.
        widest = self._spreads.get(attribute_id, 0.0)
        coarse, coarse_width = features.bin_of(number, COARSE)
        fine, fine_width = features.bin_of(number, FINE)
        return attribute_id, (
            number,
            coarse if coarse_width <= widest else None,
            fine if fine_width <= widest else None,
        )

    @cached_property
    def _spreads(self) -> dict[int, float]:
        """By attribute, the spread in a class. One wide class cannot inflate a harmonic mean."""
        attributes = {each.id: each for each in self._attributes.values()}
        precisions = defaultdict[int, float](float)
        for (attribute_id, _), own in self._moments.items():
            overall = attributes[attribute_id]
            variance = safer_variance(own, overall.variance)
            precisions[attribute_id] += own.n / overall.records / variance if variance else math.inf
        return {attribute_id: each**-0.5 for attribute_id, each in precisions.items()}


def safer_variance(own: Moments, overall: float) -> float:
    """A class's variance as if it had one more record, spread like those of all classes."""
    variance, borrowed = own.variance, overall
    if own.n >= scoring_sql.ENOUGH_RECORDS and variance:
        # One stray value in any class makes the overall variance huge.
        borrowed = min(overall, scoring_sql.MOST_WIDENING * variance)
    return (own.n * variance + borrowed) / (own.n + 1)


class Pairs(Values[tuple[Cell, Cell]]):
    """Every two of a record's categories and numbers."""

    name = PAIRS

    def __init__(
        self, model_id: int, totals: ClassTotals, kinds: Mapping[str, Kind], weight: float
    ) -> None:
        super().__init__(model_id, totals, scoring_sql.pair_statements())
        self._parameters["attribute"] = totals.attributes[PAIRS].id
        self._kinds = sorted(kinds.items())
        self._weight = weight
        self.most_values = math.comb(len(kinds), 2)

    def keys(self, doc: Document) -> Iterable[tuple[Cell, Cell]]:
        present = ((name, kind) for name, kind in self._kinds if name in doc)
        return combinations([(n, features.paired_value(kind, doc[n])) for n, kind in present], 2)

    def factor(self, known: int) -> float:
        values = (1 + math.sqrt(1 + 8 * known)) / 2  # d values make d (d - 1) / 2 pairs
        return self._weight * 2 / values

    def describe(self, key: tuple[Cell, Cell], doc: Document) -> Cell:
        (first, _), (second, _) = key
        return f"{first} & {second}", f"{doc[first]} & {doc[second]}"

    def _entry(self, key: tuple[Cell, Cell]) -> tuple[str, tuple[int, str, int, str]]:
        (first, its_value), (second, other_value) = key
        pair = features.pair_feature(first, its_value, second, other_value)
        return pair, (
            self._attributes[first].id,
            its_value,
            self._attributes[second].id,
            other_value,
        )
