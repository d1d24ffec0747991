"""`classify` and `features`."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import Annotated, Any

import typer

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.ingesting import progress
from nbstore.cli.options import argument, flag, option
from nbstore.cli.output import hint_at_input, plural, print_rows, print_summary
from nbstore.cli.reading_options import TABLES, IdColumns, Reading, Tables
from nbstore.errors import InputError
from nbstore_plugins.commands.predictions import print_predictions


def classify(
    chosen: opt.Classifier,
    tables: Tables,
    scoring: opt.Scoring,
    reading: Reading,
    texts: Annotated[
        list[str] | None, argument("[TEXT]...", "Each is one query; - reads standard input.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        option("FILE", "Classify each record in it.", "--input", callback=opt.expand_wildcards),
    ] = None,
    values: Annotated[
        list[str] | None, option("NAME=VALUE", "An attribute of one query. Repeatable.", "--set")
    ] = None,
    text: Annotated[str | None, option("COLUMN", "The input's text, if named otherwise.")] = None,
    id_columns: IdColumns = None,
    into: Annotated[str | None, option("TABLE", "Write the answers here.", panel=TABLES)] = None,
    top: Annotated[int | None, option("N", "Show only the likeliest classes.", min=1)] = None,
    threshold: opt.Threshold = None,
    explain: Annotated[bool, flag("--explain", "Show each feature's share.")] = False,
    against: Annotated[str | None, option("LABEL", "Explain why it is not this label.")] = None,
    priors: Annotated[
        list[str] | None, option("LABEL=P", "How common a class really is.", "--prior")
    ] = None,
    jobs: opt.Jobs = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Say which class each text or record belongs to, and how probably."""
    table = tables.chosen(id_columns)
    if texts == ["-"] or not (table or texts or inputs or values or sys.stdin.isatty()):
        texts, inputs = None, ["-", *(inputs or ())]
    if bool(inputs) + bool(texts or values) + bool(table) != 1:
        raise typer.BadParameter("give either TEXT and --set, or --input, or --table or --sql")
    if into is not None and (not table or explain or against):
        raise typer.BadParameter(
            "give it --table or --sql, and no --explain or --against", param_hint="--into"
        )
    cells = opt.pairs(values, "--set")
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
    with chosen.open(**vars(scoring)) as classifier:
        if question["top"] != top and classifier.columns().tags:  # it may give any number
            question["top"] = top
        if table and into is not None:
            with progress("Classifying", sources):
                keywords = {"threshold": threshold, "priors": question["priors"], "jobs": jobs}
                written = classifier.classify_into(
                    table, into, text=text, reading=reading.options(), top=top, **keywords
                )
            print_summary(f"{plural(written, 'row')} written to {into}.", format_, written=written)
            return
        header: list[str] = []
        # Results that scroll past are their own sign of progress.
        is_quiet = not sources or sys.stdout.isatty()
        with nullcontext(None) if is_quiet else progress("Classifying", sources) as advance:
            if sources:
                options = reading.options(advance, on_header=header.extend)
                if "-" in sources:  # reading ahead would hold back the answers to a slow pipe
                    jobs = jobs or 1
                answers = classifier.classify_files(
                    *sources, text=text, reading=options, jobs=jobs, **question
                )
            else:
                queries = _queries(texts or [], cells, classifier)
                answers = map(_echoing, queries, classifier.classify_many(queries, **question))

            def blank() -> nbstore.Prediction:
                return _echoing(dict.fromkeys(header, ""), classifier.classify({}, **question))

            print_predictions(answers, format_, top=top or 0, explain=explain, blank=blank)


def _queries(texts: list[str], values: dict[str, str], classifier: nbstore.Classifier) -> list[Any]:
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


def _echoing(query: Any, answer: nbstore.Prediction) -> nbstore.Prediction:
    answer.cells = {"text": query} if isinstance(query, str) else query
    return answer


def _priors(given: list[str] | None) -> dict[str, float]:
    try:
        return {label: float(p) for label, p in opt.pairs(given, "--prior", last_sign=True).items()}
    except ValueError:
        raise typer.BadParameter("give LABEL=P, as in spam=0.1", param_hint="--prior") from None


def features(
    chosen: opt.Classifier,
    top: Annotated[int, option("N", "How many for each class.", min=1)] = 10,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """List the features that speak most for each class."""
    with chosen.open() as classifier:
        print_rows((each._asdict() for each in classifier.features(top)), format_)
