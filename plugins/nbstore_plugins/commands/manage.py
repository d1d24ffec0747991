"""`models`, `info`, `configure`, `drop` and `plugins`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import typer

from nbstore.cli import options as opt
from nbstore.cli.options import flag, option
from nbstore.cli.output import print_jsonl, print_rows, printable, say
from nbstore.errors import SettingError
from nbstore.plugin import installed


def models(db: opt.Db = opt.DEFAULT_DB, format_: opt.FormatOption = opt.Format.table) -> None:
    """List the classifiers and lexicons."""
    with opt.connect(db) as store:
        descriptions = [model.describe() for model in store.models()]
    if not descriptions:
        say("There are no models yet.")
    print_rows(map(_overview, descriptions), format_)


def _overview(about: dict[str, Any]) -> dict[str, Any]:
    overview = {name: about.get(name) for name in ("name", "kind", "records", "classes", "words")}
    return overview | ({"classes": len(about["classes"])} if "classes" in about else {})


def info(chosen: opt.Models, format_: opt.FormatOption = opt.Format.table) -> None:
    """Show a model's settings, classes, attributes and ingested files."""
    with opt.connect(chosen.db) as store:
        shown = chosen.named(store) or [m for m in store.models() if m.name == opt.DEFAULT]
        descriptions = [m.describe() | {"files": m.files()} for m in shown or [store.classifier()]]
    if format_ is opt.Format.jsonl:
        print_jsonl(descriptions)
    else:
        print_rows((row for about in descriptions for row in _facts(about)), format_)


def _facts(about: dict[str, Any]) -> Iterator[dict[str, str]]:
    files = [(file["path"], file["records"]) for file in about["files"]]
    for name, value in (about | {"files": dict(files)}).items():
        if isinstance(value, dict):
            for key, item in files if name == "files" else value.items():
                yield {"property": name, "value": f"{key}: {item}"}
        elif isinstance(value, list | tuple):
            yield from [{"property": name, "value": ", ".join(value)}] if value else []
        else:
            yield {"property": name, "value": str(value)}


def configure(
    chosen: opt.Models,
    scoring: opt.Scoring,
    spelling: opt.Spelling,
    renamings: Annotated[
        list[str] | None,
        option("OLD=NEW", "Merge a class, and keep OLD as an alias.", "--rename-label"),
    ] = None,
    reset: Annotated[bool, flag("--reset", "Return all but the method to its default.")] = False,
) -> None:
    """Store the settings that a classifier's or a lexicon's queries use."""
    model, lexicon = chosen.model, chosen.lexicon
    of_classifier = bool(renamings or reset) or scoring != opt.Scoring()
    threshold = None
    # Both kinds have a threshold. It is the lexicon's unless a classifier is clearly meant.
    if lexicon is None and (of_classifier or model) and spelling.threshold is not None:
        threshold, spelling = spelling.threshold, replace(spelling, threshold=None)
        of_classifier = True
    if of_classifier == (spelling != opt.Spelling()):
        raise typer.BadParameter("give settings of either a classifier or a lexicon")
    if (lexicon if of_classifier else model) not in (None, opt.DEFAULT):
        kind = "a classifier: use --model" if of_classifier else "a lexicon: use --lexicon"
        raise typer.BadParameter(f"these are settings of {kind}")
    with opt.connect(chosen.db) as store:
        if of_classifier:
            labels = opt.pairs(renamings, "--rename-label", last_sign=True)
            store.classifier(opt.DEFAULT if model is None else model).configure(
                reset=reset, rename_labels=labels, threshold=threshold, **vars(scoring)
            )
        else:
            store.lexicon(opt.DEFAULT if lexicon is None else lexicon).configure(**vars(spelling))
    say("Stored.")


def drop(
    chosen: opt.Models,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete a model, with all that it has learned."""
    with opt.connect(chosen.db) as store:
        if not (chosen.named(store) or yes or sys.stdin.isatty()):
            raise SettingError("Name what to drop with --model or --lexicon, or give --yes.")
        doomed = chosen.named(store) or [store.classifier()]
        for each in doomed:
            each.files()  # fails for an unknown model, before anything is dropped
        for each in doomed:
            what = f"the {each.kind} {each.name!r}"
            if sys.stdin.isatty() and not yes:
                typer.confirm(printable(f"Delete {what} for good?"), abort=True, err=True)
            each.drop()
            say(f"Dropped {what}.")


def plugins(format_: opt.FormatOption = opt.Format.table) -> None:
    """List what the installed plugins offer, and who provides it."""
    registry = installed()
    rows = (
        {"role": role, "name": name, "provider": offer.provider, "summary": offer.summary}
        for (role, name), offer in sorted(registry.offers.items())
    )
    print_rows(rows, format_)
    for plugin, fault in registry.faults.items():
        say(f"The plugin {plugin} failed to load: {fault}")
