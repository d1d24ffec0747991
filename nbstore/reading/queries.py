"""Records to classify."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from nbstore import limits
from nbstore.errors import InputError
from nbstore.reading import cells
from nbstore.reading.columns import ID, Columns
from nbstore.reading.layout import RowReader, require_columns
from nbstore.reading.numbers import NumberColumn
from nbstore.reading.rows import PLAIN, Row, fold, listing, told_apart, too_long
from nbstore.reading.sources import Source
from nbstore.records import TEXT, Record


@dataclass(slots=True)
class Query:
    record: Record

    cells: Mapping[str, str]
    """The input's own columns and cells, to echo beside the answer."""


def read_queries(source: Source, columns: Columns, text: str | None = None) -> Iterator[Query]:
    """A query for each row, in order. The column `text` stands in for the model's text."""
    if text is None or (column := fold(text)) in columns.attributes:
        yield from _queries(source, columns)
        return
    if (attribute := columns.text_attribute) is None:
        raise InputError(f"The model reads {listing(columns.attributes)}; leave --text out.")
    kinds = {column if name == attribute else name: k for name, k in columns.attributes.items()}
    for query in _queries(source, replace(columns, kinds=kinds, ignored=())):
        values = query.record.values.items()
        query.record.values = {attribute if name == column else name: v for name, v in values}
        yield query


def _queries(source: Source, columns: Columns) -> Iterator[Query]:
    expected = columns.expected(querying=True)
    rows = source.rows(expected._replace(on_header=source.options.on_header))
    require_columns(source, rows.peek(), columns, labelled=False)
    reader = RowReader(source, columns, rows.peek, columns.id or ID, numerals={})
    names: tuple[str, ...] | None = None
    for row in rows:
        if row.names != names:
            names, layout, echoed = row.names, reader.layout(row), told_apart(row.names)
        id = row.id
        if layout.id is not None:
            try:
                id = cells.read_id(row.cells[layout.id])
            except InputError as error:
                raise reader.blame(row, layout.id, error) from None
        record = Record(reader.values(row, layout), id=id, document=row.document)
        yield Query(record, _echo(source, row, echoed))


def _echo(source: Source, row: Row, names: list[str]) -> dict[str, str]:
    if source.is_documents:
        return {"source": source.locate(row)}
    if row.names is PLAIN:
        return {TEXT: row.cells[0]}
    return {name: str(cell) for name, cell in zip(names, row.cells, strict=True) if name}


def query_values(query: str | Mapping[str, object], columns: Columns) -> Mapping[str, str]:
    """The values of one query: a text, or cells by attribute."""
    if isinstance(query, str):
        if columns.text_attribute is None:
            raise InputError(
                f"The model reads {listing(columns.attributes)}, not a plain text;"
                " give each value with --set NAME=VALUE, or as a mapping."
            )
        if len(query) > limits.RECORD_CHARACTERS:
            raise too_long("The query")
        text = cells.read_text(columns.blanks, query)
        return {} if text is None else {columns.text_attribute: text}
    content = cells.to_content(query)
    return _mapping_values(content, columns) if isinstance(content, Mapping) else {}


def _mapping_values(query: Mapping[str, object], columns: Columns) -> dict[str, str]:
    known: dict[str, str] = {}
    for name, cell in cells.flatten(query):
        if attribute := columns.attribute(name):
            if attribute in known:
                raise InputError(f"The query names {attribute!r} twice; keep one.")
            known[attribute] = cell
    if query and not known:
        raise InputError(
            f"The model knows none of {listing(map(str, query))};"
            f" use its attributes: {listing(columns.attributes)}."
        )
    if sum(map(len, known.values())) > limits.RECORD_CHARACTERS:
        raise too_long("The query")
    values = ((name, _read(name, known[name], columns)) for name in sorted(known))
    return {name: value for name, value in values if value is not None}


def _read(name: str, cell: str, columns: Columns) -> str | None:
    kind = columns.kinds[name]
    if kind == "category":
        return cells.read_category(columns.blanks, cell)
    if kind == "text":
        return cells.read_text(columns.blanks, cell)
    try:
        return NumberColumn(columns.blanks).read(cell)
    except InputError:
        raise InputError(
            f"{name!r} is a number, which {cell[:40]!r} is not or not clearly; write it as in"
            f" 1234.5 and below 1e{limits.NUMBER_DIGITS}, or leave it out."
        ) from None
