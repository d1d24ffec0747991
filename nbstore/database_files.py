"""The files of the SQLite databases that this process's stores use, which only SQLite may open.

Closing any descriptor of a file cancels all of a process's locks on it. The next process to leave
the database would then take it for unused, and delete its log with the commits that are in it.
"""

import os
import stat
import weakref
from pathlib import Path

from nbstore.errors import InputError

Identity = tuple[int, int]
"""A device and an inode. While a file is open, no other can have them."""

_SUFFIXES = ("", "-shm", "-wal", "-journal", "-lock")
_databases: dict[int, tuple[str, Path]] = {}
"""By its owner's id, each one's name in folded case, and its path."""


def reserve(path: Path, owner: object) -> None:
    """Keep readers of files away from a database for as long as `owner` lives."""
    if id(owner) not in _databases:
        weakref.finalize(owner, _databases.pop, id(owner))
    _databases[id(owner)] = path.name.casefold(), path


def is_reserved(path: str | Path) -> bool:
    """By whatever name or link the file is reached."""
    databases = _databases.copy().values()  # a store may go at any moment
    if not databases:
        return False
    try:
        status = os.lstat(path)
    except OSError:
        return False
    has_other_names = status.st_nlink > 1 or stat.S_ISLNK(status.st_mode)
    name = os.path.basename(path).casefold()  # noqa: PTH119
    for start, _ in databases:
        if has_other_names or name.startswith(start):
            files = {f"{each}{suffix}" for _, each in databases for suffix in _SUFFIXES}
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
