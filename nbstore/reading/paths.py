"""From the paths that a user names to sources. A folder labels the documents or mail in it."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

from nbstore import limits
from nbstore.database_files import is_reserved, refuse_if_reserved
from nbstore.errors import InputError
from nbstore.plugin import Reader, Row, registry
from nbstore.read_options import ReadOptions, read_option
from nbstore.reading.files import FileSource, OpenFile, StreamSource, named_reader, without_packing
from nbstore.reading.rows import PLAIN, Expected, Lookahead, too_long
from nbstore.reading.sources import Source
from nbstore.reading.streams import decode, read_bytes, unreadable
from nbstore.text import clean, digest, readable_path
from nbstore.wording import locate

_HIDDEN = (".", "~$")  # Office keeps a ~$ file beside each that is open.
_CLUTTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini"})
_MAILDIR = ("cur", "new")  # Its `tmp` holds half-delivered mail.


class _File(NamedTuple):
    path: str
    name: str
    label: str | None
    in_maildir: bool


def open_sources(
    paths: Iterable[str | os.PathLike[str] | BinaryIO], options: ReadOptions
) -> list[Source]:
    """The sources at these paths, all of which must exist. `-` is standard input."""
    return [source for path in paths for source in _sources_at(path, options)]


def _sources_at(path: str | os.PathLike[str] | BinaryIO, options: ReadOptions) -> list[Source]:
    if not isinstance(path, str | os.PathLike):
        if isinstance(path, io.TextIOBase) or not hasattr(path, "read"):
            raise InputError(f'A {type(path).__name__} is no path, nor a file opened with "rb".')
        return [StreamSource("the open file", path, options)]
    if (name := os.fspath(path)) == "-":
        return [StreamSource("standard input", None, options)]
    try:
        mode = os.stat(name).st_mode  # noqa: PTH116 (to Path, no name is this folder)
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None
    refuse_if_reserved(name, name)  # Digests, and the reader of Parquet, open it themselves.
    if stat.S_ISDIR(mode):
        return _sources_in(name, options)
    if stat.S_ISREG(mode) and not name.startswith(("/dev/stdin", "/dev/fd/")):
        return [FileSource(name, Path(name).resolve(), options)]
    return [StreamSource(name, Path(name), options)]


def _sources_in(name: str, options: ReadOptions) -> list[Source]:
    """The folder as one source. In one without folders, each table is a source of its own."""
    folder = FolderSource(name, options)
    files = folder.listed
    if not files and not _is_maildir(str(folder.path)):
        raise InputError(f"The folder {name} has no files; check its name.")
    if any(entry.is_dir() and not _is_hidden(entry) for entry in _entries(str(folder.path))):
        return [folder]
    tables = [folder.alone(file) for file in files if _is_table(file, options)]
    if tables:
        folder.listed = [file for file in files if not _is_table(file, options)]
    return [folder, *tables] if folder.listed else tables


class FolderSource(Source):
    path: Path
    is_documents = True

    def __init__(self, name: str, options: ReadOptions) -> None:
        super().__init__(name, Path(name).resolve(), options)
        self._passed_over: list[str] = []
        self._has_label_folders = not _is_maildir(str(self.path))
        shown = "" if Path(name) == Path() else os.path.join(Path(name), "")  # noqa: PTH118
        self.listed = list(self._walk(str(self.path), readable_path(shown), None, ()))

    @cached_property
    def is_mail(self) -> bool:
        """Whether most of the first files are; a README among them does not matter."""
        votes = [self._mail_reader(file, self._open(file)) is not None for file in self.listed[:25]]
        return 2 * sum(votes) >= max(len(votes), 1) or not self._has_label_folders

    def rows(self, expected: Expected) -> Lookahead[Row]:
        return Lookahead(self.preview(expected, show_progress=True))

    def files(self) -> list[str]:
        """The paths that are read, in order."""
        return [file.path for file in self.listed]

    def each_file(self) -> list[Source]:
        return list(map(self.alone, self.listed))

    def alone(self, file: _File) -> Source:
        source = FileSource(file.name, Path(file.path).resolve(), self.options)
        source.folder = self.name
        return source

    def locate(self, place: int | str) -> str:
        return str(place)

    def _walk(
        self, folder: str, shown: str, label: str | None, above: tuple[str, ...]
    ) -> Iterator[_File]:
        if (real := os.path.realpath(folder)) in above:  # A link back up.
            return
        is_maildir = _is_maildir(folder)
        parent, own_name = os.path.split(folder)
        in_maildir = own_name in _MAILDIR and _is_maildir(parent)
        for entry in _entries(folder):
            own = readable_path(entry.name)
            if _is_hidden(entry) or (is_maildir and entry.name not in _MAILDIR):
                if entry.is_dir() and _is_maildir(entry.path):
                    self._passed_over.append(shown + own)
            elif entry.is_file() and not is_reserved(entry.path):
                yield _File(entry.path, shown + own, label, in_maildir)
            elif entry.is_dir():
                inner = label or (own if self._has_label_folders else None)
                yield from self._walk(entry.path, shown + own + os.sep, inner, (*above, real))

    def _open(self, file: _File) -> OpenFile:
        return OpenFile(self, file.name, Path(file.path), read_bytes(file.path, file.name))

    def _mail_reader(self, file: _File, opened: OpenFile) -> Reader | None:
        return registry.reader("mail") if file.in_maildir else opened.mail_reader()

    def preview(self, expected: Expected, show_progress: bool = False) -> Iterator[Row]:
        if self.listed and all(_is_table(file, self.options) for file in self.listed):
            raise InputError(
                f"The folders in {self.name} hold tables, not documents; name the files themselves,"
                f" or give {read_option('input_format', 'text')} to learn each file as one text."
            )
        for name in self._passed_over:
            self.note(f"Skipped the mail folder {name}; to read it, name it with its own label.")
        on_bytes = self.options.on_bytes if show_progress else None
        needs_label = bool(expected.label) and any(file.label for file in self.listed)
        for file in self.listed:
            chunks = read_bytes(file.path, file.name, on_bytes)
            named = named_reader(file.name)
            if self.is_mail or (named and named.holds == "mail"):
                yield from self._messages(file, chunks, needs_label)
            elif needs_label and not file.label:
                yield Row(file.name)  # A README beside the labels' folders.
            else:
                try:
                    yield _document(file, decode(chunks, file.name, self.options.encoding))
                except InputError as error:
                    self.skip(error)
                    yield Row(file.name)

    def _messages(self, file: _File, chunks: Iterator[bytes], needs_label: bool) -> Iterator[Row]:
        opened = OpenFile(self, file.name, Path(file.path), chunks)
        reader = self._mail_reader(file, opened) if self.is_mail else None
        label = file.label
        if reader and reader.name == "mbox":
            is_named = named_reader(file.name) is reader  # As spam.mbox is.
            label = label or (Path(without_packing(file.name)).stem if is_named else None)
        elif needs_label and not label:
            yield Row(file.name)
            return
        for row in opened.rows(reader or registry.reader("mail")):
            row.place, row.label = locate(file.name, row.place), label
            yield row


def _document(file: _File, chunks: Iterator[str]) -> Row:
    text = ""
    for chunk in chunks:
        text += chunk
        if len(text) > limits.RECORD_CHARACTERS:
            raise too_long(file.name)
    text = clean(text).replace("\r\n", "\n").replace("\r", "\n").strip()
    id = f"{clean(file.name.rpartition(os.sep)[2])}#{digest(text)}"
    return Row(file.name, PLAIN, [text], label=file.label, id=id, document=readable_path(file.path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError as error:
        raise unreadable(folder, error) from None


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    return entry.name.startswith(_HIDDEN) or entry.name in _CLUTTER


def _is_maildir(folder: str) -> bool:
    # Copying drops empty folders, but `new` alone may well be a label.
    cur, new = (os.path.isdir(f"{folder}{os.sep}{name}") for name in _MAILDIR)  # noqa: PTH112
    return cur and (new or [e.name for e in _entries(folder) if not _is_hidden(e)] == ["cur"])


def _is_table(file: _File, options: ReadOptions) -> bool:
    reader = named_reader(file.name, options.input_format)
    return reader is not None and reader.holds == "table"
