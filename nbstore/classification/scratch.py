"""A throwaway model, from which records can be held out without touching the stored one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from nbstore.classification.classifier import Classifier
from nbstore.classification.counts import ClassCounts
from nbstore.classification.features import RecordCounter
from nbstore.ingestion.batches import Pace, count_batches
from nbstore.ingestion.writer import Writer
from nbstore.parallel import chunked
from nbstore.records import Record
from nbstore.storage.database import Database
from nbstore.storage.models import Settings
from nbstore.tally import Entry, Tally

_NAME = "scratch"
_ENTRIES_AT_ONCE = 200_000


class Scratch:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._writer = Writer(database, ClassCounts(), _NAME, lambda _: settings)
        self._count = RecordCounter.for_settings(settings)
        self.classifier = Classifier(database, _NAME)

    def copy(self, entries: Iterable[Entry]) -> None:
        with self._writer.open() as change:
            for piece in chunked(entries, _ENTRIES_AT_ONCE, len, 5 * _ENTRIES_AT_ONCE):
                change.apply(Tally.of(piece))

    def add(self, records: Sequence[Record], sign: int = 1) -> None:
        """The records must have no ids."""
        with self._writer.open() as change:
            for batch in count_batches(records, self._count, Pace()):
                change.apply(change.renamed(batch.tally if sign > 0 else -batch.tally))


@contextmanager
def scratch(settings: Settings) -> Iterator[Scratch]:
    with closing(Database(":memory:")) as database:
        yield Scratch(database, settings)
