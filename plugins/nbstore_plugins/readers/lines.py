"""Formats with a text on each line."""

import re
from collections.abc import Iterator

from nbstore.reading.files import InputFile
from nbstore.reading.numbers import as_whole
from nbstore.reading.rows import PLAIN, Row, listing, quote

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_RUNS_ON = re.compile(r"[,;][^\d]")


def read_text(file: InputFile) -> Iterator[Row]:
    lines, querying = file.lines(), file.expected.querying
    for number, line in enumerate(lines, 1):
        if querying or not line.isspace():
            yield Row(number, PLAIN, [line.rstrip("\r\n")], number != lines.unfinished)


def read_fasttext(file: InputFile) -> Iterator[Row]:
    for row in read_text(file):
        labels = sorted(set(map(as_whole, _LABEL.findall(row.cells[0]))))
        row.label = labels[0] if labels else ""
        row.cells = [_LABEL.sub("", row.cells[0])]
        if file.expected.querying:
            yield row
        elif len(labels) > 1:
            yield file.bad_row(
                row.place,
                f"There are several labels, {listing(labels)}, but a record has one; keep one,"
                " or repeat the line for each.",
            )
        elif _RUNS_ON.search(row.label):
            yield file.bad_row(
                row.place,
                f"The label {quote(row.label)} seems to run on into the text; put a space after"
                " each label, and no comma or semicolon inside one.",
            )
        else:
            yield row
