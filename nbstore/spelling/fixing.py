"""Writes corrections into a file, and changes nothing else about it."""

import codecs
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path

from nbstore.errors import ConflictError, InputError
from nbstore.reading import decode
from nbstore.spelling.document import Document
from nbstore.spelling.markup import spliced
from nbstore.spelling.results import Misspelling

_UNICODE_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_COPY_PREFIX, _COPY_SUFFIX = ".nbstore-", ".fixed"
_BACKUP_SUFFIX = ".nbstore-backup"
_CONTEXT = 3
_NO_LINE_END = "\n\\ No newline at end of file\n"


def fix_file(
    text: Document, misspellings: Sequence[Misspelling], encoding: str | None, *, write: bool = True
) -> list[Misspelling]:
    """Write the replacements into the file that `text` was read from. Gives those written.

    One that the file's encoding cannot hold is left out.
    """
    name, path = text.name, Path(text.name).resolve()  # a symbolic link stays; its target is fixed
    if not path.is_file() or (write and not os.access(path, os.W_OK)):
        raise InputError(f"{name} is not a file that you may write, so it was not fixed.")
    old = path.read_bytes()
    encode = _encoder(name, text, old, encoding)
    if text.may_hide_code:
        raise InputError(f"{name} may be code of an unknown kind, so it was not fixed; edit it.")
    fixed = [each for each in misspellings if each.replacement and _can(encode, each.replacement)]
    if fixed and write:
        _replace(name, path, old, encode(_mended(text, fixed)))
    return fixed


def add_line(name: str, text: str, line: str, encoding: str | None) -> None:
    """Append to the file that `text` was read from, in its encoding and with its line ends."""
    path, end = Path(name).resolve(), "\r\n" if "\r\n" in text else "\n"
    encode = _encoder(name, text, old := path.read_bytes(), encoding)
    start = "" if text[-1:] in ("", "\n") else end
    _replace(name, path, old, encode(text + start + line + end))


def diff(text: Document, fixed: Sequence[Misspelling]) -> str:
    """As `patch -p0` takes it. Each line keeps its place, which difflib takes minutes to find."""
    mark = "\ufeff" if Path(text.name).read_bytes().startswith(codecs.BOM_UTF8) else ""
    pairs = list(
        zip(io.StringIO(mark + text), io.StringIO(mark + _mended(text, fixed)), strict=True)
    )
    near = (
        range(n - _CONTEXT, n + _CONTEXT + 1) for n, (old, new) in enumerate(pairs) if old != new
    )
    shown = set(chain.from_iterable(near))
    name = text.name + "\t" * (" " in text.name)  # or `patch` would end the name at the space
    lines = [f"--- {name}\n", f"+++ {name}\n"] if shown else []
    for is_shown, run in groupby(range(len(pairs)), shown.__contains__):
        if is_shown and (hunk := list(run)):
            lines.append("@@ -{0},{1} +{0},{1} @@\n".format(hunk[0] + 1, len(hunk)))
            for old, new in pairs[hunk[0] : hunk[-1] + 1]:
                lines += [f" {old}"] if old == new else [f"-{old}", f"+{new}"]
    return "".join(line if line.endswith("\n") else line + _NO_LINE_END for line in lines)


def _mended(text: str, fixed: Sequence[Misspelling]) -> str:
    return spliced(text, ((each.start, each.end, each.replacement or "") for each in fixed))


def clear_up(names: Iterable[str]) -> Iterator[ConflictError]:
    """Delete what a killed fix left beside these files. Gives an error for what has to stay."""
    for folder in {Path(name).resolve().parent for name in names}:
        with suppress(OSError):  # it is somebody else's, or another run was quicker
            for copy in folder.glob(f"{_COPY_PREFIX}*{_COPY_SUFFIX}"):
                copy.unlink()
            for backup in folder.glob(f".*{_BACKUP_SUFFIX}"):
                path = backup.with_name(backup.name[1:].removesuffix(_BACKUP_SUFFIX))
                if backup.read_bytes() == path.read_bytes():
                    backup.unlink()
                else:
                    yield ConflictError(
                        f"A fix of {path} was cut short; compare it with {backup}, which has the"
                        " whole text, and delete that."
                    )


def _encoder(name: str, text: str, content: bytes, encoding: str | None) -> Callable[[str], bytes]:
    """The way of saving that gives just these bytes for this text, and so keeps all others."""
    for codec in filter(None, [encoding, *_UNICODE_CODECS]):
        for mark in ("", "\ufeff"):

            def encode(text: str, codec: str = codec, mark: str = mark) -> bytes:
                return (mark + text).encode(codec)

            if _can(encode, text) and encode(text) == content:
                return encode
    with suppress(InputError):
        if "".join(decode([content], name, encoding)) != text:
            raise _changed(name)
    raise InputError(
        f"{name} is compressed, or its encoding would change other bytes, so it was not fixed;"
        " save it as plain UTF-8."
    )


def _can(encode: Callable[[str], bytes], text: str) -> bool:
    try:
        encode(text)
    except UnicodeError:
        return False
    return True


def _replace(name: str, path: Path, old: bytes, new: bytes) -> None:
    """Save a whole copy beside the file first, so that no crash and no full disk loses text."""
    backup = path.with_name(f".{path.name}{_BACKUP_SUFFIX}")
    handle, copy_name = tempfile.mkstemp(_COPY_SUFFIX, _COPY_PREFIX, path.parent)
    copy = Path(copy_name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(new)
            file.flush()
            os.fsync(handle)
        can_stand_in = path.stat().st_nlink == 1 and _copy_attributes(path, copy)
        if path.read_bytes() != old:
            raise _changed(name)
        if not can_stand_in and backup.exists() and backup.read_bytes() != new:
            raise ConflictError(f"{name} was not fixed, as {backup} is in the way.")
        copy.replace(path if can_stand_in else backup)
    except FileNotFoundError:
        if not path.exists():
            raise
        return _replace(name, path, old, new)  # another run has cleared the copy up
    finally:
        copy.unlink(missing_ok=True)
    if not can_stand_in:  # a new file would part it from its hard links or its owner
        with path.open("r+b") as file:
            file.write(new)
            file.truncate()
            os.fsync(file.fileno())
        backup.unlink(missing_ok=True)
    return None


def _copy_attributes(path: Path, copy: Path) -> bool:
    """Give the copy the file's owner, permissions and extended attributes, if that is allowed."""
    wanted, given = path.stat(), copy.stat()
    try:
        if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
            os.chown(copy, wanted.st_uid, wanted.st_gid)
        shutil.copystat(path, copy)
    except PermissionError:
        return False
    os.utime(copy)  # copystat brought the old time along, which would hide the change from `make`
    return True


def _changed(name: str) -> ConflictError:
    return ConflictError(f"{name} changed while it was checked, so it was not fixed; run again.")
