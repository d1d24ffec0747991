"""Records with ids. Each counts once, for as long as any source holds it.

The version that came last is counted, and forgetting its source brings back the one before.
A correction of its label lasts as long as some source gives the label that was corrected.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from nbstore.errors import FileChangedError, NotFoundError
from nbstore.ingestion.batches import Batch
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.marks import content_digest
from nbstore.ingestion.writer import ConcurrentIngest, OpenModel
from nbstore.parallel import chunked
from nbstore.records import Record
from nbstore.storage import versions as tables
from nbstore.storage.ledger import SourceRow
from nbstore.storage.versions import DIRECT, Version
from nbstore.tally import FEATURES, Tally, unpack
from nbstore.text import digest
from nbstore.wording import phrase, setting

_PAGE = 10_000
_OLD_DIGEST_LENGTH = 32  # of format 1, which cannot be compared with today's
_LOWEST_RANK = -(2**30)


class Holder:
    """Brings the versions that one source holds up to date, as it is read."""

    def __init__(self, feed: Feed, source: SourceRow | None, if_changed: IfChanged) -> None:
        self._feed, self._if_changed = feed, if_changed
        self.source = source
        self._can_skip: bool | None = None if source else False
        """False if no record can be known already, so that none need be looked up or noted."""
        self._seen: set[int] = set()
        """The hashes of the ids read so far, which take a third of the memory."""
        self._arrivals: dict[str, str] = {}
        """By path, the id of each document that is new there."""
        self._outgrown: set[str] = set()
        self.outdated_rows = Counter[str]()
        self._taught: dict[str, tuple[set[str], str]] = {}
        """Of direct lessons on known records: the labels that they had, and the latest."""

    @property
    def _source_id(self) -> int:
        return self.source.id if self.source else DIRECT

    # Before counting, outside any lock

    def sift(self, records: Sequence[Record]) -> list[tuple[Version, bool] | None]:
        """Each record's version, if that may be news, and whether it has to be counted."""
        given = [self._version(record) if record.id else None for record in records]
        if self._can_skip is None:
            with self._feed.writer.reading() as model:
                self._can_skip = bool(model and model.versions.exist())
        if not self._can_skip:
            return [version and (version, True) for version in given]
        with self._feed.writer.reading() as model:
            if not model:
                raise ConcurrentIngest
            counted = model.versions.counted((each.id for each in given if each), brief=True)
            held = self._held(model, counted) if self._source_id else {}
            if self._feed.is_documents:
                pairs = zip(given, records, strict=True)
                mails = [(v, r) for v, r in pairs if v and v.id not in held and self._is_mail(v)]
                self._find_outgrown(model, mails)

        def news(version: Version) -> tuple[Version, bool] | None:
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
        version = Version(record.id, DIRECT, record.label or "", content_digest(record))
        if not (self.source and record.document):
            return version
        path = self.source.path + record.document.removeprefix(self.source.target)
        if record.finished:
            return version._replace(path=path)
        text = _surely_written(_text(record))
        return version._replace(
            path=path, header=self._header(text), opening=f"{len(text)} {digest(text)}"
        )

    def _is_mail(self, version: Version) -> bool:
        return bool(version.path and (self._feed.is_mail or version.path.endswith(".eml")))

    def _header(self, mail: str) -> str:
        """With no date and no id, equal headers say little outside one source."""
        header = mail.partition("\n\n")[0]
        is_unique = re.search("(?im)^(message-id|date):", header)
        return digest(header if is_unique or not self.source else self.source.path + header)

    def _find_outgrown(self, model: OpenModel, mails: list[tuple[Version, Record]]) -> None:
        """Note the known messages that these are fuller versions of."""
        paths = [version.path or "" for version, _ in mails]
        headers = [self._header(_text(record)) for _, record in mails]
        known: dict[str | None, list[Version]] = {}
        for each in model.versions.having("path", paths):
            known.setdefault(each.path, []).append(each)
        for each in model.versions.having("header", headers):
            known.setdefault(each.header, []).append(each)
        for (version, record), header in zip(mails, headers, strict=True):
            message_id = version.id.rpartition("#")[0]
            for old in known.get(version.path, []) + known.get(header, []):
                is_edited = message_id and (old.path, old.id.rpartition("#")[0]) == (
                    version.path,
                    message_id,
                )
                if is_edited or _opens(_text(record), old.opening):
                    self._outgrown.add(old.id)

    # Under the model's lock

    def learn(
        self, model: OpenModel, batch: Batch, report: Ingested, *, fills_gaps: bool = False
    ) -> None:
        """Take in a batch's versions. Of several with one id, the last is the source's."""
        model.gather(model.renamed(batch.versions_tally))
        change = _Change(model)
        latest: dict[str, Version] = {}
        for given in batch.versions:
            version = Version(given.id, self._source_id, model.label(given.label), *given[3:])
            if repeated := latest.get(version.id):
                change.count(repeated, repeated.label, -1)
            latest[version.id] = version
        counted = model.versions.counted(latest)
        held = self._held(model, counted)
        change.corrections = model.versions.corrections(counted)

        for version in latest.values():
            before, own = counted.get(version.id), held.get(version.id)
            if version.path and not self._is_mail(version) and (own and own.path) != version.path:
                self._arrivals[version.path] = version.id
            if not before:
                if version.packed is None:
                    raise ConcurrentIngest
                if fills_gaps and self.source and self.source.gaps != "lost":
                    change.count(version, version.label, -1)  # it was forgotten by its id
                else:
                    change.counted.append(version)
                    report.added += 1
                continue
            change.count(version, version.label, -1)  # the batch's tally takes it for a new record
            if version.digest == before.digest:
                version = version._replace(packed=before.packed)
            elif version.packed is None:
                raise ConcurrentIngest
            if not self.source:
                had = {before.label, (own or before).label}
                self._taught[version.id] = self._taught.get(version.id, (had,))[0], version.label
            if (
                own
                and _is_same(model, own, version)
                and (own is before or (self.source and not own.gone))
            ):
                change.keep(
                    version._replace(rank=own.rank, packed=own.packed), is_counted=own is before
                )
            elif fills_gaps and own is not before:
                rank = min(_LOWEST_RANK + version.source, before.rank - 1)
                change.keep(version._replace(rank=rank), is_counted=False)
            else:
                report.replaced += change.supersede(before, version, own)
        change.write()

    def _held(self, model: OpenModel, counted: Mapping[str, Version]) -> dict[str, Version]:
        """This source's versions of some known records."""
        source = self._source_id
        held = {each.id: each for each in counted.values() if each.source == source}
        hidden = model.versions.earlier(counted.keys() - held.keys(), source)
        return held | {each.id: each for each in hidden}

    def replace_old_selves(self, model: OpenModel, report: Ingested) -> None:
        """A document that was edited, or a mail that has been finished, has a new id."""
        replaced = 0
        if outgrown := [each for each in self._outgrown if hash(each) not in self._seen]:
            replaced += forget_everywhere(model, outgrown)
        others: dict[str, list[Version]] = {}
        for each in model.versions.having("path", self._arrivals):
            if each.path and each.id != self._arrivals[each.path]:
                others.setdefault(each.path, []).append(each)
        old_selves: dict[int, list[str]] = {}
        for path, candidates in others.items():
            for old in self._old_selves(model, self._arrivals[path], candidates):
                old_selves.setdefault(old.source, []).append(old.id)
        for source, ids in old_selves.items():
            replaced += release(model, source, ids)
        self._outgrown, self._arrivals = set(), {}
        report.replaced += min(replaced, report.added)
        report.added -= min(replaced, report.added)

    def _old_selves(self, model: OpenModel, new_id: str, others: list[Version]) -> list[Version]:
        if self._if_changed != "refuse":
            return others if self._if_changed == "replace" else []
        counted = model.versions.counted([new_id, *(each.id for each in others)])
        words = _words(model, counted[new_id])
        alike = [old for old in others if _are_alike(words, _words(model, counted[old.id]))]
        if not alike:
            raise FileChangedError(
                f"{others[0].path} is a wholly different document from the one that was ingested"
                f" there; use {setting('if_changed', 'add')} to count both, or"
                f" {setting('if_changed', 'replace')} to count only what is there now."
            )
        return alike

    def finish(self, model: OpenModel, report: Ingested, *, replaces: bool) -> None:
        """The source has been read to its end, so what it did not give is no longer in it."""
        if not self.source:
            changed = {i: label for i, (had, label) in self._taught.items() if had != {label}}
            report.replaced = max(report.replaced, correct(model, changed))
            return
        source = self.source.id
        if self.source.kind == "followed":
            self._take_over_lessons(model, report)
        if self._can_skip is not False and (replaces or self.source.kind == "documents"):
            held = model.versions.ids_held_by(source, with_gone=replaces)
            missing = [each for each in held if hash(each) not in self._seen]
            if replaces:
                report.forgotten += release(model, source, missing)
            else:
                for page in _pages(missing):
                    model.versions.mark_gone(source, page)
        if self._can_skip:
            model.versions.drop_idle_corrections(source)

    def _take_over_lessons(self, model: OpenModel, report: Ingested) -> None:
        """A table has the last word on the lessons about its rows, though not on a `relabel`."""
        versions = model.versions
        for page in _pages([*versions.ids_held_by(DIRECT)]):
            counted = versions.counted(page, brief=True)
            held, corrections = self._held(model, counted), versions.corrections(counted)
            lessons = counted | {each.id: each for each in versions.earlier(held, DIRECT)}
            taught_otherwise = {
                id: row.label
                for id, row in held.items()
                if corrections.get((id, row.label)) == lessons[id].label
            }
            report.replaced += correct(model, taught_otherwise)
            release(model, DIRECT, held)


class _Change:
    """Gathers what changes for some records, to write it in a few statements."""

    def __init__(self, model: OpenModel) -> None:
        self._model = model
        self._times = Counter[tuple[bytes, str]]()
        self.corrections: dict[tuple[str, str], str] = {}
        self.counted: list[Version] = []
        self._earlier: list[Version] = []
        self._no_longer_earlier: list[Version] = []
        self._no_longer_counted: list[Version] = []
        self._hidden_sources: set[int] = set()

    def label(self, version: Version) -> str:
        return self.corrections.get((version.id, version.label), version.label)

    def count(self, version: Version, label: str, sign: int) -> None:
        """Add or subtract a record. One that is both added and subtracted costs nothing."""
        if version.packed:
            self._times[version.packed, label] += sign

    def keep(self, version: Version, *, is_counted: bool) -> None:
        (self.counted if is_counted else self._earlier).append(version)

    def supersede(self, before: Version, version: Version, own: Version | None) -> bool:
        """Count a version in place of another, and say whether that changes any count."""
        if before.source != version.source:
            gone = bool(before.gone or (before.path and _is_gone(Path(before.path))))
            self._earlier.append(before._replace(gone=gone, packed=None))  # `exchange` may fill it
            if before.path and before.label != version.label:
                self._hidden_sources.add(before.source)
        return self.exchange(before, version._replace(rank=before.rank + 1), own)

    def exchange(self, before: Version, version: Version, waiting: Version | None) -> bool:
        if waiting and waiting is not before:
            self._no_longer_earlier.append(waiting)
        self.counted.append(version)
        if version.packed != before.packed:
            self._no_longer_counted.append(before)
        elif self.label(version) == self.label(before):
            return False
        self.count(before, self.label(before), -1)
        self.count(version, self.label(version), 1)
        return not _is_same(self._model, before, version) or self.label(version) != self.label(
            before
        )

    def write(self) -> None:
        versions = self._model.versions
        self._model.gather(_tally_of(self._model, self._times))
        versions.remove(tables.earlier, self._no_longer_earlier)
        versions.save(tables.earlier, self._earlier)
        versions.hand_down(self._no_longer_counted)
        versions.save_counted(self.counted)
        # A folder that a document has left is read again, so that its return will be noticed.
        self._model.reopen(self._hidden_sources)


def release(model: OpenModel, source: int, ids: Iterable[str]) -> int:
    """Take records from one source. Where another holds one too, its version is counted.

    Gives how many are no longer counted at all.
    """
    versions, forgotten = model.versions, 0
    for page in _pages(ids):
        counted = versions.counted(page)
        earlier = sorted(versions.earlier(counted), key=lambda each: each.rank)
        dropped = [each for each in earlier if each.source == source]
        staying = [each for each in earlier if each.source != source]
        heirs = {each.id: each for each in staying}
        change, ended = _Change(model), []
        change.corrections = versions.corrections(counted)
        for before in counted.values():
            if before.source != source:
                staying.append(before)
            elif heir := heirs.get(before.id):
                change.exchange(before, heir._replace(packed=heir.packed or before.packed), heir)
            else:
                change.count(before, change.label(before), -1)
                ended.append(before)
        change.write()
        versions.remove(tables.earlier, dropped)
        versions.remove(tables.counted, ended)
        still_given = {(each.id, each.label) for each in staying}
        versions.remove(tables.corrections, change.corrections.keys() - still_given)
        forgotten += len(ended)
    for other in model.ledger.sources() if forgotten else ():
        if other.gaps == "unlisted":  # it may have held some of them too
            model.ledger.save(other._replace(gaps="lost"))
    return forgotten


def forget_everywhere(model: OpenModel, ids: Iterable[str]) -> int:
    """Forget records, whichever sources hold them. Gives how many were known."""
    versions, forgotten, holders = model.versions, 0, set()
    for page in _pages(ids):
        counted, earlier = versions.counted(page), versions.earlier(page)
        change = _Change(model)
        change.corrections = versions.corrections(counted)
        for each in counted.values():
            change.count(each, change.label(each), -1)
        change.write()
        versions.remove(tables.counted, counted.values())
        versions.remove(tables.earlier, earlier)
        versions.remove(tables.corrections, change.corrections)
        holders |= {each.source for each in [*counted.values(), *earlier]}
        forgotten += len(counted)
    model.reopen(holders - {DIRECT})
    return forgotten


def correct(model: OpenModel, labels: Mapping[str, str]) -> int:
    """Count records under other labels than their sources give. Gives how many moved."""
    versions, moved = model.versions, 0
    for page in _pages(labels):
        counted, change = versions.counted(page), _Change(model)
        change.corrections = versions.corrections(counted)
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


def _pages(ids: Iterable[str]) -> Iterable[list[str]]:
    return filter(None, chunked(ids, _PAGE))


def _tally_of(model: OpenModel, times: Mapping[tuple[bytes, str], int]) -> Tally:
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
        ours, theirs = (_tally_of(model, {(each, ""): 1}) for each in (held.packed, version.packed))
        return ours == theirs
    return held.digest == version.digest


def _is_exactly(held: Version | None, version: Version, label: str) -> bool:
    """Whether nothing at all would have to be written."""
    return bool(
        held
        and (held.digest, held.label, held.path) == (version.digest, label, version.path)
        and (held.opening, held.gone) == (version.opening, False)
    )


def _is_gone(document: Path) -> bool:
    """A message of an mbox has a path inside that file."""
    return not (os.path.lexists(document) or os.path.isfile(document.parent))  # noqa: PTH113


def _text(record: Record) -> str:
    return "".join(record.values.values())


def _surely_written(mail: str) -> str:
    """Without a character that was cut in two, or what may be the start of the next message."""
    return re.sub(r"\n\nF[^\n]*\Z", "", mail).rstrip("\ufffd\n ")


def _opens(mail: str, opening: str | None) -> bool:
    length, _, its_digest = (opening or "0").partition(" ")
    return digest(mail[: int(length)]) == its_digest


def _words(model: OpenModel, version: Version) -> set[str]:
    tally = _tally_of(model, {(version.packed or b"[]", ""): 1})
    return {f for group in tally if group.section == FEATURES for f in tally[group] if " " not in f}


def _are_alike(new: set[str], old: set[str]) -> bool:
    """Whether two thirds of the words are the same, or a fair text has only grown or shrunk."""
    shared, fewest = len(new & old), min(len(new), len(old))
    return 3 * shared >= len(new) + len(old) or (fewest >= 30 and shared >= 0.95 * fewest)
