"""Pairs each kind of input with the way to read it and the way to count it."""

import gzip
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from nbstore.errors import SettingError
from nbstore.ingestion.feed import Count, Feed, PathLike
from nbstore.ingestion.writer import Writer
from nbstore.reading import Columns, ReadOptions, Source, open_sources, read_prose, read_records
from nbstore.records import TEXT, Record
from nbstore.spelling import counting, lists
from nbstore.spelling.words import strings


@dataclass(frozen=True)
class Content:
    """What files hold."""

    read: Callable[[Source], Iterator[Record]]
    count: Count
    options: dict[str, Any]
    """What the ledger keeps, to notice a file that comes again as something else."""

    @classmethod
    def chosen(cls, counts: bool, typos: bool, text: Iterable[str]) -> "Content":
        columns = Columns.stated(text=text)
        if counts + typos + bool(columns.kinds) > 1:
            raise SettingError("Give only one of --counts, --typos and --text.")
        if counts:
            return cls(lists.read_frequencies, counting.count_frequencies, {"counts": True})
        if typos:
            return cls(lists.read_typos, counting.count_typos, {"typos": True})
        if columns.kinds:
            read = partial(_read_columns, columns)
            return cls(read, counting.count_text, {"text": list(columns.kinds)})
        return cls(read_prose, counting.count_text, {})

    def open(self, paths: Iterable[PathLike], options: ReadOptions | None) -> list[Source]:
        # A table's reader skips rows with no label, and a lexicon needs none.
        sources = open_sources(paths, replace(options or ReadOptions(), label="words"))
        # With an entry in the ledger for each file, a folder can grow anywhere.
        return [file for source in sources for file in source.each_file()]

    def feed(self, writer: Writer, source: Source) -> Feed:
        def read_other(path: Path) -> Iterator[Record]:
            return self.read(source.alike(path))

        read = partial(self.read, source)
        return Feed(
            writer,
            self.count,
            source.name,
            read,
            source.path,
            read_other,
            self.options,
            is_table="text" in self.options,
        )


def _read_columns(columns: Columns, source: Source) -> Iterator[Record]:
    return (Record(each.values, finished=each.finished) for each in read_records(source, columns))


def text_feed(writer: Writer, texts: str | Iterable[str]) -> Feed:
    records = (Record({TEXT: text}) for text in strings(texts))
    return Feed(writer, counting.count_text, "the text", lambda: records)


def typo_feed(writer: Writer, pairs: Iterable[tuple[str, str]]) -> Feed:
    records = (Record({TEXT: f"{wrong}\t{right}"}) for wrong, right in pairs)
    return Feed(writer, counting.count_typos, "the typos", lambda: records)


def english_list() -> Counter[str]:
    packed = files("nbstore_corpora").joinpath("english/words.txt.gz").read_bytes()
    rows = map(str.split, gzip.decompress(packed).decode().splitlines())
    return Counter({word: int(count) for word, count in rows})
