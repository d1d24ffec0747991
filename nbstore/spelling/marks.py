"""Marks words as added or as banned. A word has at most one mark."""

from collections import Counter
from collections.abc import Collection

from nbstore.ingestion.writer import OpenModel
from nbstore.storage.word_counts import ADDED, BANNED
from nbstore.storage.word_queries import WordQueries
from nbstore.tally import Group, Tally


def set_mark(change: OpenModel, words: Collection[str], mark: Group | None) -> int:
    """Give the words this mark, or none. Gives how many of them that changed."""
    queries, tally = WordQueries(change.tx, change.model.id), Tally()
    for group in (ADDED, BANNED):
        stored = Counter(queries.words(group.section, words))
        wanted = int(group == mark)
        tally[group].update({w: wanted - stored[w] for w in words if stored[w] != wanted})
    change.apply(tally)
    return len(tally[ADDED].keys() | tally[BANNED].keys())
