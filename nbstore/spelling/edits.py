"""Finds the edits between what was meant and what was typed, and names them for counting."""

from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from nbstore.plugin.spelling import Edit

MOST_EDITS = 3
"""A pair that is further apart is another word rather than a slip, and teaches nothing."""


def align(meant: str, typed: str, ends: str = "^$") -> list[Edit]:
    padded = ends[0] + meant + ends[1]  # so padded[i] comes before meant[i]
    edits: list[Edit] = []
    last_i = last_j = -2
    steps: list[tuple[str, int, int]] = Levenshtein.editops(meant, typed).as_list()  # type: ignore[assignment]
    for operation, i, j in steps:
        if operation == "replace":
            edit, end_i, end_j = (padded[i], meant[i], padded[i + 2], typed[j]), i + 1, j + 1
        elif operation == "delete":
            edit, end_i, end_j = (padded[i], meant[i], padded[i + 2], ""), i + 1, j
        else:
            edit, end_i, end_j = (padded[i], "", padded[i + 1], typed[j]), i, j + 1
        # Levenshtein takes two steps for a transposition.
        if end_i - last_i == 2 == end_j - last_j and edits:
            pair, swapped = meant[last_i:end_i], typed[last_j:end_j]
            if pair == swapped[::-1]:
                edits[-1] = (padded[last_i], pair, padded[end_i + 1], swapped)
                last_i = last_j = -2
                continue
        edits.append(edit)
        last_i, last_j = i, j
    return edits


def alignments(meant: str, typed: str) -> list[list[Edit]]:
    """Several edits can often be placed in several ways. Those from each end cover most."""
    if len(forwards := align(meant, typed)) < 2:
        return [forwards]
    mirrored = align(meant[::-1], typed[::-1], ends="$^")
    return [forwards, [(a, letters[::-1], b, slip[::-1]) for b, letters, a, slip in mirrored]]


def edit_key(before: str, meant: str, after: str, typed: str) -> str:
    return f"{before}[{meant}>{typed}]{after}"


def chance_key(before: str, meant: str, after: str) -> str:
    return f"{before}[{meant}]{after}"


def keys_to_count(meant: str, typed: str) -> Iterator[str]:
    """Each edit that was made, and each place where one could have been, in three contexts."""
    edits = align(meant, typed)
    if not 0 < len(edits) <= MOST_EDITS:
        return
    for before, letters, after, slip in edits:
        for left, right in _contexts(before, after):
            yield edit_key(left, letters, right, slip)
    padded = f"^{meant}$"
    for width in (0, 1, 2):
        for start in range(1, len(padded) - width):
            for left, right in _contexts(padded[start - 1], padded[start + width]):
                yield chance_key(left, padded[start : start + width], right)


def _contexts(before: str, after: str) -> list[tuple[str, str]]:
    return [(before, after), (before, ""), ("", after)]
