"""Transactions on PostgreSQL, and nbstore's own connections to it.

A transaction leaves no state in its session, so a pooler may hand that to others.
"""

import itertools
import math
import threading
import weakref
import zlib
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from nbstore.errors import BusyError, SettingError, StorageError, UnknownOutcomeError
from nbstore.storage.connections import Connections
from nbstore.storage.grants import OUR_RELATIONS
from nbstore.storage.transaction import (
    ROWS_AT_ONCE,
    ChangedError,
    Parameters,
    Purpose,
    Statement,
    Transaction,
    Unchanged,
    is_psycopg,
)
from nbstore.storage.waiting import Wait

# The planner cannot size JSON, and a table may have no statistics yet: its guesses would lead it
# to compile small queries and to scan for single keys.
_PLANNING = {"jit": "off", "enable_seqscan": "off", "work_mem": "64MB"}
SNAPSHOT = "ISOLATION LEVEL REPEATABLE READ READ ONLY"
_MODES = {
    # Writers queue for the model's row, and must then see their predecessor's work.
    "write": "ISOLATION LEVEL READ COMMITTED",
    # An application's rows are read in one statement, which may have to be repeated.
    "tables": "ISOLATION LEVEL READ COMMITTED READ ONLY",
}
_SCHEMA_LOCK = int.from_bytes(b"nbstore")

_OUR_TABLES = f"""
    SELECT t.oid::regclass::text, quote_ident(k.relname), pg_total_relation_size(t.oid)
    FROM ({OUR_RELATIONS}) t
    JOIN pg_index ON indrelid = t.oid AND indisprimary
    JOIN pg_class k ON k.oid = indexrelid"""

prepared_on: "weakref.WeakKeyDictionary[Any, set[str]]" = weakref.WeakKeyDictionary()
"""The statements prepared on each of our own connections that has a session to itself."""

_KEEP_ALIVE = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
"""A server that vanishes is noticed in a minute."""

_cursor_numbers = itertools.count()


class PostgreSQLTransaction(Transaction):
    is_remote = True

    _undo = ""
    _sees_later_commits = False
    """In an application's transaction at READ COMMITTED, each statement has its own snapshot."""
    _relied_on: tuple[Unchanged, ...] = ()

    def begin(self) -> None:
        opening = f"BEGIN {_MODES.get(self.purpose, SNAPSHOT)}"
        settings = self.settings()
        if self.joined and self.purpose != "write":
            settings["transaction_read_only"] = "on"
        asked = [f"current_setting('{name}')" for name in ("transaction_isolation", *settings)]
        number = "txid_current()" if self.purpose == "write" else "0"
        [(self._number, level, *values)] = self.script(
            f"{'SAVEPOINT nbstore' if self.joined else opening};"
            f" SELECT {', '.join([number, *asked, *_set_locally(settings)])}"
        )
        self._undo = "ROLLBACK TO nbstore; RELEASE nbstore" if self.joined else "ROLLBACK"
        self._callers_settings = dict(zip(settings, values, strict=False))
        self._sees_later_commits = level.startswith("read") and self.purpose in ("read", "query")

    def commit(self) -> None:
        self._close_cursors()
        if self.joined:  # our settings would last as long as the application's transaction
            restore = ", ".join(_set_locally(self._callers_settings))
            self.script(f"SELECT {restore}; RELEASE nbstore")
        else:
            try:
                self.script("COMMIT")
            except self.driver.Error as error:
                if not self.driver.closed:
                    raise
                raise UnknownOutcomeError(
                    f"The connection to {self.wait.database} was lost during a commit, so it is"
                    " unknown whether the write was stored; check that the server is running, and"
                    f" ask it `SELECT txid_status({self._number})` (files, and records with ids,"
                    " can safely be ingested again)."
                ) from error
        self._undo = ""

    def end(self) -> None:
        has_changed = False
        with suppress(self.driver.Error):  # a failure is being reported already
            has_changed = any(self.batch([each[:2]]) != [each.rows] for each in self._relied_on)
        with suppress(self.driver.Error):
            self._close_cursors()
        if self._undo and not self.driver.closed:
            self.script(self._undo)
        if has_changed:
            raise ChangedError("The model was written while it was being read; try again.")

    def cursor(self, query: str, parameters: Parameters | None = None) -> Any:
        name, is_psycopg2 = f"nbstore_{next(_cursor_numbers)}", not is_psycopg(self.driver)
        if is_psycopg2 and ";" in query.rstrip("; \t\r\n"):  # it would run all that follows
            raise StorageError("Through psycopg2, a query may hold no semicolon; take it out.")
        # psycopg2 refuses a plain cursor in a transaction that it did not begin itself.
        cursor = self.driver.cursor(name, withhold=is_psycopg2)
        self._cursors.append(cursor)
        cursor.itersize = ROWS_AT_ONCE
        with self.wait.announced():  # it only plans the query, and locks its tables
            cursor.execute(query, parameters)
        return cursor

    def compact(self) -> tuple[int, int]:
        tables = self.script(_OUR_TABLES)
        for table, key, _ in tables:
            self.begin()
            with self.wait.announced():  # commands read the first, and so say why they wait
                self.script(f"LOCK TABLE nb_alembic_version, {table}")
            # Unlike VACUUM FULL, this can run in a transaction, and so with our settings.
            self.script(f"CLUSTER {table} USING {key}; ANALYZE {table}")
            self.commit()
        return sum(row[2] for row in tables), sum(row[2] for row in self.script(_OUR_TABLES))

    def has_table(self, name: str) -> bool:
        [(table, schema)] = self._run(
            "SELECT to_regclass(%(name)s), current_schema()", {"name": name}
        )
        if not table and not schema:
            raise StorageError(
                f"The search_path of {self.wait.database} has no schema that this role may use;"
                " create one, or GRANT USAGE on it."
            )
        if table:  # an upgrade or a compaction would hold up the first read of these
            with self.wait.announced():
                self.script(f"SELECT FROM {name}, nb_models LIMIT 0")
        return bool(table)

    def lock_schema(self) -> None:
        with self.wait.announced():
            self.script(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    def lock_model(self, key: str, update: Statement, parameters: Parameters) -> list[Any]:
        with self.wait.announced():
            self.script(f"SELECT pg_advisory_xact_lock({_lock_number(key)})")
            return self.rows(update, **parameters)

    def steady_model(self, key: str, query: Statement, parameters: Parameters) -> list[Any]:
        if self._sees_later_commits and self.purpose != "query":
            with self.wait.announced():  # writers then wait, until the savepoint is rolled back
                self.script(f"SELECT pg_advisory_xact_lock_shared({_lock_number(key)})")
        rows = self.rows(query, **parameters)
        if self._sees_later_commits and self.purpose == "query":
            self._relied_on += (Unchanged(query, parameters, rows),)
        return rows

    def settings(self) -> dict[str, str]:
        seconds = self.wait.left
        milliseconds = max(1, math.ceil(1000 * seconds)) if seconds < 2_000_000 else 0
        return {"lock_timeout": str(milliseconds)} | ({} if self.purpose == "tables" else _PLANNING)

    def _run(self, text: str, parameters: Any, *, many: bool = False) -> list[Any]:
        cursor = self.driver.cursor()
        try:
            (cursor.executemany if many else cursor.execute)(text, parameters)
        except UnicodeEncodeError as error:  # an application's connection may refuse text itself
            raise StorageError(
                f"The connection to {self.wait.database} uses {error.encoding}; {_ADVICE['22P05']}."
            ) from error
        return cursor.fetchall() if cursor.description else []

    @staticmethod
    def explain(error: BaseException, wait: Wait) -> StorageError:
        code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        if code == "55P03":
            return wait.timed_out()
        reason = str(error).partition("\n")[0].rstrip(".")
        advice = _ADVICE.get(code) or _ADVICE.get(code[:2], "see the server's log")
        kind = BusyError if code.startswith("40") else StorageError
        return kind(f"The database {wait.database} failed ({reason}); {advice}.")


_UNREACHABLE = "check that the server is running and that the URL is right, and try again"
_ADVICE = {  # by SQLSTATE, or by its first two characters
    "": _UNREACHABLE,
    "08": _UNREACHABLE,
    "22P05": "its encoding cannot hold this text, so use a database made with ENCODING 'UTF8'",
    "25006": "send writes to the primary server, in a transaction that is not read-only",
    "25P02": "roll your transaction back first",
    "3F000": "create the schema that the search_path names, or GRANT USAGE on it",
    "40": "run the transaction again",
    "42": "check that its tables are as they should be",
    "42501": "connect as its owner, or ask its owner to GRANT this role that right",
    "53": "check the server's free disk space, memory and connections, and try again",
    "57": _UNREACHABLE,
    "57014": "unless it was cancelled by hand, raise the role's statement_timeout",
}


def _set_locally(settings: Parameters) -> list[str]:
    return [f"set_config('{name}', '{value}', true)" for name, value in settings.items()]


def _lock_number(key: str) -> int:
    return int.from_bytes(b"nbs") << 32 | zlib.crc32(key.encode())


class PostgreSQLServer(Connections):
    """Writers have their own share of the connections, so that a queue of them delays no read."""

    transaction_type = PostgreSQLTransaction

    MOST_READERS, MOST_WRITERS = 10, 5

    def __init__(self, name: str, url: sa.URL) -> None:
        self.name = name
        try:
            options = {"use_native_hstore": False, "poolclass": sa.NullPool}
            self._dialect = sa.create_engine(url, **options).dialect
        except ImportError as error:
            raise SettingError(
                f"PostgreSQL needs a driver ({error}); install nbstore with its `postgres` extra."
            ) from error
        self.driver_error = self._dialect.loaded_dbapi.Error
        self._arguments, given = self._dialect.create_connect_args(url)
        self._options = {"connect_timeout": 10, **_KEEP_ALIVE, **given, "client_encoding": "utf8"}
        if self._dialect.driver == "psycopg":
            self._options["prepare_threshold"] = None  # it would break behind older poolers
        super().__init__()

    def _take(self, purpose: Purpose, wait: Wait) -> Transaction:
        share = self._writers if purpose == "write" else self._readers
        wait.until(lambda seconds: share.acquire(timeout=seconds))
        try:
            return PostgreSQLTransaction(self._driver(), self._dialect, purpose, wait, joined=False)
        except BaseException:
            share.release()
            raise

    def _driver(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        driver = self._dialect.connect(*self._arguments, **self._options)
        driver.autocommit = True  # we send BEGIN ourselves
        # A pooler tells its clients a process id of its own making.
        is_ours = f"SELECT pg_backend_pid() = {driver.info.backend_pid}"
        if is_psycopg(driver) and driver.execute(is_ours).fetchone()[0]:
            prepared_on[driver] = set()
        return driver

    def _give_back(self, tx: Transaction) -> None:
        if not tx.driver.closed and not tx.driver.info.transaction_status:
            self._idle.append(tx.driver)
        else:
            tx.driver.close()
        (self._writers if tx.purpose == "write" else self._readers).release()

    def _reset(self) -> None:
        self._readers = threading.Semaphore(self.MOST_READERS)
        self._writers = threading.Semaphore(self.MOST_WRITERS)
