"""Excel and OpenDocument workbooks. Unlike other formats, one is held in memory whole."""

import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from nbstore.errors import InputError
from nbstore.reading.cells import to_cell
from nbstore.reading.formats.tables import HEAD_ROWS, RawRow, read_table
from nbstore.reading.numbers import Numeral
from nbstore.reading.rows import Expected, Row, fold, listing


def read_rows(name: str, content: bytes, sheet: str | None, expected: Expected) -> Iterator[Row]:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = _named(name, book, sheet) if sheet else _likely(name, book, expected)
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({error}); save it again without a password,"
            " or give its real format with --input-format."
        ) from None
    return read_table(name, _raw_rows(sheets[0]), expected) if sheets else iter(())


def _named(name: str, book: CalamineWorkbook, wanted: str) -> list[CalamineSheet]:
    for sheet in book.sheet_names:
        if fold(sheet) == fold(wanted):
            return [_load(book, sheet)]
    raise InputError(
        f"{name} has no sheet {wanted!r}; give --sheet one of {listing(book.sheet_names)}."
    )


def _likely(name: str, book: CalamineWorkbook, expected: Expected) -> list[CalamineSheet]:
    """The one sheet that holds the table, if any holds something."""
    visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
    sheets = [sheet for title in visible if (sheet := _load(book, title)).height]
    tables = [
        sheet
        for sheet in sheets
        if any(expected.count_in(row[1]) for row in islice(_raw_rows(sheet), HEAD_ROWS))
    ]
    if len(tables or sheets) > 1:
        raise InputError(
            f"{name} has the sheets {listing(sheet.name for sheet in tables or sheets)};"
            " choose one with --sheet."
        )
    return tables or sheets


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _raw_rows(sheet: CalamineSheet) -> Iterator[RawRow]:
    rows = sheet.to_python(skip_empty_area=False)
    # A cell that is merged down several rows is each one's value, but is stored in the first.
    with suppress(MergedCellsNotSupported, MergedCellsNotLoaded):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    for number, values in enumerate(rows, 1):
        yield f"sheet {sheet.name!r}, row {number}", [_cell(value) for value in values], True


def _cell(value: object) -> str:
    # A workbook holds every number as a float, and shows 15 digits of it.
    if not isinstance(value, float):
        return to_cell(value)
    is_exact = value.is_integer() and abs(value) < 2**53
    return to_cell(int(value)) if is_exact else Numeral(f"{value:.15g}")
