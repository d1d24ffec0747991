"""An ingestion that dies, at any moment, ends exact when it is run again."""

import itertools
import os
import random
import resource
import signal
import time

import pytest

import nbstore
from following import follow
from forked import Command, Forked
from nbstore import Example, Pace
from servers import Postgres, wait_until
from support import as_csv, dump, messages, spell

RECORDS = 1_000
STARTS_EMPTY = True


@pytest.fixture(
    params=[["ingest"], ["words", "ingest"]], ids=["classifier", "lexicon"], scope="module"
)
def job(request, tmp_path_factory):
    """A command, and the full dump that it gives when nothing goes wrong."""
    tmp_path = tmp_path_factory.mktemp("job")
    (tmp_path / "t.csv").write_text(spell(as_csv(messages(RECORDS, vocabulary=200))))
    command = [*request.param, tmp_path / "t.csv", "--batch-size=50"]
    Command(*command, "--db", tmp_path / "calm.db").finish()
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
    for goal in [0, *sorted(chance.sample(range(1, RECORDS // 2), 3))]:
        process = Command(*command, "--db", db)
        wait_until(lambda goal=goal: committed(db) >= goal)
        time.sleep(chance.uniform(0, 0.01 if goal else 0.1))
        process.kill()
        positions.append(committed(db))
    assert any(0 < position < RECORDS for position in positions)
    Command(*command, "--db", db).finish()
    assert dump(db, counts_only=False) == expected
    Command("db", "verify", "--db", db).finish()


def test_a_postgresql_restart(postgres, job):
    command, expected = job
    with Postgres() as server:
        db = server.create_database()
        process = Command(*command, "--db", db)
        wait_until(lambda: committed(db))
        server.stop()
        message = process.finish(code=1)
        server.start()
        assert "check that the server is running" in message
        assert message.count("\n") == 1
        Command(*command, "--db", db).finish()
        assert dump(db, counts_only=False) == expected


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))


def test_a_failed_write_to_sqlite(tmp_path, job):
    command, expected = job
    db = tmp_path / "small.db"
    message = Command(*command, "--db", db, prepare=limit_file_size).finish(code=1)
    assert "free space" in message
    assert message.count("\n") == 1
    Command(*command, "--db", db).finish()
    assert dump(db, counts_only=False) == expected


def test_a_failed_write_to_postgresql(postgres, job):
    import psycopg

    command, expected = job
    db = postgres.create_database()
    Command("db", "upgrade", "--db", db).finish()
    with psycopg.connect(db, autocommit=True) as connection:
        # A batch's receipt is written after its counts, so these have to be rolled back.
        connection.execute("ALTER TABLE nb_receipts ADD CONSTRAINT full_up CHECK (id < 5)")
        assert "200 records were committed" in Command(*command, "--db", db).finish(code=1)
        connection.execute("ALTER TABLE nb_receipts DROP CONSTRAINT full_up")
    Command(*command, "--db", db).finish()
    assert dump(db, counts_only=False) == expected


def test_a_failed_write_while_spilling(db):
    rows = as_csv(messages(6 * RECORDS))
    process = Command(
        "ingest", "-", "--batch-size=200", "--db", db, stdin=rows, prepare=limit_file_size
    )
    assert "TMPDIR" in process.finish(code=1)
    assert committed(db) == 0


def test_a_killed_sync_forgets_nothing_and_the_next_is_exact(db, store):
    old, new = ([Example(*row, n) for n, row in enumerate(messages(k, k))] for k in (300, 200))
    follow(store.classifier(), old)

    def until_killed():
        yield from new[:150]
        if store.classifier().files()[0]["records"] < 300:  # some of these have been committed
            os.kill(os.getpid(), signal.SIGKILL)
        yield from new[150:]

    with pytest.raises(EOFError):
        Forked(lambda: follow(store.classifier(), until_killed, Pace(batch_size=50))).result()
    assert store.classifier().describe()["records"] == 300
    assert follow(store.classifier(), new).replaced == 100
    store.classifier("fresh").ingest(new)
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


@pytest.mark.parametrize("last", [3, 18])
def test_small_files_that_are_killed_within_their_shared_transaction(db, store, tmp_path, last):
    rows = list(messages(100))
    paths = [tmp_path / f"{number}.csv" for number in range(20)]
    for number, path in enumerate(paths):
        path.write_text(as_csv(rows[5 * number : 5 * number + 5]))

    def until_killed():
        files_read = itertools.count()

        def on_bytes(_):
            if next(files_read) == last:
                os.kill(os.getpid(), signal.SIGKILL)

        reading = nbstore.ReadOptions(on_bytes=on_bytes)
        store.classifier().ingest_files(*paths, reading=reading, pace=Pace(batch_size=50))

    with pytest.raises(EOFError):
        Forked(until_killed).result()
    assert 0 < store.classifier().describe()["records"] == committed(db) < 5 * last
    store.classifier().ingest_files(*paths)
    store.classifier("fresh").ingest(rows)
    assert dump(db, classifier="default") == dump(db, classifier="fresh")
