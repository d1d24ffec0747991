"""The built-in extractors for plain text.

Stored counts are never extracted again, so what an extractor gives for a text must never change.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from nbstore.plugin import Extractor, Rewritten, drop_invisibles, hookimpl

if TYPE_CHECKING:
    import regex

Located = tuple[str, int, int]
"""A token or a feature, with its start and its end in the text."""

# Scripts written without spaces give one token a character.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"{_UNSPACED}\p{{M}}*|[\w--{_UNSPACED}]+"
_WORD_OR_MARK = rf"{_WORD}|[^\s\x1c-\x1f]"

# ASCII text gets the same tokens from `bytes.translate` and `split`, which are much quicker.
_ASCII_WORDS_ONLY = bytes(
    ord(chr(code).lower() if re.match(r"\w", chr(code), re.ASCII) else " ") for code in range(256)
)
_ALL_BUT_ASCII_MARKS = bytes(c for c in range(256) if c > 127 or re.match(r"[\w\s]", chr(c)))

START, END = "<s>", "</s>"
_STEM = 4
"""The first letters of a word stand for all its forms, in any language that inflects its ends."""
_SKIPPING_PAIRS = 16
"""Pairs that skip a word help short texts and only burden long ones, so just the first count."""
_RUN_SIZES = range(2, 6)


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.VERSION1)


def split_words(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS_ONLY).decode().split()
    return _compiled(_WORD).findall(text.lower())


def split_words_and_marks(text: str) -> list[str]:
    text = _lowered(text)
    for mark in set(_ascii_marks(text)):
        text = text.replace(mark, f" {mark} ")
    if text.isascii():
        return text.split()
    tokens, find = list[str](), _compiled(_WORD_OR_MARK).findall
    for piece in text.split():
        tokens += [piece] if piece.isascii() else find(piece)
    return tokens


_compose = partial(unicodedata.normalize, "NFC")
"""An invisible character may have stood between a letter and its accent."""


def _lowered(text: str) -> str:
    """In lower case, and without the curls that phones and word processors put on quotes."""
    text = text.lower()
    if text.isascii():
        return text
    return text.replace("‘", "'").replace("’", "'").replace("“", '"').replace("”", '"')


def _ascii_marks(text: str) -> str:
    return text.encode().translate(None, _ALL_BUT_ASCII_MARKS).decode()


def _locate(pattern: str, text: str, *changes: Callable[[str], str]) -> list[Located]:
    changed = Rewritten(text, *changes)
    tokens = _compiled(pattern).finditer(changed.text)
    return [(token[0], *changed.original(*token.span())) for token in tokens]


class Words(Extractor):
    """Lower-cased words and single CJK characters, as often as they occur."""

    name = "words"

    def extract(self, text: str) -> list[str] | set[str]:
        return split_words(text)

    def spans(self, text: str) -> list[Located]:
        return _locate(_WORD, text, str.lower)


class WordSet(Words):
    """Lower-cased words and single CJK characters, once each."""

    name = "word-set"
    once_per_document = True

    def extract(self, text: str) -> set[str]:
        return set(split_words(text))


class Bigrams(Extractor):
    """Words, punctuation marks, and the stems and pairs of the whole text, once each."""

    name = "bigrams"
    once_per_document = counts_whole = True

    # How many of a text's first tokens give pairs, and how many give stems.
    paired = stemmed = sys.maxsize

    def extract(self, text: str) -> set[str]:
        return self._features(split_words_and_marks(text))

    def is_punctuation(self, feature: str) -> bool:
        return super().is_punctuation(feature.removeprefix(START).removesuffix(END))

    def spans(self, text: str) -> Iterator[Located]:
        return self._located_features(_locate(_WORD_OR_MARK, text, _lowered))

    def _features(self, tokens: list[str]) -> set[str]:
        if not tokens:
            return set()
        padded = [START, *tokens[: self.paired]]
        if len(tokens) <= self.paired:
            padded.append(END)
        features = {
            " ".join(padded[:3]),  # how a text opens says much of what kind it is
            *tokens,
            *[token[:_STEM] + "…" for token in tokens[: self.stemmed] if len(token) >= _STEM],
            *map(" ".join, pairwise(padded)),
        }
        if len(tokens) > 1:  # or the pair would be the two markers, which say nothing of the token
            skipping = zip(padded, padded[2 : 2 + _SKIPPING_PAIRS], strict=False)
            features.update(map(" _ ".join, skipping))
        return features

    def _located_features(self, tokens: list[Located]) -> Iterator[Located]:
        """As `_features`, which has to be too quick to keep track of places."""
        if not tokens:
            return
        first, last = tokens[0][1], tokens[-1][2]
        padded = [(START, first, first), *tokens[: self.paired]]
        if len(tokens) <= self.paired:
            padded.append((END, last, last))
        yield " ".join(token for token, _, _ in padded[:3]), first, padded[2][2]
        yield from tokens
        for token, start, end in tokens[: self.stemmed]:
            if len(token) >= _STEM:
                yield token[:_STEM] + "…", start, end
        for (left, start, _), (right, _, end) in pairwise(padded):
            yield f"{left} {right}", start, end
        for pair in zip(padded, padded[2 : 2 + _SKIPPING_PAIRS], strict=False):
            feature = " _ ".join(token for token, _, _ in pair)
            yield from ((feature, start, end) for _, start, end in pair if start < end)


class Phrases(Bigrams):
    """Words, punctuation marks, and the stems and pairs of a text's opening, once each."""

    name = "phrases"

    # Further into a long text, pairs and stems fill the database and add no accuracy.
    paired, stemmed = 32, 64

    _OPENING_CHARACTERS = 500
    """Nearly always holds the tokens that give pairs and stems."""

    def extract(self, text: str) -> set[str]:
        if not text.isascii():
            text = _lowered(_compose(drop_invisibles(text)))  # old models do not fold
        if len(text) > 3 * self._OPENING_CHARACTERS and text.isascii():
            # Past the opening the order of the tokens does not matter, which saves time.
            *opening, _cut_off = split_words_and_marks(text[: self._OPENING_CHARACTERS]) or [""]
            if len(opening) >= self.stemmed:
                features = self._features(opening[: self.stemmed])
                features.update(split_words(text), _ascii_marks(text))
                return features
        return self._features(split_words_and_marks(text))

    def spans(self, text: str) -> Iterator[Located]:
        changes = drop_invisibles, _compose, _lowered
        return self._located_features(_locate(_WORD_OR_MARK, text, *changes))


class Chars(Extractor):
    """Runs of two to five characters, once each: for names, codes and noisy spelling."""

    name = "chars"
    once_per_document = counts_whole = True

    def extract(self, text: str) -> set[str]:
        padded = f" {' '.join(_lowered(text).split())} "
        return {
            padded[at : at + size] for size in _RUN_SIZES for at in range(len(padded) - size + 1)
        }

    def spans(self, text: str) -> Iterator[Located]:
        # The spaces around the text make its ends like those of any word.
        characters = _locate(r"[\s\x1c-\x1f]+|.", f" {text} ", _lowered)
        padded = "".join(" " if each.isspace() else each for each, _, _ in characters)
        for size in _RUN_SIZES:
            for at in range(len(padded) - size + 1):
                run = padded[at : at + size]
                first, last = at + run.startswith(" "), at + size - 1 - run.endswith(" ")
                yield run, characters[first][1] - 1, characters[last][2] - 1


@hookimpl
def nbstore_extractors() -> list[Extractor]:
    return [Phrases(), Words(), WordSet(), Bigrams(), Chars()]
