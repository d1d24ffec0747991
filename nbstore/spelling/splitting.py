"""Finds the pairs of words that may have been typed with no space between them."""

from collections.abc import Collection, Iterator

from nbstore.spelling.vocabulary import Snapshot, lift

COMMON = 0.003
"""The share of a text that a word such as `the`, `of` or `with` has."""


def splits(words: Collection[str], snapshot: Snapshot) -> Iterator[tuple[str, str, float]]:
    """Each word with a pair that spells it, and P(pair).

    Most unlisted words that can be split are compounds, such as `runtime`. So a pair counts only
    if it has been seen, or if one half is a very common word.
    """
    cuts = [(word[:cut], word[cut:]) for word in words for cut in range(1, len(word))]
    # The longer half is seldom a word, which spares most look-ups of the shorter one.
    known = snapshot.probabilities(max(cut, key=len) for cut in cuts)
    cuts = [cut for cut in cuts if max(cut, key=len) in known]
    known |= snapshot.probabilities(half for cut in cuts for half in cut if half not in known)
    cuts = [(first, second) for first, second in cuts if first in known and second in known]
    seen = snapshot.pair_counts(map(" ".join, cuts))
    for first, second in cuts:
        pair, chance = f"{first} {second}", known[first] * known[second]
        if pair in seen or max(known[first], known[second]) >= COMMON:
            yield (
                first + second,
                pair,
                chance * lift(seen.get(pair, 0), chance * snapshot.own_words),
            )
