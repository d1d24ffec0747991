"""`nbstore lsp`, as a process that a real client talks to."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lsprotocol import types

from editor import Editor


@pytest.fixture
def garden(cli):
    cli("words", "ingest", "-", stdin="the rose garden is in bloom\n" * 2)


def places(marks):
    return [(m.range.start.line, m.range.start.character, m.range.end.character) for m in marks]


def test_typing_fixing_and_closing(garden):
    with Editor("--top", "1", "--exclude", "old") as editor:
        assert editor.capabilities.position_encoding == "utf-16"
        # Only CR and LF end a line, and the emoji takes two units.
        marks = editor.marks("a b.md", "the rose\x0c\u2028\r\n😀 é gardn `blom`\rin blom")
        assert places(marks) == [(1, 5, 10), (2, 3, 7)]
        assert marks[0].message == "Probable typo: gardn -> garden"
        assert editor.actions("a b.md", 1, 4) == editor.actions("a b.md", 0, 6) == []
        change, add = editor.actions("a b.md", 1, 10)
        edit = types.TextEdit(marks[0].range, "garden")
        assert {uri: list(edits) for uri, edits in change.edit.changes.items()} == {
            Path("a b.md").absolute().as_uri(): [edit]
        }
        assert (change.is_preferred, add.title) == (True, 'Add "gardn" to my words')

        for length in range(1, 50):
            editor.send("a b.md", "\n" * length + "in blom")
        [edits] = editor.actions("a b.md", 49, 3)[0].edit.changes.values()
        assert places(edits) == places(editor.marks("a b.md")) == [(49, 3, 7)]

        assert places(editor.marks("t.c", "int gardn; // in blom")) == [(0, 17, 21)]
        assert editor.marks("old/a.md", "the gardn") == []
        editor.close("t.c")
        assert editor.marks("t.c") == editor.actions("t.c", 0, 17) == editor.messages == []


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("encoding", "start"), [("utf-8", 8), ("utf-32", 4)])
def test_positions_are_in_the_units_that_the_editor_prefers(garden, encoding, start):
    with Editor(encodings=[encoding, "utf-16"]) as editor:
        assert places(editor.marks("a.md", "😀 é gardn")) == [(0, start, start + 5)]


def test_it_outlives_an_empty_database_and_shares_its_words_with_other_processes(cli):
    with Editor("--strict") as editor:
        assert editor.marks("a.md", "the") == editor.marks("a.md", "the zorp") == []
        assert len(editor.messages) == 1
        cli("words", "add", "the")
        [mark] = editor.marks("a.md", "the zorp ")
        assert mark.message == "Unknown word: zorp"
        editor.run(editor.actions("a.md", 0, 5)[-1])
        assert editor.marks("a.md") == []
    cli("check", "-", "--strict", stdin="the zorp")


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_word_is_added_to_the_first_list_and_cleared_in_every_file(cli, garden):
    before = cli("dump").out
    words = Path("team/words.txt")
    with Editor("--words", str(words), "--words", "other.txt") as editor:
        assert len(editor.marks("a.md", "the gardn") + editor.marks("b.md", "gardn in blom")) == 3
        editor.run(editor.actions("a.md", 0, 5)[-1])
        assert (editor.marks("a.md"), places(editor.marks("b.md"))) == ([], [(0, 9, 13)])
        assert words.read_text() == "gardn\n"

        words.write_bytes("\ufeffé\r\n# ours".encode("utf-16-be"))
        editor.run(add := editor.actions("b.md", 0, 9)[-1])
        assert words.read_bytes() == "\ufeffé\r\n# ours\r\nblom\r\n".encode("utf-16-be")
        assert places(editor.marks("b.md")) == [(0, 0, 5)]

        shutil.rmtree("team")
        Path("team").touch()
        editor.run(add)
        assert editor.messages == ["'blom' cannot be written to team/words.txt; check that file."]
    assert cli("dump").out == before


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_with_the_english_list_alone_a_word_goes_to_the_users_own_file(cli, monkeypatch):
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(Path(name).absolute()))
    with Editor("--english") as editor:
        assert places(editor.marks("a.md", "We recieve it.")) == [(0, 3, 10)]
        editor.run(editor.actions("a.md", 0, 3)[-1])
        assert editor.marks("a.md") == []
    assert Path("XDG_CONFIG_HOME/nbstore/words.txt").read_text() == "recieve\n"


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_checking_prose_loads_neither_pygls_nor_pygments(garden):
    Path("a.md").write_text("the garden")
    script = "import nbstore_plugins.commands.lsp, nbstore.__main__ as m; m.main()"
    command = [sys.executable, "-X", "importtime", "-c", script, "check", "a.md"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "nbstore.spelling.prose" in loaded
    assert "pygls" not in loaded
    assert "pygments" not in loaded
