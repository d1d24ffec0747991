"""Tells which format input is in, and hands it to the module that reads that format."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import AnyStr

from nbstore.errors import InputError
from nbstore.reading.options import ReadOptions
from nbstore.reading.rows import Expected, Lookahead, Row
from nbstore.reading.streams import CHUNK, decode

MAIL = ("mail", "mbox")
TABLES = ("csv", "tsv", "jsonl", "json", "excel", "fasttext")
DELIMITERS = ",;\t|"

# .txt is not here: Excel's tab-separated text and fastText's lines are both saved so.
_EXTENSIONS = {
    ".csv": "csv",
    ".json": "json",
    ".eml": "mail",
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".mbox", ".mbx"), "mbox"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FOREIGN = (
    *(".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"),
    *(".parquet", ".feather", ".pkl", ".pdf", ".doc", ".docx"),
)


def by_extension(name: str) -> str | None:
    return _EXTENSIONS.get(_extension(name))


def _extension(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def binary_format(name: str, chunks: Lookahead[bytes], options: ReadOptions) -> str | None:
    """The format, as far as it can be told before the bytes are decoded."""
    if kind := options.input_format or by_extension(name):
        return kind
    head = _head(chunks.peek(), b"\n")
    if head.startswith(_WORKBOOK_STARTS):
        return "excel"
    if not re.match(rb"From |[\w-]+:[ \t]", head):
        return None
    from nbstore.reading.formats import mail

    return mail.recognise(_head(chunks.peek(), b"\r\n\r\n" if b"\r" in head else b"\n\n"))


def read_rows(
    name: str,
    chunks: Lookahead[bytes],
    options: ReadOptions,
    expected: Expected,
    path: Path | None = None,
) -> Iterator[Row]:
    if _extension(name) in _FOREIGN and not options.input_format:
        raise InputError(
            f"{name} is a kind of file that nbstore does not read;"
            " unpack it, or save it as CSV or plain text."
        )
    kind = binary_format(name, chunks, options)
    if kind in MAIL:
        from nbstore.reading.formats import mail

        return mail.read_rows(name, chunks, kind, path)
    if kind == "excel":
        from nbstore.reading.formats import workbooks

        return workbooks.read_rows(name, b"".join(chunks), options.sheet, expected)

    texts = Lookahead(decode(chunks, name, options.encoding))
    kind = kind or _text_format(texts, options, expected)
    if kind in ("csv", "tsv"):
        from nbstore.reading.formats import delimited

        usual = "\t" if kind == "tsv" else ","
        return delimited.read_rows(name, texts, options.delimiter, usual, expected)
    if kind in ("json", "jsonl"):
        from nbstore.reading.formats import objects

        if _head(texts.peek(), "\n").lstrip().startswith("["):
            return objects.read_values(name, texts)
        read = objects.read_values if kind == "json" else objects.read_lines
        return objects.unless_one_table(name, read(name, texts), expected)
    from nbstore.reading.formats import lines

    read_lines = lines.read_fasttext if kind == "fasttext" else lines.read_plain
    return read_lines(name, texts, expected.querying)


def _text_format(texts: Lookahead[str], options: ReadOptions, expected: Expected) -> str:
    # Someone who types queries wants an answer to the first before typing the second.
    head = _head(texts.peek(), "\n", lines=1 if expected.querying else 30)
    first, *others = re.split("[\r\n]+", head.strip(), maxsplit=30)[:30]
    if re.match(r'\{\s*".*\}\s*$', first):
        return "jsonl"
    if re.match(r'\{\s*("|$)|\[\s*(\{\s*("|$)|"[^"]*"\s*[,\]]|\]?$)', first):
        return "json"
    if re.search(r"(^|\s)__label__\S", first):
        return "fasttext"
    if options.delimiter or re.match('"?sep=."?$', first):
        return "csv"
    is_table = any(_is_table(first, others, delimiter, expected) for delimiter in DELIMITERS)
    return "csv" if is_table else "text"


def _is_table(first: str, others: list[str], delimiter: str, expected: Expected) -> bool:
    def names_in(line: str) -> int:
        return expected.count_in(line.replace('"', "").split(delimiter)) if delimiter in line else 0

    # Plain lines have no labels, so where labels are needed a little evidence is enough.
    if expected.labelled:
        is_regular = bool(others) and first.count(delimiter) == others[0].count(delimiter) > 0
        return is_regular or any(map(names_in, [first, *others]))
    if names_in(first) and f"{delimiter} " not in first:  # Not "Text, call or write".
        return True
    return any(names_in(line) > 1 for line in [first, *others])


def _head(chunks: Iterable[AnyStr], end: AnyStr, lines: int = 1) -> AnyStr:
    """The start of the input, some `lines` of it at least: a pipe may hand it over in pieces."""
    head = end[:0]
    for chunk in chunks:
        head += chunk
        if head.lstrip().count(end) >= lines or len(head) >= CHUNK:
            break
    return head
