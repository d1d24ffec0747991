"""What a user can say about how input is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nbstore.errors import SettingError

INPUT_FORMATS = ("csv", "tsv", "jsonl", "json", "text", "fasttext", "excel", "mail", "mbox")


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    label: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    on_bytes: Callable[[int], None] | None = None
    """Told now and then how many more bytes have been read from disk."""

    on_header: Callable[[Sequence[str]], None] | None = None
    """Told the column names of a table of queries, even if no row follows them."""

    def stated(self) -> dict[str, object]:
        """The options that were given, and that decide which records a file holds."""
        return {name: value for name, value in vars(self).items() if value and not callable(value)}

    def __post_init__(self) -> None:
        if self.input_format not in (None, *INPUT_FORMATS):
            raise SettingError(
                f"There is no input format {self.input_format!r};"
                f" give --input-format one of {', '.join(INPUT_FORMATS)}."
            )
        if self.decimal not in (None, ".", ","):
            raise SettingError(f"{self.decimal!r} is no decimal mark; give --decimal '.' or ','.")
        if self.delimiter in ("tab", "\\t"):  # A real tab is hard to type in a shell.
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise SettingError(
                f"{self.delimiter!r} cannot separate fields;"
                " give --delimiter one character, such as ';', or the word tab."
            )
