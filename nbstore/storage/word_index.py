"""Finds the words that look or sound like a misspelling, without reading any others.

Two words within two edits of each other become the same string when up to two letters are
deleted from each (Wolf Garbe's symmetric delete), and so do their first seven letters. Each
word is therefore stored under the deletes of its prefix, and under its phonetic keys.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import combinations, groupby

from jellyfish import metaphone

from nbstore.storage import word_tables
from nbstore.storage.transaction import Transaction, to_json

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


class WordIndex:
    def __init__(self, tx: Transaction, model_id: int) -> None:
        self._tx = tx
        self._model_id = model_id

    def find(self, keys: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
        """For each word, all that is stored under any of the keys given for it."""
        asked = {word: dict.fromkeys(its_keys, 0) for word, its_keys in keys.items()}
        if len(asked) == 1:  # unpacking JSON within JSON would take a third of the time
            [(word, its_keys)] = asked.items()
            sql = self._stored_under(":keys")
            [(found,)] = self._tx.rows(sql, model=self._model_id, keys=to_json(its_keys))
            rows = [(word, found)]
        else:
            sql = f"""SELECT asked.key, ({self._stored_under("asked.value")})
                      FROM {self._tx.dialect.each(":keys")} AS asked"""
            rows = self._tx.rows(sql, model=self._model_id, keys=to_json(asked))
        return {word: found.split(" ") if found else [] for word, found in rows}

    def add(self, words: Collection[str]) -> None:
        for entries in _entries(words):
            self._write(entries, "nb_word_index.words || ' ' || excluded.words")

    def remove(self, words: Collection[str]) -> None:
        each = self._tx.dialect.each(":keys")
        gone = set(words)
        for entries in _entries(words):
            rows = self._tx.rows(
                f"SELECT i.key, i.words FROM {each} AS k {self._probe()}",
                model=self._model_id,
                keys=to_json(entries),
            )
            left = {
                key: " ".join(word for word in stored.split(" ") if word not in gone)
                for key, stored in rows
            }
            self._write({key: rest for key, rest in left.items() if rest}, "excluded.words")
            self._tx.rows(
                self._tx.dialect.delete(
                    word_tables.index,
                    f"{each} AS k",
                    "doomed.model_id = :model AND doomed.key = k.key",
                ),
                model=self._model_id,
                keys=to_json({key: 0 for key, rest in left.items() if not rest}),
            )

    def holds_exactly(self, words: Iterable[str]) -> bool:
        """Compares sums of hashes, which need neither order nor memory."""
        expected = sum(
            hash(f"{key} {word}") for word in words for key in delete_keys(word) | sound_keys(word)
        )
        rows = self._tx.stream(
            "SELECT key, words FROM nb_word_index WHERE model_id = :model", model=self._model_id
        )
        return expected == sum(
            hash(f"{key} {word}") for key, stored in rows for word in stored.split(" ")
        )

    def _write(self, entries: dict[str, str], on_conflict: str) -> None:
        self._tx.rows(
            f"""INSERT INTO nb_word_index (model_id, key, words)
                SELECT :model, key, value FROM {self._tx.dialect.each(":entries")}
                WHERE true ORDER BY key
                ON CONFLICT (model_id, key) DO UPDATE SET words = {on_conflict}""",
            model=self._model_id,
            entries=to_json(entries),
        )

    def _stored_under(self, keys: str) -> str:
        dialect = self._tx.dialect
        source = f"{dialect.each(keys)} AS k {self._probe()}"
        return f"SELECT {dialect.join_text}(i.words, ' ') FROM {source}"

    def _probe(self) -> str:
        return self._tx.dialect.probe("nb_word_index", "i", "i.model_id = :model AND i.key = k.key")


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
