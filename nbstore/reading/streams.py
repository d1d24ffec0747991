"""Bytes, text and lines, a bounded piece at a time."""

import codecs
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from nbstore import limits
from nbstore.database_files import refuse_if_reserved
from nbstore.errors import InputError, SettingError
from nbstore.read_options import OnBytes, read_option
from nbstore.reading.rows import too_long
from nbstore.wording import locate, setting

CHUNK = 1 << 16
LONGEST_LINE = limits.RECORD_CHARACTERS + CHUNK

# Each group is named for the module that unpacks what starts so. Python lacks the last two.
_PACKED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)"
    rb"|(?P<Zstandard>\x28\xb5\x2f\xfd)|(?P<LZ4>\x04\x22\x4d\x18|Dovecot-LZ4)"
)


def read_bytes(
    path: str | Path | BinaryIO | None, name: str, on_bytes: OnBytes = None
) -> Iterator[bytes]:
    """The content of a path, an open file or standard input, unpacked if it is compressed."""
    try:
        with _open(path, name) as file:
            # Each hands over what a pipe has now, so that answers keep up with questions.
            chunks = _metered(getattr(file, "read1", file.read), on_bytes)
            first = next(chunks, b"")
            if packed := _PACKED.match(first):
                yield from _unpack(_Joined(first, chunks), name, str(packed.lastgroup))
            elif first:
                yield from chain([first], chunks)
    except OSError as error:
        raise unreadable(name, error) from None


def _open(path: str | Path | BinaryIO | None, name: str) -> AbstractContextManager[BinaryIO]:
    if not isinstance(path, str | Path):
        return nullcontext(path or sys.stdin.buffer)
    refuse_if_reserved(path, name)
    return io.FileIO(path)


def unreadable(name: str, error: OSError | ValueError) -> InputError:
    if isinstance(error, FileNotFoundError | ValueError):
        return InputError(f"There is no file {name or repr(name)}; check its name.")
    return InputError(f"Cannot read {name} ({error.strerror}); check its name and permissions.")


def _metered(read: Callable[[int], bytes], on_bytes: OnBytes) -> Iterator[bytes]:
    while chunk := read(CHUNK):
        if on_bytes:
            on_bytes(len(chunk))
        yield chunk


class _Joined:
    """Chunks as the file that `gzip` and its like want."""

    def __init__(self, first: bytes, rest: Iterator[bytes]) -> None:
        self._held, self._rest = first, rest

    def read(self, size: int) -> bytes:
        while len(self._held) < size and (chunk := next(self._rest, b"")):
            self._held += chunk
        wanted, self._held = self._held[:size], self._held[size:]
        return wanted


def _unpack(stream: _Joined, name: str, method: str) -> Iterator[bytes]:
    try:
        yield from iter(partial(import_module(method).open(stream).read, CHUNK), b"")
    except ImportError:  # Python can also be built without bz2 and lzma.
        raise InputError(f"{name} is compressed with {method}; unpack it first.") from None
    except Exception:  # Each module has errors of its own.
        raise InputError(f"{name} is a damaged or cut-off {method} file; get it whole.") from None


def decode(
    chunks: Iterable[bytes], name: str, encoding: str | None, with_mark: bool = False
) -> Iterator[str]:
    """Decode strictly. A byte-order mark overrules `encoding`; `with_mark` keeps UTF-8's."""
    rest = iter(chunks)
    first = next(rest, b"")
    line = 1
    if with_mark and first.startswith(codecs.BOM_UTF8):
        yield "\ufeff"
    texts = codecs.iterdecode(chain([first], rest), codec_for(first, encoding))
    try:
        for number, text in enumerate(texts):
            # UTF-16 without its mark is valid UTF-8, and would be counted letter by letter.
            if number == 0 and text.count("\0") > 2 + len(text) / 3 and "\0\0\0\0" not in text:
                raise InputError(
                    f"{name} is full of NUL characters; if it is text, name its encoding, as in"
                    f" {read_option('encoding', 'utf-16le')}."
                )
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        other = read_option("encoding", "latin-1" if encoding else "windows-1252")
        raise InputError(
            f"{locate(name, line)}: this is not {encoding or 'UTF-8'} text; save it as UTF-8,"
            f" or name its encoding, as in {other}."
        ) from None


def codec_for(start: bytes, encoding: str | None) -> str:
    """The codec of text that starts with these bytes."""
    try:
        "a".encode(encoding or "utf-8")  # Unlike a look-up, this refuses codecs such as hex.
    except (LookupError, ValueError):
        raise SettingError(
            f"There is no encoding {encoding!r}; give {setting('encoding')} one of Python's,"
            " such as utf-8 or windows-1252."
        ) from None
    marked = json.detect_encoding(start)  # Its other answers are guesses, without a mark.
    return marked if marked in ("utf-8-sig", "utf-16", "utf-32") else encoding or "utf-8"


@dataclass
class Lines:
    """The lines of a text, each with its LF, CRLF or CR.

    One that is over `longest` is an error or, with `in_pieces`, comes a piece at a time.
    """

    chunks: Iterable[str]
    name: str
    longest: int = LONGEST_LINE
    in_pieces: bool = False

    def __post_init__(self) -> None:
        self.unfinished: int | None = None
        """The number of the last line, once it is known to have no line end."""
        self._lines = chain.from_iterable(self._batches())

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def _batches(self) -> Iterator[list[str]]:
        count = 0
        rest = ""
        for chunk in self.chunks:
            if "\n" in chunk or "\r" in chunk or rest.endswith("\r"):
                lines = io.StringIO(rest + chunk, newline="").readlines()
                # A final CR waits too, as it may be half of a CRLF.
                rest = "" if lines[-1].endswith("\n") else lines.pop()
                count += len(lines)
                yield lines
            else:
                rest += chunk
            if len(rest) > self.longest and not rest.endswith("\r"):
                if not self.in_pieces:
                    raise too_long(locate(self.name, count + 1))
                yield [rest]
                rest = ""
        if rest:
            if not rest.endswith("\r"):
                self.unfinished = count + 1
            yield [rest]
