"""Mail: single messages and mboxes.

A message becomes the text of its own source, less the content of its attachments, with the 8-bit
bytes of each part decoded by that part's charset. So it is what a caller in Python would pass as
a string, and an extractor treats the two alike.

The standard `mailbox` and `email` hold a whole message, attachments and all, and cannot read an
mbox from a pipe, so messages and parts are told apart here, a line at a time.
"""

import os
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from email.parser import BytesHeaderParser
from itertools import groupby
from pathlib import Path

import webencodings

from nbstore import limits
from nbstore.reading.rows import PLAIN, Lookahead, Row, locate, too_long
from nbstore.reading.streams import CHUNK
from nbstore.text import clean, digest, readable_path

# The date sets it apart from a sentence that starts with "From" and was not escaped.
_ENVELOPE = re.compile(rb"From \S.* \d\d?:\d\d\b|From \S*\s*$")
_ESCAPED_ENVELOPE = re.compile(rb">+From ")
_HEADER = re.compile(rb"([!-9;-~]+):|[ \t]")
_ONLY_IN_MAIL = {b"received", b"return-path", b"delivered-to", b"mime-version"}
_USUAL = {b"from", b"to", b"subject", b"date", b"message-id", b"received"}


def recognise(head: bytes) -> str | None:
    """The format, where these first bytes are clearly mail and not just a text with a heading."""
    lines = head.splitlines()
    kind = "mbox" if _ENVELOPE.match(lines[0]) else "mail"
    names = set()
    for line in lines[kind == "mbox" :]:
        if not (header := _HEADER.match(line)):
            break
        names.add((header[1] or b"").lower())
    was_delivered = kind == "mbox" or names & _ONLY_IN_MAIL
    is_addressed = names >= {b"from", b"to", b"subject"}
    return kind if is_addressed or (was_delivered and names & _USUAL) else None


def read_rows(name: str, chunks: Iterable[bytes], kind: str, path: Path | None) -> Iterator[Row]:
    file = readable_path(path) if path else None
    if kind == "mail":
        if row := _row("", _message(name, _lines(chunks))):
            row.document = file
            yield row
        return
    messages = Lookahead(
        (number, _message(locate(name, f"message {number}"), (line for _, line in lines)))
        for number, lines in groupby(_numbered(_lines(chunks)), key=lambda pair: pair[0])
    )
    for number, message in messages:
        if file and message.stops_in_header and not any(messages.peek()):
            return  # It is being delivered, and has too little yet to be known again by.
        if row := _row(f"message {number}", message):
            if file and message.id:
                # One that was read half-written has another id once it is whole, but this slot.
                header = row.cells[0].partition("\n\n")[0]
                row.document = f"{file}{os.sep}{number} {digest(header)}"
            yield row


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines that end in LF, but for the pieces of one that is too long to hold."""
    rest = b""
    for chunk in chunks:
        lines = (rest + chunk).splitlines(keepends=True)
        is_open = not lines[-1].endswith(b"\n") and len(lines[-1]) < CHUNK
        rest = lines.pop() if is_open else b""
        for line in lines:
            yield line.rstrip(b"\r\n") + b"\n" if b"\r" in line else line
    if rest:
        yield rest.rstrip(b"\r") + b"\n"


def _numbered(lines: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each line of an mbox with the number of its message."""
    number = 0
    for line in lines:
        if line.startswith(b"From ") and _ENVELOPE.match(line):
            number += 1
        yield number, line


def _message(where: str, lines: Iterable[bytes]) -> "_Message":
    message = _Message()
    for number, line in enumerate(lines):
        if number == 0:
            line = line.removeprefix(b"\xef\xbb\xbf")
            if _ENVELOPE.match(line):
                continue
        # Undone outside an mbox too, so that a message has one id however it was saved.
        message.add(line.lstrip(b">") if _ESCAPED_ENVELOPE.match(line) else line)
        if message.size > 4 * limits.RECORD_CHARACTERS:  # A character takes up to four bytes.
            raise too_long(where)
    return message


def _row(place: str, message: "_Message") -> Row | None:
    text = clean(message.text()).strip()
    return Row(place, PLAIN, [text], id=_identify(message, text)) if text else None


def _identify(message: "_Message", text: str) -> str:
    """Filters and mail clients add headers, so only the sender's own go into the id."""
    body = text.partition("\n\n")[2]
    if message.id:
        return f"{message.id[:300]}#{digest(body)}"
    own = [str(message.headers.get(name, "")) for name in ("From", "To", "Date", "Subject")]
    return "#" + digest(clean("\n".join([*own, body])))


class _Message:
    """Follows the MIME structure of a message, to decode its text and drop the rest."""

    def __init__(self) -> None:
        self.size = 0
        self.headers = Message()
        self.stops_in_header = True
        self._texts: list[str] = []
        self._lines: list[bytes] = []
        self._boundaries: set[bytes] = set()
        self._in_header = True
        self._charset: str | None = "utf-8"
        """Of the lines now being read; None if they are an attachment's."""

    @property
    def id(self) -> str:
        return "".join(clean(str(self.headers.get("Message-ID", ""))).split())

    def add(self, line: bytes) -> None:
        self.stops_in_header = not self._texts and line != b"\n"
        if line.startswith(b"--") and self._boundaries:
            mark = line[2:].rstrip()
            if mark in self._boundaries or mark.removesuffix(b"--") in self._boundaries:
                self._start("utf-8")
                self._keep(line)
                self._start("utf-8")
                self._in_header = mark in self._boundaries
                return
        if self._in_header and line == b"\n":
            self._keep(line)
            self._end_header()
            return
        if self._in_header and not _HEADER.match(line):
            self._end_header()
        if self._charset:
            self._keep(line)

    def text(self) -> str:
        if self._in_header:
            self._end_header()
        self._start(None)
        return "".join(self._texts)

    def _keep(self, line: bytes) -> None:
        self._lines.append(line)
        self.size += len(line)

    def _end_header(self) -> None:
        headers = BytesHeaderParser().parsebytes(b"".join(self._lines))
        if not self._texts:
            self.headers = headers
        try:
            boundary, charset = headers.get_boundary(), headers.get_content_charset()
        except (TypeError, ValueError):  # How `email` fails on malformed parameters.
            boundary = charset = None
        if boundary:
            self._boundaries.add(boundary.encode(errors="replace"))
        self._in_header = headers.get_content_type() == "message/rfc822"  # A forwarded message.
        kind = headers.get_content_maintype()
        is_text = kind == "text" and headers.get_content_disposition() != "attachment"
        is_kept = is_text or kind == "multipart" or self._in_header
        self._start((charset or "utf-8") if is_kept else None)

    def _start(self, charset: str | None) -> None:
        """Decode the lines so far, and go on in another charset."""
        if content := b"".join(self._lines):
            # Seven-bit content may be base64 or ISO-2022, and is the extractor's to decode.
            encoding = None if content.isascii() else webencodings.lookup(self._charset or "")
            self._texts.append(webencodings.decode(content, encoding or "utf-8", "replace")[0])
        self._lines = []
        self._charset = charset
