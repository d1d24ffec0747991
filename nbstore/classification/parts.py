"""The parts of a score: each text, the categories, the numbers, and the pairs.

A part breaks a document into keys, such as features or values. The database gives each known key
a term in each class. `add_in_sql` has it add them up too; `kept_terms.py` is the other way.
"""

import math
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from functools import lru_cache
from itertools import combinations
from typing import Any, Generic, NamedTuple, Self, TypeVar

from nbstore import tags
from nbstore.classification import features, scoring_sql
from nbstore.classification.arithmetic import Arithmetic, ByClass, Value
from nbstore.classification.features import COARSE, FINE, PAIRS
from nbstore.classification.settings import Tuned
from nbstore.plugin import Extractor, Method, Smoother, registry
from nbstore.records import Kind
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.models import ModelRow
from nbstore.storage.sql import to_json
from nbstore.storage.transaction import Transaction
from nbstore.text import shorten

Document = Mapping[str, str]
"""Values by attribute."""

Key = TypeVar("Key", bound=str | tuple[Any, ...])
Bag = Mapping[Key, int]
"""How often a document has each key."""


class Setup(NamedTuple):
    """What every part is made from."""

    tx: Transaction
    model: ModelRow
    totals: ClassTotals
    smoother: Smoother
    tuned: Tuned


class Sums(NamedTuple):
    """One part of some documents' scores. Both ways to a score end in this."""

    part: "Part[Any]"
    totals: Any
    """Each class's terms; the amount of all known keys; then the amount that each class matches."""
    known: Any
    keys: Any
    """How many distinct keys there are, known or not."""
    is_recognised: Any

    def of(self, doc: int) -> "Sums":
        part, totals, known, keys, is_recognised = self
        return Sums(part, totals[doc], known[doc], keys[doc], is_recognised[doc])


class Part(Generic[Key]):
    name: str
    """Its attribute or, if it has several, a name that no attribute can have."""

    most_values = 0
    """How many keys of a document can have a term in every class."""

    bases: list[float | None] | None = None
    """What each known key adds to a class, besides its term. None is a probability of zero."""

    absences: list[float] | None = None
    """What any document with a known key starts from."""

    has_zeros = repeats = False
    _weight = 1.0

    usually_known = 0.0
    """The share of a new text's features that are known, if it is like those learned."""

    def __init__(self, setup: Setup, statements: scoring_sql.Statements) -> None:
        self.places = {each.id: place for place, each in enumerate(setup.totals.classes.values())}
        self.statements = statements
        self._attributes = setup.totals.attributes
        self._parameters: dict[str, Any] = {"model": setup.model.id}

    @property
    def width(self) -> int:
        """How many totals a document has in `Sums`."""
        return len(self.places) * (1 + self.has_zeros) + 1

    def by_attribute(self) -> Iterator[Self]:
        """As a part for each of its attributes."""
        yield self

    # From a document to SQL

    @abstractmethod
    def keys(self, doc: Document) -> Iterable[Key]: ...

    def keys_of_many(self, docs: Sequence[Document]) -> Iterable[Iterable[Key]]:
        return map(self.keys, docs)

    def bags(self, docs: Sequence[Document]) -> list[Any]:
        """Each document's distinct keys, as they are stored: counted, if the part repeats them."""
        with self.blaming():
            gather = Counter if self.repeats else set
            return [gather(self.stored_forms(list(keys))) for keys in self.keys_of_many(docs)]

    def blaming(self) -> AbstractContextManager[None]:
        """For work that calls a plugin."""
        return nullcontext()

    def stored_forms(self, keys: list[Key]) -> list[Key]:
        return keys

    def weights(self, keys: Collection[Key]) -> list[float]:
        """What multiplies each key's terms."""
        return [1.0] * len(keys)

    def amounts(self, weights: list[float]) -> list[float]:
        """How many bases, or zeros, the keys with these weights each count for."""
        return [1.0] * len(weights)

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
        return self._weight

    def recognises(self, known: Iterable[Key], every: Iterable[Key]) -> bool:
        """Whether the known keys, of which there are some, are enough for a label."""
        return True

    @abstractmethod
    def describe(self, key: Key, doc: Document) -> tuple[str, str]:
        """An attribute and a feature, as an explanation shows them."""


def counted_bags(part: Part[Any], docs: Sequence[Document]) -> list[Bag[Any]]:
    """In order: a set's follows the hash seed, and a sum's last digits follow its order."""
    return [dict(sorted(Counter(bag).items())) for bag in part.bags(docs)]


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
        sizes = list(map(len, known)), list(map(len, bags[part]))
        sums.append(Sums(part, totals, *sizes, recognised))
    return sums


class Text(Part[str]):
    """One text attribute, scored by a method."""

    def __init__(self, setup: Setup, name: str, method: Method, alpha: float) -> None:
        tx, model, totals, smoother, tuned = setup
        super().__init__(setup, statements := scoring_sql.text_statements(method, smoother))
        self.name, [self._weight] = name, tuned.weights_of([name])
        self._uses_feature_weights = method.uses_feature_weights
        self.extractor = features.StoredExtractor.of(model.settings).load()

        attribute = totals.attributes[name]
        self.repeats = not self.extractor.once_per_document
        sizes = [t.total for (a, _), t in totals.totals.items() if a == attribute.id and t.total]
        self._parameters |= {
            "attribute": attribute.id,
            "alpha": alpha,
            "distinct": float(attribute.features),
            "grand_total": float(sum(sizes)),
            "classes": float(len(sizes)),
        }
        self.usually_known = 1 - attribute.seen_once / sum(sizes)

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

    def keys_of_many(self, docs: Sequence[Document]) -> Iterable[Iterable[str]]:
        name = self.name
        found = iter(self.extractor.extract_many([doc[name] for doc in docs if name in doc]))
        return (next(found) if name in doc else () for doc in docs)

    def blaming(self) -> AbstractContextManager[None]:
        return registry.blaming(self.extractor)

    def stored_forms(self, keys: list[str]) -> list[str]:
        return keys if features.are_storable(keys) else list(map(features.stored_form, keys))

    def weights(self, keys: Collection[str]) -> list[float]:
        if not self._uses_feature_weights:
            return super().weights(keys)
        with self.blaming():
            return list(map(self.extractor.weight, keys))

    def amounts(self, weights: list[float]) -> list[float]:
        return weights

    def _entry(self, key: str) -> tuple[str, None]:
        return key, None

    def parameters(self, keys: Sequence[str]) -> dict[str, Any]:
        return self._parameters | {"input": to_json(keys)}

    def recognises(self, known: Iterable[str], every: Iterable[str]) -> bool:
        """Punctuation is too little to go by, in a text whose words are all unknown."""
        is_punctuation = self.extractor.is_punctuation
        return not all(map(is_punctuation, known)) or all(map(is_punctuation, every))

    def describe(self, key: str, doc: Document) -> tuple[str, str]:
        return self.name, key


class Tagged(Text):
    """Any attribute of a model with tags. It has two places for each class: for, and against."""

    most_values = 2

    def __init__(self, setup: Setup, name: str, kind: Kind) -> None:
        Part.__init__(self, setup, scoring_sql.tag_statements())
        attribute = setup.totals.attributes[name]
        self.name, self._uses_feature_weights = name, True
        stored = features.StoredExtractor.of(setup.model.settings)
        self.extractor = stored.load() if kind == "text" else _WholeValue(kind)
        self.repeats = not self.extractor.once_per_document
        ids = [each.id for each in setup.totals.labelled.values()]
        ids.append(every_record := setup.totals.classes[tags.ALL].id)
        columns = (2 * each + side for each in ids for side in (0, 1))
        self.places = {column: place for place, column in enumerate(columns)}
        records = float(setup.totals.totals[attribute.id, every_record].records)
        self._parameters |= {"attribute": attribute.id, "all": every_record, "records": records}

    def weights(self, keys: Collection[str]) -> list[float]:
        """A group's many features say one thing, and no tempering makes up for that here."""
        groups, plain = self.extractor.feature_groups, super().weights(keys)
        return [w * 0.3 if key in groups else w for key, w in zip(keys, plain, strict=True)]

    def describe(self, key: str, doc: Document) -> tuple[str, str]:
        return self.name, doc[self.name] if isinstance(self.extractor, _WholeValue) else key


class _WholeValue(Extractor):
    """A category, or a number's coarse bin, as a text with one feature."""

    name, once_per_document = "value", True

    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    def extract(self, text: str) -> list[str]:
        return [features.paired_value(self._kind, text)]

    def weight(self, feature: str) -> float:
        return 1.0


Cell = tuple[str, str]
"""An attribute and its value."""


class Cells(Part[Cell]):
    """Attributes of one kind, each with its own weight."""

    def __init__(self, setup: Setup, statements: scoring_sql.Statements, names: list[str]) -> None:
        super().__init__(setup, statements)
        self._weights = dict(zip(names, setup.tuned.weights_of(names), strict=True))
        self.most_values = len(names)

    def by_attribute(self) -> Iterator[Self]:
        for name, weight in self._weights.items():
            alone = copy(self)
            alone.name, alone._weights = name, {name: weight}
            yield alone

    def keys(self, doc: Document) -> list[Cell]:
        return [(name, shorten(doc[name])) for name in self._weights if name in doc]

    def weights(self, keys: Collection[Cell]) -> list[float]:
        return [self._weights[name] for name, _ in keys]

    def describe(self, key: Cell, doc: Document) -> Cell:
        return key[0], doc[key[0]]


class Categories(Cells):
    name = " categories"

    def __init__(self, setup: Setup, names: list[str], alpha: float) -> None:
        statements = scoring_sql.category_statements(setup.smoother)
        super().__init__(setup, statements, names)
        self._parameters["alpha"] = alpha
        if statements.has_zeros:
            self.bases, self.has_zeros = [None] * len(self.places), True

    def _entry(self, key: Cell) -> tuple[int, str]:
        return self._attributes[key[0]].id, key[1]


class Numbers(Cells):
    name = " numbers"

    def __init__(self, setup: Setup, names: list[str], *, is_textbook: bool) -> None:
        build = scoring_sql.gaussian_statements if is_textbook else scoring_sql.bin_statements
        super().__init__(setup, build(), names)
        self._spreads: dict[int, float] = {}
        if "bins" in setup.model.settings and not is_textbook:
            self._spreads = dict(setup.tx.rows(scoring_sql.spreads(), **self._parameters))

    def _entry(self, key: Cell) -> tuple[int, tuple[Any, ...]]:
        attribute_id, number = self._attributes[key[0]].id, features.to_float(key[1])
        # A bin wider than a class's spread would blur what the Gaussian can tell apart.
        widest = self._spreads.get(attribute_id, -math.inf)
        bins = features.bin_of(number, COARSE), features.bin_of(number, FINE)
        return attribute_id, (number, *[name if width <= widest else None for name, width in bins])


class Pairs(Part[tuple[Cell, Cell]]):
    """Every two of a record's categories and numbers."""

    name = PAIRS

    def __init__(self, setup: Setup, kinds: Mapping[str, Kind]) -> None:
        super().__init__(setup, scoring_sql.pair_statements())
        self._parameters["attribute"] = self._attributes[PAIRS].id
        self._kinds, [self._weight] = sorted(kinds.items()), setup.tuned.weights_of([PAIRS])
        self.most_values = math.comb(len(kinds), 2)

    def keys(self, doc: Document) -> Iterable[tuple[Cell, Cell]]:
        cells = [_paired(n, kind, shorten(doc[n])) for n, kind in self._kinds if n in doc]
        return combinations(cells, 2)

    def factor(self, known: Value) -> Value:
        values = (1 + (1 + 8 * known) ** 0.5) / 2  # d values make d (d - 1) / 2 pairs
        return self._weight * 2 / values

    def describe(self, key: tuple[Cell, Cell], doc: Document) -> Cell:
        (first, _), (second, _) = key
        return f"{first} & {second}", f"{doc[first]} & {doc[second]}"

    def _entry(self, key: tuple[Cell, Cell]) -> tuple[str, tuple[int, str, int, str]]:
        (first, its_value), (second, other_value) = key
        pair = features.pair_feature(first, its_value, second, other_value)
        first_id, second_id = self._attributes[first].id, self._attributes[second].id
        return pair, (first_id, its_value, second_id, other_value)


@lru_cache(maxsize=4096)
def _paired(name: str, kind: Kind, value: str) -> Cell:
    return name, features.paired_value(kind, value)
