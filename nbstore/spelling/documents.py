"""Finds and reads the files that `check` and `correct` are given."""

import codecs
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from nbstore.errors import InputError
from nbstore.reading import decode, read_bytes
from nbstore.reading.streams import unreadable

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc")

# Programs read these, so a package's name in one must never be taken for a typo.
_FOR_PROGRAMS = re.compile(
    r"(?i)/(?:[^/]*(?:requirements|constraints)[^/]*|requirements/[^/]*|cmake[^/]*|robots)\.txt$"
)
_INSTALLED_PACKAGES = ("node_modules", "site-packages", ".egg-info")

Report = Callable[[InputError], None]
"""Is told of each file that has to be left out, so that the others can still be checked."""


def read_text(path: str, encoding: str | None) -> str:
    """The text of a file, or of standard input for `-`."""
    return "".join(decode(_bytes_of(path), path, encoding))


def read_whole(path: str, encoding: str | None) -> str:
    """As `read_text`, but UTF-8's byte-order mark stays, for text that is to be printed again."""
    content = b"".join(_bytes_of(path))
    mark = "\ufeff" if content.startswith(codecs.BOM_UTF8) else ""
    return mark + "".join(decode([content], path, encoding))


def read_word_list(path: str, encoding: str | None) -> str:
    """A team's words, without the comments that `#` starts."""
    return "\n".join(line.partition("#")[0] for line in read_text(path, encoding).splitlines())


def read_documents(
    paths: Iterable[str], exclude: Sequence[str], encoding: str | None, report: Report
) -> dict[str, str]:
    """The text of each file named and of the prose files in each folder, but for those excluded."""
    texts = {}
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112, as Path's may raise
        for name in _prose_files(path, exclude, report) if is_folder else [path]:
            if name in texts or _is_excluded(name, exclude):
                continue
            try:
                # A pipe that is named has a writer. One that is only found may never get one.
                if is_folder and not stat.S_ISREG(Path(name).stat().st_mode):
                    raise InputError(f"{name} is not a regular file; leave it out with --exclude.")
                texts[name] = read_text(name, encoding)
            except OSError as error:
                report(unreadable(name, error))
            except InputError as error:
                report(error)
    return texts


def _bytes_of(path: str) -> Iterator[bytes]:
    return read_bytes(None if path == "-" else Path(path), path)


def _prose_files(top: str, exclude: Sequence[str], report: Report) -> list[str]:
    def refuse(error: OSError) -> None:  # or a folder that cannot be read would pass as clean
        if not _is_excluded(error.filename, exclude):
            report(unreadable(error.filename, error))

    found = []
    for folder, folders, names in os.walk(top, onerror=refuse):
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(name for name in visible if not name.endswith(_INSTALLED_PACKAGES))
        for name in sorted(names):
            if name.lower().endswith(PROSE_SUFFIXES) and not name.startswith("."):
                path = Path(folder, name)
                if not _FOR_PROGRAMS.search(f"/{path.as_posix()}"):
                    found.append(str(path))
    if not found:
        suffixes = ", ".join(PROSE_SUFFIXES)
        report(InputError(f"{top} has no {suffixes} file of prose; name its files instead."))
    return found


def _is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """A pattern may match any run of whole names in the path, as `old` does in docs/old/a.md."""
    return any(
        fnmatchcase(f"/{Path(path).as_posix()}/", f"*/{Path(pattern).as_posix().strip('/')}/*")
        for pattern in patterns
    )
