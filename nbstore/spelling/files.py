"""Finds and reads the files that `check` is given."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from nbstore.errors import Error, InputError
from nbstore.reading import decode, read_bytes
from nbstore.reading.streams import unreadable
from nbstore.spelling import fixing
from nbstore.spelling.document import FOR_PROGRAMS, PROSE_SUFFIXES, Document
from nbstore.spelling.results import Misspelling

_PROSE_FILE = re.compile(rf"(?is)[^.].*({'|'.join(map(re.escape, PROSE_SUFFIXES))})")
_NOT_THE_AUTHORS = re.compile(r"^\.|(node_modules|site-packages|\.egg-info)$")


def read_text(path: str, encoding: str | None) -> str:
    """The text of a file, or of standard input for `-`."""
    return "".join(decode(read_bytes(None if path == "-" else Path(path), path), path, encoding))


class ProseFiles:
    """Reads the files that are named and the prose files in folders, and writes fixes into them.

    Args:
        paths: Files or folders; "-" is standard input.
        exclude: Patterns of files and folders to leave out.
        encoding: That of files which are not UTF-8 and have no byte-order mark.

    >>> import nbstore, pathlib
    >>> words = nbstore.connect(":memory:").lexicon()
    >>> _ = words.ingest("the garden"), pathlib.Path("notes.md").write_text("the gardn")
    >>> files = ProseFiles(".")
    >>> fixed = files.fix(words.check_many(files.texts.values()))
    >>> [each.replacement for each in fixed["notes.md"]], files.errors
    (['garden'], [])
    """

    def __init__(
        self, *paths: str | Path, exclude: Sequence[str] = (), encoding: str | None = None
    ) -> None:
        self.texts: dict[str, Document] = {}
        """By the file's name."""
        self.errors: list[Error] = []
        """One for each file that could not be read or fixed. The others are not held up."""
        self._exclude, self._encoding = exclude, encoding
        for path in map(str, paths):
            is_folder = os.path.isdir(path)  # noqa: PTH112, as Path's may raise
            for name in self._prose_in(path) if is_folder else [path]:
                if name not in self.texts and not is_excluded(name, exclude):
                    self._read(name, is_named=not is_folder)

    def fix(self, found: Iterable[list[Misspelling]]) -> dict[str, list[Misspelling]]:
        """Write the replacements that were found in each of `texts`. Gives those written."""
        fixed = self._fix(found, write=True)
        self.errors += fixing.clear_up(self.texts)
        return fixed

    def diff(self, found: Iterable[list[Misspelling]]) -> str:
        """What `fix` would write, as a unified diff."""
        fixed = self._fix(found, write=False)
        names = {_identity(name): name for name in sorted(fixed, key=os.path.islink, reverse=True)}
        return "".join(
            fixing.diff(self.texts[name], fixed[name]) for name in sorted(names.values())
        )

    def _fix(self, found: Iterable[list[Misspelling]], write: bool) -> dict[str, list[Misspelling]]:
        fixed = {}
        by_file: dict[object, list[Misspelling]] = {}  # several names may be links to one file
        for (name, text), its_own in zip(self.texts.items(), found, strict=True):
            if not any(each.replacement for each in its_own):
                continue
            try:
                if (written := by_file.get((_identity(name), text))) is None:
                    written = fixing.fix_file(text, its_own, self._encoding, write=write)
                fixed[name] = by_file[_identity(name), text] = written
            except OSError as error:
                message = f"{name} was not fixed ({error.strerror}); check its folder."
                self.errors.append(InputError(message))
            except Error as error:
                self.errors.append(error)
        return fixed

    def _read(self, name: str, is_named: bool) -> None:
        try:
            # A pipe that is named has a writer. One that is only found may never get one.
            if not (is_named or stat.S_ISREG(Path(name).stat().st_mode)):
                raise InputError(f"{name} is not a regular file; exclude it.")
            self.texts[name] = Document(read_text(name, self._encoding), name)
        except OSError as error:
            self.errors.append(unreadable(name, error))
        except InputError as error:
            self.errors.append(error)

    def _prose_in(self, top: str) -> list[str]:
        def report(error: OSError) -> None:  # or a folder that cannot be read would pass as clean
            if not is_excluded(error.filename, self._exclude):
                self.errors.append(unreadable(error.filename, error))

        found: list[Path] = []
        for folder, folders, names in os.walk(top, onerror=report):
            folders[:] = sorted(name for name in folders if not _NOT_THE_AUTHORS.search(name))
            found += (Path(folder, name) for name in sorted(names) if _PROSE_FILE.fullmatch(name))
        prose = [str(path) for path in found if not FOR_PROGRAMS.search(f"/{path.as_posix()}")]
        if not prose:
            kinds = ", ".join(PROSE_SUFFIXES)
            self.errors.append(InputError(f"{top} has no {kinds} file of prose; name its files."))
        return prose


def _identity(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """A pattern may match any run of whole names in the path, as `old` does in docs/old/a.md."""
    return any(
        fnmatchcase(f"/{Path(path).as_posix()}/", f"*/{Path(pattern).as_posix().strip('/')}/*")
        for pattern in patterns
    )
