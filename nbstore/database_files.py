"""The files of the SQLite databases that this process's stores use, which only SQLite may open.

Closing any descriptor of a file cancels all of a process's locks on it. The next process to leave
the database would then take it for unused, and delete its log with the commits that are in it.
"""

import os
import stat
import weakref
from contextlib import suppress
from pathlib import Path

from nbstore.errors import InputError

Identity = tuple[int, int]
"""A device and an inode. While a file is open, no other can have them."""

_SUFFIXES = ("", "-shm", "-wal", "-journal", "-lock")
_paths: dict[int, Path] = {}


def reserve(path: Path, owner: object) -> None:
    """Keep readers of files away from a database for as long as `owner` lives."""
    if id(owner) not in _paths:
        weakref.finalize(owner, _paths.pop, id(owner))
    _paths[id(owner)] = path


def is_reserved(path: str | Path) -> bool:
    """By whatever name or link the file is reached."""
    databases = set(_paths.copy().values())  # a store may go at any moment
    with suppress(OSError):
        status, name = os.lstat(path), os.path.basename(path).casefold()  # noqa: PTH119
        has_other_names = status.st_nlink > 1 or stat.S_ISLNK(status.st_mode)
        if has_other_names or any(name.startswith(each.name.casefold()) for each in databases):
            files = (f"{each}{suffix}" for each in databases for suffix in _SUFFIXES)
            return identity_of(path) in set(map(identity_of, files)) - {None}
    return False


def refuse_if_reserved(path: str | Path, name: str) -> None:
    if is_reserved(path):
        raise InputError(
            f"{name} belongs to a database that nbstore has open, so it is not read as a file;"
            " name one of its tables instead."
        )


def identity_of(path: str | Path) -> Identity | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (twice as quick)
    except OSError:
        return None
    return status.st_dev, status.st_ino
