"""Models in which a record has any number of labels: their answers, and how they are measured."""

import csv
import io
import json
import random

import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

import nbstore
import plain_tags
from nbstore import Columns
from nbstore.errors import InputError, SettingError
from nbstore.plugin import registry

KITCHEN = [
    ("bake the bread", ["baking", "bread"]),
    ("bake a cake", ["baking"]),
    ("boil an egg", ["eggs"]),
    ("hello there", []),
] * 3


def made_up(size, seed=0):
    """Each tag has a word of its own, which is mostly there. One tag is on every record."""
    chance, records = random.Random(seed), []
    for _ in range(size):
        tags = [tag for tag in "abcde" if chance.random() < 0.3]
        words = [f"word{tag}" for tag in tags if chance.random() < 0.85]
        words += (f"noise{chance.randrange(25)}" for _ in range(chance.randint(1, 5)))
        records.append((" ".join(chance.sample(words, len(words))), [*tags, "always"]))
    return records


@pytest.fixture
def kitchen(store):
    model = store.classifier(tags=True)
    model.ingest(KITCHEN)
    return model


@pytest.mark.parametrize("name", ["words", "phrases"])
def test_every_way_to_a_score_gives_the_formulas_probabilities(store, name):
    chance, extractor = random.Random(1), registry.extractor(name)

    def with_cells(text):
        cells = {"colour": chance.choice(["red", "blue", None]), "size": chance.choice([1, 16, 17])}
        return {"text": text, **cells}

    def features(values):
        found = {"text": list(extractor.extract(values["text"])), "size": [values["size"] // 4]}
        return found | ({"colour": [values["colour"]]} if values["colour"] else {})

    def weight(attribute, feature):
        return extractor.weight(feature) if attribute == "text" else 1

    records = [(with_cells(text), tags) for text, tags in made_up(60)]
    model = store.classifier(tags=True, extractor=name)
    model.ingest(records, columns=Columns.stated(text="text", category="colour", number="size"))
    queries = [with_cells(text) for text in ["worda", "unheard", *dict(made_up(8, seed=2))]]
    counted = [(features(values), tags) for values, tags in records]
    expected = [plain_tags.probabilities(counted, features(each), weight) for each in queries]

    in_sql, kept = ([model.classify(each) for each in queries] for _ in range(2))
    in_arrays = list(model.classify_many(queries * 30))[-len(queries) :]
    for answers in (in_sql, kept, in_arrays):
        for answer, wanted in zip(answers, expected, strict=True):
            assert answer.probabilities == pytest.approx(wanted, abs=1e-9)
            likely = [label for label in wanted if wanted[label] >= 0.5]
            assert answer.labels == sorted(likely, key=wanted.get, reverse=True)


def test_top_and_threshold_choose_the_labels(kitchen):
    assert kitchen.classify("bake bread").labels == ["baking", "bread"]
    assert kitchen.classify("bake bread", top=1).labels == ["baking"]
    assert kitchen.classify("bake bread", threshold=0).labels == ["baking", "bread", "eggs"]
    for text, reason in [("hello", "threshold of 0.5"), ("unheard", "seen nothing")]:
        answer = kitchen.classify(text)
        assert (answer.labels, answer.label) == ([], None)
        assert reason in answer.reason
    assert kitchen.classify("unheard").probabilities == pytest.approx(
        {"baking": 1 / 2, "bread": 1 / 4, "eggs": 1 / 4}
    )


@pytest.mark.parametrize("is_tuned", [False, True])
def test_an_explanation_adds_up_to_the_log_odds_of_its_label(store, is_tuned):
    model = store.classifier(tags=True)
    model.ingest(made_up(150))
    if is_tuned:
        assert model.tune(made_up(300, seed=1)).offsets
    for label in "ab":
        answer = model.classify("worda noise1 noise2", against=label)
        shares = {term.feature: term.shares[label] for term in answer.explanation.terms}
        assert sum(shares.values()) == pytest.approx(plain_tags.logit(answer.probabilities[label]))
        assert (shares["worda"] > 1) == (label == "a")
    answer = model.classify("worda", explain=True)
    assert list(answer.explanation.scores) == [answer.label]


def test_a_lone_tag_is_given_or_not(store):
    model = store.classifier(tags=True)
    model.ingest([("server down", ["urgent"]), ("thank you", [])])
    assert [model.classify(text).labels for text in ("down", "thank")] == [["urgent"], []]


def test_the_class_of_all_records_is_never_shown(kitchen):
    about = kitchen.describe()
    assert (about["tags"], about["records"]) == (True, 12)
    assert about["classes"] == {"baking": 6, "bread": 3, "eggs": 3}
    found = {each.label: each for each in kitchen.features(top=1)}
    assert found.keys() == about["classes"].keys()
    assert found["bread"].feature in registry.extractor("phrases").extract("bake the bread")
    with pytest.raises(SettingError, match="no label"):
        kitchen.classify("bake", against=" all")


def test_evaluation_agrees_with_scikit_learn(store):
    model = store.classifier(tags=True)
    model.ingest(made_up(80))
    test = [*made_up(60, seed=1), ("worda", []), ("unheard", ["a"]), ("wordb", ["b", "foreign"])]
    weights = [1 + number % 3 for number in range(len(test))]
    examples = [nbstore.Example(*each, weight=n) for each, n in zip(test, weights, strict=True)]
    result = model.evaluate([*examples, ("worda", None)])

    answers = list(model.classify_many([text for text, _ in test]))
    binary = MultiLabelBinarizer().fit(tags for _, tags in test)
    both = binary.transform(t for _, t in test), binary.transform(a.labels for a in answers)
    how = {"sample_weight": weights, "zero_division": 0}
    assert result.micro_f1 == pytest.approx(metrics.f1_score(*both, average="micro", **how))
    assert result.macro_f1 == pytest.approx(metrics.f1_score(*both, average="macro", **how))
    by_label = zip(*metrics.precision_recall_fscore_support(*both, **how), strict=True)
    for label, (*scores, records) in zip(binary.classes_, by_label, strict=True):
        assert result.classes[label] == pytest.approx((records, *scores))
    rows = [each for each in zip(answers, test, weights, strict=True) if each[1][1]]
    right = sum(n for answer, (_, tags), n in rows if answer.label in tags)
    assert result.accuracy == pytest.approx(right / sum(n for *_, n in rows))
    assert (result.unlabelled, result.foreign_labels) == (1, {"foreign"})
    [at_half] = [each for each in result.coverage() if each.threshold == 0.5]
    assert (at_half.precision, at_half.coverage) == pytest.approx(
        [
            score(*both, average="micro", **how)
            for score in (metrics.precision_score, metrics.recall_score)
        ]
    )


def test_tuning_keeps_a_precision_and_can_be_reset(store):
    model, train, test = store.classifier(tags=True), made_up(300), made_up(400, seed=1)
    model.ingest(train)
    untuned = model.evaluate(test)
    tuning = model.tune(train)
    assert tuning.held_out_of_copy
    assert model.describe()["threshold"] == tuning.coverage.threshold
    assert model.evaluate(test).micro_f1 > untuned.micro_f1 + 0.01
    assert model.tune(train, precision=0.85).after.summary()["precision"] >= 0.85
    assert model.evaluate(test).summary()["precision"] >= 0.85
    with pytest.raises(InputError, match="No threshold reaches"):
        model.tune(train, precision=0.9999)
    model.configure(reset=True)
    assert model.evaluate(test).summary() == untuned.summary()


def test_real_tags_are_learned_well(data):
    train, test = (data / f"tags/nlupp-banking/{split}.jsonl" for split in ("train", "test"))
    with nbstore.connect(":memory:") as store:
        model = store.classifier(tags=True)
        model.ingest_files(train)
        assert model.evaluate_files(test).micro_f1 >= 0.75
        model.tune_files(train)
        assert model.evaluate_files(test).micro_f1 >= 0.83


def test_the_command_line(cli, tmp_path):
    lines = (json.dumps({"text": text, "label": tags}) for text, tags in KITCHEN)
    (tmp_path / "in.jsonl").write_text("\n".join(lines) + "\n")
    assert (
        cli("evaluate", "in.jsonl", "--tags", "--folds", 3, "--format", "jsonl").rows[0]["recall"]
        > 0.5
    )
    cli("ingest", "in.jsonl", "--tags")
    [answer] = cli("classify", "bake bread", "--format", "jsonl").rows
    assert answer["labels"] == ["baking", "bread"]
    assert "baking, bread" in cli("classify", "bake bread").out
    [row] = csv.DictReader(io.StringIO(cli("classify", "bake bread", "--format", "csv").out))
    assert json.loads(row["predicted"]) == answer["labels"]
    assert "eggs" in cli("classify", "bake bread", "--top", 3).out
    assert "Why baking," in cli("classify", "bake bread", "--explain").out
    assert "Why not eggs," in cli("classify", "bake bread", "--against", "eggs").out
    for command in (
        "classify bake --method multinomial",
        "classify bake --prior eggs=0.5",
        "configure --alpha 2",
        "review in.jsonl",
        "ingest in.jsonl --tags --pairs --model other",
        "evaluate in.jsonl --folds 2 --report out.html",
    ):
        assert "does not apply to a model with tags" in cli(*command.split(), code=1).err
