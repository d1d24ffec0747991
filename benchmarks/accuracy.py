"""Prints the table of docs/accuracy.md: nbstore with no option, beside scikit-learn's defaults."""

import random
from statistics import mean

from harness import DATA, Pairs, data_file, print_header, print_row, read_texts
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import nbstore

TEXTS = ("sms", "20news", "banking77", "mr", "trec6", "waimai")
TABLES = ("mushroom", "votes", "adult", "iris")


def peers(name: str, train: Pairs, test: Pairs) -> list[float]:
    tokens = {"token_pattern": r"\w"} if name == "waimai" else {}  # Chinese has no spaces
    pipelines = (
        make_pipeline(CountVectorizer(**tokens), MultinomialNB()),
        make_pipeline(TfidfVectorizer(**tokens), LinearSVC(random_state=0)),
    )
    return [p.fit(*zip(*train, strict=True)).score(*zip(*test, strict=True)) for p in pipelines]


def measure_text(name: str) -> list[float]:
    train, test = read_texts(name, "train"), read_texts(name, "test")
    with nbstore.connect(":memory:") as store:
        model = store.classifier()
        model.ingest(train)
        untuned = model.evaluate(test, jobs=2)
        held_out = random.Random(0).sample(train, len(train) // 5)
        model.forget(held_out)
        model.tune(held_out)
        tuned = model.evaluate(test, jobs=2)
    return [untuned.accuracy, *peers(name, train, test), untuned.ece, tuned.ece]


def print_text_row(name: str, figures: list[float]) -> None:
    accuracies, errors = figures[:3], figures[3:]
    print_row([name, *(f"{100 * a:.1f}" for a in accuracies), *(f"{e:.3f}" for e in errors)])


def main() -> None:
    print_header("Set", "nbstore", "MultinomialNB", "TF-IDF + LinearSVC", "ECE", "ECE, tuned")
    rows = []
    for name in TEXTS:
        rows.append(measure_text(name))
        print_text_row(name, rows[-1])
    print_text_row("**mean**", [mean(column) for column in zip(*rows, strict=True)])

    print()
    print_header("Set", "nbstore")
    splits = {n: [data_file(f"tables/{n}", split) for split in ("train", "test")] for n in TABLES}
    for name, (train, test) in (
        splits | {"mail": [DATA / "mail/train", DATA / "mail/test"]}
    ).items():
        with nbstore.connect(":memory:") as store:
            store.classifier().ingest_files(train)
            print_row([name, f"{100 * store.classifier().evaluate_files(test).accuracy:.1f}"])


if __name__ == "__main__":
    main()
