"""Results to standard output and messages to standard error, with users' text kept as text."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice
from typing import Any

from nbstore.cli.options import Format

Row = Mapping[str, Any]

# Escape sequences, and the marks that reorder text, would let a label repaint the screen.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?|-")
_ROWS_TO_MEASURE = 200


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on."""
    return text if text.isprintable() else _CONTROLS.sub(lambda each: ascii(each[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_text(text: str) -> None:
    """Print lines exactly as they are, unless a terminal would act on them."""
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.replace("\r\n", "\n").expandtabs().split("\n")))
    # As bytes, so that no platform changes a line end and an argument's odd bytes come back.
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def hint_at_input(texts: Iterable[str]) -> None:
    for name in (text for text in texts if "." in text and os.path.isfile(text)):  # noqa: PTH113
        say(f"Taking {name!r} as a text; to read that file, use --input.")


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def print_rows(rows: Iterable[Row], format_: Format) -> None:
    """Print flat rows as they come. The first gives the columns."""
    {Format.table: print_table, Format.jsonl: print_jsonl, Format.csv: print_csv}[format_](rows)


def print_summary(sentence: str, format_: Format, **figures: int) -> None:
    """Say what was done: in a sentence for people, or as one row for programs."""
    if format_ is Format.table:
        print(printable(sentence))
    else:
        print_rows([figures], format_)


def print_jsonl(rows: Iterable[Row]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    for row in rows:
        print(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", encode(row)))


def print_csv(rows: Iterable[Row], header_if_empty: Callable[[], Iterable[str]] = list) -> None:
    import csv

    writer = csv.writer(sys.stdout, lineterminator="\n")
    # The csv module quotes only the line ends that it writes itself.
    quoting_writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL)
    on_terminal = sys.stdout.isatty()

    def write(values: Iterable[Any]) -> None:
        cells = [printable(_csv_cell(v)) if on_terminal else _csv_cell(v) for v in values]
        (quoting_writer if any("\r" in cell for cell in cells) else writer).writerow(cells)

    columns: list[str] = []
    for row in rows:
        if not columns:
            write(columns := list(row))
        write(row.get(column) for column in columns)
    if not columns and (columns := list(header_if_empty())):
        write(columns)


def _csv_cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    is_formula = _FORMULA.match(value) and not _NUMBER.fullmatch(value.strip())
    return f"'{value}" if is_formula else value


def print_table(rows: Iterable[Row]) -> None:
    """Align columns to the first rows, so that a long result streams."""
    remaining = iter(rows)
    first = list(islice(remaining, _ROWS_TO_MEASURE))
    if not first:
        return
    columns = list(first[0])
    header = {column: column for column in columns}
    widths = {c: max(_width(table_cell(row.get(c))) for row in [header, *first]) for c in columns}
    numeric = {c for c in columns if any(type(row.get(c)) in (int, float) for row in first)}

    def line(row: Row) -> str:
        cells = []
        for column in columns:
            text = table_cell(row.get(column))
            padding = " " * (widths[column] - _width(text))
            cells.append(padding + text if column in numeric else text + padding)
        return "  ".join(cells).rstrip()

    print(f"\x1b[1m{line(header)}\x1b[0m" if sys.stdout.isatty() else line(header))
    for row in chain(first, remaining):
        sys.stdout.write(f"{line(row)}\n")  # `print` would write twice


def table_cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, str):
        return printable(value)
    return f"{value:,}" if type(value) is int else printable(json.dumps(value, ensure_ascii=False))


def _width(text: str) -> int:
    if text.removesuffix("…").isascii():  # an excerpt ends so
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
