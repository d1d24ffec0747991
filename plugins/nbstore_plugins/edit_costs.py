"""What each edit costs in the `typo` model: -ln P(edit | a chance to make it in a misspelling)."""

import math
import unicodedata
from collections.abc import Collection

from nbstore.plugin import Edit, Vocabulary
from nbstore_plugins import typo_weights as weights

_ACCENT = 1.5
"""For a missing or a wrong one, as many keyboards make them hard to type.

English has too few to fit this on.
"""

_PRIOR_CHANCES = 20
"""A set cost weighs as much as this many chances seen in learned typos."""

_SET_SHARE = 0.3
"""What a set cost keeps however much is learned: a list of typos repeats the same few words."""


def _either_way(pairs: str) -> frozenset[str]:
    return frozenset(way for pair in pairs.split() for way in (pair, pair[::-1]))


_VOWELS = frozenset("aeiouy")
_WITH_A_SILENT_LETTER = frozenset({"gh", "ck", "cq", "sc", "wh", "dg", "xc", "tc"})
_SAME_SOUNDS = _either_way("ck cs sz")
_LIKE_VOWELS = _either_way("ae ai ei iy")
_LIKE_SOUNDS = _either_way("kq cq gj fv mn dt bp bd ct st xs xc xk fp uw")


def set_cost(edit: Edit) -> float:
    before, meant, after, typed = edit
    if len(meant) == 2:
        cost = weights.SWAP
    elif not typed:
        cost = _omission(before, meant, after)
    elif not meant:
        cost = _insertion(before, typed, after)
    elif unaccented(meant) == unaccented(typed) and not meant.isascii():
        return _ACCENT
    else:
        cost = _replacement(unaccented(meant) + unaccented(typed), after)
    return cost + weights.AT_START * (before == "^") + weights.AT_END * (after == "$")


def _omission(before: str, letter: str, after: str) -> float:
    if letter == "'":
        return weights.OMIT_APOSTROPHE
    if letter in (before, after):
        return weights.OMIT_DOUBLE
    if letter in "ehw" or not _WITH_A_SILENT_LETTER.isdisjoint([before + letter, letter + after]):
        return weights.OMIT_SILENT
    return weights.OMIT_VOWEL if letter in _VOWELS else weights.OMIT


def _insertion(before: str, letter: str, after: str) -> float:
    if letter == "e":
        return weights.INSERT_FINAL_E if after == "$" else weights.INSERT_E
    if letter in (before, after):
        return weights.DOUBLE
    return weights.INSERT_VOWEL if letter in _VOWELS else weights.INSERT


def _replacement(pair: str, after: str) -> float:
    if after == "r" and set(pair) <= set("eiu"):
        return weights.REPLACE_BEFORE_R
    if pair in _SAME_SOUNDS:
        return weights.REPLACE_SAME_SOUND
    if pair in _LIKE_VOWELS:
        return weights.REPLACE_LIKE_VOWEL
    if pair in _LIKE_SOUNDS:
        return weights.REPLACE_LIKE_SOUND
    return weights.REPLACE_VOWEL if _VOWELS.issuperset(pair) else weights.REPLACE


def unaccented(letter: str) -> str:
    return letter if letter.isascii() else unicodedata.normalize("NFD", letter)[0]


def learned_costs(edits: Collection[Edit], vocabulary: Vocabulary) -> dict[Edit, float]:
    """An edit between two letters falls back on either letter alone, and that on the set cost."""
    counts = vocabulary.edit_counts({each for edit in edits for each in (edit, *_sides(edit))})

    def estimate(edit: Edit, prior: float) -> float:
        made, chances = counts[edit]
        return (made + _PRIOR_CHANCES * prior) / (chances + _PRIOR_CHANCES)

    costs = {}
    for edit in edits:
        cost = set_cost(edit)
        from_sides = sum(estimate(side, math.exp(-cost)) for side in _sides(edit)) / 2
        costs[edit] = _SET_SHARE * cost - (1 - _SET_SHARE) * math.log(estimate(edit, from_sides))
    return costs


def _sides(edit: Edit) -> tuple[Edit, Edit]:
    before, meant, after, typed = edit
    return (before, meant, "", typed), ("", meant, after, typed)
