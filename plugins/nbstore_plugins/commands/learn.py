"""`ingest`, `forget` and `relabel`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.ingesting import (
    DEFAULT_BATCH_SIZE,
    BatchSize,
    CountingJobs,
    IfChanged,
    IfChangedOption,
    Scheduler,
    pace,
    progress,
    report_forgotten,
    report_ingested,
)
from nbstore.cli.output import say
from nbstore.cli.reading_options import Reading, Roles
from nbstore.cli.scoring_options import Extractor, Pairs, Scoring
from nbstore.cli.table_options import FilesOrNone, Tables
from nbstore.errors import NotFoundError

if TYPE_CHECKING:
    from nbstore.classifier import Classifier


def ingest(
    tables: Tables,
    roles: Roles,
    scoring: Scoring,
    reading: Reading,
    files: FilesOrNone = None,
    extractor: Extractor = None,
    pairs: Pairs = False,
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
    if_changed: IfChangedOption = IfChanged.refuse,
    jobs: CountingJobs = None,
    scheduler: Scheduler = None,
    batch_size: BatchSize = DEFAULT_BATCH_SIZE,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Learn labelled records. What was counted before is not counted again."""
    inputs = tables.or_files(files)
    with opt.connect(db) as store:
        classifier = store.classifier(
            model, extractor=extractor, pairs=pairs or None, **vars(scoring)
        )
        inferred_before = _inferred_kinds(classifier)
        with pace(jobs, scheduler, batch_size) as its_pace, progress("Learning", inputs) as advance:
            report = classifier.ingest_files(
                *inputs,
                columns=roles.columns(),
                reading=reading.options(advance, roles.label),
                if_changed=if_changed.value,
                pace=its_pace,
            )
        inferred = sorted(_inferred_kinds(classifier).items() - inferred_before.items())
    for kind in sorted({kind for _, kind in inferred}):
        say(f"Read as {kind}: {', '.join(name for name, its in inferred if its == kind)}.")
    report_ingested(report, format_)


def _inferred_kinds(classifier: "Classifier") -> dict[str, str]:
    with suppress(NotFoundError):
        about = classifier.describe()
        kinds = {
            name: kind for name, kind in about["attributes"].items() if name in about["inferred"]
        }
        return kinds | dict.fromkeys(about["ignored"], "ignored") if about["inferred"] else {}
    return {}


def forget(
    tables: Tables,
    roles: Roles,
    reading: Reading,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="What was ingested; - reads the records."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="A record. Repeatable.")
    ] = None,
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Take away exactly what files, a table, or records with an id, added."""
    if bool(files or tables.chosen()) == bool(ids):
        raise typer.BadParameter("give either files, --table, --sql or --id")
    with opt.connect(db) as store:
        classifier = store.classifier(model)
        if not ids:
            inputs, options = tables.or_files(files), reading.options(label=roles.label)
            report = classifier.forget_files(*inputs, columns=roles.columns(), reading=options)
        else:
            report = classifier.forget_ids(*ids)
    report_forgotten(report, format_)


def relabel(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The right class; -- before -1.")],
    record_id: Annotated[str, typer.Option("--id", metavar="ID", help="The record.")],
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
) -> None:
    """Move a record to another class. It stays there until its source changes its label."""
    with opt.connect(db) as store:
        store.classifier(model).relabel(record_id, label)
    say(f"Record {record_id} is now {label}.")
