"""A model follows a table: after a sync, its counts are those of a fresh ingestion."""

import itertools
import os
import random
import signal
import uuid

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

import nbstore
from nbstore import Columns, Example, Pace, Table
from nbstore.classification.features import RecordCounter
from nbstore.errors import ConflictError, InputError, NotFoundError
from nbstore.storage.connections import Connections
from nbstore.tables.source import TableSource
from sharing import FORK, records
from support import counts, dump, messages

TICKETS = Table("tickets")
SMALL = Pace(batch_size=7, jobs=1)
SINCE = "SELECT * FROM tickets WHERE day >= '{}'"
FRESH = (f"fresh {number}" for number in itertools.count())


def assert_learned(db, rows):
    """The default model has exactly these (text, label) pairs, given to another from Python."""
    with nbstore.connect(db) as store:
        store.classifier(name := next(FRESH)).ingest(rows)
        assert store.classifier().verify() == []
    assert dump(db, classifier="default") == dump(db, classifier=name)


def assert_follows(db, app):
    assert_learned(db, app.run("SELECT text, label FROM tickets"))


def sync_in_a_process(db, die_at=None):
    """It is killed just before (even) or after (odd) one of its commits."""

    def work():
        moments, commit = itertools.count(), Connections.commit

        def dying(self, tx):
            for step in (lambda: commit(self, tx), lambda: None):
                if next(moments) == die_at:
                    os.kill(os.getpid(), signal.SIGKILL)
                step()

        Connections.commit = dying
        nbstore.connect(db).classifier().ingest(TICKETS, pace=SMALL)

    process = FORK.Process(target=work)
    process.start()
    return process


@pytest.mark.parametrize("seed", range(2))
def test_any_history_with_kills_and_syncs_at_once_ends_as_a_fresh_ingestion(db, app, store, seed):
    chance, texts = random.Random(seed), messages(10_000, seed)

    def change():
        statements = []
        for id in chance.choices(range(40), k=15):
            text, label = next(texts)
            insert = (
                f"INSERT INTO tickets VALUES ({id}, '{text}', '{label}') ON CONFLICT DO NOTHING"
            )
            others = [
                f"UPDATE tickets SET text = '{text}' WHERE id = {id}",
                f"UPDATE tickets SET label = '{label}' WHERE id = {id}",
                f"UPDATE tickets SET label = NULL WHERE id = {id}",
                f"UPDATE tickets SET text = NULL WHERE id = {id}",
                f"DELETE FROM tickets WHERE id = {id}",
            ]
            statements.append(chance.choice([insert] * 4 + others))
        app.run(*statements)
        app.engine.dispose()  # no connection may cross a fork

    app.run("ALTER TABLE tickets DROP COLUMN day")
    store.classifier().ingest(TICKETS)
    ends = []
    for _ in range(4):
        change()
        syncs = [sync_in_a_process(db, chance.choice([None, *range(6)]))]
        change()
        syncs += [sync_in_a_process(db, chance.choice([None, *range(6)])) for _ in range(2)]
        for process in syncs:
            process.join()
        ends += [process.exitcode for process in syncs]
        if chance.random() < 0.5:
            change()
        store.classifier().ingest(TICKETS, pace=SMALL)
        assert_follows(db, app)
    assert set(ends) == {0, -signal.SIGKILL}


def test_a_slow_sync_does_not_undo_a_later_one(db, app, store, monkeypatch):
    take_snapshot = TableSource.take_snapshot

    def overtaken(source):
        take_snapshot(source)
        monkeypatch.undo()
        app.run("DELETE FROM tickets WHERE id = 1")
        store.classifier().ingest(TICKETS)

    monkeypatch.setattr(TableSource, "take_snapshot", overtaken)
    store.classifier().ingest(TICKETS)
    assert app.run("SELECT count(*) FROM tickets") == [(3,)]  # it was overtaken
    assert_follows(db, app)


def test_only_changed_texts_are_extracted(db, app, store, monkeypatch):
    model = store.classifier()
    assert model.ingest(TICKETS).added == 3
    extracted, real = [], RecordCounter.summarise
    spy = lambda self, given: extracted.extend(r.id for r in given) or real(self, given)  # noqa: E731
    monkeypatch.setattr(RecordCounter, "summarise", spy)
    assert model.ingest(TICKETS).skipped == 4
    app.run(
        "UPDATE tickets SET label = 'tech' WHERE id IN (1, 4)",
        "UPDATE tickets SET day = NULL",
        "UPDATE tickets SET label = NULL WHERE id = 3",
    )
    report = model.ingest(TICKETS)
    assert (report.added, report.replaced, report.forgotten, extracted) == (1, 1, 1, ["4"])
    assert_follows(db, app)


def test_a_read_that_fails_midway_forgets_nothing(db, app, store, backend):
    app.run("INSERT INTO tickets SELECT id + 4, text, label, day FROM tickets")
    fault = "abs(-9223372036854775807 - id / 8)"  # too large, in the last row alone
    model = store.classifier()
    model.ingest(Table("all", sql="SELECT * FROM tickets", id="id"))
    before = dump(db, counts_only=False)
    with pytest.raises(InputError, match=r"overflow|out of range"):
        model.ingest(Table("all", sql=f"SELECT *, {fault} AS n FROM tickets WHERE id > 1", id="id"))
    assert dump(db, counts_only=False) == before


def test_a_bad_row_is_named_by_its_id_and_nothing_is_forgotten(db, app, store):
    app.run("ALTER TABLE tickets ADD COLUMN cost text")
    model, columns = store.classifier(), Columns.stated(number="cost")
    model.ingest(TICKETS, columns=columns)
    app.run("DELETE FROM tickets WHERE id = 1", "UPDATE tickets SET cost = 'dear' WHERE id = 3")
    with pytest.raises(InputError, match="tickets, id 3, column 'cost': 'dear' is not a number"):
        model.ingest(TICKETS, pace=Pace(batch_size=1))
    assert model.describe()["records"] == 3


def test_a_named_query_is_one_source_whatever_its_date(db, app, store):
    model = store.classifier()
    for day in ("2025-01-01", "2025-02-15"):
        report = model.ingest(Table("recent", sql=SINCE.format(day), id="id"))
    assert (report.forgotten, model.files()) == (2, [{"path": "table recent", "records": 2}])
    assert_learned(db, [("refund my invoice", "billing")])


def test_another_text_of_an_unnamed_query_never_keeps_old_rows_unseen(db, app, cli):
    cli("ingest", "--sql", "SELECT * FROM tickets WHERE day < '2025-02-15'", "--id-column", "id")
    before, later = dump(db, counts_only=False), SINCE.format("2025-02-15")
    error = cli("ingest", "--sql", later, code=1).err
    assert "may be an earlier form of this query" in error
    assert dump(db, counts_only=False) == before
    cli("ingest", "--sql", later, "--if-changed", "replace")
    assert_learned(db, [("refund my invoice", "billing")])
    assert cli("forget", "--sql", f" {later};\n").out == "1 record forgotten.\n"


def test_tables_with_the_same_keys_are_kept_apart(db, app, store):
    app.run(
        "CREATE TABLE chats (number integer PRIMARY KEY, text text, label text)",
        "INSERT INTO chats VALUES (9, 'hello', 'sales')",
    )
    model, chats = store.classifier(), Table("chats")
    model.ingest(TICKETS)
    assert model.ingest(chats).notes == ["The model also follows table tickets."]
    app.run("INSERT INTO chats VALUES (1, 'a discount?', 'sales')")
    before = dump(db, counts_only=False)
    with pytest.raises(ConflictError, match="follows table tickets, which also has the id '1'"):
        model.ingest(chats)
    assert dump(db, counts_only=False) == before

    assert "start with 'chats:'" in model.ingest_files(chats, if_changed="add").notes[0]
    app.run("INSERT INTO chats VALUES (2, 'prices', 'sales')")
    assert [model.ingest(each).added for each in (TICKETS, chats)] == [0, 1]
    assert_learned(
        db, app.run("SELECT text, label FROM tickets UNION SELECT text, label FROM chats")
    )
    assert [each.id for each in model.classify_many(chats)] == ["chats:1", "chats:2", "chats:9"]
    model.relabel("chats:1", "tech")
    assert records(db, classifier="default") == {"billing": 2, "tech": 2, "sales": 2}
    assert model.forget(chats).forgotten == 3
    assert_follows(db, app)


def test_a_renamed_table_takes_the_place_of_the_old_one_with_its_corrections(db, app, store):
    model = store.classifier()
    model.ingest(TICKETS)
    model.relabel(2, "sales")
    app.run("DELETE FROM tickets WHERE id = 1", "ALTER TABLE tickets RENAME TO cases")
    with pytest.raises(ConflictError, match="if_changed='replace' if cases takes its place"):
        model.ingest(Table("cases"))
    assert model.ingest_files(Table("cases"), if_changed="replace").forgotten == 1
    assert model.files() == [{"path": "table cases", "records": 3}]
    assert_learned(db, [("login fails", "sales"), ("refund my invoice", "billing")])


def test_spellings_of_a_url_are_one_source_and_show_no_password(db, app, cli, backend, tmp_path):
    if backend == "sqlite":
        (tmp_path / "link.db").symlink_to(db)
        spellings = [db, f"sqlite:///{db}", "link.db", f"sqlite:///file:{db}?mode=ro&uri=true"]
    else:
        url = db.replace("postgres@", "postgres:secret@")
        spellings = [
            url,
            url.replace("secret", "secret2").replace("127.0.0.1", "localhost"),
            db.replace("postgresql:", "postgres:") + "?password=secret3&application_name=cron",
        ]
    for models in (db, "models.db"):
        for source in spellings:
            cli("ingest", "--table", "tickets", "--source", source, "--db", models)
        [about] = cli("info", "--format", "jsonl", "--db", models).rows
        assert (about["records"], len(about["files"])) == (3, 1)
        assert (" in " in about["files"][0]["path"]) == (models != db)
        assert "secret" not in dump(models, counts_only=False)
    assert "secret" not in repr(Table("tickets", source=spellings[0]))
    app.run("DROP TABLE tickets")
    assert (
        "it follows 'table tickets in "
        in cli("forget", "--table", "tickets", "--db", models, code=1).err
    )
    cli("forget", "--table", "Tickets", "--source", spellings[1], "--db", models)
    assert counts(models) == []


def test_another_database_is_only_read(db, app, tmp_path):
    with nbstore.connect(tmp_path / "models.db") as store:
        assert store.classifier().ingest(Table("tickets", source=app.engine)).added == 3
        with pytest.raises(NotFoundError, match="no database"):
            store.classifier().ingest(Table("tickets", source=tmp_path / "absent.db"))
    assert not (tmp_path / "absent.db").exists()
    assert sa.inspect(app.engine).get_table_names() == ["tickets"]


def test_an_id_column_is_remembered_for_its_table(db, app, store):
    app.run("CREATE TABLE chats (number int PRIMARY KEY, text text, label text)")
    model = store.classifier()
    model.ingest(Table("tickets", id="day"))
    model.ingest(Table("chats"))
    model.relabel("2025-01-01", "sales")
    app.run("DELETE FROM tickets WHERE id = 2")
    report = model.ingest(TICKETS)
    assert (report.added, report.forgotten, records(db)) == (0, 1, {"billing": 1, "sales": 1})


def test_a_relabel_after_a_lesson_outlasts_a_sync(db, app, store):
    model = store.classifier()
    model.ingest(TICKETS)
    model.ingest([Example("wrong invoice", "tech", id=1)])
    model.relabel(1, "sales")
    model.ingest(TICKETS)
    assert records(db) == {"billing": 1, "tech": 1, "sales": 1}


def test_a_relabel_holds_until_the_rows_label_changes(db, app, store):
    model = store.classifier()
    model.ingest(TICKETS)
    model.relabel(1, "sales")
    app.run("UPDATE tickets SET text = 'invoice' WHERE id = 1")
    model.ingest(TICKETS)
    assert records(db) == {"billing": 1, "tech": 1, "sales": 1}
    app.run("UPDATE tickets SET label = 'tech' WHERE id = 1")
    model.ingest(TICKETS)
    assert_follows(db, app)


@pytest.mark.parametrize("id", [1, 4], ids=["known", "new"])
@pytest.mark.parametrize("then", ["DELETE FROM tickets", "UPDATE tickets SET label = 'billing'"])
def test_a_lesson_in_a_transaction_counts_once_and_then_follows_its_row(db, app, store, id, then):
    store.classifier().ingest(TICKETS)
    with Session(app.engine) as session, session.begin():
        update = f"UPDATE tickets SET label = 'sales' WHERE id = {id} RETURNING text"
        text = session.scalar(sa.text(update))
        nbstore.connect(session).classifier().ingest([Example(text, "sales", id=id)])
    assert_follows(db, app)
    if id == 4:  # the table has to be seen to hold it
        assert store.classifier().ingest(TICKETS).added == 0
        assert_follows(db, app)
    app.run(f"{then} WHERE id = {id}")
    store.classifier().ingest(TICKETS)
    assert_follows(db, app)


@pytest.mark.parametrize("opened", [sa.Engine.connect, Session])
def test_a_sync_inside_a_transaction_sees_its_rows_and_is_rolled_back_with_it(db, app, opened):
    with opened(app.engine) as connection:
        model = nbstore.connect(connection).classifier()
        model.ingest(TICKETS)
        connection.commit()
        connection.execute(sa.text("UPDATE tickets SET label = 'tech' WHERE id = 4"))
        for query in ("COMMIT", "DELETE FROM tickets", "SELECT nothing FROM tickets"):
            with pytest.raises(InputError, match="cannot be run"):
                model.ingest(Table(sql=query))
        assert model.ingest(TICKETS, pace=Pace(batch_size=1)).added == 1
        assert model.classify_into(Table(sql="SELECT * FROM tickets"), "results") == 4
        connection.rollback()
    assert_learned(db, app.run("SELECT text, label FROM tickets WHERE id < 4"))
    assert app.run("SELECT label FROM tickets WHERE id = 4") == [(None,)]
    assert not sa.inspect(app.engine).has_table("results")


def test_a_query_leaves_the_callers_own_cursor_open(app):
    with app.engine.connect() as connection:
        model = nbstore.connect(connection).classifier()
        model.ingest(TICKETS)
        connection.commit()
        ids = connection.exec_driver_sql("SELECT id FROM tickets ORDER BY id").scalars()
        rows = (Table(sql=f"SELECT * FROM tickets WHERE id = {id}") for id in ids)
        assert [answer.id for each in rows for answer in model.classify_many(each)] == [*"1234"]


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_table_in_the_models_own_file_is_read_in_either_journal_mode(tmp_path, mode):
    engine, rows = sa.create_engine(f"sqlite:///{tmp_path}/app.db"), list(messages(3000))
    with engine.begin() as connection:
        connection.exec_driver_sql(f"PRAGMA journal_mode = {mode}")
        connection.exec_driver_sql("CREATE TABLE tickets (id integer PRIMARY KEY, text, label)")
        connection.exec_driver_sql("INSERT INTO tickets (text, label) VALUES (?, ?)", rows)
    with nbstore.connect(tmp_path / "app.db", timeout=1) as store:
        assert store.classifier().ingest(TICKETS, pace=Pace(batch_size=1000)).added == 3000
        assert store.classifier().classify_into(TICKETS, "results") == 3000
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == mode
    engine.dispose()
    assert_learned(tmp_path / "app.db", rows)


def test_a_lexicon_follows_a_table(db, app, cli, store):
    app.run("UPDATE tickets SET label = 'open' WHERE id = 4")
    arguments = "words", "ingest", "--table", "tickets", "--text", "text", "--text", "label"
    assert cli(*arguments).out.startswith("4 rows added")
    app.run(
        "DELETE FROM tickets WHERE id = 1",
        "UPDATE tickets SET text = NULL, label = NULL WHERE id = 2",
        "UPDATE tickets SET text = 'password lost' WHERE id = 4",
    )
    assert cli(*arguments).out == "0 rows added, 1 skipped, 2 replaced.\n"
    store.lexicon("fresh").ingest(["refund my invoice", "billing", "password lost", "open"])
    assert dump(db, lexicon="default") == dump(db, lexicon="fresh")

    assert store.lexicon().ingest(TICKETS).replaced == 2  # now only the column `text`
    store.lexicon("fresh").forget(["billing", "open"])
    assert dump(db, lexicon="default") == dump(db, lexicon="fresh")
    assert "no column 'body'" in cli(*arguments, "--text", "body", code=1).err
    assert "running text" in cli(*arguments[:4], "--counts", code=1).err
    assert cli("words", "forget", "--table", "tickets").out == "3 rows forgotten.\n"
    assert counts(db, lexicon="default") == []

    query = "SELECT text FROM tickets WHERE text IS NOT NULL"  # the word is its own id
    assert cli("words", "ingest", "--sql", query, "--id-column", "text").out.startswith("2 rows")
    assert store.lexicon().forget(Table(sql=query)).forgotten == 2


def test_a_uuid_in_sqlite_is_the_id_of_its_lesson_unless_format_2_followed_it(tmp_path):
    key, engine = uuid.uuid4(), sa.create_engine(f"sqlite:///{tmp_path}/app.db")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (id CHAR(32) PRIMARY KEY, text, label)")
        connection.exec_driver_sql("INSERT INTO notes VALUES (?, 'red', 'a')", (key.hex,))
        model = nbstore.connect(connection).classifier()
        model.ingest(Table("notes"))
        assert [answer.id for answer in model.classify_many(Table("notes"))] == [str(key)]
        model.classify_into(Table("notes"), "results")
        assert connection.exec_driver_sql("SELECT id FROM results").all() == [(key.hex,)]

        connection.exec_driver_sql("UPDATE nb_sources SET options = '{}', fingerprint = ''")
        connection.exec_driver_sql("UPDATE nb_records SET id = ?", (key.hex,))
        model.relabel(key.hex, "b")
        for _ in range(2):
            report = model.ingest(Table("notes"))
            assert (report.added, report.forgotten) == (0, 0)
        assert model.describe()["classes"] == {"b": 1}
    engine.dispose()
