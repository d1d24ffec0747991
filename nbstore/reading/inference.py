"""Gives a role to each of a source's columns, guessing those that nobody has stated."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, filterfalse

from nbstore import limits
from nbstore.errors import InputError
from nbstore.plugin import Listed, Numeral, Row
from nbstore.read_options import kind_options, role_option
from nbstore.reading.columns import ID, LABEL, Columns
from nbstore.reading.layout import checked_names, label_column, matching, too_wide
from nbstore.reading.numbers import NO_NUMBER, as_whole, bare_amount, readings
from nbstore.reading.rows import CELLS, Expected, sample
from nbstore.reading.sources import MemorySource, Source
from nbstore.reading.values import as_category, count_words, is_date, label_key, read_text, trim
from nbstore.reading.wrong_files import check_layout
from nbstore.records import TEXT, Kind
from nbstore.wording import listing, quote

_MOST_CODES = 10
"""Whole numbers with more different values than this are measurements."""

_WIDEST_CODES = 30
_ROWS_TO_TRUST_CODES = 100
"""So are those that lie further apart, unless so many rows have shown that no others come."""

_MOST_KEYWORDS = 20

_NAMES_OF_TEXT = r"(?:.*[ ._])?(?:subject|title|body|message|description|comment|summary|text)"

_NAMES_OF_DATE = r"date|^day$|datum|fecha|timestamp|created|updated|[ _](at|on)$|дата|日期"
_DAY_NUMBER = r"(2[5-9]|[345]\d)\d{3}([.,]\d+)?"  # A spreadsheet's days from 1968 to 2064.
_VECTOR = r"[\[{(]?\s*(-?[\d.]++([eE][-+]?\d+)?(,\s*|\s+)){8}[-+\d.eE,\s]*+[\]})]?"

_IS_USUAL = re.compile(r"0|-?[1-9][0-9]*+|-?(?:0|[1-9][0-9]*+)?\.0*+[1-9][0-9]*+").fullmatch
_IS_PADDED = re.compile(r"0\d").match
_PLACEHOLDER = r"\W+|\D{3,}"  # Not the K of school grades, or a 2A among codes.
_MONEY = r"[$¢£¥\u20a0-\u20bf]|[0-9][.,][0-9]|[0-9] \w\w|[A-Z]{3} [0-9]"  # Not R1, or (2).
_WITH_UNIT = r"[-−]?([0-9](?:[0-9.,'’\s]*[0-9])?)\s*(%|°[CF]?|(?<=\s)[^\W\d][\w/]{0,3})"


def infer_columns(source: Source, stated: Columns, stored: Columns) -> Columns:
    """The roles for ingesting a source: the stored ones, the stated ones, and guesses."""
    if key := source.declared_id:
        is_attribute = len(key) == 1 and key[0] in stored.merged(stated).attributes
        stated = stated if is_attribute else replace(stated, id=key if len(key) > 1 else key[0])
    # A caller's mappings may each lack an attribute, and may come one at a time.
    required = stated.used - stored.used if isinstance(source, MemorySource) else stated.used
    survey = _Survey(source, stored.merged(stated), required)
    source.may_hold_tags = not (stored.kinds or survey.columns.tags)
    columns = survey.columns
    unused = [name for name in stated.id_columns if name not in columns.kinds]
    if isinstance(stated.id, tuple) and unused and not stored.id:
        source.note(
            f"Used {listing(unused)} only for the id; to learn from one too, name it with"
            f" {kind_options()}."
        )
    if columns.named_only:
        source.if_unknown_column = "pass" if stated.named_only else "note"
        return columns
    source.if_unknown_column = "refuse"

    kinds: dict[str, Kind] = {}
    ignored, numerals = [], []
    for column in survey.unstated_columns():
        if column.name in columns.numerals:
            column.note_many_codes()
        elif column.identifies_rows() or column.holds_dates():
            ignored.append(column.name)
        else:
            kinds[column.name] = column.kind()
            if kinds[column.name] == "category" and column.holds_quantities():
                numerals.append(column.name)
    guessed = {"kinds": kinds, "inferred": [*kinds], "ignored": ignored, "numerals": numerals}
    columns = columns.merged(Columns.from_json(guessed))
    if len(columns.kinds) > limits.ATTRIBUTES:
        raise too_wide(source.name)
    if survey.rows and not columns.attributes:
        check_layout(source.name, chain(*survey.rows.values()))
        raise InputError(
            f"{source.name} has nothing to learn from in its columns {listing(survey.names)}, as"
            f" ids and dates are left out; add a column of values, or name one with"
            f" {kind_options()}."
        )
    return columns


class _Survey:
    """Looks at a source's first rows, and no further than there is something to find out."""

    def __init__(self, source: Source, columns: Columns, required: frozenset[str]) -> None:
        self.columns = columns
        self.names: dict[str, None] = {}
        self.rows: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        """The labelled ones, by their names. A row of units has no label, and so spoils nothing."""
        self._source = source

        for_all, blanks = source.options.label, columns.blanks
        names: tuple[str, ...] = ()
        rows = source.preview(columns.expected(labelled=for_all is None))
        for row in sample(matching(source, rows, columns)):
            if row.names is not names and row.names != names:
                names, position = row.names, self._meet(row)
                if self.columns.named_only and required <= self.names.keys():
                    break
            label = for_all or row.label
            if label is None:
                label = "" if position is None else row.cells[position]
            if read_text(blanks, label) is not None or (columns.tags and type(label) is Listed):
                self.rows[names].append(row)

        if self.names and (absent := required - self.names.keys()):
            check_layout(source.name, sample(source.preview(Expected())))
            raise InputError(
                f"{source.name} has no column {min(absent)!r}; its columns are"
                f" {listing(self.names)}."
            )

    def _meet(self, row: Row) -> int | None:
        """Note a new set of names, and give the position of its label."""
        keys = checked_names(self._source, row, self.columns)
        self.names |= dict.fromkeys(filter(None, keys))
        label = label_column(self._source, keys, self.columns)
        if TEXT in keys and TEXT not in self.columns.named and label != TEXT:
            self.columns = self.columns.merged(Columns(kinds={TEXT: "text"}))
        if len(self.names) > limits.ATTRIBUTES and not self.columns.named_only:
            raise too_wide(self._source.locate(row.place))
        return keys.index(label) if label else None

    def unstated_columns(self) -> list["_Column"]:
        """Those with no role yet, and the guessed codes. An empty one is left for a later file."""
        columns = self.columns
        cells_of: dict[str, list[str]] = defaultdict(list)
        rows_of: dict[str, list[Row]] = defaultdict(list)
        known = columns.used.difference(columns.numerals) | {""}
        for names, rows in self.rows.items():
            keys = columns.keys_of(names)
            labels = {LABEL, label_column(self._source, keys, columns)}
            if self._has_attribute_named_label(keys, rows):
                labels = set()
            for name, cells in zip(keys, zip(*map(CELLS, rows), strict=True), strict=True):
                if name not in known and name not in labels:
                    cells_of[name] += cells
                    rows_of[name] += rows
        found = (_Column(self._source, columns, n, cells_of[n], rows_of[n]) for n in cells_of)
        return [column for column in found if column.counts]

    def _has_attribute_named_label(self, keys: list[str], rows: list[Row]) -> bool:
        """A caller's key `label` is one, unless it only repeats the labels beside other keys."""
        if not isinstance(self._source, MemorySource) or LABEL not in keys:
            return False
        position = keys.index(LABEL)
        differs = any(as_whole(row.cells[position]) != as_whole(row.label or "") for row in rows)
        return differs or len(keys) == 1


class _Column:
    """What the sample shows of one column."""

    def __init__(
        self, source: Source, columns: Columns, name: str, cells: list[str], rows: list[Row]
    ) -> None:
        self.name = name
        self._source, self._cells, self._rows = source, cells, rows
        self._declared = source.declared_kinds.get(name)
        self.counts = Counter(cells)
        """By value, without the missing ones."""
        self._zero_fractions: set[str] = set()
        self._others: list[str] = []
        # Most numbers are as they should be, and are sorted out without a step in Python for each.
        unusual = list(filterfalse(_IS_USUAL, self.counts))
        unusual += filter(_IS_USUAL, self.counts.keys() & columns.blanks)
        for cell, count in [(cell, self.counts.pop(cell)) for cell in unusual]:
            written = trim(cell) or ""
            value = as_whole(written)
            if value in columns.blanks or value.lower() in NO_NUMBER:
                continue
            if value != written:
                self._zero_fractions.add(written.lstrip("-0123456789"))
            if value not in self.counts and not readings(cell if type(cell) is Numeral else value):
                self._others.append(value)
            self.counts[value] += count
        self._numbers = list(filterfalse(set(self._others).__contains__, self.counts))
        self._is_padded = any(map(_IS_PADDED, self._numbers))
        self._total = self.counts.total()

    def identifies_rows(self) -> bool:
        """Row numbers predict the label perfectly in a sorted file, and not at all in the next."""
        name, values = self.name, self.counts
        if name == ID or re.fullmatch(r"unnamed: 0(\.\d+)*", name):  # One for each trip via pandas.
            return True
        if len(values) <= _MOST_CODES or len(values) < self._total:
            return False
        if re.search(r"(\b|_)(id|uuid|guid)$", name):
            return True
        if not re.search(r"id$|^(index|row|no\.?|nr\.?|#)$", name):
            return False
        serials = [int(value) for value in values if value.isdecimal() and len(value) < 20]
        return len(serials) == len(values) and max(serials) - min(serials) < 2 * len(serials)

    def holds_dates(self) -> bool:
        """As categories, the days that were learned would outvote all else."""
        if self._declared == "category" or not self._is_mostly(filter(is_date, self._others)):
            return False
        self._source.note(
            f"Left out {self.name!r}, which holds dates or times; to count each as a category,"
            f" give {role_option('category', self.name)}."
        )
        return True

    def holds_quantities(self) -> bool:
        """Whether every value is a number, and none is padded with zeros as a code is."""
        return not (self._others or self._declared or self._is_padded)

    def note_many_codes(self) -> None:
        if len(self.counts) > _MOST_CODES and self.holds_quantities():
            self._source.note(
                f"{self.name!r} was taken for a category, but has many different numbers; if they"
                " are measurements, ingest into a new model with"
                f" {role_option('number', self.name)}."
            )

    def _refuse_disguises(self) -> None:
        """Dates that a spreadsheet wrote as numbers, and embeddings."""
        is_dated = re.search(_NAMES_OF_DATE, self.name) and not self._declared
        for pattern, values, what, role in (
            (_DAY_NUMBER, self._numbers if is_dated else (), "a spreadsheet's date", "number"),
            (_VECTOR, self._others, "a list of numbers", "text"),
        ):
            if self._is_mostly(found := [each for each in values if re.fullmatch(pattern, each)]):
                raise self._doubt(found[0], f"looks like {what}; give", "ignore", role)

    def kind(self) -> Kind:
        self._refuse_disguises()
        if self._declared in ("number", "category"):
            return self._declared
        if not self._declared:
            self._refuse_amounts()
            if self._are_measurements() and self._are_others_slips():
                return "number"
        if self._are_phrases():
            return "text"
        self._check_spellings()
        return "category"

    def _are_measurements(self) -> bool:
        """Codes are a few close whole numbers that come again and again, or have leading zeros."""
        numbers = self._numbers
        if not numbers or self._is_padded:
            return False
        if len(numbers) > _MOST_CODES or any(re.search(r"[.,'’\s]|[eE]-", n) for n in numbers):
            return True
        wholes = [int(n) for n in numbers if re.fullmatch(r"-?[0-9]{1,18}", n)]
        are_apart = wholes and max(wholes) - min(wholes) > _WIDEST_CODES
        if are_apart and not self._others and self._total < _ROWS_TO_TRUST_CODES:
            return True
        # A data frame writes whole numbers as 7.0 if their column has, or once had, a gap.
        is_long = self._total > 2 * _MOST_CODES
        may_be_whole = is_long or self._total < len(self._cells)
        if self._zero_fractions - ({".0", ",0"} if may_be_whole else set()):
            return True
        return not (is_long or self._others or 1 < len(numbers) <= self._total / 2)

    def _are_others_slips(self) -> bool:
        """Whether what is no number, if anything, is a slip among numbers and not a code."""
        others = self._others
        if not others:
            return True
        slips = sum(self.counts[value] for value in others)
        sound = self._total - slips
        are_few = sound >= 2 * slips and slips <= max(1, sound / 20)
        # However often they come: a word or two for "no value".
        are_placeholders = (
            len(self._numbers) > _MOST_CODES
            and len(others) <= 2
            and all(re.fullmatch(_PLACEHOLDER, value) for value in others)
        )
        if not (are_few or are_placeholders):
            return False
        if self._source.options.skip_bad_rows:
            return True
        missing = role_option("missing", others[0][:40])
        raise self._doubt(others[0], f"is among numbers; mend it, or give {missing} or", "category")

    def _refuse_amounts(self) -> None:
        """Prices and percentages as a spreadsheet shows them: as categories, few would match."""
        short = [value for value in self._others if len(value) < 40]
        amounts = [value for value in short if re.search(_MONEY, value) and bare_amount(value)]
        signed = [value for value in short if readings(value.strip("()-"))]
        if len(signed) + len(self._numbers) > _MOST_CODES:
            amounts = amounts or signed
        if amounts and self._is_mostly([*amounts, *self._numbers], 0.5):
            raise self._doubt(amounts[0], "looks like an amount; give", "number", "category")
        found = list(filter(None, (re.fullmatch(_WITH_UNIT, value) for value in short)))
        are_all_alike = len(found) == len(self.counts) and len({each[2] for each in found}) == 1
        are_many = len(found) > _MOST_CODES or (
            len(found) > self._total / 2 and any(not each[1].isdecimal() for each in found)
        )
        if are_all_alike and are_many:
            problem = "is a number with a unit; save the column as plain numbers, or give"
            raise self._doubt(short[0], problem, "category", "ignore")

    def _are_phrases(self) -> bool:
        """Long values are text; so are short phrases, unless a few repeat as a category's do."""
        counts = self.counts
        if self._total <= 2 and re.fullmatch(_NAMES_OF_TEXT, self.name):
            return True  # A first lesson may well be one word, which shows nothing.
        words = sum(count_words(value) * n for value, n in counts.items())
        seen_once = sum(count == 1 for count in counts.values())
        are_varied = seen_once > self._total / 4 or len(counts) > min(100, self._total / 2)
        return words >= 5 * self._total or (words >= 1.5 * self._total and are_varied)

    def _check_spellings(self) -> None:
        """Among a few keywords, `Red` beside `red` is mostly a slip; but `Aa` is not `AA`."""
        spellings: dict[str, str] = {}
        for value in self.counts if len(self.counts) <= _MOST_KEYWORDS else ():
            spelling = as_category(value)
            if (other := spellings.setdefault(label_key(spelling), spelling)) != spelling:
                problem = f"is almost {quote(other)}; spell them alike or, to count them apart,"
                raise self._doubt(value, f"{problem} give", "category")

    def _is_mostly(self, values: Iterable[str], share: float = 0.8) -> bool:
        return sum(self.counts[value] for value in values) >= share * self._total

    def _doubt(self, value: str, problem: str, *roles: str) -> InputError:
        """The error about a value, ending with the roles that would settle it."""
        values = [as_whole(trim(cell) or "") for cell in self._cells]
        where = self._source.locate(self._rows[values.index(value)].place)
        ways = " or ".join(role_option(role, self.name) for role in roles)
        return InputError(f"{where}, column {self.name!r}: {quote(value)} {problem} {ways}.")
