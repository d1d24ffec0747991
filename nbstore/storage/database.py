"""Hands out transactions, on a schema that is there and current, with errors in plain words."""

import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from nbstore.errors import BusyError, NotFoundError, SettingError, StorageError
from nbstore.storage import revisions, targets
from nbstore.storage.targets import Target
from nbstore.storage.transaction import ChangedError, Purpose, Transaction, Unchanged
from nbstore.storage.waiting import Wait
from nbstore.wording import phrase

Answer = TypeVar("Answer")


class Compacted(NamedTuple):
    """Sizes in bytes: of the SQLite file, or of nbstore's tables in PostgreSQL."""

    before: int
    after: int


@lru_cache(maxsize=64)
def _shared(database: str, *key: object) -> dict[str, Any]:
    return {}


class Database:
    def __init__(self, target: Target, timeout: float | None = None) -> None:
        if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
            raise SettingError(f"The timeout is a number of seconds, 0 or more, not {timeout!r}.")
        self.timeout = timeout
        connections = self._connections = targets.connections_to(target)
        weakref.finalize(self, connections.close)
        self.allows_threads = not connections.is_callers
        """False if all work has to stay on the thread that asked for it."""
        self.is_remote = connections.transaction_type.is_remote
        if not self.is_remote and sqlite3.sqlite_version_info < (3, 35):
            raise StorageError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and nbstore needs 3.35 or later;"
                " use a Python with a newer one, or PostgreSQL."
            )

    @property
    def name(self) -> str:
        return self._connections.name

    def close(self) -> None:
        self._connections.close()

    def read(self) -> AbstractContextManager[Transaction]:
        """One snapshot. Raises NotFoundError where nothing has been written yet."""
        return self.transaction("read")

    def expect_write(self) -> None:
        """Call this before the reads that lead up to a write.

        After them, an application's transaction on SQLite could no longer wait for other writers.
        """
        if not self.is_remote and self._connections.is_inside_the_callers():
            with self.transaction("write", bare=True):
                pass

    def refuse_on_event_loop(self, what: str) -> None:
        if self._connections.dialect.is_async:
            raise SettingError(
                f"Reading {what} would hold up the event loop; connect with the database's URL, and"
                " read it in `asyncio.to_thread`."
            )

    def kept(self, own: dict[str, Any], *key: object) -> dict[str, Any]:
        """A place to keep things: `own`, or one that outlasts a connection lent for one request."""
        return _shared(self.name, *key) if self._connections.is_borrowed else own

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction, committed unless its body raises. The first creates the schema."""
        with self.transaction("write") as tx:
            if not self._has_schema(tx):
                revisions.upgrade(tx, self.name)
            yield tx

    def upgrade(self) -> bool:
        """Create the schema or bring it up to date, and say whether that changed anything."""
        with self.transaction("write") as tx:
            return revisions.upgrade(tx, self.name)

    def compact(self) -> Compacted:
        with self.read():  # raises where there is nothing to compact
            pass
        with self.transaction("write", bare=True) as tx:
            if tx.joined:
                raise StorageError("A transaction cannot compact; connect with a URL or an engine.")
            return Compacted(*tx.compact())

    def ask(self, relied_on: Unchanged, work: Callable[[Transaction], Answer]) -> Answer:
        """Run queries in one round trip each. Raises ChangedError once the model changes."""
        from nbstore.storage.one_trip import OneTripQuery

        if not self._connections.has_one_trip:
            raise ChangedError
        with self.transaction("query", bare=True) as tx:
            return OneTripQuery(tx, relied_on).run(work)

    @contextmanager
    def transaction(self, purpose: Purpose, *, bare: bool = False) -> Iterator[Transaction]:
        """As "write" or as "tables", it needs none of nbstore's tables, and so makes none."""
        connections, wait = self._connections, Wait(self.name, self.timeout)
        in_the_body = False
        try:
            if purpose != "write" and not connections.exists():
                raise self._nothing_here(purpose)
            turn = connections.writing(wait) if purpose == "write" else nullcontext()
            with turn, connections.begin(purpose, wait, bare=bare) as tx:
                if purpose in ("read", "query") and not (bare or self._has_schema(tx)):
                    raise self._nothing_here(purpose)
                in_the_body = True
                yield tx
                in_the_body = False
        except (connections.dialect.loaded_dbapi.Error, sa.exc.SQLAlchemyError, OSError) as error:
            if in_the_body and isinstance(error, OSError):  # it is about some other file
                raise
            raise self._explain(error, wait) from error

    def _has_schema(self, tx: Transaction) -> bool:
        known = self._connections.known
        if self._connections.is_borrowed:
            # Each transaction may be another tenant's, and what it shows may yet be rolled back.
            known = _shared(self.name, tx.tenant) if tx.tenant and tx.purpose != "write" else {}
        known["is current"] = known.get("is current") or revisions.check(tx, self.name)
        return bool(known["is current"])

    def _explain(self, error: BaseException, wait: Wait) -> StorageError:
        self._connections.known.clear()
        if isinstance(error, sa.exc.TimeoutError):
            return BusyError(
                f"The engine's pool had no free connection to {self.name} in time; enlarge the"
                " pool, or work inside your own transaction with `nbstore.connect(connection)`."
            )
        if isinstance(error, sa.exc.DBAPIError) and error.orig:
            error = error.orig
        elif isinstance(error, sa.exc.SQLAlchemyError):
            reason = str(error.args[0] if error.args else error).partition("\n")[0].rstrip(".")
            return StorageError(f"SQLAlchemy cannot work on {self.name}: {reason}.")
        return self._connections.transaction_type.explain(error, wait)

    def _nothing_here(self, purpose: Purpose) -> NotFoundError:
        if purpose == "tables":
            return NotFoundError(f"There is no database {self.name}; check its name.")
        advice = phrase(
            cli="run `nbstore ingest` for a classifier or `nbstore words english` for a lexicon,"
            " or name another --db",
            python="call `ingest` on a classifier or a lexicon, or connect to another database",
            http="teach a classifier or a lexicon first",
        )
        return NotFoundError(f"Nothing has been ingested into {self.name} yet; {advice}.")
