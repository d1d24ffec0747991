"""Many processes and threads at once, from the first open of an empty database."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import nbstore
from support import as_csv, dump, finish, messages, spell, start

# Every record has the word "all", so a reader that saw half a batch would find the two unequal.
READER = """
import pathlib, sys, nbstore
from nbstore.errors import NotFoundError
answers = 0
with nbstore.connect(sys.argv[1]) as store:
    model = store.classifier()
    while not (answers and pathlib.Path(sys.argv[2]).exists()):
        try:
            prior, word = model.classify("all", explain=True).explanation.terms[:2]
        except NotFoundError:
            continue
        assert (word.feature, word.counts) == ("all", prior.counts), (word, prior)
        answers += 1
"""


def write(path, seed, records):
    path.write_text(as_csv((f"x all {spell(t)}", c) for t, c in messages(records, seed)))
    return path


def test_eight_writers_and_two_readers(db, tmp_path):
    files = [write(tmp_path / f"{seed}.csv", seed, 600) for seed in range(8)]
    done = tmp_path / "done"
    command = [sys.executable, "-c", READER, db, done]
    readers = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        for writer in [start("ingest", file, "--db", db, "--batch-size=50") for file in files]:
            finish(writer)
        done.touch()
        for reader in readers:
            finish(reader)
    finally:
        for reader in readers:
            reader.kill()
    alone = tmp_path / "alone.db"
    finish(start("ingest", *files, "--db", alone))
    assert dump(db) == dump(alone)
    finish(start("db", "verify", "--db", db))


def test_eight_writers_of_a_lexicon(db, tmp_path):
    files = [write(tmp_path / f"{seed}.txt", seed, 200) for seed in range(8)]
    for writer in [start("words", "ingest", file, "--db", db, "--batch-size=50") for file in files]:
        finish(writer)
    finish(start("words", "ingest", *files, "--db", tmp_path / "alone.db"))
    assert dump(db) == dump(tmp_path / "alone.db")
    finish(start("db", "verify", "--db", db))


@pytest.mark.parametrize("command", [["ingest"], ["words", "ingest"]])
@pytest.mark.parametrize("copies", [False, True])
def test_four_processes_count_one_file_once(db, tmp_path, command, copies):
    files = [write(tmp_path / f"{n if copies else 0}.csv", 0, 2000) for n in range(4)]
    options = ["--db", db, "--batch-size=100", "--format=jsonl"]
    reports = [json.loads(finish(p)) for p in [start(*command, file, *options) for file in files]]
    alone = json.loads(finish(start(*command, files[0], *options, "--db", tmp_path / "alone.db")))
    assert sum(report["added"] for report in reports) == alone["added"]
    assert {report["added"] + report["skipped"] for report in reports} == {alone["added"]}
    assert dump(db) == dump(tmp_path / "alone.db")


def test_threads_share_a_store(store, db, tmp_path):
    rows = list(messages(200))
    model = store.classifier()

    def teach_and_ask(row):
        model.ingest([row])
        return model.classify(row[0]).known

    with ThreadPoolExecutor(20) as threads:
        assert all(threads.map(teach_and_ask, rows))
    with nbstore.connect(tmp_path / "alone.db") as alone:
        alone.classifier().ingest(rows)
    assert dump(db) == dump(tmp_path / "alone.db")


def test_the_next_query_sees_another_process_even_after_a_drop(store, db, tmp_path):
    model = store.classifier()
    model.ingest([("red", "a")])
    assert model.classify("red").label == "a"
    (tmp_path / "t.csv").write_text("text,label\nred,b\n")
    finish(start("drop", "--model=default", "--db", db))
    finish(start("ingest", tmp_path / "t.csv", "--db", db))
    assert model.classify("red").label == "b"
