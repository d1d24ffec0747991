"""Executors that count. Workers never touch the database, so a task may safely run twice."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import contextmanager

from nbstore.errors import Error, SettingError

_DASK_CONNECT_SECONDS = 10


@contextmanager
def process_executor(jobs: int) -> Iterator[Executor]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # A forked worker would inherit open connections, which SQLite forbids.
    with ProcessPoolExecutor(jobs, get_context("spawn"), initializer=_follow_parent) as executor:
        try:
            yield executor
        except BrokenExecutor as error:
            raise Error("A worker process died; run the same command again to go on.") from error


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """Give a cluster's executor, and how many tasks it runs at once."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise SettingError("--scheduler needs Dask; install nbstore's `dask` extra.") from error
    try:
        client = Client(address, timeout=_DASK_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"No Dask scheduler answers at {address}; check that it runs.") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise Error(f"The Dask cluster at {address} has no workers; start one.")
        try:
            yield client.get_executor(pure=False), threads
        except (KilledWorker, CancelledError, ImportError) as error:
            raise Error(
                f"The Dask cluster failed ({error}); check that its workers run and have nbstore"
                " installed, then run the same command again to go on."
            ) from error
