"""Scores many documents a piece at a time, each piece from one snapshot."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nbstore.classification.arithmetic import Arithmetic, ByClass, Value
from nbstore.classification.evidence import Evidence
from nbstore.classification.parts import Part
from nbstore.classification.scoring import Scorer
from nbstore.classification.tagging import evidence_of
from nbstore.classification.term_arrays import Batch, TermArrays
from nbstore.parallel import in_order
from nbstore.storage.transaction import Transaction

_AHEAD = 8
"""The first pieces keep the database busy for long, as all their keys are new."""


class Arrays(Arithmetic):
    """The arithmetic of many documents at once."""

    exp = staticmethod(np.exp)
    log = staticmethod(np.log)
    rounded = staticmethod(np.round)
    greatest = staticmethod(partial(np.max, axis=0))
    least = staticmethod(partial(np.min, axis=0))
    ascending = staticmethod(partial(np.sort, axis=0))
    where: Any = staticmethod(np.where)
    at_most: Any = staticmethod(np.minimum)

    def __init__(self, documents: int) -> None:
        self.zero = np.zeros(documents, np.int64)

    @staticmethod
    def ranking(scores: ByClass, zeros: ByClass | None, top: int | None) -> Value:
        if top == 1 and not zeros:
            return np.argmax(scores, axis=0, keepdims=True)
        keys: Any = [np.negative(scores), zeros] if zeros else [np.negative(scores)]
        return np.lexsort(keys, axis=0)[:top]

    @staticmethod
    def by_document(values: Value) -> Any:
        return transposed(values).tolist()


def transposed(values: Value) -> NDArray[Any]:
    """From a row for each document to a row for each class, or back."""
    return np.ascontiguousarray(np.transpose(values))


class Verdicts(NamedTuple):
    """What `classify` would answer before any threshold, with a row for each document."""

    labels: list[str]
    probabilities: NDArray[Any]
    best: NDArray[Any]
    """The column of each document's likeliest class."""
    answered: NDArray[Any]

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        scores, zeros = evidence.outcome(None)
        probabilities = transposed(evidence.probabilities(scores, zeros))
        [best] = evidence.ranking(scores, zeros, 1)
        answered = evidence.is_recognised & probabilities.any(axis=1)
        return cls(evidence.scorer.labels, probabilities, best, answered)


class _Piece:
    def __init__(self, scorer: Scorer, items: list[Any], kept: dict[Part[Any], TermArrays]) -> None:
        self.scorer, self.items, self.kept = scorer, items, kept
        self.docs = docs = list(map(scorer.state.document, items))
        for part in scorer.parts:
            if part not in kept:  # taken, so that no other job adds to it
                kept[part] = scorer.spare_arrays.pop(part, None) or TermArrays(part)
            if kept[part].is_full:
                kept[part] = TermArrays(part)
        self.batches = [Batch(kept[part], docs) for part in scorer.parts]

        self.rows: list[Any] | None = None

    def fetch(self, tx: Transaction, scorer: Scorer) -> Self:
        """Leaves no rows if the model has changed."""
        self.rows = None
        if scorer.state.model.revision == self.scorer.state.model.revision:
            self.rows = tx.batch([each.query() for each in self.batches])
        return self

    def added_up(self, query: Callable[..., Any]) -> tuple[list[Any], Evidence]:
        sums = list(map(Batch.add_up, self.batches, self.rows or ()))
        evidence = evidence_of(self.scorer, sums, Arrays(len(self.items)))
        wholes = self.scorer.wholes
        texts = list(map(wholes.text, self.docs, evidence.unknown.tolist())) if wholes else []

        def with_wholes(tx: Transaction, now: Scorer) -> tuple[list[Any], Evidence]:
            if now.state.model.revision != self.scorer.state.model.revision:
                again = _Piece(now, self.items, {}).fetch(tx, now)
                return again.added_up(lambda work: work(tx, now))
            if rows := wholes and wholes.look_up(tx, texts):
                evidence.taught = list(transposed(rows))
            return self.items, evidence

        return query(with_wholes) if any(texts) else (self.items, evidence)


def stream(
    query: Callable[[Callable[[Transaction, Scorer], Any]], Any],
    chunks: Iterator[list[Any]],
    helpers: int,
) -> Iterator[tuple[list[Any], Evidence]]:
    """Helping threads wait for the database, while this one works on the pieces around."""

    def alone(items: list[Any], tx: Transaction, current: Scorer) -> _Piece:
        return _Piece(current, items, {}).fetch(tx, current)

    ahead = list(islice(chunks, 2 if helpers else 1))
    first = ahead.pop() if len(ahead) == 1 else []  # a lone chunk needs no other thread
    latest: _Piece = query(lambda tx, scorer: alone(first[: scorer.most_documents], tx, scorer))
    scorer, kept, size = latest.scorer, latest.kept, latest.scorer.most_documents
    yield latest.added_up(query)

    rest = chain([first[size:]], ahead, chunks)
    slices = (chunk[at : at + size] for chunk in rest for at in range(0, len(chunk), size))
    for begun in _fetched(query, (_Piece(scorer, each, kept) for each in slices), helpers):
        # After a write, the kept terms are of no use, even to a piece that was fetched before it.
        is_stale = begun.rows is None or begun.kept is not kept
        latest = query(partial(alone, begun.items)) if is_stale else begun
        if is_stale and begun.kept is kept:
            scorer, kept = latest.scorer, latest.kept
        yield latest.added_up(query)
    scorer.spare_arrays.update(kept)


def _fetched(query: Callable[..., Any], pieces: Iterator[_Piece], helpers: int) -> Iterator[_Piece]:
    if not helpers:
        yield from (query(piece.fetch) for piece in pieces)
        return
    with ThreadPoolExecutor(helpers) as others:
        done = in_order(pieces, lambda p: others.submit(copy_context().run, query, p.fetch), _AHEAD)
        with closing(done):
            yield from (piece for piece, _ in done)
