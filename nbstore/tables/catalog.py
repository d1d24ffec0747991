"""Finds an application's tables by name, and asks the database what their columns are.

No name that a user typed gets into SQL, but for that of a new table, which is quoted.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from nbstore.errors import BusyError, InputError, NotFoundError, StorageError
from nbstore.storage.database import Database
from nbstore.storage.transaction import Transaction
from nbstore.tables import Table
from nbstore.wording import listing

_PART = r'"(?:[^"]|"")+"|[^."]+'

_POSTGRESQL_TABLES = """
    SELECT nspname, relname, pg_table_is_visible(t.oid)
    FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
      AND nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 1, 2"""
_POSTGRESQL_TYPE = "SELECT format_type(oid, -1), typtype = 'e' FROM pg_type WHERE oid = :oid"
_POSTGRESQL_REFERRERS = """
    SELECT CAST(CAST(conrelid AS regclass) AS text) FROM pg_constraint
    WHERE confrelid = to_regclass(:table)"""
# The tables in use whose files are not those that the statement's snapshot knows.
_POSTGRESQL_REWRITTEN = """
    SELECT 1 FROM pg_locks LEFT JOIN pg_class t ON t.oid = relation
    WHERE pid = pg_backend_pid() AND relfilenode IS DISTINCT FROM 0
      AND pg_relation_filenode(relation) <> coalesce(relfilenode, 0)"""
_SQLITE_REFERRERS = """
    SELECT t.name FROM {}.sqlite_master t, pragma_foreign_key_list(t.name, :schema) k
    WHERE k."table" = :table COLLATE NOCASE"""
_SQLITE_COLUMNS = "SELECT name, type FROM pragma_table_xinfo(:table, :schema) WHERE hidden != 1"


class Name(NamedTuple):
    schema: str | None
    table: str

    @property
    def quoted(self) -> str:
        return ".".join(map(quote, filter(None, self)))

    def __str__(self) -> str:
        is_usual = self.schema in (None, "main", "public")
        return self.table if is_usual else f"{self.schema}.{self.table}"


class Column(NamedTuple):
    name: str
    type: str
    """As the database spells it. In SQLite an expression has none."""
    is_enum: bool = False


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def database_of(table: Table, models: Database) -> AbstractContextManager[Database]:
    """The table's database, given that of the models."""
    if table.source is None:
        return nullcontext(models)
    database = Database(table.source, models.timeout)
    database.refuse_on_event_loop("a table")
    return closing(database)


@contextmanager
def blaming(problem: str, advice: str) -> Iterator[None]:
    """Reword what is the fault of a statement or a value, and not of the database or the role."""
    try:
        yield
    except StorageError as error:
        cause = error.__cause__
        reason = str(cause).partition("\n")[0].rstrip(".")[:200]
        if reason.startswith("Could not decode"):  # SQLite stores any bytes as text
            problem, advice = "A text is not UTF-8", "mend that row, or leave it out by a query"
        elif not _is_fault_of_statement(cause):
            raise
        raise InputError(f"{problem} ({reason}); {advice}.") from error


def _is_fault_of_statement(error: BaseException | None) -> bool:
    if code := str(getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""):
        return code.startswith(("0A", "21", "22", "25006", "2B", "3F", "42")) and code != "42501"
    # The driver itself refuses two statements, or a value that Python has no form for.
    is_drivers = type(error).__name__ in ("ProgrammingError", "Warning", "DataError")
    return is_drivers or getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"


def address(database: Database) -> str:
    """Where a database is, whoever connects to it and from whichever folder."""
    if not database.is_remote:
        name = database.name
        return name if name == ":memory:" else str(Path(name).expanduser().resolve())
    server, slash, rest = database.name.partition("://")[2].rpartition("@")[2].partition("/")
    server = re.sub(r"^(127\.0\.0\.1|\[::1\])(?=:|$)", "localhost", server.lower())
    return f"postgresql://{server.removesuffix(':5432')}{slash}{rest}"


def parse(typed: str) -> Name:
    """Reads `tickets`, `Old Tickets`, `support.tickets` and `"my.schema"."Tickets"`."""
    if not (match := re.fullmatch(rf"(?:({_PART})\.)?({_PART})", typed)):
        return Name(None, typed)
    schema, table = (
        part[1:-1].replace('""', '"') if part and part[0] == '"' else part
        for part in match.groups()
    )
    return Name(schema, table)


def find(tx: Transaction, typed: str) -> Name | None:
    """The table or view that is meant. Letter case matters only where it tells two apart."""
    tables = list(_tables(tx))
    for fold in (str, str.casefold):
        for schema, table in (Name(None, typed), parse(typed)):
            found = [
                name
                for name, is_visible in tables
                if fold(name.table) == fold(table)
                and (fold(name.schema or "") == fold(schema) if schema else is_visible)
            ]
            if len(found) == 1:
                return found[0]
    return None


def require(tx: Transaction, typed: str) -> Name:
    if name := find(tx, typed):
        return name
    theirs = (str(name) for name, _ in _tables(tx) if not name.table.startswith(("nb_", "sqlite_")))
    raise NotFoundError(
        f"There is no table {typed!r} in {tx.wait.database}; its tables are {listing(theirs)}."
    )


def _tables(tx: Transaction) -> Iterator[tuple[Name, bool]]:
    """Each table and view, and whether its name alone finds it."""
    if tx.dialect.name == "postgresql":
        yield from ((Name(*row[:2]), row[2]) for row in tx.rows(_POSTGRESQL_TABLES))
        return
    seen = set()
    for (schema,) in tx.rows("SELECT name FROM pragma_database_list ORDER BY name != 'temp', seq"):
        query = f"SELECT name FROM {quote(schema)}.sqlite_master WHERE type IN ('table', 'view')"
        for (table,) in tx.cursor(query).fetchall():
            yield Name(schema, table), table not in seen
            seen.add(table)


def read_whole(tx: Transaction, read: Callable[[], None]) -> None:
    """Call `read` until it has seen rows that were really committed.

    PostgreSQL shows a table as empty to a snapshot from before it was truncated, altered or swapped
    for another. The locks of the first attempt are kept, so the second is safe from that, unless
    the application's transaction has one snapshot for all of its statements.
    """
    for _ in range(3):
        rewritten = tx.cursor(_POSTGRESQL_REWRITTEN) if tx.is_remote else None
        read()
        if not (rewritten and rewritten.fetchall()):
            return
    raise BusyError(
        f"A table in {tx.wait.database} was rewritten after your transaction began, which cannot"
        " see its rows; try again in a new transaction."
    )


def primary_key(tx: Transaction, name: Name) -> tuple[list[str], str]:
    """Its columns, and the name of the constraint."""
    key = sa.inspect(tx.connection).get_pk_constraint(name.table, name.schema)
    return key["constrained_columns"], key["name"] or ""


def referrers(tx: Transaction, name: Name) -> list[str]:
    """The tables that have a foreign key to this one."""
    if tx.dialect.name == "postgresql":
        return [table for (table,) in tx.rows(_POSTGRESQL_REFERRERS, table=name.quoted)]
    query = _SQLITE_REFERRERS.format(quote(name.schema or "main"))
    return [table for (table,) in tx.cursor(query, name._asdict())]


def columns_of(tx: Transaction, name: Name) -> list[Column]:
    if tx.dialect.name == "postgresql":
        columns, cursor = select(tx, f"SELECT * FROM {name.quoted} LIMIT 0")
        cursor.close()  # or the table could not be dropped
        return columns
    return [Column(*row) for row in tx.rows(_SQLITE_COLUMNS, **name._asdict())]


def select(tx: Transaction, query: str) -> tuple[list[Column], Any]:
    """A query's columns, and a cursor for its rows. Anything but one SELECT is an error."""
    if tx.dialect.name == "sqlite":
        # It declares the types of a view's columns, not a query's. A temporary one changes no file.
        tx.rows("PRAGMA query_only = OFF")
        try:
            tx.cursor(f"CREATE TEMP VIEW nb_query AS {query}")
            types = [column.type for column in columns_of(tx, Name("temp", "nb_query"))]
        finally:
            tx.script("DROP VIEW IF EXISTS temp.nb_query", "PRAGMA query_only = ON")
        cursor = tx.cursor(query)
        return list(map(Column, (each[0] for each in cursor.description), types)), cursor
    cursor = tx.cursor(query)
    if cursor.description is None:  # psycopg2 knows it only after a fetch
        cursor.fetchmany(0)
    described = [(each[0], each[1]) for each in cursor.description or ()]
    by_oid = {oid: tx.rows(_POSTGRESQL_TYPE, oid=oid)[0] for oid in {oid for _, oid in described}}
    return [Column(name, *by_oid[oid]) for name, oid in described], cursor
