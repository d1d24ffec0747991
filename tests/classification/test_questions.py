"""Explanations, priors, thresholds and the top features."""

import math

import pytest

from nbstore import Columns, errors
from support import SAMPLES, messages


@pytest.fixture
def model(store):
    model = store.classifier(method="multinomial")
    model.ingest([("red red red", "a"), ("blue", "b"), ("green", "c")])
    return model


@pytest.mark.parametrize("method", ["weighted", "multinomial", "complement", "bernoulli"])
@pytest.mark.parametrize("priors", [None, {"a": 0.9}])
def test_shares_add_up_to_the_scores_and_give_the_probabilities(store, method, priors):
    rows = [({"text": t, "n": len(t), "first": t[:2]}, label) for t, label in messages(60)]
    model = store.classifier(method=method, pairs=True)
    model.ingest(rows, columns=Columns.stated(text="text", number="n", category="first"))
    queries = [row for row, _ in rows[:8]]
    for answer in model.classify_many(queries, explain=True, priors=priors):
        scores, terms = answer.explanation.scores, answer.explanation.terms
        total = sum(map(math.exp, scores.values()))
        for label, score in scores.items():
            assert sum(term.shares[label] for term in terms) == pytest.approx(score, abs=1e-9)
            assert math.exp(score) / total == pytest.approx(answer.probabilities[label], abs=1e-9)


def test_an_explanation_has_the_counts(model):
    prior, red = model.classify("red zzz red", explain=True, top=1).explanation.terms
    assert prior.counts == {"a": 1, "b": 1}
    assert (red.feature, red.times, red.counts) == ("red", 2, {"a": 3, "b": 0})
    assert red.shares == pytest.approx({"a": 2 * math.log(4 / 6), "b": 2 * math.log(1 / 4)})


def test_a_zero_probability_is_explained_as_such(model):
    answer = model.classify("red blue red", explain=True, smoothing="epsilon")
    shares = {term.feature: term.shares for term in answer.explanation.terms}
    assert answer.label == "a"
    assert shares["blue"] == {"a": None, "b": 0, "c": None}


def test_explanations_are_drawn_as_bars(cli):
    cli("ingest", SAMPLES / "messages.csv")
    lines = cli("classify", "--explain", "claim lunch").out.splitlines()
    assert "│█" in next(line for line in lines if line.startswith("claim "))
    assert "░│" in next(line for line in lines if line.startswith("lunch "))


def test_an_explanation_against_a_chosen_class(cli):
    cli("ingest", "-", stdin="text,label\nred rose,a\nred sky,b\ngreen grass,c\n")
    assert "Why a rather than b" in cli("classify", "red rose", "--explain").out
    assert "Why a rather than c" in cli("classify", "red rose", "--against=c").out
    assert "Why a rather than b" in cli("classify", "red rose", "--against=a").out
    [answer] = cli("classify", "red rose", "--against=c", "--top=1", "--format=jsonl").rows
    assert list(answer["explanation"]["scores"]) == ["a", "c"]


def test_an_unknown_rival_is_refused(model):
    with pytest.raises(errors.SettingError, match="no label 'z'"):
        model.classify("red", against="z")


@pytest.mark.parametrize("as_query", [str, lambda text: {"Text": text}])
def test_terms_have_spans_in_the_text_as_it_was_given(model, as_query):
    terms = model.classify(as_query("  Red e\u0301 blue red"), explain=True).explanation.terms
    spans = {term.feature: term.spans for term in terms}
    assert spans == {"(prior)": [], "red": [(2, 5), (14, 17)], "blue": [(9, 13)]}


def test_top_and_threshold(model):
    assert model.classify("red", top=2).probabilities == pytest.approx({"a": 4 / 7, "b": 3 / 14})
    assert model.classify("red", threshold=0.57).label == "a"
    assert model.classify("red", threshold=0.58).label is None


def test_priors(model):
    # The likelihoods are 2/3, 1/4 and 1/4.
    answer = model.classify("red", priors={"a": 0.2})
    assert answer.probabilities == pytest.approx({"a": 0.4, "b": 0.3, "c": 0.3})
    assert model.classify("red", priors={"a": 0, "b": 0}).probabilities == {"c": 1, "a": 0, "b": 0}


@pytest.mark.parametrize(
    "priors",
    [{"z": 0.1}, {"a": 0.8, "b": 0.8}, {"a": -1}, {"a": math.nan}, dict.fromkeys("abc", 0.1)],
)
def test_impossible_priors_are_refused(model, priors):
    with pytest.raises(errors.SettingError):
        model.classify("red", priors=priors)


def test_features_of_text_and_numbers(cli):
    table = "text,label\nx the the rare,ham\nx now now,spam\nthe,ham\nx x,ham\n"
    cli("ingest", "-", "--extractor=words", stdin=table)
    rows = cli("features", "--top=1", "--format=jsonl").rows
    assert [(row["label"], row["feature"]) for row in rows] == [("ham", "the"), ("spam", "now")]
    cli("ingest", "-", "--model=sizes", stdin="n,label\n1.5,a\n2.5,a\n8.5,b\n9.5,b\n")
    rows = cli("features", "--model=sizes", "--format=jsonl").rows
    assert [row["feature"] for row in rows] == ["≈ 2", "≈ 9"]
