"""A lexicon as one query sees it. This is the `Vocabulary` that strategies are given."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from nbstore.plugin.spelling import Edit
from nbstore.spelling import edits
from nbstore.spelling.settings import SpellingSettings
from nbstore.storage.transaction import Transaction
from nbstore.storage.word_index import WordIndex, delete_keys, sound_keys, sounds
from nbstore.storage.word_queries import WordQueries

LIST_HEAD_START = 10_000
"""The shipped list weighs as much as the user's own text and this many words more.

Its raw counts are in the billions, and would drown any corpus.
"""

_LARGEST_MEMO = 200_000
_PAIR_SMOOTHING = 0.3


def lift(seen: int, expected: float) -> float:
    """How much commoner two words are as a pair than by chance. Small counts give nearly 1."""
    return (seen + _PAIR_SMOOTHING) / (expected + _PAIR_SMOOTHING)


@dataclass
class Summary:
    """What may be kept between queries for as long as the lexicon's revision stays the same."""

    model_id: int
    settings: SpellingSettings
    totals: dict[str, int]
    memo: dict[Any, Any] = field(default_factory=dict)


class Snapshot:
    def __init__(self, tx: Transaction, summary: Summary) -> None:
        self._queries = WordQueries(tx, summary.model_id)
        self._index = WordIndex(tx, summary.model_id)
        self.settings = summary.settings
        if len(summary.memo) > _LARGEST_MEMO:
            summary.memo = {}
        self.memo = summary.memo
        self._alike: dict[str, set[str]] = {}
        totals = summary.totals
        self.has_typos = "edits" in totals
        self.has_pairs = "pairs" in totals
        self._has_bans = "banned" in totals
        self.own_words = totals.get("words", 0)
        own = self.own_words + totals.get("added", 0)
        list_weight = own + LIST_HEAD_START if "listed" in totals else 0
        self._listed_unit = list_weight / totals.get("listed", 1)
        self._total = own + list_weight

    def probabilities(self, words: Iterable[str]) -> dict[str, float]:
        """P(word), for those that the lexicon accepts."""
        weights = self._queries.weights(words, self.settings.min_count, self._listed_unit)
        return {word: weight / self._total for word, weight in weights.items()}

    def known(self, words: Iterable[str]) -> set[str]:
        return set(self._queries.weights(words, self.settings.min_count, self._listed_unit))

    def banned(self, words: Iterable[str]) -> set[str]:
        found = self._queries.words("banned", words) if self._has_bans else {}
        return {word for word, banned in found.items() if banned}

    def counts(self, words: Iterable[str]) -> dict[str, int]:
        return self._queries.words("count", words)

    def pair_counts(self, pairs: Iterable[str]) -> dict[str, int]:
        return self._queries.pairs(pairs) if self.has_pairs else {}

    def alphabet(self) -> list[str]:
        return sorted(self._queries.letters())

    def sharing_deletes(self, words: Collection[str], depth: int) -> dict[str, list[str]]:
        return self._index.find({word: delete_keys(word, depth) for word in words})

    def sounding_like(self, words: Collection[str]) -> dict[str, set[str]]:
        # A generator and an error model may both ask, so the last answer is kept.
        if not self._alike.keys() >= set(words):
            found = self._index.find({word: sound_keys(word) for word in words})
            self._alike = {word: set(alike) for word, alike in found.items()}
        return {word: self._alike[word] for word in words}

    def sound(self, word: str) -> str:
        return sounds(word)[0]

    alignments = staticmethod(edits.alignments)

    def edit_counts(self, asked: Collection[Edit]) -> dict[Edit, tuple[int, int]]:
        keys = {edit: (edits.edit_key(*edit), edits.chance_key(*edit[:3])) for edit in asked}
        found = self._queries.edits(key for both in keys.values() for key in both)
        return {
            edit: (found.get(made, 0), found.get(chances, 0))
            for edit, (made, chances) in keys.items()
        }
