"""Settles the roles of a source's columns, guessing those that nobody has stated."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from nbstore import limits
from nbstore.errors import InputError
from nbstore.numerals import as_whole
from nbstore.reading.cells import MOST_NUMERALS, ONLY_EMPTY, read_category, read_text
from nbstore.reading.columns import ID, LABEL, Columns
from nbstore.reading.layout import check_names, column_names, label_column, no_label, too_wide
from nbstore.reading.memory import MemorySource
from nbstore.reading.numbers import NO_NUMBER, Numeral, is_code, readings
from nbstore.reading.rows import PLAIN, Row, listing, quote, sample
from nbstore.reading.sources import Source
from nbstore.records import TEXT, Kind

_MOST_KEYWORDS = 20

# Thai, Lao, kana and Han are written without spaces; two such characters make about one word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+"

_PLACEHOLDER = re.compile(r"\W+|\D{3,}")  # Not the K of school grades, or a 2A among codes.

_CURRENCY = "[$¢£¥\u20a0-\u20bf]"
_WITH_UNIT = re.compile(
    rf"[-−(]?(?:(?P<before>[A-Z]{{0,2}}{_CURRENCY})\s*-?)?(?P<number>[0-9](?:[0-9.,'’\s]*[0-9])?)"
    rf"(?:\s*(?P<after>{_CURRENCY}|%|°[CF]?|(?<=\s)[^\W\d][\w/]{{0,3}}))?\)?"
)


def infer_columns(source: Source, stated: Columns, stored: Columns) -> Columns:
    """The roles for ingesting a source: the stored ones, the stated ones, and guesses."""
    # A caller's mappings may each lack an attribute, and may come one at a time.
    required = stated.named - stored.named if isinstance(source, MemorySource) else stated.named
    survey = _Survey(source, stored.merged(stated), required)
    survey.check()
    columns = survey.columns
    source.settled = True
    if columns.named_only:
        return columns
    columns = columns.merged(_infer(source, survey.unnamed))
    if len(columns.kinds) > limits.ATTRIBUTES:
        raise too_wide(source.name)
    if survey.labelled_rows and not columns.attributes:
        raise InputError(
            f"{source.name} has nothing to learn from in its columns {listing(survey.names)};"
            " add a column of values, or check --delimiter."
        )
    return columns


@dataclass
class _Values:
    """What the sample shows of one column."""

    counts: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, Row] = field(default_factory=dict)
    has_gaps: bool = False
    zero_fractions: set[str] = field(default_factory=set)
    """Such as `.00`. They are left out of the values above."""

    @property
    def shows_fractions(self) -> bool:
        """A data frame writes whole numbers as 7.0 if their column has, or once had, a gap."""
        has_gaps = self.has_gaps or any(cell.lower() in NO_NUMBER for cell in self.counts)
        may_be_whole = has_gaps or self.counts.total() > 2 * MOST_NUMERALS  # Not so by chance.
        return bool(self.zero_fractions - ({".0", ",0"} if may_be_whole else set()))


class _Survey:
    """Looks at a source's first rows, and no further than there is something to find out."""

    def __init__(self, source: Source, columns: Columns, required: frozenset[str]) -> None:
        self.columns = columns
        self.names: dict[str, None] = {}
        self.unnamed: dict[str, _Values] = {}
        self.labelled_rows = 0
        self._source = source
        self._required = required
        self._has_labels = source.options.label is not None
        self._is_plain = False

        layout: tuple[str, ...] | None = None
        for row in sample(source.preview(columns.expected(labelled=not self._has_labels))):
            if row.names != layout:
                layout = row.names
                label, unnamed = self._meet(row)
            self._has_labels |= row.label is not None or label is not None
            if self.columns.named_only and self._has_labels and not self._absent():
                break
            # A row of units or notes has no label, and must not spoil a column of numbers.
            if self._is_labelled(row, label):
                self.labelled_rows += 1
                self._count(row, unnamed)

    def check(self) -> None:
        if not self.names:
            return
        if absent := self._absent():
            raise InputError(
                f"{self._source.name} has no column {min(absent)!r};"
                f" its columns are {listing(self.names)}."
            )
        if not self._has_labels:
            raise no_label(self._source, self.columns, None if self._is_plain else self.names)

    def _absent(self) -> Collection[str]:
        return self._required - self.names.keys()

    def _meet(self, row: Row) -> tuple[int | None, list[tuple[int, _Values]]]:
        """Note a new set of names. Gives the places of its label and of its unnamed columns."""
        check_names(self._source, row)
        names = column_names(row.names, self.columns)
        self._is_plain = row.names is PLAIN
        self.names.update(dict.fromkeys(filter(None, names)))
        if TEXT in names and TEXT not in self.columns.named:
            self.columns = self.columns.merged(Columns(kinds={TEXT: "text"}))
        if len(self.names) > limits.ATTRIBUTES and not self.columns.named_only:
            raise too_wide(self._source.locate(row))
        label = label_column(names, self.columns)
        return names.index(label) if label else None, [
            (position, self.unnamed.setdefault(name, _Values()))
            for position, name in enumerate(names)
            if name and name != LABEL and name not in self.columns.named
        ]

    def _is_labelled(self, row: Row, position: int | None) -> bool:
        label = self._source.options.label or row.label
        if label is None and position is not None:
            label = row.cells[position]
        return bool(label and read_text(self.columns.blanks, label))

    def _count(self, row: Row, unnamed: list[tuple[int, _Values]]) -> None:
        for position, values in unnamed:
            cell = row.cells[position]
            if cell not in values.counts:
                written = read_text(self.columns.blanks, cell) or ""
                if (whole := as_whole(written)) in self.columns.blanks:
                    values.has_gaps = True
                    continue
                if whole != written:
                    values.zero_fractions.add(written.lstrip("-0123456789"))
                cell = cell if type(cell) is Numeral and whole == written else whole
                values.first_rows.setdefault(cell, row)
            values.counts[cell] += 1


def _infer(source: Source, unnamed: dict[str, _Values]) -> Columns:
    kinds: dict[str, Kind] = {}
    ignored, numerals = [], []
    for name, values in unnamed.items():
        present = [cell for cell in values.counts if cell.lower() not in NO_NUMBER]
        numbers = [cell for cell in present if readings(cell)]
        if not present:
            continue  # A later file may show what it holds.
        are_measurements = _are_measurements(numbers, values.shows_fractions)
        if _identifies_rows(name, values.counts):
            ignored.append(name)
        elif are_measurements and _are_numbers(source, name, values, present, numbers):
            kinds[name] = "number"
        elif _have_a_unit(present, values.counts.total()):
            raise InputError(
                f"{source.locate(values.first_rows[present[0]])}, column {name!r}:"
                f" {quote(present[0])} is a number with a unit; save the column as plain numbers,"
                f" or give --category {name!r} or --ignore {name!r}."
            )
        elif _are_sentences(values.counts):
            kinds[name] = "text"
        else:
            _check_spellings(source, name, values)
            kinds[name] = "category"
            if len(numbers) == len(present) and not any(map(is_code, numbers)):
                numerals.append(name)
    return Columns(
        kinds=kinds, ignored=tuple(ignored), inferred=tuple(kinds), numerals=tuple(numerals)
    )


def _identifies_rows(name: str, counts: Counter[str]) -> bool:
    """Row numbers predict the label perfectly in a sorted file, and not at all in the next."""
    if name == ID or re.fullmatch(r"unnamed: 0(\.\d+)*", name):  # One for each trip via pandas.
        return True
    if len(counts) <= MOST_NUMERALS or len(counts) < counts.total():
        return False
    if re.search(r"(\b|_)(id|uuid|guid)$", name):
        return True
    if not re.search(r"id$|^(index|row|no\.?|nr\.?|#)$", name):
        return False
    serials = [int(cell) for cell in counts if cell.isdecimal() and len(cell) < 20]
    return len(serials) == len(counts) and max(serials) - min(serials) < 2 * len(serials)


def _are_measurements(numbers: list[str], shows_fractions: bool = False) -> bool:
    if any(map(is_code, numbers)):
        return False
    # Codes have neither fractions nor thousands separators.
    has_marks = shows_fractions or any(re.search(r"[.,'’\s]|[eE]-", n) for n in numbers)
    return has_marks or len(numbers) > MOST_NUMERALS


def _have_a_unit(cells: list[str], rows: int) -> bool:
    """Prices and percentages as a spreadsheet shows them: as categories, few would ever match."""
    if len(cells) <= min(MOST_NUMERALS, rows / 2):  # Two plans, or three rates of tax.
        return False
    units, numbers = set(), []
    for cell in cells:
        found = _WITH_UNIT.fullmatch(cell) if len(cell) < 40 else None
        if not found or not readings(found["number"]):
            return False
        units.add((found["before"], found["after"]))
        numbers.append(as_whole(found["number"]))
    return len(units) == 1 and any(units.pop()) and _are_measurements(numbers)


def _are_numbers(
    source: Source, name: str, values: _Values, present: list[str], numbers: list[str]
) -> bool:
    """Whether all the values are numbers. A few that are not are more likely slips than codes."""
    others = set(present).difference(numbers)
    if not others:
        return True
    slips = sum(values.counts[cell] for cell in others)
    sound = sum(values.counts[cell] for cell in numbers)
    are_few = sound >= 2 * slips and slips <= max(1, sound / 20)
    # However often they come: a word or two for "no value", or an accountant's (15.75) and 15.75-.
    are_placeholders = (
        len(numbers) > MOST_NUMERALS
        and len(others) <= 2
        and all(map(_PLACEHOLDER.fullmatch, others))
    )
    if not (are_few or are_placeholders or all(readings(cell.strip("()-")) for cell in others)):
        return False
    first = next(cell for cell in present if cell in others)
    raise InputError(
        f"{source.locate(values.first_rows[first])}, column {name!r}: {quote(first)} is among"
        f" numbers; mend it, name it with --missing, or give --category {name!r}."
    )


def _check_spellings(source: Source, name: str, values: _Values) -> None:
    """Among a few keywords, `Red` beside `red` is mostly a slip; but `Aa` is not `AA`."""
    if len(values.counts) > _MOST_KEYWORDS:
        return
    spellings: dict[str, str] = {}
    for cell, row in values.first_rows.items():
        value = read_category(ONLY_EMPTY, cell) or ""
        keyword = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
        if spellings.setdefault(keyword, value) != value:
            raise InputError(
                f"{source.locate(row)}, column {name!r}: {quote(value)} is almost"
                f" {quote(spellings[keyword])}; spell them alike, or give --category {name!r}"
                " to count them apart."
            )


def _are_sentences(counts: Counter[str]) -> bool:
    """Long values are text; so are short phrases, unless they repeat as a category's do."""
    words = sum(len(re.findall(_WORD, cell[:200])) * count for cell, count in counts.items())
    mean = words / counts.total()
    return mean >= 5 or (mean > 2 and len(counts) > counts.total() / 2)
