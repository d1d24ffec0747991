"""Decides where a file's ingestion starts, and what becomes of the known files in its way.

Files without ids that begin with the same records share that beginning. Where it is unclear
whether records are new, the file is refused. docs/counting.md is the user's view.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from nbstore.errors import FileChangedError, InputError
from nbstore.ingestion import marks
from nbstore.ingestion.batches import size_of
from nbstore.ingestion.feed import Feed, IfChanged
from nbstore.ingestion.marks import MARK_BYTES, RUN
from nbstore.ingestion.writer import ConcurrentIngest
from nbstore.parallel import chunked
from nbstore.records import Record
from nbstore.storage.ledger import BatchRow, Ledger, SourceRow, chain_of, options_text
from nbstore.tally import Tally
from nbstore.text import readable_path
from nbstore.wording import phrase, setting

SHORT = "~"
"""Starts the head of a file that is too short to be known by its records alone."""

_CHUNK_RECORDS, _CHUNK_CHARACTERS = 5_000, 1_000_000
_CHUNKS_KEPT = 4


class Postponed(Exception):
    """The file cannot be placed yet. Another file of the command may clear the way."""


@dataclass
class Plan:
    """What to read of a source, and what its first transaction changes in the ledger."""

    source: SourceRow
    """With the records that are counted already. A new one has the id 0."""
    records: Iterator[Record]
    """The rest."""

    place: SourceRow
    heads: list[str] = field(default_factory=list)
    related: list[SourceRow] = field(default_factory=list)
    """What the ledger had for that place and these heads. Each transaction checks it again."""

    superseded: list[SourceRow] = field(default_factory=list)
    """Their batches are subtracted, as far as no file has them any more."""
    retired: SourceRow | None = None
    """It gives up the path, and stays counted."""
    split: tuple[BatchRow, Tally] | None = None
    """A known batch of which the file shares only the start, and the counts of that start."""
    completed: list[tuple[BatchRow, list[tuple[int, int]]]] = field(default_factory=list)
    """Batches of format 1 with the marks and the runs that they lacked."""
    last_marks: bytes = b""
    column_digests: list[int] = field(default_factory=list)
    """They are stored as runs of the batch in which the file's first run ends."""
    newest_batch: int | None = None
    """The highest id of a batch when the file was searched for known runs, if it was."""

    replaces: bool = False
    """Whether ids that the source no longer has are forgotten."""
    is_atomic: bool = False
    fills_gaps: bool = False
    """Whether the records are only read again to learn which ids the file holds."""
    cut_id: str | None = None
    """The id under which a half-written last line was counted, and which has grown since."""
    outdated_rows: Counter[str] = field(default_factory=Counter)
    """For some ids, how many rows come before the last, and are to be passed over."""
    notes: list[str] = field(default_factory=list)


class _Scan:
    """Reads a file as far as it has to be compared, and keeps the records last read."""

    def __init__(self, feed: Feed, read: Callable[[], Iterator[Record]]) -> None:
        self._read, records = read, read()
        self.with_labels = "label" not in feed.options
        self.first, has_kilobyte = marks.opening(records)
        self.marks = bytearray(self._marks_of(self.first))
        self._rest = records
        self._kept = [self.first]

        numbers = marks.as_numbers(self.marks)
        different = list(dict.fromkeys(numbers))
        self.enough = len(numbers) if has_kilobyte else None
        """How many records another file must begin with too, for that to be no accident."""
        if len(different) >= marks.COPY_RECORDS:
            self.enough = numbers.index(different[marks.COPY_RECORDS - 1]) + 1

        digests = list(marks.running_digests(self.first, with_labels=self.with_labels))
        finished = sum(record.finished for record in self.first)
        if self.enough:
            self.head = digests[self.enough - 1]
        else:
            self.head = SHORT + digests[finished - 1] if finished else ""
        short_heads = [SHORT + each for each in digests]
        # Format 1 took every head at the first kilobyte.
        self.heads = [self.head, digests[-1], *short_heads] if digests else []

    def __len__(self) -> int:
        return len(self.marks) // MARK_BYTES

    def reach(self, stop: int | None) -> None:
        """Read on until so many records have been read, or to the end."""
        wanted = None if stop is None else max(stop - len(self), 0)
        for chunk in chunked(
            islice(self._rest, wanted), _CHUNK_RECORDS, size_of, _CHUNK_CHARACTERS
        ):
            if chunk:
                self.marks += self._marks_of(chunk)
                self._kept = [*self._kept[-_CHUNKS_KEPT:], chunk]

    @cached_property
    def first_ids(self) -> list[str]:
        """Those of the first records that can be counted, however many without a label lead."""
        while not any(each.values or each.label or each.id for each in self._kept[-1]):
            self.reach((length := len(self)) + _CHUNK_RECORDS)
            if len(self) == length:
                break
        return [each.id for each in self._kept[-1] if each.id]

    def column_digests(self, options: str) -> list[int]:
        self.reach(RUN)
        run = list(self.between(0, min(RUN, len(self))))
        return marks.column_digests(run, options, with_labels=self.with_labels)

    def marks_between(self, start: int, stop: int) -> bytes:
        self.reach(stop)
        return bytes(self.marks[max(start, 0) * MARK_BYTES : stop * MARK_BYTES])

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
        for chunk in chunked(
            islice(records, check_up_to), _CHUNK_RECORDS, size_of, _CHUNK_CHARACTERS
        ):
            if self._marks_of(chunk) != self.marks_between(at, at := at + len(chunk)):
                raise ConcurrentIngest
            yield from chunk
        if at < check_up_to:
            raise ConcurrentIngest
        yield from records

    def _marks_of(self, records: Sequence[Record]) -> bytes:
        return marks.marks_of(records, with_labels=self.with_labels)


class _Match(NamedTuple):
    """How far a file agrees with a known one."""

    known: SourceRow
    agreed: int
    shared: list[BatchRow]
    """The batches that agree whole."""
    next_batch: BatchRow | None
    is_whole: bool
    """Whether the file starts with all of the known one's records, the last perhaps grown."""
    cut_id: str | None = None


class _Comparison:
    """A file beside the known ones that have its place, or begin like it."""

    def __init__(self, feed: Feed, scan: _Scan, place: SourceRow) -> None:
        self._feed, self.scan, self._place = feed, scan, place
        with feed.writer.reading() as model:
            self.related = model.ledger.related(place, scan.heads) if model else []
            self.batches = model.ledger.batches_of(self.related) if model else {}
        self._agreed = self._compare_old_batches()
        matches = [self._match(each) for each in self.related if each.kind in ("rows", "ids")]
        own = _own_source(self.related, place)
        self.own = next((match for match in matches if match.known is own), None)
        self.others = [m for m in matches if m is not self.own and m.known.path != place.path]

    def is_copy(self, match: _Match) -> bool:
        """Whether the two begin alike by more than chance."""
        enough = self.scan.enough
        if enough and match.agreed >= enough:
            # Sorted tables may all open with hundreds of equal rows, and only then differ.
            different = set(marks.as_numbers(self.scan.marks_between(0, min(match.agreed, 10_000))))
            is_varied = len(different) >= min(enough, marks.COPY_RECORDS)
            return is_varied or self.is_nested(match)
        return match.is_whole and (match.known.stamp == self._place.stamp or self.was_moved(match))

    def is_nested(self, match: _Match) -> bool:
        """Whether one of the two files is the beginning of the other."""
        return match.is_whole or not self.has_records_after(match.agreed)

    def has_records_after(self, position: int) -> bool:
        return bool(self.scan.marks_between(position, position + 1))

    def was_moved(self, match: _Match) -> bool:
        """Whether the known file's records have left its path for this one."""
        known, old_path = match.known, Path(match.known.path)
        if not (match.is_whole and known.records):
            return False
        if not known.current and known.stamp == self._place.stamp:
            return True
        if not old_path.is_file():
            # It may as well have been deleted, and this file be a later export.
            return known.stamp == self._place.stamp
        assert self._feed.read_other
        ours = self.scan.marks_between(0, min(len(self.scan.first), max(match.agreed, 1)))
        try:
            theirs = islice(self._feed.read_other(old_path), len(ours) // MARK_BYTES)
            return marks.marks_of(theirs, with_labels=self.scan.with_labels) != ours
        except InputError:
            return True

    def _match(self, known: SourceRow) -> _Match:
        batches = chain_of(known, self.batches)
        for number, batch in enumerate(batches):
            if (agreed := self._agreement(batch)) < batch.stop:
                match = _Match(known, agreed, batches[:number], batch, is_whole=False)
                if batch.unfinished and batch is batches[-1] and self.has_records_after(agreed):
                    [record] = self.scan.between(agreed, agreed + 1)
                    if marks.has_grown(old := json.loads(batch.unfinished), record):
                        cut_id = old.get(marks.ID) if old.get(marks.ID) != record.id else None
                        return match._replace(is_whole=True, cut_id=cut_id)
                return match
        return _Match(known, batches[-1].stop if batches else 0, batches, None, is_whole=True)

    def _agreement(self, batch: BatchRow) -> int:
        """Up to which record the file agrees with a batch, given that it does up to its start."""
        if batch.id not in self._agreed:
            ours, theirs = self.scan.marks_between(batch.start, batch.stop), batch.marks or b""
            equal = batch.stop - batch.start
            if ours != theirs:
                pairs = enumerate(
                    zip(marks.as_numbers(ours), marks.as_numbers(theirs), strict=False)
                )
                equal = next((n for n, (a, b) in pairs if a != b), len(ours) // MARK_BYTES)
            self._agreed[batch.id] = batch.start + equal
        return self._agreed[batch.id]

    def _compare_old_batches(self) -> dict[int, int]:
        """A batch of format 1 has no marks, so it agrees whole or not at all."""
        old = [batch for batch in self.batches.values() if batch.marks is None]
        if not (stops := {batch.stop for batch in old}):
            return {}
        self.scan.reach(max(stops))
        records = self.scan.between(0, min(max(stops), len(self.scan)))
        digests = enumerate(marks.running_digests(records, with_labels=self.scan.with_labels), 1)
        found = {stop: digest for stop, digest in digests if stop in stops}
        return {b.id: b.stop if found.get(b.stop) == b.digest else b.start for b in old}


def _own_source(related: Sequence[SourceRow], place: SourceRow) -> SourceRow | None:
    """The known source that has this path, or else that was the same file by another name."""
    current = [each for each in related if each.current and each.kind != "followed"]
    by_path = (each for each in current if each.path == place.path)
    return next(chain(by_path, (each for each in current if each.target == place.target)), None)


def _place_of(feed: Feed) -> SourceRow:
    """The row that a file or folder would have if it were new."""
    assert feed.path
    return SourceRow(
        0,
        "documents" if feed.is_documents else "rows",
        marks.path_key(feed.name),
        readable_path(feed.path),
        options=options_text(feed.options),
        stamp=marks.stamp_of(feed.path),
    )


def _path_to_keep(own: SourceRow | None, place: SourceRow) -> str:
    """Naming a file directly does not make the ledger forget a link that still leads to it."""
    is_linked = own and place.path == place.target == readable_path(Path(own.path).resolve())
    return own.path if own and is_linked else place.path


def plan_source(
    feed: Feed, if_changed: IfChanged, *, may_wait: bool, is_behind: bool
) -> Plan | None:
    """None for a stream. With `may_wait`, what would be refused is `Postponed`.

    A file with ids that `is_behind` a postponed one waits too, unless it may be that one rotated.
    """
    if not feed.path:
        return None
    if not feed.is_documents:
        plan = _FilePlanner(feed, if_changed, may_wait=may_wait).plan()
        was_moved = any(each.path != plan.source.path for each in plan.superseded)
        if is_behind and plan.source.kind == "ids" and not was_moved:
            raise Postponed
        return plan
    # Documents have ids, so they are simply read again.
    place = _place_of(feed)
    with feed.writer.reading() as model:
        related = model.ledger.related(place) if model else []
        is_known = bool(model and any(map(model.versions.any_under, {place.path, place.target})))
    folders = [each for each in related if each.kind == "documents"]
    renamed = (each for each in folders if not Path(each.path).exists())
    own = _own_source(folders, place) or next(renamed, None)
    source = place._replace(id=own.id, path=_path_to_keep(own, place)) if own else place
    replaces = if_changed == "replace"
    return Plan(
        source,
        feed.read(),
        place,
        related=related,
        superseded=[own] if own else [],
        replaces=replaces,
        is_atomic=replaces or is_known or bool(own),  # a refusal must leave nothing written
    )


class _FilePlanner:
    """Applies the table in docs/counting.md to one file."""

    def __init__(self, feed: Feed, if_changed: IfChanged, *, may_wait: bool) -> None:
        assert feed.path
        self._feed, self._path = feed, feed.path
        self._if_changed, self._may_wait = if_changed, may_wait
        scan = self._scan = _Scan(feed, feed.read)
        self._has_ids = bool(scan.first_ids)
        place = _place_of(feed)._replace(kind="ids" if self._has_ids else "rows", head=scan.head)
        self._file = _Comparison(feed, scan, place)
        self._plan = Plan(place, iter(()), place, scan.heads, self._file.related)

    def plan(self) -> Plan:
        plan, own = self._plan, self._file.own
        start = self._choose_start()
        if own and own.known is not plan.retired:
            plan.superseded.insert(0, own.known)
        if plan.superseded:  # the file keeps its id, and with it the ids that it holds
            path = _path_to_keep(own and own.known, plan.source)
            plan.source = plan.source._replace(id=plan.superseded[0].id, path=path)
        if self._has_ids and self._if_changed == "replace":
            plan.replaces = plan.is_atomic = True
        if start and self._has_ids and (plan.replaces or start.cut_id):
            plan.cut_id, start = start.cut_id, None  # only a whole reading shows which ids it has
        if start and start.known.gaps:
            plan.source = plan.source._replace(gaps=start.known.gaps)
            plan.records = self._scan.between(0, start.agreed)
            plan.fills_gaps = plan.is_atomic = True
            return plan
        if start:
            self._go_on_from(start)
        if self._feed.is_table and not self._has_ids:
            if plan.source.records < RUN:
                plan.column_digests = self._scan.column_digests(plan.source.options)
            if self._if_changed != "add":
                self._refuse_overlap(self._scan, start)
        if self._has_ids and plan.source.id and not start:
            self._find_outdated_rows()
        plan.records = self._scan.records_from(plan.source.records)
        return plan

    def _find_outdated_rows(self) -> None:
        """Read again, an id's earlier row would pass for news, and overrule another source."""
        with self._feed.writer.reading() as model:
            if not (model and model.versions.has_earlier(self._plan.source.id)):
                return
        assert self._feed.read_other
        rows = Counter(each.id for each in self._feed.read_other(self._path) if each.id)
        self._plan.outdated_rows = Counter({i: n - 1 for i, n in rows.items() if n > 1})

    def _choose_start(self) -> _Match | None:
        """The known file from which this one goes on, if any."""
        file, own, source = self._file, self._file.own, self._plan.source
        copies = [match for match in file.others if file.is_copy(match)]
        alike = [match for match in copies if match.known.options == source.options]
        alike.sort(key=lambda match: (match.agreed, match.is_whole), reverse=True)
        best = alike[0] if alike else None
        is_resumed = own and own.is_whole and own.known.options == source.options
        # A copy may have been read further, by another process or on another day.
        if own and is_resumed and (self._has_ids or not best or best.agreed <= own.agreed):
            return own
        further = (match for match in alike if not own or match.agreed > own.agreed)
        if moved := next(filter(file.was_moved, further), None):
            self._plan.superseded.append(moved.known)
            if own and not is_resumed:
                self._plan.retired = own.known  # rotated onto this path, rather than edited
            return moved if self._has_ids else best
        if own and not is_resumed:
            self._supersede(own)
        if not best:
            nested = [match for match in copies if file.is_nested(match)]
            for other in nested or self._copies_by_earlier_columns():
                self._settle_with(other)
        if not own and not self._has_ids:
            self._refuse_if_unsure(best.agreed if best else 0)
        return None if self._has_ids else best  # a copy's ids have to be listed as its own

    def _supersede(self, own: _Match) -> None:
        """The path is known, and the file is not what it was."""
        if self._may_wait:  # it may have been rotated
            raise Postponed
        replacing, add = setting("if_changed", "replace"), setting("if_changed", "add")
        if self._if_changed == "replace":
            self._plan.replaces = self._plan.is_atomic = True
        elif own.known.options != self._plan.source.options:
            options = json.dumps(json.loads(own.known.options), ensure_ascii=False)
            raise FileChangedError(
                f"{self._feed.name} was ingested with another label or other options ({options});"
                f" use {replacing} to count it this way instead."
            )
        elif own.known.kind == "ids" and (self._has_ids or not self._scan.first):
            if self._has_other_ids(own.known):
                raise FileChangedError(
                    f"{self._feed.name} was ingested with another id column; use {replacing} to"
                    " count it this way instead."
                )
            self._plan.source = self._plan.source._replace(kind="ids")  # they tell new from old
        elif self._if_changed == "add":
            self._plan.retired = own.known
        else:
            raise FileChangedError(
                f"{self._feed.name} has changed since it was ingested, or is being read with other"
                f" columns; use {replacing} to count this version instead, or {add} if it is a new"
                " export."
            )

    def _earlier_scans(self) -> Iterator[_Scan]:
        """The file as other columns would give it, where that gives other ids or none."""
        for read_file in self._feed.earlier_readings:
            try:
                scan = _Scan(self._feed, partial(read_file, self._path))
                shared = min(len(scan.first_ids), len(self._scan.first_ids))
            except InputError:
                continue
            if not shared or scan.first_ids[:shared] != self._scan.first_ids[:shared]:
                yield scan

    def _has_other_ids(self, own: SourceRow) -> bool:
        """Whether the file's rows are known, but by another id column."""
        earlier_ids = [scan.first_ids for scan in self._earlier_scans()]
        with self._feed.writer.reading() as model:

            def known(ids: list[str]) -> int:
                counted = model.versions.counted(ids, brief=True) if model else {}
                hidden = model.versions.earlier(ids, own.id) if model else []
                return sum(each.source == own.id for each in counted.values()) + len(hidden)

            return any(known(ids) > known(self._scan.first_ids) for ids in earlier_ids)

    def _copies_by_earlier_columns(self) -> list[_Match]:
        """Other columns give other records, which would pass for those of a new file."""
        plan = self._plan
        for scan in self._earlier_scans():
            with suppress(InputError):
                then = _Comparison(self._feed, scan, plan.place)
                if copies := [m for m in then.others if then.is_copy(m) and then.is_nested(m)]:
                    plan.heads = plan.heads + scan.heads
                    plan.related = sorted({*plan.related, *then.related})
                    return copies
                if not (self._file.own or scan.first_ids or self._if_changed == "add"):
                    self._refuse_overlap(scan, None)
        return []

    def _settle_with(self, other: _Match) -> None:
        """Another file has the same rows, counted in another way, so they cannot just be added.

        One that has more rows than this file is never replaced by it, as those would be lost.
        """
        if self._file.own and not other.is_whole:
            return  # they were counted for both files, and that one can be replaced in its turn
        if self._may_wait:
            raise Postponed
        if self._if_changed != "replace" or not other.is_whole:
            raise FileChangedError(
                f"{self._feed.name} repeats the rows of {other.known.path}, which was ingested with"
                f" another label, other columns or other options; use"
                f" {setting('if_changed', 'replace')} to count"
                f" {'them' if other.is_whole else 'that file'} this way instead."
            )
        self._plan.superseded.append(other.known)
        self._plan.replaces = self._plan.is_atomic = True

    def _refuse_if_unsure(self, agreed: int) -> None:
        """Where a file ends or differs inside a batch of format 1, that batch cannot say where."""
        for other in self._file.others:
            batch = other.next_batch
            begins_alike = other.known.head in self._scan.heads[:2] and self._scan.enough
            if not (begins_alike and batch and batch.marks is None and not other.is_whole):
                continue
            if batch.stop > agreed and self._file.has_records_after(agreed):
                if self._may_wait:
                    raise Postponed
                if self._if_changed != "add":
                    raise FileChangedError(
                        f"{self._feed.name} begins like {other.known.path}, which was ingested"
                        " before the database was upgraded; ingest that file again first, so that"
                        f" the two can be compared, or use {setting('if_changed', 'add')} to count"
                        " these records as new."
                    )

    def _go_on_from(self, start: _Match) -> None:
        plan, scan = self._plan, self._scan
        last_batch = start.shared[-1].id if start.shared else None
        plan.source = plan.source._replace(records=start.agreed, last_batch=last_batch)
        if start is self._file.own and not scan.first:
            plan.source = plan.source._replace(kind=start.known.kind)
        plan.last_marks = scan.marks_between(start.agreed - RUN + 1, start.agreed)
        if (batch := start.next_batch) and start.agreed > batch.start:
            tally, records = Tally(), scan.between(batch.start, start.agreed)
            for chunk in chunked(records, _CHUNK_RECORDS, size_of, _CHUNK_CHARACTERS):
                self._feed.count(chunk, tally)
            plan.split = batch, tally
        plan.completed = _with_marks(start, scan)
        if start is not self._file.own:
            plan.notes.append(
                f"{self._feed.name} starts with records already counted from {start.known.path}"
                f" ({start.agreed:,}), and goes on from there."
            )

    def _refuse_overlap(self, scan: _Scan, start: _Match | None) -> None:
        """Search the new records for a long run of another file's, before anything is written."""
        plan, writer = self._plan, self._feed.writer
        position = plan.source.records
        if not scan.marks_between(position, position + 1):
            return
        with writer.reading() as model:
            if scan is self._scan:
                plan.newest_batch = model.ledger.highest_batch_id() if model else 0
            if not (model and model.ledger.has_runs()):
                return
        scan.reach(None)
        if len(scan) - position < RUN:
            return
        # The file may repeat its own records, and those that it shares.
        ours = {batch.id: batch.stop for batch in start.shared} if start else {}
        if plan.split:
            ours[plan.split[0].id] = position
        with writer.reading() as model:
            if not model or model.ledger.related(plan.place, plan.heads) != plan.related:
                raise ConcurrentIngest  # the runs may be those of a copy that has just got ahead
            columns = [] if position else plan.column_digests
            alike = Counter(batch_id for batch_id, _ in model.ledger.find_runs(columns))
            found = {batch_id for batch_id, shared in alike.items() if shared == len(columns)}
            for at in range(position, len(scan), 50_000):
                piece = scan.marks_between(at, at + 50_000 + RUN - 1)
                runs = find_runs(model.ledger, piece, plan.source.options)
                found |= {batch_id for batch_id, stop in runs if stop > ours.get(batch_id, 0)}
            other = found and self._holder(model.ledger, found)
        if other:
            raise Postponed if self._may_wait else self._overlap(other)

    def _holder(self, ledger: Ledger, batch_ids: set[int]) -> SourceRow | None:
        """A file that has one of the batches, and will still be counted afterwards."""
        going = {each.id for each in self._plan.superseded}
        staying = [each for each in ledger.sources() if each.id not in going]
        batches = ledger.batches_of(staying)
        holders = (f for f in staying if batch_ids.intersection(b.id for b in chain_of(f, batches)))
        return next(holders, None)

    def _overlap(self, other: SourceRow) -> FileChangedError:
        by_id = phrase(cli="--id-column", python="Columns.stated(id=...)")
        return FileChangedError(
            f"{self._feed.name} repeats a long run of the records of {other.path}, so it is unclear"
            f" which are new. If the two overlap, forget that file and ingest both with {by_id}; if"
            " this one is its new version, forget that file first; or use"
            f" {setting('if_changed', 'add')} to count the repeated records again."
        )


def _with_marks(match: _Match, scan: _Scan) -> list[tuple[BatchRow, list[tuple[int, int]]]]:
    """The shared batches that are of format 1, with the marks and the runs that they lack."""
    completed = []
    for batch in (each for each in match.shared if each.marks is None):
        with_lead = scan.marks_between(batch.start - RUN + 1, batch.stop)
        runs = marks.runs_to_store(with_lead, batch.stop, match.known.options)
        if batch.start < RUN <= batch.stop:
            runs += [(each, RUN) for each in scan.column_digests(match.known.options)]
        its_marks = scan.marks_between(batch.start, batch.stop)
        completed.append((batch._replace(marks=its_marks, digest=None), runs))
    return completed


def complete_old_files(feed: Feed) -> None:
    """Read the files of format 1 that are still there, so that an overlap with one is found."""
    assert feed.read_other
    with feed.writer.reading() as model:
        old = model.ledger.files_without_marks() if model else []
    options = options_text(feed.options)
    for file in (each for each in old if each.options == options and Path(each.path).is_file()):
        with suppress(InputError):
            scan = _Scan(feed, partial(feed.read_other, Path(file.path)))
            own = _Comparison(feed, scan, file).own
            if own and (completed := _with_marks(own, scan)):
                with replace(feed.writer, merge_settings=None).open() as model:
                    stored = model.ledger.batches_of([file])
                    for batch, runs in completed:
                        if stored.get(batch.id) in own.shared:
                            model.ledger.save_batch(batch, runs)


def find_runs(ledger: Ledger, some_marks: bytes, options: str) -> list[tuple[int, int]]:
    """The batch and the stop of each known run among these marks, wherever it starts."""
    starts = range(len(some_marks) // MARK_BYTES - RUN + 1)
    return ledger.find_runs(marks.run_digests(some_marks, options, starts)) if starts else []
