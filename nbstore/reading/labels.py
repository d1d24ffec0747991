"""A table's column of labels, which its writer may have taken for numbers."""

import shlex
from collections.abc import Callable, Iterable

from nbstore.errors import InputError
from nbstore.numerals import as_whole
from nbstore.reading.cells import read_name
from nbstore.reading.numbers import readings
from nbstore.reading.rows import quote

_WRITTEN_FOR_GAPS = ("NA", "NaN", "nan", "NULL", "null", "<NA>", "\\N")


class LabelColumn:
    def __init__(self, blanks: frozenset[str], coming: Callable[[], Iterable[str]]) -> None:
        """`coming` gives a sample of the cells that are yet to be read."""
        self._blanks = blanks
        self._coming = coming
        self._spellings: dict[str, str] = {}
        self._gap: str | None = None
        self._has_numbers = self._has_words = False

    def read(self, cell: str, *, may_be_cut: bool = False) -> str | None:
        written = read_name(self._blanks, "label", cell)
        if written is None or (label := as_whole(written)) in self._blanks:
            return None
        other = self._spellings.setdefault(label, written)
        if other != written and not (may_be_cut and other.startswith(written)):
            raise InputError(
                f"The labels {quote(other)} and {quote(written)} are one number; spell them alike,"
                " or rename one if they are two classes."
            )
        if not self._has_words:
            self._watch_for_gaps(label)
        return label

    def _watch_for_gaps(self, label: str) -> None:
        """Beside words, the label NA may be North America; beside numbers, it is likely a gap."""
        if self._is_word(label):
            self._has_words = True
            return
        if label in _WRITTEN_FOR_GAPS:
            self._gap = label
        else:
            self._has_numbers = True
        if self._gap and self._has_numbers:
            self._has_words = any(self._is_word(cell.strip()) for cell in self._coming())
            if not self._has_words:
                raise InputError(
                    f"The labels include {quote(self._gap)}, which may mean that there is none;"
                    f" skip those rows with --missing {shlex.quote(self._gap)}, or give that class"
                    " another name."
                )

    def _is_word(self, label: str) -> bool:
        is_gap = label in self._blanks or label in _WRITTEN_FOR_GAPS
        return not (is_gap or readings(label) or label.lower() in ("true", "false"))
