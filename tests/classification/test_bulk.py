"""Over a thousand documents, NumPy adds up the terms. The answers must be those of SQL."""

from itertools import islice

import pytest

from nbstore import Columns
from nbstore.classification import bulk, kept_terms, parts, scoring_sql
from support import messages

ROWS = [
    ({"text": text, "first": text[:3], "size": len(text)}, "abc"[len(text) % 3])
    for text, _ in messages(70)
]
QUERIES = [row for row, _ in ROWS[40:]] + [{}, {"text": "zzz"}, {"first": "zzz", "size": 3}]


def learned(store, **settings):
    model = store.classifier(**settings)
    model.ingest(ROWS[:55], columns=Columns.stated(text="text", category="first", number="size"))
    model.ingest([({"size": 4}, "no text")])
    return model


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
def test_a_large_batch_gets_the_answers_of_single_queries(store, settings, question):
    model = learned(store, **settings)
    singly = [model.classify(query, **question) for query in QUERIES]
    assert_same(list(model.classify_many(QUERIES * 31, **question))[-len(QUERIES) :], singly)


def test_ties_go_to_the_first_label(store):
    model = store.classifier(method="multinomial")
    model.ingest([("x y y z z z", "é"), ("x x x y y z", "a"), ("x x y z z z", "Z")])
    for top in (1, None):
        assert {each.label for each in model.classify_many(["z y x"] * 1001, top=top)} == {"Z"}


def test_kept_terms_are_asked_for_once_and_within_bounds(store, monkeypatch):
    model, asked = learned(store), []
    keep = kept_terms.KeptTerms._keep

    def noting(self, keys, *rows):
        asked.extend(keys)
        keep(self, keys, *rows)

    monkeypatch.setattr(kept_terms.KeptTerms, "_keep", noting)
    unbounded = list(model.classify_many(QUERIES * 62, jobs=1))
    assert len(asked) == len(set(asked))

    asked.clear()
    monkeypatch.setattr(bulk, "_TERMS_AT_ONCE", 6000)
    monkeypatch.setattr(kept_terms, "_MOST_KEYS", 10)
    monkeypatch.setattr(kept_terms, "_ADDED_AT_ONCE", 500)
    assert_same(list(model.classify_many(QUERIES * 62))[-50:], unbounded[-50:])
    assert len(asked) > 2 * len(set(asked))


@pytest.mark.parametrize("jobs", [1, None])
def test_a_write_during_a_batch_is_seen_by_its_later_chunks(store, jobs, monkeypatch):
    monkeypatch.setattr(bulk, "_TERMS_AT_ONCE", 200)  # chunks of 100
    model = store.classifier()
    model.ingest([("red", "a"), ("blue", "b")])
    answers = model.classify_many(["green"] * 1001, jobs=jobs)
    assert next(answers).label is None
    store.classifier().ingest([("green", "c")])
    assert list(answers)[-1].label == "c"


@pytest.mark.parametrize("settings", [{"pairs": True}, {"method": "multinomial"}])
def test_what_small_queries_keep_changes_no_answer(store, settings, monkeypatch):
    model = learned(store, **settings)
    # So long that the sums of its pieces are themselves added up in pieces.
    queries = [*QUERIES, {"text": " ".join(row["text"] for row, _ in ROWS)}]
    monkeypatch.setattr(scoring_sql, "_MOST_ROWS", 8)

    def check():
        in_bulk = list(islice(model.classify_many(queries + [{}] * 1000), len(queries)))
        assert_same(list(map(model.classify, queries)), in_bulk)
        assert_same(list(model.classify_many(queries)), in_bulk)

    check()
    store.classifier().ingest(ROWS[55:])
    monkeypatch.setattr(parts, "_CELLS_KEPT", 600)
    check()
    scorer = model._query(lambda tx, state: state.scorer(tx, model.options))
    assert all(len(part._kept) <= 600 / 24 for part in scorer.parts)
