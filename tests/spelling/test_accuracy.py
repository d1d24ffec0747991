"""Accuracy on real misspellings. The floors are what peers reach or somewhat more."""

from pathlib import Path

import pytest

# Both databases give the same counts to the same arithmetic, as the other tests show.
pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True, scope="session")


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


def test_edited_prose_full_of_jargon_is_left_alone(english, measures):
    """It has many times more unknown words than real documents do."""
    text = Path(__file__).with_name("edited_prose.md").read_text("utf-8")
    altered, total = measures.false_alarms(english, [text])
    assert total > 400
    assert altered / total <= 0.003
    assert len(english.check(text, strict=True)) > 5 * len(english.check(text))


@pytest.mark.parametrize(("name", "most"), [("medical", 4), ("news", 1)])
def test_real_edited_prose_is_left_alone(english, data, name, most):
    [correction] = english.corrections((data / f"spelling/clean-{name}.txt").read_text("utf-8"))
    assert len(correction.changes) <= most


def test_errors_as_people_type_them_are_mended(english, data, measures):
    texts, errors = measures.read_marked_errors(data / "spelling/web-test.jsonl")
    edits = measures.edits_by(english, texts)
    missed, wrong = measures.judge(texts, errors, edits)
    assert 1 - len(missed) / sum(map(len, errors)) >= 0.41
    assert 1 - len(wrong) / sum(map(len, edits)) >= 0.92


def test_real_manuals_lose_their_typos_and_little_else(english, data, measures):
    manuals = measures.read_manuals(data / "spelling/manuals.tar.xz")
    fixes = [fix for name in ("libuv", "helm") for fix in measures.fixes_by(english, manuals[name])]
    wrong = measures.wrong_fixes(fixes)
    assert len(wrong) <= 3
    assert len(fixes) - len(wrong) >= 42
    assert len(measures.fixes_by(english, manuals["translated"])) <= 4


def test_childrens_sentences_are_mended_as_well_in_one_text(english, data, measures):
    def mended(texts, errors):
        missed, _ = measures.judge(texts, errors, measures.edits_by(english, texts))
        return 1 - len(missed) / sum(map(len, errors))

    sentences = measures.read_holbrook(data / "spelling/holbrook-tagged.dat")
    assert mended(*measures.as_paragraphs(*sentences)) >= mended(*sentences) >= 0.22


def test_a_shops_queries_are_mended_and_its_clean_ones_left(store, data, measures):
    columns = ["title", "category", "brand", "modelno"]
    store.lexicon().ingest_files(data / "spelling/catalogue.csv", text=columns)
    queries = measures.read_queries(data / "spelling/shop-queries.tsv")
    assert len(queries) == 7
    for kind, pairs in queries.items():
        answers = store.lexicon().corrections([typed for typed, _ in pairs], query=True)
        right = sum(a.text == meant for a, (_, meant) in zip(answers, pairs, strict=True))
        assert right / len(pairs) >= 0.95, kind


def test_few_names_that_open_a_sentence_are_altered(english, data, measures):
    names = measures.unlisted_names(english, data / "text/20news/test.csv.gz")
    assert len(names) > 500
    assert measures.as_openings(english, [(name, name) for name in names]) >= 0.98


def test_most_misspellings_are_mended_and_few_wrongly(english, measures, norvig):
    mended, precision = measures.mending(english, norvig[1])
    assert mended >= 0.78
    assert measures.as_openings(english, norvig[1]) >= 0.66
    assert precision >= 0.9


@pytest.mark.parametrize("language", ["german", "russian"])
def test_typo_is_no_worse_than_distance_in_other_languages(language, store, data, measures):
    path = data / f"spelling/{language}.txt"
    store.lexicon().ingest_files(path)
    pairs = measures.seeded_typos(path)
    by_distance = store.lexicon(error_model="distance").evaluate(pairs).top1
    assert store.lexicon().evaluate(pairs).top1 >= by_distance > 0.75
