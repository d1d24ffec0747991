"""The built-in error models."""

from collections.abc import Mapping, Sequence

from nbstore.plugin import ErrorModel, hookimpl
from nbstore.plugin.spelling import Edit, Vocabulary
from nbstore_plugins.edit_costs import learned_costs, set_cost

Candidates = Mapping[str, Sequence[str]]
Likelihoods = dict[str, list[float]]


class Distance(ErrorModel):
    """Norvig's rule: the nearest words, and the most frequent of those."""

    name = "distance"
    nearest_wins = True

    _EDIT = -100.0
    """No ratio of two 64-bit counts makes up for it."""

    def log_likelihoods(self, candidates: Candidates, vocabulary: Vocabulary) -> Likelihoods:
        from rapidfuzz.distance.DamerauLevenshtein import distance

        return {
            typed: [self._EDIT * distance(typed, candidate) for candidate in its_candidates]
            for typed, its_candidates in candidates.items()
        }


class Typo(ErrorModel):
    """Gives each edit a cost, which learned typos refine, and ranks all candidates together."""

    name = "typo"
    generators = ("wide", "phonetic")

    # Fitted by logistic regression on Birkbeck misspellings mixed with random single edits.
    # The weights are below 1 because the edits in one word are far from independent.
    prior_weight = 0.55
    _EDIT_WEIGHT = 0.6
    _SAME_SOUND = 1.4

    missing_space = -2.0

    def log_likelihoods(self, candidates: Candidates, vocabulary: Vocabulary) -> Likelihoods:
        align = vocabulary.align
        alignments = {
            typed: [align(candidate, typed) for candidate in its_candidates]
            for typed, its_candidates in candidates.items()
        }
        costs: dict[Edit, float] = vocabulary.memo
        new = {e for each in alignments.values() for edits in each for e in edits if e not in costs}
        if vocabulary.has_typos:
            costs.update(learned_costs(new, vocabulary))
        else:
            costs.update(zip(new, map(set_cost, new), strict=True))
        alike = vocabulary.sounding_like(candidates)
        return {
            typed: [
                self._SAME_SOUND * (candidate in alike[typed])
                - self._EDIT_WEIGHT * sum(map(costs.__getitem__, edits))
                for candidate, edits in zip(its_candidates, alignments[typed], strict=True)
            ]
            for typed, its_candidates in candidates.items()
        }

    def unlisted(self, word: str) -> float:
        return -11.0


@hookimpl
def nbstore_error_models() -> list[ErrorModel]:
    return [Distance(), Typo()]
