"""More cores, or a cluster, give the same results in the same order."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from dying import only_in
from nbstore.parallel import with_helpers
from servers import free_port
from support import as_csv, dump, finish, messages, spell, start

ROWS = list(messages(1_200, vocabulary=200))


@pytest.fixture(scope="module")
def cluster():
    """The address of a Dask scheduler with two workers, all on loopback."""
    from distributed import LocalCluster

    private = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **private) as running:
        yield running.scheduler_address


@pytest.mark.parametrize("command", [["ingest", "--id-column=id"], ["words", "ingest"]])
def test_counting_on_a_cluster(cli, db, cluster, command):
    rows = [(str(number), *row) for number, row in enumerate(ROWS[:600])]
    Path("t.csv").write_text(spell(as_csv(rows, "id,text,label\n")))
    cli(*command, "t.csv", "--batch-size=200", "--db=alone.db")
    for _ in range(2):
        cli(*command, "t.csv", "--batch-size=200", "--scheduler", cluster)
    assert dump(db, counts_only=False) == dump("alone.db", counts_only=False)


UNGUARDED_PROGRAM = """
import sys
import nbstore
from nbstore import helpers
from nbstore.ingestion import batches

assert batches._TASK_SIZE and batches._BATCH_KEYS and helpers._work_until_first_is_done
print("started")
batches._TASK_SIZE, batches._BATCH_KEYS = 12_000, 2_000
helpers._work_until_first_is_done = lambda *_: None  # leave it all to the helper
with nbstore.connect(sys.argv[1]) as store:
    store.classifier().ingest_files("t.csv", pace=nbstore.Pace(jobs=2))
    store.lexicon().ingest_files("t.csv", pace=nbstore.Pace(jobs=2))
"""


def test_a_helper_counts_alike_and_never_runs_the_callers_program(cli, db):
    Path("t.csv").write_text(spell(as_csv(ROWS)))
    Path("program.py").write_text(UNGUARDED_PROGRAM)
    assert subprocess.check_output([sys.executable, "program.py", db], timeout=100) == b"started\n"
    for command in (["ingest"], ["words", "ingest"]):
        cli(*command, "t.csv", "--jobs=1", "--db=alone.db")
    assert dump(db) == dump("alone.db")
    cli("db", "verify")
    assert cli("forget", "t.csv").out == "1,200 records forgotten.\n"


def test_a_helper_can_count_without_importing_the_storage():
    script = (
        "import sys, nbstore.helpers, nbstore.ingestion.batches;"
        "from nbstore.classification.features import StoredExtractor;"
        "StoredExtractor.new('phrases').load(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"sqlalchemy" not in loaded.stdout.split()


def test_what_a_helper_fails_at_is_done_here(tmp_path):
    work = partial(only_in, os.getpid(), tmp_path / "a helper began")
    assert list(with_helpers(work, range(8), 2, lambda _: 1)) == [(n, n * n) for n in range(8)]


LATE_THREAD = """
import threading
from nbstore.parallel import with_helpers

def work():
    threading.main_thread().join()
    print(*(result for _, result in with_helpers(abs, range(-5, 0), 2, lambda _: 1)))

threading.Thread(target=work).start()
"""


@pytest.mark.parametrize("first", ["", "import nbstore.helpers"])
def test_a_thread_that_outlives_the_main_one_finishes_its_work(first):
    printed = subprocess.check_output([sys.executable, "-c", first + LATE_THREAD], timeout=100)
    assert printed.split() == b"5 4 3 2 1".split()


def test_a_scheduler_that_is_not_there(cli, monkeypatch):
    monkeypatch.setattr("nbstore.cli.ingesting._DASK_CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    assert "No Dask scheduler" in cli("ingest", "-", "--scheduler", address, code=1).err


@pytest.mark.parametrize("command", [["classify", "--input"], ["evaluate"]])
def test_asking_in_parallel_under_any_hash_seed(cli, monkeypatch, command):
    Path("t.csv").write_text(as_csv(ROWS[:1100]))
    cli("ingest", "-", stdin=as_csv(ROWS[1100:]))
    outputs = set()
    for jobs in ("1", "3"):
        monkeypatch.setenv("PYTHONHASHSEED", jobs)
        outputs.add(finish(start(*command, "t.csv", "--jobs", jobs, "--format=jsonl")))
    assert len(outputs) == 1
