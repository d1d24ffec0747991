"""Puts questions to a stored classifier. This is all that `Classifier` and measuring ask with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from nbstore.classification.arithmetic import Arithmetic
from nbstore.classification.evidence import Evidence
from nbstore.classification.explaining import Explainer
from nbstore.classification.parts import add_in_sql, counted_bags
from nbstore.classification.results import Prediction
from nbstore.classification.scoring import ClassifierState, Item, Question, Scorer
from nbstore.classification.settings import ClassifierOptions
from nbstore.classification.tagging import TagExplainer, evidence_of
from nbstore.ingestion.writer import Writer
from nbstore.model import Model
from nbstore.parallel import chunked
from nbstore.reading import Query
from nbstore.records import Record
from nbstore.storage.database import Database
from nbstore.storage.models import Settings
from nbstore.storage.transaction import Transaction

if TYPE_CHECKING:
    from nbstore.classification.batches import Verdicts

Given = TypeVar("Given", bound=Item)
Result = TypeVar("Result")

SUMMED_IN_SQL = 10
"""The first documents that are asked of a revision. Keeping their terms would seldom pay."""

_LARGE_BATCH = 300
"""From so many documents on, arrays pay for the import of NumPy."""

_CHUNK, _CHUNK_CHARACTERS = 1000, 4_000_000
_CORES = 2
"""One runs Python and the other SQL. More would mostly wait for the first."""

_ONE_DOCUMENT = Arithmetic()


@dataclass
class Predictor:
    """A model, under some options."""

    _model: Model[ClassifierState]
    options: ClassifierOptions

    def snapshot(self) -> AbstractContextManager[tuple[Transaction, ClassifierState]]:
        return self._model._snapshot()

    def writer(self, merge_settings: Callable[[Settings], Settings] | None = None) -> Writer:
        return self._model._writer(merge_settings)

    def state(self) -> ClassifierState:
        with self.snapshot() as (_, state):
            state.require_records()
            return state

    def new_in(self, database: Database) -> Predictor:
        """A model of the same name in another database, under no options."""
        return Predictor(type(self._model)(database, self._model.name), ClassifierOptions())

    def predict(self, item: Item, question: Question) -> Prediction:
        return self.query(partial(_predict, [item], question))[0]

    def answers(
        self, items: Iterable[Given], question: Question, jobs: int | None = None
    ) -> Iterator[tuple[Given, Prediction]]:
        chunks, seen = in_chunks(items), 0
        for chunk in chunks:
            seen += len(chunk)
            if question.wants_explanation or seen < _LARGE_BATCH:
                yield from zip(chunk, self.query(partial(_predict, chunk, question)), strict=True)
                continue
            for piece, evidence in self._stream(chain([chunk], chunks), jobs):
                yield from zip(piece, evidence.predictions(question), strict=True)

    def verdicts(
        self, items: Iterable[Given], jobs: int | None = None
    ) -> Iterator[tuple[list[Given], Verdicts]]:
        from nbstore.classification.batches import Verdicts

        return ((piece, Verdicts.of(each)) for piece, each in self.evidence(items, jobs))

    def evidence(
        self, items: Iterable[Given], jobs: int | None
    ) -> Iterator[tuple[list[Given], Evidence]]:
        return self._stream(in_chunks(items), jobs)

    def query(self, work: Callable[[Transaction, Scorer], Result]) -> Result:
        return self._model._query(lambda tx, state: work(tx, state.scorer(tx, self.options)))

    def _stream(
        self, chunks: Iterator[list[Given]], jobs: int | None
    ) -> Iterator[tuple[list[Given], Evidence]]:
        from nbstore.classification.batches import stream

        database, cores = self._model._database, jobs or _CORES
        if cores < 2 or not database.allows_threads:
            return stream(self.query, chunks, 0)
        # SQLite works in the helping threads, and so shares the cores with this one.
        return stream(self.query, chunks, cores if database.is_remote else cores - 1)


def _predict(
    items: Sequence[Item], question: Question, tx: Transaction, scorer: Scorer
) -> list[Prediction]:
    """Chooses the way to the sums. What follows them is the same for both."""
    if len(items) > (most := scorer.most_documents):
        pieces = chunked(items, most)
        return [answer for piece in pieces for answer in _predict(piece, question, tx, scorer)]
    docs, explainer = list(map(scorer.state.document, items)), None
    scorer.documents += len(docs)
    if question.wants_explanation or scorer.documents <= SUMMED_IN_SQL:
        bags = {part: counted_bags(part, docs) for part in scorer.parts}
        sums = add_in_sql(tx, bags)
        if question.wants_explanation:
            kind = TagExplainer if scorer.state.columns.tags else Explainer
            explainer = kind(tx, scorer, bags, question)
    else:
        sums = scorer.kept.add_up(tx, scorer.parts, docs)
    found = [
        evidence_of(scorer, [s.of(at) for s in sums], _ONE_DOCUMENT) for at in range(len(docs))
    ]
    if wholes := scorer.wholes:
        texts = [wholes.text(doc, each.unknown) for doc, each in zip(docs, found, strict=True)]
        rows = wholes.look_up(tx, texts) if any(texts) else ()
        for each, taught in zip(found, rows, strict=False):
            each.taught = taught if taught[-1] < 1 else None
    predictions = []
    for number, (item, evidence) in enumerate(zip(items, found, strict=True)):
        predictions += evidence.predictions(question)
        if explainer:
            predictions[-1].explanation = explainer.explain(number, item, docs[number], evidence)
    return predictions


def in_chunks(items: Iterable[Given]) -> Iterator[list[Given]]:
    return chunked(items, _CHUNK, _characters, _CHUNK_CHARACTERS)


def _characters(item: Item) -> int:
    item = item.record if isinstance(item, Query) else item
    return sum(map(len, item.values.values())) if isinstance(item, Record) else len(str(item))
