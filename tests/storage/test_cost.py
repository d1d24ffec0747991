"""What work costs, in the statements and steps that the driver reports, rather than in time."""

import sqlite3
import subprocess
import sys
from contextlib import suppress

import pytest

import nbstore
from nbstore import Columns, Example
from support import SAMPLES, messages


def mixed(number, seed=0):
    pairs = messages(number, seed)
    return [({"text": t, "size": len(t), "first": t[:2]}, label) for t, label in pairs]


@pytest.fixture
def model(statements, store):
    model = store.classifier()
    model.ingest(mixed(500), columns=Columns.stated(text="text", number="size", category="first"))
    model.classify("w1")
    return model


SET_UP = {"sqlite": 0, "postgresql": 7}
"""What a transaction spends on its settings."""


def test_questions_take_statements_by_the_batch(model, statements, backend):
    def cost(number):
        queries = [row for row, _ in mixed(number, seed=number)]
        return statements(lambda: list(model.classify_many(queries, jobs=1)))

    most = 13 + 2 * SET_UP[backend]  # whole texts are looked up after the sums
    assert 0 < statements(lambda: model.classify(mixed(1, seed=7)[0][0])) <= most
    assert max(cost(2), cost(900)) <= most
    assert cost(5000) <= 5 * most


def test_lessons_take_statements_by_the_batch_and_one_for_each_id(model, statements):
    def cost(lessons):
        return statements(lambda: model.ingest(lessons))

    assert 0 < cost(mixed(1, seed=1)) <= 42
    assert cost(mixed(3000, seed=2)) <= 60
    with_ids = [Example(*lesson, id=id) for id, lesson in enumerate(mixed(1000, seed=3))]
    assert cost(with_ids) <= 60 + 1000


@pytest.mark.parametrize("method", ["weighted", "multinomial", "complement", "bernoulli"])
def test_work_does_not_grow_with_the_vocabulary(connections, tmp_path, method):
    def steps(vocabulary):
        with nbstore.connect(tmp_path / f"{vocabulary}.db") as store:
            model = store.classifier(method=method)
            rows = [({"text": f"w{n}", "code": f"c{n}"}, "ab"[n % 2]) for n in range(vocabulary)]
            model.ingest(rows, columns=Columns.stated(text="text", category="code"))
            model.classify("w1")
            before, ticks = list(connections), []
            for each in before:
                with suppress(sqlite3.ProgrammingError):  # it is closed
                    each.set_progress_handler(lambda: ticks.append(1), 10)
            model.classify(rows[1][0])
            list(model.classify_many(row for row, _ in rows[:20]))
            model.ingest(rows[:1])
            model.forget(rows[:2])
            assert connections == before, "a connection went uncounted"
            return len(ticks)

    assert steps(5000) < 1.1 * steps(500)


def test_a_query_imports_nothing_heavy(tmp_path):
    db = tmp_path / "a.db"
    with nbstore.connect(db) as store:
        store.classifier().ingest_files(SAMPLES / "messages.csv")
    command = [sys.executable, "-X", "importtime", "-m", "nbstore", "classify", "hi", "--db", db]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "sqlalchemy" in imported
    assert imported & {"alembic", "fastapi", "numpy", "psycopg", "pydantic", "filelock"} == set()
