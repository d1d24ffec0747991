"""Cross-validation: a throwaway model, from which records are held out a fold at a time.

Forgetting is exact, so a model that has forgotten a fold is the one that never learned it.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import cycle, groupby, islice
from operator import attrgetter
from typing import NamedTuple

from nbstore.classification.features import RecordCounter
from nbstore.classification.learning import ClassCounts
from nbstore.classification.predictor import Predictor
from nbstore.ingestion.forget import has_ingested
from nbstore.parallel import chunked
from nbstore.reading import Source
from nbstore.records import Record
from nbstore.storage.database import Database
from nbstore.storage.models import Settings
from nbstore.tally import NUMBERS, Group, Tally

_ENTRIES_AT_ONCE = 200_000
_RECORDS_AT_ONCE = 10_000


class Folds(NamedTuple):
    model: Predictor
    in_turn: Iterable[list[Record]]
    """Gives each fold's records, while the model holds everything but them."""


def dealt_at_random(records: Sequence[Record], count: int) -> list[list[Record]]:
    """Folds over which each class is spread evenly."""
    dealt = random.Random(0).sample(records, len(records))
    dealt.sort(key=lambda record: record.label or "")
    return [dealt[start::count] for start in range(min(count, len(dealt)))]


def dealt_in_order(records: Sequence[Record], count: int) -> list[list[Record]]:
    """Folds that each have some consecutive records of each class."""
    ordered = sorted(records, key=lambda record: record.label or "")
    folds: list[list[Record]] = [[] for _ in range(count)]
    turns = cycle(range(count))
    for _, group in groupby(ordered, attrgetter("label")):
        alike = list(group)
        for record, turn in zip(alike, sorted(islice(turns, len(alike))), strict=True):
            folds[turn].append(record)
    return [fold for fold in folds if fold]


@contextmanager
def in_folds(
    original: Predictor,
    folds: list[list[Record]],
    settings: Settings,
    *,
    is_copy: bool = False,
    new: Sequence[Record],
) -> Iterator[Folds]:
    """Folds of a copy of a model, or of an empty one, which first learns the `new` records."""
    counter = RecordCounter.for_settings(settings)
    with closing(Database(":memory:")) as database:
        model = original.new_in(database)
        with model.writer(lambda _: settings).open():
            pass
        if is_copy:
            with original.snapshot() as (tx, state):
                entries = ClassCounts().scan(tx, state.model)
                pieces = chunked(entries, _ENTRIES_AT_ONCE, len, 5 * _ENTRIES_AT_ONCE)
                _apply(model, map(Tally.of, pieces))
        starts = range(0, len(new), _RECORDS_AT_ONCE)
        _apply(model, (_tally(counter, new[at : at + _RECORDS_AT_ONCE]) for at in starts))

        def held_out() -> Iterator[list[Record]]:
            left_out = Tally()
            for fold in folds:
                returning, left_out = left_out, _tally(counter, fold)
                _apply(model, [returning.add(left_out, -1)])
                yield fold

        yield Folds(model, held_out())


def find_new(
    model: Predictor, records: Sequence[Record], settings: Settings, sources: Sequence[Source]
) -> list[Record]:
    """Those records that the model has not learned, as far as its counts can tell."""
    counter = RecordCounter.for_settings(settings)
    needed, held = _tally(counter, records), Tally()
    with model.snapshot() as (tx, state):
        for section, attribute, label, key, count in ClassCounts().scan(tx, state.model):
            if key in needed.get((section, attribute, label), ()):  # type: ignore[call-overload]
                held[Group(section, attribute, label)][key] = count
        has_text = bool(state.attributes("text"))
    if _take(held, needed):
        return []
    # If so, they have changed since.
    were_ingested = any(has_ingested(model.writer(), s.known_as) for s in sources if s.known_as)
    # A new text nearly always has a new feature. A new row of a table is made of old values.
    if has_text or were_ingested:
        new = [record for record in records if not _take(held, _tally(counter, [record]))]
        # If only a few seem learned, they are the repeats that any new data has.
        if were_ingested or 2 * len(new) < len(records):
            return new
    return list(records)


def _take(held: Tally, wanted: Tally) -> bool:
    """Subtract the wanted counts if they are all there, and say whether they were."""
    for group, counts in wanted.items():
        there = held.get(group) or Counter()
        if group.section == NUMBERS:
            if not _leaves_numbers(there, counts):
                return False
        elif any(there[key] < count for key, count in counts.items()):
            return False
    held.add(wanted, -1)
    return True


def _leaves_numbers(held: Counter[str], wanted: Counter[str]) -> bool:
    """Whether any numbers could have the count, sum and sum of squares that would be left."""
    count, total, squares = (held[key] - wanted[key] for key in ("count", "sum", "squares"))
    if count <= 1:
        return count >= 0 and count * total == total and total**2 == squares
    return count * squares >= total**2


def _tally(counter: RecordCounter, records: Sequence[Record]) -> Tally:
    counter(records, tally := Tally())
    return tally


def _apply(model: Predictor, tallies: Iterable[Tally]) -> None:
    with model.writer().open() as change:
        for tally in tallies:
            change.apply(tally)
