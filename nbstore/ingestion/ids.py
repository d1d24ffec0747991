"""Records with ids. Each counts once, for as long as any source holds it.

The version that came last is counted, and forgetting its source brings back the one before.
A correction of its label lasts as long as some source gives the label that was corrected.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path

from nbstore.errors import ConflictError, NotFoundError
from nbstore.ingestion import digests
from nbstore.ingestion.batches import Batch, News
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.writer import ConcurrentIngest, OpenModel
from nbstore.parallel import chunked
from nbstore.records import Record
from nbstore.storage import versions as tables
from nbstore.storage.ledger import SourceRow
from nbstore.storage.versions import DIRECT, Version
from nbstore.tally import Tally, unpack
from nbstore.wording import phrase, setting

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
        change = _Change(model)
        latest: dict[str, Version] = {}
        for given in batch.versions:
            if repeated := latest.get(given.id):
                change.count(repeated, repeated.label, -1)
            latest[given.id] = Version(
                given.id, self.source.id, model.label(given.label), *given[3:]
            )
        counted = change.look_up(latest)
        held = model.versions.held_by(self.source.id, counted)

        for version in latest.values():
            before, own = counted.get(version.id), held.get(version.id)
            self._arrive(version, before, own)
            is_edited = not before or version.digest != before.digest
            if is_edited and version.packed is None:
                raise ConcurrentIngest
            if not before:
                change.counted.append(version)
                report.added += 1
                continue
            change.count(version, version.label, -1)  # the batch's tally takes it for a new record
            if not is_edited:
                version = version._replace(packed=before.packed)
            keeps_rank = own and (own is before or (self.source.id != DIRECT and not own.gone))
            if own and keeps_rank and _is_same(model, own, version):
                kept = change.counted if own is before else change.earlier
                kept.append(version._replace(rank=own.rank, packed=own.packed))
            else:
                report.replaced += change.supersede(before, version, own)
        change.write()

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
        versions = model.versions
        for page in pages([*versions.ids_held_by(DIRECT)]):
            counted = versions.counted(page, brief=True)
            held, lessons = (versions.held_by(each, counted) for each in (self.source.id, DIRECT))
            corrections = versions.corrections(counted)
            taught = (
                v for v in held.values() if corrections.get((v.id, v.label)) == lessons[v.id].label
            )
            report.replaced += correct(model, {each.id: each.label for each in taught})
            release(model, DIRECT, held)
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


class _Change:
    """Gathers what changes for some records, to write it in a few statements."""

    def __init__(self, model: OpenModel) -> None:
        self._model = model
        self._times = Counter[tuple[bytes, str]]()
        self.corrections: dict[tuple[str, str], str] = {}
        self.counted: list[Version] = []
        self.earlier: list[Version] = []
        self._no_longer_earlier: list[Version] = []
        self._no_longer_counted: list[Version] = []
        self._hidden_sources: set[int] = set()

    def look_up(self, ids: Iterable[str]) -> dict[str, Version]:
        """The counted versions of these records, whose corrections are fetched too."""
        counted = self._model.versions.counted(ids)
        self.corrections = self._model.versions.corrections(counted)
        return counted

    def label(self, version: Version) -> str:
        return self.corrections.get((version.id, version.label), version.label)

    def count(self, version: Version, label: str, sign: int) -> None:
        """Add or subtract a record. One that is both added and subtracted costs nothing."""
        if version.packed:
            self._times[version.packed, label] += sign

    def supersede(self, before: Version, version: Version, own: Version | None) -> bool:
        """Count a version in place of another, and say whether that changes any count."""
        if before.source != version.source:
            gone = bool(before.gone or (before.path and _is_gone(Path(before.path))))
            self.earlier.append(before._replace(gone=gone, packed=None))  # `exchange` may fill it
            if before.path and before.label != version.label:
                self._hidden_sources.add(before.source)
        return self.exchange(before, version._replace(rank=before.rank + 1), own)

    def exchange(self, before: Version, version: Version, waiting: Version | None) -> bool:
        if waiting and waiting is not before:
            self._no_longer_earlier.append(waiting)
        self.counted.append(version)
        is_relabelled = self.label(version) != self.label(before)
        if version.packed != before.packed:
            self._no_longer_counted.append(before)
        elif not is_relabelled:
            return False
        self.count(before, self.label(before), -1)
        self.count(version, self.label(version), 1)
        return is_relabelled or not _is_same(self._model, before, version)

    def write(self) -> None:
        versions = self._model.versions
        self._model.gather(tally_of(self._model, self._times))
        versions.remove(tables.earlier, self._no_longer_earlier)
        versions.save(tables.earlier, self.earlier)
        versions.hand_down(self._no_longer_counted)
        versions.save_counted(self.counted)
        # A folder that a document has left is read again, so that its return will be noticed.
        self._model.reopen(self._hidden_sources)


def release(model: OpenModel, source: int | None, ids: Iterable[str]) -> int:
    """Take records from one source, or from all. Where another holds one too, its version counts.

    Gives how many are no longer counted at all.
    """
    versions, forgotten, holders = model.versions, 0, set()
    for page in pages(ids):
        change, ended = _Change(model), []
        counted = change.look_up(page)
        earlier = sorted(versions.earlier(counted), key=lambda each: each.rank)
        staying = [each for each in earlier if source not in (None, each.source)]
        heirs = {each.id: each for each in staying}
        for before in counted.values():
            if source not in (None, before.source):
                staying.append(before)
            elif heir := heirs.get(before.id):
                change.exchange(before, heir._replace(packed=heir.packed or before.packed), heir)
            else:
                change.count(before, change.label(before), -1)
                ended.append(before)
        change.write()
        versions.remove(tables.earlier, (v for v in earlier if source in (None, v.source)))
        versions.remove(tables.counted, ended)
        still_given = {(each.id, each.label) for each in staying}
        versions.remove(tables.corrections, change.corrections.keys() - still_given)
        holders |= {each.source for each in ended + earlier}
        forgotten += len(ended)
    if source is None:
        model.reopen(holders - {DIRECT})
    elif forgotten:
        model.ledger.note_lost_ids()
    return forgotten


def correct(model: OpenModel, labels: Mapping[str, str]) -> int:
    """Count records under other labels than their sources give. Gives how many moved."""
    versions, moved = model.versions, 0
    for page in pages(labels):
        change = _Change(model)
        counted = change.look_up(page)
        for each in counted.values():
            if change.label(each) != labels[each.id]:
                change.count(each, change.label(each), -1)
                change.count(each, labels[each.id], 1)
                moved += 1
        change.write()
        given = {(each.id, each.label) for each in [*counted.values(), *versions.earlier(counted)]}
        versions.remove(tables.corrections, change.corrections)
        versions.save(tables.corrections, [(i, a, labels[i]) for i, a in given if a != labels[i]])
    return moved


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


def pages(ids: Iterable[str]) -> Iterable[list[str]]:
    return filter(None, chunked(ids, _PAGE))


def tally_of(model: OpenModel, times: Mapping[tuple[bytes, str], int]) -> Tally:
    """The sum of receipts, each under a label and taken so many times."""
    tally, added, subtracted = Tally(), list[Record](), list[Record]()
    for (packed, label), number in times.items():
        if not number:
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
