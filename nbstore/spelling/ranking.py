"""Scores each unknown word's candidates, for a batch of words at a time."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from rapidfuzz.distance import OSA, DamerauLevenshtein

from nbstore.plugin.registry import blaming
from nbstore.plugin.spelling import Scores
from nbstore.spelling import splitting
from nbstore.spelling.results import Suggestion
from nbstore.spelling.vocabulary import Snapshot
from nbstore.spelling.words import restyle


@dataclass(slots=True)
class Ranking:
    word: str
    scores: dict[str, float]
    """ln of P(c) * P(word | c), by candidate c."""
    unlisted: float
    """The same for "the word is right, but not listed"."""

    def doubted(self, doubt: float) -> "Ranking":
        """The same, if the word is likelier to be right by `doubt`, in ln."""
        return Ranking(self.word, self.scores, self.unlisted + doubt)

    def best(self, top: int) -> list[str]:
        # The sort is stable, so ties stay in code-point order.
        return sorted(sorted(self.scores), key=self.scores.__getitem__, reverse=True)[:top]

    def is_capitalised_candidate(self, text: str) -> bool:
        """Capitals may not lower to the word that they stand for: STRASSE, ΔΡΟΜΟΣ, Işık."""
        return text[0].isupper() and any(restyle(each, text) == text for each in self.scores)

    def suggestions(self, top: int, like: str) -> list[Suggestion]:
        """The best candidates with their posterior probabilities, styled as `like` is."""
        if not (best := self.best(top)):
            return []
        peak = max(self.scores[best[0]], self.unlisted)
        evidence = math.fsum([math.exp(s - peak) for s in (*self.scores.values(), self.unlisted)])
        return [
            Suggestion(
                candidate if like == self.word else restyle(candidate, like),
                math.exp(self.scores[candidate] - peak) / evidence,
                DamerauLevenshtein.distance(self.word, candidate),
            )
            for candidate in best
        ]


class Ranker:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._model = snapshot.settings.model

    def rank(self, words: Collection[str], *, best_only: bool = False) -> dict[str, Ranking]:
        """Rank the candidates of words that the lexicon does not accept."""
        scores: Scores = {}
        if best_only and self._model.nearest_wins:
            scores = self._scores(words, depth=1)
        if rest := [word for word in words if not scores.get(word)]:
            scores |= self._scores(rest, depth=2)
        if self._model.missing_space is not None:
            for word, pair, probability in splitting.splits(words, self._snapshot):
                prior = self._model.prior_weight * math.log(probability)
                scores[word][pair] = prior + self._model.missing_space
        banned = self._snapshot.banned(words)
        with blaming(self._model):
            unlisted = self._model.unlisted([w for w in words if w not in banned], self._snapshot)
        return {word: Ranking(word, scores[word], unlisted.get(word, -math.inf)) for word in words}

    def _scores(self, words: Collection[str], depth: int) -> Scores:
        found = self._generate(words, depth)
        probabilities = self._snapshot.probabilities(chain.from_iterable(found.values()))
        weight = self._model.prior_weight
        priors = {word: weight * math.log(p) for word, p in probabilities.items()}
        accepted = {word: {c: priors[c] for c in found[word] if c in priors} for word in words}
        with blaming(self._model):
            scores = self._model.scores(accepted, self._snapshot)
            return {word: scores[word] for word in words}

    def _generate(self, words: Collection[str], depth: int) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {word: set() for word in words}
        for generator in self._snapshot.settings.generators:
            with blaming(generator):
                for word, candidates in generator.candidates(words, self._snapshot, depth).items():
                    found[word].update(candidates)
        if depth == 1:
            return {w: {c for c in found[w] if OSA.distance(w, c) == 1} for w in words}
        return found
