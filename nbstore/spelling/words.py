"""What a word is, and the one form in which it is stored."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import eq

import regex

from nbstore.errors import InputError
from nbstore.parallel import chunked
from nbstore.text import clean

LONGEST = 40
"""A longer run of letters is neither counted nor corrected."""

# These scripts put no space between words, so a run of their letters is not one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[\p{{L}}--[{_UNSPACED}]][\p{{L}}\p{{M}}--[{_UNSPACED}]]*+"

WORD = rf"{_LETTERS}(?:['’\u200c\u200d]{_LETTERS})*+"
"""Letters with their marks, which apostrophes and zero-width joiners may link. Needs regex.V1."""

BREAK = "|"

_LIGATURE = re.compile("[ﬀ-ﬆ]")  # as in text copied from a PDF
_UNSTRESSED_GREEK = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ")
_READING_AID = regex.compile(r"(?<=\p{Cyrillic})\u0301|(?<=[\p{Hebrew}\p{Arabic}])\p{Mn}++|\u02bb")
_CODE = re.compile(r"(?<![^\W_])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z\d]{4,24}+(?![^\W_])")
_CONTRACTION = re.compile("(.+?)(n't|'s|'re|'m|'ve|'ll|'d)")
_CLITICS = {
    "n't": "not",
    "'s": "is",
    "'re": "are",
    "'m": "am",
    "'ve": "have",
    "'ll": "will",
    "'d": "would",
}
_IRREGULAR = {
    "can't": ("can", "not"),
    "won't": ("will", "not"),
    "shan't": ("shall", "not"),
    "let's": ("let", "us"),
}
_WHOLE_WORD = regex.compile(WORD, regex.V1).fullmatch

# Words with only spaces between them. Letters that touch a digit are a code, not a word.
_PHRASE = regex.compile(
    rf"(?:\p{{N}}++(?:{WORD})?)++|((?:{WORD}(?!\p{{N}})[\p{{Zs}}\t]*+)++)|{WORD}", regex.V1
)


def fold(text: str) -> str:
    return text.lower() if text.isascii() and text.isalpha() else _fold(text)


def _fold(text: str) -> str:
    text = _LIGATURE.sub(lambda m: unicodedata.normalize("NFKC", m[0]), clean(text))
    # Python lowers the Turkish İ to an i with a second dot.
    return clean(text.replace("İ", "i").lower()).replace("’", "'")


def is_word(text: str) -> bool:
    return len(text) <= LONGEST and ((text.isascii() and text.isalpha()) or bool(_WHOLE_WORD(text)))


def word_stream(text: str) -> list[str]:
    """The folded words of a text, with a BREAK wherever more than spaces lie between two."""
    words = f" {BREAK} ".join(_PHRASE.findall(fold(text))).split()
    return [word if len(word) <= LONGEST else BREAK for word in words]


def words_in(text: str) -> set[str]:
    return set(word_stream(text)) - {BREAK}


def codes_in(text: str) -> list[str]:
    """Runs of letters and digits such as `r85wh1`: the model numbers of a catalogue."""
    return _CODE.findall(text.lower())


def is_code(word: str) -> bool:
    return not word.isalpha() and bool(_CODE.fullmatch(word))


def spelt_out(word: str) -> tuple[str, str]:
    """The two words of an English contraction. Any other word is both.

    >>> spelt_out("they're"), spelt_out("their")
    (('they', 'are'), ('their', 'their'))
    """
    if "'" in word and (match := _CONTRACTION.fullmatch(word)):
        return _IRREGULAR.get(word) or (match[1], _CLITICS[match[2]])
    return word, word


def named_words(texts: str | Iterable[str]) -> set[str]:
    """The words that a user names. Each part of `scikit-learn` is one, as it is in a text."""
    named = set()
    for text in strings(texts):
        if not (words := words_in(text)):
            raise InputError(
                f"{text[:60]!r} is no word, so is never checked; give up to {LONGEST} letters."
            )
        named |= words
    return named


def restyle(word: str, like: str) -> str:
    """Give a stored word the capitals and the apostrophe of the word that it replaces."""
    if word.startswith("i'") and like.islower():  # English has no lower-case `I'm`
        return "I" + restyle(word[1:], like[1:])
    if like.islower() and like.isascii():
        return word
    if "’" in like:
        word = word.replace("'", "’")
    if len(like) > 1 and like.isupper():
        return _in_capitals(word, like)
    # As far as they agree, what was typed stays: McDonlad gives McDonald.
    alike = sum(1 for _ in takewhile(bool, map(eq, map(fold, like), word)))
    if alike:
        return like[:alike] + word[alike:]
    return word.capitalize() if like[:1].isupper() else word


def _in_capitals(word: str, like: str) -> str:
    capitals = (word.replace("i", "İ") if "İ" in like else word).upper()
    # Greek in capitals is written without its stress marks.
    is_stressed = like != like.translate(_UNSTRESSED_GREEK)
    return capitals if is_stressed else capitals.translate(_UNSTRESSED_GREEK)


def unpointed(word: str) -> str:
    """Without marks that are often left out: Russian stress, Semitic vowels, Hawaiian stops."""
    return word if word.isascii() else _READING_AID.sub("", word)


def strings(texts: str | Iterable[str]) -> Iterator[str]:
    """Take a lone text as itself, not as its letters."""
    for text in [texts] if isinstance(texts, str) else texts:
        if not isinstance(text, str):
            raise InputError(f"A lexicon reads text, not {type(text).__name__}; give strings.")
        yield text


def batches(words: Iterable[str]) -> Iterator[list[str]]:
    """As many words at a time as may have their candidates in memory."""
    return filter(None, chunked(words, 1_000, len, 1_000 * LONGEST))
