"""One snapshot to read, or one atomic write."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from typing import Any, ClassVar, Literal, NamedTuple

import sqlalchemy as sa

from nbstore.errors import BusyError, StorageError
from nbstore.storage import sql
from nbstore.storage.waiting import Wait

ROWS_AT_ONCE = 2000
_PAUSE_SECONDS = 0.005

SCHEMA = ""
"""The key to lock before making or changing tables."""

Statement = sa.Executable | str
"""Text, with `:named` parameters, is for what Core cannot say."""
Parameters = Mapping[str, Any]
Query = tuple[Statement, Parameters]

Purpose = Literal["write", "read", "query", "tables"]
"""A query is a read that never waits for a writer, but may end in ChangedError instead.

With "tables", what is read is the application's."""


class Unchanged(NamedTuple):
    """A query, and the rows that it must still give for an answer to hold."""

    query: Query
    rows: list[Any]


class ChangedError(BusyError):
    """What was read may not be one snapshot. Reading it again is safe."""


@dataclass(eq=False, repr=False)
class Transaction(ABC):
    """Runs Core statements on the driver's own cursor, and gives the driver's own rows.

    A query for one document takes less time than SQLAlchemy needs to wrap its result. Each
    statement object is compiled once, so keep it, and pass what varies by `sa.bindparam`.
    """

    driver: Any
    dialect: sa.Dialect
    purpose: Purpose
    wait: Wait
    joined: bool = False
    """Whether this is a part of the application's transaction, which it must not end."""
    through: sa.Connection | None = None
    """The application's connection. It runs the statements, so that its events apply."""

    is_remote: ClassVar[bool]
    """Whether each statement costs a round trip."""
    is_committed = False
    schema: str | None = None
    """Where the application's `schema_translate_map` puts tables that name no schema."""
    tenant: int | None = None
    """Tells apart the copies of nbstore's tables in the schemas of one database."""
    _cursors: list[Any] = field(default_factory=list)

    # Statements

    def rows(self, statement: Statement, /, **parameters: Any) -> list[Any]:
        """Run a statement. One with no result gives no rows."""
        text, constants = compiled(statement, self.dialect.name)
        return self._run(text, constants | parameters)

    def script(self, *statements: str) -> list[Any]:
        """Run SQL just as it is, in few round trips, and give the rows of the last statement."""
        return [self._run(each) for each in statements][-1]

    def batch(self, queries: Iterable[Query]) -> list[list[Any]]:
        """The rows of each query. A warm `Model._query` sends them all in one round trip."""
        return [self.rows(statement, **parameters) for statement, parameters in queries]

    def stream(self, statement: Statement, /, **parameters: Any) -> Iterator[Any]:
        """Give a query's rows without holding them all in memory."""
        text, constants = compiled(statement, self.dialect.name)
        if self.dialect.is_async:  # whose cursors cannot be used from here
            yield from self._run(text, constants | parameters)
            return
        cursor = self.cursor(text, constants | parameters)
        while rows := cursor.fetchmany(ROWS_AT_ONCE):
            yield from rows
        cursor.close()

    def repeat(self, statement: Statement, parameters: Iterable[Parameters]) -> None:
        """Run a write once for each set of parameters. psycopg makes that one round trip."""
        if many := list(parameters):
            text, constants = compiled(statement, self.dialect.name)
            self._run(text, [{**constants, **each} for each in many] if constants else many)

    def upsert(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        """Write whole rows, in the order of the table's columns, over any with the same key."""
        if rows:  # A column that is NULL throughout is left out: passing it would double the time.
            columns = zip(table.columns.keys(), zip(*rows, strict=True), strict=True)
            given = {name: each for name, each in columns if each.count(None) < len(rows)}
            filled = zip(*given.values(), strict=True)
            self.repeat(_upsert_row(table, *given), _named(given, filled))

    def delete(self, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
        """Each row starts with its whole primary key."""
        if rows:
            self.repeat(_delete_row(table), _named(table.primary_key.columns.keys(), rows))

    def sorting(self) -> AbstractContextManager[None]:
        """For a statement that sorts many rows, and then visits each page of a table once."""
        return nullcontext()

    @cached_property
    def connection(self) -> sa.Connection:
        """For Alembic, and for statements that are made on the spot. SQLAlchemy never ends it."""
        if self.through:
            return self.through
        pool = sa.StaticPool(lambda: self.driver, reset_on_return=None)
        connection = sa.Engine(pool, self.dialect, sa.URL.create(self.dialect.name)).connect()
        connection.begin()
        if self.dialect.server_version_info is None:
            self.dialect.initialize(connection)
        return connection

    @property
    def is_lost(self) -> bool:
        """SQLAlchemy also gives up a connection whose task is cancelled."""
        return self.through.invalidated if self.through else getattr(self.driver, "closed", False)

    def pause(self) -> None:
        """Wait a moment, without holding up an event loop."""
        if self.dialect.is_async:
            import asyncio

            sa.util.await_only(asyncio.sleep(_PAUSE_SECONDS))
        else:
            time.sleep(_PAUSE_SECONDS)

    def _close_cursors(self) -> None:
        """One that was left half read would keep the connection in this snapshot."""
        while self._cursors:
            self._cursors.pop().close()

    # What each database does in its own way

    @abstractmethod
    def cursor(self, query: str, parameters: Parameters | None = None) -> Any:
        """A driver's cursor that streams the rows of exactly one query, and describes them."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def end(self) -> None:
        """Undo what was not committed, and leave the connection as it was found."""

    @abstractmethod
    def compact(self) -> tuple[int, int]:
        """Rewrite the tables, in place of `begin`. Gives their bytes before and after."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    def lock(self, key: str, statement: Statement = "SELECT 1", /, **parameters: Any) -> list[Any]:
        """Take turns with the writes that lock this key, and then run a statement that may wait.

        The lock lasts until the write ends. On SQLite, a write has the whole file anyway.
        """
        return self.rows(statement, **parameters)

    def steady_model(self, key: str, query: Query) -> list[Any]:
        """Read a model's row, and see to it that the rest of the model is read as of that row."""
        return self.rows(query[0], **query[1])

    @staticmethod
    @abstractmethod
    def explain(error: BaseException, wait: Wait) -> StorageError:
        """Word a driver's error."""

    def _run(self, text: str, parameters: Any = None) -> list[Any]:
        """A list of parameters runs it once for each."""
        if not self.through:
            return self._run_on_driver(text, parameters)
        try:
            options = {"no_parameters": parameters is None}
            result = self.through.exec_driver_sql(text, parameters, options)
        except sa.exc.DBAPIError as error:
            raise error.orig or error from None
        return list(map(tuple, result)) if result.returns_rows else []

    @abstractmethod
    def _run_on_driver(self, text: str, parameters: Any) -> list[Any]: ...


@lru_cache(maxsize=1024)
def compiled(statement: Any, database_kind: str) -> tuple[str, dict[str, Any]]:
    """A statement's SQL, and the values of the constants in it."""
    if isinstance(statement, str):
        statement = sa.text(statement)
    result = statement.compile(dialect=_compiler(database_kind))
    binds = getattr(result, "bind_names", {})  # DDL has none
    constants = {name: bind.value for bind, name in binds.items() if not bind.required}
    return str(result), constants


@cache
def _compiler(database_kind: str) -> sa.Dialect:
    """Spells statements with named parameters, whatever an application's engine would do."""
    if database_kind == "sqlite":
        return sa.make_url("sqlite://").get_dialect()(paramstyle="named")  # type: ignore[call-arg]
    return sa.make_url("postgresql+psycopg2://").get_dialect()()


def _named(names: Iterable[str], rows: Iterable[Sequence[Any]]) -> Iterator[Parameters]:
    return map(dict, map(partial(zip, list(names)), rows))


@cache
def _upsert_row(table: sa.Table, *given: str) -> sa.Executable:
    changes = {each.name: sql.excluded(each.name) for each in table.c if not each.primary_key}
    return sql.upsert(sa.insert(table).values({n: sa.bindparam(n) for n in given}), changes)


@cache
def _delete_row(table: sa.Table) -> sa.Executable:
    return sa.delete(table).where(*(each == sa.bindparam(each.name) for each in table.primary_key))


def in_transaction(driver: Any) -> bool:
    if hasattr(driver, "info"):  # either psycopg
        return bool(driver.info.transaction_status)
    is_asyncpg = hasattr(driver, "is_in_transaction")
    return bool(driver.is_in_transaction() if is_asyncpg else driver.in_transaction)


def commits_by_itself(driver: Any) -> bool:
    mode = getattr(driver, "autocommit", None)
    return mode if isinstance(mode, bool) else driver.isolation_level is None
