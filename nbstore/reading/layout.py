"""Where each role is found among a row's cells, and what the cells of its attributes hold."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress
from operator import call, itemgetter
from typing import NamedTuple

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading.columns import LABEL, Columns
from nbstore.reading.numbers import NumberColumn, shown_mark
from nbstore.reading.options import header_options, read_option, role_option
from nbstore.reading.rows import PLAIN, Row, at, column_key, listing, quote, sample, too_long
from nbstore.reading.sources import Source
from nbstore.reading.values import ReadCell, Remembered, read_category, read_text

_REMEMBERED_CELLS = 200_000


class Layout(NamedTuple):
    """Positions in the rows that share one set of names."""

    attributes: list[str]
    positions: list[int]
    pick: Callable[[Sequence[str]], Sequence[str]]
    """Gives the cells at those positions, if they are several."""

    readers: list[ReadCell]
    label: int | None
    ids: list[int]
    weight: int | None

    unknown_columns: list[int]
    """The columns without a role."""


class RowReader:
    """Reads the cells of one source. Rows of JSON may each have other names, hence layouts."""

    def __init__(
        self, source: Source, columns: Columns, coming: Callable[[], Iterator[Row]]
    ) -> None:
        """`coming` gives the rows that are yet to be read, without using them up."""
        self.source = source
        self.columns = columns
        self.coming = coming
        self.id_columns = columns.id_columns
        self._current = Row(0)
        self._room = _REMEMBERED_CELLS // (len(columns.attributes) + 1)
        self._readers: dict[str, ReadCell] = {}
        self._numbers: dict[str, NumberColumn] = {}
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def require_columns(self, *, label: bool) -> None:
        """Refuse input whose first rows have no label, or nothing that the model reads."""
        source, columns = self.source, self.columns
        lacks_label, lacks_attribute = label, True
        seen: dict[str, None] = {}
        for row in sample(self.coming()):
            names = checked_names(source, row, columns)
            lacks_label &= row.label is None and not label_column(source, names, columns)
            lacks_attribute &= columns.attributes.keys().isdisjoint(names)
            if not lacks_label and not lacks_attribute:
                return
            seen |= dict.fromkeys(PLAIN if row.names is PLAIN else filter(None, names))
        if seen and lacks_label:
            raise no_label(source, columns, seen)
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

    def layout(self, row: Row) -> Layout:
        if (layout := self._layouts.get(row.names)) is None:
            if len(self._layouts) >= 100:
                self._layouts.clear()
            layout = self._layouts[row.names] = self._lay_out(row)
        return layout

    def values(self, row: Row, layout: Layout) -> dict[str, str]:
        """A cell that its column has seen before costs no Python call here."""
        self._current = row
        cells, positions = row.cells, layout.positions
        try:
            if len(positions) == 1:
                value = layout.readers[0](cells[positions[0]]) or ""
                values, size = {layout.attributes[0]: value} if value else {}, len(value)
            else:
                read = list(map(call, layout.readers, layout.pick(cells)))
                values = dict(compress(zip(layout.attributes, read), read))  # type: ignore[arg-type]  # noqa: B905
                size = len("".join(values.values()))
        except InputError:
            for position, reader in zip(positions, layout.readers, strict=True):
                try:
                    reader(cells[position])
                except InputError as error:
                    raise self.blame(row, position, error) from None
            raise
        if size > limits.RECORD_CHARACTERS:
            raise too_long(self.source.locate(row.place))
        return values

    def blame(self, row: Row, position: int | None, error: InputError) -> InputError:
        """The error, naming the cell."""
        where = self.source.locate(row.place)
        if position is not None and row.names is not PLAIN:
            where += f", column {row.names[position].strip()!r}"
        return at(where, error)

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
        return (
            shown_mark(self._coming_cells({name}))
            or next((column.mark for column in self._numbers.values() if column.mark), None)
            or shown_mark(self._coming_cells(self._numbers.keys() - {name}))
        )

    def _coming_cells(self, wanted: Collection[str]) -> Iterator[str]:
        for row in sample(chain([self._current], self.coming())):
            yield from compress(row.cells, (column_key(name) in wanted for name in row.names))

    def _lay_out(self, row: Row) -> Layout:
        columns = self.columns
        names = checked_names(self.source, row, columns)
        label = label_column(self.source, names, columns)
        roles = {label, *self.id_columns, columns.weight}
        positions: dict[str | None, int] = {}
        unknown_columns = []
        for position, name in enumerate(names):
            if name in roles or name in columns.attributes:
                if positions.setdefault(name, position) != position:
                    raise InputError(
                        f"{self.source.name} has two columns named {name!r}; rename one, or leave"
                        f" both out with {role_option('ignore', name)}."
                    )
            elif name and name not in columns.named:
                unknown_columns.append(position)
        # Sorted, so that the order of a file's columns makes no difference.
        attributes = sorted(columns.attributes.keys() & names)
        places = [positions[name] for name in attributes]
        return Layout(
            attributes,
            places,
            itemgetter(*places) if places else itemgetter(slice(0)),
            list(map(self._reader, attributes)),
            positions.get(label),
            [positions[name] for name in self.id_columns if name in positions],
            positions.get(columns.weight),
            unknown_columns,
        )

    def _reader(self, name: str) -> ReadCell:
        kind, blanks = self.columns.kinds[name], self.columns.blanks
        if kind == "text":
            return partial(read_text, blanks)
        if kind == "number":
            return self.numbers(name).__getitem__
        if name not in self._readers:
            self._readers[name] = Remembered(partial(read_category, blanks), self._room).__getitem__
        return self._readers[name]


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


def no_label(source: Source, columns: Columns, names: Iterable[str]) -> InputError:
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
    return (
        f"; if the first row is a record, give {header_options()}"
        if source.header_is_guessed
        else ""
    )
