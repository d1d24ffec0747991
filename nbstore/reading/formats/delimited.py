"""CSV, with whichever separator, and TSV."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading.formats import DELIMITERS
from nbstore.reading.formats.tables import HEAD_ROWS, RawRow, is_surely_header, read_table
from nbstore.reading.rows import Expected, Lookahead, Row, locate
from nbstore.reading.streams import Lines

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)


def _private_csv() -> Any:
    """The parser behind `csv`, loaded again: each copy has a field limit of its own.

    The shared one belongs to the host program, which may want it lower or higher.
    """
    spec = importlib.util.find_spec("_csv")
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.RECORD_CHARACTERS)
    return module


csv = _private_csv()


def read_rows(
    name: str, chunks: Iterable[str], delimiter: str | None, usual: str, expected: Expected
) -> Iterator[Row]:
    lines = Lines(chunks, name)
    head = list(islice(lines, 1))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        delimiter, head = delimiter or hint[1], ["\n"]
    if delimiter is None:
        if not any(is_surely_header(row, expected) for d in DELIMITERS for row in _try(head, d)):
            head += islice(lines, HEAD_ROWS)
        delimiter = max(DELIMITERS, key=lambda d: (_fit(_try(head, d), expected), d == usual))
    text = chain(head, lines)
    raw = _tabbed(name, text, lines) if delimiter == "\t" else _quoted(name, text, lines, delimiter)
    return read_table(name, raw, expected, None if delimiter == ";" else ".")


def _try(head: list[str], delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(head, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _fit(rows: list[list[str]], expected: Expected) -> tuple[int, int]:
    """How well a separator suits: by the names that it sets free, else by rows of one width."""
    if names := max(map(expected.count_in, rows), default=0):
        return names, 0
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return 0, max(widths.values(), default=0)


def _quoted(name: str, text: Iterable[str], lines: Lines, delimiter: str) -> Iterator[RawRow]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            end = reader.line_num
            yield start, cells, end != lines.unfinished
            start = end + 1
    except csv.Error as error:
        raise _explain(locate(name, start), error) from None


def _tabbed(name: str, text: Iterable[str], lines: Lines) -> Iterator[RawRow]:
    """Spreadsheets quote their tab-separated fields, but to most programs a quote is just text."""
    coming = Lookahead(text)
    rest = iter(coming)
    number = width = 0
    for line in rest:
        start = number = number + 1
        cells = line.rstrip("\r\n").split("\t")
        if '"' in line and _is_quoted(line, len(cells) == width, coming):
            reader = csv.reader(
                chain([line], rest), delimiter="\t", skipinitialspace=True, strict=True
            )
            try:
                cells = next(reader)
            except csv.Error as error:
                raise _explain(locate(name, start), error) from None
            number += reader.line_num - 1
        if line.strip():
            width = len(cells)
        yield start, cells if cells != [""] or line.strip() else [], number != lines.unfinished


def _is_quoted(line: str, is_whole: bool, coming: Lookahead[str]) -> bool:
    try:
        next(csv.reader([line], delimiter="\t", skipinitialspace=True, strict=True))
    except csv.Error as error:
        if "end of data" not in str(error):
            return False
        # A quote that stays open is text if this line and the next are each a whole row.
        following = next(coming.peek(), line)
        return not (is_whole and following.count("\t") == line.count("\t") > 0)
    return True


def _explain(where: str, error: Exception) -> InputError:
    if "field limit" in str(error):
        return LimitError(
            f"{where}: a field is over {limits.RECORD_CHARACTERS:,} characters;"
            " close its quote if that is open, or shorten it."
        )
    return InputError(
        f"{where}: a quote is not closed, or text follows its closing;"
        ' close it at the end of the field, and write a quote inside one as "".'
    )
