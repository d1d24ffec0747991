"""The same tokens must give scikit-learn's probabilities, singly and in batches."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.preprocessing import OrdinalEncoder

from nbstore import Columns
from nbstore.plugin import fold
from nbstore_plugins.extractors import split_words
from support import read_table


def assert_alike(model, queries, peer, matrix, **options):
    expected = peer.predict_proba(matrix)
    in_a_batch = list(model.classify_many(queries, **options))
    singly = [model.classify(query, **options) for query in queries[:5]]
    for answers in (in_a_batch, singly):
        ours = np.array([[a.probabilities[label] for label in peer.classes_] for a in answers])
        known = [n for n, answer in enumerate(answers) if answer.known]
        assert len(known) > len(answers) / 2
        np.testing.assert_allclose(ours[known], expected[known], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["sms", "20news", "banking77", "mr", "trec6", "waimai"])
@pytest.mark.parametrize(
    ("extractor", "peers"),
    [
        ("words", {"multinomial": MultinomialNB, "complement": ComplementNB}),
        ("word-set", {"bernoulli": BernoulliNB}),
    ],
)
def test_text(store, data, name, extractor, peers):
    train = read_table(data / "text" / name, "train")[:: 60 if name == "20news" else 20]
    texts, labels = [row["text"] for row in train], [row["label"] for row in train]
    queries = [row["text"] for row in read_table(data / "text" / name, "test")[::15][:30]]
    model = store.classifier(extractor=extractor)
    model.ingest(zip(texts, labels, strict=True))
    vectorizer = CountVectorizer(analyzer=lambda text: split_words(fold(text)))
    matrix = vectorizer.fit_transform(texts)
    for method, peer in peers.items():
        fitted = peer().fit(matrix, labels)
        assert_alike(model, queries, fitted, vectorizer.transform(queries), method=method)


@pytest.mark.parametrize("name", ["mushroom", "votes", "adult"])
def test_categories(store, data, name):
    train, test = (read_table(data / "tables" / name, split)[:1500] for split in ("train", "test"))
    names = [
        column for column, cell in train[0].items() if column != "label" and not cell.isdigit()
    ]

    def cells(row):  # scikit-learn has no missing values, so here they are a category
        return {column: row[column].replace("?", "unknown") for column in names}

    model = store.classifier()
    model.ingest((cells(row), row["label"]) for row in train)
    encoder = OrdinalEncoder()
    matrix = encoder.fit_transform([[*cells(row).values()] for row in train])
    peer = CategoricalNB(alpha=0.1).fit(matrix, [row["label"] for row in train])
    seen = {cell for row in train for cell in cells(row).items()}
    queries = [cells(row) for row in test[:100] if seen.issuperset(cells(row).items())]
    assert_alike(model, queries, peer, encoder.transform([[*q.values()] for q in queries]))


@pytest.mark.parametrize("name", ["iris", "adult"])
def test_numbers(store, data, name):
    """A column at a time, since GaussianNB's variance floor mixes columns."""
    train, test = (read_table(data / "tables" / name, split)[:1500] for split in ("train", "test"))
    names = [column for column, cell in train[0].items() if cell[0].isdigit()]
    model = store.classifier(numbers="gaussian")
    rows = (({column: row[column] for column in names}, row["label"]) for row in train)
    model.ingest(rows, columns=Columns.stated(number=names))
    for column in names:
        peer = GaussianNB().fit(
            [[float(row[column])] for row in train], [r["label"] for r in train]
        )
        queries = [{column: row[column]} for row in test[:50]]
        assert_alike(model, queries, peer, [[float(query[column])] for query in queries])


def test_kinds_mix_in_one_record(store):
    texts, colours, sizes = ["x y", "x x", "z", "y z z"], [0, 1, 1, 1], [1.5, 2.5, 4.0, 7.0]
    labels = ["a", "a", "b", "b"]
    model = store.classifier(method="multinomial", alpha=1, numbers="gaussian")
    rows = [
        {"note": t, "colour": c, "size": s} for t, c, s in zip(texts, colours, sizes, strict=True)
    ]
    columns = Columns.stated(text="note", category="colour", number="size")
    model.ingest(zip(rows, labels, strict=True), columns=columns)

    vectorizer = CountVectorizer(analyzer=str.split).fit(texts)
    product = (  # equal priors cancel
        MultinomialNB()
        .fit(vectorizer.transform(texts), labels)
        .predict_proba(vectorizer.transform(["x z z"]))
        * CategoricalNB().fit(np.c_[colours], labels).predict_proba([[0]])
        * GaussianNB().fit(np.c_[sizes], labels).predict_proba([[3.0]])
    )[0]
    answer = model.classify({"note": "x z z", "colour": 0, "size": 3})
    assert answer.probabilities["a"] == pytest.approx(product[0] / product.sum(), abs=1e-9)
