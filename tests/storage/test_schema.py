"""Creating, checking and sharing a database."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import nbstore
import nbstore_migrations
from nbstore.storage import revisions, schema, targets
from nbstore.storage.sqlite import add_mathematics
from support import SAMPLES

RED_BLUE = [("red red red", "a"), ("blue", "b")]


@pytest.fixture
def engine(db):
    """As an application would make it."""
    engine = sa.create_engine(targets.parse_url(db))
    yield engine
    engine.dispose()


def query(engine, sql):
    with engine.begin() as connection:
        result = connection.execute(sa.text(sql))
        return result.all() if result.returns_rows else None


def test_the_revisions_give_the_declared_schema(store, engine):
    store.lexicon().ingest("declares the tables of lexicons")
    store.classifier().ingest(RED_BLUE)
    scripts = ScriptDirectory(Path(nbstore_migrations.__file__).parent)
    assert scripts.get_current_head() == revisions.HEAD
    with engine.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": revisions.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []
        inspector = sa.inspect(connection)
        assert all(
            n.startswith("nb_") for n in inspector.get_table_names() + inspector.get_view_names()
        )


@pytest.mark.parametrize(
    ("revision", "advice"), [("0000", "db upgrade"), ("9999", "upgrade nbstore")]
)
def test_another_releases_database(cli, engine, revision, advice):
    cli("ingest", SAMPLES / "flu.csv")
    assert "was up to date" in cli("db", "upgrade").err
    query(engine, f"UPDATE nb_alembic_version SET version_num = '{revision}'")
    for command in (["models"], ["ingest", SAMPLES / "shop.csv", "--model=shop"]):
        assert advice in cli(*command, code=1).err
    cli("db", "upgrade", code=1)
    assert query(engine, "SELECT count(*) FROM nb_models") == [(1,)]


def test_views(store, engine):
    store.classifier("colours", method="multinomial").ingest(RED_BLUE)
    assert sorted(query(engine, "SELECT * FROM nb_class_counts")) == [
        ("colours", "a", 1),
        ("colours", "b", 1),
    ]
    found = query(engine, "SELECT * FROM nb_feature_counts WHERE feature = 'red'")
    assert found == [("colours", "text", "red", "a", 3)]


def test_drop_leaves_no_row(cli, engine):
    cli(
        "ingest",
        SAMPLES / "people.csv",
        "--label-column=是否婚恋",
        "--id-column=姓名",
        "--number=年龄",
    )
    cli("words", "ingest", SAMPLES / "prose.txt")
    cli("drop", code=1)
    cli("drop", "--model=default", "--lexicon=default")
    assert [t for t in schema.metadata.tables if query(engine, f"SELECT 1 FROM {t}")] == []


@pytest.mark.parametrize("style", ["plain", "autocommit", "emits BEGIN"])
def test_an_applications_engine(engine, style):
    if style == "autocommit":
        engine = sa.create_engine(engine.url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    elif style == "emits BEGIN":
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    query(engine, "CREATE TABLE orders (id integer)")
    with nbstore.connect(engine) as store:
        model = store.classifier(method="multinomial")
        model.ingest(RED_BLUE)
        with pytest.raises(nbstore.Error):
            model.forget([("red", "a"), ("green", "b")])
        assert model.classify("red").probabilities["a"] == pytest.approx(12 / 17)
        assert model.verify() == []
    assert query(engine, "SELECT count(*) FROM orders") == [(0,)]


def test_a_database_in_memory():
    with nbstore.connect(":memory:") as store:
        store.classifier().ingest(RED_BLUE)
        assert store.classifier().classify("red").label == "a"


def test_a_read_only_sqlite_file_in_a_read_only_folder():
    # Root may write anywhere, so the script gives that up once it has imported what it needs.
    script = """if True:
        import os, sys, nbstore
        with nbstore.connect(sys.argv[1]) as store:
            store.classifier().ingest([("red", "a"), ("blue", "b")])
            store.classifier().classify("red")
        os.chmod(sys.argv[1], 0o444), os.chmod(os.path.dirname(sys.argv[1]), 0o555)
        if os.geteuid() == 0:
            os.setuid(65534)
        with nbstore.connect(sys.argv[1]) as store:
            print(store.classifier().classify("red").label)
            try:
                store.classifier().ingest([("red", "a")])
            except nbstore.errors.StorageError as error:
                print(error)
    """
    with tempfile.TemporaryDirectory() as folder:
        out = subprocess.check_output([sys.executable, "-c", script, f"{folder}/a.db"], text=True)
    assert out.startswith("a\n")
    assert "permissions" in out


def test_a_read_only_postgresql_session(postgres):
    db = postgres.create_database()
    with nbstore.connect(db) as store:
        store.classifier().ingest(RED_BLUE)
    with nbstore.connect(f"{db}?options=-c%20default_transaction_read_only%3Don") as store:
        assert store.classifier().classify("red").label == "a"
        with pytest.raises(nbstore.errors.StorageError, match="read-only"):
            store.classifier().ingest(RED_BLUE)


def test_the_stand_ins_for_sqlites_optional_mathematics():
    sql = "SELECT ln(2), sqrt(2), exp(2), power(2, 0.3), ln(NULL)"
    connection = sqlite3.connect(":memory:")
    add_mathematics(connection)
    assert connection.execute(sql).fetchone() == pytest.approx(
        (0.693147, 1.414214, 7.389056, 1.231144, None)
    )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_store_survives_a_fork(store):
    model = store.classifier()
    model.ingest(RED_BLUE)
    if (child := os.fork()) == 0:
        try:
            model.ingest([("green", "c")])
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert model.classify("green").label == "c"
