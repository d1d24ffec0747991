"""What a caller can say about how input is written, and how messages name those options."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nbstore.errors import SettingError
from nbstore.wording import phrase, setting

OnBytes = Callable[[int], None] | None


@dataclass(frozen=True)
class ReadOptions:
    """How files are written. Each field is the command-line option of the same name.

    Args:
        label: One label for all of the input.
        encoding: A Python codec's name, if the text is not UTF-8.
        input_format: The name of an installed reader, if the file's name misleads.
        delimiter: What separates a table's cells: one character, "tab" or "space".
        decimal: The decimal mark of numbers, "." or ",".
        sheet: The sheet of a workbook.
        no_header: The first row is a record. Columns are named 1, 2, 3 and so on.
        columns: Names for the columns of a table whose first row is a record.
        header: The first row is names, whatever it looks like. `columns` then replaces them.
        header_rows: As `header`, for a header that takes so many rows, such as a survey's.
        skip_bad_rows: Go on past unreadable rows, and say which they were.
        on_bytes: Told now and then how many more bytes have been read from disk.
        on_header: Told the column names of a table of queries, even if no row follows them.

    >>> import nbstore, pathlib
    >>> _ = pathlib.Path("sms.csv").write_text("spam,win a prize\\nham,see you at noon\\n")
    >>> model = nbstore.connect(":memory:").classifier()
    >>> model.ingest_files("sms.csv", reading=ReadOptions(columns=["label", "text"])).added
    2
    """

    label: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    no_header: bool = False
    columns: str | Sequence[str] | None = None
    header: bool = False
    skip_bad_rows: bool = False
    on_bytes: OnBytes = None
    on_header: Callable[[Sequence[str]], None] | None = None
    header_rows: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SettingError(
                f"{self.decimal!r} is no decimal mark; give {setting('decimal')} '.' or ','."
            )
        if named := {"tab": "\t", "\\t": "\t", "space": " "}.get(self.delimiter or ""):
            object.__setattr__(self, "delimiter", named)  # These are hard to type in a shell.
        if self.header_rows is not None:
            if self.header_rows < 1 or self.no_header:
                raise SettingError(
                    f"Give {setting('header_rows')} 1 or more, or {setting('no_header')}."
                )
            object.__setattr__(self, "header", True)
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise SettingError(
                f"{self.delimiter!r} cannot separate fields; give {setting('delimiter')} one"
                " character, such as ';', or the word tab."
            )
        if self.header and self.no_header:
            raise SettingError(f"Give only one of {setting('header')} and {setting('no_header')}.")
        if self.columns is not None and not (self.names and all(self.names)):
            raise SettingError(f"Give {setting('columns')} a name for each column, in order.")

    @property
    def names(self) -> list[str]:
        """The names in `columns`, which may be one text with commas."""
        names = self.columns.split(",") if isinstance(self.columns, str) else self.columns
        return [name.strip() for name in names or ()]

    @property
    def is_headless(self) -> bool:
        return self.no_header or bool(self.columns and not self.header)

    def stated(self) -> dict[str, object]:
        """The options that were given, and that decide which records a file holds."""
        given = vars(self) | {"columns": self.names}
        return {name: value for name, value in given.items() if value and not callable(value)}


Where = Mapping[str, Any] | Iterable[str] | None


def conditions(where: Where) -> Iterator[tuple[str, Any]]:
    """Each column and value, of a mapping to a value or a list, or of `COLUMN=VALUE` texts."""
    for each in [where] if isinstance(where, str) else where or ():
        if isinstance(where, Mapping):
            values = where[each] if isinstance(where[each], list | tuple | set) else [where[each]]
            yield from ((each, value) for value in values)
        elif "=" in each:
            yield each.partition("=")[::2]
        else:
            raise SettingError(f"Give {setting('where')} a COLUMN=VALUE, not {each!r}.")


def read_option(name: str, value: object = True) -> str:
    """A field of `ReadOptions`, as the caller would give it."""
    spelled = setting(name, value)
    return phrase(cli=spelled, python=f"ReadOptions({spelled})", http=spelled)


def role_option(role: str, column: str | None = None) -> str:
    """A keyword of `Columns.stated`, as the caller would give it."""
    flag = (
        f"--{role}-column" if role in ("label", "id", "weight") else f"--{role.replace('_', '-')}"
    )
    if column is not None:
        flag += f" {shlex.quote(column) if column.isprintable() else repr(column)}"
    return phrase(
        cli=flag,
        python=f"Columns.stated({role}={'...' if column is None else repr(column)})",
        http=setting(role, column),
    )


def role_flag(name: str) -> str:
    """A keyword of `Columns.stated` that is true or false, as the caller would give it."""
    return phrase(cli=setting(name, True), python=f"Columns.stated({name}=True)")


def kind_options() -> str:
    return f"{role_option('text')}, {role_option('category')} or {role_option('number')}"


def header_options() -> str:
    return f"{read_option('no_header')} or {setting('columns')} with a name for each column"
