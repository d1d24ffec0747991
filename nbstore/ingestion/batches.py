"""Counts records into batches of bounded size, here or on an executor, outside any lock."""

import json
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, TypeVar

from nbstore.errors import SettingError, StorageError
from nbstore.ingestion import marks
from nbstore.ingestion.feed import Count
from nbstore.parallel import chunked, in_order
from nbstore.records import Record
from nbstore.storage.versions import Version
from nbstore.tally import Tally, pack

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

Sift = Callable[[Sequence[Record]], Sequence[tuple[Version, Record | None]]]
"""Of records with ids, gives the versions to store, each with its record if that needs counting."""

# Batches end by content alone, never by the clock, so that every run cuts a file alike.
_CHUNK_RECORDS = 5_000
_CHUNK_CHARACTERS = 400_000
_BATCH_KEYS = 320_000
_BATCH_CHARACTERS = 50_000_000

_BYTES_IN_MEMORY = 2**18


@dataclass(frozen=True)
class Pace:
    """How the work of an ingestion is divided. It never changes the counts."""

    batch_size: int = 100_000
    """The most records that one transaction adds from a file."""

    executor: "Executor | None" = None
    workers: int = 4
    """How many chunks the executor can count at once."""

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.workers < 1:
            raise SettingError("The batch size and the number of workers must be at least 1.")


@dataclass
class Batch:
    records: int = 0
    """How many were read for it."""
    unusable: int = 0

    tally: Tally = field(default_factory=Tally)
    """Of the records without an id."""
    counted: int = 0
    receipt: bytes | None = None

    versions: list[Version] = field(default_factory=list)
    versions_tally: Tally = field(default_factory=Tally)

    marks: bytes = b""
    unfinished: str | None = None
    is_final: bool = False

    def release(self) -> None:
        """Free the memory of a batch that has been applied, before the next one is counted."""
        self.tally.clear()
        self.versions_tally.clear()
        self.versions.clear()

    def absorb(self, other: "Batch") -> None:
        self.tally.add(other.tally)
        self.counted += other.counted
        self.unusable += other.unusable
        self.versions += other.versions
        self.versions_tally.add(other.versions_tally)


@dataclass
class _Chunk:
    records: int
    size: int
    anonymous: list[Record]
    versions: Sequence[tuple[Version, Record | None]]
    marks: bytes = b""
    unfinished: str | None = None
    ends_batch: bool = False
    is_final: bool = False


def count_batches(
    records: Iterable[Record],
    count: Count,
    pace: Pace,
    sift: Sift | None = None,
    marks_of: Callable[[Sequence[Record]], bytes] | None = None,
) -> Iterator[Batch]:
    """Give at least one batch. Without `sift`, ids are ignored.

    `marks_of` is for a file, whose batches have marks and receipts.
    """
    batch, size = Batch(), 0
    for chunk, counted in _count_elsewhere(_chunks(records, pace, sift, marks_of), count, pace):
        if counted:
            batch.absorb(counted)
        else:
            _count_chunk(chunk, count, batch)
        batch.records += chunk.records
        batch.marks += chunk.marks
        batch.unfinished, batch.is_final = chunk.unfinished, chunk.is_final
        size += chunk.size
        keys = batch.tally.size + batch.versions_tally.size
        is_full = batch.records >= pace.batch_size or size >= _BATCH_CHARACTERS
        if is_full or keys >= _BATCH_KEYS or chunk.ends_batch or chunk.is_final:
            if marks_of and batch.counted:
                batch.receipt = batch.tally.pack()
            yield batch
            batch, size = Batch(), 0


def _chunks(
    records: Iterable[Record],
    pace: Pace,
    sift: Sift | None,
    marks_of: Callable[[Sequence[Record]], bytes] | None,
) -> Iterator[_Chunk]:
    def chunk_of(some: list[Record]) -> _Chunk:
        with_ids = [each for each in some if each.id] if sift else []
        return _Chunk(
            len(some),
            sum(map(size_of, some)),
            [each for each in some if not each.id] if with_ids else some,
            sift(with_ids) if sift and with_ids else (),
            marks_of(some) if marks_of else b"",
        )

    source, is_exhausted = iter(records), False

    def watched() -> Iterator[Record]:
        nonlocal is_exhausted
        yield from source
        is_exhausted = True

    most = min(pace.batch_size, _CHUNK_RECORDS)
    for some in chunked(watched(), most, size_of, _CHUNK_CHARACTERS):
        if is_exhausted and marks_of and some and not some[-1].finished:
            # It gets a batch, and so a receipt, of its own, to be replaced if the line grows.
            if len(some) > 1:
                chunk = chunk_of(some[:-1])
                chunk.ends_batch = True
                yield chunk
            chunk = chunk_of(some[-1:])
            chunk.unfinished = json.dumps(marks.fields(some[-1]))
        else:
            chunk = chunk_of(some)
        chunk.is_final = is_exhausted
        yield chunk


def size_of(record: Record) -> int:
    return sum(map(len, record.values.values()))


def _count_elsewhere(
    chunks: Iterator[_Chunk], count: Count, pace: Pace
) -> Iterator[tuple[_Chunk, Batch | None]]:
    """With no executor, leave each chunk to be counted straight into its batch."""
    if (executor := pace.executor) is None:
        return ((chunk, None) for chunk in chunks)
    return in_order(
        chunks,
        lambda chunk: executor.submit(_count_chunk, chunk, count, None),
        ahead=pace.workers + 1,
    )


def _count_chunk(chunk: _Chunk, count: Count, batch: Batch | None) -> Batch:
    batch = batch or Batch()
    for version, record in chunk.versions:
        if record:
            count([record], tally := Tally())
            batch.versions_tally.add(tally)
            packed = pack([(*group[:2], "", counts) for group, counts in tally.items() if counts])
            version = version._replace(packed=packed)
        batch.versions.append(version)
    if chunk.anonymous:
        unusable = count(chunk.anonymous, batch.tally)
        batch.counted += len(chunk.anonymous) - unusable
        batch.unusable += unusable
    return batch


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Run through items now and give them again, for what has to be written in one transaction."""
    file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
    try:
        for item in items:
            _write(item, file)
            del item  # or it would still be here while the next is made
        yield _replay(file)
    finally:
        with suppress(OSError):  # closing repeats a failed write, which has been reported
            file.close()


def _write(item: object, file: IO[bytes]) -> None:
    try:
        pickle.dump(item, file)
        file.flush()
    except OSError as error:
        raise StorageError(
            f"A temporary file cannot be written ({error.strerror}); free some space, or name"
            " another folder with TMPDIR."
        ) from error


def _replay(file: IO[bytes]) -> Iterator[T]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)
