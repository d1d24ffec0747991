"""Brings what earlier releases stored up to date, before a file is planned or a dump is loaded.

Format 1 kept one running digest for a batch in place of one for each record, and knew only the
last file to give each id. Only the files themselves can supply the rest.
"""

import struct
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from nbstore.errors import InputError
from nbstore.ingestion import digests, ids
from nbstore.ingestion.batches import Pace, count_batches, spooled
from nbstore.ingestion.comparing import Relatives, Scan
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.planning import Match, Refuse
from nbstore.ingestion.writer import ConcurrentIngest
from nbstore.storage import versions
from nbstore.storage.ledger import SHORT, BatchRow
from nbstore.wording import setting

_LOWEST = -(2**30)


# The ledger


def read_old_tables(feed: Feed) -> None:
    """Read the tables of format 1 that are still there, so that an overlap with one is found."""
    assert feed.read_other
    with feed.writer.reading() as model:
        old = model.ledger.files_without_digests() if model else []
    for file in old:
        with suppress(InputError):
            if file.options == feed.options and (path := Path(file.path)).is_file():
                _add_digests(
                    feed, Relatives(feed, Scan(feed, partial(feed.read_other, path)), file)
                )


def catch_up(feed: Feed, file: Relatives, if_changed: IfChanged, report: Ingested) -> Refuse | None:
    """Fill in what a file shows of its relatives. It then has to be compared with them again."""
    if _add_digests(feed, file):
        raise ConcurrentIngest
    for match in (each for each in file.matches if each.known.old_ids and each.is_whole):
        if match is file.own or file.was_moved(match):
            report.added += _list_ids(feed, file.scan, match)
            raise ConcurrentIngest
    if file.own or file.scan.first_ids or not file.scan.enough or if_changed == "add":
        return None
    # Where the file ends or differs inside an old batch, that batch cannot say where.
    agreed = max((each.agreed for each in file.copies if each.is_read_alike), default=0)
    for other in (each for each in file.others if each.known.beginning in file.scan.beginnings[:2]):
        batch = None if other.is_whole else other.next_batch
        if batch and not batch.digests and file.scan.reach(agreed + 1) > agreed < batch.stop:
            return Refuse(
                f"{feed.name} begins like {other.known.path}, which was ingested before the"
                " database was upgraded; ingest that file again first, so that the two can be"
                f" compared, or use {setting('if_changed', 'add')} to count these records as new."
            )
    return None


def _add_digests(feed: Feed, file: Relatives) -> bool:
    """Give them to the old batches that agree with the file, and say whether there were any."""
    if not (old := [each for each in file.batches.values() if not each.digests]):
        return False
    stops = {each.stop for each in old}
    records = file.scan.between(0, file.scan.reach(max(stops)))
    running = enumerate(digests.running(records, with_labels=feed.with_labels), 1)
    found = {(stop, digest) for stop, digest in running if stop in stops}
    agreeing = [each for each in old if (each.stop, each.running_digest) in found]
    if agreeing:
        read = [file.scan.as_batch(each.start, each.stop) for each in agreeing]
        with feed.writer.as_stored().open() as model:
            stored = model.ledger.batches_of(file.sources)
            for batch, new in zip(agreeing, read, strict=True):
                if stored.get(batch.id) == batch:  # from `digests` on, the fields are the file's
                    model.ledger.save_batch(BatchRow(*batch[:6], *new[6:]))
    return bool(agreeing)


def _list_ids(feed: Feed, scan: Scan, match: Match) -> int:
    """Note which ids an old file holds. Gives how many it had lost with another file."""
    source, added = match.known, 0
    records = {each.id: each for each in scan.between(0, match.agreed) if each.id}.values()
    counted = count_batches(records, feed, Pace(), ids.Lessons(feed, source, "refuse").news)
    with spooled(counted) as batches, feed.writer.as_stored().open() as model:
        if source not in source.related_in(model.ledger):
            raise ConcurrentIngest
        for batch in batches:
            given = [
                v._replace(source=source.id, label=model.label(v.label)) for v in batch.versions
            ]
            known = model.versions.counted((each.id for each in given), brief=True)
            hidden = (v for v in given if v.id in known and known[v.id].source != source.id)
            ranked = (
                v._replace(rank=min(_LOWEST + source.id, known[v.id].rank - 1)) for v in hidden
            )
            model.versions.save(versions.earlier, ranked)
            if source.old_ids == "lost":  # otherwise a missing one was forgotten by its id
                lost = [each for each in given if each.id not in known]
                model.gather(ids.tally_of(model, Counter((v.packed, v.label) for v in lost)))
                model.versions.save_counted(lost)
                added += len(lost)
        model.ledger.save(source._replace(old_ids=""))
    return added


# Dumps

_RENAMED = {
    "batch": {"marks": "digests", "digest": "running_digest"},
    "source": {"head": "beginning", "stamp": "inode", "gaps": "old_ids"},
}


def current_lines(lines: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """What each line of a dump holds, and its content, as today's version has them."""
    batch_ids: dict[tuple[Any, ...], int] = {}
    paths: set[str] = set()
    for what, content in lines:
        if what == "model":
            batch_ids, paths = {}, set()
        if what == "file":
            paths.add(content["path"])
            yield from _file_lines(content, batch_ids)
        elif what == "record" and "origin" in content:
            origin, label = content.pop("origin"), content.pop("source_label")
            place = {"source": origin or versions.DIRECT}
            if origin and origin not in paths:
                place = {"source": versions.UNKNOWN, "path": origin}
            yield what, content | place | {"label": label}
            if label != (right := content["label"]):
                yield "correction", {"id": content["id"], "source_label": label, "label": right}
        elif names := _RENAMED.get(what):
            if opening := content.pop("opening", None):
                content["columns"] = b64encode(struct.pack(f"<{len(opening)}q", *map(int, opening)))
            yield what, {names.get(name, name): value for name, value in content.items()}
        else:
            yield what, content


def _file_lines(file: Any, batch_ids: dict[tuple[Any, ...], int]) -> Iterator[tuple[str, Any]]:
    """Version 1 lists a shared batch under each file that has it."""
    last, start, batches = None, 0, file["checkpoints"]
    for each in batches:
        if (key := (last, each["digest"], each["receipt_id"])) not in batch_ids:
            batch_ids[key] = len(batch_ids) + 1
            place = {"id": batch_ids[key], "parent": last, "start": start, "stop": each["records"]}
            kept = {name: each[name] for name in ("receipt_id", "unfinished")}
            yield "batch", place | kept | {"running_digest": each["digest"]}
        last, start = batch_ids[key], each["records"]
    has_ids = all(each["receipt_id"] is None for each in batches)
    finished = [SHORT + each["digest"] for each in batches if not each["unfinished"]]
    source = {name: file[name] for name in ("path", "current", "options")}
    source |= dict.fromkeys(("id", "target"), file["path"])  # its records name it by its path
    source |= {"kind": "ids", "old_ids": "unlisted"} if has_ids else {"kind": "rows"}
    beginning = file["head"] or "".join(finished[-1:])
    yield "source", source | {"beginning": beginning, "records": start, "last_batch": last}
