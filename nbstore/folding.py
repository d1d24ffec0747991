"""Gives one spelling to text that reads the same, before any extractor sees it.

Stored counts are never extracted again, so what a version of the folding does must never change.
Capitals stay, as an extractor may count them, but `lower` then does as Unicode's case folding.
"""

import re
import unicodedata
from functools import partial, reduce

VERSION = 1

# Unicode's "default ignorable" characters, spelt out so that a later Unicode changes no feature.
_INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff"
)
_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u0652\u0670\u0640"
"""Hebrew's vowel points and accents, Arabic's, and the tatweel, which stretches a word."""

_SAME_LETTER = {
    **{"\u06cc": "\u064a", "\u06a9": "\u0643"},  # Persian yeh and kaf, as in Arabic
    **{"ı": "i", "i\u0307": "i", "ı\u0307": "i", "I\u0307": "I"},  # Turkish's İ and ı
    **{each: each.casefold() for each in "ßΣς\u0345ᲀᲁᲂᲃᲄᲅᲆᲇᲈ"},  # `lower` does not unite these
    "ẞ": "SS",
}
_ANY_OF_THOSE = re.compile("|".join(sorted(_SAME_LETTER, reverse=True)))  # "ı" after "ı̇"
_ANY_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_CHANGED_LETTERS = "İᾀ-ῼ" + "".join(each[-1] for each in _SAME_LETTER)  # also when composed
_MAY_CHANGE = re.compile(f"[{_INVISIBLE}{_POINTS}{_CHANGED_LETTERS}]")

STEPS = (
    partial(unicodedata.normalize, "NFKD"),
    partial(re.compile(f"[{_INVISIBLE}{_POINTS}]").sub, ""),
    partial(_ANY_OF_THOSE.sub, lambda found: _SAME_LETTER[found[0]]),
    partial(unicodedata.normalize, "NFC"),
)
"""Each treats a letter with its accents alike wherever it stands, as `Rewritten` needs."""


def drop_invisibles(text: str) -> str:
    """Drop soft hyphens, zero-width spaces and the like, which hide a word from a filter."""
    return _ANY_INVISIBLE.sub("", text)


def fold(text: str) -> str:
    """Give one spelling to text that reads the same.

    >>> fold("𝐅𝐫𝐞𝐞 pr\\xadize, Straße, İyi")
    'Free prize, Strasse, Iyi'
    """
    if text.isascii() or (unicodedata.is_normalized("NFKC", text) and not _MAY_CHANGE.search(text)):
        return text
    return reduce(lambda changed, step: step(changed), STEPS, text)
