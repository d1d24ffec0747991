"""The built-in candidate generators."""

from collections.abc import Collection, Iterable
from typing import Any

from nbstore.plugin import CandidateGenerator, hookimpl
from nbstore.plugin.spelling import Vocabulary

Candidates = dict[str, set[str]]


def single_edits(word: str, alphabet: Collection[str]) -> set[str]:
    """Every string that one omission, transposition, substitution or insertion gives."""
    found = set()
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        found.update([head + tail[1:], head + tail[:2][::-1] + tail[2:]])
        found.update([head + letter + rest for rest in (tail, tail[1:]) for letter in alphabet])
    return found


def within(limit: int, word: str, others: Iterable[str]) -> set[str]:
    """Those of the others that so many single edits can reach."""
    from rapidfuzz.distance import OSA, DamerauLevenshtein
    from rapidfuzz.process import extract

    # OSA is much quicker, but counts one too many where a transposed pair is edited again.
    cutoff = 3 if limit == 2 else limit
    scorer: Any = OSA.distance  # rapidfuzz's own types disagree with each other
    rough = extract(word, others, scorer=scorer, score_cutoff=cutoff, limit=None)
    return {
        other
        for other, distance, _ in rough
        if distance <= limit or DamerauLevenshtein.distance(word, other) <= limit
    }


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
        found = {}
        for word in words:  # one at a time, since each has some 100,000 edits
            edits = single_edits(word, alphabet)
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
        near = vocabulary.sharing_deletes(words, depth)
        return {word: within(depth, word, near[word]) for word in words}


class Wide(CandidateGenerator):
    """As `index`, and for a long word those three edits away that the same look-up yields."""

    name = "wide"

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        near = vocabulary.sharing_deletes(words, depth)
        return {word: within(3 if len(word) >= 7 else 2, word, near[word]) for word in words}


class Phonetic(CandidateGenerator):
    """Words with the same Double Metaphone key, which suits English."""

    name = "phonetic"

    def candidates(self, words: Collection[str], vocabulary: Vocabulary, depth: int) -> Candidates:
        alike = vocabulary.sounding_like(words)
        # Keys leave vowels out, so also match words that have little else in common.
        return {word: within(len(word) // 2 + 1, word, alike[word]) for word in words}


@hookimpl
def nbstore_candidate_generators() -> list[CandidateGenerator]:
    return [Edits1(), Edits2(), Index(), Wide(), Phonetic()]
