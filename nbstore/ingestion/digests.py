"""The digests by which files and records are known again. They are stored, so none may change."""

import hashlib
import json
import os
import struct
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from nbstore import tags
from nbstore.reading.identity import ROW_ID, without_trailing_zeros
from nbstore.records import DIGEST_BYTES, FIRST_ROWS, Record
from nbstore.text import readable_path

_SEPARATOR = "\0"  # cleaned text never holds one
_LABEL, ID, _WEIGHT = " label", " id", " weight"  # no attribute's name starts with a space


# Files


def path_key(path: str | os.PathLike[str]) -> str:
    """How the ledger spells a path: as typed but absolute, and as text whatever its bytes."""
    return readable_path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow links)


def inode_of(path: Path) -> str:
    """With the time of the last change, since inodes are reused at once."""
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino}:{status.st_mtime_ns}"


def of_files(paths: Iterable[str]) -> str | None:
    """A digest of the files' names and bytes, or None if one cannot be read."""
    digest = hashlib.sha256()
    try:
        for path in paths:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (twice as quick)
                size = 0
                while block := file.read(1 << 16):
                    digest.update(block)
                    size += len(block)
            digest.update(b"\0%d\0%b\0" % (size, os.fsencode(path)))
    except OSError:
        return None
    return digest.hexdigest()


# Records: what was parsed, not how it was saved


def of_records(records: Iterable[Record], *, with_labels: bool) -> bytes:
    """Each record's digest, one after another."""
    spelled = [_spell(record, with_labels) for record in records]
    return b"".join([hashlib.blake2b(each, digest_size=DIGEST_BYTES).digest() for each in spelled])


def of_unlearned(records: Sequence[Record]) -> bytes | None:
    """Each record's checksum of its other cells, or None if there are no such cells."""
    checksums = list(map(attrgetter("unlearned"), records))
    return struct.pack(f"<{len(records)}I", *checksums) if any(checksums) else None


def of_content(record: Record) -> str:
    """Of all that a record's counts depend on, but for its label."""
    return hashlib.blake2b(_spell(record, with_labels=False), digest_size=10).hexdigest()


def running(records: Iterable[Record], *, with_labels: bool) -> Iterator[str]:
    """A digest of the first record, one of the first two, and so on."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(_spell(record, with_labels))
        yield digest.hexdigest()[:32]


def _spell(record: Record, with_labels: bool) -> bytes:
    """A row id is left out, as it only repeats the cells."""
    id = record.id if record.id and not record.id.startswith(ROW_ID) else ""
    label = (record.label or "") if with_labels else ""
    values = _SEPARATOR.join(map(_SEPARATOR.join, sorted(record.values.items())))
    text = f"{record.weight}\0{id}\0{label}\0{values}\0\0"
    return text.encode(errors="surrogatepass")


def as_numbers(digests: bytes | bytearray) -> tuple[int, ...]:
    return struct.unpack(f"<{len(digests) // DIGEST_BYTES}q", digests)


def of_columns(first: Sequence[Record], options: str, *, with_labels: bool) -> bytes | None:
    """A digest of each column of a table's first rows, with the labels, if most of those differ.

    By these a table is known again when it has lost a column, or a spreadsheet has saved it.
    """
    labelled = [(r.label, *r.values.items()) for r in first if r.values or r.label]
    if len(first) < FIRST_ROWS or len(set(labelled)) <= max(3, len(labelled) // 2):
        return None
    labels = [each.label for each in first if with_labels]
    digests = b""
    for name in sorted({name for each in first for name in each.values}):
        cells = without_trailing_zeros(each.values.get(name, "") for each in first)
        column = json.dumps([options, name, labels, cells.split(_SEPARATOR)]).encode()
        digests += hashlib.blake2b(column, digest_size=DIGEST_BYTES).digest()
    return digests


# A last line with no line end


def fields(record: Record) -> dict[str, str]:
    """What an unfinished record has so far. A weight of 1 may be one that is yet to come."""
    roles = {_LABEL: record.label, ID: record.id, _WEIGHT: record.weight != 1 and record.weight}
    return {**record.values, **{role: str(value) for role, value in roles.items() if value}}


def has_grown(old_fields: dict[str, str], record: Record) -> bool:
    """Whether a record could be the old one, with more written at the end of its line."""

    def loosely(value: str) -> str:  # reading composes accents, and folds TRUE
        return unicodedata.normalize("NFD", value).casefold()

    new = fields(record)
    if old_fields.get(ID, "").startswith(ROW_ID):  # it changes with every character
        new[ID] = old_fields[ID]
    if tags.is_set(old_fields.get(_LABEL)):  # any of them may have been the last one written
        now = [loosely(each) for each in tags.split(record.label or "")]
        if all(
            any(n.startswith(loosely(old)) for n in now) for old in tags.split(old_fields[_LABEL])
        ):
            new[_LABEL] = old_fields[_LABEL]
    return all(loosely(new.get(name, "")).startswith(loosely(v)) for name, v in old_fields.items())
