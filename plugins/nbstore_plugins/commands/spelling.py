"""`correct` and `suggest`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.options import argument, flag, option
from nbstore.cli.output import Row, hint_at_input, print_jsonl, print_rows, print_text
from nbstore.cli.reading_options import Encoding, text_of

if TYPE_CHECKING:
    from nbstore import Suggestions


def correct(
    chosen: opt.Lexicon,
    settings: opt.Spelling,
    texts: Annotated[
        list[str] | None, argument("[TEXT...]", "Without any, standard input.")
    ] = None,
    input_: Annotated[str | None, option("FILE", "Correct this file's text.", "--input")] = None,
    query: Annotated[bool, flag("--query", "For a search box, with its model numbers.")] = False,
    context: Annotated[bool, typer.Option(help="Let the neighbouring words have a say.")] = True,
    encoding: Encoding = None,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Print text with its misspellings mended, and all else as it was."""
    if texts and input_:
        raise typer.BadParameter("Give texts or --input, not both.")
    if not texts and not input_ and sys.stdin.isatty():
        raise typer.BadParameter("Give a text to correct, or --input FILE.")
    hint_at_input(texts or ())
    if is_file := not texts or texts == ["-"]:
        name = input_ or "-"
        texts = [nbstore.Document("".join(text_of(name, encoding, with_mark=True)), name)]
    with chosen.open(**vars(settings)) as lexicon:
        corrections = lexicon.corrections(texts or [], query=query, context=context)
    if format_ is opt.Format.jsonl:
        print_jsonl(map(asdict, corrections))
    elif format_ is opt.Format.csv:
        print_rows(({"text": c.text, "changes": len(c.changes)} for c in corrections), format_)
    else:
        for correction in corrections:
            print_text(correction.text + ("" if is_file else "\n"))


def suggest(
    chosen: opt.Lexicon,
    words: Annotated[list[str], argument("WORD...", "- reads words from standard input.")],
    settings: opt.Spelling,
    top: opt.Top = 5,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Rank the words that each word may stand for."""
    if words == ["-"]:
        words = "".join(text_of("-")).split()
    with chosen.open(**vars(settings)) as lexicon:
        answers = lexicon.suggest_many(words, top=top)
    print_rows(map(asdict, answers) if format_ is opt.Format.jsonl else _flat(answers), format_)


def _flat(answers: Iterable[Suggestions]) -> Iterator[Row]:
    for answer in answers:
        best = answer.suggestions[0] if answer.suggestions else None
        yield {
            "word": answer.word,
            "status": answer.status,
            "suggestion": best and best.word,
            "probability": best and best.probability,
            "others": ", ".join(other.word for other in answer.suggestions[1:]),
        }
