"""Classification beside scikit-learn and river, on the same records and the same features."""

import os
import pickle
import random
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from harness import (
    NBSTORE,
    Bench,
    Pairs,
    data_file,
    print_memory,
    print_race,
    race,
    read_texts,
    run,
)
from river import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline

import nbstore
from nbstore_plugins.extractors import split_words

SINGLE_QUERIES = 100

PREDICT_SCRIPT = """
import csv, gzip, pickle, sys
csv.field_size_limit(sys.maxsize)
pipeline = pickle.load(open(sys.argv[1], "rb"))
texts = sys.argv[2:]
if texts[0].endswith(".gz"):
    texts = [row["text"] for row in csv.DictReader(gzip.open(texts[0], "rt", encoding="utf-8"))]
print("\\n".join(pipeline.predict(texts)))
"""


class Contest:
    """One data set and one method, learned by scikit-learn and in each database."""

    def __init__(self, bench: Bench, stack: ExitStack, name: str, method: str) -> None:
        self.bench, self.name, self.method = bench, name, method
        self.title = f"{name}, `{method}`"
        self.train = read_texts(name, "train")
        self.queries = [text for text, _ in read_texts(name, "test")[:SINGLE_QUERIES]]
        self.pickle = bench.folder / f"{name}-{method}.pickle"
        self.pipeline = self.fit()
        self.pickle.write_bytes(pickle.dumps(self.pipeline))
        self.targets = bench.new_databases()
        self.stores = {b: stack.enter_context(nbstore.connect(t)) for b, t in self.targets.items()}
        self.models = {b: store.classifier(method=method) for b, store in self.stores.items()}
        for model in self.models.values():
            model.ingest(self.train)

    def fit(self) -> Pipeline:
        features = {} if self.method == "multinomial" else {"ngram_range": (1, 2), "binary": True}
        pipeline = make_pipeline(CountVectorizer(token_pattern=r"\w+", **features), MultinomialNB())
        return pipeline.fit(*zip(*self.train, strict=True))

    def ingest(self, target: str, rounds: int = 3) -> None:
        empty = [self.bench.new_databases() for _ in range(rounds)]

        def ingest(backend: str) -> None:
            with nbstore.connect(next(e.pop(backend) for e in empty if backend in e)) as store:
                store.classifier(method=self.method).ingest(self.train)

        times = race({"peer": self.fit, **{b: partial(ingest, b) for b in self.models}}, rounds)
        print_race(f"ingest {self.title}", "scikit-learn `fit`", target, times)

    def add_one(self, target: str) -> None:
        rounds, each_round = 3, 30
        pairs = random.Random(0).sample(read_texts(self.name, "test"), rounds * each_round)
        copy = self.pickle.with_suffix(".copy")
        copy.write_bytes(self.pickle.read_bytes())

        def adding(add: Callable[[Pairs], object]) -> Callable[[], object]:
            remaining = iter(pairs)
            return lambda: [add([pair]) for pair in islice(remaining, each_round)]

        ours = {backend: adding(model.ingest) for backend, model in self.models.items()}
        times = race({"peer": adding(partial(_refit_pickle, copy)), **ours}, rounds)
        peer = "load, `partial_fit`, dump"
        print_race(f"add one document to {self.title}", peer, target, times, each_round)

    def classify_one(self, target: str) -> None:
        self._race_queries("scikit-learn `predict`", lambda q: self.pipeline.predict([q]), target)

    def classify_file(self, target: str, rounds: int = 3) -> None:
        file = data_file(f"text/{self.name}", "test")
        commands = self._commands([file], ["--input", file, "--jobs", 2])
        times = race({name: partial(run, *command) for name, command in commands.items()}, rounds)
        print_race(
            f"classify the test file, {self.title}", "a script with the pickle", target, times
        )

    def first_answer(self, target: str) -> None:
        commands = self._commands(self.queries[:1], self.queries[:1])
        times = race({name: partial(run, *command) for name, command in commands.items()}, 7)
        print_race(f"start to first answer, {self.title}", "the same script", target, times)
        print_memory("its peak memory", "the same script", target, commands)

    def against_river(self) -> None:
        peer = naive_bayes.MultinomialNB()
        for text, label in self.train:
            peer.learn_one(Counter(split_words(text)), label)
        self._race_queries("river", lambda q: peer.predict_proba_one(Counter(split_words(q))), "")

    def _race_queries(self, peer: str, ask_peer: Callable[[str], object], target: str) -> None:
        askers = {"peer": ask_peer, **{b: model.classify for b, model in self.models.items()}}
        times = race({name: lambda f=f: [*map(f, self.queries)] for name, f in askers.items()})
        print_race(f"classify one document, {self.title}", peer, target, times, len(self.queries))

    def _commands(self, theirs: list[object], ours: list[object]) -> dict[str, list[object]]:
        commands = {"peer": [sys.executable, "-c", PREDICT_SCRIPT, self.pickle, *theirs]}
        return commands | {
            b: [*NBSTORE, "classify", "--db", t, *ours] for b, t in self.targets.items()
        }


def _refit_pickle(path: Path, pairs: Pairs) -> None:
    for text, label in pairs:
        pipeline = pickle.loads(path.read_bytes())
        pipeline[-1].partial_fit(pipeline[0].transform([text]), [label])
        with path.open("wb") as file:
            pickle.dump(pipeline, file)
            file.flush()
            os.fsync(file.fileno())


def compare(bench: Bench) -> None:
    with ExitStack() as stack:
        sms, banking, news = (
            Contest(bench, stack, name, "multinomial") for name in ("sms", "banking77", "20news")
        )
        news.ingest("1.2x")
        banking.ingest("1.2x", rounds=7)
        sms.classify_one("2x")
        banking.classify_one("1.2x")
        news.classify_one("1.2x")
        sms.against_river()
        banking.against_river()
        news.classify_file("0.6x")
        news.first_answer("3x")
        news.add_one("50x")


def compare_weighted(bench: Bench) -> None:
    """The default method, beside MultinomialNB on words and bigrams."""
    with ExitStack() as stack:
        banking, news = (
            Contest(bench, stack, name, "weighted") for name in ("banking77", "20news")
        )
        news.ingest("", rounds=1)
        banking.ingest("")
        banking.classify_one("")
        news.classify_one("")
        news.classify_file("", rounds=1)
        news.first_answer("")
