"""The options of commands that check documents, and the lexicon that they name."""

from __future__ import annotations

import gc
import os
import pickle
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbstore.cli import options as opt
from nbstore.cli.options import flag, option
from nbstore.cli.output import say
from nbstore.cli.reading_options import Encoding
from nbstore.errors import StorageError
from nbstore.parallel import chunked
from nbstore.spelling import files, prose
from nbstore.spelling.words import fold

if TYPE_CHECKING:
    from nbstore import Document, Lexicon, Misspelling

_WORTH_A_PROCESS, _CHARACTERS_DURING_START = 200_000, 1_000_000


@dataclass
class Checking(opt.Spelling):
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
    lexicon: opt.LexiconName = opt.DEFAULT
    db: opt.Db = opt.DEFAULT_DB

    def __post_init__(self) -> None:
        usual = opt.DEFAULT, os.getenv("NBSTORE_DB") or opt.DEFAULT_DB
        if self.english and (self.lexicon, self.db) != usual:
            raise typer.BadParameter(
                "--english has a lexicon of its own; leave out --db and --lexicon."
            )

    def read_words(self, paths: Iterable[str]) -> list[str]:
        """The text of each of these word lists."""
        return [files.read_word_list(path, self.encoding) for path in paths]

    def add_word(self, word: str, path: str) -> None:
        files.add_to_word_list(path, word, self.encoding)

    def excludes(self, path: str) -> bool:
        """Patterns are matched below the working folder, as they are by `check .` there."""
        return files.is_excluded(path.removeprefix(f"{Path.cwd()}{os.sep}"), self.exclude or [])

    @contextmanager
    def open_lexicon(self, texts: Iterable[Document] = ()) -> Iterator[Lexicon]:
        """Name the texts that will be checked, and the time that this takes is not lost."""
        settings = {field.name: getattr(self, field.name) for field in fields(opt.Spelling)}
        with ExitStack() as stack:
            with words_found_meanwhile(texts):
                db = _cached_english() if self.english else self.db
                lexicon = stack.enter_context(opt.connect(db)).lexicon(self.lexicon, **settings)
            gc.freeze()  # all that is loaded stays, and to search it for garbage takes 50 ms
            yield lexicon


@contextmanager
def words_found_meanwhile(texts: Iterable[Document]) -> Iterator[None]:
    """Find the words of the first texts in a child process. If it fails, they are found later.

    A fresh interpreter would start too late. A fork is safe, as no database is open yet.
    """
    first = next(chunked(texts, 1_000, len, _CHARACTERS_DURING_START))
    child = None
    reading, writing = os.pipe()
    with open(reading, "rb") as answer, open(writing, "wb") as to_parent:  # noqa: PTH123
        if sum(map(len, first)) > _WORTH_A_PROCESS and threading.active_count() == 1:
            with suppress(AttributeError, OSError):  # Windows cannot fork
                child = os.fork()
        if child == 0:
            try:
                answer.close()  # so that it ends if the parent does
                to_parent.write(pickle.dumps(list(map(prose.layout, first))))
                to_parent.flush()
            finally:
                os._exit(0)
        to_parent.close()
        yield
        with suppress(EOFError, pickle.UnpicklingError):
            for text, layout in zip(first, pickle.load(answer), strict=True):
                text.layout = layout
    if child:
        os.waitpid(child, 0)


def distinct_words(found: Iterable[Misspelling]) -> set[str]:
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
            with opt.connect(str(path)) as store:
                store.lexicon().load_english()
            is_ready.touch()
    except OSError:
        raise StorageError(
            f"The English list cannot be kept in {path.parent}; set XDG_CACHE_HOME to a folder"
            " that you may write."
        ) from None
    return str(path)
