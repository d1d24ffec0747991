"""The built-in error models."""

import re
from collections.abc import Collection

from nbstore.plugin import ErrorModel, hookimpl
from nbstore.plugin.spelling import Edit, Scores, Vocabulary
from nbstore_plugins.edit_costs import learned_costs, set_cost, unaccented

_DERIVED = re.compile(r"(?:un|re|pre|de|non|sub)(.{5,})|(.{3,}[^s])s")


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
    missing_space = -2.5

    # Fitted on Birkbeck misspellings, alone and set in running text, and on random single edits.
    # The first two are below 1 because the evidence in one word is far from independent.
    prior_weight = 0.56
    _EDIT_WEIGHT = 0.53
    _SAME_SOUND = 0.4
    _SOUND_EDIT = -1.0
    _STRAY_LETTER = -0.7

    # Aligning takes most of the time, so a rough score picks the candidates that are worth it.
    _SHORTLIST = 10
    _MARGIN = 6.0
    _ROUGH_SAME_SOUND = 2.6
    _ROUGH_EDIT = -2.3
    _DEAREST_EDIT = -5.0

    # Fitted to tell those misspellings from the unlisted words of software manuals.
    _UNLISTED = -5.5
    _KNOWN_STEM = 5.0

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
                    + self._SAME_SOUND * (word in alike[typed])
                    + self._SOUND_EDIT * distance(sound, vocabulary.sound(word))
                    + self._STRAY_LETTER * len(letters.difference(word))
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
            scores[word] = prior + self._DEAREST_EDIT * edits
            bonus = self._ROUGH_SAME_SOUND if word in alike else 0.0
            promise.append((prior + self._ROUGH_EDIT * edits + bonus, word))
        best = sorted(promise, reverse=True)[: self._SHORTLIST]
        return scores, [word for rough, word in best if rough > best[0][0] - self._MARGIN]

    def unlisted(self, words: Collection[str], vocabulary: Vocabulary) -> dict[str, float]:
        """The longer a word, the less likely it is to lie near a listed one by chance."""
        stems = {word: stem for word in words if (stem := _stem(word)) != word}
        known = vocabulary.known(stems.values())
        return {
            word: self._UNLISTED - len(word) + self._KNOWN_STEM * (stems.get(word) in known)
            for word in words
        }


def _stem(word: str) -> str:
    """No list has every regular form, such as `untrusted`, `executables` or `naïve`."""
    if match := _DERIVED.fullmatch(word):
        return match[1] or match[2]
    return word if word.isascii() else "".join(map(unaccented, word))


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
