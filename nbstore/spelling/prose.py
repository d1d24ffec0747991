"""Finds the words of a text that are prose, as opposed to code, numbers and addresses."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from nbstore.spelling import markup
from nbstore.spelling.words import LONGEST, WORD, fold

# Any other run has a digit or a sign in it: a number, an address, a path or an identifier.
_PLAIN_RUN = regex.compile(
    rf"""['‘‚¿¡]*+ (?:({WORD}) (?:(?:[\-‐‑]++|\.{{3}})(?=\p{{L}}))?)++
        (?!(?<=^\p{{L}}+in)['’])  # goin' has left its g out on purpose
        [\p{{Term}}'’‘]*+""",
    regex.V1 | regex.VERBOSE,
)


@dataclass(slots=True)
class Token:
    text: str
    start: int
    source: str
    """The whole text."""
    word: str
    """As a lexicon stores it."""
    hyphenated: bool
    before: str | None = None
    """The neighbouring word, if nothing but space lies between them."""
    after: str | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens(text: str) -> Iterator[Token]:
    previous = None
    for token in _unlinked_tokens(text):
        if previous:
            if text[previous.end : token.start].isspace():
                previous.after, token.before = token.word, previous.word
            yield previous
        previous = token
    if previous:
        yield previous


def _unlinked_tokens(text: str) -> Iterator[Token]:
    for start, run in markup.runs(text):
        if plain := _PLAIN_RUN.fullmatch(run):
            parts = plain.captures(1)
            for part, offset in zip(parts, plain.starts(1), strict=True):
                if len(part) <= LONGEST:
                    yield Token(part, start + offset, text, fold(part), len(parts) > 1)
