"""Reads lists with a word and its count, or a misspelling and its word, on each line."""

from collections.abc import Callable, Iterable, Iterator

import regex

from nbstore import limits
from nbstore.errors import InputError
from nbstore.reading import ReadOptions, Source, open_sources
from nbstore.reading.rows import locate
from nbstore.reading.streams import Lines
from nbstore.records import TEXT, Record
from nbstore.spelling.words import fold, is_word
from nbstore.text import clean

_LONGEST_PREAMBLE = 1_000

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
_HEADER = ("wrong", "right")


def frequency(line: str) -> tuple[str, int] | None:
    """Reads `river 9`, `river,9` and, as `uniq -c` writes it, `9 river`."""
    match = _FREQUENCY.fullmatch(line)
    if not match or not is_word(word := fold(match["word"])):
        return None
    return word, int("".join(filter(str.isdecimal, match["count"].partition(".")[0])))


def typo(line: str) -> tuple[str, str] | None:
    """Reads `wrong<TAB>right`, or the same with a comma, a space or `->`."""
    if not (match := _TYPO.fullmatch(line)):
        return None
    pair = fold(match[1]), fold(match[2])
    return pair if all(map(is_word, pair)) and pair != _HEADER else None


def read_frequencies(source: Source) -> Iterator[Record]:
    records = (_checked_frequency(*line) for line in _lines(source))
    return _readable(records, frequency, f"{source.name} has no line like `river 9`")


def read_typos(source: Source) -> Iterator[Record]:
    records = (record for record, _, _ in _lines(source))
    return _readable(records, typo, f"{source.name} has no line like `speling<TAB>spelling`")


def typo_pairs(paths: Iterable[str], options: ReadOptions) -> tuple[list[tuple[str, str]], int]:
    """The pairs in some files, and how many lines hold none."""
    records = (record for source in open_sources(paths, options) for record in read_typos(source))
    parsed = [typo(record.values[TEXT]) for record in records]
    return list(filter(None, parsed)), parsed.count(None)


def _lines(source: Source) -> Iterator[tuple[Record, str, int]]:
    lines = Lines(source.text(), source.name)
    for number, line in enumerate(lines, 1):
        if text := clean(line).strip():
            yield Record({TEXT: text}, finished=number != lines.unfinished), source.name, number


def _checked_frequency(record: Record, name: str, number: int) -> Record:
    """Skipping `the 1.234` like a title would quietly lose the commonest words."""
    line = record.values[TEXT]
    if entry := frequency(line):
        is_unclear = entry[1] > limits.WEIGHT
    else:
        is_unclear = bool((match := _UNCLEAR_COUNT.fullmatch(line)) and is_word(match[1]))
    if is_unclear:
        raise InputError(
            f"{locate(name, number)}: the count in {line[:60]!r} is not clearly a whole number up"
            f" to {limits.WEIGHT:,}; write it in digits alone."
        )
    return record


def _readable(
    records: Iterable[Record], parse: Callable[[str], object], complaint: str
) -> Iterator[Record]:
    """Give all the records, but none until one has shown that the file is of the right kind."""
    remaining = iter(records)
    preamble = []
    for record in remaining:
        preamble.append(record)
        if parse(record.values[TEXT]):
            yield from preamble
            yield from remaining
            return
        if len(preamble) > _LONGEST_PREAMBLE:
            break
    raise InputError(f"{complaint}; give a file of such lines.")
