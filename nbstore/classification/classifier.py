"""The public face of a classifier. What a query does not need is imported where it is used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from nbstore.classification import counts
from nbstore.classification.decision import PLAIN_QUESTION, Question
from nbstore.classification.predictor import Input, Predictor
from nbstore.classification.results import Prediction
from nbstore.classification.scorer import ClassifierState
from nbstore.classification.settings import (
    DEFAULT_METHOD,
    DEFAULT_SMOOTHING,
    ClassifierOptions,
    merge_settings,
    without_smoothing,
)
from nbstore.errors import InputError
from nbstore.model import Model
from nbstore.reading import (
    Columns,
    ReadOptions,
    Source,
    memory_source,
    open_sources,
    read_queries,
)
from nbstore.text import clean_name

if TYPE_CHECKING:
    from nbstore.classification.evaluation import Evaluation
    from nbstore.classification.learning import Feeds
    from nbstore.classification.measuring import Measurer
    from nbstore.classification.telling import TellingFeature
    from nbstore.classification.tuning import Tuning
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import PathLike
    from nbstore.ingestion.plan import IfChanged
    from nbstore.ingestion.report import Forgotten, Ingested
    from nbstore.storage.database import Database
    from nbstore.storage.models import ModelRow
    from nbstore.storage.transaction import Transaction


class Classifier(Model[ClassifierState]):
    """Its options are stored by an ingestion, and override the stored ones in its queries."""

    counts = counts.ClassCounts()

    def __init__(self, database: Database, name: str, **options: Any) -> None:
        super().__init__(database, name)
        self.options = ClassifierOptions.given(options)
        self._predictor = Predictor(self._snapshot)

    # Learning

    def ingest(
        self, records: Iterable[Any], *, columns: Columns | None = None, pace: Pace | None = None
    ) -> Ingested:
        """Learn `(text or mapping, label)` pairs or `Example`s, all of them or none."""
        return self._feeds(columns).ingest([memory_source(records)], pace)

    def ingest_files(
        self,
        *paths: PathLike,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
        if_changed: IfChanged = "refuse",
        pace: Pace | None = None,
    ) -> Ingested:
        """Learn what files and folders hold that has not been counted yet."""
        return self._feeds(columns).ingest(_sources(paths, reading), pace, if_changed)

    def forget(self, records: Iterable[Any]) -> Forgotten:
        """Subtract what `ingest` added for the same records, all of them or none."""
        return self._feeds(None).forget(memory_source(records))

    def forget_files(
        self, *paths: PathLike, columns: Columns | None = None, reading: ReadOptions | None = None
    ) -> Forgotten:
        """Subtract what files and folders added. Standard input, `-`, is read and subtracted."""
        if paths == ("-",):
            return self._feeds(columns).forget(*_sources(paths, reading))
        return self._feeds(columns).forget_paths(paths)

    def forget_ids(self, *ids: str | int) -> Forgotten:
        from nbstore.ingestion import identified
        from nbstore.ingestion.report import Forgotten

        with self._writer().open() as change:
            receipts = identified.find(change, [clean_name(str(each), "id") for each in ids])
            return Forgotten(identified.forget(change, receipts))

    def relabel(self, record_id: str | int, label: str) -> None:
        """Move a record to another class, until its source changes its own label for it."""
        from nbstore.ingestion import identified

        record_id, label = clean_name(str(record_id), "id"), clean_name(str(label), "label")
        with self._writer().open() as change:
            identified.relabel(change, record_id, label)

    def configure(
        self, *, reset: bool = False, rename_labels: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        """Store options, and merge each old label into a new one, for later input too.

        `reset` first returns the smoother, the alphas and the temperature to their defaults.
        """
        asked = ClassifierOptions.given(options)
        with self._writer().open() as change:
            stored = without_smoothing(change.model.settings) if reset else change.model.settings
            change.save_settings(merge_settings(asked, Columns(), stored))
            counts.rename_labels(change, rename_labels or {})

    # Asking

    def classify(self, query: Input, **options: Any) -> Prediction:
        """The options are the fields of `Question` and of `ClassifierOptions`."""
        return self._predictor.predict([query], *self._split(options))[0]

    def classify_many(
        self, queries: Iterable[Input], *, jobs: int = 1, **options: Any
    ) -> Iterator[Prediction]:
        """Stream predictions in order, each thousand or so from one snapshot."""
        if isinstance(queries, str | Mapping):
            raise InputError("That is one query; give it to classify, or put it in a list.")
        if type(queries).__name__ == "DataFrame":  # which would yield its columns' names
            raise InputError('Give the rows of a data frame, as in df.to_dict("records").')
        return (
            answer for _, answer in self._predictor.stream(queries, *self._split(options), jobs)
        )

    def classify_files(
        self,
        *paths: PathLike,
        text: str | None = None,
        reading: ReadOptions | None = None,
        jobs: int = 1,
        **options: Any,
    ) -> Iterator[Prediction]:
        """Stream a prediction for each row or document, with its id and cells.

        `text` names the column that holds the text, where the model knows it by another name.
        """
        columns = self.columns()
        sources = _sources(paths, reading)
        queries = (query for source in sources for query in read_queries(source, columns, text))
        for query, answer in self._predictor.stream(queries, *self._split(options), jobs):
            answer.id, answer.cells = query.record.id, query.cells
            yield answer

    def columns(self) -> Columns:
        """The stored roles of columns, and kinds of attributes."""
        return self._predictor.state().columns

    def features(self, top: int = 10) -> list[TellingFeature]:
        """The most telling features of each class. This reads the whole model."""
        from nbstore.classification.telling import telling_features

        with self._snapshot() as (tx, state):
            return telling_features(tx, state, top)

    def categories(self, most: int = 100) -> dict[str, list[str]]:
        """The values of each category that has at most so many, as a form would offer them."""
        from nbstore.storage.class_scan import category_values

        with self._snapshot() as (tx, state):
            sizes = state.outline.attributes
            names = [name for name in state.attributes("category") if sizes[name].features <= most]
            found = category_values(tx, state.model, names) if names else {}
        return {name: sorted(values) for name, values in found.items()}

    def describe(self) -> dict[str, Any]:
        with self._snapshot() as (_, state):
            outline, settings = state.outline, state.model.settings
        features = {name: each.features for name, each in outline.attributes.items()}
        return {
            "name": self.name,
            "kind": self.counts.kind,
            "records": outline.records,
            "method": DEFAULT_METHOD,
            "smoothing": DEFAULT_SMOOTHING,
            **ClassifierOptions.stored(settings).as_dict(),
            "classes": {label: each.records for label, each in outline.classes.items()},
            "attributes": dict(state.columns.attributes),
            "features": sum(features.values()),
            "inferred": list(state.columns.inferred),
            "ignored": list(state.columns.ignored),
            "aliases": settings.get("aliases", {}),
        }

    # Measuring

    def evaluate(self, records: Iterable[Any], *, jobs: int = 1) -> Evaluation:
        """Score the model on labelled records, as `ingest` takes them."""
        return self._measurer(None).evaluate([memory_source(records)], jobs)

    def evaluate_files(
        self,
        *paths: PathLike,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
        folds: int | None = None,
        jobs: int = 1,
    ) -> Evaluation:
        """Score the model or, with `folds`, cross-validate its settings on the files alone."""
        measurer, sources = self._measurer(columns), _sources(paths, reading)
        if folds is None:
            return measurer.evaluate(sources, jobs)
        return measurer.cross_validate(sources, folds, jobs)

    def tune(self, records: Iterable[Any]) -> Tuning:
        """Fit alpha and the temperature to records that the model has not seen, and store them."""
        return self._measurer(None).tune([memory_source(records)])

    def tune_files(
        self, *paths: PathLike, columns: Columns | None = None, reading: ReadOptions | None = None
    ) -> Tuning:
        """Likewise. Of a file that was ingested, a fifth is held out of a copy of the model."""
        return self._measurer(columns).tune(_sources(paths, reading))

    def _measurer(self, columns: Columns | None) -> Measurer:
        from nbstore.classification.measuring import Measurer

        return Measurer(self._feeds(columns), self._predictor)

    def _feeds(self, columns: Columns | None) -> Feeds:
        from nbstore.classification.learning import Feeds

        return Feeds(self._writer(), self.options, columns or Columns())

    def _read_state(self, tx: Transaction, model: ModelRow) -> ClassifierState:
        return ClassifierState.read(tx, model)

    def _split(self, options: dict[str, Any]) -> tuple[ClassifierOptions, Question]:
        if not options:
            return self.options, PLAIN_QUESTION
        of_question = {name: options[name] for name in options.keys() & Question.__annotations__}
        rest = {name: value for name, value in options.items() if name not in of_question}
        return ClassifierOptions.given(rest).over(self.options), Question(**of_question)


def _sources(paths: Iterable[PathLike], reading: ReadOptions | None) -> list[Source]:
    return open_sources(paths, reading or ReadOptions())
