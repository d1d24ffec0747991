"""Cutting a stream into chunks, and working on several at once without reordering them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
R = TypeVar("R")


def chunked(
    items: Iterable[T], most: int, size_of: Callable[[T], int] = lambda _: 0, most_size: int = 1
) -> Iterator[list[T]]:
    """Lists bounded in length and in size. There is always one, though it may be empty."""
    chunk: list[T] = []
    size = 0
    for item in items:
        if len(chunk) >= most or size >= most_size:
            yield chunk
            chunk, size = [], 0
        chunk.append(item)
        size += size_of(item)
    yield chunk


def in_order(
    items: Iterable[T], submit: Callable[[T], "Future[R]"], ahead: int
) -> Iterator[tuple[T, R]]:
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


def threaded(work: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[tuple[T, R]]:
    """For work that is mostly the database's, which runs outside Python's lock."""
    if jobs <= 1:
        yield from ((item, work(item)) for item in items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs) as executor:
        yield from in_order(
            items, lambda item: executor.submit(copy_context().run, work, item), ahead=jobs + 1
        )
