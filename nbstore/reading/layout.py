"""Where each role is found among a row's cells."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading import cells
from nbstore.reading.columns import LABEL, Columns
from nbstore.reading.numbers import NumberColumn, shown_mark
from nbstore.reading.rows import PLAIN, Row, fold, listing, quote, sample, too_long
from nbstore.reading.sources import Source
from nbstore.records import TEXT


class Layout(NamedTuple):
    """Positions in the rows that share one set of names."""

    attributes: list[tuple[str, int, cells.Reader]]
    label: int | None
    id: int | None
    weight: int | None

    unknown_columns: list[int]
    """The columns without a role."""


def column_names(names: tuple[str, ...], columns: Columns) -> list[str]:
    """A row's names as the model knows them."""
    if names is PLAIN:
        return [columns.text_attribute or TEXT]
    return [fold(name) for name in names]


def label_column(names: Collection[str], columns: Columns) -> str | None:
    if columns.label in names:
        return columns.label
    return LABEL if LABEL in names and LABEL not in columns.named else None


def check_names(source: Source, row: Row) -> None:
    if len(row.names) > limits.ATTRIBUTES:
        raise too_wide(source.locate(row))
    if len(longest := max(row.names, key=len, default="")) > limits.NAME_CHARACTERS:
        raise LimitError(
            f"{source.locate(row)}: the column name {quote(longest)} is over"
            f" {limits.NAME_CHARACTERS} characters; start the table with a row of short names."
        )


def too_wide(where: str) -> LimitError:
    return LimitError(
        f"{where}: there are over {limits.ATTRIBUTES:,} columns; leave some out, or join them"
        " into one text."
    )


def require_columns(source: Source, rows: Iterable[Row], columns: Columns, labelled: bool) -> None:
    """Refuse input whose first rows have no label, or nothing that the model reads."""
    needs_label = labelled and source.options.label is None
    needs_attribute = True
    seen: dict[str, None] = {}
    plain = False
    for row in sample(rows):
        check_names(source, row)
        names = column_names(row.names, columns)
        needs_label = needs_label and row.label is None and not label_column(names, columns)
        needs_attribute = needs_attribute and columns.attributes.keys().isdisjoint(names)
        if not needs_label and not needs_attribute:
            return
        plain = row.names is PLAIN
        seen.update(dict.fromkeys(filter(None, names)))
    if seen and needs_label:
        raise no_label(source, columns, None if plain else seen)
    if seen and plain:
        raise InputError(
            f"{source.name} is plain text, but the model reads {listing(columns.attributes)};"
            " give a table with those columns."
        )
    if seen:
        raise InputError(
            f"{source.name} has the columns {listing(seen)}, but the model reads"
            f" {listing(columns.attributes)}; name its columns the same in the first row."
        )


def has_any_of(source: Source, columns: Columns) -> bool:
    """Whether a source's first rows have one of these attributes."""
    rows = sample(source.preview(columns.expected(labelled=source.options.label is None)))
    return any(columns.attributes.keys() & column_names(row.names, columns) for row in rows)


def no_label(source: Source, columns: Columns, names: Iterable[str] | None) -> InputError:
    if names is None:
        return InputError(
            f"{source.name} has no labels; give one for all of it with --label NAME,"
            " or give a folder with a folder for each label."
        )
    return InputError(
        f"{source.name} has no label column {columns.label or LABEL!r}, only {listing(names)};"
        " name one in the first row or with --label-column, or give them all --label NAME."
    )


class RowReader:
    """Reads the cells of one source. Rows of JSON may each have other names, hence layouts."""

    def __init__(
        self,
        source: Source,
        columns: Columns,
        coming: Callable[[], Iterator[Row]],
        id_column: str | None,
        numerals: Mapping[str, Collection[str]],
    ) -> None:
        self._source = source
        self._columns = columns
        self._coming = coming
        self._id_column = id_column
        self._numerals = numerals
        self._current: list[Row] = []
        self._readers: dict[str, cells.Reader] = {}
        self._numbers: dict[str, NumberColumn] = {}
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def layout(self, row: Row) -> Layout:
        if (layout := self._layouts.get(row.names)) is None:
            if len(self._layouts) >= 100:
                self._layouts.clear()
            layout = self._layouts[row.names] = self._lay_out(row)
        return layout

    def values(self, row: Row, layout: Layout) -> dict[str, str]:
        self._current = [row]
        values = {}
        row_cells = row.cells
        size = 0
        for name, position, read in layout.attributes:
            try:
                value = read(row_cells[position])
            except InputError as error:
                raise self.blame(row, position, error) from None
            if value is not None:
                values[name] = value
                size += len(value)
        if size > limits.RECORD_CHARACTERS:
            raise too_long(self._source.locate(row))
        return values

    def blame(self, row: Row, position: int | None, error: InputError) -> InputError:
        """The error, naming the cell."""
        where = self._source.locate(row)
        if position is not None and row.names is not PLAIN:
            where += f", column {row.names[position].strip()!r}"
        return cells.at(where, error)

    def numbers(self, name: str, row: Row) -> NumberColumn:
        if name not in self._numbers:
            self._numbers[name] = NumberColumn(
                self._columns.blanks,
                self._source.options.decimal,
                row.usual_decimal,
                partial(self._decimal_mark, name),
            )
        return self._numbers[name]

    def _decimal_mark(self, name: str) -> str | None:
        """As the rest of the column shows it, or else the other number columns."""
        return (
            shown_mark(self._coming_cells({name}))
            or next((column.mark for column in self._numbers.values() if column.mark), None)
            or shown_mark(self._coming_cells(self._numbers.keys() - {name}))
        )

    def _coming_cells(self, wanted: Collection[str]) -> Iterator[str]:
        for row in sample(chain(self._current, self._coming())):
            for name, cell in zip(row.names, row.cells, strict=True):
                if fold(name) in wanted:
                    yield cell

    def _lay_out(self, row: Row) -> Layout:
        check_names(self._source, row)
        columns = self._columns
        names = column_names(row.names, columns)
        label = label_column(names, columns)
        roles = {label, self._id_column, columns.weight}
        positions: dict[str | None, int] = {}
        unknown_columns = []
        for position, name in enumerate(names):
            if name in roles or name in columns.attributes:
                if positions.setdefault(name, position) != position:
                    raise InputError(
                        f"{self._source.name} has two columns named {name!r}; rename one."
                    )
            elif name and name not in columns.named and name != LABEL:
                unknown_columns.append(position)
        return Layout(
            # Sorted, so that the order of a file's columns makes no difference.
            [
                (name, positions[name], self._reader(name, row))
                for name in sorted(columns.attributes.keys() & names)
            ],
            positions.get(label),
            positions.get(self._id_column),
            positions.get(columns.weight),
            unknown_columns,
        )

    def _reader(self, name: str, row: Row) -> cells.Reader:
        if name not in self._readers:
            self._readers[name] = self._new_reader(name, row)
        return self._readers[name]

    def _new_reader(self, name: str, row: Row) -> cells.Reader:
        kind, blanks = self._columns.kinds[name], self._columns.blanks
        if kind == "text":
            return partial(cells.read_text, blanks)
        if kind == "number":
            return self.numbers(name, row).read
        read: cells.Reader = partial(cells.read_category, blanks)
        if name in self._numerals:
            read = cells.watch_numerals(read, name, self._numerals[name])
        return cells.Remembered(read).__getitem__
