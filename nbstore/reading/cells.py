"""What one cell means in each role. Errors leave it to the caller to say where the cell is."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.numerals import as_whole, with_point
from nbstore.reading.numbers import NumberColumn, Numeral, is_code, readings
from nbstore.reading.rows import quote
from nbstore.text import clean, clean_name

MOST_NUMERALS = 10
"""Whole numbers with more distinct values than this are measurements, not codes."""

Reader = Callable[[str], str | None]

ONLY_EMPTY = frozenset({""})
"""For cells in which `?` and the like do not mean "no value"."""

_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")

# Python, JSON and spreadsheets each spell these their own way.
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}

# Besides spaces, the marks that come along unseen when a value is pasted or files are joined.
_INVISIBLE = " \u200b\u200e\u200f\u2060\ufeff"

_MISSING_TYPES = ("NAType", "NaTType")  # Those of pandas.


class Listed(str):
    """A cell that was a list of several values in its source."""

    __slots__ = ()


class Remembered(dict[str, str | None]):
    """A reader's answers, for columns whose few values come again and again."""

    def __init__(self, read: Reader) -> None:
        self._read = read

    def __missing__(self, cell: str) -> str | None:
        value = self._read(cell)
        if len(self) < 1_000 and len(cell) < 100:
            self[cell] = value
        return value


def read_text(blanks: frozenset[str], cell: str) -> str | None:
    text = clean(cell).strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return None if text in blanks else text


def read_category(blanks: frozenset[str], cell: str) -> str | None:
    if (value := read_text(blanks, cell.strip(_INVISIBLE))) is None:
        return None
    if (value := with_point(as_whole(value))) in blanks:
        return None
    return _BOOLEANS.get(value) or value.replace("\xa0", " ")


def read_name(blanks: frozenset[str], what: str, cell: str) -> str | None:
    """A label or an id, as it was given."""
    if type(cell) is Listed:
        raise InputError(f"{quote(cell)} is a list, but a record has one {what}; keep one.")
    name = read_text(blanks, as_whole(cell) if type(cell) is Numeral else cell.strip(_INVISIBLE))
    return name and clean_name(name.replace("\xa0", " "), what)


def read_id(cell: str) -> str | None:
    return read_name(ONLY_EMPTY, "id", cell)


def check_unrounded(id: str) -> None:
    """Records whose long ids were rounded to the same one would replace one another."""
    if "+" in id and _ROUNDED.fullmatch(id):
        raise InputError(
            f"The id {quote(id)} is a long number that has lost its last digits;"
            " export the ids again as text."
        )


def read_weight(numbers: NumberColumn, cell: str) -> int:
    try:
        weight = Decimal(numbers.read(cell) or -1)
    except InputError:
        if readings(cell.strip()):
            raise
        weight = Decimal(-1)
    if weight < 0 or weight != int(weight):
        raise InputError(f"{quote(cell)} is not a weight; give a whole number, 0 or more.")
    if weight > limits.WEIGHT:
        raise LimitError(f"{quote(cell)} is too heavy; keep weights up to {limits.WEIGHT:,}.")
    return int(weight)


def watch_numerals(read: Reader, name: str, known: Collection[str]) -> Reader:
    """Refuse to go on once a column that was guessed to hold codes looks like measurements."""
    seen = set(known)
    all_numbers = all(map(_is_quantity, seen))

    def watch(cell: str) -> str | None:
        nonlocal all_numbers
        value = read(cell)
        if all_numbers and value is not None and value not in seen:
            seen.add(value)
            all_numbers = _is_quantity(value)
            if all_numbers and len(seen) > MOST_NUMERALS:
                raise InputError(
                    f"{quote(value)} makes over {MOST_NUMERALS} different numbers in a column that"
                    f" was taken for a category; keep it so with --category {name!r}, or ingest"
                    f" everything into a new model with --number {name!r}."
                )
        return value

    return watch


def _is_quantity(value: str) -> bool:
    return bool(readings(value)) and not is_code(value)


def to_cell(value: Any, depth: int = 1) -> str:
    """Write a value from Python, JSON or a workbook as a cell."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return Numeral(Decimal(value))  # Unlike str(), this takes any number of digits.
    if isinstance(value, float | Decimal):
        return "" if "nan" in (text := str(value)).lower() else Numeral(text)
    if isinstance(value, list | tuple | Mapping):
        _check_depth(depth)
        items = value.values() if isinstance(value, Mapping) else value
        cells = [to_cell(item, depth + 1) for item in items]
        return cells[0] if len(cells) == 1 else Listed(", ".join(cells))
    return _from_library(value, depth)


def _from_library(value: Any, depth: int) -> str:
    # A value can only be NumPy's if the caller has imported it.
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        if isinstance(value, numpy.floating):
            return to_cell(float(str(value)))  # A float32 0.1 converts to 0.10000000149.
        if value.dtype.name.endswith("64[ns]"):  # Python has no such times, and would get an int.
            value = value.astype(value.dtype.name.replace("[ns]", "[us]"))
        return to_cell(value.tolist(), depth)
    kind = type(value).__name__
    if kind in _MISSING_TYPES:
        return ""
    if hasattr(value, "isoformat") or kind in ("timedelta", "UUID", "Interval", "Period"):
        return str(value)
    raise InputError(f"A value of type {kind} cannot be counted; give a string or a number.")


def to_content(value: Any) -> str | Mapping[Any, Any]:
    """What a caller gives as a record or a query. A missing value is an empty text."""
    if isinstance(value, str | Mapping):
        return value
    kind = type(value).__name__
    if kind == "Series":  # A row of a data frame.
        return dict(value.items())
    if value is None or kind in _MISSING_TYPES or (isinstance(value, Real) and value != value):
        return ""
    advice = 'its rows, as in df.to_dict("records")' if kind == "DataFrame" else "one of those"
    raise InputError(f"A value of type {kind} is neither a text nor a mapping; give {advice}.")


def flatten(values: Mapping[Any, Any], depth: int = 1) -> Iterator[tuple[str, str]]:
    """Each name and cell of a mapping. A nested one gives names such as `user.city`."""
    _check_depth(depth)
    for name, value in values.items():
        if isinstance(value, str):
            yield str(name), value
        elif isinstance(value, dict):
            for inner, cell in flatten(value, depth + 1):
                yield f"{name}.{inner}", cell
        else:
            yield str(name), to_cell(value, depth + 1)


def _check_depth(depth: int) -> None:
    if depth > limits.JSON_DEPTH:
        raise too_deep()


def too_deep() -> LimitError:
    return LimitError(f"The record is nested over {limits.JSON_DEPTH} deep; flatten it.")


def at(where: str, error: InputError) -> InputError:
    """The same error, saying where it happened."""
    message = str(error)
    return type(error)(f"{where}: {message[0].lower()}{message[1:]}")
