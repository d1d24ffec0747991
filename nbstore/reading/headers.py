"""Finds the header among the titles and gaps around a table, and fits the rows to it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, compress, dropwhile, islice, pairwise, takewhile

from nbstore.errors import InputError
from nbstore.plugin import InputFile, Row
from nbstore.read_options import header_options, read_option
from nbstore.reading.rows import UNREADABLE, RunOn, column_key
from nbstore.reading.sources import Source
from nbstore.reading.values import looks_like
from nbstore.reading.wrong_files import ROWS_TO_COMPARE, more_header_rows
from nbstore.wording import listing, locate, quote, setting

_HEAD_ROWS = 100
"""How far down a header is looked for."""

_TOTAL = r"(?:Grand )?(?:Totals?|TOTALS?|total:|Sum|Summe|Gesamt|Итого|合计|合計):?"


def read_table(
    file: InputFile, source: Source, grid: Iterable[Row], delimiter: str
) -> Iterator[Row]:
    """Give rows their names. A workbook has no delimiter."""
    options = file.options
    rows: Iterator[Row] = dropwhile(lambda row: not _filled(row.cells), grid)
    if not (head := list(islice(rows, 1))):
        return iter(())
    is_stated = options.is_headless or options.header
    if not options.is_headless and file.known_names(head[0].cells) < min(2, len(head[0].cells)):
        head += islice(rows, _HEAD_ROWS)
    elif file.path or not file.is_queried:  # The answer to a pipe's question is not held back.
        head += islice(rows, ROWS_TO_COMPARE)
    start = 0 if options.is_headless else _find_header([row.cells for row in head], file)
    first, rows = head[start], chain(head[start + (not options.is_headless) :], rows)
    header = [cell.strip() for cell in first.cells]
    known = 0 if is_stated else file.known_names(header)
    below = [[cell.strip() for cell in row.cells] for row in head[start + 1 :]]
    below = [cells for cells in below if len(cells) == len(header) and any(cells)]
    # The names may be in any of a header's rows. A title above them is narrower.
    widest_title = min(2, len(header) // 2)
    above = list(takewhile(lambda row: _filled(row.cells) > widest_title, head[:start][::-1]))
    if options.header_rows:
        filled = (row for row in rows if _filled(row.cells))
        more = list(islice(filled, max(options.header_rows - len(above) - 1, 0)))
        header = _spread(header, more[0].cells) if more else header
        repeats = [row.cells for row in (*above, first, *more)]  # As where files were joined.
        rows = filter(lambda row: row.cells not in repeats, rows)
    elif not options.is_headless:
        _check_rows_below(file, header, below, len(above) + 1)
    if not is_stated:
        _check_header(file, first, below, known)
    if start > len(above) * bool(options.header_rows):
        file.note(f"Passed over what is above the header, in {locate(file.name, first.place)}.")
    if options.columns:
        header = options.names + [""] * (len(header) - len(options.names)) * (not header[-1])
    elif options.no_header:
        header = [str(number) for number in range(1, len(header) + 1)]
    file.declare(header)
    source.header_is_guessed = not (is_stated or known)
    source.usual_decimal = None if delimiter == ";" else "."
    body: Iterable[Row] = rows if options.is_headless else dropwhile(_underlines, rows)
    keys = list(map(column_key, header))
    if not is_stated and file.label_column in keys and known <= 1 and not _stand_out(header, below):
        body = _unless_label_is_name(file, body, header, keys.index(file.label_column))
    return _fitted(file, header, body, delimiter)


def _spread(names: list[str], below: Sequence[str]) -> list[str]:
    """Columns that share a name, or a merged cell, add their own: `Order.Soup`, `Order.Bread`."""
    shared = list(accumulate(names, lambda before, name: name or before, initial=""))[1:]
    owns = [*map(str.strip, below), *[""] * len(names)]
    times = Counter(compress(shared, owns))
    columns = zip(names, shared, owns, strict=False)
    return [
        f"{s}.{own}".lstrip(".") if own and (times[s] > 1 or not name) else name
        for name, s, own in columns
    ]


def _check_rows_below(file: InputFile, names: list[str], below: list[list[str]], high: int) -> None:
    """Refuse a header that goes on below its first `high` rows."""
    rows = [cells for cells in below[:ROWS_TO_COMPARE] if _keys(cells) != _keys(names)]
    more = more_header_rows(names, rows)
    # A row without a label, such as one of units, is skipped as it is.
    needed = [at for at, name in enumerate(names) if column_key(name) in ("", file.label_column)]
    if more and (not needed or any(row[at] for row in rows[:more] for at in needed)):
        raise InputError(
            f"{file.name} seems to have a header of several rows; give"
            f" {read_option('header_rows', high + more)} or, if {quote(', '.join(rows[0]))} is a"
            f" record, {read_option('header_rows', high)}."
        )


def _stand_out(names: list[str], below: list[list[str]]) -> bool:
    """Whether a word stands above a column of numbers, dates or sentences, as only a name does."""
    columns = (column for name, *column in zip(names, *below, strict=True) if name.isidentifier())
    return any(sum(map(bool, map(looks_like, column))) > 0.8 * len(column) for column in columns)


def _find_header(rows: list[Sequence[str]], file: InputFile) -> int:
    widths = [_filled(cells) for cells in rows]
    matches = [file.known_names(cells) for cells in rows]
    best = matches.index(max(matches))
    # One familiar word may be chance, so then what is above must also look like a title.
    if matches[best] > 1 or (
        matches[best] and (max(widths[:best], default=0) < widths[best] or not widths[best - 1])
    ):
        return best
    usual = max(Counter(filter(None, widths)).items(), key=lambda pair: pair[::-1])[0]
    # Notes may outnumber the rows of the table that follows them after a gap.
    last_gap = max((i for i, width in enumerate(widths[:-2]) if not width), default=len(rows))
    if usual == 1 and len(last := {len(cells) for cells in rows[last_gap + 1 :] if cells}) == 1:
        usual = min(*last, max(widths))
    full = next(index for index, width in enumerate(widths) if width >= usual)
    # Rows above a gap are notes. Below it, a header may lack a name or two; a title lacks more.
    after_gap = max((index + 1 for index in range(full) if not widths[index]), default=0)
    return next(
        index
        for index in range(after_gap, full + 1)
        if 2 * widths[index] > usual or (len(rows[index]) > 1 and rows[index][-1].strip())
    )


def _check_header(file: InputFile, header: Row, rows: list[list[str]], known: int) -> None:
    """A record that is taken for the header would be lost, so that is refused or at least said."""
    names = [cell.strip() for cell in header.cells]
    if names[-1].endswith(";"):
        raise InputError(
            f"{file.name} has the column name {quote(names[-1])}, as when a spreadsheet that"
            " expects semicolons saves a file of commas; import the original with the right"
            " separator."
        )
    if known > 1:
        return
    sign = _sign_of_record(names, rows)
    if not known and (sign or (header.finished and not rows)):
        raise _looks_like_record(file, header.place, sign or "no row follows it")
    if not known or sign:
        file.note(
            f"Took {listing(filter(None, names))} in {locate(file.name, header.place)} for column"
            f" names; if that row is a record, give {header_options()}."
        )


def _sign_of_record(names: list[str], rows: list[list[str]]) -> str | None:
    """What makes a first row look like those below it, if anything."""
    digits = [int(name) for name in names if name.isdecimal() and len(name) < 6]
    # Columns are numbered so by pandas, which may put its row numbers under an empty name.
    is_series = all(later == each + 1 for each, later in pairwise(digits))
    are_numbered = len(digits) > 1 and digits[0] <= 1 and is_series
    for position, name in enumerate(names):
        column = [cells[position] for cells in rows if cells != names]
        if not name or not column or (are_numbered and name.isdecimal()):
            continue
        if name in column:
            return f"{quote(name)} comes again in its column"
        if (kind := looks_like(name)) and 2 * [*map(looks_like, column)].count(kind) >= len(column):
            return f"{quote(name)} is a {kind}, like the cells below it"
    return None


def _unless_label_is_name(
    file: InputFile, rows: Iterable[Row], header: list[str], position: int
) -> Iterator[Row]:
    name = header[position]
    for row in rows:
        is_again = position < len(row.cells) and row.cells[position].strip() == name
        if is_again and _keys(row.cells) != _keys(header):
            sign = f"{quote(name)} is both the name of the label column and a label"
            raise _looks_like_record(file, row.place, sign)
        yield row


def _looks_like_record(file: InputFile, place: int | str, sign: str) -> InputError:
    return file.error(
        place,
        f"The first row looks like a record, not like column names: {sign}; if it is a record, give"
        f" {header_options()}, and if not, {read_option('header')}.",
    )


def _underlines(row: Row) -> bool:
    """The dashes that Markdown and database consoles put under a header."""
    cells = [cell.strip() for cell in row.cells if cell.strip()]
    return len(cells) > 1 and all(re.fullmatch(r"[-:]{2,}", cell) for cell in cells)


def _fitted(
    file: InputFile, header: list[str], rows: Iterable[Row], delimiter: str
) -> Iterator[Row]:
    named = [position for position, name in enumerate(header) if name]
    first, width = named[0], named[-1] + 1
    names = tuple(header[:width])
    # Columns to the left of the first name hold row numbers, as pandas and R write them.
    gaps = [position for position in range(first, width) if not names[position]]
    may_repeat = (width > 1 and not file.options.no_header) or file.options.columns
    spellings = {name.casefold() for name in names if name and may_repeat}
    last = None
    for row in rows:
        cells = row.cells
        if len(cells) != width or gaps or not cells[first].strip():
            if cells is UNREADABLE:
                yield row
                continue
            if not _filled(cells) and not (file.is_queried and len(cells) == width == 1):
                continue
            if len(cells) < width and not row.finished and not file.is_queried:
                yield file.cut_short(row.place)
                continue
            if delimiter and _filled(cells[width : len(header)]):
                run_on = RunOn(delimiter.join(cells[width - 1 : len(header)]).rstrip(delimiter))
                cells = [*cells[: width - 1], run_on, *cells[len(header) :]]
            if problem := _misfit(file, cells, header, width, gaps):
                yield file.bad_row(row.place, problem)
                continue
            row.cells = cells = cells[:width]
        if cells[-1].strip().casefold() in spellings and _is_header(file, row, names):
            continue
        row.names, last = names, row
        yield row
    if last and re.fullmatch(_TOTAL, last.cells[first].strip()):
        file.note(
            f"Read {locate(file.name, last.place)} as a record; if it holds the table's sums,"
            " delete it and ingest again."
        )


def _misfit(
    file: InputFile, cells: Sequence[str], header: list[str], width: int, gaps: list[int]
) -> str | None:
    source = "the first row" if file.options.no_header else "the header"
    names = setting("columns") if file.options.columns else source
    fields = f"The row has {len(cells)} field{'s' * (len(cells) != 1)} but {names} has {width}"
    if file.options.columns and len(cells) != width:
        fields += f" (if all rows have {len(cells)}, give it as many names)"
    if len(cells) < width:
        return f"{fields}; complete or remove the row that starts {quote(cells[0])}."
    for position in (*gaps, *range(width, min(len(header), len(cells)))):
        if cells[position].strip():
            return (
                f"{quote(cells[position])} is in column {position + 1}, which has no name;"
                " give it one in the header."
            )
    if _filled(cells[width:]):
        as_lines = f", or give {read_option('input_format', 'text')} if each line is one text"
        advice = "put double quotes around a value that holds the separator"
        return f"{fields}; {advice}{as_lines * (width == 1)}."
    return None


def _is_header(file: InputFile, row: Row, names: tuple[str, ...]) -> bool:
    """Whether the header comes again, as it does where files were joined end to end."""
    found, wanted = _keys(row.cells), _keys(names)
    if found != wanted and sorted(found) == sorted(wanted):
        problem = "The header comes again with its columns in another order"
        raise file.error(row.place, f"{problem}; give each table as a file of its own.")
    return found == wanted


def _keys(cells: Iterable[str]) -> list[str]:
    return [column_key(cell[:1000]).strip('"') for cell in cells if cell.strip()]


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())
