"""Large and small writes take different ways to the same counts and totals."""

import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import nbstore
from nbstore import Columns, Example, Pace
from nbstore.storage.class_totals import ClassTotals
from support import as_csv, counts, dump, messages


def test_the_features_seen_once_follow_writes_of_any_size(store):
    chance, rows, held = random.Random(3), list(messages(400, vocabulary=900)), []
    model = store.classifier(extractor="words")
    for size in (200, 1, 3, -1, 100, 1, -2, -180, 2, -1, 90):
        if size > 0:
            model.ingest(some := [rows.pop() for _ in range(size)], pace=Pace(batch_size=40))
            held += some
        else:
            model.forget([held.pop(chance.randrange(len(held))) for _ in range(-size)])
        words = Counter(word for text, _ in held for word in text.split())
        with model._snapshot() as (tx, state):
            text = ClassTotals.read(tx, state.model.id).attributes["text"]
        assert (text.features, text.seen_once) == (len(words), [*words.values()].count(1))
        assert model.verify() == []


@pytest.mark.parametrize("seed", range(3))
def test_a_small_write_in_many_parts_moves_features_between_classes(store, monkeypatch, seed):
    """Counts rise and fall at once, over more rows of a feature than a lookup usually reads."""
    monkeypatch.setattr("nbstore.storage.counters._PART_BYTES", 1)
    chance, labels, words = random.Random(seed), "abcdef", [f"w{n}" for n in range(12)]
    model = store.classifier(extractor="words")
    model.ingest((" ".join(f"{label}{n}" for n in range(300)), label) for label in labels)
    held = {}
    for _ in range(12):
        changed = {
            number: (" ".join(chance.choices(words, k=2)), chance.choice(labels))
            for number in chance.sample(range(8), 4)
        }
        model.ingest(Example(*row, id=number) for number, row in changed.items())
        held |= changed
        seen = Counter(word for text, _ in held.values() for word in text.split())
        with model._snapshot() as (tx, state):
            text = ClassTotals.read(tx, state.model.id).attributes["text"]
        assert text.features - 1800 == len(seen)
        assert text.seen_once - 1800 == [*seen.values()].count(1)
        assert model.verify() == []


def test_the_summary_of_a_mixed_record_takes_back_all_its_counts(store, db):
    columns = Columns.stated(text="note", category=["shop", "day"], number="sum")
    rows = [
        ({"note": f"{text} {'long' * 60} 😀", "shop": text[:2], "day": n % 3, "sum": n / 8}, label)
        for n, (text, label) in enumerate(messages(30))
    ]
    examples = [Example(*row, id=n, weight=n % 3) for n, row in enumerate(rows)]
    model = store.classifier(pairs=True)
    model.ingest(examples, columns=columns)
    model.forget_ids(*range(10))
    plain = [each._replace(id=None) for each in examples[10:]]
    store.classifier("fresh", pairs=True).ingest(plain, columns=columns)
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


@pytest.mark.parametrize("part_bytes", [1, 2**20])
@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_an_applications_file_in_utf_16(tmp_path, monkeypatch, encoding, part_bytes):
    monkeypatch.setattr("nbstore.storage.counters._PART_BYTES", part_bytes)
    with closing(sqlite3.connect(path := tmp_path / "app.db")) as connection:
        connection.executescript(f"PRAGMA encoding = '{encoding}'; CREATE TABLE tickets (id)")
    with nbstore.connect(path) as store:
        store.classifier(extractor="words").ingest([("café", "a"), ("thé", "b")])
    assert ["features", "text", "a", "café", 1] in counts(path)


def test_a_large_write_that_fails_leaves_nothing_for_the_next(store, db, monkeypatch):
    monkeypatch.setattr("nbstore.storage.counters._PART_BYTES", 1)
    model, rows = store.classifier(extractor="words"), [("red", "a"), ("blue", "b")]
    model.ingest(rows)
    with pytest.raises(nbstore.Error):
        model.forget([("green", "a"), ("grey", "b")])
    model.ingest(rows)
    assert [each[2:] for each in counts(db) if each[0] == "features"] == [
        ["b", "blue", 2],
        ["a", "red", 2],
    ]


@pytest.mark.parametrize("with_ids", [False, True])
def test_transactions_of_several_writes(store, db, tmp_path, monkeypatch, with_ids):
    rows = [(str(number), *row) for number, row in enumerate(messages(600))]
    (path := tmp_path / "t.csv").write_text(as_csv(rows, "id,text,label\n"))
    store.classifier("fresh").ingest(row[1:] for row in rows)
    for module in ("writer", "committing"):
        monkeypatch.setattr(f"nbstore.ingestion.{module}.KEYS_AT_ONCE", 4_000)
    monkeypatch.setattr("nbstore.ingestion.batches._TASK_SIZE", 1_500)
    model = store.classifier()
    model.ingest_files(
        path, columns=Columns.stated(id="id" if with_ids else None), pace=Pace(jobs=1)
    )
    assert dump(db, classifier="default") == dump(db, classifier="fresh")
    assert model.verify() == []
    model.ingest([row[1:] for row in rows[:200]], pace=Pace(jobs=1))
    assert model.forget_files(path).forgotten == 600
    assert model.verify() == []
