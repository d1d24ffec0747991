"""`check`."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Any

import typer

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.checking import Checking, distinct_words
from nbstore.cli.options import flag
from nbstore.cli.output import plural, print_jsonl, print_rows, print_text, printable, say

MISSPELT = 3
"""The exit code of `check` when it finds something that it has not fixed."""

_ByFile = dict[str, list["nbstore.Misspelling"]]


def check(
    paths: opt.Files,
    options: Checking,
    fix: Annotated[bool, flag("--fix", "Write the confident corrections into the files.")] = False,
    diff: Annotated[
        bool, flag("--diff", "Show what --fix would write, and write nothing.")
    ] = False,
    list_unknown: Annotated[
        bool, flag("--list-unknown", "Print the unknown words that seem right, to seed --words.")
    ] = False,
    format_: opt.FormatOption = opt.Format.table,
) -> None:
    """List each probable typo as file:line:column, and exit 3 if there is one."""
    if (fix or diff) and list_unknown:
        raise typer.BadParameter("--list-unknown goes with neither --fix nor --diff.")
    if (fix or diff) and "-" in paths:
        raise typer.BadParameter("Only files are fixed; `nbstore correct` mends standard input.")
    if diff and format_ is not opt.Format.table:
        raise typer.BadParameter("Give --diff or --format, not both.")

    accept, strict = options.read_words(options.word_lists or []), options.strict or list_unknown
    files = nbstore.ProseFiles(*paths, exclude=options.exclude or [], encoding=options.encoding)
    found = []
    if texts := files.texts.values():
        with options.open_lexicon() as lexicon:
            gc.freeze()  # all that is loaded stays, and to search it for garbage takes 50 ms
            found = lexicon.check_many(texts, accept=accept, top=options.top, strict=strict)
    if diff:
        print_text(files.diff(found))
    fixed = files.fix(found) if fix and not diff else None
    for error in files.errors:
        say(f"Error: {error}")

    left = 0
    if list_unknown:
        _print_unknown_words(list(chain(*found)), format_)
    elif any(found):
        if not diff:
            _print_misspellings(dict(zip(files.texts, found, strict=True)), fixed, format_)
        mended = sum(map(len, (fixed or {}).values()))
        left = sum(map(len, found)) - mended
        summary = plural(left, "unknown word" if strict else "probable typo")
        say(f"{summary}." if fixed is None else f"{plural(mended, 'typo')} fixed, {summary} left.")
    raise typer.Exit(1 if files.errors else MISSPELT if left else 0)


def _print_unknown_words(found: list[nbstore.Misspelling], format_: opt.Format) -> None:
    typos = distinct_words(each for each in found if each.probable)
    words = sorted(distinct_words(found) - typos)
    if format_ is opt.Format.table:
        sys.stdout.writelines(f"{word}\n" for word in words)
    else:
        print_rows(({"word": word} for word in words), format_)
    if typos:
        say(f"Left out: {plural(len(typos), 'probable typo')}, which `nbstore check` lists.")


def _print_misspellings(found: _ByFile, fixed: _ByFile | None, format_: opt.Format) -> None:
    written = {(name, each.start) for name, its_own in (fixed or {}).items() for each in its_own}
    rows: Iterator[dict[str, Any]] = (
        {"file": name, **asdict(each)}
        | ({} if fixed is None else {"fixed": (name, each.start) in written})
        for name, its_own in found.items()
        for each in its_own
    )
    if format_ is opt.Format.jsonl:
        print_jsonl(rows)
    elif format_ is opt.Format.csv:
        print_rows((row | {"suggestions": _offers(row)} for row in rows), format_)
    else:
        for row in rows:
            advice = f"{row['replacement']} (fixed)" if row.get("fixed") else _offers(row)
            place = "{file}:{line}:{column}: {word}".format_map(row)
            print(printable(f"{place} -> {advice}" if advice else place))


def _offers(row: dict[str, Any]) -> str:
    return ", ".join(suggestion["word"] for suggestion in row["suggestions"])
