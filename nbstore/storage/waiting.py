"""Waiting for other processes: never in silence, never for ever, and without polling."""

import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from nbstore.database_files import identity_of
from nbstore.errors import BusyError
from nbstore.wording import phrase

DEFAULT_TIMEOUT = 600.0
NOTICE_SECONDS = 2.0
"""A wait that lasts this long is logged."""

Unlock = Callable[[], None]

_log = logging.getLogger("nbstore")


class Wait:
    """The time that one transaction may spend waiting, over all the locks that it needs."""

    def __init__(self, database: str, timeout: float | None) -> None:
        self.database = database
        self.timeout = DEFAULT_TIMEOUT if timeout is None else timeout
        self._is_chosen = timeout is not None
        self._waited = 0.0

    @property
    def left(self) -> float:
        return max(0.0, self.timeout - self._waited)

    def shorten(self, seconds: float) -> None:
        """Wait no longer than this from now, unless the user has chosen a timeout."""
        if not self._is_chosen:
            self.timeout = min(self.timeout, round(self._waited + seconds, 2))

    def until(self, attempt: Callable[[float], bool]) -> None:
        """Repeat `attempt`, which may block for the seconds that it is given, until it succeeds."""
        while True:
            start, before = time.monotonic(), self._waited
            succeeded = attempt(min(self.left, NOTICE_SECONDS))
            self._waited += time.monotonic() - start
            if succeeded:
                return
            if not self.left:
                raise self.timed_out()
            if before < NOTICE_SECONDS / 2 <= self._waited:
                self._give_notice()

    @contextmanager
    def announced(self) -> Iterator[None]:
        """For a call that blocks, and has its own timeout."""
        timer = threading.Timer(NOTICE_SECONDS, self._give_notice)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def timed_out(self) -> BusyError:
        advice = phrase(
            cli="try again, or set NBSTORE_TIMEOUT to more seconds",
            python="try again, or give `connect` a longer `timeout`",
            http="try again",
        )
        return BusyError(
            f"{self.database} is busy with another transaction, which did not end within"
            f" {self.timeout:g} s; {advice}."
        )

    def _give_notice(self) -> None:
        _log.warning(
            "Waiting for another transaction on %s to end, for up to %g s.",
            self.database,
            self.timeout,
        )


class WriterLock:
    """Lets one thread of one process write to a SQLite file at a time.

    Before SQLite 3.51.3, a write that met another connection's checkpoint could be lost.
    SQLite's own lock does not cover checkpoints, and those who wait for it have to poll.
    """

    def __init__(self) -> None:
        self._threads = threading.Lock()
        self._writing_thread: int | None = None

    @contextmanager
    def held(self, database: Path, wait: Wait) -> Iterator[None]:
        if self._writing_thread == threading.get_ident():
            yield
            return
        wait.until(lambda seconds: self._threads.acquire(timeout=seconds))
        # `flock` has no timeout, so a thread waits in it. If the wait is given up, other writers
        # queue until that thread has had its turn, so a long wait piles up no threads.
        locked: futures.Future[Unlock] = futures.Future()

        def lock(blocking: bool) -> None:
            try:
                locked.set_result(_lock(database, blocking))
            except BaseException as error:
                if not blocking and isinstance(error, BlockingIOError | TimeoutError):
                    threading.Thread(target=lock, args=[True], daemon=True).start()
                else:
                    locked.set_exception(error)

        try:
            lock(blocking=False)
            wait.until(lambda seconds: bool(futures.wait([locked], seconds).done))
            locked.result()
            self._writing_thread = threading.get_ident()
            yield
        finally:
            self._writing_thread = None
            locked.add_done_callback(lambda _: locked.exception() or locked.result()())
            locked.add_done_callback(lambda _: self._threads.release())


def lock_file(database: Path) -> Path:
    return Path(f"{database}-lock")


def share_like(path: Path, database: Path) -> None:
    """Give a file that lies beside a database the database's group. Root gives its owner too."""
    with suppress(OSError):
        status = database.stat()
        owner = status.st_uid if os.geteuid() == 0 else -1
        os.chown(path, owner, status.st_gid, follow_symlinks=False)


if sys.platform == "win32":

    def _lock(database: Path, blocking: bool) -> Unlock:
        from filelock import FileLock

        lock = FileLock(lock_file(database), thread_local=False)
        lock.acquire(blocking=blocking)
        return lock.release

else:
    import fcntl

    _open_lock_files: "weakref.WeakSet[FileIO]" = weakref.WeakSet()

    def _lock(database: Path, blocking: bool) -> Unlock:
        while True:
            with ExitStack() as stack:
                file = stack.enter_context(FileIO(_open_lock_file(database)))
                _open_lock_files.add(file)
                fcntl.flock(file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
                status = os.fstat(file.fileno())
                if identity_of(lock_file(database)) == (status.st_dev, status.st_ino):
                    stack.pop_all()
                    return lambda: _unlock(file)  # or else it was deleted meanwhile

    def _unlock(file: FileIO) -> None:
        if not file.closed:
            fcntl.flock(file, fcntl.LOCK_UN)  # a child that is starting may have a copy of it
            file.close()

    def _open_lock_file(database: Path) -> int:
        """Reading is enough to lock a file, so everyone may read this one, whoever made it."""
        path = lock_file(database)
        while True:
            try:
                return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
            except FileNotFoundError:
                pass
            except PermissionError:  # someone has made it private
                path.unlink(missing_ok=True)
            with suppress(FileExistsError):
                file = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o666)
                with suppress(OSError):
                    model = database if database.exists() else path
                    os.fchmod(file, model.stat().st_mode & 0o666 | 0o444)
                share_like(path, database)
                return file

    def _leave_locks_to_the_parent() -> None:
        """A child's copy of a file would keep it locked, even after the parent has died."""
        for file in _open_lock_files:
            file.close()

    os.register_at_fork(after_in_child=_leave_locks_to_the_parent)
