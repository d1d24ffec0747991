"""Any history must leave the counts that a plain in-memory account of it gives."""

import io
import itertools
import json
import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from following import follow
from nbstore import Columns, Example, Pace
from nbstore.errors import FileChangedError, NotFoundError
from support import as_csv, dump, spell

LABELS, IDS, WORDS = "abc", "123", ["red", "green", "blue"]
NAMES = ["one", "two", "three"]
PACES = [Pace(batch_size=2), Pace(batch_size=13), Pace()]
DIRECT = "no file"

# Exports of one log, of which each file holds some beginning.
LOG = [(spell(f"red n{number}"), "abc"[number % 3]) for number in range(60)]


class History:
    """Files without ids. The account is the set of their different beginnings.

    Each step returns the kind of thing that it did, or None if there was nothing to do it to.
    """

    STEPS = (
        *("export", "export", "append", "rotate", "overlap_in_the_middle", "forget_file"),
        *("ingest_rows", "forget_row", "dump_and_load"),
    )
    KINDS = frozenset({*STEPS, "replace"})
    LABELS = LABELS

    def __init__(self, store, folder, seed):
        self.store, self.folder = store, folder
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.serial = itertools.count()
        self.model = self.new_model()
        self.lexicon = store.lexicon()
        self.lexicon.ingest([])
        self.files = {}  # the rows counted, by name
        self.loose = []
        self.versions = defaultdict(dict)  # by id, then by source, the latest last: text and label
        self.corrections = {}  # by id and the label that a source gives

    def new_model(self):
        (model := self.store.classifier(method="multinomial")).ingest([])
        return model

    def classes_of(self, label):
        return [label]

    def path(self, name):
        return self.folder / f"{name}.csv"

    def row(self):
        return " ".join(self.chance.choices(WORDS, k=self.pick([1, 2, 3]))), self.pick(self.LABELS)

    def rows(self):
        return [self.row() for _ in range(self.pick([1, 2, 3, 4]))]

    def own_rows(self, rows):
        return [(spell(f"{text} own{next(self.serial)}"), label) for text, label in rows]

    def read(self, files, pace=None, if_changed="refuse"):
        for name, rows in files.items():
            self.path(name).write_text(as_csv(rows))
        paths = [*map(self.path, files)]
        self.model.ingest_files(*paths, if_changed=if_changed, pace=pace)
        self.lexicon.ingest_files(*paths, text=["text"], if_changed=if_changed, pace=pace)
        self.files |= files

    def export(self):
        name, length = self.pick(NAMES), self.pick([0, 10, 17, 26, 50])
        new = LOG[:length] + self.own_rows(self.rows()[bool(length) :])
        old = self.files.get(name, [])
        if new[: len(old)] == old:
            self.read({name: new}, self.pick(PACES))
            return "export"
        with pytest.raises(FileChangedError):
            self.read({name: new})
        self.read({name: new}, self.pick(PACES), if_changed="replace")
        return "replace"

    def append(self):
        old = self.files.get(name := self.pick(NAMES), [])
        more = LOG[len(old) : len(old) + 10] if old == LOG[: len(old)] else []
        self.read({name: old + (more or self.own_rows(self.rows()))}, self.pick(PACES))
        return "append"

    def rotate(self):
        if not (names := [name for name in NAMES if name in self.files]):
            return None
        name, rotated = self.pick(names), f"rotated-{next(self.serial)}"
        self.read({name: self.own_rows(self.rows()), rotated: self.files[name]})
        return "rotate"

    def overlap_in_the_middle(self):
        if not any(rows[:50] == LOG[:50] for rows in self.files.values()):
            return None
        with pytest.raises(FileChangedError, match="repeats"):
            self.read({"middle": LOG[self.chance.randint(1, 12) :]})
        return "overlap_in_the_middle"

    def forget_file(self):
        if not self.files:
            return None
        name = self.pick(sorted(self.files))
        for model in (self.model, self.lexicon):
            model.forget_files(self.path(name))
            with pytest.raises(NotFoundError):
                model.forget_files(self.path(name))
        del self.files[name]
        return "forget_file"

    def ingest_rows(self):
        self.model.ingest(rows := self.rows())
        self.loose += rows
        return "ingest_rows"

    def forget_row(self):
        if not self.loose:
            return None
        self.model.forget([self.loose.pop(0)])
        return "forget_row"

    def dump_and_load(self):
        self.store.dump(text := io.StringIO())
        self.model.drop()
        self.lexicon.drop()
        self.store.load([text.getvalue()])
        return "dump_and_load" if self.files else None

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
        records = [*from_files, *self.loose, *with_ids]
        for text, label in [(text, c) for text, its in records for c in self.classes_of(its)]:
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

    STEPS = (
        *("export_with_ids", "export_with_ids", "follow_a_table", "teach", "relabel"),
        *("forget_id", "forget_a_source", "append", "dump_and_load"),
    )
    KINDS = frozenset({*STEPS, "replace_with_ids"})

    def rows_by_id(self):
        ids = self.chance.sample(IDS, self.pick([1, 2, 3]))
        return {each: (self.pick(["red", "blue red"]), self.pick(self.LABELS)) for each in ids}

    def held(self):
        return [(i, source) for i, sources in self.versions.items() for source in sources]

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

    def export_with_ids(self):
        path, rows = self.path(f"ids-{self.pick(NAMES)}"), self.rows_by_id()
        if_changed, pace = self.pick(["refuse", "replace"]), self.pick(PACES)
        path.write_text(as_csv([(i, *row) for i, row in rows.items()], "id,text,label\n"))
        self.model.ingest_files(
            path, columns=Columns.stated(id="id"), if_changed=if_changed, pace=pace
        )
        self.hold(path, rows, only=if_changed == "replace")
        return "replace_with_ids" if if_changed == "replace" else "export_with_ids"

    def follow_a_table(self):
        rows, pace = self.rows_by_id(), self.pick(PACES)
        examples = [Example(*row, i) for i, row in rows.items()]
        follow(self.model, examples, pace=pace, if_changed="replace")
        self.hold("table", rows)
        for record_id, versions in self.versions.items():
            if "table" in versions and DIRECT in versions:  # it undoes the lessons about its rows
                given, taught = versions["table"][1], versions.pop(DIRECT)[1]
                if given != taught == self.corrections.get((record_id, given)):
                    self.correct(record_id, given)
        self.hold("table", rows, only=True)
        return "follow_a_table"

    def teach(self):
        record_id, (text, label) = self.pick(IDS), self.row()
        self.model.ingest([Example(text, label, record_id)])
        versions = self.versions[record_id]
        had = {v[1] for v in [*list(versions.values())[-1:], versions.get(DIRECT)] if v}
        self.hold(DIRECT, {record_id: (text, label)})
        if had - {label}:
            self.correct(record_id, label)
        return "teach"

    def relabel(self):
        if not self.held():
            return None
        (record_id, _), label = self.pick(self.held()), self.pick(self.LABELS)
        self.model.relabel(record_id, label)
        self.correct(record_id, label)
        return "relabel"

    def forget_id(self):
        """A file that held it would bring it back or not, as its bytes have changed or not."""
        lessons = [i for i, sources in self.versions.items() if [*sources] == [DIRECT]]
        if not lessons:
            self.model.ingest([Example("red", "a", "taught")])
            self.hold(DIRECT, {"taught": ("red", "a")})
            return None
        self.model.forget_ids(record_id := self.pick(lessons))
        self.versions[record_id].clear()
        self.hold(DIRECT, {})
        return "forget_id"

    def forget_a_source(self):
        if not (sources := [source for _, source in self.held() if source != DIRECT]):
            return None
        self.model.forget_files(source := self.pick(sources))
        self.hold(source, {}, only=True)
        return "forget_a_source"


class WithTags:
    """Makes either history one of sets of tags."""

    LABELS = ("a", "a|b", "a|b|c", "b|c", "[]")

    def new_model(self):
        model = self.store.classifier(extractor="words")
        model.ingest([], columns=Columns.stated(label_separator="|"))
        return model

    def classes_of(self, label):
        return [" all", *(label.split("|") if label != "[]" else ())]


class TagHistory(WithTags, History):
    pass


class TagHistoryWithIds(WithTags, HistoryWithIds):
    pass


@pytest.mark.parametrize("kind", [History, HistoryWithIds, TagHistory, TagHistoryWithIds])
def test_any_history(store, backend, tmp_path, kind):
    history, done = kind(store, tmp_path, seed=backend), set()
    for _ in range({"sqlite": 17, "postgresql": 5}[backend]):
        for step in history.chance.sample(kind.STEPS, len(kind.STEPS)):
            done.add(getattr(history, step)())
            history.counts_match()
    assert done - {None} == kind.KINDS


TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)
RECORDS = st.fixed_dictionaries(
    {"note": TEXTS},
    optional={"colour": st.sampled_from(["x", "y"]), "size": st.floats(-1e12, 1e12)},
)


@settings(max_examples=12)
@given(st.lists(st.tuples(RECORDS, st.sampled_from(LABELS)), min_size=1, max_size=10), st.randoms())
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
