"""What one cell means in each role. Errors leave it to the caller to say where the cell is."""

import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from numbers import Real
from typing import Any

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.plugin import Listed, Numeral, Row
from nbstore.read_options import role_option
from nbstore.reading.numbers import NumberColumn, UnclearColumn, as_whole, readings, with_point
from nbstore.reading.rows import PLAIN, column_key, refuse_run_on
from nbstore.text import clean, clean_name
from nbstore.wording import quote, setting

ONLY_EMPTY = frozenset({""})
"""For cells in which `?` and the like do not mean "no value"."""

# Python, JSON and spreadsheets each spell these their own way.
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}

# Besides spaces, the marks that come along unseen when a value is pasted or files are joined.
_INVISIBLE = " \u200b\u200e\u200f\u2060\ufeff"

_PANDAS_GAPS = ("NAType", "NaTType")

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DAY = (
    r"\d{4}([-/.])\d\d?\1\d\d?|\d{4}年\d\d?月\d\d?日"
    r"|\d\d?([-/])\d\d?\2(?:\d\d){1,2}|\d\d?\. ?\d\d?\. ?\d{4}|[0-3]\d\.[01]\d\.\d\d"
    rf"|\d\d?(?:\.|st|nd|rd|th)?[- ]{_MONTH},?[- ](?:\d\d){{1,2}}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d[\d:.]*(?:\s?[ap]m)?\s?(?:[a-z]{1,4})?(?:[-+][\d:]{2,5})?"
_DATE = rf"(?i)(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:,?[ T]{_TIME})?|\d\d:\d\d:\d\d"

# Thai, Lao, kana and Han are written without spaces; two such characters make about one word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+"

_ID_PART = re.compile(r'(?:^|,)(?: *"((?:[^"]|"")*)"(?=,|$)|([^,]*))')
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")
_WRITTEN_FOR_GAPS = ("NA", "NaN", "nan", "NULL", "null", "<NA>", "\\N")


class Remembered(dict[str, str | None]):
    """The answers of `read`, for a column whose few values come again and again."""

    def __init__(self, read: Callable[[str], str | None], room: int = limits.CLASSES) -> None:
        self._read = read
        self._room = room

    def __missing__(self, cell: str) -> str | None:
        value = self._read(cell)
        if len(self) < self._room and len(cell) < 100:
            self[cell] = value
        return value


def read_text(blanks: frozenset[str], cell: str) -> str | None:
    text = (cell if cell.isascii() and "\0" not in cell else clean(cell)).strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Looking a long text up would mean hashing all of it.
    return None if len(text) <= limits.NAME_CHARACTERS and text in blanks else text


def trim(cell: str, blanks: frozenset[str] = ONLY_EMPTY) -> str | None:
    """As `read_text`, for a value that is compared whole."""
    return read_text(blanks, cell.strip(_INVISIBLE))


def read_category(blanks: frozenset[str], cell: str) -> str | None:
    refuse_run_on(cell)
    if (value := trim(cell, blanks)) is None:
        return None
    if not value[0].isalpha() and (value := with_point(as_whole(value))) in blanks:
        return None
    return _BOOLEANS.get(value) or value.replace("\xa0", " ")


def as_category(cell: str) -> str:
    """The form in which a cell is compared with another, whatever it holds."""
    return read_category(ONLY_EMPTY, str(cell)) or ""


def read_name(blanks: frozenset[str], what: str, cell: str) -> str | None:
    """A label or an id. `what` says which, for the errors."""
    if cell.isalnum() and cell.isascii() and len(cell) < 100 and cell not in blanks:
        return str(cell)  # As most ids are, and every row has another.
    refuse_run_on(cell)
    if Listed.has_several(cell):
        or_tags = f", or give {setting('tags', True)}" * (what == "label")
        advice = f"keep one{or_tags}, or reach into objects by a path such as labels.name"
        raise InputError(f"{quote(cell)} is a list, but a record has one {what}; {advice}.")
    name = trim(as_whole(cell) if type(cell) is Numeral else cell, blanks)
    return name and clean_name(name.replace("\xa0", " "), what)


def count_words(cell: str) -> int:
    """In its first 200 characters."""
    return len(re.findall(_WORD, cell[:200]))


def is_date(cell: str) -> bool:
    """Whether a cell is a day, a time of day, or both."""
    return 6 <= len(cell) < 50 and re.fullmatch(_DATE, cell) is not None


def looks_like(cell: str) -> str | None:
    """What a cell is, if it is something that a column's name seldom is."""
    if readings(cell):
        return "number"
    return "date" if is_date(cell) else "sentence" if count_words(cell) >= 4 else None


def read_weight(cell: str, numbers: NumberColumn | None = None) -> int:
    numbers = NumberColumn(ONLY_EMPTY) if numbers is None else numbers
    try:
        weight = Decimal(numbers[cell] or -1)
    except (UnclearColumn, LimitError):
        raise
    except InputError:
        weight = Decimal(-1)
    if weight < 0 or weight != int(weight):
        raise InputError(f"{quote(cell)} is not a weight; give a whole number, 0 or more.")
    if weight > limits.WEIGHT:
        raise LimitError(f"{quote(cell)} is too heavy; keep weights up to {limits.WEIGHT:,}.")
    return int(weight)


def to_row(place: int | str, content: Any, asked: frozenset[str], finished: bool = True) -> Row:
    """A text, or a mapping of Python values, as a row."""
    if isinstance(content := to_content(content), str):
        return Row(place, PLAIN, [content], finished)
    cells = flatten(content, asked)
    return Row(place, tuple(cells), list(cells.values()), finished)


def flatten(
    values: Mapping[Any, Any], asked: frozenset[str], prefix: str = "", depth: int = 1
) -> dict[str, str]:
    """The cells of a mapping, by name. A nested one gives names such as `user.city`.

    A list is one cell, unless `asked` has paths through it, such as `labels.name`. Then the rest
    of it is left out, as it would give such a label away.
    """
    _check_depth(depth)
    cells = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if isinstance(value, str):
            cells[name] = value
        elif isinstance(value, dict):
            cells |= flatten(value, asked, f"{name}.", depth + 1)
        elif isinstance(value, list | tuple) and (paths := _paths_into(name, asked)):
            items = [flatten({name: item}, asked, "", depth + 1) for item in value]
            for path in paths:
                found = [c for item in items for key, c in item.items() if column_key(key) == path]
                if path == column_key(name):
                    cells[name] = to_cell(value, depth + 1)
                elif found or not value:
                    cells[path] = to_cell([*dict.fromkeys(filter(None, found))])
                else:  # So that a mistyped path is answered with the name of its list.
                    cells.setdefault(name, "")
        else:
            cells[name] = to_cell(value, depth + 1)
    return cells


@lru_cache(maxsize=256)
def _paths_into(name: str, asked: frozenset[str]) -> list[str]:
    paths = sorted(path for path in asked if f"{path}.".startswith(f"{column_key(name)}."))
    return [] if paths == [column_key(name)] else paths


def to_cell(value: Any, depth: int = 1) -> str:
    """Write a value from Python, JSON or a workbook as a cell."""
    if type(value) is int and abs(value) < 2**64:
        return Numeral(value)
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return Numeral(value) if value == value else ""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Decimal):  # Unlike str(), Decimal takes any number of digits.
        return "" if Decimal(value).is_nan() else Numeral(Decimal(value))
    if isinstance(value, list | tuple | Mapping):
        _check_depth(depth)
        items = value.values() if isinstance(value, Mapping) else value
        cells = [to_cell(item, depth + 1) for item in items]
        if len(cells) == 1 and (isinstance(value, Mapping) or type(cells[0]) is not str):
            return cells[0]
        return Listed(", ".join(cells)) if isinstance(value, Mapping) else Listed.of(cells)
    return _from_library(value, depth)


def _from_library(value: Any, depth: int) -> str:
    # A value can only be NumPy's if the caller has imported it.
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        if isinstance(value, numpy.floating):
            return to_cell(float(str(value)))  # A float32 0.1 converts to 0.10000000149.
        if value.dtype.kind in "mM" and value.dtype.name.endswith("[ns]"):
            # Python has no such times, and would get an int.
            value = value.astype(value.dtype.name.replace("[ns]", "[us]"))
        return to_cell(value.tolist(), depth)
    kind = type(value).__name__
    if kind in _PANDAS_GAPS:
        return ""
    if hasattr(value, "isoformat") or kind in ("timedelta", "UUID", "Interval", "Period"):
        return str(value)
    raise InputError(f"A value of type {kind} cannot be counted; give a string or a number.")


def to_content(value: Any) -> str | Mapping[Any, Any]:
    """What a caller gives as a record or a query. A missing value is an empty text."""
    if isinstance(value, (str, dict, Mapping)):
        return value
    kind = type(value).__name__
    if kind == "Series":  # A row of a data frame.
        return dict(value.items())
    if value is None or kind in _PANDAS_GAPS or (isinstance(value, Real) and value != value):
        return ""
    advice = 'its rows, as in df.to_dict("records")' if kind == "DataFrame" else "one of those"
    raise InputError(f"A value of type {kind} is neither a text nor a mapping; give {advice}.")


def _check_depth(depth: int) -> None:
    if depth > limits.JSON_DEPTH:
        raise LimitError(f"The record is nested over {limits.JSON_DEPTH} deep; flatten it.")


def given_label(value: object, known: Collection[str] = ()) -> str:
    """The label that a caller means: as typed, unless `known` spells that number another way."""
    if Listed.has_several(cell := as_typed(value)):
        raise InputError(f"Give one label, not the list {quote(cell)}.")
    label = clean_name(cell, "label")
    if label in known:
        return label
    whole = as_whole(label)
    return next((each for each in known if as_whole(each) == whole), label)


def label_key(label: str) -> str:
    """What is left of a label without the differences that are slips, such as letter case."""
    return as_whole(unicodedata.normalize("NFKC", label)).casefold().removesuffix(".")


def id_spellings(value: object) -> list[str]:
    """The stored ids that a caller may mean, likeliest first. A tuple is of several columns."""
    if isinstance(value, tuple | list):
        return [clean_name(read_id(list(map(to_cell, value))) or "", "id")]
    typed = clean_name(as_typed(value), "id")
    parts = [quoted.replace('""', '"') or bare for quoted, bare in _ID_PART.findall(typed)]
    return list(dict.fromkeys([typed, as_whole(typed), _joined(part.strip() for part in parts)]))


def as_typed(value: object) -> str:
    """A caller's string as it is, but the number 7.0 as 7."""
    cell = to_cell(sorted(value, key=str) if isinstance(value, set | frozenset) else value)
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


def read_exact_id(cells: Sequence[str]) -> str | None:
    """As `read_id`. Records whose long ids were rounded alike would replace one another."""
    for cell in cells:
        if "+" in cell and _ROUNDED.fullmatch(cell.strip()):
            raise UnclearColumn(
                f"The id {quote(cell)} is a long number that has lost its last digits;"
                " export the ids again as text."
            )
    return read_id(cells)


class LabelColumn:
    """A table's column of labels, which its writer may have taken for numbers."""

    def __init__(self, blanks: frozenset[str], coming: Callable[[], Iterable[str]]) -> None:
        """`coming` gives a sample of the cells that are yet to be read."""
        self._blanks = blanks
        self._coming = coming
        self._spellings: dict[str, str] = {}
        self._has_words = False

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
        # Beside words, the label NA may be North America; beside numbers, it is likely a gap.
        gaps = [each for each in _WRITTEN_FOR_GAPS if each in self._spellings]
        if not self._has_words and 0 < len(gaps) < len(self._spellings):
            others = chain(self._spellings, map(str.strip, self._coming()))
            self._has_words = any(map(self._is_word, others))
            if not self._has_words:
                raise UnclearColumn(
                    f"The labels include {quote(gaps[0])}, which may mean that there is none; skip"
                    f" those rows with {role_option('missing', gaps[0])}, or rename that class."
                )
        return label

    def _is_word(self, label: str) -> bool:
        is_gap = label in self._blanks or label in _WRITTEN_FOR_GAPS
        return not (is_gap or readings(label) or label.lower() in ("true", "false"))
