"""Running text, for a lexicon."""

import re
from collections.abc import Iterator

from nbstore import limits
from nbstore.errors import LimitError
from nbstore.reading.sources import Source
from nbstore.reading.streams import Lines
from nbstore.records import TEXT, Record
from nbstore.text import clean

_PIECE = limits.TOKEN_CHARACTERS


def read_prose(source: Source) -> Iterator[Record]:
    """A record for each line that is not blank, or for each piece of a very long line."""
    for piece, finished in _pieces(source):
        if text := clean(piece).strip():
            yield Record({TEXT: text}, finished=finished)


def _pieces(source: Source) -> Iterator[tuple[str, bool]]:
    """Cuts depend only on the text before them, so they stay put when the file grows."""
    number, line = 1, ""
    for more in Lines(source.text(), source.name, _PIECE, in_pieces=True):
        line += more.rstrip("\r\n")
        while len(line) > _PIECE:
            end = _last_break(line[: _PIECE + 1], source.locate(number))
            yield line[:end], True
            line = line[end:]
        if more[-1] in "\r\n":
            yield line, True
            number, line = number + 1, ""
    yield line, False


def _last_break(text: str, where: str) -> int:
    import regex

    # `regex` knows that a combining mark is part of its word. An apostrophe may be.
    if found := re.match(r"(?s).*\s", text) or regex.match(r"(?s).*[^\w'’]", text):
        return found.end()
    raise LimitError(
        f"{where}: over {limits.TOKEN_CHARACTERS:,} characters run on without a break;"
        " remove them, as they are no word."
    )
