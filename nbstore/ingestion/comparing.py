"""Reads the beginning of a file, and compares it with the files in the ledger."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, compress, count, islice, starmap
from operator import eq, ne
from pathlib import Path
from typing import Literal

from nbstore.errors import InputError
from nbstore.ingestion import digests
from nbstore.ingestion.batches import size_of
from nbstore.ingestion.feed import Feed
from nbstore.ingestion.planning import Comparison, Match
from nbstore.ingestion.writer import ConcurrentIngest
from nbstore.parallel import chunked
from nbstore.reading.identity import ROW_ID
from nbstore.records import DIGEST_BYTES, FIRST_ROWS, Record
from nbstore.storage.ledger import SHORT, BatchRow, SourceRow, chain_of

# Two files that begin with less than this in common may well do so by chance.
_COPY_SIZE, _COPY_RECORDS = 1024, 10

_CHUNK_RECORDS, _CHUNK_CHARACTERS = 5_000, 1_000_000
_CHUNKS_KEPT = 4


def in_chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    return filter(None, chunked(records, _CHUNK_RECORDS, size_of, _CHUNK_CHARACTERS))


class Scan:
    """Reads a file as far as it has to be compared, and keeps the records last read."""

    def __init__(self, feed: Feed, read: Callable[[], Iterator[Record]]) -> None:
        self._feed, self._read, self._rest = feed, read, read()
        self._digests, self._unlearned = bytearray(), bytearray()
        self._kept: list[list[Record]] = []
        self.first, has_kilobyte = _first_kilobyte(self._rest)
        self._keep(self.first)

        numbers = digests.as_numbers(self._digests)
        different = list(dict.fromkeys(numbers))
        self.enough = len(numbers) if has_kilobyte else None
        """How many records another file must begin with too, for that to be no accident."""
        if len(different) >= _COPY_RECORDS:
            self.enough = numbers.index(different[_COPY_RECORDS - 1]) + 1

        running = list(digests.running(self.first, with_labels=feed.with_labels))
        finished = sum(record.finished for record in self.first)
        self.beginning = SHORT + running[finished - 1] if finished else ""
        if self.enough:
            self.beginning = running[self.enough - 1]
        self.beginnings = [self.beginning, *running[-1:], *(SHORT + each for each in running)]
        """Those by which the ledger may know a file that starts like this one."""

    def __len__(self) -> int:
        return len(self._digests) // DIGEST_BYTES

    def _keep(self, records: list[Record]) -> None:
        self._digests += self._feed.digests_of(records)
        self._unlearned += digests.of_unlearned(records) or bytes(4 * len(records))
        self._kept = [*self._kept[-_CHUNKS_KEPT:], records]

    def reach(self, stop: int | None) -> int:
        """Read on until so many records have been read, or to the end. Gives how far that is."""
        if stop is None or stop > len(self):
            for chunk in in_chunks(islice(self._rest, stop and stop - len(self))):
                self._keep(chunk)
        return len(self) if stop is None else min(stop, len(self))

    @cached_property
    def first_ids(self) -> list[str]:
        """Those of the first records that can be counted, however many without a label lead."""
        while not any(each.values or each.label or each.id for each in self._kept[-1]):
            if (length := len(self)) == self.reach(length + _CHUNK_RECORDS):
                break
        return [each.id for each in self._kept[-1] if each.id]

    @property
    def has_row_ids(self) -> bool:
        return any(each.startswith(ROW_ID) for each in self.first_ids[:1])

    def holders(self, ids: Iterable[str] = ()) -> Counter[int]:
        """How many of these records, or else of the first ones, each source holds."""
        with self._feed.writer.reading() as model:
            histories = model.versions.histories(ids or self.first_ids).values() if model else ()
        return Counter(each.source for history in histories for each in history.versions)

    def sources_of_its_ids(self) -> Iterator[int]:
        for chunk in in_chunks(self.between(0, self.reach(None))):
            yield from self.holders(each.id for each in chunk if each.id)

    @cached_property
    def column_digests(self) -> bytes | None:
        first = list(self.between(0, self.reach(FIRST_ROWS)))
        return digests.of_columns(first, self._feed.options, with_labels=self._feed.with_labels)

    def digests(self, start: int, stop: int) -> bytes:
        return bytes(self._digests[start * DIGEST_BYTES : self.reach(stop) * DIGEST_BYTES])

    def as_batch(self, start: int, stop: int | None) -> BatchRow:
        """The digests that the ledger would keep of these records."""
        columns = self.column_digests if start < FIRST_ROWS else None
        stop = self.reach(stop)
        unlearned = bytes(self._unlearned[4 * start : 4 * stop])
        batch = BatchRow(0, None, start, stop, digests=self.digests(start, stop))
        return batch._replace(unlearned=unlearned, columns=columns if stop >= FIRST_ROWS else None)

    def agreement(self, known: BatchRow) -> int:
        """Up to which record the file agrees with a batch, given that it does up to its start."""
        start, stop = known.start, known.stop
        length = _equal_length(self.digests(start, stop), known.digests or b"", "q")
        ours, theirs = self._unlearned[4 * start : 4 * (start + length)], known.unlearned or b""
        # The same records on other dates are other rows. One cell that is not learned may well
        # be edited, though, unless it is part of a row id.
        pairs = zip(memoryview(ours).cast("I"), memoryview(theirs).cast("I"), strict=False)
        if theirs and any(ours) and (self.has_row_ids or not (start or any(starmap(eq, pairs)))):
            length = _equal_length(ours, theirs, "I")
        return start + length

    def between(self, start: int, stop: int) -> Iterator[Record]:
        """Records that have been read already."""
        return islice(self.records_from(start, check_up_to=stop), stop - start)

    def records_from(self, start: int, check_up_to: int | None = None) -> Iterator[Record]:
        kept = list(chain.from_iterable(self._kept))
        if (skipped := start - (len(self) - len(kept))) >= 0:
            return chain(kept[skipped:], self._rest)
        return islice(self._read_again(start if check_up_to is None else check_up_to), start, None)

    def _read_again(self, check_up_to: int) -> Iterator[Record]:
        records, at = self._read(), 0
        for chunk in in_chunks(islice(records, check_up_to)):
            if self._feed.digests_of(chunk) != self.digests(at, at := at + len(chunk)):
                raise ConcurrentIngest
            yield from chunk
        if at < check_up_to:
            raise ConcurrentIngest
        yield from records


def _equal_length(ours: bytes | bytearray, theirs: bytes, item: Literal["q", "I"]) -> int:
    """How many items both begin with."""
    first, second = memoryview(ours).cast(item), memoryview(theirs).cast(item)
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def _first_kilobyte(records: Iterator[Record]) -> tuple[list[Record], bool]:
    """Its records, and whether the file has that much."""
    first, size = [], 0
    for record in islice(records, _COPY_SIZE):
        first.append(record)
        size += size_of(record) + len(record.values) + len(record.label or "") + 1
        if size > _COPY_SIZE:
            return first, True
    return first, len(first) == _COPY_SIZE


class Relatives:
    """The known files that have a file's place or begin like it, and how far each agrees."""

    def __init__(self, feed: Feed, scan: Scan, place: SourceRow) -> None:
        self._feed, self.scan, self.place = feed, scan, place
        with feed.writer.reading() as model:
            self.sources = model.ledger.related(place, scan.beginnings) if model else []
            self.batches = model.ledger.batches_of(self.sources) if model else {}
        self.matches = [self._match(each) for each in self.sources if each.kind in ("rows", "ids")]
        own = place.own_among(self.sources)
        self.own = next((each for each in self.matches if each.known is own), None)
        self.others = [m for m in self.matches if m is not self.own and m.known.path != place.path]

    def compare(self) -> Comparison:
        own, ids = self.own, self.scan.first_ids
        file = Comparison(self._feed.name, own, self.copies, bool(ids), not self.scan.first)
        if own and own.is_whole and own.is_read_alike:
            return file
        # Where the ids are the same, they tell which records are known.
        earlier = [
            then for then in self.earlier if set(map(eq, ids, then.scan.first_ids)) != {True}
        ]
        nested = ([each for each in then.copies if each.is_nested] for then in earlier)
        held = [each.scan.holders()[own.known.id] for each in [self, *earlier] if own and earlier]
        file = replace(file, had_other_ids=any(each > held[0] for each in held))
        return replace(file, earlier_copies=next(filter(None, nested), ()))

    @cached_property
    def copies(self) -> list[Match]:
        least = self.own.agreed if self.own else -1  # no other move would change the plan
        copies = filter(self._is_copy, self.others)
        return [m._replace(was_moved=m.agreed > least and self.was_moved(m)) for m in copies]

    @cached_property
    def earlier(self) -> "list[Relatives]":
        """Of the file as earlier roles of columns give it."""
        found = []
        for read in self._feed.earlier_readings:
            with suppress(InputError):
                scan = Scan(self._feed, read)
                only_lacks_row_ids = self.scan.has_row_ids and not scan.first_ids
                if not (only_lacks_row_ids and scan.beginnings == self.scan.beginnings):
                    found.append(Relatives(self._feed, scan, self.place))
        return found

    def _is_copy(self, match: Match) -> bool:
        enough = self.scan.enough
        if enough and match.agreed >= enough:
            # Sorted tables may all open with hundreds of equal rows, and only then differ.
            different = set(digests.as_numbers(self.scan.digests(0, min(match.agreed, 10_000))))
            return len(different) >= min(enough, _COPY_RECORDS) or match.is_nested
        return match.is_whole and (match.known.inode == self.place.inode or self.was_moved(match))

    def was_moved(self, match: Match) -> bool:
        known, old_path = match.known, Path(match.known.path)
        if not (match.is_whole and known.records):
            return False
        is_same_file = known.inode == self.place.inode
        if (is_same_file and not known.current) or not old_path.is_file():
            return is_same_file  # it may as well have been deleted, and this be a later export
        assert self._feed.read_other
        length = min(len(self.scan.first), max(match.agreed, 1))
        try:
            theirs = self._feed.digests_of(islice(self._feed.read_other(old_path), length))
        except InputError:
            return True
        return theirs != self.scan.digests(0, length)

    def _match(self, known: SourceRow) -> Match:
        batches, shared, agreed = chain_of(known, self.batches), list[BatchRow](), 0
        for batch in batches:
            if (agreed := self.scan.agreement(batch)) < batch.stop:
                break
            shared.append(batch)
        differing = next(iter(batches[len(shared) :]), None)
        has_more = self.scan.reach(agreed + 1) > agreed
        is_alike = known.options == self.place.options
        lacks_ids = is_alike and known.kind == "rows" and bool(self.scan.first_ids)
        is_alike &= not lacks_ids
        match = Match(
            known, agreed, shared, differing, not differing, has_more, is_alike, lacks_ids
        )
        if differing and differing.unfinished and differing is batches[-1] and has_more:
            [record] = self.scan.between(agreed, agreed + 1)
            if digests.has_grown(old := json.loads(differing.unfinished), record):
                cut_id = old.get(digests.ID) if old.get(digests.ID) != record.id else None
                return match._replace(is_whole=True, cut_id=cut_id)
        return match
