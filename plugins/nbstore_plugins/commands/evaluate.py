"""`evaluate`, `tune` and `review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nbstore.cli import options as opt
from nbstore.cli.ingesting import progress
from nbstore.cli.options import option
from nbstore.cli.output import plural, print_csv, print_jsonl, print_rows, print_table, say
from nbstore.cli.reading_options import Labelled

if TYPE_CHECKING:
    from nbstore import Evaluation, Finding

_TOO_INACCURATE = 3
_EXCERPT_CHARACTERS = 100
_REASONS_SHOWN = 3
_LONGEST_ID_SHOWN = 40
"""A document's id is longer, and its place says as much."""


def evaluate(
    chosen: opt.Classifier,
    records: Labelled,
    counting: opt.Counting,
    folds: Annotated[
        int | None, option("K", "Cross-validate the files; store nothing.", min=2)
    ] = None,
    report: Annotated[Path | None, option("FILE.html", "Also write a page with charts.")] = None,
    min_accuracy: Annotated[
        float | None, option("P", "Exit 3 if the accuracy is below P, such as 0.9.")
    ] = None,
    jobs: opt.Jobs = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Score a classifier on labelled records."""
    # `--report train.csv test.csv` is an easy slip, and would write over the data.
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("give a name that ends in .html", param_hint="--report")
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise typer.BadParameter("give a share from 0 to 1", param_hint="--min-accuracy")
    inputs = records.inputs
    with chosen.open(**vars(counting)) as classifier, progress("Evaluating", inputs) as advance:
        keywords = records.keywords(advance)
        evaluation = classifier.evaluate_files(*inputs, **keywords, folds=folds, jobs=jobs)
    if evaluation.unlabelled:
        say(f"{plural(evaluation.unlabelled, 'record')} had no label.")
    if evaluation.learned:
        say(f"Left out {plural(evaluation.learned, 'record')} that the model has learned.")
    if foreign := sorted(evaluation.foreign_labels):
        say(f"The model lacks {plural(len(foreign), 'label')}, such as {foreign[0]!r}.")
    _print_evaluation(evaluation, format_)
    if report:
        names = ", ".join(Path(file).name for file in records.files or ())
        title = f"Model {chosen.model} on {names or records.tables.table or 'a query'}"
        report.write_text(evaluation.as_html(title), encoding="utf-8", errors="replace")
        say(f"Wrote {report}.")
    if min_accuracy and evaluation.accuracy < min_accuracy:
        sys.stdout.flush()
        say(f"The accuracy, {evaluation.accuracy:g}, is below {min_accuracy:g}.")
        raise typer.Exit(_TOO_INACCURATE)


def _print_evaluation(evaluation: "Evaluation", format_: opt.Format) -> None:
    figures = evaluation.as_dict() if format_ is opt.Format.jsonl else evaluation.summary()
    print_rows([figures], format_)
    if format_ is opt.Format.table:
        print()
        print_table({"label": name, **row._asdict()} for name, row in evaluation.classes.items())
        if confusions := evaluation.commonest_confusions():
            print("\nCommonest confusions:")
            print_table(confusions)
        if coverage := evaluation.coverage():
            print("\nPrecision against coverage:")
            print_table(each._asdict() for each in coverage)


def tune(
    chosen: opt.Classifier,
    records: Labelled,
    scoring: opt.Scoring,
    precision: Annotated[
        float | None, option("P", "Also store the threshold at which P of answers are right.")
    ] = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Fit a classifier's settings to labelled records, and store them."""
    with chosen.open(**vars(scoring)) as classifier, progress("Tuning", ["-"]):
        tuning = classifier.tune_files(*records.inputs, **records.keywords(), precision=precision)
    if tuning.held_out_of_copy:
        say("The model seems to have learned those records, so each was held out of a copy of it.")
    if format_ is opt.Format.jsonl:
        print_jsonl([tuning.as_dict()])
    else:
        stages = {"before": tuning.before, "after": tuning.after}
        print_rows(({"tuning": name, **each.summary()} for name, each in stages.items()), format_)
    sys.stdout.flush()
    if not (has_tags := tuning.alpha is None):
        say(f"Stored alpha {tuning.alpha:g} and temperature {tuning.temperature:g}.")
    if len(tuning.weights) > 1:
        say(f"Stored a weight for each of {plural(len(tuning.weights), 'attribute')}.")
    if tuning.scales:
        say(f"Stored a scale and an offset for each of {plural(len(tuning.scales), 'class')}.")
    if (point := tuning.coverage) and has_tags:
        say(f"Stored the threshold {point.threshold:g}, and an offset for each label.")
    elif point:
        say(
            f"With the stored threshold, {point.threshold:g}, it would answer {point.answered:,} of"
            f" {plural(tuning.after.records, 'record')} ({point.coverage:.1%}), and"
            f" {point.precision:.1%} of those rightly."
        )


def review(
    chosen: opt.Classifier,
    records: Labelled,
    scoring: opt.Scoring,
    top: Annotated[int, option("N", "How many records of each kind to show.", min=1)] = 20,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """List labels that are probably wrong, and the records most worth labelling next."""
    with chosen.open(**vars(scoring)) as classifier, progress("Reviewing", ["-"]):
        found = classifier.review_files(*records.inputs, **records.keywords(), top=top)
    findings = [*found.suspects, *found.to_label]
    if format_ is opt.Format.jsonl:
        print_jsonl(each.as_dict() for each in findings)
    elif format_ is opt.Format.csv:
        print_csv(map(_as_row, findings))
    else:
        _print_findings("Labels that are probably wrong:", found.suspects)
        if found.suspects and found.to_label:
            print()
        _print_findings("Most worth labelling next:", found.to_label)
    sys.stdout.flush()
    if found.labelled:
        more = " --top shows more." if found.disputed > len(found.suspects) else ""
        say(f"The model disputes {found.disputed:,} of {plural(found.labelled, 'label')}.{more}")
    if found.unlabelled:
        say(f"{plural(found.unlabelled, 'record')} had no label.")


def _print_findings(heading: str, findings: list["Finding"]) -> None:
    rows = [_as_row(each, _EXCERPT_CHARACTERS) for each in findings]
    if rows:
        print(heading)
        used = [name for name in rows[0] if any(row[name] is not None for row in rows)]
        if any(len(row["id"] or "") > _LONGEST_ID_SHOWN for row in rows):
            used.remove("id")
        print_table({name: row[name] for name in used} for row in rows)


def _as_row(finding: "Finding", characters: int = sys.maxsize) -> dict[str, Any]:
    prediction = finding.prediction
    others = [label for label in prediction.probabilities if label != prediction.label]
    return {
        "place": finding.place,
        "id": finding.id,
        "label": finding.label,
        "predicted": prediction.label,
        "probability": prediction.probability,
        "runner_up": others[0] if others and prediction.label and not finding.label else None,
        "evidence": _evidence(finding),
        "record": finding.excerpt(characters),
    }


def _evidence(finding: "Finding") -> str | None:
    """What speaks most for the predicted class, and so against the label."""
    if not (explanation := finding.prediction.explanation):
        return None
    terms = [term for term in explanation.terms if term.attribute and term.lead > 0]
    is_one_attribute = len(finding.values) == 1
    return ", ".join(
        term.feature if is_one_attribute else f"{term.attribute}={term.feature}"
        for term in terms[:_REASONS_SHOWN]
    )
