"""`correct` mends what it is sure of, and nothing else."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore.errors import SettingError


@pytest.mark.parametrize(
    ("corpus", "text", "expected"),
    [
        (
            "the parcel ships in days",
            "The parcl ships, in 3-5 days!",
            "The parcel ships, in 3-5 days!",
        ),
        ("garden", "Gardn GARDN gardn", "Garden GARDEN garden"),
        ("garden", "(gardn)\r\n\t“gardn”—*gardn*…", "(garden)\r\n\t“garden”—*garden*…"),
        ("rose garden", "rose-gardn, 'gardn'", "rose-garden, 'garden'"),
        ("garden", "Stop. Gardn\n\nGardn\n- Gardn", "Stop. Garden\n\nGarden\n- Garden"),
        ("a garden", "a\n\n    a gardn\n1) Gardn [gardn]", "a\n\n    a garden\n1) Garden [garden]"),
        ("garden", "- [x] Gardn", "- [x] Garden"),
        ("a garden", "a...gardn a‑gardn 😀gardn•gardn", "a...garden a‑garden 😀garden•garden"),
        ("a garden", "$5 a gardn, a $6 gardn", "$5 a garden, a $6 garden"),
        ("garden", ".. note::\n\n   gardn", ".. note::\n\n   garden"),
        ("garden", " a::\n\n   gardn\n\n gardn", " a::\n\n   gardn\n\n garden"),
        ("garden", ".. code::\n\n  gardn\n\ngardn", ".. code::\n\n  gardn\n\ngarden"),
        ("garden", "[[gardn|gardn]]", "[[gardn|garden]]"),
        ("istanbul", "İstanbl İSTANBL", "İstanbul İSTANBUL"),
        ("the quick fox", "Thequick fox", "The quick fox"),
        ("we didn't go", "we didnt go", "we didn't go"),
        ("привет мир", "Превет, мир!", "Привет, мир!"),
        ("ο δρόμος", "ο δρομος", "ο δρόμος"),
        ("δρόμος", "ΔΡΟΜΜΟΣ", "ΔΡΟΜΟΣ"),
        ("हिन्दी भाषा", "हिन्दि भाषा", "हिन्दी भाषा"),
    ],
)
def test_mends(taught, corpus, text, expected):
    assert taught(corpus).correct(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "box ab12 - 7 % https://example.org/bxo `bxo` bxo_id bxoBox BxoBox",
        "a Bxo at\nBxo, Mr. Bxo at J. Bxo. BXO",
        "x да 猫 \0 \udc80",
        "",
    ],
)
def test_leaves_code_names_and_other_alphabets(taught, text):
    lexicon = taught("a at box")
    assert lexicon.correct("a bxo", threshold=0) == "a box"
    assert lexicon.correct(text, threshold=0) == text


def test_pythons_special_names_are_not_strong_words(english):
    text = "__init__, __repr__, __getitem__, __iadd__, __aenter__ and __tablename__"
    assert english.check(text, strict=True) == []
    assert english.correct(f"{text} __recieve__") == f"{text} __receive__"


@pytest.mark.parametrize(
    "text",
    [
        "Marek went home.",
        "It rained. Petr and Viktoria left.",
        "Martine Dubois called. Francesco J. Rossi did not.",
        "Martine,\n\nIt works.\n\nFrancesco\n",
        "It works.\n-- \nMartine",
        "Valentina left. We miss Valentina.",
        "Valentina left. It was Valentina's turn.",
        "Ask Gen. Valentina.",
    ],
)
def test_a_name_that_opens_a_sentence_stays(english, text):
    assert english.correct(text) == text


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        ("{} cat", "Teh", "The"),
        ("{} Python manual", "Teh", "The"),
        ("{} it", "Recieve", "Receive"),
        ("{} the lamp.", "Swich", "Switch"),
        ("{}", "Gardn", "Garden"),
        ("Hello.\n\n{}\n=====", "Gardn", "Garden"),
        ("# How to {0}\n\nNote: {0}\n\n{0} it.", "Recieve", "Receive"),
    ],
)
def test_a_misspelling_that_opens_a_sentence_is_mended(english, text, wrong, right):
    assert english.correct(text.format(wrong)) == text.format(right)


def test_a_name_is_known_only_to_its_own_text(taught):
    lexicon, texts = taught("a garden"), ["Gardn, a Gardn", "Gardn"]
    assert [each.text for each in lexicon.corrections(texts)] == ["Gardn, a Gardn", "Garden"]
    assert [len(lexicon.check(text)) for text in texts] == [0, 1]


def test_a_g_that_is_dropped_on_purpose_stays(english):
    assert english.correct("nothin' or somethin’, nothin") == "nothin' or somethin’, nothing"


def test_a_misplaced_apostrophe_is_found(taught):
    [found] = taught("we did, we didn't").check("we did'nt, did's")
    assert (found.word, found.suggestions[0].word) == ("did'nt", "didn't")


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("δρόμος", "ΔΡΟΜΟΣ"),
        ("straße", "STRASSE"),
        ("ışık", "Işık"),
        ("сказал", "сказа́л"),
        ("مرحبا", "مرحباً"),
        ("שלום", "שָׁלוֹם"),
    ],
)
def test_another_right_way_to_write_a_word_is_known(taught, word, written):
    lexicon = taught(word)
    assert lexicon.correct(written, threshold=0) == written
    assert lexicon.check(written, strict=True) == []
    assert lexicon.suggest(written).status == "known"


def test_a_ligature_is_its_letters(taught):
    assert taught("the ﬁle of the office").check("the file of the oﬃce", strict=True) == []


def test_an_underline_opens_no_code(taught):
    assert taught("garden").correct("Garden\n~~~~~~\ngardn") == "Garden\n~~~~~~\ngarden"


@pytest.mark.parametrize("word", ["qu'il", "l'école", "L’école", "jusqu'à", "lorsqu'il"])
def test_an_elision_before_a_known_word_is_known(taught, word):
    lexicon = taught("il, école, à, jusque, lorsque")
    assert lexicon.check(word, strict=True) == []
    assert lexicon.correct("l'écolle") == "l'école"


def test_either_apostrophe_is_known(taught):
    assert taught("we didn't go").check("we didn’t go", strict=True) == []
    assert taught("we didn’t go").correct("we didn’t go, didn't we") == "we didn’t go, didn't we"


def test_an_accent_is_a_cheap_edit(taught):
    assert taught(école=5, cole=50).correct("ecole") == "école"


def test_a_banned_word_is_corrected_until_it_is_unmarked(taught):
    lexicon = taught(because=500, becuase=1)
    assert lexicon.correct("becuase") == "becuase"
    lexicon.ban("becuase")
    assert lexicon.correct("becuase") == "because"
    assert [each.word for each in lexicon.suggest("becuasee").suggestions] == ["because"]
    lexicon.unmark("becuase")
    assert lexicon.correct("becuase") == "becuase"


def test_an_added_word_stays_and_is_suggested(taught):
    lexicon = taught(radio=900)
    assert lexicon.correct("redis", threshold=0) == "radio"
    lexicon.add("redis")
    assert lexicon.correct("redis rediss", threshold=0) == "redis redis"


def test_a_word_below_the_minimum_count_is_no_word(taught):
    lexicon = taught(because=500, becuase=1, redis=1)
    lexicon.add("redis")
    lexicon.configure(min_count=2)
    assert lexicon.correct("becuase rediss") == "because redis"


def test_the_threshold_decides_a_close_call(taught):
    lexicon = taught(bat=5, hat=5)
    assert lexicon.correct("zat") == "zat"
    assert lexicon.correct("zat", threshold=0.1) in ("bat", "hat")
    with pytest.raises(SettingError, match="`threshold`"):
        lexicon.correct("zat", threshold=float("nan"))


def test_neighbours_choose(taught):
    lexicon = taught("the cricket bat flew.\n a woollen hat fits.\n" * 20)
    assert lexicon.correct("cricket zat, woollen zat") == "cricket bat, woollen hat"
    assert lexicon.correct("zat flew, zat fits") == "bat flew, hat fits"
    assert lexicon.correct("cricket, zat") == "cricket, zat"
    assert lexicon.correct("cricket zat", context=False) == "cricket zat"


def test_in_a_query_capitals_protect_nothing(taught):
    lexicon = taught("red garden hose")
    assert lexicon.correct("red Gardn HOZE") == "red Gardn HOZE"
    assert lexicon.correct("red Gardn HOZE", query=True) == "red Garden HOSE"


def test_a_query_keeps_its_wildcards_and_inner_capitals(taught):
    assert taught("garden mcdonald").correct("gardn* McDonlad", query=True) == "gardn* McDonald"


def test_changes_carry_offsets_into_each_text(taught):
    texts = ["😀 gardn, gardn", "garden", "😀 gardn, gardn"]
    first, second, third = taught("garden").corrections(texts)
    assert [(c.start, c.end, c.original, c.replacement) for c in first.changes] == [
        (2, 7, "gardn", "garden"),
        (9, 14, "gardn", "garden"),
    ]
    assert (second.changes, third) == ([], first)


def test_the_english_list(english):
    fine = "favorite favourite neighbor neighbour runtime asyncio naïve untrusted"
    assert english.correct(fine) == fine
    assert english.correct("speling teh recieve thequick") == "spelling the receive the quick"
    assert english.suggest("korrectud").suggestions[0].word == "corrected"
    assert english.load_english() == 0


def test_a_small_corpus_outweighs_the_english_list(english):
    assert english.suggest("redus").suggestions[0].word != "redis"
    english.ingest(corpus := ["We cache it in redis."] * 20)
    try:
        assert english.correct("redus and redis, teh end") == "redis and redis, the end"
    finally:
        english.forget(corpus)


KNOWN = ["the", "garden", "didn't", "didn’t", "école", "straße", "привет", "δρόμος", "हिन्दी"]


def test_text_of_known_words_comes_back_as_it_was(taught):
    lexicon = taught(" ".join(KNOWN))
    styles = [str, str.upper, str.title, lambda word: unicodedata.normalize("NFD", word)]
    words = st.builds(lambda w, style: style(w), st.sampled_from(KNOWN), st.sampled_from(styles))
    gaps = st.text(' \t\r\n\xa0.,;:!?-—()[]"“”*_/`<>#7%😀', min_size=1, max_size=4)

    @given(st.lists(st.tuples(words, gaps)), st.booleans())
    def comes_back(pieces, query):
        text = "".join(word + gap for word, gap in pieces)
        assert lexicon.correct(text, threshold=0, query=query) == text

    comes_back()
