"""Follows the reading of a file, so that a later run can tell whether it starts the same way."""

import hashlib
import unicodedata
from collections.abc import Iterator
from itertools import islice

from nbstore.records import Record
from nbstore.storage.ledger import Checkpoint

_SEPARATOR = "\0"  # cleaned text never holds one
_LABEL, ID, _WEIGHT = " label", " id", " weight"  # no attribute's name starts with a space


class Cursor:
    """Passes records through, and digests them: what was parsed, not how it was saved."""

    def __init__(self, records: Iterator[Record], *, with_labels: bool) -> None:
        self._records = records
        self._with_labels = with_labels
        self._digest = hashlib.sha256()
        self._size = 0
        self.position = 0

    def __iter__(self) -> Iterator[Record]:
        return self._records

    def note(self, records: list[Record]) -> Checkpoint:
        """Take in records that were read from this cursor."""
        self._digest.update("".join(map(self.spell, records)).encode())
        self._size += sum(map(size_of, records))
        self.position += len(records)
        return Checkpoint(self.position, self._size, self._digest.hexdigest()[:32])

    def advance(self, position: int) -> tuple[str, Record | None]:
        """Read on to a position, or to the end. Give the digest there, and the last record."""
        last = None
        for last in islice(self._records, position - self.position):
            self._digest.update(self.spell(last).encode())
            self._size += size_of(last)
            self.position += 1
        return self._digest.hexdigest()[:32], last

    def spell(self, record: Record) -> str:
        label = (record.label or "") if self._with_labels else ""
        values = _SEPARATOR.join(map(_SEPARATOR.join, sorted(record.values.items())))
        return f"{record.weight}\0{record.id or ''}\0{label}\0{values}\0\0"


def size_of(record: Record) -> int:
    """About what the record takes as a line of a file."""
    values = record.values
    return sum(map(len, values.values())) + len(values) + len(record.label or "") + 1


def fields(record: Record) -> dict[str, str]:
    """What an unfinished record has so far. A weight of 1 may be one that is yet to come."""
    roles = {_LABEL: record.label, ID: record.id, _WEIGHT: record.weight != 1 and record.weight}
    return {**record.values, **{role: str(value) for role, value in roles.items() if value}}


def has_grown(old_fields: dict[str, str], record: Record) -> bool:
    """Whether a record could be the old one, with more written at the end of its line."""

    def loosely(value: str) -> str:  # reading composes accents, and folds TRUE
        return unicodedata.normalize("NFD", value).casefold()

    new = fields(record)
    return all(loosely(new.get(name, "")).startswith(loosely(v)) for name, v in old_fields.items())
