"""Rows become records: labelled ones to learn from, queries, and running text for a lexicon."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress, repeat

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.plugin import Row
from nbstore.read_options import kind_options, role_flag, role_option
from nbstore.reading.columns import ID, LABEL, Columns
from nbstore.reading.identity import RowIds, cells_by_name, checksums
from nbstore.reading.layout import Layout, RowReader, matching
from nbstore.reading.numbers import NO_NUMBER, NumberColumn, UnclearColumn, as_whole
from nbstore.reading.rows import CELLS, PLAIN, Lookahead, column_key, told_apart, too_long
from nbstore.reading.sources import MemorySource, Source
from nbstore.reading.streams import Lines
from nbstore.reading.tag_cells import joined_rows, read_tags
from nbstore.reading.values import (
    LabelColumn,
    Remembered,
    flatten,
    read_category,
    read_exact_id,
    read_id,
    read_name,
    read_text,
    read_weight,
    to_content,
)
from nbstore.reading.wrong_files import REJECTIONS, TAG_MARK, check_tags, check_verdicts
from nbstore.records import TEXT, Kind, Record
from nbstore.text import clean, clean_name
from nbstore.wording import listing, phrase, quote, setting

_PIECE = limits.TOKEN_CHARACTERS


def read_records(
    source: Source, columns: Columns, *, label_required: bool = True, unique_ids: bool = False
) -> Iterator[Record]:
    """A record for each row. One without a label has no values either, if a label is required.

    With `unique_ids`, rows of a file that differ may not share an id.
    """
    return iter(_RecordReader(source, columns, label_required, unique_ids))


class _RecordReader(RowReader[Record]):
    def __init__(
        self, source: Source, columns: Columns, label_required: bool, unique_ids: bool
    ) -> None:
        label = source.options.label
        expected = columns.expected(labelled=label_required and label is None)
        super().__init__(source, columns, expected)
        self._label_for_all = None if label is None else clean_name(label, "label")
        self._label_required = label_required
        self._labels_beside = Remembered(partial(read_name, columns.blanks, "label"))
        """For those that are not among a row's cells, and are taken as they are written."""
        self._label_column = LabelColumn(columns.blanks, self._coming_labels)
        self._label_cells = Remembered(self._label_column.read)
        self._is_file = not isinstance(source, MemorySource)
        self._has_ids: bool | None = None
        self._ids_are_floats: bool | None = None
        self._row_ids = RowIds()
        self._unique_ids = unique_ids and self._is_file
        self._rows_by_id: dict[int, int] = {}
        """Hashes of both, which take far less memory."""
        if expected.tags and columns.id and self._is_file and not columns.keep_last:
            every_row = matching(source, source.preview(expected), columns)
            self._rows = Lookahead(joined_rows(self._rows, every_row, self._joining))

    def read(self, rows: list[Row], layout: Layout) -> list[Record]:
        if not rows[0].names:
            return list(map(self.stand_in, rows))
        labels = self._labels(rows, layout)
        if self.source.may_hold_tags and TAG_MARK.search("".join(filter(None, labels))):
            check_tags({*self._label_cells, *self._coming_labels()})
            self.source.may_hold_tags = False
        if all(labels) or not self._label_required:
            return self._records(rows, labels, layout)
        labelled, its_labels = list(compress(rows, labels)), list(filter(None, labels))
        records = iter(self._records(labelled, its_labels, layout) if labelled else ())
        pairs = zip(rows, labels, strict=True)
        return [next(records) if label else self.stand_in(row) for row, label in pairs]

    def stand_in(self, row: Row) -> Record:
        return Record({}, finished=row.finished, place=row.place)

    def _records(
        self, rows: list[Row], labels: Sequence[str | None], layout: Layout
    ) -> list[Record]:
        if layout.unknown:
            self._check_unknown_columns(rows, layout)
        records = [
            Record(
                values, label, row.id, row.weight, row.finished, row.document, row.place, row.growth
            )
            for row, label, values in zip(rows, labels, self.values(rows, layout), strict=True)
        ]
        if self._is_file and any(each.label for each in records if not each.values):
            self.source.note(f"Some rows of {self.source.name} have a label, but nothing to learn.")
        if self.columns.id:
            self.position = layout.ids[0] if len(layout.ids) == 1 else None
            for row, record in zip(rows, records, strict=True):
                record.id = row.id or self._id(row, layout.ids, bool(record.label))
        if layout.weight is not None:
            self.position, numbers = layout.weight, self.numbers(self.columns.weight or "")
            for row, record in zip(rows, records, strict=True):
                record.weight = read_weight(row.cells[layout.weight], numbers)
        self.position = None
        is_join = self.columns.tags and self.source.declared_id  # Other tables check their own.
        if self._unique_ids and records[0].id and (not rows[0].id or is_join):
            self._check_unique(rows, records, layout)
        if (not records[0].id and self._is_file) or self.columns.row_ids:
            self._tell_apart(rows, records, layout)
        return records

    def _tell_apart(self, rows: list[Row], records: list[Record], layout: Layout) -> None:
        """Rows are numbered here, so this comes after all that may fail and be tried again."""
        learned = {*layout.positions, layout.label, layout.weight}
        unlearned = checksums(cells_by_name(rows, layout.names, but=learned))
        for record, checksum in zip(records, unlearned, strict=False):  # there may be none
            record.unlearned = checksum
        for row, record in zip(rows, records, strict=True) if self.columns.row_ids else ():
            record.id = record.id or self._row_ids.next(layout.names, row, record.label)

    def _check_unique(self, rows: list[Row], records: list[Record], layout: Layout) -> None:
        ids = [each.id or "" for each in records]
        contents = list(map(hash, cells_by_name(rows, layout.names)))
        if list(map(self._rows_by_id.setdefault, map(hash, ids), contents)) != contents:
            raise UnclearColumn(
                f"An earlier row has the id {quote(ids[0])} too, and differs from this one. If each"
                f" row is a record, give {role_flag('row_ids')} in place of {role_option('id')};"
                f" if later rows are changes to earlier ones, give {role_flag('keep_last')}"
                + f"; if each gives it one more label, {setting('tags', True)}"
                * (not self.columns.tags)
                + "."
            )

    def _labels(self, rows: list[Row], layout: Layout) -> Sequence[str | None]:
        is_in_cells = rows[0].label is None and not self._label_for_all
        self.position = position = layout.label if is_in_cells else None
        if self.columns.tags:
            return [self._tags(row, position) for row in rows]
        if position is None:
            return [self._label_for_all or self._labels_beside[row.label or ""] for row in rows]
        return [
            self._label_cells[row.cells[position]]
            if row.finished
            else self._label_column.read(row.cells[position], may_be_cut=True)
            for row in rows
        ]

    def _tags(self, row: Row, position: int | None) -> str | None:
        separator = self.columns.label_separator
        if position is not None:
            return read_tags(self._label_cells.__getitem__, separator, row.cells[position])
        cell = self._label_for_all or row.label
        return None if cell is None else read_tags(self._labels_beside.__getitem__, separator, cell)

    def _joining(self, row: Row) -> tuple[int, int, str | None] | None:
        """Rows are of one record if they have the same id, and the same cells to learn."""
        with suppress(InputError):  # It is reported when the row is read.
            if (layout := self.layout(row)).ids and layout.label is not None:
                places = [*layout.ids, *layout.positions, layout.weight]
                record = hash(tuple(row.cells[at] for at in places if at is not None))
                return record, layout.label, self._tags(row, layout.label)
        return None

    def _coming_labels(self) -> Iterator[str]:
        for row in self.coming():
            if (position := self.layout(row).label) is not None:
                yield row.cells[position]

    def _id(self, row: Row, positions: list[int], is_labelled: bool) -> str | None:
        if self._has_ids is None or not self._is_file:
            self._has_ids = bool(positions)
        cells = [row.cells[position] for position in positions]
        is_single = isinstance(self.columns.id, str)
        if cells and not is_single and len(cells) < len(wanted := self.columns.id_columns):
            raise UnclearColumn(f"The id needs the columns {listing(wanted)}; add them.")
        id = read_exact_id(cells)
        if self._has_ids and is_labelled and not id:
            raise InputError("The id is empty; give every record one.")
        if cells and not self._has_ids:
            raise InputError("The records before this one have no id; give every record one.")
        if id and self._ids_are_floats is None:  # Among ids such as 1 and 1.1, 1.0 is another.
            self._ids_are_floats = self._is_file and is_single and as_whole(id) != id
        return as_whole(id) if id and self._ids_are_floats else id

    def _check_unknown_columns(self, rows: list[Row], layout: Layout) -> None:
        """What a column without a role holds must not vanish unseen."""
        if rows[0].names is PLAIN:
            raise InputError("The model has no text attribute for this; give values by name.")
        for self.position, name in layout.unknown.items():
            cells = [row.cells[self.position] for row in rows]
            if self._is_file and any(each in cells for each in REJECTIONS):
                check_verdicts(name, self.coming_cells({name}))
            values = (read_text(self.columns.blanks, cell) for cell in cells)
            is_refused = self.source.if_unknown_column == "refuse" and name != LABEL
            if is_refused and any(each and each.lower() not in NO_NUMBER for each in values):
                raise UnclearColumn(
                    "This column has no value in the first rows, so its kind is not known; give"
                    f" {role_option('category', name)} or the like, or"
                    f" {role_option('ignore', name)}."
                )
        if self.source.if_unknown_column == "note" and set(layout.unknown.values()) != {ID}:
            self.source.note(
                f"Left out {listing(layout.unknown.values())}: beside a text, a column is used only"
                f" if it is named with {kind_options()}."
            )


@dataclass(slots=True)
class Query:
    record: Record

    cells: Mapping[str, str]
    """The input's own columns and cells, to echo beside the answer."""


def read_queries(source: Source, columns: Columns, text: str | None = None) -> Iterator[Query]:
    """A query for each row, in order. The column `text` stands in for the model's text."""
    if text is not None and (column := column_key(text)) not in columns.attributes:
        return _with_text_from(column, source, columns)
    expected = columns.expected(querying=True)
    return iter(_QueryReader(source, replace(columns, id=columns.id or ID), expected))


def _with_text_from(column: str, source: Source, columns: Columns) -> Iterator[Query]:
    if (attribute := columns.text_attribute) is None:
        known = listing(columns.attributes)
        raise InputError(f"The model reads {known}; leave {setting('text')} out.")
    kinds = {column if name == attribute else name: k for name, k in columns.attributes.items()}
    for query in read_queries(source, replace(columns, kinds=kinds, ignored=())):
        values = query.record.values.items()
        query.record.values = {attribute if name == column else name: v for name, v in values}
        yield query


class _QueryReader(RowReader[Query]):
    def read(self, rows: list[Row], layout: Layout) -> list[Query]:
        if not rows[0].names and self.source.options.skip_bad_rows:
            return []
        records = [
            Record(values, None, row.id, 1, True, row.document, row.place)
            for row, values in zip(rows, self.values(rows, layout), strict=True)
        ]
        if len(layout.ids) == len(self.columns.id_columns) and not self.source.declared_id:
            self.position = layout.ids[0]
            for row, record in zip(rows, records, strict=True):
                record.id = read_id([row.cells[position] for position in layout.ids])
        return list(map(Query, records, self._echoes(rows)))

    def _echoes(self, rows: list[Row]) -> Iterable[Mapping[str, str]]:
        if self.source.is_documents:
            return ({"source": self.source.locate(row.place)} for row in rows)
        names = [TEXT] if rows[0].names is PLAIN else told_apart(rows[0].names)
        columns = compress(zip(*map(CELLS, rows), strict=True), names)
        by_row = list(zip(*(map(str, cells) for cells in columns), strict=True)) or [()] * len(rows)
        return map(dict, map(zip, repeat(list(filter(None, names))), by_row))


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
    for name, cell in flatten(query, columns.named).items():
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
    values = {}
    for name in sorted(known):
        read = _query_value if len(known[name]) > 100 else _remembered_value
        if value := read(name, attributes[name], columns.blanks, known[name]):
            values[name] = value
    return values


def _query_value(name: str, kind: Kind, blanks: frozenset[str], cell: str) -> str | None:
    if kind != "number":
        return (read_text if kind == "text" else read_category)(blanks, cell)
    try:
        return NumberColumn(blanks)[cell]
    except InputError as error:
        faults = {UnclearColumn: "can be read in two ways", LimitError: "is too large"}
        fault = faults.get(type(error), "is not a number")
        raise InputError(f"{quote(cell)} {fault}; enter {name!r} as in 1234.5.") from None


_remembered_value = lru_cache(maxsize=10_000, typed=True)(_query_value)


def read_prose(source: Source) -> Iterator[Record]:
    """A record for each line that is not blank, or for each piece of a very long line."""
    for piece, finished in _pieces(source):
        if text := clean(piece).strip():
            yield Record({TEXT: text}, finished=finished)


def _pieces(source: Source) -> Iterator[tuple[str, bool]]:
    """Cuts depend only on the text before them, so they stay put when the file grows."""
    number, line = 1, ""
    for more in Lines(source.text(), source.name, _PIECE, in_pieces=True):
        line += more.rstrip("\r\n")
        while len(line) > _PIECE:
            end = _last_break(line[: _PIECE + 1], source.locate(number))
            yield line[:end], True
            line = line[end:]
        if more[-1] in "\r\n":
            yield line, True
            number, line = number + 1, ""
    yield line, False


def _last_break(text: str, where: str) -> int:
    import regex

    # `regex` knows that a combining mark is part of its word. An apostrophe may be.
    if found := re.match(r"(?s).*\s", text) or regex.match(r"(?s).*[^\w'’]", text):
        return found.end()
    raise LimitError(
        f"{where}: over {limits.TOKEN_CHARACTERS:,} characters run on without a break;"
        " remove them, as they are no word."
    )
