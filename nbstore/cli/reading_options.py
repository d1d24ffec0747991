"""Options that name a command's input, and say how it is read and what its columns are for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer

import nbstore
from nbstore.cli.options import flag, option, paths
from nbstore.read_options import OnBytes as OnBytes

READING = "Reading files"
COLUMNS = "Roles of columns"
TABLES = "Reading a database"

_reading = partial(option, panel=READING)
_table = partial(option, panel=TABLES)


def _column(help_: str, metavar: str = "COLUMN") -> Any:
    return option(metavar, help_, panel=COLUMNS)


Encoding = Annotated[str | None, _reading("NAME", "Such as windows-1252, if it is not UTF-8.")]
FilesOrNone = Annotated[list[str] | None, paths("[FILE]...")]
IdColumns = Annotated[
    list[str] | None,
    _table("COLUMN", "The ids, if not the primary key. Repeat for several.", "--id-column"),
]


@dataclass
class ReadingText:
    """How files are written, for a command that reads no numbers from them."""

    encoding: Encoding = None
    input_format: Annotated[
        str | None,
        _reading("NAME", "Such as csv or text, if the name misleads; see `nbstore plugins`."),
    ] = None
    delimiter: Annotated[str | None, _reading("CHAR", "What separates a table's cells.")] = None
    sheet: Annotated[str | None, _reading("NAME", "A workbook's sheet.")] = None
    no_header: Annotated[
        bool, flag("--no-header", "The first row is a record. Columns are 1, 2, 3...", READING)
    ] = False
    columns: Annotated[
        str | None, _reading("A,B", "Names for a table whose first row is a record.")
    ] = None
    header: Annotated[
        bool, flag("--header", "The first row is names, whatever it looks like.", READING)
    ] = False
    header_rows: Annotated[
        int | None, _reading("N", "How many rows the header takes, as in a survey.", min=1)
    ] = None
    skip_bad_rows: Annotated[
        bool, flag("--skip-bad-rows", "Go on past unreadable rows, and say which.", READING)
    ] = False

    def options(self, on_bytes: OnBytes = None, **more: Any) -> "nbstore.ReadOptions":
        return nbstore.ReadOptions(on_bytes=on_bytes, **vars(self), **more)


@dataclass
class Reading(ReadingText):
    """How files are written."""

    decimal: Annotated[str | None, _reading(".|,", "The decimal mark of numbers.")] = None


@dataclass
class Roles:
    """What columns are for."""

    label_column: Annotated[str | None, _column("The labels, if they are not in `label`.")] = None
    tags: Annotated[
        bool, flag("--tags", "A record has any number of labels. Fixed from the start.", COLUMNS)
    ] = False
    label_separator: Annotated[
        str | None, _column("What separates the tags in a cell.", metavar="MARK")
    ] = None
    id_column: Annotated[
        list[str] | None,
        _column("Ids, by which records replace old ones. Repeat for an id of several."),
    ] = None
    row_ids: Annotated[
        bool, flag("--row-ids", "Know a row by all its cells, so exports may overlap.", COLUMNS)
    ] = False
    keep_last: Annotated[
        bool, flag("--keep-last", "Of a file's rows with one id, let the last stand.", COLUMNS)
    ] = False
    weight_column: Annotated[str | None, _column("How many times each row counts.")] = None
    text: Annotated[list[str] | None, _column("Text. Repeatable, as are those below.")] = None
    category: Annotated[list[str] | None, _column("Categories.")] = None
    number: Annotated[list[str] | None, _column("Measurements or amounts.")] = None
    ignore: Annotated[list[str] | None, _column("A column to leave out.")] = None
    missing: Annotated[list[str] | None, _column("Means no value.", metavar="CELL")] = None
    where: Annotated[
        list[str] | None, _column("Learn only the rows that match.", metavar="COLUMN=VALUE")
    ] = None

    def columns(self) -> "nbstore.Columns":
        roles = {name.removesuffix("_column"): given for name, given in vars(self).items()}
        return nbstore.Columns.stated(**roles)


@dataclass
class Tables:
    """A database's table or query, in place of files."""

    table: Annotated[
        str | None, _table("NAME", "A table or a view. Beside --sql, a name for the query.")
    ] = None
    sql: Annotated[str | None, _table("QUERY", "The rows of one SELECT.")] = None
    source: Annotated[str | None, _table("PATH|URL", "Their database, if not --db.")] = None

    def chosen(self, id_columns: Sequence[str] | None = None) -> "nbstore.Table | None":
        if self == Tables():
            if id_columns:
                raise typer.BadParameter("give --table or --sql too", param_hint="--id-column")
            return None
        return nbstore.Table(self.table, sql=self.sql, id=id_columns, source=self.source)

    def or_files(
        self, files: Sequence[str] | None, id_columns: Sequence[str] | None = None
    ) -> "Sequence[str | nbstore.Table]":
        """The command's input, as the methods for files take it."""
        table = self.chosen(id_columns)
        if bool(table) == bool(files):
            raise typer.BadParameter("give either files, or --table or --sql")
        return [table] if table else files or ()


@dataclass
class Labelled:
    """Labelled records, in files or a table, with all the options for reading them."""

    tables: Tables
    roles: Roles
    reading: Reading
    files: FilesOrNone = None
    label: Annotated[str | None, _column("One label for all of the input.", metavar="NAME")] = None

    @property
    def inputs(self) -> "Sequence[str | nbstore.Table]":
        return self.tables.or_files(self.files)

    def keywords(self, on_bytes: OnBytes = None) -> dict[str, Any]:
        """As `ingest_files` and the other methods for files take them."""
        reading = self.reading.options(on_bytes, label=self.label)
        return {"columns": self.roles.columns(), "reading": reading}


def text_of(
    path: str, encoding: str | None = None, on_bytes: OnBytes = None, *, with_mark: bool = False
) -> Iterator[str]:
    """The text of a file, or of standard input for `-`, unpacked and decoded, in chunks.

    `with_mark` keeps UTF-8's byte-order mark, for text that is to be printed again.
    """
    from nbstore.reading import decode, read_bytes

    file, name = (None, "standard input") if path == "-" else (path, path)
    return decode(read_bytes(file, name, on_bytes), name, encoding, with_mark)
