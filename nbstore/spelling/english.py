"""The English list that ships with nbstore. Its folder's README says where it comes from."""

import gzip
import json
from collections import Counter
from importlib.resources import files

from nbstore.storage.lexicon_sql import LISTED, LISTED_PAIRS, RARE, LexiconQueries
from nbstore.tally import Group, Tally

_FOLDER = files("nbstore_corpora") / "english"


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
