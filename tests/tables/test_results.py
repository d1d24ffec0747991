"""`classify --into` makes one table, and touches no other."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import nbstore
from nbstore import Columns, Table
from nbstore.alembic import include_object
from nbstore.errors import ConflictError, InputError, SettingError, StorageError

TICKETS = Table("tickets")


@pytest.fixture
def model(app, store):
    store.classifier().ingest(TICKETS)
    return store.classifier()


def test_results_are_the_answers_and_a_rerun_keeps_a_view(app, model, cli):
    app.run("INSERT INTO tickets VALUES (5, 'zzz', NULL, NULL)")
    assert (
        cli("classify", "--table", "tickets", "--into", "results").out
        == "5 rows written to results.\n"
    )
    texts = app.run("SELECT id, text FROM tickets ORDER BY id")
    answers = [(id, model.classify(text)) for id, text in texts]
    assert app.run("SELECT * FROM results ORDER BY id") == [
        (id, answer.label, pytest.approx(answer.probability)) for id, answer in answers
    ]
    assert answers[-1][1].label is None
    app.run("CREATE VIEW routed AS SELECT text, predicted FROM tickets JOIN results USING (id)")
    for where, expected in [("id = 4", [("login is slow", "tech")]), ("id < 0", [])]:
        cli("classify", "--sql", f"SELECT * FROM tickets WHERE {where}", "--into", "results")
        assert app.run("SELECT * FROM routed") == expected


def test_the_threshold_leaves_doubtful_rows_without_a_label(app, model):
    model.classify_into(TICKETS, "results", threshold=0.999)
    assert app.run("SELECT count(*), count(predicted) FROM results") == [(4, 0)]


def test_a_table_that_nbstore_did_not_make_is_left_alone(app, model):
    model.classify_into(TICKETS, "results")
    model.classify_into(TICKETS, "noted")
    app.run(
        "CREATE TABLE copied AS SELECT * FROM results",
        "CREATE VIEW seen AS SELECT * FROM copied",
        "ALTER TABLE results ADD COLUMN checked boolean",
        "CREATE TABLE notes (id integer REFERENCES Noted (id) ON DELETE CASCADE)",
    )
    for name in ("tickets", "TICKETS", "copied", "seen", "results", "noted"):
        before = app.run(f"SELECT * FROM {name}")
        with pytest.raises(ConflictError, match="left alone"):
            model.classify_into(TICKETS, name)
        assert app.run(f"SELECT * FROM {name}") == before != []
    for name in ("nb_models", "NB_new", "main.nb_new", "x" * 64):
        with pytest.raises(SettingError, match="does not start with nb_"):
            model.classify_into(TICKETS, name)
    with pytest.raises(InputError, match=r"no\.such cannot be written .*no.*another name"):
        model.classify_into(TICKETS, "no.such")


def test_a_rerun_that_fails_keeps_the_old_rows(app, model):
    model.classify_into(TICKETS, "results")
    app.run("CREATE UNIQUE INDEX one_of_each ON results (id, predicted)")
    before = app.run("SELECT * FROM results")
    with pytest.raises(InputError, match="Two rows of the query have the id '1'"):
        model.classify_into(Table(sql="SELECT 1 AS id, text FROM tickets"), "results")
    assert app.run("SELECT * FROM results") == before
    model.classify_into(Table(sql="SELECT * FROM tickets WHERE id = 1"), "results")
    app.run("CREATE UNIQUE INDEX one_label ON results (predicted)")
    with pytest.raises(StorageError, match=r"(?i)unique"):  # after the old rows were deleted
        model.classify_into(TICKETS, "results")
    assert app.run("SELECT * FROM results") == before[:1]


def test_results_with_another_key_are_made_anew(app, model):
    model.classify_into(TICKETS, "results")
    model.classify_into(Table("tickets", id=["day", "id"]), "results")
    assert app.run("SELECT count(*) FROM tickets JOIN results USING (day, id)") == [(4,)]


def test_runs_at_once_take_turns(app, model):
    with ThreadPoolExecutor(3) as threads:
        assert [*threads.map(lambda _: model.classify_into(TICKETS, "results"), range(6))] == [
            4
        ] * 6
    assert app.run("SELECT count(*) FROM results") == [(4,)]


def test_results_go_beside_their_table_and_alembic_spares_them(db, app, tmp_path):
    with nbstore.connect(tmp_path / "models.db") as store:
        store.classifier().ingest(table := Table("tickets", source=db))
        store.classifier().classify_into(table, "results")
    assert sorted(sa.inspect(app.engine).get_table_names()) == ["results", "tickets"]
    with app.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_object": include_object})
        assert [change[1].name for change in compare_metadata(context, sa.MetaData())] == [
            "tickets"
        ]


def test_the_answer_has_the_type_of_the_label(app, store):
    def types(table):
        columns = sa.inspect(app.engine).get_columns(table)
        return [column["type"].python_type for column in columns]

    app.run(
        "CREATE TABLE teams (id integer PRIMARY KEY, name text)",
        "INSERT INTO teams VALUES (7, 'billing'), (8, 'tech')",
        "CREATE TABLE cases (id integer PRIMARY KEY, text text, team integer REFERENCES teams)",
        "INSERT INTO cases VALUES (1, 'invoice', 7), (2, 'login', 8), (3, 'my login', NULL)",
    )
    model = store.classifier()
    model.ingest(Table("cases"), columns=Columns.stated(label="team", text="text"))
    for source in (Table("cases"), Table(sql="SELECT id, text FROM cases")):
        model.classify_into(source, "routing")
        assert types("routing") == [int, int, float]
    routed = "SELECT name FROM routing r JOIN teams t ON t.id = predicted WHERE r.id = 3"
    assert app.run(routed) == [("tech",)]

    model.configure(rename_labels={"8": "tech"})
    model.classify_into(Table("cases"), "routing")
    assert app.run("SELECT predicted FROM routing WHERE id = 3") == [("tech",)]
