"""Lets the words on either side of a misspelling choose among its candidates."""

import math
from collections.abc import Iterator, Sequence

from nbstore.spelling.prose import Token
from nbstore.spelling.ranking import Ranking
from nbstore.spelling.vocabulary import Snapshot, lift

WEIGHT = 0.8
"""The power to which a pair's lift is raised."""

_CONTENDERS = 12


def with_context(
    tokens: Sequence[Token], rankings: dict[str, Ranking], snapshot: Snapshot
) -> list[Ranking]:
    """A ranking for each token, from that of its word alone."""
    contenders = {word: ranking.best(_CONTENDERS) for word, ranking in rankings.items()}
    # Each entry: the token's number, a candidate, its word that touches a neighbour, and so on.
    links = [
        (number, candidate, *link)
        for number, token in enumerate(tokens)
        for candidate in contenders[token.word]
        for link in _links(token, candidate)
    ]
    probabilities = snapshot.probabilities(word for _, _, word, _, _ in links)
    counts = snapshot.counts(neighbour for *_, neighbour, _ in links)
    pairs = snapshot.pair_counts(pair for *_, pair in links)

    scores = [dict(rankings[token.word].scores) for token in tokens]
    for number, candidate, word, neighbour, pair in links:
        expected = counts.get(neighbour, 0) * probabilities[word]
        scores[number][candidate] += WEIGHT * math.log(lift(pairs.get(pair, 0), expected))
    return [
        Ranking(token.word, its_scores, rankings[token.word].unlisted)
        for token, its_scores in zip(tokens, scores, strict=True)
    ]


def _links(token: Token, candidate: str) -> Iterator[tuple[str, str, str]]:
    """The candidate's word, its neighbour and their pair. A candidate may be two words."""
    parts = candidate.split(" ")
    if token.before:
        yield parts[0], token.before, f"{token.before} {parts[0]}"
    if token.after:
        yield parts[-1], token.after, f"{parts[-1]} {token.after}"
