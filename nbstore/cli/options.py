"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nbstore.reading import ReadOptions
    from nbstore.store import Store

DEFAULT_DB = "nbstore.db"
DEFAULT = "default"

READING = "Reading files"
WORK = "Dividing the work"


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


class IfChanged(Enum):
    refuse = "refuse"
    replace = "replace"
    add = "add"


Db = Annotated[
    str,
    typer.Option(
        "--db", envvar="NBSTORE_DB", metavar="PATH|URL", help="A SQLite file or a PostgreSQL URL."
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print results.")]
ModelName = Annotated[str, typer.Option("--model", metavar="NAME", help="The classifier.")]
LexiconName = Annotated[str, typer.Option("--lexicon", metavar="NAME", help="The lexicon.")]
AnyModel = Annotated[str | None, typer.Option("--model", metavar="NAME", help="A classifier.")]
AnyLexicon = Annotated[str | None, typer.Option("--lexicon", metavar="NAME", help="A lexicon.")]
Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Files or folders; - is standard input.")
]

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


IfChangedOption = Annotated[
    IfChanged,
    typer.Option(
        "--if-changed",
        help="For a known file whose ingested part has changed: replace its counts (it was"
        " edited), or add to them (it is a new export).",
    ),
]
Jobs = Annotated[
    int, typer.Option("--jobs", min=1, metavar="N", help="Cores to use.", rich_help_panel=WORK)
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Count on this Dask cluster.", rich_help_panel=WORK),
]
BatchSize = Annotated[
    int,
    typer.Option(
        min=1, metavar="N", help="The most records of a file in one commit.", rich_help_panel=WORK
    ),
]
DEFAULT_BATCH_SIZE = 100_000


def connect(db: str) -> Store:
    from nbstore.store import Store

    return Store(db)
