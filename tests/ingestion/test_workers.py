"""More cores, or a cluster, give the same results in the same order."""

import subprocess
import sys
from pathlib import Path

import pytest

from servers import free_port, is_listening, wait_until
from support import as_csv, dump, finish, messages, spell, start

ROWS = list(messages(12_000))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a Dask scheduler with two workers."""
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    # The scheduler's HTTP server runs even with no dashboard, so it too is kept to loopback.
    private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    commands = [
        ["scheduler", f"--port={port}"],
        *[["worker", address, "--nthreads=1", "--no-nanny"]] * 2,
    ]
    folder = tmp_path_factory.mktemp("dask")
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *c, *private], cwd=folder, stderr=subprocess.DEVNULL
        )
        for c in commands
    ]
    try:
        wait_until(lambda: is_listening(port))
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("command", [["ingest"], ["words", "ingest"]])
@pytest.mark.parametrize("on_cluster", [False, True])
def test_counting_elsewhere(cli, db, request, command, on_cluster):
    option = f"--scheduler={request.getfixturevalue('cluster')}" if on_cluster else "--jobs=2"
    Path("t.csv").write_text(spell(as_csv(ROWS)))
    cli(*command, "t.csv", "--db=alone.db")
    for _ in range(2):
        finish(start(*command, "t.csv", option))
    assert dump(db, counts_only=False) == dump("alone.db", counts_only=False)


def test_a_scheduler_that_is_not_there(cli, monkeypatch):
    monkeypatch.setattr("nbstore.cli.ingesting._DASK_CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    assert "No Dask scheduler" in cli("ingest", "-", "--scheduler", address, code=1).err


@pytest.mark.parametrize("command", [["classify", "--input"], ["evaluate"]])
def test_asking_in_parallel_under_any_hash_seed(cli, monkeypatch, command):
    Path("t.csv").write_text(as_csv(ROWS[:3500]))
    cli("ingest", "-", stdin=as_csv(ROWS[3500:5000]))
    outputs = set()
    for jobs in ("1", "3"):
        monkeypatch.setenv("PYTHONHASHSEED", jobs)
        outputs.add(finish(start(*command, "t.csv", "--jobs", jobs, "--format=jsonl")))
    assert len(outputs) == 1
