"""Compares a file with the ledger, and decides where its ingestion starts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

from nbstore.counting.cursor import ID, Cursor, has_grown, size_of
from nbstore.counting.feed import Feed, path_key
from nbstore.errors import FileChangedError, InputError, NotFoundError
from nbstore.records import Record
from nbstore.storage import models
from nbstore.storage.ledger import Checkpoint, File, Ledger

IfChanged = Literal["refuse", "replace", "add"]

COPY_SIZE = 1024
"""Two files that share no more than this may well be alike by chance."""


class Overtaken(Exception):
    """The file or its entries changed after the plan was made."""


class Postponed(Exception):
    """The file has changed. If it was rotated, another file of the command will take its entry."""


@dataclass
class Plan:
    related: list[File]
    """What the ledger said. Each transaction checks that it still does."""
    entry: File
    """The file's entry, with the checkpoints that are counted already. A new one has id 0."""
    cursor: Cursor

    removed: list[File] = field(default_factory=list)
    """Entries to delete first. Their batches are subtracted unless an entry still has them."""
    retired: File | None = None
    """An entry that gives up the path, and stays counted."""
    continued: File | None = None
    replaces: bool = False
    cut_id: str | None = None
    """The id under which a half-written last line was counted, and which has grown since."""


class _Match(NamedTuple):
    file: File
    shared: tuple[Checkpoint, ...]
    is_whole: bool
    """Whether the file starts with all of the entry's records, the last perhaps grown."""
    cut_id: str | None

    @property
    def records(self) -> int:
        return self.shared[-1].records if self.shared else 0


class Planner:
    def __init__(self, feed: Feed, path: Path) -> None:
        self._feed = feed
        records = feed.read()
        self._first: list[Record] = []
        size = 0
        for record in records:
            self._first.append(record)
            if (size := size + size_of(record)) > COPY_SIZE:
                break
        self._has_ids = any(record.id for record in self._first)
        self._cursor = self._follow(chain(self._first, records))
        head = self._follow(iter(())).note(self._first).digest if size > COPY_SIZE else ""
        status = path.stat()
        inode = f"{status.st_dev}:{status.st_ino}"
        self._entry = File(0, path_key(path), True, inode, head, feed.options)

    def plan(self, if_changed: IfChanged, *, may_wait: bool) -> Plan:
        related = self._related()
        matches = self._match(related)
        own = next((m for m in matches if m.file.current and m.file.path == self._entry.path), None)
        others = [match for match in matches if match is not own and self._continues(match)]
        plan = Plan(related, self._entry, self._cursor)

        start: _Match | None
        if own and self._goes_on(own, if_changed):
            # A copy of this file may have been read further, by another process or machine.
            ahead = [m for m in others if _marks(m)[: len(own.shared)] == _marks(own)]
            start = max([own, *ahead], key=lambda match: match.records)
            plan.removed.append(own.file)
        else:
            start = max(others, key=lambda match: (match.records, match.is_whole), default=None)
            if start and start.file.options != self._entry.options:
                self._give_way(plan, start, if_changed, may_wait)
                start = None
            if own and start and self._was_rotated(own, start):
                plan.retired = own.file
            elif own:
                self._give_way(plan, own, if_changed, may_wait)
                start = None if self._has_ids else start

        if start and start is not own:
            plan.continued = start.file
            if self._was_moved(start):
                plan.removed.append(start.file)
        reused_id = plan.removed[0].id if plan.removed else 0
        plan.entry = self._entry._replace(id=reused_id, checkpoints=start.shared if start else ())
        plan.cursor = self._cursor_at(start)
        return plan

    def _goes_on(self, own: _Match, if_changed: IfChanged) -> bool:
        """Whether reading can start where the path's own entry ends."""
        if self._has_ids and (if_changed == "replace" or own.cut_id):
            return False  # only a whole reading shows which ids the file holds
        return own.is_whole and own.file.options == self._entry.options

    def _was_rotated(self, own: _Match, other: _Match) -> bool:
        """Whether another entry's file has taken this path, and is not just an old copy."""
        return other.records > own.records and self._was_moved(other)

    def _give_way(self, plan: Plan, old: _Match, if_changed: IfChanged, may_wait: bool) -> None:
        """Deal with an entry that the file can neither ignore nor go on from."""
        if may_wait:
            raise Postponed
        if if_changed == "replace":
            plan.removed.append(old.file)
            plan.replaces = True
        elif old.file.options != self._entry.options:
            raise FileChangedError(
                f"{self._feed.name} was ingested with another label or other options"
                f" ({json.dumps(old.file.options, ensure_ascii=False)}); use --if-changed replace"
                " to count it this way instead."
            )
        elif self._has_ids and old.file.has_ids:  # they tell new from old, so just read it again
            plan.removed.append(old.file)
            plan.cut_id = old.cut_id
        elif if_changed == "add":
            plan.retired = old.file
        else:
            raise FileChangedError(
                f"{self._feed.name} has changed since it was ingested, or is being read with other"
                " columns; use --if-changed replace to count this version instead, or"
                " --if-changed add if it is a new export."
            )

    def _related(self) -> list[File]:
        writer, entry = self._feed.writer, self._entry
        try:
            with writer.database.read() as tx:
                model = models.find(tx, writer.counts.kind, writer.name)
                return (
                    Ledger(tx, model.id).related(entry.path, entry.inode, entry.head)
                    if model
                    else []
                )
        except NotFoundError:
            return []

    def _match(self, related: list[File]) -> list[_Match]:
        """Read as far as any entry still agrees with the file."""
        agreed = dict.fromkeys((file.id for file in related), 0)
        grown: dict[int, str | None] = {}
        stops = [
            (c.records, file.id, n, c) for file in related for n, c in enumerate(file.checkpoints)
        ]
        digest, last = "", None
        for position, file_id, number, checkpoint in sorted(stops):
            if agreed[file_id] != number:
                continue
            if position > self._cursor.position:
                digest, last = self._cursor.advance(position)
            if self._cursor.position < position:
                break
            if digest == checkpoint.digest:
                agreed[file_id] += 1
            elif checkpoint.unfinished and last:
                old = json.loads(checkpoint.unfinished)
                if has_grown(old, last):
                    grown[file_id] = old.get(ID) if old.get(ID) != last.id else None
        matches = []
        for file in related:
            shared = file.checkpoints[: agreed[file.id]]
            is_whole = len(shared) + (file.id in grown) == len(file.checkpoints)
            while shared and not is_whole and not shared[-1].ended:
                shared = shared[:-1]  # where batches happen to end is no sign of a copy
            matches.append(_Match(file, shared, is_whole, grown.get(file.id)))
        return matches

    def _continues(self, match: _Match) -> bool:
        is_long = bool(match.shared) and match.shared[-1].size > COPY_SIZE
        return is_long or (match.is_whole and match.file.inode == self._entry.inode)

    def _was_moved(self, match: _Match) -> bool:
        """Whether the entry's records have left its path, rather than been copied from it."""
        if not match.is_whole:
            return False
        if not match.file.current or not self._feed.read_other:
            return True
        old_path = Path(match.file.path)
        if not old_path.is_file():
            return True
        ours = self._first[: max(match.records, 1)]
        try:
            theirs = list(islice(self._feed.read_other(old_path), len(ours)))
        except InputError:
            return True
        return [*map(self._cursor.spell, theirs)] != [*map(self._cursor.spell, ours)]

    def _cursor_at(self, start: _Match | None) -> Cursor:
        if self._cursor.position == (start.records if start else 0):
            return self._cursor
        cursor = self._follow(self._feed.read())
        if start and start.shared and cursor.advance(start.records)[0] != start.shared[-1].digest:
            raise Overtaken
        return cursor

    def _follow(self, records: Iterator[Record]) -> Cursor:
        return Cursor(records, with_labels="label" not in self._feed.options)


def _marks(match: _Match) -> list[tuple[str, int | None]]:
    return [(checkpoint.digest, checkpoint.receipt_id) for checkpoint in match.shared]
