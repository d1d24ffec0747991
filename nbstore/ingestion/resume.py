"""Works out where the reading of a source starts, and what it takes for granted of the ledger."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from nbstore.errors import FileChangedError, InputError
from nbstore.ingestion import digests, old_formats
from nbstore.ingestion.comparing import Relatives, Scan, in_chunks
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.planning import Match, Refuse, Replace, Resume, Skip, plan, refuse_overlap
from nbstore.ingestion.writer import ConcurrentIngest
from nbstore.records import Record
from nbstore.storage.ledger import FIRST_ROWS, BatchRow, Ledger, SourceRow, chain_of
from nbstore.tally import Tally
from nbstore.text import readable_path

if TYPE_CHECKING:
    from nbstore.ingestion.overlap import KnownRows


class Postponed(Exception):
    """The file cannot be placed yet. Another file of the command may clear the way."""


class KnownTables:
    """The rows of the files without ids, kept from one of a command's files to the next."""

    def __init__(self, after: int = 0) -> None:
        self.newest_batch = after
        self._batches = defaultdict[str, list[BatchRow]](list)
        self._lengths = Counter[str]()
        self._rows: dict[str, KnownRows] = {}

    def catch_up(self, ledger: Ledger, but: Collection[int] = ()) -> None:
        files = ledger.files_after(after := self.newest_batch)
        batches, seen = ledger.batches_of(files), set(but)
        for file in files:
            new = [
                each for each in chain_of(file, batches) if after < each.id and each.id not in seen
            ]
            self._batches[file.options] += new
            self._lengths[file.options] += _length(new)
            seen.update(each.id for each in new)
        self.newest_batch = max([after, *batches])

    def has_others(self, options: str, own: Sequence[BatchRow] = ()) -> bool:
        return self._lengths[options] > _length(own)

    def overlap(self, options: str, new: BatchRow, own: Sequence[BatchRow] = ()) -> bool:
        from nbstore.ingestion.overlap import KnownRows  # NumPy is slow to import

        return self._rows.setdefault(options, KnownRows(self._batches[options])).overlap(new, own)


def _length(batches: Sequence[BatchRow]) -> int:
    return sum(each.stop - each.start for each in batches)


@dataclass(frozen=True)
class Start:
    """What to read of a source, and what its first transaction changes in the ledger."""

    source: SourceRow
    """With the records that are counted already. A new one has the id 0."""
    records: Iterator[Record]
    """The rest."""
    relatives: Callable[[Ledger], list[SourceRow]]
    assumed: list[SourceRow]
    """What `relatives` gave when this was worked out. Each transaction checks it again."""

    superseded: Sequence[SourceRow] = ()
    """Their batches are subtracted, as far as no file has them any more."""
    retired: SourceRow | None = None
    """The known file that gives up the path. Its records stay counted."""
    shared: Match | None = None
    shared_part: Tally | None = None
    """The counts of the start of `shared.next_batch`, if the file has only that much of it."""
    cut_id: str | None = None
    column_digests: bytes | None = None
    searched_up_to: int | None = None
    """The newest batch that was searched for the file's rows, if they were searched for."""

    replaces: bool = False
    """Whether ids that the source no longer has are forgotten."""
    is_atomic: bool = False
    outdated_rows: Counter[str] = field(default_factory=Counter)
    """For some ids, how many rows come before the last, and are to be passed over."""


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
        return Start(own, iter(()), place.related_in, related)
    own = own._replace(records=0, options=feed.options)
    return Start(own, with_ids(), place.related_in, related, replaces=True)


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
        feed.read(),
        place.related_in,
        related,
        superseded=[own] if own else [],
        replaces=if_changed == "replace",
        is_atomic=if_changed == "replace" or is_known or bool(own),  # it may yet be refused
    )


def start_file(
    feed: Feed,
    if_changed: IfChanged,
    known: KnownTables,
    report: Ingested,
    *,
    may_wait: bool,
    is_behind: bool,
) -> Start:
    """With `may_wait`, a file that would be refused, or would displace another, is `Postponed`.

    So is one with ids that `is_behind` such a file, since the last version of a record wins.
    """
    scan = Scan(feed, feed.read)
    has_ids = bool(scan.first_ids)
    place = _place_of(feed)._replace(kind="ids" if has_ids else "rows", beginning=scan.beginning)
    file = Relatives(feed, scan, place)
    refusal = old_formats.catch_up(feed, file, if_changed, report)
    chosen = refusal or plan(comparison := file.compare(), if_changed)
    if isinstance(chosen, Refuse):
        raise Postponed if may_wait else FileChangedError(chosen.reason)
    if may_wait and (chosen.may_be_rotation or (is_behind and has_ids and not chosen.absorbed)):
        raise Postponed

    own, shared = file.own and file.own.known, chosen.start
    superseded = [*([own] if own and not chosen.keeps_old else []), *chosen.absorbed]
    # Earlier roles gave other records, which would pass for those of a new file.
    earlier = [] if shared or (own and not comparison.gains_row_ids) else file.earlier
    is_searched = feed.is_table and if_changed != "add" and not isinstance(chosen, Skip)
    is_trusted = own and if_changed == "replace"
    for reading in [file, *([] if is_trusted else earlier)] if is_searched else ():
        if not reading.scan.first_ids and (
            other := _overlap(feed, reading, chosen, superseded, known)
        ):
            raise (
                Postponed if may_wait else FileChangedError(refuse_overlap(feed.name, other).reason)
            )

    source = (
        place._replace(kind=own.kind) if own and own in superseded and not scan.first else place
    )
    if superseded:  # the file keeps its id, and with it the ids that it holds
        source = source._replace(id=superseded[0].id, path=_path_to_keep(own, place))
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
    has_columns = feed.is_table and not has_ids and source.records < FIRST_ROWS
    return Start(
        source,
        column_digests=scan.column_digests if has_columns else None,
        records=scan.records_from(source.records),
        relatives=lambda ledger: ledger.related(place, beginnings),
        assumed=sorted({each for reading in readings for each in reading.sources}),
        superseded=superseded,
        retired=own if chosen.keeps_old else None,
        shared=shared,
        shared_part=shared_part,
        cut_id=next(
            (each.cut_id for each in file.matches if each.cut_id and each.known in superseded), None
        ),
        searched_up_to=known.newest_batch if is_searched and not has_ids else None,
        replaces=isinstance(chosen, Replace),
        is_atomic=isinstance(chosen, Replace),
        outdated_rows=_outdated_rows(feed, source) if has_ids and not shared else Counter(),
    )


def _overlap(
    feed: Feed, file: Relatives, chosen: Resume, going: list[SourceRow], known: KnownTables
) -> SourceRow | None:
    """A file that stays counted, and of whose rows this one has too many among its new ones."""
    with feed.writer.reading() as model:
        if not model:
            return None
        known.catch_up(model.ledger)
    # A file may repeat its own rows: those that it shares, and those that it replaces.
    staying = (each for each in file.sources if each not in going)
    kept = {batch.id for each in staying for batch in chain_of(each, file.batches)}
    replaced = (each for each in file.sources if each in going and each.options == feed.options)
    own = {
        b.id: b
        for each in replaced
        if each.kind == "rows"
        for b in chain_of(each, file.batches)
        if b.id not in kept
    }
    position = chosen.start.agreed if chosen.start else 0
    if shared := chosen.start:
        own |= {each.id: each for each in shared.shared}
        if (batch := shared.next_batch) and batch.id not in own:
            own[batch.id] = batch.part(batch.start, position)
    ours = sorted(own.values(), key=lambda each: each.start)
    if not known.has_others(feed.options, ours):
        return None
    if not known.overlap(feed.options, new := file.scan.as_batch(position, None), ours):
        return None

    with feed.writer.reading() as model:
        if not model or model.ledger.related(file.place, file.scan.beginnings) != file.sources:
            raise ConcurrentIngest  # the rows may be those of a copy that has just got ahead
        others = [each for each in model.ledger.files_after(0) if each not in going]
        batches = model.ledger.batches_of(others)
    wanted = _numbers(new)

    def in_common(other: SourceRow) -> int:
        theirs = (each for each in chain_of(other, batches) if own.get(each.id) != each)
        return sum(len(wanted & _numbers(each)) for each in theirs)

    likeliest = max((f for f in others if f.options == feed.options), key=in_common, default=None)
    return likeliest if likeliest and in_common(likeliest) else None


def _numbers(batch: BatchRow) -> set[int]:
    return set(digests.as_numbers((batch.digests or b"") + (batch.columns or b"")))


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
    return SourceRow(
        0, "rows", path, target, options=feed.options, inode=digests.inode_of(feed.path)
    )


def _path_to_keep(own: SourceRow | None, place: SourceRow) -> str:
    """Naming a file directly does not make the ledger forget a link that still leads to it."""
    is_linked = own and place.path == place.target == readable_path(Path(own.path).resolve())
    return own.path if own and is_linked else place.path
