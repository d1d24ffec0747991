"""Scores many documents at once, as arrays of documents by classes.

SQL gives each distinct key's terms once, and NumPy adds them up by document. What follows that
addition is what `scoring` does for one document; a test holds the two within 1e-9.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise, repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from nbstore.classification import features
from nbstore.classification.parts import Cells, Document, Pairs, Part, Text
from nbstore.classification.results import Prediction
from nbstore.classification.scoring import (
    SUMMED_IN_SQL,
    TIE,
    ClassifierState,
    Given,
    Item,
    Question,
    Scorer,
    add_up,
    in_chunks,
    tempering,
)
from nbstore.classification.settings import ClassifierOptions, Tuned
from nbstore.parallel import in_order
from nbstore.plugin import registry
from nbstore.records import Record
from nbstore.storage import scoring_sql
from nbstore.storage.transaction import Transaction

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
_Kept = dict[Part[Any], "_Terms"]

_KEYS_KEPT = 500_000
_TERMS_KEPT = 4_000_000
"""With the keys, about 150 MB for a part. Past either bound, it starts afresh."""

_TERMS_AT_ONCE = 1_000_000
"""Bounds a chunk's rows of terms where every key has one for each class."""

_ADDED_AT_ONCE = 65_536
"""So many terms stay in the processor's cache."""


class Verdicts(NamedTuple):
    """What `classify` would answer, before any threshold."""

    labels: list[str]
    probabilities: Floats
    best: Integers
    """The column of each document's likeliest class."""
    answered: Flags


@dataclass
class Evidence:
    """All that the database says of some documents. Tempering and tuning come after."""

    scorer: Scorer
    priors: Floats
    terms: dict[str, Floats]
    """By attribute, or by part where the attributes have been weighed and added already."""
    tempered: set[str]
    """Which of the terms are tempered, as the prior is."""
    zeros: Floats
    known: Integers
    """Of each document, how many keys of the tempered terms are known."""
    usually_known: Floats
    all_known: Integers
    has_label: Flags

    @property
    def labels(self) -> list[str]:
        return self.scorer.labels

    def tempering(self, temperature: float) -> Floats:
        given = repeat(temperature), self.known.tolist(), self.usually_known.tolist()
        return np.fromiter(map(tempering, *given), float)

    def scores(self, temperature: float, tuned: Tuned) -> Floats:
        factor = self.tempering(temperature)[:, None]
        total = np.zeros(self.priors.shape)
        for name, weight in zip(self.terms, tuned.weights_of(list(self.terms)), strict=True):
            total += self.terms[name] * (weight * factor if name in self.tempered else weight)
        if tuned.scales or tuned.offsets:
            total *= tuned.scales_of(self.labels)
            total[self.all_known > 0] += tuned.offsets_of(self.labels)
        return factor * self.priors + total

    def probabilities(self, temperature: float, tuned: Tuned) -> Floats:
        return self._posterior(self.scores(temperature, tuned), self.zeros)[0]

    def verdicts(self) -> Verdicts:
        probabilities, best = self._posterior(self._own_scores(), self.zeros)
        return Verdicts(
            self.labels, probabilities, best, self.has_label & probabilities.any(axis=1)
        )

    def predictions(self, question: Question) -> list[Prediction]:
        scores, zeros = self._own_scores(), self.zeros
        if question.priors:
            wanted = np.array(self.scorer.wanted_priors(question.priors))
            scores += np.where(wanted, np.log(np.where(wanted, wanted, 1)) - self.priors, 0)
            zeros = np.where(wanted, zeros, np.inf)
        probabilities, best = self._posterior(scores, zeros)
        ranking = best[:, None]
        if question.top != 1:
            np.put_along_axis(scores, ranking, np.inf, axis=1)  # it may lead only by a tie
            order = (
                np.lexsort((-scores, zeros)) if zeros.any() else np.argsort(-scores, kind="stable")
            )
            ranking = order[:, : question.top]
        labels = np.array(self.labels, object)[ranking].tolist()
        shown = np.take_along_axis(probabilities, ranking, axis=1).tolist()
        ranked = map(dict, map(zip, labels, shown))
        given = self.all_known.tolist(), self.has_label.tolist(), repeat(question)
        return list(map(self.scorer.decide, ranked, *given))

    def _own_scores(self) -> Floats:
        return self.scores(self.scorer.temperature, replace(self.scorer.tuned, weights={}))

    def _posterior(self, scores: Floats, zeros: Floats) -> tuple[Floats, Integers]:
        """The probabilities, and the best class: of those that tie, the first."""
        fewest = zeros.min(axis=1, keepdims=True)
        scores = np.where(zeros == fewest, scores, -np.inf)
        lead = scores.max(axis=1, keepdims=True)
        odds = np.exp(scores - lead)
        is_possible = (fewest == 0) | self.scorer.smoother.forgives_zeros
        best = (scores >= lead - TIE * np.maximum(1, np.abs(lead))).argmax(axis=1)
        return odds / odds.sum(axis=1, keepdims=True) * is_possible, best


def stream(
    query: Callable[[Callable[[Transaction, ClassifierState], Any]], Any],
    options: ClassifierOptions,
    chunks: Iterable[list[Given]],
    jobs: int | None,
    seen: int = 0,
) -> Iterator[tuple[list[Given], Evidence]]:
    """The evidence of each chunk, from one snapshot. `seen` documents came before these.

    A second thread numbers the next chunk's keys while the database works. The database is used
    from the caller's thread alone, as an application's own connection may require.
    """
    scorer: Scorer = query(lambda tx, state: state.scorer(tx, options))
    kept: _Kept = {}

    def pieces() -> Iterator[tuple[list[Given], bool]]:
        total = seen
        for chunk in chunks:
            total += len(chunk)
            yield from ((piece, total > SUMMED_IN_SQL) for piece in _pieces(chunk, scorer))

    def prepare(piece: tuple[list[Given], bool]) -> _Batch:
        return _Batch(scorer, *piece)

    def gather(tx: Transaction, state: ClassifierState, items: list[Given], batch: _Batch) -> Any:
        nonlocal scorer
        if state is not scorer.state:  # the model has been written to
            scorer = state.scorer(tx, options)
            kept.clear()
        if batch.scorer is not scorer:
            batch = _Batch(scorer, items, batch.is_bulk)
        sums = [(part.name, part, batch.sums(tx, part, kept)) for part in scorer.parts]
        return _evidence(scorer, len(items), sums)

    with ThreadPoolExecutor(1) as helper:
        prepared = (
            ((piece, prepare(piece)) for piece in pieces())
            if jobs == 1
            else in_order(
                pieces(), lambda p: helper.submit(copy_context().run, prepare, p), ahead=1
            )
        )
        for (items, _), batch in prepared:
            yield items, query(partial(gather, items=items, batch=batch))


def evidence_by_attribute(
    tx: Transaction, state: ClassifierState, options: ClassifierOptions, items: Sequence[Item]
) -> Evidence:
    """With each attribute's terms kept apart and unweighted, for fitting weights to them."""
    scorer = Scorer(tx, state, options, Tuned())
    docs = [Record(state.document(item)) for item in items]
    kept: _Kept = {}
    is_bulk = len(docs) > SUMMED_IN_SQL

    def sums(part: Part[Any], records: list[Record]) -> _Sums:
        pieces = (p for chunk in in_chunks(records) for p in _pieces(chunk, scorer, [part]))
        found = [_Batch(scorer, piece, is_bulk, [part]).sums(tx, part, kept) for piece in pieces]
        return _Sums(*map(np.concatenate, zip(*found, strict=True)))

    named = []
    for part in scorer.parts:
        if not isinstance(part, Cells):
            named.append((part.name, part, sums(part, docs)))
            continue
        for name in part.attribute_weights:
            alone = [Record({name: d.values[name]} if name in d.values else {}) for d in docs]
            named.append((name, part, sums(part, alone)))
    return _evidence(scorer, len(docs), named)


class _Sums(NamedTuple):
    """One part of some documents' scores."""

    scores: Floats
    zeros: Floats
    known: Integers
    keys: Integers
    """How many distinct keys each document has, known or not."""
    is_recognised: Flags


def _evidence(scorer: Scorer, size: int, sums: list[tuple[str, Part[Any], _Sums]]) -> Evidence:
    shape = size, len(scorer.labels)
    terms, tempered, zeros = {}, set(), np.zeros(shape)
    known, all_known, usually_known = np.zeros(size, int), np.zeros(size, int), np.zeros(size)
    has_label = np.full(size, len(scorer.labels) == 1)
    for name, part, found in sums:
        factors = np.fromiter(map(part.factor, found.known.tolist()), float)
        terms[name] = found.scores * factors[:, None]
        zeros += found.zeros
        has_label |= found.is_recognised
        if scorer.is_tempered(part):
            tempered.add(name)
        if not isinstance(part, Pairs):
            all_known += found.known
            known += found.known * scorer.is_tempered(part)
        if isinstance(part, Text):
            usually_known += found.keys * part.usually_known
    priors = np.tile(scorer.log_priors, (size, 1))
    if scorer.method and not scorer.method.uses_prior:
        priors[known > 0] = 0
    return Evidence(
        scorer, priors, terms, tempered, zeros, known, usually_known, all_known, has_label
    )


def _pieces(
    chunk: list[Given], scorer: Scorer, parts: Sequence[Part[Any]] | None = None
) -> Iterator[list[Given]]:
    """A chunk in pieces whose terms fit in memory, however many classes there are."""
    keys = 1 + sum(part.most_values for part in parts or scorer.parts)
    size = max(1, _TERMS_AT_ONCE // (keys * len(scorer.labels)))
    return (chunk[start : start + size] for start in range(0, len(chunk) or 1, size))


class _Numbered(NamedTuple):
    """The keys of some documents, one document after another."""

    distinct: list[Any]
    numbers: Integers
    """Places among the distinct keys."""
    docs: Integers


class _Batch:
    """Some documents, and all the work on them that needs no database."""

    def __init__(
        self,
        scorer: Scorer,
        items: Sequence[Item],
        is_bulk: bool,
        parts: Sequence[Part[Any]] | None = None,
    ) -> None:
        self.scorer, self.is_bulk = scorer, is_bulk
        self._docs = list(map(scorer.state.document, items))
        if is_bulk:
            self._numbered = {part: self._number(part) for part in parts or scorer.parts}

    def _number(self, part: Part[Any]) -> _Numbered:
        numbering = defaultdict[Any, int](count().__next__)
        number, numbers, ends = numbering.__getitem__, list[int](), [0]
        with registry.blaming(part.extractor) if isinstance(part, Text) else nullcontext():
            for keys in map(part.keys, self._docs):
                numbers += map(number, keys)
                ends.append(len(numbers))
            distinct = list(numbering)
            if isinstance(part, Text) and not features.are_storable(distinct):
                distinct = list(map(features.stored_form, distinct))
        docs = np.repeat(np.arange(len(self._docs)), np.diff(ends))
        return _Numbered(distinct, np.array(numbers, np.int64), docs)

    def sums(self, tx: Transaction, part: Part[Any], kept: _Kept) -> _Sums:
        if self.is_bulk:
            if part not in kept or kept[part].is_full:
                kept[part] = _Terms(part)
            return kept[part].add_up(tx, self._numbered[part], self._docs)
        bags = list(map(part.bag, self._docs))
        shape = len(bags), len(part.places)
        keys = np.array(list(map(len, bags)), np.int64)
        sums = _Sums(np.zeros(shape), np.zeros(shape), 0 * keys, keys, keys < 0)
        for doc, found in add_up(tx, {part: bags}).get(part, {}).items():
            sums.scores[doc], sums.zeros[doc] = found.scores, found.zeros or 0
            sums.known[doc], sums.is_recognised[doc] = found.known, found.is_recognised
        return sums


class _Terms:
    """The terms of one part's keys, as far as they have been asked for: a run of rows a key."""

    def __init__(self, part: Part[Any]) -> None:
        self._part = part
        self._numbers: dict[Any, int] = {}
        self._keys: list[Any] = []
        self._weights = np.zeros(0)
        self._starts = np.zeros(1, np.int64)
        self._places = np.zeros(0, np.int64)
        self._terms = np.zeros(0)
        self._zeros = np.zeros(0)
        """By row: 1 for a probability of zero, and -1 where a count takes back the base's."""

    @property
    def is_full(self) -> bool:
        return len(self._keys) > _KEYS_KEPT or len(self._terms) > _TERMS_KEPT

    def add_up(self, tx: Transaction, given: _Numbered, documents: Sequence[Document]) -> _Sums:
        part, size = self._part, len(documents)
        numbers = self._look_up(tx, given.distinct)[given.numbers]
        # Sorting finds the repeats, and fixes the order of addition whatever the hash seed.
        entries, times = np.unique(given.docs << 32 | numbers, return_counts=True)
        docs, numbers = entries >> 32, entries & 0xFFFFFFFF
        keys = np.bincount(docs, minlength=size)

        is_known = self._starts[numbers + 1] > self._starts[numbers]
        docs, numbers, times = docs[is_known], numbers[is_known], times[is_known]
        known = np.bincount(docs, minlength=size)
        amounts = times * self._weights[numbers]
        amount = np.bincount(docs, amounts, size)[:, None]

        scores = self._add(self._terms, docs, numbers, amounts, size)
        scores += amount * [base or 0.0 for base in part.bases]
        if part.absences:
            scores[known > 0] += part.absences
        zeros: Any = amount * [base is None for base in part.bases]
        if self._zeros.any():
            counted = amounts if isinstance(part, Text) else times
            zeros = (zeros + self._add(self._zeros, docs, numbers, counted, size)).round(9)
        return _Sums(scores, zeros, known, keys, self._recognised(docs, numbers, documents))

    def _look_up(self, tx: Transaction, keys: list[Any]) -> Integers:
        """Each key's number, asking the database for those that are new."""
        numbers = np.fromiter(map(self._numbers.get, keys, repeat(-1)), np.int64, len(keys))
        # In order, neighbouring lookups share the pages of the index.
        new = sorted(np.flatnonzero(numbers < 0).tolist(), key=keys.__getitem__)
        if new:
            numbers[new] = np.arange(len(self._keys), len(self._keys) + len(new))
            self._fetch(tx, list(map(keys.__getitem__, new)))
        return numbers

    def _fetch(self, tx: Transaction, keys: list[Any]) -> None:
        part = self._part
        [lists] = tx.rows(scoring_sql.as_lists(part.terms), **part.parameters(keys))
        numbers, class_ids, terms = map(msgspec.json.decode, lists)
        order = np.argsort(numbers := np.array(numbers, np.int64), kind="stable")
        places = np.zeros(max(part.places) + 1, np.int64)
        places[list(part.places)] = list(part.places.values())
        places, terms = places[np.array(class_ids, np.int64)[order]], np.array(terms, float)[order]
        zeros = np.isnan(terms) * 1.0 - np.array([base is None for base in part.bases])[places]

        lengths = np.bincount(numbers, minlength=len(keys))
        known = np.flatnonzero(lengths)
        weights = np.zeros(len(keys))
        weights[known] = list(part.weights(map(keys.__getitem__, known.tolist())))

        self._numbers.update(zip(keys, count(len(self._keys))))
        self._keys += keys
        self._weights = np.append(self._weights, weights)
        self._starts = np.append(self._starts, self._starts[-1] + lengths.cumsum())
        self._places = np.append(self._places, places)
        self._terms = np.append(self._terms, np.nan_to_num(terms))
        self._zeros = np.append(self._zeros, zeros)

    def _add(
        self, by_row: Floats, docs: Integers, numbers: Integers, amounts: Any, size: int
    ) -> Floats:
        """For each document and class, the sum over its keys of amount times row."""
        classes = len(self._part.places)
        sums = np.zeros(size * classes)
        starts = self._starts[numbers]
        lengths = self._starts[numbers + 1] - starts
        ends = lengths.cumsum()
        cuts = np.searchsorted(ends, np.arange(0, ends[-1] if len(ends) else 0, _ADDED_AT_ONCE))
        for first, last in pairwise([*np.unique(cuts).tolist(), len(numbers)]):
            some = slice(first, last)
            runs, offset = lengths[some], docs[first] * classes
            rows = np.repeat(starts[some] - ends[some] + runs, runs)
            rows += np.arange(ends[first] - runs[0], ends[last - 1])
            cells = np.repeat(docs[some] * classes - offset, runs) + self._places[rows]
            added = np.bincount(cells, by_row[rows] * np.repeat(amounts[some], runs))
            sums[offset : offset + len(added)] += added
        return sums.reshape(size, classes)

    def _recognised(
        self, docs: Integers, numbers: Integers, documents: Sequence[Document]
    ) -> Flags:
        ends = np.searchsorted(docs, np.arange(len(documents) + 1))
        is_recognised: Flags = np.diff(ends) > 0
        if isinstance(part := self._part, Text):
            key = self._keys.__getitem__
            # One known word settles it, and the last key nearly always is one.
            lasts = numbers[ends[1:][is_recognised] - 1].tolist()
            in_doubt = list(map(part.extractor.is_punctuation, map(key, lasts)))
            for doc in np.flatnonzero(is_recognised)[np.array(in_doubt, bool)]:
                known = map(key, numbers[ends[doc] : ends[doc + 1]])
                is_recognised[doc] = part.recognises(known, _lazily(part.keys, documents[doc]))
        return is_recognised


def _lazily(keys: Callable[[Document], Iterable[str]], doc: Document) -> Iterator[str]:
    yield from keys(doc)
