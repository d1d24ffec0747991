"""Running text, for a lexicon."""

import re
from collections.abc import Iterable, Iterator

from nbstore import limits
from nbstore.errors import LimitError
from nbstore.reading.rows import locate
from nbstore.reading.sources import Source
from nbstore.records import TEXT, Record
from nbstore.text import clean

_PIECE = limits.TOKEN_CHARACTERS


def read_prose(source: Source) -> Iterator[Record]:
    """A record for each line that is not blank, or for each piece of a very long line."""
    for piece, finished in _pieces(source.text(), source.name):
        if text := clean(piece).strip():
            yield Record({TEXT: text}, finished=finished)


def _pieces(chunks: Iterable[str], name: str) -> Iterator[tuple[str, bool]]:
    """Cuts depend only on the text before them, so they stay put when the file grows."""
    number = 1
    rest = ""
    after_cr = False
    for chunk in chunks:
        text = chunk.removeprefix("\n") if after_cr else chunk
        after_cr = chunk.endswith("\r")
        *lines, rest = (rest + text.replace("\r\n", "\n").replace("\r", "\n")).split("\n")
        for line in lines:
            while len(line) > _PIECE:
                piece, line = _cut(line, locate(name, number))
                yield piece, True
            yield line, True
            number += 1
        while len(rest) > _PIECE:
            piece, rest = _cut(rest, locate(name, number))
            yield piece, True
    yield rest, False


def _cut(line: str, where: str) -> tuple[str, str]:
    import regex

    head = line[: _PIECE + 1]
    # `regex` knows that a combining mark is part of its word. An apostrophe may be.
    found = re.match(r"(?s).*\s", head) or regex.match(r"(?s).*[^\w'’]", head)
    if not found:
        raise LimitError(
            f"{where}: over {limits.TOKEN_CHARACTERS:,} characters run on without a break;"
            " remove them, as they are no word."
        )
    return line[: found.end()], line[found.end() :]
