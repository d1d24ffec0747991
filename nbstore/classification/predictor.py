"""Puts questions to a stored classifier. This is all that `Classifier` and measuring ask with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from nbstore.classification.arithmetic import Arithmetic
from nbstore.classification.evidence import Evidence
from nbstore.classification.explaining import Explainer
from nbstore.classification.parts import Document, Sums, add_in_sql
from nbstore.classification.results import Prediction
from nbstore.classification.scoring import ClassifierState, Item, Question, Scorer
from nbstore.classification.settings import ClassifierOptions
from nbstore.model import Model
from nbstore.parallel import chunked, threaded
from nbstore.reading import Query
from nbstore.records import Record
from nbstore.storage.database import Database
from nbstore.storage.models import Settings
from nbstore.storage.transaction import Transaction

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from numpy.typing import NDArray

    from nbstore.ingestion.writer import Writer

Given = TypeVar("Given", bound=Item)
Result = TypeVar("Result")

SUMMED_IN_SQL = 10
"""The first documents that are asked of a revision. Keeping their terms would seldom pay."""

_MANY_QUERIES, _MANY_CELLS, _CELLS_OF_A_DOCUMENT = 50, 50_000, 100
"""Past either, importing NumPy pays. A document has a cell for each class besides."""

_FEW_CELLS = 5
"""Calling NumPy takes longer than adding up so few scores."""

_CHUNK, _CHUNK_CHARACTERS = 1000, 1_000_000
_THREADS = 2
"""More would mostly wait for the one that runs Python."""

_ONE_DOCUMENT = Arithmetic()


class Verdicts(NamedTuple):
    """What `classify` would answer before any threshold, with a row for each document."""

    labels: list[str]
    probabilities: NDArray[Any]
    best: NDArray[Any]
    """The column of each document's likeliest class."""
    answered: NDArray[Any]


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
        return self._query(partial(_predict, question), [item])[0]

    def answers(
        self, items: Iterable[Given], question: Question, jobs: int | None = None
    ) -> Iterator[tuple[Given, Prediction]]:
        for chunk, predictions in self._stream(partial(_predict, question), items, jobs):
            yield from zip(chunk, predictions, strict=True)

    def verdicts(
        self, items: Iterable[Given], jobs: int | None = None
    ) -> Iterator[tuple[list[Given], Verdicts]]:
        return self._stream(_verdicts, items, jobs)

    def _query(self, work: Callable[..., Result], items: Sequence[Item]) -> Result:
        return self._model._query(lambda tx, state: work(tx, state.scorer(tx, self.options), items))

    def _stream(
        self, work: Callable[..., Result], items: Iterable[Given], jobs: int | None
    ) -> Iterator[tuple[list[Given], Result]]:
        """Each chunk is answered from one snapshot. While one thread is in SQL, another goes on."""

        def begin(tx: Transaction, scorer: Scorer, chunk: list[Given]) -> tuple[int, Result]:
            return scorer.most_documents, work(tx, scorer, chunk[: scorer.most_documents])

        # The first brings in the commonest features, which all threads would ask for at once.
        chunks = in_chunks(items)
        size, result = self._query(begin, first := next(chunks))
        yield first[:size], result
        rest = chain([first[size:]], chunks)
        pieces = (chunk[at : at + size] for chunk in rest for at in range(0, len(chunk), size))
        threads = (jobs or _THREADS) if self._model._database.allows_threads else 1
        yield from threaded(partial(self._query, work), pieces, threads)


def in_chunks(items: Iterable[Given], most: int = _CHUNK) -> Iterator[list[Given]]:
    return chunked(items, min(most, _CHUNK), _characters, _CHUNK_CHARACTERS)


def _characters(item: Item) -> int:
    item = item.record if isinstance(item, Query) else item
    return sum(map(len, item.values.values())) if isinstance(item, Record) else len(str(item))


def _predict(
    question: Question, tx: Transaction, scorer: Scorer, items: Sequence[Item]
) -> list[Prediction]:
    """Chooses the way to the sums. What follows them is the same for both."""
    docs = list(map(scorer.state.document, items))
    priors = scorer.wanted_priors(question.priors) if question.priors else None
    scorer.queries += 1
    scorer.documents += len(docs)
    cells, explainer = len(scorer.labels) + _CELLS_OF_A_DOCUMENT, None
    if question.wants_explanation or scorer.documents <= SUMMED_IN_SQL:
        bags = {part: list(map(part.stored_bag, docs)) for part in scorer.parts}
        sums = add_in_sql(tx, bags)
        explainer = Explainer(tx, scorer, bags, question) if question.wants_explanation else None
    elif len(docs) * cells > _MANY_CELLS:
        return _evidence_of_many(tx, scorer, docs).predictions(question, priors)
    else:
        is_busy = scorer.queries > _MANY_QUERIES or scorer.documents * cells > _MANY_CELLS
        is_small = len(docs) * len(scorer.labels) < _FEW_CELLS
        add_terms = _add_with_numpy if is_busy and not is_small else Arithmetic.add_terms
        sums = scorer.kept.add_up(tx, scorer.parts, docs, add_terms)

    predictions = []
    for number, item in enumerate(items):
        evidence = Evidence.of(scorer, [each.of(number) for each in sums], _ONE_DOCUMENT)
        predictions += evidence.predictions(question, priors)
        if explainer:
            explanation = explainer.explain(number, item, docs[number], evidence, priors)
            predictions[-1].explanation = explanation
    return predictions


def _add_with_numpy(documents: Iterable[bytes], width: int) -> Any:
    from nbstore.classification.arrays import Arrays

    return Arrays.add_terms(documents, width).tolist()


def _evidence_of_many(tx: Transaction, scorer: Scorer, docs: Sequence[Document]) -> Evidence:
    from nbstore.classification.arrays import Arrays, transposed

    sums = scorer.kept.add_up(tx, scorer.parts, docs, Arrays.add_terms)
    columns = [Sums(each.name, each.part, *map(transposed, each[2:])) for each in sums]
    return Evidence.of(scorer, columns, Arrays(len(docs)))


def _verdicts(tx: Transaction, scorer: Scorer, items: Sequence[Item]) -> Verdicts:
    from nbstore.classification.arrays import transposed

    evidence = _evidence_of_many(tx, scorer, list(map(scorer.state.document, items)))
    scores, zeros = evidence.outcome(None)
    probabilities = transposed(evidence.probabilities(scores, zeros))
    [best] = evidence.ranking(scores, zeros, 1)
    answered = evidence.is_recognised & probabilities.any(axis=1)
    return Verdicts(scorer.labels, probabilities, best, answered)
