"""Mail: single messages and mboxes.

A message becomes the text of its own source, less the content of its attachments, with the 8-bit
bytes of each part decoded by that part's charset. So it is what a caller in Python would pass as
a string, and an extractor treats the two alike.

The standard `mailbox` and `email` hold a whole message, attachments and all, and cannot read an
mbox from a pipe, so messages and parts are told apart here, a line at a time. Until its charset is
known, each byte is held as the Latin-1 character of the same number.
"""

import os
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from email.parser import BytesHeaderParser
from itertools import chain, pairwise

from nbstore import limits
from nbstore.reading.files import InputFile
from nbstore.reading.rows import PLAIN, Row, locate, too_long
from nbstore.reading.streams import CHUNK, Lines
from nbstore.text import clean, digest, readable_path

# The date sets it apart from a sentence that starts with "From" and was not escaped.
_ENVELOPE = re.compile(r"From \S.* \d\d?:\d\d\b|From \S*\s*$", re.ASCII)
_YEAR_OR_NO_DATE = re.compile(r".*\b\d{4}\b|From \S*\s*$", re.ASCII)
_ESCAPED_ENVELOPE = re.compile(r">+From ")
_HEADER = re.compile(r"([!-9;-~]+):|[ \t]")
_READ_HEADER = re.compile(
    r"(?im)^(?:content-type|content-disposition|message-id|from|to|date|subject):"
    r".*\n?(?:[ \t].*\n?)*"
)
_ONLY_IN_MAIL = {"received", "return-path", "delivered-to", "mime-version"}
_USUAL = {"from", "to", "subject", "date", "message-id", "received"}


def format_of(start: bytes, *, is_stream: bool) -> str | None:
    """`mail` or `mbox`, where these bytes are clearly mail and not just a text with a heading."""
    lines = list(Lines([start.decode("latin-1")], ""))
    is_mbox = bool(_ENVELOPE.match(lines[0]))
    names = set()
    for line in lines[is_mbox:]:
        if not (header := _HEADER.match(line)):
            break
        names.add((header[1] or "").lower())
    was_delivered = is_mbox or names & _ONLY_IN_MAIL
    # A stream has no extension to tell, and each of its headers would become a record.
    is_addressed = len(names & _USUAL) >= 2 if is_stream else names >= {"from", "to", "subject"}
    if is_addressed or (was_delivered and names & _USUAL):
        return "mbox" if is_mbox else "mail"
    return None


def read_mail(file: InputFile) -> Iterator[Row]:
    message = _Message(file.name)
    for line in _lines(file):
        message.add(line)
    if row := _row("", message):
        if file.path:
            row.document, row.finished = readable_path(file.path), False
        yield row


def read_mbox(file: InputFile) -> Iterator[Row]:
    for number, message, is_last in _messages(file):
        if file.path and is_last and message.stops_in_header:
            return  # It is being delivered, and has too little yet to be known again by.
        if row := _row(f"message {number}", message):
            if file.path:
                # One that was read half-written has another id once it is whole, but this slot.
                header = row.cells[0].partition("\n\n")[0]
                row.document = f"{readable_path(file.path)}{os.sep}{number} {digest(header)}"
                row.finished = not is_last
            yield row


def _messages(file: InputFile) -> Iterator[tuple[int, "_Message", bool]]:
    """Each message of an mbox, with its number and whether it is the last."""
    number, message = 0, _Message(file.name)
    for line, following in pairwise(chain(_lines(file), [""])):
        if line[0] == "F" and _ENVELOPE.match(line):
            # A line of the body may look like it, but has no header below it.
            is_cut = file.path is not None and not following.endswith("\n")
            header = _HEADER.match(following)
            if not number or is_cut or (_YEAR_OR_NO_DATE.match(line) and header and header[1]):
                yield number, message, False
                number += 1
                message = _Message(locate(file.name, f"message {number}"))
        message.add(line)
    yield number, message, True


def _lines(file: InputFile) -> Iterable[str]:
    chunks = (chunk.decode("latin-1") for chunk in file.chunks())
    return Lines(chunks, file.name, CHUNK, in_pieces=True)


def _row(place: str, message: "_Message") -> Row | None:
    text = clean(message.text()).strip()
    return Row(place, PLAIN, [text], id=_identify(message.headers, text)) if text else None


def _identify(headers: Message, text: str) -> str:
    """Filters and mail clients add headers, so only the sender's own go into the id."""
    body = text.partition("\n\n")[2]
    if message_id := "".join(clean(str(headers.get("Message-ID", ""))).split()):
        return f"{message_id[:300]}#{digest(body)}"
    own = [str(headers.get(name, "")) for name in ("From", "To", "Date", "Subject")]
    return "#" + digest(clean("\n".join([*own, body])))


class _Message:
    """Follows the MIME structure of a message, to decode its text and drop the rest."""

    def __init__(self, where: str) -> None:
        self.headers = Message()
        self._where = where
        self._size = 0
        self._is_started = False
        self._texts: list[str] = []
        self._lines: list[str] = []
        self._boundaries: set[str] = set()
        self._in_header = True
        self._charset: str | None = "utf-8"
        """Of the lines now being read; None if they are an attachment's."""

    @property
    def stops_in_header(self) -> bool:
        """Half a header's name, as the last line, is no body."""
        if len(self._texts) == 1:
            return len(self._lines) <= 1 and not self._texts[0].endswith("\n\n")
        return not self._texts

    def add(self, line: str) -> None:
        if "\r" in line:
            line = line.rstrip("\r\n") + "\n"
        if not self._is_started:
            self._is_started = True
            if _ENVELOPE.match(line := line.removeprefix("\xef\xbb\xbf")) or not line:
                return
        if line[0] == "-" and line.startswith("--") and self._is_boundary(line):
            return
        if line[0] == ">" and _ESCAPED_ENVELOPE.match(line):
            line = line.lstrip(">")  # Outside an mbox too, so that a message has one id anywhere.
        if self._in_header:
            if line == "\n":
                self._lines.append(line)
                self._end_header()
                return
            if not _HEADER.match(line):
                self._end_header()
        if self._charset:
            self._lines.append(line)
            self._size += len(line)
            if self._size > 4 * limits.RECORD_CHARACTERS:  # A character takes up to four bytes.
                raise too_long(self._where)

    def text(self) -> str:
        if self._in_header:
            self._end_header()
        self._start(None)
        return "".join(self._texts)

    def _is_boundary(self, line: str) -> bool:
        """Start the next part, if the line is between two."""
        mark = line[2:].rstrip(" \t\n\f\v")
        if mark not in self._boundaries and mark.removesuffix("--") not in self._boundaries:
            return False
        self._start("utf-8")
        self._lines.append(line)
        self._size += len(line)
        self._start("utf-8")
        self._in_header = mark in self._boundaries
        return True

    def _end_header(self) -> None:
        # Most of a header is the route that the mail took, which `email` is slow to parse.
        needed = "".join(_READ_HEADER.findall("".join(self._lines)))
        headers = BytesHeaderParser().parsebytes(needed.encode("latin-1"))
        if not self._texts:
            self.headers = headers
        try:
            boundary, charset = headers.get_boundary(), headers.get_content_charset()
        except (TypeError, ValueError):  # How `email` fails on malformed parameters.
            boundary = charset = None
        if boundary:
            self._boundaries.add(boundary.encode(errors="replace").decode("latin-1"))
        content_type = headers.get_content_type()
        self._in_header = content_type == "message/rfc822"  # A forwarded message.
        is_text = (
            content_type.startswith("text/") and headers.get_content_disposition() != "attachment"
        )
        is_kept = is_text or content_type.startswith("multipart/") or self._in_header
        self._start((charset or "utf-8") if is_kept else None)

    def _start(self, charset: str | None) -> None:
        """Decode the lines so far, and go on in another charset."""
        # Seven-bit content may be base64 or ISO-2022, and is the extractor's to decode.
        if not (content := "".join(self._lines)).isascii():
            import webencodings

            encoding = webencodings.lookup(self._charset or "") or "utf-8"
            content = webencodings.decode(content.encode("latin-1"), encoding, "replace")[0]
        if self._lines:
            self._texts.append(content)
        self._lines = []
        self._charset = charset
