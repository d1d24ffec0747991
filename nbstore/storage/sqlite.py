"""Transactions on SQLite."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache, partial
from typing import Any

from nbstore.errors import BusyError, StorageError
from nbstore.storage.transaction import Parameters, Transaction
from nbstore.storage.waiting import Wait
from nbstore.wording import phrase

# VACUUM keeps a table's rowids only if they are its key, or if an index holds them.
_WITHOUT_KEY_OR_INDEX = """
    SELECT name FROM sqlite_master t
    WHERE CASE WHEN type = 'table' AND rootpage AND name NOT GLOB 'sqlite_*' THEN NOT EXISTS (
        SELECT 1 FROM pragma_table_info(t.name) WHERE pk
        UNION ALL SELECT 1 FROM pragma_index_list(t.name)) END"""


class SQLiteTransaction(Transaction):
    is_remote = False

    _undo: tuple[str, ...] = ()

    def begin(self) -> None:
        if self.joined and self.driver.in_transaction:
            if self.purpose == "write":
                self._run("SAVEPOINT nbstore")
                self._undo = ("ROLLBACK TO nbstore", "RELEASE nbstore")
        elif self.purpose == "write":
            # A read that turns into a write fails at once instead of waiting, hence IMMEDIATE.
            self.patiently("BEGIN IMMEDIATE")
            self._undo = ("ROLLBACK",)
        else:
            self._run("BEGIN")
            # Once a temporary view has come and gone, a rollback would end the caller's cursors.
            self._undo = ("COMMIT" if self.purpose == "tables" else "ROLLBACK",)
            self.patiently("PRAGMA schema_version")  # the first read takes the snapshot
        if self.purpose == "tables" and not self._run("PRAGMA query_only")[0][0]:
            self._run("PRAGMA query_only = ON")
            self._undo += ("PRAGMA query_only = OFF",)

    def commit(self) -> None:
        self._close_cursors()
        if not self.joined:
            self.patiently("COMMIT")
        elif "RELEASE nbstore" in self._undo:
            self._run("RELEASE nbstore")
        # Otherwise the driver had put off the application's BEGIN, and ours stands in for it.
        self._undo = ()

    def end(self) -> None:
        self._close_cursors()
        for statement in () if self.is_lost else self._undo:
            # After some errors, such as a full disk, SQLite has rolled back already.
            if self.driver.in_transaction or statement.startswith("PRAGMA"):
                self._run(statement)

    def patiently(self, statement: str) -> None:
        """Run a statement that needs one of SQLite's locks."""

        def attempt(seconds: float) -> bool:
            with self._with_pragmas(busy_timeout=math.ceil(1000 * seconds)):
                if not (is_done := self._try(statement)):
                    self.pause()  # for some locks SQLite does not wait at all
            return is_done

        if not self._try(statement):
            self.wait.until(attempt)

    def _try(self, statement: str) -> bool:
        try:
            rows = self._run(statement)
        except sqlite3.OperationalError as error:
            if error_name(error).startswith("SQLITE_BUSY"):
                return False
            raise
        return not ("checkpoint" in statement and rows[0][0])  # its way of saying "busy"

    def cursor(self, query: str, parameters: Parameters | None = None) -> Any:
        self._cursors.append(self.driver.execute(query, parameters or ()))
        return self._cursors[-1]

    def sorting(self) -> AbstractContextManager[None]:
        """SQLite sorts in runs as large as its cache, and short ones are a fifth quicker.

        Other threads sort and merge them, while this one reads the rows and writes them.
        """
        return self._with_pragmas(cache_size=-4000, threads=2)

    @contextmanager
    def _with_pragmas(self, **wanted: int) -> Iterator[None]:
        with ExitStack() as stack:
            for name, value in wanted.items():
                [(usual,)] = self._run(f"PRAGMA {name}")
                if value != usual:
                    stack.callback(self._restore, f"PRAGMA {name} = {usual}")
                    self._run(f"PRAGMA {name} = {value}")
            yield

    def take_over(self, clean_up: ExitStack) -> None:
        """Make an application's connection ready for `begin`, and afterwards as it was."""
        add_mathematics(self.through.connection if self.through else self.driver)
        if self.driver.in_transaction and not self.joined:  # an empty one came with it
            self._run("COMMIT")
            clean_up.callback(self._restore, "BEGIN")
        # Inside the application's transaction, any statement may be the one that waits.
        [(usual,)] = self._run("PRAGMA busy_timeout") if self.driver.in_transaction else [(0,)]
        patience = int(min(usual, 1000 * self.wait.left))
        clean_up.enter_context(self._with_pragmas(busy_timeout=patience))
        if self.driver.in_transaction and self.purpose == "write":
            # This changes no row, but waits for the write lock, as nothing can after a read.
            self._run("PRAGMA incremental_vacuum(1)")

    def _restore(self, statement: str) -> None:
        if not self.is_lost:
            self._run(statement)

    def _run_on_driver(self, text: str, parameters: Any) -> list[Any]:
        run = self.driver.executemany if type(parameters) is list else self.driver.execute
        return list(run(text, parameters or ()))

    def compact(self) -> tuple[int, int]:
        if at_risk := self.script(_WITHOUT_KEY_OR_INDEX):
            raise StorageError(
                f"Compacting {self.wait.database} could renumber the rows of its table"
                f" {at_risk[0][0]!r}, so nothing was changed; give that table a primary key or an"
                " index, or run VACUUM yourself if nothing refers to its rowids."
            )
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        [(before,)] = self.script(size)
        self.patiently("VACUUM")
        [(after,)] = self.script(size)
        # In WAL mode the file shrinks only now, once those who read the old pages have finished.
        self.patiently("PRAGMA wal_checkpoint(TRUNCATE)")
        return before, after

    def has_table(self, name: str) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = :name", {"name": name}))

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
        advice = next(advice for start, advice in _ADVICE.items() if kind.startswith(start))
        reason = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        return StorageError(f"The database {name} failed ({reason}); {advice}.")


_ADVICE: dict[str | tuple[str, ...], str] = {  # by how the error's name starts
    ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM"): "check that it was not opened with"
    " mode=ro, and the permissions of the file, its folder and its -wal and -shm files",
    "SQLITE_CORRUPT": "restore a backup",
    "SQLITE_ERROR": "check that its tables are as they should be",
    "": "check its disk's free space and its permissions, and try again",
}


def error_name(error: BaseException) -> str:
    return getattr(error, "sqlite_errorname", "")


@cache
def has_mathematics() -> bool:
    """It is an option when SQLite is compiled."""
    with closing(sqlite3.connect(":memory:")) as driver:
        return ("ENABLE_MATH_FUNCTIONS",) in driver.execute("PRAGMA compile_options")


def add_mathematics(driver: Any) -> None:
    def passing_null(function: Any, *arguments: float | None) -> Any:
        return None if None in arguments else function(*arguments)

    functions = {"ln": math.log, "sqrt": math.sqrt, "exp": math.exp, "power": math.pow}
    for name, function in () if has_mathematics() else functions.items():
        driver.create_function(name, -1, partial(passing_null, function), deterministic=True)
