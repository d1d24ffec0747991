"""From the paths that a user names to sources."""

import io
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from nbstore.database_files import refuse_if_reserved
from nbstore.errors import InputError
from nbstore.read_options import ReadOptions
from nbstore.reading.folders import sources_in
from nbstore.reading.sources import FileSource, Source, StreamSource
from nbstore.reading.streams import unreadable


def open_sources(
    paths: Iterable[str | os.PathLike[str] | BinaryIO], options: ReadOptions
) -> list[Source]:
    """The sources at these paths, all of which must exist. `-` is standard input."""
    return [source for path in paths for source in _sources_at(path, options)]


def _sources_at(path: str | os.PathLike[str] | BinaryIO, options: ReadOptions) -> list[Source]:
    if not isinstance(path, str | os.PathLike):
        if isinstance(path, io.TextIOBase) or not hasattr(path, "read"):
            raise InputError(f'A {type(path).__name__} is no path, nor a file opened with "rb".')
        return [StreamSource("the open file", path, options)]
    if (name := os.fspath(path)) == "-":
        return [StreamSource("standard input", None, options)]
    try:
        mode = os.stat(name).st_mode  # noqa: PTH116 (to Path, no name is this folder)
    except (FileNotFoundError, ValueError):
        raise InputError(f"There is no file {name or repr(name)}; check its name.") from None
    except OSError as error:
        raise unreadable(name, error) from None
    refuse_if_reserved(name, name)  # Digests, and the reader of Parquet, open it themselves.
    if stat.S_ISDIR(mode):
        return sources_in(name, options)
    if stat.S_ISREG(mode) and not name.startswith(("/dev/stdin", "/dev/fd/")):
        return [FileSource(name, Path(name).resolve(), options)]
    return [StreamSource(name, Path(name), options)]
