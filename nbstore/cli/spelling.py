"""The commands that ask a lexicon."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.output import Row, hint_at_input, plural, print_jsonl, print_rows, printable, say

if TYPE_CHECKING:
    from nbstore.spelling.results import Correction, Misspelling, Suggestions

MISSPELT = 3
"""The exit code of `check` when it finds something."""

_SETTINGS = "Settings"

Candidates = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="Candidate generators, such as index,phonetic; auto for the error model's own.",
        rich_help_panel=_SETTINGS,
    ),
]
ErrorModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="typo or distance.", rich_help_panel=_SETTINGS)
]
MinCount = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="A word seen less often is no word.", rich_help_panel=_SETTINGS
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        metavar="P",
        help="The probability that a correction needs; 0.7 unless configured.",
        rich_help_panel=_SETTINGS,
    ),
]
Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many suggestions to give.")]


@dataclass
class Ranking:
    candidates: Candidates = None
    error_model: ErrorModel = None
    min_count: MinCount = None


@dataclass
class Settings(Ranking):
    threshold: Threshold = None


def correct(
    settings: Settings,
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT...]", help="Without any, standard input.")
    ] = None,
    input_: Annotated[
        str | None, typer.Option("--input", metavar="FILE", help="Correct this file's text.")
    ] = None,
    query: Annotated[
        bool, typer.Option("--query", help="For a search box: capitals protect nothing.")
    ] = False,
    context: Annotated[bool, typer.Option(help="Let the neighbouring words have a say.")] = True,
    encoding: opt.Encoding = None,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Print text with its misspellings mended, and all else as it was."""
    if texts and input_:
        raise typer.BadParameter("Give texts or --input, not both.")
    if not texts and not input_ and sys.stdin.isatty():
        raise typer.BadParameter("Give a text to correct, or --input FILE.")
    hint_at_input(texts or ())
    if is_file := not texts or texts == ["-"]:
        from nbstore.spelling.documents import read_whole

        texts = [read_whole(input_ or "-", encoding)]
    with opt.connect(db) as store:
        corrector = store.lexicon(lexicon, **vars(settings))
        corrections = corrector.corrections(texts or [], query=query, context=context)
    if format_ is opt.Format.jsonl:
        print_jsonl(map(asdict, corrections))
    elif format_ is opt.Format.csv:
        print_rows(({"text": c.text, "changes": len(c.changes)} for c in corrections), format_)
    else:
        for correction in corrections:
            _print_text(correction, end="" if is_file else "\n")


def _print_text(correction: Correction, end: str) -> None:
    text = correction.text + end
    if sys.stdout.isatty():
        lines = text.replace("\r\n", "\n").expandtabs().split("\n")
        text = "\n".join(map(printable, lines))
    # As bytes, so that no platform changes a line end and an argument's odd bytes come back.
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def suggest(
    words: Annotated[
        list[str], typer.Argument(metavar="WORD...", help="- reads words from standard input.")
    ],
    settings: Settings,
    top: Top = 5,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """Rank the words that each word may stand for."""
    if words == ["-"]:
        from nbstore.spelling.documents import read_text

        words = read_text("-", None).split()
    with opt.connect(db) as store:
        answers = store.lexicon(lexicon, **vars(settings)).suggest_many(words, top=top)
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
    encoding: opt.Encoding = None,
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
