"""Floors for what a user gets with no option. benchmarks/accuracy.py prints the figures."""

import random
from statistics import mean

import pytest

from support import read_table

TEXT = {"sms": 98.7, "20news": 83, "banking77": 87.8, "mr": 77.2, "trec6": 84, "waimai": 88}
TABLES = {"mushroom": 97.5, "votes": 94, "adult": 82.5, "iris": 96}


def evaluate(cli, folder):
    cli("ingest", *folder.glob("train*"), "--model", folder.name)
    outcome = cli("evaluate", *folder.glob("test*"), "--model", folder.name, "--format=jsonl")
    return outcome.rows[0]


def test_text(cli, data):
    results = {name: evaluate(cli, data / "text" / name) for name in TEXT}
    assert [name for name in TEXT if 100 * results[name]["accuracy"] < TEXT[name]] == []
    assert mean(result["ece"] for result in results.values()) <= 0.07


@pytest.mark.parametrize("name", TABLES)
def test_tables(cli, data, name):
    assert 100 * evaluate(cli, data / "tables" / name)["accuracy"] >= TABLES[name]


def test_mail(cli, data):
    assert evaluate(cli, data / "mail")["accuracy"] >= 0.95


def test_tuning_calibrates_an_overconfident_model(store, data):
    def pairs(split):
        return [(row["text"], row["label"]) for row in read_table(data / "text/waimai", split)]

    train = pairs("train")
    random.Random(0).shuffle(train)
    model = store.classifier(temperature=0)
    model.ingest(train[2000:])
    before = model.evaluate(pairs("test")).ece
    model.tune(train[:2000])
    assert store.classifier().evaluate(pairs("test")).ece <= 0.05 < before
