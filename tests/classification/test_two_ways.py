"""A score is summed by SQL, or in memory from the terms that SQL gives. Both must agree."""

import math
from itertools import islice

import pytest

from nbstore import Columns
from nbstore.classification import batches, kept_terms, parts, predictor, scoring, term_arrays
from support import messages

ROWS = [
    ({"text": text, "first": text[:3], "size": len(text)}, "abc"[len(text) % 3])
    for text, _ in messages(70)
]
QUERIES = [
    *(row for row, _ in ROWS[40:]),
    {},
    {"text": "zzz"},
    {"first": "zzz", "size": 3},
    {"text": "w1 " * 20},
    {"text": "x" * 300},
]


def learned(store, **settings):
    model = store.classifier(**settings)
    model.ingest(ROWS[:55], columns=Columns.stated(text="text", category="first", number="size"))
    model.ingest([({"size": 4}, "no text"), ({"text": "x" * 300}, "a")])
    return model


def in_sql(model, queries, **question):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predictor, "SUMMED_IN_SQL", math.inf)
        patch.delattr(kept_terms.KeptTerms, "add_up")
        patch.delattr(batches, "stream")
        return list(model.classify_many(queries, **question))


@pytest.fixture
def asked(monkeypatch):
    """The keys of text whose terms have been asked of SQL."""
    keys, parameters = [], parts.Text.parameters
    monkeypatch.setattr(
        parts.Text, "parameters", lambda p, new: keys.extend(new) or parameters(p, new)
    )
    return keys


def assert_same(answers, expected):
    for answer, right in zip(answers, expected, strict=True):
        assert (answer.label, answer.known, answer.reason) == (
            right.label,
            right.known,
            right.reason,
        )
        assert list(answer.probabilities) == list(right.probabilities)
        assert answer.probabilities == pytest.approx(right.probabilities, rel=0, abs=1e-9)


@pytest.mark.parametrize(
    ("settings", "question"),
    [
        ({"pairs": True}, {"threshold": 0.6}),
        ({}, {"top": 1, "priors": {"a": 0, "b": 0.5}}),
        ({"method": "complement", "numbers": "gaussian"}, {"top": 2, "priors": {"a": 0.9}}),
        ({"method": "bernoulli", "temperature": 1}, {}),
        ({"method": "multinomial", "smoothing": "absolute"}, {}),
        ({"method": "multinomial", "smoothing": "epsilon"}, {}),
        ({"method": "multinomial", "smoothing": "none"}, {"top": 3}),
    ],
)
def test_both_ways_give_the_same_answers(store, settings, question, monkeypatch):
    model = learned(store, **settings)
    expected = in_sql(model, QUERIES, **question)
    monkeypatch.delattr(predictor, "add_in_sql")
    assert_same(list(model.classify_many(QUERIES, **question)), expected)  # without NumPy
    assert_same(list(model.classify_many(QUERIES * 20, **question)), expected * 20)
    monkeypatch.setattr(kept_terms, "_MANY_TERMS", 0)
    monkeypatch.setattr(kept_terms, "_NUMPY_PAYS_AFTER", 0)
    assert_same([model.classify(query, **question) for query in QUERIES], expected)


def test_the_first_questions_and_every_explanation_are_summed_in_sql(store, monkeypatch):
    model, ways = learned(store), []
    monkeypatch.setattr(predictor, "add_in_sql", lambda *_: ways.append("SQL") or [])
    monkeypatch.setattr(kept_terms.KeptTerms, "add_up", lambda *_: ways.append("memory") or [])
    for query in QUERIES[:11]:
        model.classify(query)
    model.classify({}, explain=True)
    assert ways == ["SQL"] * 10 + ["memory", "SQL"]


def test_ties_go_to_the_first_label(store):
    model = store.classifier(method="multinomial")
    model.ingest([("x y y z z z", "é"), ("x x x y y z", "a"), ("x x y z z z", "Z")])
    for top in (1, None):
        assert {each.label for each in model.classify_many(["z y x"] * 1001, top=top)} == {"Z"}


@pytest.mark.parametrize("times", [1, 62])
def test_kept_terms_are_asked_for_once_and_within_bounds(store, asked, monkeypatch, times):
    model, queries = learned(store), QUERIES * times
    unbounded = list(model.classify_many(queries, jobs=1))
    list(model.classify_many(queries))
    assert len(asked) == len(set(asked))

    asked.clear()
    monkeypatch.setattr(scoring, "_TERMS_AT_ONCE", 200 * times)
    monkeypatch.setattr(kept_terms, "_MOST_BYTES", 10)
    monkeypatch.setattr(term_arrays, "_MOST_KEYS", 10)
    monkeypatch.setattr(term_arrays, "_ADDED_AT_ONCE", 500)
    model = store.classifier()
    for _ in range(3 if times == 1 else 1):  # a large batch must let go while it runs
        assert_same(list(model.classify_many(queries))[-50:], unbounded[-50:])
    assert len(asked) > 2 * len(set(asked))


def test_single_questions_keep_only_so_many_terms(store, monkeypatch):
    monkeypatch.setattr(kept_terms, "_MOST_BYTES", 600)
    model = learned(store)
    for query in QUERIES:
        model.classify(query)
    kept = model._predictor.query(lambda _, scorer: scorer.kept)
    assert 0 < max(map(len, kept._terms.values())) <= 600 / 24


def test_batches_that_overlap_or_are_abandoned_do_not_disturb_each_other(store, monkeypatch):
    monkeypatch.setattr(scoring, "_TERMS_AT_ONCE", 240)  # pieces of 20
    model, queries = learned(store), [row for row, _ in ROWS] * 5
    expected = in_sql(model, queries[:70]) * 5
    list(model.classify_many(QUERIES[:1] * 300))
    forwards, backwards = model.classify_many(queries), model.classify_many(queries[::-1])
    assert_same(list(islice(forwards, 30)), expected[:30])  # later pieces are under way
    assert_same(list(islice(backwards, 30)), expected[::-1][:30])
    backwards.close()
    assert_same(list(model.classify_many(queries)), expected)
    assert_same(list(forwards), expected[30:])


@pytest.mark.parametrize("jobs", [1, None])
def test_a_write_during_a_batch_is_seen_by_its_later_chunks(store, jobs, monkeypatch):
    monkeypatch.setattr(scoring, "_TERMS_AT_ONCE", 200)  # chunks of 100
    model = store.classifier()
    model.ingest([("red", "a"), ("blue", "b")])
    answers = model.classify_many(["green"] * 1001, jobs=jobs)
    assert next(answers).label is None
    store.classifier().ingest([("green", "c")])
    assert list(answers)[-1].label == "c"


@pytest.mark.parametrize("settings", [{"pairs": True}, {"method": "multinomial"}])
@pytest.mark.parametrize("times", [1, 10])
def test_kept_terms_are_dropped_at_a_write(store, settings, times):
    model = learned(store, **settings)
    list(model.classify_many(QUERIES * times))
    store.classifier().ingest(ROWS[55:])
    expected = in_sql(store.classifier(), QUERIES) * times
    assert_same(list(model.classify_many(QUERIES * times)), expected)
