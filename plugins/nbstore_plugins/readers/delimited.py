"""CSV, with whichever separator, and TSV."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from itertools import chain, islice, tee
from typing import Any

from nbstore.plugin import InputError, InputFile, LimitError, Lines, Row, limits
from nbstore_plugins.readers import DELIMITERS, SAMPLE_ROWS

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)

# The parser behind `csv`, loaded again, as each copy has a field limit of its own. The shared one
# belongs to the host program, which may want it lower or higher.
_spec: Any = importlib.util.find_spec("_csv")
csv: Any = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(csv)
csv.field_size_limit(limits.RECORD_CHARACTERS)
_parse = partial(csv.reader, skipinitialspace=True, strict=True)


def read_csv(file: InputFile, usual: str = ",") -> Iterator[Row]:
    lines, delimiter = file.lines(), file.options.delimiter
    head = list(islice(lines, 1))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        delimiter, head = delimiter or hint[1], ["\n"]
    if delimiter is None:
        firsts = (row for each in DELIMITERS for row in _try(head, each))
        is_header = any(file.known_names(row) >= min(2, len(row) or 1) for row in firsts)
        if file.options.is_headless or not is_header:
            head += islice(lines, SAMPLE_ROWS)
        delimiter = max(DELIMITERS, key=lambda each: (_fit(file, _try(head, each)), each == usual))
    split = _tabbed if delimiter == "\t" else partial(_quoted, delimiter=delimiter)
    return file.table(split(file, chain(head, lines), lines), delimiter)


read_tsv = partial(read_csv, usual="\t")


def _try(head: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == "\t" and head and "\t" in head[0] and not head[0].startswith('"'):
        return [line.split("\t") for line in head]  # Its quotes may be only text.
    try:
        return list(_parse(head, delimiter=delimiter, strict=False))
    except csv.Error:
        return []


def _fit(file: InputFile, rows: list[list[str]]) -> tuple[int, float, int]:
    """How well a separator suits: by the names that it sets free, else by rows of one width."""
    names = max(map(file.known_names, rows), default=0)
    if names and not file.options.is_headless:
        return names, 0, 0
    widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
    stated = len(file.options.names)
    alike = max((count for width, count in widths.items() if width > 1 or stated == 1), default=0)
    return 0, alike / max(widths.total(), 1), widths[stated]


def _quoted(file: InputFile, text: Iterable[str], lines: Lines, delimiter: str) -> Iterator[Row]:
    # Between a closing quote and its separator, where `csv` takes none.
    without_blanks = partial(re.compile(rf'"[ \t]+(?={re.escape(delimiter)}|\r|$)').sub, '"')
    [unread] = tee(text, 1)  # It stays at the start of a row, while copies of it read ahead.
    number = 0
    while True:
        reader, before = _parse(copy(unread), delimiter=delimiter), number
        try:
            for cells in reader:
                start, number = number + 1, before + reader.line_num
                next(unread if start == number else islice(unread, number - start, None))
                yield Row(start, (), cells, number != lines.unfinished)
            return
        except csv.Error:
            reader = _parse(map(without_blanks, copy(unread)), delimiter=delimiter)
        row, length = _next_row(file, reader, number + 1, lines)
        yield row
        number += length
        next(islice(unread, length - 1, None))


def _tabbed(file: InputFile, text: Iterable[str], lines: Lines) -> Iterator[Row]:
    """Spreadsheets quote their tab-separated fields, but to most programs a quote is just text."""
    [unread] = tee(text, 1)
    number = width = 0
    for line in unread:
        number += 1
        cells = line.rstrip("\r\n").split("\t")
        row = Row(number, (), cells if cells != [""] else [], number != lines.unfinished)
        if '"' in line and _is_quoted(line, width in (0, len(cells)), copy(unread)):
            reader = _parse(chain([line], copy(unread)), delimiter="\t")
            row, length = _next_row(file, reader, number, lines)
            number += len(list(islice(unread, length - 1)))
        if not line.isspace():
            width = len(row.cells) or width
        yield row


def _is_quoted(line: str, is_whole: bool, coming: Iterator[str]) -> bool:
    try:
        next(_parse([line], delimiter="\t"))
    except csv.Error as error:
        if "end of data" not in str(error):
            return False
        # A quote that stays open is text if this line and the next are each a whole row.
        return not (is_whole and next(coming, line).count("\t") == line.count("\t") > 0)
    return True


def _next_row(file: InputFile, reader: Any, start: int, lines: Lines) -> tuple[Row, int]:
    """A row, and how many lines it takes. A bad one takes only its first: the rest may be rows."""
    try:
        cells = next(reader)
    except csv.Error as error:
        return file.bad_row(start, _explain(error)), 1
    return Row(start, (), cells, start + reader.line_num - 1 != lines.unfinished), reader.line_num


def _explain(error: Exception) -> InputError:
    if "field limit" in str(error):
        return LimitError(
            f"A field is over {limits.RECORD_CHARACTERS:,} characters;"
            " close its quote if that is open, or shorten it."
        )
    return InputError(
        "A quote is not closed, or text follows its closing;"
        ' close it at the end of the field, and write a quote inside one as "".'
    )
