"""Other Python processes that take some of the work, and that nothing depends on.

`multiprocessing` would fork the caller's threads and connections, or import its `__main__` again.
A helper is a fresh interpreter that imports only what it is sent. Whatever it does not do, or
fails at, is done here, so results and errors are those of one process.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2
"""For each helper, how many items are read before the first is done."""

_FAILED = object()
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    " from nbstore.helpers import serve; serve()"
)

Job = tuple[Any, "Future[Any]"]


def share_out(work: Callable[[T], R], items: Iterator[T], helpers: int) -> Iterator[tuple[T, R]]:
    """Give each item with its result, in order."""
    queue: SimpleQueue[Job | None] = SimpleQueue()
    processes = list(filter(None, (_start() for _ in range(helpers))))
    threads = [
        threading.Thread(target=_feed, args=(p, work, queue), daemon=True) for p in processes
    ]
    waiting: deque[Job] = deque()
    try:
        for thread in threads:
            thread.start()
        while True:
            for item in islice(items, _AHEAD * helpers + 1 - len(waiting)):
                waiting.append((item, Future()))
                if any(map(threading.Thread.is_alive, threads)):
                    queue.put(waiting[-1])
            if not waiting:
                return
            _work_until_first_is_done(work, waiting)
            item, future = waiting.popleft()
            result = future.result()
            yield item, work(item) if result is _FAILED else result
    finally:
        for process in processes:
            process.kill()
            queue.put(None)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _work_until_first_is_done(work: Callable[[Any], Any], waiting: deque[Job]) -> None:
    for number, (item, future) in enumerate(list(waiting)):
        if waiting[0][1].done():
            return
        if future.cancel():  # no helper has begun it
            waiting[number] = item, Future()
            waiting[number][1].set_result(work(item))


def _start() -> "subprocess.Popen[bytes] | None":
    """Not in a frozen program, or one that embeds Python: its executable is something else."""
    if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.startswith("python"):
        return None
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _START],  # -P: never import from the working folder
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=2**20,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return None


def _feed(
    process: "subprocess.Popen[bytes]", work: Callable[[Any], Any], queue: SimpleQueue[Job | None]
) -> None:
    def send(message: object) -> None:
        assert process.stdin
        process.stdin.write(pickle.dumps(message))
        process.stdin.flush()

    assert process.stdout
    future: Future[Any] | None = None
    with suppress(Exception), process:
        try:
            send(sys.path)
            send(work)
            pickle.load(process.stdout)  # it is ready
            while job := queue.get():
                if job[1].set_running_or_notify_cancel():
                    future = job[1]
                    send(job[0])
                    future.set_result(pickle.load(process.stdout))
        finally:
            process.kill()
            if future and not future.done():
                future.set_result(_FAILED)


def serve() -> None:
    """A helper's life. It ends with its input, even if the process that started it is killed."""
    import gc

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000, 20, 20)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a plugin prints is no result
    work, result = pickle.load(sys.stdin.buffer), None
    while True:
        results.write(pickle.dumps(result))
        results.flush()
        result = work(pickle.load(sys.stdin.buffer))
