"""The rows of a table or a query, as one snapshot showed them.

They wait in a temporary file. So the snapshot is short, and the same database, even through the
same connection, can be written while they are read.
"""

import copyreg
import hashlib
import io
import json
import pickle
import re
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import chain, repeat
from tempfile import SpooledTemporaryFile
from typing import Any

from nbstore.errors import InputError, StorageError
from nbstore.ingestion.batches import write_temporary
from nbstore.reading import Columns, ReadOptions, Source
from nbstore.reading.rows import Expected, Lookahead, Row, column_key, listing
from nbstore.reading.sources import DeclaredKind
from nbstore.reading.values import flatten, read_id, to_cell
from nbstore.storage.database import Database
from nbstore.storage.transaction import Transaction
from nbstore.tables import Table, catalog
from nbstore.tables.catalog import Column
from nbstore.text import digest
from nbstore.wording import phrase

_PAGE_ROWS = 2_000
_PAGE_BYTES = 2**20

_KINDS: dict[str, DeclaredKind] = {  # Integers may be codes, so their values decide.
    r"^bool": "category",
    r"char|text|clob|^string": "string",
    r"^(real|float|double|numeric|decimal|money)": "number",
}
_BINARY = ("blob", "bytea")

Page = list[Sequence[Any]]
"""Some rows, column by column."""


class TableSource(Source):
    def __init__(
        self,
        table: Table,
        models: Database,
        options: ReadOptions | None,
        stated: Columns | None = None,
        stored: Columns | None = None,
    ) -> None:
        super().__init__(table.name or "the query", None, options or ReadOptions())
        self._table, self._models = table, models
        self._stated_id = (
            Columns.stated(id=table.id) if table.id else stated or Columns()
        ).id_columns
        self._stored_id = (stored or Columns()).id_columns
        self.id_prefix = ""
        self.needs_ids = False
        """Whether to refuse all of the rows, unless each has an id of its own."""
        self._file = SpooledTemporaryFile(_PAGE_BYTES)  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        self.take_snapshot()

    # Querying

    def database(self) -> AbstractContextManager[Database]:
        return catalog.database_of(self._table, self._models)

    def take_snapshot(self) -> None:
        table = self._table
        with self.database() as database:
            self._is_sqlite = not database.is_remote
            try:
                with database.read_tables() as tx:
                    query, primary_key = (table.sql, []) if table.sql else self._table_query(tx)
                    self.columns, cursor = catalog.select(tx, query)
                    self._find_key(primary_key)
                    self._keep(cursor)
            except StorageError as error:
                if not (table.sql and _is_fault_of_query(error.__cause__)):
                    raise
                reason = str(error.__cause__).partition("\n")[0].rstrip(".")
                raise InputError(
                    f"The query cannot be run ({reason}); give one SELECT, which only reads."
                ) from error
            self.known_as = known_as(
                self.name if table.name else None, table, database, self._models
            )
        self.declare({each.name: kind for each in self.columns if (kind := _kind_of(each))})
        self._has_good_ids = False
        if self.options.on_header:
            self.options.on_header([column.name for column in self.columns])

    def _table_query(self, tx: Transaction) -> tuple[str, list[str]]:
        name = catalog.require(tx, self._table.name or "")
        self.name = str(name)
        key, _ = catalog.primary_key(tx, name)
        ids = {*map(column_key, key), *self._stated_id, *self._stored_id}
        # Bytes, such as a picture's, are nothing to count, and may be most of the table.
        wanted = [
            catalog.quote(column.name)
            for column in catalog.columns_of(tx, name)
            if column.type.lower() not in _BINARY or column_key(column.name) in ids
        ]
        order = f" ORDER BY {', '.join(map(catalog.quote, key))}" if key else ""
        return f"SELECT {', '.join(wanted) or 'NULL'} FROM {name.quoted}{order}", key

    def _find_key(self, primary_key: list[str]) -> None:
        names = [column_key(column.name) for column in self.columns]
        stored = self._stored_id if set(self._stored_id) <= set(names) else ()
        key = self._stated_id or tuple(map(column_key, primary_key)) or stored
        self.declared_id = stored if set(stored) == set(key) else key  # The first order stands.
        for name in key:
            if name not in names:
                raise InputError(
                    f"{self.name} has no column {name!r}; its columns are {listing(names)}."
                )
            if names.count(name) > 1:
                raise InputError(f"{self.name} has two columns named {name!r}; rename one.")
        self._key = [names.index(name) for name in self.declared_id]

    def _keep(self, cursor: Any) -> None:
        content = hashlib.sha256(repr([self.columns, self._key]).encode())
        self._file.seek(0)
        self._starts: list[int] = []
        length = 1
        while rows := cursor.fetchmany(length):
            page = _pack(rows)
            content.update(page)
            self._starts.append(self._file.tell())
            write_temporary(page, self._file)
            length = 1 + min(2 * length, _PAGE_ROWS, _PAGE_BYTES * len(rows) // len(page))
        self.content = content.hexdigest()
        """Equal for equal rows."""

    def _pages(self) -> Iterator[Page]:
        for start in self._starts:
            self._file.seek(start)
            yield list(zip(*pickle.loads(pickle.load(self._file)), strict=True))

    # Ids

    @property
    def key_columns(self) -> list[Column]:
        return [self.columns[position] for position in self._key]

    def keys(self) -> Iterator[tuple[str | None, tuple[Any, ...]]]:
        """Each row's id, and the values that it is made of."""
        for page in self._pages():
            values = zip(*(page[position] for position in self._key), strict=True)
            yield from zip(self._ids(page), values, strict=True)

    def ids(self) -> Iterator[Sequence[str | None]]:
        """A page at a time."""
        return map(self._ids, self._pages())

    def _ids(self, page: Page) -> Sequence[str | None]:
        parts = [page[position] for position in self._key]
        if not parts:
            return [None] * len(page[0])
        ids: Sequence[str | None]
        if len(parts) == 1 and set(map(type, parts[0])) == {int}:
            ids = list(map(str, parts[0]))
        else:
            ids = [read_id(list(map(_key_cell, values))) for values in zip(*parts, strict=True)]
        return [each and self.id_prefix + each for each in ids] if self.id_prefix else ids

    def require_key(self) -> None:
        if not self._key:
            raise InputError(
                f"{self.name} has no primary key; name the column that identifies its rows with"
                f" {_id_option()}."
            )

    def _check_ids(self) -> None:
        self.require_key()
        seen: set[int] = set()  # Hashes take a third of the memory.
        advice = f"name columns that identify each row with {_id_option()}"
        for id in chain.from_iterable(self.ids()):
            if id is None:
                raise InputError(
                    f"A row of {self.name} has no {listing(self.declared_id)}; {advice}."
                )
            if hash(id) in seen:
                raise InputError(f"Two rows of {self.name} have the id {id!r}; {advice}.")
            seen.add(hash(id))
        self._has_good_ids = True

    # Rows

    def rows(self, expected: Expected) -> Lookahead[Row]:
        if self.needs_ids and not self._has_good_ids:
            self._check_ids()
        return Lookahead(self.preview(expected))

    def preview(self, expected: Expected) -> Iterator[Row]:
        names, number = tuple(column.name for column in self.columns), 1
        # A JSON column that has a role of its own is one cell. In others, each key is a column.
        nested = {
            position
            for position, column in enumerate(self.columns)
            if column.type.lower() in ("json", "jsonb")
            and column_key(column.name) not in expected.names
        }
        for page in self._pages():
            ids = self._ids(page)
            places: list[int | str] = [id or row for row, id in enumerate(ids, number)]
            number += len(ids)
            values = list(map(_as_declared, self.columns, page)) if self._is_sqlite else page
            cells = zip(*map(self._cells, range(len(names)), values), strict=True)
            rows = map(Row, places, repeat(names), cells, repeat(True), repeat(None), ids)
            objects = [(position, values[position]) for position in sorted(nested)]
            yield from _with_keys_of(objects, rows) if nested else rows

    def _cells(self, position: int, values: Sequence[Any]) -> Sequence[str]:
        types = set(map(type, values))
        if types == {str}:
            return values
        if position in self._key:
            return list(map(_key_cell, values))
        if bytes in types:
            self.note(
                f"Left out the bytes in {self.columns[position].name!r}, as they are no text."
            )
        return list(map(_cell, values))

    def locate(self, place: int | str) -> str:
        return f"{self.name}, {'row' if isinstance(place, int) else 'id'} {place}"


def known_as(name: str | None, table: Table, database: Database, models: Database) -> str:
    """How the ledger names a table or a query."""
    what = f"table {name}"
    if name is None:
        query = " ".join((table.sql or "").split()).rstrip("; ")
        what = f"query {query if len(query) <= 200 else f'{query[:180]}… {digest(query)[:16]}'}"
    address = catalog.address(database)
    return what if address == catalog.address(models) else f"{what} in {address}"


def _id_option() -> str:
    return phrase(cli="--id-column", python="Table(..., id=...)")


def _is_fault_of_query(error: BaseException | None) -> bool:
    """Rather than of the database, the connection or the role's rights."""
    if code := getattr(error, "sqlstate", None) or getattr(error, "pgcode", None):
        return f"{code}".startswith(("0A", "21", "22", "25006", "42")) and code != "42501"
    is_misuse = type(error).__name__ in ("ProgrammingError", "Warning")  # such as two statements
    return is_misuse or getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"


def _pack(rows: list[Any]) -> bytes:
    pickler = pickle.Pickler(packed := io.BytesIO())
    pickler.fast = True  # Without its memo, equal rows always give equal bytes.
    pickler.dispatch_table = copyreg.dispatch_table | {memoryview: lambda v: (bytes, (bytes(v),))}
    pickler.dump(rows)
    return packed.getvalue()


def _close(file: Any) -> None:
    with suppress(OSError):  # closing repeats a failed write, which has been reported
        file.close()


# Values


def _kind_of(column: Column) -> DeclaredKind | None:
    if column.is_enum:
        return "category"
    return next((kind for name, kind in _KINDS.items() if re.search(name, column.type, re.I)), None)


def _as_declared(column: Column, values: Sequence[Any]) -> Sequence[Any]:
    """SQLite keeps booleans as numbers, and JSON as text."""
    declared = column.type.lower()
    if declared in ("bool", "boolean"):
        return [bool(value) if value in (0, 1) else value for value in values]
    return list(map(_parsed, values)) if declared in ("json", "jsonb") else values


def _parsed(value: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _cell(value: Any) -> str:
    try:
        return to_cell(value)
    except InputError:  # It is a type of the database's own, such as an address or a range.
        return "" if isinstance(value, bytes | dict | list) else str(value)


def _key_cell(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else _cell(value)


def _with_keys_of(objects: list[tuple[int, Sequence[Any]]], rows: Iterator[Row]) -> Iterator[Row]:
    """Give each key of a JSON object a cell of its own, named as in `details.plan`."""
    for number, row in enumerate(rows):
        row.cells = cells = list(row.cells)
        for position, values in objects:
            if isinstance(values[number], dict):
                inner = flatten({row.names[position]: values[number]})
                cells[position] = ""
                cells += inner.values()
                row.names += tuple(inner)
        yield row
