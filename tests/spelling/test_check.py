"""The `check` command, as a user runs it."""

from pathlib import Path

import pytest


@pytest.fixture
def garden(cli):
    cli("words", "ingest", "-", stdin="the rose garden is in bloom\n")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def test_check_a_folder(cli, garden):
    write("docs/a.md", "# The gardn\r\n\r\n```\r\nblom\r\n```\r\né `blom` in blom, Zorp zorp\r\n")
    write("docs/old/b.md", "gardn")
    write("docs/.hidden/c.md", "gardn")
    write("docs/script.py", "gardn")
    assert cli("check", "docs", "--top", "1", code=3).out.splitlines() == [
        "docs/a.md:1:7: gardn -> garden",
        "docs/a.md:6:13: blom -> bloom",
        "docs/a.md:6:24: zorp",
        "docs/old/b.md:1:1: gardn -> garden",
    ]
    for pattern in ("old", "docs/old/", "b.*", "./docs/*/*.md"):
        rows = cli("check", "docs", "--exclude", pattern, "--format", "jsonl", code=3).rows
        assert {row["file"] for row in rows} == {"docs/a.md"}
    assert "missing.md" in cli("check", "missing.md", code=1).err


def test_a_teams_list_is_seeded_used_and_never_stored(cli, garden):
    write("a.md", "Zorp is in zorp's blarg")
    before = cli("dump").out
    unknown = cli("check", "a.md", "--list-unknown").out
    assert unknown == "blarg\nzorp\nzorp's\n"
    rows = cli("check", "a.md", "--list-unknown", "--format", "jsonl").rows
    assert rows == [{"word": word} for word in ("blarg", "zorp", "zorp's")]
    write("words.txt", "# not blarg\nZorp\n")
    assert cli("check", "a.md", "--words", "words.txt", code=3).out == "a.md:1:19: blarg\n"
    write("words.txt", unknown)
    assert cli("check", "a.md", "--words", "words.txt").out == ""
    assert cli("dump").out == before
