"""The `check` command, as a user runs it."""

import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def garden(cli):
    cli("words", "ingest", "-", stdin="the rose garden is in bloom\n" * 2)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def test_a_folder(cli, garden):
    write("docs/a.md", "# The gardn\r\n\r\n```\r\nblom\r\n```\r\né `blom` in blom, Zorp zorp\r\n")
    write("docs/old/b.md", "\ufeffgardn\rthe gardn")
    for name in (".hidden/c.md", "script.py", "requirements-dev.txt", "requirements/a.txt"):
        write(f"docs/{name}", "gardn")
    write("docs/node_modules/a/README.md", "gardn")
    typos = [
        "docs/a.md:1:7: gardn -> garden",
        "docs/a.md:6:13: blom -> bloom",
        "docs/old/b.md:1:1: gardn -> garden",
        "docs/old/b.md:2:5: gardn -> garden",
    ]
    outcome = cli("check", "docs", "--top", "1", code=3)
    assert (outcome.out.splitlines(), outcome.err) == (typos, "4 probable typos.\n")
    outcome = cli("check", "docs", "--top", "1", "--strict", code=3)
    assert outcome.out.splitlines() == [*typos[:2], "docs/a.md:6:24: zorp", *typos[2:]]
    for pattern in ("old", "docs/old/", "b.*", "./docs/*/*.md"):
        rows = cli("check", "docs", "--exclude", pattern, "--format", "jsonl", code=3).rows
        assert {row["file"] for row in rows} == {"docs/a.md"}
    assert "missing.md" in cli("check", "missing.md", code=1).err


def test_a_teams_list_is_seeded_without_typos_and_never_stored(cli, garden):
    write("a.md", "Zorp is in zorp's blarg, the gardn")
    before = cli("dump").out
    unknown = cli("check", "a.md", "--list-unknown")
    assert unknown.out == "blarg\nzorp\nzorp's\n"
    assert "1 probable typo" in unknown.err
    rows = cli("check", "a.md", "--list-unknown", "--format", "jsonl").rows
    assert rows == [{"word": word} for word in ("blarg", "zorp", "zorp's")]
    write("words.txt", "# not blarg\nZorp\ngardn\n")
    strictly = "check", "a.md", "--words", "words.txt", "--strict"
    assert cli(*strictly, code=3).out == "a.md:1:19: blarg\n"
    write("words.txt", unknown.out)
    assert cli(*strictly, "--top", "1", code=3).out == "a.md:1:30: gardn -> garden\n"
    assert cli("dump").out == before


def test_fix_writes_what_is_sure_and_lists_the_rest(cli, garden):
    write("a.md", "The gardn is in `blom`, zorp.")
    write("clean.md", "The garden")
    os.utime("clean.md", (0, 0))
    outcome = cli("check", ".", "--fix", "--strict", code=3)
    assert outcome.out == "a.md:1:5: gardn -> garden (fixed)\na.md:1:25: zorp\n"
    assert outcome.err == "1 typo fixed, 1 unknown word left.\n"
    assert Path("a.md").read_text() == "The garden is in `blom`, zorp."
    assert Path("clean.md").stat().st_mtime == 0

    write("a.md", "The gardn")
    assert "0 typos fixed" in cli("check", "a.md", "--fix", "--strict", "--threshold=1", code=3).err
    [row] = cli("check", "a.md", "--fix", "--format", "jsonl").rows
    assert (row["word"], row["replacement"], row["fixed"]) == ("gardn", "garden", True)


def test_fix_mends_a_file_once_under_all_its_names_and_goes_on_past_one_it_cannot(cli, garden):
    Path("a.md.gz").write_bytes(packed := gzip.compress(b"the gardn"))
    write("b.md", "the gardn")
    Path("soft.md").symlink_to("b.md")
    os.link("b.md", "hard.md")
    outcome = cli("check", "a.md.gz", ".", "--fix", code=1)
    assert outcome.out.count("(fixed)") == 3
    assert "a.md.gz is compressed" in outcome.err
    assert Path("a.md.gz").read_bytes() == packed
    assert Path("hard.md").read_text() == Path("soft.md").read_text() == "the garden"


def test_each_bad_file_is_named_and_the_rest_is_fixed(cli, garden):
    write("docs/z.md", "the gardn")
    Path("docs/dangling.md").symlink_to("gone.md")
    Path("docs/loop.md").symlink_to("loop.md")
    os.mkfifo("docs/pipe.md")
    Path("docs/latin.md").write_bytes(latin := "é gardn".encode("latin-1"))
    Path("empty").mkdir()
    outcome = cli("check", "missing.md", "empty", "docs", "--fix", code=1)
    bad = ["missing.md", "empty", "dangling.md", "latin.md", "loop.md", "pipe.md"]
    for name, line in zip(bad, outcome.err.splitlines()[:-1], strict=True):
        assert name in line
    assert outcome.out == "docs/z.md:1:5: gardn -> garden (fixed)\n"
    assert Path("docs/z.md").read_text() == "the garden"
    assert Path("docs/latin.md").read_bytes() == latin
    cli("check", "docs", code=1)
    cli("check", "docs", "--list-unknown", code=1)
    cli("check", "docs", *(f"--exclude={name}" for name in bad))


def test_diff_writes_nothing_and_patch_makes_of_it_what_fix_writes(cli, garden):
    texts = {
        "a b.md": "\ufeffthe gardn\r\n" + "a rose\r\n" * 9 + "é\x0c\u2028 in blom",
        "old/c.md": "the gardn\ra rose\n",
        "t.c": "int blom; /* the gardn */\n",
        "unknown.md": "the zorp\n",
    }
    for name, text in texts.items():
        write(f"patched/{name}", text)
        write(f"fixed/{name}", text)
    Path("patched/link.md").symlink_to("old/c.md")

    def read(folder):
        return {name: Path(folder, name).read_bytes().decode() for name in texts}

    diff = cli("check", "patched", "patched/t.c", "--diff", "--fix", "--strict", code=3).out
    assert read("patched") == texts
    assert "-int blom; /* the gardn */\n+int blom; /* the garden */\n" in diff
    subprocess.run(["patch", "-p0", "--binary", "--batch"], input=diff.encode(), check=True)
    cli("check", "fixed", "fixed/t.c", "--fix")
    assert read("patched") == read("fixed") != texts
    assert cli("check", "fixed", "--diff").out == ""


@pytest.mark.parametrize("name", ["a.conf", "requirements.txt", ".gitignore", "Brewfile"])
def test_what_may_be_code_of_an_unknown_kind_is_reported_and_not_fixed(cli, garden, name):
    write(name, "the gardn")
    for option in ("--fix", "--diff"):
        outcome = cli("check", name, option, code=1)
        assert f"{name} may be code" in outcome.err
        assert "+the garden" not in outcome.out
    assert Path(name).read_text() == "the gardn"


KILLED_AT_SYNC = """
import os, signal, sys
from nbstore.cli.app import run
steps = [lambda: None] * int(sys.argv[1]) + [lambda: os.kill(os.getpid(), signal.SIGKILL)]
os.fsync = lambda _: steps.pop(0)()
run(["check", "docs", "--fix"])
"""


@pytest.mark.parametrize(("is_linked", "syncs"), [(False, 0), (True, 1)])
def test_the_next_fix_clears_up_after_a_killed_one(cli, garden, is_linked, syncs):
    write("docs/a.md", "the gardn")
    if is_linked:
        os.link("docs/a.md", "link.md")
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_SYNC, str(syncs)])
    assert (killed.returncode, len(list(Path("docs").iterdir()))) == (-signal.SIGKILL, 2)
    cli("check", "docs", "--fix")
    assert {each.name: each.read_text() for each in Path("docs").iterdir()} == {
        "a.md": "the garden"
    }


def test_the_only_whole_copy_of_a_half_written_file_stays(cli, garden):
    write("a.md", "the gardn i")
    os.link("a.md", "link")
    write(".a.md.nbstore-backup", "the garden is in bloom")
    assert "a.md was cut short" in cli("check", "a.md", "--fix", code=1).err
    assert Path(".a.md.nbstore-backup").read_text() == "the garden is in bloom"


@pytest.mark.parametrize(
    "arguments",
    [
        "- --fix",
        "- --diff",
        "a.md --fix --list-unknown",
        "a.md --diff --format csv",
        "a.md --english --db other.db",
    ],
)
def test_options_that_contradict_each_other(cli, arguments):
    write("a.md", "gardn")
    cli("check", *arguments.split(), code=2)
    assert [path.name for path in Path().iterdir()] == ["a.md"]


def test_markup_raises_no_alarm_even_when_strict(english):
    text = (
        ".. attribute:: statedb\n\n"
        "The fu&shy;ture of the docu&shy;ment&shy;ation.\n\n"
        "Pick the librar(ies); it is **un**believ**able**.\n\n"
        'A na\\"ive reading of Schr\\"odinger.\n'
    )
    assert english.check(text, strict=True) == []
    assert english.correct(text) == text


def test_an_emoji_changes_nothing(english):
    lines = "😀 {} parcel\n\n❤️{} parcel\n\nGreat news! 🎉 {} it."
    text = lines.format("Teh", "teh", "Recieved")
    assert [each.word for each in english.check(text)] == ["Teh", "teh", "Recieved"]
    assert english.correct(text) == lines.format("The", "the", "Received")


def test_english_with_no_writable_home_names_the_way_on(cli, monkeypatch):
    write("a.md", "gardn")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(Path("a.md").resolve()))  # no one can make a folder in a file
    assert "set XDG_CACHE_HOME" in cli("check", "a.md", "--english", code=1).err
