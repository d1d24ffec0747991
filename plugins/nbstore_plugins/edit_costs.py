"""What each edit costs in the `typo` model: -ln P(edit | a chance to make it in a misspelling)."""

import math
import unicodedata
from collections.abc import Collection

from nbstore.plugin.spelling import Edit, Vocabulary

_FIRST_LETTER = 2.5
"""Added to an edit at the start of a word, which people mostly get right."""

_ACCENT = 1.5
"""For an accent or an apostrophe, which many keyboards make hard to type."""

_PRIOR_CHANCES = 20
"""A set cost weighs as much as this many chances seen in learned typos."""

_SET_SHARE = 0.3
"""What a set cost keeps however much is learned: a list of typos repeats the same few words."""

_VOWELS = frozenset("aeiouy")
_WITH_A_SILENT_LETTER = frozenset({"gh", "ck", "cq", "sc"})
_LIKE_SOUNDS = {
    2.2: "ck cs sz",
    3.6: "ae ai ei iy",
    4.4: "kq cq gj fv mn dt bp bd ct st xs xc xk fp uw",
}
_SUBSTITUTIONS = {
    either_way: cost
    for cost, pairs in _LIKE_SOUNDS.items()
    for pair in pairs.split()
    for either_way in (pair, pair[::-1])
}


def set_cost(edit: Edit) -> float:
    before, meant, after, typed = edit
    if len(meant) == 2:
        cost = 2.0 if _VOWELS.issuperset(meant) else 3.4  # a transposition
    elif not typed:
        cost = _omission(before, meant, after)
    elif not meant:
        cost = _insertion(before, typed, after)
    elif (pair := unaccented(meant) + unaccented(typed)) == pair[::-1]:
        return _ACCENT
    else:
        cost = _SUBSTITUTIONS.get(pair, 5.3 if _VOWELS.issuperset(pair) else 6.7)
    return cost + _FIRST_LETTER if before == "^" else cost


def _omission(before: str, letter: str, after: str) -> float:
    if letter == "'":
        return _ACCENT
    if letter in (before, after):
        return 1.6
    is_silent = not _WITH_A_SILENT_LETTER.isdisjoint([before + letter, letter + after])
    return 2.1 if is_silent or letter in "ehw" else 3.1


def _insertion(before: str, letter: str, after: str) -> float:
    if letter == "e":
        return 3.6
    if letter in (before, after):
        return 6.0 if letter in _VOWELS else 4.0
    return 6.7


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
