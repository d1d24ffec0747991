"""`models`, `info`, `configure`, `drop` and `plugins`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nbstore.cli import options as opt
from nbstore.cli.output import print_jsonl, print_rows, printable, say
from nbstore.cli.scoring_options import Scoring
from nbstore.cli.spelling_options import Settings
from nbstore.errors import SettingError

if TYPE_CHECKING:
    from nbstore.model import Model
    from nbstore.store import Store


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


def info(
    model: opt.AnyModel = None,
    lexicon: opt.AnyLexicon = None,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Show a model's settings, classes, attributes and ingested files."""
    with opt.connect(db) as store:
        chosen = _named(store, model, lexicon)
        if not chosen:
            defaults = [each for each in store.models() if each.name == opt.DEFAULT]
            chosen = [*defaults] or [store.classifier()]
        descriptions = [each.describe() | {"files": each.files()} for each in chosen]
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
    scoring: Scoring,
    spelling: Settings,
    renamings: Annotated[
        list[str] | None,
        typer.Option(
            "--rename-label", metavar="OLD=NEW", help="Merge a class, and keep OLD as an alias."
        ),
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Return all but the method to its default.")
    ] = False,
    model: opt.AnyModel = None,
    lexicon: opt.AnyLexicon = None,
    db: opt.Db = opt.DEFAULT_DB,
) -> None:
    """Store the settings that a classifier's or a lexicon's queries use."""
    of_classifier = bool(renamings or reset) or scoring != Scoring()
    threshold = None
    # Both kinds have a threshold. It is the lexicon's unless a classifier is clearly meant.
    if lexicon is None and (of_classifier or model) and spelling.threshold is not None:
        threshold, spelling = spelling.threshold, replace(spelling, threshold=None)
        of_classifier = True
    if of_classifier == (spelling != Settings()):
        raise typer.BadParameter("give settings of either a classifier or a lexicon")
    if (lexicon if of_classifier else model) not in (None, opt.DEFAULT):
        kind = "a classifier: use --model" if of_classifier else "a lexicon: use --lexicon"
        raise typer.BadParameter(f"these are settings of {kind}")
    with opt.connect(db) as store:
        if of_classifier:
            labels = opt.pairs(renamings, "--rename-label", last_sign=True)
            store.classifier(opt.DEFAULT if model is None else model).configure(
                reset=reset, rename_labels=labels, threshold=threshold, **vars(scoring)
            )
        else:
            store.lexicon(opt.DEFAULT if lexicon is None else lexicon).configure(**vars(spelling))
    say("Stored.")


def drop(
    model: opt.AnyModel = None,
    lexicon: opt.AnyLexicon = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    db: opt.Db = opt.DEFAULT_DB,
) -> None:
    """Delete a model, with all that it has learned."""
    with opt.connect(db) as store:
        chosen = _named(store, model, lexicon)
        if not (chosen or yes or sys.stdin.isatty()):
            raise SettingError("Name what to drop with --model or --lexicon, or give --yes.")
        chosen = chosen or [store.classifier()]
        for each in chosen:
            each.files()  # fails for an unknown model, before anything is dropped
        for each in chosen:
            what = f"the {each.counts.kind} {each.name!r}"
            if sys.stdin.isatty() and not yes:
                typer.confirm(printable(f"Delete {what} for good?"), abort=True, err=True)
            each.drop()
            say(f"Dropped {what}.")


def _named(store: "Store", model: str | None, lexicon: str | None) -> list["Model[Any]"]:
    return [
        *([] if model is None else [store.classifier(model)]),
        *([] if lexicon is None else [store.lexicon(lexicon)]),
    ]


def plugins(format_: opt.FormatOption = opt.Format.table) -> None:
    """List what the installed plugins offer, and who provides it."""
    from nbstore.plugin.registry import installed

    registry = installed()
    rows = (
        {
            "role": role,
            "name": name,
            "provider": offer.provider,
            "summary": offer.summary,
        }
        for (role, name), offer in sorted(registry.offers.items())
    )
    print_rows(rows, format_)
    for plugin, fault in registry.faults.items():
        say(f"The plugin {plugin} failed to load: {fault}")
