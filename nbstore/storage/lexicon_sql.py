"""Looks up a lexicon's counts, and adds to them while keeping what follows from them in step."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.storage import sql
from nbstore.storage import word_tables as tables
from nbstore.storage.counters import Counters
from nbstore.storage.models import ModelQueries, ModelRow, Settings
from nbstore.storage.schema import MODEL, rows_of
from nbstore.storage.transaction import Transaction
from nbstore.storage.word_index import WordIndex
from nbstore.tally import Entry, Group, Tally

_COLUMNS: dict[Group, sa.Column[int]] = {}


def _section(name: str, column: sa.Column[int]) -> Group:
    _COLUMNS[Group(name)] = column
    return Group(name)


# The user's own text.
WORDS = _section("words", tables.words.c["count"])
PAIRS = _section("pairs", tables.pairs.c["count"])
CODES = _section("codes", tables.codes.c["count"])
# The English list.
LISTED = _section("listed", tables.words.c.listed)
LISTED_PAIRS = _section("listed_pairs", tables.pairs.c.listed)
RARE = _section("rare", tables.rare.c["count"])
# The user's lists and marks.
ACCEPTED = _section("accepted", tables.words.c.accepted)
CAPITALISED = _section("capitalised", tables.words.c.capitalised)
ADDED = _section("added", tables.words.c.added)
BANNED = _section("banned", tables.words.c.banned)
EDITS = _section("edits", tables.edits.c["count"])

DISTINCT = "distinct"
"""The total that counts the rows of `nb_words`. Every other one is a section's sum."""

LONGEST_RUN = 4
"""Of the runs of letters that are counted, to tell what a word looks like."""

_COUNTERS = {group: Counters(column.table, column.name) for group, column in _COLUMNS.items()}
_LETTERS = Counters(tables.letters)
_TOTALS = Counters(tables.totals)
_ALL_WORDS = sa.select(sql.joined(tables.words.c.word)).where(tables.words.c.model_id == MODEL)
_SINGLE_LETTERS = rows_of(tables.letters, sa.func.length(tables.letters.c.key) == 1)


class LexiconQueries(ModelQueries):
    """Each method is one statement, whatever it is given."""

    def totals(self) -> dict[str, int]:
        return dict(self._rows(_scan(tables.totals.c["count"])))

    def section(self, group: Group) -> dict[str, int]:
        return dict(self._rows(_scan(_COLUMNS[group])))

    def counts(self, group: Group, keys: Iterable[str]) -> dict[str, int]:
        """The count in one section, of those keys that have a row in its table."""
        return dict(self._look_up(_select(_COLUMNS[group]), keys))

    def accepted_words(
        self, words: Iterable[str], min_count: int
    ) -> list[tuple[str, int, int, int, int]]:
        """Those that the lexicon accepts, each with its count, listed, added and accepted."""
        return self._look_up(_accepted_words(), words, min_count=min_count)

    def all_words(self) -> list[str]:
        [(words,)] = self._rows(_ALL_WORDS)
        return words.split(" ") if words else []

    def pairs(self, keys: Iterable[str]) -> list[tuple[str, int, int]]:
        """Each with its count in the user's text and in the English list."""
        return self._look_up(_select(_COLUMNS[PAIRS], _COLUMNS[LISTED_PAIRS]), keys)

    def runs_of_letters(self, runs: Iterable[str]) -> dict[str, int]:
        return dict(self._look_up(_select(tables.letters.c["count"]), runs))

    def alphabet(self) -> list[str]:
        return sorted({letter for letter, _ in self._rows(_SINGLE_LETTERS)} - {"^", "$"})


class LexiconCounts:
    kind = "lexicon"

    def apply(self, tx: Transaction, model: ModelRow, tally: Tally) -> None:
        for group in tally.keys() - _COLUMNS.keys():
            raise InputError(f"A lexicon has no {group.section!r} to count; load a lexicon's dump.")
        queries = LexiconQueries(tx, model.id)
        if CODES in tally:
            tally = Tally({**tally, CODES: _no_more_than_stored(queries, tally[CODES])})
        sums = {group.section: counts.total() for group, counts in tally.items()}
        if max((Counter(queries.totals()) + Counter(sums)).values(), default=0) > limits.COUNT:
            raise LimitError("That would overflow a 64-bit count; use smaller counts.")

        words = set[str]().union(*(tally[g] for g in tally if _COLUMNS[g].table is tables.words))
        codes = set(tally.get(CODES, ()))

        def stored() -> set[str]:
            return queries.counts(WORDS, words).keys() | queries.counts(CODES, codes).keys()

        before = stored()
        lowered = [_COUNTERS[group].add(tx, model.id, counts) for group, counts in tally.items()]
        after = stored() if any(lowered) else words | codes
        come, gone = after - before, before - after

        index = WordIndex(tx, model.id)
        index.add(come)
        index.remove(gone)
        runs = runs_of_letters(come & words)
        runs.subtract(runs_of_letters(gone & words))
        _LETTERS.add(tx, model.id, runs)
        sums[DISTINCT] = len(come & words) - len(gone & words)
        _TOTALS.add(tx, model.id, sums)

    def scan(self, tx: Transaction, model: ModelRow) -> Iterator[Entry]:
        for group in sorted(_COLUMNS):
            for key, count in tx.stream(_scan(_COLUMNS[group]), model=model.id):
                yield (*group, key, count)

    def verify(self, tx: Transaction, model: ModelRow) -> Iterator[str]:
        queries = LexiconQueries(tx, model.id)
        words = queries.all_words()
        totals = Counter({DISTINCT: len(words)})
        for section, _, _, key, count in self.scan(tx, model):
            totals[section] += count
            if count < 0:
                yield f"{key!r} has the count {count} among the {section}."
        yield from _differences("total", queries.totals(), totals)
        runs = dict(tx.rows(_scan(tables.letters.c["count"]), model=model.id))
        yield from _differences("count of the letters", runs, runs_of_letters(words))
        if not WordIndex(tx, model.id).holds_exactly([*words, *queries.section(CODES)]):
            yield "The index of deletes and phonetic keys does not match the words."

    def essential_settings(self, tx: Transaction, model: ModelRow) -> Settings:
        return {}

    def merge_settings(self, tx: Transaction, model: ModelRow, loaded: Settings) -> Settings:
        return loaded | model.settings


def runs_of_letters(words: Collection[str]) -> Counter[str]:
    """Count every run of up to LONGEST_RUN characters in each `^word$`."""
    # A window starts at each character. There are far fewer different windows than letters.
    text = "".join(f"^{word}$" for word in words) + " " * (LONGEST_RUN - 1)
    windows: Counter[str] = Counter()
    for offset in range(LONGEST_RUN):
        windows.update(re.findall("." * LONGEST_RUN, text[offset:]))
    runs: Counter[str] = Counter()
    for window, count in windows.items():
        for length in range(1, (window.find("$") + 1 or LONGEST_RUN) + 1):
            runs[window[:length]] = runs.get(window[:length], 0) + count
    return runs


def _no_more_than_stored(queries: LexiconQueries, codes: Counter[str]) -> Counter[str]:
    """Version 0.1 counted no codes, and a text that it ingested can still be forgotten."""
    stored = queries.counts(CODES, (code for code, count in codes.items() if count < 0))
    return Counter({code: max(count, -stored.get(code, 0)) for code, count in codes.items()})


def _differences(what: str, stored: Mapping[str, int], counted: Counter[str]) -> Iterator[str]:
    for name in sorted(stored.keys() | counted.keys()):
        if (found := stored.get(name, 0)) != counted[name]:
            yield f"The {what} {name!r} is {found}, but the counts give {counted[name]}."


def _key(table: sa.FromClause) -> sql.Expression:
    return table.c.word if "word" in table.c else table.c.key


@cache
def _select(*columns: sa.Column[int]) -> Any:
    asked, table = sql.each(sa.bindparam("keys"), "asked"), columns[0].table
    found = sql.probe(asked, table, (table.c.model_id == MODEL) & (_key(table) == asked.c.key))
    return sa.select(asked.c.key, *columns).select_from(found)


@cache
def _accepted_words() -> Any:
    count, listed, added, accepted, banned = (
        _COLUMNS[group] for group in (WORDS, LISTED, ADDED, ACCEPTED, BANNED)
    )
    is_accepted = (count >= sa.bindparam("min_count")) | (listed > 0) | (added > 0) | (accepted > 0)
    return _select(count, listed, added, accepted).where(banned == 0, is_accepted)


@cache
def _scan(column: sa.Column[int]) -> Any:
    key = _key(column.table)
    return sa.select(key, column).where(column.table.c.model_id == MODEL, column != 0).order_by(key)
