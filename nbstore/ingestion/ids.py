"""Records with ids. Each counts once, for as long as any source holds it.

The version that came last is counted, and forgetting its source brings back the one before.
A correction of its label lasts as long as some source gives the label that was corrected.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from nbstore.errors import ConflictError, NotFoundError
from nbstore.ingestion import digests
from nbstore.ingestion.batches import Batch, News
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.writer import ConcurrentIngest, OpenModel
from nbstore.parallel import chunked
from nbstore.records import Record
from nbstore.storage.ledger import SourceRow
from nbstore.storage.versions import DIRECT, History, Version
from nbstore.tally import Tally, unpack
from nbstore.wording import phrase, setting

Receipts = Counter[tuple[bytes | None, str]]
"""How often to count each, and under which label."""

_PAGE = 10_000
_OLD_DIGEST_LENGTH = 32  # of format 1, which cannot be compared with today's


class HeldIds:
    """Brings the versions that a file holds up to date, as it is read."""

    def __init__(self, feed: Feed, source: SourceRow, if_changed: IfChanged) -> None:
        self._feed, self.source, self._if_changed = feed, source, if_changed
        self.replaces = False
        self.outdated_rows = Counter[str]()
        self._may_be_known: bool | None = None
        """False if no record can be known already, so that none need be looked up or noted."""
        self._seen: set[int] = set()
        """The hashes of the ids read so far, which take a third of the memory."""
        self._kept = 0
        """How many of those the source held before."""

    # Before counting, outside any lock

    def news(self, records: Sequence[Record]) -> list[News]:
        given = [self._version(record) if record.id else None for record in records]
        if self._may_be_known is None:
            with self._feed.writer.reading() as model:
                self._may_be_known = bool(model and model.versions.exist())
        if not self._may_be_known:
            return [version and (version, True) for version in given]
        with self._feed.writer.reading() as model:
            if not model:
                raise ConcurrentIngest
            counted = model.versions.counted((each.id for each in given if each), brief=True)
            held = model.versions.held_by(self.source.id, counted) if self.source.id else {}
            self._kept += len(held)
            pairs = zip(given, records, strict=True)
            self._meet(model, ((v, record) for v, record in pairs if v and v.id not in held))

        def news(version: Version) -> News:
            if self.outdated_rows.get(version.id):
                self.outdated_rows[version.id] -= 1
                return None
            # An id's earlier row may not be committed yet, so the database cannot speak for it.
            is_repeat = hash(version.id) in self._seen
            self._seen.add(hash(version.id))
            if is_repeat or not (before := counted.get(version.id)):
                return version, True
            if _is_exactly(held.get(version.id), version, model.label(version.label)):
                return None
            return version, before.digest != version.digest

        return [version and news(version) for version in given]

    def _version(self, record: Record) -> Version:
        assert record.id
        return Version(record.id, DIRECT, record.label or "", digests.of_content(record))

    def _meet(self, model: OpenModel, unknown: Iterable[tuple[Version, Record]]) -> None:
        """Is shown the records that are new to this source."""

    # Under the model's lock

    def learn(self, model: OpenModel, batch: Batch, report: Ingested) -> None:
        """Take in a batch's versions. Of several with one id, the last is the source's."""
        model.gather(model.renamed(batch.versions_tally))
        latest: dict[str, Version] = {}
        surplus, left = Receipts(), set[int]()  # the batch's tally takes each row for a new record
        for given in batch.versions:
            if repeated := latest.get(given.id):
                surplus[repeated.packed, repeated.label] -= 1
            latest[given.id] = Version(
                given.id, self.source.id, model.label(given.label), *given[3:]
            )

        def with_latest(history: History) -> History:
            before = history.versions[0]
            version, own = latest.pop(before.id), history.held_by(self.source.id)
            self._arrive(version, before, own)
            surplus[version.packed, version.label] -= 1
            if version.digest == before.digest:
                version = version._replace(packed=before.packed)
            elif version.packed is None:
                raise ConcurrentIngest
            keeps_rank = own and (own is before or (self.source.id != DIRECT and not own.gone))
            if own and keeps_rank and _is_same(model, own, version):
                kept = version._replace(rank=own.rank, packed=own.packed)
                return history._replace(
                    versions=[kept if v is own else v for v in history.versions]
                )
            others = [each for each in history.versions if each is not own]
            if before.path and before is not own:
                others[0] = before._replace(gone=bool(before.gone or _is_gone(Path(before.path))))
                left.update([before.source] if before.label != version.label else ())
            return history._replace(versions=[version._replace(rank=before.rank + 1), *others])

        report.replaced += edit(model, [*latest], with_latest, surplus).moved
        model.reopen(left)  # so that a document's return to its old folder will be noticed
        for version in latest.values():
            if version.packed is None:
                raise ConcurrentIngest
            self._arrive(version, None, None)
        model.versions.save_counted(latest.values())
        report.added += len(latest)

    def _arrive(self, version: Version, counted: Version | None, own: Version | None) -> None:
        """Is shown each version, with the one that is counted and the one that this source had."""

    def end_transaction(self, model: OpenModel, report: Ingested) -> None:
        """Comes after the last batch of each transaction."""

    def finish(self, model: OpenModel, report: Ingested) -> None:
        """The source has been read to its end, so what it did not give is no longer in it."""
        if self.replaces:
            report.forgotten += release(model, self.source.id, self._missing(model))
        if self._may_be_known:
            model.versions.drop_idle_corrections(self.source.id)

    def _missing(self, model: OpenModel) -> list[str]:
        held = () if self._may_be_known is False else model.versions.ids_held_by(self.source.id)
        return [each for each in held if hash(each) not in self._seen]


class Lessons(HeldIds):
    """What comes from standard input, Python or HTTP. Another label corrects a known record."""

    def __init__(self, feed: Feed, source: SourceRow, if_changed: IfChanged) -> None:
        super().__init__(feed, source, if_changed)
        self._may_be_known = False
        self._taught: dict[str, tuple[set[str], str]] = {}
        """Of known records: the labels that they had, and the latest."""

    def _arrive(self, version: Version, counted: Version | None, own: Version | None) -> None:
        if counted:
            had = {counted.label, (own or counted).label}
            self._taught[version.id] = self._taught.get(version.id, (had,))[0], version.label

    def finish(self, model: OpenModel, report: Ingested) -> None:
        changed = {i: label for i, (had, label) in self._taught.items() if had != {label}}
        report.replaced = max(report.replaced, correct(model, changed))


class FollowedRows(HeldIds):
    """A table has the last word on the lessons about its rows, though not on a `relabel`."""

    def finish(self, model: OpenModel, report: Ingested) -> None:
        def overruled(history: History) -> History:
            own, lesson = history.held_by(self.source.id), history.held_by(DIRECT)
            if own and lesson and history.corrections.get(own.label) == lesson.label:
                history = _corrected(history, own.label)
            return _without(history, DIRECT) if own else history

        report.replaced += edit(model, [*model.versions.ids_held_by(DIRECT)], overruled).moved
        super().finish(model, report)

    def _missing(self, model: OpenModel) -> list[str]:
        """A table that is being reloaded may be empty for now, and corrections would not return."""
        missing = super()._missing(model)
        had = len(missing) + self._kept
        is_emptied = missing and (not self._kept or (had > 100 and 10 * self._kept <= had))
        if is_emptied and self._if_changed != "replace":
            raise ConflictError(
                f"{self._feed.name} has lost {len(missing):,} of its {had:,} records, so none was"
                " forgotten; sync it again once it has been filled, or give"
                f" {setting('if_changed', 'replace')} if they are gone for good."
            )
        return missing


class Edited(NamedTuple):
    moved: int
    """How many records count otherwise than before."""
    ended: int
    """How many no longer count."""


def edit(
    model: OpenModel,
    ids: Iterable[str],
    change: Callable[[History], History],
    times: Receipts | None = None,
) -> Edited:
    """Change the histories of those records that are known, and their counts to match.

    `times` is added too. What is both added and subtracted costs nothing.
    """
    moved, ended, times = 0, 0, Receipts() if times is None else times
    for page in filter(None, chunked(ids, _PAGE)):
        before = model.versions.histories(page).values()
        after = list(map(change, before))
        for was, now in zip(before, after, strict=True):
            if (old := counted_receipt(was)) != (new := counted_receipt(now)):
                times[old] -= 1
                times[new] += 1
                if not now.versions:
                    ended += 1
                elif old[1] != new[1] or not _is_same(model, was.versions[0], now.versions[0]):
                    moved += 1
        model.versions.rewrite(before, after)
        model.gather(tally_of(model, times))
        times.clear()
    return Edited(moved, ended)


def counted_receipt(history: History) -> tuple[bytes | None, str]:
    """Its receipt, and the label that it counts under."""
    for first in history.versions:
        return first.packed, history.corrections.get(first.label, first.label)
    return None, ""


def _without(history: History, source: int) -> History:
    versions = [each for each in history.versions if each.source != source]
    given = history.corrections.items()
    return History(versions, {a: b for a, b in given if any(v.label == a for v in versions)})


def _corrected(history: History, label: str) -> History:
    return History(history.versions, {v.label: label for v in history.versions if v.label != label})


def release(model: OpenModel, source: int, ids: Iterable[str]) -> int:
    """Take records from a source. Gives how many no other source holds, and so are forgotten."""
    if forgotten := edit(model, ids, partial(_without, source=source)).ended:
        model.ledger.note_lost_ids()
    return forgotten


def erase(model: OpenModel, ids: Iterable[str]) -> int:
    """Take records from all their sources, which give them back when they are read again."""
    holders = set[int]()

    def erased(history: History) -> History:
        holders.update(each.source for each in history.versions)
        return History([], {})

    forgotten = edit(model, ids, erased).ended
    model.reopen(holders - {DIRECT})
    return forgotten


def correct(model: OpenModel, labels: Mapping[str, str]) -> int:
    """Count records under other labels than their sources give. Gives how many moved."""
    return edit(model, labels, lambda each: _corrected(each, labels[each.versions[0].id])).moved


def known_ids(model: OpenModel, wanted: Sequence[Sequence[str]]) -> list[str]:
    """The stored id of each record, given the ways in which it may be spelled."""
    known = model.versions.counted((each for spellings in wanted for each in spellings), brief=True)
    found = []
    for spellings in wanted:
        if not (matching := [each for each in spellings if each in known]):
            raise NotFoundError(
                f"The model {model.model.name!r} has no record with the id {spellings[0]!r}; check"
                f" the id, and that it was ingested with {phrase(cli='--id-column', python='one')}."
            )
        found.append(matching[0])
    return list(dict.fromkeys(found))


def tally_of(model: OpenModel, times: Mapping[tuple[bytes | None, str], int]) -> Tally:
    """The sum of receipts, each under a label and taken so many times."""
    tally, added, subtracted = Tally(), list[Record](), list[Record]()
    for (packed, label), number in times.items():
        if not (packed and number):
            continue
        if isinstance(content := unpack(packed), list):
            tally.add_groups(content, label, number)
        else:
            record = Record(content["values"], label, weight=content["weight"] * abs(number))
            (added if number > 0 else subtracted).append(record)
    for records, sign in ((added, 1), (subtracted, -1)):
        if records:
            tally.add(model.count_summaries(records), sign)
    return tally


def _is_same(model: OpenModel, held: Version, version: Version) -> bool:
    if held.label != version.label:
        return False
    if len(held.digest) == _OLD_DIGEST_LENGTH and held.packed and version.packed:
        ours, theirs = (tally_of(model, {(each, ""): 1}) for each in (held.packed, version.packed))
        return ours == theirs
    return held.digest == version.digest


def _is_exactly(held: Version | None, version: Version, label: str) -> bool:
    """Whether nothing at all would have to be written."""
    compared = attrgetter("digest", "path", "opening", "gone")
    return bool(held and held.label == label and compared(held) == compared(version))


def _is_gone(document: Path) -> bool:
    """A message of an mbox has a path inside that file."""
    return not (os.path.lexists(document) or os.path.isfile(document.parent))  # noqa: PTH113
