"""Options that name a database's table or query as a command's input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import typer

from nbstore.tables import Table

TABLES = "Reading a database"

FilesOrNone = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FILE]...", help="Files or folders; - is standard input."),
]
IdColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--id-column",
        metavar="COLUMN",
        help="The ids, if they are not the primary key. Repeat for an id of several.",
        rich_help_panel=TABLES,
    ),
]


def _option(metavar: str, help_: str) -> object:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=TABLES)


@dataclass
class Tables:
    table: Annotated[
        str | None, _option("NAME", "A table or a view. Beside --sql, a name for the query.")
    ] = None
    sql: Annotated[str | None, _option("QUERY", "The rows of one SELECT.")] = None
    source: Annotated[str | None, _option("PATH|URL", "Their database, if not --db.")] = None

    def chosen(self, id_columns: Sequence[str] | None = None) -> Table | None:
        if self == Tables():
            if id_columns:
                raise typer.BadParameter("give --table or --sql too", param_hint="--id-column")
            return None
        return Table(self.table, sql=self.sql, id=id_columns, source=self.source)

    def or_files(
        self, files: Sequence[str] | None, id_columns: Sequence[str] | None = None
    ) -> Sequence[str | Table]:
        """The command's input, as the methods for files take it."""
        table = self.chosen(id_columns)
        if bool(table) == bool(files):
            raise typer.BadParameter("give either files, or --table or --sql")
        return [table] if table else files or ()
