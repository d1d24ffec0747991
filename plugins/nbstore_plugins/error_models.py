"""The built-in error models."""

import re
from collections.abc import Collection
from itertools import chain

from nbstore.plugin import Edit, ErrorModel, Scores, Vocabulary, hookimpl
from nbstore_plugins import typo_weights as weights
from nbstore_plugins.edit_costs import learned_costs, set_cost, unaccented

# English words that get typed for others, as `typed>meant`.
_NO_APOSTROPHE = "cant>can't hes>he's whats>what's wont>won't"
_NO_APOSTROPHE_COMMON = "id>i'd ill>i'll its>it's lets>let's"
_HOMOPHONES = """
    accept>except advice>advise affect>effect aloud>allowed bare>bear brake>break breath>breathe
    desert>dessert effect>affect except>accept hear>here here>hear hole>whole isle>aisle it's>its
    knew>new loose>lose loosing>losing new>knew peace>piece quiet>quite quite>quiet
    suppose>supposed than>then their>there their>they're then>than there>their there>they're
    they're>their threw>through to>too too>to waist>waste wander>wonder wandering>wondering
    weather>whether were>we're were>where where>were who's>whose whose>who's you're>your
    your>you're"""
_SLIPS = """
    an>and choose>chose chose>choose collage>college costumer>customer costumers>customers
    defiantly>definitely diner>dinner ever>every form>from fro>for from>form manger>manager
    mush>much of>have off>of out>our sill>still sing>sign them>then thing>think think>thing
    though>thought thought>though tow>two trough>through wit>with you>your"""

_PREFIXES = """
    anti auto bio co counter cross de dis extra hyper hypo inter intra macro meta micro mid mis mono
    multi nano neo non over peri poly post pre pseudo re semi sub super trans ultra under un"""
_IS_PREFIX = frozenset(_PREFIXES.split()).__contains__
_SUFFIX = re.compile("(?:able|ers?|ful|ish|isms?|ists?|i[sz](?:e[sd]?|ing|ation)|less|ness|wise)$")
_SHORTEST_PART = 4
_LONG_PART = 6

# The data for the fit has too few accents, so these are set.
_FOREIGN_ACCENTS = 6.0
_BORROWED = 4.0
_ONLY_ACCENTS_MISSING = 4.0


class Distance(ErrorModel):
    """Norvig's rule: the nearest words, and the most frequent of those."""

    name = "distance"
    nearest_wins = True

    _EDIT = -100.0
    """No ratio of two 64-bit counts makes up for it."""

    def scores(self, priors: Scores, vocabulary: Vocabulary) -> Scores:
        from rapidfuzz.distance.DamerauLevenshtein import distance

        return {
            typed: {word: prior + self._EDIT * distance(typed, word) for word, prior in own.items()}
            for typed, own in priors.items()
        }


class Typo(ErrorModel):
    """Gives each edit a cost, which learned typos refine, and ranks all candidates together."""

    name = "typo"
    generators = ("wide", "phonetic")

    _EDIT_WEIGHT = 0.5
    """The costs are fitted to this scale."""

    # Aligning takes most of the time, so a rough score picks the candidates that are worth it.
    _SHORTLIST = 10
    _MARGIN = 4.5
    _ROUGH_SAME_SOUND = 2.6
    _ROUGH_EDIT = -2.3

    def __init__(self) -> None:
        self.prior_weight = weights.PRIOR
        self.missing_space = weights.MISSING_SPACE
        self.confusions = _confusions()

    def scores(self, priors: Scores, vocabulary: Vocabulary) -> Scores:
        from rapidfuzz.distance.OSA import distance

        alike = vocabulary.sounding_like(priors)
        scores, aligned = {}, {}
        for typed, own in priors.items():
            scores[typed], shortlist = self._roughly(typed, own, alike[typed])
            aligned[typed] = {word: vocabulary.alignments(word, typed) for word in shortlist}
        every_way = (way for own in aligned.values() for ways in own.values() for way in ways)
        cost = _costs(set[Edit]().union(*every_way), vocabulary).__getitem__
        for typed, own_ways in aligned.items():
            sound, letters = vocabulary.sound(typed), set(typed)
            for word, ways in own_ways.items():
                scores[typed][word] = (
                    priors[typed][word]
                    - self._EDIT_WEIGHT * min([sum(map(cost, edits)) for edits in ways])
                    + weights.EDITED
                    + weights.FURTHER_EDIT * (len(ways[0]) - 1)
                    + weights.SOUND_EDIT * distance(sound, vocabulary.sound(word))
                    + weights.SAME_START * (word[:2] == typed[:2])
                    + weights.STRAY_LETTER * len(letters.difference(word))
                    + weights.UNTYPED_LETTER * len(set(word) - letters)
                    + _ONLY_ACCENTS_MISSING * (_unaccented(word) == typed)
                )
        return scores

    def _roughly(
        self, typed: str, priors: dict[str, float], alike: set[str]
    ) -> tuple[dict[str, float], list[str]]:
        """Give scores that will do for the unpromising candidates, and the promising ones."""
        from rapidfuzz.distance.OSA import distance

        scores, promise = {}, []
        for word, prior in priors.items():
            edits = distance(typed, word)
            scores[word] = prior + weights.UNPROMISING_EDIT * edits
            bonus = self._ROUGH_SAME_SOUND if word in alike else 0.0
            if not word.isascii():
                edits = min(edits, distance(typed, _unaccented(word)))
            promise.append((prior + self._ROUGH_EDIT * edits + bonus, word))
        best = sorted(promise, reverse=True)[: self._SHORTLIST]
        return scores, [word for rough, word in best if rough > best[0][0] - self._MARGIN]

    def unlisted(self, words: Collection[str], vocabulary: Vocabulary) -> dict[str, float]:
        """A word is likelier to be right if it looks like one, and is made of known parts."""
        codes = {word for word in words if not word.isalpha() and any(map(str.isdigit, word))}
        parts = {word: _parts(word) for word in words if word not in codes}
        asked = set(chain.from_iterable(parts.values()))
        known = vocabulary.known(asked)
        known.update(vocabulary.rare(asked - known))
        scores = {code: weights.CODE + weights.PER_CODE_CHARACTER * len(code) for code in codes}
        plain = {word: _unaccented(word) for word in parts}
        by_letters = vocabulary.letter_by_letter({*plain, *plain.values()})
        for word in parts:
            # Accents that the lexicon's words hardly have mark a name or a loan, not a slip.
            is_borrowed = by_letters[plain[word]] - by_letters[word] > _FOREIGN_ACCENTS
            scores[word] = (
                weights.UNLISTED
                + weights.LETTER_BY_LETTER * by_letters[plain[word] if is_borrowed else word]
                + _BORROWED * is_borrowed
                + weights.PER_LETTER * len(word)
                + weights.SHORT * (len(word) <= 3)
                + _made_of(word, known.intersection(parts[word]))
            )
        return scores


def _confusions() -> dict[str, dict[str, float]]:
    kinds = (
        (_NO_APOSTROPHE, weights.NO_APOSTROPHE),
        (_NO_APOSTROPHE_COMMON, weights.NO_APOSTROPHE_COMMON),
        (_HOMOPHONES, weights.HOMOPHONE),
        (_SLIPS, weights.SLIP),
    )
    confusions: dict[str, dict[str, float]] = {}
    for entries, score in kinds:
        for entry in entries.split():
            typed, meant = entry.split(">")
            confusions.setdefault(typed, {})[meant] = score
    return confusions


def _parts(word: str) -> list[str]:
    """The strings that would make it a regular form, if they were words."""
    parts = [word[:cut] for cut in range(_SHORTEST_PART, len(word) - 1)]
    parts += [word[-cut:] for cut in range(_SHORTEST_PART, len(word) - 1)]
    parts.append(word[:-1])  # however short, for a plural
    return parts if word.isascii() else [*parts, _unaccented(word)]


def _unaccented(word: str) -> str:
    return word if word.isascii() else "".join(map(unaccented, word))


def _made_of(word: str, known: set[str]) -> float:
    """No list has every regular form, such as `untrusted`, `executables` or `naïve`."""
    if not known:
        return 0.0
    heads = [word.removesuffix(part) for part in known if word.endswith(part)]
    by_length = weights.PER_LETTER_OF_PARTS * len(word)
    if prefixes := list(filter(_IS_PREFIX, map(_unaccented, heads))):
        return weights.PREFIXED + weights.PER_PREFIX_LETTER * max(map(len, prefixes)) + by_length
    is_plural = word.endswith("s") and word[:-1] in known and word[-2] != "s"
    if is_plural or any(len(part) == len(word) for part in known):  # the same, but for accents
        return weights.PLURAL + by_length
    if (suffix := _SUFFIX.search(word)) and word[: suffix.start()] in known:
        return weights.SUFFIXED + by_length
    if known.intersection(heads):
        return weights.COMPOUND + by_length
    return weights.LONG_PART * any(_LONG_PART <= len(part) < len(word) - 2 for part in known)


def _costs(edits: set[Edit], vocabulary: Vocabulary) -> dict[Edit, float]:
    costs: dict[Edit, float] = vocabulary.memo
    new = edits.difference(costs)
    if vocabulary.has_typos:
        costs.update(learned_costs(new, vocabulary))
    else:
        costs.update({edit: set_cost(edit) for edit in new})
    return costs


@hookimpl
def nbstore_error_models() -> list[ErrorModel]:
    return [Distance(), Typo()]
