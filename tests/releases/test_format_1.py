"""What the first release stored is upgraded whole, and goes on working. See make.py."""

import gzip
import hashlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

import nbstore
from sharing import engine_for
from support import counts

SAVED = Path(__file__).parent / "format-1"
SAVED_FOLDER = "/tmp/nbstore-inputs"


def saved(name):
    return gzip.decompress((SAVED / f"{name}.gz").read_bytes())


EXPECTED = json.loads(saved("expected.json"))


@pytest.fixture
def inputs(tmp_path):
    """The input files, in the folder where `cli` runs."""
    shutil.copytree(SAVED / "inputs", tmp_path, dirs_exist_ok=True)
    shutil.copyfile(tmp_path / "messages.csv", tmp_path / "copy.csv")
    return tmp_path.resolve()


def inode(path):
    status = Path(path).stat()
    return f"{status.st_dev}:{status.st_ino}"


@pytest.fixture
def old_db(db, backend, inputs):
    """The saved database, as if it had been filled from this test's copy of the files."""
    if backend == "sqlite":
        Path(db).write_bytes(saved("sqlite.db"))
    else:
        with psycopg.connect(db) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            connection.execute(saved("postgresql.sql"))
    with engine_for(db, poolclass=sa.NullPool).begin() as connection:
        for table, column in (("nb_files", "path"), ("nb_records", "origin")):
            moved = f"UPDATE {table} SET {column} = replace({column}, :old, :new)"
            connection.execute(sa.text(moved), {"old": SAVED_FOLDER, "new": str(inputs)})
        for path in connection.scalars(sa.text("SELECT path FROM nb_files")).all():
            copied = sa.text("UPDATE nb_files SET inode = :inode WHERE path = :path")
            connection.execute(copied, {"inode": inode(path), "path": path})
    return db


def moved_dump(inputs):
    """The saved dump, likewise."""
    lines = saved("dump.jsonl").decode().replace(SAVED_FOLDER, str(inputs)).splitlines()[:-1]
    digest = hashlib.sha256("".join(lines).encode()).hexdigest()
    return "".join(f"{line}\n" for line in [*lines, json.dumps({"sha256": digest})])


@pytest.fixture(params=["upgraded", "loaded"])
def current_db(request, db, cli, inputs):
    """The saved models in today's schema, by way of the database or of the dump."""
    if request.param == "upgraded":
        request.getfixturevalue("old_db")
        assert "db upgrade" in cli("models", code=1).err
        cli("db", "upgrade")
    else:
        cli("load", stdin=moved_dump(inputs))
    return db


def check_counts_and_answers(db):
    assert counts(db) == EXPECTED["counts"]
    with nbstore.connect(db) as store:
        for name, query, probabilities in EXPECTED["answers"]:
            answer = store.classifier(name).classify(query)
            assert answer.label == max(probabilities, key=probabilities.get), (name, query)
        # A textbook formula, unlike the default one, can never be improved.
        for name, query, probabilities in EXPECTED["answers"]:
            if name == "plain":
                answer = store.classifier(name).classify(query)
                assert answer.probabilities == pytest.approx(probabilities)
        lexicon = store.lexicon()
        assert lexicon.correct("we recieve teh parcl, nbstore") == "we receive the parcel, nbstore"
        assert [model.verify() for model in store.models()] == [[]] * 9


def test_the_models_are_the_same_and_still_count_once(current_db, cli):
    check_counts_and_answers(current_db)
    for command in EXPECTED["ingestions"]:
        reports = cli(*command.split(), "--format=jsonl").rows
        assert {(each["added"], each["replaced"]) for each in reports} == {(0, 0)}, command
    assert counts(current_db) == EXPECTED["counts"]

    for command, left in EXPECTED["forgettings"]:
        cli(*command.split())
        is_lexicon = command.startswith("words")
        model = {"lexicon": "default"} if is_lexicon else {"classifier": command.split()[-1]}
        assert counts(current_db, **model) == left, command
    cli("forget", "overlapping-tickets.csv", "tickets.csv", "--model=overlap")
    assert counts(current_db, classifier="overlap") == []
    cli("db", "verify")


def test_the_models_go_on_learning(current_db, cli, inputs):
    def records(model):
        lines = counts(current_db, classifier=model)
        return {line[2]: line[4] for line in lines if line[:2] == ["records", ""]}

    before = records("messages")
    with (inputs / "log.csv").open("a") as log:
        log.write("one more offer,spam\n")
    cli("ingest", "log.csv", "--model=messages")
    assert records("messages") == {"ham": before["ham"], "junk": before["junk"] + 1}  # the alias

    with (inputs / "tickets.csv").open("r+") as tickets:
        header, *rows = tickets.readlines()
        tickets.seek(0)
        tickets.writelines([header, *reversed(rows), "10,the invoice is missing,billing\n"])
    cli("ingest", "tickets.csv", "--model=tickets")
    assert records("tickets") == {"account": 2, "billing": 4, "bug": 3}  # 4 is still relabelled

    (inputs / "mail/spam").mkdir()
    (inputs / "mail/ham/2.eml").rename(inputs / "mail/spam/2.eml")
    cli("ingest", "mail", "--model=mail")
    assert records("mail") == {"ham": 1, "spam": 3}

    (inputs / "reviews/bad/1.txt").write_text("A dull story, and far too long. I left.\n")
    cli("ingest", "reviews", "--model=reviews")
    assert records("reviews") == {"bad": 1, "good": 2}

    (inputs / "more-flats.csv").write_text(
        "notes,district,area,rooms,sold,label\na loft,centre,80,2,1,dear\n"
    )
    cli("ingest", "more-flats.csv", "--model=flats")
    assert records("flats") == {"cheap": 5, "dear": 6}
    cli("db", "verify")


def test_the_dump_loads_as_it_was_saved(cli, db):
    cli("load", SAVED / "dump.jsonl.gz")
    assert counts(db) == EXPECTED["counts"]


def everything_in(db):
    """Each table's columns and rows."""
    with engine_for(db, poolclass=sa.NullPool).connect() as connection:
        results = {
            table: connection.exec_driver_sql(f"SELECT * FROM {table}")
            for table in sa.inspect(connection).get_table_names()
        }
        return {table: (list(rows.keys()), set(rows)) for table, rows in results.items()}


KILLED_UPGRADE = """
import os, signal, sys
import sqlalchemy as sa
import nbstore
from nbstore.storage.revisions import HEAD

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die_once_every_revision_has_run(connection, cursor, statement, *_):
    if statement.startswith("UPDATE nb_alembic_version") and f"='{HEAD}'" in statement:
        os.kill(os.getpid(), signal.SIGKILL)

nbstore.connect(sys.argv[1]).upgrade()
"""


def test_a_killed_upgrade_leaves_the_old_database_whole(old_db, backend, cli):
    before = everything_in(old_db)
    killed = subprocess.run([sys.executable, "-c", KILLED_UPGRADE, os.fspath(old_db)])
    assert killed.returncode == -signal.SIGKILL
    assert everything_in(old_db) == before
    if backend == "sqlite":
        with closing(sqlite3.connect(old_db)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    cli("db", "upgrade")
    check_counts_and_answers(old_db)


def test_an_old_file_gets_back_the_ids_that_it_shared(current_db, cli):
    """The old ledger knew only the last file to give an id."""
    assert "tickets.csv" in cli("forget", "overlapping-tickets.csv", "--model=overlap").err
    assert cli("ingest", "tickets.csv", "--model=overlap").out.startswith("2 records added, 3 sk")
    assert cli("forget", "tickets.csv", "--model=overlap").out == "5 records forgotten.\n"


def test_an_old_file_that_is_read_again_keeps_the_ids_that_it_shares(current_db, cli):
    cli("ingest", "tickets.csv", "--model=overlap")
    assert cli("forget", "overlapping-tickets.csv", "--model=overlap").out.startswith("1 record ")


def test_an_old_file_is_read_again_to_be_compared_with_new_ones(current_db, cli, inputs):
    lines = (inputs / "messages.csv").read_text().splitlines(keepends=True)
    (inputs / "shorter.csv").write_text("".join(lines[:-3]))
    (inputs / "later.csv").write_text("".join(lines[:1] + lines[6:]))
    (inputs / "messages.csv").rename(inputs / "away")
    assert "ingest that file again" in cli("ingest", "shorter.csv", "--model=plain", code=1).err
    (inputs / "away").rename(inputs / "messages.csv")
    assert "long run" in cli("ingest", "later.csv", "--model=plain", code=1).err
    assert cli("ingest", "shorter.csv", "--model=plain").out.startswith("0 records")
    assert cli("forget", "messages.csv", "--model=plain").out == "3 records forgotten.\n"
