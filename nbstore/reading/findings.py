"""What reading a source finds out besides its rows."""

from collections.abc import Iterable, Mapping

from nbstore.errors import InputError
from nbstore.plugin.readers import DeclaredKind
from nbstore.read_options import ReadOptions, read_option
from nbstore.reading.numbers import UnclearColumn
from nbstore.reading.rows import column_key, told_apart


class Findings:
    """Notes for the user, and what a format says of its columns. Every source keeps its own."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options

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
