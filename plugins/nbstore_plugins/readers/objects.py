"""JSON Lines and JSON arrays."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from nbstore.plugin import InputError, InputFile, LimitError, Listed, Numeral, Row, limits

_LONGEST = 6 * limits.RECORD_CHARACTERS + 100_000  # An escape such as \u00e9 takes six characters.

# Numbers stay text, since a float would round them.
_DECODER = json.JSONDecoder(parse_float=Numeral, parse_int=Numeral, strict=False)

# Commas outside strings, which can be counted without the memory that parsing takes.
_COMMAS = re.compile(rf'(?s)(?:(?:[^",]++|"(?:[^"\\]++|\\.)*+")*+,){{{limits.JSON_VALUES}}}+')
_TOO_WIDE = f"The record has over {limits.JSON_VALUES:,} values; split it."
_BETWEEN_ITEMS = re.compile(r"[\s,\ufeff]*")
_FAULTS = (json.JSONDecodeError, RecursionError)


def read_json(file: InputFile, usually_lines: bool = False) -> Iterator[Row]:
    if (first := file.first_lines[0]).startswith("["):
        return _items(file)
    is_lines = usually_lines or (first.startswith("{") and first.endswith("}"))
    return _unless_one_table(file, _lines(file) if is_lines else _items(file))


read_jsonl = partial(read_json, usually_lines=True)


def _lines(file: InputFile) -> Iterator[Row]:
    lines = file.lines(_LONGEST)
    for number, line in enumerate(lines, 1):
        line = line.strip().lstrip("\ufeff")
        finished = number != lines.unfinished
        if _has_too_many_values(line):
            yield file.bad_row(number, LimitError(_TOO_WIDE))
            continue
        try:
            while line:  # Joined files may leave two objects on a line.
                value, end = _DECODER.raw_decode(line)
                line = line[end:].lstrip()
                yield _row(file, number, value, finished)
        except _FAULTS as fault:
            if _is_cut(fault) and not finished and number > 1:
                yield file.cut_short(number)
            else:
                yield file.bad_row(number, _explain(fault, "write one object per line"))


def _items(file: InputFile) -> Iterator[Row]:
    """The items of arrays, or objects that follow one another, however they are laid out."""
    chunks, text, position = file.text(), "", 0
    number, in_array = 1, False
    while True:
        position = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        if text.startswith("]" if in_array else "[", position):
            position, in_array = position + 1, not in_array
            continue
        try:
            value, position = _DECODER.raw_decode(text, position)
        except _FAULTS as fault:
            text, position, place = text[position:], 0, f"item {number}"
            if _is_cut(fault) and (more := _more(file, place, text, chunks)):
                text += more
                continue
            if not (text or in_array):
                return
            raise file.error(place, _explain(fault, "mend it, or get a whole copy")) from None
        yield _row(file, f"item {number}", value, True)
        number += 1


def _more(file: InputFile, place: str, start: str, chunks: Iterator[str]) -> str:
    """What follows the start of an item: more for a long one, as it is parsed anew each time."""
    if len(start) > _LONGEST:
        raise file.too_long(place)
    if _has_too_many_values(start):
        raise file.error(place, LimitError(_TOO_WIDE))
    return "".join(islice(chunks, 1 + min(len(start) // 100_000, 8)))


def _has_too_many_values(text: str) -> bool:
    return text.count(",") >= limits.JSON_VALUES and _COMMAS.match(text) is not None


def _is_cut(fault: Exception) -> bool:
    if not isinstance(fault, json.JSONDecodeError):
        return False
    near = fault.doc[fault.pos : fault.pos + 20]
    return fault.msg.startswith("Unterminated") or (len(near) < 10 and "}" not in near)


def _explain(fault: Exception, advice: str) -> InputError:
    if not isinstance(fault, json.JSONDecodeError):
        return LimitError(f"The record is nested over {limits.JSON_DEPTH} deep; flatten it.")
    reason = fault.msg.removesuffix(" starting at").removesuffix(" at")
    near = fault.doc[fault.pos : fault.pos + 20]
    return InputError(
        f"This is not valid JSON ({reason} at {repr(near) if near else 'the end'}); {advice}."
    )


def _row(file: InputFile, place: int | str, value: Any, finished: bool) -> Row:
    if type(value) in (str, dict):
        return file.record(place, value, finished)
    return file.bad_row(place, 'This is not a JSON object; write each as {"label": …, "text": …}.')


def _unless_one_table(file: InputFile, rows: Iterator[Row]) -> Iterator[Row]:
    """The rows, unless a lone object holds a whole table, which would count as one record."""
    first = list(islice(rows, 1))
    if first and _resembles_table(file, first[0]) and len(first := [*first, *islice(rows, 1)]) < 2:
        raise InputError(
            f"{file.name} is one JSON object that seems to hold a whole table; write an array with"
            ' an object for each record, as df.to_json(orient="records") does.'
        )
    return chain(first, rows)


def _resembles_table(file: InputFile, row: Row) -> bool:
    cells = zip(row.names, row.cells, strict=True)
    lists = {name.strip().lower() for name, cell in cells if Listed.has_several(cell)}
    has_only_lists = 0 < len(lists) == len(row.cells)
    if has_only_lists and "text" in lists:  # {"text": [...], "label": [...]}
        return True
    if file.known_names(row.names):
        return False
    # {"data": [...]}, or cells by column and row number, either way round.
    paths = [name.split(".") for name in row.names if "." in name]
    return (
        has_only_lists
        or "data" in lists
        or any(path[0].isdigit() or path[-1].isdigit() or file.known_names(path) for path in paths)
    )
