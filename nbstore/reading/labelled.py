"""Records to learn from."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial

from nbstore import limits
from nbstore.errors import InputError
from nbstore.numerals import as_whole
from nbstore.reading import cells
from nbstore.reading.columns import Columns
from nbstore.reading.labels import LabelColumn
from nbstore.reading.layout import Layout, RowReader, require_columns
from nbstore.reading.memory import MemorySource
from nbstore.reading.numbers import NO_NUMBER
from nbstore.reading.rows import PLAIN, Row, sample
from nbstore.reading.sources import Source
from nbstore.records import Record
from nbstore.text import clean, clean_name


def read_records(
    source: Source, columns: Columns, *, known_values: Mapping[str, Collection[str]] = {}
) -> Iterator[Record]:
    """A record for each row. One without a label has no values either.

    `known_values` are the values that the model already holds for `columns.numerals`.
    """
    expected = columns.expected(labelled=source.options.label is None)
    if isinstance(source, MemorySource):
        coming = partial(source.preview, expected)
        require_columns(source, coming(), columns, labelled=True)
        yield from _from_memory(source, columns, _Records(source, columns, coming, known_values))
    else:
        rows = source.rows(expected)
        require_columns(source, rows.peek(), columns, labelled=True)
        yield from map(_Records(source, columns, rows.peek, known_values).record, rows)


def _from_memory(source: MemorySource, columns: Columns, records: "_Records") -> Iterator[Record]:
    """A short cut for a plain text under a label seen before, which is most items."""
    attribute, blanks, labels = columns.text_attribute, columns.blanks, records.labels
    longest = limits.RECORD_CHARACTERS
    for position, item in source.items:
        if type(item) is tuple and len(item) == 2 and attribute:
            text, label = item
            if type(text) is str and type(label) is str and (label := labels.get(label)):
                text = clean(text).strip()
                if "\r" not in text and len(text) <= longest and text not in blanks:
                    yield Record({attribute: text}, label)
                    continue
        yield records.record(source.row(position, item))


class _Records:
    def __init__(
        self,
        source: Source,
        columns: Columns,
        coming: Callable[[], Iterator[Row]],
        known_values: Mapping[str, Collection[str]],
    ) -> None:
        numerals = {name: known_values.get(name, ()) for name in columns.numerals}
        self.labels = cells.Remembered(partial(cells.read_name, columns.blanks, "label"))
        """For those that come beside a row's cells, and are taken as they are written."""
        self._label_column = LabelColumn(columns.blanks, self._coming_labels)
        self._label_cells = cells.Remembered(self._label_column.read)
        self._coming = coming
        self._source = source
        self._columns = columns
        self._reader = RowReader(source, columns, coming, columns.id, numerals)
        label = source.options.label
        self._label_for_all = None if label is None else clean_name(label, "label")
        self._reads_every_column = source.settled and not columns.named_only
        self._has_ids: bool | None = None
        self._ids_are_floats: bool | None = None
        self._names: tuple[str, ...] = ()
        self._layout = Layout([], None, None, None, [])

    def record(self, row: Row) -> Record:
        if row.names is not self._names:
            self._names, self._layout = row.names, self._reader.layout(row)
        layout = self._layout
        label = self._label(row, layout)
        if label is None:
            return Record({}, finished=row.finished)
        if layout.unknown_columns:
            self._refuse_strangers(row, layout)
        return Record(
            self._reader.values(row, layout),
            label,
            row.id or (self._id(row, layout) if self._columns.id else None),
            row.weight if layout.weight is None else self._weight(row, layout.weight),
            row.finished,
            row.document,
        )

    def _label(self, row: Row, layout: Layout) -> str | None:
        if self._label_for_all:
            return self._label_for_all if row.names else None
        position = layout.label if row.label is None else None
        try:
            if position is None:
                return self.labels[row.label or ""]
            if not row.finished:
                return self._label_column.read(row.cells[position], may_be_cut=True)
            return self._label_cells[row.cells[position]]
        except InputError as error:
            raise self._reader.blame(row, position, error) from None

    def _coming_labels(self) -> Iterator[str]:
        for row in sample(self._coming()):
            if (position := self._reader.layout(row).label) is not None:
                yield row.cells[position]

    def _id(self, row: Row, layout: Layout) -> str | None:
        has_id = layout.id is not None
        if self._has_ids is None or isinstance(self._source, MemorySource):
            self._has_ids = has_id
        try:
            id = None if layout.id is None else cells.read_id(row.cells[layout.id])
            if id:
                cells.check_unrounded(id)
            elif self._has_ids:
                raise InputError("The id is empty; give every record one.")
            if has_id and not self._has_ids:
                raise InputError("The records before this one have no id; give every record one.")
        except InputError as error:
            raise self._reader.blame(row, layout.id, error) from None
        if id and self._ids_are_floats is None:  # Among ids such as 1 and 1.1, 1.0 is another.
            self._ids_are_floats = as_whole(id) != id and not isinstance(self._source, MemorySource)
        return as_whole(id) if id and self._ids_are_floats else id

    def _weight(self, row: Row, position: int) -> int:
        numbers = self._reader.numbers(self._columns.weight or "", row)
        try:
            return cells.read_weight(numbers, row.cells[position])
        except InputError as error:
            raise self._reader.blame(row, position, error) from None

    def _refuse_strangers(self, row: Row, layout: Layout) -> None:
        """A value that the sample gave no hint of must not vanish unseen."""
        if row.names is PLAIN:
            error = InputError("The model has no text attribute for this; give a mapping.")
            raise self._reader.blame(row, None, error)
        for position in layout.unknown_columns if self._reads_every_column else ():
            value = cells.read_text(self._columns.blanks, row.cells[position])
            if value and value.lower() not in NO_NUMBER:
                error = InputError(
                    "This column has no value in the first rows, so its kind is not known;"
                    " name it with --text, --category, --number or --ignore."
                )
                raise self._reader.blame(row, position, error)
