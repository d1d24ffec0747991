"""With the English list, right words are safe and whole sentences are mended."""

import gzip
from collections import Counter
from importlib.resources import files

import pytest

from nbstore.storage.lexicon_sql import LISTED, LISTED_PAIRS, RARE, LexiconQueries
from nbstore.tally import Tally


@pytest.mark.parametrize(
    "text",
    [
        "It natively supports multipart uploads.",
        "an underserved area",
        "not bad per se, en masse",
        "He takes statins; perioperative intubation went well.",
        "the severability clause",
        "contactless haptic deliverables",
        "two ethnicities and counterparties",
        "hematoma, 5 nanometers, virtualization, behaviors",
        ".. attribute:: statedb",
        "The fu&shy;ture of the docu&shy;ment&shy;ation.",
        "Pick the librar(ies); it is **un**believ**able**.",
        'A na\\"ive reading of Schr\\"odinger.',
        "fill in the form",
        "and then we left",
        "Students form their own groups.",
        "as is his wont, the cant of the roof",
        "The dog wagged its tail.",
        "It may be a long way to some one-man shop.",
    ],
)
def test_right_text_is_neither_changed_nor_reported(english, text):
    assert (english.correct(text), english.check(text)) == (text, [])


@pytest.mark.parametrize(
    ("text", "wrong", "right"),
    [
        ("{}", "Thats", "That's"),
        ("{}", "ive", "I've"),
        ("{}", "youre", "you're"),
        ("{}", "dosen't", "doesn't"),
        ("{}", "dosen’t", "doesn’t"),
        ("{}", "freind's", "friend's"),
        ("{}", "alot", "a lot"),
        ("{}", "becau se", "because"),
        ("It is {} the box.", "in side", "inside"),
        ("on {}", "Wendesday", "Wednesday"),
        ("# Getting {} With Installation", "Startted", "Started"),
        ("# Getting Started With {}", "Instalation", "Installation"),
        ("Note: {} today", "Recieved", "Received"),
        ("😀 {} parcel", "Teh", "The"),
        ("❤️{} parcel", "teh", "the"),
        ("Great news! 🎉 {} it.", "Recieved", "Received"),
        ("a letter {} my bank", "form", "from"),
        ("better {} ever", "then", "than"),
        ("I think {} a good idea.", "its", "it's"),
        ("I like it {}.", "aswell", "as well"),
        ("It’s fine, I {} mind.", "dont", "don’t"),
        ("They {} be there.", "wont", "won't"),
    ],
)
def test_errors_are_found_and_mended(english, text, wrong, right):
    assert english.correct(text.format(wrong)) == text.format(right)
    [found] = english.check(text.format(wrong))
    assert (found.word, found.start, found.replacement) == (wrong, text.index("{"), right)


@pytest.mark.parametrize(
    "text",
    [
        "It stays because its neighbour is misspelt.",
        "A label or id that is an option.",
        "It is more probable than its being right.",
        "The drug failed, although its pathogenesis was known.",
    ],
)
def test_a_right_word_is_not_made_a_contraction(english, text):
    assert (english.correct(text), english.check(text)) == (text, [])


def test_a_real_word_needs_its_context_and_obeys_a_teams_list(english):
    text = "a letter form my bank"
    assert english.correct(text, context=False) == text
    assert english.check(text, accept="form") == []


def test_no_words_are_joined_across_a_line_or_a_mark(english):
    for gap in ("\n", "  ", ", ", "-"):
        assert "because" + gap in english.correct(f"becaus{gap}e")


def test_a_strict_check_adds_the_unknown_words_but_not_the_rare(english):
    found = english.check("we recieve zorblax statins\rand teh end", strict=True)
    assert [(each.word, each.probable, each.line) for each in found] == [
        ("recieve", True, 1),
        ("zorblax", False, 1),
        ("teh", True, 2),
    ]


def test_a_rare_word_is_never_suggested(english):
    assert english.suggest("statins").status == "rare"
    offered = [each.word for each in english.suggest("statinns", top=99).suggestions]
    assert "stations" in offered
    assert "statins" not in offered


def test_a_banned_word_is_reported_though_it_is_rare_or_near_no_other(english):
    english.ban(banned := ["statins", "zzyzzxq"])
    try:
        assert [each.word for each in english.check("statins, zzyzzxq")] == banned
    finally:
        english.unmark(banned)


def test_one_sighting_does_not_make_a_near_miss_a_word(english):
    english.ingest(text := "We recieve mail through postfixd.")
    try:
        assert english.correct("we recieve it, we recievee it") == "we receive it, we receive it"
        assert english.suggest("recieve").status == "corrected"
        assert english.check("through postfixd", strict=True) == []
        assert english.suggest("postfixd").status == "known"
    finally:
        english.forget(text)


def test_another_version_of_the_list_is_replaced_exactly(english):
    def stored():
        with english._snapshot() as (tx, state):
            queries = LexiconQueries(tx, state.model_id)
            return state.totals, queries.section(LISTED), queries.runs_of_letters(["^zq", "^cat"])

    shipped = stored()
    lines = gzip.decompress((files("nbstore_corpora") / "english/listed.tsv.gz").read_bytes())
    assert shipped[1] == {w: int(n) for w, n in map(str.split, lines.decode().splitlines())}
    with english._writer().open() as model:
        older = Counter(zqx=5, the=7, catnip=-shipped[1]["catnip"])
        model.apply(
            Tally({LISTED: older, LISTED_PAIRS: Counter({"the zqx": 9}), RARE: Counter(zq=1)})
        )
    assert english.suggest("zqx").status == "known"
    assert (english.load_english(), english.load_english()) == (len(shipped[1]), 0)
    assert stored() == shipped
    assert english.suggest("catnipp").suggestions[0].word == "catnip"
    assert english.suggest("zqx").status == "unknown"
