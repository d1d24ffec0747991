"""`check`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nbstore.cli import options as opt
from nbstore.cli.output import plural, print_jsonl, print_rows, printable, say
from nbstore.cli.reading_options import Encoding
from nbstore.cli.spelling_options import Settings, Top
from nbstore.errors import Error, InputError

if TYPE_CHECKING:
    from nbstore.spelling.results import Misspelling

MISSPELT = 3
"""The exit code of `check` when it finds something that it has not fixed."""


@dataclass
class _Checked:
    path: str
    text: str
    found: list[Misspelling]
    fixed: frozenset[int] = frozenset()
    """The offsets of those that were mended in the file."""


def check(
    files: opt.Files,
    settings: Settings,
    strict: Annotated[
        bool, typer.Option("--strict", help="List every unknown word, not only probable typos.")
    ] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Write the confident corrections into the files.")
    ] = False,
    english: Annotated[
        bool, typer.Option("--english", help="Use the shipped English list, with no database.")
    ] = False,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Leave out files or folders that match; repeats."),
    ] = None,
    word_lists: Annotated[
        list[str] | None,
        typer.Option("--words", metavar="FILE", help="Accept these words, for this run; repeats."),
    ] = None,
    list_unknown: Annotated[
        bool,
        typer.Option(
            "--list-unknown", help="Print the unknown words that seem right, to seed --words."
        ),
    ] = False,
    top: Top = 3,
    encoding: Encoding = None,
    lexicon: opt.LexiconName = opt.DEFAULT,
    db: opt.Db = opt.DEFAULT_DB,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """List each probable typo as file:line:column, and exit 3 if there is one."""
    from nbstore.spelling.documents import read_documents, read_word_list

    if fix and list_unknown:
        raise typer.BadParameter("Give --fix or --list-unknown, not both.")
    if fix and "-" in files:
        raise typer.BadParameter("--fix needs files; `nbstore correct` mends standard input.")
    if english and (lexicon != opt.DEFAULT or db != (os.getenv("NBSTORE_DB") or opt.DEFAULT_DB)):
        raise typer.BadParameter(
            "--english has a lexicon of its own; leave out --db and --lexicon."
        )

    errors: list[Error] = []

    def report(error: Error) -> None:
        errors.append(error)
        say(f"Error: {error}")

    accept = [read_word_list(path, encoding) for path in word_lists or []]
    texts = read_documents(files, exclude or [], encoding, report)
    if errors and not texts:
        raise typer.Exit(1)
    with opt.connect(_cached_english() if english else db) as store:
        found = store.lexicon(lexicon, **vars(settings)).check_many(
            texts.values(), accept=accept, top=top, strict=strict or list_unknown
        )
    checked = [_Checked(*each) for each in zip(texts, texts.values(), found, strict=True)]
    if fix:
        _fix(checked, encoding, report)
    left = 0
    if list_unknown:
        _print_unknown_words(checked, format_)
    elif any(found):
        _print_misspellings(checked, format_, with_fixes=fix)
        fixed = sum(len(each.fixed) for each in checked)
        left = sum(map(len, found)) - fixed
        summary = plural(left, "unknown word" if strict else "probable typo")
        say(f"{plural(fixed, 'typo')} fixed, {summary} left." if fix else f"{summary}.")
    raise typer.Exit(1 if errors else MISSPELT if left else 0)


def _cached_english() -> str:
    """A database of the English list alone, made in the user's cache on first use."""
    import hashlib
    from importlib.resources import files

    from platformdirs import user_cache_path

    from nbstore.storage.revisions import HEAD

    # Releases that differ in their schema or their list each have a file, so need no upgrade.
    totals = (files("nbstore_corpora") / "english/totals.json").read_bytes()
    name = f"english-{HEAD}-{hashlib.sha256(totals).hexdigest()[:8]}.db"
    path = user_cache_path("nbstore", appauthor=False, ensure_exists=True) / name
    is_ready = path.with_suffix(".ready")
    if not (path.exists() and is_ready.exists()):
        say(f"Loading the English list into {path}, this once.")
        is_ready.unlink(missing_ok=True)
        with opt.connect(str(path)) as store:
            store.lexicon().load_english()
        is_ready.touch()
    return str(path)


def _fix(checked: list[_Checked], encoding: str | None, report: Callable[[Error], None]) -> None:
    from nbstore.spelling.fixing import clear_up, fix_file

    written: dict[object, list[Misspelling]] = {}
    for each in (each for each in checked if any(found.replacement for found in each.found)):
        try:
            # Several names may be links to one file, which is to be fixed only once.
            if (_identity(each.path), each.text) not in written:
                fixed = fix_file(each.path, each.text, each.found, encoding)
                written[_identity(each.path), each.text] = fixed
            each.fixed = frozenset(one.start for one in written[_identity(each.path), each.text])
        except OSError as error:
            report(InputError(f"{each.path} was not fixed ({error.strerror}); check its folder."))
        except Error as error:
            report(error)
    for left_over in clear_up(each.path for each in checked):
        report(left_over)


def _identity(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino


def _print_unknown_words(checked: list[_Checked], format_: opt.Format) -> None:
    from nbstore.spelling.words import fold

    found = [found for each in checked for found in each.found]
    typos = {fold(each.word) for each in found if each.probable}
    words = sorted({fold(each.word) for each in found} - typos)
    if format_ is opt.Format.table:
        sys.stdout.writelines(f"{word}\n" for word in words)
    else:
        print_rows(({"word": word} for word in words), format_)
    if typos:
        say(f"Left out: {plural(len(typos), 'probable typo')}, which `nbstore check` lists.")


def _print_misspellings(checked: list[_Checked], format_: opt.Format, with_fixes: bool) -> None:
    rows: Iterator[dict[str, Any]] = (
        {"file": each.path, **asdict(found)}
        | ({"fixed": found.start in each.fixed} if with_fixes else {})
        for each in checked
        for found in each.found
    )
    if format_ is opt.Format.jsonl:
        print_jsonl(rows)
    elif format_ is opt.Format.csv:
        print_rows((row | {"suggestions": _offers(row["suggestions"])} for row in rows), format_)
    else:
        for row in rows:
            fixed = row.get("fixed")
            advice = f"{row['replacement']} (fixed)" if fixed else _offers(row["suggestions"])
            place = "{file}:{line}:{column}: {word}".format_map(row)
            print(printable(f"{place} -> {advice}" if advice else place))


def _offers(suggestions: list[dict[str, str]]) -> str:
    return ", ".join(suggestion["word"] for suggestion in suggestions)
