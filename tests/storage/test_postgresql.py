"""A server that is far away, restricted or lost."""

import re
import uuid

import psycopg
import pytest
import sqlalchemy as sa

import nbstore
from nbstore import Columns, Table
from nbstore.errors import NotFoundError, StorageError, UnknownOutcomeError
from nbstore.storage.targets import parse_url
from servers import free_port
from sharing import RED_BLUE, Relay, engine_for, records
from support import messages

GREEN = [("green", "c")]


@pytest.fixture
def db(postgres):
    url = postgres.create_database()
    yield url
    postgres.drop_database(url)


def administer(db, statement):
    with psycopg.connect(db, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def teach(db, lessons=RED_BLUE):
    with nbstore.connect(db) as store:
        store.classifier().ingest(lessons)


@pytest.mark.parametrize(("through", "most"), [("a URL", 1), ("an engine", 8)])
def test_a_warm_query_takes_few_round_trips(db, through, most):
    rows = [({"text": t, "size": len(t), "first": t[:2]}, label) for t, label in messages(50)]
    with Relay(db) as relay, nbstore.connect(db) as other:
        engine = engine_for(relay.url)
        store = nbstore.connect(relay.url if through == "a URL" else engine)
        columns = Columns.stated(text="text", number="size", category="first")
        other.classifier("mixed").ingest(rows, columns=columns)
        other.classifier().ingest(RED_BLUE)
        text, mixed = store.classifier(), store.classifier("mixed")

        def round_trips(model, query):
            cold = model.classify(query)
            before = relay.round_trips
            warm = model.classify(query)
            assert warm.probabilities == pytest.approx(cold.probabilities, abs=1e-12)
            return relay.round_trips - before

        queries = [(text, "red"), (text, ""), (text, "it's 100% \\ '; --"), (mixed, rows[0][0])]
        assert {round_trips(*query) for query in queries} <= set(range(1, most + 1))

        other.classifier().ingest(GREEN)
        assert text.classify("green").label == "c"
        other.classifier().drop()
        with pytest.raises(NotFoundError):
            text.classify("")
        store.close()
        engine.dispose()


def test_prepared_statements_give_the_same_answers_and_may_vanish(db):
    teach(db)
    with nbstore.connect(db) as store:
        model = store.classifier()
        cold = model.classify("red blue").probabilities
        assert model.classify("red blue").probabilities == pytest.approx(cold, abs=1e-12)
        with store._database.read() as tx:
            assert tx.rows("SELECT name FROM pg_prepared_statements")
            tx.rows("DEALLOCATE ALL")
        for _ in range(2):
            assert model.classify("red blue").probabilities == pytest.approx(cold, abs=1e-12)


def test_a_write_between_a_querys_statements_makes_it_start_again(db):
    teach(db)
    answers = []

    def work(tx, _):
        before = tx.rows("SELECT count(*) FROM nb_classes")
        if not answers:
            answers.append(teach(db, GREEN))
        return before + tx.rows("SELECT count(*) FROM nb_classes")

    with nbstore.connect(db) as store:
        model = store.classifier()
        model.classify("red")
        assert model._query(work) == [(3,), (3,)]


@pytest.mark.parametrize("through", ["a URL", "an engine"])
def test_idle_connections_that_were_cut_are_replaced(db, through):
    engine = engine_for(db)
    with nbstore.connect(db if through == "a URL" else engine) as store:
        model = store.classifier()
        model.ingest(RED_BLUE)
        model.classify("red")
        for use in (lambda: model.classify("red"), store.ping, lambda: model.ingest(GREEN)):
            administer(
                db,
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()",
            )
            use()
    engine.dispose()
    assert records(db)["c"] == 1


def test_a_lost_reply_to_commit(db):
    teach(db)
    with Relay(db) as relay:
        relay.lose_reply_to = b"COMMIT\0"
        with pytest.raises(UnknownOutcomeError, match="unknown whether") as raised:
            teach(relay.url, GREEN)
    message = str(raised.value)
    assert "nothing was committed" not in message
    assert administer(db, re.search("`(SELECT .*?)`", message)[1]) == [("committed",)]
    assert records(db)["c"] == 1


def test_errors_name_their_cause(db, postgres):
    def failure(url, lessons=GREEN):
        with pytest.raises(StorageError) as raised:
            teach(url, lessons)
        assert "server is running" not in str(raised.value)
        return str(raised.value)

    role = f"role_{uuid.uuid4().hex}"
    as_role = db.replace("postgres@", f"{role}@")
    administer(db, f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert re.search("permission denied for schema public.*GRANT", failure(as_role))
    teach(db)
    assert re.search("permission denied for table.*GRANT", failure(as_role))
    administer(db, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
    administer(db, f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {role}")
    with nbstore.connect(as_role) as store:
        store.classifier("with the grants of the manual").ingest(GREEN)
    administer(db, "REVOKE USAGE ON SCHEMA public FROM PUBLIC")
    assert "GRANT USAGE" in failure(as_role)

    assert "read-only" in failure(f"{db}?options=-c%20default_transaction_read_only%3Don")
    with psycopg.connect(db) as holder:
        holder.execute("LOCK nb_models")
        assert "statement_timeout" in failure(f"{db}?options=-c%20statement_timeout%3D100")

    latin = f"latin_{uuid.uuid4().hex}"
    administer(db, f"CREATE DATABASE {latin} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    engine = engine_for(postgres.url(latin))
    for target in (postgres.url(latin), engine):
        assert "UTF8" in failure(target, [("привет", "a")])
    engine.dispose()


def test_an_option_that_postgresql_lacks_is_named(db):
    with pytest.raises(StorageError, match=r"pgbouncer.*take it out of the URL"):
        teach(f"{db}?pgbouncer=true")


def test_an_engine_that_prepares_every_statement(db):
    engine = engine_for(db, connect_args={"prepare_threshold": 0})
    with engine.connect() as connection:
        for target in (engine, connection):
            model = nbstore.connect(target).classifier()
            model.ingest(Table(sql="SELECT 1 AS id, 'red' AS text, 'a' AS label", id="id"))
            model.ingest(GREEN)
            assert [model.classify("green").label for _ in range(2)] == ["c", "c"]
    engine.dispose()


def test_times_are_read_as_text_as_python_cannot_hold_them_all(db):
    times = "timestamptz 'infinity' AS until, interval '1 mon' AS term"
    rows = Table(sql=f"SELECT 1 AS id, 'a' AS label, {times}", id="id")
    with nbstore.connect(db) as store:
        store.classifier().ingest(rows, columns=Columns.stated(category=["until", "term"]))
        assert store.classifier().categories() == {"until": ["infinity"], "term": ["1 mon"]}


def test_a_list_of_hosts(db):
    port = sa.make_url(db).port
    teach(db.replace(f"127.0.0.1:{port}", f"127.0.0.1:{free_port()},127.0.0.1:{port}"))
    assert records(db) == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:p%2Cw@one,two/db?target_session_attrs=read-write",
        "postgresql://one:1,[::1]:2,three/db",
        "postgresql://me@%2Fvar%2FRun/db",
    ],
)
def test_hosts_are_read_as_libpq_reads_them(url):
    parsed = parse_url(url)
    _, ours = parsed.get_dialect()().create_connect_args(parsed)
    theirs = psycopg.conninfo.conninfo_to_dict(url)
    assert {key: str(ours[key]) for key in theirs} == theirs
