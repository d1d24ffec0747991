"""The built-in input formats. Every command imports this, so each parser is imported on use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from nbstore.plugin import Reader, hookimpl

if TYPE_CHECKING:
    from nbstore.reading.files import InputFile
    from nbstore.reading.rows import Row

DELIMITERS = ",;\t|"


class _BuiltIn(Reader):
    module: str
    """It has a function `read_NAME`."""

    def rows(self, file: InputFile) -> Iterator[Row]:
        read = getattr(import_module(f"{__name__}.{self.module}"), f"read_{self.name}")
        rows: Iterator[Row] = read(file)
        return rows


class Text(_BuiltIn):
    """A text on each line."""

    # .txt says too little: Excel's tab-separated text and fastText's lines are both saved so.
    name, module, holds = "text", "lines", "texts"


class Csv(_BuiltIn):
    """A table with commas, semicolons or bars between its cells."""

    name, module, extensions = "csv", "delimited", (".csv",)

    def recognises(self, file: InputFile) -> bool:
        options = file.options
        if options.delimiter or options.columns or options.no_header or options.header:
            return True
        has_hint = re.match('"?sep=."?$', file.first_lines[0])
        return bool(has_hint) or any(self._is_table(file, each) for each in DELIMITERS)

    def _is_table(self, file: InputFile, delimiter: str) -> bool:
        first, *others = file.first_lines
        names = [
            file.expected.count_in(line.replace('"', "").split(delimiter)) * (delimiter in line)
            for line in file.first_lines
        ]
        # Plain lines have no labels, so where labels are needed a little evidence is enough.
        if file.expected.label:
            is_regular = bool(others) and first.count(delimiter) == others[0].count(delimiter) > 0
            return is_regular or any(names)
        is_sentence = f"{delimiter} " in first  # Such as "Text, call or write".
        return bool(names[0] and not is_sentence) or max(names) > 1


class Tsv(_BuiltIn):
    """A table with tabs between its cells."""

    name, module, extensions = "tsv", "delimited", (".tsv", ".tab")


class FastText(_BuiltIn):
    """Lines such as `__label__spam win a prize`."""

    name, module = "fasttext", "lines"

    def recognises(self, file: InputFile) -> bool:
        return bool(re.search(r"(^|\s)__label__\S", file.first_lines[0]))


class Json(_BuiltIn):
    """Objects in an array, or one after another."""

    name, module, extensions = "json", "objects", (".json",)

    def recognises(self, file: InputFile) -> bool:
        start = r'\{\s*("|$)|\[\s*(\{\s*("|$)|"[^"]*"\s*[,\]]|\]?$)'
        return bool(re.match(start, file.first_lines[0]))


class JsonLines(_BuiltIn):
    """An object on each line."""

    name, module, extensions = "jsonl", "objects", (".jsonl", ".ndjson")

    def recognises(self, file: InputFile) -> bool:
        return bool(re.match(r'\{\s*".*\}\s*$', file.first_lines[0]))


class Arff(_BuiltIn):
    """Weka's tables. The last attribute is the label."""

    name, module, extensions = "arff", "typed", (".arff",)

    def recognises(self, file: InputFile) -> bool:
        if not file.first_lines[0].startswith(("%", "@")):
            return False
        start = file.start(b"@", times=2).decode("latin-1")
        return bool(re.search(r"(?ims)^\W*@relation\s.*?^\s*@attribute\s", start))


class Mail(_BuiltIn):
    """One message."""

    name, module, extensions, holds = "mail", "mail", (".eml",), "mail"

    def recognises(self, file: InputFile) -> bool:
        start = file.start()
        if not re.match(rb"From |[\w-]+:[ \t]", start):
            return False
        from nbstore_plugins.readers.mail import format_of

        return format_of(file.start(b"\r\n\r\n" if b"\r" in start else b"\n\n")) == self.name


class Mbox(Mail):
    """Messages, each after a line that starts with `From `."""

    name, extensions = "mbox", (".mbox", ".mbx")  # type: ignore[assignment]


class Parquet(_BuiltIn):
    """Apache Parquet's tables. It needs the `parquet` extra."""

    name, module, extensions = "parquet", "typed", (".parquet", ".pq")

    def recognises(self, file: InputFile) -> bool:
        return file.start().startswith(b"PAR1\x15")


class Excel(_BuiltIn):
    """A sheet of an Excel or OpenDocument workbook."""

    name, module = "excel", "workbooks"
    extensions = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

    def recognises(self, file: InputFile) -> bool:
        return file.start().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


@hookimpl
def nbstore_readers() -> list[Reader]:
    """The last is asked first whether it recognises a file, so the loosest tests come first."""
    formats = Text, Tsv, Csv, FastText, Json, JsonLines, Arff, Mail, Mbox, Parquet, Excel
    return [each() for each in formats]
