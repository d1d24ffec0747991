"""What each release stored is upgraded whole, and goes on working. See make.py."""

import gzip
import hashlib
import json
import os
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

import nbstore
from nbstore.storage.revisions import HEAD
from releases.make import HERE, TEXTBOOK, WORKING_FOLDER, copy_inputs, model_of, run_sql
from sharing import engine_for, readable_by, records
from support import ROOT, counts, dump

REVISIONS = {1: "0001", 2: "0005"}
PATH_COLUMNS = {
    1: ["nb_files.path", "nb_records.origin"],
    2: ["nb_sources.path", "nb_sources.target", "nb_records.path", "nb_earlier_records.path"],
}

only_format_1 = pytest.mark.parametrize("number", [1], ids=["format-1"])
since_format_2 = pytest.mark.parametrize("number", [2], ids=["format-2"])


@pytest.fixture(params=REVISIONS, ids="format-{}".format)
def number(request):
    return request.param


def saved(number, name):
    return gzip.decompress((HERE / f"format-{number}/{name}.gz").read_bytes())


@pytest.fixture
def expected(number):
    return json.loads(saved(number, "expected.json"))


@pytest.fixture
def inputs(number, tmp_path):
    """The input files, in the folder where `cli` runs."""
    copy_inputs(number, tmp_path)
    return tmp_path.resolve()


@pytest.fixture
def old_db(number, db, backend, inputs):
    """The saved database, as if it had been filled from this test's copy of the files."""
    if backend == "sqlite":
        Path(db).write_bytes(saved(number, "sqlite.db"))
    else:
        with psycopg.connect(db) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            connection.execute(saved(number, "postgresql.sql"))
    with engine_for(db, poolclass=sa.NullPool).begin() as connection:
        for table, column in (each.split(".") for each in PATH_COLUMNS[number]):
            moved = f"UPDATE {table} SET {column} = replace({column}, :old, :new)"
            connection.execute(sa.text(moved), {"old": str(WORKING_FOLDER), "new": str(inputs)})
        if number == 1:  # it knew a file by its inode alone
            for path in connection.scalars(sa.text("SELECT path FROM nb_files")).all():
                copied = sa.text("UPDATE nb_files SET inode = :inode WHERE path = :path")
                inode = "{0.st_dev}:{0.st_ino}".format(Path(path).stat())
                connection.execute(copied, {"inode": inode, "path": path})
    return db


def moved_dump(number, inputs):
    """The saved dump, likewise."""
    text = saved(number, "dump.jsonl").decode().replace(str(WORKING_FOLDER), str(inputs))
    lines = text.splitlines()[:-1]
    digest = hashlib.sha256("".join(lines).encode()).hexdigest()
    return "".join(f"{line}\n" for line in [*lines, json.dumps({"sha256": digest})])


@pytest.fixture(params=["upgraded", "loaded"])
def current_db(request, number, db, cli, inputs):
    """The saved models in today's schema, by way of the database or of the dump."""
    if request.param == "upgraded":
        request.getfixturevalue("old_db")
        if REVISIONS[number] != HEAD:
            assert "db upgrade" in cli("models", code=1).err
        cli("db", "upgrade")
    else:
        cli("load", stdin=moved_dump(number, inputs))
        if number >= 2:
            run_sql(db, (inputs / "application.sql").read_text())
    return db


def check_counts_and_answers(db, expected):
    """The default method may improve, so only a textbook one must give the same probabilities."""
    assert counts(db) == expected["counts"]
    with nbstore.connect(db) as store:
        for name, query, probabilities in expected["answers"]:
            answer = store.classifier(name).classify(query, threshold=0)
            assert answer.label == max(probabilities, key=probabilities.get), (name, query)
            if name in ("plain", "tuned"):
                assert answer.probabilities == pytest.approx(probabilities)
        for name, query, probabilities in expected.get("textbook", ()):
            answer = store.classifier(name).classify(query, **TEXTBOOK)
            assert answer.probabilities == pytest.approx(probabilities), (name, query)
        lexicon = store.lexicon()
        assert lexicon.correct("we recieve teh parcl, nbstore") == "we receive the parcel, nbstore"
        assert {len(model.verify()) for model in store.models()} == {0}


def test_the_models_are_the_same_and_still_count_once(current_db, expected, cli):
    check_counts_and_answers(current_db, expected)
    for command in expected["ingestions"]:
        reports = cli(*shlex.split(command), "--format=jsonl").rows
        assert {(each["added"], each["replaced"]) for each in reports} == {(0, 0)}, command
    assert counts(current_db) == expected["counts"]

    for command, left in expected["forgettings"]:
        cli(*shlex.split(command))
        assert counts(current_db, **model_of(command)) == left, command
    cli("forget", "overlapping-tickets.csv", "tickets.csv", "--model=overlap")
    assert counts(current_db, classifier="overlap") == []
    cli("db", "verify")


@since_format_2
def test_settings_and_sources_are_kept(current_db, number, expected, inputs):
    def settings(text):
        models = [json.loads(line)["model"] for line in text.split("\n") if '{"model"' in line]
        return {(each["kind"], each["name"]): each["settings"] for each in models}

    now = settings(dump(current_db, counts_only=False))
    for model, before in settings(saved(number, "dump.jsonl").decode()).items():
        assert {name: now[model].get(name) for name in before} == before
    with nbstore.connect(current_db) as store:
        files = json.dumps([model.files() for model in store.models()])
    assert json.loads(files.replace(str(inputs), str(WORKING_FOLDER))) == expected["files"]


@since_format_2
def test_tables_are_still_followed_and_beginnings_still_shared(current_db, cli, inputs):
    run_sql(
        current_db,
        "DELETE FROM issues WHERE id = 1; UPDATE issues SET team = 'sales' WHERE id = 5;"
        " INSERT INTO chats VALUES (3, 'a discount?', 'sales'); DELETE FROM notes WHERE shop < 'o'",
    )
    for table, model in (("issues", "desk"), ("chats", "desk"), ("notes", "notes")):
        cli("ingest", "--table", table, "--model", model)
    # The row with id 4 is still relabelled, and the ids of the chats still have their prefix.
    assert records(current_db, classifier="desk") == {"billing": 3, "sales": 2, "support": 2}
    assert records(current_db, classifier="notes") == {"support": 1}
    assert "4 rows" in "".join(
        cli("classify", "--table=issues", "--into=routing", "--model=desk")[1:]
    )

    before = records(current_db, classifier="shared")
    assert before.pop("ne") == 1  # the line that was half written
    with (inputs / "unfinished.csv").open("a") as file:
        file.write("w\n")
    (inputs / "longer.csv").write_text((inputs / "branch.csv").read_text() + "one more,new\n")
    cli("ingest", "unfinished.csv", "longer.csv", "--model=shared")
    assert records(current_db, classifier="shared") == before | {"new": 2}

    (inputs / "today.csv").write_text("sky,wind,degrees,humidity,label\nrain,calm,7,50,new\n")
    cli("ingest", "today.csv", "--model=weather")
    new = [line for line in counts(current_db, classifier="weather") if line[2] == "new"]
    assert [line[1] for line in new if line[0] == "features"].count(" pairs") == 6
    cli("db", "verify")


def test_the_models_go_on_learning(current_db, cli, inputs):
    before = records(current_db, classifier="messages")
    with (inputs / "log.csv").open("a") as log:
        log.write("one more offer,spam\n")
    cli("ingest", "log.csv", "--model=messages")
    by_the_alias = {"junk": before["junk"] + 1}
    assert records(current_db, classifier="messages") == before | by_the_alias

    with (inputs / "tickets.csv").open("r+") as tickets:
        header, *rows = tickets.readlines()
        tickets.seek(0)
        tickets.writelines([header, *reversed(rows), "10,the invoice is missing,billing\n"])
    cli("ingest", "tickets.csv", "--model=tickets")
    # Ticket 4 is still relabelled.
    assert records(current_db, classifier="tickets") == {"account": 2, "billing": 4, "bug": 3}

    (inputs / "mail/spam").mkdir()
    (inputs / "mail/ham/2.eml").rename(inputs / "mail/spam/2.eml")
    cli("ingest", "mail", "--model=mail")
    assert records(current_db, classifier="mail") == {"ham": 1, "spam": 3}

    (inputs / "reviews/bad/1.txt").write_text("A dull story, and far too long. I left.\n")
    cli("ingest", "reviews", "--model=reviews")
    assert records(current_db, classifier="reviews") == {"bad": 1, "good": 2}

    (inputs / "more-flats.csv").write_text(
        "notes,district,area,rooms,sold,label\na loft,centre,80,2,1,dear\n"
    )
    cli("ingest", "more-flats.csv", "--model=flats")
    assert records(current_db, classifier="flats") == {"cheap": 5, "dear": 6}
    cli("db", "verify")


def test_the_dump_loads_as_it_was_saved(number, expected, cli, db):
    cli("load", HERE / f"format-{number}/dump.jsonl.gz")
    assert counts(db) == expected["counts"]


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


@pytest.mark.parametrize("number", [each for each in REVISIONS if REVISIONS[each] != HEAD])
def test_a_killed_upgrade_leaves_the_old_database_whole(old_db, expected, backend, cli):
    before = everything_in(old_db)
    killed = subprocess.run([sys.executable, "-c", KILLED_UPGRADE, os.fspath(old_db)])
    assert killed.returncode == -signal.SIGKILL
    assert everything_in(old_db) == before
    if backend == "sqlite":
        with closing(sqlite3.connect(old_db)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    cli("db", "upgrade")
    check_counts_and_answers(old_db, expected)


@only_format_1
def test_an_old_file_gets_back_the_ids_that_it_shared(current_db, cli):
    """The old ledger knew only the last file to give an id."""
    assert "tickets.csv" in cli("forget", "overlapping-tickets.csv", "--model=overlap").err
    assert cli("ingest", "tickets.csv", "--model=overlap").out.startswith("2 records added, 3 sk")
    assert cli("forget", "tickets.csv", "--model=overlap").out == "5 records forgotten.\n"


@only_format_1
def test_an_old_file_that_is_read_again_keeps_the_ids_that_it_shares(current_db, cli):
    cli("ingest", "tickets.csv", "--model=overlap")
    assert cli("forget", "overlapping-tickets.csv", "--model=overlap").out.startswith("1 record ")


@only_format_1
def test_an_old_file_is_read_again_to_be_compared_with_new_ones(current_db, cli, inputs):
    lines = (inputs / "messages.csv").read_text().splitlines(keepends=True)
    (inputs / "shorter.csv").write_text("".join(lines[:-3]))
    (inputs / "later.csv").write_text("".join(lines[:1] + lines[6:]))
    (inputs / "messages.csv").rename(inputs / "away")
    assert "ingest that file again" in cli("ingest", "shorter.csv", "--model=plain", code=1).err
    (inputs / "away").rename(inputs / "messages.csv")
    assert "than chance" in cli("ingest", "later.csv", "--model=plain", code=1).err
    assert cli("ingest", "shorter.csv", "--model=plain").out.startswith("0 records")
    assert cli("forget", "messages.csv", "--model=plain").out == "3 records forgotten.\n"


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_an_upgrade_keeps_each_roles_rights_and_hides_the_words(old_db, backend, cli):
    app, clerk = (f"{name}_{uuid.uuid4().hex}" for name in ("app", "clerk"))
    [grants] = re.findall(r"```sql\n(GRANT.*?)```", (ROOT / "docs/databases.md").read_text(), re.S)
    with psycopg.connect(old_db) as administrator:
        administrator.execute(f"CREATE ROLE {app} LOGIN; CREATE ROLE {clerk}")
        administrator.execute(grants.replace("nbstore", "public").replace("app", app))
        administrator.execute(f"GRANT SELECT ON nb_models, nb_class_counts TO {clerk}")
        administrator.execute("CREATE TABLE nb_notes (id integer)")
        administrator.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC")
        administrator.execute("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC")
    cli("db", "upgrade")
    as_app = old_db.replace("postgres@", f"{app}@")
    cli("ingest", "tickets.csv", "--id-column=id", "--model=new", "--db", as_app)
    cli("drop", "--model=tickets", "--db", as_app)  # which writes to every table
    ours = {name for name in readable_by(old_db, clerk) if name.startswith("nb_")}
    assert ours == {"nb_models", "nb_class_counts", "nb_notes"}


@since_format_2
def test_overlaps_with_an_old_file_are_found_though_it_is_gone(current_db, cli, inputs):
    header, *rows = (inputs / "weather.csv").read_text().splitlines(keepends=True)
    (inputs / "weather.csv").unlink()
    (inputs / "sorted.csv").write_text("".join([header, *sorted(rows)]))
    (inputs / "narrow.csv").write_text("".join(row.partition(",")[2] for row in [header, *rows]))
    for name in ("sorted.csv", "narrow.csv"):
        assert "weather.csv than chance" in cli("ingest", name, "--model=weather", code=1).err
