"""The built-in input formats. Every command imports this, so each parser is imported on use."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Literal, cast

from nbstore.plugin import InputFile, Reader, Row, hookimpl

DELIMITERS = ",;\t|"

SAMPLE_ROWS = 100
"""How many rows show a table's separator, or which sheet holds it."""


@dataclass(eq=False)
class BuiltIn(Reader):
    """A format whose rows come from the function `read_NAME` in `module`."""

    name: str
    summary: str
    module: str
    suffixes: str = ""
    test: Callable[[InputFile], object] | None = None
    holds: Literal["table", "texts", "mail"] = "table"

    def __post_init__(self) -> None:
        self.__doc__, self.extensions = self.summary, tuple(self.suffixes.split())

    def recognises(self, file: InputFile) -> bool:
        return bool(self.test and self.test(file))

    def rows(self, file: InputFile) -> Iterator[Row]:
        module = import_module(f"{__name__}.{self.module}")
        return cast(Iterator[Row], getattr(module, f"read_{self.name}")(file))


def _is_csv(file: InputFile) -> bool:
    options, (first, *others) = file.options, file.first_lines
    if options.delimiter or options.header or options.is_headless or re.match('"?sep=."?$', first):
        return True
    for delimiter in DELIMITERS:
        rows = (line.replace('"', "").split(delimiter) for line in file.first_lines)
        names = [file.known_names(cells) if len(cells) > 1 else 0 for cells in rows]
        is_regular = others and first.count(delimiter) == others[0].count(delimiter) > 0
        is_sentence = f"{delimiter} " in first  # Such as "Text, call or write".
        # Plain lines have no labels, so where labels are needed a little evidence is enough.
        if file.label_column and (is_regular or any(names)):
            return True
        if (names[0] and not is_sentence) or max(names) > 1:
            return True
    return False


def _is_fasttext(file: InputFile) -> object:
    return re.search(r"(^|\s)__label__\S", file.first_lines[0])


def _is_json(file: InputFile) -> object:
    return re.match(r'\{\s*("|$)|\[\s*(\{\s*("|$)|"[^"]*"\s*[,\]]|\]?$)', file.first_lines[0])


def _is_arff(file: InputFile) -> object:
    return file.first_lines[0].startswith(("%", "@")) and re.search(
        rb"(?ims)^[^\w\n]*@relation\s.*?^[ \t]*@attribute\s", file.start(b"@", times=2)
    )


def _is_mail(kind: str, file: InputFile) -> bool:
    if not re.match(rb"From |[\w-]+:[ \t]", start := file.start()):
        return False
    from nbstore_plugins.readers.mail import format_of

    header = file.start(b"\r\n\r\n" if b"\r" in start else b"\n\n")
    return format_of(header, is_stream=file.path is None) == kind


def _starts(*marks: bytes) -> Callable[[InputFile], bool]:
    return lambda file: file.start().startswith(marks)


@hookimpl
def nbstore_readers() -> list[Reader]:
    """The last is asked first whether it recognises a file, so the loosest tests come first."""
    workbooks = ".xlsx .xlsm .xlsb .xls .ods"
    is_workbook = _starts(b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    return [
        # .txt says too little: Excel's tab-separated text and fastText's lines are both saved so.
        BuiltIn("text", "A text on each line.", "lines", holds="texts"),
        BuiltIn("tsv", "A table with tabs.", "delimited", ".tsv .tab"),
        BuiltIn("csv", "A table with commas, semicolons or bars.", "delimited", ".csv", _is_csv),
        BuiltIn("fasttext", "Lines with __label__NAME.", "lines", "", _is_fasttext),
        BuiltIn("jsonl", "A JSON object on each line.", "objects", ".jsonl .ndjson"),
        BuiltIn("json", "JSON objects, in an array or not.", "objects", ".json", _is_json),
        BuiltIn("arff", "Weka's tables.", "arff", ".arff", _is_arff),
        BuiltIn("mail", "One mail.", "mail", ".eml", partial(_is_mail, "mail"), "mail"),
        BuiltIn("mbox", "Many mails.", "mail", ".mbox .mbx", partial(_is_mail, "mbox"), "mail"),
        BuiltIn("parquet", "Apache Parquet.", "parquet", ".parquet .pq", _starts(b"PAR1\x15")),
        BuiltIn("excel", "A sheet of a workbook.", "workbooks", workbooks, is_workbook),
    ]
