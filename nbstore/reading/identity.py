"""What tells a table's rows apart: ids made of their cells, and the cells that are not learned."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from zlib import crc32

from nbstore.plugin import Row
from nbstore.reading.numbers import with_point
from nbstore.reading.rows import CELLS
from nbstore.text import clean, digest

ROW_ID = "row:"
"""Starts an id that was made of a row's cells."""

_TRAILING_ZEROS = re.compile(r"(?<![^\0])(-?\d+)(?:(\.\d*[1-9])0+|\.0*)(?![^\0])")


def without_trailing_zeros(cells: Iterable[str]) -> str:
    """The cells as one text, with `3.50` as a spreadsheet would save it."""
    text = "\0".join(cells)
    return _TRAILING_ZEROS.sub(r"\1\2", text) if "." in text else text


class RowIds:
    """A digest of a row's cells, with its number among the equal rows of its source.

    So two equal purchases on one day are two records, in every export that has both.
    """

    def __init__(self) -> None:
        self._times_seen = Counter[int]()

    def next(self, names: Sequence[str], row: Row, label: str | None) -> str:
        """A column's position makes no difference, nor does an empty or an unnamed one."""
        named = sorted(zip(names, map(with_point, map(str.strip, row.cells)), strict=False))
        cells = without_trailing_zeros(part for pair in named if all(pair) for part in pair)
        content = digest(f"{label}\0{clean(cells.replace(chr(0), chr(31)))}".replace("\r\n", "\n"))
        self._times_seen[hash(content)] += 1
        return f"{ROW_ID}{content}:{self._times_seen[hash(content)]}"


def cells_by_name(
    rows: Iterable[Row], names: Sequence[str], but: Collection[object] = ()
) -> Iterator[tuple[str, ...]]:
    """Each row's cells, but for some positions, in the order of their columns' names."""
    kept = sorted((name, at) for at, name in enumerate(names) if name and at not in but)
    columns = list(zip(*map(CELLS, rows), strict=True)) if kept else []
    return zip(*(columns[at] for _, at in kept), strict=True)


def checksums(rows: Iterable[tuple[str, ...]]) -> Iterator[int]:
    """Of the cells that are not empty, as an empty column may come to be learned."""
    return (crc32("\0".join(filter(None, row)).encode("utf-8", "surrogatepass")) for row in rows)
