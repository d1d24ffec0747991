"""The ways in which a record's tags are written: as a list, in one cell, or in a row for each."""

import ast
import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from nbstore import tags
from nbstore.plugin import Listed, Row
from nbstore.read_options import role_option
from nbstore.reading.numbers import UnclearColumn
from nbstore.reading.values import to_cell
from nbstore.reading.wrong_files import TAG_MARK
from nbstore.wording import quote


def read_tags(read: Callable[[str], str | None], separator: str | None, cell: str) -> str | None:
    """The cell's set of tags, or None if it is blank. A list is a set even if it is empty."""
    items = _items(cell, separator)
    found = list(filter(None, map(read, [cell] if items is None else items)))
    return tags.join(found) if found or items is not None else None


def _items(cell: str, separator: str | None) -> Sequence[str] | None:
    if type(cell) is Listed:
        return cell.parts
    text = cell.strip()
    if text.startswith("[") and text.endswith("]"):  # as SQLite and pandas write a list as text
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(map(to_cell, parse(text)))
    if text.startswith("{") and text.endswith("}"):  # as PostgreSQL does
        with suppress(csv.Error):
            [items] = csv.reader([text[1:-1]], escapechar="\\", strict=True)
            return [each for each in items if each != "NULL"]
    if not separator and (mark := TAG_MARK.search(text)):
        raise UnclearColumn(
            f"{quote(text)} may be several tags; give {role_option('label_separator', mark[0])} or,"
            " if it is one, any other separator."
        )
    return text.split(separator) if separator and separator in text else None


def joined_rows(
    rows: Iterable[Row],
    every_row: Iterable[Row],
    read: Callable[[Row], tuple[int, int, str | None] | None],
) -> Iterator[Row]:
    """Of the rows of one record only the first, with the tags of all of them.

    `read` gives a row's record as a number, the position of its label, and its set of tags.
    A join may scatter a record's rows, so `every_row` is looked through first.
    """
    found = defaultdict[int, list[str | None]](list)
    for record, _, its_tags in filter(None, map(read, every_row)):
        found[record].append(its_tags)
    several = {record: sets for record, sets in found.items() if len(sets) > 1}
    del found
    for row in rows:
        if several and (known := read(row)) and known[0] in several:
            sets, several[known[0]] = several[known[0]], []
            if not sets:
                continue
            if any(sets):
                joined = Listed.of([tag for each in sets if each for tag in tags.split(each)])
                row.cells = [*row.cells[: known[1]], joined, *row.cells[known[1] + 1 :]]
        yield row
