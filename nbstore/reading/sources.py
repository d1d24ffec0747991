"""Where rows come from: files, streams and Python objects."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice, starmap
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nbstore.errors import InputError
from nbstore.reading.files import InputFile, mail_reader, read_rows
from nbstore.reading.numbers import NumberColumn, UnclearColumn
from nbstore.reading.options import ReadOptions, read_option
from nbstore.reading.rows import PLAIN, Expected, Lookahead, Row, at, column_key, locate
from nbstore.reading.streams import decode, read_bytes, unreadable
from nbstore.reading.values import (
    ONLY_EMPTY,
    as_typed,
    check_unrounded,
    read_id,
    read_weight,
    to_cell,
    to_content,
    to_row,
)

STDIN = "standard input"

DeclaredKind = Literal["number", "category", "string"]
"""A string is a text or a category, as its values suggest, but never a number."""


class Source(ABC):
    """Something that gives rows. Only one with a `path` can be read twice."""

    def __init__(self, name: str, path: Path | None, options: ReadOptions) -> None:
        self.name = name
        """As the user typed it."""
        self.path = path
        """Absolute, with its links followed."""
        self.options = options

        self.known_as = name if path else None
        """What finds it in a model's ledger."""

        self.folder: str | None = None
        """The folder that the user named, if this is one of its files."""

        self.notes: list[str] | None = None
        """Where notes go. If nobody collects them, skipped rows are logged as warnings."""
        self._noted: set[str] = set()

        self.declared_kinds: dict[str, DeclaredKind] = {}
        self.declared_label: str | None = None
        self.declared_id: tuple[str, ...] = ()
        """The columns from which the source itself has made each row's id."""

        self.header_is_guessed = False
        """Whether a row was taken for names, though it might have been a record."""

        self.usual_decimal: str | None = "."
        """None where 1.234 may well be a thousand and more, as between semicolons."""

        self.if_unknown_column: Literal["pass", "note", "refuse"] = "pass"
        """What becomes of values in a column without a role. `infer_columns` chooses."""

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

    def declare(self, kinds: Mapping[str, DeclaredKind], label: str | None = None) -> None:
        """Give the kinds of columns, and the one of labels, where the user has named none."""
        self.declared_kinds = {column_key(name): kind for name, kind in kinds.items()}
        self.declared_label = label and column_key(label)

    def note(self, message: str) -> None:
        """Tell the user something, once however often the source is read."""
        if self.notes is not None and message not in self._noted:
            self._noted.add(message)
            self.notes.append(message)

    def skip(self, error: InputError) -> None:
        """Raise the error of a bad row or, if the user has said so, note it and go on."""
        if isinstance(error, UnclearColumn):
            raise error from None
        if not self.options.skip_bad_rows:
            advice = f"to go on without such rows, give {read_option('skip_bad_rows')}."
            raise type(error)(f"{str(error).removesuffix('.')}; {advice}") from None
        message = f"Skipped {str(error).rpartition('; ')[0] or str(error).removesuffix('.')}."
        if self.notes is None and message not in self._noted:
            import logging

            self._noted.add(message)
            printable = (each if each.isprintable() else repr(each)[1:-1] for each in message)
            logging.getLogger("nbstore").warning("%s", "".join(printable))
        self.note(message)


class FileSource(Source):
    path: Path

    @cached_property
    def is_mail(self) -> bool:
        return mail_reader(self._open()) is not None

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return Lookahead(read_rows(self._open(expected, show_progress=True)))

    def preview(self, expected: Expected) -> Iterator[Row]:
        return read_rows(self._open(expected))

    def text(self) -> Iterator[str]:
        return self._open(show_progress=True).text()

    def _open(self, expected: Expected | None = None, show_progress: bool = False) -> InputFile:
        chunks = read_bytes(self.path, self.name, self.options.on_bytes if show_progress else None)
        return InputFile(self, self.name, self.path, chunks, expected)


class StreamSource(Source):
    """Standard input, or the pipe at `device`."""

    def __init__(self, name: str, device: Path | None, options: ReadOptions) -> None:
        super().__init__(name, None, options)
        self._file = InputFile(self, name, None, read_bytes(device, name, options.on_bytes))
        self._rows: Lookahead[Row] | None = None

    @cached_property
    def is_mail(self) -> bool:
        return mail_reader(self._file) is not None

    def rows(self, expected: Expected) -> Lookahead[Row]:
        if self._rows is None:
            _ = self.is_mail  # It cannot be found out once the first bytes are gone.
            self._file.expected = expected
            self._rows = Lookahead(read_rows(self._file))
        return self._rows

    def text(self) -> Iterator[str]:
        return self._file.text()


def open_sources(paths: Iterable[str | os.PathLike[str]], options: ReadOptions) -> list[Source]:
    """The sources at these paths, all of which must exist. `-` is standard input."""
    return [source for path in paths for source in _sources_at(os.fspath(path), options)]


def read_text_file(
    name: str,
    encoding: str | None = None,
    on_bytes: Callable[[int], None] | None = None,
    with_mark: bool = False,
) -> Iterator[str]:
    """One file's text in chunks, with its line ends as they are. `-` is standard input."""
    if name != "-" and stat.S_ISDIR(_mode(name)):
        raise InputError(f"{name} is a folder; name the files in it.")
    file, name = (None, STDIN) if name == "-" else (Path(name), name)
    return decode(read_bytes(file, name, on_bytes), name, encoding, with_mark)


def _sources_at(name: str, options: ReadOptions) -> list[Source]:
    if name == "-":
        return [StreamSource(STDIN, None, options)]
    mode = _mode(name)
    if stat.S_ISDIR(mode):
        from nbstore.reading.folders import sources_in

        return sources_in(name, options)
    if stat.S_ISREG(mode) and not name.startswith(("/dev/stdin", "/dev/fd/")):
        return [FileSource(name, Path(name).resolve(), options)]
    return [StreamSource(name, Path(name), options)]


def _mode(name: str) -> int:
    try:
        return os.stat(name).st_mode  # noqa: PTH116 (to Path, the empty name is this folder)
    except (FileNotFoundError, ValueError):
        raise InputError(f"There is no file {name or repr(name)}; check its name.") from None
    except OSError as error:
        raise unreadable(name, error) from None


class Example(NamedTuple):
    """A labelled text or mapping, for when it also has an id or a weight.

    Args:
        input: A text, or values by attribute.
        label: Its class. Without one, the example is skipped.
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
    label: str | int | None
    id: str | int | tuple[str | int, ...] | None = None
    weight: int = 1


class MemorySource(Source):
    """`(text or mapping, label)` pairs and `Example`s."""

    def __init__(self, items: Iterable[Any]) -> None:
        super().__init__("The input", None, ReadOptions())
        self.items = Lookahead(enumerate(items, 1))
        self._rows = Lookahead(starmap(self._row, self.items))

    @cached_property
    def starts_plainly(self) -> bool:
        """Whether the first item is two strings. Most callers give nothing else."""
        return any(is_plain_pair(item) for _, item in islice(self.items.peek(), 1))

    def preview(self, expected: Expected) -> Iterator[Row]:
        # Plain pairs stay items, to be read as they are. Others are made into rows only once.
        return starmap(self._row, self.items.peek()) if self.starts_plainly else self._rows.peek()

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return self._rows

    def locate(self, place: int | str) -> str:
        return f"Item {place}"

    def skip(self, error: InputError) -> None:
        raise error from None

    def _row(self, number: int, item: Any) -> Row:
        if is_plain_pair(item):
            return Row(number, PLAIN, item[:1], True, item[1])
        try:
            return _example_row(number, item)
        except InputError as error:
            raise at(self.locate(number), error) from None


def is_plain_pair(item: Any) -> bool:
    return type(item) is tuple and len(item) == 2 and type(item[0]) is type(item[1]) is str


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


def _example_row(number: int, item: Any) -> Row:
    if not isinstance(item, Example) and not (isinstance(item, tuple | list) and len(item) == 2):
        raise InputError("This is not a pair; give (text or mapping, label), or an Example.")
    row = to_row(number, to_content(item[0]))
    row.label = as_typed(item[1])
    if isinstance(item, Example):
        if item.id is not None:
            cells = list(map(to_cell, item.id if isinstance(item.id, tuple) else [item.id]))
            check_unrounded(cells)
            row.id = read_id(cells)
            if row.id is None:
                raise InputError("The id is empty; give one, or leave it out.")
        if type(item.weight) is not int or item.weight != 1:
            row.weight = read_weight(NumberColumn(ONLY_EMPTY), to_cell(item.weight))
    return row
