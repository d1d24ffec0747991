"""The terms that large batches have met, kept in NumPy arrays and added up by document."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice, pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from nbstore.classification.parts import Document, Part, Sums, Text

Integers = NDArray[np.int64]

_MOST_KEYS, _MOST_TERMS = 1_000_000, 4_000_000
"""Together about 200 MB. Starting afresh is dear, as the commonest keys have the most terms."""

_BYTES_OF_A_KEY = 160

_ADDED_AT_ONCE = 65_536
"""So many terms stay in the processor's cache."""


class TermArrays:
    """For one part, and one job at a time, which adds up its batches in the order it began them.

    Every key has a number. A known one also has a slot, which holds its rows.
    """

    def __init__(self, part: Part[Any]) -> None:
        self.part = part
        self.numbers = defaultdict[Any, int](count().__next__)
        self.slots = np.zeros(0, np.int64)
        """By number; -1 for an unknown key."""

        self.overlong = 0

        # By slot
        self.keys: list[Any] = []
        self.amounts, self.starts = np.zeros(0), np.zeros(1, np.int64)

        # By row
        self.places, self.terms = np.zeros(0, np.int64), np.zeros(0)
        self.matches = np.zeros(0, bool)
        """False for a probability of zero."""

    @property
    def is_full(self) -> bool:
        keys = len(self.numbers) + self.overlong // _BYTES_OF_A_KEY
        return keys > _MOST_KEYS or len(self.terms) > _MOST_TERMS

    def keep(self, keys: list[Any], lists: Sequence[str]) -> None:
        """Take in the next keys, and the rows of those that are known."""
        part, (numbers, class_ids, terms) = self.part, map(msgspec.json.decode, lists)
        owners = _integers(numbers)
        # Slots follow the database's order, and so does addition. The numbers follow the order
        # of sets, so the hash seed would otherwise decide a sum's last digits.
        known = owners[np.sort(np.unique(owners, return_index=True)[1])]
        slots = np.full(len(keys), -1)
        slots[known] = np.arange(len(known))
        order, lengths = np.argsort(slots[owners], kind="stable"), np.bincount(owners)[known]
        slots[known] += len(self.keys)

        place_by_id = np.zeros(max(part.places) + 1, np.int64)
        place_by_id[list(part.places)] = list(part.places.values())
        known_keys = list(map(keys.__getitem__, known.tolist()))
        weights, terms = part.weights(known_keys), np.array(terms, float)[order]
        self.keys += known_keys
        _extend(self.slots, slots)
        _extend(self.amounts, part.amounts(weights))
        _extend(self.starts, self.starts[-1] + lengths.cumsum())
        _extend(self.places, place_by_id[_integers(class_ids)[order]])
        _extend(self.terms, np.nan_to_num(terms) * np.repeat(weights, lengths))
        _extend(self.matches, ~np.isnan(terms))

    def add(self, by_row: Any, docs: Integers, slots: Integers, times: Any, size: int) -> Any:
        """For each class and document, the sum of its keys' rows, each so many times."""
        classes = len(self.part.places)
        sums = np.zeros(size * classes)
        starts = self.starts[slots]
        lengths = self.starts[slots + 1] - starts
        ends = lengths.cumsum()
        cuts = np.searchsorted(ends, np.arange(0, lengths.sum(), _ADDED_AT_ONCE))
        for first, last in pairwise([*np.unique(cuts).tolist(), len(slots)]):
            some = slice(first, last)
            sizes = lengths[some]
            # The keys' rows, one after another, and the cell of the sums for each row.
            rows = np.repeat(starts[some] - ends[some] + sizes, sizes)
            rows += np.arange(ends[first] - sizes[0], ends[last - 1])
            cells = np.repeat(docs[some] * classes, sizes) + self.places.take(rows)
            terms = by_row.take(rows)
            np.add.at(sums, cells, terms if times is None else terms * times[some].repeat(sizes))
        return sums.reshape(size, classes).T


class Batch:
    """The numbered keys of some documents."""

    def __init__(self, kept: TermArrays, docs: Sequence[Document]) -> None:
        self._kept, self._docs = kept, docs
        part, before = kept.part, len(kept.numbers)
        number, numbers, ends = kept.numbers.__getitem__, list[int](), [0]
        with part.blaming():
            for keys in part.keys_of_many(docs):
                numbers += map(number, keys)
                ends.append(len(numbers))
            new = list(islice(reversed(kept.numbers), len(kept.numbers) - before))[::-1]
            self._new = part.stored_forms(new)
        if self._new is not new:  # some are overlong
            kept.overlong += sum(map(len, new))
        self._numbers = _integers(numbers)
        self._owners = np.repeat(np.arange(len(docs)), np.diff(ends))

    def query(self) -> tuple[Any, dict[str, Any]]:
        """For the terms of the new keys."""
        return self._kept.part.statements.lists, self._kept.part.parameters(self._new)

    def add_up(self, rows: list[Any]) -> Sums:
        """`rows` is the answer to the query."""
        kept, part, size = self._kept, self._kept.part, len(self._docs)
        kept.keep(self._new, rows[0])
        owners = _distinct(self._owners, self._numbers)[0] if part.repeats else self._owners
        slots = kept.slots[self._numbers]
        docs, slots, times = _distinct(self._owners[slots >= 0], slots[slots >= 0])
        amounts = times * kept.amounts[slots]
        totals = [*kept.add(kept.terms, docs, slots, times if part.repeats else None, size)]
        totals.append(np.bincount(docs, amounts, size))
        if part.has_zeros:
            totals += [*kept.add(kept.matches, docs, slots, amounts, size)]
        counts = np.bincount(docs, minlength=size), np.bincount(owners, minlength=size)
        return Sums(part, totals, *counts, self._recognised(counts[0], slots))

    def _recognised(self, known: Integers, slots: Integers) -> NDArray[np.bool_]:
        is_recognised, ends, key = known > 0, known.cumsum(), self._kept.keys.__getitem__
        if isinstance(part := self._kept.part, Text):

            def all_keys(doc: int) -> Iterator[str]:  # seldom needed, so made on demand
                yield from part.keys(self._docs[doc])

            # One known word settles it, and the last key nearly always is one.
            lasts = map(key, slots[ends[is_recognised] - 1].tolist())
            in_doubt = np.fromiter(map(part.extractor.is_punctuation, lasts), bool)
            for doc in np.flatnonzero(is_recognised)[in_doubt].tolist():
                its_known = map(key, slots[ends[doc] - known[doc] : ends[doc]])
                is_recognised[doc] = part.recognises(its_known, all_keys(doc))
        return is_recognised


def _distinct(docs: Integers, keys: Integers) -> tuple[Integers, Integers, Integers]:
    """The different pairs of a document and a key, in order, and how often each occurs."""
    pairs, times = np.unique(docs << 32 | keys, return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, times


def _integers(numbers: list[int]) -> Integers:
    """Twice as quick as NumPy's own conversion. None may be negative."""
    return np.frombuffer(array("Q", numbers), np.int64)


def _extend(values: NDArray[Any], more: Any) -> None:
    """In place, where `np.append` would copy all. So no view of the array may be kept."""
    values.resize((size := len(values)) + len(more), refcheck=False)
    values[size:] = more
