"""`check`."""

from __future__ import annotations

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.output import plural, print_jsonl, print_rows, printable, say
from nbstore.cli.reading_options import Encoding
from nbstore.cli.spelling_options import Ranking, Top

if TYPE_CHECKING:
    from nbstore.spelling.results import Misspelling

MISSPELT = 3
"""The exit code of `check` when it finds something."""


def check(
    files: opt.Files,
    ranking: Ranking,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Leave out files or folders that match; repeats."),
    ] = None,
    word_lists: Annotated[
        list[str] | None,
        typer.Option("--words", metavar="FILE", help="Accept these words, for this run; repeats."),
    ] = None,
    list_unknown: Annotated[
        bool, typer.Option("--list-unknown", help="Print each unknown word once, to seed --words.")
    ] = False,
    top: Top = 3,
    encoding: Encoding = None,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """List each misspelling as file:line:column, and exit 3 if there is one."""
    from nbstore.spelling.documents import documents, read_text, read_word_list
    from nbstore.spelling.words import fold

    accept = [read_word_list(path, encoding) for path in word_lists or []]
    with opt.connect(db) as store:
        checker = store.lexicon(lexicon, **vars(ranking))
        found = [
            (path, misspelling)
            for path in documents(files, exclude or [])
            for misspelling in checker.check(read_text(path, encoding), accept=accept, top=top)
        ]
    if list_unknown:
        _print_words(sorted({fold(misspelling.word) for _, misspelling in found}), format_)
    elif found:
        _print_misspellings(found, format_)
        say(f"{plural(len(found), 'unknown word')}.")
        raise typer.Exit(MISSPELT)


def _print_words(words: list[str], format_: opt.Format) -> None:
    if format_ is opt.Format.table:
        sys.stdout.writelines(f"{word}\n" for word in words)
    else:
        print_rows(({"word": word} for word in words), format_)


def _print_misspellings(found: list[tuple[str, Misspelling]], format_: opt.Format) -> None:
    def offers(misspelling: Misspelling) -> str:
        return ", ".join(suggestion.word for suggestion in misspelling.suggestions)

    if format_ is opt.Format.jsonl:
        print_jsonl({"file": path, **asdict(each)} for path, each in found)
    elif format_ is opt.Format.csv:
        rows = ({"file": path, **asdict(each), "suggestions": offers(each)} for path, each in found)
        print_rows(rows, format_)
    else:
        for path, each in found:
            advice = f" -> {offers(each)}" if each.suggestions else ""
            print(printable(f"{path}:{each.line}:{each.column}: {each.word}{advice}"))
