"""No wait is silent, endless or busy."""

import fcntl
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import nbstore
from nbstore.errors import BusyError, SettingError
from nbstore.storage import waiting
from servers import wait_until
from sharing import RED_BLUE, Worker, engine_for, records

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

GREEN = [("green", "c")]


@pytest.fixture(autouse=True)
def early_notice(monkeypatch):
    monkeypatch.setattr(waiting, "NOTICE_SECONDS", 0.05)


@pytest.fixture
def stopped_writer(store):
    """As after Ctrl-Z, in the middle of a write."""
    store.classifier().ingest(RED_BLUE)

    def write():
        with store.classifier()._writer().open():
            yield

    with Worker(write) as worker:
        worker.step()
        os.kill(worker.process.pid, signal.SIGSTOP)
        yield worker.process


def test_a_command_says_that_it_waits_and_gives_up(cli, db, stopped_writer, monkeypatch):
    monkeypatch.setenv("NBSTORE_TIMEOUT", "0.3")
    notice, error = cli("ingest", "-", stdin="text,label\nx,c\n", code=1).err.splitlines()
    assert notice.startswith("Waiting for another transaction on ")
    assert "NBSTORE_TIMEOUT" in error
    assert cli("classify", "red", "--format=jsonl").rows[0]["label"] == "a"
    monkeypatch.setenv("NBSTORE_TIMEOUT", "soon")
    assert "number of seconds" in cli("models", code=1).err


def test_reads_go_on_while_writers_queue(db, stopped_writer, caplog):
    with nbstore.connect(db) as store, ThreadPoolExecutor(20) as threads:
        model = store.classifier()
        lessons = [threads.submit(model.ingest, GREEN) for _ in range(20)]
        try:
            wait_until(lambda: len(caplog.records) >= 20)
            assert model.classify("red").label == "a"
            store.ping()
            assert not any(lesson.done() for lesson in lessons)
        finally:
            stopped_writer.kill()
        assert [lesson.result().added for lesson in lessons] == [1] * 20
    assert records(db)["c"] == 20


def test_writers_that_give_up_leave_nothing_behind(db, stopped_writer):
    with nbstore.connect(db, timeout=0.01) as store:
        before = set(threading.enumerate())
        for _ in range(6):
            with pytest.raises(BusyError, match="`timeout`"):
                store.classifier().ingest(GREEN)
        wait_until(lambda: len(set(threading.enumerate()) - before) <= 1)
        stopped_writer.kill()
        with nbstore.connect(db, timeout=30) as other:
            other.classifier().ingest(GREEN)
    assert records(db)["c"] == 1


def test_an_applications_lock_is_waited_for_likewise(db, store, caplog):
    store.classifier().ingest(RED_BLUE)
    engine = engine_for(db)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE nb_models SET name = name")
        with nbstore.connect(db, timeout=0.2) as impatient, pytest.raises(BusyError):
            impatient.classifier().ingest(GREEN)
    engine.dispose()
    assert [record.message[:7] for record in caplog.records] == ["Waiting"]


def test_a_read_of_a_locked_database_gives_up_too(db, backend, caplog):
    engine = engine_for(db)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE tickets (id integer)")  # so, not in WAL mode
    with nbstore.connect(db) as store:
        store.classifier().ingest(RED_BLUE)
    with engine.begin() as connection, nbstore.connect(db, timeout=0.2) as store:
        connection.exec_driver_sql("BEGIN EXCLUSIVE" if backend == "sqlite" else "LOCK nb_models")
        with pytest.raises(BusyError):
            store.classifier().classify("red")
    engine.dispose()
    assert [record.message[:7] for record in caplog.records] == ["Waiting"]


def test_a_writer_sleeps_until_it_is_its_turn(tmp_path, monkeypatch, caplog):
    with nbstore.connect(tmp_path / "a.db") as store, ThreadPoolExecutor(1) as thread:
        store.classifier().ingest(RED_BLUE)
        calls, flock = [], fcntl.flock
        with (tmp_path / "a.db-lock").open() as lock:
            flock(lock, fcntl.LOCK_EX)
            monkeypatch.setattr(fcntl, "flock", lambda *given: calls.append(1) or flock(*given))
            lesson = thread.submit(store.classifier().ingest, GREEN)
            wait_until(lambda: caplog.records)
            assert len(calls) == 2  # one try, and one wait
        assert lesson.result().added == 1


@pytest.mark.parametrize("timeout", [-1, float("nan"), "5"])
def test_a_timeout_is_a_number_of_seconds(timeout):
    with pytest.raises(SettingError, match="seconds"):
        nbstore.connect("a.db", timeout=timeout)


@pytest.mark.parametrize("timeout", [0, float("inf")])
def test_the_extreme_timeouts(db, timeout):
    with nbstore.connect(db, timeout=timeout) as store:
        store.classifier().ingest(RED_BLUE)
        assert store.classifier().classify("red").label == "a"
