"""The `db` commands."""

from nbstore.cli import options as opt
from nbstore.cli.output import plural, print_rows, say
from nbstore.errors import Error


def upgrade(db: opt.Db = opt.DEFAULT_DB) -> None:
    """Create the tables, or bring them up to this release."""
    with opt.connect(db) as store:
        say("The schema is now up to date." if store.upgrade() else "The schema was up to date.")


def compact(db: opt.Db = opt.DEFAULT_DB) -> None:
    """Give back the space of what was forgotten. Others wait until it is done."""
    with opt.connect(db) as store:
        size = store.compact()
    say(f"Compacted from {size.before / 1e6:,.1f} MB to {size.after / 1e6:,.1f} MB.")


def verify(db: opt.Db = opt.DEFAULT_DB, format_: opt.FormatOption = opt.Format.table) -> None:
    """Recompute every total and index, and fail on a difference."""
    with opt.connect(db) as store:
        models = store.models()
        differences = [
            {"kind": model.kind, "name": model.name, "difference": difference}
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
