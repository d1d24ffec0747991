"""The built-in candidate generators."""

from collections.abc import Collection, Iterable
from typing import Any

from nbstore.plugin import CandidateGenerator, Vocabulary, hookimpl

Candidates = dict[str, Collection[str]]


def single_edits(word: str, alphabet: Collection[str]) -> set[str]:
    """Every string that one omission, transposition, substitution or insertion gives."""
    found = set()
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        found.update([head + tail[1:], head + tail[:2][::-1] + tail[2:]])
        found.update([head + letter + rest for rest in (tail, tail[1:]) for letter in alphabet])
    return found


def within(limit: int, word: str, others: Iterable[str]) -> dict[str, int]:
    """The distance of those that are near enough, where no letter may be edited twice."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract_iter

    scorer: Any = OSA.distance  # rapidfuzz's own types disagree with each other
    hits = extract_iter(word, others, scorer=scorer, score_cutoff=limit)
    return {other: distance for other, distance, _ in hits}


class Edits1(CandidateGenerator):
    """Tries every single edit, over the lexicon's own alphabet."""

    name = "edits1"

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        alphabet = vocabulary.alphabet()
        return {word: single_edits(word, alphabet) for word in words}


class Edits2(CandidateGenerator):
    """Tries every one or two edits, as Norvig does. `index` finds the same far sooner."""

    name = "edits2"

    _MOST_EDITS = 1_000_000
    """A very long word or a large alphabet would take minutes, so is left to the index."""

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        alphabet = vocabulary.alphabet()
        found: Candidates = {}
        for word in words:  # one at a time, since each has some 100,000 edits
            edits: Collection[str] = single_edits(word, alphabet)
            if depth == 2 and len(edits) ** 2 > self._MOST_EDITS:
                edits = Index().candidates([word], vocabulary, depth)[word]
            elif depth == 2:
                edits = {again for edit in edits for again in single_edits(edit, alphabet)}
            found[word] = vocabulary.known(edits)
        return found


class Index(CandidateGenerator):
    """Every word within two edits, from the stored symmetric-delete index."""

    name = "index"

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        from rapidfuzz.distance.DamerauLevenshtein import distance

        near = vocabulary.sharing_deletes(words, depth)
        if depth == 1:
            return {word: within(1, word, near[word]) for word in words}
        # `within` is much quicker, but counts 3 where a transposed pair is edited again.
        return {
            word: [
                other
                for other, edits in within(3, word, near[word]).items()
                if edits <= 2 or distance(word, other) == 2
            ]
            for word in words
        }


class Wide(CandidateGenerator):
    """The index's words within two edits, or three of a long word, less the least likely."""

    name = "wide"

    _LONG = 7
    _CROWD = 10
    """With more candidates than this, the furthest have to keep the first letter."""

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        near = vocabulary.sharing_deletes(words, depth)
        return {word: self._choose(word, near[word]) for word in words}

    def _choose(self, word: str, near: list[str]) -> Collection[str]:
        limit = 3 if len(word) >= self._LONG else 2
        found = within(limit, word, near)
        if len(found) <= self._CROWD:
            return found
        return [other for other, edits in found.items() if edits < limit or other[0] == word[0]]


class Phonetic(CandidateGenerator):
    """Words with the same phonetic key (Metaphone), which suits English."""

    name = "phonetic"

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        alike = vocabulary.sounding_like(words)
        # Keys leave vowels out, so also match words that have little else in common.
        return {word: within(len(word) // 2 + 1, word, alike[word]) for word in words}


@hookimpl
def nbstore_candidate_generators() -> list[CandidateGenerator]:
    return [Edits1(), Edits2(), Index(), Wide(), Phonetic()]
