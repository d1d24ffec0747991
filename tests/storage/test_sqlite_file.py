"""A SQLite file that comes, goes and is named in various ways."""

import shutil
import sqlite3
import subprocess
from contextlib import closing, nullcontext
from pathlib import PureWindowsPath

import pytest

import nbstore
from nbstore.errors import BelowZeroError, InputError, NotFoundError, StorageError
from nbstore.storage.sqlite import add_mathematics
from nbstore.storage.sqlite_file import file_uri
from sharing import RED_BLUE, Worker, engine_for, records
from support import dump, finish, messages, start

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

GREEN = [("green", "c")]


def teach(db, lessons):
    with nbstore.connect(db) as store:
        store.classifier().ingest(lessons)


def is_sound(db):
    with closing(sqlite3.connect(db)) as connection, nbstore.connect(db) as store:
        checks = connection.execute("PRAGMA integrity_check").fetchall()
        return checks == [("ok",)] and store.classifier().verify() == []


@pytest.mark.parametrize("first_to_look", ["the service", "a command"])
@pytest.mark.parametrize("way", ["rm a.db", "rm a.db*", "mv new.db a.db"])
def test_the_file_is_replaced_under_a_service(tmp_path, way, first_to_look):
    db = tmp_path / "a.db"

    def serve():
        model = nbstore.connect(db).classifier()
        model.ingest(RED_BLUE)  # these stay in the log
        yield model.classify("red").label
        yield model.classify("red").label
        yield model.ingest(GREEN).added

    with Worker(serve) as service:
        assert service.step() == "a"
        lessons = [("red", "new"), *messages(300, labels=["other"])]
        if way.startswith("mv"):
            teach(tmp_path / "new.db", lessons)
            (tmp_path / "new.db").replace(db)
        else:
            for path in tmp_path.glob(way.removeprefix("rm ")):
                path.unlink()
            teach(db, lessons)
        if first_to_look == "a command":
            teach(db, [("pink", "d")])
        assert service.step() == "new"
        assert service.step() == 1
        if first_to_look == "the service":
            teach(db, [("pink", "d")])
        assert records(db) == {"new": 1, "other": 300, "c": 1, "d": 1}
    assert is_sound(db)


@pytest.mark.parametrize("then", ["asks", "closes"])
def test_a_file_that_is_moved_away_keeps_its_lessons(tmp_path, then):
    teach(tmp_path / "new.db", GREEN)
    with nbstore.connect(tmp_path / "a.db") as store:
        store.classifier().ingest(RED_BLUE)
        (tmp_path / "a.db").rename(tmp_path / "old.db")
        (tmp_path / "new.db").rename(tmp_path / "a.db")
        if then == "asks":
            assert store.classifier().classify("green").probabilities == {"c": 1}
    assert records(tmp_path / "old.db") == {"a": 1, "b": 1}
    assert records(tmp_path / "a.db") == {"c": 1}


def test_a_deleted_file_gives_no_old_answers(tmp_path):
    with nbstore.connect(tmp_path / "a.db") as store:
        model = store.classifier()
        model.ingest(RED_BLUE)
        model.classify("red")
        with pytest.raises(StorageError, match="during the write"), store._database.write():
            (tmp_path / "a.db").unlink()
        with pytest.raises(NotFoundError):
            model.classify("red")
        model.ingest(GREEN)
        assert records(tmp_path / "a.db") == {"c": 1}


def test_an_engines_file_is_replaced(tmp_path):
    teach(tmp_path / "new.db", GREEN)
    engine = engine_for(tmp_path / "a.db")
    model = nbstore.connect(engine).classifier()
    model.ingest(RED_BLUE)
    (tmp_path / "new.db").replace(tmp_path / "a.db")
    with pytest.raises(StorageError, match="replaced"):
        model.ingest(GREEN)
    engine.dispose()


def test_a_folder_copied_after_a_crash_keeps_what_its_log_holds(tmp_path):
    (tmp_path / "live").mkdir()

    def serve():
        store = nbstore.connect(tmp_path / "live/a.db")
        yield store.classifier().ingest(RED_BLUE).added

    with Worker(serve) as service:
        service.step()
    shutil.copytree(tmp_path / "live", tmp_path / "copy")
    shutil.copyfile(tmp_path / "copy/a.db", tmp_path / "restored.db")
    (tmp_path / "restored.db").replace(tmp_path / "live/a.db")
    assert records(tmp_path / "copy/a.db") == records(tmp_path / "live/a.db") == {"a": 1, "b": 1}


def test_a_link_is_followed_wherever_it_leads_now(tmp_path):
    teach(tmp_path / "1.db", RED_BLUE)
    teach(tmp_path / "2.db", [("red", "new")])
    link = tmp_path / "current.db"
    link.symlink_to("1.db")
    with nbstore.connect(link) as store:
        store.classifier().ingest(GREEN)
        link.unlink()
        link.symlink_to("2.db")
        assert store.classifier().classify("red").probabilities == {"new": 1}
    assert records(tmp_path / "1.db") == {"a": 1, "b": 1, "c": 1}


def test_a_first_write_that_is_refused_leaves_no_file(tmp_path):
    def refused(db):
        with pytest.raises(nbstore.Error, match="differ only in case"):
            teach(db, [("win", "spam"), ("prize", "Spam")])

    refused(tmp_path / "a.db")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "theirs.db").touch()
    refused(tmp_path / "theirs.db")
    assert (tmp_path / "theirs.db").exists()


def test_a_new_file_stays_if_someone_else_has_opened_it(tmp_path):
    def write_and_fail(store):
        with store._database.write():
            others.append(sqlite3.connect(tmp_path / "a.db"))
            others[0].execute("SELECT * FROM sqlite_master")
            raise BelowZeroError

    others = []
    with nbstore.connect(tmp_path / "a.db") as store, pytest.raises(BelowZeroError):
        write_and_fail(store)
    others[0].close()
    assert (tmp_path / "a.db").exists()


@pytest.mark.parametrize("prefix", ["", "file:"])
def test_a_urls_options(tmp_path, prefix):
    url = f"sqlite:///{prefix}{tmp_path}/a.db?uri=true&timeout=3&mode="
    for mode in ("ro", "rw"):
        with pytest.raises(StorageError):
            teach(url + mode, RED_BLUE)
    assert list(tmp_path.iterdir()) == []
    teach(url + "rwc", RED_BLUE)
    teach(url + "rw", GREEN)
    with pytest.raises(StorageError, match="read-only"):
        teach(url + "ro", GREEN)
    teach(url + "memory", GREEN)
    assert records(url + "ro") == {"a": 1, "b": 1, "c": 1}


def test_odd_paths(tmp_path):
    teach(tmp_path / "a b?c#d%41é.db", RED_BLUE)
    assert records(tmp_path / "a b?c#d%41é.db") == {"a": 1, "b": 1}
    with pytest.raises(StorageError, match="is a folder"):
        teach(tmp_path, RED_BLUE)
    # SQLite refuses a URI whose authority is not empty.
    assert file_uri(PureWindowsPath(r"C:\a b.db"), {"mode": "rw"}) == "file:///C:/a%20b.db?mode=rw"
    assert file_uri(PureWindowsPath(r"\\host\share\a.db"), {}) == "file:////host/share/a.db?"


def test_commits_are_synced_all_the_way(tmp_path):
    with nbstore.connect(tmp_path / "a.db") as store, store._database.write() as tx:
        settings = [tx.rows(f"PRAGMA {name}") for name in ("synchronous", "fullfsync")]
        assert settings == [[(2,)], [(1,)]]
        assert tx.rows("PRAGMA journal_mode") == [("wal",)]


def test_a_half_read_stream_does_not_pin_its_snapshot(tmp_path):
    teach(tmp_path / "a.db", RED_BLUE)
    with nbstore.connect(tmp_path / "a.db") as store:
        with store._database.read() as tx:
            rows = tx.stream("SELECT * FROM nb_counts")
            next(rows)
        teach(tmp_path / "a.db", GREEN)
        assert store.classifier().classify("green").label == "c"


def test_the_stand_ins_for_sqlites_optional_mathematics(monkeypatch):
    monkeypatch.setattr("nbstore.storage.sqlite.has_mathematics", lambda: False)
    with closing(sqlite3.connect(":memory:")) as connection:
        add_mathematics(connection)
        found = connection.execute("SELECT ln(2), sqrt(2), exp(2), power(2, 0.3), ln(NULL)")
        assert found.fetchone() == pytest.approx((0.693147, 1.414214, 7.389056, 1.231144, None))
        with pytest.raises(sqlite3.OperationalError, match="user-defined"):  # SQLite's gives NULL
            connection.execute("SELECT sqrt(-1)")


@pytest.mark.parametrize("through", ["its path", "an engine"])
def test_ingesting_the_folder_of_a_database_loses_no_write(tmp_path, through):
    db, engine = tmp_path / "nbstore.db", engine_for(tmp_path / "nbstore.db")
    (tmp_path / "first.csv").write_text("text,label\nred,a\nblue,b\n")
    with nbstore.connect(db if through == "its path" else engine) as store:
        model = store.classifier()
        model.ingest(GREEN)
        (tmp_path / "link.csv").symlink_to(db)
        (tmp_path / "other name.csv").hardlink_to(f"{db}-shm")
        assert model.ingest_files(tmp_path).added == 2
        store.lexicon().ingest_files(tmp_path)
        for name in ("nbstore.db", "nbstore.db-shm", "link.csv", "other name.csv"):
            for read in (model.ingest_files, store.lexicon().ingest_files, model.evaluate_files):
                with pytest.raises(InputError, match="has open"):
                    read(tmp_path / name)
        for _ in range(2):
            other = start("ingest", "-", "--db", db, stdin=subprocess.PIPE)
            other.communicate("text,label\npink,d\n")
            model.ingest(GREEN)
        assert finish(start("dump", "--counts-only", "--model=default", "--db", db)) == dump(
            db, classifier="default"
        )
    engine.dispose()
    assert records(db) == {"a": 1, "b": 1, "c": 3, "d": 2}
    assert is_sound(db)


@pytest.mark.parametrize("key", ["", "PRIMARY KEY", "UNIQUE"])
def test_compaction_never_renumbers_the_applications_rows(tmp_path, key):
    with closing(sqlite3.connect(tmp_path / "a.db")) as application:
        application.executescript(f"""
            CREATE TABLE people (name text {key});
            INSERT INTO people VALUES ('gone'), ('alice'), ('bob');
            DELETE FROM people WHERE name = 'gone';
            CREATE VIRTUAL TABLE search USING fts5(name, content=people);
            INSERT INTO search (search) VALUES ('rebuild');""")
        teach(tmp_path / "a.db", RED_BLUE)
        refusal = pytest.raises(StorageError, match="renumber the rows of its table 'people'")
        with nbstore.connect(tmp_path / "a.db") as store, nullcontext() if key else refusal:
            store.compact()
        assert application.execute("SELECT name FROM search('alice')").fetchall() == [("alice",)]


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"needs 3\.35"):
        teach(tmp_path / "a.db", RED_BLUE)
