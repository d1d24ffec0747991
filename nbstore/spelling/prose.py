"""Finds the words of a text that are prose, as opposed to code, numbers and addresses.

A text is cut at its white space into pieces. Most pieces recur, so each is read only once, and a
word becomes a `Token` only when it is asked for: an ordinary word costs no step of Python.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import NamedTuple

from nbstore.spelling import markup
from nbstore.spelling.document import Document
from nbstore.spelling.words import BREAK, LONGEST, WORD, fold

_PIECE = re.compile(r"\S+\s*|\s+")
# Markup between two letters, as in `**un**believable` or `(re)write`, leaves them in one run.
_MARKUP_IN_WORD = rf"""(?<=[\p{{L}}\{markup.CODE}])[*`"()\[\]]++(?=\p{{L}})"""
_RUN = rf"(?:{markup.RUN_CHARACTER}++|{_MARKUP_IN_WORD})++"
# Any other run has a digit or a sign in it: a number, an address, a path or an identifier.
_RUN_OF_WORDS = rf"""(?V1)
        ['‘‚¿¡]*+ (?:({WORD}) (?:(?:[\-‐‑]++|\.{{3}})(?=\p{{L}}))?)++
        (?!(?<=^\p{{L}}+in)['’])  # goin' has left its g out on purpose
        [\p{{Term}}'’‘]*+"""
# A short cut to the same result, for one word of a to z, or code, with common marks around it.
_USUAL_PIECE = re.compile(
    rf"""([(\["*|]*) (?:([A-Za-z]{{1,{LONGEST}}})|\{markup.CODE}+) ([)\]"*|.,:;!?]*) \s*""",
    re.VERBOSE,
)
_LONGEST_KEPT_PIECE = 80
_MOST_KEPT_PIECES = 100_000


@dataclass(slots=True)
class Token:
    """A word of a text, and its place there."""

    text: str
    start: int
    source: str = field(repr=False)
    """The whole text."""
    word: str
    """As a lexicon stores it."""
    hyphenated: bool
    after: str | None = None
    """The next word, if nothing but white space lies between them."""
    plain: str = field(default="", repr=False)
    """The whole text with its code and markup covered."""
    index: int = 0
    """Its place in the stream."""
    term: str = ""
    """In a query, the whole of which it is a part, without hyphens."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Prose:
    """The words of one text.

    >>> prose = Prose("See `f` in *the* Rose garden")
    >>> prose.stream
    ['see', '|', 'in', '|', 'the', '|', 'rose', 'garden']
    >>> [(token.text, token.start, token.after) for token in prose.tokens()][-2]
    ('Rose', 17, 'garden')
    """

    def __init__(self, text: str) -> None:
        self.source = text
        plain = text.covered() if isinstance(text, Document) else markup.covered(text)
        self.plain = markup.without_meant(plain, text)
        """The text at the same length, with its code and markup covered."""
        self._pieces: list[str] = _PIECE.findall(self.plain)
        words = list(map(_words_of.__getitem__, self._pieces))
        self.stream = list(chain.from_iterable(words))
        """The folded words, with a BREAK where more than spaces and a line end lie between two."""
        self._starts = list(accumulate(map(len, self._pieces), initial=0))
        self._first_indexes = list(accumulate(map(len, words), initial=0))
        self._last_read: tuple[int, list[_Word | None]] = (-1, [])

    def tokens(self) -> Iterator[Token]:
        return (self.token(index) for index, word in enumerate(self.stream) if word != BREAK)

    def token(self, index: int) -> Token:
        """The word at this place in the stream."""
        piece = bisect_right(self._first_indexes, index) - 1
        if self._last_read[0] != piece:  # a piece may hold many words, as a row of a CSV file does
            self._last_read = piece, _read(self._pieces[piece])
        found = self._last_read[1][index - self._first_indexes[piece]]
        assert found, "the stream has a break here"
        following = self.stream[index + 1 : index + 2]
        return Token(
            found.text,
            self._starts[piece] + found.offset,
            self.source,
            self.stream[index],
            found.hyphenated,
            None if following in ([], [BREAK]) else following[0],
            self.plain,
            index,
        )


class _Word(NamedTuple):
    text: str
    offset: int
    hyphenated: bool


def _read(piece: str) -> list[_Word | None]:
    """The words of a piece, with None for each break."""
    text = piece.rstrip()
    found: list[_Word | None] = []
    position = 0
    of_words = markup.compiled(_RUN_OF_WORDS)
    for run in markup.compiled(_RUN).finditer(text):
        spans = match.spans(1) if (match := of_words.fullmatch(run[0])) else []
        for start, end in spans:
            if end - start <= LONGEST:
                word = _Word(run[0][start:end], run.start() + start, len(spans) > 1)
                found += [None, word] if word.offset > position else [word]
                position = run.start() + end
    if position < len(text) or piece.count("\n") > 1:
        found.append(None)
    return found


class _WordsOfPieces(dict[str, tuple[str, ...]]):
    """Gives what a piece adds to the stream, and remembers it for the next text."""

    def __missing__(self, piece: str) -> tuple[str, ...]:
        words: tuple[str, ...]
        if not (usual := _USUAL_PIECE.fullmatch(piece)):
            words = tuple([fold(word.text) if word else BREAK for word in _read(piece)])
        elif not usual[2]:
            words = (BREAK,)
        else:
            words = (BREAK, usual[2].lower()) if usual[1] else (usual[2].lower(),)
            if usual[3] or piece.count("\n") > 1:
                words += (BREAK,)
        if len(piece) <= _LONGEST_KEPT_PIECE:
            if len(self) >= _MOST_KEPT_PIECES:
                self.clear()
            self[piece] = words
        return words


_words_of = _WordsOfPieces()
