"""Transactions on PostgreSQL.

A transaction leaves no state in its session, so a pooler may hand that to others.
"""

import itertools
import math
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from nbstore.errors import BusyError, StorageError, UnknownOutcomeError
from nbstore.storage.grants import OUR_RELATIONS
from nbstore.storage.transaction import (
    ChangedError,
    Parameters,
    Query,
    Statement,
    Transaction,
    Unchanged,
    commits_by_itself,
    in_transaction,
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
_CASTS = {bytes: "::bytea", bool: "::boolean"}
_TENANT = "to_regclass('nb_models')::oid"
IS_PAST_A_TENANT = f"""current_schema() <> 'public'
    AND (pg_identify_object('pg_class'::regclass, {_TENANT}, 0)).schema = 'public'"""
"""Whether the path passes over its first schema, and finds nbstore's tables in `public`."""
# A path that was set for the role, the database or the connection chooses no tenant.
_KEEP_TO_THE_TENANT = """
    SELECT setting, set_config(name, quote_ident(current_schema()), true) FROM pg_settings
    WHERE name = 'search_path' AND source = 'session'"""
# They are wanted as text anyway, and Python has no form for 'infinity'.
_READ_AS_TEXT = ("date", "time", "timetz", "timestamp", "timestamptz", "interval", "uuid")

_OUR_TABLES = f"""
    SELECT t.oid::regclass::text, quote_ident(k.relname), pg_total_relation_size(t.oid)
    FROM ({OUR_RELATIONS}) t
    JOIN pg_index ON indrelid = t.oid AND indisprimary
    JOIN pg_class k ON k.oid = indexrelid"""

_cursor_numbers = itertools.count()


class PostgreSQLTransaction(Transaction):
    is_remote = True

    _is_open = False
    _has_sent_begin = False
    _sees_later_commits = False
    """In an application's transaction at READ COMMITTED, each statement has its own snapshot."""
    _relied_on: Unchanged | None = None

    def begin(self) -> None:
        settings = self.settings()
        if self.joined and self.purpose != "write":
            settings["transaction_read_only"] = "on"
        asked = [f"current_setting('{name}')" for name in ("transaction_isolation", *settings)]
        number = "txid_current()" if self.purpose == "write" else "0"
        select = ", ".join([number, *asked, *_set_locally(settings), _TENANT, IS_PAST_A_TENANT])
        [row] = self.script(*self._opening(), f"SELECT {select}")
        self._number, level, *values, self.tenant, is_past_a_tenant = row
        self._is_open = True
        self._callers_settings = dict(zip(settings, values, strict=False))
        if is_past_a_tenant and self.purpose != "tables":
            for path, _ in self.script(_KEEP_TO_THE_TENANT):
                self._callers_settings["search_path"], self.tenant = path, None
        self._sees_later_commits = level.startswith("read") and self.purpose in ("read", "query")

    def _opening(self) -> list[str]:
        if self.joined:
            return ["SAVEPOINT nbstore"]
        if in_transaction(self.driver):  # a listener of the application's has begun to use it
            return []
        driver = self.through.connection if self.through else self.driver
        self._has_sent_begin = commits_by_itself(driver)
        verb = "BEGIN" if self._has_sent_begin else "SET TRANSACTION"
        return [f"{verb} {_MODES.get(self.purpose, SNAPSHOT)}"]

    def commit(self) -> None:
        self._close_cursors()
        if self.joined:  # our settings would last as long as the application's transaction
            restore = ", ".join(_set_locally(self._callers_settings))
            self.script(f"SELECT {restore}", "RELEASE nbstore")
        else:
            try:
                self._finish("commit")
            except Exception as error:
                if not self.is_lost:
                    raise
                raise UnknownOutcomeError(
                    f"The connection to {self.wait.database} was lost during a commit, so it is"
                    " unknown whether the write was stored; check that the server is running, and"
                    f" ask it `SELECT txid_status({self._number})` (files, and records with ids,"
                    " can safely be ingested again)."
                ) from error
        self._is_open = False

    def end(self) -> None:
        with suppress(self.dialect.loaded_dbapi.Error):  # a failure is being reported already
            self._close_cursors()
        if self._is_open and not self.is_lost:
            if self.joined:
                self.script("ROLLBACK TO nbstore", "RELEASE nbstore")
            else:
                self._finish("rollback")

    def _finish(self, verb: str) -> None:
        if self._has_sent_begin:
            self.script(verb.upper())
        else:
            getattr(self.through or self.driver, verb)()

    def rows(self, statement: Statement, /, **parameters: Any) -> list[Any]:
        return self.batch([(statement, parameters)])[0]

    def batch(self, queries: Iterable[Query]) -> list[list[Any]]:
        """Rows that a write has overtaken are never given, as a process might keep them."""
        run = super().rows
        results = [run(statement, **parameters) for statement, parameters in queries]
        same = self._relied_on
        if results and same and run(same.query[0], **same.query[1]) != same.rows:
            raise ChangedError("The model was written while it was being read; try again.")
        return results

    def script(self, *statements: str) -> list[Any]:
        return super().script(*statements) if self.through else self._run("; ".join(statements))

    def cursor(self, query: str, parameters: Parameters | None = None) -> Any:
        if self._relied_on:  # it has to be asked again, with writers kept out
            raise ChangedError
        name, is_psycopg2 = f"nbstore_{next(_cursor_numbers)}", self.dialect.driver == "psycopg2"
        if is_psycopg2 and ";" in query.rstrip("; \t\r\n"):  # it would run all that follows
            raise StorageError("Through psycopg2, a query may hold no semicolon; take it out.")
        # psycopg2 refuses a plain cursor in a transaction that it did not begin itself.
        cursor = self.driver.cursor(name, withhold=is_psycopg2)
        self._cursors.append(cursor)
        if not is_psycopg2:
            from psycopg.types import json, string

            cursor.adapters.register_loader("jsonb", json.JsonbLoader)  # Django leaves it as text
            for kind in _READ_AS_TEXT:
                cursor.adapters.register_loader(kind, string.TextLoader)
        with self.wait.announced():  # it only plans the query, and locks its tables
            cursor.execute(query, parameters)
        return cursor

    def compact(self) -> tuple[int, int]:
        def our_tables() -> list[Any]:
            self.begin()
            found = self.script(_OUR_TABLES)
            self.commit()
            return found

        tables = our_tables()
        for table, key, _ in tables:
            self.begin()
            with self.wait.announced():  # commands read the first, and so say why they wait
                self.script(f"LOCK TABLE nb_alembic_version, {table}")
            # Unlike VACUUM FULL, this can run in a transaction, and so with our settings.
            self.script(f"CLUSTER {table} USING {key}", f"ANALYZE {table}")
            self.commit()
        return sum(row[2] for row in tables), sum(row[2] for row in our_tables())

    def has_table(self, name: str) -> bool:
        [(table, schema)] = self.script(f"SELECT to_regclass('{name}')::oid, current_schema()")
        if not table and not schema:
            raise StorageError(
                f"The search_path of {self.wait.database} has no schema that this role may use;"
                " create one, or GRANT USAGE on it."
            )
        if table:  # an upgrade or a compaction would hold up the first read of these
            with self.wait.announced():
                self.script(f"SELECT FROM {name}, nb_models LIMIT 0")
        return bool(table)

    def lock(self, key: str, statement: Statement = "SELECT 1", /, **parameters: Any) -> list[Any]:
        with self.wait.announced():
            self.script(f"SELECT pg_advisory_xact_lock({_lock_numbers(key)})")
            return self.rows(statement, **parameters)

    def steady_model(self, key: str, query: Query) -> list[Any]:
        if self._sees_later_commits and self.purpose != "query":
            with self.wait.announced():  # writers then wait, until the savepoint is rolled back
                self.script(f"SELECT pg_advisory_xact_lock_shared({_lock_numbers(key)})")
        [rows] = self.batch([query])
        if self._sees_later_commits and self.purpose == "query":
            self._relied_on = Unchanged(query, rows)
        return rows

    def settings(self) -> dict[str, str]:
        seconds = self.wait.left
        milliseconds = max(1, math.ceil(1000 * seconds)) if seconds < 2_000_000 else 0
        # Unlike SQLAlchemy's own translation, this also reaches migrations and a user's query.
        path = {"search_path": '"{}"'.format(self.schema.replace('"', '""'))} if self.schema else {}
        planning = {} if self.purpose == "tables" else _PLANNING
        return {"lock_timeout": str(milliseconds), **planning, **path}

    def _run(self, text: str, parameters: Any = None) -> list[Any]:
        if parameters is not None and self.dialect.driver == "asyncpg":
            many = parameters if type(parameters) is list else None
            text, used = numbered(text, types_of(dict.fromkeys(many[0]) if many else parameters))
            parameters = [tuple(map(each.get, used)) for each in many or [parameters]]
        try:
            return super()._run(text, parameters)
        except UnicodeEncodeError as error:  # an application's connection may refuse text itself
            raise StorageError(
                f"The connection to {self.wait.database} uses {error.encoding}; {_ADVICE['22P05']}."
            ) from error

    def _run_on_driver(self, text: str, parameters: Any) -> list[Any]:
        if is_psycopg2 := self.dialect.driver == "psycopg2":
            cursor = self.driver.cursor()
        else:
            from psycopg import Cursor  # Django's would turn floats into slow, exact decimals

            cursor = Cursor(self.driver)
        if type(parameters) is list:
            cursor.executemany(text, parameters)
        else:
            cursor.execute(text, parameters, **{} if is_psycopg2 else {"prepare": False})
        while not is_psycopg2 and cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []

    @staticmethod
    def explain(error: BaseException, wait: Wait) -> StorageError:
        code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        if code == "55P03":
            return wait.timed_out()
        reason = str(error).partition("\n")[0].rstrip(".")
        advice = _ADVICE.get(code) or _ADVICE.get(code[:2], "see the server's log")
        if "invalid connection option" in reason:
            advice = "PostgreSQL has no such option, so take it out of the URL"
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
    escapes = str.maketrans({"'": "''", "\\": "\\\\"})
    return [f"set_config('{k}', E'{v.translate(escapes)}', true)" for k, v in settings.items()]


def _lock_numbers(key: str) -> str:
    """Those of an advisory lock, which tenants do not share."""
    tenant = f"coalesce({_TENANT}::integer, hashtext(current_schema()))"
    return f"{tenant}, {zlib.crc32(f'nbstore {key}'.encode()) >> 1}"


def types_of(parameters: Parameters) -> tuple[tuple[str, str], ...]:
    """Each with the cast that gives it the type of its literal. The server infers the others'."""

    def cast(value: Any) -> str:
        if type(value) is int:
            return "::integer" if abs(value) < 2**31 else "::bigint"
        return "::float8" if isinstance(value, float) else _CASTS.get(type(value), "")

    return tuple((key, cast(value)) for key, value in parameters.items())


@lru_cache(maxsize=1024)
def numbered(text: str, types: tuple[tuple[str, str], ...]) -> tuple[str, list[str]]:
    """The statement with $1 and so on, and the names of those parameters."""
    used = {key: cast for key, cast in types if f"%({key})s" in text}
    return text % {key: f"${n}{used[key]}" for n, key in enumerate(used, 1)}, list(used)
