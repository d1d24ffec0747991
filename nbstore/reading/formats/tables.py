"""Finds the table among the titles, gaps and totals that people save around it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

from nbstore.errors import InputError
from nbstore.reading.numbers import readings
from nbstore.reading.rows import Expected, Row, fold, listing, locate, quote, told_apart

HEAD_ROWS = 30
"""How far down a header is looked for."""

RawRow = tuple[int | str, list[str], bool]
"""A row's place, its cells, and whether it is finished."""

_TOTALS = frozenset(
    spelling + colon
    for word in (
        "total",
        "totals",
        "grand total",
        "sum",
        "summe",
        "gesamt",
        "итого",
        "合计",
        "合計",
    )
    for spelling in (word, word.upper(), word.title(), word.capitalize())
    for colon in ("", ":")
)


def is_surely_header(cells: Sequence[str], expected: Expected) -> bool:
    return expected.count_in(cells) >= min(2, len(cells) or 1)


def read_table(
    name: str, raw: Iterable[RawRow], expected: Expected, usual_decimal: str | None = "."
) -> Iterator[Row]:
    rows = iter(raw)
    head = list(islice(rows, 1))
    if head and not is_surely_header(head[0][1], expected):
        head += islice(rows, HEAD_ROWS)
    while head and not any(_filled(cells) for _, cells, _ in head):
        head = list(islice(rows, HEAD_ROWS))
    if not head:
        return iter(())
    start = _find_header([cells for _, cells, _ in head], expected)
    _, header, finished = head[start]
    below = head[start + 1 :]
    # A header alone is an export of nothing; any other lone row would be lost without a word.
    if finished and not expected.count_in(header) and not any(_filled(row[1]) for row in below):
        raise InputError(
            f"{name} has only the row {listing(header)}; put a row of column names above the"
            " records, or give --input-format text with --label NAME."
        )
    if header[-1].endswith(";"):
        raise InputError(
            f"{name} has the column name {quote(header[-1])}, as when a spreadsheet that expects"
            " semicolons saves a file of commas; import the original with the right separator."
        )
    if expected.on_header:
        expected.on_header(told_apart([cell.strip() for cell in header if cell.strip()]))
    body = dropwhile(_underlines, chain(below, rows))
    return _body(name, header, body, expected.querying, usual_decimal)


def _underlines(row: RawRow) -> bool:
    """The dashes that Markdown and database consoles put under a header."""
    cells = [cell.strip() for cell in row[1] if cell.strip()]
    return len(cells) > 1 and all(re.fullmatch(r"[-:]{2,}", cell) for cell in cells)


def _find_header(rows: list[list[str]], expected: Expected) -> int:
    widths = [_filled(cells) for cells in rows]
    matches = [expected.count_in(cells) for cells in rows]
    best = matches.index(max(matches))
    # One familiar word may be chance, so then what is above must also look like a title.
    if matches[best] > 1 or (
        matches[best] and (max(widths[:best], default=0) < widths[best] or not widths[best - 1])
    ):
        return best
    usual = max(Counter(filter(None, widths)).items(), key=lambda pair: pair[::-1])[0]
    full = next(index for index, width in enumerate(widths) if width >= usual)
    # Rows above a gap are notes. Below it, a header may lack a name or two; a title lacks more.
    after_gap = max((index + 1 for index in range(full) if not widths[index]), default=0)
    return next(
        index
        for index in range(after_gap, full + 1)
        if 2 * widths[index] > usual or (len(rows[index]) > 1 and rows[index][-1].strip())
    )


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _body(
    name: str, header: list[str], rows: Iterable[RawRow], querying: bool, decimal: str | None
) -> Iterator[Row]:
    named = [position for position, cell in enumerate(header) if cell.strip()]
    first, width = named[0], named[-1] + 1
    names = tuple(cell.strip() for cell in header[:width])
    # Columns to the left of the first name hold row numbers, as pandas and R write them.
    gaps = [position for position in range(first, width) if not names[position]]
    spellings = {
        spelling
        for cell in filter(str.strip, header)
        for spelling in (cell, cell.lower(), cell.upper(), cell.title(), cell.capitalize())
    }
    total: Row | None = None
    totals = 0
    for place, cells, finished in rows:
        if len(cells) != width or gaps or not cells[first].strip():
            if not _filled(cells) and not (querying and len(cells) == width == 1):
                continue
            if len(cells) < width and not finished and not querying:
                # Its writer has not got to the end of the line yet.
                yield from [total] if total else []
                yield Row(place, (), (), finished)
                return
            _check_fit(locate(name, place), cells, width, gaps)
            cells = cells[:width]
        if cells[-1] in spellings and width > 1 and _is_header(locate(name, place), cells, names):
            continue
        if total:
            yield total
            total = None
        row = Row(place, names, cells, finished, None, None, 1, None, decimal)
        if (
            cells[first] in _TOTALS
            and (totals := totals + 1) == 1
            and _are_sums(cells[first + 1 :])
        ):
            total = row
        else:
            yield row
    if total:
        yield total if querying else Row(total.place, (), (), total.finished)


def _check_fit(where: str, cells: list[str], width: int, gaps: list[int]) -> None:
    if len(cells) < width or _filled(cells[width:]):
        advice = (
            "put double quotes around a value that holds the separator"
            if len(cells) > width
            else f"complete or remove the row that starts {quote(cells[0])}"
        )
        fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
        raise InputError(f"{where}: the row has {fields} but the header has {width}; {advice}.")
    for position in gaps:
        if cells[position].strip():
            raise InputError(
                f"{where}: {quote(cells[position])} is in column {position + 1}, which has no name;"
                " give it one in the header."
            )


def _is_header(where: str, cells: list[str], names: tuple[str, ...]) -> bool:
    """Whether the header comes again, as it does where files were joined end to end."""
    found, wanted = [fold(cell).strip('"') for cell in cells], [fold(name) for name in names]
    if found != wanted and sorted(found) == sorted(wanted):
        raise InputError(
            f"{where}: the header comes again with its columns in another order;"
            " give each table as a file of its own."
        )
    return found == wanted


def _are_sums(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return all(map(readings, filled))
