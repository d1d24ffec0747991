"""Creating, checking and sharing a database."""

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
from nbstore.storage import revisions, schema
from sharing import RED_BLUE, engine_for
from support import SAMPLES, dump, finish, messages, start


@pytest.fixture
def engine(db):
    engine = engine_for(db)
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
    # A new process, in which only what `drop` itself imports has declared its tables.
    finish(start("drop", "--model=default", "--lexicon=default"))
    assert [t for t in schema.metadata.tables if query(engine, f"SELECT 1 FROM {t}")] == []


def test_compaction_gives_back_what_was_forgotten(cli, db, store, backend):
    store.classifier().ingest(RED_BLUE)
    before = dump(db, counts_only=False)
    store.classifier("large").ingest(messages(2000))
    store.classifier("large").drop()
    size = store.compact()
    assert size.after < size.before / 2
    if backend == "sqlite":
        assert Path(db).stat().st_size + Path(f"{db}-wal").stat().st_size == size.after
    assert "Compacted from 0." in cli("db", "compact").err
    assert dump(db, counts_only=False) == before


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
