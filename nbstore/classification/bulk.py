"""Scores many documents at once, as arrays of documents by classes.

SQL gives each distinct key's terms once, and NumPy adds them up by document. What follows that
addition is what `scoring` does for one document; a test holds the two within 1e-9.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any, Generic, NamedTuple

import numpy as np

from nbstore.classification.kept_terms import Flags, Floats, Integers, KeptTerms, Sums
from nbstore.classification.parts import Categories, Cells, Pairs, Part, Sum, Text, add_up
from nbstore.classification.results import Prediction
from nbstore.classification.scoring import (
    SUMMED_IN_SQL,
    TIE,
    USUAL_LEAD,
    ClassifierState,
    Given,
    Item,
    Question,
    Scorer,
    in_chunks,
    tempering,
)
from nbstore.classification.settings import ClassifierOptions, Tuned
from nbstore.parallel import threaded
from nbstore.records import Record
from nbstore.storage.transaction import Transaction

_Kept = dict[Part[Any], KeptTerms]
_Answers = dict[Part[Any], Any]
"""The rows of new terms, in bulk; otherwise the sums by document."""

_TERMS_AT_ONCE = 1_000_000
"""Bounds a chunk's rows of terms where every key has one for each class."""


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
    leads: Floats
    all_known: Integers
    has_label: Flags

    @property
    def labels(self) -> list[str]:
        return self.scorer.labels

    def tempering(self, temperature: float) -> Floats:
        given = (each.tolist() for each in (self.known, self.usually_known, self.leads))
        return np.fromiter(map(tempering, repeat(temperature), *given), float)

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
    threads: int,
    *,
    seen: int = 0,
    batch: int = 0,
) -> Iterator[tuple[list[Given], Evidence]]:
    """The evidence of each chunk, from one snapshot.

    `seen` documents came before these, and the whole job is known to have at least `batch`.
    Other threads wait for the database, while this one works on the chunks before and after.
    """
    scorer: Scorer = query(lambda tx, state: state.scorer(tx, options))
    kept: _Kept = {}

    def groups(seen: int) -> Iterator[_Group[Given]]:
        for chunk in chunks:
            seen += len(chunk)
            for piece in _pieces(chunk, scorer):
                yield _Group(scorer, piece, kept, is_bulk=max(seen, batch) > SUMMED_IN_SQL)

    def fetch(group: _Group[Given], tx: Transaction, state: ClassifierState) -> _Answers | None:
        is_current = state.model.revision == group.scorer.state.model.revision
        return group.fetch(tx) if is_current else None

    def start_over(old: _Group[Given], tx: Transaction, state: ClassifierState) -> Any:
        group = _Group(state.scorer(tx, options), old.items, {}, is_bulk=old.is_bulk)
        return group, group.fetch(tx)

    for begun, answer in threaded(lambda b: query(partial(fetch, b)), groups(seen), threads):
        group, rows = begun, answer
        # After a write, the kept terms are of no use, even to a group that was fetched before it.
        if rows is None or begun.kept is not kept:
            group, rows = query(partial(start_over, begun))
            if begun.kept is kept:
                scorer, kept = group.scorer, {}
        sums = [(part.name, part, found) for part, found in group.sums(rows).items()]
        yield group.items, _evidence(group.scorer, len(group.items), sums)


def evidence_by_attribute(
    tx: Transaction,
    state: ClassifierState,
    options: ClassifierOptions,
    items: Sequence[Item],
    *,
    batch: int,
    smoothed_only: bool,
) -> Evidence:
    """With each attribute's terms kept apart and unweighted, for fitting weights to them.

    The items belong to a job of `batch` documents. `smoothed_only` leaves out numbers and pairs,
    which alpha does not change.
    """
    scorer = Scorer(tx, state, options, Tuned())
    records = [Record(state.document(item)) for item in items]
    kept: _Kept = {}
    is_bulk = max(len(records), batch) > SUMMED_IN_SQL

    def sums(part: Part[Any], records: list[Record]) -> Sums:
        pieces = (piece for chunk in in_chunks(records) for piece in _pieces(chunk, scorer, [part]))
        groups = (_Group(scorer, piece, kept, [part], is_bulk=is_bulk) for piece in pieces)
        found = [group.sums(group.fetch(tx))[part] for group in groups]
        return Sums(*map(np.concatenate, zip(*found, strict=True)))

    named = []
    for part in scorer.parts:
        if smoothed_only and not isinstance(part, Text | Categories):
            continue
        if not isinstance(part, Cells):
            named.append((part.name, part, sums(part, records)))
            continue
        for name in part.attribute_weights:
            alone = [Record({name: r.values[name]} if name in r.values else {}) for r in records]
            named.append((name, part, sums(part, alone)))
    return _evidence(scorer, len(records), named)


class _Group(Generic[Given]):
    """Some documents on their way through the database. It adds them up, unless in bulk."""

    def __init__(
        self,
        scorer: Scorer,
        items: list[Given],
        kept: _Kept,
        parts: Sequence[Part[Any]] | None = None,
        *,
        is_bulk: bool,
    ) -> None:
        self.scorer, self.items, self.kept, self.is_bulk = scorer, items, kept, is_bulk
        docs = list(map(scorer.state.document, items))
        self._bags, self._numbered = {}, {}
        for part in parts or scorer.parts:
            if not is_bulk:
                self._bags[part] = list(map(part.bag, docs))
                continue
            if part not in kept or kept[part].is_full:
                kept[part] = KeptTerms(part)
            self._numbered[part] = kept[part], kept[part].number(docs)

    def fetch(self, tx: Transaction) -> _Answers:
        if not self.is_bulk:
            return add_up(tx, self._bags)
        answers = tx.batch([numbered.query for _, numbered in self._numbered.values()])
        return dict(zip(self._numbered, answers, strict=True))

    def sums(self, answers: _Answers) -> dict[Part[Any], Sums]:
        if not self.is_bulk:
            return {part: self._as_arrays(part, answers.get(part, {})) for part in self._bags}
        return {
            part: terms.add_up(numbered, answers[part])
            for part, (terms, numbered) in self._numbered.items()
        }

    def _as_arrays(self, part: Part[Any], by_document: dict[int, Sum]) -> Sums:
        bags = self._bags[part]
        shape = len(bags), len(part.places)
        keys = np.array(list(map(len, bags)), np.int64)
        sums = Sums(
            np.zeros(shape), np.zeros(shape), np.zeros_like(keys), keys, np.zeros(len(bags), bool)
        )
        for doc, found in by_document.items():
            sums.scores[doc], sums.zeros[doc] = found.scores, found.zeros or 0
            sums.known[doc], sums.is_recognised[doc] = found.known, found.is_recognised
        return sums


def _evidence(scorer: Scorer, size: int, sums: list[tuple[str, Part[Any], Sums]]) -> Evidence:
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
    leads = np.full(size, USUAL_LEAD)
    if scorer.method and len(scorer.labels) > 1:
        texts = (found.scores for _, part, found in sums if isinstance(part, Text))
        ordered = np.partition(sum(texts, priors), -2)
        leads = ordered[:, -1] - ordered[:, -2]
    return Evidence(
        scorer, priors, terms, tempered, zeros, known, usually_known, leads, all_known, has_label
    )


def _pieces(
    chunk: list[Given], scorer: Scorer, parts: Sequence[Part[Any]] | None = None
) -> Iterator[list[Given]]:
    """A chunk in pieces whose terms fit in memory, however many classes there are."""
    keys = 1 + sum(part.most_values for part in parts or scorer.parts)
    size = max(1, _TERMS_AT_ONCE // (keys * len(scorer.labels)))
    return (chunk[start : start + size] for start in range(0, len(chunk) or 1, size))
