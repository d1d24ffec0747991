"""Scores a lexicon's suggestions on misspellings whose right words are known."""

from collections.abc import Iterable

from nbstore.errors import InputError
from nbstore.spelling.corrector import Corrector
from nbstore.spelling.results import Accuracy
from nbstore.spelling.words import batched, fold


def accuracy(corrector: Corrector, pairs: Iterable[tuple[str, str]]) -> Accuracy:
    total = first = among_five = unlisted = 0
    for batch in batched(pairs):
        answers = corrector.suggest([wrong for wrong, _ in batch], top=5)
        rights = [fold(right) for _, right in batch]
        unknown = corrector.unknown(rights)
        for answer, right in zip(answers, rights, strict=True):
            offered = [fold(suggestion.word) for suggestion in answer.suggestions]
            total += 1
            first += right in offered[:1]
            among_five += right in offered
            unlisted += right in unknown
    if not total:
        raise InputError("There are no pairs to evaluate; give at least one.")
    return Accuracy(total, first / total, among_five / total, unlisted)
