"""Many processes and threads at once, from the first open of an empty database."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import nbstore
from forked import Command, Forked
from nbstore.errors import NotFoundError
from support import as_csv, dump, messages, spell

STARTS_EMPTY = True


def write(path, seed, records):
    rows = messages(records, seed, vocabulary=100)
    path.write_text(as_csv((f"x all {spell(text[:12])}", label) for text, label in rows))
    return path


def alone(tmp_path, command, *files):
    """The dump that one process gives."""
    Command(*command, *files, "--db", tmp_path / "alone.db").finish()
    return dump(tmp_path / "alone.db")


def test_eight_writers_and_two_readers(db, tmp_path):
    def read():
        """Every record has the word "all", so in half a batch the two would be unequal."""
        model, answers = nbstore.connect(db).classifier(), 0
        while not (answers and done.exists()):
            with suppress(NotFoundError):
                prior, word = model.classify("all", explain=True).explanation.terms[:2]
                assert (word.feature, word.counts) == ("all", prior.counts)
                answers += 1
            time.sleep(0.03)
        return answers

    files, done = [write(tmp_path / f"{n}.csv", n, 100) for n in range(8)], tmp_path / "done"
    readers = [Forked(read) for _ in range(2)]
    try:
        for writer in [Command("ingest", file, "--db", db, "--batch-size=25") for file in files]:
            writer.finish()
        done.touch()
        assert all(reader.result() for reader in readers)
    finally:
        for reader in readers:
            reader.kill()
    assert dump(db) == alone(tmp_path, ["ingest"], *files)
    Command("db", "verify", "--db", db).finish()


def test_eight_writers_of_a_lexicon(db, tmp_path):
    files = [write(tmp_path / f"{seed}.txt", seed, 100) for seed in range(8)]
    for writer in [Command("words", "ingest", f, "--db", db, "--batch-size=50") for f in files]:
        writer.finish()
    assert dump(db) == alone(tmp_path, ["words", "ingest"], *files)
    Command("db", "verify", "--db", db).finish()


@pytest.mark.parametrize(("command", "records"), [(["ingest"], 200), (["words", "ingest"], 201)])
@pytest.mark.parametrize("copies", [False, True])
def test_four_processes_count_one_file_once(db, tmp_path, command, records, copies):
    files = [write(tmp_path / f"{n if copies else 0}.csv", 0, 200) for n in range(4)]
    options = ["--db", db, "--batch-size=50", "--format=jsonl"]
    reports = [json.loads(p.finish()) for p in [Command(*command, f, *options) for f in files]]
    assert sum(report["added"] for report in reports) == records
    assert {report["added"] + report["skipped"] for report in reports} == {records}
    assert dump(db) == alone(tmp_path, command, files[0])


def test_an_overlap_with_a_file_that_arrives_meanwhile_is_refused(store, tmp_path):
    rows, model = list(messages(200)), store.classifier()
    for name, its_rows in (("early.csv", rows[:150]), ("late.csv", rows[100:])):
        (tmp_path / name).write_text(as_csv(its_rows))

    class Interrupting(ThreadPoolExecutor):
        def submit(self, *task):
            model.ingest_files(tmp_path / "late.csv")
            return super().submit(*task)

    with Interrupting() as executor, pytest.raises(nbstore.errors.FileChangedError):
        model.ingest_files(tmp_path / "early.csv", pace=nbstore.Pace(executor=executor))
    assert model.describe()["records"] == 100


def test_threads_share_a_store(store, db, tmp_path):
    rows = list(messages(60))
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
    assert model.classify("red").probabilities == {"a": 1}
    (tmp_path / "t.csv").write_text("text,label\nred,b\n")
    Command("drop", "--model=default", "--db", db).finish()
    Command("ingest", tmp_path / "t.csv", "--db", db).finish()
    assert model.classify("red").probabilities == {"b": 1}
