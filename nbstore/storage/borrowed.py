"""Working through an application's engine, or inside its transaction.

nbstore ends no transaction that it did not begin, and leaves a connection's settings as they were.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from nbstore.database_files import identity_of, reserve
from nbstore.errors import BusyError, StorageError
from nbstore.storage import sqlite_file
from nbstore.storage.connections import Connections, keep_for_ever
from nbstore.storage.postgresql import PostgreSQLTransaction
from nbstore.storage.sqlite import SQLiteTransaction, add_mathematics
from nbstore.storage.transaction import Purpose, Transaction
from nbstore.storage.waiting import Wait, WriterLock

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

OWN_LOCK_SECONDS = 5.0
"""How long a write waits for SQLite's lock where the calling thread itself may be holding it."""


class BorrowedEngine(Connections):
    def __init__(self, name: str, engine: sa.Engine, file: Path | None) -> None:
        self.name = name
        self._engine = engine
        self._file = file
        self._is_sqlite = engine.dialect.name == "sqlite"
        self._identity = file and identity_of(file)
        self._is_forked = False
        self._clean_ups: dict[Transaction, ExitStack] = {}
        self.transaction_type = SQLiteTransaction if self._is_sqlite else PostgreSQLTransaction
        self.driver_error = engine.dialect.loaded_dbapi.Error
        self.delays_forks = file is not None
        # These pools give the application and us the very same connection.
        self.is_callers |= isinstance(engine.pool, sa.StaticPool | sa.SingletonThreadPool)
        if file:
            reserve(file, engine)  # its pool keeps the file open after this store has gone
        super().__init__()

    def exists(self) -> bool:
        return not self._file or self._file.exists()

    @contextmanager
    def writing(self, wait: Wait) -> Iterator[None]:
        # The lock could not last until the application commits, and waiting for it while holding
        # SQLite's own would be a deadlock.
        if not self._file or self._is_inside_the_callers():
            yield
            return
        with self._writer_lock.held(self._file, wait), self._wary_of_the_caller(wait):
            if not sqlite_file.has_content(self._file):
                sqlite_file.start_in_wal_mode(self, wait)
            yield

    def _is_inside_the_callers(self) -> bool:
        if not self.is_callers:
            return False
        entry = self._engine.pool._do_get()
        return self._holds_work(entry.driver_connection, entry.in_use)

    @contextmanager
    def _wary_of_the_caller(self, wait: Wait) -> Iterator[None]:
        """No other nbstore is writing, so SQLite's lock is free or is an application's."""
        pool = self._engine.pool
        if self.is_callers or (isinstance(pool, sa.QueuePool) and not pool.checkedout()):
            yield
            return
        wait.shorten(OWN_LOCK_SECONDS)
        try:
            yield
        except BusyError as error:
            raise BusyError(
                f"Another connection has a transaction open on {self.name}; if it is yours, commit"
                " it first, or work inside it with `nbstore.connect(connection)`."
            ) from error

    def _take(self, purpose: Purpose, wait: Wait) -> Transaction:
        with ExitStack() as clean_up:
            if self.is_callers:
                self._queue_for_the_connection(purpose, wait, clean_up)
            if self._file:
                self._notice_another_file(self._file)
            driver, joined = self._borrow(purpose, clean_up)
            if not joined:
                self._take_over(driver, clean_up)
            if self._is_sqlite:
                (usual,) = driver.execute("PRAGMA busy_timeout").fetchone()
                clean_up.callback(driver.execute, f"PRAGMA busy_timeout = {usual}")
                # Inside the application's transaction, any statement may be the one that waits.
                milliseconds = min(usual, 1000 * wait.left) if driver.in_transaction else 0
                driver.execute(f"PRAGMA busy_timeout = {int(milliseconds)}")
                add_mathematics(driver)
            tx = self.transaction_type(driver, self._engine.dialect, purpose, wait, joined=joined)
            self._clean_ups[tx] = clean_up.pop_all()
        return tx

    def _give_back(self, tx: Transaction) -> None:
        self._clean_ups.pop(tx).close()

    def _queue_for_the_connection(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> None:
        wait.until(lambda seconds: self._one_at_a_time.acquire(timeout=seconds))
        clean_up.callback(self._one_at_a_time.release)
        if purpose == "write" and self._clean_ups:  # the end of the read would undo it
            raise StorageError("One connection cannot write in the middle of a read; read first.")

    def _borrow(self, purpose: Purpose, clean_up: ExitStack) -> tuple[Any, bool]:
        """A driver's connection, and whether the application has a transaction on it."""
        if self._is_forked and not self._is_sqlite:
            self._engine.dispose(close=False)
        self._is_forked = False
        if self.is_callers:
            # Checking it out would do no harm, but checking it in again would roll it back.
            entry = self._engine.pool._do_get()
            if not entry.driver_connection:  # it was lost, and a checkout makes a new one
                self._engine.raw_connection().close()
                entry = self._engine.pool._do_get()
            return entry.driver_connection, self._holds_work(entry.driver_connection, entry.in_use)
        pooled = self._engine.raw_connection()
        driver = pooled.driver_connection

        def give_back() -> None:
            if getattr(driver, "closed", False):
                self._engine.pool._invalidate(pooled)  # and all that are as old as it
            pooled.close()

        clean_up.callback(give_back)
        return driver, False

    def _holds_work(self, driver: Any, is_in_use: bool) -> bool:
        if self._clean_ups:  # a read of ours, inside another transaction of ours
            return True
        if not self._is_sqlite:
            return bool(driver and driver.info.transaction_status)
        is_always_in_one = getattr(driver, "autocommit", None) is False
        return bool(driver and driver.in_transaction) and (is_in_use or not is_always_in_one)

    def _take_over(self, driver: Any, clean_up: ExitStack) -> None:
        """Keep the driver from beginning transactions. Any that is open came with the checkout."""
        if self._is_sqlite and getattr(driver, "autocommit", None) is not False:
            if driver.in_transaction:
                driver.execute("COMMIT")
        elif not driver.autocommit:
            if not self._is_sqlite:
                driver.commit()
            driver.autocommit = True
            clean_up.callback(_stop_autocommit, driver)

    def _notice_another_file(self, file: Path) -> None:
        identity = identity_of(file)
        sqlite_file.refuse_if_inherited(identity, self.name)
        if self._identity and identity != self._identity:
            raise StorageError(
                f"{self.name} was deleted or replaced while your engine had it open; dispose of"
                " the engine, and connect again."
            )
        self._identity = identity

    # Forks

    def _reset(self) -> None:
        self._writer_lock = WriterLock()
        self._one_at_a_time = threading.RLock()
        self._clean_ups = {}

    def _before_fork(self) -> None:
        pool = self._engine.pool
        if self._file and isinstance(pool, sa.QueuePool) and not pool.checkedout():
            pool.dispose()

    def _after_fork(self) -> None:
        pool = self._engine.pool
        in_use = pool.checkedout() if isinstance(pool, sa.QueuePool) else self.is_callers
        if self._file and (in_use or self._users):
            sqlite_file.note_inherited(self._file)
        if self._clean_ups:
            keep_for_ever(self._clean_ups)
        self._is_forked = True
        super()._after_fork()


class BorrowedConnection(BorrowedEngine):
    """A SQLAlchemy connection or session, whose transactions the application ends."""

    is_callers = True

    def __init__(self, name: str, given: "sa.Connection | Session", file: Path | None) -> None:
        self._given = given
        super().__init__(name, engine_of(given), file)

    def _is_inside_the_callers(self) -> bool:
        return self._borrow("write", ExitStack())[1]

    def _borrow(self, purpose: Purpose, clean_up: ExitStack) -> tuple[Any, bool]:
        given = self._given
        connection = given if isinstance(given, sa.Connection) else given.connection()
        if purpose == "write" and not connection.in_transaction():
            connection.begin()  # as any statement would, so that the application's commit counts
        driver: Any = connection.connection.driver_connection
        if self._holds_work(driver, connection.in_transaction()):
            return driver, True
        # The driver may have put off its BEGIN.
        return driver, connection.in_transaction() and not self._commits_by_itself(driver)

    def _commits_by_itself(self, driver: Any) -> bool:
        mode = getattr(driver, "autocommit", None)
        return mode if isinstance(mode, bool) else driver.isolation_level is None


def _stop_autocommit(driver: Any) -> None:
    if not getattr(driver, "closed", False):
        driver.autocommit = False


def engine_of(given: "sa.Engine | sa.Connection | Session") -> sa.Engine:
    return (given if isinstance(given, sa.Engine | sa.Connection) else given.get_bind()).engine
