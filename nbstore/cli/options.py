"""Options that choose a database and a model, and say how it answers."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated, Any, Literal

import typer

import nbstore
from nbstore.errors import SettingError

DEFAULT_DB = "nbstore.db"
DEFAULT = "default"


def option(metavar: str, help_: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    """An option that takes a value. `panel` is its heading in `--help`; the rest is Typer's."""
    return typer.Option(*names, metavar=metavar, help=help_, rich_help_panel=panel, **more)


def flag(name: str, help_: str, panel: str | None = None) -> Any:
    """An option that takes no value."""
    return typer.Option(name, help=help_, rich_help_panel=panel)


def argument(metavar: str, help_: str) -> Any:
    return typer.Argument(metavar=metavar, help=help_)


def paths(metavar: str) -> Any:
    """An argument that names files."""
    help_ = "Files or folders; - is standard input."
    return typer.Argument(metavar=metavar, help=help_, callback=expand_wildcards)


def expand_wildcards(names: list[str] | None) -> list[str]:
    """Windows' shells leave `*.csv` to the program. A name that matches nothing stays."""

    def matches(name: str) -> list[str]:
        is_pattern = ("*" in name or "?" in name) and not os.path.lexists(name)
        return sorted(glob.glob(name.replace("[", "[[]"))) if is_pattern else []  # noqa: PTH207

    return [path for name in names or () for path in matches(name) or [name]]


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


Db = Annotated[
    str, option("PATH|URL", "A SQLite file or a PostgreSQL URL.", "--db", envvar="NBSTORE_DB")
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print results.")]
Files = Annotated[list[str], paths("FILE...")]
Jobs = Annotated[int | None, option("N", "Cores for a large input; by default 2.", min=1)]
Top = Annotated[int, option("N", "How many suggestions to give.", min=1)]


@dataclass
class Classifier:
    """`--db` and `--model`."""

    db: Db = DEFAULT_DB
    model: Annotated[str, option("NAME", "The classifier.")] = DEFAULT

    @contextmanager
    def open(self, **settings: Any) -> "Iterator[nbstore.Classifier]":
        with connect(self.db) as store:
            yield store.classifier(self.model, **settings)


@dataclass
class Lexicon:
    """`--db` and `--lexicon`."""

    db: Db = DEFAULT_DB
    lexicon: Annotated[str, option("NAME", "The lexicon.")] = DEFAULT

    @contextmanager
    def open(self, **settings: Any) -> "Iterator[nbstore.Lexicon]":
        with connect(self.db) as store:
            yield store.lexicon(self.lexicon, **settings)


@dataclass
class Models:
    """`--db`, with `--model`, `--lexicon`, both or neither."""

    db: Db = DEFAULT_DB
    model: Annotated[str | None, option("NAME", "A classifier.")] = None
    lexicon: Annotated[str | None, option("NAME", "A lexicon.")] = None

    def named(self, store: "nbstore.Store") -> "list[nbstore.Classifier | nbstore.Lexicon]":
        kinds = (store.classifier, self.model), (store.lexicon, self.lexicon)
        return [find(name) for find, name in kinds if name is not None]


_scoring = partial(option, panel="Scoring")
_FIXED = "Fixed by a model's first ingestion."

Threshold = Annotated[float | None, _scoring("P", "Give no label below this probability.")]


@dataclass
class Scoring:
    """How a classifier scores. `vars` of it are keywords of `Store.classifier`."""

    method: Annotated[
        str | None,
        _scoring("NAME", "weighted (default), multinomial, complement, bernoulli, or a plugin's."),
    ] = None
    smoothing: Annotated[
        str | None, _scoring("NAME", "laplace (default), absolute, epsilon, none, or a plugin's.")
    ] = None
    alpha: Annotated[float | None, _scoring("X", "How much to smooth.")] = None
    prior_alpha: Annotated[float | None, _scoring("X", "Added to each class's records.")] = None
    temperature: Annotated[float | None, _scoring("X", "How much to temper the scores.")] = None
    numbers: Annotated[
        Literal["bins", "gaussian"] | None,
        _scoring("NAME", "bins (default), or gaussian for the textbook's."),
    ] = None


@dataclass
class Counting(Scoring):
    """Also what a new classifier counts."""

    extractor: Annotated[str | None, _scoring("NAME", f"What to count in text. {_FIXED}")] = None
    pairs: Annotated[
        bool | None, flag("--pairs", f"Also count pairs of attributes. {_FIXED}", "Scoring")
    ] = None


_setting = partial(option, panel="Settings")


@dataclass
class Ranking:
    """How a lexicon ranks its words. `vars` of it are keywords of `Store.lexicon`."""

    candidates: Annotated[
        str | None,
        _setting("NAME,...", "Generators, such as index,phonetic; auto for the error model's own."),
    ] = None
    error_model: Annotated[str | None, _setting("NAME", "typo or distance.")] = None
    min_count: Annotated[int | None, _setting("N", "A rarer word is no word.", min=1)] = None


@dataclass
class Spelling(Ranking):
    """Also when it corrects."""

    threshold: Annotated[
        float | None,
        _setting("P", "The probability a correction needs; 0.7 unless configured.", min=0, max=1),
    ] = None


def connect(db: str) -> "nbstore.Store":
    """Open `--db`. NBSTORE_TIMEOUT says how many seconds to wait for another process."""
    given = os.environ.get("NBSTORE_TIMEOUT")
    try:
        timeout = float(given) if given else None
    except ValueError:
        raise SettingError(f"NBSTORE_TIMEOUT is a number of seconds, not {given!r}.") from None
    return nbstore.connect(db, timeout=timeout)


def pairs(given: Iterable[str] | None, option: str, *, last_sign: bool = False) -> dict[str, str]:
    """Parse NAME=VALUE options. With `last_sign`, it is the name that may hold an equals sign."""
    parsed = {}
    for each in given or ():
        name, sign, value = each.rpartition("=") if last_sign else each.partition("=")
        if not sign or name in parsed:
            raise typer.BadParameter(f"give NAME=VALUE, once a name: {each!r}", param_hint=option)
        parsed[name] = value
    return parsed
