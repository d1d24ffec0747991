"""Counts records into batches of bounded size, here or on an executor, outside any lock."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nbstore.errors import SettingError
from nbstore.ingestion.cursor import Cursor, fields, size_of
from nbstore.parallel import in_order
from nbstore.records import Record
from nbstore.storage.ledger import Checkpoint
from nbstore.storage.record_receipts import Receipt
from nbstore.tally import Tally
from nbstore.text import digest

if TYPE_CHECKING:
    from concurrent.futures import Executor

Count = Callable[[Sequence[Record], Tally], int]
"""Adds records to a tally, and says how many it could not use. It has to be picklable."""

# Batches end by content alone, never by the clock, so that every run cuts a file alike.
_CHUNK_RECORDS = 5_000
_CHUNK_CHARACTERS = 400_000
_BATCH_KEYS = 320_000
_BATCH_CHARACTERS = 50_000_000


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
    tally: Tally = field(default_factory=Tally)
    """Of the records without an id."""
    counted: int = 0
    unusable: int = 0

    receipts: list[Receipt] = field(default_factory=list)
    receipts_tally: Tally = field(default_factory=Tally)

    end: Checkpoint | None = None
    is_final: bool = False

    def release(self) -> None:
        """Free the memory of a batch that has been applied, before the next one is counted."""
        self.tally.clear()
        self.receipts_tally.clear()
        self.receipts.clear()

    def absorb(self, other: "Batch") -> None:
        self.tally.add(other.tally)
        self.counted += other.counted
        self.unusable += other.unusable
        self.receipts += other.receipts
        self.receipts_tally.add(other.receipts_tally)


@dataclass
class _Chunk:
    records: list[Record]
    size: int
    end: Checkpoint | None
    is_final: bool = False


def count_batches(records: Iterable[Record], count: Count, pace: Pace) -> Iterator[Batch]:
    """Give at least one batch. Those of a `Cursor` know where in its file they end."""
    batch, length, size = Batch(), 0, 0
    for chunk, counted in _count_elsewhere(_chunks(records, pace.batch_size), count, pace):
        if counted:
            batch.absorb(counted)
        else:
            _count_chunk(chunk.records, count, batch)
        batch.end, batch.is_final = chunk.end, chunk.is_final
        length += len(chunk.records)
        size += chunk.size
        keys = batch.tally.size + batch.receipts_tally.size
        is_full = length >= pace.batch_size or size >= _BATCH_CHARACTERS or keys >= _BATCH_KEYS
        if is_full or chunk.is_final or (chunk.end and chunk.end.ended):
            yield batch
            batch, length, size = Batch(), 0, 0


def _chunks(records: Iterable[Record], batch_size: int) -> Iterator[_Chunk]:
    cursor = records if isinstance(records, Cursor) else None

    def end_of(held: list[Record], **marks: Any) -> Checkpoint | None:
        return cursor.note(held)._replace(**marks) if cursor and held else None

    most = min(batch_size, _CHUNK_RECORDS)
    held: list[Record] = []
    size = 0
    for record in records:
        if cursor and not record.finished:
            # It gets a batch, and so a receipt, of its own, to be replaced if the line grows.
            if held:
                yield _Chunk(held, size, end_of(held, ended=True))
            end = end_of([record], ended=True, unfinished=json.dumps(fields(record)))
            yield _Chunk([record], size_of(record), end, is_final=True)
            return
        if len(held) >= most or size >= _CHUNK_CHARACTERS:
            yield _Chunk(held, size, end_of(held))
            held, size = [], 0
        held.append(record)
        size += sum(map(len, record.values.values()))
    yield _Chunk(held, size, end_of(held, ended=True), is_final=True)


def _count_elsewhere(
    chunks: Iterator[_Chunk], count: Count, pace: Pace
) -> Iterator[tuple[_Chunk, Batch | None]]:
    """With no executor, leave each chunk to be counted straight into its batch."""
    if (executor := pace.executor) is None:
        return ((chunk, None) for chunk in chunks)
    return in_order(
        chunks,
        lambda chunk: executor.submit(_count_chunk, chunk.records, count, None),
        ahead=pace.workers + 1,
    )


def _count_chunk(records: list[Record], count: Count, batch: Batch | None) -> Batch:
    batch = batch or Batch()
    anonymous = []
    for record in records:
        if record.id is None or record.label is None:
            anonymous.append(record)
            continue
        tally = Tally()
        count([record], tally)
        batch.receipts_tally.add(tally)
        content = digest(json.dumps([record.weight, sorted(record.values.items())]))
        packed = tally.relabelled(lambda _: "").pack()
        batch.receipts.append(
            Receipt(record.id, record.label, record.label, content, record.document or "", packed)
        )
    unusable = count(anonymous, batch.tally)
    batch.counted += len(anonymous) - unusable
    batch.unusable += unusable
    return batch
