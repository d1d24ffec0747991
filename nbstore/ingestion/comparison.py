"""Finds the ledger's entries that a file starts like, and how far it agrees with each."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from nbstore.errors import InputError, NotFoundError
from nbstore.ingestion.cursor import ID, Cursor, has_grown, size_of
from nbstore.ingestion.feed import Feed, path_key
from nbstore.ingestion.writer import existing_model
from nbstore.records import Record
from nbstore.storage.ledger import Checkpoint, File, Ledger

COPY_SIZE = 1024
"""Two files that share no more than this may well be alike by chance."""


class ConcurrentIngest(Exception):
    """The file or its entries changed after they were compared."""


class Match(NamedTuple):
    file: File
    shared: tuple[Checkpoint, ...]
    is_whole: bool
    """Whether the file starts with all of the entry's records, the last perhaps grown."""
    cut_id: str | None
    """The id under which a half-written last line was counted, and which has grown since."""

    @property
    def records(self) -> int:
        return self.shared[-1].records if self.shared else 0

    def extends(self, other: "Match") -> bool:
        """Whether this entry starts with the very batches that the other has."""

        def marks(match: Match) -> list[tuple[str, int | None]]:
            return [(checkpoint.digest, checkpoint.receipt_id) for checkpoint in match.shared]

        return marks(self)[: len(other.shared)] == marks(other)


class Comparison:
    def __init__(self, feed: Feed, path: Path) -> None:
        self._feed = feed
        records = feed.read()
        self._first, is_long = _first_kilobyte(records)
        self._cursor = self._follow(chain(self._first, records))
        self.has_ids = any(record.id for record in self._first)

        head = self._follow(iter(())).note(self._first).digest if is_long else ""
        status = path.stat()
        inode = f"{status.st_dev}:{status.st_ino}"
        self.entry = File(0, path_key(path), True, inode, head, feed.options)
        """As it would be for a new file."""

        self.related = self._related()
        matches = self._match()
        self.own = next(filter(self._holds_the_path, matches), None)
        self.origins = [m for m in matches if m is not self.own and self._could_be_origin(m)]
        """The other entries that the file is a copy or a renaming of."""

    def was_moved(self, match: Match) -> bool:
        """Whether the entry's records have left its path, rather than been copied from it."""
        if not match.is_whole:
            return False
        old_path = Path(match.file.path)
        if not (match.file.current and self._feed.read_other and old_path.is_file()):
            return True
        ours = self._first[: max(match.records, 1)]
        try:
            theirs = list(islice(self._feed.read_other(old_path), len(ours)))
        except InputError:
            return True
        return [*map(self._cursor.spell, theirs)] != [*map(self._cursor.spell, ours)]

    def cursor_after(self, start: Match | None) -> Cursor:
        if self._cursor.position == (start.records if start else 0):
            return self._cursor
        cursor = self._follow(self._feed.read())
        if start and start.shared and cursor.advance(start.records)[0] != start.shared[-1].digest:
            raise ConcurrentIngest
        return cursor

    def _related(self) -> list[File]:
        writer, entry = self._feed.writer, self.entry
        try:
            with writer.database.read() as tx:
                model = existing_model(tx, writer.counts.kind, writer.name)
                return Ledger(tx, model.id).related(entry.path, entry.inode, [entry.head])
        except NotFoundError:
            return []

    def _match(self) -> list[Match]:
        """Read as far as any entry still agrees with the file."""
        agreed = dict.fromkeys((file.id for file in self.related), 0)
        grown: dict[int, str | None] = {}
        stops = [
            (checkpoint.records, file.id, number, checkpoint)
            for file in self.related
            for number, checkpoint in enumerate(file.checkpoints)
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
        for file in self.related:
            shared = file.checkpoints[: agreed[file.id]]
            is_whole = len(shared) + (file.id in grown) == len(file.checkpoints)
            while shared and not is_whole and not shared[-1].ended:
                shared = shared[:-1]  # where batches happen to end is no sign of a copy
            matches.append(Match(file, shared, is_whole, grown.get(file.id)))
        return matches

    def _holds_the_path(self, match: Match) -> bool:
        return match.file.current and match.file.path == self.entry.path

    def _could_be_origin(self, match: Match) -> bool:
        is_long = bool(match.shared) and match.shared[-1].size > COPY_SIZE
        return is_long or (match.is_whole and match.file.inode == self.entry.inode)

    def _follow(self, records: Iterator[Record]) -> Cursor:
        return Cursor(records, with_labels="label" not in self._feed.options)


def _first_kilobyte(records: Iterator[Record]) -> tuple[list[Record], bool]:
    """The records that first pass `COPY_SIZE`, and whether there were so many."""
    first, size = [], 0
    for record in records:
        first.append(record)
        if (size := size + size_of(record)) > COPY_SIZE:
            return first, True
    return first, False
