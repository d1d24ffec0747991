"""What every source of rows has, and the source that is made of Python objects."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nbstore.errors import InputError
from nbstore.plugin import Row
from nbstore.plugin.readers import DeclaredKind
from nbstore.read_options import ReadOptions, read_option
from nbstore.reading.numbers import UnclearColumn
from nbstore.reading.rows import PLAIN, Expected, Lookahead, at, column_key, told_apart
from nbstore.reading.values import as_typed, read_exact_id, read_weight, to_cell, to_row
from nbstore.wording import locate


class Source(ABC):
    """Gives rows, and keeps what is found out on the way. Only one with a `path` is read twice."""

    def __init__(self, name: str, path: Path | None, options: ReadOptions) -> None:
        self.options = options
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

    def locate(self, place: int | str) -> str:
        return locate(self.name, place)

    def declare(self, kinds: Mapping[str, DeclaredKind], label: str | None = None) -> None:
        """Give the kinds of columns, and the one of labels, where the user has named none."""
        self.declared_kinds = {column_key(name): kind for name, kind in kinds.items()}
        self.declared_label = label and column_key(label)

    def announce(self, names: Iterable[str]) -> None:
        """Give the columns of some queries, for the header of their answers."""
        if self.options.on_header:
            self.options.on_header(told_apart([name for name in names if name]))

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
        self._rows = Lookahead(self._row(number, item) for number, item in enumerate(items, 1))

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
