"""The English list that ships with nbstore. Its folder's README says where it comes from."""

import gzip
import json
from collections import Counter
from collections.abc import Set
from functools import cache
from importlib.resources import files

from nbstore.storage.lexicon_sql import LISTED, LISTED_PAIRS, RARE, LexiconQueries
from nbstore.tally import Group, Tally

_FOLDER = files("nbstore_corpora") / "english"

_MAJORITY = 3
"""A text is American if it has over this many times as many words of that kind as British ones."""


def english_update(stored: LexiconQueries) -> tuple[Tally, int]:
    """What turns a lexicon's list, if it has one, into the shipped one, and that list's length.

    There is nothing to do, and so no length, if the totals show that it is there already.
    """
    totals = stored.totals()
    if json.loads((_FOLDER / "totals.json").read_bytes()).items() <= totals.items():
        return Tally(), 0
    update = Tally({group: read(group) for group in (LISTED, LISTED_PAIRS, RARE)})
    length = len(update[LISTED])
    old = {group: Counter(stored.section(group)) for group in update if group.section in totals}
    return update.add(Tally(old), -1), length


def read(group: Group) -> Counter[str]:
    text = gzip.decompress((_FOLDER / f"{group.section}.tsv.gz").read_bytes()).decode()
    cells = text.replace("\n", "\t").split("\t")[:-1]
    return Counter(dict(zip(cells[::2], map(int, cells[1::2]), strict=True)))


@cache
def offensive_words() -> frozenset[str]:
    return frozenset((_FOLDER / "offensive.txt").read_text("utf-8").split())


def in_own_spelling(scores: dict[str, float], text: Set[str]) -> dict[str, float]:
    """Respell the candidates as American or British, if the words of a text are clearly one."""
    british, american = regional_spellings()
    for own, other in ((british, american), (american, british)):
        if other.keys() & scores and len(own.keys() & text) > _MAJORITY * len(other.keys() & text):
            # Where both spellings are candidates, the better score comes last and stands.
            return {other.get(w, w): scores[w] for w in sorted(scores, key=scores.__getitem__)}
    return scores


@cache
def regional_spellings() -> tuple[dict[str, str], dict[str, str]]:
    """The words that are only British, and only American, each with its other spelling."""
    british = dict(map(str.split, (_FOLDER / "twins.tsv").read_text("utf-8").splitlines()))
    return british, {twin: word for word, twin in british.items()}
