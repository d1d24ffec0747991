"""`dump`, `load`, `db upgrade` and `db verify`."""

import sys
from typing import Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.ingesting import progress
from nbstore.cli.output import plural, print_rows, say
from nbstore.errors import Error

db_app = typer.Typer(help="Look after the database.", no_args_is_help=True)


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


@db_app.command()
def upgrade(db: opt.Db = opt.DEFAULT_DB) -> None:
    """Create the tables, or bring them up to this release."""
    with opt.connect(db) as store:
        say("The schema is now up to date." if store.upgrade() else "The schema was up to date.")


@db_app.command()
def verify(db: opt.Db = opt.DEFAULT_DB, format_: opt.FormatOption = opt.Format.table) -> None:
    """Recompute every total and index, and fail on a difference."""
    with opt.connect(db) as store:
        models = store.models()
        differences = [
            {"kind": model.counts.kind, "name": model.name, "difference": difference}
            for model in models
            for difference in model.verify()
        ]
    print_rows(differences, format_)
    if differences:
        raise Error(
            f"Found {plural(len(differences), 'difference')}; restore a backup, or dump the"
            " models and load them afresh, which rebuilds every total from the counts."
        )
    say(f"Checked {plural(len(models), 'model')}: all totals agree.")
