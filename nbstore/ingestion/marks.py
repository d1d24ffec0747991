"""The digests by which files and records are known again."""

import hashlib
import json
import os
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from nbstore.ingestion.feed import PathLike
from nbstore.records import Record
from nbstore.text import readable_path

MARK_BYTES = 8

RUN = 16
"""Every run of so many records that ends at a multiple of it is stored, so any overlap of twice
as many records is found."""

# Two files that share less than this may well be alike by chance.
_COPY_SIZE = 1024
COPY_RECORDS = 10

_TRAILING_ZEROS = re.compile(r"\A(-?\d+)(?:(\.\d*[1-9])0*|\.0*)\Z")
_SEPARATOR = "\0"  # cleaned text never holds one
_LABEL, ID, _WEIGHT = " label", " id", " weight"  # no attribute's name starts with a space


# Files


def path_key(path: PathLike) -> str:
    """How the ledger spells a path: as typed but absolute, and as text whatever its bytes."""
    return readable_path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow links)


def stamp_of(path: Path) -> str:
    """Inodes are reused at once, but a new file also has a new time."""
    status = path.stat()
    return f"{status.st_dev}:{status.st_ino}:{status.st_mtime_ns}"


def digest_files(paths: Iterable[PathLike]) -> str | None:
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


def marks_of(records: Iterable[Record], *, with_labels: bool) -> bytes:
    """Each record's mark, one after another."""
    return b"".join(
        [
            hashlib.blake2b(_spell(record, with_labels), digest_size=MARK_BYTES).digest()
            for record in records
        ]
    )


def content_digest(record: Record) -> str:
    """Of all that a record's counts depend on, but for its label."""
    return hashlib.blake2b(_spell(record, with_labels=False), digest_size=10).hexdigest()


def running_digests(records: Iterable[Record], *, with_labels: bool) -> Iterator[str]:
    """A digest of the first record, one of the first two, and so on."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(_spell(record, with_labels))
        yield digest.hexdigest()[:32]


def _spell(record: Record, with_labels: bool) -> bytes:
    label = (record.label or "") if with_labels else ""
    values = _SEPARATOR.join(map(_SEPARATOR.join, sorted(record.values.items())))
    text = f"{record.weight}\0{record.id or ''}\0{label}\0{values}\0\0"
    return text.encode(errors="surrogatepass")


def as_numbers(marks: bytes | bytearray) -> tuple[int, ...]:
    return struct.unpack(f"<{len(marks) // MARK_BYTES}q", marks)


def opening(records: Iterator[Record]) -> tuple[list[Record], bool]:
    """The records up to the first kilobyte, and whether the file has that much."""
    first, size = [], 0
    for record in islice(records, _COPY_SIZE):
        first.append(record)
        size += sum(map(len, record.values.values())) + len(record.values)
        size += len(record.label or "") + 1
        if size > _COPY_SIZE:
            return first, True
    return first, len(first) == _COPY_SIZE


# Runs of records


def run_digests(marks: bytes | bytearray, options: str, starts: Iterable[int]) -> list[int]:
    """A digest of the run at each start. Records that are counted in another way have others."""
    numbers, salt = as_numbers(marks), zlib.crc32(options.encode())
    return [
        numbers[start] ^ zlib.crc32(marks[start * MARK_BYTES : (start + RUN) * MARK_BYTES], salt)
        for start in starts
    ]


def runs_to_store(marks: bytes | bytearray, stop: int, options: str) -> list[tuple[int, int]]:
    """The digest and the stop of each run to store, among marks that end at a file's `stop`.

    A run that mostly repeats itself is left out, as unrelated tables have those in common.
    """
    numbers = as_numbers(marks)
    first = stop - len(numbers)
    aligned = range(-first % RUN, len(numbers) - RUN + 1, RUN)
    starts = [at for at in aligned if _is_varied(numbers[at : at + RUN])]
    digests = run_digests(marks, options, starts)
    return [(digest, first + at + RUN) for digest, at in zip(digests, starts, strict=True)]


def column_digests(run: Sequence[Record], options: str, *, with_labels: bool) -> list[int]:
    """A digest of each column of a file's first run, with the labels.

    By these a table is known again when it has lost a column, or a spreadsheet has saved it.
    """
    if len(run) < RUN or not _is_varied(as_numbers(marks_of(run, with_labels=with_labels))):
        return []
    labels = [each.label for each in run if with_labels]
    digests = b""
    for name in sorted({name for each in run for name in each.values}):
        cells = [_TRAILING_ZEROS.sub(r"\1\2", each.values.get(name, "")) for each in run]
        column = json.dumps([options, name, labels, cells]).encode()
        digests += hashlib.blake2b(column, digest_size=MARK_BYTES).digest()
    return list(as_numbers(digests))


def _is_varied(run: tuple[int, ...]) -> bool:
    different = len(set(run) - {_UNLABELLED})
    return different >= 4 and 2 * different > len(run) - run.count(_UNLABELLED)


[_UNLABELLED] = as_numbers(marks_of([Record({})], with_labels=True))


def last_marks(marks: bytes | bytearray) -> bytes:
    """Those that a run which ends in the next batch may include."""
    return bytes(marks[-(RUN - 1) * MARK_BYTES :])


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
    return all(loosely(new.get(name, "")).startswith(loosely(v)) for name, v in old_fields.items())
