"""Rows become records: labelled ones to learn from, and queries to classify."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading.columns import ID, LABEL, Columns
from nbstore.reading.layout import Layout, RowReader
from nbstore.reading.names import LabelColumn, check_unrounded, read_id
from nbstore.reading.numbers import NO_NUMBER, NumberColumn, UnclearColumn, as_whole
from nbstore.reading.options import role_option
from nbstore.reading.rows import (
    PLAIN,
    Row,
    column_key,
    listing,
    quote,
    sample,
    told_apart,
    too_long,
)
from nbstore.reading.sources import MemorySource, Source
from nbstore.reading.values import (
    Remembered,
    flatten,
    read_category,
    read_name,
    read_text,
    read_weight,
    to_content,
)
from nbstore.records import TEXT, Record
from nbstore.text import clean_name
from nbstore.wording import phrase, setting


def read_records(
    source: Source, columns: Columns, *, label_required: bool = True, known_values: object = None
) -> Iterator[Record]:
    """A record for each row. One without a label has no values either, if a label is required."""
    labelled = label_required and source.options.label is None
    expected = columns.expected(labelled=labelled)
    if isinstance(source, MemorySource):
        reader = _LabelledReader(source, columns, partial(source.preview, expected), label_required)
        records = _from_memory(source, reader)
    else:
        rows = source.rows(expected)
        reader = _LabelledReader(source, columns, rows.peek, label_required)
        records = map(reader.record, rows)
    reader.require_columns(label=labelled)
    yield from records


def _from_memory(source: MemorySource, reader: "_LabelledReader") -> Iterator[Record]:
    """A short cut for a plain text under a label seen before, which is most items."""
    attribute, blanks = reader.columns.text_attribute, reader.columns.blanks
    for number, item in source.items:
        if type(item) is tuple and len(item) == 2 and attribute:
            text, label = item
            if type(text) is str and type(label) is str and (label := reader.labels.get(label)):
                text = read_text(blanks, text)
                if text and len(text) <= limits.RECORD_CHARACTERS:
                    yield Record({attribute: text}, label, None, 1, True, None, number)
                    continue
        yield reader.record(source.row(number, item))


class _LabelledReader(RowReader):
    def __init__(
        self,
        source: Source,
        columns: Columns,
        coming: Callable[[], Iterator[Row]],
        label_required: bool,
    ) -> None:
        super().__init__(source, columns, coming)
        self.labels = Remembered(partial(read_name, columns.blanks, "label"))
        """For those that come beside a row's cells, and are taken as they are written."""
        self._label_column = LabelColumn(columns.blanks, self._coming_labels)
        self._label_cells = Remembered(self._label_column.read)
        label = source.options.label
        self._label_for_all = None if label is None else clean_name(label, "label")
        self._label_required = label_required
        self._is_file = not isinstance(source, MemorySource)
        self._has_ids: bool | None = None
        self._ids_are_floats: bool | None = None
        self._names: tuple[str, ...] = ()
        self._layout = self.layout(Row(0))

    def record(self, row: Row) -> Record:
        if row.names is not self._names:
            self._names, self._layout = row.names, self.layout(row)
            self._note_unknown_columns(row)
        layout = self._layout
        try:
            label = self._label(row, layout)
            if label is not None or (row.names and not self._label_required):
                if layout.unknown_columns:
                    self._refuse_unknown_columns(row, layout)
                return Record(
                    self.values(row, layout),
                    label,
                    row.id or (self._id(row, layout) if label and self.id_columns else None),
                    row.weight if layout.weight is None else self._weight(row, layout.weight),
                    row.finished,
                    row.document,
                    row.place,
                )
        except InputError as error:
            self.source.skip(error)
        return Record({}, finished=row.finished, place=row.place)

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
            raise self.blame(row, position, error) from None

    def _coming_labels(self) -> Iterator[str]:
        for row in sample(self.coming()):
            if (position := self.layout(row).label) is not None:
                yield row.cells[position]

    def _id(self, row: Row, layout: Layout) -> str | None:
        if self._has_ids is None or not self._is_file:
            self._has_ids = bool(layout.ids)
        cells = [row.cells[position] for position in layout.ids]
        try:
            if 0 < len(cells) < len(self.id_columns):
                raise UnclearColumn(
                    f"The id needs the columns {listing(self.id_columns)}; add them."
                )
            check_unrounded(cells)
            id = read_id(cells)
            if self._has_ids and not id:
                raise InputError("The id is empty; give every record one.")
            if cells and not self._has_ids:
                raise InputError("The records before this one have no id; give every record one.")
        except InputError as error:
            raise self.blame(
                row, layout.ids[0] if cells and len(self.id_columns) == 1 else None, error
            ) from None
        if id and self._ids_are_floats is None:  # Among ids such as 1 and 1.1, 1.0 is another.
            self._ids_are_floats = self._is_file and len(cells) == 1 and as_whole(id) != id
        return as_whole(id) if id and self._ids_are_floats else id

    def _weight(self, row: Row, position: int) -> int:
        try:
            return read_weight(self.numbers(self.columns.weight or ""), row.cells[position])
        except InputError as error:
            raise self.blame(row, position, error) from None

    def _note_unknown_columns(self, row: Row) -> None:
        if self.source.if_unknown_column != "note" or row.names is PLAIN:
            return
        names = [column_key(row.names[position]) for position in self._layout.unknown_columns]
        if names := [name for name in names if name != ID]:
            kinds = ", ".join(map(role_option, ("text", "category", "number")))
            self.source.note(
                f"Left out {listing(names)}: beside a text, a column is used only if it is named"
                f" with one of {kinds}."
            )

    def _refuse_unknown_columns(self, row: Row, layout: Layout) -> None:
        """A value that the sample gave no hint of must not vanish unseen."""
        if row.names is PLAIN:
            error = InputError("The model has no text attribute for this; give values by name.")
            raise self.blame(row, None, error)
        for position in layout.unknown_columns if self.source.if_unknown_column == "refuse" else ():
            value = read_text(self.columns.blanks, row.cells[position])
            name = column_key(row.names[position])
            if value and value.lower() not in NO_NUMBER and name != LABEL:
                raise UnclearColumn(
                    f"{self.source.locate(row.place)}, column {name!r}: this column has no value in"
                    f" the first rows, so its kind is not known; state it, as in"
                    f" {role_option('category', name)}, or give {role_option('ignore', name)}."
                )


@dataclass(slots=True)
class Query:
    record: Record

    cells: Mapping[str, str]
    """The input's own columns and cells, to echo beside the answer."""


def read_queries(source: Source, columns: Columns, text: str | None = None) -> Iterator[Query]:
    """A query for each row, in order. The column `text` stands in for the model's text."""
    if text is None or (column := column_key(text)) in columns.attributes:
        yield from _queries(source, columns)
        return
    if (attribute := columns.text_attribute) is None:
        raise InputError(
            f"The model reads {listing(columns.attributes)}; leave {setting('text')} out."
        )
    kinds = {column if name == attribute else name: k for name, k in columns.attributes.items()}
    for query in _queries(source, replace(columns, kinds=kinds, ignored=())):
        values = query.record.values.items()
        query.record.values = {attribute if name == column else name: v for name, v in values}
        yield query


def _queries(source: Source, columns: Columns) -> Iterator[Query]:
    rows = source.rows(columns.expected(querying=True))
    reader = RowReader(source, replace(columns, id=columns.id or ID), rows.peek)
    reader.require_columns(label=False)
    is_documents = source.is_documents
    names: tuple[str, ...] | None = None
    for row in rows:
        if row.names is not names and row.names != names:
            names, layout = row.names, reader.layout(row)
            echoed = [TEXT] if names is PLAIN else told_apart(names)
        if not names and source.options.skip_bad_rows:
            continue
        try:
            record = Record(
                reader.values(row, layout), None, row.id, 1, True, row.document, row.place
            )
            if len(layout.ids) == len(reader.id_columns):
                record.id = _query_id(reader, row, layout)
        except InputError as error:
            source.skip(error)
            continue
        if is_documents:
            cells = {"source": source.locate(row.place)}
        else:
            cells = dict(zip(echoed, map(str, row.cells), strict=False))
            cells.pop("", None)
        yield Query(record, cells)


def _query_id(reader: RowReader, row: Row, layout: Layout) -> str | None:
    try:
        return read_id([row.cells[position] for position in layout.ids])
    except InputError as error:
        raise reader.blame(row, layout.ids[0], error) from None


def query_values(query: str | Mapping[str, object], columns: Columns) -> Mapping[str, str]:
    """The values of one query: a text, or cells by attribute."""
    if not isinstance(query, str):
        content = to_content(query)
        return {} if isinstance(content, str) else _mapping_values(content, columns)
    if columns.text_attribute is None:
        how = phrase(cli="with --set NAME=VALUE", python="in a mapping", http="in an object")
        raise InputError(
            f"The model reads {listing(columns.attributes)}, not a plain text;"
            f" give each value by its name, {how}."
        )
    if len(query) > limits.RECORD_CHARACTERS:
        raise too_long("The query")
    text = read_text(columns.blanks, query)
    return {} if text is None else {columns.text_attribute: text}


def _mapping_values(query: Mapping[str, object], columns: Columns) -> dict[str, str]:
    attributes = columns.attributes
    known: dict[str, str] = {}
    for name, cell in flatten(query).items():
        if name in attributes or (name := column_key(name)) in attributes:
            if name in known:
                raise InputError(f"The query names {name!r} twice; keep one.")
            known[name] = cell
    if query and not known:
        raise InputError(
            f"The model knows none of {listing(map(str, query))};"
            f" use its attributes: {listing(attributes)}."
        )
    if sum(map(len, known.values())) > limits.RECORD_CHARACTERS:
        raise too_long("The query")
    values = ((name, _query_value(name, known[name], columns)) for name in sorted(known))
    return {name: value for name, value in values if value is not None}


def _query_value(name: str, cell: str, columns: Columns) -> str | None:
    kind = columns.kinds[name]
    if kind != "number":
        return (read_text if kind == "text" else read_category)(columns.blanks, cell)
    try:
        return NumberColumn(columns.blanks)[cell]
    except InputError as error:
        faults = {UnclearColumn: "can be read in two ways", LimitError: "is too large"}
        fault = faults.get(type(error), "is not a number")
        raise InputError(f"{quote(cell)} {fault}; enter {name!r} as in 1234.5.") from None
