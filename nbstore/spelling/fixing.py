"""Writes corrections into a file, and changes nothing else about it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from nbstore.errors import ConflictError, InputError
from nbstore.reading import decode
from nbstore.spelling.results import Misspelling

_UNICODE_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def fix_file(
    name: str, text: str, misspellings: Sequence[Misspelling], encoding: str | None
) -> list[Misspelling]:
    """Write the replacements into the file that `text` was read from. Gives those written.

    One that the file's encoding cannot hold is left out.
    """
    path = Path(name).resolve()  # a symbolic link stays, and its target is fixed
    if not path.is_file() or not os.access(path, os.W_OK):
        raise InputError(f"{name} is not a file that you may write, so it was not fixed.")
    old = path.read_bytes()
    encode = _encoder(name, text, old, encoding)
    fixed = [each for each in misspellings if each.replacement and _can(encode, each.replacement)]
    pieces: list[str] = []
    position = 0
    for each in fixed:
        pieces += text[position : each.start], each.replacement or ""
        position = each.end
    if fixed:
        _replace(name, path, old, encode("".join(pieces) + text[position:]))
    return fixed


def _encoder(name: str, text: str, content: bytes, encoding: str | None) -> Callable[[str], bytes]:
    """The way of saving that gives just these bytes for this text, and so keeps all others."""
    for codec in filter(None, [encoding, *_UNICODE_CODECS]):
        for mark in ("", "\ufeff"):

            def encode(text: str, codec: str = codec, mark: str = mark) -> bytes:
                return (mark + text).encode(codec)

            if _can(encode, text) and encode(text) == content:
                return encode
    if _holds(name, content, encoding) not in (text, None):
        raise _changed(name)
    raise InputError(
        f"{name} is compressed, or its encoding would change other bytes, so it was not fixed;"
        " save it as plain UTF-8."
    )


def _holds(name: str, content: bytes, encoding: str | None) -> str | None:
    try:
        return "".join(decode([content], name, encoding))
    except InputError:
        return None


def _can(encode: Callable[[str], bytes], text: str) -> bool:
    try:
        encode(text)
    except UnicodeError:
        return False
    return True


def _replace(name: str, path: Path, old: bytes, new: bytes) -> None:
    """Save a whole copy beside the file first, so that no crash and no full disk loses text."""
    handle, copy_name = tempfile.mkstemp(dir=path.parent, prefix=".nbstore-", suffix=".fixed")
    copy = Path(copy_name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(new)
            file.flush()
            os.fsync(handle)
        can_stand_in = path.stat().st_nlink == 1 and _copy_attributes(path, copy)
        if path.read_bytes() != old:
            raise _changed(name)
        if can_stand_in:
            copy.replace(path)
            return
    except BaseException:
        copy.unlink(missing_ok=True)
        raise
    # A new file would part it from its hard links or its owner. Should this fail, the copy stays.
    with path.open("r+b") as file:
        file.write(new)
        file.truncate()
        os.fsync(file.fileno())
    copy.unlink()


def _copy_attributes(path: Path, copy: Path) -> bool:
    """Give the copy the file's owner, permissions and extended attributes, if that is allowed."""
    wanted, given = path.stat(), copy.stat()
    try:
        if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
            os.chown(copy, wanted.st_uid, wanted.st_gid)
        shutil.copystat(path, copy)
    except PermissionError:
        return False
    copy.touch()  # copystat brought the old time along, which would hide the change from `make`
    return True


def _changed(name: str) -> ConflictError:
    return ConflictError(f"{name} changed while it was checked, so it was not fixed; run again.")
