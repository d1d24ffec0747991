"""Files and streams: as a reader sees them, as sources, and the choice of their reader."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

from nbstore import limits
from nbstore.errors import InputError, PluginError, SettingError
from nbstore.plugin import InputFile, Reader, Row, registry
from nbstore.plugin.readers import DeclaredKind
from nbstore.read_options import OnBytes, ReadOptions
from nbstore.reading.headers import read_table
from nbstore.reading.numbers import as_whole
from nbstore.reading.rows import PLAIN, UNREADABLE, Expected, Lookahead, at, column_key, too_long
from nbstore.reading.sources import Source
from nbstore.reading.streams import CHUNK, LONGEST_LINE, Lines, codec_for, decode, read_bytes
from nbstore.reading.values import to_cell, to_row
from nbstore.text import readable_path
from nbstore.wording import locate, setting

_PACKED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_FOREIGN = (".zip", ".tar", ".tgz", ".feather", ".pkl", ".pdf", ".doc", ".docx")


class OpenFile:
    """The `InputFile` of the plugin interface, where each method is explained."""

    def __init__(
        self, source: Source, name: str, path: Path | None, chunks: Iterator[bytes]
    ) -> None:
        self.name, self.path, self.options = name, path, source.options
        self._source = source
        self._chunks = Lookahead(chunks)
        self.expect(Expected())

    def expect(self, expected: Expected) -> Self:
        self.label_column, self.is_queried = expected.label, expected.querying
        self._names = expected.names
        return self

    def known_names(self, cells: Iterable[str]) -> int:
        short = (cell for cell in cells if len(cell) <= limits.NAME_CHARACTERS)
        return len(self._names.intersection(map(column_key, short)))

    def start(self, until: bytes = b"\n", times: int = 1) -> bytes:
        start = b""
        for chunk in self._chunks.peek():
            start += chunk
            if start.lstrip().count(until) >= times or len(start) >= CHUNK:
                break
        return start

    @cached_property
    def first_lines(self) -> list[str]:
        start = self.start(times=30)
        text = start.decode(codec_for(start, self.options.encoding), "replace")
        return re.split("[\r\n]+", text.strip(), maxsplit=30)[:30]

    def chunks(self) -> Iterator[bytes]:
        return iter(self._chunks)

    def text(self) -> Iterator[str]:
        return decode(self._chunks, self.name, self.options.encoding)

    def lines(self, longest: int = LONGEST_LINE, *, raw: bool = False) -> Lines:
        if raw:
            text = (chunk.decode("latin-1") for chunk in self._chunks)
            return Lines(text, self.name, CHUNK, in_pieces=True)
        return Lines(self.text(), self.name, longest)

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

    def table(self, rows: Iterable[Row], delimiter: str = "") -> Iterator[Row]:
        return read_table(self, self._source, rows, delimiter)

    def document(self, place: str, text: str, id: str, slot: str = "") -> Row:
        path = readable_path(self.path) + (slot and os.sep + slot) if self.path else None
        return Row(place, PLAIN, [text], id=id, document=path)

    def declare(
        self, names: Sequence[str], kinds: Mapping[str, DeclaredKind] = {}, label: str | None = None
    ) -> None:
        self._source.declare(kinds, label)
        if self.is_queried:
            self._source.announce(names)

    def bad_row(self, place: int | str, problem: str | InputError) -> Row:
        self._source.skip(self.error(place, problem))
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
        self._source.note(message)

    # For sources

    def rows(self, reader: Reader | None = None) -> Iterator[Row]:
        reader = reader or named_reader(self.name, self.options.input_format) or _recognise(self)
        with registry.blaming(reader):
            for number, row in enumerate(reader.rows(self), 1):
                yield row if isinstance(row, Row) else self.record(f"row {number}", row)

    def mail_reader(self) -> Reader | None:
        """The file's reader, if it holds mail."""
        if reader := named_reader(self.name, self.options.input_format):
            return reader if reader.holds == "mail" else None
        for_mail = (each for each in registry.offered(Reader) if each.holds == "mail")
        return next((each for each in for_mail if each.recognises(self)), None)


class FileSource(Source):
    @cached_property
    def is_mail(self) -> bool:
        return self._open().mail_reader() is not None

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return Lookahead(self._open(self.options.on_bytes).expect(expected).rows())

    def preview(self, expected: Expected) -> Iterator[Row]:
        return self._open().expect(expected).rows()

    def text(self) -> Iterator[str]:
        return self._open(self.options.on_bytes).text()

    def _open(self, on_bytes: OnBytes = None) -> OpenFile:
        return OpenFile(self, self.name, self.path, read_bytes(self.path, self.name, on_bytes))


class StreamSource(FileSource):
    """Standard input, an open file, or the pipe at a path."""

    def __init__(self, name: str, device: Path | BinaryIO | None, options: ReadOptions) -> None:
        super().__init__(name, None, options)
        self._file = OpenFile(self, name, None, read_bytes(device, name, options.on_bytes))
        self._rows: Lookahead[Row] | None = None

    def rows(self, expected: Expected) -> Lookahead[Row]:
        if self._rows is None:
            _ = self.is_mail  # It cannot be found out once the first bytes are gone.
            self._rows = super().rows(expected)
        return self._rows

    preview = Source.preview

    def _open(self, on_bytes: OnBytes = None) -> OpenFile:
        return self._file


def alike(source: Source, path: Path) -> FileSource:
    """Another file, to be read in the same way but without progress or notes."""
    other = FileSource(str(path), path, replace(source.options, on_bytes=None))
    other.notes = []
    return other


def named_reader(name: str, input_format: str | None = None) -> Reader | None:
    """The reader that the user, or else the file's extension, names."""
    if input_format is None:
        return _by_extension().get(_extension(name))
    try:
        return registry.reader(input_format)
    except PluginError as error:
        raise SettingError(f"{str(error)[:-1]} for {setting('input_format')}.") from None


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
