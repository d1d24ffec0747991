"""Folders of documents or mail, labelled by the folders that they are in."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nbstore import limits
from nbstore.errors import InputError
from nbstore.reading import formats
from nbstore.reading.options import ReadOptions
from nbstore.reading.rows import PLAIN, Expected, Lookahead, Row, too_long
from nbstore.reading.sources import FileSource, Source
from nbstore.reading.streams import decode, read_bytes, unreadable
from nbstore.text import clean, digest, readable_path

_HIDDEN = (".", "~$")  # Office keeps a ~$ file beside each that is open.
_CLUTTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini"})
_MAILDIR = ("cur", "new")


def sources_in(name: str, options: ReadOptions) -> list[Source]:
    folder = Path(name).resolve()
    entries = _entries(folder)
    if not any(_walk(folder)) and not _is_maildir(folder):
        raise InputError(f"The folder {name} has no files; check its name.")
    if any(entry.is_dir() for entry in entries):
        return [FolderSource(name, folder, options)]
    tables = [entry for entry in entries if _is_table(entry, options)]
    sources: list[Source] = [
        FileSource(str(Path(name, table.name)), table.resolve(), options) for table in tables
    ]
    if len(tables) < len(entries):
        sources.insert(0, FolderSource(name, folder, options, frozenset(tables)))
    return sources


class _File(NamedTuple):
    path: Path
    name: str
    label: str | None


class FolderSource(Source):
    path: Path

    def __init__(
        self, name: str, path: Path, options: ReadOptions, without: frozenset[Path] = frozenset()
    ) -> None:
        super().__init__(name, path, options)
        self._without = without

    @cached_property
    def is_mail(self) -> bool:
        """Whether most of the first files are; a README among them does not matter."""
        votes = [
            self._format(file, Lookahead(read_bytes(file.path, file.name))) in formats.MAIL
            for file in islice(self._files(), 25)
        ]
        return 2 * sum(votes) >= max(len(votes), 1) or _is_maildir(self.path)

    @property
    def is_documents(self) -> bool:
        return True

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return Lookahead(self._rows(expected, show_progress=True))

    def preview(self, expected: Expected) -> Iterator[Row]:
        return self._rows(expected, show_progress=False)

    def each_file(self) -> list[Source]:
        return [FileSource(file.name, file.path.resolve(), self.options) for file in self._files()]

    def locate(self, row: Row) -> str:
        return str(row.place)

    def _files(self) -> Iterator[_File]:
        labels_by_folder = not _is_maildir(self.path)
        for path in _walk(self.path):
            if path not in self._without:
                parts = path.parts[len(self.path.parts) :]
                label = readable_path(parts[0]) if len(parts) > 1 and labels_by_folder else None
                yield _File(path, readable_path(str(Path(self.name, *parts))), label)

    def _format(self, file: _File, chunks: Lookahead[bytes]) -> str | None:
        folder = file.path.parent
        if folder.name in _MAILDIR and _is_maildir(folder.parent):
            return "mail"
        return formats.binary_format(file.name, chunks, self.options)

    def _rows(self, expected: Expected, show_progress: bool) -> Iterator[Row]:
        if any(self._files()) and all(_is_table(file.path, self.options) for file in self._files()):
            raise InputError(
                f"The folders in {self.name} hold tables, not documents; name the files themselves,"
                " or give --input-format text to learn each file as one text."
            )
        has_labels = any(file.label for file in self._files())
        for file in self._files():
            on_bytes = self.options.on_bytes if show_progress else None
            chunks = Lookahead(read_bytes(file.path, file.name, on_bytes))
            if self.is_mail and (kind := self._format(file, chunks)) == "mbox":
                is_named = formats.by_extension(file.name) == "mbox"  # As spam.mbox is.
                label = file.label or (_stem(file) if is_named else None)
                yield from _messages(file, chunks, kind, label)
            elif expected.labelled and has_labels and not file.label:
                yield Row(file.name, (), ())  # A README beside the labels' folders.
            elif self.is_mail or formats.by_extension(file.name) in formats.MAIL:
                yield from _messages(file, chunks, "mail", file.label)
            else:
                yield _document(file, decode(chunks, file.name, self.options.encoding))


def _messages(file: _File, chunks: Lookahead[bytes], kind: str, label: str | None) -> Iterator[Row]:
    from nbstore.reading.formats import mail

    for row in mail.read_rows(file.name, chunks, kind, file.path):
        row.place = f"{file.name}, {row.place}" if row.place else file.name
        row.label = label
        yield row


def _document(file: _File, chunks: Iterator[str]) -> Row:
    text = ""
    for chunk in chunks:
        text += chunk
        if len(text) > limits.RECORD_CHARACTERS:
            raise too_long(file.name)
    text = clean(text).replace("\r\n", "\n").replace("\r", "\n").strip()
    id = f"{clean(readable_path(file.path.name))}#{digest(text)}"
    document = readable_path(str(file.path))
    return Row(file.name, PLAIN, [text], label=file.label, id=id, document=document)


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back up.
        return
    # A Maildir also holds half-delivered mail in tmp, and its server's own files.
    entries = [folder / name for name in _MAILDIR] if _is_maildir(folder) else _entries(folder)
    for entry in entries:
        if entry.is_file():
            yield entry
        elif entry.is_dir():
            yield from _walk(entry, (*above, real))


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(entry.name for entry in folder.iterdir())
    except OSError as error:
        raise unreadable(str(folder), error) from None
    return [
        folder / name for name in names if not name.startswith(_HIDDEN) and name not in _CLUTTER
    ]


def _is_maildir(folder: Path) -> bool:
    # Copying drops empty folders, but `new` alone may well be a label.
    return (folder / "cur").is_dir() and (
        (folder / "new").is_dir() or [entry.name for entry in _entries(folder)] == ["cur"]
    )


def _is_table(path: Path, options: ReadOptions) -> bool:
    return (options.input_format or formats.by_extension(path.name)) in formats.TABLES


def _stem(file: _File) -> str:
    return Path(file.name.removesuffix(".gz")).stem
