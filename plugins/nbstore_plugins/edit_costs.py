"""What each edit costs in the `typo` model: -ln P(edit | a chance to make it in a misspelling)."""

import math
import unicodedata
from collections.abc import Collection

from nbstore.plugin.spelling import Edit, Vocabulary

FIRST_LETTER = 2.0
"""Added to an edit at the start of a word, which people mostly get right."""

_PRIOR_CHANCES = 100
"""A set cost weighs as much as this many chances seen in learned typos."""

_VOWELS = frozenset("aeiouy")
_QUIET = _VOWELS | {"h", "w"}
_SOUND_ALIKE = "ck cs sz kq cq gj fv mn dt bp bd ct st xs xc xk fp uw"
_ALIKE = frozenset(each for pair in _SOUND_ALIKE.split() for each in (pair, pair[::-1]))
_SILENT_FIRST = frozenset({"gh", "ck", "cq"})


def set_cost(edit: Edit) -> float:
    before, meant, after, typed = edit
    if len(meant) == 2:
        cost = 3.0  # a transposition
    elif not typed:
        cost = _omission(before, meant, after)
    elif not meant:
        cost = 4.5 if typed in (before, after) else 5.0 if typed == "e" else 6.0
    elif (meant := _unaccented(meant)) == (typed := _unaccented(typed)):
        return 1.5
    else:
        cost = 4.5 if {meant, typed} <= _VOWELS else 4.0 if meant + typed in _ALIKE else 6.0
    return cost + FIRST_LETTER if before == "^" else cost


def _omission(before: str, letter: str, after: str) -> float:
    if letter == "'":
        return 1.5
    if letter in (before, after, "e"):
        return 2.5
    is_silent = letter + after in _SILENT_FIRST or before + letter in ("sc", "ck")
    return 3.0 if is_silent or letter in _QUIET else 3.5


def _unaccented(letter: str) -> str:
    return letter if letter.isascii() else unicodedata.normalize("NFD", letter)[0]


def learned_costs(edits: Collection[Edit], vocabulary: Vocabulary) -> dict[Edit, float]:
    """An edit between two letters falls back on either letter alone, and that on the set cost."""
    counts = vocabulary.edit_counts({each for edit in edits for each in (edit, *_sides(edit))})

    def estimate(edit: Edit, prior: float) -> float:
        made, chances = counts[edit]
        return (made + _PRIOR_CHANCES * prior) / (chances + _PRIOR_CHANCES)

    costs = {}
    for edit in edits:
        prior = math.exp(-set_cost(edit))
        left, right = _sides(edit)
        costs[edit] = -math.log(
            estimate(edit, (estimate(left, prior) + estimate(right, prior)) / 2)
        )
    return costs


def _sides(edit: Edit) -> tuple[Edit, Edit]:
    before, meant, after, typed = edit
    return (before, meant, "", typed), ("", meant, after, typed)
