"""Cutting a stream into chunks, and working on several at once without reordering them."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")


def chunked(
    items: Iterable[T], most: int, size_of: Callable[[T], int] | None = None, most_size: int = 1
) -> Iterator[list[T]]:
    """Lists bounded in length and in size. There is always one, though it may be empty."""
    chunk: list[T] = []
    size = 0
    for item in items:
        if len(chunk) >= most or size >= most_size:
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        if size_of:
            size += size_of(item)
    yield chunk


def in_order(
    items: Iterable[T], submit: Callable[[T], "Future[R]"], ahead: int
) -> Generator[tuple[T, R], None, None]:
    """Unlike `Executor.map`, read only a few items ahead: memory must not follow the input."""
    waiting: deque[tuple[T, Future[R]]] = deque()
    try:
        for item in items:
            waiting.append((item, submit(item)))
            if len(waiting) > ahead:
                done, future = waiting.popleft()
                yield done, future.result()
        while waiting:
            done, future = waiting.popleft()
            yield done, future.result()
    finally:
        for _, future in waiting:
            future.cancel()


def with_helpers(
    work: Callable[[T], R], items: Iterable[T], jobs: int | None, share: Callable[[T], float]
) -> Generator[tuple[T, R], None, None]:
    """For work that is mostly Python's. It may be done twice, and all of it must be picklable.

    Other processes join in, to make `jobs` in all, once the items' shares add up to about 1: that
    should be a quarter of a second's work. By default there are two, given two cores.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = jobs or min(2, cores or 1)
    remaining, done = iter(items), 0.0
    for item in remaining:
        if jobs > 1 and (done := done + share(item)) > 0.9:
            try:
                from nbstore.helpers import share_out
            except RuntimeError:  # thread pools cannot be imported once the main thread has ended
                jobs = 1
            else:
                yield from share_out(work, chain([item], remaining), jobs - 1)
                return
        yield item, work(item)
