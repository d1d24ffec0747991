"""Holds back what has to be applied in one transaction, without holding it in memory."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, TypeVar

from nbstore.errors import StorageError

T = TypeVar("T")

_BYTES_IN_MEMORY = 2**18


@contextmanager
def spooled(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Run through the items now, and give them again."""
    file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
    try:
        for item in items:
            _write(item, file)
            del item  # or it would still be here while the next is made
        yield _replay(file)
    finally:
        with suppress(OSError):  # closing repeats a failed write, which has been reported
            file.close()


def _write(item: object, file: IO[bytes]) -> None:
    try:
        pickle.dump(item, file)
        file.flush()
    except OSError as error:
        raise StorageError(
            f"A temporary file cannot be written ({error.strerror}); free some space, or name"
            " another folder with TMPDIR."
        ) from error


def _replay(file: IO[bytes]) -> Iterator[T]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)
