"""The default method, against its plain reference."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbstore_plugins.extractors import Phrases
from plain_scores import WeightedText, assert_every_path_gives
from support import read_table


def assert_matches_reference(model, pairs, queries):
    reference = WeightedText(pairs, Phrases().extract)
    assert_every_path_gives(reference.probabilities, model, queries)


@pytest.mark.parametrize("name", ["sms", "banking77", "trec6", "waimai"])
def test_real_text(store, data, name):
    pairs = [(row["text"], row["label"]) for row in read_table(data / "text" / name, "train")[::25]]
    model = store.classifier()
    model.ingest(pairs)
    queries = [row["text"] for row in read_table(data / "text" / name, "test")[:20]]
    assert_matches_reference(model, pairs, queries)


TEXTS = st.lists(
    st.sampled_from(["a", "b", "long", "longer", "!", "猫", "7", "B2"]), max_size=6
).map(" ".join)


@settings(max_examples=15)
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


def test_an_unfamiliar_text_keeps_its_label_with_a_lower_probability(store):
    model = store.classifier()
    model.ingest([("my card is lost", "card"), ("top up my account", "top up")] * 20)
    familiar = model.classify("card is lost")
    strange = model.classify("how tall the tower in Paris seems when a card is lost up there")
    assert familiar.label == strange.label == "card"
    assert familiar.probability > 0.99
    assert strange.probability < 0.8


@pytest.mark.parametrize("size", [1, 20, 1001])
def test_punctuation_alone_gives_no_label_to_unknown_words(store, size):
    model = store.classifier()
    model.ingest([("win a prize!", "spam"), ("lunch at noon", "ham")])
    for query, label in {"qqq zzz!": None, "qqq prize!": "spam", "!": "spam"}.items():
        answer = next(model.classify_many([query] * size))
        assert answer.label == label
        assert label or "punctuation" in answer.reason
