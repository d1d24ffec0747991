"""What is stored, what overrides it, and what `tune` leaves behind."""

import math

import pytest

from nbstore import Columns
from nbstore.classification.features import PAIRS
from nbstore.classification.predictor import Predictor
from nbstore.classification.settings import ClassifierOptions, Tuned
from nbstore.measuring.tuning import evidence_by_attribute
from nbstore.records import Record
from nbstore_plugins.extractors import Phrases
from plain_scores import Table, WeightedText, assert_every_path_gives, softmax
from support import messages

RED_BLUE = [("red", "a"), ("blue", "b")]
TUNED = Tuned(
    weights={"text": 0.5, "first": 2.0, "size": 0.25, PAIRS: 1.25},
    scales={"a": 0.75, "b": 1.5, "c": 1.125},
    offsets={"a": 0.5, "b": -0.25, "c": 2.0},
)


def test_configure_replaces_what_the_classifier_was_given(store):
    model = store.classifier(method="multinomial", alpha=1)
    model.ingest(RED_BLUE)
    model.configure(alpha=5)
    model.ingest(RED_BLUE)
    assert model.describe()["alpha"] == 5
    assert model.classify("red").probability == pytest.approx(7 / 12)


def test_reset_and_a_change_of_method_reach_what_the_classifier_was_given(store):
    model = store.classifier(method="multinomial", alpha=2, temperature=3)
    model.ingest(RED_BLUE)
    model.configure(method="complement")
    model.ingest(RED_BLUE)
    assert (model.describe()["method"], "temperature" in model.describe()) == ("complement", False)
    model.configure(reset=True)
    model.ingest(RED_BLUE)
    assert "alpha" not in model.describe()


def test_a_stored_threshold_holds_unless_a_query_has_its_own(cli, store):
    cli("ingest", "-", "--method=multinomial", stdin="text,label\nred,a\nblue,b\n")
    store.classifier().configure(threshold=0.7)
    [answer] = cli("classify", "red", "--format=jsonl").rows
    assert (answer["label"], "0.7" in answer["reason"]) == (None, True)
    assert cli("classify", "red", "--threshold=0", "--format=jsonl").rows[0]["label"] == "a"


def test_tuned_scores_against_the_reference(store):
    texts = [(text, "abc"[n % 3]) for n, (text, _) in enumerate(messages(60))]
    rows = [({"first": text[:2], "size": len(text)}, label) for text, label in texts]
    queries = [{"text": text, **row} for (text, _), (row, _) in zip(texts, rows, strict=True)]
    model = store.classifier(pairs=True)
    kinds = Columns.stated(text="text", category="first", number="size")
    model.ingest(zip(queries[:50], (label for _, label in rows), strict=False), columns=kinds)
    model._store_settings(ClassifierOptions(), TUNED)
    words, table = WeightedText(texts[:50], Phrases().extract), Table(rows[:50])

    def expected(query):
        text, cells = query["text"], {name: query[name] for name in ("first", "size")}
        factor = words.tempering(text)
        terms = table.terms(cells) | {PAIRS: table.pair_term(cells)}
        scores = {
            c: factor * words.trust(text) * words.prior(c)
            + TUNED.offsets[c]
            + TUNED.scales[c] * TUNED.weights["text"] * factor * each
            for c, each in words.evidence(text).items()
        }
        taught = words.as_taught(text, softmax(scores))
        others = {c: sum(TUNED.weights[name] * terms[name][c] for name in terms) for c in "abc"}
        return softmax({c: math.log(taught[c]) + TUNED.scales[c] * others[c] for c in "abc"})

    assert_every_path_gives(expected, model, queries[45:])
    predictor = Predictor(model, model.options)
    records = [Record(predictor.state().document(query)) for query in queries[45:]]
    [(_, smoothed)] = evidence_by_attribute(predictor, model.options, records, smoothed_only=True)
    assert smoothed.terms.keys() == {"text", "first"}
    [(_, evidence)] = evidence_by_attribute(predictor, model.options, records)
    scores = evidence.scores(0.3, TUNED, TUNED.weights_of(list(evidence.terms)))
    fitted = zip(*evidence.probabilities(scores, evidence.zeros), strict=True)
    for row, query in zip(fitted, queries[45:], strict=True):
        assert list(row) == pytest.approx(list(expected(query).values()), abs=1e-9)
    explanation = model.classify(queries[0], explain=True).explanation
    for label, score in explanation.scores.items():
        assert sum(term.shares[label] for term in explanation.terms) == pytest.approx(score)
    assert softmax(explanation.scores) == pytest.approx(expected(queries[0]))


@pytest.fixture
def tuned(store):
    model = store.classifier()
    model.ingest([("same", label) for label in "abc"])
    model._store_settings(ClassifierOptions(threshold=0.9), Tuned(offsets=TUNED.offsets))
    return model


def offsets(model, **options):
    """All else is equal, so the log odds against `b` are the differences of the offsets."""
    found = model.classify("same thing", **options).probabilities
    return {label: round(math.log(each / found["b"]), 6) for label, each in found.items()}


def test_a_later_class_is_tuned_as_the_average_one(tuned):
    tuned.ingest([("same", "d")])
    assert offsets(tuned) == {"a": 0.75, "b": 0, "c": 2.25, "d": 1}


def test_tuning_follows_a_renamed_class_but_not_a_merged_one(tuned):
    tuned.configure(rename_labels={"a": "spare"})
    tuned.configure(rename_labels={"c": "a"})
    assert offsets(tuned) == {"spare": 0.75, "b": 0, "a": 2.25}
    tuned.configure(rename_labels={"spare": "a"})
    assert tuned.describe()["tuned"] == {"offsets": {"b": -0.25}}


@pytest.mark.parametrize("change", [{"reset": True}, {"method": "complement"}])
def test_tuning_is_cleared(tuned, change):
    assert offsets(tuned, method="multinomial") == {"a": 0, "b": 0, "c": 0}
    assert tuned.classify("same").label is None
    tuned.configure(**change)
    assert {"tuned", "threshold"}.isdisjoint(tuned.describe())
    assert tuned.classify("same").label == "a"
