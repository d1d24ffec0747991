"""How a plugin adds an input format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from nbstore.errors import InputError
from nbstore.read_options import ReadOptions
from nbstore.records import Growth

DeclaredKind = Literal["number", "category", "string"]
"""A string is a text or a category, as its values suggest, but never a number."""


class Reader:
    """An input format: how to recognise it, and its rows.

    A file goes to the reader that `--input-format` names, or else to the one with its extension,
    or else to the first that recognises it.

    >>> class Sections(Reader):
    ...     '''Lines of text under headings such as [spam].'''
    ...
    ...     name = "sections"
    ...     extensions = (".sections",)
    ...
    ...     def rows(self, file):
    ...         label = None
    ...         for line in filter(None, map(str.strip, file.lines())):
    ...             if line.startswith("["):
    ...                 label = line.strip("[]")
    ...             else:
    ...                 yield {"label": label, "text": line}
    """

    name: str

    extensions: tuple[str, ...] = ()
    """In lower case, each with its dot."""

    holds: Literal["table", "texts", "mail"] = "table"
    """In a folder, a table is read as if it had been named. Any other file is a document."""

    def recognises(self, file: InputFile) -> bool:
        """Whether `file.start()` or `file.first_lines` show a pipe or a file to be of this format.

        It is asked only if the name does not tell.
        """
        return False

    def rows(self, file: InputFile) -> Iterable[Mapping[str, object] | str | Row]:
        """Each record, as values by column or as a plain text.

        Read `file.lines()`, `file.text()` or `file.chunks()`. For a record that cannot be read,
        yield `file.bad_row(line_number, "What is wrong; what to do.")`. To have messages name a
        record's line, yield `file.record(line_number, values)`.
        """
        raise NotImplementedError


@dataclass(slots=True)
class Row:
    """Cells, and where they are. One without names is no record, and is counted as skipped."""

    place: int | str
    """A line number, or words such as "item 3"."""

    names: tuple[str, ...] = ()
    cells: Sequence[str] = ()

    finished: bool = True
    """False for a last line without a line end, which may still grow."""

    # Some formats keep these outside the cells.
    label: str | None = None
    id: str | None = None
    weight: int = 1
    document: str | None = None
    growth: Growth | None = None


class Numeral(str):
    """A cell that was a number in its source, so that its point is surely a decimal point."""

    __slots__ = ()


class Listed(str):
    """A cell that was a list in its source. A list of one number is that number instead."""

    parts: Sequence[str] | None = None
    """The values, each as a cell. None if they were those of an object."""

    @classmethod
    def of(cls, parts: Sequence[str]) -> Listed:
        cell = cls(", ".join(parts))
        cell.parts = parts
        return cell

    @staticmethod
    def has_several(cell: str) -> bool:
        return type(cell) is Listed and bool(cell) and cell.parts != [cell]


class Lines(Iterable[str], Protocol):
    """A file's lines, each with its end."""

    unfinished: int | None
    """The number of the last line, once it is known to have no line end."""


class InputFile(Protocol):
    """A file or a stream as a reader is given it: unpacked, if it is compressed."""

    name: str
    options: ReadOptions

    path: Path | None
    """None for a stream."""

    label_column: str | None
    """The column of labels, in lower case, if the file has to have its own."""

    is_queried: bool
    """Whether each row wants an answer, even an empty one."""

    # Looking ahead

    def start(self, until: bytes = b"\n", times: int = 1) -> bytes:
        """The first bytes: enough to hold `until` so many times, or else some 64 KB."""

    @property
    def first_lines(self) -> list[str]:
        """Some lines that are not empty, without their ends. An empty file gives one."""

    def known_names(self, cells: Iterable[str]) -> int:
        """How many of these cells name a column that the model or an option knows."""

    # Using the content up

    def chunks(self) -> Iterator[bytes]:
        """The bytes."""

    def text(self) -> Iterator[str]:
        """The decoded content, in chunks."""

    def lines(self, longest: int = ..., *, raw: bool = False) -> Lines:
        """The decoded lines. One that is longer than a record, or than `longest`, is refused.

        With `raw`, each byte is the Latin-1 character of its number, and long lines come in pieces.
        """

    # Making rows

    def record(
        self,
        place: int | str,
        content: str | Mapping[str, Any],
        finished: bool = True,
        labels: Iterable[str] | None = None,
    ) -> Row:
        """A text, or values by name, which may nest. `labels` are for a format with no column."""

    def table(self, rows: Iterable[Row], delimiter: str = "") -> Iterator[Row]:
        """Name the cells of a grid's rows: find the header, and pass over titles and gaps."""

    def document(self, place: str, text: str, id: str, slot: str = "") -> Row:
        """A text with an id of its own. `slot` tells it from others that the file holds."""

    def declare(
        self, names: Sequence[str], kinds: Mapping[str, DeclaredKind] = {}, label: str | None = None
    ) -> None:
        """Say what the format knows of its columns, before the first row."""

    # Telling the user

    def bad_row(self, place: int | str, problem: str | InputError) -> Row:
        """Refuse an unreadable row or, if the user lets those be skipped, give its stand-in."""

    def cut_short(self, place: int | str) -> Row:
        """The stand-in for a last line that its writer may not have finished."""

    def error(self, place: int | str, problem: str | InputError) -> InputError:
        """The error to raise for a fault that no later row can be read past."""

    def too_long(self, place: int | str) -> InputError:
        """The error to raise for a record that is over `limits.RECORD_CHARACTERS`."""

    def note(self, message: str) -> None:
        """Tell of something that was passed over or assumed."""
