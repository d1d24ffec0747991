"""`dump` and `load`."""

import sys
from typing import Annotated

from nbstore.cli import options as opt
from nbstore.cli.ingesting import progress
from nbstore.cli.options import argument, flag
from nbstore.cli.output import say
from nbstore.cli.reading_options import text_of


def dump(
    chosen: opt.Models,
    counts_only: Annotated[
        bool, flag("--counts-only", "Leave out settings, ledger and receipts.")
    ] = False,
) -> None:
    """Print every model, or those named, in a form that `load` reads."""
    with opt.connect(chosen.db) as store:
        store.dump(
            sys.stdout, classifier=chosen.model, lexicon=chosen.lexicon, counts_only=counts_only
        )


def load(
    chosen: opt.Models,
    file: Annotated[str, argument("FILE", "A dump, gzipped or not; - is standard input.")] = "-",
) -> None:
    """Add a dump's models to those here, under their own names or those given."""
    with opt.connect(chosen.db) as store, progress("Loading", [file]) as advance:
        text = text_of(file, on_bytes=advance)
        loaded = store.load(text, classifier=chosen.model, lexicon=chosen.lexicon)
    for each in loaded:
        say(f"Loaded the {each.kind} {each.name!r}.")
