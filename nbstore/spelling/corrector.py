"""Answers `suggest`, `check`, `correct` and `evaluate` from one snapshot of a lexicon."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

from nbstore.errors import InputError
from nbstore.spelling.carelessness import weigh
from nbstore.spelling.doubts import Doubt, Kind, Proofreader, Reading
from nbstore.spelling.markup import spliced
from nbstore.spelling.ranking import Ranker
from nbstore.spelling.results import (
    Accuracy,
    Change,
    Correction,
    Misspelling,
    Suggestion,
    Suggestions,
)
from nbstore.spelling.vocabulary import StoredVocabulary
from nbstore.spelling.words import batches, fold, is_word

_PROBABLE = 0.8
"""How sure `check` has to be that a word is wrong, where no one suggestion is sure enough."""

_LEAST_DOUBT = 0.5
"""What is not an unknown word is let be, whatever the threshold, unless it is likelier wrong."""

_LEAST_CONFUSION = 0.9
"""The same, for one real word in place of another. Two neighbours say little of a sentence."""

_LEAST_BY_WORD = {"its": 0.95, "id": 0.95}
"""`it's` and `I'd` borrow the pairs of `it` and `I`, which are common whatever follows."""

_SURE_JOIN = 0.7
_UNKNOWN = (Kind.UNKNOWN, Kind.NAMELIKE)

_LINE_END = re.compile(r"\r\n?|\n")


def suggest(vocabulary: StoredVocabulary, given: Sequence[str], top: int) -> list[Suggestions]:
    return [answer for batch in batches(given) for answer in _suggest(vocabulary, batch, top)]


def _suggest(vocabulary: StoredVocabulary, given: Sequence[str], top: int) -> Iterator[Suggestions]:
    ranker = Ranker(vocabulary)
    words = {text: fold(text.strip()) for text in given}
    usable = set(filter(is_word, words.values()))
    unknown = ranker.unknown(usable)
    rankings = ranker.rank(unknown | vocabulary.seen_once(usable), best_only=top == 1)
    rare = vocabulary.rare(unknown)
    for text in given:
        word, typed = words[text], text.strip()
        ranking = rankings.get(word)
        found = ranking.suggestions(top, like=typed) if ranking else []
        is_sure = bool(found) and found[0].probability >= vocabulary.settings.threshold
        if word not in usable:
            yield Suggestions(text, "skipped", [])
        elif (
            not ranking
            or ranking.is_capitalised_candidate(typed)
            or not (is_sure or word in unknown)
        ):
            yield Suggestions(text, "known", [Suggestion(typed, 1.0, 0)])
        elif is_sure:
            yield Suggestions(text, "corrected", found)
        else:
            is_rare = word in rare and ranking.unchanged > -math.inf
            yield Suggestions(text, "rare" if is_rare else "unknown", found)


def correct(
    vocabulary: StoredVocabulary,
    texts: Sequence[str],
    threshold: float | None,
    *,
    query: bool,
    context: bool,
) -> list[Correction]:
    if threshold is None:
        threshold = vocabulary.settings.threshold
    readings = Proofreader(vocabulary, query=query, context=context).read(texts)
    if not query:
        readings = weigh(readings, together=False, is_english=vocabulary.has_listed_pairs)
    corrections = []
    for text, doubts in zip(texts, map(_standing, readings), strict=True):
        is_curly = _has_curly_apostrophes(text)
        changes = [change for doubt in doubts if (change := _change(doubt, threshold, is_curly))]
        edits = ((change.start, change.end, change.replacement) for change in changes)
        corrections.append(Correction(spliced(text, edits), changes))
    return corrections


def check(
    vocabulary: StoredVocabulary,
    texts: Sequence[str],
    accepted: Collection[str],
    top: int,
    *,
    strict: bool,
) -> list[list[Misspelling]]:
    readings = Proofreader(vocabulary, accepted=accepted, top=top).read(texts)
    readings = weigh(readings, together=True, is_english=vocabulary.has_listed_pairs)
    return [
        list(_misspellings(vocabulary, text, doubts, top, strict))
        for text, doubts in zip(texts, map(_standing, readings), strict=True)
    ]


def _standing(reading: Reading) -> list[Doubt]:
    """The doubts that count, in order. Of two that overlap, the surer stays."""

    def claim(doubt: Doubt) -> float:  # two words that surely spell one have beaten each alone
        return doubt.ranking.probability_wrong() if " " in doubt.ranking.word else _SURE_JOIN

    kept: list[Doubt] = []
    for doubt in sorted(filter(_is_serious, reading.doubts), key=lambda d: (d.start, -d.end)):
        if not kept or kept[-1].end <= doubt.start:
            kept.append(doubt)
        elif claim(doubt) > claim(kept[-1]):
            kept[-1] = doubt
    return kept


def _is_serious(doubt: Doubt) -> bool:
    # Joining changes no letter, so being wrong about it costs less.
    is_confusion = doubt.kind is Kind.REAL and " " not in doubt.ranking.word
    least = (
        _LEAST_BY_WORD.get(doubt.ranking.word, _LEAST_CONFUSION) if is_confusion else _LEAST_DOUBT
    )
    return doubt.kind in _UNKNOWN or doubt.ranking.probability_wrong() >= least


def _misspellings(
    vocabulary: StoredVocabulary, text: str, doubts: list[Doubt], top: int, strict: bool
) -> Iterator[Misspelling]:
    banned = vocabulary.banned(doubt.ranking.word for doubt in doubts)
    is_curly = _has_curly_apostrophes(text)
    line, line_start, position = 1, 0, 0
    for doubt in doubts:
        ranking = doubt.ranking
        change = _change(doubt, vocabulary.settings.threshold, is_curly)
        is_wrong = ranking.probability_wrong() >= _PROBABLE or ranking.word in banned
        probable = is_wrong or bool(change)
        if probable or (strict and doubt.kind in _UNKNOWN):
            for line_end in _LINE_END.finditer(text, position, doubt.start):
                line, line_start = line + 1, line_end.end()
            position = doubt.start
            yield Misspelling(
                doubt.typed,
                doubt.start,
                doubt.end,
                line,
                column=position - line_start + 1,
                suggestions=ranking.suggestions(top, like=doubt.typed),
                probable=probable,
                replacement=change.replacement if change else None,
            )


def evaluate(vocabulary: StoredVocabulary, pairs: Sequence[tuple[str, str]]) -> Accuracy:
    if not pairs:
        raise InputError("There are no pairs to evaluate; give at least one.")
    rights = [fold(right) for _, right in pairs]
    unknown = Ranker(vocabulary).unknown(rights)
    first = among_five = 0
    answers = suggest(vocabulary, [wrong for wrong, _ in pairs], 5)
    for answer, right in zip(answers, rights, strict=True):
        offered = [fold(suggestion.word) for suggestion in answer.suggestions]
        first += right in offered[:1]
        among_five += right in offered
    unlisted = sum(right in unknown for right in rights)
    return Accuracy(len(pairs), first / len(pairs), among_five / len(pairs), unlisted)


def _has_curly_apostrophes(text: str) -> bool:
    return text.count("’") > text.count("'")


def _change(doubt: Doubt, threshold: float, is_curly: bool) -> Change | None:
    for best in doubt.ranking.suggestions(1, like=doubt.typed):
        # A word of which no letter stays is most likely in another alphabet.
        is_alike = doubt.kind is Kind.REAL or best.distance < len(doubt.ranking.word)
        if best.probability >= threshold and is_alike:
            word = best.word.replace("'", "’") if is_curly else best.word
            return Change(doubt.start, doubt.end, doubt.typed, word, best.probability)
    return None
