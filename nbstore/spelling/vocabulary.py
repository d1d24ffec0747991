"""A lexicon as one query sees it. This is the `Vocabulary` that strategies are given."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain, filterfalse
from typing import Any

from nbstore.plugin.spelling import Edit
from nbstore.spelling import edits
from nbstore.spelling.english import offensive_words
from nbstore.spelling.settings import LexiconSettings
from nbstore.spelling.words import is_code, spelt_out
from nbstore.storage import lexicon_sql as sections
from nbstore.storage.lexicon_sql import LONGEST_RUN, LexiconQueries
from nbstore.storage.transaction import Transaction
from nbstore.storage.word_index import WordIndex, delete_keys, sound_keys, sounds
from nbstore.tally import Group

Pair = tuple[str, str]

_LIST_HEAD_START = 10_000
"""A list weighs as much as the user's own text and this many words more.

The English list's raw counts are in the billions, and would drown any corpus.
"""

_PLAIN_LIST_COUNT = 0.5
"""A word of a plain list has no count of its own, and counts as this part of a sighting."""

_RARER_LETTERS = slice(8, 14)
"""Long words are rarer, so each letter from the 9th to the 14th halves that."""

_OWN_PAIR_SMOOTHING = 0.3
_OWN_PAIR_POWER = 2
"""Small counts are smoothed towards chance, so what still shows in them counts for more."""

_UNLISTED_PAIR = 30_000
"""The count of a pair that the English list lacks is about this at most: 0.3 of its rarest."""

_LETTER_SMOOTHING = 10
_ANY_LETTER = 1 / 30

_BROAD = 20_000

_LARGEST_CACHE = 200_000


@dataclass
class Cache:
    """What has been looked up, so that it is not asked for again."""

    probabilities: dict[str, float] = field(default_factory=dict)
    """0 for a word that is not accepted."""
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Of the accepted words: in the user's text, and in the English list."""
    seen_once: set[str] = field(default_factory=set)
    only_listed: set[str] = field(default_factory=set)
    last_letters: dict[str, float] = field(default_factory=dict)
    """P(a run's last letter | the letters before it)."""
    memo: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.probabilities) + len(self.last_letters) + len(self.memo)


@dataclass
class LexiconState:
    """What may be kept between queries for as long as the lexicon's revision stays the same."""

    model_id: int
    settings: LexiconSettings
    totals: dict[str, int]
    cache: Cache = field(default_factory=Cache)


class StoredVocabulary:
    def __init__(self, tx: Transaction, state: LexiconState, *, with_codes: bool = False) -> None:
        self._queries = LexiconQueries(tx, state.model_id)
        self._index = WordIndex(tx, state.model_id)
        self.settings = state.settings
        if len(state.cache) > _LARGEST_CACHE:
            state.cache = Cache()
        self._cache = state.cache
        self.memo = state.cache.memo
        self._alike: dict[str, set[str]] = {}
        self._rarity: dict[str, int] = {}

        self._totals = totals = state.totals
        self.has_typos = "edits" in totals
        self.has_plain_list = "accepted" in totals
        self.has_list = "listed" in totals or self.has_plain_list
        self.has_listed_pairs = "listed_pairs" in totals
        self.is_broad = totals.get(sections.DISTINCT, 0) >= _BROAD
        """Whether it knows most words of any sentence in its language."""
        self._with_codes = with_codes and "codes" in totals
        own = totals.get("words", 0) + totals.get("added", 0)
        list_weight = own + _LIST_HEAD_START if self.has_list else 0
        self._total = own + list_weight or 1
        self._listed_unit = list_weight / totals.get("listed", 1)

    # Words

    def probabilities(self, words: Iterable[str]) -> dict[str, float]:
        """P(word), for those that the lexicon accepts."""
        words, cached = set(words), self._cache.probabilities
        if missing := list(filterfalse(cached.__contains__, words)):
            self._look_up(missing)
        found = {word: probability for word in words if (probability := cached[word])}
        if self._with_codes:
            codes = self._queries.counts(sections.CODES, filter(is_code, words))
            least = self.settings.min_count
            found |= {code: count / self._total for code, count in codes.items() if count >= least}
        return found

    def _look_up(self, words: list[str]) -> None:
        found, cache = dict.fromkeys(words, 0.0), self._cache
        rows = self._queries.accepted_words(words, self.settings.min_count)
        for word, count, listed, added, accepted in rows:
            weight = (count or added) + listed * self._listed_unit
            if accepted:
                weight += accepted * _PLAIN_LIST_COUNT / 2 ** len(word[_RARER_LETTERS])
            found[word] = weight / self._total
            cache.counts[word] = count, listed
            if not (count or added or accepted):
                cache.only_listed.add(word)
            elif count == 1 and self.has_list and not (listed or added or accepted):
                cache.seen_once.add(word)
        cache.probabilities.update(found)  # last, as other threads take it to mean the rest

    def known(self, words: Iterable[str]) -> set[str]:
        return set(self.probabilities(words))

    def few_known(self, strings: Collection[str]) -> set[str]:
        """As `known`, where few are words. For very many strings, one scan beats the look-ups."""
        if len(strings) > self._totals.get(sections.DISTINCT, 0) / 4 and not self._with_codes:
            strings = set(strings).intersection(self._queries.all_words())
        return self.known(strings)

    def seen_once(self, known: Iterable[str]) -> set[str]:
        """Those known words that no list has, and that one sighting alone vouches for."""
        return self._cache.seen_once.intersection(known)

    def offensive(self, readings: Collection[str]) -> set[str]:
        """Those with an obscene word or a slur that only the English list has."""
        found = offensive_words().intersection(" ".join(readings).replace("'", " ").split())
        if not (barred := found and self.known(found) & self._cache.only_listed):
            return set()
        return {each for each in readings if barred.intersection(each.replace("'", " ").split())}

    def banned(self, words: Iterable[str]) -> set[str]:
        return self._marked(sections.BANNED, words)

    def capitalised(self, words: Iterable[str]) -> set[str]:
        """Those that a plain list of the user's writes with a capital."""
        return self._marked(sections.CAPITALISED, words)

    def _marked(self, group: Group, words: Iterable[str]) -> set[str]:
        found = self._queries.counts(group, words) if group.section in self._totals else {}
        return {word for word, count in found.items() if count}

    def rare(self, words: Collection[str]) -> dict[str, int]:
        if "rare" not in self._totals:
            return {}
        missing = dict.fromkeys(filterfalse(self._rarity.__contains__, words), 0)
        self._rarity |= missing | self._queries.counts(sections.RARE, missing)
        return {word: grade for word in words if (grade := self._rarity[word])}

    # Pairs of words

    def affinities(self, pairs: Collection[Pair]) -> dict[Pair, tuple[float, bool]]:
        """ln of how much commoner each pair is than by chance, and whether it has been seen.

        The user's text and the English list each have a say, on their own counts.
        """
        if not self.has_listed_pairs and "pairs" not in self._totals:
            return dict.fromkeys(pairs, (0.0, False))
        # The English list's pairs have no apostrophes. What follows `it's` is what follows `is`.
        plain = {(one, two): (spelt_out(one)[1], _start_of(two)) for one, two in pairs}
        asked = {*pairs, *plain.values()}
        self.probabilities(set(chain.from_iterable(asked)))
        seen = {key: both for key, *both in self._queries.pairs(map(" ".join, asked))}
        counts = self._cache.counts
        own_total, listed_total = self._totals.get("words", 1), self._totals.get("listed", 1)

        def affinity(one: str, two: str) -> tuple[float, bool]:
            if one not in counts or two not in counts:
                return 0.0, False
            own = seen.get(f"{one} {two}", (0, 0))[0]
            expected = counts[one][0] * counts[two][0] / own_total
            lift = (
                (own + _OWN_PAIR_SMOOTHING) / (expected + _OWN_PAIR_SMOOTHING)
            ) ** _OWN_PAIR_POWER
            one, two = plain[one, two]
            listed = seen.get(f"{one} {two}", (0, 0))[1]
            if self.has_listed_pairs and one in counts and two in counts:
                lift *= _listed_lift(listed, counts[one][1] * counts[two][1] / listed_total)
            return math.log(lift), bool(own or listed)

        return {pair: affinity(*pair) for pair in pairs}

    # Letters and sounds

    def alphabet(self) -> list[str]:
        if "alphabet" not in self.memo:
            self.memo["alphabet"] = self._queries.alphabet()
        return list(self.memo["alphabet"])

    def letter_by_letter(self, words: Collection[str]) -> dict[str, float]:
        runs = {word: _runs(f"^{word}$") for word in words}
        cached = self._cache.last_letters
        if missing := list(filterfalse(cached.__contains__, chain.from_iterable(runs.values()))):
            endings = {run[start:] for run in missing for start in range(len(run) - 1)}
            endings = set(filterfalse(cached.__contains__, endings))
            counts = self._queries.runs_of_letters(endings | {run[:-1] for run in endings})
            for run in sorted(endings, key=len):  # a shorter run's estimate is a longer one's prior
                seen = counts.get(run, 0) + _LETTER_SMOOTHING * cached.get(run[1:], _ANY_LETTER)
                cached[run] = seen / (counts.get(run[:-1], 0) + _LETTER_SMOOTHING)
        return {w: sum(map(math.log, map(cached.__getitem__, own))) for w, own in runs.items()}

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
        found = self._queries.counts(sections.EDITS, chain.from_iterable(keys.values()))
        return {
            edit: (found.get(made, 0), found.get(chances, 0))
            for edit, (made, chances) in keys.items()
        }


def _start_of(word: str) -> str:
    """`it` and `you` may be objects, but in a contraction they are subjects, as `they` is."""
    first, _ = spelt_out(word)
    return "they" if first != word and first in ("it", "you") else first


def _listed_lift(seen: int, expected: float) -> float:
    if seen and expected:
        return seen / expected
    return _UNLISTED_PAIR / (expected + _UNLISTED_PAIR)


def _runs(padded: str) -> list[str]:
    """Each letter after the first, with those before it."""
    return [padded[max(0, end - LONGEST_RUN) : end] for end in range(2, len(padded) + 1)]
