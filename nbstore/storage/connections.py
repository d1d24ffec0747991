"""Where transactions come from, and what becomes of connections when the process forks."""

import itertools
import os
import sys
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from nbstore.errors import StorageError
from nbstore.storage.transaction import Purpose, Transaction
from nbstore.storage.waiting import Wait

FORK_SECONDS = 5.0
"""How long a fork waits for other threads to leave a SQLite file."""


class Connections(ABC):
    """The connections to one database: nbstore's own, or an application's."""

    name: str
    """How messages name the database."""
    transaction_type: type[Transaction]
    driver_error: type[Exception]

    is_borrowed = is_async = False
    has_one_trip = False
    """Whether a `OneTripQuery` may use the driver. It would go round SQLAlchemy's events."""
    is_callers = False
    """Whether all goes through one connection, on which the application has its transactions."""
    delays_forks = False

    def __init__(self) -> None:
        self.schema_is_current = False
        self._users: dict[object, int] = {}
        """The thread of each transaction, and of each attempt to begin one."""
        self._idle: list[Any] = []
        self._reset()
        with _no_fork:
            _everyone.add(self)

    @contextmanager
    def begin(self, purpose: Purpose, wait: Wait, *, bare: bool = False) -> Iterator[Transaction]:
        """A transaction, undone unless it is given to `commit`. A bare one is just a connection."""
        for failures in itertools.count(1):
            ticket, tx, has_begun = object(), None, False
            with _no_fork:
                self._users[ticket] = threading.get_ident()
            try:
                tx = self._take(purpose, wait)
                self._users[tx] = threading.get_ident()
                if not bare:
                    tx.begin()
                has_begun = True
                yield tx
                return
            except BaseException as error:
                if has_begun or not self._is_passing(error, tx, failures):
                    raise
            finally:
                self._users.pop(ticket, None)
                if tx and tx in self._users:  # rather than in those of the parent process
                    self._end(tx)
            self.close_idle()

    def commit(self, tx: Transaction) -> None:
        if tx not in self._users:
            raise StorageError("A forked process cannot finish the write that its parent began.")
        tx.commit()
        tx.is_committed = True

    def _end(self, tx: Transaction) -> None:
        try:
            tx.end()
        finally:
            try:
                self._give_back(tx)
            finally:
                del self._users[tx]

    def exists(self) -> bool:
        """False if connecting would make a file."""
        return True

    def is_inside_the_callers(self) -> bool:
        """Whether a write would be a part of the application's transaction."""
        return False

    def writing(self, wait: Wait) -> AbstractContextManager[None]:
        """What has to surround a write's transaction."""
        return nullcontext()

    def close(self) -> None:
        self.close_idle()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @abstractmethod
    def _take(self, purpose: Purpose, wait: Wait) -> Transaction:
        """A connection, with a transaction that is yet to begin."""

    @abstractmethod
    def _give_back(self, tx: Transaction) -> None: ...

    def _is_passing(self, error: BaseException, tx: Transaction | None, failures: int) -> bool:
        """Whether a new connection may well begin where this one, whose server had gone, failed."""
        is_drivers = isinstance(error, self.driver_error)
        return bool(tx and tx.is_lost) and is_drivers and failures == 1 and not self.is_callers

    @abstractmethod
    def _reset(self) -> None:
        """Make the locks: at the start, and again in a forked child."""

    def _before_fork(self) -> None:
        self.close_idle()

    def _after_fork(self) -> None:
        if self._users or self._idle:
            keep_for_ever((self._users, self._idle))
        self._users, self._idle = {}, []
        self._reset()


def keep_for_ever(inherited: Any) -> None:
    """Never finalise something of the parent's: that would roll its transaction back."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))


# A child inherits SQLite's record of its locks but not the locks. It would then write unprotected,
# even through new connections, and lose it all when the parent closed the file. So no connection
# may be open during a fork: those in use are waited for, and the idle ones are closed.

_everyone: "weakref.WeakSet[Connections]" = weakref.WeakSet()
_no_fork = threading.RLock()


def _before_fork() -> None:
    _no_fork.acquire()
    deadline, forking_thread = time.monotonic() + FORK_SECONDS, threading.get_ident()
    for connections in _everyone:
        while (
            connections.delays_forks
            and set(connections._users.copy().values()) - {forking_thread}
            and time.monotonic() < deadline
        ):
            time.sleep(0.002)
        connections._before_fork()


def _in_the_child() -> None:
    global _no_fork
    _no_fork = threading.RLock()
    for connections in _everyone:
        connections._after_fork()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _no_fork.release(),
        after_in_child=_in_the_child,
    )
