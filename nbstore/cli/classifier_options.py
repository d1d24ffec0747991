"""Options of the commands that work with classifiers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nbstore.reading import Columns

SCORING = "Scoring"
COLUMNS = "Roles of columns"


def _scoring(metavar: str, help_: str) -> object:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=SCORING, show_default=False)


def _column(help_: str, metavar: str = "COLUMN") -> object:
    return typer.Option(metavar=metavar, help=help_, rich_help_panel=COLUMNS, show_default=False)


Extractor = Annotated[
    str | None, _scoring("NAME", "What to count in text. Fixed by a model's first ingestion.")
]


@dataclass
class Scoring:
    method: Annotated[
        str | None, _scoring("NAME", "weighted (default), multinomial, complement or bernoulli.")
    ] = None
    smoothing: Annotated[
        str | None, _scoring("NAME", "laplace (default), absolute, epsilon, none, or a plugin's.")
    ] = None
    alpha: Annotated[float | None, _scoring("X", "How much to smooth.")] = None
    prior_alpha: Annotated[float | None, _scoring("X", "Added to each class's records.")] = None
    temperature: Annotated[float | None, _scoring("X", "How much to temper the scores.")] = None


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

    def columns(self) -> "Columns":
        from nbstore.reading import Columns

        lists = (self.text, self.category, self.number, self.ignore, self.missing)
        return Columns.stated(
            self.label_column, self.id_column, self.weight_column, *(each or () for each in lists)
        )


def pairs(given: Iterable[str] | None, option: str, *, last_sign: bool = False) -> dict[str, str]:
    """Parse NAME=VALUE options. With `last_sign`, it is the name that may hold an equals sign."""
    parsed = {}
    for each in given or ():
        name, sign, value = each.rpartition("=") if last_sign else each.partition("=")
        if not sign or name in parsed:
            raise typer.BadParameter(f"give NAME=VALUE, once a name: {each!r}", param_hint=option)
        parsed[name] = value
    return parsed
