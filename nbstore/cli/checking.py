"""The options of commands that check documents, and the lexicon that they name."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import nbstore
from nbstore.cli import options as opt
from nbstore.cli.options import flag, option
from nbstore.cli.output import say
from nbstore.cli.reading_options import Encoding
from nbstore.errors import InputError, StorageError
from nbstore.spelling import files, fixing
from nbstore.spelling.words import fold


@dataclass
class Checking:
    chosen: opt.Lexicon
    settings: opt.Spelling
    strict: Annotated[bool, flag("--strict", "Report every unknown word, not only typos.")] = False
    english: Annotated[bool, flag("--english", "Use the shipped list, with no database.")] = False
    exclude: Annotated[
        list[str] | None, option("PATTERN", "Leave out files or folders that match; repeats.")
    ] = None
    word_lists: Annotated[
        list[str] | None, option("FILE", "Accept these words, for this run; repeats.", "--words")
    ] = None
    top: opt.Top = 3
    encoding: Encoding = None

    def __post_init__(self) -> None:
        if self.english and self.chosen != opt.Lexicon(os.getenv("NBSTORE_DB") or opt.DEFAULT_DB):
            raise typer.BadParameter(
                "--english has a lexicon of its own; leave out --db and --lexicon."
            )

    def read_words(self, paths: Iterable[str]) -> list[str]:
        """The lines of these word lists, without the comments that `#` starts."""
        texts = (files.read_text(path, self.encoding) for path in paths)
        return [line.partition("#")[0] for text in texts for line in text.splitlines()]

    def add_word(self, word: str, path: str) -> None:
        """Put a word at the end of a word list, which is made if need be."""
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).touch()
            fixing.add_line(path, files.read_text(path, self.encoding), word, self.encoding)
        except (OSError, UnicodeError):
            raise InputError(f"{word!r} cannot be written to {path}; check that file.") from None

    def excludes(self, path: str) -> bool:
        """Patterns are matched below the working folder, as they are by `check .` there."""
        return files.is_excluded(path.removeprefix(f"{Path.cwd()}{os.sep}"), self.exclude or [])

    def open_lexicon(self) -> AbstractContextManager[nbstore.Lexicon]:
        chosen = opt.Lexicon(_cached_english()) if self.english else self.chosen
        return chosen.open(**vars(self.settings))


def distinct_words(found: Iterable[nbstore.Misspelling]) -> set[str]:
    """As a word list has them."""
    return {fold(each.word) for each in found}


def _cached_english() -> str:
    """A database of the English list alone, made in the user's cache on first use."""
    import hashlib
    from importlib import resources

    from platformdirs import user_cache_path

    from nbstore.storage.revisions import HEAD

    # Releases that differ in their schema or their list each have a file, so need no upgrade.
    totals = (resources.files("nbstore_corpora") / "english/totals.json").read_bytes()
    name = f"english-{HEAD}-{hashlib.sha256(totals).hexdigest()[:8]}.db"
    path = user_cache_path("nbstore", appauthor=False) / name
    is_ready = path.with_suffix(".ready")
    try:
        if not (path.exists() and is_ready.exists()):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(path.parent, os.W_OK):
                raise PermissionError
            say(f"Loading the English list into {path}, this once.")
            is_ready.unlink(missing_ok=True)
            with opt.Lexicon(str(path)).open() as lexicon:
                lexicon.load_english()
            is_ready.touch()
    except OSError:
        raise StorageError(
            f"The English list cannot be kept in {path.parent}; set XDG_CACHE_HOME to a folder"
            " that you may write."
        ) from None
    return str(path)
