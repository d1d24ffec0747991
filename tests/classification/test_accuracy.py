"""Floors for what a user gets on real data. benchmarks/accuracy.py prints all the figures.

Other tests hold the two databases to the same scores, so the large sets need only the quicker one.
"""

import random
from statistics import mean

import pytest

import nbstore
from support import read_table

TEXT = {"sms": 98.7, "20news": 83, "banking77": 87.8, "mr": 77.2, "trec6": 84, "waimai": 88}
TABLES = {"mushroom": 97.5, "votes": 94, "adult": 82, "iris": 90, "anneal": 95, "segment": 90}
WITH_GAUSSIANS = {"adult": 82.5, "iris": 96}


@pytest.fixture
def in_memory():
    with nbstore.connect(":memory:") as store:
        yield store


def evaluate(model, folder):
    model.ingest_files(*folder.glob("train*"))
    return model.evaluate_files(*folder.glob("test*"))


def pairs(folder, split):
    return [(row["text"], row["label"]) for row in read_table(folder, split)]


def test_text(in_memory, data):
    results = {name: evaluate(in_memory.classifier(name), data / "text" / name) for name in TEXT}
    assert [name for name in TEXT if 100 * results[name].accuracy < TEXT[name]] == []
    assert mean(result.ece for result in results.values()) <= 0.07


def test_very_uneven_classes(in_memory, data):
    result = evaluate(in_memory.classifier(), data / "text/purchases")
    assert (result.records, result.learned) == (5041, 0)
    assert result.accuracy >= 0.65
    assert result.ece <= 0.1


@pytest.mark.parametrize("name", TABLES)
def test_tables(in_memory, data, name):
    folder = data / "tables" / name
    assert 100 * evaluate(in_memory.classifier(), folder).accuracy >= TABLES[name]
    if name in WITH_GAUSSIANS:
        result = in_memory.classifier(numbers="gaussian").evaluate_files(folder / "test.csv")
        assert 100 * result.accuracy >= WITH_GAUSSIANS[name]


def test_mail(store, data):
    assert evaluate(store.classifier(), data / "mail").accuracy >= 0.95


def test_pairs_and_tuning_on_a_table(in_memory, data):
    folder, model = data / "tables/car", in_memory.classifier(pairs=True)
    before = evaluate(model, folder)
    model.tune_files(folder / "train.csv")
    after = model.evaluate_files(folder / "test.csv")
    assert after.accuracy >= 0.94
    assert after.log_loss < 0.8 * before.log_loss


def test_tuning_calibrates_an_overconfident_model_and_keeps_its_precision(in_memory, data):
    train, test = (pairs(data / "text/waimai", split) for split in ("train", "test"))
    random.Random(0).shuffle(train)
    model = in_memory.classifier(temperature=0)
    model.ingest(train[2000:])
    before = model.evaluate(test).ece
    model.tune(train[:2000], precision=0.95)
    assert in_memory.classifier().evaluate(test).ece <= 0.05 < before

    answers = in_memory.classifier().classify_many(text for text, _ in test)
    right = [a.label == label for a, (_, label) in zip(answers, test, strict=True) if a.label]
    assert mean(right) == pytest.approx(0.95, abs=0.02)


def test_review_finds_swapped_labels(in_memory, data):
    records, chance = pairs(data / "text/banking77", "train")[::2], random.Random(1)
    labels = sorted({label for _, label in records})
    swapped = chance.sample(range(len(records)), 100)
    for at in swapped:
        text, label = records[at]
        records[at] = text, chance.choice([other for other in labels if other != label])
    suspects = in_memory.classifier().review(records, top=100).suspects
    assert len({each.place for each in suspects} & {f"Item {at + 1}" for at in swapped}) >= 80
