"""The public face of a classifier. What a query does not need is imported where it is used."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from nbstore import tags
from nbstore.classification import learning
from nbstore.classification.predictor import Predictor
from nbstore.classification.results import Prediction, TopFeature
from nbstore.classification.scoring import ClassifierState, Input, Question
from nbstore.classification.settings import (
    DEFAULT_METHOD,
    DEFAULT_SMOOTHING,
    ClassifierOptions,
    QuerySettings,
    ScoringSettings,
    Tuned,
    check_keywords,
    merge_settings,
    without_scoring,
)
from nbstore.errors import InputError
from nbstore.model import Model
from nbstore.reading import (
    Columns,
    ReadOptions,
    Source,
    id_spellings,
    memory_source,
    open_sources,
    read_queries,
)
from nbstore.tables import Table, only_files, only_table

if TYPE_CHECKING:
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import Forgotten, IfChanged, Ingested, PathLike
    from nbstore.measuring.evaluation import Evaluation
    from nbstore.measuring.review import Review
    from nbstore.measuring.tuning import Tuning
    from nbstore.storage.database import Database
    from nbstore.storage.models import ModelRow
    from nbstore.storage.transaction import Transaction
    from nbstore.tables.source import TableSource

_PLAIN_QUESTION = Question()


class Classifier(Model[ClassifierState]):
    """Learns labelled texts or records, and says which label a new one should have.

    `Store.classifier` makes one. The settings given there override the stored ones in its
    queries, and are stored when it ingests.

    >>> import nbstore
    >>> with nbstore.connect(":memory:") as store:
    ...     inbox = store.classifier("inbox")
    ...     report = inbox.ingest([("win a prize", "spam"), ("lunch at noon?", "ham")])
    ...     inbox.classify("a prize").label
    'spam'
    """

    counts = learning.ClassCounts()

    def __init__(
        self,
        database: Database,
        name: str,
        options: ClassifierOptions | None = None,
        has_tags: bool = False,
    ) -> None:
        super().__init__(database, name)
        self.options = options or ClassifierOptions()
        self._has_tags = has_tags

    # Learning

    def ingest(
        self,
        records: Iterable[Any] | Table,
        *,
        columns: Columns | None = None,
        pace: Pace | None = None,
    ) -> Ingested:
        """Learn records: all of them or, after an error, none.

        Args:
            records: `(text or mapping, label)` pairs, or `Example`s, which may have ids.
                Or a `Table`, which the model then follows, a batch at a time.
            columns: The kinds of attributes, where they should not be inferred.
            pace: How to divide the work among processes.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     store.classifier().ingest([({"payee": "Grocer", "amount": 35.2}, "food")]).added
        1
        """
        from nbstore.ingestion.pipeline import ingest_sources

        if isinstance(records, Table):
            return self.ingest_files(records, columns=columns, pace=pace)
        feeds = learning.feeds(self._writer(), self.options, self._stated(columns))
        return ingest_sources(feeds, [memory_source(records)], pace, "refuse")

    def ingest_files(
        self,
        *paths: PathLike | BinaryIO | Table,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
        if_changed: IfChanged = "refuse",
        pace: Pace | None = None,
    ) -> Ingested:
        """Learn what files and folders hold that has not been counted yet.

        Args:
            paths: Files and folders, "-" for standard input, or one `Table`.
            columns: The roles of columns, where they should not be inferred.
            reading: The format, the encoding, one label for all, and the like.
            if_changed: What to do with a known file that has been edited, or with a table
                that may be one of those known.
            pace: How to divide the work among processes.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("mail.csv").write_text("text,label\\nwin a prize,spam\\n")
        >>> with nbstore.connect(":memory:") as store:
        ...     [store.classifier().ingest_files("mail.csv").added for _ in range(2)]
        [1, 0]
        """
        from nbstore.ingestion.pipeline import ingest_sources

        feeds = learning.feeds(self._writer(), self.options, self._stated(columns))
        if table := only_table(paths):
            from nbstore.tables.sync import sync

            return sync(feeds, self._open_table(table, reading, columns), pace, if_changed)
        return ingest_sources(feeds, self._sources(paths, reading), pace, if_changed)

    def forget(self, records: Iterable[Any] | Table) -> Forgotten:
        """Subtract what `ingest` added for the same records, or a `Table`: all of them or none.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([("win", "spam"), ("lunch", "ham")])
        ...     store.classifier().forget([("win", "spam")]).forgotten
        1
        """
        from nbstore.ingestion.forget import forget_feed

        if isinstance(records, Table):
            return self.forget_files(records)
        return forget_feed(learning.feed_to_forget(self._writer(), memory_source(records), None))

    def forget_files(
        self,
        *paths: PathLike | BinaryIO | Table,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
    ) -> Forgotten:
        """Subtract what files and folders added, though they may have been deleted since.

        Args:
            paths: Files and folders that were ingested. An open file, or "-", is read instead.
            columns: The roles of the columns of standard input.
            reading: How to read standard input.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("mail.csv").write_text("text,label\\nwin a prize,spam\\n")
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest_files("mail.csv")
        ...     store.classifier().forget_files("mail.csv").forgotten
        1
        """
        if table := only_table(paths):
            from nbstore.tables.sync import forget

            return forget(self._writer(), table)
        return learning.forget_files(self._writer(), only_files(paths), columns, reading)

    def forget_ids(self, *ids: str | int | tuple[str | int, ...]) -> Forgotten:
        """Subtract the records that have these ids.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([nbstore.Example("win", "spam", id=7)])
        ...     store.classifier().forget_ids(7).forgotten
        1
        """
        from nbstore.ingestion.forget import forget_ids

        return forget_ids(self._writer(), [id_spellings(each) for each in ids])

    def relabel(
        self, record_id: str | int | tuple[str | int, ...], label: str | int | Collection[str | int]
    ) -> None:
        """Give a record another label, or list of tags, until its source changes its own.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([nbstore.Example("lunch", "spam", id=7)])
        ...     store.classifier().relabel(7, "ham")
        ...     store.classifier().describe()["classes"]
        {'ham': 1}
        """
        learning.relabel(self._writer(), record_id, label)

    def labels_of(self, *ids: str) -> dict[str, str | list[str]]:
        """The label, or the tags, under which each record counts. Unknown ids are left out.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([nbstore.Example("lunch", "ham", id="m1")])
        ...     store.classifier().labels_of("m1", "m2")
        {'m1': 'ham'}
        """
        from nbstore.ingestion.ids import counted_receipt

        with self._writer().reading() as model:
            histories = model.versions.histories(ids) if model else {}
        found = {id: counted_receipt(history)[1] for id, history in histories.items()}
        return {id: tags.split(each) if tags.is_set(each) else each for id, each in found.items()}

    def configure(
        self,
        *,
        reset: bool = False,
        rename_labels: Mapping[str, str] | None = None,
        **settings: Unpack[ScoringSettings],
    ) -> None:
        """Store settings for every later query. They replace those given to `Store.classifier`.

        Args:
            reset: First return all but the method to its default, and drop what `tune` fitted.
            rename_labels: Merges each old label into a new one, in later input too.
            method, smoothing, alpha, prior_alpha, temperature, numbers, threshold:
                As in `classify`.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     inbox = store.classifier()
        ...     report = inbox.ingest([("win a prize", "junk"), ("lunch at noon?", "ham")])
        ...     inbox.configure(threshold=0.6, rename_labels={"junk": "spam"})
        ...     inbox.classify("a prize").label
        'spam'
        """
        check_keywords(settings, ScoringSettings)
        asked = ClassifierOptions(**settings)
        with self._writer().open() as change:
            stored = without_scoring(change.model.settings) if reset else change.model.settings
            change.save_settings(merge_settings(asked, Columns(), stored))
            if rename_labels:
                labels = ClassifierState.read(change.tx, change.model).totals.classes
                learning.rename_labels(change, rename_labels)
                tuned = Tuned.stored(change.model.settings).renamed(rename_labels, labels)
                change.save_settings(tuned.stored_in(change.model.settings))
        if reset:
            self.options = ClassifierOptions.stored(without_scoring(self.options.as_dict()))
        self.options = self.options.giving_way_to(asked)

    def _store_settings(self, options: ClassifierOptions, tuned: Tuned) -> None:
        """Store what `tune` found, in place of what it found before."""
        with self._writer().open() as change:
            settings = merge_settings(options, Columns(), change.model.settings)
            change.save_settings(tuned.stored_in(settings))
        self.options = self.options.giving_way_to(options)

    # Asking

    def classify(self, query: Input, **settings: Unpack[QuerySettings]) -> Prediction:
        """Say which class a text or a record belongs to, and how probably.

        A setting that is left out is as given to `Store.classifier`, or else as stored.

        Args:
            query: A text, or values by attribute.
            top: Give the probabilities of only so many classes.
            threshold: Give no label below this probability.
            explain: Add each feature's share of the scores.
            against: Explain why the likeliest class leads this one, rather than the second.
            priors: The shares of classes to expect. The others divide the rest as learned.
            method: How text is scored: "weighted", "multinomial", "complement" or "bernoulli".
            smoothing: "laplace", "absolute", "epsilon" or "none".
            alpha: How much to smooth.
            prior_alpha: Added to each class's number of records.
            temperature: How much to temper overconfidence.
            numbers: "bins", or "gaussian" for the textbook's normal distribution.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     colours = store.classifier(method="multinomial")
        ...     report = colours.ingest([("red red red", "a"), ("blue", "b")])
        ...     answer = colours.classify("red", explain=True)
        >>> answer.label, answer.probabilities
        ('a', {'a': 0.705..., 'b': 0.294...})
        >>> [(term.feature, term.counts) for term in answer.explanation.terms]
        [('(prior)', {'a': 1, 'b': 1}), ('red', {'a': 3, 'b': 0})]
        """
        predictor, question = self._asking(settings)
        return predictor.predict(query, question)

    def classify_many(
        self,
        queries: Iterable[Input] | Table,
        *,
        jobs: int | None = None,
        **settings: Unpack[QuerySettings],
    ) -> Iterator[Prediction]:
        """Stream predictions in order, each thousand or so from one snapshot.

        Args:
            queries: Texts or mappings, in any iterable. The answers to a `Table` have ids.
            jobs: How many cores a large batch may keep busy; by default 2.
            top, threshold, explain, against, priors, and the settings: As in `classify`.
                With many classes, `top` saves time.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     inbox = store.classifier()
        ...     report = inbox.ingest([("win a prize", "spam"), ("lunch at noon?", "ham")])
        ...     [answer.label for answer in inbox.classify_many(["a prize", "lunch", "zzz"])]
        ['spam', 'ham', None]
        """
        if isinstance(queries, str | Mapping):
            raise InputError("That is one query; give it to classify, or put it in a list.")
        if type(queries).__name__ == "DataFrame":  # which would yield its columns' names
            raise InputError('Give the rows of a data frame, as in df.to_dict("records").')
        predictor, question = self._asking(settings)
        if isinstance(queries, Table):
            return _answer_rows(predictor, self._sources([queries]), None, question, jobs)
        return (answer for _, answer in predictor.answers(queries, question, jobs))

    def classify_files(
        self,
        *paths: PathLike | BinaryIO | Table,
        text: str | None = None,
        reading: ReadOptions | None = None,
        jobs: int | None = None,
        **settings: Unpack[QuerySettings],
    ) -> Iterator[Prediction]:
        """Stream a prediction for each row or document, with its id and cells.

        Args:
            paths: Files and folders, "-" for standard input, or one `Table`.
            text: The column that holds the text, where the model knows it by another name.
            reading: The format, the encoding and the like.
            jobs, top, threshold, explain, against, priors, and the settings:
                As in `classify_many`.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("new.csv").write_text("id,text\\n7,a prize\\n")
        >>> with nbstore.connect(":memory:") as store:
        ...     inbox = store.classifier()
        ...     report = inbox.ingest([("win a prize", "spam"), ("lunch at noon?", "ham")])
        ...     [(answer.id, answer.label) for answer in inbox.classify_files("new.csv")]
        [('7', 'spam')]
        """
        predictor, question = self._asking(settings)
        return _answer_rows(predictor, self._sources(paths, reading), text, question, jobs)

    def classify_into(
        self,
        table: Table,
        results: str,
        *,
        text: str | None = None,
        reading: ReadOptions | None = None,
        jobs: int | None = None,
        threshold: float | None = None,
        priors: Mapping[str, float] | None = None,
        top: int | None = None,
    ) -> int:
        """Write each row's key, `predicted` and `probability` to a table, and say how many.

        Args:
            table: The rows to classify.
            results: A table in the same database. It is made, or its rows are replaced.
            text, reading, jobs, threshold, priors: As in `classify_files`.
            top: Write a row for each of so many likeliest labels. With tags, there is one for
                each label that is given, and this limits them.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     inbox = store.classifier()
        ...     report = inbox.ingest([("win a prize", "spam"), ("lunch at noon?", "ham")])
        ...     inbox.classify_into(Table(sql="SELECT 7 AS id, 'prize' AS text", id="id"), "guess")
        1
        """
        from nbstore.tables.results import write_results

        if not isinstance(table, Table):
            raise InputError('Give the rows to classify as a table, as in Table("tickets").')
        state = self._predictor.state()
        is_ranked = state.columns.tags or top is not None
        question = Question(top if is_ranked else 1, threshold, False, None, priors)
        source = self._open_table(table, reading)
        answers = _answer_rows(self._predictor, [source], text, question, jobs)
        return write_results(source, answers, results, [*state.totals.labelled], is_ranked)

    @property
    def _predictor(self) -> Predictor:
        return Predictor(self, self.options)

    def _asking(self, settings: QuerySettings) -> tuple[Predictor, Question]:
        if not settings:
            return self._predictor, _PLAIN_QUESTION
        check_keywords(settings, QuerySettings)
        given: dict[str, Any] = {n: value for n, value in settings.items() if value is not None}
        asked = {name: given.pop(name) for name in Question.__annotations__ if name in given}
        options = ClassifierOptions(**given).over(self.options) if given else self.options
        return Predictor(self, options), Question(**asked)

    # Looking inside

    def columns(self) -> Columns:
        """The stored roles of columns, and kinds of attributes.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([({"amount": 35.2}, "food")])
        ...     store.classifier().columns().attributes
        {'amount': 'number'}
        """
        return self._predictor.state().columns

    def features(self, top: int = 10) -> list[TopFeature]:
        """The `top` features that speak most for each class. This reads the whole model.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     colours = store.classifier(extractor="words")
        ...     report = colours.ingest([("the red", "a"), ("the blue", "b")])
        ...     [(each.label, each.feature) for each in colours.features(top=1)]
        [('a', 'red'), ('b', 'blue')]
        """
        from nbstore.classification.top_features import top_features

        with self._snapshot() as (tx, state):
            return top_features(tx, state, top)

    def categories(self, most: int = 100) -> dict[str, list[str]]:
        """The values of each category that has at most `most`, as a form would offer them.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     lights = store.classifier()
        ...     records = [({"colour": "red"}, "stop"), ({"colour": "green"}, "go")]
        ...     report = lights.ingest(records, columns=nbstore.Columns.stated(category=["colour"]))
        ...     lights.categories()
        {'colour': ['green', 'red']}
        """
        from nbstore.storage.classifier_sql import category_values

        with self._snapshot() as (tx, state):
            rows = {name: state.totals.attributes[name] for name in state.attributes("category")}
            few = {name: each.id for name, each in rows.items() if each.features <= most}
            return {name: category_values(tx, state.model.id, few[name]) for name in few}

    def describe(self) -> dict[str, Any]:
        """The model's settings and sizes, as plain data.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([("win a prize", "spam")])
        ...     about = store.classifier().describe()
        >>> about["method"], about["classes"]
        ('weighted', {'spam': 1})
        """
        with self._snapshot() as (_, state):
            totals, settings = state.totals, state.model.settings
        defaults = {"method": DEFAULT_METHOD, "smoothing": DEFAULT_SMOOTHING}
        return {
            "name": self.name,
            "kind": self.counts.kind,
            "records": totals.records,
            **({"tags": True} if state.columns.tags else defaults),
            **ClassifierOptions.stored(settings).as_dict(),
            **({"tuned": settings["tuned"]} if "tuned" in settings else {}),
            "classes": {label: each.records for label, each in totals.labelled.items()},
            "attributes": dict(state.columns.attributes),
            "features": sum(totals.attributes[name].features for name in state.with_features()),
            "inferred": list(state.columns.inferred),
            "ignored": list(state.columns.ignored),
            **({"where": dict(state.columns.where)} if state.columns.where else {}),
            "aliases": settings.get("aliases", {}),
        }

    def _read_state(self, tx: Transaction, model: ModelRow) -> ClassifierState:
        return ClassifierState.read(tx, model)

    # Measuring

    def evaluate(self, records: Iterable[Any] | Table, *, jobs: int | None = None) -> Evaluation:
        """Score the model on labelled records that it has not learned.

        Args:
            records: As `ingest` takes them.
            jobs: How many cores to use.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([("win a prize", "spam"), ("lunch?", "ham")])
        ...     store.classifier().evaluate([("a prize", "spam"), ("lunch", "spam")]).accuracy
        0.5
        """
        from nbstore.measuring.evaluating import evaluate

        return evaluate(self._predictor, self._given(records), Columns(), jobs)

    def evaluate_files(
        self,
        *paths: PathLike | Table,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
        folds: int | None = None,
        jobs: int | None = None,
    ) -> Evaluation:
        """Score the model on labelled files.

        Args:
            paths, columns, reading: As in `ingest_files`.
            folds: Cross-validate the model's settings on the files alone, in so many parts.
            jobs: How many cores to use.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("few.csv").write_text("text,label\\n" + "win,spam\\nlunch,ham\\n" * 2)
        >>> with nbstore.connect(":memory:") as store:
        ...     store.classifier().evaluate_files("few.csv", folds=2).accuracy
        1.0
        """
        from nbstore.measuring.evaluating import cross_validate, evaluate

        sources, stated = self._sources(paths, reading, columns), self._stated(columns)
        if folds is None:
            return evaluate(self._predictor, sources, stated, jobs)
        return cross_validate(self._predictor, sources, stated, folds, jobs)

    def tune(self, records: Iterable[Any] | Table, *, precision: float | None = None) -> Tuning:
        """Fit and store alpha and the temperature, and weights, scales and offsets if they help.

        Args:
            records: As `ingest` takes them. Any that the model has learned are cross-validated.
            precision: Also store the threshold at which this share of the answers are right.

        >>> import nbstore
        >>> records = [("win a prize", "spam"), ("lunch?", "ham")] * 10
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest(records)
        ...     store.classifier().tune(records, precision=0.9).coverage.answered
        20
        """
        from nbstore.measuring.tuning import tune

        return tune(
            self._predictor, self._given(records), Columns(), precision, self._store_settings
        )

    def tune_files(
        self,
        *paths: PathLike | Table,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
        precision: float | None = None,
    ) -> Tuning:
        """Tune the model on labelled files.

        Args:
            paths, columns, reading: As in `ingest_files`.
            precision: As in `tune`.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("more.csv").write_text("text,label\\n" + "win,spam\\nlunch,ham\\n" * 5)
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest_files("more.csv")
        ...     store.classifier().tune_files("more.csv").held_out_of_copy
        True
        """
        from nbstore.measuring.tuning import tune

        sources, stated = self._sources(paths, reading, columns), columns or Columns()
        return tune(self._predictor, sources, stated, precision, self._store_settings)

    def review(self, records: Iterable[Any] | Table, *, top: int = 20) -> Review:
        """Find labels that are probably wrong, and the unlabelled records most worth labelling.

        Args:
            records: As `ingest` takes them, with None for a label that is not known.
            top: How many records of each kind to give.

        >>> import nbstore
        >>> records = [("win a prize", "spam"), ("lunch?", "ham")] * 5 + [("a prize", "ham")]
        >>> with nbstore.connect(":memory:") as store:
        ...     [each.place for each in store.classifier().review(records).suspects]
        ['Item 11']
        """
        from nbstore.measuring.review import review

        return review(self._predictor, self._given(records), self._stated(None), top)

    def review_files(
        self,
        *paths: PathLike | Table,
        columns: Columns | None = None,
        reading: ReadOptions | None = None,
        top: int = 20,
    ) -> Review:
        """Review files, with or without labels.

        Args:
            paths, columns, reading: As in `ingest_files`.
            top: As in `review`.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("inbox.csv").write_text("text\\nwin\\nwin lunch\\n")
        >>> with nbstore.connect(":memory:") as store:
        ...     report = store.classifier().ingest([("win", "spam"), ("lunch", "ham")])
        ...     store.classifier().review_files("inbox.csv").to_label[0].place
        'inbox.csv, line 3'
        """
        from nbstore.measuring.review import review

        return review(
            self._predictor, self._sources(paths, reading, columns), self._stated(columns), top
        )

    # Opening input

    def _stated(self, columns: Columns | None) -> Columns:
        columns = columns or Columns()
        return replace(columns, tags=True) if self._has_tags else columns

    def _given(self, records: Iterable[Any] | Table) -> list[Source]:
        return self._sources([records]) if isinstance(records, Table) else [memory_source(records)]

    def _sources(
        self,
        paths: Sequence[PathLike | BinaryIO | Table],
        reading: ReadOptions | None = None,
        stated: Columns | None = None,
    ) -> list[Source]:
        if table := only_table(paths):
            return [self._open_table(table, reading, stated)]
        return open_sources(only_files(paths), reading or ReadOptions())

    def _open_table(
        self, table: Table, reading: ReadOptions | None, stated: Columns | None = None
    ) -> TableSource:
        from nbstore.tables.source import TableSource

        return TableSource(table, self._writer(), reading, stated)


def _answer_rows(
    predictor: Predictor,
    sources: Sequence[Source],
    text: str | None,
    question: Question,
    jobs: int | None,
) -> Iterator[Prediction]:
    columns = predictor.state().columns
    queries = (query for source in sources for query in read_queries(source, columns, text))
    for query, answer in predictor.answers(queries, question, jobs):
        answer.id, answer.cells = query.record.id, query.cells
        yield answer
