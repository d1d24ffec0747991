"""Finds the records that are most worth a look: labels that seem wrong, and the next to label."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from nbstore.classification.evidence import TIE
from nbstore.classification.predictor import Predictor
from nbstore.classification.results import Prediction
from nbstore.classification.scoring import Question, require_top
from nbstore.classification.settings import ClassifierOptions, refuse_for_tags, stored_columns
from nbstore.errors import InputError
from nbstore.measuring.evaluating import (
    as_counted,
    settings_about,
    settings_after,
    with_class_names,
)
from nbstore.measuring.evaluation import excerpt, places_of, probabilities_of
from nbstore.measuring.folds import Folds, dealt_at_random, find_new, in_folds
from nbstore.reading import Columns, Source, has_any_of, infer_columns, read_records
from nbstore.records import Record
from nbstore.storage.models import Settings

_FOLDS = 5


@dataclass
class Finding:
    """A record to look at, and what a model that had not learned it says."""

    place: str
    """Where it is, as in `train.csv, line 7` or `Item 7`."""
    id: str | None
    values: Mapping[str, str]
    label: str | None
    prediction: Prediction
    """For a suspect, its `explanation` sets the predicted class against the label."""

    def excerpt(self, characters: int) -> str:
        """The start of the record, on one line."""
        return excerpt(self.values, characters)

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"values": dict(self.values), "prediction": self.prediction.as_dict()}


@dataclass
class Review:
    """What `review` found."""

    suspects: list[Finding] = field(default_factory=list)
    """Labelled records whose label is probably wrong, the most suspect first."""
    to_label: list[Finding] = field(default_factory=list)
    """Unlabelled records, those that the model is most torn over first."""

    labelled: int = 0
    unlabelled: int = 0
    disputed: int = 0
    """How many labels the model disagrees with. `suspects` has the first of them."""


def review(model: Predictor, sources: Sequence[Source], stated: Columns, top: int) -> Review:
    require_top(top)
    has_learned = False
    if settings := settings_about(model, sources):
        with model.snapshot() as (_, state):
            has_learned = bool(state.totals.records)
    records, settings = _read(model.options, settings, sources, stated)
    if stored_columns(settings).tags:
        refuse_for_tags("Reviewing")
    if has_learned:
        records = list(with_class_names(state, records))
    labelled = as_counted(records, settings)
    unlabelled = [record for record in records if record.label is None and record.values]
    result = Review(labelled=len(labelled), unlabelled=len(unlabelled))

    if not has_learned and len(labelled) < 2:
        raise InputError(
            "No model has learned records like these, and they have too few labels to learn from;"
            " ingest some labelled records first."
        )
    if not labelled:
        result.to_label = _to_label(model, unlabelled, top)
        return result
    new = find_new(model, labelled, settings, sources) if has_learned else labelled
    dealt = dealt_at_random(labelled, _FOLDS)
    with in_folds(model, dealt, settings, is_copy=has_learned, new=new) as folds:
        result.to_label = _to_label(folds.model, unlabelled, top)
        result.suspects, result.disputed = _suspects(folds, top)
    return result


def _read(
    options: ClassifierOptions, settings: Settings, sources: Sequence[Source], stated: Columns
) -> tuple[list[Record], Settings]:
    """The records, each with its source in its `place`, and the settings to count them with."""
    records = []
    for source in sources:
        columns = stored_columns(settings).merged(stated)
        if not has_any_of(source, stored_columns(settings)):  # only labelled files can be inferred
            columns = infer_columns(source, stated, stored_columns(settings))
        settings = settings_after(options, settings, source, columns)
        for record in read_records(source, columns, label_required=False):
            record.place = source.locate(record.place)
            records.append(record)
    return records, settings


class _Dispute(NamedTuple):
    odds: float
    """Of the label against the predicted class."""
    record: Record
    finding: Finding | None = None


def _suspects(folds: Folds, top: int) -> tuple[list[Finding], int]:
    """The most suspect records, and how many labels are disputed in all."""
    worst: list[_Dispute] = []
    disputed = 0
    for fold in folds.in_turn:
        for records, found in folds.model.verdicts(fold):
            own = probabilities_of(found.probabilities, places_of(records, found.labels))
            best = found.probabilities.max(axis=1)
            rows = np.flatnonzero(found.answered & (own < best * (1 - TIE)))
            worst += [_Dispute(own[row] / best[row], records[row]) for row in rows]
            disputed += len(rows)
        # Only now is there a model that has not learned this fold, to explain its records.
        worst = [
            each._replace(finding=each.finding or _explained(folds.model, each.record))
            for each in heapq.nsmallest(top, worst, key=attrgetter("odds"))
        ]
    return [each.finding for each in worst if each.finding], disputed


def _explained(model: Predictor, record: Record) -> Finding:
    # The only record of its class leaves no class to be explained against.
    against = record.label if record.label in model.state().totals.classes else None
    question = Question(top=2, threshold=0.0, explain=True, against=against)
    return _finding(record, model.predict(record, question))


def _to_label(model: Predictor, records: Sequence[Record], top: int) -> list[Finding]:
    """Those whose two likeliest classes are closest. Of equal records, the first is enough."""
    distinct: dict[frozenset[tuple[str, str]], Record] = {}
    for record in records:
        distinct.setdefault(frozenset(record.values.items()), record)

    def margins() -> Iterator[tuple[float, Record]]:
        for chunk, found in model.verdicts(distinct.values()):
            ranked = np.sort(np.pad(found.probabilities, [(0, 0), (0, 1)]), axis=1)
            # The priors may set classes far apart for a record of which nothing is known.
            margin = (ranked[:, -1] - ranked[:, -2]) * found.answered
            yield from zip(margin.tolist(), chunk, strict=True)

    chosen = [record for _, record in heapq.nsmallest(top, margins(), key=itemgetter(0))]
    answers = model.answers(chosen, Question(top=2, threshold=0.0))
    return [_finding(record, prediction) for record, prediction in answers]


def _finding(record: Record, prediction: Prediction) -> Finding:
    return Finding(str(record.place), record.id, record.values, record.label, prediction)
