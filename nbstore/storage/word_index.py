"""Finds the words that look or sound like a misspelling, without reading any others.

Two words within two edits of each other become the same string when up to two letters are
deleted from each (Wolf Garbe's symmetric delete), and so do their first seven letters. Each
word is therefore stored under the deletes of its prefix, and under its phonetic keys.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import combinations, groupby
from typing import Any

import sqlalchemy as sa
from jellyfish import metaphone

from nbstore.storage import sql, word_tables
from nbstore.storage.models import ModelQueries
from nbstore.storage.schema import MODEL, rows_of

PREFIX = 7
_WORDS_AT_ONCE = 10_000  # their keys take about 50 MB on the way to the database

_ONE_VOWEL = str.maketrans("EIOU", "AAAA")
_NO_WEAK_SOUNDS = str.maketrans("", "", "HWY")
_OTHER_SOUNDS = str.maketrans("X0", "ST")  # Metaphone writes X for `sh`, and 0 for `th`
_REPEATED = re.compile(r"(?!SS$)(.)(?=\1)")  # but the ending of `boxes` is heard


def delete_keys(word: str, depth: int = 2) -> set[str]:
    prefix = word[:PREFIX]
    keys = {prefix}
    for length in range(max(0, len(prefix) - depth), len(prefix)):
        keys.update(map("".join, combinations(prefix, length)))
    return keys


def sounds(word: str) -> tuple[str, str]:
    """A word's phonetic key, and a second for the other way to say its `ch`, `sh` or `th`.

    Metaphone knows only a to z, so a word with a digit or in another alphabet has empty keys.
    The keys are stored: a change here, or another release of jellyfish, needs a migration.
    """
    letters = word.replace("'", "")
    if not letters.isascii():
        letters = unicodedata.normalize("NFD", letters.replace("ß", "ss"))
        letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return _loosened(metaphone(letters)) if letters.isascii() and letters.isalpha() else ("", "")


@lru_cache(maxsize=10_000)
def _loosened(key: str) -> tuple[str, str]:
    """Metaphone tells apart sounds that poor spellers confuse."""
    key = key[:1].translate(_ONE_VOWEL) + key[1:].translate(_NO_WEAK_SOUNDS)
    return _REPEATED.sub("", key), _REPEATED.sub("", key.translate(_OTHER_SOUNDS))


def sound_keys(word: str) -> set[str]:
    return {f"~{key}" for key in sounds(word) if key}


class WordIndex(ModelQueries):
    def find(self, keys: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
        """For each word, all that is stored under any of the keys given for it."""
        asked = {word: dict.fromkeys(its_keys, 0) for word, its_keys in keys.items()}
        rows = self._run(_find(), asked)
        return {word: found.split(" ") if found else [] for word, found in rows}

    def add(self, words: Collection[str]) -> None:
        for entries in _entries(words):
            self._run(_write(append=True), entries)

    def remove(self, words: Collection[str]) -> None:
        gone = set(words)
        for entries in _entries(words):
            left = {
                key: " ".join(word for word in stored.split(" ") if word not in gone)
                for key, stored in self._run(_read(), entries)
            }
            self._run(_write(append=False), {key: rest for key, rest in left.items() if rest})
            self._run(_DELETE, {key: 0 for key, rest in left.items() if not rest})

    def holds_exactly(self, words: Iterable[str]) -> bool:
        """Compares sums of hashes, which need neither order nor memory."""
        expected = sum(
            hash(f"{key} {word}") for word in words for key in delete_keys(word) | sound_keys(word)
        )
        rows = self._stream(_READ_ALL)
        return expected == sum(
            hash(f"{key} {word}") for key, stored in rows for word in stored.split(" ")
        )

    def _run(self, statement: sa.Executable, by_key: Mapping[str, object]) -> list[Any]:
        return self._rows(statement, given=sql.to_json(by_key))


_GIVEN = sa.bindparam("given", type_=sa.Text)


def _rows_under(keys: sql.Expression) -> tuple[sa.FromClause, sa.FromClause, sql.Expression]:
    """What it takes to probe the index for each key of a JSON object."""
    asked, row = sql.each(keys, "k"), word_tables.index.alias("i")
    return asked, row, (row.c.model_id == MODEL) & (row.c.key == asked.c.key)


_READ_ALL = rows_of(word_tables.index)
_DELETE = sql.delete_probed(*_rows_under(_GIVEN))


@cache
def _find() -> sa.Executable:
    asked = sql.each(_GIVEN, "asked")
    keys, row, on = _rows_under(asked.c.value)
    words = sa.select(sql.joined(row.c.words)).select_from(sql.probe(keys, row, on))
    return sa.select(asked.c.key, words.scalar_subquery())


@cache
def _read() -> sa.Executable:
    asked, row, on = _rows_under(_GIVEN)
    return sa.select(row.c.key, row.c.words).select_from(sql.probe(asked, row, on))


@cache
def _write(*, append: bool) -> sa.Executable:
    index, entries = word_tables.index, sql.each(_GIVEN, "entries")
    rows = sa.select(MODEL, entries.c.key, entries.c.value).order_by(entries.c.key)
    words = index.c.words + " " + sql.excluded("words") if append else sql.excluded("words")
    return sql.upsert(sql.insert_from(index, rows), {"words": words})


def _entries(words: Collection[str]) -> Iterator[dict[str, str]]:
    """The rows that would hold just these words, a part of them at a time."""
    ordered = sorted(words)
    for start in range(0, len(ordered), _WORDS_AT_ONCE):
        entries: dict[str, str] = {}
        for keys, text in _filings(ordered[start : start + _WORDS_AT_ONCE]):
            for key in keys:
                entries[key] = f"{entries[key]} {text}" if key in entries else text
        yield entries


def _filings(ordered: list[str]) -> Iterator[tuple[set[str], str]]:
    for prefix, family in groupby(ordered, lambda word: word[:PREFIX]):
        yield delete_keys(prefix), " ".join(family)
    for word in ordered:
        yield sound_keys(word), word
