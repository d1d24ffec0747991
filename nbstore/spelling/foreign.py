"""Tells where a text is in another language than the lexicon's.

Each word gives odds that it comes from a foreign passage. A passage tends to go on, less so past
punctuation, so the words on both sides of a place decide it: a hidden Markov chain.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from nbstore.spelling.vocabulary import StoredVocabulary
from nbstore.spelling.words import BREAK

Odds = dict[str, float]

# How much commoner each kind of word is in a foreign passage.
_UNKNOWN = 40.0
_ACCENTED = 500.0  # and unknown, beside the English list
_SLIP = 2.0  # unknown, but much like a word of the lexicon
_SHORT = 30.0  # at most, for a short and rare word of the lexicon
_SHARED = 0.3  # a word of the lexicon
_COMMON = 0.05  # one of its hundred commonest

_LETTER = 1 / 14
_ANY_LENGTH = 0.2
"""A foreign word is some given n letters with a chance of _ANY_LENGTH * _LETTER ** n."""

_LAST_LATIN_LETTER = "\u024f"
_COMMON_WORD = 1e-3
_RARE_WORD = 1e-8

_IN_OWN_TEXT = 0.02
_IN_FOREIGN_TEXT = 0.9
"""The share of foreign passages in the two kinds of text."""

_WHOLE_TEXT = 6.0
"""ln of the odds that it takes to call a whole text foreign."""

_ENDS_AT_WORD = 0.01
_ENDS_AT_BREAK = 0.7
_REACH = 12

_MOSTLY_SLIPS = 0.75
"""Where this share of the words that seem foreign are probably slips, the text is only misspelt."""


def listed_odds(vocabulary: StoredVocabulary, words: set[str], unknown: set[str]) -> Odds:
    """`de` and `el` are short enough to be foreign by chance, and are seldom English."""
    listed = dict.fromkeys(vocabulary.rare(unknown), _RARE_WORD) | vocabulary.probabilities(words)
    chance = 0 if vocabulary.has_plain_list else _ANY_LENGTH  # such a list has no frequencies
    odds = {w: _SHARED + min(_SHORT, chance * _LETTER ** len(w) / p) for w, p in listed.items()}
    return {w: _COMMON if p > _COMMON_WORD else odds[w] for w, p in listed.items() if len(w) > 1}


def passages(
    stream: Sequence[str], listed: Odds, slips: dict[str, float], vocabulary: StoredVocabulary
) -> Callable[[int], bool]:
    """Gives a test of whether a place in a text lies in a foreign passage.

    `slips` has the chance that each unknown word is one. Names are left out, so say nothing.
    """
    odds = {word: listed.get(word, 1.0) for word in set(stream)}
    for word, slip in slips.items():
        if word.isascii() or not vocabulary.has_listed_pairs:
            odds[word] = _SLIP + _UNKNOWN * (1 - slip)
        elif min(word) <= _LAST_LATIN_LETTER:  # another alphabet says nothing of the words in ours
            odds[word] = _ACCENTED
    evidence = sum(map(math.log, map(odds.__getitem__, stream)))
    share = _IN_FOREIGN_TEXT if evidence > _WHOLE_TEXT else _IN_OWN_TEXT

    def odds_after(words: Iterable[str]) -> float:
        chance = share
        for word in words:
            chance *= odds[word] / (chance * odds[word] + 1 - chance)
            chance += (_ENDS_AT_BREAK if word == BREAK else _ENDS_AT_WORD) * (share - chance)
        return chance / (1 - chance)

    def is_foreign(place: int) -> bool:
        before, after = stream[max(0, place - _REACH) : place], stream[place + 1 : place + _REACH]
        odd = [word for word in (*before, stream[place], *after) if odds[word] > _SLIP]
        misspelt = sum(slips.get(word, 0) for word in odd if odds[word] < _ACCENTED)
        if misspelt > _MOSTLY_SLIPS * len(odd):
            return False
        return odds_after(before) * odds_after(reversed(after)) > share / (1 - share)

    return is_foreign
