"""Options that say how files are read, and what their columns are for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nbstore.reading import Columns, ReadOptions

READING = "Reading files"
COLUMNS = "Roles of columns"

Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Such as windows-1252, if it is not UTF-8.", rich_help_panel=READING
    ),
]
InputFormat = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Such as csv, jsonl or text, if the name misleads. `nbstore plugins` lists them.",
        rich_help_panel=READING,
    ),
]
Delimiter = Annotated[
    str | None,
    typer.Option(metavar="CHAR", help="What separates a table's cells.", rich_help_panel=READING),
]
Decimal = Annotated[
    str | None,
    typer.Option(metavar=".|,", help="The decimal mark of numbers.", rich_help_panel=READING),
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workbook's sheet.", rich_help_panel=READING)
]
NoHeader = Annotated[
    bool,
    typer.Option(
        "--no-header",
        help="The first row is a record. Columns are named 1, 2, 3...",
        rich_help_panel=READING,
    ),
]
ColumnNames = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="Names for a table whose first row is a record.",
        rich_help_panel=READING,
    ),
]
Header = Annotated[
    bool,
    typer.Option(
        "--header", help="The first row is names, whatever it looks like.", rich_help_panel=READING
    ),
]
SkipBadRows = Annotated[
    bool,
    typer.Option(
        "--skip-bad-rows",
        help="Go on past unreadable rows, and say which.",
        rich_help_panel=READING,
    ),
]


@dataclass
class Reading:
    encoding: Encoding = None
    input_format: InputFormat = None
    delimiter: Delimiter = None
    decimal: Decimal = None
    sheet: Sheet = None
    no_header: NoHeader = False
    columns: ColumnNames = None
    header: Header = False
    skip_bad_rows: SkipBadRows = False

    def options(
        self, on_bytes: Callable[[int], None] | None = None, label: str | None = None
    ) -> ReadOptions:
        from nbstore.reading import ReadOptions

        return ReadOptions(label=label, on_bytes=on_bytes, **vars(self))


def _column(help_: str, metavar: str = "COLUMN") -> object:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=COLUMNS, show_default=False)


def _flag(name: str, help_: str) -> object:
    return typer.Option(name, help=help_, rich_help_panel=COLUMNS)


@dataclass
class Roles:
    label: Annotated[str | None, _column("One label for all of the input.", "NAME")] = None
    label_column: Annotated[str | None, _column("The labels, if they are not in `label`.")] = None
    id_column: Annotated[
        list[str] | None,
        _column("Ids, by which records replace old ones. Repeat for an id of several."),
    ] = None
    row_ids: Annotated[
        bool, _flag("--row-ids", "Know a row by all its cells, so that exports may overlap.")
    ] = False
    keep_last: Annotated[
        bool, _flag("--keep-last", "Of a file's rows with one id, let the last stand.")
    ] = False
    weight_column: Annotated[str | None, _column("How many times each row counts.")] = None
    text: Annotated[list[str] | None, _column("Text. Repeatable, as are those below.")] = None
    category: Annotated[list[str] | None, _column("Categories.")] = None
    number: Annotated[list[str] | None, _column("Measurements or amounts.")] = None
    ignore: Annotated[list[str] | None, _column("A column to leave out.")] = None
    missing: Annotated[list[str] | None, _column("A cell that means no value.", "CELL")] = None

    def columns(self) -> Columns:
        from nbstore.reading import Columns

        return Columns.stated(
            label=self.label_column,
            id=self.id_column,
            weight=self.weight_column,
            text=self.text,
            category=self.category,
            number=self.number,
            ignore=self.ignore,
            missing=self.missing,
            row_ids=self.row_ids,
            keep_last=self.keep_last,
        )
