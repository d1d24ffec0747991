"""Finds the places in a text that may be misspelt, and weighs their readings in context.

A place is an unknown word, a real word that gets typed for another, or two words that spell one.
Each has a `Ranking`, in which leaving it alone competes with every way to mend it.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count
from operator import add

from rapidfuzz.distance import OSA

from nbstore.parallel import chunked
from nbstore.spelling import weights
from nbstore.spelling.capitals import Capitals, NameEvidence, as_name, capitals_of
from nbstore.spelling.prose import Prose, Token
from nbstore.spelling.ranking import Ranker, Ranking
from nbstore.spelling.search import Search
from nbstore.spelling.vocabulary import Pair, StoredVocabulary
from nbstore.spelling.words import BREAK, LONGEST, batches

LEAST_DOUBT = 0.5
"""What is not an unknown word is let be, whatever the threshold, unless it is likelier wrong."""

LEAST_CONFUSION = 0.9
"""The same, for one real word in place of another. Two neighbours say little of a sentence."""

LEAST_CONTRACTION = 0.95
"""The same, for `it's` in place of `its`. A contraction borrows the pairs of its two words, which
overstate its case: `because it` is common whatever follows."""

_CONTENDERS = 12
_HOPELESS = 8.0
"""No neighbours make up for so great a lead of a word's being right."""

_MOST_RECURRENCES = 4
"""A writer may misspell a word every time."""

_ONLY_LETTERS = bytes(n if chr(n).isalpha() or chr(n) == "'" else ord(" ") for n in range(256))
_HIDDEN_NEIGHBOUR = re.compile(r"\s++[\W\d]")
"""Code, a number or a quotation follows, so the context is not what it seems."""

_FUNCTION_WORD = 0.001
"""The share of a text that a word such as `some`, `out` or `my` has."""

_DETERMINERS = frozenset(["a", "an", "the", "my", "your", "his", "its", "our", "their"])
_REST_OF_TERM = re.compile(r"^[\w\-‐‑]*")
_SURE_JOIN = 0.7
_AS_NAMES = (Capitals.AMID, Capitals.HEADING)
_TEXTS_AT_ONCE = 10_000
_CHARACTERS_AT_ONCE = 2_000_000

Window = tuple[str, str, str]
"""The word before, what was typed, and the word after. A BREAK stands for no word."""


@dataclass(slots=True)
class Doubt:
    start: int
    end: int
    typed: str
    ranking: Ranking
    is_unknown: bool = False
    """Whether nothing vouches for it: no list, no count, and no capital that marks a name."""


class _Text:
    def __init__(self, words: Prose | Search) -> None:
        self.source, self.stream, self.token = words.source, words.stream, words.token
        self.counts = Counter(words.stream)
        self.doubts: list[Doubt] = []

    @cached_property
    def joined(self) -> list[str]:
        """Each word run together with the next."""
        return list(map(add, self.stream, self.stream[1:]))

    def has_in_code(self, word: str) -> bool:
        """Whether it is also found outside the prose, as jargon is and a typo is not."""
        return self._runs_of_letters[word.encode()] > self.counts[word]

    @cached_property
    def _runs_of_letters(self) -> Counter[bytes]:
        return Counter(
            self.source.encode("ascii", "replace").lower().translate(_ONLY_LETTERS).split()
        )

    def window(self, index: int, width: int = 1) -> Window:
        before = self.stream[index - 1] if index else BREAK
        after = self.stream[index + width] if index + width < len(self.stream) else BREAK
        return before, " ".join(self.stream[index : index + width]), after


class Proofreader:
    """Each different word is ranked once, and so is each different window around one."""

    def __init__(
        self,
        vocabulary: StoredVocabulary,
        *,
        accepted: Collection[str] = (),
        query: bool = False,
        context: bool = True,
        every_unknown: bool = False,
        top: int = 1,
    ) -> None:
        self._vocabulary = vocabulary
        self._model = vocabulary.settings.model
        self._ranker = Ranker(vocabulary, query=query)
        self._accepted = accepted
        self._query = query
        self._context = context
        self._context_weight = weights.QUERY_CONTEXT if query else weights.CONTEXT
        self._every_unknown = every_unknown
        self._top = max(top, _CONTENDERS)
        self._alone: dict[str, Ranking] = {}
        # Only the English list's pairs are many enough to tell against a real word of prose.
        self._doubts_real_words = context and (query or vocabulary.has_listed_pairs)

    def doubts(self, sources: Iterable[str]) -> Iterator[list[Doubt]]:
        """Those of each text, in order. None overlaps another."""
        for group in chunked(sources, _TEXTS_AT_ONCE, len, _CHARACTERS_AT_ONCE):
            texts = [_Text(Search(each) if self._query else Prose(each)) for each in group]
            words = set[str]().union(*(text.counts for text in texts)) - {BREAK}
            unknown = self._ranker.unknown(words, self._accepted)
            doubtful = unknown | self._vocabulary.seen_once(words).difference(self._accepted)
            self._doubt_words(texts, {word for word in doubtful if len(word) > 1}, unknown)
            if self._doubts_real_words and not self._query:
                self._doubt_real_words(texts, words - doubtful)
            if self._model.missing_space is not None:
                self._doubt_spaces(texts, doubtful)
            yield from (_without_overlaps(text.doubts) for text in texts)

    # A word that is unknown, rare or seen only once

    def _doubt_words(self, texts: list[_Text], doubtful: set[str], unknown: set[str]) -> None:
        allowed = doubtful - self._vocabulary.banned(doubtful)
        spared = self._vocabulary.rare([*allowed, *map(as_name, allowed)])
        found = [(text, *each) for text in texts for each in self._suspects(text, doubtful, spared)]
        self._rank_alone({token.word for _, token, _ in found})
        if not self._every_unknown:
            words = {token.word for _, token, _ in found}
            hopeful = {word for word in words if not _is_hopeless(self._alone[word])}
            found = [each for each in found if each[1].word in hopeful]
        windows = [text.window(token.index) for text, token, _ in found]
        rankings = self._in_context(windows, self._alone, self._context_weight)
        capitalised = [
            (token, rankings[window])
            for (_, token, capitals), window in zip(found, windows, strict=True)
            if capitals is not Capitals.NONE
        ]
        names = NameEvidence(self._vocabulary, capitalised, context=self._context)

        for (text, token, capitals), window in zip(found, windows, strict=True):
            # Without a list, the lexicon has itself been made of what recurs in such texts.
            times = text.counts[token.word] if self._vocabulary.has_list else 1
            unchanged = (
                rankings[window].unchanged
                + weights.SET_APART * _is_set_apart(token)
                + weights.RECURS * math.log(min(times, _MOST_RECURRENCES))
                + weights.IN_CODE * (not self._query and text.has_in_code(token.word))
            )
            ranking = Ranking(token.word, rankings[window].scores, unchanged)
            is_unknown = token.word in unknown and token.word not in spared
            if capitals is not Capitals.NONE:
                is_listed = as_name(token.word) in spared
                ranking = names.weighed(ranking, token, capitals, is_listed=is_listed)
                is_unknown &= capitals not in _AS_NAMES and not is_listed
                # An error model that lets no unlisted word be right would change every name.
                is_protected = capitals in _AS_NAMES and unchanged == -math.inf
                if is_protected or ranking.is_capitalised_candidate(token.text):
                    continue
            if is_unknown or ranking.probability_wrong() >= LEAST_DOUBT:
                text.doubts.append(Doubt(token.start, token.end, token.text, ranking, is_unknown))

    def _suspects(
        self, text: _Text, doubtful: set[str], spared: Collection[str]
    ) -> Iterator[tuple[Token, Capitals]]:
        """Where the doubtful words stand, unless their capitals clear them."""
        tokens = [text.token(index) for index in _places(text.stream, doubtful)]
        if self._query:
            # `wh-1000xm4` is right if the catalogue has it without its hyphen.
            terms = {each.index: _unhyphenated(each) for each in tokens if each.hyphenated}
            known = self._vocabulary.known(terms.values())
            yield from ((t, Capitals.NONE) for t in tokens if terms.get(t.index) not in known)
            return
        cases = [(token, capitals_of(token)) for token in tokens]
        # A word that is a name in mid-sentence is one wherever its text capitalises it.
        amid = {as_name(token.word) for token, case in cases if case is Capitals.AMID}
        for token, case in cases:
            if case in (Capitals.OPENING, Capitals.HEADING) and as_name(token.word) in amid:
                case = Capitals.AMID
            # A lexicon with no list lacks too many words to find fault with a name.
            is_name = case in _AS_NAMES and not self._vocabulary.has_list
            is_listed_name = case is Capitals.AMID and as_name(token.word) in spared
            if not (case is Capitals.MARKED or is_name or is_listed_name):
                yield token, case

    def _rank_alone(self, words: set[str]) -> None:
        for batch in batches(words - self._alone.keys()):
            for word, ranking in self._ranker.rank(batch).items():
                scores = {best: ranking.scores[best] for best in ranking.best(self._top)}
                self._alone[word] = Ranking(word, scores, ranking.unchanged)

    # A real word that gets typed for another

    def _doubt_real_words(self, texts: list[_Text], known: set[str]) -> None:
        confusions = self._model.confusions
        typed = known.intersection(confusions).difference(self._accepted)
        probabilities = self._vocabulary.probabilities(
            chain(typed, *map(confusions.__getitem__, typed))
        )
        priors = {w: weights.REAL_WORD_PRIOR * math.log(p) for w, p in probabilities.items()}
        alone = {
            word: Ranking(
                word,
                {each: priors[each] + s for each, s in confusions[word].items() if each in priors},
                priors[word],
            )
            for word in typed & priors.keys()
        }
        places = [(text, index) for text in texts for index in _places(text.stream, alone)]
        # After `the` or `his` comes a noun, such as `cant` or `wont`, and never a contraction.
        nouns = {word for word in alone if all("'" in each for each in alone[word].scores)}
        places = [
            (text, index)
            for text, index in places
            if text.stream[index] not in nouns or text.window(index)[0] not in _DETERMINERS
        ]
        self._doubt_places(places, 1, alone, weights.REAL_WORD_CONTEXT)

    # Two words that spell one

    def _doubt_spaces(self, texts: list[_Text], doubtful: set[str]) -> None:
        whole = self._vocabulary.few_known(set[str]().union(*(text.joined for text in texts)))
        whole -= self._vocabulary.seen_once(whole)
        real, other = [], []
        for text in texts:
            # In a search box, the word that they spell may be misspelt as well.
            indexes = range(len(text.joined)) if self._query else _places(text.joined, whole)
            for index in indexes:
                pair = text.stream[index : index + 2]
                if not doubtful.isdisjoint(pair) and BREAK not in pair:
                    other.append((text, index))
                elif self._doubts_real_words and text.joined[index] in whole:
                    real.append((text, index))

        real = self._not_compounds(real)

        context = self._context_weight
        if self._query:
            prior, extra_space = self._model.prior_weight, weights.QUERY_EXTRA_SPACE
            self._rejoin(other, doubtful, prior, context, extra_space)
            self._rejoin(real, doubtful, prior, context, weights.QUERY_REAL_WORD_EXTRA_SPACE)
        else:
            self._rejoin(other, doubtful, self._model.prior_weight, context, weights.EXTRA_SPACE)
            prior, context = weights.JOINED_PRIOR, weights.JOINED_CONTEXT
            self._rejoin(real, doubtful, prior, context, weights.REAL_WORD_EXTRA_SPACE)

    def _not_compounds(self, places: list[tuple[_Text, int]]) -> list[tuple[_Text, int]]:
        """`with out` is an error, but `saw mill` a matter of style, and `a n` often a symbol."""
        pairs = [text.stream[index : index + 2] for text, index in places]
        probabilities = self._vocabulary.probabilities(chain.from_iterable(pairs))
        common = {word for word, p in probabilities.items() if self._query or p >= _FUNCTION_WORD}
        return [
            place
            for place, pair in zip(places, pairs, strict=True)
            if min(map(len, pair)) > 1 and not common.isdisjoint(pair)
        ]

    def _rejoin(
        self,
        places: list[tuple[_Text, int]],
        doubtful: set[str],
        prior_weight: float,
        context_weight: float,
        extra_space: float,
    ) -> None:
        """The one word competes with the best reading of each of the two."""
        pairs = {(text.stream[index], text.stream[index + 1]) for text, index in places}
        parts, wholes = set(chain.from_iterable(pairs)), set(map("".join, pairs))
        probabilities = self._vocabulary.probabilities((parts - doubtful) | wholes)
        priors = {word: prior_weight * math.log(p) for word, p in probabilities.items()}
        self._rank_alone((parts & doubtful) | (wholes - priors.keys()))
        apart = priors | {word: self._alone[word].peak for word in parts & doubtful}

        def together(one: str, two: str) -> dict[str, float]:
            if (word := one + two) in priors:
                return {word: priors[word] + extra_space}
            return {
                each: score + weights.QUERY_EXTRA_SPACE_WITH_TYPO
                for each, score in self._alone[word].scores.items()
                if each.isalpha() and min(len(one), len(two)) > 1 and OSA.distance(each, word) == 1
            }

        alone = {
            f"{one} {two}": Ranking(
                f"{one} {two}",
                together(one, two),
                apart[one]
                + apart[two]
                + context_weight * affinity
                + weights.QUERY_SEEN_APART * (is_seen and self._query),
            )
            for (one, two), (affinity, is_seen) in self._vocabulary.affinities(pairs).items()
            if one in apart and two in apart
        }
        self._doubt_places(places, 2, alone, context_weight)

    # Neighbours

    def _doubt_places(
        self,
        places: list[tuple[_Text, int]],
        width: int,
        alone: Mapping[str, Ranking],
        context_weight: float,
    ) -> None:
        """Doubt the plain words that are likelier wrong than right between their neighbours."""
        windows = [text.window(index, width) for text, index in places]
        wanted = {window for window in windows if window[1] in alone}
        rankings = self._in_context(wanted, alone, context_weight, as_typed=True)
        wrong = {key for key, its in rankings.items() if _is_decisive(its)}
        for (text, index), window in zip(places, windows, strict=True):
            if window in wrong:
                first, last = text.token(index), text.token(index + width - 1)
                typed = text.source[first.start : last.end]
                if self._is_plain(first, last) and len(typed) == len(window[1]):
                    text.doubts.append(Doubt(first.start, last.end, typed, rankings[window]))

    def _is_plain(self, first: Token, last: Token) -> bool:
        """Whether nothing in how the words are written speaks for leaving them."""
        if first.hyphenated or last.hyphenated:
            return False
        return self._query or (
            not _HIDDEN_NEIGHBOUR.match(last.plain, last.end)
            and capitals_of(first) in (Capitals.NONE, Capitals.OPENING)
            and (
                last.index == first.index
                or (last.text.islower() and first.source[first.end] == " ")
            )
        )

    def _in_context(
        self,
        windows: Iterable[Window],
        alone: Mapping[str, Ranking],
        weight: float,
        *,
        as_typed: bool = False,
    ) -> dict[Window, Ranking]:
        """Add to each reading how well it goes with its neighbours; to what was typed, if asked."""
        if not self._context:
            return {window: alone[window[1]] for window in windows}
        links = {
            (before, typed, after): {
                reading: _links(before, reading, after)
                for reading in chain(alone[typed].scores, [typed] * as_typed)
            }
            for before, typed, after in set(windows)
        }
        asked = {pair for own in links.values() for pairs in own.values() for pair in pairs}
        affinities = self._vocabulary.affinities(asked)
        rankings = {}
        for window, own in links.items():
            typed = window[1]
            fit = {each: weight * sum([affinities[p][0] for p in own[each]]) for each in own}
            scores = {each: score + fit[each] for each, score in alone[typed].scores.items()}
            rankings[window] = Ranking(typed, scores, alone[typed].unchanged + fit.get(typed, 0))
        return rankings


def _places(stream: Sequence[str], wanted: Collection[str]) -> Iterator[int]:
    return compress(count(), map(wanted.__contains__, stream))


def _links(before: str, reading: str, after: str) -> list[Pair]:
    links = [] if before == BREAK else [(before, reading.partition(" ")[0])]
    return links if after == BREAK else [*links, (reading.rpartition(" ")[2], after)]


def _is_decisive(ranking: Ranking) -> bool:
    if " " in ranking.word:  # joining changes no letter, so being wrong about it costs less
        return ranking.probability_wrong() >= LEAST_DOUBT
    is_contraction = "'" in "".join(ranking.best(1))
    return ranking.probability_wrong() >= (LEAST_CONTRACTION if is_contraction else LEAST_CONFUSION)


def _is_hopeless(ranking: Ranking) -> bool:
    return ranking.unchanged - _HOPELESS > max(ranking.scores.values(), default=-math.inf)


def _unhyphenated(token: Token) -> str:
    """The whole term that a token is a part of, without its hyphens."""
    before = token.source[max(0, token.start - LONGEST) : token.start][::-1]
    after = token.source[token.end : token.end + LONGEST]
    head, tail = (_REST_OF_TERM.findall(side)[0] for side in (before, after))
    return "".join(filter(str.isalnum, head[::-1] + token.word + tail)).lower()


def _is_set_apart(token: Token) -> bool:
    """A part of a compound, or a lone word in emphasis, is often a term or a parameter's name."""
    around = token.plain[token.start - 1 : token.start] + token.plain[token.end : token.end + 1]
    return token.hyphenated or around == "**"


def _without_overlaps(doubts: list[Doubt]) -> list[Doubt]:
    """Two words that surely spell one have beaten each alone. Of two such, the surer stays."""

    def claim(doubt: Doubt) -> float:
        return doubt.ranking.probability_wrong() if " " in doubt.ranking.word else _SURE_JOIN

    kept: list[Doubt] = []
    for doubt in sorted(doubts, key=lambda each: (each.start, -each.end)):
        if not kept or kept[-1].end <= doubt.start:
            kept.append(doubt)
        elif claim(doubt) > claim(kept[-1]):
            kept[-1] = doubt
    return kept
