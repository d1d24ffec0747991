"""Prints the tables of docs/accuracy.md: nbstore beside scikit-learn's defaults.

Name parts to print only those: python accuracy.py text meaning tables mail scope labels tags
"""

import random
import sys
from functools import cache
from io import StringIO
from statistics import mean

import pandas as pd
import tags
from harness import DATA, Pairs, data_file, print_header, print_row, read_texts
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import nbstore
from nbstore import limits
from nbstore.errors import InputError
from nbstore.plugin import clean, fold, registry

TEXTS = ("sms", "20news", "banking77", "mr", "trec6", "waimai", "ohsumed")
ENGLISH = tuple(name for name in TEXTS if name != "waimai")
TEN_TABLES = (
    *("anneal", "car", "chess", "credit", "diabetes"),
    *("hypothyroid", "letter", "page-blocks", "segment", "spambase"),
)
OTHER_TABLES = ("adult", "iris", "mushroom", "votes")
PRECISION = 0.95
CONFIDENT = 0.9


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def print_figures(name: str, figures: list[float], errors: int) -> None:
    """Shares in percent, and then so many calibration errors."""
    shares, rest = figures[:-errors], figures[-errors:]
    print_row([name, *map(percent, shares), *(f"{each:.3f}" for each in rest)])


def print_mean(rows: list[list[float]], errors: int) -> None:
    print_figures("**mean**", [mean(column) for column in zip(*rows, strict=True)], errors)


def text_peers(name: str) -> list:
    tokens = {"token_pattern": r"\w"} if name == "waimai" else {}  # Chinese has no spaces
    return [
        make_pipeline(CountVectorizer(**tokens), MultinomialNB()),
        make_pipeline(TfidfVectorizer(**tokens), LinearSVC(random_state=0)),
    ]


def columns_of(pairs: Pairs) -> list[tuple[str, ...]]:
    return list(zip(*pairs, strict=True))


def text() -> None:
    header = "nbstore", "tuned", "MultinomialNB", "TF-IDF + LinearSVC", "ECE", "ECE, tuned"
    print_header("Set", *header)
    rows, thresholds = [], []
    for name in (*TEXTS, "purchases"):
        train, test = read_texts(name, "train"), read_texts(name, "test")
        with nbstore.connect(":memory:") as store:
            model = store.classifier()
            model.ingest(train)
            untuned = model.evaluate(test)
            try:
                promised = model.tune(train, precision=PRECISION).coverage
            except InputError:  # no threshold reaches it
                promised = model.tune(train).coverage
            tuned = model.evaluate(test)
        peers = [p.fit(*columns_of(train)).score(*columns_of(test)) for p in text_peers(name)]
        rows.append([untuned.accuracy, tuned.accuracy, *peers, untuned.ece, tuned.ece])
        print_figures(name, rows[-1], errors=2)
        if promised:
            found = {each.threshold: each for each in tuned.coverage(every_threshold=True)}
            kept = found[promised.threshold]
            shares = promised.coverage, kept.coverage, kept.precision
            thresholds.append([name, f"{promised.threshold:g}", *map(percent, shares)])
        else:
            thresholds.append([name, "none", "-", "-", "-"])
        if name == TEXTS[-1]:
            print_mean(rows, errors=2)

    print()
    print_header("Set", "Threshold", "Coverage foretold", "Coverage", "Precision")
    for row in thresholds:
        print_row(row)


def five_of_each(pairs: Pairs, seed: int) -> Pairs:
    by_label: dict[str, Pairs] = {}
    for pair in random.Random(seed).sample(pairs, len(pairs)):
        by_label.setdefault(pair[1], []).append(pair)
    return [pair for alike in by_label.values() for pair in alike[:5]]


def measure_meaning(train: Pairs, test: Pairs) -> list[float]:
    with nbstore.connect(":memory:") as store:
        results = []
        for name in ("phrases", "meaning"):
            model = store.classifier(name, extractor=name)
            model.ingest(train, pace=nbstore.Pace(jobs=1))
            results.append(model.evaluate(test))

    def vectors(pairs: Pairs) -> tuple[list, list[str]]:
        encode = registry.extractor("meaning").vector
        return [encode(fold(clean(text).strip())) for text, _ in pairs], [c for _, c in pairs]

    peer = LogisticRegression(max_iter=1000).fit(*vectors(train)).score(*vectors(test))
    return [*(each.accuracy for each in results), peer, results[-1].ece]


def meaning() -> None:
    """With all the training records, and with five of each class: the mean of three draws."""
    extractor = registry.extractor("meaning")
    extractor.vector = cache(extractor.vector)  # so that the peer's turn encodes nothing again
    sets = {name: [read_texts(name, split) for split in ("train", "test")] for name in ENGLISH}
    for title, seeds in (("All records", [None]), ("Five a class", range(3))):
        print_header(title, "`phrases`", "`meaning`", "Logistic regression", "ECE")
        rows = []
        for name, (train, test) in sets.items():
            draws = [train if seed is None else five_of_each(train, seed) for seed in seeds]
            figures = [measure_meaning(each, test) for each in draws]
            rows.append([mean(column) for column in zip(*figures, strict=True)])
            print_figures(name, rows[-1], errors=1)
        print_mean(rows, errors=1)
        print()


def table_peers(train: pd.DataFrame, test: pd.DataFrame) -> list[float]:
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    learned = columns.fit_transform(train.drop(columns="label")), train["label"]
    asked = columns.transform(test.drop(columns="label")), test["label"]
    peers = LogisticRegression(max_iter=1000), RandomForestClassifier(random_state=0)
    return [peer.fit(*learned).score(*asked) for peer in peers]


def measure_table(name: str) -> list[float]:
    train, test = (data_file(f"tables/{name}", split) for split in ("train", "test"))
    with nbstore.connect(":memory:") as store:
        model = store.classifier("plain")
        model.ingest_files(train)
        plain = paired = model.evaluate_files(test)
        if len(model.columns().attributes) <= limits.PAIRED_ATTRIBUTES:
            model = store.classifier("paired", pairs=True)
            model.ingest_files(train)
            paired = model.evaluate_files(test)
        model.tune_files(train)
        tuned = model.evaluate_files(test)
    # Read together, a column has one type in both parts.
    both = pd.read_csv(
        StringIO(train.read_text() + test.read_text().partition("\n")[2]), na_values="?"
    )
    peers = table_peers(both[: -plain.records], both[-plain.records :])
    ours = plain, paired, tuned
    return [*(each.accuracy for each in ours), *peers, *(each.ece for each in ours)]


def tables() -> None:
    header = "nbstore", "`--pairs`", "and tuned", "Logistic regression", "Random forest"
    print_header("Set", *header, "ECE", "ECE, `--pairs`", "ECE, tuned")
    rows = []
    for name in TEN_TABLES:
        rows.append(measure_table(name))
        print_figures(name, rows[-1], errors=3)
    print_mean(rows, errors=3)
    for name in OTHER_TABLES:
        print_figures(name, measure_table(name), errors=3)


def mail() -> None:
    with nbstore.connect(":memory:") as store:
        store.classifier().ingest_files(DATA / "mail/train")
        result = store.classifier().evaluate_files(DATA / "mail/test")
    print_header("Set", "Test messages", "nbstore")
    print_row(["mail", str(result.records), percent(result.accuracy)])


def scope() -> None:
    """How often a model of banking77, less some classes, is sure of a text that fits no class."""
    train, test = read_texts("banking77", "train"), read_texts("banking77", "test")
    left_out = set(random.Random(0).sample(sorted({label for _, label in train}), 17))
    train = [pair for pair in train if pair[1] not in left_out]
    asked = {
        "its own 60 classes": [text for text, label in test if label not in left_out],
        "the 17 classes left out": [text for text, label in test if label in left_out],
        "trec6's questions": [text for text, _ in read_texts("trec6", "test")],
        "sms's messages": [text for text, _ in read_texts("sms", "test")],
    }
    peer = text_peers("banking77")[0].fit(*columns_of(train))
    print_header("Texts of", "nbstore", "MultinomialNB")
    with nbstore.connect(":memory:") as store:
        model = store.classifier()
        model.ingest(train)
        for name, texts in asked.items():
            ours = mean(each.probability >= CONFIDENT for each in model.classify_many(texts, top=1))
            theirs = (peer.predict_proba(texts).max(axis=1) >= CONFIDENT).mean()
            print_row([name, percent(ours), percent(theirs)])


def labels() -> None:
    """How many of 2% of banking77's labels, swapped at random, are among as many top suspects."""
    texts, given = map(list, columns_of(read_texts("banking77", "train")))
    chance, classes = random.Random(0), sorted(set(given))
    swapped = set(chance.sample(range(len(texts)), len(texts) // 50))
    for at in sorted(swapped):
        given[at] = chance.choice([label for label in classes if label != given[at]])

    with nbstore.connect(":memory:") as store:
        examples = map(nbstore.Example, texts, given, range(len(texts)))
        suspects = store.classifier().review(examples, top=len(swapped)).suspects
    ours = {int(each.id) for each in suspects}

    rows = cross_val_predict(text_peers("banking77")[0], texts, given, method="predict_proba")
    odds = [row[classes.index(label)] / row.max() for row, label in zip(rows, given, strict=True)]
    theirs = set(sorted(range(len(texts)), key=odds.__getitem__)[: len(swapped)])
    print_header("Swapped labels", "Found by `review`", "Found by MultinomialNB")
    found = (len(swapped & each) / len(swapped) for each in (ours, theirs))
    print_row([str(len(swapped)), *map(percent, found)])


PARTS = {part.__name__: part for part in (text, meaning, tables, mail, scope, labels)}
PARTS["tags"] = tags.accuracy

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
        print()
