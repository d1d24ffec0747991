"""Labels and ids: one spelling for each, whether a file holds it or a caller types it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence

from nbstore.reading.numbers import UnclearColumn, as_whole, readings
from nbstore.reading.options import role_option
from nbstore.reading.rows import Numeral, quote
from nbstore.reading.values import ONLY_EMPTY, read_name, to_cell
from nbstore.text import clean_name

_ID_PART = re.compile(r'(?:^|,)(?: *"((?:[^"]|"")*)"(?=,|$)|([^,]*))')
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")
_WRITTEN_FOR_GAPS = ("NA", "NaN", "nan", "NULL", "null", "<NA>", "\\N")


def given_label(value: object, known: Collection[str] = ()) -> str:
    """The label that a caller means: as typed, unless `known` spells that number another way."""
    label = clean_name(as_typed(value), "label")
    if label in known:
        return label
    whole = as_whole(label)
    return next((each for each in known if as_whole(each) == whole), label)


def label_key(label: str) -> str:
    """What is left of a label without the differences that are slips, such as letter case."""
    return as_whole(unicodedata.normalize("NFKC", label)).casefold()


def id_spellings(value: object) -> list[str]:
    """The stored ids that a caller may mean, likeliest first. A tuple is of several columns."""
    if isinstance(value, tuple | list):
        return [clean_name(read_id(list(map(to_cell, value))) or "", "id")]
    typed = clean_name(as_typed(value), "id")
    parts = [quoted.replace('""', '"') or bare for quoted, bare in _ID_PART.findall(typed)]
    return list(dict.fromkeys([typed, as_whole(typed), _joined(part.strip() for part in parts)]))


def as_typed(value: object) -> str:
    """A caller's string as it is, but the number 7.0 as 7."""
    cell = to_cell(value)
    return as_whole(cell) if type(cell) is Numeral else cell


def read_id(cells: Sequence[str]) -> str | None:
    """The id in one cell or in several, unless all are empty."""
    if len(cells) == 1:
        return read_name(ONLY_EMPTY, "id", cells[0])
    parts = [read_name(ONLY_EMPTY, "id", cell) or "" for cell in cells]
    return clean_name(_joined(parts), "id") if any(parts) else None


def _joined(parts: Iterable[str]) -> str:
    """A row of CSV, so that no two sets of parts give the same id."""
    return ",".join(
        '"' + part.replace('"', '""') + '"' if "," in part or '"' in part else part
        for part in map(as_whole, parts)
    )


def check_unrounded(cells: Iterable[str]) -> None:
    """Records whose long ids were rounded to the same one would replace one another."""
    for cell in cells:
        if "+" in cell and _ROUNDED.fullmatch(cell.strip()):
            raise UnclearColumn(
                f"The id {quote(cell)} is a long number that has lost its last digits;"
                " export the ids again as text."
            )


class LabelColumn:
    """A table's column of labels, which its writer may have taken for numbers."""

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
            raise UnclearColumn(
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
                raise UnclearColumn(
                    f"The labels include {quote(self._gap)}, which may mean that there is none;"
                    f" skip those rows with {role_option('missing', self._gap)}, or give that"
                    " class another name."
                )

    def _is_word(self, label: str) -> bool:
        is_gap = label in self._blanks or label in _WRITTEN_FOR_GAPS
        return not (is_gap or readings(label) or label.lower() in ("true", "false"))
