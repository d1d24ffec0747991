"""Transactions on SQLite."""

import math
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from typing import Any

from nbstore.errors import BusyError, StorageError
from nbstore.storage.transaction import Parameters, Statement, Transaction
from nbstore.storage.waiting import Wait
from nbstore.wording import phrase


class SQLiteTransaction(Transaction):
    is_remote = False

    _undo: tuple[str, ...] = ()
    _cursors: "weakref.WeakSet[sqlite3.Cursor] | None" = None

    def begin(self) -> None:
        driver = self.driver
        if self.joined and driver.in_transaction:
            if self.purpose == "write":
                driver.execute("SAVEPOINT nbstore")
                self._undo = ("ROLLBACK TO nbstore", "RELEASE nbstore")
        elif self.purpose == "write":
            # A read that turns into a write fails at once instead of waiting, hence IMMEDIATE.
            self.patiently("BEGIN IMMEDIATE")
            self._undo = ("ROLLBACK",)
        else:
            driver.execute("BEGIN")
            # Once a temporary view has come and gone, a rollback would end the caller's cursors.
            self._undo = ("COMMIT" if self.purpose == "tables" else "ROLLBACK",)
            self.patiently("PRAGMA schema_version")  # the first read takes the snapshot
        if self.purpose == "tables" and not driver.execute("PRAGMA query_only").fetchone()[0]:
            driver.execute("PRAGMA query_only = ON")
            self._undo += ("PRAGMA query_only = OFF",)

    def commit(self) -> None:
        self._close_cursors()
        if not self.joined:
            self.patiently("COMMIT")
        elif "RELEASE nbstore" in self._undo:
            self.driver.execute("RELEASE nbstore")
        # Otherwise the driver had put off the application's BEGIN, and ours stands in for it.
        self._undo = ()

    def end(self) -> None:
        self._close_cursors()
        for statement in self._undo:
            # After some errors, such as a full disk, SQLite has rolled back already.
            if self.driver.in_transaction or statement.startswith("PRAGMA"):
                self.driver.execute(statement)

    def patiently(self, statement: str) -> None:
        """Run a statement that needs one of SQLite's locks."""

        def attempt(seconds: float) -> bool:
            (usual,) = self.driver.execute("PRAGMA busy_timeout").fetchone()
            self.driver.execute(f"PRAGMA busy_timeout = {math.ceil(1000 * seconds)}")
            try:
                if self._try(statement):
                    return True
                time.sleep(0.005)  # for some locks SQLite does not wait at all
                return False
            finally:
                self.driver.execute(f"PRAGMA busy_timeout = {usual}")

        if not self._try(statement):
            self.wait.until(attempt)

    def _try(self, statement: str) -> bool:
        try:
            rows = self.driver.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if error_name(error).startswith("SQLITE_BUSY"):
                return False
            raise
        return not ("checkpoint" in statement and rows[0][0])  # its way of saying "busy"

    def cursor(self, query: str, parameters: Parameters | None = None) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self.driver.execute(query, parameters or ())
        if self._cursors is None:
            self._cursors = weakref.WeakSet()
        self._cursors.add(cursor)
        return cursor

    def _close_cursors(self) -> None:
        """One that was left half read would keep the connection in this snapshot."""
        for cursor in self._cursors or ():
            cursor.close()

    @contextmanager
    def sorting(self) -> Iterator[None]:
        """SQLite sorts in runs as large as its cache, and short ones are a fifth quicker.

        Other threads sort and merge them, while this one reads the rows and writes them.
        """
        wanted = {"cache_size": -4000, "threads": 2}
        with ExitStack() as stack:
            for name, value in wanted.items():
                [(usual,)] = self._run(f"PRAGMA {name}", {})
                stack.callback(self._run, f"PRAGMA {name} = {usual}", {})
                self._run(f"PRAGMA {name} = {value}", {})
            yield

    def compact(self) -> tuple[int, int]:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        [(before,)] = self._run(size, {})
        self.patiently("VACUUM")
        [(after,)] = self._run(size, {})
        # In WAL mode the file shrinks only now, once those who read the old pages have finished.
        self.patiently("PRAGMA wal_checkpoint(TRUNCATE)")
        return before, after

    def has_table(self, name: str) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = :name", {"name": name}))

    def lock_schema(self) -> None:
        """A write already has the whole file."""

    def lock_model(self, key: str, update: Statement, parameters: Parameters) -> list[Any]:
        return self.rows(update, **parameters)

    def steady_model(self, key: str, query: Statement, parameters: Parameters) -> list[Any]:
        return self.rows(query, **parameters)

    def _run(self, text: str, parameters: Parameters) -> list[Any]:
        rows: list[Any] = self.driver.execute(text, parameters).fetchall()
        return rows

    @staticmethod
    def explain(error: BaseException, wait: Wait) -> StorageError:
        name, kind = wait.database, error_name(error)
        if kind == "SQLITE_NOTADB":
            where = phrase(cli=" with --db", python="")
            return StorageError(f"{name} is not a SQLite database; name another{where}.")
        if kind.startswith("SQLITE_BUSY"):  # only a transaction of the application's gets here
            return BusyError(
                f"Another connection is writing to {name}, or has written since your transaction"
                " first read it; roll back and try again, or write before you read."
            )
        if kind.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
            advice = (
                "check that it was not opened with mode=ro, and the permissions of the file, its"
                " folder and its -wal and -shm files"
            )
        elif kind.startswith("SQLITE_CORRUPT"):
            advice = "restore a backup"
        elif kind == "SQLITE_ERROR":
            advice = "check that its tables are as they should be"
        else:
            advice = "check its disk's free space and its permissions, and try again"
        reason = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        return StorageError(f"The database {name} failed ({reason}); {advice}.")


def error_name(error: BaseException) -> str:
    return getattr(error, "sqlite_errorname", "")


@cache
def has_mathematics() -> bool:
    """It is an option when SQLite is compiled."""
    with closing(sqlite3.connect(":memory:")) as driver, suppress(sqlite3.OperationalError):
        driver.execute("SELECT ln(1)")
        return True
    return False


def add_mathematics(driver: sqlite3.Connection) -> None:
    def passing_null(function: Callable[..., float]) -> Callable[..., float | None]:
        return lambda *arguments: None if None in arguments else function(*arguments)

    functions: dict[str, Callable[..., float]] = {
        "ln": math.log,
        "sqrt": math.sqrt,
        "exp": math.exp,
        "power": math.pow,
    }
    for name, function in functions.items():
        driver.create_function(name, -1, passing_null(function), deterministic=True)
