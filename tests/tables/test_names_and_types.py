"""What tables can be called and can hold, and what is refused."""

import uuid

import pytest
import sqlalchemy as sa

import nbstore
from nbstore import Columns, Example, Table
from nbstore.errors import InputError, SettingError
from sharing import engine_for
from support import counts, dump

ODD = 'it\'s "odd"; DROP TABLE tickets -- 100% :x ?'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def test_names_are_found_as_people_type_them(app, store, backend):
    schema = "main" if backend == "sqlite" else "public"
    names = {
        "Old Tickets": ["Old Tickets", "old tickets", '"Old Tickets"', f"{schema}.Old Tickets"],
        "v1.tickets": ["v1.tickets", f'{schema}."v1.tickets"'],
        "order": ["ORDER"],
        ODD: [ODD, quoted(ODD)],
    }
    for name, spellings in names.items():
        app.run(
            f"CREATE TABLE {quoted(name)} ({quoted(ODD)} int PRIMARY KEY,"
            ' "Text" text, "LABEL" text)',
            f"INSERT INTO {quoted(name)} VALUES (1, 'hello', 'a')",
        )
        model = store.classifier(name)
        assert sum(model.ingest(Table(each)).added for each in spellings) == 1
        assert model.files() == [{"path": f"table {name}", "records": 1}]
        model.ingest([("goodbye", "b")])  # one class alone gives no label
        results = f"{name.replace('.', ' ')} results"
        assert [model.classify_into(Table(name), results) for _ in range(2)] == [1, 1]
        assert app.run(f"SELECT {quoted(ODD)}, predicted FROM {quoted(results)}") == [(1, "a")]
        assert model.forget(Table(spellings[-1])).forgotten == 1
    assert len(app.run("SELECT * FROM tickets")) == 4


def test_a_table_in_another_schema_is_not_the_one_of_the_same_name(app, backend):
    with app.engine.connect() as connection:
        run = connection.exec_driver_sql
        run(
            "ATTACH ':memory:' AS \"Help Desk\""
            if backend == "sqlite"
            else 'CREATE SCHEMA "Help Desk"'
        )
        run('CREATE TABLE "Help Desk".tickets (id int PRIMARY KEY, text text, label text)')
        run("""INSERT INTO "Help Desk".tickets VALUES (9, 'hello', 'sales')""")
        model = nbstore.connect(connection).classifier()
        assert model.ingest(Table("Help Desk.tickets")).added == 1
        assert model.ingest(Table("tickets")).added == 3
        assert model.classify_into(Table('"Help Desk".tickets'), "Help Desk.results") == 1
        assert run('SELECT id FROM "Help Desk".results').all() == [(9,)]
        assert model.forget(Table("tickets")).forgotten == 3
        assert model.files() == [{"path": "table Help Desk.tickets", "records": 1}]


def test_a_view_needs_its_id_named_once(app, cli):
    app.run("CREATE VIEW recent AS SELECT * FROM tickets WHERE id > 1")
    assert "no primary key" in cli("ingest", "--table", "recent", code=1).err
    assert cli("ingest", "--table", "recent", "--id-column", "ID").out.startswith("2 records added")
    app.run("DELETE FROM tickets WHERE id = 2")
    assert "no longer has them: 1." in cli("ingest", "--table", "recent").err


UUID = uuid.UUID(int=0xABC)
KEYS = {  # the columns, their values in SQL, and the id in Python
    "big": ("a bigint", "9007199254740993", 9007199254740993),
    "text": ("a varchar(9)", "'007'", "007"),
    "uuid": ("a uuid", f"'{UUID}'", UUID),
    "bytes": ("a bytea", {"sqlite": "x'00ff'", "postgresql": r"'\x00ff'"}, "00ff"),
    "composite": (
        "a date, b text, c numeric(4, 1)",
        "'2025-01-02', 'x,y', 7",
        ("2025-01-02", "x,y", 7),
    ),
}


@pytest.mark.parametrize("driver", ["path", "engine"])
def test_keys_are_ids_and_keep_their_types_in_results(db, app, backend, driver):
    with nbstore.connect(db if driver == "path" else app.engine) as store:
        for name, (columns, values, id) in KEYS.items():
            key = ", ".join("abc"[: len(id) if isinstance(id, tuple) else 1])
            app.run(
                f"CREATE TABLE t_{name} ({columns}, text text, label text, PRIMARY KEY ({key}))",
                f"INSERT INTO t_{name} VALUES ("
                f"{values[backend] if isinstance(values, dict) else values}, 'hello', 'x')",
            )
            model = store.classifier(name)
            model.ingest(Table(f"t_{name}"))
            model.relabel(id, "y")
            model.ingest([("goodbye", "z")])  # one class alone gives no label
            model.classify_into(Table(f"t_{name}"), f"r_{name}")
            assert app.run(f"SELECT predicted FROM t_{name} JOIN r_{name} USING ({key})") == [
                ("y",)
            ]
            assert app.run(f"SELECT {key} FROM r_{name}") == app.run(f"SELECT {key} FROM t_{name}")


@pytest.mark.parametrize("given", [Table("sales"), Table(sql="SELECT * FROM sales", id="id")])
def test_declared_types_give_the_counts_of_the_same_values_from_python(db, app, store, given):
    app.run(
        """CREATE TABLE sales (id int PRIMARY KEY, price numeric(6, 2), size real, zip varchar(5),
            paid boolean, sold timestamp, details json, photo bytea, label boolean)""",
        """INSERT INTO sales VALUES
            (1, 2, 1, '10115', true, '2025-01-01 10:00', '{"to": {"city": "Ely"}}', NULL, true),
            (2, 2, 1, '75001', false, '2025-01-02 10:00', '{"tags": ["a", "b"]}', NULL, false),
            (3, 2, 1, '20095', NULL, '2025-01-03 10:00', NULL, NULL, false),
            (4, 3, NULL, '80331', true, NULL, '{"to": {"city": "Rye"}}', NULL, true)""",
    )
    rows = [
        {"price": 2, "size": 1, "zip": "10115", "paid": True, "details": {"to": {"city": "Ely"}}},
        {"price": 2, "size": 1, "zip": "75001", "paid": False, "details": {"tags": ["a", "b"]}},
        {"price": 2, "size": 1, "zip": "20095"},
        {"price": 3, "zip": "80331", "paid": True, "details": {"to": {"city": "Rye"}}},
    ]
    kinds = Columns.stated(
        number=["price", "size"], category=["zip", "paid", "details.to.city"], text="details.tags"
    )
    store.classifier("python").ingest(
        zip(rows, [True, False, False, True], strict=True), columns=kinds
    )
    assert "Left out 'sold'" in store.classifier().ingest(given).notes[0]
    assert dump(db, classifier="default") == dump(db, classifier="python")


@pytest.mark.parametrize("first_label", ["NULL", "'a'"])
def test_labels_and_columns_may_be_newer_than_their_table(app, store, monkeypatch, first_label):
    monkeypatch.setattr("nbstore.reading.rows.SAMPLE_ROWS", 10)
    app.run(
        "CREATE TABLE orders (id int PRIMARY KEY, shop text, channel text, label text)",
        f"""WITH RECURSIVE n(id) AS (SELECT 1 UNION SELECT id + 1 FROM n WHERE id < 30)
            INSERT INTO orders SELECT id, 'Ely', NULL, {first_label} FROM n""",
        "UPDATE orders SET channel = 'web', label = 'b' WHERE id > 26",
    )
    store.classifier().ingest(Table("orders"))
    assert store.classifier().categories() == {"shop": ["Ely"], "channel": ["web"]}


def test_a_plain_value_in_a_json_column_leaves_its_objects_split(app, store):
    app.run(
        "CREATE TABLE plans (id int PRIMARY KEY, j json, label text)",
        """INSERT INTO plans
            VALUES (1, '{"plan": "gold", "os": "mac"}', 'a'), (2, '"none"', 'b')""",
    )
    for change in ("SELECT 1", "UPDATE plans SET label = 'c'"):
        app.run(change)
        store.classifier().ingest(Table("plans"))
        assert store.classifier().categories() == {
            "j": ["none"],
            "j.os": ["mac"],
            "j.plan": ["gold"],
        }


def test_a_json_column_with_a_role_is_read_whole(db, app, store):
    app.run(
        "CREATE TABLE forms (id int PRIMARY KEY, answers json, label text)",
        """INSERT INTO forms VALUES (1, '{"why": "too slow", "how": "by mail"}', 'a')""",
    )
    store.classifier().ingest(Table("forms"), columns=Columns.stated(text="answers"))
    store.classifier("python").ingest(
        [({"answers": "too slow, by mail"}, "a")], columns=Columns.stated(text="answers")
    )
    assert counts(db, classifier="default") == counts(db, classifier="python")


def test_postgresqls_own_types_are_read(postgres):
    engine = engine_for(db := postgres.create_database())
    with engine.begin() as connection:
        connection.exec_driver_sql("""
            CREATE TYPE level AS ENUM ('1', '2.5');
            CREATE TABLE hits (level level PRIMARY KEY, rank level, address inet, tags text[],
                until timestamptz, span int4range, photo bytea, label text);
            INSERT INTO hits
            VALUES ('1', '2.5', '10.0.0.1', '{x}', 'infinity', '[1,3)', 'a', 'a')""")
    with nbstore.connect(db) as store:
        store.classifier().ingest(Table("hits"), columns=Columns.stated(category="span"))
        assert store.classifier().categories() == {
            "rank": ["2.5"],
            "address": ["10.0.0.1"],
            "tags": ["x"],
            "until": ["infinity"],
            "span": ["[1, 3)"],
        }
        assert store.classifier().classify_into(Table("hits"), "results") == 1
    engine.dispose()
    postgres.drop_database(db)


def test_an_id_does_not_depend_on_the_sessions_time_zone(postgres):
    engine = engine_for(db := postgres.create_database())
    with engine.begin() as connection:
        connection.exec_driver_sql("""
            CREATE TABLE calls (began timestamptz PRIMARY KEY, ended time, text text, label text);
            INSERT INTO calls VALUES ('2025-01-01 10:00+00', '24:00', 'hello', 'a')""")
        model = nbstore.connect(connection).classifier()
        for zone in ("Asia/Kolkata", "America/Lima"):
            connection.exec_driver_sql(f"SET TimeZone = '{zone}'")
            assert model.ingest(Table("calls")).forgotten == 0
        assert model.forget_ids("2025-01-01 10:00:00+00:00").forgotten == 1
    engine.dispose()
    postgres.drop_database(db)


def test_bytes_that_sqlite_holds_as_text_are_named():
    with nbstore.connect(":memory:") as store:
        store.upgrade()
        query = "SELECT 1 AS id, CAST(x'ff41' AS text) AS text, 'a' AS label"
        with pytest.raises(InputError, match=r"not UTF-8 .*column 'text'"):
            store.classifier().ingest(Table(sql=query, id="id"))


WRITES = [
    "DELETE FROM tickets",
    "DELETE FROM tickets RETURNING *",
    "WITH gone AS (DELETE FROM tickets RETURNING *) SELECT * FROM gone",
    "WITH one AS (SELECT 1) UPDATE tickets SET label = 'x'",
    "SELECT * FROM tickets; DELETE FROM tickets",
    "SELECT * INTO copied FROM tickets",
    "DROP TABLE tickets",
    "VACUUM INTO 'copied.db'",
    "ATTACH 'copied.db' AS other",
    "PRAGMA user_version = 7",
]
ID = ("--id-column", "id")
REFUSED = [
    (["--table", "ticket"], "There is no table 'ticket' in "),
    (["--table", "tickets; DROP TABLE tickets"], "its tables are 'tickets'."),
    (["--table", ""], "Give a table's name"),
    (["--source", "other.db"], "Give a table's name"),
    (["--table", "tickets", "--id-column", "nope"], "tickets has no column 'nope'"),
    (["--table", "tickets", "--label-column", "team"], "tickets has no column 'team'"),
    (["--sql", "SELECT * FROM tickets"], "has no primary key; name the column"),
    (["--sql", "SELECT id, text FROM tickets", *ID], "has no label column"),
    (["--sql", "SELECT id, * FROM tickets", *ID], "two columns named 'id'"),
    (["--sql", "SELECT id % 3 AS id, text, label FROM tickets", *ID], "have the id '1'"),
    (["--sql", "SELECT nullif(id, 3) AS id, text, label FROM tickets", *ID], "has no 'id'"),
    (["--sql", "SELECT * FROM nowhere", *ID], "nowhere"),
    *((["--sql", each, *ID], "give one SELECT, which only reads.") for each in WRITES),
]


def test_a_refusal_is_one_sentence_and_changes_nothing(app, cli, tmp_path):
    before = app.run("SELECT * FROM tickets")
    for arguments, expected in REFUSED:
        error = cli("ingest", *arguments, "--batch-size", 1, code=1).err
        assert expected in error
        assert error.count("\n") == 1
    assert sa.inspect(app.engine).get_table_names() == ["tickets"]
    assert app.run("SELECT * FROM tickets") == before
    assert list(tmp_path.iterdir()) == []


def test_a_table_is_given_by_itself(app, cli, store):
    for arguments in (
        ["ingest"],
        ["ingest", "a.csv", "--table", "t"],
        ["classify", "a", "--table", "t"],
    ):
        cli(*arguments, code=2)
    with pytest.raises(SettingError, match="by itself"):
        store.classifier().ingest_files("a.csv", Table("tickets"))


def test_measuring_a_table_gives_what_its_records_give(app, cli, store):
    app.run("INSERT INTO tickets SELECT id + 4, text, label, day FROM tickets")
    app.run("INSERT INTO tickets SELECT id + 8, text, label, day FROM tickets")
    app.run("UPDATE tickets SET label = 'tech' WHERE id = 13")
    examples = [Example(*row) for row in app.run("SELECT text, label, id FROM tickets ORDER BY id")]
    model, table = store.classifier(), Table("tickets")
    assert (
        cli("evaluate", "--table", "tickets", "--folds", 2, "--format", "jsonl").rows[0]["records"]
        == 12
    )
    (other := store.classifier("other")).ingest([("a refund", "billing"), ("a crash", "tech")])
    assert other.evaluate(table).summary() == other.evaluate(examples).summary()
    model.ingest(table)
    found = cli("review", "--sql", "SELECT * FROM tickets", "--format", "jsonl").rows
    assert (found[0]["place"], found[0]["id"]) == ("the query, id 13", "13")
    assert [each.id for each in model.review(table).suspects] == ["13"]
    assert "held out of a copy" in cli("tune", "--table", "tickets").err
    answers = cli("classify", "--sql", "SELECT text FROM tickets WHERE id = 4", "--format", "csv")
    assert answers.out.splitlines()[1].startswith("login is slow,tech,")
    empty = cli("classify", "--sql", "SELECT id, text FROM tickets WHERE id < 0", "--format", "csv")
    assert empty.out.splitlines() == ["id,text,predicted,probability"]
