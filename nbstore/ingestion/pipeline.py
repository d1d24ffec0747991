"""Ingests inputs so that each record counts once, whatever fails and whoever else is writing.

A file is compared with the ledger (comparing.py), which gives a plan (planning.py) and a place to
start (resume.py). Its records are counted (batches.py) and committed (committing.py).
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import get_args

from nbstore.errors import Error, FileChangedError, SettingError, StorageError, UnknownOutcomeError
from nbstore.ingestion import digests, old_formats, resume
from nbstore.ingestion.batches import Pace
from nbstore.ingestion.committing import SourceCommits
from nbstore.ingestion.feed import Feed, Feeds, IfChanged, Ingested
from nbstore.ingestion.forget import forget_deleted
from nbstore.ingestion.planning import Refuse
from nbstore.ingestion.resume import KnownTables, Start
from nbstore.ingestion.writer import ConcurrentIngest, OpenModel, Writer
from nbstore.reading import Source, alike
from nbstore.storage.ledger import SHORT, SourceRow, options_text
from nbstore.storage.models import Settings
from nbstore.storage.sql import to_json
from nbstore.text import digest
from nbstore.wording import setting

_CLOCK_TICK = 0.011
"""A file's time of last change is known to about so many seconds."""

# Files up to this size share a transaction, for about as long as other writers can well wait.
_SMALL_FILE_BYTES, _SHARED_SECONDS = 32_768, 2


def ingest(feed: Feed, pace: Pace | None = None) -> Ingested:
    """Count records that have no ledger, all of them or none."""
    with _Ingestion(pace, "refuse") as ingestion:
        ingestion.run(feed, partial(resume.start_lessons, feed))
    return ingestion.report


def ingest_sources(
    feeds: Feeds, sources: Sequence[Source], pace: Pace | None, if_changed: IfChanged
) -> Ingested:
    """Ingest files, folders and streams in order."""
    check_if_changed(if_changed)
    for stream in (each for each in sources if not each.path and if_changed != "refuse"):
        raise SettingError(
            f"{setting('if_changed', if_changed)} is for files that were ingested before, and"
            f" {stream.name} has no path to be known by; save it as a file, or leave that out."
        )
    if any(each.path for each in sources):
        feeds.writer.database.refuse_on_event_loop("a file")
    feeds.writer.database.expect_write()
    with _Ingestion(pace, if_changed) as ingestion:
        _Sources(ingestion, feeds).ingest(sources)
        if if_changed == "replace" and any(each.folder for each in sources):
            forget_deleted(feeds.writer, sources, ingestion.report)
    return ingestion.report


def follow(
    feeds: Feeds,
    source: Source,
    key: str,
    pace: Pace | None = None,
    content: Callable[[], str] | None = None,
    if_changed: IfChanged = "refuse",
    for_next_sync: Mapping[str, object] = {},
) -> Ingested:
    """Make the model hold exactly the records that a source has now. All must have ids.

    `key` names the source in the ledger. `content` gives a digest of its rows, from the snapshot
    that will be read; while that is unchanged, nothing is read.
    """
    source.notes = notes = list[str]()
    feed = feeds.make(feeds.writer, source)
    feed = replace(feed, options=options_text(for_next_sync))
    how = [feeds.read_as(feed.writer.merged_settings()), source.options.stated()]

    def fingerprint() -> str:
        return digest(f"{content()} {how}") if content else ""

    with _Ingestion(pace, if_changed) as ingestion:
        ingestion.report.notes = notes
        ingestion.run(feed, partial(resume.start_followed, feed, key, fingerprint))
    return ingestion.report


def check_if_changed(if_changed: str) -> None:
    if if_changed not in get_args(IfChanged):
        raise SettingError(
            f"{setting('if_changed')} is refuse, replace or add, not {if_changed!r}."
        )


class _Ingestion(AbstractContextManager["_Ingestion"]):
    """One call's report of what has been committed, which an error on its way out quotes."""

    def __init__(self, pace: Pace | None, if_changed: IfChanged) -> None:
        self.pace, self.if_changed = pace or Pace(), if_changed
        self.report, self.known = Ingested(), cache(KnownTables)
        self._had_classes: bool | None = None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Error) or isinstance(error, UnknownOutcomeError):
            return
        outcome = "nothing was committed"
        if committed := self.report.added + self.report.replaced:
            records = "1 record was" if committed == 1 else f"{committed:,} records were"
            outcome = f"{records} committed, and a rerun goes on from there"
        if committed or not isinstance(error, SettingError):
            error.args = (f"{str(error).removesuffix('.')} ({outcome}).",)

    def run(self, feed: Feed, find_start: Callable[[], Start]) -> None:
        report = self.report
        before = report.added + report.replaced
        while True:
            try:
                start = find_start()
                length = SourceCommits(feed, start, self.pace, self.if_changed).run(self.include)
                break
            except ConcurrentIngest:  # compare again, and go on after what has been committed
                self.known.cache_clear()
        report.skipped += max(0, length - (report.added + report.replaced - before))
        has_lost = any(each.last_batch != start.source.last_batch for each in start.superseded)
        if has_lost or start.shared_part is not None:
            self.known.cache_clear()  # batches have gone, or have been split
        if start.source.beginning.startswith(SHORT):
            _outlast(start.source.inode)

    def include(self, done: Ingested, model: OpenModel) -> None:
        report = self.report
        for name in ("added", "replaced", "unusable", "forgotten"):
            setattr(report, name, getattr(report, name) + getattr(done, name))
        report.notes += done.notes
        if model.classes and self._had_classes is None:
            self._had_classes = bool(model.classes.before)
        if model.classes and self._had_classes:
            new = set(model.classes.after).difference(model.classes.before)
            report.new_classes = sorted(new.union(report.new_classes))


class _Sources:
    """Takes one command's sources in turn."""

    def __init__(self, ingestion: _Ingestion, feeds: Feeds) -> None:
        self._ingestion, self._feeds = ingestion, feeds
        self._contents: dict[Source, str | None] = {}
        """The digest of each one's bytes."""
        self._postponed: list[Source] | None = None
        """None once no file may wait for the others."""
        self._has_read_old_tables = False

    def ingest(self, sources: Sequence[Source]) -> None:
        writer, coming, unchanged = self._feeds.writer, deque[Source](), []
        self._contents = {each: _content_digest(each) for each in sources}
        self._postponed = [] if len(sources) > 1 else None
        paths = [digests.path_key(each.name) if each.path else "" for each in sources]
        entries, settings = {}, {}
        with writer.reading() if any(paths) else nullcontext() as model:
            if model:
                rows = model.ledger.sources() if paths[1:] else model.ledger.sources_under(paths[0])
                entries, settings = {r.path: r for r in rows if r.current}, model.model.settings
        for source, entry in zip(sources, map(entries.get, paths), strict=True):
            if entry and entry.fingerprint == self._fingerprint(source, settings) != "":
                self._ingestion.report.skipped += entry.records
                unchanged.append(entry)
            else:
                coming.append(source)
        alone = 1  # the first makes the database, unless it is refused
        while coming:
            if not alone and len(coming) > 1 and self._is_small(coming[0]):
                alone = self._ingest_together(coming)
            else:
                self._ingest(writer, coming.popleft())
                alone = max(alone - 1, 0)
        postponed, self._postponed = self._postponed, None
        for source in postponed or ():
            self._ingest(writer, source)
        if unchanged:
            _note_unchanged(writer, unchanged)

    def _is_small(self, source: Source) -> bool:
        with suppress(OSError):
            if source.path and source.path.is_file() and not self._ingestion.pace.executor:
                return source.path.stat().st_size <= _SMALL_FILE_BYTES
        return False

    def _ingest_together(self, coming: deque[Source]) -> int:
        """Commit some small files at once. Gives how many have to be tried again, one by one."""
        ingestion, writer, taken = self._ingestion, self._feeds.writer, list[Source]()
        report, postponed = copy(ingestion.report), copy(self._postponed)
        try:
            with writer.open() as model:
                end = time.monotonic() + _SHARED_SECONDS
                while coming and self._is_small(coming[0]):
                    taken.append(coming.popleft())
                    self._ingest(replace(writer, opened=model), taken[-1])
                    is_full = ingestion.report.added - report.added >= ingestion.pace.batch_size
                    if is_full or time.monotonic() > end:
                        break
        except Error as error:
            ingestion.report, self._postponed = report, postponed
            ingestion.known.cache_clear()
            if isinstance(error, StorageError) or not taken:
                raise
            coming.extendleft(reversed(taken))  # to commit those before the one at fault
            return len(taken)
        ingestion.include(Ingested(), model)
        return 0

    def _ingest(self, writer: Writer, source: Source) -> None:
        ingestion = self._ingestion
        if_changed, report = ingestion.if_changed, ingestion.report
        source.notes = report.notes
        feed = self._feeds.make(writer, source)

        def start() -> Start:
            if not feed.path:
                return resume.start_lessons(feed)
            if feed.is_documents:
                return replace(resume.start_documents(feed, if_changed), fingerprint=if_unchanged)
            if feed.is_table and not self._has_read_old_tables:
                old_formats.read_old_tables(feed)
                self._has_read_old_tables = True
            found = resume.start_file(feed, if_changed, ingestion.known, report, self._postponed)
            return replace(found, fingerprint=if_unchanged)

        def if_unchanged() -> str:
            is_unchanged = _content_digest(source) == self._contents.get(source)
            return self._fingerprint(source, feed.writer.merged_settings()) if is_unchanged else ""

        while True:
            try:
                return ingestion.run(feed, start)
            except Refuse as blocked:
                if self._postponed is not None:
                    return self._postponed.append(source)
                if not (blocked.lacks_row_ids and source in self._contents):
                    raise FileChangedError(blocked.reason) from None
                self._ingest(writer, alike(source, blocked.lacks_row_ids))
                source.note(f"{blocked.lacks_row_ids} was read again, to give its rows ids too.")

    def _fingerprint(self, source: Source, settings: Settings) -> str:
        parts: list[object] = [content := self._contents.get(source), source.options.stated()]
        parts += [to_json(self._feeds.read_as(settings)), self._ingestion.if_changed == "replace"]
        return digest(to_json(parts)) if content else ""


def _content_digest(source: Source) -> str | None:
    return digests.of_files(source.files()) if source.path else None


def _note_unchanged(writer: Writer, unchanged: Iterable[SourceRow]) -> None:
    """Store any settings that were given, and the inodes of files that were saved anew."""
    with writer.open() as model:
        for row in set(unchanged).intersection(model.ledger.sources()):
            if (path := Path(row.target)).exists() and digests.inode_of(path) != row.inode:
                model.ledger.save(row._replace(inode=digests.inode_of(path)))


def _outlast(inode: str) -> None:
    """See to it that a file which next gets this inode cannot get the same time as well."""
    age = time.time() - int(inode.rpartition(":")[2]) / 1e9
    if 0 <= age < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK - age)
