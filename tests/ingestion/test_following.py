"""A followed source: after each sync the counts are those of a fresh ingestion."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from following import follow
from nbstore import Example, Pace
from nbstore.errors import ConflictError, InputError
from nbstore_plugins.extractors import Phrases
from support import counts, dump, messages

ROWS = [Example(text, label, n) for n, (text, label) in enumerate(messages(60))]
CHANGED = [
    ROWS[0]._replace(input="edited"),
    ROWS[1]._replace(label="z"),
    ROWS[2]._replace(label=None),
    *ROWS[4:],
    Example("new", "a", 99),
]
SMALL = Pace(batch_size=10)


def assert_fresh(store, db, examples):
    store.classifier("fresh").ingest(examples)
    assert dump(db, classifier="default") == dump(db, classifier="fresh")


def test_a_sync_adds_replaces_and_forgets(store, db):
    model = store.classifier()
    follow(model, ROWS, SMALL)
    report = follow(model, CHANGED, SMALL)
    assert (report.added, report.replaced, report.forgotten, report.skipped) == (1, 2, 2, 57)
    assert_fresh(store, db, CHANGED)
    assert model.files() == [{"path": "table", "records": 60}]
    assert model.forget_files("table").forgotten == 59
    assert (counts(db, classifier="default"), model.files()) == ([], [])


@pytest.mark.parametrize(("before", "after"), [(1, 0), (60, 0), (110, 11)])
def test_a_source_that_is_empty_for_now_loses_nothing(store, db, before, after):
    rows = [Example(*row, n) for n, row in enumerate(messages(before))]
    follow(model := store.classifier(), rows)
    model.relabel(before - 1, "right")
    whole = dump(db)
    with pytest.raises(ConflictError, match="if_changed='replace'"):
        follow(model, rows[:after])
    assert (follow(model, rows).added, dump(db)) == (0, whole)
    assert follow(model, rows[:after], if_changed="replace").forgotten == before - after
    assert model.describe()["records"] == after


@pytest.mark.parametrize(("before", "after"), [(100, 1), (110, 12)])
def test_a_source_may_lose_less_than_that(store, before, after):
    rows = [Example(*row, n) for n, row in enumerate(messages(before))]
    follow(store.classifier(), rows)
    assert follow(store.classifier(), rows[:after]).forgotten == before - after


def test_only_changed_texts_are_counted_again(store, monkeypatch):
    follow(store.classifier(), ROWS)
    extracted, real = [], Phrases.extract
    monkeypatch.setattr(Phrases, "extract", lambda _, text: extracted.append(text) or real(_, text))
    follow(store.classifier(), CHANGED)
    assert extracted == ["edited", "new"]


def test_the_same_content_is_not_read_again_unless_a_record_was_forgotten(store):
    model = store.classifier()
    follow(model, ROWS, content=lambda: "same")
    assert follow(model, ROWS[:1], content=lambda: "same").skipped == 60
    model.forget_ids(5)
    assert follow(model, ROWS, content=lambda: "same").added == 1


def test_a_read_that_fails_midway_forgets_nothing(store, db):
    def failing():
        yield from CHANGED[:40]
        yield Example("no id", "a")

    model = store.classifier()
    follow(model, ROWS, content=lambda: "first")
    with pytest.raises(InputError, match="no id"):
        follow(model, failing, SMALL, content=lambda: "second")
    assert model.describe()["records"] == 60
    follow(model, ROWS, content=lambda: "first")  # the edits that were committed are undone
    assert_fresh(store, db, ROWS)


def test_syncs_at_once_end_with_one_of_their_readings(store, db):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda rows: follow(store.classifier(), rows, SMALL), [ROWS, CHANGED] * 2))
    store.classifier("one").ingest(ROWS)
    store.classifier("other").ingest(CHANGED)
    assert dump(db, classifier="default") in [dump(db, classifier=n) for n in ("one", "other")]
