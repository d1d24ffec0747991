"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, ($12.50), 12.50 DR."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from operator import getitem

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.plugin import Numeral
from nbstore.read_options import read_option, role_option
from nbstore.reading.rows import refuse_run_on
from nbstore.wording import phrase, quote

NO_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null"})
"""In any letter case, these are missing in a number column, and ordinary values elsewhere."""

_SIMPLE = r"-?(?:[0-9]{1,40}+(?:\.[0-9]++)?|\.[0-9]++)"  # As programs write them, which is most.
_is_simple = re.compile(_SIMPLE).fullmatch
_are_simple = re.compile(f"{_SIMPLE}(?: {_SIMPLE})*+").fullmatch

_MARKS = {".": "point", ",": "comma"}
_TOO_LARGE = float(10**limits.NUMBER_DIGITS)


def _pattern(mark: str, grouped: str) -> re.Pattern[str]:
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d{{1,4}})?", re.ASCII)


_PATTERNS = {
    # Groups of two before the last three are the Indian way: 12,34,567.
    ".": _pattern(".", r"[1-9]\d{0,2}([, '’])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3}"),
    ",": _pattern(",", r"[1-9]\d{0,2}([. '’])(?:\d{3}\1)*\d{3}"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}

_ZERO_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]0*")
_COMMA_FRACTION = re.compile(r"-?[0-9]+,[0-9]+")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")

_DIGITS = re.compile(r"((?:(?<![^\W\d_])[.,])?[0-9](?:[0-9.,'’ ]*[0-9])?)")
# What may stand around an amount, `#`, besides its currency. A debit is money going out.
_SIGNS = {
    **dict.fromkeys(("#", "+#", "#+", "#cr", "cr#"), ""),
    **dict.fromkeys(("-#", "#-", "(#)", "#dr", "dr#"), "-"),
}


def as_whole(value: str) -> str:
    """`7` for `7.0` or `7,00`, as data frames and spreadsheets write it; else the value as it is.

    `7.000` stays, since it may be thousands.
    """
    found = _ZERO_FRACTION.fullmatch(value)
    if not found or _THOUSANDS.fullmatch(value):
        return value
    return "0" if found[1] == "-0" else found[1]


def with_point(value: str) -> str:
    """`2.5` for `2,5`. Every digit stays, since version 3.10 is not version 3.1."""
    if "," in value and _COMMA_FRACTION.fullmatch(value) and not _THOUSANDS.fullmatch(value):
        return value.replace(",", ".")
    return value


def readings(cell: str) -> dict[str, str]:
    """The cell as plain decimal text, for each decimal mark under which it is a number."""
    if type(cell) is Numeral:
        return dict.fromkeys(_MARKS, str(cell)) if _PATTERNS["."].fullmatch(cell) else {}
    cell = _in_ascii(cell)
    return {
        mark: cell.translate(_TO_PLAIN[mark]) for mark in _MARKS if _PATTERNS[mark].fullmatch(cell)
    }


def _in_ascii(cell: str) -> str:
    """Full-width digits, no-break spaces and minus signs, but not 10², which is not 102."""
    if cell.isascii() or any(each.isnumeric() and not each.isdecimal() for each in cell):
        return cell
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def bare_amount(cell: str) -> str | None:
    """`-12.50` for `($12.50)`, `12.50- €` or `12.50 DR`; None if the cell is no amount."""
    parts = _DIGITS.split(_in_ascii(cell)) if len(cell) < 60 else []
    if len(parts) != 3 or (sign := _sign(parts[0], parts[2])) is None:
        return None
    return sign + parts[1] if readings(parts[1]) else None


@lru_cache(maxsize=256)
def _sign(before: str, after: str) -> str | None:
    from price_parser import Price

    around = "".join(f"{before}#{after}".split())
    if around.lower() not in _SIGNS:
        currency = Price.fromstring(f"{before} {after}").currency or ""
        # One letter after a number is more often a multiple, as in 12K, than a currency.
        if len(currency) == 1 and currency.isascii() and currency.isalpha() and currency in after:
            return None
        around = re.sub(rf"{re.escape(currency)}\.?", "", around, count=1)
    return _SIGNS.get(around.lower())


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read only one way."""
    for cell in cells:
        cell = cell if type(cell) is Numeral else cell.strip()
        if len(marks := readings(cell) or readings(bare_amount(cell) or "")) == 1:
            return next(iter(marks))
    return None


class UnclearColumn(InputError):
    """A fault of a whole column, which skipping one row would not mend."""


@dataclass(eq=False)
class NumberColumn(dict[str, str | None]):
    """Gives each cell of one column as decimal text, and remembers up to `room` of them.

    A column keeps to one decimal mark. Most cells show it. For one that does not, such as 1,234,
    `look_around` seeks it in other cells; if they cannot tell either, only `usual` is trusted.
    """

    blanks: frozenset[str]
    mark: str | None = None
    usual: str | None = "."
    look_around: Callable[[], str | None] = lambda: None
    room: int = 0

    def __post_init__(self) -> None:
        self._has_numeric_blanks = any(cell[-1:].isdigit() for cell in self.blanks)

    def read_all(self, cells: Sequence[str]) -> Sequence[str | None]:
        if not self.room and not self._has_numeric_blanks:  # Measurements seldom come again.
            joined = " ".join(cells)
            is_clear = self.mark == "." or "." not in joined or set(map(type, cells)) == {Numeral}
            if is_clear and _are_simple(joined) and joined.count(" ") == len(cells) - 1:
                return joined.split(" ")
        return list(map(getitem, repeat(self), cells))

    def __missing__(self, cell: str) -> str | None:
        # Beside a decimal comma, the text 1.234 and the Numeral 1.234 differ.
        is_clear = self.mark == "." or "." not in cell
        is_ready = (is_clear or type(cell) is Numeral) and _is_simple(cell)
        number = str(cell) if is_ready else self._read(cell)
        if self._has_numeric_blanks and number and as_whole(number) in self.blanks:
            number = None
        if self.room:
            self.room -= 1
            if is_clear and len(cell) < 100:
                self[cell] = number
        return number

    def _read(self, cell: str) -> str | None:
        refuse_run_on(cell)
        if type(cell) is not Numeral:
            cell = cell.replace("\0", " ").strip()
        if cell in self.blanks or cell.lower() in NO_NUMBER:
            return None
        if not (found := readings(cell) or readings(bare_amount(cell) or "")):
            raise InputError(
                f"{quote(cell)} is not a number; mend it or, if it means that there is no value,"
                f" give {role_option('missing', cell[:40])}."
            )
        number = found[self._mark_for(cell, found)]
        if abs(float(number)) >= _TOO_LARGE:
            raise LimitError(
                f"{quote(cell)} is too large; keep numbers below 1e{limits.NUMBER_DIGITS}."
            )
        return number

    def _mark_for(self, cell: str, found: dict[str, str]) -> str:
        if self.mark is None and len(found) == 1:
            [self.mark] = found
        elif self.mark is None and found["."] != found[","]:
            usual = self.usual if self.usual and self.usual in cell else None
            self.mark = self.look_around() or usual
            if self.mark is None:
                raise _unclear(f"{quote(cell)} may be {found['.']} or {found[',']}")
        if (mark := self.mark or ".") not in found:
            raise _unclear(f"{quote(cell)} does not fit the decimal {_MARKS[mark]} of this column")
        return mark


def _unclear(problem: str) -> UnclearColumn:
    advice = phrase(
        cli="write the numbers one way, and name their decimal mark: --decimal . or --decimal ,",
        python=f"write it as in 1234.5, or give a file's mark, as in {read_option('decimal', ',')}",
        http="send it as a JSON number",
    )
    return UnclearColumn(f"{problem}; {advice}.")
