"""Counts a source's records, and commits each batch together with the ledger's new state."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from itertools import chain

from nbstore.ingestion import ids
from nbstore.ingestion.batches import TASK_RECORDS, Batch, Pace, count_batches, spooled
from nbstore.ingestion.documents import HeldDocuments
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.forget import take_back
from nbstore.ingestion.resume import KnownTables, Start
from nbstore.ingestion.writer import KEYS_AT_ONCE, ConcurrentIngest, OpenModel
from nbstore.records import FIRST_ROWS
from nbstore.storage.ledger import BatchRow
from nbstore.storage.versions import UNKNOWN

_HELD = {"documents": HeldDocuments, "followed": ids.FollowedRows, "lessons": ids.Lessons}


class SourceCommits:
    """The transactions of one source."""

    def __init__(self, feed: Feed, start: Start, pace: Pace, if_changed: IfChanged) -> None:
        self._feed, self._start, self._pace = feed, start, pace
        self._source, self._assumed = start.source, start.assumed
        self._is_file = start.source.kind in ("rows", "ids")
        self._held = _HELD.get(start.source.kind, ids.HeldIds)(feed, start.source, if_changed)
        self._held.outdated_rows, self._held.replaces = start.outdated_rows, start.replaces
        self._is_first, self._has_read_all = True, False
        self._own_batches: set[int] = set()
        self._arrivals = KnownTables("rows", start.searched_up_to or 0)
        """What other processes have added since the file's rows were searched for."""

    def run(self, on_commit: Callable[[Ingested, OpenModel], None]) -> int:
        """Gives how many records the source has."""
        start, feed, news = self._start, self._feed, self._held.news
        batches = count_batches(start.read(), feed, self._pace, news, is_file=self._is_file)
        with closing(batches):
            for first in batches:
                its = self._transaction(first, batches)
                with nullcontext(list(its)) if first.is_final else spooled(its) as some:
                    fingerprint = start.fingerprint() if self._has_read_all else ""
                    with feed.writer.open() as model:
                        done = self._write(model, some, fingerprint)
                on_commit(done, model)
                self._is_first = False
        return self._source.records

    def _transaction(self, first: Batch, rest: Iterator[Batch]) -> Iterator[Batch]:
        """As many batches as one write holds.

        Each commit recounts a large table, but a longer one would keep other writers waiting.
        """
        size_left = KEYS_AT_ONCE - first.size
        records_left = self._pace.batch_size - TASK_RECORDS
        for batch in chain([first], rest):
            self._has_read_all = batch.is_final
            size_left -= batch.size
            records_left -= batch.records
            yield batch
            if (records_left < 0 or size_left <= 0) and not self._start.is_atomic:
                return

    def _write(self, model: OpenModel, batches: Iterable[Batch], fingerprint: str) -> Ingested:
        start, done, has_entry = self._start, Ingested(), self._source.kind != "lessons"
        if start.relatives(model.ledger) != self._assumed:
            raise ConcurrentIngest
        subtracted = self._begin(model, done) if self._is_first and has_entry else 0
        for batch in batches:
            if self._is_file and batch.records:
                self._note_batch(model, batch)
            self._source = self._source._replace(records=self._source.records + batch.records)
            done.added += batch.counted
            done.unusable += batch.unusable
            if batch.versions:
                self._held.learn(model, batch, done)
            model.gather(model.renamed(batch.tally))
        self._held.end_transaction(model, done)
        if self._has_read_all:
            self._held.finish(model, done)
        for old in start.superseded[1:] if self._is_first else ():
            done.forgotten += ids.release(model, old.id, [*model.versions.ids_held_by(old.id)])
        if done.forgotten:
            done.notes.append(
                f"Records forgotten, as {self._feed.name} no longer has them: {done.forgotten:,}."
            )
        if has_entry:
            self._source = model.ledger.save(self._source._replace(fingerprint=fingerprint))
        if not self._has_read_all:
            self._assumed = start.relatives(model.ledger)
        done.count_as_replaced(subtracted)
        return done

    def _begin(self, model: OpenModel, done: Ingested) -> int:
        """Make the ledger say what the start assumes, and give the number of records subtracted."""
        ledger, start, source = model.ledger, self._start, self._source
        if start.retired:
            ledger.save(start.retired._replace(current=False))
        if (shared := start.shared) and shared.known.path != source.path:
            done.notes.append(
                f"{self._feed.name} starts with records already counted from {shared.known.path}"
                f" ({shared.agreed:,}), and goes on from there."
            )
        if shared and shared.next_batch and start.shared_part is not None:
            part = ledger.split(shared.next_batch, source.records, model.renamed(start.shared_part))
            source = source._replace(last_batch=part.id)
            self._own_batches.add(part.id)
        for old in start.superseded[1:]:
            ledger.remove(old)
        source = self._source = self._held.source = ledger.save(source)
        if source.kind == "documents":
            was = next(((s.id, s.path) for s in start.superseded), (UNKNOWN, source.target))
            if was != (source.id, source.path):
                model.versions.move(*was, source.id, source.path)
        ids.release(model, source.id, start.cut_ids)
        return take_back(model, start.superseded)

    def _note_batch(self, model: OpenModel, batch: Batch) -> None:
        ledger, source = model.ledger, self._source
        at, stop = source.records, source.records + batch.records
        row = BatchRow(0, source.last_batch, at, stop, None, batch.unfinished, batch.digests)
        columns = self._start.column_digests if at < FIRST_ROWS <= stop else None
        row = row._replace(unlearned=batch.unlearned, columns=columns)
        if self._start.searched_up_to is not None:
            self._arrivals.catch_up(ledger, but=self._own_batches)
            if self._arrivals.overlap(source.options, lambda: row, []):
                raise ConcurrentIngest
        if (renamed := model.renamed(batch.tally)) is not batch.tally:
            batch.receipt = renamed.pack()
        receipt_id = ledger.save_receipt(batch.receipt) if batch.receipt else None
        batch.receipt = None  # its memory is needed for the write
        row = ledger.save_batch(row._replace(receipt_id=receipt_id))
        self._source = source._replace(last_batch=row.id)
        self._own_batches.add(row.id)
