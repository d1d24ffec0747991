"""Knows a document again that has changed or moved, though its id is made of its content."""

from collections import defaultdict
from collections.abc import Iterable

from nbstore.errors import FileChangedError
from nbstore.ingestion import ids
from nbstore.ingestion.feed import Feed, IfChanged, Ingested
from nbstore.ingestion.writer import OpenModel
from nbstore.records import Record
from nbstore.storage.ledger import SourceRow
from nbstore.storage.versions import History, Version
from nbstore.tally import FEATURES
from nbstore.text import digest
from nbstore.wording import setting


class HeldDocuments(ids.HeldIds):
    """Those of a folder, or of a file of mail. An id is a name, `#` and a digest of the content."""

    def __init__(self, feed: Feed, source: SourceRow, if_changed: IfChanged) -> None:
        super().__init__(feed, source, if_changed)
        self._arrivals: dict[str, str] = {}
        """By path, the id of each text that is new there."""
        self._new_contents: set[str] = set()
        self._growing: set[str] = set()
        self._outgrown: set[str] = set()

    def _version(self, record: Record) -> Version:
        assert record.document
        path = self.source.path + record.document.removeprefix(self.source.target)
        version = super()._version(record)._replace(path=path)
        if growth := record.growth:
            self._growing.add(version.id)
        if record.finished or not growth:
            return version
        opening = f"{growth.written} {digest(_text(record)[: growth.written])}"
        return version._replace(header=digest(growth.heading), opening=opening)

    def _meet(self, model: OpenModel, unknown: Iterable[tuple[Version, Record]]) -> None:
        """Note the known documents that these are fuller versions of."""
        growing = [
            (v, record, digest(record.growth.heading)) for v, record in unknown if record.growth
        ]
        at_path = model.versions.having("path", [version.path or "" for version, *_ in growing])
        headed = model.versions.having("header", [heading for *_, heading in growing])
        for version, record, heading in growing:
            for old in at_path[version.path or ""]:
                if old.digest == version.digest or _name(old.id) == _name(version.id) != "":
                    self._outgrown.add(old.id)
            alike = at_path[version.path or ""] + headed[heading]
            self._outgrown.update(old.id for old in alike if _opens(_text(record), old.opening))

    def _arrive(self, version: Version, counted: Version | None, own: Version | None) -> None:
        if version.path and version.id not in self._growing and (own and own.path) != version.path:
            self._arrivals[version.path] = version.id
            self._new_contents.add(version.id.rpartition("#")[2])

    def end_transaction(self, model: OpenModel, report: Ingested) -> None:
        """A document that was edited, or a mail that has been finished, replaces its old self."""
        outgrown = [each for each in self._outgrown if hash(each) not in self._seen]
        replaced, old_selves = ids.erase(model, outgrown), defaultdict(list)
        for path, there in model.versions.having("path", self._arrivals).items():
            if others := [each for each in there if each.id != self._arrivals[path]]:
                for old in self._old_selves(model, self._arrivals[path], others):
                    old_selves[old.source].append(old.id)
        replaced += sum(ids.release(model, *each) for each in old_selves.items())
        self._outgrown, self._arrivals = set(), {}
        report.count_as_replaced(replaced)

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

    def finish(self, model: OpenModel, report: Ingested) -> None:
        """A text that has left one name and come under another was renamed."""
        missing = self._missing(model)
        renamed = {each for each in missing if each.rpartition("#")[2] in self._new_contents}
        report.count_as_replaced(ids.release(model, self.source.id, renamed))
        ids.edit(model, () if self.replaces else missing, self._marked_gone)
        super().finish(model, report)

    def _marked_gone(self, history: History) -> History:
        own = history.held_by(self.source.id)
        marked = [each._replace(gone=True) if each is own else each for each in history.versions]
        return history._replace(versions=marked)


def _text(record: Record) -> str:
    return "".join(record.values.values())


def _name(id: str) -> str:
    return id.rpartition("#")[0]


def _opens(text: str, opening: str | None) -> bool:
    length, _, its_digest = (opening or "0").partition(" ")
    return digest(text[: int(length)]) == its_digest


def _words(model: OpenModel, version: Version) -> set[str]:
    tally = ids.tally_of(model, {(version.packed, ""): 1})
    return {f for group in tally if group.section == FEATURES for f in tally[group] if " " not in f}


def _are_alike(new: set[str], old: set[str]) -> bool:
    """Whether two thirds of the words are the same, or a fair text has only grown or shrunk."""
    shared, fewest = len(new & old), min(len(new), len(old))
    return 3 * shared >= len(new) + len(old) or (fewest >= 30 and shared >= 0.95 * fewest)
