"""Fixtures that run a test on real SQLite and real PostgreSQL."""

import io
import json
import os
import sqlite3
import sys
import uuid
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

import psycopg
import pytest
from hypothesis import HealthCheck, settings

import nbstore
from servers import Postgres, postgres_binaries
from support import ROOT

DATA = Path(os.environ.get("NBSTORE_DATA", ROOT.parent / "shared/data")).resolve()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With NBSTORE_NO_SKIPS set, a missing program or data set is a failure."""
    report = yield
    if report.skipped and os.environ.get("NBSTORE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skips are not allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not DATA.is_dir():
        pytest.skip(f"the data sets are not in {DATA}; set NBSTORE_DATA")
    return DATA


@pytest.fixture(scope="session")
def postgres():
    if not postgres_binaries():
        pytest.skip("PostgreSQL's server is not installed (on Debian: apt install postgresql)")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def new_db(backend, request, tmp_path_factory):
    """A function that gives the path or URL of a database that holds nothing yet."""
    if backend == "postgresql":
        return request.getfixturevalue("postgres").create_database
    folder = tmp_path_factory.mktemp("databases")
    return lambda: str(folder / f"{uuid.uuid4().hex}.db")


@pytest.fixture
def db(new_db, backend, request):
    target = new_db()
    server = request.getfixturevalue("postgres") if backend == "postgresql" else None
    yield target
    if server:
        server.drop_database(target)


@pytest.fixture
def store(db):
    with nbstore.connect(db) as opened:
        yield opened


@pytest.fixture
def connections(monkeypatch):
    """Every connection that is opened from now on, through either driver."""
    opened = []
    for driver in (sqlite3, psycopg):

        def connect(*given, real=driver.connect, **named):
            opened.append(real(*given, **named))
            return opened[-1]

        monkeypatch.setattr(driver, "connect", connect)
    return opened


@pytest.fixture
def statements(connections, db, backend, tmp_path):
    """Counts what some work runs, by SQLite's own trace or by libpq's."""

    def count(work):
        before, ran = list(connections), []
        live = [each for each in before if not getattr(each, "closed", False)]
        with (tmp_path / "trace").open("w+") as trace:
            for each in live:
                if backend == "postgresql":
                    each.pgconn.trace(trace.fileno())
                else:
                    with suppress(sqlite3.ProgrammingError):  # it is closed
                        each.set_trace_callback(ran.append)
            work()
            for each in live if backend == "postgresql" else ():
                each.pgconn.untrace()
            trace.seek(0)
            ran += [line for line in trace if "\tCommandComplete\t" in line]
        assert connections == before, "a connection went uncounted"
        return len(ran)

    return count


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        """The output of `--format jsonl`."""
        return [json.loads(line) for line in self.out.split("\n")[:-1]]


@pytest.fixture
def cli(db, tmp_path, monkeypatch):
    """Runs `nbstore` in this process, in an empty folder, and checks its exit code."""
    from nbstore.cli.app import run

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBSTORE_DB", db)

    def invoke(*arguments, stdin="", code=0):
        given = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(given))))
        out, err = io.TextIOWrapper(io.BytesIO(), newline=""), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        outcome = Outcome(stop.value.code or 0, out.buffer.getvalue().decode(), err.getvalue())
        assert outcome.code == code, outcome.err
        return outcome

    return invoke
