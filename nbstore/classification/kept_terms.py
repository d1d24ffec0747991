"""The terms of the keys that a large batch has met, and their addition by document in NumPy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import count, islice, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from nbstore.classification import features, scoring_sql
from nbstore.classification.parts import Document, Part, Query, Text
from nbstore.plugin import registry

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_MOST_KEYS = 500_000
_MOST_TERMS = 4_000_000
"""With the keys, about 150 MB."""

_ADDED_AT_ONCE = 65_536
"""So many terms stay in the processor's cache."""


class Sums(NamedTuple):
    """One part of some documents' scores, with a row for each document."""

    scores: Floats
    zeros: Floats
    known: Integers
    keys: Integers
    """How many distinct keys each document has, known or not."""
    is_recognised: Flags


class Numbered(NamedTuple):
    """The keys of some documents, one document after another."""

    documents: Sequence[Document]
    numbers: Integers
    owners: Integers
    """The document of each number."""
    new_keys: list[Any]
    query: Query
    """Gives the terms of the new keys."""


class KeptTerms:
    """For one part, at one revision. `add_up` must get what `number` gave, in the same order.

    Every key has a number. A known one also has a slot, which holds its run of rows.
    """

    def __init__(self, part: Part[Any]) -> None:
        self._part = part
        self._numbers = defaultdict[Any, int](count().__next__)
        self._slots = np.zeros(0, np.int64)
        """By number; -1 for an unknown key."""

        # By slot
        self._keys: list[Any] = []
        self._weights = np.zeros(0)
        self._starts = np.zeros(1, np.int64)

        # By row
        self._places = np.zeros(0, np.int64)
        self._terms = np.zeros(0)
        self._zeros = np.zeros(0, np.int8)
        """1 for a probability of zero, and -1 where a count takes back the base's zero."""

    @property
    def is_full(self) -> bool:
        return len(self._numbers) > _MOST_KEYS or len(self._terms) > _MOST_TERMS

    def number(self, documents: Sequence[Document]) -> Numbered:
        part, before = self._part, len(self._numbers)
        number, numbers, ends = self._numbers.__getitem__, list[int](), [0]
        with registry.blaming(part.extractor) if isinstance(part, Text) else nullcontext():
            for keys in map(part.keys, documents):
                numbers += map(number, keys)
                ends.append(len(numbers))
            new = list(islice(reversed(self._numbers), len(self._numbers) - before))[::-1]
            if isinstance(part, Text) and not features.are_storable(new):
                new = list(map(features.stored_form, new))
        owners = np.repeat(np.arange(len(documents)), np.diff(ends))
        query = scoring_sql.as_lists(part.terms), part.parameters(new)
        return Numbered(documents, np.fromiter(numbers, np.int64, len(numbers)), owners, new, query)

    def add_up(self, given: Numbered, rows: list[Any]) -> Sums:
        """`rows` is the answer to the given query."""
        self._keep(given.new_keys, *map(msgspec.json.decode, rows[0]))
        part, size = self._part, len(given.documents)
        owners = given.owners
        if isinstance(part, Text) and not part.extractor.once_per_document:
            owners = _distinct(owners, given.numbers)[0]
        keys = np.bincount(owners, minlength=size)

        slots = self._slots[given.numbers]
        docs, slots, times = _distinct(given.owners[slots >= 0], slots[slots >= 0])
        known = np.bincount(docs, minlength=size)
        amounts = times * self._weights[slots]
        amount = np.bincount(docs, amounts, size)[:, None]

        scores = self._add(self._terms, docs, slots, amounts, size)
        if any(part.bases):
            scores += amount * [base or 0.0 for base in part.bases]
        if part.absences:
            scores[known > 0] += part.absences
        zeros: Any = amount * [base is None for base in part.bases]
        if self._zeros.any():
            counted = amounts if isinstance(part, Text) else times
            zeros = (zeros + self._add(self._zeros, docs, slots, counted, size)).round(9)
        return Sums(scores, zeros, known, keys, self._recognised(docs, slots, given.documents))

    def _keep(self, keys: list[Any], numbers: list[int], class_ids: list[int], terms: Any) -> None:
        """Take in the rows of new keys, where each has its key's place in the list."""
        part, owners = self._part, np.array(numbers, np.int64)
        # Slots follow the database's order, and so does addition. The numbers follow the order
        # of sets, so the hash seed would otherwise decide a sum's last digits.
        known = owners[np.sort(np.unique(owners, return_index=True)[1])]
        slots = np.full(len(keys), -1)
        slots[known] = np.arange(len(self._keys), len(self._keys) + len(known))
        order = np.argsort(slots[owners], kind="stable")

        place_by_id = np.zeros(max(part.places) + 1, np.int64)
        place_by_id[list(part.places)] = list(part.places.values())
        places, terms = place_by_id[class_ids][order], np.array(terms, float)[order]
        lacks_base = np.array([base is None for base in part.bases], np.int8)

        known_keys = list(map(keys.__getitem__, known.tolist()))
        ends = self._starts[-1] + np.bincount(owners)[known].cumsum()
        self._slots = np.append(self._slots, slots)
        self._keys += known_keys
        self._weights = np.append(self._weights, list(part.weights(known_keys)))
        self._starts = np.append(self._starts, ends)
        self._places = np.append(self._places, places)
        self._terms = np.append(self._terms, np.nan_to_num(terms))
        self._zeros = np.append(self._zeros, np.isnan(terms) - lacks_base[places])

    def _add(self, by_row: Any, docs: Integers, slots: Integers, amounts: Any, size: int) -> Floats:
        """For each document and class, the sum over its keys of amount times row."""
        classes = len(self._part.places)
        sums = np.zeros(size * classes)
        starts = self._starts[slots]
        lengths = self._starts[slots + 1] - starts
        ends = lengths.cumsum()
        cuts = np.searchsorted(ends, np.arange(0, lengths.sum(), _ADDED_AT_ONCE))
        for first, last in pairwise([*np.unique(cuts).tolist(), len(slots)]):
            some = slice(first, last)
            runs, offset = lengths[some], docs[first] * classes
            # The keys' runs of rows, one after another, and the cell of the sums for each row.
            rows = np.repeat(starts[some] - ends[some] + runs, runs)
            rows += np.arange(ends[first] - runs[0], ends[last - 1])
            cells = np.repeat(docs[some] * classes - offset, runs) + self._places[rows]
            added = np.bincount(cells, by_row[rows] * np.repeat(amounts[some], runs))
            sums[offset : offset + len(added)] += added
        return sums.reshape(size, classes)

    def _recognised(self, docs: Integers, slots: Integers, documents: Sequence[Document]) -> Flags:
        ends = np.searchsorted(docs, np.arange(len(documents) + 1))
        is_recognised: Flags = np.diff(ends) > 0
        if isinstance(part := self._part, Text):
            key = self._keys.__getitem__

            def all_keys(doc: int) -> Iterator[str]:  # seldom needed, so made on demand
                yield from part.keys(documents[doc])

            # One known word settles it, and the last key nearly always is one.
            lasts = map(key, slots[ends[1:][is_recognised] - 1].tolist())
            in_doubt = np.fromiter(map(part.extractor.is_punctuation, lasts), bool)
            for doc in np.flatnonzero(is_recognised)[in_doubt].tolist():
                known = map(key, slots[ends[doc] : ends[doc + 1]])
                is_recognised[doc] = part.recognises(known, all_keys(doc))
        return is_recognised


def _distinct(docs: Integers, keys: Integers) -> tuple[Integers, Integers, Integers]:
    """The different pairs of a document and a key, in order, and how often each occurs."""
    pairs, times = np.unique(docs << 32 | keys, return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, times
