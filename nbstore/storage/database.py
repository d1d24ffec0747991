"""Owns connections, locks, commit, rollback and the wording of database errors."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from nbstore.errors import NotFoundError, SchemaError, SettingError, StorageError
from nbstore.storage import engines, revisions
from nbstore.storage.dialects import DIALECTS
from nbstore.storage.transaction import Transaction

if TYPE_CHECKING:
    from filelock import BaseFileLock

Target = str | os.PathLike[str] | sa.Engine


class Database:
    def __init__(self, target: Target) -> None:
        url = target.url if isinstance(target, sa.Engine) else engines.parse_target(target)
        if url.get_backend_name() not in DIALECTS:
            raise SettingError(f"Use SQLite or PostgreSQL, not {url.get_backend_name()}.")
        self.name = engines.public_name(url)
        self._dialect = DIALECTS[url.get_backend_name()]
        self._resources = ExitStack()
        self._file: Path | None = None
        if self._dialect.name == "sqlite" and self.name != ":memory:":
            self._file = Path(self.name).expanduser().resolve()
        self._engine = target if isinstance(target, sa.Engine) else self._create_engine(url)
        self._is_borrowed = self._engine is target
        self._errors = sa.exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error
        self._process = os.getpid()
        self._schema_is_current = False
        self._thread_lock = threading.Lock()

    def _create_engine(self, url: sa.URL) -> sa.Engine:
        if self.name == ":memory:":  # SQLite's own is not shared between threads
            import tempfile

            folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="nbstore-"))
            self._file = Path(folder, "scratch.db")
        engine = engines.sqlite_engine(self._file) if self._file else engines.postgresql_engine(url)
        self._resources.callback(engine.dispose)
        return engine

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One snapshot. Raises NotFoundError where nothing has been written yet."""
        if not self._schema_is_current and self._file and not self._file.exists():
            raise self._nothing_here()
        with self._transaction(write=False) as tx:
            if not self._schema_is_current:
                if not revisions.check(tx, self.name):
                    raise self._nothing_here()
                self._schema_is_current = True
            yield tx

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction, committed unless its body raises. The first creates the schema."""
        if not self._schema_is_current and not self._has_schema():
            self._migrate()
        with self._turn(), self._transaction(write=True) as tx:
            yield tx

    def upgrade(self) -> bool:
        """Create the schema or bring it up to date, and say whether that changed anything."""
        with suppress(SchemaError):
            if self._has_schema():
                return False
        return self._migrate()

    def _has_schema(self) -> bool:
        try:
            with self.read():
                return True
        except NotFoundError:
            return False

    def _migrate(self) -> bool:
        with self._turn():
            self._create_file()
            with self._transaction(write=True) as tx:
                changed = revisions.upgrade(tx, self.name)
        self._schema_is_current = True
        return changed

    def _create_file(self) -> None:
        """Start a new file in WAL mode. An application's existing file keeps its own mode."""
        if self._file and not (self._file.exists() and self._file.stat().st_size):
            try:
                self._file.touch(mode=0o666)
                with self._engine.connect() as connection:
                    # A document changes a row or two on each of many pages, all to be rewritten.
                    connection.exec_driver_sql("PRAGMA page_size = 1024")
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            except (OSError, *self._errors) as error:
                raise self._failure(error) from error

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Wait until no other nbstore writer has the SQLite file.

        Before SQLite 3.51.3, a write that met another connection's checkpoint could be lost.
        """
        with ExitStack() as locks:
            if self._dialect.name == "sqlite":
                self._notice_fork()
                locks.enter_context(self._thread_lock)
            if self._file:
                try:
                    locks.enter_context(self._file_lock.acquire(poll_interval=0.005))
                except OSError as error:
                    raise self._failure(error) from error
            yield

    @cached_property
    def _file_lock(self) -> "BaseFileLock":
        from filelock import FileLock

        if self._file and not self._file.parent.is_dir():
            raise StorageError(f"The folder of {self.name} does not exist; create it.")
        return FileLock(f"{self._file}-lock")

    def _notice_fork(self) -> None:
        """A forked child must not touch its parent's connections or locks."""
        if self._process != os.getpid():
            self._engine.dispose(close=False)
            self._thread_lock = threading.Lock()
            self.__dict__.pop("_file_lock", None)
            self._process = os.getpid()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        self._notice_fork()
        try:
            pooled = self._engine.raw_connection()
            tx = Transaction(self._engine, pooled, self._dialect)
            try:
                if "nbstore" not in pooled.info:
                    self._dialect.prepare(tx.driver)
                    pooled.info["nbstore"] = True
                if self._is_borrowed:  # let its events emit their BEGIN first, not inside ours
                    _ = tx.connection
                with self._dialect.transaction(tx.driver, write=write):
                    yield tx
                    if write:
                        tx.rows("COMMIT")
            finally:
                if pooled.is_valid and getattr(tx.driver, "closed", False):
                    pooled.invalidate()
                pooled.close()
        except self._errors as error:
            raise self._failure(error) from error

    def _failure(self, error: BaseException) -> StorageError:
        reason = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        if reason == "file is not a database":
            return StorageError(f"{self.name} is not a SQLite database; name another with --db.")
        if self._dialect.name == "sqlite":
            advice = "check its disk's free space and its permissions"
        elif "read-only" in reason:
            advice = "send writes to the primary server"
        else:
            advice = "check that the server is running and that the URL is right"
        return StorageError(f"The database {self.name} failed ({reason}); {advice}, and try again.")

    def _nothing_here(self) -> NotFoundError:
        return NotFoundError(
            f"Nothing has been ingested into {self.name} yet; run `nbstore ingest` for a"
            " classifier or `nbstore words english` for a lexicon, or name another --db."
        )
