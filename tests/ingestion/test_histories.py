"""Any history must leave the counts that a plain in-memory account of it gives."""

import io
import itertools
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from following import follow
from nbstore import Columns, Example, Pace
from nbstore.errors import FileChangedError, NotFoundError
from support import as_csv, dump, spell

LABELS = st.sampled_from("abc")
TEXTS = st.lists(st.sampled_from(["red", "green", "blue"]), min_size=1, max_size=3).map(" ".join)
ROWS = st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=4)
IDS = st.sampled_from("123")
ROWS_BY_ID = st.dictionaries(
    IDS, st.tuples(st.sampled_from(["red", "blue red"]), LABELS), min_size=1
)
NAMES = st.sampled_from(["one", "two", "three"])
PACES = st.sampled_from([Pace(batch_size=2), Pace(batch_size=13), Pace()])
DIRECT = "no file"
EXAMPLES = {"sqlite": 6, "postgresql": 1}

# Exports of one log, of which each file holds some beginning.
LOG = [(spell(f"red n{number}"), "abc"[number % 3]) for number in range(60)]


class History(RuleBasedStateMachine):
    """Files without ids. The account is the set of their different beginnings."""

    def __init__(self, db, store):
        super().__init__()
        self.db, self.store = db, store
        self.scratch = tempfile.TemporaryDirectory()
        self.serial = itertools.count()
        self.model = store.classifier(method="multinomial")
        self.lexicon = store.lexicon()
        self.model.ingest([])
        self.lexicon.ingest([])
        self.files = {}  # the rows counted, by name
        self.loose = []
        self.versions = defaultdict(dict)  # by id, then by source, the latest last: text and label
        self.corrections = {}  # by id and the label that a source gives

    def teardown(self):
        self.model.drop()
        self.lexicon.drop()
        self.scratch.cleanup()

    def path(self, name):
        return Path(self.scratch.name, f"{name}.csv")

    def own_rows(self, rows):
        return [(spell(f"{text} own{next(self.serial)}"), label) for text, label in rows]

    def read(self, files, pace=None, if_changed="refuse"):
        for name, rows in files.items():
            self.path(name).write_text(as_csv(rows))
        paths = [*map(self.path, files)]
        self.model.ingest_files(*paths, if_changed=if_changed, pace=pace)
        self.lexicon.ingest_files(*paths, text=["text"], if_changed=if_changed, pace=pace)
        self.files |= files

    @rule(name=NAMES, length=st.sampled_from([0, 10, 17, 26, 50]), rows=ROWS, pace=PACES)
    def export(self, name, length, rows, pace):
        new = LOG[:length] + self.own_rows(rows[bool(length) :])
        old = self.files.get(name, [])
        if new[: len(old)] == old:
            self.read({name: new}, pace)
            return
        with pytest.raises(FileChangedError):
            self.read({name: new})
        self.read({name: new}, pace, if_changed="replace")

    @rule(name=NAMES, rows=ROWS, pace=PACES)
    def append(self, name, rows, pace):
        old = self.files.get(name, [])
        more = LOG[len(old) : len(old) + 10] if old == LOG[: len(old)] else []
        self.read({name: old + (more or self.own_rows(rows))}, pace)

    @rule(name=NAMES, rows=ROWS)
    def rotate(self, name, rows):
        if name in self.files:
            rotated = f"rotated-{next(self.serial)}"
            self.read({name: self.own_rows(rows), rotated: self.files[name]})

    @precondition(lambda machine: any(rows[:50] == LOG[:50] for rows in machine.files.values()))
    @rule(start=st.integers(1, 18))
    def overlap_in_the_middle(self, start):
        with pytest.raises(FileChangedError, match="long run"):
            self.read({"middle": LOG[start:]})

    @precondition(lambda machine: machine.files)
    @rule(data=st.data())
    def forget_file(self, data):
        name = data.draw(st.sampled_from(sorted(self.files)))
        for model in (self.model, self.lexicon):
            model.forget_files(self.path(name))
            with pytest.raises(NotFoundError):
                model.forget_files(self.path(name))
        del self.files[name]

    @rule(rows=ROWS)
    def ingest_rows(self, rows):
        self.model.ingest(rows)
        self.loose += rows

    @precondition(lambda machine: machine.loose)
    @rule()
    def forget_row(self):
        self.model.forget([self.loose.pop(0)])

    @rule()
    def dump_and_load(self):
        self.store.dump(text := io.StringIO())
        self.model.drop()
        self.lexicon.drop()
        self.store.load([text.getvalue()])

    @invariant()
    def counts_match(self):
        beginnings = {
            tuple(rows[: n + 1]) for rows in self.files.values() for n in range(len(rows))
        }
        from_files = [rows[-1] for rows in beginnings]
        with_ids = []
        for record_id, versions in self.versions.items():
            for text, label in list(versions.values())[-1:]:
                with_ids.append((text, self.corrections.get((record_id, label), label)))
        expected = Counter()
        for text, label in [*from_files, *self.loose, *with_ids]:
            expected.update([("records", "", label, ""), ("records", "text", label, "")])
            expected.update(("features", "text", label, word) for word in text.split())
        self.store.dump(dumped := io.StringIO(), counts_only=True)
        lines = [json.loads(line) for line in dumped.getvalue().splitlines() if line[0] == "["]
        assert {tuple(line[:4]): line[4] for line in lines if line[2]} == expected
        words = {line[3]: line[4] for line in lines if line[0] == "words"}
        assert words == Counter(word for text, _ in from_files for word in text.split())
        assert self.model.verify() == []


class HistoryWithIds(History):
    """Adds sources that overlap by id. The account lists the version that each one holds."""

    def hold(self, source, rows, *, only=False):
        for record_id, version in rows.items():
            if self.versions[record_id].get(source) != version or source == DIRECT:
                self.versions[record_id].pop(source, None)
                self.versions[record_id][source] = version
        for record_id in self.versions.keys() - rows.keys() if only else ():
            self.versions[record_id].pop(source, None)
        given = {(i, label) for i, held in self.versions.items() for _, label in held.values()}
        self.corrections = {key: self.corrections[key] for key in given & self.corrections.keys()}

    def correct(self, record_id, right):
        for _, label in self.versions[record_id].values():
            self.corrections[record_id, label] = right

    @rule(
        name=NAMES, rows=ROWS_BY_ID, if_changed=st.sampled_from(["refuse", "replace"]), pace=PACES
    )
    def export_with_ids(self, name, rows, if_changed, pace):
        path = self.path(f"ids-{name}")
        path.write_text(as_csv([(i, *row) for i, row in rows.items()], "id,text,label\n"))
        self.model.ingest_files(
            path, columns=Columns.stated(id="id"), if_changed=if_changed, pace=pace
        )
        self.hold(path, rows, only=if_changed == "replace")

    @rule(rows=ROWS_BY_ID, pace=PACES)
    def follow_a_table(self, rows, pace):
        follow(self.model, [Example(*row, i) for i, row in rows.items()], pace=pace)
        self.hold("table", rows)
        for record_id, versions in self.versions.items():
            if "table" in versions and DIRECT in versions:  # it undoes the lessons about its rows
                given, taught = versions["table"][1], versions.pop(DIRECT)[1]
                if given != taught == self.corrections.get((record_id, given)):
                    self.correct(record_id, given)
        self.hold("table", rows, only=True)

    @rule(record_id=IDS, text=TEXTS, label=LABELS)
    def teach(self, record_id, text, label):
        self.model.ingest([Example(text, label, record_id)])
        versions = self.versions[record_id]
        had = {v[1] for v in [*list(versions.values())[-1:], versions.get(DIRECT)] if v}
        self.hold(DIRECT, {record_id: (text, label)})
        if had - {label}:
            self.correct(record_id, label)

    @precondition(lambda machine: any(machine.versions.values()))
    @rule(data=st.data(), label=LABELS)
    def relabel_or_forget_a_source(self, data, label):
        held = [(i, source) for i, sources in self.versions.items() for source in sources]
        record_id, source = data.draw(st.sampled_from(held))
        if source == DIRECT and len(self.versions[record_id]) == 1:
            self.model.forget_ids(record_id)
            self.versions[record_id].clear()
            self.hold(DIRECT, {})
        elif source == DIRECT or label == "a":
            self.model.relabel(record_id, label)
            self.correct(record_id, label)
        else:
            self.model.forget_files(source)
            self.hold(source, {}, only=True)


@pytest.mark.parametrize("machine", [History, HistoryWithIds])
def test_any_history(db, store, backend, machine):
    steps = settings(
        max_examples=EXAMPLES[backend], stateful_step_count=25, phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: machine(db, store), settings=steps)


RECORDS = st.fixed_dictionaries(
    {"note": TEXTS},
    optional={"colour": st.sampled_from(["x", "y"]), "size": st.floats(-1e12, 1e12)},
)


@settings(max_examples=12)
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
