"""Classes of very different sizes, and texts that the model was taught."""

import pytest

from nbstore import Columns, Example
from nbstore.classification import batches, evidence
from nbstore.classification.features import WHOLE
from nbstore_plugins.extractors import Phrases
from plain_scores import WeightedText, assert_every_path_gives, softmax
from support import dump, messages

ARGOS = "argos retail group"
PURCHASES = [
    *[(ARGOS, "equipment")] * 100,
    (ARGOS, "rare"),
    *messages(1399, labels=("equipment", "food", "fuel", "travel")),
]
CODES = [("error 404", "missing")] * 30 + [("Error  500", "broken")] * 2 + [("error", "vague")]


def test_one_record_of_a_tiny_class_does_not_outvote_a_hundred(store):
    model = store.classifier()
    model.ingest(PURCHASES)
    for query in (ARGOS, ARGOS.upper(), f"{ARGOS} 4471", f"{ARGOS} #12"):
        answer = model.classify(query)
        assert (answer.label, answer.probability > 0.95) == ("equipment", True)


def test_a_model_without_whole_texts_gains_from_the_prior(store, monkeypatch):
    monkeypatch.setattr(Phrases, "counts_whole", False)
    model = store.classifier()
    model.ingest([*PURCHASES, *((f"county archive {n}", "rare") for n in range(5))])
    assert model.classify(ARGOS).label == "equipment"
    monkeypatch.setattr(evidence, "_MORE_PRIOR", 0)
    assert model.classify(ARGOS).label == "rare"


def test_one_lesson_holds_against_a_sure_model(store):
    model = store.classifier()
    model.ingest([("win a big cash prize now", "spam"), ("see you at lunch", "ham")] * 50)
    model.ingest([("win a big cash prize", "ham")])
    assert model.classify("win a big cash prize", temperature=0).label == "ham"
    assert model.classify("win a big cash prize now").label == "spam"


def test_numbers_that_tell_the_class_still_do(store):
    model = store.classifier()
    model.ingest(CODES)
    assert all(model.classify(text).label == label for text, label in set(CODES))
    queries = ["error 404", "ERROR 500", "error", "error 7", "error7", "404", "an error"]
    assert_every_path_gives(WeightedText(CODES, Phrases().extract).probabilities, model, queries)


def test_the_explanation_adds_up_also_under_other_priors(store):
    model = store.classifier()
    model.ingest(CODES)
    answer = model.classify("error 500", explain=True, priors={"vague": 0.5})
    scores, terms = answer.explanation.scores, answer.explanation.terms
    assert "(whole text)" in [term.feature for term in terms]
    assert {c: sum(term.shares[c] for term in terms) for c in scores} == pytest.approx(scores)
    assert softmax(scores) == pytest.approx(answer.probabilities)


def test_other_columns_still_decide_where_the_text_cannot(store):
    rows = [({"payee": "amazon", "team": "it"}, "computing")] * 30
    rows += [({"payee": "amazon", "team": "library"}, "books")] * 10
    model = store.classifier()
    model.ingest(rows, columns=Columns.stated(text="payee", category="team"))
    assert [model.classify(row).label for row, _ in (rows[0], rows[-1])] == ["computing", "books"]


def test_whole_texts_are_counted_and_forgotten_alike_with_ids_and_without(store, db):
    model = store.classifier()
    model.ingest(CODES)
    before = dump(db)
    assert WHOLE in str(before)
    more = [("Shell 12", "fuel"), ("long " * 30, "vague")]
    model.ingest(more)
    without_ids = dump(db)
    model.forget(more)
    model.ingest(Example(*pair, id=n) for n, pair in enumerate(more))
    assert dump(db) == without_ids
    model.forget_ids(0, 1)
    assert dump(db) == before


def test_a_write_just_before_whole_texts_are_looked_up(store, monkeypatch):
    model, added_up = store.classifier(), batches._Piece.added_up
    model.ingest(CODES)

    def after_a_write(piece, query):
        monkeypatch.undo()
        model.ingest([("error", "another")] * 3)
        return added_up(piece, query)

    monkeypatch.setattr(batches._Piece, "added_up", after_a_write)
    [first, *_] = model.classify_many(["error"] * 400)
    assert first.label == "another"
    assert first.probabilities == pytest.approx(model.classify("error").probabilities)
