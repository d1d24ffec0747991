"""Holds back what has to be applied in one transaction, without holding it in memory."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO, TypeVar

from nbstore.errors import StorageError

T = TypeVar("T")


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Run through the items now, and give them again. All but the last wait on disk."""
    file: IO[bytes] | None = None
    last: list[T] = []
    try:
        for item in items:
            if last:
                file = _spill(last.pop(), file)
            last.append(item)
        yield chain(_replay(file) if file else (), last)
    finally:
        if file:
            with suppress(OSError):  # a failed write has been reported already
                file.close()


def _spill(item: object, file: IO[bytes] | None) -> IO[bytes]:
    import tempfile

    try:
        file = file or tempfile.TemporaryFile()  # noqa: SIM115
        pickle.dump(item, file)
        file.flush()
    except OSError as error:
        raise StorageError(
            f"A temporary file cannot be written ({error.strerror}); free some space, or name"
            " another folder with TMPDIR."
        ) from error
    return file


def _replay(file: IO[bytes]) -> Iterator[T]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)
