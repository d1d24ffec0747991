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
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, repeat
from tempfile import SpooledTemporaryFile
from typing import Any
from uuid import UUID

from nbstore.errors import ConflictError, InputError
from nbstore.ingestion.batches import write_temporary
from nbstore.ingestion.writer import Writer
from nbstore.plugin import Numeral, Row
from nbstore.plugin.readers import DeclaredKind
from nbstore.reading import Columns, ReadOptions, Source
from nbstore.reading.rows import Expected, Lookahead, column_key
from nbstore.reading.values import flatten, read_id, to_cell
from nbstore.storage.database import Database
from nbstore.storage.transaction import Transaction
from nbstore.tables import Table, catalog, keys
from nbstore.tables.catalog import Column
from nbstore.wording import listing, phrase, setting

_PAGE_ROWS = 2_000
_PAGE_BYTES = 2**20

_KINDS: dict[str, DeclaredKind] = {  # Integers may be codes, so their values decide.
    r"^bool": "category",
    r"char|text|clob|^string": "string",
    r"^(real|float|double|numeric|decimal|money)": "number",
}
_BINARY = ("blob", "bytea")
_WITH_ZONE = "timestamp with time zone"
_UUID = "char(32)"  # as Django and SQLAlchemy declare one in SQLite
_JSON = ("json", "jsonb")

Page = list[Sequence[Any]]
"""Some rows, column by column."""


class TableSource(Source):
    known_as: str

    def __init__(
        self,
        table: Table,
        writer: Writer,
        options: ReadOptions | None,
        stated: Columns | None = None,
    ) -> None:
        """`writer` is that of the model for which the rows are read."""
        super().__init__(table.name or "the query", None, options or ReadOptions())
        self._table, self.writer = table, writer
        writer.database.refuse_on_event_loop("a table")
        stated = Columns.stated(id=table.id) if table.id else stated or Columns()
        self._stated_id = stated.id_columns
        self._stored = Columns.from_json(writer.stored_settings().get("columns", {}))
        self._needs_ids = False
        self._file = SpooledTemporaryFile(_PAGE_BYTES)  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        self.take_snapshot()
        self.use_prefix(keys.split(self._own.path)[1] if self._own else "")

    # Querying

    def database(self) -> AbstractContextManager[Database]:
        return catalog.database_of(self._table, self.writer.database)

    def take_snapshot(self) -> None:
        self.followed = keys.followed_by(self.writer)
        """The model's tables, as they were just before the snapshot."""
        fault = f"{self._table.name} cannot be read", "mend it, or leave that out by a query"
        if self._table.sql:
            fault = "The query cannot be run", "give one SELECT, which only reads"
        with catalog.blaming(*fault), self.database() as db, db.transaction("tables") as tx:
            catalog.read_whole(tx, partial(self._read, tx, db))
        kinds = {each.name: kind for each in self.columns if (kind := _kind_of(each))}
        self.declare(kinds)
        self.announce(column.name for column in self.columns)
        self._has_good_ids = False

    def _read(self, tx: Transaction, database: Database) -> None:
        typed, sql = self._table.name, self._table.sql
        self._is_sqlite = not database.is_remote
        name = None if sql else catalog.require(tx, typed or "")
        self.name = str(name or self.name)
        self.plain_key = keys.plain_key(typed and self.name, sql, database, self.writer.database)
        self._own = keys.entry(self.followed, self.plain_key)
        self._last_sync = json.loads(self._own.options) if self._own else {}
        query, primary_key = self._table_query(tx, name) if name else (sql or "", [])
        self.columns, cursor = catalog.select(tx, query)
        self._names = [column_key(column.name) for column in self.columns]
        self._find_key(primary_key)
        # A table that format 2 followed keeps its ids as they were.
        dashes = self._last_sync.get("dashes", not self._own)
        self.for_next_sync = {"id": self.declared_id, "columns": self._names, "dashes": dashes}
        uuids = {_UUID: _with_dashes} if self._is_sqlite and dashes else {}
        self._key_spellings = {_WITH_ZONE: _in_utc, **uuids}
        self._keep(cursor)

    def _table_query(self, tx: Transaction, name: catalog.Name) -> tuple[str, list[str]]:
        key, _ = catalog.primary_key(tx, name)
        ids = {*map(column_key, key), *self._stated_id, *self._stored.id_columns}
        ids.update(self._last_sync.get("id", ()))
        # Bytes, such as a picture's, are nothing to count, and may be most of the table.
        wanted = [
            catalog.quote(column.name)
            for column in catalog.columns_of(tx, name)
            if column.type.lower() not in _BINARY or column_key(column.name) in ids
        ]
        order = f" ORDER BY {', '.join(map(catalog.quote, key))}" if key else ""
        return f"SELECT {', '.join(wanted) or 'NULL'} FROM {name.quoted}{order}", key

    def _find_key(self, primary_key: list[str]) -> None:
        names, earlier = self._names, tuple(self._last_sync.get("id", ()))
        earlier, stored = (
            each if set(each) <= set(names) else () for each in (earlier, self._stored.id_columns)
        )
        key = self._stated_id or earlier or tuple(map(column_key, primary_key)) or stored
        # The order in which the columns were first given stands.
        self.declared_id = next(each for each in (earlier, stored, key) if set(each) == set(key))
        for name in key:
            if name not in names:
                raise InputError(
                    f"{self.name} has no column {name!r}; its columns are {listing(names)}."
                )
            if names.count(name) > 1:
                raise InputError(f"{self.name} has two columns named {name!r}; rename one.")
        self._key = [names.index(name) for name in self.declared_id]

    def _keep(self, cursor: Any) -> None:
        content = hashlib.sha256(repr([self.columns, self.for_next_sync]).encode())
        self._file.seek(0)
        self._starts: dict[int, int] = {}
        """Where each page is in the file, by the number of its first row."""
        number = length = 1
        while rows := cursor.fetchmany(length):
            page = _pack(list(zip(*rows, strict=True)))
            content.update(page)
            self._starts[number] = self._file.tell()
            write_temporary(page, self._file)
            number += len(rows)
            length = 1 + min(2 * length, _PAGE_ROWS, _PAGE_BYTES * len(rows) // len(page))
        self.content = content.hexdigest()
        """Equal for equal rows."""

    def require_learned_columns(self) -> None:
        """Refuse to go on without a column that was learned, as its counts would be dropped."""
        learned = [*filter(None, (*self._stored.kinds, self._stored.weight))]
        # Format 2 did not list a source's columns. Those of the model's only table are evident.
        is_only_source = self._own and len(self.followed) == 1
        for name in self._last_sync.get("columns", learned if is_only_source else ()):
            is_gone = not any(_is_in(name, column) for column in self._names)
            if is_gone and any(_is_in(attribute, name) for attribute in learned):
                raise ConflictError(
                    f"{self.name} no longer has the column {name!r}, so nothing was changed; give"
                    " it that name again in a query, or give"
                    f" {setting('if_changed', 'replace')} to forget what was learned from it."
                )

    def _page(self, number: int) -> Page:
        self._file.seek(self._starts[number])
        page: Page = pickle.loads(pickle.load(self._file))
        return page

    # Ids

    def use_prefix(self, prefix: str) -> None:
        self.id_prefix, self.known_as = prefix, keys.with_prefix(self.plain_key, prefix)

    @property
    def key_columns(self) -> list[Column]:
        return [self.columns[position] for position in self._key]

    @property
    def label_type(self) -> str | None:
        """That of the model's column of labels, if these rows have it."""
        types = dict(zip(self._names, (column.type for column in self.columns), strict=True))
        return None if self._stored.tags else types.get(self._stored.label or "label")

    def key_values(self) -> Iterator[tuple[str | None, tuple[Any, ...]]]:
        """Each row's id, and the values that it is made of."""
        for page in map(self._page, self._starts):
            values = zip(*(page[position] for position in self._key), strict=True)
            yield from zip(self._ids(page), values, strict=True)

    def ids(self) -> Iterator[Sequence[str | None]]:
        """A page at a time."""
        return map(self._ids, map(self._page, self._starts))

    def _ids(self, page: Page) -> Sequence[str | None]:
        parts = [
            list(map(respell, page[position])) if respell else page[position]
            for position in self._key
            for respell in [self._key_spellings.get(self.columns[position].type.lower())]
        ]
        if not parts:
            return [None] * len(page[0])
        ids: Sequence[str | None]
        if len(parts) == 1 and set(map(type, parts[0])) == {int}:
            ids = list(map(str, parts[0]))
        else:
            ids = [read_id(list(map(_key_cell, values))) for values in zip(*parts, strict=True)]
        return [each and self.id_prefix + each for each in ids] if self.id_prefix else ids

    def require_ids(self) -> None:
        """From now on, refuse all of the rows unless each has an id of its own."""
        self._needs_ids = True
        if not self._key:
            raise InputError(
                f"{self.name} has no primary key; name the column that identifies its rows with"
                f" {_id_option()}."
            )

    def _check_ids(self, expected: Expected) -> None:
        """The rows of a join are let through for tags. Reading them refuses any that differ."""
        seen: set[int] = set()  # Hashes take a third of the memory.
        advice = f"name columns that identify each row with {_id_option()}"
        for ids in self.ids():
            if not all(ids):
                key = listing(self.declared_id)
                raise InputError(f"A row of {self.name} has no {key}, or a blank one; {advice}.")
            hashes = set(map(hash, ids))
            if not expected.tags and (len(hashes) < len(ids) or not seen.isdisjoint(hashes)):
                or_tags = f", or give {setting('tags', True)} if each has one of its labels"
                repeated = next(id for id in ids if hash(id) in seen or ids.count(id) > 1)
                raise InputError(
                    f"Two rows of {self.name} have the id {repeated!r}, once spaces around it are"
                    f" trimmed and accents composed; {advice}{or_tags * bool(expected.label)}."
                )
            seen |= hashes
        self._has_good_ids = True

    # Rows

    def rows(self, expected: Expected) -> Lookahead[Row]:
        if self._needs_ids and not self._has_good_ids:
            self._check_ids(expected)
        return Lookahead(self._rows(self._starts, expected))

    def preview(self, expected: Expected) -> Iterator[Row]:
        """From both ends, and the labelled rows first: a column may be newer than its table."""
        pages = [*self._starts]
        from_both_ends = [*chain.from_iterable(zip(pages, pages[::-1], strict=True))][: len(pages)]
        label = self._names.index(expected.label) if expected.label in self._names else None
        for wanted in (True, False):
            rows = self._rows(from_both_ends, expected)
            yield from (row for row in rows if (label is None or bool(row.cells[label])) is wanted)

    def _rows(self, pages: Iterable[int], expected: Expected) -> Iterator[Row]:
        names = tuple(column.name for column in self.columns)
        # A JSON column that was given a role is one cell. In others, each key is a column.
        stated = expected.names.difference(expected.inferred)
        nested = [
            position
            for position, column in enumerate(self.columns)
            if column.type.lower() in _JSON and column_key(column.name) not in stated
        ]
        for number in pages:
            ids = self._ids(page := self._page(number))
            places: Sequence[Any] = ids if all(ids) else range(number, number + len(ids))
            values = list(map(_as_declared, self.columns, page)) if self._is_sqlite else page
            cells = zip(*map(self._cells, range(len(names)), values), strict=True)
            rows = map(Row, places, repeat(names), cells, repeat(True), repeat(None), ids)
            objects = [(n, values[n]) for n in nested]
            yield from _with_keys_of(objects, rows, expected.names) if nested else rows

    def _cells(self, position: int, values: Sequence[Any]) -> Sequence[str]:
        types = set(map(type, values))
        if types == {str}:
            return values
        if types == {int}:
            return list(map(Numeral, values))
        if position in self._key:
            return list(map(_key_cell, values))
        if bytes in types:
            self.note(
                f"Left out the bytes in {self.columns[position].name!r}, as they are no text."
            )
        return list(map(_cell, values))

    def locate(self, place: int | str) -> str:
        return f"{self.name}, {'row' if isinstance(place, int) else 'id'} {place}"


def _is_in(attribute: str, column: str) -> bool:
    """Whether it is that column, or a key in its JSON."""
    return f"{attribute}.".startswith(f"{column}.")


def _id_option() -> str:
    return phrase(cli="--id-column", python="Table(..., id=...)")


def _pack(page: Page) -> bytes:
    pickler = pickle.Pickler(packed := io.BytesIO())
    pickler.fast = True  # Without its memo, equal rows always give equal bytes.
    pickler.dispatch_table = copyreg.dispatch_table | {memoryview: lambda v: (bytes, (bytes(v),))}
    pickler.dump(page)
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
    return list(map(_parsed, values)) if declared in _JSON else values


def _parsed(value: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _cell(value: Any) -> str:
    try:
        return to_cell(value)
    except InputError:  # It is a type of the database's own, such as an address or a range.
        return "" if isinstance(value, bytes | dict | list) else str(value)


def _in_utc(moment: Any) -> Any:
    """PostgreSQL gives it in the session's time zone, on which an id must not depend."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(moment)).astimezone(UTC)
    return moment


def _with_dashes(key: Any) -> Any:
    """So that a lesson with the row's UUID is the same record."""
    return UUID(key) if re.fullmatch("[0-9a-f]{32}", str(key)) else key


def _key_cell(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else _cell(value)


def _with_keys_of(
    objects: list[tuple[int, Sequence[Any]]], rows: Iterator[Row], asked: frozenset[str]
) -> Iterator[Row]:
    """Give each key of a JSON object a cell of its own, named as in `details.plan`."""
    for number, row in enumerate(rows):
        row.cells = cells = list(row.cells)
        for position, values in objects:
            if isinstance(values[number], dict | list):
                inner = flatten({row.names[position]: values[number]}, asked)
                cells[position] = inner.pop(row.names[position], "")
                cells += inner.values()
                row.names += tuple(inner)
        yield row
