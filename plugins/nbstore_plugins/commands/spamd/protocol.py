"""Requests and replies, as SpamAssassin's clients write and expect them."""

import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from nbstore.errors import Error, InputError
from nbstore.plugin import limits

PONG = b"SPAMD/1.5 0 PONG\r\n"

_VERBS = "CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|PING|SKIP|TELL"
_LONGEST_START = 8192


class Garbled(Error):
    """A request that breaks the protocol."""


class Forbidden(Error):
    """A request that the filter's options do not allow."""


# Of sysexits.h.
_STATUS = {Garbled: "76 EX_PROTOCOL", Forbidden: "77 EX_NOPERM", InputError: "65 EX_DATAERR"}


class Request(NamedTuple):
    verb: str
    version: str
    headers: dict[str, str]
    """By their names in lower case."""
    message: bytes


def read_request(chunks: Iterator[bytes]) -> Request:
    start, message = _read_start(chunks)
    first, *lines = start.splitlines() or [""]
    if not (asked := re.fullmatch(rf"({_VERBS}) SPAMC/(1\.\d)", first)):
        raise Garbled("A client does not speak SpamAssassin's protocol.")
    pairs = (line.lower().partition(":") for line in lines)
    headers = {name: value.strip() for name, _, value in pairs}
    if asked[1] not in ("PING", "SKIP"):
        message = _read_message(message, chunks, headers.get("content-length"))
    if headers.get("compress") == "zlib":
        message = _unpack(message)
    return Request(asked[1], asked[2], headers, message)


def reply(headers: dict[str, object], body: bytes = b"") -> bytes:
    lines = ["SPAMD/1.1 0 EX_OK", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + body


def refusal(error: Error) -> bytes:
    """The status line alone: spamc ignores it, and would take any body for the mail."""
    status = next((_STATUS[kind] for kind in _STATUS if isinstance(error, kind)), "75 EX_TEMPFAIL")
    return f"SPAMD/1.0 {status}\r\n".encode()


def _read_start(chunks: Iterator[bytes]) -> tuple[str, bytes]:
    """The request's own lines, and as much of the message as came with them."""
    received = b""
    for chunk in chunks:
        received += chunk
        if end := re.search(rb"\r?\n\r?\n", received[:_LONGEST_START]):
            return received[: end.start()].decode("latin-1"), received[end.end() :]
        if len(received) > _LONGEST_START:
            raise Garbled("A request's headers do not end.")
    return received.decode("latin-1"), b""


def _read_message(start: bytes, chunks: Iterator[bytes], stated: str | None) -> bytes:
    """Without a stated length, a message ends when the client stops sending."""
    if stated is not None and not re.fullmatch("[0-9]{1,18}", stated):
        raise Garbled("A request's Content-length is no number.")
    length = limits.MAIL_BYTES + 1 if stated is None else int(stated)
    _check_size(int(stated or 0))
    message = bytearray(start)
    while len(message) < length and (chunk := next(chunks, b"")):
        message += chunk
    _check_size(len(message))
    if stated is not None and len(message) != length:
        raise Garbled("A message is not as long as its Content-length says.")
    return bytes(message)


def _unpack(packed: bytes) -> bytes:
    unpacker = zlib.decompressobj()
    try:
        message = unpacker.decompress(packed, limits.MAIL_BYTES + 1)
    except zlib.error:
        message = b""
    _check_size(len(message))
    if not unpacker.eof:
        raise InputError("A compressed message is damaged.")
    return message


def _check_size(size: int) -> None:
    if size > limits.MAIL_BYTES:
        raise InputError(f"A message has over {limits.MAIL_BYTES:,} bytes.")
