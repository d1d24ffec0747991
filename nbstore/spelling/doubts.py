"""Finds the places in a text that may be misspelt, and weighs their readings in context.

A place is an unknown word, a real word that gets typed for another, or two words that spell one.
Each has a `Ranking`, in which leaving it alone competes with every way to mend it.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import chain, compress, count
from operator import add, attrgetter

from rapidfuzz.distance import OSA

from nbstore.parallel import chunked
from nbstore.spelling import foreign, weights
from nbstore.spelling.capitals import Capitals, NameEvidence, as_name, capitals_of
from nbstore.spelling.english import in_own_spelling, regional_spellings
from nbstore.spelling.prose import Prose, Token
from nbstore.spelling.ranking import Ranker, Ranking
from nbstore.spelling.search import Search
from nbstore.spelling.vocabulary import Pair, StoredVocabulary
from nbstore.spelling.words import BREAK, batches

SLIGHTEST_DOUBT = 0.15
"""No text is so careless as to make up for less."""

_CONTENDERS = 12

_SHORT_WORD = 4
"""Of the rare words, only the rarest and shortest get typed by chance, as `wos` does."""

_HOPELESS = 7.0
"""No neighbours make up for so great a lead of another reading."""

_MOST_RECURRENCES = 4
"""A writer may misspell a word every time."""

_ONLY_LETTERS = bytes(n if chr(n).isalpha() or chr(n) == "'" else ord(" ") for n in range(256))
_HIDDEN_NEIGHBOUR = re.compile(r"\s++[\W\d_]")
"""Code, a number or a quotation follows, so the context is not what it seems."""

_FUNCTION_WORD = 0.001
"""The share of a text that a word such as `some`, `out` or `my` has."""

_USUAL_WORD = 1e-7
"""A rarer one, such as `struct`, is seldom a half of another word by chance."""

_LIGATURES = frozenset(["ff", "fi", "fl", "ffi", "ffl"])
"""Text copied from a PDF may have spaces around these, as in `veri fi cation`."""

_DETERMINERS = frozenset(["a", "an", "the", "my", "your", "his", "its", "our", "their"])

_FOR_INFINITIVES = ("of", "chose")
_MODALS = frozenset(["to", "can", "could", "will", "would", "should", "may", "might", "must"])
"""Only after these do `of` and `chose` stand for `have` and `choose`."""

_AS_NAMES = (Capitals.AMID, Capitals.HEADING)
_TEXTS_AT_ONCE = 10_000
_CHARACTERS_AT_ONCE = 2_000_000

Window = tuple[str, str, str]
"""The word before, what was typed, and the word after. A BREAK stands for no word."""


class Kind(Enum):
    UNKNOWN = auto()
    """Nothing vouches for it: no list, no count, and no capital that marks a name."""
    NAMELIKE = auto()
    """Unknown, but in capitals as an acronym is, or in the list as a name."""
    SPARED = auto()
    """A rare word, a name, a word that was seen once, or two pieces of a word."""
    REAL = auto()
    """One known word, or two."""


@dataclass(slots=True)
class Doubt:
    start: int
    end: int
    typed: str
    ranking: Ranking
    kind: Kind
    index: int
    """Its place among the text's words."""
    recurs: float = 0.0
    """What its recurring in the text has added to the score of its being right."""


@dataclass(slots=True)
class Reading:
    """The doubts about one text, which may overlap, and how many words it has."""

    doubts: list[Doubt]
    words: int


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
        letters = self.source.encode("ascii", "replace").lower().translate(_ONLY_LETTERS)
        return Counter(letters.split())

    def window(self, index: int, width: int = 1) -> Window:
        before = self.stream[index - 1] if index else BREAK
        after = self.stream[index + width] if index + width < len(self.stream) else BREAK
        return before, " ".join(self.stream[index : index + width]), after


Places = list[tuple[_Text, int]]


class Proofreader:
    """Each different word is ranked once, and so is each different window around one."""

    def __init__(
        self,
        vocabulary: StoredVocabulary,
        *,
        accepted: Collection[str] = (),
        query: bool = False,
        context: bool = True,
        top: int = 1,
    ) -> None:
        self._vocabulary = vocabulary
        self._model = vocabulary.settings.model
        self._ranker = Ranker(vocabulary, query=query)
        self._accepted = accepted
        self._query = query
        self._context = context
        self._top = max(top, _CONTENDERS)
        # An editor asks about the same words after each keystroke.
        self._alone: dict[str, Ranking] = vocabulary.memo.setdefault((query, self._top), {})
        # Only the English list's pairs are many enough to tell against a real word of prose.
        self._doubts_real_words = context and (query or vocabulary.has_listed_pairs)

    def read(self, sources: Iterable[str]) -> Iterator[Reading]:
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
            if self._vocabulary.is_broad and not self._query:
                self._spare_foreign(texts, words, unknown)
            yield from (Reading(t.doubts, len(t.stream) - t.counts[BREAK]) for t in texts)

    def _spare_foreign(self, texts: list[_Text], words: set[str], unknown: set[str]) -> None:
        listed = foreign.listed_odds(self._vocabulary, words, unknown)
        for text in filter(attrgetter("doubts"), texts):
            unlisted = (each.ranking for each in text.doubts if each.kind is Kind.UNKNOWN)
            slips = {ranking.word: ranking.probability_wrong() for ranking in unlisted}
            is_foreign = foreign.passages(text.stream, listed, slips, self._vocabulary)
            for doubt in text.doubts:
                if is_foreign(doubt.index):
                    doubt.ranking = Ranking(doubt.ranking.word, {}, 0.0)

    # A word that is unknown, rare or seen only once

    def _doubt_words(self, texts: list[_Text], doubtful: set[str], unknown: set[str]) -> None:
        allowed = doubtful - self._vocabulary.banned(doubtful)
        spared = self._vocabulary.rare([*allowed, *map(as_name, allowed)])
        if not self._query:
            doubtful -= {w for w, grade in spared.items() if grade > 1 or len(w) > _SHORT_WORD}
        found = [(text, *each) for text in texts for each in self._suspects(text, doubtful, spared)]
        self._rank_alone({token.word for _, token, _ in found})
        windows = [text.window(token.index) for text, token, _ in found]
        rankings = self._in_context(windows, self._alone, weights.CONTEXT)
        capitalised = [
            (token, rankings[window])
            for (_, token, capitals), window in zip(found, windows, strict=True)
            if capitals is not Capitals.NONE
        ]
        names = NameEvidence(self._vocabulary, capitalised, context=self._context)
        may_respell = bool(found) and self._vocabulary.has_listed_pairs
        # Whoever has banned one spelling of a word has a rule of their own.
        respells = may_respell and not self._vocabulary.banned(chain(*regional_spellings()))

        for (text, token, capitals), window in zip(found, windows, strict=True):
            # Without a list, the lexicon has itself been made of what recurs in such texts.
            times = text.counts[token.word] if self._vocabulary.has_list else 1
            recurs = weights.RECURS * math.log(min(times, _MOST_RECURRENCES))
            unchanged = (
                rankings[window].unchanged
                + recurs
                + weights.SET_APART * _is_set_apart(token)
                + weights.IN_CODE * (not self._query and text.has_in_code(token.word))
            )
            scores = rankings[window].scores
            if respells:
                scores = in_own_spelling(scores, text.counts.keys())
            ranking = Ranking(token.word, scores, unchanged)
            is_unknown = token.word in unknown and token.word not in spared
            is_listed = as_name(token.word) in spared
            if capitals is not Capitals.NONE:
                ranking = names.weighed(ranking, token, capitals)
                is_unknown &= capitals not in _AS_NAMES and not is_listed
                # An error model that lets no unlisted word be right would change every name.
                is_protected = capitals in _AS_NAMES and unchanged == -math.inf
                if is_protected or ranking.is_capitalised_candidate(token.text):
                    continue
            if is_unknown or ranking.probability_wrong() >= SLIGHTEST_DOUBT:
                kind = Kind.NAMELIKE if is_listed or capitals is Capitals.ALL else Kind.UNKNOWN
                kind = kind if is_unknown else Kind.SPARED
                text.doubts.append(
                    Doubt(token.start, token.end, token.text, ranking, kind, token.index, recurs)
                )

    def _suspects(
        self, text: _Text, doubtful: set[str], spared: Collection[str]
    ) -> Iterator[tuple[Token, Capitals]]:
        """Where the doubtful words stand, unless their capitals clear them."""
        tokens = [text.token(index) for index in _places(text.stream, doubtful)]
        if self._query:
            # `wh-1000xm4` is right if the catalogue has it without its hyphen.
            known = self._vocabulary.known(each.term for each in tokens if each.hyphenated)
            yield from (
                (t, Capitals.NONE) for t in tokens if not t.hyphenated or t.term not in known
            )
            return
        whole = [each for each in tokens if _LIGATURES.isdisjoint(text.window(each.index))]
        cases = [(token, capitals_of(token)) for token in whole]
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
        nouns = {word for word in alone if all("'" in each for each in alone[word].scores)}
        places = [
            (text, index)
            for text in texts
            for index in _places(text.stream, alone)
            if text.stream[index] not in nouns or _may_be_contraction(text.window(index), known)
            if text.stream[index] not in _FOR_INFINITIVES or text.window(index)[0] in _MODALS
        ]
        self._doubt_places(places, 1, alone, weights.REAL_WORD_CONTEXT, Kind.REAL)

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

        pieces, words = weights.EXTRA_SPACE, weights.REAL_WORD_EXTRA_SPACE
        if self._query:
            pieces, words = weights.QUERY_EXTRA_SPACE, weights.QUERY_REAL_WORD_EXTRA_SPACE
        self._rejoin(other, doubtful, pieces, Kind.SPARED)
        self._rejoin(self._not_compounds(real), doubtful, words, Kind.REAL)

    def _not_compounds(self, places: Places) -> Places:
        """`with out` is an error, but `saw mill` a matter of style, and `am or` mere chance."""
        pairs = [text.stream[index : index + 2] for text, index in places]
        probabilities = self._vocabulary.probabilities(chain.from_iterable(pairs))

        def may_be_one(pair: list[str]) -> bool:
            rarer, commoner = sorted(probabilities.get(word, 0) for word in pair)
            is_usual = rarer >= _USUAL_WORD and commoner >= _FUNCTION_WORD
            is_likely = self._query or (is_usual and max(map(len, pair)) > 2)
            return is_likely and min(map(len, pair)) > 1

        return list(compress(places, map(may_be_one, pairs)))

    def _rejoin(self, places: Places, doubtful: set[str], extra_space: float, kind: Kind) -> None:
        """The one word competes with the best reading of each of the two."""
        barred = self._vocabulary.offensive({text.joined[index] for text, index in places})
        pairs = {text.window(i)[1:] for text, i in places if text.joined[i] not in barred}
        parts, wholes = set(chain.from_iterable(pairs)), set(map("".join, pairs))
        probabilities = self._vocabulary.probabilities((parts - doubtful) | wholes)
        priors = {word: self._ranker.prior(p) for word, p in probabilities.items()}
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
                apart[one] + apart[two] + weights.CONTEXT * affinity,
            )
            for (one, two), (affinity, _) in self._vocabulary.affinities(pairs).items()
            if one in apart and two in apart
        }
        self._doubt_places(places, 2, alone, weights.CONTEXT, kind)

    # Neighbours

    def _doubt_places(
        self, places: Places, width: int, alone: Mapping[str, Ranking], weight: float, kind: Kind
    ) -> None:
        """Doubt the plain words that may be wrong between their neighbours."""
        windows = [text.window(index, width) for text, index in places]
        wanted = {window for window in windows if window[1] in alone}
        rankings = self._in_context(wanted, alone, weight, as_typed=True)
        wrong = {key for key, its in rankings.items() if its.probability_wrong() >= SLIGHTEST_DOUBT}
        for (text, index), window in zip(places, windows, strict=True):
            if window in wrong:
                first, last = text.token(index), text.token(index + width - 1)
                typed = text.source[first.start : last.end]
                if self._is_plain(first, last) and len(typed) == len(window[1]):
                    text.doubts.append(
                        Doubt(first.start, last.end, typed, rankings[window], kind, index)
                    )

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
            (before, typed, after): [
                (reading, pair)
                for reading in alone[typed].within(_HOPELESS) + [typed] * as_typed
                for pair in _links(before, reading, after)
            ]
            for before, typed, after in set(windows)
        }
        affinities = self._vocabulary.affinities({p for own in links.values() for _, p in own})
        rankings = {}
        for window, own in links.items():
            typed = window[1]
            scores = alone[typed].scores | {typed: alone[typed].unchanged}
            for reading, pair in own:
                scores[reading] += weight * affinities[pair][0]
            rankings[window] = Ranking(typed, scores, scores.pop(typed))
        return rankings


def _places(stream: Sequence[str], wanted: Collection[str]) -> Iterator[int]:
    return compress(count(), map(wanted.__contains__, stream))


def _links(before: str, reading: str, after: str) -> list[Pair]:
    links = [] if before == BREAK else [(before, reading.partition(" ")[0])]
    return links if after == BREAK else [*links, (reading.rpartition(" ")[2], after)]


def _may_be_contraction(window: Window, known: set[str]) -> bool:
    """None follows `the`, and only the likes of `can't` end a phrase or come before jargon."""
    before, typed, after = window
    return before not in _DETERMINERS and (after in known or typed.endswith("nt"))


def _is_set_apart(token: Token) -> bool:
    """A part of a compound, or a lone word in emphasis, is often a term or a parameter's name."""
    around = token.plain[token.start - 1 : token.start] + token.plain[token.end : token.end + 1]
    return token.hyphenated or around == "**"
