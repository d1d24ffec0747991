"""Counts records into batches of bounded size, here or on an executor, outside any lock.

Helper processes import this. They start three times as soon if it does not import the storage.
"""

from __future__ import annotations

import json
import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import compress, islice, starmap
from tempfile import SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, Any, TypeVar

from nbstore.errors import SettingError, StorageError
from nbstore.ingestion import digests
from nbstore.parallel import chunked, in_order, with_helpers
from nbstore.records import Record
from nbstore.tally import KEYS_OF_A_PIECE, Tally, pack

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from nbstore.ingestion.feed import Count, Feed, Summarise
    from nbstore.storage.versions import Version

T = TypeVar("T")

News = tuple["Version", bool] | None
"""A record's version if that has to be stored, and whether the record has to be counted."""

# A task is what one process counts at a time. It ends by content alone, never by the clock, so
# that every run cuts a file alike.
TASK_RECORDS = 20_000
_TASK_SIZE = 1_000_000
_ROOM_WITH_ID = 200
_BATCH_KEYS = 600_000

_BYTES_IN_MEMORY = 2**18


@dataclass(frozen=True)
class Pace:
    """How the work of an ingestion is divided. It never changes the counts.

    Args:
        batch_size: The most records that one transaction adds from a file.
        executor: Any `concurrent.futures.Executor` to count on.
        workers: How many tasks the executor can count at once.
        jobs: Without an executor, how many processes count. By default a second one joins in
            once the input has proved large; 1 keeps all the work in this process.

    >>> import nbstore
    >>> model = nbstore.connect(":memory:").classifier()
    >>> model.ingest([("win a prize", "spam")], pace=Pace(jobs=1)).added
    1
    """

    batch_size: int = 100_000
    executor: Executor | None = None
    workers: int = 4
    jobs: int | None = None

    def __post_init__(self) -> None:
        if min(self.batch_size, self.workers, 1 if self.jobs is None else self.jobs) < 1:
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
    versions_packed: list[bytes] = field(default_factory=list)
    """For those that were counted, until `count_batches` makes the versions."""

    digests: bytes = b""
    unlearned: bytes | None = None
    unfinished: str | None = None
    is_final: bool = False

    @property
    def size(self) -> int:
        """About its memory, in encoded keys."""
        return self.tally.memory + self.versions_tally.memory + 40 * len(self.versions)


@dataclass
class _Task:
    records: list[Record]
    count: Count
    summarise: Summarise | None
    digests_of: Callable[[Sequence[Record]], bytes] | None
    unlearned: bytes | None
    wanted: list[bool]
    """Whether each record is a version to count. Empty if no record has an id."""
    is_unfinished: bool = False
    is_final: bool = False

    def __getstate__(self) -> dict[str, Any]:
        """Tuples are pickled four times as fast as objects."""
        records = [(each.values, each.label, each.id, each.weight) for each in self.records]
        return vars(self) | {"records": records}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, records=list(starmap(Record, state["records"])))


def count_batches(
    records: Iterable[Record],
    feed: Feed,
    pace: Pace,
    news: Callable[[Sequence[Record]], list[News]] = lambda _: [],
    *,
    is_file: bool = False,
) -> Generator[Batch, None, None]:
    """Give at least one batch. Those of a file have digests and receipts."""
    digests_of = partial(digests.of_records, with_labels=feed.with_labels) if is_file else None

    coming = deque[list[News]]()

    def tasks() -> Iterator[_Task]:
        for some, *ending in _cut(records, pace, is_file=is_file):
            coming.append(news(some) if any(each.id for each in some) else [])
            wanted = [bool(each and each[1]) for each in coming[-1]]
            unlearned = digests.of_unlearned(some) if is_file else None
            yield _Task(some, feed.count, feed.summarise, digests_of, unlearned, wanted, *ending)

    def work_left(task: _Task) -> float:
        wanted = compress(task.records, task.wanted) if task.wanted else task.records
        return 0 if task.is_final else sum(map(_work, wanted)) / _TASK_SIZE

    if executor := pace.executor:
        results = in_order(tasks(), lambda task: executor.submit(_count_task, task), pace.workers)
    else:
        results = with_helpers(_count_task, tasks(), pace.jobs, work_left)
    with closing(results):
        for _, batches in results:
            versions = iter(coming.popleft())
            for batch in batches:
                packed, batch.versions_packed = iter(batch.versions_packed), []
                batch.versions = [
                    type(version)(*version[:-1], next(packed)) if is_wanted else version
                    for version, is_wanted in filter(None, islice(versions, batch.records))
                ]
                yield batch


def _cut(
    records: Iterable[Record], pace: Pace, *, is_file: bool
) -> Iterator[tuple[list[Record], bool, bool]]:
    """Each task's records, whether they are an unfinished line, and whether they are the last."""
    is_exhausted = False

    def watched() -> Iterator[Record]:
        nonlocal is_exhausted
        yield from records
        is_exhausted = True

    for some in chunked(watched(), min(pace.batch_size, TASK_RECORDS), _work, _TASK_SIZE):
        # It gets a batch, and so a receipt, of its own, to be replaced if the line grows.
        is_unfinished = is_exhausted and is_file and bool(some) and not some[-1].finished
        if is_unfinished and len(some) > 1:
            yield some[:-1], False, False
        yield some[-1:] if is_unfinished else some, is_unfinished, is_exhausted


def size_of(record: Record) -> int:
    return sum(map(len, record.values.values()))


def _work(record: Record) -> int:
    """Most of a text's new features come from its opening. An id brings a version to hold."""
    size = sum(map(len, record.values.values())) + 2 * len(record.values)
    work = size if size < 300 else 270 + size // 10
    return max(work, _ROOM_WITH_ID) if record.id else work


def _count_task(task: _Task) -> list[Batch]:
    """One batch, or several if it has too many different features."""
    batches, stop = list[Batch](), 0
    while stop < len(task.records) or not batches:
        batch = _fill_batch(task, start := stop)
        stop += batch.records
        for tally in (batch.tally, batch.versions_tally):
            if tally.size >= KEYS_OF_A_PIECE:
                tally.encode_features()
        if task.digests_of:
            batch.digests = task.digests_of(task.records[start:stop])
            batch.unlearned = task.unlearned and task.unlearned[4 * start : 4 * stop]
            batch.receipt = batch.tally.pack() if batch.counted else None
        batches.append(batch)
    if task.is_unfinished:
        batch.unfinished = json.dumps(digests.fields(task.records[0]))
    batch.is_final = task.is_final
    return batches


def _fill_batch(task: _Task, start: int) -> Batch:
    """Count a few records, and then as many more as there is room for at that rate."""
    batch, length = Batch(), len(task.records)
    step = length // 16 if length >= 256 else length
    while step > batch.records // 8 and (at := start + batch.records) < length:
        _count_records(task, at, at + step, batch)
        keys = batch.tally.size + batch.versions_tally.size
        step = (_BATCH_KEYS - keys) * batch.records // max(keys, 1)
    return batch


def _count_records(task: _Task, start: int, stop: int, batch: Batch) -> None:
    anonymous = records = task.records[start:stop]
    batch.records += len(records)
    if wanted := task.wanted[start:stop]:
        anonymous, counted = [each for each in records if not each.id], compress(records, wanted)
        batch.versions_packed += _receipts(task, list(counted), batch.versions_tally)
    if anonymous:
        unusable = task.count(anonymous, batch.tally)
        batch.unusable += unusable
        batch.counted += len(anonymous) - unusable


def _receipts(task: _Task, records: list[Record], total: Tally) -> list[bytes]:
    """Count records that have ids, and give what it takes to subtract each one."""
    receipts = []
    if task.summarise:
        for some in chunked(records, 4_000):  # summaries take ten times the memory
            task.count(summaries := task.summarise(some), total)
            receipts += [pack({"weight": each.weight, "values": each.values}) for each in summaries]
        return receipts
    for record in records:
        task.count([record], tally := Tally())
        total.add(tally)
        receipts.append(pack([(*group[:2], "", counts) for group, counts in tally.items()]))
    return receipts


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Run through items now and give them again, for what has to be written in one transaction."""
    file, number = SpooledTemporaryFile(_BYTES_IN_MEMORY), 0  # noqa: SIM115
    try:
        for item in items:
            write_temporary(item, file)
            number += 1
            del item  # or it would still be here while the next is made
        file.seek(0)
        yield (pickle.load(file) for _ in range(number))
    finally:
        with suppress(OSError):  # closing repeats a failed write, which has been reported
            file.close()


def write_temporary(item: object, file: IO[bytes]) -> None:
    try:
        pickle.dump(item, file)
        file.flush()
    except OSError as error:
        raise StorageError(
            f"A temporary file cannot be written ({error.strerror}); free some space, or name"
            " another folder with TMPDIR."
        ) from error
