"""Formats with a text on each line."""

import re
from collections.abc import Iterator
from itertools import starmap

from nbstore.plugin import InputFile, Row

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_RUNS_ON = re.compile(r"[,;][^\d]")


def read_text(file: InputFile) -> Iterator[Row]:
    return starmap(file.record, _texts(file))


def read_fasttext(file: InputFile) -> Iterator[Row]:
    for number, line, finished in _texts(file):
        labels = _LABEL.findall(line)
        if not file.is_queried and (odd := next(filter(_RUNS_ON.search, labels), None)):
            yield file.bad_row(
                number,
                f"The label {odd[:40]!r} seems to run on into the text; put a space after"
                " each label, and no comma or semicolon inside one.",
            )
        else:
            yield file.record(number, _LABEL.sub("", line), finished, labels)


def _texts(file: InputFile) -> Iterator[tuple[int, str, bool]]:
    lines = file.lines()
    for number, line in enumerate(lines, 1):
        if file.is_queried or not line.isspace():
            yield number, line.rstrip("\r\n"), number != lines.unfinished
