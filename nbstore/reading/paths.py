"""From the paths that a user gives to sources."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nbstore.errors import InputError
from nbstore.reading.options import ReadOptions
from nbstore.reading.sources import FileSource, Source, StreamSource
from nbstore.reading.streams import decode, read_bytes, unreadable

STDIN = "standard input"


def open_sources(paths: Iterable[str | os.PathLike[str]], options: ReadOptions) -> list[Source]:
    """The sources at these paths, all of which must exist. `-` is standard input."""
    return [source for path in paths for source in _sources_at(os.fspath(path), options)]


@contextmanager
def open_text(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Iterator[str]]:
    """One file's text in chunks, with its line ends as they are."""
    name = os.fspath(path)
    if name == "-":
        file, name = None, STDIN
    elif stat.S_ISDIR(_mode(name)):
        raise InputError(f"{name} is a folder; name the files in it.")
    else:
        file = Path(name)
    with closing(read_bytes(file, name, options.on_bytes)) as chunks:
        yield decode(chunks, name, options.encoding)


def _sources_at(name: str, options: ReadOptions) -> list[Source]:
    if name == "-":
        return [StreamSource(STDIN, None, options)]
    mode = _mode(name)
    if stat.S_ISDIR(mode):
        from nbstore.reading.folders import sources_in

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
