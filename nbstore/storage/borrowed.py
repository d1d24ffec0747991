"""Working through an application's engine, or inside its transaction.

nbstore ends no transaction that it did not begin, and leaves a connection's settings as they were.
"""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from nbstore.database_files import identity_of, reserve
from nbstore.errors import BusyError, SettingError, StorageError
from nbstore.storage.connections import Connections
from nbstore.storage.postgresql import PostgreSQLTransaction
from nbstore.storage.sqlite import SQLiteTransaction
from nbstore.storage.sqlite_file import start_in_wal_mode
from nbstore.storage.transaction import Purpose, Transaction, commits_by_itself, in_transaction
from nbstore.storage.waiting import Wait

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

OWN_LOCK_SECONDS = 5.0
"""How long a write waits for SQLite's lock where the calling thread itself may be holding it."""


class Borrowed(Connections):
    """An application's connections, whichever library keeps them."""

    is_borrowed = is_callers = True

    def __init__(self, dialect: sa.Dialect) -> None:
        is_sqlite = dialect.name == "sqlite"
        self.transaction_type = SQLiteTransaction if is_sqlite else PostgreSQLTransaction
        super().__init__(dialect)

    @contextmanager
    def writing(self, wait: Wait) -> Iterator[None]:
        # The lock could not last until the application commits, and waiting for it while holding
        # SQLite's own would be a deadlock. An event loop must not wait for it at all.
        if not self._file or self.dialect.is_async or self.is_inside_the_callers():
            yield
            return
        with self._writer_lock.held(self._file, wait):
            # No other nbstore is writing, so SQLite's lock is free or is an application's.
            if may_be_callers := not self.is_callers and self._is_in_use() is not False:
                wait.shorten(OWN_LOCK_SECONDS)
            try:
                start_in_wal_mode(self, self._file, wait)
                yield
            except BusyError as error:
                if not may_be_callers:
                    raise
                raise BusyError(
                    f"Another connection has a transaction open on {self.name}; if it is yours,"
                    " commit it first, or work inside it with `nbstore.connect(connection)`."
                ) from error

    def _take(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        tx = self._borrow(purpose, wait, clean_up)
        if purpose == "write" and tx.driver in self._drivers:  # the end of the read would undo it
            raise StorageError("One connection cannot write in the middle of a read; read first.")
        self._drivers.append(tx.driver)
        clean_up.callback(self._drivers.remove, tx.driver)
        if isinstance(tx, SQLiteTransaction):
            tx.take_over(clean_up)
        return tx

    @abstractmethod
    def _borrow(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction: ...

    def _reset(self) -> None:
        super()._reset()
        self._one_at_a_time = threading.RLock()
        self._drivers: list[Any] = []


class BorrowedEngine(Borrowed):
    def __init__(self, name: str, engine: sa.Engine, file: Path | None) -> None:
        self.name, self._engine, self._file = name, engine, file
        self._identity = file and identity_of(file)
        self._is_forked = False
        # These pools give the application and us the very same connection.
        self.is_callers = isinstance(engine.pool, sa.StaticPool | sa.SingletonThreadPool)
        if file:
            reserve(file, engine)  # its pool keeps the file open after this store has gone
        super().__init__(engine.dialect)

    def _borrow(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        if self.is_callers:
            wait.until(lambda seconds: self._one_at_a_time.acquire(timeout=seconds))
            clean_up.callback(self._one_at_a_time.release)
        identity = self._file and identity_of(self._file)
        if self._identity and identity != self._identity:
            raise StorageError(
                f"{self.name} was deleted or replaced while your engine had it open; dispose of"
                " the engine, and connect again."
            )
        self._identity = identity
        tx = self._connect(purpose, wait, clean_up)
        tx.schema = self._mapped_schema(tx.through or self._engine)
        return tx

    def _connect(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        if self._is_forked and self.transaction_type.is_remote:
            self._engine.dispose(close=False)
        self._is_forked = False
        if driver := self._the_only_connection():  # giving it back to its pool would roll it back
            joined = in_transaction(driver)
            return self.transaction_type(driver, self.dialect, purpose, wait, joined)
        connection = clean_up.enter_context(self._engine.connect())
        connection.begin()
        driver = connection.connection.driver_connection
        tx = self.transaction_type(driver, self.dialect, purpose, wait, through=connection)
        # Its listeners should hear of a commit, even one that was sent as a statement.
        clean_up.callback(lambda: connection.commit() if tx.is_committed else None)
        return tx

    def _the_only_connection(self) -> Any:
        """That of a pool which has just one, while someone is using it."""
        if isinstance(pool := self._engine.pool, sa.StaticPool):
            driver = pool.connection.driver_connection
            return driver if driver and (pool.connection.in_use or _holds_work(driver)) else None
        if isinstance(pool, sa.SingletonThreadPool):
            (shared := pool.connect()).close()
            return shared.dbapi_connection  # None once its last user has closed it
        return None

    def _mapped_schema(self, bind: sa.Engine | sa.Connection) -> str | None:
        schemas = bind.get_execution_options().get("schema_translate_map") or {None: None}
        if None not in schemas:
            raise SettingError(
                "The schema_translate_map does not say where nbstore's tables are; add `None:"
                " schema` for each tenant's own models, or `None: None` for models that all share."
            )
        if self.dialect.name == "sqlite" and schemas[None] not in (None, "main"):
            raise SettingError(
                f"nbstore cannot keep its tables in the attached database {schemas[None]!r};"
                " connect to that file itself."
            )
        return str(schemas[None]) if schemas[None] else None

    def is_inside_the_callers(self) -> bool:
        return bool(driver := self._the_only_connection()) and in_transaction(driver)

    def _is_in_use(self) -> bool | None:
        if isinstance(pool := self._engine.pool, sa.QueuePool) and not self.dialect.is_async:
            return pool.checkedout() > 0
        return self.is_callers or None

    def _before_fork(self) -> None:
        if self._file and not self._is_in_use():
            self._engine.pool.dispose()

    def _after_fork(self) -> None:
        self._is_forked = True
        super()._after_fork()


class BorrowedConnection(BorrowedEngine):
    """A SQLAlchemy connection or session, whose transactions the application ends."""

    def __init__(self, name: str, given: "sa.Connection | Session", file: Path | None) -> None:
        super().__init__(name, engine_of(given), file)
        self._given, self.is_callers = given, True

    def is_inside_the_callers(self) -> bool:
        return self._connect("write", Wait(self.name, 0), ExitStack()).joined

    def _connect(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        given = self._given
        connection = given if isinstance(given, sa.Connection) else given.connection()
        driver = connection.connection.driver_connection
        is_ours = purpose != "write" and not connection.in_transaction() and not _holds_work(driver)
        if not connection.in_transaction():
            connection.begin()  # as any statement would, so that the application's commit counts
        if is_ours:
            clean_up.callback(connection.rollback)
        # The driver may have put off its BEGIN.
        is_open = in_transaction(driver) or not commits_by_itself(connection.connection)
        joined = is_open and not is_ours
        return self.transaction_type(driver, self.dialect, purpose, wait, joined, connection)


def _holds_work(driver: Any) -> bool:
    """With autocommit=False, SQLite's driver is in a transaction even when it is idle."""
    is_always_in_one = hasattr(driver, "in_transaction") and not getattr(driver, "autocommit", True)
    return in_transaction(driver) and not is_always_in_one


def engine_of(given: "sa.Engine | sa.Connection | Session") -> sa.Engine:
    return (given if isinstance(given, sa.Engine | sa.Connection) else given.get_bind()).engine
