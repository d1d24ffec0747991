"""Lexicons for the spelling tests. The large ones are built once, and must be left as found."""

import io
import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import nbstore


@pytest.fixture(scope="session")
def shared_store(new_db):
    with nbstore.connect(new_db()) as store:
        yield store


@pytest.fixture(scope="session")
def english(shared_store):
    lexicon = shared_store.lexicon("english")
    lexicon.load_english()
    return lexicon


@pytest.fixture(scope="session")
def big(shared_store, data):
    lexicon = shared_store.lexicon("big")
    lexicon.ingest_files(data / "spelling/big.txt.gz")
    return lexicon


@pytest.fixture(scope="session")
def measures():
    """The functions with which the documented figures are measured."""
    script = Path(__file__).parents[2] / "benchmarks/spelling_accuracy.py"
    return SimpleNamespace(**runpy.run_path(str(script)))


@pytest.fixture
def taught(shared_store):
    """Makes a lexicon afresh from a text, or from words and their counts."""
    made = []

    def make(text="", **counts):
        while made:
            made.pop().drop()
        made.append(lexicon := shared_store.lexicon("taught"))
        lexicon.ingest([text, *(word for word, n in counts.items() for _ in range(n))])
        return lexicon

    yield make
    for lexicon in made:
        lexicon.drop()


@pytest.fixture
def counts_of():
    """Gives a lexicon's counts by section and key, as its dump has them."""

    def read(store, name="default"):
        store.dump(out := io.StringIO(), lexicon=name, counts_only=True)
        items = map(json.loads, out.getvalue().splitlines())
        return {(item[0], item[3]): item[4] for item in items if isinstance(item, list)}

    return read
