"""Candidates and their ranking, against a corrector too plain to be wrong."""

from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import nbstore
from nbstore.errors import EmptyModelError, NotFoundError, PluginError
from nbstore.spelling.edits import alignments

LETTERS = "abé"
WORDS = st.text(LETTERS, min_size=1, max_size=10)


def neighbours(word):
    for i in range(len(word) + 1):
        yield word[:i] + word[i + 1 :]
        yield word[:i] + word[i + 1 : i + 2] + word[i : i + 1] + word[i + 2 :]
        for letter in LETTERS:
            yield word[:i] + letter + word[i:]
            yield word[:i] + letter + word[i + 1 :]


def norvig(word, counts):
    """The known words one edit away, then those two away, each by falling count."""
    if word in counts:
        return [word], []
    one = set(neighbours(word))
    two = {far for near in one for far in neighbours(near)} - one
    return [sorted(ring & counts.keys(), key=lambda w: (-counts[w], w)) for ring in (one, two)]


def offered(answer):
    return [suggestion.word for suggestion in answer.suggestions]


def test_index_and_edits2_find_what_a_plain_corrector_finds(taught, shared_store):
    @given(st.lists(WORDS, min_size=1, max_size=40), st.lists(WORDS, max_size=3), st.randoms())
    def agree(corpus, queries, random):
        name, counts = taught(" ".join(corpus)).name, Counter(corpus)
        for word in corpus[:5]:
            for _ in range(2):
                word = random.choice(list(neighbours(word))) or "a"
                queries.append(word)
        rings = [norvig(word, counts) for word in queries]

        def suggest(candidates, top):
            lexicon = shared_store.lexicon(name, candidates=candidates, error_model="distance")
            return [offered(answer) for answer in lexicon.suggest_many(queries, top=top)]

        assert suggest("index", 99) == suggest("edits2", 99) == [one + two for one, two in rings]
        assert suggest("edits1", 99) == [one for one, _ in rings]
        assert suggest("index", 1) == [(one + two)[:1] for one, two in rings]

    agree()


def test_a_word_alone_is_answered_as_in_a_batch(taught):
    lexicon, words = taught("garden photograph привет"), ["gardn", "fotograf", "превет", "qqqqqq"]
    alone = [lexicon.suggest(word) for word in words]
    assert [offered(each) for each in alone] == [["garden"], ["photograph"], ["привет"], []]
    assert alone == lexicon.suggest_many(words)


def test_a_transposed_pair_may_be_edited_again(taught, shared_store):
    lexicon = shared_store.lexicon(taught("abc").name, error_model="distance")
    [found] = lexicon.suggest("ca").suggestions
    assert (found.word, found.distance) == ("abc", 2)


@pytest.mark.parametrize("corpus", ["bat cat " * 5, "cat bat " * 5])
def test_ties_go_to_the_first_word(taught, shared_store, corpus):
    lexicon = shared_store.lexicon(taught(corpus).name, error_model="distance")
    found = [(each.word, each.probability) for each in lexicon.suggest("zat").suggestions]
    assert found == [("bat", 0.5), ("cat", 0.5)]


def test_distance_shares_probability_by_count(taught, shared_store):
    name = taught(bat=3, cat=1, boat=900).name
    answer = shared_store.lexicon(name, error_model="distance").suggest("zat")
    assert [each.probability for each in answer.suggestions] == pytest.approx([0.75, 0.25, 0])


def test_statuses(taught):
    answers = taught("garden").suggest_many(["qqqqqq", "garden", "Gardn", "garden's", "a1", ""])
    assert [(answer.status, offered(answer)) for answer in answers] == [
        ("unknown", []),
        ("known", ["garden"]),
        ("corrected", ["Garden"]),
        ("known", ["garden's"]),
        ("skipped", []),
        ("skipped", []),
    ]


@pytest.mark.parametrize("candidates", ["auto", "edits1", "edits2", "index", "phonetic"])
def test_long_unknown_words(english, shared_store, candidates):
    lexicon = shared_store.lexicon(english.name, candidates=candidates)
    answers = lexicon.suggest_many(["qwzxvbnmlkjhgfdsapoi", "ab" * 2_500])
    assert [(a.status, a.suggestions) for a in answers] == [("unknown", []), ("skipped", [])]


def test_phonetic_candidates_reach_further_than_the_index(taught, shared_store):
    name = taught("photograph").name
    assert offered(shared_store.lexicon(name, candidates="index").suggest("fotograf")) == []
    assert offered(shared_store.lexicon(name).suggest("fotograf")) == ["photograph"]


def test_probabilities_fall_and_do_not_depend_on_how_many_are_asked_for(english):
    found = english.suggest("wrod", top=1_000).suggestions
    probabilities = [each.probability for each in found]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0.5 < sum(probabilities) < 1
    assert english.suggest("wrod", top=1).suggestions == found[:1]


def test_learned_typos_change_the_ranking(taught):
    lexicon = taught(bin=5, win=5)
    assert offered(lexicon.suggest("pin")) == ["bin", "win"]
    lexicon.ingest_typos([("pind", "wind"), ("pish", "wish"), ("pild", "wild")] * 10)
    assert offered(lexicon.suggest("pin")) == ["win", "bin"]


@pytest.mark.parametrize(
    ("meant", "typed", "edits"),
    [
        ("garden", "gardn", [("d", "e", "n", "")]),
        ("the", "teh", [("t", "he", "$", "eh")]),
        ("cat", "kat", [("^", "c", "a", "k")]),
        ("cat", "cats", [("t", "", "$", "s")]),
        ("cat", "kats", [("^", "c", "a", "k"), ("t", "", "$", "s")]),
    ],
)
def test_alignments(meant, typed, edits):
    assert {frozenset(way) for way in alignments(meant, typed)} == {frozenset(edits)}


@given(WORDS, WORDS)
@example("ab", "ba")
def test_edits_account_for_every_letter(meant, typed):
    for way in alignments(meant, typed):
        gone, come = "".join(edit[1] for edit in way), "".join(edit[3] for edit in way)
        assert Counter(meant + come) == Counter(typed + gone)


def test_a_batch_takes_a_fixed_number_of_statements(
    english, shared_store, data, measures, statements
):
    words = [wrong for wrong, _ in measures.read_pairs(data / "spelling/norvig2.tsv")]
    with nbstore.connect(shared_store._database.name) as watched:  # it has kept nothing
        watched.ping()
        lexicon, changes = watched.lexicon(english.name), []
        cost = statements(
            lambda: changes.extend(lexicon.corrections(" the ".join(words))[0].changes)
        )
    assert len(changes) > 200
    assert 5 <= cost <= 20


def test_a_lexicon_with_no_words_names_the_english_list(store):
    with pytest.raises(NotFoundError, match="`ingest`"):
        store.lexicon().correct("teh")
    store.lexicon().ingest("12 34")
    with pytest.raises(EmptyModelError, match="load_english"):
        store.lexicon().correct("teh")
    with pytest.raises(NotFoundError, match="load_english"):
        store.lexicon("other").suggest("teh")


def test_an_unknown_strategy_is_refused_with_the_choices(shared_store):
    with pytest.raises(PluginError, match="distance, typo"):
        shared_store.lexicon(error_model="psychic")
    with pytest.raises(PluginError, match="edits1, edits2"):
        shared_store.lexicon(candidates=["index", "psychic"])
