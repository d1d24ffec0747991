"""Owns connections, locks, commit, rollback and the wording of database errors."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sa

from nbstore.errors import NotFoundError, SettingError, StorageError
from nbstore.storage import engines, revisions
from nbstore.storage.dialects import DIALECTS
from nbstore.storage.transaction import Transaction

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
        self._process = os.getpid()
        self._schema_is_current = False
        self._writer = threading.Lock()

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
        if not self._schema_is_current:
            try:
                with self.read():
                    pass
            except NotFoundError:
                self.upgrade()
        with self._turn(), self._transaction(write=True) as tx:
            yield tx

    def upgrade(self) -> bool:
        """Create the schema or bring it up to date, and say whether that changed anything."""
        with self._turn():
            self._create_file()
            with self._transaction(write=True) as tx:
                changed = revisions.upgrade(tx, self.name)
        self._schema_is_current = True
        return changed

    def _create_file(self) -> None:
        """Start a new file in WAL mode. An application's existing file keeps its own mode."""
        if self._file and not (self._file.exists() and self._file.stat().st_size):
            self._file.touch(mode=0o644)
            with self._translating_errors(), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def _turn(self) -> AbstractContextManager[object]:
        """Wait until no other nbstore writer has the SQLite file.

        Before SQLite 3.51.3, a write that met another connection's checkpoint could be lost.
        """
        if self._dialect.name != "sqlite":
            return nullcontext()
        with ExitStack() as locks:
            locks.enter_context(self._writer)
            if self._file:
                from filelock import FileLock

                if not self._file.parent.is_dir():
                    raise StorageError(f"The folder of {self.name} does not exist; create it.")
                try:
                    locks.enter_context(FileLock(f"{self._file}-lock").acquire(poll_interval=0.005))
                except OSError as error:
                    raise self._failure(error) from error
            return locks.pop_all()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        if self._process != os.getpid():  # a forked child must not touch its parent's connections
            self._engine.dispose(close=False)
            self._process = os.getpid()
        with self._translating_errors(), self._engine.connect() as connection:
            pooled = connection.connection
            driver = pooled.dbapi_connection
            if "nbstore" not in pooled.info:
                self._dialect.prepare(driver)
                pooled.info["nbstore"] = True
            connection.begin()
            try:
                with self._dialect.transaction(driver, write=write):
                    yield Transaction(connection, driver, self._dialect)
                    if write:
                        pooled.cursor().execute("COMMIT")
            finally:
                if getattr(driver, "closed", False):
                    connection.invalidate()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._failure(error.orig or error) from error
        except self._engine.dialect.loaded_dbapi.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: BaseException) -> StorageError:
        reason = str(error).partition("\n")[0].rstrip(".")
        if reason == "file is not a database":
            return StorageError(f"{self.name} is not a SQLite database; name another with --db.")
        if self._dialect.name == "sqlite":
            advice = "check its disk's free space and its permissions"
        else:
            advice = "check that the server is running and that the URL is right"
        return StorageError(f"The database {self.name} failed ({reason}); {advice}, and try again.")

    def _nothing_here(self) -> NotFoundError:
        return NotFoundError(
            f"Nothing has been ingested into {self.name} yet; run `nbstore ingest`, or name"
            " another database with --db."
        )
