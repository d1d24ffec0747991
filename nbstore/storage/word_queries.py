"""Looks up the counts that a query needs. Each method is one statement, whatever it is given."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from nbstore.storage.dialects import Dialect
from nbstore.storage.transaction import Transaction, to_json

_OWN_COUNT = "CASE WHEN t.added > 0 AND t.count = 0 THEN 1 ELSE t.count END"
_WEIGHT = f"{_OWN_COUNT} + t.listed * CAST(:listed AS float)"
_ACCEPTED = "t.banned = 0 AND (t.listed > 0 OR t.added > 0 OR t.count >= :min_count)"


class WordQueries:
    def __init__(self, tx: Transaction, model_id: int) -> None:
        self._tx = tx
        self._model_id = model_id

    def totals(self) -> dict[str, int]:
        return dict(self._whole("nb_word_totals"))

    def letters(self) -> dict[str, int]:
        return dict(self._whole("nb_word_letters"))

    def weights(self, words: Iterable[str], min_count: int, listed: float) -> dict[str, float]:
        """Each accepted word's count, plus `listed` times its count in the shipped list.

        A word that was added counts at least once.
        """
        sql = _select(self._tx.dialect, _WEIGHT, "nb_words", "word", _ACCEPTED)
        return self._look_up(sql, words, min_count=min_count, listed=listed)

    def words(self, column: str, words: Iterable[str]) -> dict[str, int]:
        """One column of those words that have a row."""
        return self._look_up(_select(self._tx.dialect, f"t.{column}", "nb_words", "word"), words)

    def pairs(self, keys: Iterable[str]) -> dict[str, int]:
        return self._look_up(_select(self._tx.dialect, "t.count", "nb_word_pairs", "key"), keys)

    def edits(self, keys: Iterable[str]) -> dict[str, int]:
        return self._look_up(_select(self._tx.dialect, "t.count", "nb_word_edits", "key"), keys)

    def _look_up(self, sql: str, keys: Iterable[str], **parameters: float) -> dict[str, Any]:
        if not (asked := dict.fromkeys(keys, 0)):
            return {}
        return dict(self._tx.rows(sql, model=self._model_id, keys=to_json(asked), **parameters))

    def _whole(self, table: str) -> list[tuple[str, int]]:
        sql = f"SELECT key, count FROM {table} WHERE model_id = :model"
        return self._tx.rows(sql, model=self._model_id)


@cache
def _select(dialect: Dialect, value: str, table: str, key: str, condition: str = "true") -> str:
    probe = dialect.probe(table, "t", f"t.model_id = :model AND t.{key} = k.key")
    return f"SELECT k.key, {value} FROM {dialect.each(':keys')} AS k {probe} WHERE {condition}"
