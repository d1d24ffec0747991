"""A file as a reader sees it, and the choice of its reader."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from nbstore import limits
from nbstore.errors import InputError, PluginError, SettingError
from nbstore.plugin import InputFile, Reader, Row, registry
from nbstore.plugin.readers import DeclaredKind
from nbstore.reading import streams
from nbstore.reading.findings import Findings
from nbstore.reading.headers import read_table
from nbstore.reading.numbers import as_whole
from nbstore.reading.rows import PLAIN, UNREADABLE, Expected, Lookahead, at, column_key, too_long
from nbstore.reading.values import to_cell, to_row
from nbstore.text import readable_path
from nbstore.wording import locate, setting

_PACKED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_FOREIGN = (".zip", ".tar", ".tgz", ".feather", ".pkl", ".pdf", ".doc", ".docx")


class OpenFile:
    """The `InputFile` of the plugin interface, where each method is explained."""

    def __init__(
        self,
        findings: Findings,
        name: str,
        path: Path | None,
        chunks: Iterator[bytes],
        expected: Expected | None = None,
    ) -> None:
        self.name, self.path, self.options = name, path, findings.options
        self._findings = findings
        self._chunks = Lookahead(chunks)
        self.expect(expected or Expected())

    def expect(self, expected: Expected) -> None:
        self.label_column, self.is_queried = expected.label, expected.querying
        self._names = expected.names

    def known_names(self, cells: Iterable[str]) -> int:
        short = (cell for cell in cells if len(cell) <= limits.NAME_CHARACTERS)
        return len(self._names.intersection(map(column_key, short)))

    def start(self, until: bytes = b"\n", times: int = 1) -> bytes:
        start = b""
        for chunk in self._chunks.peek():
            start += chunk
            if start.lstrip().count(until) >= times or len(start) >= streams.CHUNK:
                break
        return start

    @cached_property
    def first_lines(self) -> list[str]:
        start = self.start(times=30)
        text = start.decode(streams.codec_for(start, self.options.encoding), "replace")
        return re.split("[\r\n]+", text.strip(), maxsplit=30)[:30]

    def chunks(self) -> Iterator[bytes]:
        return iter(self._chunks)

    def text(self, with_mark: bool = False) -> Iterator[str]:
        return streams.decode(self._chunks, self.name, self.options.encoding, with_mark)

    def lines(self, longest: int = streams.LONGEST_LINE, *, raw: bool = False) -> streams.Lines:
        if raw:
            text = (chunk.decode("latin-1") for chunk in self._chunks)
            return streams.Lines(text, self.name, streams.CHUNK, in_pieces=True)
        return streams.Lines(self.text(), self.name, longest)

    def record(
        self,
        place: int | str,
        content: str | Mapping[str, Any],
        finished: bool = True,
        labels: Iterable[str] | None = None,
    ) -> Row:
        try:
            row = to_row(place, content, self._names, finished)
        except InputError as error:
            return self.bad_row(place, error)
        if labels is not None:  # A line without any is not labelled yet.
            row.label = to_cell(sorted(set(map(as_whole, labels))) or None)
        return row

    def row(self, place: int | str, names: tuple[str, ...], values: Iterable[Any]) -> Row:
        return Row(place, names, list(map(to_cell, values)))

    def table(self, rows: Iterable[Row], delimiter: str = "") -> Iterator[Row]:
        return read_table(self, self._findings, rows, delimiter)

    def document(self, place: str, text: str, id: str, slot: str = "") -> Row:
        path = readable_path(self.path) + (slot and os.sep + slot) if self.path else None
        return Row(place, PLAIN, [text], id=id, document=path)

    def declare(
        self, names: Sequence[str], kinds: Mapping[str, DeclaredKind] = {}, label: str | None = None
    ) -> None:
        self._findings.declare(kinds, label)
        if self.is_queried:
            self._findings.announce(names)

    def bad_row(self, place: int | str, problem: str | InputError) -> Row:
        self._findings.skip(self.error(place, problem))
        return Row(place, (), UNREADABLE)

    def cut_short(self, place: int | str) -> Row:
        where = locate(self.name, place)
        self.note(f"Skipped {where}, which is cut short; it is read once it is whole.")
        return Row(place, finished=False)

    def error(self, place: int | str, problem: str | InputError) -> InputError:
        return at(locate(self.name, place), problem)

    def too_long(self, place: int | str) -> InputError:
        return too_long(locate(self.name, place))

    def note(self, message: str) -> None:
        self._findings.note(message)


def read_rows(file: InputFile, reader: Reader | None = None) -> Iterator[Row]:
    reader = reader or named_reader(file.name, file.options.input_format) or _recognise(file)
    with registry.blaming(reader):
        for number, row in enumerate(reader.rows(file), 1):
            yield row if isinstance(row, Row) else file.record(f"row {number}", row)


def named_reader(name: str, input_format: str | None = None) -> Reader | None:
    """The reader that the user, or else the file's extension, names."""
    if input_format is None:
        return _by_extension().get(_extension(name))
    try:
        return registry.reader(input_format)
    except PluginError as error:
        raise SettingError(f"{str(error)[:-1]} for {setting('input_format')}.") from None


def mail_reader(file: InputFile) -> Reader | None:
    """The file's reader, if it holds mail."""
    if reader := named_reader(file.name, file.options.input_format):
        return reader if reader.holds == "mail" else None
    for_mail = (each for each in registry.offered(Reader) if each.holds == "mail")
    return next((each for each in for_mail if each.recognises(file)), None)


def without_packing(name: str) -> str:
    """`spam.mbox` for `spam.mbox.gz`."""
    return _PACKED.sub("", name)


def _recognise(file: InputFile) -> Reader:
    if _extension(file.name) in _FOREIGN:
        raise InputError(
            f"{file.name} is a kind of file that nbstore does not read;"
            " unpack it, or save it as CSV or plain text."
        )
    # Plugins come last, and are asked first: they know a narrower format than ours do.
    for reader in reversed(registry.offered(Reader)):
        with registry.blaming(reader):
            if reader.recognises(file):
                return reader
    return registry.reader("text")


def _extension(name: str) -> str:
    return "." + without_packing(name).rpartition(".")[2].lower() if "." in name else ""


@cache
def _by_extension() -> dict[str, Reader]:
    """Ours come last here, so that no plugin changes how a known file is read."""
    readers = reversed(registry.offered(Reader))
    return {extension: reader for reader in readers for extension in reader.extensions}
