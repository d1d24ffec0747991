"""An ingestion that dies, at any moment, ends exact when it is run again."""

import random
import resource
import time

import pytest

import nbstore
from servers import Postgres, wait_until
from support import as_csv, dump, finish, messages, spell, start

RECORDS = 12_000


@pytest.fixture(params=[["ingest"], ["words", "ingest"]], ids=["classifier", "lexicon"])
def job(request, tmp_path):
    """A command, and the full dump that it gives when nothing goes wrong."""
    (tmp_path / "t.csv").write_text(spell(as_csv(messages(RECORDS))))
    command = [*request.param, tmp_path / "t.csv", "--batch-size=200"]
    finish(start(*command, "--db", tmp_path / "calm.db"))
    return command, dump(tmp_path / "calm.db", counts_only=False)


def committed(db):
    try:
        with nbstore.connect(db) as store:
            return sum(file["records"] for model in store.models() for file in model.files())
    except nbstore.errors.NotFoundError:
        return 0


def test_sigkill(db, job):
    command, expected = job
    chance = random.Random(7)
    positions = []
    for goal in [0, *sorted(chance.sample(range(1, RECORDS // 2), 4))]:
        process = start(*command, "--db", db)
        wait_until(lambda goal=goal: committed(db) >= goal)
        time.sleep(chance.uniform(0, 0.03 if goal else 0.6))
        process.kill()
        process.communicate()
        positions.append(committed(db))
    assert any(0 < position < RECORDS for position in positions)
    finish(start(*command, "--db", db))
    assert dump(db, counts_only=False) == expected
    finish(start("db", "verify", "--db", db))


def test_a_postgresql_restart(postgres, job):
    command, expected = job
    with Postgres() as server:
        db = server.create_database()
        process = start(*command, "--db", db)
        wait_until(lambda: committed(db))
        server.stop()
        message = finish(process, code=1)
        server.start()
        assert "check that the server is running" in message
        assert message.count("\n") == 1
        finish(start(*command, "--db", db))
        assert dump(db, counts_only=False) == expected


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))


def test_a_failed_write_to_sqlite(tmp_path, job):
    command, expected = job
    db = tmp_path / "small.db"
    message = finish(start(*command, "--db", db, preexec_fn=limit_file_size), code=1)
    assert "free space" in message
    assert message.count("\n") == 1
    finish(start(*command, "--db", db))
    assert dump(db, counts_only=False) == expected


def test_a_failed_write_to_postgresql(postgres, job):
    import psycopg

    command, expected = job
    db = postgres.create_database()
    finish(start("db", "upgrade", "--db", db))
    with psycopg.connect(db, autocommit=True) as connection:
        # A batch's receipt is written after its counts, so these have to be rolled back.
        connection.execute("ALTER TABLE nb_receipts ADD CONSTRAINT full_up CHECK (id < 5)")
        assert "800 records were committed" in finish(start(*command, "--db", db), code=1)
        connection.execute("ALTER TABLE nb_receipts DROP CONSTRAINT full_up")
    finish(start(*command, "--db", db))
    assert dump(db, counts_only=False) == expected


def test_a_failed_write_while_spilling(db, tmp_path):
    (tmp_path / "t.csv").write_text(as_csv(messages(RECORDS)))
    with (tmp_path / "t.csv").open() as stdin:
        process = start(
            "ingest", "-", "--batch-size=200", "--db", db, stdin=stdin, preexec_fn=limit_file_size
        )
    assert "TMPDIR" in finish(process, code=1)
    assert committed(db) == 0
