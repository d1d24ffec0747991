"""A mistake gets one sentence and exit 1, and changes nothing."""

import subprocess
from pathlib import Path

import pytest

from servers import free_port
from support import NBSTORE, SAMPLES, dump


def assert_one_sentence(outcome, words):
    assert outcome.out == ""
    assert outcome.err.count("\n") == 1
    assert ". " not in outcome.err
    assert words in outcome.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["classify", "x", "--model=typo"], "no classifier named 'typo'"),
        (["classify", "x", "--model=empty"], "learned nothing"),
        (["evaluate", SAMPLES / "messages.csv", "--model=empty"], "learned nothing"),
        (["features", "--model=empty"], "learned nothing"),
        (["suggest", "x"], "words english"),
        (["ingest", SAMPLES / "messages.csv", "absent.csv", "--model=new"], "no file absent.csv"),
        (["ingest", SAMPLES / "people.csv", "--model=new"], "--label-column"),
        (["ingest", SAMPLES / "messages.csv", "--model=new", "--extractor=x"], "not installed"),
        (["configure", "--alpha=1", "--model=typo"], "choose from 'default', 'empty'"),
        (["configure", "--smoothing=none"], "--method"),
        (["configure", "--alpha=2", "--rename-label=x=y"], "no label 'x'"),
        (["drop", "--model=default", "--lexicon=typo"], "no lexicon"),
        (["configure", "--rename-label=ham=spam", "--rename-label=spam=ham"], "spare name"),
        (["ingest", SAMPLES / "flu.csv", "--db="], "name is empty"),
        (["dump", "--model=typo"], "no classifier"),
        (["load", "absent.jsonl"], "absent.jsonl"),
    ],
)
def test_mistakes(cli, db, arguments, words):
    cli("ingest", SAMPLES / "messages.csv")
    cli("ingest", "-", "--model=empty", stdin="text,label\n")
    before = dump(db, counts_only=False)
    assert_one_sentence(cli(*arguments, code=1), words)
    assert dump(db, counts_only=False) == before


COMMANDS = [
    ["classify", "x"],
    ["correct", "x"],
    ["models"],
    ["dump"],
    ["forget", "--id=1"],
    ["configure", "--alpha=1"],
    ["drop", "--yes"],
    ["db", "verify"],
]
WRITERS = [["ingest", SAMPLES / "flu.csv"], ["words", "add", "x"], ["db", "upgrade"]]


def test_only_learning_creates_a_database(cli):
    for command in [*COMMANDS, ["ingest", "absent.csv"], ["ingest", SAMPLES / "people.csv"]]:
        cli(*command, "--db=typo.db", code=1)
    assert list(Path().iterdir()) == []


def test_a_file_that_is_no_database(cli):
    Path("notes.txt").write_text("my notes\n" * 100)
    for command in COMMANDS + WRITERS:
        assert_one_sentence(cli(*command, "--db=notes.txt", code=1), "not a SQLite database")
    assert [path.read_text() for path in Path().iterdir()] == ["my notes\n" * 100]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{}/x",
        "postgresql://me:hunter2%40@127.0.0.1:{}/x",
        "postgresql://me:a@hunter2@127.0.0.1:{}/x",
        "postgresql://me@127.0.0.1:{}/x?password=hunter2",
        "postgres//me:hunter2@127.0.0.1:{}/x",
        "postgresql:/me:hunter2/x@127.0.0.1:{}/x",
        "postgresql://me@127.0.0.1:{}/x&password=hunter2",
        "postgresql://me:hunter2@127.0.0.1/x?port=p{}",
        "postgresql+psycopg_async://me:hunter2@127.0.0.1:{}/x",
        "host=127.0.0.1 port={} password = hunter2",
    ],
)
def test_a_server_that_is_down_never_shows_its_password(cli, url):
    for command in (COMMANDS[0], *WRITERS):
        outcome = cli(*command, "--db", url.format(free_port()), code=1)
        assert_one_sentence(outcome, "URL")
        assert "hunter2" not in outcome.err


@pytest.mark.parametrize(
    "arguments",
    [
        ["classify", "--set=x"],
        ["classify", "x", "--input=y"],
        ["classify", "x", "--prior=a=b"],
        ["forget"],
        ["configure"],
        ["configure", "--alpha=1", "--lexicon=x"],
        ["evaluate", "--report", "train.csv", "test.csv"],
    ],
)
def test_wrong_usage_exits_with_2(cli, arguments):
    assert "Usage" in cli(*arguments, code=2).err


def test_a_closed_pipe_is_quiet(cli):
    cli("words", "ingest", SAMPLES / "prose.txt")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*NBSTORE, "dump"], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
