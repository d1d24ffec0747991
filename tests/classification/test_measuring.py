"""`evaluate` and `tune`."""

from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from nbstore import Example
from support import SAMPLES, as_csv, counts, dump, messages

TRAIN, TEST = list(messages(400)), list(messages(300, seed=1))


def test_scores_equal_scikit_learns(store):
    model = store.classifier()
    model.ingest(TRAIN)
    weights = [1 + n % 3 for n in range(len(TEST))]
    result = model.evaluate(Example(*pair, weight=w) for pair, w in zip(TEST, weights, strict=True))

    texts, truth = zip(*TEST, strict=True)
    matrix = np.array([[a.probabilities[c] for c in "abc"] for a in model.classify_many(texts)])
    predicted = np.array([*"abc"])[matrix.argmax(axis=1)]
    weighted = {"sample_weight": weights}
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted, **weighted))
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, matrix, **weighted))
    *scores, support = metrics.precision_recall_fscore_support(truth, predicted, **weighted)
    np.testing.assert_allclose(list(result.classes.values()), np.c_[support, *scores])
    assert result.macro_f1 == pytest.approx(scores[2].mean())

    top = matrix.max(axis=1)
    gaps = np.bincount(
        np.digitize(top, np.arange(1, 15) / 15), weights * (top - (predicted == truth))
    )
    assert result.ece == pytest.approx(np.abs(gaps).sum() / sum(weights))
    errors = metrics.confusion_matrix(truth, predicted, **weighted) * (1 - np.eye(3))
    assert result.commonest_confusions()[0]["records"] == errors.max()


def test_folds_leave_each_record_out_and_the_model_alone(cli, db):
    cli("ingest", "-", stdin=as_csv(TRAIN))
    before = dump(db, counts_only=False)
    # Each word occurs once, so it can only help a model that has seen its own record.
    Path("unique.csv").write_text(as_csv((f"u{n}", "ab"[n % 2]) for n in range(40)))
    [result] = cli("evaluate", "unique.csv", "--folds=4", "--format=jsonl").rows
    assert (result["records"], result["accuracy"]) == (40, 0.5)
    assert dump(db, counts_only=False) == before


def test_folds_need_no_database(cli):
    outcome = cli(
        "evaluate", "-", "--folds=5", "--db=none.db", "--format=jsonl", stdin=as_csv(TRAIN)
    )
    assert outcome.rows[0]["accuracy"] > 0.6
    assert not Path("none.db").exists()


def test_the_report_stands_alone_and_keeps_text_as_text(cli):
    cli("ingest", "-", stdin="text,label\nred,<b>x</b>\nblue,y\n")
    cli("evaluate", "-", "--report=r.html", stdin="text,label\nred <script>,y\nblue,y\n")
    page = Path("r.html").read_text()
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "red &lt;script&gt;" in page
    assert [each for each in ("<b>", "<script", "src=", "href=") if each in page] == []


def test_tune_stores_what_it_fitted_and_counts_nothing(cli, db):
    cli("ingest", "-", "--method=multinomial", "--alpha=0.001", stdin=as_csv(TRAIN))
    before = counts(db)
    [tuning] = cli("tune", "-", "--format=jsonl", stdin=as_csv(TEST)).rows
    assert tuning["after"]["log_loss"] < 0.8 * tuning["before"]["log_loss"]
    [result] = cli("evaluate", "-", "--format=jsonl", stdin=as_csv(TEST)).rows
    assert result["log_loss"] == pytest.approx(tuning["after"]["log_loss"])
    assert counts(db) == before

    cli("configure", "--method=complement")
    assert cli("info", "--format=jsonl").rows[0].keys() & {"alpha", "temperature"} == set()


def test_a_chosen_alpha_outlasts_a_change_of_method_but_not_a_reset(cli):
    cli("ingest", "-", "--alpha=2", stdin=as_csv(TRAIN))
    cli("configure", "--method=complement")
    assert cli("info", "--format=jsonl").rows[0]["alpha"] == 2
    cli("configure", "--reset")
    assert "alpha" not in cli("info", "--format=jsonl").rows[0]


def test_labels_that_the_model_lacks(cli):
    cli("ingest", "-", stdin=as_csv(TRAIN))
    assert "'A'" in cli("evaluate", "-", stdin="text,label\nw1,A\n", code=1).err
    assert "lacks 1 label" in cli("evaluate", "-", stdin="text,label\nw1,z\n").err


def test_folds_pass_over_a_model_that_is_about_something_else(cli):
    cli("ingest", "-", stdin=as_csv(TRAIN))
    assert (
        cli("evaluate", SAMPLES / "lihang.csv", "--folds=3", "--format=jsonl").rows[0]["records"]
        == 15
    )
    cli("evaluate", "-", "--folds=2", "--extractor=chars", stdin=as_csv(TEST))


@pytest.mark.parametrize("name", ["train.csv", "-"])
def test_tuning_on_ingested_records_holds_some_out(cli, db, name):
    Path("train.csv").write_text(as_csv(TRAIN))
    cli("ingest", "train.csv")
    before = counts(db)
    [learned] = cli("evaluate", "train.csv", "--format=jsonl").rows
    outcome = cli("tune", name, "--format=jsonl", stdin=as_csv(TRAIN))
    assert "held out" in outcome.err
    assert outcome.rows[0]["before"]["accuracy"] < learned["accuracy"] - 0.1
    assert counts(db) == before
