"""Waiting for other processes: never in silence, never for ever, and without polling."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nbstore.errors import BusyError
from nbstore.wording import phrase

DEFAULT_TIMEOUT = 600.0
NOTICE_SECONDS = 2.0
"""A wait that lasts this long is logged."""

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
        self._holder: int | None = None
        self._request: _Request | None = None

    @contextmanager
    def held(self, database: Path, wait: Wait) -> Iterator[None]:
        if self._holder == threading.get_ident():
            yield
            return
        wait.until(lambda seconds: self._threads.acquire(timeout=seconds))
        try:
            with self._among_processes(database, wait):
                self._holder = threading.get_ident()
                yield
        finally:
            self._holder = None
            self._threads.release()

    if sys.platform == "win32":

        @contextmanager
        def _among_processes(self, database: Path, wait: Wait) -> Iterator[None]:
            from filelock import FileLock, Timeout

            lock = FileLock(lock_file(database))

            def attempt(seconds: float) -> bool:
                with suppress(Timeout):
                    lock.acquire(timeout=seconds)
                return lock.is_locked

            wait.until(attempt)
            try:
                yield
            finally:
                lock.release()

    else:

        @contextmanager
        def _among_processes(self, database: Path, wait: Wait) -> Iterator[None]:
            while True:
                # One that timed out keeps its place, so a long wait does not pile up threads.
                if not (self._request and self._request.resume()):
                    self._request = _Request(database)
                request = self._request
                try:
                    wait.until(request.granted.wait)
                    if request.is_for(lock_file(database)):  # it may have been deleted meanwhile
                        yield
                        return
                finally:
                    request.withdraw()


def lock_file(database: Path) -> Path:
    return Path(f"{database}-lock")


def share_like(path: Path, database: Path) -> None:
    """Give a file that lies beside a database the database's group. Root gives its owner too."""
    with suppress(OSError):
        status = database.stat()
        owner = status.st_uid if os.geteuid() == 0 else -1
        os.chown(path, owner, status.st_gid, follow_symlinks=False)


if sys.platform != "win32":
    import fcntl

    _open_requests: set["_Request"] = set()

    class _Request:
        """A place in the queue for a lock file. `flock` has no timeout, so a thread waits in it."""

        def __init__(self, database: Path) -> None:
            self.granted = threading.Event()
            self._state = threading.Lock()
            self._is_wanted = True
            self._file = _open_lock_file(database)
            _open_requests.add(self)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self.granted.set()
            except BlockingIOError:
                threading.Thread(target=self._queue, name="nbstore-lock", daemon=True).start()
            except OSError:
                self.close()
                raise

        def is_for(self, path: Path) -> bool:
            with suppress(FileNotFoundError):
                return os.path.samestat(os.fstat(self._file), path.stat())
            return False

        def resume(self) -> bool:
            with self._state:
                self._is_wanted = self in _open_requests
                return self._is_wanted

        def withdraw(self) -> None:
            with self._state:
                self._is_wanted = False
                if self.granted.is_set():
                    self._release()

        def close(self) -> None:
            _open_requests.remove(self)
            os.close(self._file)

        def _queue(self) -> None:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            with self._state:
                self.granted.set()
                if not self._is_wanted:
                    self._release()

        def _release(self) -> None:
            if self in _open_requests:
                fcntl.flock(self._file, fcntl.LOCK_UN)
                self.close()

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
        for request in list(_open_requests):
            request.close()

    os.register_at_fork(after_in_child=_leave_locks_to_the_parent)
