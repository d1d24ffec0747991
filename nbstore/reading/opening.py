"""From the paths that a user names to sources."""

import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from nbstore.database_files import refuse_if_reserved
from nbstore.errors import InputError
from nbstore.read_options import ReadOptions
from nbstore.reading.folders import sources_in
from nbstore.reading.sources import FileSource, Source, StreamSource
from nbstore.reading.streams import decode, read_bytes, unreadable

STDIN = "standard input"


def open_sources(
    paths: Iterable[str | os.PathLike[str] | BinaryIO], options: ReadOptions
) -> list[Source]:
    """The sources at these paths, all of which must exist. `-` is standard input."""
    return [source for path in paths for source in _sources_at(path, options)]


def read_text_file(
    name: str,
    encoding: str | None = None,
    on_bytes: Callable[[int], None] | None = None,
    with_mark: bool = False,
) -> Iterator[str]:
    """One file's text in chunks, with its line ends as they are. `-` is standard input."""
    if name != "-" and stat.S_ISDIR(_mode(name)):
        raise InputError(f"{name} is a folder; name the files in it.")
    file, name = (None, STDIN) if name == "-" else (Path(name), name)
    return decode(read_bytes(file, name, on_bytes), name, encoding, with_mark)


def _sources_at(path: str | os.PathLike[str] | BinaryIO, options: ReadOptions) -> list[Source]:
    if not isinstance(path, str | os.PathLike):
        if isinstance(path, io.TextIOBase) or not hasattr(path, "read"):
            raise InputError(f'A {type(path).__name__} is no path, nor a file opened with "rb".')
        return [StreamSource("the open file", path, options)]
    if (name := os.fspath(path)) == "-":
        return [StreamSource(STDIN, None, options)]
    mode = _mode(name)
    refuse_if_reserved(name, name)  # Digests, and the reader of Parquet, open it themselves.
    if stat.S_ISDIR(mode):
        return sources_in(name, options)
    if stat.S_ISREG(mode) and not name.startswith(("/dev/stdin", "/dev/fd/")):
        return [FileSource(name, Path(name).resolve(), options)]
    return [StreamSource(name, Path(name), options)]


def _mode(name: str) -> int:
    try:
        return os.stat(name).st_mode  # noqa: PTH116 (to Path, the empty name is this folder)
    except (FileNotFoundError, ValueError):
        raise InputError(f"There is no file {name or repr(name)}; check its name.") from None
    except OSError as error:
        raise unreadable(name, error) from None
