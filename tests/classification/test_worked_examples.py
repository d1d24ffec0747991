"""Textbook posteriors, worked out with exact fractions."""

import pytest

from support import SAMPLES


def ask(cli, values, *options):
    settings = [f"--set={name}={value}" for name, value in values.items()]
    return cli("classify", *settings, *options, "--format=jsonl")


def patient(*values):
    return dict(zip(("headache", "sore", "temperature", "cough"), values, strict=True))


MILD = patient("mild", "severe", "normal", "no")
SEVERE = patient("severe", "mild", "high", "no")


def test_weighted_rows(cli):
    cli("ingest", SAMPLES / "shop.csv", "--weight-column=days", "--smoothing=none")
    [answer] = ask(cli, {"lights": "off"}).rows
    assert answer["probabilities"]["open"] == pytest.approx(19 / 104, abs=1e-12)


@pytest.mark.parametrize(
    ("query", "options", "label", "probability"),
    [
        (MILD, ["--smoothing=none"], "cold", 1),
        (SEVERE, ["--smoothing=epsilon"], "flu", 1),
        (MILD, ["--alpha=1"], "cold", 3 / 4),
        (SEVERE, ["--alpha=1"], "flu", 6 / 7),
        ({"headache": "severe", "temperature": "normal"}, ["--alpha=1"], "flu", 3 / 4),
    ],
)
def test_flu(cli, query, options, label, probability):
    cli("ingest", SAMPLES / "flu.csv")
    [answer] = ask(cli, query, *options).rows
    assert answer["label"] == label
    assert answer["probabilities"][label] == pytest.approx(probability, abs=1e-12)


def test_no_class_is_possible_without_smoothing(cli):
    cli("ingest", SAMPLES / "flu.csv")
    outcome = ask(cli, SEVERE, "--smoothing=none")
    assert outcome.rows[0]["label"] is None
    assert "smoothing" in outcome.err


def test_missing_values_are_left_out_of_training(cli):
    cli("ingest", "-", stdin=(SAMPLES / "flu.csv").read_text() + ",mild,,no,cold\n")
    [answer] = ask(cli, MILD, "--alpha=1").rows
    assert answer["probabilities"]["cold"] == pytest.approx(9 / 11, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "probability"),
    [(["--smoothing=none"], 3 / 4), (["--alpha=1", "--prior-alpha=1"], 28 / 43)],
)
def test_li_hang(cli, options, probability):
    cli("ingest", SAMPLES / "lihang.csv")
    [answer] = ask(cli, {"x1": 2, "x2": "S"}, *options).rows
    assert answer["label"] == "-1"
    assert answer["probabilities"]["-1"] == pytest.approx(probability, abs=1e-12)


def test_numbers_beside_categories(cli):
    numbers = [f"--number={name}" for name in ("年龄", "身高", "月薪")]
    cli("ingest", SAMPLES / "people.csv", "--label-column=是否婚恋", "--ignore=姓名", *numbers)
    assert ask(cli, {"年龄": 16, "身高": 190}).rows[0]["label"] == "1"


def test_absolute_discounting(store):
    model = store.classifier(method="multinomial", smoothing="absolute", alpha=0.5)
    model.ingest([("red red red green", "a"), ("blue", "b")])
    # a: (3 - 1/2)/4 + (1/2)(2)/(3 * 4) = 17/24.  b: (1/2)(1)/(3 * 1) = 4/24.
    assert model.classify("red").probabilities["a"] == pytest.approx(17 / 21, abs=1e-12)


def test_a_class_that_never_had_an_attribute_is_uniform_or_pooled(store):
    model = store.classifier(smoothing="none")
    model.ingest([({"c": "x", "n": 0.5}, "a"), ({"c": "x", "n": 2.5}, "a"), ({"c": "y"}, "a")])
    model.ingest([({"other": "z"}, "b")])
    # a: 3/4 * 2/3.  b: 1/4 * 1/2.  The pooled Gaussian is a's own, so it cancels.
    assert model.classify({"c": "x", "n": 7}).probabilities["a"] == pytest.approx(4 / 5)
