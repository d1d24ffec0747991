"""The default method, against the formulas of docs/method.md written out plainly."""

from collections import Counter, defaultdict
from math import exp, log, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore_plugins.extractors import word_bigrams
from support import read_table


class Reference:
    def __init__(self, pairs):
        self.records = Counter(label for _, label in pairs)
        self.n = defaultdict(Counter)
        self.totals = Counter()
        for text, label in pairs:
            for feature in word_bigrams(text):
                self.n[feature][label] += 1
                self.totals[label] += 1

    def probabilities(self, text):
        classes = len(self.totals)
        alpha = 0.7 / sqrt(len(self.records))
        scores = {label: log(records) for label, records in self.records.items()}
        known = [feature for feature in word_bigrams(text) if feature in self.n]
        for feature in known:
            mean = self.totals.total() / classes
            rates = {c: self.n[feature][c] * mean / total for c, total in self.totals.items()}
            shares = [(rate + 1 / classes) / (sum(rates.values()) + 1) for rate in rates.values()]
            entropy = -sum(share * log(share) for share in shares)
            weight = max(0, 1 - entropy / log(classes)) ** (1 - 1 / classes) if classes > 1 else 1
            if " " in feature or feature.endswith("…"):
                weight /= 2
            for label, rate in rates.items():
                scores[label] += weight * log(1 + rate / alpha)
        divisor = max(1, 0.3 * sqrt(len(known)))
        odds = {c: exp((score - max(scores.values())) / divisor) for c, score in scores.items()}
        return {label: each / sum(odds.values()) for label, each in odds.items()}


def assert_matches_reference(model, pairs, queries):
    reference = Reference(pairs)
    answers = [*model.classify_many(queries), *map(model.classify, queries[:5])]
    for query, answer in zip([*queries, *queries[:5]], answers, strict=True):
        assert answer.probabilities == pytest.approx(reference.probabilities(query), abs=1e-9)


@pytest.mark.parametrize("name", ["sms", "banking77", "trec6", "waimai"])
def test_real_text(store, data, name):
    pairs = [(row["text"], row["label"]) for row in read_table(data / "text" / name, "train")[::3]]
    model = store.classifier()
    model.ingest(pairs)
    queries = [row["text"] for row in read_table(data / "text" / name, "test")[:60]]
    assert_matches_reference(model, pairs, queries)


TEXTS = st.lists(st.sampled_from(["a", "b", "long", "longer", "!", "猫"]), max_size=6).map(" ".join)


@given(
    pairs=st.lists(st.tuples(TEXTS, st.sampled_from("xyz")), min_size=1, max_size=8), query=TEXTS
)
def test_any_small_model(store, pairs, query):
    model = store.classifier()
    model.ingest(pairs)
    try:
        assert_matches_reference(model, pairs, [query])
    finally:
        model.drop()
