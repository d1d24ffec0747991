"""A lexicon's counts are exact, whatever is added, taken away, or done at the same time."""

import io
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

import nbstore
from nbstore.errors import BelowZeroError, FileChangedError, InputError, LimitError
from nbstore.storage import word_tables
from nbstore.storage.database import Database
from nbstore.storage.lexicon_sql import WORDS, runs_of_letters
from nbstore.tally import Tally
from support import NBSTORE


def section(counts, name):
    return {key: count for (its_name, key), count in counts.items() if its_name == name}


def test_what_is_counted(store, counts_of):
    store.lexicon().ingest(
        f"The cat didn’t, the\tcat\nE\u0301cole école ab12 3rd 猫 {'x' * 41} cat"
    )
    counts = counts_of(store)
    assert section(counts, "words") == {"the": 2, "cat": 3, "didn't": 1, "école": 2}
    assert section(counts, "pairs") == {"the cat": 2, "cat didn't": 1, "école école": 1}
    assert section(counts, "codes") == {"ab12": 1}


def test_what_is_counted_of_a_typo(store, counts_of):
    store.lexicon().ingest_typos([("ot", "at"), ("zzzzz", "far"), ("not a", "word")])
    edits = section(counts_of(store), "edits")
    assert {key for key in edits if ">" in key} == {"^[a>o]t", "^[a>o]", "[a>o]t"}
    assert (edits["^[a]t"], edits["a[]t"], edits["^[at]$"]) == (1, 1, 1)


def test_any_history_gives_the_counts_of_the_texts_that_remain(taught, shared_store, counts_of):
    texts = st.lists(st.text("abé", min_size=1, max_size=9), max_size=4).map(" ".join)

    @given(st.lists(st.tuples(texts, st.booleans()), max_size=6))
    def exact(history):
        lexicon = taught()
        for text, _ in history:
            lexicon.ingest(text)
        lexicon.forget(text for text, stays in history if not stays)
        kept = [text.split() for text, stays in history if stays]
        words = Counter(("words", word) for text in kept for word in text)
        pairs = Counter(("pairs", f"{a} {b}") for text in kept for a, b in pairwise(text))
        assert counts_of(shared_store, lexicon.name) == words + pairs
        assert lexicon.verify() == []

    exact()


def test_forgetting_leaves_no_row(store, db, tmp_path):
    (path := tmp_path / "typos.tsv").write_text("gardn\tgarden\n")
    lexicon = store.lexicon()
    lexicon.ingest("a rose garden, r85wh1")
    lexicon.ingest_files(path, typos=True)
    assert (lexicon.add(["redis", "rose"]), lexicon.add("redis"), lexicon.ban("redis")) == (2, 0, 1)
    lexicon.unmark(["redis", "rose"])
    lexicon.forget("a rose garden, r85wh1")
    lexicon.forget_files(path)
    tables = [each for each in vars(word_tables).values() if isinstance(each, sa.Table)]
    database = Database(db)
    with database.read() as tx:
        assert [tx.rows(f"SELECT * FROM {table.name}") for table in tables] == [[]] * 8
    database.close()


def test_forgetting_too_much_changes_nothing(store, counts_of):
    store.lexicon().ingest("red rose")
    store.lexicon("other").ingest("red blue")
    before = counts_of(store)
    for text in ("red, blue", "rose red", "red, red"):
        with pytest.raises(BelowZeroError):
            store.lexicon().forget(text)
    store.lexicon("other").forget("red blue")
    assert counts_of(store) == before
    assert store.lexicon().correct("rosse") == "rose"


def test_a_file_counts_once_as_it_grows_and_changes(store, tmp_path, counts_of):
    lexicon, path = store.lexicon(), tmp_path / "notes.txt"
    for text in ("one two\nthr", "one two\nthr", "one two\nthree two\n"):
        path.write_text(text)
        lexicon.ingest_files(path)
    assert section(counts_of(store), "words") == {"one": 1, "two": 2, "three": 1}
    path.write_text("four 4\n")
    with pytest.raises(FileChangedError, match="if_changed='replace'"):
        lexicon.ingest_files(path)
    lexicon.ingest_files(path, if_changed="replace")
    with pytest.raises(FileChangedError, match="if_changed='replace'"):
        lexicon.ingest_files(path, counts=True)
    assert counts_of(store) == {("words", "four"): 1}


def test_a_dump_carries_everything(store, new_db, counts_of):
    lexicon = store.lexicon(min_count=2)
    lexicon.ingest("rose garden, rose garden, gardn, weed, weed")
    lexicon.ingest_typos([("roze", "rose")])
    lexicon.add("redis")
    lexicon.ban("weed")
    store.dump(out := io.StringIO())
    with nbstore.connect(new_db()) as other:
        [copy] = other.load(io.StringIO(out.getvalue()))
        assert (counts_of(other), copy.verify()) == (counts_of(store), [])
        assert copy.describe() == lexicon.describe()
        assert [each.word for each in copy.check("rose gardn redis weed", strict=True)] == [
            "gardn",
            "weed",
        ]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("UPDATE nb_words SET count = 7 WHERE word = 'rose'", "'words' is 2"),
        ("DELETE FROM nb_word_pairs", "'pairs' is 1"),
        ("DELETE FROM nb_word_letters WHERE key = 'r'", "letters 'r'"),
        ("DELETE FROM nb_word_index WHERE key = 'ros'", "index"),
        ("UPDATE nb_word_index SET words = 'garden' WHERE key = '~RS'", "index"),
    ],
)
def test_verify_finds_damage(store, db, damage, complaint):
    store.lexicon().ingest("rose garden")
    database = Database(db)
    with database.write() as tx:
        tx.rows(damage)
    database.close()
    [found] = store.lexicon().verify()
    assert complaint in found


def test_writers_and_readers_at_once(store, db, tmp_path, counts_of):
    words = [a + b + c for a in "abcdef" for b in "ghijkl" for c in "mnopqr"]
    paths = [tmp_path / f"{n}.txt" for n in range(3)]
    for n, path in enumerate(paths):
        path.write_text("".join(f"{word} garden\n" for word in words[n * 40 :]))
    store.lexicon("alone").ingest(["garden", *(path.read_text() for path in paths)])
    (lexicon := store.lexicon()).ingest("garden")
    command = [*NBSTORE, "words", "ingest", "--batch-size=20", "--db", db]
    writers = [subprocess.Popen([*command, path]) for path in [*paths, paths[0]]]

    def read(_):
        answers = set()
        while not answers or any(writer.poll() is None for writer in writers):
            answers.add(lexicon.correct("gardn"))
        return answers

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read, range(2))) == [{"garden"}] * 2
    assert [writer.wait() for writer in writers] == [0] * 4
    assert (counts_of(store), lexicon.verify()) == (counts_of(store, "alone"), [])
    assert lexicon.suggest("flr").status == "known"


PEAK_MEMORY = """
import sys, tracemalloc, nbstore
with nbstore.connect(sys.argv[1]) as store:
    store.lexicon().ingest("")  # so that imports are not measured
    tracemalloc.start()
    store.lexicon().ingest_files(sys.argv[2], pace=nbstore.Pace(batch_size=3, jobs=1))
    print(tracemalloc.get_traced_memory()[1])
"""


def test_one_endless_line_takes_bounded_memory_and_cuts_no_word(db, store, tmp_path, counts_of):
    phrase = f"{'pneumonoultramicroscopic' + ' ' * 200}{'électroencéphalogramme' + ' ' * 201}"
    (path := tmp_path / "line.txt").write_text(phrase * 20_000)
    # In a process of its own, as tracing would also see what other tests have left running.
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, db, path]))
    assert list(section(counts_of(store), "words").values()) == [20_000, 20_000]
    assert peak < path.stat().st_size


@pytest.mark.parametrize(
    "content",
    [
        "river 1234\nsea 2\n",
        "river,1234\r\nsea,2",
        '\ufeffMy words\n\nword;count\n"River";"1234";\nsea;2.0\n',
        "river\t1,000\nsea\t2\nriver 234\nnever 0\nnew york 3\n猫 4\n",
        "   1234 river\n      2 sea\n",
    ],
)
def test_lists_of_counts(store, tmp_path, counts_of, content):
    (path := tmp_path / "counts.txt").write_bytes(content.encode())
    store.lexicon().ingest_files(path, counts=True)
    assert counts_of(store) == {("words", "river"): 1234, ("words", "sea"): 2}


@pytest.mark.parametrize("count", ["1.234", "-3", "1,234", "0.5", "9" * 20])
def test_an_unclear_count_is_refused_by_its_line(store, tmp_path, count):
    (path := tmp_path / "counts.txt").write_text(f"sea,2\nriver,{count}\n")
    with pytest.raises(InputError, match=r"counts\.txt, line 2"):
        store.lexicon().ingest_files(path, counts=True)


def test_counts_cannot_overflow(store):
    (lexicon := store.lexicon()).ingest("sea")
    with pytest.raises(LimitError), lexicon._writer().open() as change:
        change.apply(Tally({WORDS: Counter(river=2**63 - 1)}))


def test_a_text_whose_model_numbers_were_never_counted_can_be_forgotten(store, counts_of):
    """As is one that the first release ingested."""
    lexicon = store.lexicon()
    lexicon.ingest(["screen", "cable"])
    lexicon.forget("screen r85wh1")
    assert (counts_of(store), lexicon.verify()) == ({("words", "cable"): 1}, [])


@given(st.sets(st.text("abé'", min_size=1, max_size=7)))
def test_runs_of_letters_are_those_of_each_word(words):
    runs = [
        f"^{word}$"[start:end]
        for word in words
        for start, end in combinations(range(len(word) + 3), 2)
        if end - start <= 4
    ]
    assert runs_of_letters(words) == Counter(runs)


def test_configure_wins_over_settings_given_earlier(store):
    lexicon = store.lexicon(min_count=3, threshold=0.5)
    lexicon.ingest("garden garden gardn")
    lexicon.configure(min_count=2)
    lexicon.ingest("rose")
    for handle in (lexicon, store.lexicon()):
        assert (handle.describe()["min_count"], handle.describe()["threshold"]) == (2, 0.5)
        assert handle.correct("gardn") == "garden"
