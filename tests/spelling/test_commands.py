"""The spelling commands, as a user runs them."""

import gzip
from pathlib import Path

import pytest


@pytest.fixture
def garden(cli):
    cli("words", "ingest", "-", stdin="the rose garden is in bloom\n")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def test_ingest_says_what_it_did_and_forget_undoes_it(cli):
    Path("book.txt.gz").write_bytes(gzip.compress(b"rose garden\n\nrose\n"))
    assert cli("words", "ingest", "book.txt.gz").out == "2 lines added, 0 skipped, 0 replaced.\n"
    assert cli("words", "ingest", "book.txt.gz").out == "0 lines added, 2 skipped, 0 replaced.\n"
    assert cli("words", "forget", "book.txt.gz").out == "2 lines forgotten.\n"
    assert "words english" in cli("correct", "gardn", code=1).err


def test_ingest_reads_only_the_named_columns_of_a_table(cli):
    write("shop.csv", 'sku;Title;note\nzorp;"rose\ngarden";blarg\nzorp;;\n')
    cli("words", "ingest", "shop.csv", "--text", "title")
    rows = cli("suggest", "garden", "zorp", "blarg", "title", "--format", "jsonl").rows
    assert [row["status"] for row in rows] == ["known", "unknown", "unknown", "unknown"]
    assert "'nope'" in cli("words", "ingest", "shop.csv", "--text", "nope", code=1).err


def test_jobs_give_the_same_counts(cli):
    write("book.txt", "".join(f"rose {'abcdefg'[n % 7] * 3} garden\n" for n in range(12_000)))
    dumps = []
    for jobs in ("1", "2"):
        cli("words", "ingest", "book.txt", "--jobs", jobs, "--lexicon", jobs)
        dumps.append(cli("dump", "--counts-only", "--lexicon", jobs).out)
    assert dumps[0] == dumps[1]
    assert '"rose",12000]' in dumps[0]


@pytest.mark.parametrize("option", ["--counts", "--typos"])
def test_a_list_with_no_readable_line_is_an_error(cli, option):
    write("prose.txt", "this is just some prose\n")
    assert "prose.txt has no line like" in cli("words", "ingest", option, "prose.txt", code=1).err
    assert "Nothing has been ingested" in cli("suggest", "prose", code=1).err


def test_standard_input_is_forgotten_as_it_was_ingested(cli):
    outcome = cli("words", "ingest", "--counts", "-", stdin="word,count\nriver,9\n")
    assert "1 line did not hold" in outcome.err
    cli("words", "forget", "--counts", "-", stdin="river 8\n")
    cli("words", "forget", "--counts", "-", stdin="river 2\n", code=1)
    assert '"river",1]' in cli("dump", "--counts-only").out


def test_correct_keeps_every_other_byte(cli, garden):
    text = "\ufeffThe  gardn\r\n\r\n\tis in \x1b blom"
    expected = text.replace("gardn", "garden").replace("blom", "bloom")
    write("in.txt", text)
    assert cli("correct", "--input", "in.txt").out == expected
    assert cli("correct", stdin=text).out == expected
    assert cli("correct", "gardn", "the Gardn").out == "garden\nthe Gardn\n"
    assert cli("correct", "--query", "the Gardn").out == "the Garden\n"


def test_correct_lists_its_changes(cli, garden):
    [row] = cli("correct", "the gardn", "--format", "jsonl").rows
    assert row["changes"][0].pop("probability") > 0.7
    change = {"start": 4, "end": 9, "original": "gardn", "replacement": "garden"}
    assert row == {"text": "the garden", "changes": [change]}
    assert cli("correct", "=1+1 gardn", "--format", "csv").out == "text,changes\n'=1+1 garden,1\n"


def test_suggest(cli, garden):
    assert cli("suggest", "gardn", "--error-model", "distance", "--format", "jsonl").rows == [
        {
            "word": "gardn",
            "status": "corrected",
            "suggestions": [{"word": "garden", "probability": 1.0, "distance": 1}],
        }
    ]
    assert cli("suggest", "-", "--format", "csv", stdin="rose\nqqqqqq\n").out.splitlines() == [
        "word,status,suggestion,probability,others",
        "rose,known,rose,1.0,",
        "qqqqqq,unknown,,,",
    ]


def test_settings_are_stored_by_ingest_and_overridden_by_a_query(cli):
    cli("words", "ingest", "-", "--min-count", "2", stdin="garden garden gardn\n")
    assert cli("correct", "gardn", "--min-count", "1").out == "gardn\n"
    assert cli("correct", "gardn").out == "garden\n"


def test_add_and_ban(cli, garden):
    assert cli("words", "add", "Redis", "scikit-learn").out == "3 words added.\n"
    assert cli("words", "ban", "-", stdin="rose\n").out == "1 word banned.\n"
    assert (
        cli(
            "check", "-", "--strict", "--format", "jsonl", stdin="redis scikit-learn rose", code=3
        ).rows[0]["word"]
        == "rose"
    )
    assert cli("words", "ban", "--undo", "rose").out == "1 word unmarked.\n"
    cli("check", "-", stdin="rose")
    assert "'1234' is no word" in cli("words", "add", "1234", code=1).err


def test_evaluate(cli, garden):
    write("pairs.tsv", "wrong\tright\ngardn\tgarden\nblom,bloom\nix\tis\ntulp -> tulip\n")
    command = "words evaluate pairs.tsv --error-model distance --format jsonl"
    assert cli(*command.split()).rows == [{"pairs": 4, "top1": 0.5, "top5": 0.75, "unlisted": 1}]
