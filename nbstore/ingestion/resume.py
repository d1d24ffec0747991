"""Works out where the reading of a source starts, and what it takes for granted of the ledger."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from nbstore.errors import InputError
from nbstore.ingestion import digests, old_formats, planning
from nbstore.ingestion.comparing import Relatives, Scan, in_chunks
from nbstore.ingestion.feed import Feed, IfChanged, Ingested, Read
from nbstore.ingestion.planning import Match, Refuse, Replace, Resume, Skip, plan
from nbstore.ingestion.writer import ConcurrentIngest
from nbstore.records import FIRST_ROWS, Record
from nbstore.storage.ledger import BatchRow, Ledger, SourceKind, SourceRow, chain_of
from nbstore.storage.versions import DIRECT
from nbstore.tally import Tally
from nbstore.text import readable_path

if TYPE_CHECKING:
    from nbstore.ingestion.overlap import KnownRows

_SEARCHED_BY_HAND = 1_000_000


class KnownTables:
    """The rows of one kind of files, kept from one of a command's files to the next."""

    def __init__(self, kind: SourceKind, after: int = 0) -> None:
        self.kind, self.newest_batch, self._searched = kind, after, 0
        self._batches = defaultdict[str, list[BatchRow]](list)
        self._rows: dict[str, KnownRows] = {}

    def catch_up(self, ledger: Ledger, but: Collection[int] = ()) -> None:
        files = ledger.files_after(after := self.newest_batch, self.kind)
        batches, seen = ledger.batches_of(files), set(but)
        for file in files:
            new = [b for b in chain_of(file, batches) if b.id > after and b.id not in seen]
            self._batches[file.options] += new
            seen.update(each.id for each in new)
        self.newest_batch = max([after, *batches])

    def overlap(self, options: str, new: Callable[[], BatchRow], own: Sequence[BatchRow]) -> bool:
        if (length := _length(batches := self._batches[options])) <= _length(own):
            return False
        # NumPy takes longer to import than it takes to see that a few files share next to nothing.
        self._searched += length + 5 * _length([rows := new()])
        if self._searched < _SEARCHED_BY_HAND:
            shared = set(_numbers(rows)).intersection(chain.from_iterable(map(_numbers, batches)))
            hits = sum(each in shared for each in _numbers(rows))
            if hits < 3 and shared.isdisjoint(digests.as_numbers(rows.columns or b"")):
                return False
        from nbstore.ingestion.overlap import KnownRows

        self._searched = _SEARCHED_BY_HAND
        return self._rows.setdefault(options, KnownRows(batches)).overlap(rows, own)


Known = Callable[[SourceKind], KnownTables]


def _numbers(batch: BatchRow) -> tuple[int, ...]:
    return digests.as_numbers((batch.digests or b"") + (batch.columns or b""))


def _length(batches: Sequence[BatchRow]) -> int:
    return sum(each.stop - each.start for each in batches)


@dataclass(frozen=True)
class Start:
    """What to read of a source, and what its first transaction changes in the ledger."""

    source: SourceRow
    """With the records that are counted already. A new one has the id 0."""
    read: Read
    """Gives the rest."""
    relatives: Callable[[Ledger], list[SourceRow]]
    assumed: list[SourceRow]
    """What `relatives` gave when this was worked out. Each transaction checks it again."""

    fingerprint: Callable[[], str] = str
    """Digests the source once it has been read, and how. It is empty if it changed meanwhile."""

    superseded: Sequence[SourceRow] = ()
    """Their batches are subtracted, as far as no file has them any more."""
    retired: SourceRow | None = None
    """The known file that gives up the path. Its records stay counted."""
    shared: Match | None = None
    shared_part: Tally | None = None
    """The counts of the start of `shared.next_batch`, if the file has only that much of it."""
    cut_ids: Sequence[str] = ()
    column_digests: bytes | None = None
    searched_up_to: int | None = None
    """The newest batch that was searched for the file's rows, if they were searched for."""

    replaces: bool = False
    """Whether ids that the source no longer has are forgotten."""
    is_atomic: bool = False
    outdated_rows: Counter[str] = field(default_factory=Counter)
    """For some ids, how many rows come before the last, and are to be passed over."""


def start_lessons(feed: Feed) -> Start:
    """Records that have no entry in the ledger count all or none."""
    return Start(SourceRow(DIRECT, "lessons", ""), feed.read, lambda _: [], [], is_atomic=True)


def start_followed(feed: Feed, key: str, fingerprint: Callable[[], str]) -> Start:
    def with_ids() -> Iterator[Record]:
        for record in feed.read():
            if not record.id and (record.values or record.label):
                raise InputError(f"A record of {feed.name} has no id; give every record one.")
            yield record

    place = SourceRow(0, "followed", key)
    with feed.writer.reading() as model:
        related = model.ledger.related(place) if model else []
    own = next((each for each in related if each.kind == "followed"), place)
    if (content := fingerprint()) and content == own.fingerprint:
        return Start(own, partial(iter, ()), place.related_in, related, lambda: content)
    own = own._replace(records=0, options=feed.options)
    return Start(own, with_ids, place.related_in, related, lambda: content, replaces=True)


def start_documents(feed: Feed, if_changed: IfChanged) -> Start:
    """Documents have ids, so they are simply read again."""
    place = _place_of(feed)._replace(kind="documents")
    with feed.writer.reading() as model:
        related = model.ledger.related(place) if model else []
        is_known = bool(model and any(map(model.versions.any_under, {place.path, place.target})))
    folders = [each for each in related if each.kind == "documents"]
    renamed = (each for each in folders if not Path(each.path).exists())
    own = place.own_among(folders) or next(renamed, None)
    return Start(
        place._replace(id=own.id, path=_path_to_keep(own, place)) if own else place,
        feed.read,
        place.related_in,
        related,
        superseded=[own] if own else [],
        replaces=if_changed == "replace",
        is_atomic=if_changed == "replace" or is_known or bool(own),  # it may yet be refused
    )


def start_file(
    feed: Feed, if_changed: IfChanged, known: Known, report: Ingested, waiting: Sized | None
) -> Start:
    """`waiting` are the command's files that were put off, unless this one may not be."""
    scan = Scan(feed, feed.read)
    place = _place_of(feed)._replace(kind="ids" if scan.first_ids else "rows")
    file = Relatives(feed, scan, place._replace(beginning=scan.beginning))
    unclear = old_formats.catch_up(feed, file, if_changed, report)
    chosen = unclear or plan(file.compare(), if_changed)
    if isinstance(chosen, Refuse):
        raise chosen
    # Keep the order of files with ids, since the last version of a record wins.
    is_behind = waiting and scan.first_ids and not (scan.has_row_ids or chosen.absorbed)
    clears_the_way = scan.has_row_ids and isinstance(chosen, Replace)
    if is_behind or (waiting is not None and chosen.may_be_rotation and not clears_the_way):
        raise Refuse

    start = _start_of(feed, file, chosen)
    if not feed.is_table or if_changed == "add" or isinstance(chosen, Skip):
        return start
    # Earlier roles gave other records, which would pass for those of a new file.
    is_settled = chosen.start or (file.own and (if_changed == "replace" or not scan.has_row_ids))
    # Rows whose cells were respelled, or whose columns have changed, have other row ids.
    seems_new = scan.has_row_ids and not (chosen.start or scan.holders())
    for reading in [file, *([] if is_settled else file.earlier)]:
        if reading.scan.has_row_ids or not reading.scan.first_ids:
            if other := _overlap(feed, reading, start, known("rows")):
                path = Path(other.path)
                is_there = (
                    scan.has_row_ids and path.is_file() and digests.inode_of(path) == other.inode
                )
                raise Refuse(planning.overlapping(feed.name, other), path if is_there else None)
            other = _overlap(feed, reading, start, known("ids")) if seems_new else None
            if other and not any(scan.sources_of_its_ids()):
                raise Refuse(planning.overlapping(feed.name, other))
        elif scan.has_row_ids:  # they would hide that rows are counted under their columns' ids
            holders = set(reading.scan.sources_of_its_ids()) - {s.id for s in start.superseded}
            with feed.writer.reading() as model:
                for other in model.ledger.files_after(0, "ids") if model else ():
                    if other.id in holders:
                        raise planning.counted_otherwise(feed.name, other, "that file")
    return start if scan.first_ids else replace(start, searched_up_to=known("rows").newest_batch)


def _start_of(feed: Feed, file: Relatives, chosen: Resume) -> Start:
    scan, source, shared = file.scan, file.place, chosen.start
    own = file.own.known if file.own else None
    superseded = [*([own] if own and not chosen.keeps_old else []), *chosen.absorbed]
    if superseded:  # the file keeps its id, and with it the ids that it holds
        kind = source.kind if scan.first else superseded[0].kind
        source = source._replace(id=superseded[0].id, kind=kind, path=_path_to_keep(own, source))
    shared_part = None
    if shared:
        last_batch = shared.shared[-1].id if shared.shared else None
        source = source._replace(records=shared.agreed, last_batch=last_batch)
        if (batch := shared.next_batch) and shared.agreed > batch.start:
            shared_part = Tally()
            for chunk in in_chunks(scan.between(batch.start, shared.agreed)):
                feed.count(chunk, shared_part)
    readings = [file, *(file.earlier if chosen.absorbed and not shared else ())]
    beginnings = [each for reading in readings for each in reading.scan.beginnings]
    has_columns = feed.is_table and (scan.has_row_ids or not scan.first_ids)
    return Start(
        source,
        partial(scan.records_from, source.records),
        lambda ledger: ledger.related(file.place, beginnings),
        sorted({each for reading in readings for each in reading.sources}),
        superseded=superseded,
        retired=own if chosen.keeps_old else None,
        shared=shared,
        shared_part=shared_part,
        cut_ids=[m.cut_id for m in file.matches if m.cut_id and m.known in superseded],
        column_digests=scan.column_digests if has_columns and source.records < FIRST_ROWS else None,
        replaces=isinstance(chosen, Replace),
        is_atomic=isinstance(chosen, Replace),
        outdated_rows=Counter() if shared else _outdated_rows(feed, source),
    )


def _overlap(feed: Feed, file: Relatives, start: Start, known: KnownTables) -> SourceRow | None:
    """A file that stays counted, and of whose rows this one has too many among its new ones."""
    with feed.writer.reading() as model:
        if model:
            known.catch_up(model.ledger)
    # A file may repeat the rows that it shares, and those that go with its old self.
    going = start.superseded if start.replaces or known.kind == "rows" else ()
    tables = [f for f in file.sources if (f.kind, f.options) == (known.kind, feed.options)]
    kept = {b.id for f in tables if f not in going for b in chain_of(f, file.batches)}
    own = {b.id: b for f in tables for b in chain_of(f, file.batches) if b.id not in kept}
    if (shared := start.shared) and shared.known in tables:
        own |= {each.id: each for each in shared.shared}
        if part := shared.next_batch:
            own.setdefault(part.id, part.part(part.start, shared.agreed))
    ours = sorted(own.values(), key=lambda each: each.start)
    new = partial(file.scan.as_batch, start.source.records, None)
    if not known.overlap(feed.options, new, ours):
        return None

    with feed.writer.reading() as model:
        if not model or model.ledger.related(file.place, file.scan.beginnings) != file.sources:
            raise ConcurrentIngest  # the rows may be those of a copy that has just got ahead
        others = [each for each in model.ledger.files_after(0, known.kind) if each not in going]
        stored = model.ledger.batches_of(others)
    from nbstore.ingestion.overlap import likeliest

    alike = (each for each in others if each.options == feed.options)
    return likeliest(
        new(), {f: [b for b in chain_of(f, stored) if b != own.get(b.id)] for f in alike}
    )


def _outdated_rows(feed: Feed, source: SourceRow) -> Counter[str]:
    """Read again, an id's earlier row would pass for news, and overrule another source."""
    with feed.writer.reading() as model:
        if not (model and source.id and model.versions.has_earlier(source.id)):
            return Counter()
    assert feed.read_other
    assert feed.path
    rows = Counter(each.id for each in feed.read_other(feed.path) if each.id)
    return Counter({id: number - 1 for id, number in rows.items() if number > 1})


def _place_of(feed: Feed) -> SourceRow:
    """The entry that a file or folder would have if it were new."""
    assert feed.path
    path, target = digests.path_key(feed.name), readable_path(feed.path)
    inode = digests.inode_of(feed.path)
    return SourceRow(0, "rows", path, target, options=feed.options, inode=inode)


def _path_to_keep(own: SourceRow | None, place: SourceRow) -> str:
    """Naming a file directly does not make the ledger forget a link that still leads to it."""
    is_linked = own and place.path == place.target == readable_path(Path(own.path).resolve())
    return own.path if own and is_linked else place.path
