"""JSON Lines and JSON arrays."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from nbstore import limits
from nbstore.errors import InputError
from nbstore.reading.files import InputFile
from nbstore.reading.rows import (
    Expected,
    Listed,
    Lookahead,
    Numeral,
    Row,
    at,
    column_key,
    locate,
    too_long,
)
from nbstore.reading.streams import CHUNK, Lines
from nbstore.reading.values import to_row, too_deep
from nbstore.records import TEXT

_LONGEST = 6 * limits.RECORD_CHARACTERS + CHUNK  # An escape such as \u00e9 takes six characters.

# Numbers stay text, since a float would round them.
_DECODER = json.JSONDecoder(parse_float=Numeral, parse_int=Numeral, strict=False)

# What Python's `json` writes but ijson would refuse or respell: NaN, 1e-05, half of an emoji.
_ODD_NUMBER = re.compile(r'":(?<!\\":)\s*+(?:NaN|(-?[\d.]++[eE][-+]?\d++|-?Infinity))(?=\s*[,}])')
_HALF_PAIR = re.compile(r"(?i)\\(?:(\\|ud[89ab]..\\ud[c-f]..)|ud[89a-f]..)")


def read_jsonl(file: InputFile) -> Iterator[Row]:
    if file.first_lines[0].startswith("["):
        return read_json(file)
    return _unless_one_table(file, _lines(file))


def read_json(file: InputFile) -> Iterator[Row]:
    first = file.first_lines[0]
    if first.startswith("{") and first.endswith("}"):
        return read_jsonl(file)
    rows = _items(file) if first else iter(())
    return rows if first.startswith("[") else _unless_one_table(file, rows)


def _lines(file: InputFile) -> Iterator[Row]:
    lines = Lines(file.text(), file.name, _LONGEST)
    for number, line in enumerate(lines, 1):
        line = line.strip().lstrip("\ufeff")
        finished = number != lines.unfinished
        try:
            while line:  # Joined files may leave two objects on a line.
                value, end = _DECODER.raw_decode(line)
                line = line[end:].lstrip()
                yield _row(file, number, value, finished)
        except RecursionError:
            yield file.bad_row(number, too_deep())
        except json.JSONDecodeError as error:
            near = line[error.pos : error.pos + 20]
            is_cut = error.msg.startswith("Unterminated") or (len(near) < 10 and "}" not in near)
            if is_cut and not finished and number > 1:
                yield file.cut_short(number)
                return
            reason = error.msg.removesuffix(" starting at").removesuffix(" at")
            yield file.bad_row(
                number,
                f"This is not valid JSON ({reason} at {repr(near) if near else 'the end'});"
                " write one object per line.",
            )


def _items(file: InputFile) -> Iterator[Row]:
    """The items of arrays, or objects that follow one another, however they are laid out."""
    import ijson

    number, depth, size = 1, 0, 0

    def content() -> Iterator[bytes]:
        nonlocal size
        for text in _mended(file.text()):
            if (size := size + len(text)) > _LONGEST:
                raise too_long(locate(file.name, f"item {number}"))
            yield text.encode()

    builder, in_array = ijson.ObjectBuilder(), False
    try:
        for event, value in ijson.basic_parse(ijson.from_iter(content()), multiple_values=True):
            if not depth and event == ("end_array" if in_array else "start_array"):
                in_array = not in_array
                continue
            builder.event(event, Numeral(f"{value:f}") if _is_fraction(value) else value)
            depth += _DEPTH_CHANGES.get(event, 0)
            if depth > limits.JSON_DEPTH:
                raise at(locate(file.name, f"item {number}"), too_deep())
            if not depth:
                yield _row(file, f"item {number}", builder.value, True)
                builder, number, size = ijson.ObjectBuilder(), number + 1, 0
    except (ijson.JSONError, ValueError) as error:
        reason = error.args[0].decode("latin-1") if type(error.args[0]) is bytes else str(error)
        raise InputError(
            f"{file.name}, item {number}: this is not valid JSON"
            f" ({reason.splitlines()[0].rstrip('.')}); mend it, or get a whole copy."
        ) from None


_DEPTH_CHANGES = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def _is_fraction(value: object) -> bool:
    """Whether `str` would give a number an exponent that the file did not, as for 0.0000001."""
    return type(value) is Decimal and -2 * limits.NUMBER_DIGITS < value.adjusted() < 0


def _mended(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        # No match of the patterns goes past a comma. With none in sight, this is one long text.
        end = text.rfind(",") + 1 or (len(text) if len(text) > _LONGEST else 0)
        if end:
            yield _mend(text[:end])
        rest = text[end:]
    if rest:
        yield _mend(rest)


def _mend(text: str) -> str:
    text = _ODD_NUMBER.sub(r'":"\1"', text)
    if "\\ud" in text or "\\uD" in text:
        return _HALF_PAIR.sub(lambda found: found[0] if found[1] else " ", text)
    return text


def _row(file: InputFile, place: int | str, value: Any, finished: bool) -> Row:
    try:
        if type(value) not in (str, dict):
            raise InputError('This is not a JSON object; write records as {"label": …, "text": …}.')
        row = to_row(place, value)
    except InputError as error:
        return file.bad_row(place, error)
    row.finished = finished
    return row


def _unless_one_table(file: InputFile, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows, unless a lone object holds a whole table, which would count as one record."""
    coming = Lookahead(rows)
    ahead = coming.peek()
    first = next(ahead, None)
    if first and _resembles_table(first, file.expected) and not next(ahead, None):
        raise InputError(
            f"{file.name} is one JSON object that seems to hold a whole table; write an array with"
            ' an object for each record, as df.to_json(orient="records") does.'
        )
    yield from coming


def _resembles_table(row: Row, expected: Expected) -> bool:
    cells = zip(row.names, row.cells, strict=True)
    lists = {column_key(name) for name, cell in cells if type(cell) is Listed}
    has_only_lists = 0 < len(lists) == len(row.cells)
    if has_only_lists and TEXT in lists:  # {"text": [...], "label": [...]}
        return True
    if expected.count_in(row.names):
        return False
    # {"data": [...]}, or cells by column and row number, either way round.
    paths = [name.split(".") for name in row.names if "." in name]
    return (
        has_only_lists
        or "data" in lists
        or any(path[0].isdigit() or path[-1].isdigit() or expected.count_in(path) for path in paths)
    )
