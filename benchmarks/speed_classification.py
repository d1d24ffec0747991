"""Classification beside scikit-learn and river. Unless a row names one, nbstore gets no option."""

import csv
import os
import pickle
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path

import peers
from harness import (
    DATA,
    NBSTORE,
    Bench,
    JsonClient,
    Pairs,
    data_file,
    duration,
    print_memory,
    print_race,
    print_row,
    print_sizes,
    read_texts,
    run,
    serve,
)

import nbstore

PEER = [sys.executable, peers.__file__]
PEER_NAMES = {
    "plain": "the plain script",
    "svm": "TF-IDF and LinearSVC",
    "svm-pairs": "TF-IDF of words and pairs, and LinearSVC",
    "table-bayes": "bins, one-hot and MultinomialNB",
    "logistic": "logistic regression",
}
MULTINOMIAL = "--method multinomial"

SINGLE_QUERIES = 100
HTTP_BATCHES = 100, 1_100
SHORT_TEXTS = 45_000
WORDS_IN_A_SHORT_TEXT = 20
DOCUMENTS = 20_000
SMALL_FILES = 1_500


class Contest:
    """One data set, learned by a peer and in each database. Its methods print the rows."""

    def __init__(self, bench: Bench, name: str, options: str) -> None:
        self.bench, self.name, self.options = bench, name, options
        self.title = f"{name}, `{options}`" if options else name
        self.peer = "plain"
        if name == "adult":
            self.peer = "logistic" if options else "table-bayes"
        self.train, self.test = (_source(bench, name, split) for split in ("train", "test"))
        self._learned: dict[str, str] = {}

    # Learning

    def ingest(self, rounds: int = 3, also: str | None = None) -> None:
        """The whole command, into a database that has no tables yet."""
        names = [self.peer, also] if also else [self.peer]
        contenders = {name: partial(self._fit, name) for name in names}
        for backend, make in self.bench.backends.items():
            empty = [make() for _ in range(self.bench.rounds(rounds))]
            contenders[backend] = lambda b=backend, e=empty: self._ingest(b, e.pop())
        self._print_races(f"ingest {self.title}", names, self.bench.race(contenders, rounds))

    def ingest_in_process(self, rounds: int = 3) -> None:
        """From a list in memory, into empty tables."""
        pairs = read_texts(self.name, "train")
        empty = [self.bench.new_databases() for _ in range(self.bench.rounds(rounds))]

        def ingest(targets: list[str]) -> None:
            with nbstore.connect(targets.pop()) as store:
                store.classifier(method="multinomial").ingest(pairs)

        ours = {b: partial(ingest, [each[b] for each in empty]) for b in self.bench.backends}
        theirs = partial(peers.plain().fit, *zip(*pairs, strict=True))
        times = self.bench.race({"peer": theirs, **ours}, rounds)
        print_race(f"ingest in process, {self.title}", "the plain `fit`", times)

    def add_one(self) -> None:
        rounds, each_round = 3, 20
        pairs = random.Random(0).sample(read_texts(self.name, "test"), rounds * each_round)
        copy = self.pickle.with_suffix(".copy")
        copy.write_bytes(self.pickle.read_bytes())

        def adding(add: Callable[[Pairs], object]) -> Callable[[], object]:
            remaining = iter(pairs)
            return lambda: [add([pair]) for pair in islice(remaining, each_round)]

        ours = {backend: adding(model.ingest) for backend, model in self.models.items()}
        times = self.bench.race({"peer": adding(partial(_refit_pickle, copy)), **ours}, rounds)
        peer = "load, `partial_fit`, dump"
        print_race(f"add one document to {self.title}", peer, times, each_round)

    def on_disk(self) -> None:
        sizes = {"peer": self.pickle.stat().st_size}
        sizes |= {backend: _bytes_stored(target) for backend, target in self.targets.items()}
        megabytes = {name: size / 1e6 for name, size in sizes.items()}
        print_sizes(f"{self.title} on disk, with receipts", "the plain pickle", megabytes)

    # Asking

    def classify_file(self, rounds: int = 3, also: str | None = None) -> None:
        names = [self.peer, also] if also else [self.peer]
        commands = {name: [*PEER, "predict", self._fitted(name), self.test] for name in names}
        times = self.bench.race_commands(commands | self._commands("--input", self.test), rounds)
        self._print_races(f"classify the test data, {self.title}", names, times)

    def first_answer(self) -> None:
        query = self.queries[0]
        commands = {"peer": [*PEER, "answer", self.pickle, query], **self._commands(query)}
        times = self.bench.race_commands(commands, 4)
        print_race(f"start to first answer, {self.title}", PEER_NAMES[self.peer], times)
        print_memory("its peak memory", PEER_NAMES[self.peer], commands)

    def classify_one(self) -> None:
        pipeline = peers.load(self.pickle)
        self._race_queries("the plain `predict`", lambda text: pipeline.predict([text]))

    def against_river(self) -> None:
        from river import naive_bayes

        peer, split = naive_bayes.MultinomialNB(), peers.plain()[0].build_analyzer()
        for text, label in read_texts(self.name, "train"):
            peer.learn_one(Counter(split(text)), label)
        self._race_queries("river", lambda text: peer.predict_proba_one(Counter(split(text))))

    def over_http(self) -> None:
        texts = [text for text, _ in read_texts(self.name, "test")]
        requests = [("one document", "/classify", [{"input": text} for text in self.queries])]
        for batch in (texts[:size] for size in HTTP_BATCHES):
            requests.append((f"{len(batch):,} documents", "/classify/batch", [{"inputs": batch}]))

        def ask(url: str, path: str, bodies: list[dict[str, object]]) -> None:
            with closing(JsonClient(url)) as client:
                for body in bodies:
                    client.post(path, **body)

        with ExitStack() as stack:
            urls = {"peer": stack.enter_context(_serve_peer(self.pickle))}
            urls |= {b: stack.enter_context(serve(target)) for b, target in self.targets.items()}
            for work, path, bodies in requests:
                askers = {name: partial(ask, url, path, bodies) for name, url in urls.items()}
                for warm_up in askers.values():
                    warm_up()
                times, peer = self.bench.race(askers), "the plain pipeline in FastAPI"
                print_race(
                    f"{work} over HTTP, asked before, {self.title}", peer, times, len(bodies)
                )

    def _race_queries(self, peer: str, ask_peer: Callable[[str], object]) -> None:
        askers = {"peer": ask_peer, **{b: model.classify for b, model in self.models.items()}}
        texts = [text for text, _ in read_texts(self.name, "test")]
        random.Random(0).shuffle(texts)

        def asking(ask: Callable[[str], object], queries: Iterator[str]) -> Callable[[], object]:
            return lambda: [*map(ask, islice(queries, SINGLE_QUERIES))]

        # A process keeps the terms of the features that it has met, so a repeat is quicker.
        for work, queries in (("warm", texts), ("asked before", texts[:SINGLE_QUERIES] * 4)):
            contenders = {name: asking(ask, iter(queries)) for name, ask in askers.items()}
            for warm_up in contenders.values():
                warm_up()
            times = self.bench.race(contenders)
            print_race(f"one document, {work}, {self.title}", peer, times, SINGLE_QUERIES)

    def _commands(self, *arguments: object) -> dict[str, list[object]]:
        return {b: [*NBSTORE, "classify", "--db", t, *arguments] for b, t in self.targets.items()}

    def _print_races(self, work: str, peer_names: list[str], times: dict[str, float]) -> None:
        ours = {backend: times[backend] for backend in self.bench.backends}
        for name in peer_names:
            print_race(work, PEER_NAMES[name], {"peer": times[name], **ours})

    # What the rows share. It is learned on first use, unless the `ingest` row has left it.

    @cached_property
    def queries(self) -> list[str]:
        return [text for text, _ in read_texts(self.name, "test")[:SINGLE_QUERIES]]

    @property
    def pickle(self) -> Path:
        return self._fitted(self.peer)

    @property
    def targets(self) -> dict[str, str]:
        for backend, make in self.bench.backends.items():
            if backend not in self._learned:
                self._ingest(backend, make())
        return self._learned

    @cached_property
    def models(self) -> dict[str, nbstore.Classifier]:
        keep = self.bench.resources.enter_context
        return {b: keep(nbstore.connect(t)).classifier() for b, t in self.targets.items()}

    def _fitted(self, peer: str) -> Path:
        if not self._pickle_of(peer).exists():
            self._fit(peer)
        return self._pickle_of(peer)

    def _pickle_of(self, peer: str) -> Path:
        return self.bench.folder / f"{self.name}-{peer}.pickle"

    def _fit(self, peer: str) -> None:
        run(*PEER, "fit", peer, self.train, self._pickle_of(peer))

    def _ingest(self, backend: str, target: str) -> None:
        run(*NBSTORE, "ingest", self.train, "--db", target, *self.options.split())
        self._learned[backend] = target


def _source(bench: Bench, name: str, split: str) -> Path:
    if name == "mail":
        return DATA / "mail" / split
    if name == "short texts":
        return _write_csv(bench.folder / f"short-{split}.csv", _short_texts(split))
    return data_file(f"tables/{name}" if name == "adult" else f"text/{name}", split)


@cache
def _short_texts(split: str) -> Pairs:
    """The size of tweets, in real words: posts of 20news's three largest subjects, cut up."""
    pieces = []
    for text, group in read_texts("20news", split):
        words, subject = text.split(), group.partition(".")[0]
        if subject in ("comp", "rec", "sci"):
            starts = range(0, len(words), WORDS_IN_A_SHORT_TEXT)
            pieces += [(" ".join(words[s : s + WORDS_IN_A_SHORT_TEXT]), subject) for s in starts]
    return random.Random(0).sample(pieces, SHORT_TEXTS)


def _write_csv(path: Path, pairs: Pairs) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *pairs])
    return path


def _refit_pickle(path: Path, pairs: Pairs) -> None:
    for text, label in pairs:
        pipeline = peers.load(path)
        pipeline[-1].partial_fit(pipeline[0].transform([text]), [label])
        with path.open("wb") as file:
            pickle.dump(pipeline, file)
            file.flush()
            os.fsync(file.fileno())


def _bytes_stored(target: str) -> int:
    if not target.startswith("postgresql"):
        path = Path(target)
        return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))
    import psycopg

    with psycopg.connect(target) as connection:
        query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        return int(connection.execute(query).fetchone()[0])


@contextmanager
def _serve_peer(path: Path) -> Iterator[str]:
    with subprocess.Popen([*PEER, "serve", path], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.terminate()


def rerun_documents(bench: Bench) -> None:
    folder = bench.folder / "documents"
    for number, (text, label) in enumerate(_short_texts("train")[:DOCUMENTS]):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{number}.txt").write_text(text, encoding="utf-8")
    _rerun(bench, f"{DOCUMENTS:,} documents", [folder])


def rerun_files(bench: Bench) -> None:
    pairs = _short_texts("train")
    parts = {bench.folder / f"part-{n}.csv": pairs[n::SMALL_FILES] for n in range(SMALL_FILES)}
    _rerun(bench, f"{SMALL_FILES:,} files", [_write_csv(*part) for part in parts.items()])


def _rerun(bench: Bench, what: str, paths: list[Path]) -> None:
    """Here each database is its own peer."""
    commands = {b: [*NBSTORE, "ingest", *paths, "--db", new()] for b, new in bench.backends.items()}
    first, again = bench.race_commands(commands, 1), bench.race_commands(commands, 2)
    ratios = (f"{first[b] / again[b]:.2f}x ({duration(again[b])})" for b in commands)
    firsts = "; ".join(map(duration, first.values()))
    print_row([f"ingest {what} again, unchanged", f"the first run ({firsts})", *ratios])


_contest = cache(Contest)


def _row(
    work: Callable[..., None], name: str, options: str = "", **more: object
) -> Callable[[Bench], None]:
    return lambda bench: work(_contest(bench, name, options), **more)


# Adding documents comes after the other rows on the same model, since it changes the model.
ROWS: dict[str, Callable[[Bench], None]] = {
    "ingest-20news": _row(Contest.ingest, "20news", rounds=2, also="svm"),
    "disk-20news": _row(Contest.on_disk, "20news"),
    "file-20news": _row(Contest.classify_file, "20news", rounds=2),
    "ingest-short": _row(Contest.ingest, "short texts", rounds=2, also="svm-pairs"),
    "file-short": _row(Contest.classify_file, "short texts", rounds=2, also="svm-pairs"),
    "one-sms": _row(Contest.classify_one, "sms"),
    "one-banking77": _row(Contest.classify_one, "banking77"),
    "one-20news": _row(Contest.classify_one, "20news"),
    "first-20news": _row(Contest.first_answer, "20news"),
    "add-20news": _row(Contest.add_one, "20news"),
    "rerun-documents": rerun_documents,
    "rerun-files": rerun_files,
    "ingest-adult": _row(Contest.ingest, "adult", rounds=2),
    "file-adult": _row(Contest.classify_file, "adult", rounds=2),
    "ingest-mail": _row(Contest.ingest, "mail", rounds=2),
    "file-mail": _row(Contest.classify_file, "mail", rounds=2),
    "http-sms": _row(Contest.over_http, "sms"),
    "pairs-ingest-adult": _row(Contest.ingest, "adult", "--pairs", rounds=1),
    "pairs-file-adult": _row(Contest.classify_file, "adult", "--pairs", rounds=1),
    "multinomial-ingest-20news": _row(Contest.ingest_in_process, "20news", MULTINOMIAL, rounds=2),
    "multinomial-ingest-banking77": _row(Contest.ingest_in_process, "banking77", MULTINOMIAL),
    "multinomial-file-20news": _row(Contest.classify_file, "20news", MULTINOMIAL, rounds=2),
    "multinomial-one-sms": _row(Contest.classify_one, "sms", MULTINOMIAL),
    "multinomial-one-banking77": _row(Contest.classify_one, "banking77", MULTINOMIAL),
    "multinomial-one-20news": _row(Contest.classify_one, "20news", MULTINOMIAL),
    "multinomial-river-sms": _row(Contest.against_river, "sms", MULTINOMIAL),
    "multinomial-river-banking77": _row(Contest.against_river, "banking77", MULTINOMIAL),
    "multinomial-first-20news": _row(Contest.first_answer, "20news", MULTINOMIAL),
    "multinomial-add-20news": _row(Contest.add_one, "20news", MULTINOMIAL),
}
