"""Evaluation, cross-validation and tuning: which records are asked of which model."""

import heapq
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from nbstore.classification import tuning
from nbstore.classification.classifier import Classifier
from nbstore.classification.evaluation import Evaluation
from nbstore.classification.features import count_features
from nbstore.classification.learning import Feeds
from nbstore.classification.scoring import Question
from nbstore.classification.scratch import scratch
from nbstore.classification.settings import (
    ClassifierOptions,
    Tuned,
    counting_options,
    merge_settings,
    stored_columns,
)
from nbstore.errors import BelowZeroError, InputError, SettingError
from nbstore.ingestion.feed import path_key
from nbstore.plugin import registry
from nbstore.reading import Source, has_any_of, infer_columns, read_records
from nbstore.records import Record
from nbstore.storage.ledger import Ledger
from nbstore.storage.record_receipts import RecordReceipts

_ENOUGH_TO_TELL = 200
_LEAST_TO_TUNE = 10
_MOST_TO_TUNE = 5000
"""Two numbers are fitted as well from this many records as from more."""


@dataclass(frozen=True)
class Measurer:
    feeds: Feeds
    classifier: Classifier

    def evaluate(self, sources: Sequence[Source], jobs: int) -> Evaluation:
        evaluation = Evaluation()
        _score(self.classifier, self.feeds.options, self._read(sources), evaluation, jobs)
        if not evaluation.records:
            raise InputError("There are no labelled records to evaluate; check --label-column.")
        return evaluation

    def cross_validate(self, sources: Sequence[Source], folds: int, jobs: int) -> Evaluation:
        """Learn everything once; then, fold by fold, forget it, ask it and learn it again."""
        settings = self.feeds.writer.stored_settings()
        if not all(has_any_of(source, stored_columns(settings)) for source in sources):
            settings = {}  # the stored model is about something else
        if self.feeds.options.extractor:
            settings.pop("extractor", None)
        records: list[Record] = []
        for source in sources:
            columns = infer_columns(source, self.feeds.stated, stored_columns(settings))
            options = counting_options(
                self.feeds.options, settings, columns, is_mail=source.is_mail
            )
            settings = merge_settings(options, columns, settings)
            records += read_records(source, columns)
        evaluation = Evaluation()
        evaluation.unlabelled = sum(record.label is None for record in records)
        records = _as_counted(records)
        if not 2 <= folds <= len(records):
            raise SettingError(f"Give --folds from 2 to the number of records, {len(records):,}.")
        # Dealt out in turn, each class is spread evenly over the folds.
        random.Random(0).shuffle(records)
        records.sort(key=lambda record: record.label or "")
        with scratch(settings) as model:
            model.add(records)
            for fold in range(folds):
                held_out = records[fold::folds]
                model.add(held_out, -1)
                _score(model.classifier, ClassifierOptions(), held_out, evaluation, jobs)
                model.add(held_out)
        return evaluation

    def tune(self, sources: Sequence[Source]) -> tuning.Tuning:
        unseen = [source for source in sources if not self._was_ingested(source)]
        records = _sample(self._read(unseen or sources))
        result = self._fit_to_a_copy(records) if not unseen or self._knows_all(records) else None
        if not (result or unseen):
            raise InputError(
                "Those records were ingested, but have changed since; ingest them again, or tune"
                " on a file that the model has not seen."
            )
        result = result or self._fit(self.classifier, records)
        fitted = replace(self.feeds.options, alpha=result.alpha, temperature=result.temperature)
        self.classifier._store_settings(fitted, Tuned(alpha=result.alpha))
        return result

    def _fit_to_a_copy(self, records: list[Record]) -> tuning.Tuning | None:
        """A model is overconfident about what it has learned, and would be tuned to match.

        Gives None if the model turns out not to hold the records.
        """
        held_out = records[: max(len(records) // 5, min(_LEAST_TO_TUNE, len(records) // 2))]
        with self.classifier._snapshot() as (tx, state), scratch(state.model.settings) as copy:
            copy.copy(self.feeds.writer.counts.scan(tx, state.model))
            try:
                copy.add(held_out, -1)
            except BelowZeroError:
                return None
            return replace(self._fit(copy.classifier, held_out), held_out_of_copy=True)

    def _knows_all(self, records: list[Record]) -> bool:
        """New text nearly always has new features, so text without any has been learned."""
        with self.classifier._snapshot() as (_, state):
            if not (names := state.attributes("text")):
                return False
            extractor = registry.extractor(state.model.settings["extractor"])
            docs = [
                {n: r.values[n] for n in names if n in r.values} for r in records[:_ENOUGH_TO_TELL]
            ]
            features = sum(
                len(count_features(extractor, [t])) for doc in docs for t in doc.values()
            )
        found = self.classifier._evidence(list(map(Record, docs)), self.feeds.options)
        return bool(features == found.known.sum())

    def _fit(self, classifier: Classifier, records: list[Record]) -> tuning.Tuning:
        if len(records) < _LEAST_TO_TUNE:
            raise InputError(f"Tuning needs at least {_LEAST_TO_TUNE} held-out records; give more.")
        options = self.feeds.options
        with classifier._snapshot() as (tx, state):
            alpha, temperature = tuning.fit(tx, state, options, records)
        before, after = Evaluation(), Evaluation()
        _score(classifier, options, records, before)
        _score(classifier, replace(options, alpha=alpha, temperature=temperature), records, after)
        return tuning.Tuning(alpha, temperature, before, after)

    def _read(self, sources: Sequence[Source]) -> Iterator[Record]:
        columns = self.classifier._state().columns.merged(self.feeds.stated)
        return (record for source in sources for record in read_records(source, columns))

    def _was_ingested(self, source: Source) -> bool:
        if source.path is None:
            return False
        path = path_key(source.path)
        with self.classifier._snapshot() as (tx, state):
            files = Ledger(tx, state.model.id).at_or_under(path)
            return bool(files or RecordReceipts(tx, state.model.id).some_from(path))


def _score(
    classifier: Classifier,
    options: ClassifierOptions,
    records: Iterable[Record],
    evaluation: Evaluation,
    jobs: int = 1,
) -> None:
    state = classifier._state()
    spellings = {label.casefold(): label for label in state.totals.classes}
    for record, prediction in classifier._answer(records, options, Question(threshold=0.0), jobs):
        if record.label is None:
            evaluation.unlabelled += 1
            continue
        label = state.label(record.label)
        if label not in state.totals.classes and (known := spellings.get(label.casefold())):
            raise InputError(
                f"The label {label!r} differs only in case from the model's {known!r}; use one"
                " spelling, or make an alias with `nbstore configure --rename-label`."
            )
        evaluation.add(record, label, prediction)


def _as_counted(records: Iterable[Record]) -> list[Record]:
    """The labelled records, one for each id, and without it."""
    latest = {r.id or number: r for number, r in enumerate(records) if r.label and r.weight}
    return [replace(record, id=None) for record in latest.values()]


def _sample(records: Iterable[Record]) -> list[Record]:
    """As many as tuning needs, in a seeded random order, in one pass and bounded memory."""
    chance = random.Random(0).random
    return _as_counted(heapq.nsmallest(_MOST_TO_TUNE, records, key=lambda _: chance()))
