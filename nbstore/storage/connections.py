"""Where transactions come from, and what becomes of connections when the process forks."""

import itertools
import os
import sys
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from nbstore.database_files import Identity, identity_of
from nbstore.errors import StorageError
from nbstore.storage.transaction import Purpose, Transaction
from nbstore.storage.waiting import Wait, WriterLock

FORK_SECONDS = 5.0
"""How long a fork waits for other threads to leave a SQLite file."""

_inherited: set[Identity] = set()
"""The files that a parent process had open when it forked."""


class Connections(ABC):
    """The connections to one database: nbstore's own, or an application's."""

    name: str
    """How messages name the database."""
    transaction_type: type[Transaction]

    is_borrowed = False
    has_one_trip = False
    """Whether a `OneTripQuery` may use the driver. It would go round SQLAlchemy's events,
    and psycopg2 gives only the last result of a text."""
    is_callers = False
    """Whether all goes through one connection, on which the application has its transactions."""
    _file: Path | None = None

    def __init__(self, dialect: sa.Dialect) -> None:
        self.dialect = dialect
        self.known: dict[str, Any] = {}
        """What has been found out about the database, and holds until something fails."""
        self._reset()
        with _no_fork:
            _everyone.add(self)

    @contextmanager
    def begin(self, purpose: Purpose, wait: Wait, *, bare: bool = False) -> Iterator[Transaction]:
        """A write is committed unless its body raises. A bare transaction is just a connection."""
        if _inherited and self._file and identity_of(self._file) in _inherited:
            raise StorageError(
                f"This process was forked while a connection to {self.name} was in use, so SQLite"
                " cannot lock the file here; fork outside any transaction, or start workers with"
                " 'spawn'."
            )
        for failures in itertools.count(1):
            clean_up, tx, has_begun = ExitStack(), None, False
            with _no_fork:
                self._users[clean_up] = threading.get_ident()
            try:
                tx = self._take(purpose, wait, clean_up)
                clean_up.callback(tx.end)
                if not bare:
                    tx.begin()
                has_begun = True
                yield tx
                if purpose == "write" and not bare:
                    if clean_up not in self._users:
                        raise StorageError("A forked process cannot finish its parent's write.")
                    self.commit(tx)
                return
            except BaseException as error:
                if has_begun or not self._is_passing(error, tx, failures):
                    raise
            finally:
                try:
                    if clean_up in self._users:  # rather than in those of the parent process
                        clean_up.close()
                finally:
                    self._users.pop(clean_up, None)
            self.close_idle()

    def commit(self, tx: Transaction) -> None:
        tx.commit()
        tx.is_committed = True

    def exists(self) -> bool:
        """False if connecting would make a file."""
        return not self._file or self._file.exists()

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
    def _take(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        """A connection, with a transaction that is yet to begin. `clean_up` gives it back."""

    def _is_passing(self, error: BaseException, tx: Transaction | None, failures: int) -> bool:
        """Whether a new connection may well begin where this one, whose server had gone, failed."""
        is_drivers = isinstance(error, self.dialect.loaded_dbapi.Error)
        return bool(tx and tx.is_lost) and is_drivers and failures == 1 and not self.is_callers

    def _is_in_use(self) -> bool | None:
        """Whether the application has taken a connection from its pool, if that is known."""
        return None

    def _reset(self) -> None:
        """At the start, and again in a forked child."""
        self._users: dict[ExitStack, int] = {}
        """The thread of each transaction, by what ends it."""
        self._idle: list[Any] = []
        self._writer_lock = WriterLock()

    def _before_fork(self) -> None:
        self.close_idle()

    def _after_fork(self) -> None:
        if self._users or self._idle or self._is_in_use():
            import ctypes

            # Never finalise what is the parent's: that would roll its transaction back.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((self._users, self._idle)))
            if self._file and (identity := identity_of(self._file)):
                _inherited.add(identity)
        self._reset()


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
            not connections.transaction_type.is_remote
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
