"""`evaluate` and `tune`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.ingesting import (
    progress,
)
from nbstore.cli.output import plural, print_csv, print_jsonl, print_rows, print_table, say
from nbstore.cli.reading_options import Reading, Roles
from nbstore.cli.scoring_options import Extractor, Pairs, Scoring

if TYPE_CHECKING:
    from nbstore.classification.evaluation import Evaluation


def evaluate(
    files: opt.Files,
    roles: Roles,
    scoring: Scoring,
    reading: Reading,
    extractor: Extractor = None,
    pairs: Pairs = False,
    folds: Annotated[
        int | None,
        typer.Option(min=2, metavar="K", help="Cross-validate the files; store nothing."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")
    ] = None,
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
    jobs: opt.Jobs = 1,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Score a classifier on labelled records."""
    # `--report train.csv test.csv` is an easy slip, and would write over the data.
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("give a name that ends in .html", param_hint="--report")
    with opt.connect(db) as store, progress("Evaluating", files) as advance:
        classifier = store.classifier(
            model, extractor=extractor, pairs=pairs or None, **vars(scoring)
        )
        evaluation = classifier.evaluate_files(
            *files,
            columns=roles.columns(),
            reading=reading.options(advance, roles.label),
            folds=folds,
            jobs=jobs,
        )
    if evaluation.unlabelled:
        say(f"{plural(evaluation.unlabelled, 'record')} had no label.")
    if foreign := sorted(evaluation.foreign_labels):
        say(f"The model lacks {plural(len(foreign), 'label')}, such as {foreign[0]!r}.")
    _print_evaluation(evaluation, format_)
    if report:
        from nbstore.classification.report import html_report

        title = f"Model {model} on {', '.join(Path(file).name for file in files)}"
        report.write_text(html_report(evaluation, title), encoding="utf-8", errors="replace")
        say(f"Wrote {report}.")


def _print_evaluation(evaluation: "Evaluation", format_: opt.Format) -> None:
    if format_ is opt.Format.jsonl:
        print_jsonl([evaluation.as_dict()])
    elif format_ is opt.Format.csv:
        print_csv([evaluation.summary()])
    else:
        print_table([evaluation.summary()])
        print()
        print_table(
            {"label": label, **each._asdict()} for label, each in evaluation.classes.items()
        )
        if confusions := evaluation.commonest_confusions():
            print("\nCommonest confusions:")
            print_table(confusions)


def tune(
    files: opt.Files,
    roles: Roles,
    scoring: Scoring,
    reading: Reading,
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Fit alpha and the temperature to held-out records, and store them with any settings."""
    with opt.connect(db) as store, progress("Tuning", ["-"]):
        tuning = store.classifier(model, **vars(scoring)).tune_files(
            *files, columns=roles.columns(), reading=reading.options(label=roles.label)
        )
    if tuning.held_out_of_copy:
        say("Those records were ingested, so some were held out of a copy of the model.")
    stages = {"before": tuning.before.summary(), "after": tuning.after.summary()}
    if format_ is opt.Format.jsonl:
        print_jsonl([{"alpha": tuning.alpha, "temperature": tuning.temperature, **stages}])
    else:
        print_rows(({"tuning": stage, **scores} for stage, scores in stages.items()), format_)
    sys.stdout.flush()
    say(f"Stored alpha {tuning.alpha:g} and temperature {tuning.temperature:g}.")
