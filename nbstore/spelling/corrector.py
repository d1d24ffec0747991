"""Answers queries from one snapshot of a lexicon."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from nbstore.spelling import names, prose
from nbstore.spelling.context import with_context
from nbstore.spelling.prose import Token
from nbstore.spelling.ranking import Ranker, Ranking
from nbstore.spelling.results import Change, Correction, Misspelling, Suggestion, Suggestions
from nbstore.spelling.vocabulary import Snapshot
from nbstore.spelling.words import batched, fold, is_word, unpointed

_COMPOUND = 1.5
"""How much likelier an unknown word is to be right, in ln, between hyphens or underscores."""

_LONGEST_CLITIC = 2
_APOSTROPHE_AND_LETTER = re.compile("'(.)")
_TOKENS_AT_ONCE = 100_000


class Corrector:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._ranker = Ranker(snapshot)

    def suggest(self, given: Sequence[str], top: int) -> list[Suggestions]:
        words = {text: fold(text.strip()) for text in given}
        usable = set(filter(is_word, words.values()))
        rankings = self._ranker.rank(self.unknown(usable), best_only=top == 1)
        threshold = self._snapshot.settings.threshold

        def answer(text: str, word: str) -> Suggestions:
            if word not in usable:
                return Suggestions(text, "skipped", [])
            if word not in rankings or rankings[word].is_capitalised_candidate(text.strip()):
                return Suggestions(text, "known", [Suggestion(text.strip(), 1.0, 0)])
            found = rankings[word].suggestions(top, like=text.strip())
            is_sure = found and found[0].probability >= threshold
            return Suggestions(text, "corrected" if is_sure else "unknown", found)

        return [answer(text, words[text]) for text in given]

    def check(self, text: str, accepted: Collection[str], top: int) -> list[Misspelling]:
        found = []
        line, line_start, position = 1, 0, 0
        suspects = self._suspects(prose.tokens(text), accepted, query=False)
        for token, ranking in self._rank(suspects, context=True, query=False):
            line += text.count("\n", position, token.start)
            line_start = max(line_start, text.rfind("\n", position, token.start) + 1)
            position = token.start
            column = position - line_start + 1
            suggestions = ranking.suggestions(top, like=token.text)
            found.append(Misspelling(token.text, position, token.end, line, column, suggestions))
        return found

    def correct(
        self, texts: Sequence[str], threshold: float | None, *, query: bool, context: bool
    ) -> list[Correction]:
        if threshold is None:
            threshold = self._snapshot.settings.threshold
        changes: dict[str, list[Change]] = {text: [] for text in texts}
        tokens = chain.from_iterable(map(prose.tokens, changes))
        suspects = (each for each in self._suspects(tokens, (), query) if "'" not in each.word)
        for token, ranking in self._rank(suspects, context, query):
            for best in ranking.suggestions(1, like=token.text):
                # A word of which no letter stays is most likely in another alphabet.
                is_related = best.distance < len(token.word)
                if best.probability >= threshold and is_related:
                    change = Change(token.start, token.end, token.text, best.word, best.probability)
                    changes[token.source].append(change)
        return [Correction(_applied(text, changes[text]), changes[text]) for text in texts]

    def unknown(self, words: Collection[str], accepted: Collection[str] = ()) -> set[str]:
        """`garden's` and `l'école` need not be listed: it is enough that their stems are."""
        unknown = {word for word in words if word not in accepted} - self._snapshot.known(words)
        stems = {word: its_own for word in unknown if (its_own := _stems(word))}
        if stems:
            known = self._snapshot.known(chain.from_iterable(stems.values())).union(accepted)
            derived = {word for word, its_own in stems.items() if its_own <= known}
            # `did'nt` has a known stem too, but its apostrophe is a letter early.
            moved = {word: _APOSTROPHE_AND_LETTER.sub(r"\1'", word) for word in derived}
            meant = self._snapshot.known(moved.values())
            derived = {word for word in derived if moved[word] not in meant}
            unknown -= derived - self._snapshot.banned(derived)
        return unknown

    def _suspects(
        self, tokens: Iterable[Token], accepted: Collection[str], query: bool
    ) -> list[Token]:
        found = []
        for batch in batched(tokens, _TOKENS_AT_ONCE):
            unknown = self.unknown({each.word for each in batch if len(each.word) > 1}, accepted)
            found += [token for token in batch if token.word in unknown]
        if query:  # where `gard*` asks for the words that start so
            return [token for token in found if not token.source.startswith("*", token.end)]
        return names.without_names(found)

    def _rank(
        self, suspects: Iterable[Token], context: bool, query: bool
    ) -> Iterator[tuple[Token, Ranking]]:
        for tokens in batched(suspects):
            alone = self._ranker.rank({token.word for token in tokens})
            if context and self._snapshot.has_pairs:
                rankings = with_context(tokens, alone, self._snapshot)
            else:
                rankings = [alone[token.word] for token in tokens]
            if not query:
                rankings = self._allowing_for_names(tokens, rankings)
            for token, ranking in zip(tokens, rankings, strict=True):
                if not ranking.is_capitalised_candidate(token.text):
                    yield token, ranking.doubted(_COMPOUND * _is_in_compound(token))

    def _allowing_for_names(self, tokens: list[Token], rankings: list[Ranking]) -> list[Ranking]:
        rivals = {
            number: best
            for number, token in enumerate(tokens)
            if token.text[0].isupper()
            for best in rankings[number].best(1)
        }
        probabilities = self._snapshot.probabilities(rivals.values())
        doubts = {
            number: names.doubt(tokens[number], rival, probabilities.get(rival, 0.0))
            for number, rival in rivals.items()
        }
        return [ranking.doubted(doubts.get(number, 0.0)) for number, ranking in enumerate(rankings)]


def _stems(word: str) -> set[str]:
    if "'" in word:
        return {part for part in word.split("'") if len(part) > _LONGEST_CLITIC}
    return {unpointed(word)} - {word}


def _is_in_compound(token: Token) -> bool:
    """A lone `__word__` may be strong, or some library's special name."""
    text = token.source
    is_dunder = text.endswith("__", 0, token.start) and text.startswith("__", token.end)
    return token.hyphenated or is_dunder


def _applied(text: str, changes: list[Change]) -> str:
    pieces: list[str] = []
    position = 0
    for change in changes:
        pieces += text[position : change.start], change.replacement
        position = change.end
    return "".join(pieces) + text[position:]
