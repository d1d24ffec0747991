"""A file as a reader sees it, and the choice of its reader."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nbstore.errors import InputError, PluginError, SettingError
from nbstore.plugin import Reader, registry
from nbstore.reading import streams
from nbstore.reading.rows import UNREADABLE, Expected, Lookahead, Row, at, locate, told_apart
from nbstore.reading.values import to_content, to_row
from nbstore.wording import setting

if TYPE_CHECKING:
    from nbstore.reading.sources import DeclaredKind, Source

_PACKED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_FOREIGN = (".zip", ".tar", ".tgz", ".feather", ".pkl", ".pdf", ".doc", ".docx")


class InputFile:
    """A file or a stream, unpacked if it is compressed.

    `start` and `first_lines` look ahead. `chunks`, `text` and `lines` use the content up.
    """

    def __init__(
        self,
        source: Source,
        name: str,
        path: Path | None,
        chunks: Iterator[bytes],
        expected: Expected | None = None,
    ) -> None:
        self.name = name
        self.path = path
        """None for a stream."""
        self.options = source.options
        self.expected = expected or Expected()
        self._source = source
        self._chunks = Lookahead(chunks)

    def start(self, until: bytes = b"\n", times: int = 1) -> bytes:
        """The first bytes: enough to hold `until` so many times, or else some 64 KB."""
        start = b""
        for chunk in self._chunks.peek():
            start += chunk
            if start.lstrip().count(until) >= times or len(start) >= streams.CHUNK:
                break
        return start

    @cached_property
    def first_lines(self) -> list[str]:
        """Some lines that are not empty, without their ends. An empty file gives one."""
        start = self.start(times=30)
        text = start.decode(streams.codec_for(start, self.options.encoding), "replace")
        return re.split("[\r\n]+", text.strip(), maxsplit=30)[:30]

    def chunks(self) -> Iterator[bytes]:
        return iter(self._chunks)

    def text(self) -> Iterator[str]:
        """The decoded content, in chunks."""
        return streams.decode(self._chunks, self.name, self.options.encoding)

    def lines(self) -> streams.Lines:
        """The decoded lines, each with its end."""
        return streams.Lines(self.text(), self.name)

    def declare(
        self,
        names: Sequence[str],
        *,
        kinds: Mapping[str, DeclaredKind] = {},
        label: str | None = None,
        header_is_guessed: bool = False,
        usual_decimal: str | None = ".",
    ) -> None:
        """Say what is known of the columns before the first row. `Source` explains each part."""
        self._source.declare(kinds, label)
        self._source.header_is_guessed, self._source.usual_decimal = (
            header_is_guessed,
            usual_decimal,
        )
        if self.expected.querying and self.options.on_header:
            self.options.on_header(told_apart([name for name in names if name]))

    def bad_row(self, place: int | str, problem: str | InputError) -> Row:
        """Refuse an unreadable row or, if the user lets those be skipped, give its stand-in."""
        error = InputError(problem) if isinstance(problem, str) else problem
        self._source.skip(at(locate(self.name, place), error))
        return Row(place, (), UNREADABLE)

    def cut_short(self, place: int | str) -> Row:
        """The stand-in for a last line that its writer may not have finished."""
        self.note(
            f"Skipped {locate(self.name, place)}, which is cut short; it is read once it is whole."
        )
        return Row(place, finished=False)

    def note(self, message: str) -> None:
        """Tell the user of something that was passed over or assumed."""
        self._source.note(message)


def read_rows(file: InputFile, reader: Reader | None = None) -> Iterator[Row]:
    reader = reader or named_reader(file.name, file.options.input_format) or _recognise(file)
    with registry.blaming(reader):
        for number, row in enumerate(reader.rows(file), 1):
            if type(row) is not Row:
                try:
                    row = to_row(f"row {number}", to_content(row))
                except InputError as error:
                    row = file.bad_row(f"row {number}", error)
            yield row


def named_reader(name: str, input_format: str | None = None) -> Reader | None:
    """The reader that the user, or else the file's extension, names."""
    if input_format is None:
        return _by_extension().get(_extension(name))
    try:
        return registry.reader(input_format)
    except PluginError as error:
        raise SettingError(
            f"{str(error).removesuffix('.')} for {setting('input_format')}."
        ) from None


def mail_reader(file: InputFile) -> Reader | None:
    """The file's reader, if it holds mail."""
    if reader := named_reader(file.name, file.options.input_format):
        return reader if reader.holds == "mail" else None
    return next((each for each in _mail_readers() if each.recognises(file)), None)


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


@cache
def _mail_readers() -> list[Reader]:
    return [reader for reader in registry.offered(Reader) if reader.holds == "mail"]
