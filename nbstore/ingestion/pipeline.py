"""Ingests inputs so that each record counts once, whatever fails and whoever else is writing.

A source is compared with the ledger, which gives a plan (resume.py). Its records are counted into
batches (batches.py), and each is committed with the ledger's new state; those with ids by ids.py.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import get_args

from nbstore.errors import Error, InputError, SettingError, UnknownOutcomeError
from nbstore.ingestion import ids, marks
from nbstore.ingestion.batches import TASK_RECORDS, Batch, Pace, count_batches, spooled
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.forget import forget_deleted, take_back
from nbstore.ingestion.resume import (
    SHORT,
    Plan,
    Postponed,
    complete_old_files,
    find_runs,
    plan_source,
)
from nbstore.ingestion.writer import KEYS_AT_ONCE, ConcurrentIngest, OpenModel, Writer
from nbstore.reading import Source
from nbstore.records import Record
from nbstore.storage.ledger import BatchRow, SourceRow, options_text
from nbstore.storage.models import Settings
from nbstore.storage.sql import to_json
from nbstore.storage.versions import UNKNOWN
from nbstore.text import digest
from nbstore.wording import setting

Fingerprint = Callable[[], str]
"""Digests a source that has been read, and how. It is empty if the source changed meanwhile."""

_CLOCK_TICK = 0.011
"""A file's time of last change is known to about so many seconds."""


def ingest(feed: Feed, pace: Pace | None = None) -> Ingested:
    """Count records that have no ledger, all of them or none."""
    with _ingestion(pace) as ingestion:
        ingestion.run(feed, lambda: None)
    return ingestion.report


def ingest_sources(
    writer: Writer,
    sources: Sequence[Source],
    feed_of: Callable[[Source], Feed],
    read_as: Callable[[Settings], object],
    pace: Pace | None = None,
    if_changed: IfChanged = "refuse",
) -> Ingested:
    """Ingest files, folders and streams in order.

    Each feed is made when its turn comes, to see what went before. `read_as` gives, for the
    model's settings, all that decides a source's records besides its bytes and its own options.
    """
    if if_changed not in get_args(IfChanged):
        raise SettingError(
            f"{setting('if_changed')} is refuse, replace or add, not {if_changed!r}."
        )
    for stream in (each for each in sources if not each.path and if_changed != "refuse"):
        raise SettingError(
            f"{setting('if_changed', if_changed)} is for files that were ingested before, and"
            f" {stream.name} has no path to be known by; save it as a file, or leave that out."
        )

    def fingerprint(source: Source, content: str | None, how: str) -> str:
        parts = [content, source.options.stated(), how, if_changed == "replace"]
        return digest(to_json(parts)) if content else ""

    postponed: list[tuple[Source, str | None]] = []
    with _ingestion(pace, if_changed) as ingestion:

        def ingest_one(source: Source, content: str | None, *, may_wait: bool) -> None:
            def if_unchanged() -> str:
                if not feed.writer.merge_settings or _content_digest(source) != content:
                    return ""
                settings = feed.writer.merge_settings(writer.stored_settings())
                return fingerprint(source, content, to_json(read_as(settings)))

            source.notes = ingestion.report.notes
            feed = feed_of(source)
            ingestion.prepare_for(feed)
            is_behind = may_wait and bool(postponed)
            plan = partial(plan_source, feed, if_changed, may_wait=may_wait, is_behind=is_behind)
            ingestion.run(feed, plan, if_unchanged)

        contents = [_content_digest(source) for source in sources]
        known, how = _known_sources(writer, sources, read_as)
        unchanged = []
        for source, content, row in zip(sources, contents, known, strict=True):
            if row and row.fingerprint and row.fingerprint == fingerprint(source, content, how):
                ingestion.report.skipped += row.records
                unchanged.append(row)
                continue
            try:
                ingest_one(source, content, may_wait=len(sources) > 1)
            except Postponed:
                postponed.append((source, content))
        for source, content in postponed:
            ingest_one(source, content, may_wait=False)
        if unchanged:
            _note_unchanged(writer, unchanged)
        if if_changed == "replace" and any(each.folder for each in sources):
            forget_deleted(writer, sources, ingestion.report)
    return ingestion.report


def follow(
    feed: Feed, key: str, pace: Pace | None = None, content: Callable[[], str] | None = None
) -> Ingested:
    """Make the model hold exactly the records that a source has now. All must have ids.

    `key` names the source in the ledger. `content` gives a digest of all that decides the
    records, from the snapshot that `feed.read` reads; while that is unchanged, nothing is read.
    """
    place = SourceRow(0, "followed", key)
    fingerprint = ""

    def plan() -> Plan:
        nonlocal fingerprint
        with feed.writer.reading() as model:
            related = model.ledger.related(place) if model else []
        own = next((each for each in related if each.kind == "followed"), place)
        fingerprint = content() if content else ""
        if fingerprint and fingerprint == own.fingerprint:
            return Plan(own, iter(()), place, related=related)
        own = own._replace(records=0, options=options_text(feed.options))
        return Plan(own, _with_ids(feed), place, related=related, replaces=True)

    with _ingestion(pace) as ingestion:
        ingestion.run(feed, plan, lambda: fingerprint)
    return ingestion.report


def _with_ids(feed: Feed) -> Iterator[Record]:
    for record in feed.read():
        if not record.id and (record.values or record.label):
            raise InputError(f"A record of {feed.name} has no id; give every record one.")
        yield record


# Before reading


def _content_digest(source: Source) -> str | None:
    return marks.digest_files(source.files()) if source.path else None


def _known_sources(
    writer: Writer, sources: Sequence[Source], read_as: Callable[[Settings], object]
) -> tuple[list[SourceRow | None], str]:
    """The ledger's row for each source, and how the model now reads them."""
    paths = [source.path and marks.path_key(source.name) for source in sources]
    with writer.reading() as model:
        if not (model and any(paths)):
            return [None] * len(paths), ""
        ledger = model.ledger
        rows = ledger.sources_under(paths[0]) if len(paths) == 1 and paths[0] else ledger.sources()
        by_path = {row.path: row for row in rows if row.current}
        return [by_path.get(path or "") for path in paths], to_json(read_as(model.model.settings))


def _note_unchanged(writer: Writer, unchanged: Iterable[SourceRow]) -> None:
    """Store any settings that were given, and the stamps of files that were saved anew."""
    with suppress(OSError):
        unchanged = [row._replace(stamp=marks.stamp_of(Path(row.target))) for row in unchanged]
    stamps = {(row.id, row.revision): row.stamp for row in unchanged}
    with writer.open() as model:
        for row in model.ledger.sources():
            if (stamp := stamps.get((row.id, row.revision), row.stamp)) != row.stamp:
                model.ledger.save(row._replace(stamp=stamp))


# Reading and writing


class _Ingestion:
    """One call's sources, and its report of what has been committed."""

    def __init__(self, pace: Pace, if_changed: IfChanged) -> None:
        self.pace, self.if_changed = pace, if_changed
        self.report = Ingested()
        self._has_prepared = False
        self._had_classes: bool | None = None

    def prepare_for(self, feed: Feed) -> None:
        if feed.path and feed.is_table and not (feed.is_documents or self._has_prepared):
            complete_old_files(feed)
            self._has_prepared = True

    def run(
        self, feed: Feed, plan: Callable[[], Plan | None], fingerprint: Fingerprint = lambda: ""
    ) -> None:
        report = self.report
        before = report.added + report.replaced
        while True:
            # Another process has committed part of the source: compare again, and go on after it.
            with suppress(ConcurrentIngest):
                run = _Run(self, feed, plan(), fingerprint)
                if run.finish():
                    counted = report.added + report.replaced - before
                    report.skipped += max(0, run.position - counted)
                    return

    def include(self, done: Ingested, model: OpenModel) -> None:
        report = self.report
        report.added += done.added
        report.replaced += done.replaced
        report.unusable += done.unusable
        report.forgotten += done.forgotten
        report.notes += done.notes
        if model.classes and self._had_classes is None:
            self._had_classes = bool(model.classes.before)
        if model.classes and self._had_classes:
            new = set(model.classes.after).difference(model.classes.before)
            report.new_classes = sorted(new.union(report.new_classes))


@contextmanager
def _ingestion(pace: Pace | None, if_changed: IfChanged = "refuse") -> Iterator[_Ingestion]:
    """Have an error say how much was committed before it."""
    ingestion = _Ingestion(pace or Pace(), if_changed)
    try:
        yield ingestion
    except UnknownOutcomeError:
        raise
    except Error as error:
        if committed := ingestion.report.added + ingestion.report.replaced:
            records = "1 record was" if committed == 1 else f"{committed:,} records were"
            outcome = f"{records} committed, and a rerun goes on from there"
        elif isinstance(error, SettingError):
            raise
        else:
            outcome = "nothing was committed"
        error.args = (f"{str(error).removesuffix('.')} ({outcome}).",)
        raise


class _Run:
    """Carries out a plan. With none, the records are direct lessons, which have no ledger."""

    def __init__(
        self, ingestion: _Ingestion, feed: Feed, plan: Plan | None, fingerprint: Fingerprint
    ) -> None:
        self._ingestion, self._feed, self._plan = ingestion, feed, plan
        self._fingerprint = fingerprint
        self._holder = ids.Holder(feed, plan.source if plan else None, ingestion.if_changed)
        self._holder.outdated_rows.update(plan.outdated_rows if plan else ())
        self._is_file = bool(plan and plan.source.kind in ("rows", "ids"))
        self._is_first, self._has_read_all = True, False
        self._own_batches: set[int] = set()
        self.position = plan.source.records if plan else 0

    def finish(self) -> bool:
        """Read and commit, and say whether the source is now done with."""
        feed, plan = self._feed, self._plan
        marks_of = partial(marks.marks_of, with_labels="label" not in feed.options)
        batches = count_batches(
            plan.records if plan else feed.read(),
            feed.count,
            self._ingestion.pace,
            sift=self._holder.sift,
            summarise=feed.summarise,
            marks_of=marks_of if self._is_file else None,
        )
        with closing(batches):
            for first in batches:
                if first.is_final:  # nearly always: it need not wait in a file
                    self._commit([first], is_final=True)
                    break
                with spooled(self._one_transaction(first, batches)) as group:
                    self._commit(group, is_final=self._has_read_all)
        if plan and plan.source.head.startswith(SHORT):
            _outlast_stamp(plan.source.stamp)
        return not (plan and plan.fills_gaps)

    def _one_transaction(self, first: Batch, rest: Iterator[Batch]) -> Iterator[Batch]:
        """As many batches as one write holds.

        Each commit recounts a large table, but a longer one would keep other writers waiting.
        """
        size_left = KEYS_AT_ONCE - first.size
        records_left = self._ingestion.pace.batch_size - TASK_RECORDS
        for batch in chain([first], rest):
            self._has_read_all = batch.is_final
            size_left -= batch.size
            records_left -= batch.records
            yield batch
            is_full = records_left < 0 or size_left <= 0
            if is_full and self._plan and not self._plan.is_atomic:
                return

    def _commit(self, batches: Iterable[Batch], *, is_final: bool) -> None:
        plan, holder, done = self._plan, self._holder, Ingested()
        fingerprint = ""
        if is_final and plan and not plan.fills_gaps:
            fingerprint = self._fingerprint()
        with self._feed.writer.open() as model:
            subtracted = self._begin(model, plan, done) if plan else 0
            for batch in batches:
                done.added += batch.counted
                done.unusable += batch.unusable
                if batch.versions:
                    holder.learn(model, batch, done, fills_gaps=bool(plan and plan.fills_gaps))
                self.position += batch.records
                if plan and self._is_file and batch.records:
                    self._note_batch(model, plan, batch)
                model.gather(model.renamed(batch.tally))
            holder.replace_old_selves(model, done)
            if is_final:
                holder.finish(model, done, replaces=bool(plan and plan.replaces))
            if plan:
                self._end(model, plan, done, fingerprint)
        done.replaced += min(subtracted, done.added)
        done.added -= min(subtracted, done.added)
        self._ingestion.include(done, model)
        self._is_first = False

    def _begin(self, model: OpenModel, plan: Plan, done: Ingested) -> int:
        """Make the ledger say what the plan assumes, and give the number of records subtracted."""
        ledger = model.ledger
        if ledger.related(plan.place, plan.heads) != plan.related:
            raise ConcurrentIngest
        if not self._is_first:
            return 0
        done.notes += plan.notes
        source = plan.source
        if plan.retired:
            ledger.save(plan.retired._replace(current=False))
        for batch, runs in plan.completed:
            ledger.save_batch(batch, runs)
        if plan.split:
            shared = ledger.split(plan.split[0], source.records, model.renamed(plan.split[1]))
            source = source._replace(last_batch=shared.id)
            self._own_batches.add(shared.id)
        for old in plan.superseded[1:]:
            ledger.remove(old)
        is_new = not source.id
        source = plan.source = self._holder.source = ledger.save(source)
        if source.kind == "documents" and is_new:
            model.versions.move(UNKNOWN, source.target, source.id, source.path)
        elif source.kind == "documents" and plan.superseded[0].path != source.path:
            model.versions.move(source.id, plan.superseded[0].path, source.id, source.path)
        if plan.cut_id:
            ids.release(model, source.id, [plan.cut_id])
        return take_back(model, plan.superseded)

    def _note_batch(self, model: OpenModel, plan: Plan, batch: Batch) -> None:
        ledger, source = model.ledger, plan.source
        runs, with_lead = [], plan.last_marks + batch.marks
        start = self.position - batch.records
        if source.kind == "rows":
            runs = marks.runs_to_store(with_lead, self.position, source.options)
        if start < marks.RUN <= self.position:
            runs += [(each, marks.RUN) for each in plan.column_digests]
        if plan.newest_batch is not None:
            self._look_for_overlap(model, plan, batch.marks)
        if (renamed := model.renamed(batch.tally)) is not batch.tally:
            batch.receipt = renamed.pack()
        receipt_id = ledger.save_receipt(batch.receipt) if batch.receipt else None
        batch.receipt = None  # its memory is needed for the write
        row = BatchRow(0, source.last_batch, start, self.position, receipt_id, batch.unfinished)
        row = ledger.save_batch(row._replace(marks=batch.marks), runs)
        plan.source = source._replace(last_batch=row.id)
        plan.last_marks = marks.last_marks(with_lead)
        self._own_batches.add(row.id)

    def _look_for_overlap(self, model: OpenModel, plan: Plan, some_marks: bytes) -> None:
        """Search the batches that other processes have added since the file was planned."""
        newer = range((plan.newest_batch or 0) + 1, model.ledger.highest_batch_id() + 1)
        if others := set(newer) - self._own_batches:
            found = find_runs(model.ledger, some_marks, plan.source.options)
            if others.intersection(batch_id for batch_id, _ in found):
                raise ConcurrentIngest

    def _end(self, model: OpenModel, plan: Plan, done: Ingested, fingerprint: str) -> None:
        for old in plan.superseded[1:] if self._is_first else ():
            done.forgotten += ids.release(model, old.id, [*model.versions.ids_held_by(old.id)])
        if done.forgotten:
            done.notes.append(
                f"Records forgotten, as {self._feed.name} no longer has them: {done.forgotten:,}."
            )
        source = plan.source._replace(records=self.position, gaps="", fingerprint=fingerprint)
        plan.source = model.ledger.save(source)
        plan.related = model.ledger.related(plan.place, plan.heads)


def _outlast_stamp(stamp: str) -> None:
    """See to it that a file which next gets this inode cannot get the same time as well."""
    age = time.time() - int(stamp.rpartition(":")[2]) / 1e9
    if 0 <= age < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK - age)
