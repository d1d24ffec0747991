"""Finds that a table without ids repeats rows that are counted already, in whatever order.

What gives an overlap away is that more of its rows are known than chance explains. The rows
themselves say what chance is (Good-Turing): if N2 different rows came exactly twice among N, a new
row equals one that came once with a probability of about 2 N2 / N.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from nbstore.ingestion import digests
from nbstore.records import Record
from nbstore.storage.ledger import BatchRow, SourceRow

Keys = NDArray[np.uint64]
KeysOf = Callable[[Sequence[BatchRow]], Keys]

_STRETCH, _LEAST_STRETCHES = 16, 12
"""Stretches of so many rows are compared too: they are rare by chance even where rows are not."""

_UNLABELLED = int.from_bytes(digests.of_records([Record({})], with_labels=True), "little")
_MIXER = 0x9E3779B97F4A7C15


class KnownRows:
    """The batches of the tables that were counted in one way. `batches` may grow."""

    def __init__(self, batches: list[BatchRow]) -> None:
        self._batches = batches
        self._sorted: dict[KeysOf, tuple[Keys, int]] = {}
        """Each kind of keys, and of how many of the batches."""

    def overlap(self, new: BatchRow, own: Sequence[BatchRow]) -> bool:
        """`own` are the known rows that the file is free to repeat."""

        def beside(keys_of: KeysOf, new_keys: Keys | None = None) -> _Shared:
            known, batches_seen = self._sorted.get(keys_of, (keys_of([]), 0))
            more = np.sort(keys_of(self._batches[batches_seen:]))
            known = np.insert(known, known.searchsorted(more), more)
            self._sorted[keys_of] = known, len(self._batches)
            return _Shared(keys_of([new]) if new_keys is None else new_keys, known, keys_of(own))

        if new.columns and beside(_columns).known_times.all():
            return True
        records = beside(_records)
        if not records.known_times.any():
            return False
        # Rows with a date are also compared with those that were counted without one.
        if beside(_rows).is_beyond_chance() or beside(_rows, records.new).is_beyond_chance():
            return True
        # Equal records on other dates are other rows, unless so many are that the dates were
        # respelled, or they come in the same order.
        if records.is_beyond_chance(least=max(_STRETCH, records.fewest // 2)):
            return True
        stretches = beside(_stretches)
        # Varied ones are no accident even in a model that was told to count a file twice.
        is_known = np.isin(
            _every_stretch(records.new), stretches.different[stretches.known_times > 0]
        )
        found = {tuple(records.new[at : at + _STRETCH]) for at in is_known.nonzero()[0][:1_000]}
        varied = sum(2 * len(set(each)) > _STRETCH for each in found)
        return varied >= _LEAST_STRETCHES or stretches.is_beyond_chance(_LEAST_STRETCHES)


def likeliest(new: BatchRow, files: Mapping[SourceRow, list[BatchRow]]) -> SourceRow | None:
    """The file that new rows overlap: one that shows it alone, or else has most in common."""
    wanted = {*_records([new]).tolist(), *_columns([new]).tolist()}
    shared = {
        file: len(wanted.intersection(_records(batches).tolist() + _columns(batches).tolist()))
        for file, batches in files.items()
    }
    ranked = sorted(filter(shared.get, files), key=shared.__getitem__, reverse=True)
    return next(chain((f for f in ranked if KnownRows(files[f]).overlap(new, [])), ranked), None)


class _Shared:
    """A file's keys beside the known ones."""

    def __init__(self, new: Keys, known: Keys, own: Keys) -> None:
        self.new, self._known = new, known
        self.different, self._times = np.unique(new, return_counts=True)
        ours = _times(self.different, np.sort(own))
        self.known_times = (_times(self.different, known) - ours).clip(0)
        self.fewest = min(len(self.different), len(known) - len(own))

    def is_beyond_chance(self, least: int = 3) -> bool:
        once_in_both = self.different[(self._times == 1) & (self.known_times == 1)]
        if (hits := len(once_in_both)) < least:
            return False
        # What happens twice in a day may have its rows in two files, but only here and there.
        is_hit = np.isin(self.new, once_in_both)
        if hits < self.fewest / 20 and np.sum(is_hit[1:] & is_hit[:-1]) < hits / 4:
            return False
        times = np.diff(np.flatnonzero(np.r_[True, self._known[1:] != self._known[:-1], True]))
        known_twice = int(np.sum(times == 2))
        if not known_twice and hits > 0.9 * self.fewest:  # too few rows for the sum below
            return True
        # The larger of the two says best how often rows repeat.
        ours = len(self.new), int(np.sum(self._times == 2))
        (smaller, _), (larger, twice) = sorted([ours, (len(self._known), known_twice)])
        expected = smaller * 2 * (twice + 0.5) / larger
        return bool(hits > 3 * expected + 3 * sqrt(expected) + 2)


def _times(keys: Keys, among_sorted: Keys) -> NDArray[np.intp]:
    return among_sorted.searchsorted(keys, "right") - among_sorted.searchsorted(keys, "left")


# What is compared


def _joined(parts: list[bytes | None], type_: str = "<u8") -> Keys:
    return np.frombuffer(b"".join(filter(None, parts)), type_).astype(np.uint64, copy=False)


def _records(batches: Sequence[BatchRow]) -> Keys:
    """What was learned from each row."""
    records = _joined([each.digests for each in batches])
    return records.compress(records != _UNLABELLED)


def _rows(batches: Sequence[BatchRow]) -> Keys:
    """With the cells that were not learned."""
    records = _joined([each.digests for each in batches])
    others = [each.unlearned or bytes(len(each.digests or b"") // 2) for each in batches]
    return (records ^ _joined([*others], "<u4")).compress(records != _UNLABELLED)


def _stretches(batches: Sequence[BatchRow]) -> Keys:
    """Without those in which most rows equal the one before, as in any sorted table."""
    records = _records(batches)
    changes = np.cumsum(records != np.roll(records, 1))
    within = changes[_STRETCH - 1 :] - changes[: 1 - _STRETCH]
    return _every_stretch(records).compress(within >= _STRETCH // 2)


def _every_stretch(keys: Keys) -> Keys:
    for length in (1, 2, 4, 8):  # each step joins two stretches of this length
        keys = keys[:-length] * np.uint64(pow(_MIXER, length, 2**64)) + keys[length:]
    return keys


def _columns(batches: Sequence[BatchRow]) -> Keys:
    return _joined([each.columns for each in batches])
