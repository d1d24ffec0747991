"""Phonetic keys are stored, so every installation has to make the same ones."""

import hashlib
import runpy
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import pytest

import nbstore_migrations
from nbstore.storage.word_index import sound_keys

SHORT_WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
SILENT_LETTERS = ["although", "furlough", "neigh", "nigh", "thumb", "gnome", "scheme", "whistle"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("fonetik", "phonetic"),
        ("nolij", "nollege"),
        ("inuf", "enuff"),
        ("spesal", "special"),
        ("tink", "think"),
        ("didnt", "didn't"),
        ("ecole", "école"),
        ("strasse", "straße"),
    ],
)
def test_words_that_sound_alike_share_a_key(typed, meant):
    assert sound_keys(typed) & sound_keys(meant)
    assert not sound_keys(typed) & sound_keys("garden")


@pytest.mark.parametrize("word", ["привет", "r85wh1", ""])
def test_what_cannot_be_said_in_english_has_no_key(word):
    assert sound_keys(word) == set()


def test_the_keys_are_those_that_databases_hold():
    """If this fails, the keys have changed, and a new revision has to rebuild them."""
    keys = [sorted(sound_keys(word)) for word in SHORT_WORDS + SILENT_LETTERS]
    assert hashlib.sha256(repr(keys).encode()).hexdigest()[:16] == "3fe449c9449b9599"


def test_the_migration_makes_the_same_keys():
    path = Path(nbstore_migrations.__file__).parent / "versions/0005_phonetic_keys.py"
    migrated = runpy.run_path(str(path))["sound_keys"]
    words = [*SHORT_WORDS, *SILENT_LETTERS, "didn't", "école", "straße", "œuvre", "да", "r85wh1"]
    assert [word for word in words if migrated(word) != sound_keys(word)] == []
