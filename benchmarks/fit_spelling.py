"""Fits the speller's constants, and prints them.

    python benchmarks/fit_spelling.py DATA [--write]

DATA is the folder of data sets, of which only training files are read. With --write, the constants
go into nbstore/spelling/weights.py and plugins/nbstore_plugins/typo_weights.py. The technical
prose is the standard library's own, so another version of Python than 3.11 moves them a little.

Every score is a sum of constants times evidence. So the speller itself is run, with constants that
keep track of how much of them each score holds, and they are then set to make the right readings
most probable: a conditional logit. It starts from the same plain guess every time.
"""

import ast
import csv
import gzip
import json
import math
import random
import re
import string
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rapidfuzz.distance import OSA
from scipy import optimize, sparse

import nbstore
from nbstore.plugin import registry
from nbstore.spelling import doubts, english, weights
from nbstore.spelling.capitals import Capitals, capitals_of
from nbstore.spelling.prose import Prose
from nbstore.spelling.ranking import Ranker, Ranking
from nbstore.spelling.words import batches, fold, is_code
from nbstore.storage.lexicon_sql import LISTED, LISTED_PAIRS
from nbstore_plugins import typo_weights

CONSTANTS = {
    name: module for module in (typo_weights, weights) for name in vars(module) if name.isupper()
}
EDIT_COST = re.compile("SWAP|OMIT|INSERT|DOUBLE|REPLACE")

SEEDED_SHARE = 1 / 25
NAME_SEEDED_SHARE = 1 / 3
"""Of that, for a capitalised word in mid-sentence: names are copied with more care."""

# How much each kind of example counts, and so how common errors are taken to be.
COUNTS_AS = {
    "edited": 1.0,
    "edited, wrong": 0.5,
    "names": 1.0,
    "names, wrong": 0.6,
    "web": 0.3,  # many of its errors are not marked
    "web, wrong": 4.5,
    "query": 1.0,
    "query, wrong": 20.0,
    "unstocked model": 0.2,  # a search box is to offer the near one that is stocked
    "lone, wrong": 2.5,
}
PULL_TO_GUESS = 0.3


def first_guess(name: str) -> float:
    if name in ("PRIOR", "REAL_WORD_PRIOR") or name.endswith("CONTEXT"):
        return 0.5
    if name in ("UNLISTED", "CODE", "UNPROMISING_EDIT", "MISSING_SPACE"):
        return -5.0
    return 4.0 if EDIT_COST.match(name) else 0.0


class Sum(float):
    """A number that knows how much of each constant it holds."""

    __slots__ = ("terms",)

    def __new__(cls, value: float, terms: dict[int, float]) -> "Sum":
        number = super().__new__(cls, value)
        number.terms = terms
        return number

    def __add__(self, other: float) -> "Sum":
        terms = self.terms
        if isinstance(other, Sum) and other.terms:
            terms = terms | other.terms
            for constant in self.terms.keys() & other.terms.keys():
                terms[constant] += self.terms[constant]
        return Sum(float.__add__(self, other), terms)

    def __mul__(self, factor: float) -> float:
        if isinstance(factor, Sum):
            raise TypeError("A score must not multiply two constants.")
        if not factor:
            return 0.0
        return Sum(float(self) * factor, {name: n * factor for name, n in self.terms.items()})

    def __sub__(self, other: float) -> "Sum":
        return self + other * -1

    __radd__, __rmul__ = __add__, __mul__


def use(values: Iterable[float]) -> None:
    for number, (name, value) in enumerate(zip(CONSTANTS, values, strict=True)):
        setattr(CONSTANTS[name], name, Sum(value, {number: 1.0}))
    registry.installed.cache_clear()  # so that the error model is made again


# Texts with known errors


@dataclass
class Sample:
    text: str
    kind: str
    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    """What was meant, by the span of what was typed."""


class Typist:
    """Makes errors: the Birkbeck corpus's, slips of the finger, real words and spaces."""

    def __init__(self, misspellings: list[tuple[str, str]]) -> None:
        self.random = random.Random(0)
        self._misspellings = defaultdict(list)
        for wrong, right in misspellings:
            if OSA.distance(wrong, right) <= 2:
                self._misspellings[right].append(wrong)
        self._words, self._pairs = english.read(LISTED), english.read(LISTED_PAIRS)
        self._confusions = defaultdict(list)
        for typed, all_meant in registry.error_model("typo").confusions.items():
            for meant in all_meant:
                self._confusions[meant].append(typed)

    def slip(self, word: str, alphabet: str = string.ascii_lowercase) -> str:
        cut = self.random.randrange(len(word))
        head, tail, letter = word[:cut], word[cut:], self.random.choice(alphabet)
        edits = [tail[1:], letter + tail, letter + tail[1:], tail[1:2] + tail[0] + tail[2:]]
        return head + self.random.choice(edits)

    def split(self, word: str, shortest: int = 1) -> str:
        cut = self.random.randint(shortest, len(word) - shortest)
        return f"{word[:cut]} {word[cut:]}"

    def runs_on(self, word: str, following: str) -> bool:
        """Any space may be missed, but most of all that of a set phrase, such as `at least`."""
        is_phrase = self._pairs[f"{word} {following}"] > self._words[following] / 4
        if is_phrase and len(word + following) < 10:
            return self.random.random() < 0.8
        # Two content words in one are a compound, more often than an error.
        is_function_word = max(self._words[word], self._words[following]) > self._words["have"]
        return self.random.random() < (0.2 if is_function_word else 0.01)

    def mistype(self, word: str) -> str:
        chance = self.random.random()
        if word in self._confusions and chance < 0.12:
            return self.random.choice(self._confusions[word])
        if "'" in word and chance < 0.8:
            return word.replace("'", "")
        if len(word) < 2 or (len(word) < 4 and chance > 0.2):
            return word
        if chance > 0.95:
            return self.split(word)
        if word in self._misspellings and chance > 0.3:
            return self.random.choice(self._misspellings[word])
        return self.slip(word)

    def seed(self, text: str, kind: str) -> Sample:
        """A few words mistyped, or run into the next. Some misspellings are made every time."""
        sample, position, habits = Sample("", kind), 0, {}
        for token in Prose(text).tokens():
            is_capital = token.text[0].isupper()
            if token.start < position or not token.text.isascii():
                continue
            style = str.upper if token.text[1:].isupper() else str.capitalize if is_capital else str
            if (kind == "names" and not is_capital) or style(token.word) != token.text:
                continue
            if capitals_of(token) is Capitals.AMID and self.random.random() > NAME_SEEDED_SHARE:
                continue
            end, right = token.end, token.word
            if right in habits:
                wrong = habits[right]
            elif self.random.random() > SEEDED_SHARE:
                continue
            elif token.after and text[end] == " " and self.runs_on(right, token.after):
                end, right = end + 1 + len(token.after), f"{right} {token.after}"
                wrong = right.replace(" ", "")
            else:
                wrong = self.mistype(right)
                if self.random.random() < 0.1 and len(right) > 4:
                    habits[right] = wrong
            if wrong != right:
                sample.text += text[position : token.start]
                sample.errors[len(sample.text), len(sample.text) + len(wrong)] = right
                sample.text += style(wrong)
                position = end
        # One also turns up in a link or in code, now and then.
        typed = [sample.text[start:end] for start, end in sample.errors]
        linked = [f"`{word}`" for word in typed if self.random.random() < 0.002]
        sample.text += " ".join([text[position:], *linked])
        return sample

    def opening(self, word: str, rest: str) -> Sample:
        wrong = self.mistype(word.lower())
        errors = {(0, len(wrong)): word.lower()} if wrong != word.lower() else {}
        return Sample(wrong.capitalize() + rest, "names", errors)

    def query(self, title: str, model: str) -> Sample:
        """A few words of a product's name, with one error."""
        words = self.phrase(title).split()
        kinds = ["slip", "split", "joined", "joined with a slip", "model"]
        kind = self.random.choice([*kinds, *kinds, "split with a slip"])
        width = 2 if kind.startswith("joined") else 1
        if kind == "model":
            words = [*words[: self.random.randint(0, 1)], model]
        is_fit = is_code if kind == "model" else str.isalpha
        places = [
            place
            for place in range(len(words) - width + 1)
            if all(map(is_fit, words[place : place + width]))
            and min(map(len, words[place : place + width])) >= 3
            and len("".join(words[place : place + width])) >= 5
        ]
        if not places:
            return Sample("", "query")
        place = self.random.choice(places)
        right = " ".join(words[place : place + width])
        wrong = right.replace(" ", "")
        if kind.startswith("split"):
            wrong = self.split(wrong if kind == "split" else self.slip(wrong), shortest=2)
        elif kind == "model":
            wrong = self.slip(wrong, string.ascii_lowercase + string.digits * 3)
        elif kind != "joined":
            wrong = self.slip(wrong)
        head = " ".join([*words[:place], ""])
        errors = {(len(head), len(head) + len(wrong)): right} if wrong != right else {}
        return Sample(" ".join([head + wrong, *words[place + width :]]), "query", errors)

    def phrase(self, text: str) -> str:
        words = text.lower().split()
        start = self.random.randrange(max(1, len(words) - 2))
        return " ".join(words[start : start + self.random.randint(1, 4)])


def read_table(path: Path) -> list[dict[str, str]]:
    csv.field_size_limit(10**7)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def training_texts(data: Path, name: str) -> list[str]:
    [path] = (data / "text" / name).glob("train.csv*")
    return [row["text"] for row in read_table(path)]


def web_sentences(data: Path) -> Iterator[Sample]:
    for line in (data / "spelling/web-train.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        errors = {(start, end): fold(right) for start, end, _, right in row["errors"]}
        yield Sample(row["text"], "web", errors)


def library_prose() -> Iterator[str]:
    """The docstrings of each module of the standard library."""
    library = Path(sysconfig.get_path("stdlib"))
    packages = ("asyncio", "concurrent/futures", "email", "http", "importlib", "logging", "urllib")
    for folder in (library, *(library / each for each in packages)):
        for path in sorted(folder.glob("*.py")):
            documented = (ast.Module, ast.ClassDef, ast.FunctionDef)
            nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, documented)]
            yield "\n\n".join(filter(None, map(ast.get_docstring, nodes)))


def prose_samples(data: Path, typist: Typist) -> list[Sample]:
    abstracts = training_texts(data, "ohsumed")[::4]
    news = training_texts(data, "20news")
    messages = [text.partition("\n\n")[2][:1500] for text in news[::12]]
    senders = re.findall(r"From: \S+ \(([A-Z][a-z]+) ([A-Z][a-z]+)\)", "\n".join(news))
    predicates = re.findall(r"\. +(?:He|She)((?: [a-z]+){2})", "\n".join(news))
    starts = re.findall(r"\. +([A-Z][a-z]{2,})((?: [A-Za-z]+){2})", "\n".join(news))
    openings = [
        typist.random.choice([first, first, last, f"{first} {last}"]) + predicate
        for first, last in sorted(set(senders)) * 2
        for predicate in [typist.random.choice(predicates)]
    ]
    # The messages have too many errors of their own to learn from any word but the capitalised.
    return [
        *web_sentences(data),
        *(typist.seed(text, "edited") for text in [*abstracts, *library_prose()]),
        *(typist.seed(text, "names") for text in messages),
        *(Sample(text, "names") for text in openings),
        *(typist.opening(*start) for start in typist.random.sample(starts, 2500)),
    ]


def query_samples(data: Path, typist: Typist, store: nbstore.Store) -> list[Sample]:
    """Errors in a catalogue's words, beside right queries for things that it does not have."""
    products = read_table(data / "spelling/catalogue.csv")
    typist.random.shuffle(products)
    unstocked, stocked = products[:1000], products[1000:]
    columns = ("title", "category", "brand", "modelno")
    store.lexicon("shop").ingest(product[column] for product in stocked for column in columns)
    elsewhere = [
        " ".join(word for word in re.findall("[a-z]{4,}", text.lower()))
        for name in ("trec6", "mr")
        for text in typist.random.sample(training_texts(data, name), 1000)
    ]
    return [
        *(typist.query(product["title"], product["modelno"]) for product in stocked[:3000]),
        *(Sample(typist.phrase(text), "query") for text in elsewhere),
        *(Sample(typist.phrase(product["title"]), "query") for product in unstocked * 2),
    ]


# The fit


@dataclass
class Choices:
    """Each example's readings: the right one first."""

    readings: list[list[float]] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)

    def add(self, ranking: Ranking, right: str | None, kind: str) -> None:
        """With no right candidate, it is right as it stands. One that was not found is no use."""
        scores = {best: ranking.scores[best] for best in ranking.best(12)}
        if ranking.unchanged > -math.inf:
            scores[None] = ranking.unchanged
        if right in scores and len(scores) > 1:
            self.readings.append([scores.pop(right), *scores.values()])
            self.kinds.append(f"{kind}, wrong" if right else kind)

    def add_texts(self, lexicon: nbstore.Lexicon, samples: list[Sample], *, query: bool) -> None:
        def read(vocabulary):
            reader = doubts.Proofreader(vocabulary, query=query)
            return [each.doubts for each in reader.read(sample.text for sample in samples)]

        for sample, found in zip(samples, lexicon._ask(read, with_codes=query), strict=True):
            for doubt in found:
                if right := sample.errors.get((doubt.start, doubt.end)):
                    self.add(doubt.ranking, right, sample.kind)
                elif sample.kind == "names" and not doubt.typed[0].isupper():
                    continue
                elif not any(s < doubt.end and doubt.start < e for s, e in sample.errors):
                    kind = "unstocked model" if is_code(doubt.typed) else sample.kind
                    self.add(doubt.ranking, None, kind)

    def add_lone_words(self, lexicon: nbstore.Lexicon, pairs: list[tuple[str, str]]) -> None:
        """These are known to be wrong, and teach only the order of the candidates."""
        rights = dict(pairs)
        for batch in batches(rights):
            rankings = lexicon._ask(lambda words, batch=batch: Ranker(words).rank(batch))
            for wrong, ranking in rankings.items():
                # The list has no right word with an apostrophe or a space, so says nothing of them.
                scores = {word: score for word, score in ranking.scores.items() if word.isalpha()}
                self.add(Ranking(wrong, scores, -math.inf), rights[wrong], "lone")

    def fit(self, current: np.ndarray, guess: np.ndarray) -> np.ndarray:
        scores = [score for readings in self.readings for score in readings]
        terms = [getattr(score, "terms", {}) for score in scores]
        evidence = sparse.csr_matrix(
            (
                [amount for each in terms for amount in each.values()],
                [constant for each in terms for constant in each],
                np.cumsum([0, *map(len, terms)]),
            ),
            shape=(len(scores), len(current)),
        )
        fixed = np.array(scores, dtype=float) - evidence @ current
        sizes = np.array(list(map(len, self.readings)))
        weight = np.array([COUNTS_AS[kind] for kind in self.kinds])
        firsts = np.cumsum(sizes) - sizes
        by_example = sparse.csr_matrix(
            (np.ones(len(scores)), np.arange(len(scores)), np.append(firsts, len(scores)))
        )

        def posterior(values: np.ndarray) -> np.ndarray:
            score = fixed + evidence @ values
            odds = np.exp(score - np.repeat(np.maximum.reduceat(score, firsts), sizes))
            return odds / np.repeat(np.add.reduceat(odds, firsts), sizes)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            p, pull = posterior(values), PULL_TO_GUESS * (values - guess)
            error = p * np.repeat(weight, sizes)
            error[firsts] -= weight
            log_loss = -weight @ np.log(p[firsts] + 1e-300)
            return log_loss + pull @ (values - guess) / 2, evidence.T @ error + pull

        def curvature(values: np.ndarray) -> np.ndarray:
            weighted = sparse.diags(posterior(values)) @ evidence
            means = by_example @ weighted
            spread = evidence.T @ (sparse.diags(np.repeat(weight, sizes)) @ weighted)
            spread -= means.T @ (sparse.diags(weight) @ means)
            return spread.toarray() + PULL_TO_GUESS * np.eye(len(values))

        return optimize.minimize(loss, current, jac=True, hess=curvature, method="trust-exact").x


def fit(data: Path) -> dict[str, float]:
    lines = (data / "spelling/typos-train.tsv").read_text().splitlines()
    misspellings = [(wrong, right) for wrong, right in map(str.split, lines)]
    typist = Typist(misspellings)
    # Every doubt is an example, however slight.
    doubts.SLIGHTEST_DOUBT, doubts._HOPELESS = 0, math.inf
    values = guess = np.array([first_guess(name) for name in CONSTANTS])

    with nbstore.connect(":memory:") as store:
        store.lexicon().load_english()
        prose, queries = prose_samples(data, typist), query_samples(data, typist, store)
        lone = typist.random.sample(
            [pair for pair in misspellings if OSA.distance(*pair) <= 3], 8000
        )
        # The constants decide which candidates are looked at closely, so a rough fit comes first.
        for step in (6, 1):
            use(values)
            listed, choices = store.lexicon(), Choices()
            choices.add_texts(listed, prose[::step], query=False)
            choices.add_lone_words(listed, lone[::step])
            choices.add_texts(store.lexicon("shop"), queries[::step], query=True)
            choices.add_texts(listed, queries[:: step * 5], query=True)
            values = choices.fit(values, guess)
    return {name: round(float(value), 2) for name, value in zip(CONSTANTS, values, strict=True)}


def write(fitted: dict[str, float]) -> None:
    for path in {Path(module.__file__) for module in CONSTANTS.values()}:
        assignment = re.compile(r"^([A-Z_]+) = \S+", re.MULTILINE)
        path.write_text(assignment.sub(lambda m: f"{m[1]} = {fitted[m[1]]}", path.read_text()))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--write"]):
        sys.exit(__doc__)
    constants = fit(Path(sys.argv[1]))
    print(*(f"{name} = {value}" for name, value in constants.items()), sep="\n")
    if sys.argv[2:]:
        write(constants)
