"""What a lexicon learns from: how each kind of input is read, and how it is counted."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, islice, pairwise
from pathlib import Path
from typing import Any

import regex

from nbstore import limits
from nbstore.errors import InputError, SettingError
from nbstore.ingestion.batches import Pace
from nbstore.ingestion.feed import Count, Feed, Feeds, IfChanged, Ingested, PathLike
from nbstore.ingestion.writer import Writer
from nbstore.parallel import chunked
from nbstore.reading import (
    Columns,
    Lines,
    ReadOptions,
    Source,
    alike,
    infer_columns,
    open_sources,
    read_prose,
    read_records,
)
from nbstore.records import TEXT, Record
from nbstore.spelling.edits import keys_to_count
from nbstore.spelling.words import BREAK, codes_in, fold, is_word, strings, word_stream
from nbstore.storage.ledger import options_text
from nbstore.storage.lexicon_sql import ACCEPTED, CAPITALISED, CODES, EDITS, PAIRS, WORDS
from nbstore.tables import Table
from nbstore.tally import Tally
from nbstore.text import clean
from nbstore.wording import locate, phrase, setting

_CHARACTERS_AT_ONCE = 100_000

_LINES_TO_JUDGE = 1_000
"""The start of a file shows what kind it is."""

_GAP = r'[\s,;:|"]'
_CELL = r'[^\s,;:|"]'
# A comma groups thousands only where it cannot be what separates the fields.
_COUNT = r"(?:(?<!,\s*)[1-9]\d{0,2}(?:[,'’\u00a0\u202f]\d{3})+|\d{1,30}(?:\.00?)?)"
_FREQUENCY = regex.compile(
    rf"{_GAP}*+(?:(?P<word>{_CELL}++){_GAP}++(?P<count>{_COUNT})"
    rf"|(?P<count>\d{{1,30}}){_GAP}++(?P<word>{_CELL}++)){_GAP}*+"
)
_UNCLEAR_COUNT = regex.compile(rf"{_GAP}*+({_CELL}++){_GAP}++[-+]?\d[\d\s.,eE+\-]*+{_GAP}*+")
_TYPO = regex.compile(rf"{_GAP}*+({_CELL}+?)(?:\s*+->\s*+|{_GAP}++)({_CELL}++){_GAP}*+")
_TYPO_HEADER = ("wrong", "right")
_HUNSPELL_ENTRY = regex.compile(r"[^\s/]++/[^\s/]++(?:\s.*)?")
_PLAIN_ENTRY = regex.compile(r"[\p{L}\p{M}'’\u200c\u200d.\-‐‑]++")


@dataclass(frozen=True)
class Content:
    """What files hold."""

    read: Callable[[Source], Iterator[Record]]
    count: Count
    options: dict[str, Any]
    """What the ledger keeps, to notice a file that comes again as something else."""

    @classmethod
    def chosen(cls, counts: bool, typos: bool, word_list: bool, text: Iterable[str]) -> "Content":
        columns = Columns.stated(text=text)
        if counts + typos + word_list + bool(columns.kinds) > 1:
            kinds = f"{setting('counts')}, {setting('typos')}, {_list_setting()}"
            raise SettingError(f"Give only one of {kinds} and {setting('text')}.")
        if counts:
            return cls(_read_frequencies, _count_frequencies, {"counts": True})
        if typos:
            return cls(_read_typos, _count_typos, {"typos": True})
        if word_list:
            return cls(_read_list, _count_list, {"list": True})
        if columns.kinds:
            return cls(partial(_read_columns, columns), _count_text, {"text": list(columns.kinds)})
        return cls(_read_text, _count_text, {})

    def open(self, paths: Iterable[PathLike], options: ReadOptions | None) -> list[Source]:
        # A table's reader skips rows with no label, and a lexicon needs none.
        sources = open_sources(paths, replace(options or ReadOptions(), label="words"))
        # With an entry in the ledger for each file, a folder can grow anywhere.
        return [file for source in sources for file in source.each_file()]

    def feeds(self, writer: Writer) -> Feeds:
        return Feeds(writer, self.feed, lambda _: self.options)

    def feed(self, writer: Writer, source: Source) -> Feed:
        def read_other(path: Path) -> Iterator[Record]:
            return self.read(alike(source, path))

        feed = Feed(
            writer, self.count, source.name, partial(self.read, source), source.path, read_other
        )
        return replace(feed, options=options_text(self.options), is_table="text" in self.options)


def follow_table(
    writer: Writer,
    table: Table,
    content: Content,
    options: ReadOptions | None,
    pace: Pace | None,
    if_changed: IfChanged,
) -> Ingested:
    from nbstore.tables.source import TableSource
    from nbstore.tables.sync import sync

    if content.count is not _count_text:
        raise SettingError(f"A table holds running text; name its columns with {setting('text')}.")
    names = content.options.get("text", [TEXT])
    source = TableSource(table, writer, replace(options or ReadOptions(), label="words"))

    def read(source: Source) -> Iterator[Record]:
        columns = infer_columns(source, Columns.stated(text=names), Columns())
        return (Record(each.values, id=each.id) for each in read_records(source, columns))

    return sync(Content(read, _count_text, {"text": names}).feeds(writer), source, pace, if_changed)


# Each `_count` function adds records to a tally, and says how many of them it could not use.

# Running text


def text_feed(writer: Writer, texts: str | Iterable[str]) -> Feed:
    records = (Record({TEXT: text}) for text in strings(texts))
    return Feed(writer, _count_text, "the text", lambda: records)


def _read_text(source: Source) -> Iterator[Record]:
    """Read as text, a list of counts would give every word the count 1."""
    start, records = _start_and_all(read_prose(source))
    _refuse_hunspell(start, source.name)
    counted = sum(bool(_frequency(line)) for line in start)
    if counted > 1 and counted >= 0.75 * len(start):
        raise InputError(
            f"{source.name} holds words with their counts, not running text; read it with"
            f" {setting('counts', True)}."
        )
    yield from records


def _read_columns(columns: Columns, source: Source) -> Iterator[Record]:
    records = read_records(source, columns)
    return (
        Record(each.values, finished=each.finished, unlearned=each.unlearned) for each in records
    )


def _count_text(records: Sequence[Record], tally: Tally) -> int:
    """Count words, pairs of them that neither punctuation nor a line end parts, and codes."""
    texts = [text for record in records for text in record.values.values()]
    for some in chunked(texts, len(texts) or 1, len, _CHARACTERS_AT_ONCE):
        stream = word_stream(text := "\n".join(some))
        tally[WORDS].update(stream)
        del tally[WORDS][BREAK]
        tally[PAIRS].update(
            [f"{one} {two}" for one, two in pairwise(stream) if one != BREAK != two]
        )
        if codes := codes_in(text):
            tally[CODES].update(codes)
    return 0


# Words with their counts


def _frequency(line: str) -> tuple[str, int] | None:
    """Reads `river 9`, `river,9` and, as `uniq -c` writes it, `9 river`."""
    match = _FREQUENCY.fullmatch(line)
    if not match or not is_word(word := fold(match["word"])):
        return None
    return word, int("".join(filter(str.isdecimal, match["count"].partition(".")[0])))


def _read_frequencies(source: Source) -> Iterator[Record]:
    records = (_with_clear_count(record, source.name, line) for line, record in _lines(source))
    return _of_kind(records, _frequency, source.name, "river 9")


def _with_clear_count(record: Record, name: str, number: int) -> Record:
    """Skipping `the 1.234` like a title would quietly lose the commonest words."""
    line = record.values[TEXT]
    if entry := _frequency(line):
        is_unclear = entry[1] > limits.WEIGHT
    else:
        is_unclear = bool((match := _UNCLEAR_COUNT.fullmatch(line)) and is_word(match[1]))
    if is_unclear:
        raise InputError(
            f"{locate(name, number)}: the count in {line[:60]!r} is not clearly a whole number up"
            f" to {limits.WEIGHT:,}; write it in digits alone."
        )
    return record


def _count_frequencies(records: Sequence[Record], tally: Tally) -> int:
    entries = list(filter(None, (_frequency(record.values[TEXT]) for record in records)))
    for word, count in entries:
        if count:
            tally[WORDS][word] += count
    return len(records) - len(entries)


# Plain lists of words


def _entry(line: str) -> list[str]:
    """As in a text, each part of `arc-en-ciel` is a word."""
    if line.isalpha() and is_word(word := fold(line)):  # the usual case, and much quicker
        return [word]
    entry = line.partition("#")[0].strip()
    return [w for w in word_stream(entry) if w != BREAK] if _PLAIN_ENTRY.fullmatch(entry) else []


def _read_list(source: Source) -> Iterator[Record]:
    lines = (record for _, record in _lines(source) if not record.values[TEXT].startswith("#"))
    return _of_kind(lines, _entry, source.name, "river")


def _count_list(records: Sequence[Record], tally: Tally) -> int:
    lines = [record.values[TEXT] for record in records]
    entries = list(map(_entry, lines))
    tally[ACCEPTED].update(chain.from_iterable(entries))
    with_capital = compress(entries, (line[0].isupper() for line in lines))
    tally[CAPITALISED].update(words[0] for words in with_capital if words)
    return entries.count([])


def _refuse_hunspell(start: list[str], name: str) -> None:
    """Its first line is a number, and its stems have flags for the endings that they take."""
    is_numbered = bool(start) and start[0].isdecimal()
    if is_numbered and sum(bool(_HUNSPELL_ENTRY.fullmatch(s)) for s in start) > len(start) / 10:
        raise InputError(
            f"{name} is a Hunspell dictionary, whose words lack their endings; make a plain list"
            " with `unmunch FILE.dic FILE.aff`, or install one such as Debian's wngerman, and"
            f" read that with {_list_setting()}."
        )


def _list_setting() -> str:
    return phrase(cli="--list", python="word_list=True")


# Misspellings with their words


def typo_feed(writer: Writer, pairs: Iterable[tuple[str, str]]) -> Feed:
    records = (Record({TEXT: f"{wrong}\t{right}"}) for wrong, right in pairs)
    return Feed(writer, _count_typos, "the typos", lambda: records)


def typo_pairs(paths: Iterable[PathLike], options: ReadOptions | None) -> list[tuple[str, str]]:
    """The pairs in some files."""
    sources = open_sources(paths, options or ReadOptions())
    records = (record for source in sources for record in _read_typos(source))
    parsed = [_typo(record.values[TEXT]) for record in records]
    if bad := parsed.count(None):
        logging.getLogger("nbstore").warning(
            f"{bad:,} line{'s' * (bad > 1)} did not hold two words."
        )
    return list(filter(None, parsed))


def _typo(line: str) -> tuple[str, str] | None:
    """Reads `wrong<TAB>right`, or the same with a comma, a space or `->`."""
    if not (match := _TYPO.fullmatch(line)):
        return None
    pair = fold(match[1]), fold(match[2])
    return pair if all(map(is_word, pair)) and pair != _TYPO_HEADER else None


def _read_typos(source: Source) -> Iterator[Record]:
    records = (record for _, record in _lines(source))
    return _of_kind(records, _typo, source.name, "speling<TAB>spelling")


def _count_typos(records: Sequence[Record], tally: Tally) -> int:
    pairs = list(filter(None, (_typo(record.values[TEXT]) for record in records)))
    for wrong, right in pairs:
        tally[EDITS].update(keys_to_count(right, wrong))
    return len(records) - len(pairs)


# What the lists have in common


def _lines(source: Source) -> Iterator[tuple[int, Record]]:
    """Each line that is not blank, with its number."""
    lines = Lines(source.text(), source.name)
    for number, line in enumerate(lines, 1):
        if text := clean(line).strip():
            yield number, Record({TEXT: text}, finished=number != lines.unfinished)


def _of_kind(
    lines: Iterator[Record], parse: Callable[[str], object], name: str, example: str
) -> Iterator[Record]:
    """Give all the lines, but none until one has shown that the file is of the right kind."""
    start, records = _start_and_all(lines)
    _refuse_hunspell(start, name)
    if not any(map(parse, start)):
        raise InputError(f"{name} has no line like `{example}`; give a file of such lines.")
    yield from records


def _start_and_all(records: Iterator[Record]) -> tuple[list[str], Iterator[Record]]:
    start: list[Record] = []
    size = 0
    for record in islice(records, _LINES_TO_JUDGE):
        start.append(record)
        if (size := size + len(record.values[TEXT])) > limits.TOKEN_CHARACTERS:
            break
    return [record.values[TEXT] for record in start], chain(start, records)
