"""nbstore's own connections to a SQLite file, which other processes and users may share."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from io import FileIO
from pathlib import Path, PurePath
from urllib.parse import quote, urlencode

from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from nbstore.database_files import Identity, identity_of, reserve
from nbstore.errors import Error, StorageError
from nbstore.storage.connections import Connections
from nbstore.storage.sqlite import SQLiteTransaction, add_mathematics, error_name
from nbstore.storage.transaction import ChangedError, Purpose, Transaction
from nbstore.storage.waiting import Wait, lock_file, share_like

_MOST_IDLE = 5


class _Connection(sqlite3.Connection):
    identity: Identity
    is_reusable: bool
    is_noted = False
    """Whether the lock file says that the log belongs to this connection's database."""
    at_rest: tuple[int, ...] | None = None
    """The file's size and times, if it is being read without locks."""
    log: FileIO | None = None
    """The write-ahead log, held open to show that it is in use: see `_remove_foreign_log`."""

    def close(self) -> None:
        super().close()
        if self.log:
            self.log.close()


class SQLiteFile(Connections):
    transaction_type = SQLiteTransaction
    _file: Path
    _idle: list[_Connection]

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        """`options` are those of a SQLite URI. The name `:memory:` makes a scratch file."""
        self.name = name
        self._options = options
        self._scratch_owner = os.getpid() if name == ":memory:" else None
        if self._scratch_owner:  # a database that is really in memory cannot be shared by threads
            import tempfile

            name = f"{tempfile.mkdtemp(prefix='nbstore-')}/scratch.db"
        self._file = Path(name).expanduser().absolute()
        reserve(self._path, self)
        self._identity: Identity | None = None
        super().__init__(SQLiteDialect_pysqlite(dbapi=sqlite3))

    @property
    def _path(self) -> Path:
        """With links followed, as SQLite names the files beside it."""
        reserve(path := Path(os.path.realpath(self._file)), self)
        return path

    def exists(self) -> bool:
        return has_content(self._file)

    def close(self) -> None:
        with suppress(Error, OSError):
            if self._idle and identity_of(self._file) != self._identity:
                self._let_go(Wait(self.name, 1))
        self.close_idle()
        if self._scratch_owner == os.getpid():
            shutil.rmtree(self._file.parent, ignore_errors=True)

    @contextmanager
    def writing(self, wait: Wait) -> Iterator[None]:
        path = self._path
        if self._options.get("mode") == "ro" or "immutable" in self._options:
            raise StorageError(f"{self.name} was opened read-only; take that out of its URL.")
        if self._options.get("mode") == "rw" and not path.exists():
            raise StorageError(f"{self.name} does not exist; take mode=rw out of its URL.")
        if not path.parent.is_dir():
            raise StorageError(f"The folder of {self.name} does not exist; create it.")
        if path.exists() and not _may_write(path):
            raise StorageError(f"{self.name} may not be written; check its permissions.")
        if self.exists() and not lock_file(path).exists():
            with self.begin("read", wait):
                pass  # put no lock file beside what is not a database
        with self._writer_lock.held(path, wait):
            is_new = not path.exists()
            try:
                if is_new:
                    self._let_go(wait)
                    _remove(path, "wal", "shm")  # they may be left from a file that was deleted
                    path.touch()
                start_in_wal_mode(self, path, wait)
                yield
            except BaseException:
                if is_new:
                    self._remove_if_unused(path, wait)
                raise

    def commit(self, tx: Transaction) -> None:
        super().commit(tx)
        if identity_of(self._file) != tx.driver.identity:
            raise StorageError(
                f"{self.name} was deleted or replaced during the write, which went to the old"
                " file; try again."
            )
        if not tx.driver.is_noted:
            _name_the_log(self._path, tx.driver)

    def _take(self, purpose: Purpose, wait: Wait, clean_up: ExitStack) -> Transaction:
        identity = identity_of(self._file)
        if identity != self._identity:
            self._let_go(wait)
            self._identity = identity
        driver = self._idle_connection(identity) or self._connect(wait)
        clean_up.callback(self._give_back, driver)
        return SQLiteTransaction(driver, self.dialect, purpose, wait)

    def _idle_connection(self, identity: Identity | None) -> _Connection | None:
        try:
            while (driver := self._idle.pop()).identity != identity:
                driver.close()
        except IndexError:
            return None
        return driver

    def _give_back(self, driver: _Connection) -> None:
        is_sound = driver.is_reusable and not driver.in_transaction
        if is_sound and driver.identity == self._identity and len(self._idle) < _MOST_IDLE:
            self._idle.append(driver)
            return
        driver.close()
        if driver.at_rest and driver.at_rest != _version_of(self._path):
            raise ChangedError(
                f"{self.name} was written while it was being read, by a user who cannot lock it;"
                " try again, or read it as a user who may write the file and its folder."
            )

    def _is_passing(self, error: BaseException, tx: Transaction | None, failures: int) -> bool:
        """Another user may have just made the -wal and -shm files, and not yet shared them."""
        is_shut_out = error_name(error).startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))
        if is_passing := (is_shut_out or isinstance(error, ChangedError)) and failures < 5:
            time.sleep(0.02 * failures)
        return is_passing

    def _connect(self, wait: Wait) -> _Connection:
        path = self._path
        if path.is_dir():
            raise StorageError(f"{self.name} is a folder, not a SQLite database; name a file.")
        identity = identity_of(path)
        mode = "ro" if self._options.get("mode") == "ro" else "rw"  # only a write makes the file
        options, at_rest = {**self._options, "mode": mode}, None
        may_write = _may_write(path) and _may_write(path.parent)
        if not may_write:
            # A reader makes two files beside the database. This user either cannot, or would lock
            # the owner out with them. So it takes no locks, and checks afterwards that none wrote.
            version = _version_of(path)
            if not any(_beside(path, suffix).exists() for suffix in ("wal", "journal")):
                options["immutable"], at_rest = "1", version
        else:
            self._remove_foreign_log(path, wait)
        driver = sqlite3.connect(
            file_uri(path, options),
            uri=True,
            timeout=0,  # see `SQLiteTransaction.patiently`
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
            factory=_Connection,
        )
        try:
            tx = SQLiteTransaction(driver, self.dialect, "read", wait)
            tx.patiently(f"PRAGMA synchronous = {'OFF' if self._scratch_owner else 'FULL'}")
            tx.script("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the disk's cache
            tx.script("PRAGMA cache_size = -32000")
            tx.script("PRAGMA wal_autocheckpoint = 8000")  # pages: a document changes hundreds
            add_mathematics(driver)
            if not identity or identity != identity_of(path):
                raise ChangedError(f"{self.name} was replaced while it was opened; try again.")
        except BaseException:
            driver.close()
            raise
        driver.identity, driver.at_rest, driver.is_reusable = identity, at_rest, may_write
        if may_write:
            _name_the_log(path, driver)
        return driver

    # A file that comes and goes

    def _remove_if_unused(self, path: Path, wait: Wait) -> None:
        """Take back a file that was made for a write that failed."""
        with suppress(Error, OSError, sqlite3.Error):
            with self.begin("read", wait) as tx:
                is_empty = not tx.rows("SELECT 1 FROM sqlite_master")
            self.close_idle()
            if is_empty and not _beside(path, "wal").exists():  # it goes with the last connection
                path.unlink()
                _remove(path, "lock")

    def _let_go(self, wait: Wait) -> None:
        """Leave a file that has been deleted or moved, with all of its commits inside it."""
        self.known.clear()
        if driver := self._idle_connection(self._identity):
            with closing(driver):
                with suppress(sqlite3.Error):
                    driver.execute("PRAGMA wal_checkpoint(PASSIVE)")
                self._remove_foreign_log(self._path, wait)
        self.close_idle()

    def _remove_foreign_log(self, path: Path, wait: Wait) -> None:
        """SQLite finds a file's log by name, and would corrupt a new file with the old one's.

        Only one that is still held open is removed: a crashed one may have been copied here with
        its database, and its inode then proves nothing.
        """
        if _log_is_foreign(path):
            with self._writer_lock.held(path, wait):
                if _log_is_foreign(path):
                    _remove(path, "wal", "shm")


def start_in_wal_mode(connections: Connections, path: Path, wait: Wait) -> None:
    """Only an empty file. An application's existing one keeps its own mode."""
    if not has_content(path):
        with connections.begin("write", wait, bare=True) as tx:
            if isinstance(tx, SQLiteTransaction) and not tx.joined:
                tx.patiently("PRAGMA journal_mode = WAL")


def file_uri(path: PurePath, options: Mapping[str, str]) -> str:
    """SQLite takes no host in a URI, so a Windows share's name has to be part of the path."""
    spelled = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{'' if spelled.startswith('/') else '/'}{spelled}?{urlencode(options)}"


def has_content(path: str | Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.path.getsize(path) > 0  # noqa: PTH202
    return False


def _version_of(path: Path) -> tuple[int, ...]:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _may_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path}-{suffix}")


def _remove(path: Path, *suffixes: str) -> None:
    for suffix in suffixes:
        _beside(path, suffix).unlink(missing_ok=True)


def _name_the_log(path: Path, driver: _Connection) -> None:
    """Note in the lock file whose the log is, and hold it open. Share it with the file's group."""
    with suppress(ImportError, OSError):
        import fcntl  # Windows has none, and neither deletes nor replaces an open file

        if not driver.log:
            driver.log = FileIO(_beside(path, "wal"))
            for suffix in ("wal", "shm"):
                share_like(_beside(path, suffix), path)
        note = _note(os.fstat(driver.log.fileno()), driver.identity)
        with suppress(FileNotFoundError):  # until something is written, the log is harmless
            if lock_file(path).read_bytes() != note:
                with FileIO(os.open(lock_file(path), os.O_WRONLY | os.O_NOFOLLOW), "w") as lock:
                    lock.write(note)
            driver.is_noted = True
        fcntl.flock(driver.log, fcntl.LOCK_SH)


def _log_is_foreign(path: Path) -> bool:
    with suppress(ImportError, OSError), _beside(path, "wal").open("rb") as log:
        import fcntl

        ours = _note(os.fstat(log.fileno()), identity_of(path) or (0, 0))
        noted = lock_file(path).read_bytes()
        if noted != ours and noted.split()[:2] == ours.split()[:2]:
            try:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return lock_file(path).read_bytes() == noted
    return False


def _note(log: os.stat_result, database: Identity) -> bytes:
    return b"%40d %40d %40d %40d\n" % (log.st_dev, log.st_ino, *database)
