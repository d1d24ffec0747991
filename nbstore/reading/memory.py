"""Records that come from Python objects."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from nbstore.errors import InputError
from nbstore.numerals import as_whole
from nbstore.reading.cells import (
    ONLY_EMPTY,
    at,
    check_unrounded,
    flatten,
    read_id,
    read_weight,
    to_cell,
    to_content,
)
from nbstore.reading.numbers import NumberColumn, Numeral
from nbstore.reading.options import ReadOptions
from nbstore.reading.rows import PLAIN, Expected, Lookahead, Row
from nbstore.reading.sources import Source


class Example(NamedTuple):
    """A labelled text or mapping, for when it also has an id or a weight."""

    input: str | Mapping[str, Any]
    label: str | int | None
    id: str | int | None = None
    weight: int = 1


def memory_source(items: Iterable[Any]) -> Source:
    """A source of `(text or mapping, label)` pairs and `Example`s."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(
            f"Records cannot be read from a {type(items).__name__};"
            " give an iterable of (text or mapping, label) pairs."
        )
    if type(items).__name__ == "DataFrame":
        raise InputError(
            "A data frame does not say which column is the label; give pairs, as in"
            ' zip(df.text, df.label) or zip(features.to_dict("records"), labels).'
        )
    return MemorySource(items)


class MemorySource(Source):
    def __init__(self, items: Iterable[Any]) -> None:
        super().__init__("The input", None, ReadOptions())
        self.items = Lookahead(enumerate(items, 1))

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return Lookahead(self.row(position, item) for position, item in self.items)

    def preview(self, expected: Expected) -> Iterator[Row]:
        return (self.row(position, item) for position, item in self.items.peek())

    def locate(self, row: Row) -> str:
        return f"Item {row.place}"

    def row(self, position: int, item: Any) -> Row:
        try:
            return _row(position, item)
        except InputError as error:
            raise at(f"Item {position}", error) from None


def _row(position: int, item: Any) -> Row:
    if not isinstance(item, Example) and not (isinstance(item, tuple | list) and len(item) == 2):
        raise InputError("This is not a pair; give (text or mapping, label), or an Example.")
    content = to_content(item[0])
    if isinstance(content, str):
        row = Row(position, PLAIN, [content])
    else:
        cells = dict(flatten(content))
        row = Row(position, tuple(cells), list(cells.values()))
    row.label = to_cell(item[1])
    if type(row.label) is Numeral:  # Labels are remembered by value, and "1.0" is another.
        row.label = as_whole(row.label)
    if isinstance(item, Example):
        if item.id is not None:
            row.id = read_id(to_cell(item.id))
            if row.id is None:
                raise InputError("The id is empty; give one, or None.")
            check_unrounded(row.id)
        row.weight = read_weight(NumberColumn(ONLY_EMPTY), to_cell(item.weight))
    return row
