"""Estimates how careless a text is, and weighs the doubts about it by that.

An unknown word is nearly always a slip in a learner's essay, and nearly never in a manual. The
text's other unknown words say which it is. docs/spelling-method.md has the formulas.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from nbstore.spelling.doubts import Kind, Reading

_FITTED_RATE = 0.003
"""The slips per word at which the fitted scores hold as they are."""

_FITTED_RATE_OF_REAL_WORDS = 0.025
"""The same for real words, whose errors were learned from careless writing."""

_USUAL_RATE = 0.025
"""Of a text of which nothing is known. Whoever asks about a few words has doubts about them."""

_USUAL_WEIGHT = 50
"""The usual rate counts as this many words."""

_RUN_WEIGHT = 30_000
"""The rate of all the documents that are checked together counts as this many words of each."""

_HABITUAL_RATE = 0.015
_HIGHEST_RATE = 0.06
_ROUNDS = 8


def weigh(readings: Iterable[Reading], *, together: bool, is_english: bool) -> Iterator[Reading]:
    """Texts that come together are a project's documents, so each is much like the rest."""
    # Any other lexicon lacks so many right words that they would pass for carelessness.
    highest = _HIGHEST_RATE if is_english else _FITTED_RATE
    prior, weight = _USUAL_RATE, _USUAL_WEIGHT
    if together and len(readings := list(readings)) > 1:
        run = Reading([d for r in readings for d in r.doubts], sum(r.words for r in readings))
        slips = sum(_chances(run, prior, weight, highest)) + weight * prior
        prior, weight = slips / (run.words + weight), _RUN_WEIGHT
    for reading in readings:
        chances = _chances(reading, prior, weight, highest)
        slips, by_word = sum(chances), defaultdict[str, float](float)
        for doubt, chance in zip(reading.doubts, chances, strict=True):
            by_word[doubt.ranking.word] += chance
        for doubt in reading.doubts:
            others = slips - by_word[doubt.ranking.word]  # a word is no evidence against itself
            rate = min(highest, (others + weight * prior) / (reading.words - 1 + weight))
            # Careless writers repeat their slips, so with them a word gains less by recurring.
            habit = doubt.recurs * min(1, others / (reading.words + weight) / _HABITUAL_RATE)
            unchanged = doubt.ranking.unchanged - _log_odds(doubt.kind, rate) - habit * is_english
            doubt.ranking = replace(doubt.ranking, unchanged=unchanged)
        yield reading


def _chances(reading: Reading, prior: float, weight: float, highest: float) -> list[float]:
    """That each unknown word is a slip, at the rate of slips that these chances add up to."""
    chances = fitted = [
        doubt.ranking.probability_wrong() * (doubt.kind is Kind.UNKNOWN) for doubt in reading.doubts
    ]
    for _ in range(_ROUNDS):
        rate = min(highest, (sum(chances) + weight * prior) / (reading.words + weight))
        chances = [p * rate / (p * rate + (1 - p) * _FITTED_RATE) for p in fitted]
    return chances


def _log_odds(kind: Kind, rate: float) -> float:
    """What a rate of slips adds to the ln of the odds that a word is wrong."""
    if kind is Kind.REAL:
        return math.log(rate / _FITTED_RATE_OF_REAL_WORDS)
    # Careless writers use no fewer names and rare words than others do.
    return math.log((rate if kind is Kind.UNKNOWN else min(rate, _FITTED_RATE)) / _FITTED_RATE)
