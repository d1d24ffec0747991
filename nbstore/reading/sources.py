"""Where rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nbstore.errors import InputError
from nbstore.reading import formats
from nbstore.reading.options import ReadOptions
from nbstore.reading.rows import Expected, Lookahead, Row, locate
from nbstore.reading.streams import decode, read_bytes


class Source(ABC):
    """A file, a folder, a stream or an iterable. Only one with a path can be read twice."""

    def __init__(self, name: str, path: Path | None, options: ReadOptions) -> None:
        self.name = name
        self.path = path
        self.options = options

        self.notes: list[str] | None = None
        self.settled = False
        """Whether roles were settled for this source, so that a column without one is news."""

    @property
    def is_mail(self) -> bool:
        return False

    @property
    def is_documents(self) -> bool:
        """Whether the reader itself gives each record an id."""
        return self.is_mail

    @abstractmethod
    def rows(self, expected: Expected) -> Lookahead[Row]:
        """The rows, from the first."""

    def preview(self, expected: Expected) -> Iterator[Row]:
        """The rows, without using them up or showing progress."""
        return self.rows(expected).peek()

    def text(self) -> Iterator[str]:
        """The decoded chunks of a file or a stream, whatever its format."""
        raise InputError(f"{self.name} is not one file of text; name the files themselves.")

    def each_file(self) -> "list[Source]":
        """A folder's files, as sources of their own."""
        return [self]

    def alike(self, path: Path) -> "FileSource":
        """Another file, to be read in the same way but without showing progress."""
        return FileSource(str(path), path, replace(self.options, on_bytes=None))

    def locate(self, row: Row) -> str:
        return locate(self.name, row.place)


class FileSource(Source):
    path: Path

    @cached_property
    def is_mail(self) -> bool:
        chunks = Lookahead(read_bytes(self.path, self.name))
        return formats.binary_format(self.name, chunks, self.options) in formats.MAIL

    def rows(self, expected: Expected) -> Lookahead[Row]:
        chunks = read_bytes(self.path, self.name, self.options.on_bytes)
        return Lookahead(self._parse(chunks, expected))

    def preview(self, expected: Expected) -> Iterator[Row]:
        return self._parse(read_bytes(self.path, self.name), expected)

    def text(self) -> Iterator[str]:
        chunks = read_bytes(self.path, self.name, self.options.on_bytes)
        return decode(chunks, self.name, self.options.encoding)

    def _parse(self, chunks: Iterator[bytes], expected: Expected) -> Iterator[Row]:
        return formats.read_rows(self.name, Lookahead(chunks), self.options, expected, self.path)


class StreamSource(Source):
    """Standard input, or the pipe at `device`."""

    def __init__(self, name: str, device: Path | None, options: ReadOptions) -> None:
        super().__init__(name, None, options)
        self._chunks = Lookahead(read_bytes(device, name, options.on_bytes))
        self._rows: Lookahead[Row] | None = None

    @cached_property
    def is_mail(self) -> bool:
        return formats.binary_format(self.name, self._chunks, self.options) in formats.MAIL

    def rows(self, expected: Expected) -> Lookahead[Row]:
        if self._rows is None:
            _ = self.is_mail  # It cannot be found out once the first bytes are gone.
            self._rows = Lookahead(
                formats.read_rows(self.name, self._chunks, self.options, expected)
            )
        return self._rows

    def text(self) -> Iterator[str]:
        return decode(self._chunks, self.name, self.options.encoding)
