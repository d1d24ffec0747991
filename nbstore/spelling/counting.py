"""Adds records to a lexicon's tally. Each function says how many records it could not use."""

from collections.abc import Sequence
from itertools import pairwise

from nbstore.records import TEXT, Record
from nbstore.spelling import lists
from nbstore.spelling.edits import keys_to_count
from nbstore.spelling.words import BREAK, word_stream
from nbstore.storage.word_counts import EDITS, PAIRS, WORDS
from nbstore.tally import Tally


def count_text(records: Sequence[Record], tally: Tally) -> int:
    """Count words, and pairs of them that neither punctuation nor a line end parts."""
    stream = word_stream("\n".join(text for record in records for text in record.values.values()))
    tally[WORDS].update(stream)
    del tally[WORDS][BREAK]
    tally[PAIRS].update(f"{one} {two}" for one, two in pairwise(stream) if one != BREAK != two)
    return 0


def count_frequencies(records: Sequence[Record], tally: Tally) -> int:
    entries = list(filter(None, (lists.frequency(record.values[TEXT]) for record in records)))
    for word, count in entries:
        if count:
            tally[WORDS][word] += count
    return len(records) - len(entries)


def count_typos(records: Sequence[Record], tally: Tally) -> int:
    pairs = list(filter(None, (lists.typo(record.values[TEXT]) for record in records)))
    for wrong, right in pairs:
        tally[EDITS].update(keys_to_count(right, wrong))
    return len(records) - len(pairs)
