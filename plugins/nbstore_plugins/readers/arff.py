"""Weka's ARFF. The one library that reads its strings and sparse rows has no wheel."""

import re
from collections.abc import Iterator
from typing import Any

from nbstore.plugin import InputFile, Row

_VALUE = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?:[^\s,'"{}][^\s,{}]*+)?"""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+({_VALUE})\s*(?:\{{(.*)\}}|(real|numeric|integer)\b|string\b|date\b)"
)
# A value, after its index if the row is sparse; or else a character that has no place there.
_CELL = re.compile(rf",\s*+(?:(\d+)\s++(?=[^,]))?({_VALUE})\s*+(?=,|$)|(.)")


def read_arff(file: InputFile) -> Iterator[Row]:
    lines = file.lines()
    content = (each for each in enumerate(map(str.strip, lines), 1) if each[1][:1] not in "%")
    kinds: dict[str, Any] = {}
    choices: dict[str, list[str | None]] = {}
    for number, line in content:
        if line.lower().startswith("@data") and kinds:
            file.declare([*kinds], kinds, label=[*kinds][-1])
            break
        if (
            (found := _ATTRIBUTE.match(line))
            and (name := _unquoted(found[1]))
            and name not in kinds
        ):
            kinds[name] = "number" if found[3] else "string" if found[2] is None else "category"
            choices[name] = [_unquoted(cell[1]) for cell in _CELL.findall(f",{found[2] or 0}")]
        elif not line.lower().startswith("@relation"):
            problem = "This is not an ARFF header; it needs attributes that are not relational"
            raise file.error(number, f"{problem}, each with its own name, then @data.")
    for number, line in content:
        try:
            yield file.record(number, _values(line, kinds, choices), number != lines.unfinished)
        except (ValueError, IndexError):
            yield file.bad_row(number, "The row does not fit; make it match the @attribute lines.")


def _values(line: str, kinds: dict[str, Any], choices: dict[str, list[Any]]) -> dict[str, Any]:
    is_sparse = line[0] + line[-1] == "{}"
    cells = _CELL.findall(f",{line[1:-1] if is_sparse else line}")
    if any(stray or (value and bool(index) != is_sparse) for index, value, stray in cells):
        raise ValueError(line)
    # What a sparse row leaves out is 0, or its attribute's first choice.
    row = [each[0] for each in choices.values()] if is_sparse else [None] * len(cells)
    for position, (index, value, _) in enumerate(cells):
        if value:
            row[int(index or position)] = _unquoted(value)
    values = dict(zip(kinds, row, strict=True))
    if any(v not in (None, *choices[n]) for n, v in values.items() if kinds[n] == "category"):
        raise ValueError(line)
    return {name: float(v) if v and kinds[name] == "number" else v for name, v in values.items()}


def _unquoted(value: str) -> str | None:
    if not value.startswith(("'", '"')):
        return None if value == "?" else value
    escaped = value[1:-1].replace("\\%", "%").encode("latin-1", "backslashreplace")
    return escaped.decode("unicode_escape")
