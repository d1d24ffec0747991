"""Bytes, text and lines, a bounded piece at a time."""

import codecs
import io
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from nbstore import limits
from nbstore.errors import InputError, SettingError
from nbstore.reading.rows import locate, too_long

CHUNK = 1 << 16
_GZIP = b"\x1f\x8b"


def read_bytes(
    path: Path | None, name: str, on_bytes: Callable[[int], None] | None = None
) -> Generator[bytes, None, None]:
    """The content of a file, or of standard input, unpacked if it is gzipped."""
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            stream = io.BufferedReader(_Metered(file, on_bytes), CHUNK)
            if stream.peek(2).startswith(_GZIP):
                yield from _gunzip(stream, name)
            else:
                # read1 hands over what a pipe has now, so that answers keep up with questions.
                yield from iter(lambda: stream.read1(CHUNK), b"")
    except OSError as error:
        raise unreadable(name, error) from None


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"Cannot read {name} ({error.strerror}); check its name and permissions.")


class _Metered(io.RawIOBase):
    def __init__(self, file: Any, on_bytes: Callable[[int], None] | None) -> None:
        self._file = file
        self._on_bytes = on_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto1(buffer)
        if size and self._on_bytes:
            self._on_bytes(size)
        return size


def _gunzip(stream: io.BufferedIOBase, name: str) -> Iterator[bytes]:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=stream) as file:
            yield from iter(lambda: file.read(CHUNK), b"")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged or cut-off gzip file; get a whole copy.") from None


def decode(chunks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Decode strictly. A byte-order mark overrules `encoding`."""
    import webencodings

    line = 1
    try:
        texts, _ = webencodings.iter_decode(chunks, _encoding(encoding or "utf-8"), errors="strict")
        for number, text in enumerate(texts):
            # UTF-16 without its mark is valid UTF-8, and would be counted letter by letter.
            if number == 0 and text.count("\0") > 2 + len(text) / 3 and "\0\0\0\0" not in text:
                raise InputError(
                    f"{name} is full of NUL characters;"
                    " if it is text, name its encoding, as in --encoding utf-16le."
                )
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{locate(name, line)}: this is not {encoding or 'UTF-8'} text; save it as UTF-8,"
            " or name its encoding with --encoding (such as windows-1252 or gb18030)."
        ) from None


def _encoding(label: str) -> Any:
    """The encoding with this name on the web or in Python."""
    import webencodings

    if encoding := webencodings.lookup(label):
        return encoding
    try:
        "a".encode(label)  # Unlike a look-up, this refuses codecs such as hex.
    except (LookupError, ValueError):
        raise SettingError(
            f"There is no encoding {label!r}; give --encoding one such as utf-8 or windows-1252."
        ) from None
    return webencodings.Encoding(label, codecs.lookup(label))


class Lines:
    """The lines of a text, each with its LF, CRLF or CR."""

    def __init__(
        self, chunks: Iterable[str], name: str, longest: int = limits.RECORD_CHARACTERS + CHUNK
    ) -> None:
        self.unfinished: int | None = None
        """The number of the last line, once it is known to have no line end."""
        self._lines = chain.from_iterable(self._batches(chunks, name, longest))

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def _batches(self, chunks: Iterable[str], name: str, longest: int) -> Iterator[list[str]]:
        count = 0
        rest = ""
        for chunk in chunks:
            if "\n" in chunk or "\r" in chunk or rest.endswith("\r"):
                lines = io.StringIO(rest + chunk, newline="").readlines()
                # A final CR waits too, as it may be half of a CRLF.
                rest = "" if lines[-1].endswith("\n") else lines.pop()
                count += len(lines)
                yield lines
            else:
                rest += chunk
            if len(rest) > longest:
                raise too_long(locate(name, count + 1))
        if rest:
            if not rest.endswith("\r"):
                self.unfinished = count + 1
            yield [rest]
