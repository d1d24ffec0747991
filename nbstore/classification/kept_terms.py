"""The second way to a score: SQL gives each key's terms once, and they are added in memory.

These are kept for a few documents at a time, in a form that is quick to add to and needs no NumPy.
`term_arrays.py` keeps them for large batches.
"""

import struct
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any

from nbstore.classification.parts import Document, Part, Sums
from nbstore.storage.transaction import Transaction

_MOST_BYTES, _BYTES_OF_A_KEY = 50_000_000, 160
_FEW_REPEATS = 16

_TERM, _TERM_FIELDS = struct.Struct("=Id"), [("column", "u4"), ("term", "f8")]
"""The number of the total that a term goes into, and the term."""

_MANY_TERMS, _NUMPY_PAYS_AFTER = 200, 100_000
"""NumPy adds up a document with many terms sooner, but it takes long to import."""


class KeptTerms:
    """Of one scorer, and so of one revision. Threads may share it."""

    def __init__(self) -> None:
        self._terms = defaultdict[Part[Any], dict[Any, bytes]](dict)
        """By key, packed. An unknown key has none."""
        self._bytes = self._added = 0

    def add_up(
        self, tx: Transaction, parts: Sequence[Part[Any]], docs: Sequence[Document]
    ) -> list[Sums]:
        if self._bytes > _MOST_BYTES:  # not cleared, as another thread may be reading them
            self._terms, self._bytes = defaultdict(dict), 0
        kept, bags, new = self._terms, {part: part.bags(docs) for part in parts}, {}
        for part in parts:
            if keys := set().union(*bags[part]).difference(kept[part]):
                new[part] = list(keys)
        answers = tx.batch([(part.statements.terms, part.parameters(new[part])) for part in new])
        for (part, its_keys), rows in zip(new.items(), answers, strict=True):
            packed = _pack(part, its_keys, rows)
            kept[part].update(zip(its_keys, packed, strict=True))
            self._bytes += _BYTES_OF_A_KEY * len(packed) + sum(map(len, packed))
        return [self._sums(part, kept[part], bags[part]) for part in parts]

    def _sums(self, part: Part[Any], kept: dict[Any, bytes], bags: Sequence[Any]) -> Sums:
        sums = Sums(part, [], [], list(map(len, bags)), [])
        for bag in bags:
            terms = list(map(kept.__getitem__, bag))
            found = list(filter(None, terms))
            if part.repeats:
                counted = zip(found, compress(bag.values(), terms), strict=True)
                found = [t * n if n <= _FEW_REPEATS else _multiplied(t, n) for t, n in counted]
            found.sort()  # a set's order follows the hash seed, and a sum's last digits its order
            sums.totals.append(self._add(b"".join(found), part.width))
            sums.known.append(len(found))
            sums.is_recognised.append(bool(found) and part.recognises(compress(bag, terms), bag))
        return sums

    def _add(self, terms: bytes, width: int) -> Any:
        self._added += (count := len(terms) // _TERM.size)
        if count > _MANY_TERMS and self._added > _NUMPY_PAYS_AFTER:
            import numpy as np

            rows = np.frombuffer(terms, _TERM_FIELDS)
            return np.bincount(rows["column"], rows["term"], width).tolist()
        totals = [0.0] * width
        for column, term in _TERM.iter_unpack(terms):
            totals[column] += term
        return totals


def _pack(part: Part[Any], keys: list[Any], rows: list[Any]) -> list[bytes]:
    """Each key's share in the totals of a document that has it."""
    packed, weights = [b""] * len(keys), part.weights(keys)
    pack, places, amounts = _TERM.pack, part.places, part.amounts(weights)
    for number, class_id, _, term in rows:
        terms = pack(places[class_id], weights[number] * (term or 0.0))
        if part.bases and not packed[number]:
            terms += pack(len(places), amounts[number])
        if part.has_zeros and term is not None:
            terms += pack(len(places) + 1 + places[class_id], amounts[number])
        packed[number] += terms
    return packed


def _multiplied(terms: bytes, times: int) -> bytes:
    return b"".join(_TERM.pack(column, times * term) for column, term in _TERM.iter_unpack(terms))
