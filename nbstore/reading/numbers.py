"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.numerals import as_whole
from nbstore.reading.rows import quote

NO_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null"})
"""In any letter case, these are missing in a number column, and ordinary values elsewhere."""

_MARKS = {".": "point", ",": "comma"}
_TOO_LARGE = float(10**limits.NUMBER_DIGITS)


class Numeral(str):
    """A cell that was a number in its source, so that its point is surely a decimal point."""

    __slots__ = ()


def _pattern(mark: str, grouped: str) -> re.Pattern[str]:
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d{{1,4}})?", re.ASCII)


_PATTERNS = {
    # Groups of two before the last three are the Indian way: 12,34,567.
    ".": _pattern(".", r"[1-9]\d{0,2}([, '’])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3}"),
    ",": _pattern(",", r"[1-9]\d{0,2}([. '’])(?:\d{3}\1)*\d{3}"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}


def readings(cell: str, marks: Iterable[str] = _MARKS) -> dict[str, str]:
    """The cell as plain decimal text, for each decimal mark under which it is a number."""
    if type(cell) is Numeral:
        return dict.fromkeys(marks, str(cell)) if _PATTERNS["."].fullmatch(cell) else {}
    if not cell.isascii():
        # Full-width digits and no-break spaces, but not 10², which is not 102.
        cell = "".join(map(_narrow, cell)).replace("−", "-")
    return {
        mark: cell.translate(_TO_PLAIN[mark]) for mark in marks if _PATTERNS[mark].fullmatch(cell)
    }


def _narrow(character: str) -> str:
    if unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020")):
        return unicodedata.normalize("NFKC", character)
    return character


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read only one way."""
    for cell in cells:
        if len(marks := readings(cell if type(cell) is Numeral else cell.strip())) == 1:
            return next(iter(marks))
    return None


def is_code(cell: str) -> bool:
    """Whether a number is padded with zeros, as 007 is."""
    return cell[0] == "0" and cell[1:2].isdigit()


class NumberColumn:
    """Reads the numbers of one column, which keeps to one decimal mark.

    Most cells show their mark. For one that does not, such as 1,234, `look_around` seeks the
    mark in other cells; if they cannot tell either, only the `usual` mark is taken on trust.
    """

    def __init__(
        self,
        blanks: frozenset[str],
        mark: str | None = None,
        usual: str | None = ".",
        look_around: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._blanks = blanks
        self._has_numeric_blanks = any(blank[-1:].isdigit() for blank in blanks)
        self.mark = mark
        self._usual = usual
        self._look_around = look_around

    def read(self, cell: str) -> str | None:
        if cell in self._blanks:
            return None
        if cell.isdigit() and cell.isascii() and len(cell) < limits.NUMBER_DIGITS:
            return str(cell)
        if type(cell) is not Numeral:
            cell = cell.replace("\0", " ").strip()
            if cell in self._blanks or cell.lower() in NO_NUMBER:
                return None
        number = self._plain(cell)
        if self._has_numeric_blanks and as_whole(number) in self._blanks:
            return None
        if abs(float(number)) >= _TOO_LARGE:
            raise LimitError(
                f"{quote(cell)} is too large; keep numbers below 1e{limits.NUMBER_DIGITS}."
            )
        return number

    def _plain(self, cell: str) -> str:
        if self.mark and (found := readings(cell, self.mark)):
            return found[self.mark]
        found = readings(cell)
        if not found:
            raise InputError(
                f"{quote(cell)} is not a number; mend it, or name it with --missing if it means"
                " that there is no value."
            )
        if self.mark:
            raise InputError(
                f"{quote(cell)} does not fit the decimal {_MARKS[self.mark]} of this column;"
                " write its numbers one way, and say which with --decimal."
            )
        if len(found) == 1:
            [self.mark] = found
        elif found["."] != found[","]:
            self.mark = self._settle(cell, found)
        return found[self.mark or "."]

    def _settle(self, cell: str, found: dict[str, str]) -> str:
        if mark := self._look_around():
            return mark
        if self._usual and self._usual in cell:
            return self._usual
        raise InputError(
            f"{quote(cell)} may be {found['.']} or {found[',']};"
            " say which with --decimal . or --decimal , (the mark before the fraction)."
        )
