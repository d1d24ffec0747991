"""Reads the beginning of a file, and compares it with the files in the ledger."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from nbstore.errors import InputError
from nbstore.ingestion import digests
from nbstore.ingestion.batches import size_of
from nbstore.ingestion.feed import Feed
from nbstore.ingestion.planning import Comparison, Match
from nbstore.ingestion.writer import ConcurrentIngest
from nbstore.parallel import chunked
from nbstore.reading.identity import ROW_ID
from nbstore.records import Record
from nbstore.storage.ledger import DIGEST_BYTES, FIRST_ROWS, SHORT, BatchRow, SourceRow, chain_of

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
        self._agreed: dict[int, int] = {}
        self.matches = [self._match(each) for each in self.sources if each.kind in ("rows", "ids")]
        own = place.own_among(self.sources)
        self.own = next((each for each in self.matches if each.known is own), None)
        self.others = [m for m in self.matches if m is not self.own and m.known.path != place.path]

    def compare(self) -> Comparison:
        own, scan = self.own, self.scan
        file = partial(Comparison, self._feed.name, own, self.copies, bool(scan.first_ids))
        if own and own.is_whole and own.is_read_alike:
            return file(not scan.first)
        nested = ([each for each in then.copies if each.is_nested] for then in self.earlier)
        had_no_ids = any(
            each.is_whole and each.is_read_alike and each.known.kind == "rows"
            for then in self.earlier
            for each in ([then.own] if then.own else then.copies)
        )
        return file(
            not scan.first,
            earlier_copies=next(filter(None, map(tuple, nested)), ()),
            had_other_ids=bool(own and self._had_other_ids(own.known)),
            gains_row_ids=had_no_ids and scan.has_row_ids,
        )

    @cached_property
    def copies(self) -> list[Match]:
        least = self.own.agreed if self.own else -1  # no other move would change the plan
        copies = filter(self._is_copy, self.others)
        return [m._replace(was_moved=m.agreed > least and self.was_moved(m)) for m in copies]

    @cached_property
    def earlier(self) -> "list[Relatives]":
        """Of the file as earlier roles of columns give it, where they give other ids or none."""
        found, ids = [], self.scan.first_ids
        for read in self._feed.earlier_readings:
            with suppress(InputError):
                scan = Scan(self._feed, read)
                shared = min(len(scan.first_ids), len(ids))
                if not shared or scan.first_ids[:shared] != ids[:shared]:
                    found.append(Relatives(self._feed, scan, self.place))
        return found

    def _had_other_ids(self, own: SourceRow) -> bool:
        readings = [self.scan.first_ids, *(each.scan.first_ids for each in self.earlier)]
        with self._feed.writer.reading() as model:
            if not model:
                raise ConcurrentIngest
            versions = model.versions
            now, *then = (len(versions.held_by(own.id, versions.counted(ids))) for ids in readings)
        return max(then, default=0) > now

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
        batches = chain_of(known, self.batches)
        differing = next((each for each in batches if self._agreement(each) < each.stop), None)
        shared = batches[: batches.index(differing)] if differing else batches
        agreed = self._agreement(differing) if differing else shared[-1].stop if shared else 0
        has_more = self.scan.reach(agreed + 1) > agreed
        is_alike = known.options == self.place.options
        match = Match(known, agreed, shared, differing, not differing, has_more, is_alike)
        if differing and differing.unfinished and differing is batches[-1] and has_more:
            [record] = self.scan.between(agreed, agreed + 1)
            if digests.has_grown(old := json.loads(differing.unfinished), record):
                cut_id = old.get(digests.ID) if old.get(digests.ID) != record.id else None
                return match._replace(is_whole=True, cut_id=cut_id)
        return match

    def _agreement(self, batch: BatchRow) -> int:
        """Up to which record the file agrees with a batch, given that it does up to its start."""
        if batch.id not in self._agreed:
            ours, theirs = self.scan.digests(batch.start, batch.stop), batch.digests or b""
            equal = min(len(ours), len(theirs)) // DIGEST_BYTES
            if ours != theirs:
                pairs = zip(digests.as_numbers(ours), digests.as_numbers(theirs), strict=False)
                equal = next((n for n, (a, b) in enumerate(pairs) if a != b), equal)
            self._agreed[batch.id] = batch.start + equal
        return self._agreed[batch.id]
