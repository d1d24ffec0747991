"""JSON Lines and JSON arrays."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from nbstore import limits
from nbstore.errors import InputError
from nbstore.reading.cells import Listed, at, flatten, too_deep
from nbstore.reading.numbers import Numeral
from nbstore.reading.rows import PLAIN, Expected, Lookahead, Row, fold, locate, too_long
from nbstore.reading.streams import CHUNK, Lines
from nbstore.records import TEXT

_LONGEST = 6 * limits.RECORD_CHARACTERS + CHUNK  # An escape such as \u00e9 takes six characters.
_SPACE = re.compile(r"[\s\ufeff]*")

# Numbers stay text, since a float would round them.
_DECODER = json.JSONDecoder(parse_float=Numeral, parse_int=Numeral, strict=False)


def read_lines(name: str, chunks: Iterable[str]) -> Iterator[Row]:
    lines = Lines(chunks, name, _LONGEST)
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        finished = number != lines.unfinished
        try:
            yield _row(name, number, _DECODER.decode(line), finished)
        except RecursionError:
            raise at(locate(name, number), too_deep()) from None
        except json.JSONDecodeError as error:
            if finished or number == 1 or not _is_cut_off(error):
                raise _invalid(locate(name, number), error, "write one object per line") from None
            yield Row(number, (), (), finished)  # Its writer has not got to the end yet.


def read_values(name: str, chunks: Iterable[str]) -> Iterator[Row]:
    """The items of arrays, or objects that follow one another, however they are laid out."""
    text = _Cursor(name, chunks)
    while text.next_character():
        if not text.take("["):
            yield text.row()
        elif not text.take("]"):
            yield text.row()
            while text.take(","):
                yield text.row()
            if not text.take("]"):
                raise InputError(
                    f"{locate(name, text.line)}: the JSON array lacks a comma or its closing"
                    " bracket; mend it, or get a whole copy."
                )


def unless_one_table(name: str, rows: Iterator[Row], expected: Expected) -> Iterator[Row]:
    """The rows, unless a lone object holds a whole table, which would count as one record."""
    coming = Lookahead(rows)
    ahead = coming.peek()
    if (first := next(ahead, None)) and _resembles_table(first, expected) and not next(ahead, None):
        raise InputError(
            f"{name} is one JSON object that seems to hold a whole table; write an array with"
            ' an object for each record, as df.to_json(orient="records") does.'
        )
    yield from coming


def _resembles_table(row: Row, expected: Expected) -> bool:
    lists = {fold(n) for n, cell in zip(row.names, row.cells, strict=True) if type(cell) is Listed}
    has_only_lists = 0 < len(lists) == len(row.cells)
    if has_only_lists and TEXT in lists:  # {"text": [...], "label": [...]}
        return True
    if expected.count_in(row.names):
        return False
    # {"data": [...]}, or cells by column and row number, either way round.
    paths = [name.split(".") for name in row.names]
    return (
        has_only_lists
        or "data" in lists
        or any(
            len(path) > 1 and (path[0].isdigit() or path[-1].isdigit() or expected.count_in(path))
            for path in paths
        )
    )


class _Cursor:
    """A place in JSON text, of which only a little is held."""

    def __init__(self, name: str, chunks: Iterable[str]) -> None:
        self.line = 1
        self._name = name
        self._chunks = iter(chunks)
        self._text = ""
        self._position = 0

    def next_character(self) -> str:
        """The next one that is not white space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._move_to(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        found = self.next_character() == character
        self._position += found
        return found

    def row(self) -> Row:
        self.next_character()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except RecursionError:
                raise at(locate(self._name, self.line), too_deep()) from None
            except json.JSONDecodeError as error:
                if _is_cut_off(error) and self._read_more():
                    continue
                self._move_to(error.pos)
                raise _invalid(locate(self._name, self.line), error, "mend it") from None
            row = _row(self._name, self.line, value, finished=True)
            self._move_to(end)
            return row

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is not parsed again for every chunk."""
        held = len(self._text) - self._position
        if held > _LONGEST:
            raise too_long(locate(self._name, self.line))
        more = []
        wanted = min(held, _LONGEST - held)
        for chunk in self._chunks:
            more.append(chunk)
            if (wanted := wanted - len(chunk)) < 0:
                break
        if more:
            self._text, self._position = "".join([self._text[self._position :], *more]), 0
        return bool(more)


def _row(name: str, line: int, value: Any, finished: bool) -> Row:
    if type(value) is str:
        return Row(line, PLAIN, [value], finished)
    try:
        if not isinstance(value, dict):
            raise InputError('This is not a JSON object; write records as {"label": …, "text": …}.')
        cells = dict(flatten(value))
    except InputError as error:
        raise at(locate(name, line), error) from None
    return Row(line, tuple(cells), list(cells.values()), finished)


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    """Whether more text might mend the error."""
    tail = error.doc[error.pos : error.pos + 20]
    return error.msg.startswith("Unterminated") or (len(tail) < 10 and "}" not in tail)


def _invalid(where: str, error: json.JSONDecodeError, advice: str) -> InputError:
    reason = error.msg.removesuffix(" starting at").removesuffix(" at")
    near = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    return InputError(
        f"{where}: this is not valid JSON ({reason} at {repr(near) if near else 'the end'});"
        f" {advice}."
    )
