"""Any history must leave the counts that a plain in-memory account of it gives."""

import io
import itertools
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import nbstore
from nbstore import Columns, Example, Pace
from support import as_csv, counts, dump

LABELS = st.sampled_from("abc")
TEXTS = st.lists(st.sampled_from(["red", "green", "blue"]), min_size=1, max_size=3).map(" ".join)
ROWS = st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=4)
IDS = st.sampled_from("123")
PICK = st.runner().flatmap(lambda machine: st.sampled_from(sorted(machine.files)))
SMALL_BATCHES = Pace(batch_size=2)

has_files = precondition(lambda machine: machine.files)


class History(RuleBasedStateMachine):
    def __init__(self, db, store):
        super().__init__()
        self.db, self.store = db, store
        self.scratch = tempfile.TemporaryDirectory()
        self.serial = itertools.count()
        self.model = store.classifier(method="multinomial")
        self.lexicon = store.lexicon()
        self.model.ingest([])
        self.lexicon.ingest([])
        self.files = {}  # the rows on disk, by path
        self.counted = {}  # the rows counted, by path
        self.loose = []
        self.records = {}  # by id: text, label and the source's label

    def teardown(self):
        self.model.drop()
        self.lexicon.drop()
        self.scratch.cleanup()

    def write(self, path, rows):
        path.write_text(as_csv(rows))
        self.files[path] = rows

    def own_first_row(self):
        """Files that start alike are copies; these are not meant to be."""
        return f"red {'x' * (2 + next(self.serial))}", "a"

    def new_path(self):
        return Path(self.scratch.name, f"{next(self.serial)}.csv")

    def read(self, *paths, if_changed="refuse"):
        self.model.ingest_files(*paths, if_changed=if_changed, pace=SMALL_BATCHES)
        self.lexicon.ingest_files(*paths, text=["text"], if_changed=if_changed, pace=SMALL_BATCHES)
        self.counted |= {path: self.files[path] for path in paths}

    @rule(rows=ROWS, padding=st.sampled_from([0, 300]))
    def create(self, rows, padding):
        self.write(self.new_path(), [self.own_first_row(), ("blue " * padding + "red", "b"), *rows])

    @has_files
    @rule(path=PICK, rows=ROWS)
    def append(self, path, rows):
        self.write(path, self.files[path] + rows)

    @has_files
    @rule(path=PICK)
    def ingest(self, path):
        self.read(path)

    @has_files
    @rule(path=PICK, rows=ROWS)
    def rotate(self, path, rows):
        old = path.rename(self.new_path())
        self.files[old] = self.files[path]
        self.write(path, [self.own_first_row(), *rows])
        self.read(path, old)

    @has_files
    @rule(path=PICK, rows=ROWS)
    def edit(self, path, rows):
        self.write(path, [self.own_first_row(), *rows])
        if path in self.counted:
            with pytest.raises(nbstore.errors.FileChangedError):
                self.read(path)
        self.read(path, if_changed="replace")

    @has_files
    @rule(path=PICK)
    def forget_file(self, path):
        for model in (self.model, self.lexicon):
            if path in self.counted:
                model.forget_files(path)
            else:
                with pytest.raises(nbstore.errors.NotFoundError):
                    model.forget_files(path)
        self.counted.pop(path, None)

    @rule(rows=ROWS)
    def ingest_rows(self, rows):
        self.model.ingest(rows)
        self.loose += rows

    @precondition(lambda machine: machine.loose)
    @rule()
    def forget_row(self):
        self.model.forget([self.loose.pop(0)])

    @rule(record_id=IDS, text=TEXTS, label=LABELS)
    def ingest_with_id(self, record_id, text, label):
        self.model.ingest([Example(text, label, record_id)])
        _, held, source = self.records.get(record_id, (None, None, None))
        self.records[record_id] = text, held if source == label else label, label

    @precondition(lambda machine: machine.records)
    @rule(label=st.none() | LABELS)
    def relabel_or_forget(self, label):
        record_id = next(iter(self.records))
        text, _, source = self.records.pop(record_id)
        if label:
            self.model.relabel(record_id, label)
            self.records[record_id] = text, label, source
        else:
            self.model.forget_ids(record_id)

    @rule()
    def dump_and_load(self):
        self.store.dump(text := io.StringIO())
        self.model.drop()
        self.lexicon.drop()
        self.store.load([text.getvalue()])

    @invariant()
    def counts_match(self):
        from_files = [row for rows in self.counted.values() for row in rows]
        expected = Counter()
        for text, label, *_ in [*from_files, *self.loose, *self.records.values()]:
            expected.update([("records", "", label, ""), ("records", "text", label, "")])
            expected.update(("features", "text", label, word) for word in text.split())
        assert {
            tuple(line[:4]): line[4] for line in counts(self.db, classifier="default")
        } == expected

        words = {
            line[3]: line[4] for line in counts(self.db, lexicon="default") if line[0] == "words"
        }
        assert words == Counter(word for text, _ in from_files for word in text.split())
        assert self.model.verify() == self.lexicon.verify() == []


def test_any_history(db, store):
    steps = settings(max_examples=15, stateful_step_count=30)
    run_state_machine_as_test(lambda: History(db, store), settings=steps)


RECORDS = st.fixed_dictionaries(
    {"note": TEXTS},
    optional={"colour": st.sampled_from(["x", "y"]), "size": st.floats(-1e12, 1e12)},
)


@given(st.lists(st.tuples(RECORDS, LABELS), min_size=1, max_size=10), st.randoms())
def test_any_pieces_in_any_order_equal_the_whole(store, db, rows, chance):
    columns = Columns.stated(text="note", category="colour", number="size")
    whole, pieces = store.classifier("whole"), store.classifier("pieces")
    for model in (whole, pieces):
        model.ingest([({"note": "x", "colour": "x", "size": 0}, "a")], columns=columns)
    try:
        whole.ingest(rows)
        remaining = chance.sample(rows, len(rows))
        while remaining:
            pieces.ingest([remaining.pop() for _ in range(chance.randint(1, len(remaining)))])
        assert dump(db, classifier="whole") == dump(db, classifier="pieces")
    finally:
        whole.drop()
        pieces.drop()
