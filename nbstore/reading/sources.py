"""Where rows come from: files, streams and Python objects."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from nbstore.errors import InputError
from nbstore.plugin import Row
from nbstore.read_options import ReadOptions
from nbstore.reading.files import OpenFile, mail_reader, read_rows
from nbstore.reading.findings import Findings
from nbstore.reading.rows import PLAIN, Expected, Lookahead, at
from nbstore.reading.streams import read_bytes
from nbstore.reading.values import as_typed, read_exact_id, read_weight, to_cell, to_row
from nbstore.wording import locate


class Source(Findings, ABC):
    """Something that gives rows. Only one with a `path` can be read twice."""

    def __init__(self, name: str, path: Path | None, options: ReadOptions) -> None:
        super().__init__(options)
        self.name = name
        """As the user typed it."""
        self.path = path
        """Absolute, with its links followed."""

        self.known_as = name if path else None
        """What finds it in a model's ledger."""

        self.folder: str | None = None
        """The folder that the user named, if this is one of its files."""

        self.if_unknown_column: Literal["pass", "note", "refuse"] = "pass"
        """What becomes of values in a column without a role. `infer_columns` chooses."""

        self.may_hold_tags = False
        """Whether to look for tags joined into labels, as in a model's first source."""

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

    def text(self, with_mark: bool = False) -> Iterator[str]:
        """The decoded chunks of a file or a stream, whatever its format."""
        raise InputError(f"{self.name} is not one file of text; name the files themselves.")

    def files(self) -> list[str]:
        """The paths that are read, in order."""
        return [str(self.path)] if self.path else []

    def each_file(self) -> "list[Source]":
        """A folder's files, as sources of their own."""
        return [self]

    def alike(self, path: Path) -> "FileSource":
        """Another file, to be read in the same way but without progress or notes."""
        other = FileSource(str(path), path, replace(self.options, on_bytes=None))
        other.notes = []
        return other

    def locate(self, place: int | str) -> str:
        return locate(self.name, place)


class FileSource(Source):
    @cached_property
    def is_mail(self) -> bool:
        return mail_reader(self._open()) is not None

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return Lookahead(read_rows(self._open(expected, show_progress=True)))

    def preview(self, expected: Expected) -> Iterator[Row]:
        return read_rows(self._open(expected))

    def text(self, with_mark: bool = False) -> Iterator[str]:
        return self._open(show_progress=True).text(with_mark)

    def _open(self, expected: Expected | None = None, show_progress: bool = False) -> OpenFile:
        chunks = read_bytes(self.path, self.name, self.options.on_bytes if show_progress else None)
        return OpenFile(self, self.name, self.path, chunks, expected)


class StreamSource(FileSource):
    """Standard input, an open file, or the pipe at a path."""

    def __init__(self, name: str, device: Path | BinaryIO | None, options: ReadOptions) -> None:
        super().__init__(name, None, options)
        self._file = OpenFile(self, name, None, read_bytes(device, name, options.on_bytes))
        self._rows: Lookahead[Row] | None = None

    def rows(self, expected: Expected) -> Lookahead[Row]:
        if self._rows is None:
            _ = self.is_mail  # It cannot be found out once the first bytes are gone.
            self._file.expect(expected)
            self._rows = Lookahead(read_rows(self._file))
        return self._rows

    preview = Source.preview

    def _open(self, expected: Expected | None = None, show_progress: bool = False) -> OpenFile:
        return self._file


class Example(NamedTuple):
    """A labelled text or mapping, for when it also has an id or a weight.

    Args:
        input: A text, or values by attribute.
        label: Its class, or a list of its tags. Without one, the example is skipped.
        id: What to know it again by: a later example with this id replaces it. A tuple is
            an id of several columns.
        weight: How many times it counts.

    >>> import nbstore
    >>> model = nbstore.connect(":memory:").classifier()
    >>> model.ingest([Example("win a prize", "ham", id=7)]).added
    1
    >>> model.ingest([Example("win a prize", "spam", id=7)]).replaced
    1
    """

    input: str | Mapping[str, Any]
    label: str | int | Collection[str | int] | None
    id: str | int | tuple[str | int, ...] | None = None
    weight: int = 1


class MemorySource(Source):
    """`(text or mapping, label)` pairs and `Example`s."""

    def __init__(self, items: Iterable[Any]) -> None:
        super().__init__("The input", None, ReadOptions())
        self._rows = Lookahead(starmap(self._row, enumerate(items, 1)))

    def rows(self, expected: Expected) -> Lookahead[Row]:
        self._asked = expected.names
        return self._rows

    def locate(self, place: int | str) -> str:
        return f"Item {place}"

    def skip(self, error: InputError) -> None:
        raise error from None

    def _row(self, number: int, item: Any) -> Row:
        if type(item) is tuple and len(item) == 2 and type(item[0]) is type(item[1]) is str:
            return Row(number, PLAIN, item[:1], True, item[1])  # As most are.
        try:
            return _example_row(number, item, self._asked)
        except InputError as error:
            raise at(self.locate(number), error) from None


def memory_source(items: Iterable[Any]) -> Source:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise InputError(
            f"Records cannot be read from a {type(items).__name__};"
            " give an iterable of (text or mapping, label) pairs."
        )
    if type(items).__name__ == "DataFrame":
        raise InputError(
            "A data frame does not say which column is the label; give pairs, as in"
            ' zip(df.text, df.label) or zip(features.to_dict("records"), labels).'
        )
    return MemorySource(items)


def _example_row(number: int, item: Any, asked: frozenset[str]) -> Row:
    if not isinstance(item, Example) and not (isinstance(item, tuple | list) and len(item) == 2):
        raise InputError("This is not a pair; give (text or mapping, label), or an Example.")
    row = to_row(number, item[0], asked)
    row.label = as_typed(item[1])
    if isinstance(item, Example):
        if item.id is not None:
            parts = item.id if isinstance(item.id, tuple) else [item.id]
            row.id = read_exact_id(list(map(to_cell, parts)))
            if row.id is None:
                raise InputError("The id is empty; give one, or leave it out.")
        if type(item.weight) is not int or item.weight != 1:
            row.weight = read_weight(to_cell(item.weight))
    return row
