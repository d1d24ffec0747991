"""The parts of a score: each text, the categories, the numbers, and the pairs.

A part breaks a document into keys, such as features or values. The database gives each known key
a term in each class. `add_in_sql` has it add them up too; `kept_terms.py` is the other way.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from nbstore.classification import features, scoring_sql
from nbstore.classification.arithmetic import Arithmetic, ByClass, Value
from nbstore.classification.features import COARSE, FINE, PAIRS
from nbstore.plugin import Extractor, Method, Smoother, registry
from nbstore.records import Kind
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.sql import to_json
from nbstore.storage.transaction import Transaction
from nbstore.text import shorten

Document = Mapping[str, str]
"""Values by attribute."""

Key = TypeVar("Key")
Bag = Mapping[Key, int]
"""How often a document has each key."""

_LISTED_AT_ONCE = 100_000


class Sums(NamedTuple):
    """One part of some documents' scores. Both ways to a score end in this."""

    name: str
    part: "Part[Any]"
    totals: Any
    """Each class's terms; the amount of all known keys; then the amount that each class matches."""
    known: Any
    keys: Any
    """How many distinct keys there are, known or not."""
    is_recognised: Any

    def of(self, doc: int) -> "Sums":
        name, part, totals, known, keys, is_recognised = self
        return Sums(name, part, totals[doc], known[doc], keys[doc], is_recognised[doc])


class Part(ABC, Generic[Key]):
    name: str
    """Its attribute or, if it has several, a name that no attribute can have."""

    most_values = 0
    """How many keys of a document can have a term in every class."""

    bases: list[float | None] | None = None
    """What each known key adds to a class, besides its term. None is a probability of zero."""

    absences: list[float] | None = None
    """What any document with a known key starts from."""

    has_zeros = False

    def __init__(
        self, model_id: int, totals: ClassTotals, statements: scoring_sql.Statements
    ) -> None:
        self.places = {each.id: place for place, each in enumerate(totals.classes.values())}
        self.statements = statements
        self._attributes = totals.attributes
        self._parameters: dict[str, Any] = {"model": model_id}

    @property
    def width(self) -> int:
        """How many totals a document has in `Sums`."""
        return len(self.places) * (1 + self.has_zeros) + 1

    # From a document to SQL

    @abstractmethod
    def keys(self, doc: Document) -> Iterable[Key]: ...

    def bags(self, docs: Iterable[Document]) -> list[Collection[Key]]:
        """Each document's distinct keys: in a Counter, if they may repeat."""
        return [list(self.keys(doc)) for doc in docs]

    def stored_forms(self, keys: list[Key]) -> list[Key]:
        return keys

    def stored_bag(self, doc: Document) -> Bag[Key]:
        return dict.fromkeys(self.keys(doc), 1)

    def weights(self, keys: Collection[Key]) -> list[float]:
        """What multiplies each key's terms."""
        return [1.0] * len(keys)

    @abstractmethod
    def _entry(self, key: Key) -> tuple[Any, Any]:
        """The name and the value under which the statements take a key."""

    def parameters(self, keys: Sequence[Key]) -> dict[str, Any]:
        """For `statements.terms`, whose rows are numbered by the keys' places."""
        alone = ({1: {name: value}} for name, value in map(self._entry, keys))
        return self._parameters | {"input": to_json(dict(enumerate(alone)))}

    def sum_parameters(self, bags: Sequence[Bag[Key]]) -> dict[str, Any]:
        """For `statements.sums`."""
        documents: dict[int, dict[float, dict[Any, Any]]] = {}
        for doc, bag in enumerate(bags):
            by_amount = documents[doc] = defaultdict(dict)
            for (key, times), weight in zip(bag.items(), self.weights(bag), strict=True):
                name, value = self._entry(key)
                by_amount[times * weight][name] = value
        return self._parameters | {"input": to_json(documents)}

    # From the sums to a score

    def terms(self, sums: Sums) -> ByClass:
        terms, amount = sums.totals[: len(self.places)], sums.totals[len(self.places)]
        if self.bases:
            terms = [t + amount * (base or 0.0) for t, base in zip(terms, self.bases, strict=True)]
        if self.absences:
            terms = [t + (sums.known > 0) * a for t, a in zip(terms, self.absences, strict=True)]
        return terms  # type: ignore[no-any-return]

    def zeros(self, sums: Sums, arithmetic: Arithmetic) -> ByClass:
        """The known keys that a class without a base has never had."""
        amount, *matched = sums.totals[len(self.places) :]
        return [
            arithmetic.rounded(amount - each, 9) if base is None else arithmetic.zero
            for each, base in zip(matched, self.bases or (), strict=True)
        ]

    def factor(self, known: Value) -> Value:
        """What multiplies the sum, given the number of known keys."""
        return 1.0

    def recognises(self, known: Iterable[Key], every: Iterable[Key]) -> bool:
        """Whether the known keys, of which there are some, are enough for a label."""
        return True

    @abstractmethod
    def describe(self, key: Key, doc: Document) -> tuple[str, str]:
        """An attribute and a feature, as an explanation shows them."""


def add_in_sql(tx: Transaction, bags: Mapping[Part[Any], Sequence[Bag[Any]]]) -> list[Sums]:
    """The first way to a score: for each part, one GROUP BY over the stored counts."""
    parts = [part for part in bags if any(bags[part])]
    answers = tx.batch((part.statements.sums, part.sum_parameters(bags[part])) for part in parts)
    sums = []
    for part, rows in zip(parts, answers, strict=True):
        totals, classes = [[0.0] * part.width for _ in bags[part]], len(part.places)
        known: list[list[str]] = [[] for _ in totals]
        for doc, class_id, total, amount, key in rows:
            if class_id is None:
                known[doc].append(key)
                totals[doc][classes] += amount
            else:
                totals[doc][part.places[class_id]] = total
                if part.has_zeros:
                    totals[doc][classes + 1 + part.places[class_id]] = amount
        both = zip(known, bags[part], strict=True)
        recognised = [bool(keys) and part.recognises(keys, bag) for keys, bag in both]
        sizes = [list(map(len, each)) for each in (known, bags[part])]
        sums.append(Sums(part.name, part, totals, sizes[0], sizes[1], recognised))
    return sums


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
        statements = scoring_sql.text_statements(method, smoother)
        super().__init__(model_id, totals, statements)
        self.name, self.extractor, self._method, self._weight = name, extractor, method, weight

        attribute = totals.attributes[name]
        self.size = attribute.features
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
            bases = dict(tx.rows(statements.bases, **self._parameters))
            self.bases = [bases[class_id] for class_id in self.places]
            self.has_zeros = None in self.bases
        if statements.absences is not None:
            self.absences = [0.0] * len(self.places)
            for class_id, part in tx.rows(statements.absences, **self._parameters):
                self.absences[self.places[class_id]] += part

    def keys(self, doc: Document) -> Iterable[str]:
        return self.extractor.extract(doc[self.name]) if self.name in doc else ()

    def bags(self, docs: Iterable[Document]) -> list[Collection[str]]:
        with registry.blaming(self.extractor):
            return [each if type(each) is set else self._bag(each) for each in map(self.keys, docs)]

    def stored_forms(self, keys: list[str]) -> list[str]:
        with registry.blaming(self.extractor):
            return keys if features.are_storable(keys) else list(map(features.stored_form, keys))

    def stored_bag(self, doc: Document) -> Bag[str]:
        with registry.blaming(self.extractor):
            # A set's order follows the hash seed, and a sum's last digits follow its order.
            return self._bag(self.stored_forms(sorted(self.keys(doc))))

    def _bag(self, found: Iterable[str]) -> Bag[str]:
        return dict.fromkeys(found, 1) if self.extractor.once_per_document else Counter(found)

    def weights(self, keys: Collection[str]) -> list[float]:
        if not self._method.uses_feature_weights:
            return super().weights(keys)
        with registry.blaming(self.extractor):
            return list(map(self.extractor.weight, keys))

    def _entry(self, key: str) -> tuple[str, None]:
        return key, None

    def parameters(self, keys: Sequence[str]) -> dict[str, Any]:
        return self._parameters | {"input": to_json(keys)}

    def all_features(self, tx: Transaction) -> Iterator[list[str]]:
        """The model's, a page at a time."""
        page = {**self._parameters, "start": "", "most": _LISTED_AT_ONCE}
        while True:
            [(listed, page["start"])] = tx.rows(scoring_sql.features_from(), **page)
            yield (found := msgspec.json.decode(listed))
            if len(found) < _LISTED_AT_ONCE:
                return

    def factor(self, known: Value) -> float:
        return self._weight

    def recognises(self, known: Iterable[str], every: Iterable[str]) -> bool:
        """Punctuation is too little to go by, in a text whose words are all unknown."""
        is_punctuation = self.extractor.is_punctuation
        return not all(map(is_punctuation, known)) or all(map(is_punctuation, every))

    def describe(self, key: str, doc: Document) -> tuple[str, str]:
        return self.name, key


Cell = tuple[str, str]
"""An attribute and its value."""


class Cells(Part[Cell]):
    """Attributes of one kind, each with its own weight."""

    def __init__(
        self,
        model_id: int,
        totals: ClassTotals,
        statements: scoring_sql.Statements,
        weights: Mapping[str, float],
    ) -> None:
        super().__init__(model_id, totals, statements)
        self.attribute_weights = weights
        self.most_values = len(weights)

    def keys(self, doc: Document) -> list[Cell]:
        weights = self.attribute_weights
        return [cell for cell in doc.items() if cell[0] in weights]

    def weights(self, keys: Collection[Cell]) -> list[float]:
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
        statements = scoring_sql.category_statements(smoother)
        super().__init__(model_id, totals, statements, weights)
        self._parameters["alpha"] = alpha
        if statements.has_zeros:
            self.bases, self.has_zeros = [None] * len(self.places), True

    def keys(self, doc: Document) -> list[Cell]:
        weights = self.attribute_weights
        return [(name, shorten(value)) for name, value in doc.items() if name in weights]

    def _entry(self, key: Cell) -> tuple[int, str]:
        return self._attributes[key[0]].id, key[1]


class Numbers(Cells):
    name = " numbers"

    def __init__(
        self, model_id: int, totals: ClassTotals, weights: Mapping[str, float], *, is_textbook: bool
    ) -> None:
        build = scoring_sql.gaussian_statements if is_textbook else scoring_sql.bin_statements
        super().__init__(model_id, totals, build(), weights)
        self._spreads: dict[int, float] = {}

    def use_bins(self, tx: Transaction) -> None:
        self._spreads = dict(tx.rows(scoring_sql.spreads(), **self._parameters))

    def _entry(self, key: Cell) -> tuple[int, tuple[float, str | None, str | None]]:
        attribute_id, number = self._attributes[key[0]].id, features.to_float(key[1])
        if (widest := self._spreads.get(attribute_id)) is None:
            return attribute_id, (number, None, None)
        # A bin wider than a class's spread would blur what the Gaussian can tell apart.
        coarse, coarse_width = features.bin_of(number, COARSE)
        fine, fine_width = features.bin_of(number, FINE)
        return attribute_id, (
            number,
            coarse if coarse_width <= widest else None,
            fine if fine_width <= widest else None,
        )


class Pairs(Part[tuple[Cell, Cell]]):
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

    def factor(self, known: Value) -> Value:
        values = (1 + (1 + 8 * known) ** 0.5) / 2  # d values make d (d - 1) / 2 pairs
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
