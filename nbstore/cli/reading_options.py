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
        help="csv, tsv, jsonl, json, text, fasttext, excel, mail or mbox, if the name misleads.",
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


@dataclass
class Reading:
    encoding: Encoding = None
    input_format: InputFormat = None
    delimiter: Delimiter = None
    decimal: Decimal = None
    sheet: Sheet = None

    def options(
        self, on_bytes: Callable[[int], None] | None = None, label: str | None = None
    ) -> ReadOptions:
        from nbstore.reading import ReadOptions

        return ReadOptions(label=label, on_bytes=on_bytes, **vars(self))


def _column(help_: str, metavar: str = "COLUMN") -> object:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=COLUMNS, show_default=False)


@dataclass
class Roles:
    label: Annotated[str | None, _column("One label for all of the input.", "NAME")] = None
    label_column: Annotated[str | None, _column("The labels, if they are not in `label`.")] = None
    id_column: Annotated[str | None, _column("Ids, by which records replace old ones.")] = None
    weight_column: Annotated[str | None, _column("How many times each row counts.")] = None
    text: Annotated[list[str] | None, _column("Text. Repeatable, as are those below.")] = None
    category: Annotated[list[str] | None, _column("Categories.")] = None
    number: Annotated[list[str] | None, _column("Measurements.")] = None
    ignore: Annotated[list[str] | None, _column("A column to leave out.")] = None
    missing: Annotated[list[str] | None, _column("A cell that means no value.", "CELL")] = None

    def columns(self) -> Columns:
        from nbstore.reading import Columns

        lists = (self.text, self.category, self.number, self.ignore, self.missing)
        return Columns.stated(
            self.label_column, self.id_column, self.weight_column, *(each or () for each in lists)
        )
