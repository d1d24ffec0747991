"""Fixing a file changes its misspellings, and nothing else about it."""

import errno
import os
import re
import resource
from pathlib import Path

import pytest

from nbstore import Document
from nbstore.errors import ConflictError, InputError
from nbstore.spelling.files import read_text
from nbstore.spelling.fixing import clear_up, fix_file
from nbstore.spelling.results import Misspelling

RIGHT = {"gardn": "garden", "ecole": "école", "zorp": None}


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "a.md").write_text("the gardn")
    return path


def checked(path, encoding=None):
    """What `fix_file` is given."""
    text = read_text(str(path), encoding)
    found = [
        Misspelling(match[0], *match.span(), 1, 1, [], replacement=RIGHT[match[0]])
        for match in re.finditer("|".join(RIGHT), text)
    ]
    return Document(text, str(path)), found, encoding


@pytest.mark.parametrize(
    ("saved_as", "start", "stated"),
    [
        ("utf-8", "😀 e\u0301", None),
        ("utf-8", "\ufeff", None),
        ("utf-8", "\ufeff", "windows-1252"),
        ("utf-16-le", "\ufeff😀", None),
        ("utf-16-be", "\ufeff", "utf-16"),
        ("utf-16-le", "", "utf-16le"),
        ("windows-1252", "“€”", "windows-1252"),
        ("gb18030", "花园", "gb18030"),
    ],
)
def test_every_other_byte_stays(path, saved_as, start, stated):
    text = start + " {}\r\n\tzorp \x1b\r{}\n\n  {}"
    path.write_bytes(text.format("gardn", "ecole", "gardn").encode(saved_as))
    assert len(fix_file(*checked(path, stated))) == 3
    assert path.read_bytes() == text.format("garden", "école", "garden").encode(saved_as)
    assert list(path.parent.iterdir()) == [path]


def test_a_word_that_the_encoding_cannot_hold_is_left(path):
    path.write_bytes("сад ecole gardn".encode("koi8-r"))
    assert [each.word for each in fix_file(*checked(path, "koi8-r"))] == ["gardn"]
    assert path.read_bytes() == "сад ecole garden".encode("koi8-r")


def test_a_file_that_its_encoding_would_not_give_back_is_refused(path):
    path.write_bytes(content := b"\x87\x90 gardn")  # one of two ways to write this sign
    with pytest.raises(InputError, match="would change other bytes"):
        fix_file(*checked(path, "cp932"))
    assert path.read_bytes() == content


def test_permissions_and_owner_stay_and_the_time_moves_on(path):
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o750)
    os.utime(path, (0, 0))
    before = path.stat()
    fix_file(*checked(path))
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100750, before.st_uid, before.st_gid)
    assert after.st_mtime > 0


def test_whoever_is_reading_the_file_sees_all_of_the_old_one(path):
    with path.open() as reader:
        fix_file(*checked(path))
        assert (reader.read(), path.read_text()) == ("the gardn", "the garden")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_stays_a_link(path, link):
    link(other := path.with_name("b.md"), path)
    fix_file(*checked(other))
    assert other.samefile(path)
    assert path.read_text() == "the garden"
    assert len(list(path.parent.iterdir())) == 2


def test_a_file_that_changed_since_it_was_read_is_left(path):
    given = checked(path)
    path.write_text("our gardn")
    with pytest.raises(ConflictError, match="changed while it was checked"):
        fix_file(*given)
    assert path.read_text() == "our gardn"


def test_a_file_that_changes_while_its_copy_is_saved_is_left(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text("our gardn"))
    with pytest.raises(ConflictError):
        fix_file(*checked(path))
    assert path.read_text() == "our gardn"
    assert list(path.parent.iterdir()) == [path]


def test_another_run_that_clears_up_meanwhile_does_no_harm(path, monkeypatch):
    once = [[str(path)], []]
    monkeypatch.setattr(os, "fsync", lambda _: list(clear_up(once.pop(0))))
    fix_file(*checked(path))
    assert (once, path.read_text()) == ([], "the garden")
    assert list(path.parent.iterdir()) == [path]


def test_a_write_that_runs_out_of_room_loses_nothing(path):
    given, limits = checked(path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            fix_file(*given)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "the gardn"
    assert list(path.parent.iterdir()) == [path]
