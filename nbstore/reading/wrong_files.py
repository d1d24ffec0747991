"""Signs that a file is not what it is being read as. They only ever refuse, naming the way on."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

from nbstore.errors import InputError
from nbstore.plugin import Row
from nbstore.read_options import read_option, role_option
from nbstore.reading.numbers import UnclearColumn, readings
from nbstore.reading.rows import column_key
from nbstore.reading.values import looks_like
from nbstore.wording import quote, setting

ROWS_TO_COMPARE = 20
TAG_MARK = re.compile("[,;|]")
REJECTIONS = ("reject", "ignore")


def more_header_rows(names: list[str], rows: list[list[str]]) -> int:
    """How many of the rows under the names are no records either, as in a survey's export.

    A row needs two signs: a word above numbers or dates, or a gap above the ids on the left; its
    column's name again; a cell in a column that has no name; a value that its category never has.
    A row of JSON objects needs no more, and one with a number above numbers is a record.
    """
    more = 0
    for number, row in enumerate(rows[:3], 1):
        signs, has_new_value = 2 * all(c.startswith('{"') for c in filter(None, row)), False
        for at, (name, cell, *column) in enumerate(zip(names, row, *rows[number:], strict=True)):
            if column and all(looks_like(each) in ("number", "date") for each in column):
                if looks_like(cell) in ("number", "date"):
                    return more
                is_word = len(cell) > 4 and cell[0].isalpha()
                signs += len(column) > 1 and (is_word or (at == 0 and not cell))
            elif cell and cell not in column:
                has_new_value |= 0 < len(set(column)) <= len(column) / 2
                signs += column_key(cell[:500]).replace(" ", "") == column_key(name)
            signs += bool(cell and not name and any(names[:at]) and any(names[at:]))
        more = number if signs + has_new_value > 1 else more
    return more


def check_verdicts(name: str, cells: Iterable[str]) -> None:
    """Annotation tools export the labels that a person turned down, beside the others."""
    if all(cell in ("accept", *REJECTIONS, "") for cell in cells):
        raise UnclearColumn(
            "This column seems to say which rows were accepted; learn only those with"
            f" {role_option('where', f'{name}=accept')}, or all with {role_option('ignore', name)}."
        )


def check_tags(labels: Iterable[str]) -> None:
    """Labels are tags joined together if their parts come again in other labels."""
    parts = {label: set(map(str.strip, TAG_MARK.split(label))) for label in labels}
    uses = Counter(chain(*parts.values()))
    joined = [label for label in parts if len(parts[label]) > 1 and not readings(label)]
    mixed = [label for label in joined if all(uses[part] > 1 for part in parts[label])]
    if mixed and 2 * len(mixed) >= len(joined):
        separator = role_option("label_separator", TAG_MARK.findall(min(mixed))[0])
        raise UnclearColumn(
            f"Labels such as {quote(min(mixed))} seem to be several each; if so, give"
            f" {setting('tags', True)} with {separator}, and if not, join their parts with +."
        )


def check_layout(name: str, first_rows: Iterable[Row]) -> None:
    """Name the true cause, if it is known, of these first rows lacking a column that is needed."""
    rows = list(islice(first_rows, ROWS_TO_COMPARE))
    lines = [row.cells[0] for row in rows if len(row.cells) == 1]
    cells = chain.from_iterable(zip(row.names, row.cells, strict=True) for row in rows)
    others = {column for column, cell in cells if not re.fullmatch(r"[01](\.0)?|true|false", cell)}
    flags = [each for row in rows[:1] for each in row.names if "." in each and each not in others]
    widths = {len(line.split()) * bool(re.search(r"\s-?[\d.]+\s|\S  ", line)) for line in lines}
    if any(re.search(r"(?m)^X-Gmail-Labels:", line.partition("\n\n")[0]) for line in lines):
        cause = "has its labels in each mail's X-Gmail-Labels, which is not read; export each label"
        cause += f" by itself, and ingest each file with its {read_option('label', 'NAME')}"
    elif lines and all(re.fullmatch(r"\S+(\s+\w+:[-+.\deE]+)+\s*(#.*)?", line) for line in lines):
        cause = "is in LIBSVM's sparse format, which is not read; convert it to CSV or ARFF"
    elif len(widths) == 1 and min(widths) > 1 and len(lines) > 1:
        cause = f"seems to have columns between spaces; give {read_option('delimiter', 'space')}"
        cause += f" and, if its first row is a record, {read_option('no_header')}"
    elif len(flags) > 1:
        cause = f"seems to have a column for each label, such as {quote(flags[0])}; write the"
        cause += " names of each record's labels in one column, and call it 'label'"
    else:
        return
    raise InputError(f"{name} {cause}.")
