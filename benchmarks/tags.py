"""Several labels on a record, beside one scikit-learn classifier for each label."""

import json
import re
import warnings
from functools import partial
from itertools import islice
from pathlib import Path

from harness import DATA, Bench, print_header, print_race, print_row
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import nbstore

SETS = {"cooking": "txt", "nlupp-banking": "jsonl"}
SINGLE_QUERIES = 100
PEER = "TF-IDF and a LinearSVC for each label"

Tagged = list[tuple[str, list[str]]]


def path_of(name: str, split: str) -> Path:
    return DATA / "tags" / name / f"{split}.{SETS[name]}"


def read(name: str, split: str) -> Tagged:
    lines = path_of(name, split).read_text(encoding="utf-8").strip().split("\n")
    if SETS[name] == "jsonl":
        return [(row["text"], row["label"]) for row in map(json.loads, lines)]
    label = re.compile(r"__label__(\S+) ")
    return [(label.sub("", line), label.findall(line)) for line in lines]


def svm():
    return make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LinearSVC(random_state=0)))


def fitted(peer, train: Tagged, labels: MultiLabelBinarizer):
    with warnings.catch_warnings(action="ignore"):  # of a label that only the test file has
        return peer.fit([text for text, _ in train], labels.transform(tags for _, tags in train))


def accuracy() -> None:
    """Micro-F1, and how often the first label is right. The peers' scoring is scikit-learn's."""
    print_header("Set", "nbstore", "tuned", "MultinomialNB", "TF-IDF + LinearSVC")
    for name in SETS:
        with nbstore.connect(":memory:") as store:
            model = store.classifier(tags=True)
            model.ingest_files(path_of(name, "train"))
            ours = [model.evaluate_files(path_of(name, "test"))]
            model.tune_files(path_of(name, "train"))
            ours.append(model.evaluate_files(path_of(name, "test")))
        figures = [(each.micro_f1, each.accuracy) for each in ours]

        train, test = read(name, "train"), read(name, "test")
        labels = MultiLabelBinarizer().fit(tags for _, tags in train + test)
        texts, truth = [text for text, _ in test], labels.transform(tags for _, tags in test)
        for peer in (make_pipeline(CountVectorizer(), OneVsRestClassifier(MultinomialNB())), svm()):
            given = fitted(peer, train, labels).predict(texts)
            scores = (getattr(peer, "decision_function", None) or peer.predict_proba)(texts)
            scores[:, ~labels.transform(tags for _, tags in train).any(axis=0)] = -1e9
            first_right = truth[range(len(test)), scores.argmax(axis=1)][truth.any(axis=1)].mean()
            figures.append((f1_score(truth, given, average="micro"), first_right))
        print_row([name, *(f"{100 * f1:.1f}; {100 * first:.1f}" for f1, first in figures)])


def speed(bench: Bench) -> None:
    """In one process: learning from a list into empty tables, and then asking."""
    train, texts = read("cooking", "train"), [text for text, _ in read("cooking", "test")]
    labels, peer, models = MultiLabelBinarizer().fit(tags for _, tags in train), svm(), {}
    empty = [bench.new_databases() for _ in range(bench.rounds(2))]

    def ingest(backend: str, targets: list[str]) -> None:
        store = bench.resources.enter_context(nbstore.connect(targets.pop()))
        models[backend] = store.classifier(tags=True)
        models[backend].ingest(train)

    ours = {b: partial(ingest, b, [each[b] for each in empty]) for b in bench.backends}
    times = bench.race({"peer": partial(fitted, peer, train, labels), **ours}, 2)
    print_race("ingest in process, cooking's 735 tags", PEER, times)

    def asking(ask, number: int):
        queries = iter(texts)
        return lambda: [*map(ask, islice(queries, number))]

    askers = {"peer": lambda text: peer.predict([text])}
    askers |= {backend: model.classify for backend, model in models.items()}
    for work, number, rounds in (("among a process's first", 3, 3), ("warm", SINGLE_QUERIES, 2)):
        times = bench.race({name: asking(ask, number) for name, ask in askers.items()}, rounds)
        print_race(f"one document, {work}, cooking", PEER, times, number)

    ours = {b: lambda m=model: [*m.classify_many(texts, top=10)] for b, model in models.items()}
    times = bench.race({"peer": partial(peer.predict, texts), **ours}, 2)
    print_race("classify the test data in process, cooking, `top=10`", PEER, times)
