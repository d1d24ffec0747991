"""`evaluate`."""

from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import nbstore
from nbstore import Example
from nbstore.errors import InputError
from support import SAMPLES, as_csv, dump, messages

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

    is_answered = np.array([a.label is not None for a in model.classify_many(texts)])
    curve = result.coverage(every_threshold=True)
    assert len(curve) > 100
    for threshold, answered, coverage, precision in curve:
        counts = weights * (is_answered & (top >= threshold))
        assert (answered, coverage) == (counts.sum(), counts.sum() / sum(weights))
        assert precision == pytest.approx(np.average(predicted == truth, weights=counts))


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


def test_folds_equal_models_learned_afresh(store, tmp_path):
    # With as many folds as records, it does not matter how they are dealt.
    pairs = [*TRAIN[:11], ("w1 w2", "once")]
    loss = 0
    for at, pair in enumerate(pairs):
        with nbstore.connect(":memory:") as fresh:
            fresh.classifier().ingest(pairs[:at] + pairs[at + 1 :])
            loss += fresh.classifier().evaluate([pair]).log_loss / len(pairs)
    (tmp_path / "pairs.csv").write_text(as_csv(pairs))
    result = store.classifier().evaluate_files(tmp_path / "pairs.csv", folds=len(pairs))
    assert result.log_loss == pytest.approx(loss, abs=1e-9)


def test_folds_can_try_pairs_beside_a_model_without_them(cli):
    table = "x,y,label\n" + "a,c,0\na,d,1\nb,c,1\nb,d,0\n" * 10
    cli("ingest", "-", stdin=table)
    [result] = cli("evaluate", "-", "--folds=4", "--pairs", "--format=jsonl", stdin=table).rows
    assert result["accuracy"] == 1


def test_a_stored_threshold_does_not_hide_records(cli, store):
    cli("ingest", "-", stdin=as_csv(TRAIN))
    before = cli("evaluate", "-", stdin=as_csv(TEST)).out
    assert "Precision against coverage" in before
    store.classifier().configure(threshold=0.9)
    assert cli("evaluate", "-", stdin=as_csv(TEST)).out == before


def test_a_report_on_records_of_which_nothing_is_known(store):
    store.classifier().ingest([("red", "a"), ("blue", "b")])
    result = store.classifier().evaluate([("green", "a"), ("pink", None)])
    assert (result.records, result.unlabelled, result.coverage()) == (1, 1, [])
    assert "No record got an answer" in result.as_html()


@pytest.mark.parametrize("source", ["train.csv", "-"])
@pytest.mark.parametrize("rows", [TRAIN, TRAIN[:2]], ids=["many", "two"])
def test_learned_rows_are_refused(cli, source, rows):
    Path("train.csv").write_text(as_csv(rows))
    cli("ingest", source, stdin=as_csv(rows))
    for name in ("train.csv", "-"):
        outcome = cli("evaluate", name, stdin=as_csv(rows[::-1]), code=1)
        assert (outcome.out, "--folds" in outcome.err) == ("", True)
    cli("evaluate", "train.csv", "--folds=2")


def test_a_small_learned_file_among_others_is_refused(cli):
    Path("few.csv").write_text(as_csv(TEST[:1]))
    Path("train.csv").write_text(as_csv(TRAIN))
    cli("ingest", "train.csv", "few.csv")
    assert "--folds" in cli("evaluate", "few.csv", code=1).err


@pytest.mark.parametrize("ids", [[], ["--row-ids"]])
def test_learned_rows_among_new_ones_are_left_out(cli, ids):
    Path("train.csv").write_text(as_csv(TRAIN))
    cli("ingest", "train.csv", *ids)
    new = cli("evaluate", "-", "--format=csv", stdin=as_csv(TEST))
    mixed = cli("evaluate", "-", "--format=csv", stdin=as_csv(TEST[:9] + TRAIN[:60] + TEST[9:]))
    assert (mixed.out, new.err) == (new.out, "")
    assert "Left out 60 records" in mixed.err


def test_an_id_is_learned_only_with_its_values(store):
    model = store.classifier()
    model.ingest(Example(*pair, id=n) for n, pair in enumerate(TRAIN))
    result = model.evaluate(Example(*pair, id=n) for n, pair in enumerate(TRAIN[:5] + TEST))
    assert (result.records, result.learned) == (len(TEST), 5)


def test_records_that_a_program_taught_are_refused(store):
    store.classifier().ingest(TRAIN)
    with pytest.raises(InputError, match="folds"):
        store.classifier().evaluate(TRAIN[:100] + TEST[:10])
    rows = [({"x": "ab"[n % 2], "y": "cde"[n % 3]}, "fg"[n % 5 > 1]) for n in range(60)]
    store.classifier("table").ingest(rows)
    with pytest.raises(InputError, match="folds"):
        store.classifier("table").evaluate(rows)
    assert store.classifier("table").evaluate(rows[:20]).records == 20  # any new rows look so


def test_too_low_an_accuracy_exits_3(cli):
    cli("ingest", "-", stdin="text,label\nred car,a\nblue sky,b\n")
    half = "text,label\nred,a\nblue,a\n"
    cli("evaluate", "-", "--min-accuracy=0.5", stdin=half)
    outcome = cli("evaluate", "-", "--min-accuracy=0.51", "--format=jsonl", stdin=half, code=3)
    assert (outcome.rows[0]["accuracy"], "below 0.51" in outcome.err) == (0.5, True)
    for wrong in ("90", "nan"):
        cli("evaluate", "-", f"--min-accuracy={wrong}", stdin=half, code=2)
