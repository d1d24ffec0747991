"""Other Python processes that take some of the work, and that nothing depends on.

`multiprocessing` would fork the caller's threads and connections, or import its `__main__` again,
and loky's workers import from the working folder. A helper is a fresh interpreter that imports
only what it is sent, and a thread of a pool waits for it. Whatever it does not do, or fails at,
is done here, so results and errors are those of one process.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 2
"""For each helper, how many items are read before the first is done."""

_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer);"
    " from nbstore.helpers import serve; serve()"
)


def share_out(work: Callable[[T], R], items: Iterator[T], helpers: int) -> Iterator[tuple[T, R]]:
    """Give each item with its result, in order."""
    own = threading.local()

    def ask(*messages: object) -> Any:
        process, own.process = own.process, None  # after a failure, it would answer out of step
        process.stdin.writelines(map(pickle.dumps, messages))
        process.stdin.flush()
        answer, own.process = pickle.load(process.stdout), process
        return answer

    def greet() -> None:
        """A thread takes no item until its helper is ready."""
        with suppress(Exception):
            own.process = processes.pop()
            ask(sys.path, work)

    with ExitStack() as stack:
        # The helpers end first, which frees the threads that wait for them.
        pool = stack.enter_context(ThreadPoolExecutor(helpers, initializer=greet))
        processes = [stack.enter_context(_helper()) for _ in range(helpers)]
        waiting: deque[tuple[T, Future[R]]] = deque()
        while True:
            for item in islice(items, _AHEAD * helpers + 1 - len(waiting)):
                waiting.append((item, Future()))
                with suppress(RuntimeError):  # a pool takes no work once the main thread has ended
                    waiting[-1] = item, pool.submit(ask, item)
            if not waiting:
                return
            _work_until_first_is_done(work, waiting)
            item, future = waiting.popleft()
            yield item, work(item) if future.exception() else future.result()


def _work_until_first_is_done(work: Callable[[T], R], waiting: deque[tuple[T, Future[R]]]) -> None:
    for number, (item, future) in enumerate(list(waiting)):
        if waiting[0][1].done():
            return
        if future.cancel():  # no helper has begun it
            waiting[number] = item, Future()
            waiting[number][1].set_result(work(item))


@contextmanager
def _helper() -> Iterator["subprocess.Popen[bytes] | None"]:
    """None in a frozen program, or one that embeds Python: its executable is something else."""
    process = None
    if Path(sys.executable or "").name.startswith("python") and not getattr(sys, "frozen", False):
        with suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START],  # -P: never import from the working folder
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pipesize=2**20,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
    try:
        yield process
    finally:
        if process:
            with suppress(OSError), process:  # its input may hold what it never read
                process.kill()


def serve() -> None:
    """A helper's life. It ends with its input, even if the process that started it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000, 20, 20)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a plugin prints is no result
    work, result = pickle.load(sys.stdin.buffer), None
    while True:
        results.write(pickle.dumps(result))
        results.flush()
        result = work(pickle.load(sys.stdin.buffer))
