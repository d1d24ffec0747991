"""Mail: single messages and mboxes.

A message becomes the text of its own source, less the content of its attachments, with the 8-bit
bytes of each part decoded by that part's charset. So it is what a caller in Python would pass as
a string, and an extractor treats the two alike.

The standard `mailbox` and `email` hold a whole message, attachments and all, and cannot read an
mbox from a pipe, so messages and parts are told apart here, a line at a time. Until its charset is
known, each byte is held as the Latin-1 character of the same number.
"""

import re
from collections.abc import Iterator
from copy import copy
from email.message import Message
from email.parser import BytesHeaderParser
from itertools import chain, islice, takewhile, tee

from nbstore.plugin import Growth, InputFile, Row, clean, digest, limits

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
    lines = [line.decode("latin-1") for line in start.splitlines(keepends=True)]
    is_mbox = bool(_ENVELOPE.match(lines[0]))
    names = set()
    for line in lines[is_mbox:]:
        if not (header := _HEADER.match(line)):
            break
        names.add((header[1] or "").lower())
    has_id = "message-id" in names and len(names & _USUAL) >= 2
    was_delivered = is_mbox or has_id or names & _ONLY_IN_MAIL
    # A stream has no extension to tell, and each of its headers would become a record.
    is_addressed = len(names & _USUAL) >= 2 if is_stream else names >= {"from", "to", "subject"}
    if is_addressed or (was_delivered and names & _USUAL):
        return "mbox" if is_mbox else "mail"
    return None


def read_mail(file: InputFile) -> Iterator[Row]:
    message = _Message(file, "")
    for line in file.lines(raw=True):
        message.add(line)
    return message.rows(may_grow=True)


def read_mbox(file: InputFile) -> Iterator[Row]:
    # Delivery agents pipe one mail with its envelope, and leave the lines of its body unescaped.
    may_be_one = not (file.path or file.options.input_format)
    number, message = 0, _Message(file, "message 0")
    [lines] = tee(file.lines(raw=True), 1)
    for line in lines:
        if line[0] == "F" and _ENVELOPE.match(line):
            starts = not number or _starts_a_message(line, copy(lines), is_file=bool(file.path))
            if starts and number and may_be_one and file.is_queried:
                file.note(f"Read {file.name} as one mail; if it is several, name its format, mbox.")
            elif starts:
                yield from message.rows(number)
                number += 1
                message = _Message(file, f"message {number}")
        message.add(line)
    # One that is being delivered may have too little yet to be known again by.
    if not (file.path and message.stops_in_header):
        yield from message.rows(number, may_grow=True)


def _starts_a_message(envelope: str, below: Iterator[str], *, is_file: bool) -> bool:
    """A line of the body may look like an envelope, but has no header below it."""
    first = next(below, "")
    if is_file and not first.endswith("\n"):  # it is being delivered
        return True
    headers = takewhile(bool, map(_HEADER.match, chain([first], islice(below, 1_000))))
    names = [(header[1] or "").lower() for header in headers if header]
    is_mail = is_file or not _USUAL.isdisjoint(names)
    return bool(_YEAR_OR_NO_DATE.match(envelope) and names and names[0] and is_mail)


def _identify(headers: Message, text: str) -> str:
    """Filters and mail clients add headers, so only the sender's own go into the id."""
    body = text.partition("\n\n")[2]
    if message_id := "".join(clean(str(headers.get("Message-ID", ""))).split()):
        return f"{message_id[:300]}#{digest(body)}"
    own = [str(headers.get(name, "")) for name in ("From", "To", "Date", "Subject")]
    return "#" + digest(clean("\n".join([*own, body])))


class _Message:
    """Follows the MIME structure of a message, to decode its text and drop the rest."""

    def __init__(self, file: InputFile, place: str) -> None:
        self._headers = Message()
        self._file, self._place = file, place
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
                raise self._file.too_long(self._place)

    def rows(self, number: int | None = None, may_grow: bool = False) -> Iterator[Row]:
        """The message, unless it is empty. `number` is its place in an mbox."""
        if self._in_header:
            self._end_header()
        self._start(None)
        if text := clean("".join(self._texts)).strip():
            # One that was read half-written has another id once it is whole, but this slot.
            header = text.partition("\n\n")[0]
            slot = "" if number is None else f"{number} {digest(header)}"
            row = self._file.document(self._place, text, _identify(self._headers, text), slot)
            # With no date and no id, equal headers say little outside one file.
            is_unique = re.search("(?im)^(message-id|date):", header)
            # It may end in half a character, or in the start of the next message's envelope.
            written = len(re.sub(r"\n\nF[^\n]*\Z", "", text).rstrip("\ufffd\n "))
            row.growth = Growth(header if is_unique else f"{self._file.path!r}{header}", written)
            row.finished = not (may_grow and self._file.path)
            yield row

    def _is_boundary(self, line: str) -> bool:
        """Start the next part, if the line is between two."""
        name = line[2:].rstrip(" \t\n\f\v")
        if name not in self._boundaries and name.removesuffix("--") not in self._boundaries:
            return False
        self._start("utf-8")
        self._lines.append(line)
        self._size += len(line)
        self._start("utf-8")
        self._in_header = name in self._boundaries
        return True

    def _end_header(self) -> None:
        # Most of a header is the route that the mail took, which `email` is slow to parse.
        needed = "".join(_READ_HEADER.findall("".join(self._lines)))
        headers = BytesHeaderParser().parsebytes(needed.encode("latin-1"))
        if not self._texts:
            self._headers = headers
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
