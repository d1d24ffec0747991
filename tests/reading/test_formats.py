"""JSON, plain lines, fastText, folders and pipes."""

import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.reading import (
    Columns,
    ReadOptions,
    infer_columns,
    open_sources,
    read_records,
    streams,
)

OBJECTS = [{"label": "a", "text": "one, é"}, {"Text": "two", "Label": 2}]
RECORDS = [("a", {"text": "one, é"}), ("2", {"text": "two"})]
LINES = "".join(json.dumps(item) + "\n" for item in OBJECTS)


@pytest.mark.parametrize("name", ["in.json", "in.jsonl", "in.log", "-"])
@pytest.mark.parametrize(
    "content", [LINES, "\n" + LINES, json.dumps(OBJECTS), json.dumps(OBJECTS, indent=2)]
)
def test_json_is_read_however_it_is_laid_out(pairs, content, name):
    assert pairs(content, name) == RECORDS


@given(texts=st.lists(st.text('a"\\]},\né😀').map("x{}x".format)), chunk=st.integers(3, 30))
def test_an_array_is_read_in_chunks_of_any_size(pairs, monkeypatch, texts, chunk):
    monkeypatch.setattr(streams, "CHUNK", chunk)
    items = [{"label": "a", "more": [-1.5e-9, None, False], "text": text} for text in texts]
    assert [values["text"] for _, values in pairs(json.dumps(items), "in.json")] == texts


def test_keys_may_vary_and_nest(pairs):
    content = (
        '{"label": "a", "x": 0.10000000000000000001, "user": {"town": "Bath"}}\n'
        '{"x": 7}\n{"label": ["b"], "x": NaN, "ok": true, "user": null}\n'
    )
    assert pairs(content, "in.jsonl") == [
        ("a", {"user.town": "Bath", "x": "0.10000000000000000001"}),
        (None, {}),
        ("b", {"ok": "true"}),
    ]


def test_a_last_line_that_is_still_being_written_waits(write, ingest):
    _, records = ingest(write("in.jsonl", LINES + '{"label": "a", "te'))
    assert [(r.label, r.finished) for r in records] == [("a", True), ("2", True), (None, False)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.jsonl", LINES + "{oops}\n", "line 3: this is not valid JSON"),
        ("in.jsonl", LINES + '{"label": "a",}', "line 3: this is not valid JSON"),
        ("in.jsonl", LINES + "7\n", "line 3: this is not a JSON object"),
        ("in.jsonl", '{"label": ["a", "b"], "text": "x"}', "column 'label': 'a, b' is a list"),
        ("in.json", json.dumps(OBJECTS, indent=0)[:-2], "item 3: this is not valid JSON"),
        ("in.json", '[\n{"label": "a",\n"text" "x"}]', "item 1: this is not valid JSON"),
        ("in.txt", "__label__a __label__b text\n", "line 1: 'a, b' is a list.*--tags"),
        ("in.txt", 'Dear all,\n"Hello" there, and, so on\n', "has no labels.*--label NAME"),
        ("in.zip", "PK\3\4", "unpack it"),
    ],
)
def test_a_fault_is_named_with_its_place(pairs, name, content, message):
    with pytest.raises(InputError, match=message):
        pairs(content, name)


@pytest.mark.parametrize("name", ["in.json", "-"])
@pytest.mark.parametrize(
    "table",
    [
        {"x": {"0": "p", "1": "q"}, "y": {"0": 1, "1": 2}},
        {"0": {"x": "p", "y": 1}, "1": {"x": "q", "y": 2}},
        {"text": {"first": "p", "second": "q"}},
        {"columns": ["x", "y"], "index": [0, 1], "data": [["p", 1], ["q", 2]]},
        {"schema": {"pandas_version": "1.4.0"}, "data": [{"x": "p"}, {"x": "q"}]},
        {"text": ["p", "q"]},
    ],
)
def test_a_table_in_one_object_is_not_taken_for_a_record(pairs, name, table):
    with pytest.raises(InputError, match=r'whole table.*orient="records"'):
        pairs(json.dumps(table), name, label="a")


def test_records_may_hold_lists_and_objects(pairs):
    tags = '{"tags": ["p", "q"]}\n'
    assert pairs(tags * 2, "in.jsonl", label="a") == [("a", {"tags": "p, q"})] * 2
    assert pairs(f"[{tags}]", "in.json", label="a") == [("a", {"tags": "p, q"})]
    assert pairs('{"label": "a", "tags": ["p", "q"]}', "in.json") == [("a", {"tags": "p, q"})]
    known = Columns.stated(text=["tags"])
    assert pairs(tags, "in.json", known, label="a") == [("a", {"tags": "p, q"})]
    assert pairs('{"x": 1, "to": ["p", "q"]}', "in.json", label="a")[0][1]["to"] == "p, q"
    assert pairs('{"user": {"town": "Ely"}}', "in.json", label="a") == [("a", {"user.town": "Ely"})]


def test_every_record_has_an_id_or_none_has(pairs):
    keyed = '{"label": "a", "text": "x", "key": 1}\n'
    with pytest.raises(InputError, match="line 2: the id is empty"):
        pairs(keyed + LINES, "in.jsonl", Columns.stated(id="key"))
    with pytest.raises(InputError, match="line 3, column 'key': the records before"):
        pairs(LINES + keyed, "in.jsonl", Columns.stated(id="key"))


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize("depth", [limits.JSON_DEPTH, 100_000])
def test_deep_nesting_is_refused(pairs, name, depth):
    with pytest.raises(LimitError, match=r"(line|item) 1: the record is nested over 64 deep"):
        pairs('{"label": "a", "x": ' + "[" * depth + "]" * depth + "}", name)


@pytest.mark.parametrize("name", ["in.txt", "-"])
def test_lines_are_texts_under_a_label(pairs, name):
    found = pairs("Text, call or write\r\n\r\n[1] a note\r\n", name, label="a")
    assert found == [("a", {"text": "Text, call or write"}), ("a", {"text": "[1] a note"})]
    assert pairs("id,text\n1,hi\n", name, label="a") == [("a", {"text": "hi"})]


def test_fasttext_lines(pairs):
    found = pairs("__label__a one, two\nthree __label__b\nno label\n", "train.txt")
    assert found == [("a", {"text": "one, two"}), ("b", {"text": "three"}), (None, {})]


def test_a_pipe_is_read_once_with_its_sample_replayed(ingest):
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(b"label,x\na,1.5\nb,2\n"))
    os.close(writing)
    [source] = open_sources([f"/dev/fd/{reading}"], ReadOptions())
    columns = infer_columns(source, Columns(), Columns())
    assert [record.values["x"] for record in read_records(source, columns)] == ["1.5", "2"]
    assert (source.path, source.is_mail) == (None, False)
    os.close(reading)


def test_an_open_file_is_read_as_a_pipe_is_and_left_open(ingest):
    file = io.BytesIO(gzip.compress(LINES.encode()))
    assert [(record.label, record.values) for record in ingest(file)[1]] == RECORDS
    assert not file.closed
    with pytest.raises(InputError, match='StringIO is no path, nor a file opened with "rb"'):
        ingest(io.StringIO(LINES))


def test_a_file_is_read_again_and_progress_counts_its_bytes_once(write):
    counted = []
    path = write("in.jsonl.gz", gzip.compress(LINES.encode() * 100))
    [source] = open_sources([path], ReadOptions(on_bytes=counted.append))
    columns = infer_columns(source, Columns(), Columns())
    records = list(read_records(source, columns))
    assert (len(records), source.path) == (200, Path(path).resolve())
    assert sum(counted) == Path(path).stat().st_size
    assert list(read_records(source, columns)) == records


def test_every_path_is_checked_first(write):
    with pytest.raises(InputError, match=r"There is no file absent\.csv"):
        open_sources([write("in.csv", ""), "absent.csv"], ReadOptions())


def test_folders_label_their_documents(write, ingest):
    for name in ("pos/1.txt", "pos/old/2.txt", "neg/1.txt", "pos/.DS_Store", ".git/x", "README"):
        write(f"reviews/{name}", f"in {name}\r\nand more\n")
    Path("reviews/pos/loop").symlink_to("..")
    _, records = ingest("reviews")
    assert [(record.label, record.values.get("text")) for record in records] == [
        (None, None),
        ("neg", "in neg/1.txt\nand more"),
        ("pos", "in pos/1.txt\nand more"),
        ("pos", "in pos/old/2.txt\nand more"),
    ]
    assert len({record.id for record in records[1:]}) == 3
    assert records[1].document == str(Path("reviews/neg/1.txt").resolve())

    Path("reviews/pos/old/2.txt").rename("reviews/neg/2.txt")
    moved = ingest("reviews")[1][2]
    assert (moved.label, moved.id) == ("neg", records[3].id)


def test_a_flat_folder_needs_a_label_and_its_tables_stand_alone(write, ingest):
    write("notes/a.txt", "hello")
    with pytest.raises(InputError, match="notes has no labels"):
        ingest("notes")
    assert ingest("notes", label="x")[1][0].label == "x"
    write("notes/b.csv", "label,text\n")
    found = [(s.name, s.is_documents) for s in open_sources(["notes"], ReadOptions())]
    assert found == [("notes", True), ("notes/b.csv", False)]


def test_faults_in_folders_are_named(write, ingest):
    write("years/2024/a.csv", "label,text\na,x\n")
    with pytest.raises(InputError, match="hold tables, not documents"):
        ingest("years")
    write("docs/a/1.txt", b"caf\xe9 au lait")
    with pytest.raises(InputError, match=r"docs/a/1\.txt, line 1.*--encoding"):
        ingest("docs")
    Path("empty").mkdir()
    with pytest.raises(InputError, match="has no files"):
        ingest("empty")


def test_importing_loads_no_format():
    heavy = {"gzip", "price_parser", "pyarrow", "python_calamine", "webencodings"}
    script = "import sys, nbstore.reading, nbstore_plugins.readers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert heavy.isdisjoint(loaded.stdout.decode().split())


@pytest.mark.parametrize(("name", "around"), [("in.json", "[{}]"), ("in.jsonl", "{}")])
def test_a_record_that_is_a_vast_list_is_refused_in_little_memory(write, name, around):
    write(name, around.format('{"label": "a", "x": [' + "1," * 12_000_000 + "1]}"))
    script = f"""if True:
        import nbstore, re
        try:
            nbstore.connect(":memory:").classifier().ingest_files({name!r})
        except nbstore.Error as error:
            print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], error)"""
    answer = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    kilobytes, message = answer.stdout.split(" ", 1)
    assert "over 1,000,000 values" in message
    assert int(kilobytes) < 300_000


def test_commas_in_a_text_and_in_later_items_are_not_a_records_values(pairs):
    long = {"label": "a", "text": "," * (limits.JSON_VALUES + 9)}
    wide = {"label": "b", "text": "x", "unused": [""] * (limits.JSON_VALUES // 2)}
    assert [label for label, _ in pairs(json.dumps([long, wide, wide]), "in.json")] == [*"abb"]
