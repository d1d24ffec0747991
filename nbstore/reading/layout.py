"""Where each role is found among a row's cells, and what the cells of its attributes hold."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, groupby, islice, repeat
from operator import attrgetter, getitem, not_
from typing import Any, Generic, TypeVar

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.plugin import Listed, Row
from nbstore.read_options import header_options, read_option, role_option
from nbstore.reading.columns import LABEL, Columns
from nbstore.reading.numbers import NumberColumn, shown_mark
from nbstore.reading.rows import CELLS, PLAIN, TOO_LONG, Expected, Lookahead, at, column_key, sample
from nbstore.reading.sources import Source
from nbstore.reading.values import Remembered, as_category, read_category, read_text
from nbstore.reading.wrong_files import check_layout
from nbstore.wording import listing, quote, setting

_REMEMBERED_CELLS = 100_000
_BLOCK_ROWS = 250
_BLOCK_CHARACTERS = 250_000

T = TypeVar("T")


class Layout:
    """Positions in the rows that have the same names as this one."""

    def __init__(self, source: Source, row: Row, columns: Columns) -> None:
        self.names = names = checked_names(source, row, columns)
        label = label_column(source, names, columns)
        roles = {label, *columns.id_columns, columns.weight}
        read = [name for name in names if name in roles or name in columns.attributes]
        if repeated := [name for name, times in Counter(read).items() if times > 1]:
            raise InputError(
                f"{source.name} has more than one column named {listing(repeated)}; rename them,"
                f" or give {' '.join(role_option('ignore', name) for name in repeated)}."
            )
        positions: dict[str | None, int] = {name: at for at, name in enumerate(names)}
        self.label, self.weight = positions.get(label), positions.get(columns.weight)
        self.ids = [positions[name] for name in columns.id_columns if name in positions]
        # Sorted, so that the order of a file's columns makes no difference.
        self.attributes = sorted(columns.attributes.keys() & names)
        self.positions = [positions[name] for name in self.attributes]
        known = columns.used | roles
        self.unknown = {at: name for at, name in enumerate(names) if name and name not in known}
        """The columns without a role."""


class RowReader(ABC, Generic[T]):
    """Reads the rows of one source, a block at a time and column by column.

    So a cell that its column has met before costs no step in Python. Rows of JSON may each have
    other names, hence layouts.
    """

    def __init__(self, source: Source, columns: Columns, expected: Expected) -> None:
        self.source = source
        self.columns = columns
        self._expected = expected
        self._rows = source.rows(expected)
        if columns.where and not expected.querying:
            self._rows = Lookahead(matching(source, self._rows, columns))
        self.position: int | None = None
        """That of the column that is being read, which an error will name."""
        self._block: list[Row] = []
        self._size = 0
        self._room = _REMEMBERED_CELLS // (len(columns.attributes) + 1)
        category = partial(Remembered, partial(read_category, columns.blanks), self._room)
        self._categories = defaultdict[str, Remembered](category)
        self._numbers: dict[str, NumberColumn] = {}
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._blocks())

    @abstractmethod
    def read(self, rows: list[Row], layout: Layout) -> list[T]:
        """What some rows of one layout become. An error need not say where it is."""

    def stand_in(self, row: Row) -> T | None:
        """What a skipped row becomes, if anything."""
        return None

    def _blocks(self) -> Iterator[list[T]]:
        self._require_columns()
        rest, length = iter(self._rows), 1
        while block := list(islice(rest, length)):
            self._block = block
            self._size = len("".join(map("".join, map(CELLS, block))))
            for _, alike in groupby(block, attrgetter("names")):
                rows = list(alike)
                yield self._read_or_skip(rows, self.layout(rows[0]))
            # The next is about as large as memory allows, if its rows are like these.
            fitting = _BLOCK_CHARACTERS // (self._size // length + len(block[0].cells) + 1)
            length = 1 + min(2 * length, fitting, _BLOCK_ROWS)

    def _read_or_skip(self, rows: list[Row], layout: Layout) -> list[T]:
        try:
            self.position = None
            return self.read(rows, layout)
        except InputError as error:
            if len(rows) == 1:
                where = self.source.locate(rows[0].place)
                if self.position is not None and rows[0].names is not PLAIN:
                    where += f", column {rows[0].names[self.position].strip()!r}"
                self.source.skip(at(where, error))
                return list(filter(None, [self.stand_in(rows[0])]))
        return [each for row in rows for each in self._read_or_skip([row], layout)]

    def coming(self) -> Iterator[Row]:
        """A sample of the rows from here on, which does not use them up."""
        with suppress(InputError):  # It is raised again when its turn comes.
            yield from sample(chain(self._block, self._rows.peek()))

    def _require_columns(self) -> None:
        """Refuse input whose first rows have no label, or nothing that the model reads."""
        source, columns = self.source, self.columns
        lacks_label, lacks_attribute = self._expected.label is not None, True
        seen: dict[str, None] = {}
        for row in self.coming():
            names = checked_names(source, row, columns)
            lacks_label &= row.label is None and not label_column(source, names, columns)
            lacks_attribute &= columns.attributes.keys().isdisjoint(names)
            if not lacks_label and not lacks_attribute:
                return
            seen |= dict.fromkeys(PLAIN if row.names is PLAIN else filter(None, names))
        if seen and lacks_label:
            check_layout(source.name, self.coming())
            raise _no_label(source, columns, seen)
        if seen and not columns.attributes:
            raise InputError(f"{source.name} has no label in any of its first rows; fill them in.")
        if PLAIN[0] in seen:
            raise InputError(
                f"{source.name} is plain text, but the model reads {listing(columns.attributes)};"
                " give a table with those columns."
            )
        if seen:
            raise InputError(
                f"{source.name} has the columns {listing(seen)}, but the model reads"
                f" {listing(columns.attributes)}; name its columns the same{_if_headless(source)}."
            )

    def values(self, rows: list[Row], layout: Layout) -> list[dict[str, str]]:
        """Each row's values by attribute, without the missing ones."""
        cells = list(zip(*map(CELLS, rows), strict=True))
        columns = []
        for name, self.position in zip(layout.attributes, layout.positions, strict=True):
            columns.append(self._read_column(name, cells[self.position]))
        self.position = None
        by_row = zip(*columns, strict=True) if columns else [()] * len(rows)
        values: list[Any] = list(map(dict, map(zip, repeat(layout.attributes), by_row)))
        for name, column in zip(layout.attributes, columns, strict=True):
            for lacking in () if all(column) else compress(values, map(not_, column)):
                del lacking[name]
        # Composing accents can make a text up to three times as long.
        sizes = map(len, map("".join, map(dict.values, values)))
        if 3 * self._size > limits.RECORD_CHARACTERS and max(sizes) > limits.RECORD_CHARACTERS:
            raise LimitError(TOO_LONG)
        return values

    def _read_column(self, name: str, cells: Sequence[str]) -> Sequence[str | None]:
        kind, blanks = self.columns.kinds[name], self.columns.blanks
        if kind == "text":
            joined, texts = "".join(cells), list(map(str.strip, cells))
            is_clean = joined.isascii() and "\0" not in joined and "\r" not in joined
            is_done = is_clean and blanks.isdisjoint(texts)  # As most blocks are.
            return texts if is_done else [read_text(blanks, cell) for cell in cells]
        if kind == "number":
            return self.numbers(name).read_all(cells)
        return list(map(getitem, repeat(self._categories[name]), cells))

    def numbers(self, name: str) -> NumberColumn:
        if name not in self._numbers:
            self._numbers[name] = NumberColumn(
                self.columns.blanks,
                self.source.options.decimal,
                self.source.usual_decimal,
                partial(self._decimal_mark, name),
                self._room,
            )
        return self._numbers[name]

    def _decimal_mark(self, name: str) -> str | None:
        """As the rest of the column shows it, or else the other number columns."""
        kinds = self.columns.attributes
        others = {other for other in kinds if kinds[other] == "number" and other != name}
        return (
            shown_mark(self.coming_cells({name}))
            or next((column.mark for column in self._numbers.values() if column.mark), None)
            or shown_mark(self.coming_cells(others))
        )

    def coming_cells(self, wanted: Collection[str]) -> Iterator[str]:
        for row in self.coming():
            yield from compress(row.cells, (column_key(name) in wanted for name in row.names))

    def layout(self, row: Row) -> Layout:
        if row.names not in self._layouts:
            if len(self._layouts) >= 100:
                self._layouts.clear()
            self._layouts[row.names] = Layout(self.source, row, self.columns)
        return self._layouts[row.names]


def matching(source: Source, rows: Iterable[Row], columns: Columns) -> Iterator[Row]:
    """The rows that `where` lets through. It passes all of a source that lacks its column."""
    coming, left_out = Lookahead(rows), 0

    def cells(row: Row) -> dict[str, str]:
        return dict(zip(columns.keys_of(row.names), row.cells, strict=False))

    def matches(name: str, cell: str) -> bool:
        items = (cell.parts if type(cell) is Listed else None) or [cell]
        return any(as_category(item) in columns.where[name] for item in items)

    names = [n for n in columns.where if any(n in cells(row) for row in sample(coming.peek()))]
    for row in coming:
        if not row.names or all(matches(name, cells(row).get(name, "")) for name in names):
            yield row
        else:
            left_out += 1
    if left_out:
        source.note(f"{setting('where')} left out {left_out:,} of the rows in {source.name}.")


def checked_names(source: Source, row: Row, columns: Columns) -> list[str]:
    """A row's names as the model knows them, if they are within the limits."""
    if len(row.names) > limits.ATTRIBUTES:
        raise too_wide(source.locate(row.place))
    if len(longest := max(row.names, key=len, default="")) > limits.NAME_CHARACTERS:
        raise LimitError(
            f"{source.locate(row.place)}: the column name {quote(longest)} is over"
            f" {limits.NAME_CHARACTERS} characters; use short names{_if_headless(source)}."
        )
    return columns.keys_of(row.names)


def label_column(source: Source, names: Collection[str], columns: Columns) -> str | None:
    if columns.label in names:
        return columns.label
    usual = (LABEL, source.declared_label)
    return next((name for name in usual if name in names and name not in columns.named), None)


def has_any_of(source: Source, columns: Columns) -> bool:
    """Whether a source's first rows have one of these attributes."""
    rows = sample(source.preview(columns.expected(labelled=source.options.label is None)))
    return any(columns.attributes.keys() & columns.keys_of(row.names) for row in rows)


def _no_label(source: Source, columns: Columns, names: Iterable[str]) -> InputError:
    for_all = read_option("label", "NAME")
    if PLAIN[0] in names:
        return InputError(
            f"{source.name} has no labels; give one for all of it with {for_all},"
            " or give a folder with a folder for each label."
        )
    return InputError(
        f"{source.name} has no label column {columns.label or LABEL!r}, only {listing(names)};"
        f" name one with {role_option('label')}, or give them all {for_all}{_if_headless(source)}."
    )


def too_wide(where: str) -> LimitError:
    return LimitError(
        f"{where}: there are over {limits.ATTRIBUTES:,} columns; leave some out, or join them"
        " into one text."
    )


def _if_headless(source: Source) -> str:
    return f"; if the first row is a record, give {header_options()}" * source.header_is_guessed
