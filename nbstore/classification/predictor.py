"""Answers queries, singly or as a stream."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

from nbstore.classification.decision import Question, predict
from nbstore.classification.results import Prediction
from nbstore.classification.scorer import ClassifierState
from nbstore.classification.settings import ClassifierOptions
from nbstore.parallel import chunked, threaded
from nbstore.reading import Columns, Query, query_values
from nbstore.records import Record
from nbstore.storage.transaction import Transaction

Input = str | Mapping[str, Any]
"""A text, or values by attribute."""

Item = TypeVar("Item", bound=Input | Query | Record)

_CHUNK_RECORDS = 1000
_CHUNK_CHARACTERS = 1_500_000


@dataclass(frozen=True)
class Predictor:
    snapshot: Callable[[], AbstractContextManager[tuple[Transaction, ClassifierState]]]

    def state(self) -> ClassifierState:
        with self.snapshot() as (_, state):
            state.require_records()
            return state

    def predict(
        self, items: Sequence[Item], options: ClassifierOptions, question: Question
    ) -> list[Prediction]:
        with self.snapshot() as (tx, state):
            scorer = state.scorer(tx, options)
            return predict(tx, scorer, [_values(item, state.columns) for item in items], question)

    def stream(
        self, items: Iterable[Item], options: ClassifierOptions, question: Question, jobs: int
    ) -> Iterator[tuple[Item, Prediction]]:
        def work(chunk: list[Item]) -> list[Prediction]:
            return self.predict(chunk, options, question)

        for chunk, answers in threaded(work, in_chunks(items), jobs):
            yield from zip(chunk, answers, strict=True)


def in_chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    return chunked(items, _CHUNK_RECORDS, _size, _CHUNK_CHARACTERS)


def _values(item: Input | Query | Record, columns: Columns) -> Mapping[str, str]:
    if isinstance(item, Query):
        item = item.record
    return item.values if isinstance(item, Record) else query_values(item, columns)


def _size(item: Input | Query | Record) -> int:
    if isinstance(item, Query):
        item = item.record
    if isinstance(item, Record):
        return sum(map(len, item.values.values()))
    return len(str(item))
