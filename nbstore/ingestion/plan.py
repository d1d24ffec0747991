"""Decides where a file's ingestion starts, and what becomes of the entries in its way."""

import json
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from nbstore.errors import FileChangedError, InputError
from nbstore.ingestion.comparison import Comparison, Match
from nbstore.ingestion.feed import Feed
from nbstore.storage.ledger import File, Ledger

IfChanged = Literal["refuse", "replace", "add"]


class Postponed(Exception):
    """The file has changed. If it was rotated, another file of the command will take its entry."""


@dataclass
class Basis:
    """What the ledger said of a file. Each transaction checks that it still does."""

    path: str
    inode: str
    heads: list[str] = field(default_factory=list)
    entries: list[File] = field(default_factory=list)

    def include(self, comparison: Comparison) -> None:
        self.heads.append(comparison.entry.head)
        by_id = {file.id: file for file in self.entries + comparison.related}
        self.entries = sorted(by_id.values())

    def current(self, ledger: Ledger) -> list[File]:
        return ledger.related(self.path, self.inode, self.heads)


class Plan:
    """The table in docs/counting.md, applied to one file."""

    def __init__(self, feed: Feed, path: Path, if_changed: IfChanged, *, may_wait: bool) -> None:
        self._feed, self._path = feed, path
        self._if_changed, self._may_wait = if_changed, may_wait
        file = self._file = Comparison(feed, path)
        self.basis = Basis(file.entry.path, file.entry.inode)
        self.basis.include(file)

        self.removed: list[File] = []
        """Entries to delete first. Their batches are subtracted unless an entry still has them."""
        self.retired: File | None = None
        """An entry that gives up the path, and stays counted."""
        self.continued: File | None = None
        """The entry of another path, from which the file goes on."""
        self.replaces = False
        self.cut_id: str | None = None

        own = file.own
        start = self._resume(own) if own and self._can_resume(own) else self._start_over(own)
        if start and start is not own:
            self.continued = start.file
            if file.was_moved(start):
                self.removed.append(start.file)
        self.entry = file.entry._replace(
            id=self.removed[0].id if self.removed else 0,
            checkpoints=start.shared if start else (),
        )
        """The file's entry, with the checkpoints that are counted already. A new one has id 0."""
        self.cursor = file.cursor_after(start)

    def _can_resume(self, own: Match) -> bool:
        if self._file.has_ids and (self._if_changed == "replace" or own.cut_id):
            return False  # only a whole reading shows which ids the file holds
        return own.is_whole and own.file.options == self._feed.options

    def _resume(self, own: Match) -> Match:
        """A copy of the file may have been read further, by another process or machine."""
        self.removed.append(own.file)
        ahead = [other for other in self._file.origins if other.extends(own)]
        return max([own, *ahead], key=lambda match: match.records)

    def _start_over(self, own: Match | None) -> Match | None:
        """The file is new to its path, or has changed. It may still come from another entry's."""
        origins = [m for m in self._file.origins if m.file.options == self._feed.options]
        origin = max(origins, key=lambda match: (match.records, match.is_whole), default=None)
        if own and origin and origin.records > own.records and self._file.was_moved(origin):
            self.retired = own.file  # rotated onto this path, rather than an old copy of it
            return origin
        if own:
            self._supersede(own)
        if not origin:
            for other in self._file.origins or self._origins_by_earlier_columns():
                self._settle_with(other, is_known=bool(own))
        return None if own and self._file.has_ids else origin

    def _origins_by_earlier_columns(self) -> list[Match]:
        """Other columns give other records, which would pass for those of a new file."""
        for read in self._feed.earlier_readings:
            try:
                then = Comparison(replace(self._feed, read=partial(read, self._path)), self._path)
            except InputError:
                continue
            if then.origins and not (then.has_ids and self._file.has_ids):
                self.basis.include(then)
                return then.origins
        return []

    def _supersede(self, own: Match) -> None:
        if self._may_wait:
            raise Postponed
        if self._if_changed == "replace":
            self._replace(own)
        elif own.file.options != self._feed.options:
            raise FileChangedError(
                f"{self._feed.name} was ingested with another label or other options"
                f" ({json.dumps(own.file.options, ensure_ascii=False)}); use --if-changed replace"
                " to count it this way instead."
            )
        elif self._file.has_ids and own.file.has_ids:  # they tell new from old: just read again
            self.removed.append(own.file)
            self.cut_id = own.cut_id
        elif self._if_changed == "add":
            self.retired = own.file
        else:
            raise FileChangedError(
                f"{self._feed.name} has changed since it was ingested, or is being read with other"
                " columns; use --if-changed replace to count this version instead, or"
                " --if-changed add if it is a new export."
            )

    def _settle_with(self, other: Match, *, is_known: bool) -> None:
        """Another entry has the same rows, counted in another way, so they cannot just be added.

        One that has more rows than the file is never replaced by it, as those would be lost.
        """
        if is_known and not other.is_whole:
            return  # they were counted for both files, and that one can be replaced in its turn
        if self._may_wait:
            raise Postponed
        if self._if_changed != "replace" or not other.is_whole:
            target = "them" if other.is_whole else "that file"
            raise FileChangedError(
                f"{self._feed.name} repeats the rows of {other.file.path}, which was ingested with"
                " another label, other columns or other options; use --if-changed replace to count"
                f" {target} this way instead."
            )
        self._replace(other)

    def _replace(self, old: Match) -> None:
        self.removed.append(old.file)
        self.replaces = True
