"""`dump` and `load`."""

import sys
from typing import Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.ingesting import (
    progress,
)
from nbstore.cli.output import say


def dump(
    model: opt.AnyModel = None,
    lexicon: opt.AnyLexicon = None,
    counts_only: Annotated[
        bool, typer.Option("--counts-only", help="Leave out settings, ledger and receipts.")
    ] = False,
    db: opt.Db = opt.DEFAULT_DB,
) -> None:
    """Print every model, or those named, in a form that `load` reads."""
    with opt.connect(db) as store:
        store.dump(sys.stdout, classifier=model, lexicon=lexicon, counts_only=counts_only)


def load(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A dump, gzipped or not; - is standard input.")
    ] = "-",
    model: opt.AnyModel = None,
    lexicon: opt.AnyLexicon = None,
    db: opt.Db = opt.DEFAULT_DB,
) -> None:
    """Add a dump's models to those here, under their own names or those given."""
    from nbstore.reading import ReadOptions, open_text

    with (
        opt.connect(db) as store,
        progress("Loading", [file]) as advance,
        open_text(file, ReadOptions(on_bytes=advance)) as text,
    ):
        loaded = store.load(text, classifier=model, lexicon=lexicon)
    for each in loaded:
        say(f"Loaded the {each.counts.kind} {each.name!r}.")
