"""A store that was in use before a fork loses nothing, in the parent or in the child."""

import os
import subprocess
import sys
import threading

import pytest
import sqlalchemy as sa

import nbstore
from nbstore.errors import StorageError
from servers import wait_until
from sharing import RED_BLUE, Worker, engine_for, records

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize(
    "way", ["the parent's store", "its own store", "the parent's engine", "an engine with no pool"]
)
def test_a_worker_teaches_after_its_parent_has_closed(db, way):
    engine = engine_for(db, poolclass=sa.NullPool if "no pool" in way else None)
    store = nbstore.connect(engine if "engine" in way else db)
    store.classifier().ingest(RED_BLUE)
    store.classifier().classify("red")

    def teach():
        model = (nbstore.connect(db) if "own" in way else store).classifier()
        for _ in range(2):
            for _ in range(5):
                model.ingest([("green", "c")])
            yield

    with Worker(teach) as worker:
        worker.step()
        assert store.classifier().classify("green").label == "c"
        store.close()
        engine.dispose()
        with nbstore.connect(db) as another:
            another.classifier().ingest([("pink", "d")])
        worker.step()
        assert records(db) == {"a": 1, "b": 1, "c": 10, "d": 1}
    with nbstore.connect(db) as store:
        assert store.classifier().verify() == []


DAEMON = """
import os, sys, nbstore
model = nbstore.connect(sys.argv[1]).classifier()
model.ingest([("red", "a")])
read, write = os.pipe()
if os.fork():
    sys.exit()
os.close(write)
model.ingest([("green", "c")])
os.read(read, 1)  # until the parent has gone
for _ in range(100):
    model.ingest([("green", "c")])
os._exit(0)
"""


def test_a_child_outlives_its_parent(tmp_path):
    db = tmp_path / "a.db"
    done = subprocess.run([sys.executable, "-c", DAEMON, db], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert records(db) == {"a": 1, "c": 101}


def test_forks_among_busy_threads(store, db):
    model = store.classifier()
    model.ingest(RED_BLUE)
    stop, taught = threading.Event(), []

    def keep_busy():
        while not stop.is_set():
            taught.append(model.ingest([("pink", "d")]))
            model.classify("red")

    def teach():
        yield model.ingest([("green", "c")]).added

    threads = [threading.Thread(target=keep_busy) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        wait_until(lambda: taught)
        for _ in range(4):
            with Worker(teach) as worker:
                assert worker.step() == 1
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert records(db) == {"a": 1, "b": 1, "c": 4, "d": len(taught)}


def test_a_fork_inside_a_transaction_spoils_nothing(store, db, backend):
    model = store.classifier()
    model.ingest(RED_BLUE)

    def teach():
        yield nbstore.connect(db).classifier().ingest([("green", "c")]).added

    with store._database.write() as tx:
        tx.rows("UPDATE nb_models SET name = 'renamed'")
        worker = Worker(teach)
    with worker:
        if backend == "sqlite":
            with pytest.raises(StorageError, match="forked while"):
                worker.step()
        else:
            assert worker.step() == 1
    assert records(db, classifier="renamed") == {"a": 1, "b": 1}


def test_a_child_keeps_an_engines_database_in_memory():
    engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool)
    model = nbstore.connect(engine).classifier()
    model.ingest(RED_BLUE)

    def ask():
        yield model.classify("red").label

    with Worker(ask) as worker:
        assert worker.step() == "a"
    engine.dispose()


def test_a_child_leaves_its_parents_scratch_database():
    with nbstore.connect(":memory:") as store:
        store.classifier().ingest(RED_BLUE)
        if not (child := os.fork()):
            store.close()
            os._exit(0)
        os.waitpid(child, 0)
        assert store.classifier().classify("red").label == "a"
