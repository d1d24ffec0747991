"""The second way to a score: SQL gives each key's terms once, and they are added in memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import msgspec

from nbstore.classification import scoring_sql
from nbstore.classification.arithmetic import TERM
from nbstore.classification.parts import Document, Part, Sums, Text
from nbstore.storage.transaction import Transaction

if TYPE_CHECKING:
    from nbstore.classification.arrays import FeatureFilter

_MOST_BYTES, _BYTES_OF_A_KEY = 100_000_000, 160

_MANY_KEYS = 10_000
_SCANNED_FOR_ONE_LOOKUP = 10
"""About so many features can be listed in the time that it takes to look for one."""

_FEW_REPEATS = 16

Terms = dict[Any, bytes]
"""By key, packed. An unknown key has none."""


class KeptTerms:
    """Of one scorer, and so of one revision. Threads may share it."""

    def __init__(self) -> None:
        self._terms = defaultdict[Part[Any], Terms](dict)
        self._bytes = 0
        self._looked_up = Counter[Part[Any]]()
        self._filters: dict[Part[Any], FeatureFilter | None] = {}

    def add_up(
        self,
        tx: Transaction,
        parts: Sequence[Part[Any]],
        docs: Sequence[Document],
        add_terms: Callable[[Iterable[bytes], int], Any],
    ) -> list[Sums]:
        if self._bytes > _MOST_BYTES:  # not cleared, as another thread may be reading them
            self._terms, self._bytes = defaultdict(dict), 0
        kept = self._terms
        bags = {part: part.bags(docs) for part in parts}
        new = {}
        for part in parts:
            if keys := set[Any]().union(*bags[part]).difference(kept[part]):
                new[part] = self._worth_asking(tx, part, list(keys))
        answers = tx.batch(
            (scoring_sql.as_lists(part.statements.terms), part.parameters(stored))
            for part, (_, stored) in new.items()
        )
        for (part, (asked, stored)), [lists] in zip(new.items(), answers, strict=True):
            packed = _pack(part, stored, zip(*map(msgspec.json.decode, lists), strict=True))
            kept[part].update(zip(asked, packed, strict=True))
            self._bytes += _BYTES_OF_A_KEY * len(packed) + sum(map(len, packed))
        return [_add(part, kept[part], bags[part], add_terms) for part in parts]

    def _worth_asking(
        self, tx: Transaction, part: Part[Any], keys: list[Any]
    ) -> tuple[list[Any], list[Any]]:
        """The keys that the model may have, and their stored forms.

        Most of a text's new features are unknown. Once looking for them has taken as long as
        listing the model's features would, a batch lists those, and looks for no others.
        """
        stored = part.stored_forms(keys)
        if not isinstance(part, Text) or len(keys) < _MANY_KEYS:
            return keys, stored
        is_due = self._looked_up[part] * _SCANNED_FOR_ONE_LOOKUP > part.size
        self._looked_up[part] += len(keys)
        if is_due and part not in self._filters:
            from nbstore.classification.arrays import FeatureFilter

            self._filters[part] = None  # meanwhile, other threads do without
            self._filters[part] = FeatureFilter(part.size, part.all_features(tx))
        if not (known := self._filters.get(part)):
            return keys, stored
        flags = known.may_have(stored)
        return list(compress(keys, flags)), list(compress(stored, flags))


def _pack(part: Part[Any], keys: list[Any], rows: Iterable[tuple[int, int, Any]]) -> list[bytes]:
    """Each key's share in the `Sums` of a document that has it."""
    packed, weights = [b""] * len(keys), part.weights(keys)
    pack, places, amount_column = TERM.pack, part.places, len(part.places)
    amounts = weights if isinstance(part, Text) else [1.0] * len(keys)
    has_bases, has_zeros = part.bases is not None, part.has_zeros
    for number, class_id, term in rows:
        terms = pack(places[class_id], weights[number] * (term or 0.0))
        if has_bases and not packed[number]:
            terms += pack(amount_column, amounts[number])
        if has_zeros and term is not None:
            terms += pack(amount_column + 1 + places[class_id], amounts[number])
        packed[number] += terms
    return packed


def _add(
    part: Part[Any],
    kept: Terms,
    bags: Sequence[Collection[Any]],
    add_terms: Callable[[Iterable[bytes], int], Any],
) -> Sums:
    get, known, recognised = kept.get, list[int](), list[bool]()

    def documents() -> Iterator[bytes]:
        for bag in bags:
            if type(bag) is Counter:
                found = [
                    terms * times if times <= _FEW_REPEATS else _multiplied(terms, times)
                    for key, times in bag.items()
                    if (terms := get(key))
                ]
            else:
                found = list(filter(None, map(get, bag)))
            if type(bag) is set:  # its order follows the hash seed, as would a sum's last digits
                found.sort()
            known.append(len(found))
            recognised.append(bool(found) and part.recognises(filter(get, bag), bag))
            yield b"".join(found)

    rows = add_terms(documents(), part.width)
    return Sums(part.name, part, rows, known, list(map(len, bags)), recognised)


def _multiplied(terms: bytes, times: int) -> bytes:
    return b"".join(TERM.pack(column, times * term) for column, term in TERM.iter_unpack(terms))
