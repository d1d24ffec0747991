"""`tune`."""

import random
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import nbstore
from nbstore.measuring import fitting
from support import as_csv, counts, dump, messages

TRAIN, TEST = list(messages(400)), list(messages(300, seed=1))


def echoing_rows(number, seed=0):
    """Five columns repeat one weak clue, and so outvote the strong one."""
    chance = random.Random(seed)
    for _ in range(number):
        label, other = chance.sample("ab", 2)
        weak, strong = (label if chance.random() < odds else other for odds in (0.7, 0.9))
        yield {"strong": strong, **{f"echo{n}": weak for n in range(5)}}, label


def test_tune_stores_what_it_fitted_and_counts_nothing(cli, db):
    cli("ingest", "-", "--method=multinomial", "--alpha=0.001", stdin=as_csv(TRAIN))
    before = counts(db)
    [tuning] = cli("tune", "-", "--format=jsonl", stdin=as_csv(TEST)).rows
    assert tuning["after"]["log_loss"] < 0.8 * tuning["before"]["log_loss"]
    [result] = cli("evaluate", "-", "--format=jsonl", stdin=as_csv(TEST)).rows
    assert result["log_loss"] == pytest.approx(tuning["after"]["log_loss"], abs=0.01)
    [info] = cli("info", "--format=jsonl").rows
    assert (info["alpha"], info["temperature"]) == (tuning["alpha"], tuning["temperature"])
    assert counts(db) == before

    cli("configure", "--method=complement")
    assert cli("info", "--format=jsonl").rows[0].keys() & {"alpha", "temperature"} == set()


def test_a_chosen_alpha_outlasts_a_change_of_method_but_not_a_reset(cli):
    cli("ingest", "-", "--alpha=2", stdin=as_csv(TRAIN))
    cli("configure", "--method=complement")
    assert cli("info", "--format=jsonl").rows[0]["alpha"] == 2
    cli("configure", "--reset")
    assert "alpha" not in cli("info", "--format=jsonl").rows[0]


@pytest.mark.parametrize("name", ["train.csv", "-"])
def test_tuning_on_ingested_records_holds_some_out(cli, db, name):
    Path("train.csv").write_text(as_csv(TRAIN))
    cli("ingest", "train.csv")
    before = counts(db)
    answers = cli("classify", "--input=train.csv", "--format=jsonl").rows
    learned = fmean(a["label"] == label for a, (_, label) in zip(answers, TRAIN, strict=True))
    outcome = cli("tune", name, "--format=jsonl", stdin=as_csv(TRAIN))
    assert "held out" in outcome.err
    assert outcome.rows[0]["before"]["accuracy"] < learned - 0.1
    assert counts(db) == before


@pytest.mark.parametrize("by_class", [False, True])
def test_the_fit_is_scipys_minimum_of_the_stated_loss(by_class):
    chance = np.random.default_rng(0)
    priors, terms = chance.normal(size=(200, 3)), chance.normal(size=(4, 200, 3))
    noise = chance.gumbel(size=(200, 3))
    truth = (priors + [1, 0, 0] + (2 * terms[0] + terms[1]) * [1, 2, 1] + noise).argmax(axis=1)
    times = chance.integers(1, 4, 200) * 1.0

    def loss(point):
        weights, scales, offsets = point[:4], by_class * point[4:7], by_class * point[7:]
        scores = priors + offsets + np.exp(scales) * np.tensordot(np.exp(weights), terms, 1)
        errors = -log_softmax(scores, axis=1)[range(200), truth]
        pulls = 3 * 4 * weights.var() + weights.mean() ** 2 + 30 * scales @ scales
        return errors @ times / times.mean() + (pulls + offsets @ offsets) / 2

    found = fitting.fit(fitting.Cases(priors, terms, truth, times), by_class=by_class)
    point = np.r_[np.log(found.weights), np.log(found.scales), found.offsets]
    np.testing.assert_allclose(point, minimize(loss, np.zeros(10)).x, atol=0.01)


def test_a_class_without_records_is_left_as_it_was():
    chance = np.random.default_rng(0)
    terms, truth = chance.normal(size=(1, 100, 3)), chance.integers(0, 2, 100)
    found = fitting.fit(
        fitting.Cases(np.zeros((100, 3)), terms, truth, np.ones(100)), by_class=True
    )
    assert (found.scales[2], found.offsets[2]) == (1, 0)


def test_weights_quieten_attributes_that_repeat_each_other(store, db):
    model = store.classifier()
    model.ingest(echoing_rows(400))
    before, untuned = counts(db), model.evaluate(echoing_rows(300, seed=1))
    tuning = model.tune(echoing_rows(400))
    assert tuning.held_out_of_copy
    assert tuning.weights["strong"] > 2 * tuning.weights["echo0"]
    assert untuned.accuracy < 0.75 < 0.85 < model.evaluate(echoing_rows(300, seed=1)).accuracy
    assert counts(db) == before

    model.ingest([({"strong": "c", "echo0": "c", "new": "x"}, "later")] * 200)
    assert model.classify({"strong": "c", "echo0": "c", "new": "x"}).label == "later"


@pytest.mark.parametrize("method", ["weighted", "multinomial", "complement"])
def test_offsets_follow_classes_whose_shares_have_changed(method):
    shifted = list(messages(900, seed=2))
    shifted = [pair for at, pair in enumerate(shifted) if pair[1] == "a" or at % 8 == 0]
    with nbstore.connect(":memory:") as store:
        model = store.classifier(method=method)
        model.ingest(TRAIN)
        tuning = model.tune(shifted)
        stored = model.evaluate(shifted)
    assert not tuning.held_out_of_copy
    assert tuning.offsets["a"] > max(tuning.offsets["b"], tuning.offsets["c"]) + 0.5
    # The stored fit has seen these records, and those that judged it had not.
    assert stored.log_loss < tuning.after.log_loss < 0.9 * tuning.before.log_loss


def test_what_only_fits_noise_is_not_stored():
    chance = random.Random(0)
    rows = [({f"x{n}": chance.choice("pq") for n in range(30)}, "ab"[at % 2]) for at in range(260)]
    for row, label in rows:
        row.update({name: label for name in row if chance.random() < 0.05})
    with nbstore.connect(":memory:") as store:
        store.classifier().ingest(rows[:200])
        tuning = store.classifier().tune(rows[200:])
    assert (tuning.weights, tuning.scales, tuning.offsets) == ({}, {}, {})


def test_records_of_which_most_were_learned_are_held_out_too(store):
    model = store.classifier()
    model.ingest(TRAIN[:350])
    tuning = model.tune(TRAIN)
    assert tuning.held_out_of_copy
    learned = fmean(model.classify(text).label == label for text, label in TRAIN)
    assert tuning.before.accuracy < learned - 0.1


def test_a_table_that_has_grown_since_it_was_ingested_is_held_out(cli):
    lines = [
        f"{row['strong']},{at}.5,{label}\n" for at, (row, label) in enumerate(echoing_rows(60))
    ]
    Path("table.csv").write_text("clue,size,label\n" + "".join(lines[:50]))
    cli("ingest", "table.csv")
    Path("table.csv").write_text("clue,size,label\n" + "".join(lines))
    [tuning] = cli("tune", "table.csv", "--format=jsonl").rows
    assert (tuning["held_out_of_copy"], tuning["after"]["records"]) == (True, 60)


def test_precision_stores_the_threshold_that_reaches_it(cli):
    cli("ingest", "-", stdin=as_csv(TRAIN))
    outcome = cli("tune", "-", "--precision=0.9", "--format=jsonl", stdin=as_csv(TEST))
    point = outcome.rows[0]["coverage"]
    assert f"answer {point['answered']} of 300 records" in outcome.err

    answers = cli("classify", "--format=jsonl", stdin="".join(f"{t}\n" for t, _ in TEST)).rows
    right = [a["label"] == label for a, (_, label) in zip(answers, TEST, strict=True) if a["label"]]
    assert 30 < len(right) == pytest.approx(point["answered"], abs=5)
    assert 0.9 <= point["precision"] < 0.91
    assert 0.9 <= np.mean(right) < 0.92


@pytest.mark.parametrize(
    ("option", "records", "message"),
    [
        ("--precision=0.999", 300, "No threshold reaches"),
        ("--precision=95", 300, "--precision a share between 0 and 1"),
        ("--precision=0.5", 9, "at least 10 records"),
    ],
)
def test_a_refusal_stores_nothing(cli, db, option, records, message):
    cli("ingest", "-", stdin=as_csv(TRAIN))
    before = dump(db, counts_only=False)
    assert message in cli("tune", "-", option, stdin=as_csv(TEST[:records]), code=1).err
    assert dump(db, counts_only=False) == before


@pytest.mark.parametrize(("arrange", "least", "most"), [(list, 0, 0.6), (sorted, 0.95, 1)])
def test_texts_are_not_judged_by_their_neighbours_unless_they_were_sorted(arrange, least, most):
    # Each thread has a word of its own, which says nothing of any other thread.
    threads = random.Random(0).sample(range(100, 200), 20)
    records = [
        (f"{thread} {reply}", "ab"[at % 2])
        for at, thread in enumerate(threads)
        for reply in "tqrpus"
    ]
    with nbstore.connect(":memory:") as store:
        store.classifier().ingest(records)
        assert least <= store.classifier().tune(arrange(records)).before.accuracy <= most


def test_tuning_again_keeps_the_precision_unless_a_threshold_was_chosen_since(store):
    model = store.classifier()
    model.ingest(TRAIN[:100])
    first = model.tune(TEST, precision=0.9).coverage
    model.ingest(TRAIN[100:])
    second = model.tune(TEST).coverage
    assert second.precision >= 0.9
    assert first.threshold != second.threshold == model.describe()["threshold"]

    model.configure(threshold=0.123)
    assert model.tune(TEST).coverage is None
    assert model.describe()["threshold"] == 0.123
