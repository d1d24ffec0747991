"""Ingests inputs so that each record counts once, whatever fails and whoever else is writing."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar, get_args

from nbstore.errors import Error, SettingError
from nbstore.ingestion import identified
from nbstore.ingestion.batches import Batch, Pace, count_batches
from nbstore.ingestion.comparison import ConcurrentIngest
from nbstore.ingestion.feed import Feed, path_key
from nbstore.ingestion.forgetting import take_back
from nbstore.ingestion.plan import IfChanged, Plan, Postponed
from nbstore.ingestion.report import Ingested
from nbstore.ingestion.spool import spooled
from nbstore.ingestion.writer import Change
from nbstore.storage import suspensions

Source = TypeVar("Source")

_UNCONFIRMED = "\x01unconfirmed"
"""The origin, for the length of a replacement, of records that the file may no longer hold."""


def ingest(
    sources: Sequence[Source],
    feed_of: Callable[[Source], Feed],
    pace: Pace,
    if_changed: IfChanged = "refuse",
) -> Ingested:
    """Ingest sources in order. Each feed is made when its turn comes, to see what went before."""
    if if_changed not in get_args(IfChanged):
        raise SettingError(f"--if-changed is refuse, replace or add, not {if_changed!r}.")
    report = Ingested()
    postponed = []
    try:
        for source in sources:
            try:
                _ingest_feed(feed_of(source), pace, if_changed, report, may_wait=len(sources) > 1)
            except Postponed:
                postponed.append(source)
        for source in postponed:
            _ingest_feed(feed_of(source), pace, if_changed, report, may_wait=False)
    except Error as error:
        committed = report.added + report.replaced
        if committed or not isinstance(error, SettingError):
            error.args = (f"{str(error).removesuffix('.')} ({_outcome(committed)}).",)
        raise
    return report


def _outcome(committed: int) -> str:
    if not committed:
        return "nothing was committed"
    records = "1 record was" if committed == 1 else f"{committed:,} records were"
    return f"{records} committed, and a rerun goes on from there"


def _ingest_feed(
    feed: Feed, pace: Pace, if_changed: IfChanged, report: Ingested, *, may_wait: bool
) -> None:
    if feed.path and not feed.is_documents:
        plan = partial(Plan, feed, feed.path, if_changed, may_wait=may_wait)
        _ingest_file(feed, plan, pace, report)
        return
    origin = path_key(feed.path) if feed.path else ""
    batches = count_batches(feed.read(), feed.count, pace)
    if origin and if_changed != "replace":  # documents have ids, so any batch may come again
        for batch in batches:
            _commit(feed, [batch], origin, report)
    else:
        with spooled(batches) as everything:
            _commit(feed, everything, origin, report, replaces=bool(origin))


def _commit(
    feed: Feed, batches: Iterable[Batch], origin: str, report: Ingested, *, replaces: bool = False
) -> None:
    done = Ingested()
    with feed.writer.open() as change:
        if replaces:
            change.receipts.move(origin, _UNCONFIRMED)
        for batch in batches:
            _apply(change, batch, origin, done)
            batch.release()
        if replaces:
            _forget_unconfirmed(change, origin, done)
    report.include(done)


def _forget_unconfirmed(change: Change, origin: str, report: Ingested) -> None:
    if forgotten := identified.forget_origin(change, _UNCONFIRMED):
        report.notes.append(f"Records forgotten, as {origin} no longer has them: {forgotten:,}.")


def _apply(change: Change, batch: Batch, origin: str, report: Ingested) -> None:
    change.apply(change.renamed(batch.tally))
    report.added += batch.counted
    report.skipped += batch.unusable
    report.unusable += batch.unusable
    if batch.receipts:
        identified.learn(change, batch, origin, report)
    if batch.is_final:
        suspensions.clear(change.tx, change.model.id, origin)


def _ingest_file(feed: Feed, plan: Callable[[], Plan], pace: Pace, report: Ingested) -> None:
    accounted = 0
    while True:
        run = None
        try:
            run = _FileRun(feed, plan(), accounted, report)
            run.finish(pace)
            return
        except ConcurrentIngest:  # another process has committed part of this file: go on after it
            accounted = run.accounted if run else accounted


class _FileRun:
    """Carries out a plan, moving the file's entry on in the same transaction as each batch."""

    def __init__(self, feed: Feed, plan: Plan, accounted: int, report: Ingested) -> None:
        self._feed = feed
        self._plan = plan
        self._report = report
        self._is_first = True
        self.accounted = accounted
        """How many of the file's records the report already covers."""

    def finish(self, pace: Pace) -> None:
        batches = count_batches(self._plan.cursor, self._feed.count, pace)
        packed = ((batch, batch.tally.pack()) for batch in batches)
        if self._plan.replaces:
            with spooled(packed) as everything:
                self._commit(everything)
        else:
            for batch in packed:
                self._commit([batch])

    def _commit(self, batches: Iterable[tuple[Batch, bytes]]) -> None:
        plan, done = self._plan, Ingested()
        done.skipped = max(0, self._position() - self.accounted)
        with self._feed.writer.open() as change:
            if plan.basis.current(change.ledger) != plan.basis.entries:
                raise ConcurrentIngest
            subtracted = self._clear_the_way(change, done) if self._is_first else 0
            for batch, receipt in batches:
                _apply(change, batch, plan.entry.path, done)
                self._note(change, batch, receipt)
                batch.release()
            if plan.replaces:
                _forget_unconfirmed(change, plan.entry.path, done)
            plan.basis.entries = plan.basis.current(change.ledger)
        done.replaced += min(subtracted, done.added)
        done.added -= min(subtracted, done.added)
        self._report.include(done)
        self.accounted = self._position()
        self._is_first = False

    def _clear_the_way(self, change: Change, done: Ingested) -> int:
        """Make the ledger say what the plan assumes, and give the number of records subtracted."""
        plan, ledger = self._plan, change.ledger
        plan.entry = plan.entry._replace(id=plan.entry.id or ledger.new_file_id())
        if plan.retired:
            ledger.save(plan.retired._replace(current=False))
        for file in plan.removed:
            ledger.remove(file)
            origin = _UNCONFIRMED if plan.replaces else plan.entry.path
            if file.current and origin != file.path:
                change.receipts.move(file.path, origin)
        if plan.cut_id:
            identified.forget(change, change.receipts.with_ids([plan.cut_id]).values())
        if plan.entry.checkpoints:
            ledger.save(plan.entry)
        if plan.continued:
            done.notes.append(
                f"{self._feed.name} starts with the {self._position():,} records already counted"
                f" from {plan.continued.path}, and goes on from there."
            )
        return take_back(change, plan.removed)

    def _note(self, change: Change, batch: Batch, receipt: bytes) -> None:
        if batch.end is None:
            return
        if (renamed := change.renamed(batch.tally)) is not batch.tally:
            receipt = renamed.pack()
        receipt_id = change.ledger.add_receipt(receipt) if batch.counted else None
        before = self._plan.entry.checkpoints
        checkpoints = (*before, batch.end._replace(receipt_id=receipt_id))
        self._plan.entry = self._plan.entry._replace(checkpoints=checkpoints)
        change.ledger.save(self._plan.entry, stored_checkpoints=len(before))

    def _position(self) -> int:
        checkpoints = self._plan.entry.checkpoints
        return checkpoints[-1].records if checkpoints else 0
