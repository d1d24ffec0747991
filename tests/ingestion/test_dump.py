"""`dump`, `load` and `db verify`."""

import gzip
from pathlib import Path

import pytest
import sqlalchemy as sa

import nbstore
from nbstore.errors import LimitError
from sharing import engine_for
from support import SAMPLES, as_csv, dump, messages


@pytest.fixture
def filled(cli):
    """A database with a file, ids, numbers, an alias, settings and a lexicon."""
    cli("ingest", SAMPLES / "messages.csv", "--alpha=0.5")
    cli("configure", "--rename-label=ham=good")
    people = ["--label-column=是否婚恋", "--id-column=姓名", "--number=年龄", "--model=people"]
    cli("ingest", SAMPLES / "people.csv", *people)
    cli("relabel", "--id=张三", "2", "--model=people")
    cli("words", "ingest", SAMPLES / "prose.txt")
    return cli("dump").out


def test_a_move_to_another_database_keeps_everything(cli, db, filled):
    Path("backup.gz").write_bytes(gzip.compress(filled.replace("\n", "\r\n").encode()))
    cli("load", "backup.gz", "--db=other.db")
    cli("db", "verify", "--db=other.db")
    assert dump("other.db") == dump(db)
    for target in (db, "other.db"):
        assert cli("ingest", SAMPLES / "messages.csv", "--db", target).out.startswith("0 records")
        cli("forget", "--id=张三", "--model=people", "--db", target)
        cli("words", "forget", SAMPLES / "prose.txt", "--db", target)
        cli("ingest", "-", "--db", target, stdin="text,label\nhello,ham\n")
    assert dump("other.db") == dump(db)
    ours, theirs = (cli("info", "--db", target).out for target in (db, "other.db"))
    assert ours == theirs


def test_a_name_picks_one_model_of_a_backup(cli, filled):
    assert "'people'" in cli("load", "--model=x", "--db=other.db", stdin=filled, code=1).err
    cli("load", "--model=people", "--db=other.db", stdin=filled)
    assert [row["name"] for row in cli("models", "--db=other.db", "--format=jsonl").rows] == [
        "people"
    ]


@pytest.mark.parametrize("options", [[], ["--counts-only"]])
def test_models_merge(cli, db, options):
    for name in ("0", "1"):
        Path(f"{name}.csv").write_text(as_csv(messages(50, seed=int(name))))
        cli("ingest", f"{name}.csv", "--model", name)
        cli("load", "-", "--model=merged", stdin=cli("dump", "--model", name, *options).out)
    cli("ingest", "0.csv", "1.csv", "--model=whole")
    assert dump(db, classifier="merged") == dump(db, classifier="whole")
    cli("db", "verify")


def test_aliases_merge_unless_the_model_uses_the_label(cli, filled):
    for model, label, expected in (("one", "other", "good"), ("two", "ham", "ham")):
        cli("ingest", "-", "--model", model, stdin=f"text,label\nx,{label}\n")
        cli("load", "--model", model, stdin=cli("dump", "--model=default").out)
        cli("ingest", "-", "--model", model, stdin="text,label\nzebra,ham\n")
        assert (
            cli("classify", "zebra", "--model", model, "--format=jsonl").rows[0]["label"]
            == expected
        )


def test_a_damaged_dump_is_refused_whole(cli, filled):
    lines = filled.splitlines(keepends=True)
    for damaged in (
        "",
        "label,text\n",
        filled[: len(filled) // 2],
        filled[:-9],
        "".join(lines[:-1]),
        "".join(lines[:5] + lines[6:]),
        filled + filled,
        filled.replace('"nbstore_dump":3', '"nbstore_dump":4'),
    ):
        assert "dump" in cli("load", "--db=other.db", stdin=damaged, code=1).err
        assert not Path("other.db").exists()


def test_an_endless_line_is_refused_without_reading_it_all(store):
    blocks = iter(['{"nbstore_dump":2}\n', *["x" * 10**7] * 60])
    with pytest.raises(LimitError, match="a line of over"):
        store.load(blocks)
    assert len(list(blocks)) > 45


def test_what_both_have_is_refused(cli, db, filled):
    def refusal(*dump_options, model):
        before = dump(db, counts_only=False)
        message = cli("load", "--model", model, stdin=cli("dump", *dump_options).out, code=1).err
        assert dump(db, counts_only=False) == before
        return message

    assert "messages.csv" in refusal("--model=default", model="default")
    cli("ingest", "-", "--id-column=id", "--model=ids", stdin="id,text,label\n7,x,a\n")
    assert "the id '7'" in refusal("--model=ids", model="ids")
    cli("load", "--model=copy", stdin=cli("dump", "--model=ids", "--counts-only").out)
    assert "this dump" in refusal("--model=ids", "--counts-only", model="copy")
    cli("ingest", "-", "--extractor=words", "--model=words", stdin="text,label\nx,a\n")
    assert "extractor" in refusal("--model=words", model="default")
    cli("ingest", "-", "--category=年龄", "--model=kinds", stdin="年龄,label\nx,a\n")
    assert "年龄" in refusal("--model=kinds", model="people")
    assert "no classifier" in refusal("--lexicon=default", model="default")


TAMPERINGS = [
    "UPDATE nb_counts SET count = count + 1 WHERE feature = 'prize'",
    "DELETE FROM nb_counts WHERE feature = 'prize'",
    "UPDATE nb_counts SET feature = 'lunch' WHERE feature = 'prize'",
    "UPDATE nb_classes SET records = records + 1 WHERE label = 'spam'",
    "UPDATE nb_totals SET records = records - 1 WHERE class_id = 1",
    "UPDATE nb_totals SET total = total + 1",
    "UPDATE nb_attributes SET features = features + 1",
    "UPDATE nb_attributes SET seen_once = seen_once + 1",
    "UPDATE nb_numbers SET mean = mean + 1",
    "UPDATE nb_numbers SET count = count + 1",
    "UPDATE nb_numbers SET sum = '5'",
]


def test_verify_finds_a_change_by_hand(cli, db, filled):
    cli("db", "verify")
    with engine_for(db, poolclass=sa.NullPool).connect() as connection:
        for tampering in TAMPERINGS:
            connection.rollback()
            connection.exec_driver_sql(tampering)
            assert any(each.verify() for each in nbstore.connect(connection).models()), tampering
        connection.commit()
    assert cli("db", "verify", "--format=jsonl", code=1).rows
