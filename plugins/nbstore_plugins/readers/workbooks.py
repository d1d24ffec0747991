"""Excel and OpenDocument workbooks. Unlike other formats, one is held in memory whole."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, reduce

import python_calamine as calamine
from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from nbstore.plugin import (
    InputError,
    InputFile,
    LimitError,
    Numeral,
    Row,
    clean,
    limits,
    read_option,
)
from nbstore_plugins.readers import SAMPLE_ROWS

_XLSX_CELL = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"[^>]*+(?<!/)>')  # One with content.
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table-(row|cell)(?=[\s/>])([^>]*)")
_ODS_REPEATS = re.compile(rb'-repeated="([0-9]{1,18})"')
_DURATION_FORMAT = re.compile(rb'(?i)numFmtId="46"|formatCode="[^"]*\[(h+|m+|s+)\]')
_FAR_BELOW_ZERO = re.compile(rb"v>-(?:[0-9]{12}|[0-9.]+[eE]\+?0*(?:1[1-9]|[2-9][0-9]|[0-9]{3}))")


def read_excel(file: InputFile) -> Iterator[Row]:
    content = b"".join(file.chunks())
    try:
        _check_before_loading(file, content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = _named(file, book) if file.options.sheet else _likely(file, book)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name} cannot be read as a workbook ({error}); save it again without a"
            f" password, or give its real format, as in {read_option('input_format', 'csv')}."
        ) from None
    return file.table(_rows(file, sheets[0])) if sheets else iter(())


def _check_before_loading(file: InputFile, content: bytes) -> None:
    """calamine takes memory for every empty cell, and panics at a vast negative duration."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(each.file_size for each in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise LimitError(
                f"{file.name} unpacks to over {limits.WORKBOOK_BYTES:,} bytes; save it as CSV."
            )
        parts = archive.namelist()
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in parts else b""
        for part in parts:
            if part == "content.xml":
                for sheet in archive.read(part).split(b"<table:table ")[1:]:
                    _check_extent(file, _ods_cells(sheet))
            elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                sheet = archive.read(part)
                if _DURATION_FORMAT.search(styles) and _FAR_BELOW_ZERO.search(sheet):
                    raise _out_of_range(file)
                cells = _XLSX_CELL.finditer(sheet)
                _check_extent(file, ((int(each[2]), _column_number(each[1])) for each in cells))


@cache
def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


def _ods_cells(sheet: bytes) -> Iterator[tuple[int, int]]:
    row = column = 0
    for tag in _ODS_TAG.finditer(sheet):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(tag[2])) else 1
        row, column = (row + repeats, 0) if tag[1] == b"row" else (row, column + repeats)
        if b"value-type" in tag[2]:
            yield row, column


def _check_extent(file: InputFile, filled_cells: Iterator[tuple[int, int]]) -> None:
    filled = height = width = 0
    for row, column in filled_cells:
        filled, height, width = filled + 1, max(height, row), max(width, column)
    if width * height > limits.EMPTY_CELLS + 20 * filled:
        raise LimitError(
            f"{file.name} has a sheet that reaches to row {height:,} and column {width:,}, but is"
            " nearly empty; delete the stray cells far from its table, or save it as CSV."
        )


def _out_of_range(file: InputFile) -> InputError:
    return InputError(
        f"{file.name} has a duration or date that is far out of range; mend that cell, or save"
        " the sheet as CSV."
    )


def _named(file: InputFile, book: CalamineWorkbook) -> list[CalamineSheet]:
    wanted = file.options.sheet or ""
    for title in book.sheet_names:
        if clean(title).casefold().split() == clean(wanted).casefold().split():
            return [_load(book, title)]
    names = ", ".join(map(repr, book.sheet_names))
    raise InputError(f"{file.name} has no sheet {wanted!r}; choose one of {names}.")


def _likely(file: InputFile, book: CalamineWorkbook) -> list[CalamineSheet]:
    """The one sheet that holds the table, if any holds something."""
    shown = calamine.SheetVisibleEnum.Visible
    visible = (each.name for each in book.sheets_metadata if each.visible == shown)
    sheets = [sheet for title in visible if (sheet := _load(book, title)).height]
    if len(sheets) > 1:
        sheets = [
            sheet
            for sheet in sheets
            if any(file.known_names(row.cells) for row in _rows(file, sheet, SAMPLE_ROWS))
        ] or sheets
    if len(sheets) > 1:
        raise InputError(
            f"{file.name} has the sheets {', '.join(repr(sheet.name) for sheet in sheets)};"
            f" choose one with {read_option('sheet', 'NAME')}."
        )
    return sheets


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _rows(file: InputFile, sheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    try:
        rows = sheet.to_python(skip_empty_area=False, nrows=most)
    except BaseException as error:
        if type(error).__name__ not in ("PanicException", "OverflowError"):
            raise
        raise _out_of_range(file) from None
    # A cell that is merged down several rows is each one's value, but is stored in the first.
    with suppress(MergedCellsNotSupported, calamine.MergedCellsNotLoaded):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    for number, values in enumerate(rows, 1):
        yield Row(f"sheet {sheet.name!r}, row {number}", (), list(map(_as_shown, values)))


def _as_shown(value: object) -> str:
    # A workbook holds every number as a float, and shows 15 digits of it.
    if type(value) is float or type(value) is int:
        return Numeral(int(value) if value % 1 == 0 and abs(value) < 2**53 else f"{value:.15g}")
    return str(value).lower() if type(value) is bool else str(value)
