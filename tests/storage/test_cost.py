"""What a query costs, counted in statements and in SQLite's own steps rather than timed."""

import subprocess
import sys

import pytest

import nbstore
from nbstore import Columns
from nbstore.storage.one_trip import OneTripQuery
from nbstore.storage.transaction import Transaction
from support import SAMPLES, messages


def mixed(number):
    return [({"text": t, "size": len(t), "first": t[:2]}, label) for t, label in messages(number)]


def test_a_batch_takes_a_fixed_number_of_statements(store, monkeypatch):
    model = store.classifier()
    model.ingest(mixed(50), columns=Columns.stated(text="text", number="size", category="first"))
    model.classify("w1")
    statements = []
    for owner, method in (
        (Transaction, "rows"),
        (Transaction, "execute"),
        (Transaction, "repeat"),
        (OneTripQuery, "_spell"),
    ):
        real = getattr(owner, method)
        spy = lambda *given, real=real, **named: statements.append(1) or real(*given, **named)  # noqa: E731
        monkeypatch.setattr(owner, method, spy)

    def cost(work):
        statements.clear()
        work()
        return len(statements)

    asking = {
        cost(lambda n=n: [*model.classify_many(row for row, _ in mixed(n))]) for n in (2, 900)
    }
    learning = {cost(lambda n=n: model.ingest(mixed(n))) for n in (20, 3000)}
    assert asking == {4}
    assert len(learning) == 1


@pytest.mark.parametrize("method", ["weighted", "multinomial", "complement", "bernoulli"])
def test_work_does_not_grow_with_the_vocabulary(tmp_path, method):
    def steps(vocabulary):
        with nbstore.connect(tmp_path / f"{vocabulary}.db") as store:
            model = store.classifier(method=method)
            rows = [({"text": f"w{n}", "code": f"c{n}"}, "ab"[n % 2]) for n in range(vocabulary)]
            model.ingest(rows, columns=Columns.stated(text="text", category="code"))
            model.classify("w1")
            ticks = []
            with model._database.read() as tx:
                tx.driver.set_progress_handler(lambda: ticks.append(1), 10)
            model.classify(rows[1][0])
            list(model.classify_many(row for row, _ in rows[:20]))
            model.ingest(rows[:1])
            model.forget(rows[:2])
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
