"""Finds and reads the files that `check` and `correct` are given."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from nbstore.errors import InputError
from nbstore.reading import ReadOptions, open_text
from nbstore.reading.streams import decode, read_bytes

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc")


def read_text(path: str, encoding: str | None) -> str:
    with open_text(path, ReadOptions(encoding=encoding)) as chunks:
        return "".join(chunks)


def read_whole(path: str, encoding: str | None) -> str:
    """As `read_text`, but UTF-8's byte-order mark stays, for text that is to be printed again."""
    content = b"".join(read_bytes(None if path == "-" else Path(path), path))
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
                f"{path} has no {', '.join(PROSE_SUFFIXES)} file; name its files instead."
            )
        found += [name for name in names if not _is_excluded(Path(name), exclude)]
    return list(dict.fromkeys(found))


def _prose_files(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(PROSE_SUFFIXES) and not name.startswith("."):
                yield str(Path(folder, name))


def _is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """A pattern may match any run of whole names in the path, as `old` does in docs/old/a.md."""
    return any(
        fnmatchcase(f"/{path.as_posix()}/", f"*/{Path(pattern).as_posix().strip('/')}/*")
        for pattern in patterns
    )
