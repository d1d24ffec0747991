"""Options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.errors import SettingError

if TYPE_CHECKING:
    from nbstore.store import Store

DEFAULT_DB = "nbstore.db"
DEFAULT = "default"


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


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

Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores for a large input; by default 2.")
]


def connect(db: str) -> Store:
    from nbstore.store import Store

    return Store(db, timeout=timeout())


def timeout() -> float | None:
    """How many seconds a command may wait for another process, if the environment says."""
    if not (given := os.environ.get("NBSTORE_TIMEOUT")):
        return None
    try:
        return float(given)
    except ValueError:
        raise SettingError(f"NBSTORE_TIMEOUT is a number of seconds, not {given!r}.") from None


def pairs(given: Iterable[str] | None, option: str, *, last_sign: bool = False) -> dict[str, str]:
    """Parse NAME=VALUE options. With `last_sign`, it is the name that may hold an equals sign."""
    parsed = {}
    for each in given or ():
        name, sign, value = each.rpartition("=") if last_sign else each.partition("=")
        if not sign or name in parsed:
            raise typer.BadParameter(f"give NAME=VALUE, once a name: {each!r}", param_hint=option)
        parsed[name] = value
    return parsed
