"""`ingest`, `forget` and `relabel`."""

from contextlib import suppress
from typing import Annotated

import typer

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.ingesting import IfChanged, Work, progress, report_forgotten, report_ingested
from nbstore.cli.options import argument, option
from nbstore.cli.output import say
from nbstore.cli.reading_options import Labelled
from nbstore.errors import NotFoundError


def ingest(
    chosen: opt.Classifier,
    records: Labelled,
    counting: opt.Counting,
    work: Work,
    if_changed: IfChanged = "refuse",
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Learn labelled records. What was counted before is not counted again."""
    inputs = records.inputs
    with chosen.open(**vars(counting)) as classifier:
        inferred_before = _inferred_kinds(classifier)
        with work.pace() as pace, progress("Learning", inputs) as advance:
            report = classifier.ingest_files(
                *inputs, **records.keywords(advance), if_changed=if_changed, pace=pace
            )
        inferred = sorted(_inferred_kinds(classifier).items() - inferred_before.items())
    for kind in sorted({kind for _, kind in inferred}):
        say(f"Read as {kind}: {', '.join(name for name, its in inferred if its == kind)}.")
    report_ingested(report, format_)


def _inferred_kinds(classifier: "nbstore.Classifier") -> dict[str, str]:
    with suppress(NotFoundError):
        about = classifier.describe()
        kinds = {
            name: kind for name, kind in about["attributes"].items() if name in about["inferred"]
        }
        return kinds | dict.fromkeys(about["ignored"], "ignored") if about["inferred"] else {}
    return {}


def forget(
    chosen: opt.Classifier,
    records: Labelled,
    ids: Annotated[list[str] | None, option("ID", "A record. Repeatable.", "--id")] = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Take away exactly what files, a table, or records with an id, added."""
    if bool(records.files or records.tables.chosen()) == bool(ids):
        raise typer.BadParameter("give either files, --table, --sql or --id")
    with chosen.open() as classifier:
        if ids:
            report = classifier.forget_ids(*ids)
        else:
            report = classifier.forget_files(*records.inputs, **records.keywords())
    report_forgotten(report, format_)


def relabel(
    chosen: opt.Classifier,
    labels: Annotated[
        list[str], argument("LABEL...", "The right class, or all the tags, or []; -- before -1.")
    ],
    record_id: Annotated[str, option("ID", "The record.", "--id")],
) -> None:
    """Give a record another label, or other tags, until its source changes its own."""
    with chosen.open() as classifier:
        classifier.relabel(record_id, labels if labels[1:] else labels[0])
    say(f"Record {record_id} is now {', '.join(labels)}.")
