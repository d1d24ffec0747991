"""The `meaning` extractor, with the real encoder, which is fetched on first use."""

import hashlib
import io
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nbstore
from nbstore import Example
from nbstore.errors import ConflictError, PluginError
from nbstore.plugin import registry
from nbstore_plugins.meaning import Meaning, nearest_directions
from support import as_csv, counts, dump, finish, read_table, start

TICKETS = [
    ("My parcel has not arrived", "delivery"),
    ("The courier lost the box", "delivery"),
    ("I was charged twice", "billing"),
    ("Please refund the payment", "billing"),
]
NO_WORD_IN_COMMON = {"shipment still missing": "delivery", "wrong invoice amount": "billing"}


@pytest.fixture(scope="module")
def meaning():
    extractor = registry.extractor("meaning")
    try:
        assert extractor.fingerprint
    except PluginError as error:
        pytest.skip(str(error))
    return extractor


@pytest.fixture
def model(store, meaning):
    model = store.classifier(extractor="meaning")
    model.ingest(TICKETS)
    return model


@pytest.fixture
def folder(meaning, tmp_path):
    """A copy of the encoder's files."""
    for path, name in zip(meaning._paths, (meaning.file, "tokenizer.json"), strict=True):
        (tmp_path / "encoder" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "encoder" / name)
    return tmp_path / "encoder"


@pytest.fixture
def anew(monkeypatch):
    """Gives the registry an extractor that has loaded nothing, as in a new process."""

    def install(extractor):
        offers = registry.installed().offers
        offer = offers["extractor", "meaning"]._replace(strategy=extractor)
        monkeypatch.setitem(offers, ("extractor", extractor.name), offer)

    return install


def test_it_gives_tags_to_words_that_it_was_never_taught(store, meaning):
    model = store.classifier(extractor="meaning", tags=True)
    model.ingest([(text, [label]) for text, label in TICKETS])
    for text, label in NO_WORD_IN_COMMON.items():
        answer = model.classify(text, explain=True)
        assert answer.label == label
        assert "meaning" in [term.feature for term in answer.explanation.terms]


def test_it_knows_words_that_it_was_never_taught(store, model):
    store.classifier("plain").ingest(TICKETS)
    for text, label in NO_WORD_IN_COMMON.items():
        assert model.classify(text).label == label
        assert store.classifier("plain").classify(text).label is None
    assert model.classify(" ").label is None


def test_five_examples_of_each_class(meaning, data):
    train, test = (read_table(data / "text/banking77", split) for split in ("train", "test"))
    first = {}
    for row in train:
        first.setdefault(row["label"], []).append((row["text"], row["label"]))
    accuracy = {}
    with nbstore.connect(":memory:") as store:
        for name in ("phrases", "meaning"):
            model = store.classifier(name, extractor=name)
            model.ingest(pair for pairs in first.values() for pair in pairs[:5])
            accuracy[name] = model.evaluate((r["text"], r["label"]) for r in test[::8]).accuracy
    assert accuracy["meaning"] > accuracy["phrases"] + 0.12


def test_the_codes_are_the_largest_products_with_rows_from_a_hash():
    vector = [math.sin(7 * n) for n in range(16)]
    whole = [round(1000 * each / max(map(abs, vector))) for each in vector]
    bits = "".join(f"{byte:08b}" for byte in hashlib.shake_128(b"nbstore meaning").digest(2048 * 2))
    rows = [
        [1 if bit == "1" else -1 for bit in bits[at : at + 16]] for at in range(0, len(bits), 16)
    ]
    rows += [[-each for each in row] for row in rows]
    products = [sum(a * b for a, b in zip(row, whole, strict=True)) for row in rows]
    largest = sorted(range(len(rows)), key=lambda n: (products[n], n % 2048))[-128:]
    assert sorted(nearest_directions(np.array(vector))) == sorted(largest)


def test_a_text_has_the_same_features_in_any_company(meaning):
    texts = [text for text, _ in TICKETS] + ["far " * 5000, "", "猫 😀"]
    alone = [Meaning().extract(text) for text in texts[:2]] + [*map(meaning.extract, texts[2:])]
    assert list(Meaning().extract_many(texts)) == alone
    phrases = registry.extractor("phrases").extract
    added = [len(found - phrases(text)) for text, found in zip(texts, alone, strict=True)]
    assert added == [128] * 5 + [0, 128]
    assert {meaning.weight(code) for code in alone[0] - phrases(texts[0])} == {0.5}


def test_forgetting_by_file_and_by_id_needs_no_encoder(cli, db, meaning, anew, monkeypatch):
    Path("t.csv").write_text(as_csv(TICKETS))
    cli("ingest", "t.csv", "--extractor=meaning")
    with nbstore.connect(db) as store:
        store.classifier().ingest([Example("Where is my order?", "delivery", id=7)])
        anew(Meaning())
        monkeypatch.setenv("NBSTORE_MEANING_FOLDER", "nowhere")
        store.classifier().forget_ids(7)
    cli("info")
    cli("forget", "t.csv")
    assert counts(db) == []


@pytest.mark.parametrize("settings", [{}, {"method": "multinomial", "smoothing": "epsilon"}])
def test_an_explanation_has_no_codes_and_adds_up(model, settings):
    explanation = model.classify("The shipment is lost", explain=True, **settings).explanation
    shown = [term.feature for term in explanation.terms]
    assert [each for each in shown if each != each.lower()] == []
    assert {"lost", "meaning"} <= set(shown)
    assert settings or shown.count("meaning") == 1
    for label, score in explanation.scores.items():
        assert sum(term.shares[label] or 0 for term in explanation.terms) == pytest.approx(score)


def test_the_top_features_are_words(model):
    features = [each.feature for each in model.features(5)]
    assert len(features) == 10
    assert [each for each in features if each != each.lower()] == []


def test_a_folder_in_place_of_the_hub(cli, model, folder, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    offline = {k: v for k, v in os.environ.items() if not k.endswith("_CACHE")} | offline
    named = offline | {"NBSTORE_MEANING_FOLDER": str(folder)}
    assert "billing" in finish(start("classify", "wrong invoice", env=named)).split("\n")[1]

    Path("t.csv").write_text(as_csv(TICKETS))
    error = finish(start("ingest", "t.csv", "--extractor=meaning", "--db=x.db", env=offline), 1)
    assert "check the network" in error
    assert "NBSTORE_MEANING_FOLDER" in error
    assert not Path("x.db").exists()


def test_a_model_is_never_used_with_another_encoder(db, model, folder, anew, monkeypatch):
    before = dump(db)
    vocabulary = folder / "tokenizer.json"
    vocabulary.write_bytes(vocabulary.read_bytes().replace(b'"parcel"', b'"parcelx"'))
    monkeypatch.setenv("NBSTORE_MEANING_FOLDER", str(folder))
    anew(Meaning())
    with nbstore.connect(db) as store:
        changed = store.classifier()
        for use in (changed.ingest, changed.forget, changed.evaluate):
            with pytest.raises(ConflictError, match="encoder"):
                use(TICKETS)
        with nbstore.connect(":memory:") as other:
            other.classifier(extractor="meaning").ingest(TICKETS)
            other.dump(dumped := io.StringIO())
        with pytest.raises(ConflictError, match="nothing was loaded"):
            store.load(io.StringIO(dumped.getvalue()))
    assert dump(db) == before


@pytest.mark.parametrize("fault", ["extra", "missing", "cannot be loaded"])
def test_without_the_encoder_nothing_is_written(cli, folder, anew, monkeypatch, fault):
    monkeypatch.setenv("NBSTORE_MEANING_FOLDER", str(folder))
    anew(Meaning())
    if fault == "extra":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    elif fault == "missing":
        (folder / "tokenizer.json").unlink()
    else:
        (folder / Meaning.file).write_bytes(b"cut short")
    arguments = "ingest", "-", "--extractor=meaning", "--db=new.db"
    assert fault in cli(*arguments, stdin=as_csv(TICKETS), code=1).err
    assert not Path("new.db").exists()


def test_a_subclass_with_vectors_of_its_own(store, anew):
    class Letters(Meaning):
        name, fingerprint = "letters", "letters 1"

        def vector(self, text):
            return np.array([text.count(letter) for letter in "abcde"])

    anew(Letters())
    model = store.classifier(extractor="letters")
    model.ingest([("aaab", "first"), ("eeed", "last"), ("xyz", "none")])
    assert [model.classify(text).label for text in ("baa", "dee")] == ["first", "last"]


def test_nothing_else_loads_its_libraries():
    program = (
        "import nbstore, sys; model = nbstore.connect(':memory:').classifier();"
        "model.ingest([('red', 'a'), ('blue', 'b')]); model.classify('red', explain=True);"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "nbstore_plugins.meaning" in loaded
    assert not {"onnxruntime", "tokenizers", "huggingface_hub", "numpy"} & set(loaded)
