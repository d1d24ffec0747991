"""Reads labelled records, and scores a model on them or cross-validates its settings."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from nbstore import tags
from nbstore.classification.batches import Verdicts
from nbstore.classification.evidence import Evidence
from nbstore.classification.predictor import Predictor, in_chunks
from nbstore.classification.scoring import ClassifierState
from nbstore.classification.settings import (
    ClassifierOptions,
    counting_options,
    merge_settings,
    stored_columns,
    threshold_in_force,
)
from nbstore.errors import InputError, SettingError
from nbstore.measuring.evaluation import Evaluation
from nbstore.measuring.folds import dealt_at_random, find_new, in_folds
from nbstore.measuring.learned import LearnedRecords
from nbstore.measuring.tag_evaluation import TagEvaluation
from nbstore.reading import Columns, Source, has_any_of, infer_columns, label_key, read_records
from nbstore.records import Record
from nbstore.storage.models import Settings
from nbstore.wording import phrase, setting

_MOST_COMPARED = 50_000
"""The records given for a model of this size are kept, to be compared with its counts."""

_ENOUGH_UNKNOWN = 30


def evaluate(
    model: Predictor, sources: Sequence[Source], stated: Columns, jobs: int | None
) -> Evaluation:
    state, learned = model.state(), LearnedRecords(model)
    all_rows, new_rows = _Scores(model, state), _Scores(model, state)
    are_new, left_out = deque[bool](), Counter[str]()

    def labelled() -> Iterator[Record]:
        for source in sources:
            for chunk in in_chunks(read_records(source, state.columns.merged(stated))):
                marks = learned.by_id(chunk), learned.repeats(source, chunk)
                named = with_class_names(state, chunk)
                for record, has_id, repeats in zip(named, *marks, strict=True):
                    if record.label is None or has_id:
                        left_out["learned" if record.label else "unlabelled"] += 1
                    elif record.weight:
                        left_out["repeats"] += repeats
                        are_new.append(not repeats)
                        yield record

    for chunk, evidence in model.evidence(labelled(), jobs):
        verdicts = Verdicts.of(evidence)
        all_rows.add(chunk, evidence, verdicts, np.ones(len(chunk), bool))
        new_rows.add(chunk, evidence, verdicts, np.array([are_new.popleft() for _ in chunk]))

    scores = all_rows
    is_same_file = not new_rows.evaluation.records and all(map(learned.has_path, sources))
    if left_out["repeats"] and (is_same_file or learned.are_beyond_chance()):
        scores = new_rows
        left_out["learned"] += left_out["repeats"]
    evaluation = scores.evaluation
    evaluation.unlabelled, evaluation.learned = left_out["unlabelled"], left_out["learned"]
    if (evaluation.learned and not evaluation.records) or scores.seem_learned(model):
        folds = phrase(cli="add --folds 5", python="use `evaluate_files` with `folds=5`")
        raise InputError(
            "The model has learned these records, or most of them, so it would do too well on"
            f" them; give it new ones, or {folds} to hold them out in turn."
        )
    if not evaluation.records:
        advice = phrase(cli="check --label-column", python="check where the labels are")
        raise InputError(f"There are no labelled records to evaluate; {advice}.")
    return evaluation


class _Scores:
    """An evaluation, and the signs that its records were learned from a stream or a program."""

    def __init__(self, model: Predictor, state: ClassifierState) -> None:
        self.evaluation, self._state = new_evaluation(model, state.model.settings), state
        self._records: list[Record] = []
        self._unknown = np.zeros(2)

    def add(
        self, chunk: list[Record], evidence: Evidence, verdicts: Verdicts, rows: NDArray[np.bool_]
    ) -> None:
        if records := list(compress(chunk, rows)):
            self.evaluation.add(records, Verdicts(verdicts[0], *(v[rows] for v in verdicts[1:])))
        if self.evaluation.records <= self._state.totals.records <= _MOST_COMPARED:
            self._records += records
        if evidence.scorer.method and not self._state.columns.tags:
            self._unknown += np.dot([evidence.unknown, evidence.usually_unknown], rows)

    def seem_learned(self, model: Predictor) -> bool:
        """Whether they have far too few new features, or add up to exactly the model's counts."""
        unknown, usual = self._unknown
        if usual >= _ENOUGH_UNKNOWN and unknown < usual / 3:
            return True
        is_as_many = self._records and self.evaluation.records == self._state.totals.records
        return bool(is_as_many) and not find_new(
            model, self._records, self._state.model.settings, []
        )


def cross_validate(
    model: Predictor, sources: Sequence[Source], stated: Columns, folds: int, jobs: int | None
) -> Evaluation:
    settings = settings_about(model, sources)
    if model.options.extractor:  # nothing is counted yet, so these may differ from the model's
        settings.pop("extractor", None)
    if model.options.pairs is not None:
        settings.pop("pairs", None)
        settings |= {"pairs": True} if model.options.pairs else {}
    records: list[Record] = []
    for source in sources:
        columns = infer_columns(source, stated, stored_columns(settings))
        settings = settings_after(model.options, settings, source, columns)
        records += read_records(source, columns)
    evaluation = new_evaluation(model, settings)
    evaluation.unlabelled = sum(record.label is None for record in records)
    records = as_counted(records, settings)
    if not 2 <= folds <= len(records):
        raise SettingError(
            f"Give {setting('folds')} from 2 to the number of labelled records, {len(records):,}."
        )
    dealt = dealt_at_random(records, folds)
    with in_folds(model, dealt, settings, new=records) as (trained, in_turn):
        for held_out in in_turn:
            for chunk, verdicts in trained.verdicts(held_out, jobs):
                evaluation.add(chunk, verdicts)
    return evaluation


def new_evaluation(model: Predictor, settings: Settings) -> Evaluation:
    has_tags = stored_columns(settings).tags
    return TagEvaluation(threshold_in_force(model.options, settings)) if has_tags else Evaluation()


def read_for(
    state: ClassifierState, sources: Sequence[Source], stated: Columns
) -> Iterator[Record]:
    """The records, read with a model's columns and labelled with the names of its classes."""
    columns = state.columns.merged(stated)
    records = (record for source in sources for record in read_records(source, columns))
    return with_class_names(state, records)


def with_class_names(state: ClassifierState, records: Iterable[Record]) -> Iterator[Record]:
    spellings = {label_key(label): label for label in state.totals.classes}

    @cache
    def class_name(given: str) -> str:
        if tags.is_set(given):
            return tags.join(map(class_name, tags.split(given)))
        label = state.label(given)
        if label not in state.totals.classes and (known := spellings.get(label_key(label))):
            renaming = phrase(
                cli="`nbstore configure --rename-label`", python="configure(rename_labels=...)"
            )
            raise InputError(
                f"The label {label!r} is another spelling of the model's {known!r}; use one"
                f" spelling, or make an alias with {renaming}."
            )
        return label

    for record in records:
        record.label = record.label and class_name(record.label)
        yield record


def settings_about(model: Predictor, sources: Sequence[Source]) -> Settings:
    """The model's settings, or none if it does not exist or is about something else."""
    settings = model.writer().stored_settings()
    is_about = all(has_any_of(source, stored_columns(settings)) for source in sources)
    return dict(settings) if is_about else {}


def settings_after(
    options: ClassifierOptions, settings: Settings, source: Source, columns: Columns
) -> Settings:
    """The settings that ingesting a source would leave."""
    options = counting_options(options, settings, columns, is_mail=source.is_mail)
    return merge_settings(options, columns, settings)


def as_counted(records: Iterable[Record], settings: Settings) -> list[Record]:
    """The records that an ingestion would count: those with a label, and one for each id."""
    aliases = settings.get("aliases", {})
    latest = {record.id or number: record for number, record in enumerate(records)}
    counted = [record for record in latest.values() if record.label and record.weight]
    for record in counted:
        record.label = tags.renamed(record.label or "", aliases)
    return counted
