"""An application changes its tables while a model follows them."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import nbstore
from nbstore import Columns, Table
from nbstore.errors import BusyError, ConflictError
from servers import wait_until
from sharing import records
from support import dump

on_postgresql = pytest.mark.parametrize("backend", ["postgresql"], indirect=True)

MIGRATIONS = {
    "reload": "CREATE TEMP TABLE kept AS SELECT * FROM tickets; TRUNCATE tickets;"
    " INSERT INTO tickets SELECT * FROM kept",
    "new type": "ALTER TABLE tickets ALTER id TYPE bigint",
    "swap": "CREATE TABLE next (LIKE tickets INCLUDING ALL); INSERT INTO next TABLE tickets;"
    " DROP TABLE tickets; ALTER TABLE next RENAME TO tickets",
}
SOURCES = {
    "table": Table("tickets"),
    "view": Table("seen", id="id"),
    "function": Table("all", sql="SELECT * FROM all_tickets()", id="id"),
}


def during(db, migration, work):
    """Start some work while a migration is open, and commit that once the work waits for it."""
    with ThreadPoolExecutor(1) as thread, psycopg.connect(db) as migrating:
        migrating.execute(migration)
        migrating.execute("UPDATE tickets SET label = 'sales' WHERE id = 4")
        result = thread.submit(work)
        waiting = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        wait_until(lambda: result.done() or migrating.execute(waiting).fetchall())
    return result.result()


@on_postgresql
@pytest.mark.parametrize(
    ("source", "migration"),
    [*(("table", each) for each in MIGRATIONS), ("view", "reload"), ("function", "new type")],
)
def test_a_sync_during_a_migration_reads_what_it_committed(db, app, store, source, migration):
    if source == "view":
        app.run("CREATE VIEW seen AS SELECT * FROM tickets")
    if source == "function":  # which locks the table only as it runs
        app.run(
            "CREATE FUNCTION all_tickets() RETURNS TABLE (id bigint, text text, label text) STABLE"
            " AS 'BEGIN RETURN QUERY SELECT t.id::bigint, t.text, t.label FROM tickets t; END'"
            " LANGUAGE plpgsql"
        )
    model = store.classifier()
    model.ingest(SOURCES[source])
    report = during(db, MIGRATIONS[migration], lambda: model.ingest(SOURCES[source]))
    assert (report.added, report.forgotten) == (1, 0)
    assert records(db) == {"billing": 2, "tech": 1, "sales": 1}


@on_postgresql
@pytest.mark.parametrize("level", [None, "READ COMMITTED", "REPEATABLE READ"])
def test_results_are_not_emptied_by_a_migration(db, app, store, level):
    store.classifier().ingest(Table("tickets"))
    store.classifier().classify_into(Table("tickets"), "results")

    def classify():
        if not level:
            return store.classifier().classify_into(Table("tickets"), "results")
        with app.engine.execution_options(isolation_level=level).begin() as connection:
            model = nbstore.connect(connection).classifier()
            return model.classify_into(Table("tickets"), "results")

    if level == "REPEATABLE READ":
        with pytest.raises(BusyError, match="new transaction"):
            during(db, MIGRATIONS["reload"], classify)
    else:
        assert during(db, MIGRATIONS["reload"], classify) == 4
    assert app.run("SELECT count(*) FROM results") == [(4,)]


def test_a_renamed_column_does_not_lose_its_counts(db, app, cli):
    app.run("ALTER TABLE tickets ADD subject text", "UPDATE tickets SET subject = 'urgent'")
    cli("ingest", "--table=tickets", "--text=text", "--text=subject")
    before = dump(db)
    app.run("ALTER TABLE tickets DROP day")  # which was never learned
    cli("ingest", "--table=tickets")
    app.run("ALTER TABLE tickets RENAME subject TO title")
    assert "no longer has the column 'subject'" in cli("ingest", "--table=tickets", code=1).err
    cli("ingest", "--table=tickets", "--sql=SELECT id, text, label, title AS subject FROM tickets")
    assert dump(db) == before

    cli("ingest", "--table=tickets", "--text=title", "--if-changed=replace")
    cli("ingest", "--table=tickets")
    assert dump(db).count('"title"') == before.count('"subject"')


def test_only_a_tables_own_columns_are_missed(app, store):
    app.run(
        "CREATE TABLE chats (id integer PRIMARY KEY, text text, label text, more json)",
        """INSERT INTO chats VALUES (9, 'hello', 'sales', '{"plan": "free"}')""",
    )
    model = store.classifier()
    model.ingest(Table("chats"), columns=Columns.stated(text="text", category="more.plan"))
    assert [model.ingest(Table(name)).added for name in ("tickets", "chats") * 2] == [3, 0, 0, 0]
    app.run("ALTER TABLE chats DROP more")
    with pytest.raises(ConflictError, match="'more'"):
        model.ingest(Table("chats"))
