"""Formats with a text on each line."""

import re
from collections.abc import Iterable, Iterator

from nbstore.errors import InputError
from nbstore.numerals import as_whole
from nbstore.reading.rows import PLAIN, Row, listing, locate
from nbstore.reading.streams import Lines

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def read_plain(name: str, chunks: Iterable[str], querying: bool) -> Iterator[Row]:
    lines = Lines(chunks, name)
    for number, line in enumerate(lines, 1):
        if querying or not line.isspace():
            yield Row(number, PLAIN, [line.rstrip("\r\n")], number != lines.unfinished)


def read_fasttext(name: str, chunks: Iterable[str], querying: bool) -> Iterator[Row]:
    """Lines such as `__label__spam win a prize`."""
    for row in read_plain(name, chunks, querying):
        labels = sorted(set(map(as_whole, _LABEL.findall(row.cells[0]))))
        if len(labels) > 1 and not querying:
            raise InputError(
                f"{locate(name, row.place)}: there are several labels, {listing(labels)},"
                " but a record has one; keep one, or repeat the line for each."
            )
        row.label = labels[0] if labels else ""
        row.cells = [_LABEL.sub("", row.cells[0])]
        yield row
