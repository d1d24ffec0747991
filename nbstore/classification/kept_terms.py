"""The second way to a score: SQL gives each key's terms once, and they are added in memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, count, pairwise, repeat
from operator import is_
from typing import TYPE_CHECKING, Any

import msgspec

from nbstore.classification import scoring_sql
from nbstore.classification.arithmetic import TERM
from nbstore.classification.parts import Document, Part, Sums, Text
from nbstore.storage.transaction import Parameters, Statement, Transaction

if TYPE_CHECKING:
    from nbstore.classification.arrays import FeatureFilter

_MOST_BYTES, _BYTES_OF_A_KEY = 100_000_000, 160

_MANY_KEYS = 10_000
_SCANNED_FOR_ONE_LOOKUP = 10
"""About so many features can be listed in the time that it takes to look for one."""

_FEW_KEYS, _FEW_REPEATS = 200, 16

Terms = dict[Any, bytes]
"""By key, packed. An unknown key has none."""


class KeptTerms:
    """Of one scorer, and so of one revision. Threads may share it."""

    def __init__(self) -> None:
        self._terms = defaultdict[Part[Any], Terms](_no_terms)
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
            self._terms, self._bytes = defaultdict(_no_terms), 0
        kept = self._terms
        batches = [_Batch(part, docs, kept[part]) for part in parts]
        lacking = [batch for batch in batches if batch.missing]
        answers = tx.batch(batch.query(self._filter(tx, batch)) for batch in lacking)
        for batch, rows in zip(lacking, answers, strict=True):
            self._bytes += batch.keep(rows)
        return [batch.add_up(add_terms) for batch in batches]

    def _filter(self, tx: Transaction, batch: "_Batch") -> "FeatureFilter | None":
        """Most of a text's new features are unknown. A large job lists the known ones instead.

        It does so once looking features up has taken about as long as that will.
        """
        part, keys = batch.part, len(batch.missing)
        if not isinstance(part, Text) or keys < _MANY_KEYS:
            return None
        is_due = self._looked_up[part] * _SCANNED_FOR_ONE_LOOKUP > part.size
        self._looked_up[part] += keys
        if is_due and part not in self._filters:
            from nbstore.classification.arrays import FeatureFilter

            self._filters[part] = None  # meanwhile, other threads do without
            self._filters[part] = FeatureFilter(part.size, part.all_features(tx))
        return self._filters.get(part)


def _no_terms() -> Terms:
    """With one key that is no string, a dict holds the hashes, and misses the cache less often."""
    return {None: b""}


class _Batch:
    """One part's keys in some documents, one document after another, each with its terms."""

    def __init__(self, part: Part[Any], docs: Sequence[Document], kept: Terms) -> None:
        self.part, self._kept = part, kept
        keys: list[Any] = []
        terms: list[Any] = []
        self._times: list[int] = []
        self._keys, self._terms, self._ends = keys, terms, [0]
        with part.blaming():
            for bag in map(part.bag, docs):
                keys += bag
                terms += map(kept.get, bag)
                self._ends.append(len(keys))
                if part.repeats:
                    self._times += bag.values()  # type: ignore[attr-defined]
        self._is_missing = list(map(is_, terms, repeat(None)))
        self.missing = list(compress(keys, self._is_missing))

    def query(self, known: "FeatureFilter | None") -> tuple[Statement, Parameters]:
        """For the terms that are missing."""
        self._gaps = compress(count(), self._is_missing)
        if known:
            may_be_known = known.may_have(self.part.stored_forms(self.missing))
            self._gaps = compress(self._gaps, may_be_known)
            self.missing = list(compress(self.missing, may_be_known))
        self._asked = list(dict.fromkeys(self.missing))
        self._stored = self.part.stored_forms(self._asked)
        terms = self.part.statements.terms
        statement = scoring_sql.as_lists(terms) if len(self._asked) > _FEW_KEYS else terms
        return statement, self.part.parameters(self._stored)

    def keep(self, rows: Any) -> int:
        """Take in the answer to the query, and say how many bytes that adds to what is kept."""
        if len(self._asked) > _FEW_KEYS:
            numbers, class_ids, terms = map(msgspec.json.decode, rows[0])
            rows = zip(numbers, class_ids, repeat(None), terms)
        new = dict(zip(self._asked, _pack(self.part, self._stored, rows), strict=True))
        are_short = self._stored is self._asked  # a longer key might be of any size
        self._kept.update(new if are_short else {k: new[k] for k in self._stored if k in new})
        for gap, key in zip(self._gaps, self.missing, strict=True):
            self._terms[gap] = new[key]
        return _BYTES_OF_A_KEY * len(new) + sum(map(len, new.values()))

    def add_up(self, add_terms: Callable[[Iterable[bytes], int], Any]) -> Sums:
        part, known, sizes, recognised = self.part, [], [], []

        def documents() -> Iterator[bytes]:
            for start, end in pairwise(self._ends):
                keys, terms = self._keys[start:end], self._terms[start:end]
                found = list(filter(None, terms))
                known.append(len(found))
                sizes.append(end - start)
                recognised.append(bool(found) and part.recognises(compress(keys, terms), keys))
                if part.repeats:
                    counted = zip(found, compress(self._times[start:end], terms), strict=True)
                    found = [t * n if n <= _FEW_REPEATS else _multiplied(t, n) for t, n in counted]
                yield b"".join(found)

        return Sums(part.name, part, add_terms(documents(), part.width), known, sizes, recognised)


def _pack(part: Part[Any], keys: list[Any], rows: Iterable[Any]) -> list[bytes]:
    """Each key's share in the `Sums` of a document that has it."""
    packed, weights = [b""] * len(keys), part.weights(keys)
    pack, places, amount_column = TERM.pack, part.places, len(part.places)
    amounts = weights if isinstance(part, Text) else [1.0] * len(keys)
    has_bases, has_zeros = part.bases is not None, part.has_zeros
    for number, class_id, _, term in rows:
        terms = pack(places[class_id], weights[number] * (term or 0.0))
        if has_bases and not packed[number]:
            terms += pack(amount_column, amounts[number])
        if has_zeros and term is not None:
            terms += pack(amount_column + 1 + places[class_id], amounts[number])
        packed[number] += terms
    return packed


def _multiplied(terms: bytes, times: int) -> bytes:
    return b"".join(TERM.pack(column, times * term) for column, term in TERM.iter_unpack(terms))
