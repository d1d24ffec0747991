"""Finds features in a text again, although cleaning and case folding have changed its length."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from operator import itemgetter

Span = tuple[int, int]
"""A start and an end in code points, as in `text[start:end]`."""


_Edit = tuple[int, int, int, int]
"""The new and the old span of a letter that changed by more than one character for another."""


class Rewritten:
    """A text after some changes, which can say where each part of it was before them.

    Each change must treat a letter with its accents alike wherever it stands, as `str.lower` does.

    >>> folded = Rewritten("Große Straße", str.casefold)
    >>> folded.text
    'grosse strasse'
    >>> folded.original(7, 14)
    (6, 12)
    """

    def __init__(self, text: str, *changes: Callable[[str], str]) -> None:
        self._edits_by_change: list[list[_Edit]] = []
        for change in changes:
            changed = change(text)
            if changed != text and not (text.isascii() and len(changed) == len(text)):
                self._edits_by_change.append(_edits(text, change))
            text = changed
        self.text = text

    def original(self, start: int, end: int) -> Span:
        """The part of the original text that became `self.text[start:end]`."""
        for edits in reversed(self._edits_by_change):
            if passed := bisect_right(edits, start, key=itemgetter(0)):
                _, new_end, old_start, old_end = edits[passed - 1]
                start = old_start if start < new_end else old_end + start - new_end
            if passed := bisect_left(edits, end, key=itemgetter(0)):
                _, new_end, _, old_end = edits[passed - 1]
                end = old_end + max(0, end - new_end)
        return start, end


def _edits(text: str, change: Callable[[str], str]) -> list[_Edit]:
    import regex

    edits, position = [], 0
    for letter in regex.finditer(r"\X", text):
        old, new = letter[0], change(letter[0])
        if new != old and not len(new) == len(old) == 1:
            edits.append((position, position + len(new), *letter.span()))
        position += len(new)
    return edits
