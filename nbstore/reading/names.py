"""Labels and ids: one spelling for each, whether a file holds it or a caller types it."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from nbstore.numerals import as_whole
from nbstore.reading.cells import to_cell
from nbstore.reading.numbers import Numeral
from nbstore.text import clean_name

_ID_PART = re.compile(r'(?:^|,)(?:"((?:[^"]|"")*)"(?=,|$)|([^,]*))')


def given_label(value: object, known: Collection[str] = ()) -> str:
    """The label that a caller means: as typed, unless `known` spells that number another way."""
    label = clean_name(_typed(value), "label")
    if label in known:
        return label
    whole = as_whole(label)
    return next((each for each in known if as_whole(each) == whole), label)


def label_key(label: str) -> str:
    """What is left of a label without the differences that are slips, such as letter case."""
    return as_whole(unicodedata.normalize("NFKC", label)).casefold()


def id_spellings(value: object) -> list[str]:
    """The stored ids that a caller may mean, likeliest first. A tuple is of several columns."""
    if isinstance(value, tuple | list):
        return [joined_id(map(to_cell, value))]
    typed = clean_name(_typed(value), "id")
    parts = [quoted.replace('""', '"') or bare for quoted, bare in _ID_PART.findall(typed)]
    joined = [joined_id(parts)] if len(parts) > 1 and any(parts) else []
    return list(dict.fromkeys([typed, as_whole(typed), *joined]))


def joined_id(cells: Iterable[str]) -> str:
    """One id from several cells. It is a row of CSV, so no two sets of cells give the same."""
    parts = (as_whole(cell.strip()) for cell in cells)
    quoted = ('"' + p.replace('"', '""') + '"' if "," in p or '"' in p else p for p in parts)
    return clean_name(",".join(quoted), "id")


def _typed(value: object) -> str:
    cell = to_cell(value)
    return as_whole(cell) if type(cell) is Numeral else cell
