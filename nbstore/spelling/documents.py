"""Finds and reads the files that `check` and `correct` are given."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from nbstore.errors import InputError
from nbstore.reading import decode, read_bytes

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc")

# Programs read these, so a package's name in one must never be taken for a typo.
_FOR_PROGRAMS = re.compile(
    r"(?i)/(?:[^/]*(?:requirements|constraints)[^/]*|requirements/[^/]*|cmake[^/]*|robots)\.txt$"
)
_INSTALLED_PACKAGES = ("node_modules", "site-packages", ".egg-info")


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


def documents(paths: Iterable[str], exclude: Sequence[str]) -> list[str]:
    """Each file named, and the prose files in each folder, but none that a pattern excludes."""
    found: list[str] = []
    for path in paths:
        names = list(_prose_files(path)) if Path(path).is_dir() else [path]
        if not names:
            raise InputError(
                f"{path} has no {', '.join(PROSE_SUFFIXES)} file of prose; name its files instead."
            )
        found += [name for name in names if not _is_excluded(name, exclude)]
    return list(dict.fromkeys(found))


def _bytes_of(path: str) -> Iterator[bytes]:
    return read_bytes(None if path == "-" else Path(path), path)


def _prose_files(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:  # or a folder that cannot be read would pass as clean
        raise error

    for folder, folders, names in os.walk(top, onerror=refuse):
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(name for name in visible if not name.endswith(_INSTALLED_PACKAGES))
        for name in sorted(names):
            if name.lower().endswith(PROSE_SUFFIXES) and not name.startswith("."):
                path = Path(folder, name)
                if not _FOR_PROGRAMS.search(f"/{path.as_posix()}"):
                    yield str(path)


def _is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """A pattern may match any run of whole names in the path, as `old` does in docs/old/a.md."""
    return any(
        fnmatchcase(f"/{Path(path).as_posix()}/", f"*/{Path(pattern).as_posix().strip('/')}/*")
        for pattern in patterns
    )
