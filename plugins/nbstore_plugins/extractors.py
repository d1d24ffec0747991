"""The built-in extractors for plain text."""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from nbstore.plugin import Extractor, hookimpl

# Scripts written without spaces give one token a character.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"{_UNSPACED}\p{{M}}*|[\w--{_UNSPACED}]+"
_WORD_OR_MARK = rf"{_WORD}|[^\s\x1c-\x1f]"

# ASCII text gets the same tokens by quicker means.
_ASCII_WORDS_ONLY = bytes(
    ord(chr(code).lower() if re.match(r"\w", chr(code), re.ASCII) else " ") for code in range(256)
)
_ASCII_WORD_OR_MARK = re.compile(r"\w+|\S")

_QUOTES = [("‘", "'"), ("’", "'"), ("“", '"'), ("”", '"')]

START, END = "<s>", "</s>"
_STEM = 4
"""The first letters of a word stand for all its forms, in any language that inflects its ends."""
_OPENING = 16
"""Pairs that skip a word help short texts and only burden long ones, so just the first count."""


@cache
def _finder(pattern: str) -> Callable[[str], list[str]]:
    import regex

    return regex.compile(pattern, regex.VERSION1).findall


def split_words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS_ONLY).decode().split()
    return _finder(_WORD)(text.lower())


def split_words_and_marks(text: str) -> list[str]:
    find = _ASCII_WORD_OR_MARK.findall if text.isascii() else _finder(_WORD_OR_MARK)
    return find(_plainly(text))


def _plainly(text: str) -> str:
    """In lower case, and without the curls that phones and word processors put on quotes."""
    text = text.lower()
    for curly, straight in _QUOTES:
        text = text.replace(curly, straight)
    return text


def word_bigrams(text: str) -> set[str]:
    tokens = split_words_and_marks(text)
    if not tokens:
        return set()
    padded = [START, *tokens, END]
    # Around a lone token that pair would be the two markers, which say nothing of the token.
    skipping = zip(padded[:_OPENING], padded[2:], strict=False) if len(tokens) > 1 else ()
    return {
        *tokens,
        " ".join(padded[:3]),  # how a text opens says much of what kind it is
        *[token[:_STEM] + "…" for token in tokens if len(token) >= _STEM],
        *map(" ".join, pairwise(padded)),
        *map(" _ ".join, skipping),
    }


class Words(Extractor):
    """Lower-cased words and single CJK characters, as often as they occur."""

    name = "words"

    def extract(self, text: str) -> list[str]:
        return split_words(text)


class WordSet(Extractor):
    """Lower-cased words and single CJK characters, once each."""

    name = "word-set"
    once_per_document = True

    def extract(self, text: str) -> set[str]:
        return set(split_words(text))


class Bigrams(Extractor):
    """Words, punctuation marks, word stems and pairs of neighbours, once each."""

    name = "bigrams"
    once_per_document = True

    def extract(self, text: str) -> set[str]:
        return word_bigrams(text)


class Chars(Extractor):
    """Runs of two to five characters, once each: for names, codes and noisy spelling."""

    name = "chars"
    once_per_document = True

    def extract(self, text: str) -> set[str]:
        padded = f" {' '.join(_plainly(text).split())} "
        return {
            padded[at : at + size] for size in range(2, 6) for at in range(len(padded) - size + 1)
        }


@hookimpl
def nbstore_extractors() -> list[Extractor]:
    return [Words(), WordSet(), Bigrams(), Chars()]
