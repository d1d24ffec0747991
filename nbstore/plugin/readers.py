"""How a plugin adds an input format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from nbstore.reading.files import InputFile
    from nbstore.reading.rows import Row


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
        yield `file.bad_row(line_number, "What is wrong; what to do.")`.
        """
        raise NotImplementedError
