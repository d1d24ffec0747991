"""Sharing an application's engine, its transactions and its migrations."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from sqlalchemy import orm

import nbstore
from nbstore.errors import BelowZeroError, BusyError, NotFoundError, SettingError, StorageError
from nbstore.storage import borrowed
from sharing import RED_BLUE, engine_for, records

POOLS = [sa.QueuePool, sa.NullPool, sa.StaticPool, sa.SingletonThreadPool]
MODES = ["plain", "AUTOCOMMIT", "emits BEGIN"]
if sys.version_info >= (3, 12):
    MODES += ["autocommit=False", "autocommit=True"]
TRANSACTIONAL = [mode for mode in MODES if mode not in ("AUTOCOMMIT", "autocommit=True")]

ADD_TICKET = sa.text("INSERT INTO tickets VALUES (1)")
GREEN = [("green", "c")]


@contextmanager
def application(db, mode="plain", pool=sa.QueuePool, **options):
    """An engine, with an empty table of tickets."""
    is_sqlite = "postgresql" not in db
    if mode == "AUTOCOMMIT":
        options["isolation_level"] = mode
    elif mode.startswith("autocommit") and is_sqlite:
        options["connect_args"] = {"autocommit": mode.endswith("True")}
    elif mode == "autocommit=True":
        options["connect_args"] = {"autocommit": True}
    engine = engine_for(db, poolclass=pool, **options)
    if mode == "emits BEGIN":
        if is_sqlite:
            sa.event.listen(engine, "connect", lambda c, _: setattr(c, "isolation_level", None))
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    with engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE IF EXISTS tickets")
        connection.exec_driver_sql("CREATE TABLE tickets (id integer)")
    try:
        yield engine
    finally:
        engine.dispose()


def tickets(engine):
    with engine.connect() as connection:
        return connection.scalar(sa.text("SELECT count(*) FROM tickets"))


def settings_of(connection):
    driver = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        asked = ["PRAGMA busy_timeout", "PRAGMA query_only"]
    else:
        names = ["lock_timeout", "jit", "enable_seqscan", "work_mem", "transaction_read_only"]
        asked = [f"SHOW {name}" for name in names]
    shown = [connection.exec_driver_sql(each).scalar() for each in asked]
    return [*shown, getattr(driver, "autocommit", None), driver.isolation_level]


@pytest.mark.parametrize("mode", MODES)
def test_an_engine_in_each_pool_and_mode(db, mode):
    for pool in POOLS:
        with application(db, mode, pool) as engine, nbstore.connect(engine) as store:
            with engine.connect() as connection:
                before = settings_of(connection)
            model = store.classifier(pool.__name__, method="multinomial", extractor="words")
            model.ingest(RED_BLUE)
            assert records(db, classifier=model.name) == {"a": 1, "b": 1}
            with pytest.raises(BelowZeroError):
                model.forget([("red", "a"), ("green", "b")])

            with engine.begin() as connection:
                connection.execute(ADD_TICKET)
                for _ in range(2):
                    assert model.classify("red").probabilities["a"] == pytest.approx(12 / 17)
                assert model.verify() == []
                assert settings_of(connection) == before
            with engine.connect() as connection:
                connection.execute(ADD_TICKET)
                model.classify("red")
                connection.rollback()
            assert tickets(engine) == (1 if mode in TRANSACTIONAL else 2), pool


@pytest.mark.parametrize("mode", TRANSACTIONAL)
@pytest.mark.parametrize("pool", [sa.StaticPool, sa.SingletonThreadPool])
def test_an_engine_in_memory_has_one_connection(mode, pool):
    with application("sqlite://", mode, pool) as engine, nbstore.connect(engine) as store:
        model = store.classifier()
        model.ingest(RED_BLUE)
        with engine.connect() as connection:
            connection.execute(ADD_TICKET)
            model.ingest(GREEN)
            assert model.classify("green").label == "c"
            connection.rollback()
        assert (tickets(engine), model.classify("green").label) == (0, None)
        with engine.begin() as connection:
            connection.execute(ADD_TICKET)
            assert model.classify("red").label == "a"
        assert tickets(engine) == 1


@pytest.mark.parametrize("pool", [sa.QueuePool, sa.NullPool])
def test_teaching_behind_ones_own_open_write_names_the_way(tmp_path, monkeypatch, pool):
    monkeypatch.setattr(borrowed, "OWN_LOCK_SECONDS", 0.05)
    with application(str(tmp_path / "a.db"), pool=pool) as engine:
        with engine.begin() as connection:
            connection.execute(ADD_TICKET)
            with pytest.raises(BusyError, match=r"connect\(connection\)"):
                nbstore.connect(engine).classifier().ingest(RED_BLUE)
        assert tickets(engine) == 1


def test_a_pools_timeout_is_our_error(db):
    options = {"pool_size": 1, "max_overflow": 0, "pool_timeout": 0.01}
    with (
        application(db, **options) as engine,
        engine.connect(),
        pytest.raises(BusyError, match="pool"),
    ):
        nbstore.connect(engine).classifier().classify("red")


@pytest.mark.parametrize("mode", TRANSACTIONAL)
def test_a_lesson_commits_or_rolls_back_with_the_callers_transaction(db, mode):
    with application(db, mode) as engine:
        with engine.connect() as connection:  # even the tables go with the transaction
            model = nbstore.connect(connection).classifier()
            model.ingest(RED_BLUE)
            assert model.classify("red").label == "a"
            connection.rollback()
            with pytest.raises(NotFoundError):
                model.classify("red")
            model.ingest(RED_BLUE)
            connection.commit()

        for taught, opening in enumerate([engine.connect, orm.sessionmaker(engine)]):
            with opening() as caller, nbstore.connect(caller) as store:
                model = store.classifier()
                caller.execute(ADD_TICKET)
                model.ingest([("pink", "d")])
                assert model.classify("pink").label == "d"
                assert "d" not in records(db)
                caller.rollback()
                assert model.classify("pink").label is None
                caller.rollback()

                with caller.begin():
                    model.ingest(GREEN)
                    with pytest.raises(BelowZeroError):
                        model.forget([("red", "a"), ("green", "b")])
                    caller.execute(ADD_TICKET)
                    with caller.begin_nested() as savepoint:
                        model.ingest([("pink", "d")])
                        assert model.classify("pink").label == "d"
                        savepoint.rollback()
                    assert model.classify("pink").label is None
                    assert model.verify() == []
            assert (tickets(engine), records(db)) == (taught + 1, {"a": 1, "b": 1, "c": taught + 1})


def test_the_callers_connection_is_left_as_it_was(db):
    with application(db) as engine, engine.connect() as connection:
        store = nbstore.connect(connection)
        with connection.begin():
            connection.execute(ADD_TICKET)
            before = settings_of(connection)
            store.classifier().ingest(RED_BLUE)
            store.lexicon().ingest("the parcel")
            assert store.lexicon().correct("parcl") == "parcel"
            with store._database.transaction("tables") as tx:
                assert list(tx.cursor("SELECT id FROM tickets")) == [(1,)]
            with pytest.raises(StorageError, match="cannot compact"):
                store.compact()
            store.close()
            assert settings_of(connection) == before
        store.classifier().classify("red")
        with connection.begin():  # which would raise, had the query left a transaction open
            pass


def test_a_connection_in_autocommit_mode_commits_each_lesson_whole(db):
    with application(db, "AUTOCOMMIT") as engine, engine.connect() as connection:
        model = nbstore.connect(connection).classifier()
        model.ingest(RED_BLUE)
        with pytest.raises(BelowZeroError):
            model.forget([("red", "a"), ("green", "b")])
        assert records(db) == {"a": 1, "b": 1}


def test_many_sessions_teach_at_once(db, store):
    store.classifier().ingest(RED_BLUE)

    def request(number):
        with orm.Session(engine) as session:
            session.execute(ADD_TICKET)
            model = nbstore.connect(session).classifier()
            assert model.classify("red").known
            model.ingest(GREEN)
            session.commit() if number % 2 else session.rollback()

    with application(db) as engine, ThreadPoolExecutor(4) as threads:
        list(threads.map(request, range(16)))
        assert (tickets(engine), records(db)["c"]) == (8, 8)
    assert store.classifier().verify() == []


def test_a_query_at_read_committed_still_reads_one_state(postgres):
    db = postgres.create_database()
    with application(db) as engine, engine.begin() as connection, nbstore.connect(db) as other:
        other.classifier().ingest(RED_BLUE)
        attempts = []

        def work(tx, _):
            count = "SELECT count(*) FROM nb_classes"
            attempts.append(seen := tx.rows(count))
            if len(attempts) == 1:
                other.classifier().ingest(GREEN)
            seen += tx.rows(count)
            return seen

        model = nbstore.connect(connection).classifier()
        assert model._query(work) == [(3,), (3,)]
        assert attempts == [[(2,)], [(3,), (3,)]]  # the first never saw the later count

        # A read that cannot be repeated keeps writers out instead, but only while it lasts.
        impatient = nbstore.connect(db, timeout=0.05).classifier()
        with model._snapshot(), pytest.raises(BusyError):
            impatient.ingest(GREEN)
        impatient.ingest(GREEN)


def test_a_database_error_leaves_the_callers_transaction_usable(db, store):
    store.classifier().ingest(RED_BLUE)
    with application(db) as engine:
        with engine.begin() as connection:
            connection.execute(ADD_TICKET)
            connection.exec_driver_sql("ALTER TABLE nb_counts RENAME TO hidden")
            with pytest.raises(StorageError, match="nb_counts"):
                nbstore.connect(connection).classifier().ingest(GREEN)
            connection.exec_driver_sql("ALTER TABLE hidden RENAME TO nb_counts")
        assert (tickets(engine), records(db)) == (1, {"a": 1, "b": 1})


def test_what_cannot_be_borrowed():
    for target in (sqlite3.Connection, orm.Session(), None):
        with pytest.raises(SettingError):
            nbstore.connect(target)


def test_the_applications_tables_are_read_from_one_snapshot_and_never_written(db, store):
    store.upgrade()  # so that SQLite's file is in WAL mode
    with application(db) as engine:
        with engine.begin() as connection:
            connection.execute(ADD_TICKET)
        with store._database.transaction("tables") as tx:
            rows = tx.cursor("SELECT id, ':100%' AS odd FROM tickets")
            with engine.begin() as connection:
                connection.execute(ADD_TICKET)
            assert list(rows) == [(1, ":100%")]
            assert [column[0] for column in rows.description] == ["id", "odd"]
        for writing in (
            "DELETE FROM tickets RETURNING id",
            "SELECT 1; COMMIT; DELETE FROM tickets",
        ):
            with pytest.raises(StorageError), store._database.transaction("tables") as tx:
                list(tx.cursor(writing))
        assert tickets(engine) == 2
        store.classifier().ingest(RED_BLUE)


ENV_PY = """
from alembic import context
from nbstore.alembic import include_object

given = context.config.attributes
context.configure(
    connection=given["connection"],
    target_metadata=given["metadata"],
    include_object=include_object if given["is_filtered"] else None,
)
context.run_migrations()
"""


def test_autogenerate_leaves_our_tables_alone(db, store, tmp_path):
    store.classifier().ingest(RED_BLUE)
    (tmp_path / "versions").mkdir()
    (tmp_path / "env.py").write_text(ENV_PY)
    (tmp_path / "script.py.mako").write_text(
        "revision = ${repr(up_revision)}\ndown_revision = None\nchanges = '''${upgrades} '''"
    )
    metadata = sa.MetaData()
    sa.Table("nb_notes", metadata, sa.Column("id", sa.Integer))

    def proposal(is_filtered):
        with application(db) as engine, engine.begin() as connection:
            given = {"connection": connection, "metadata": metadata, "is_filtered": is_filtered}
            config = Config(attributes=given)
            config.set_main_option("script_location", str(tmp_path))
            changes = command.revision(config, autogenerate=True).module.changes
        next((tmp_path / "versions").glob("*.py")).unlink()
        return [line.strip().partition(",")[0] for line in changes.splitlines() if "op." in line]

    assert "op.drop_table('nb_counts')" in proposal(is_filtered=False)
    assert proposal(is_filtered=True) == ["op.create_table('nb_notes'", "op.drop_table('tickets')"]
