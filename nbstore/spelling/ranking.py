"""Scores what a word may stand for, and that it is right, from the word alone."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from rapidfuzz.distance import OSA, DamerauLevenshtein

from nbstore.plugin.registry import blaming
from nbstore.plugin.spelling import Scores
from nbstore.spelling import weights
from nbstore.spelling.results import Suggestion
from nbstore.spelling.vocabulary import StoredVocabulary
from nbstore.spelling.words import restyle, unpointed

_USUAL_PAIR = math.log(1e-6)

_VERY_COMMON = 0.003
"""The share of a text that a word such as `the`, `of` or `with` has."""

_LONG_PART = 5
_FREE_COMPOUND = 5.0
"""The fit is for English. A plain list may be of a language that makes compounds at will."""

_NUMBER = re.compile(r"\b\d+[a-z]{1,3}\b|\d+")
"""A quantity, such as `512gb`, is one with its unit."""

_LONGEST_CLITIC = 2
_AROUND_STEM = re.compile(r"([^']{1,2}')?([^']{3,})('s)?")
_APOSTROPHE_AND_LETTER = re.compile("'(.)")


@dataclass(slots=True)
class Ranking:
    """The readings of what was typed. The posterior is the softmax of their scores."""

    word: str
    scores: dict[str, float]
    """ln of P(c) * P(word | c), by candidate c, which may be several words."""
    unchanged: float
    """The same for "it is right as it stands"."""

    def best(self, top: int) -> list[str]:
        # The sort is stable, so ties stay in code-point order.
        return sorted(sorted(self.scores), key=self.scores.__getitem__, reverse=True)[:top]

    @property
    def peak(self) -> float:
        """The score of the best reading."""
        return max(self.unchanged, max(self.scores.values(), default=-math.inf))

    def within(self, lead: float) -> list[str]:
        """The candidates that are less than so far behind the best reading."""
        least = self.peak - lead
        return [candidate for candidate, score in self.scores.items() if score > least]

    def probability_wrong(self) -> float:
        if self.unchanged == -math.inf:
            return float(bool(self.scores))
        peak, total = self._softmax()
        return 1 - math.exp(self.unchanged - peak) / total

    def is_capitalised_candidate(self, text: str) -> bool:
        """Capitals may not lower to the word that they stand for: STRASSE, ΔΡΟΜΟΣ, Işık."""
        return text[0].isupper() and any(restyle(each, text) == text for each in self.scores)

    def suggestions(self, top: int, like: str) -> list[Suggestion]:
        """The best candidates with their posterior probabilities, styled as `like` is."""
        if not (best := self.best(top)):
            return []
        peak, total = self._softmax()
        return [
            Suggestion(
                restyle(candidate, like),
                math.exp(self.scores[candidate] - peak) / total,
                DamerauLevenshtein.distance(self.word, candidate),
            )
            for candidate in best
        ]

    def _softmax(self) -> tuple[float, float]:
        """The best score, and the sum of every reading's odds against the best."""
        peak, scores = self.peak, (*self.scores.values(), self.unchanged)
        return peak, math.fsum([math.exp(score - peak) for score in scores])


class Ranker:
    """Takes a batch of folded words at a time, so as to ask the database once for all of them."""

    def __init__(self, vocabulary: StoredVocabulary, *, query: bool = False) -> None:
        self._vocabulary = vocabulary
        self._model = vocabulary.settings.model
        self._query = query
        self._splits_words = self._model.missing_space is not None
        self._missing_space = self._model.missing_space or 0.0

    def unknown(self, words: Collection[str], accepted: Collection[str] = ()) -> set[str]:
        """`garden's` and `l'école` need not be listed: it is enough that their stems are."""
        vocabulary = self._vocabulary
        unknown = set(words).difference(accepted, vocabulary.known(words))
        if stems := {word: its_own for word in unknown if (its_own := _stems(word))}:
            asked = set(chain.from_iterable(stems.values()))
            known = vocabulary.known(asked).union(accepted, vocabulary.rare(asked))
            derived = {word for word, its_own in stems.items() if its_own <= known}
            # `did'nt` has a known stem too, but its apostrophe is a letter early.
            moved = {word: _APOSTROPHE_AND_LETTER.sub(r"\1'", word) for word in derived}
            meant = vocabulary.known(moved.values())
            derived = {word for word in derived if moved[word] not in meant}
            unknown -= derived - vocabulary.banned(derived)
        return unknown

    def rank(self, words: Collection[str], *, best_only: bool = False) -> dict[str, Ranking]:
        """Rank the readings of words that are unknown, or have been seen only once."""
        rankings = self._rank(words, best_only)
        self._mend_stems(rankings)
        self._drop_sighted_slips(rankings.values())
        if self._query and self._splits_words:
            self._split_and_mend(rankings)
        for ranking in rankings.values():
            self._withhold(ranking)
        return rankings

    def prior(self, probability: float) -> float:
        return self._model.prior_weight * math.log(probability)

    def _rank(self, words: Collection[str], best_only: bool = False) -> dict[str, Ranking]:
        scores: Scores = {}
        if best_only and self._model.nearest_wins:
            scores = self._scores(words, depth=1)
        if rest := [word for word in words if not scores.get(word)]:
            scores |= self._scores(rest, depth=2)
        for word, pair, score in self._splits(words):
            scores[word][pair] = score
        unchanged = self._unchanged(words)
        return {word: Ranking(word, scores[word], unchanged[word]) for word in words}

    def _withhold(self, ranking: Ranking) -> None:
        """A reading that may not be written speaks for leaving the word, not for the next best."""
        barred = self._vocabulary.offensive(ranking.scores)
        if self._query:
            numbers = _NUMBER.findall(ranking.word)
            barred.update(each for each in ranking.scores if _NUMBER.findall(each) != numbers)
        ranking.unchanged = max([ranking.unchanged, *map(ranking.scores.pop, barred)])

    def _scores(self, words: Collection[str], depth: int) -> Scores:
        found = self._candidates(words, depth)
        # What splitting will ask for is looked up in the same statement.
        asked = chain(*found.values(), *self._cuts(words))
        probabilities, weight = self._vocabulary.probabilities(asked), self._model.prior_weight
        priors = {
            word: {c: weight * math.log(probabilities[c]) for c in own if c in probabilities}
            for word, own in found.items()
        }
        with blaming(self._model):
            scores = self._model.scores(priors, self._vocabulary)
            return {word: scores[word] for word in words}

    def _candidates(self, words: Collection[str], depth: int) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {word: set() for word in words}
        for generator in self._vocabulary.settings.generators:
            with blaming(generator):
                for word, offered in generator.candidates(words, self._vocabulary, depth).items():
                    found[word].update(offered)
                    found[word].discard(word)
        if depth == 1:
            return {w: {c for c in found[w] if OSA.distance(w, c) == 1} for w in words}
        return found

    def _unchanged(self, words: Collection[str]) -> dict[str, float]:
        """The score of each word's being right: as a rare word, a name, or one in no list."""
        vocabulary = self._vocabulary
        banned = vocabulary.banned(words)
        allowed = [word for word in words if word not in banned]
        with blaming(self._model):
            unlisted = self._model.unlisted(allowed, vocabulary)
        scores = {word: unlisted.get(word, -math.inf) for word in words}
        for word in vocabulary.seen_once(words):  # as if its text had it twice
            scores[word] = scores[word] + weights.RECURS * math.log(2) if word in unlisted else 0.0
        rare = vocabulary.rare([*allowed, *map(str.capitalize, allowed)])
        for word in allowed if rare else ():
            if word in rare:
                scores[word] = weights.RARE
            elif word.capitalize() in rare:
                scores[word] += weights.NAME
        if self._query:
            bonus = weights.QUERY_UNLISTED + weights.QUERY_WITHOUT_LIST * (not vocabulary.has_list)
            return {word: score + bonus for word, score in scores.items()}
        for word in self._long_compounds(allowed) if vocabulary.has_plain_list else ():
            scores[word] += _FREE_COMPOUND
        return scores

    def _long_compounds(self, words: Iterable[str]) -> set[str]:
        """Those made of two long words, perhaps with the `s` that links them in German."""
        cuts = [
            (word, head, word[cut:])
            for word in words
            for cut in range(_LONG_PART, len(word) - _LONG_PART + 1)
            for head in (word[:cut], word[:cut].removesuffix("s"))
        ]
        known = self._vocabulary.known(part for _, *parts in cuts for part in parts)
        return {word for word, head, tail in cuts if head in known and tail in known}

    def _cuts(self, words: Iterable[str]) -> list[tuple[str, str]]:
        if not self._splits_words:
            return []
        return [(word[:cut], word[cut:]) for word in words for cut in range(1, len(word))]

    def _splits(self, words: Collection[str]) -> Iterator[tuple[str, str, float]]:
        """Each word with two known ones that spell it, and their score.

        Most unlisted words of prose that can be split are compounds, such as `runtime`. So there
        a pair counts only if it has been seen, or if one half is a very common word.
        """
        cuts = self._cuts(words)
        known = self._vocabulary.probabilities(chain.from_iterable(cuts))
        if not (cuts := [(one, two) for one, two in cuts if one in known and two in known]):
            return
        for (one, two), (affinity, is_seen) in self._vocabulary.affinities(cuts).items():
            chance = known[one] * known[two]
            commoner = max(known[one], known[two]) / _VERY_COMMON
            commonness = 1 + math.log(commoner) if commoner >= 1 else 0
            score = self.prior(chance) + self._missing_space
            if self._query:
                yield one + two, f"{one} {two}", score + _split_in_query(affinity, is_seen)
            elif is_seen or commonness:
                score += (
                    weights.SPLIT_CONTEXT * affinity
                    + weights.SPLIT_PRIOR * (math.log(chance) + affinity - _USUAL_PAIR)
                    + weights.SPLIT_AT_COMMON * commonness
                    + weights.UNSEEN_SPLIT * (not is_seen)
                )
                yield one + two, f"{one} {two}", score

    def _split_and_mend(self, rankings: dict[str, Ranking]) -> None:
        """`inkcartrige` is a known word and the reading of what is left."""
        cuts = [cut for cut in self._cuts(rankings) if min(map(len, cut)) > 1]
        known = self._vocabulary.probabilities(chain.from_iterable(cuts))
        rests = self._rank(
            {two for one, two in cuts if one in known} | {one for one, two in cuts if two in known}
        )
        found = self._swapped_at_cut(rankings)

        def readings(rest: str) -> list[tuple[str, float]]:
            return [(best, rests[rest].scores[best]) for best in rests[rest].best(5)]

        for one, two in cuts:
            if one in known:
                found += [(one + two, one, w, self.prior(known[one]) + s) for w, s in readings(two)]
            if two in known:
                found += [(one + two, w, two, self.prior(known[two]) + s) for w, s in readings(one)]
        meetings = [(first.split()[-1], second.split()[0]) for _, first, second, _ in found]
        affinities = self._vocabulary.affinities(set(meetings))
        for (word, first, second, score), meeting in zip(found, meetings, strict=True):
            score += self._missing_space + _split_in_query(*affinities[meeting])
            _offer(rankings[word], f"{first} {second}", score + weights.QUERY_SPLIT_WITH_TYPO)

    def _swapped_at_cut(self, words: Iterable[str]) -> list[tuple[str, str, str, float]]:
        """In `blaciknk`, one slip has spoilt both halves."""
        cuts = [
            (a + b, a[:-1] + b[0], a[-1] + b[1:]) for a, b in self._cuts(words) if a[-1] != b[0]
        ]
        known = self._vocabulary.probabilities(half for _, *halves in cuts for half in halves)
        cuts = [(word, one, two) for word, one, two in cuts if one in known and two in known]
        priors: Scores = {}
        for word, one, two in cuts:
            priors.setdefault(word, {})[one + two] = self.prior(known[one] * known[two])
        with blaming(self._model):
            scores = self._model.scores(priors, self._vocabulary)
            return [(word, one, two, scores[word][one + two]) for word, one, two in cuts]

    def _mend_stems(self, rankings: dict[str, Ranking]) -> None:
        """`freind's` and `l'ecole` have the readings of their stems."""
        matches = [match for w in rankings if "'" in w and (match := _AROUND_STEM.fullmatch(w))]
        if not matches:
            return
        stems = self._rank(self.unknown({match[2] for match in matches}))
        for match in matches:
            if stem := stems.get(match[2]):
                ranking = rankings[match[0]]
                ranking.unchanged = max(ranking.unchanged, stem.unchanged)
                for candidate, score in stem.scores.items():
                    _offer(ranking, f"{match[1] or ''}{candidate}{match[3] or ''}", score)

    def _drop_sighted_slips(self, rankings: Collection[Ranking]) -> None:
        """A misspelling that the user's text has once is no candidate."""
        offered = chain.from_iterable(ranking.scores for ranking in rankings)
        if doubted := self._vocabulary.seen_once(offered):
            slips = [w for w, its in self._rank(doubted).items() if its.peak > its.unchanged]
            for ranking in rankings:
                for slip in ranking.scores.keys() & slips:
                    del ranking.scores[slip]


def _split_in_query(affinity: float, is_seen: bool) -> float:
    unseen = weights.QUERY_UNSEEN_SPLIT * (not is_seen)
    return weights.QUERY_SPLIT + weights.CONTEXT * affinity + unseen


def _offer(ranking: Ranking, candidate: str, score: float) -> None:
    ranking.scores[candidate] = max(score, ranking.scores.get(candidate, -math.inf))


def _stems(word: str) -> set[str]:
    """The words that have to be known for this one to be."""
    if "'" not in word:
        # Turkish `Işık` was stored as `işık`, since `I` lowers to `i` in other languages.
        return {re.sub("^ı", "i", unpointed(word))} - {word}
    # French drops the e of `jusque` and `lorsque` before a vowel.
    parts = re.sub(r"(?<=\wqu)'", "e'", word).split("'")
    long = {part for part in parts if len(part) > _LONGEST_CLITIC}
    return long or {max(reversed(parts), key=len)}
