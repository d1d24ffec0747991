"""`classify` and `features`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nbstore.cli import options as opt
from nbstore.cli.ingesting import progress
from nbstore.cli.output import hint_at_input, plural, print_rows, printable
from nbstore.cli.reading_options import Reading
from nbstore.cli.scoring_options import Scoring, Threshold
from nbstore.cli.table_options import TABLES, IdColumns, Tables
from nbstore.errors import InputError
from nbstore_plugins.commands.predictions import print_predictions

if TYPE_CHECKING:
    from nbstore.classification.results import Prediction
    from nbstore.classifier import Classifier


def classify(
    tables: Tables,
    scoring: Scoring,
    reading: Reading,
    texts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]...", help="Each is one query; - reads standard input."),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="FILE", help="Classify each record of a file or folder."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="An attribute of one query. Repeatable."),
    ] = None,
    text: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The input's text, if named otherwise.")
    ] = None,
    id_columns: IdColumns = None,
    into: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE", help="Write the answers to this table.", rich_help_panel=TABLES
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show only the likeliest classes.")
    ] = None,
    threshold: Threshold = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each feature's share.")] = False,
    against: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Explain why it is not this class.")
    ] = None,
    priors: Annotated[
        list[str] | None,
        typer.Option("--prior", metavar="LABEL=P", help="How common a class really is."),
    ] = None,
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
    jobs: opt.Jobs = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Say which class each text or record belongs to, and how probably."""
    table = tables.chosen(id_columns)
    if texts == ["-"] or not (table or texts or inputs or values or sys.stdin.isatty()):
        texts, inputs = None, ["-", *(inputs or ())]
    if bool(inputs) + bool(texts or values) + bool(table) != 1:
        raise typer.BadParameter("give either TEXT and --set, or --input, or --table or --sql")
    if into is not None and (not table or top or explain or against):
        raise typer.BadParameter(
            "give it --table or --sql, and no --top, --explain or --against", param_hint="--into"
        )
    sources = [table] if table else inputs or []
    explain = explain or against is not None
    lists_all = format_ is opt.Format.jsonl or (explain and format_ is opt.Format.csv)
    question: dict[str, Any] = {
        "top": top or (None if lists_all else 1),
        "threshold": threshold,
        "explain": explain,
        "against": against,
        "priors": _priors(priors),
    }
    with opt.connect(db) as store:
        classifier = store.classifier(model, **vars(scoring))
        if table and into is not None:
            with progress("Classifying", sources):
                written = classifier.classify_into(
                    table,
                    into,
                    text=text,
                    reading=reading.options(),
                    jobs=jobs,
                    threshold=threshold,
                    priors=question["priors"],
                )
            if format_ is opt.Format.table:
                print(printable(f"{plural(written, 'row')} written to {into}."))
            else:
                print_rows([{"written": written}], format_)
            return
        header: list[str] = []
        # Results that scroll past are their own sign of progress.
        is_quiet = not sources or sys.stdout.isatty()
        with nullcontext(None) if is_quiet else progress("Classifying", sources) as advance:
            if sources:
                options = replace(reading.options(advance), on_header=header.extend)
                if "-" in sources:  # reading ahead would hold back the answers to a slow pipe
                    jobs = jobs or 1
                answers = classifier.classify_files(
                    *sources, text=text, reading=options, jobs=jobs, **question
                )
            else:
                queries = _queries(texts or [], opt.pairs(values, "--set"), classifier)
                answers = _echoing(queries, classifier.classify_many(queries, **question))
            blank = partial(_blank_answer, classifier, header, question)
            print_predictions(answers, format_, top=top or 1, explain=explain, blank=blank)


def _blank_answer(
    classifier: "Classifier", header: list[str], question: dict[str, Any]
) -> "Prediction":
    answer = classifier.classify({}, **question)
    answer.cells = dict.fromkeys(header, "")
    return answer


def _queries(texts: list[str], values: dict[str, str], classifier: "Classifier") -> list[Any]:
    hint_at_input(texts)
    if not values:
        return texts
    columns = classifier.columns()
    for name in values:
        if not columns.has_role(name):
            known = ", ".join(columns.attributes)
            raise InputError(f"The model has no attribute {name!r}; choose from {known}.")
    if not texts:
        return [values]
    attribute = columns.text_attribute
    if attribute is None or attribute in map(columns.attribute, values):
        raise InputError("It is not clear which attribute the TEXT is; give it with --set too.")
    return [{attribute: text, **values} for text in texts]


def _echoing(queries: list[Any], answers: Iterable["Prediction"]) -> Iterator["Prediction"]:
    for query, answer in zip(queries, answers, strict=True):
        answer.cells = {"text": query} if isinstance(query, str) else query
        yield answer


def _priors(given: list[str] | None) -> dict[str, float]:
    try:
        return {label: float(p) for label, p in opt.pairs(given, "--prior", last_sign=True).items()}
    except ValueError:
        raise typer.BadParameter("give LABEL=P, as in spam=0.1", param_hint="--prior") from None


def features(
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many for each class.")] = 10,
    db: opt.Db = opt.DEFAULT_DB,
    model: opt.ModelName = opt.DEFAULT,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """List the features that speak most for each class."""
    with opt.connect(db) as store:
        print_rows((each._asdict() for each in store.classifier(model).features(top)), format_)
