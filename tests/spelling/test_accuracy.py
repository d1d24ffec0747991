"""Accuracy on real misspellings. The floors are what peers and a prototype reached."""

import pytest


@pytest.fixture
def norvig(data, measures):
    return [measures.read_pairs(data / f"spelling/norvig{n}.tsv") for n in (1, 2)]


def test_distance_gives_norvigs_own_figures(big, shared_store, norvig):
    lexicon = shared_store.lexicon(big.name, error_model="distance")
    assert [lexicon.evaluate(p).top1 for p in norvig] == pytest.approx([0.748, 0.675], abs=0.01)


@pytest.mark.parametrize(
    ("name", "set_costs", "learned"),
    [("big", (0.82, 0.75), (0.85, 0.78)), ("english", (0.84, 0.83), (0.87, 0.84))],
)
def test_typo_with_set_and_learned_costs(name, set_costs, learned, request, backend, data, norvig):
    lexicon = request.getfixturevalue(name)
    before = [lexicon.evaluate(pairs) for pairs in norvig]
    lexicon.ingest_files(data / "spelling/typos-train.tsv", typos=True)
    try:
        after = [lexicon.evaluate(pairs) for pairs in norvig]
    finally:
        lexicon.forget_files(data / "spelling/typos-train.tsv")
    for accuracy, floor in zip(before + after, set_costs + learned, strict=True):
        assert accuracy.top5 > accuracy.top1 >= floor
    assert [lexicon.evaluate(pairs) for pairs in norvig] == before


def test_context_corrects_more_of_childrens_writing(big, data, measures):
    path = data / "spelling/holbrook-tagged.dat"
    alone, total = measures.holbrook(big, path, context=False)
    with_neighbours, _ = measures.holbrook(big, path, context=True)
    assert total > 1_000
    assert (with_neighbours - alone) / total >= 0.03


def test_technical_prose_is_left_alone(english, measures):
    altered, total = measures.false_alarms(english, measures.readmes())
    assert total > 10_000
    assert altered / total <= 0.003


def test_few_names_that_open_a_sentence_are_altered(english, data, measures):
    names = measures.unlisted_names(english, data / "text/20news/test.csv.gz")
    assert len(names) > 500
    assert measures.as_openings(english, [(name, name) for name in names]) >= 0.98


def test_most_misspellings_are_mended_and_few_wrongly(english, measures, norvig):
    mended, precision = measures.mending(english, norvig[1])
    assert mended > 0.6
    assert precision >= 0.9


@pytest.mark.parametrize("language", ["german", "russian"])
def test_typo_is_no_worse_than_distance_in_other_languages(language, store, data, measures):
    path = data / f"spelling/{language}.txt"
    store.lexicon().ingest_files(path)
    pairs = measures.seeded_typos(path)
    by_distance = store.lexicon(error_model="distance").evaluate(pairs).top1
    assert store.lexicon().evaluate(pairs).top1 >= by_distance > 0.75
