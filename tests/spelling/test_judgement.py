"""What the speller leaves alone, and how the rest of a text bears on each word."""

import math
import random
import re
from pathlib import Path

import pytest
from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from nbstore.spelling import english as english_list
from nbstore.spelling.carelessness import weigh
from nbstore.spelling.doubts import Doubt, Kind, Reading
from nbstore.spelling.ranking import Ranking
from nbstore.storage.lexicon_sql import LISTED

CAREFUL = "The server reads its settings from a file, and then waits for a request. " * 300
CARELESS = "I realy beleive that my freind will recieve it tomorow, becuase he is comming. "


# How careless a text is


def test_a_word_is_changed_in_a_careless_text_and_left_in_a_careful_one(english):
    line = "It runs a kstatus for each job."
    assert english.correct(CARELESS + line).endswith("a status for each job.")
    assert english.correct(CAREFUL + line) == CAREFUL + line
    assert english.correct(f"{CAREFUL}We recieve it.") == f"{CAREFUL}We receive it."


def test_check_judges_a_document_by_the_others_too(english):
    line = "It runs a kstatus for each job."
    assert [each.word for each in english.check_many([line, CARELESS])[0]] == ["kstatus"]
    assert english.check_many([line, CAREFUL])[0] == []


def test_correct_answers_the_same_in_any_batch(english, shared_store):
    texts = [CAREFUL, CARELESS, "a kstatus", "El archivo no existe.", "colour behavor", "behavor"]
    alone = [shared_store.lexicon(english.name).corrections(text)[0] for text in texts]
    generator = random.Random(0)
    for _ in range(5):
        order = generator.choices(range(len(texts)), k=6)
        assert english.corrections([texts[n] for n in order]) == [alone[n] for n in order]


@pytest.mark.parametrize(
    ("is_english", "odds"), [(True, (10 + 50 * 0.025) / 1050 / 0.003), (False, 1)]
)
def test_the_odds_follow_the_rate_of_slips_among_the_other_words(is_english, odds):
    """Ten of 1,000 others are sure slips. Without the English list, that counts for nothing."""
    rankings = [Ranking("a", {"b": 0.0}, -math.inf)] * 10 + [Ranking("c", {"b": 0.0}, 0.0)]
    doubts = [Doubt(0, 1, "a", ranking, Kind.UNKNOWN, 0) for ranking in rankings]
    [reading] = weigh([Reading(doubts, 1001)], together=False, is_english=is_english)
    assert reading.doubts[-1].ranking.probability_wrong() == pytest.approx(odds / (1 + odds))


def test_a_careless_writers_slip_is_mended_however_often_it_recurs(english):
    assert english.correct(f"{CARELESS}It runs a kstatus for each job. " * 6).count("a status") == 6


# Right text


@pytest.mark.parametrize(
    "text",
    [
        "Avoid prn, con or nul.",
        "Keep the flags in struct members.",
        "The rm tool deletes things.",
        "Write it in am or pm form.",
        "Each worker gets a cgroup of its own.",
        "Read the netrc parser, with kqueue, pthreads, mtime and sizeof.",
        "Libraries vendored into the tree stay.",
        "Note: Traefik does the routing.",
        "Look the record up by that id.",
        "We compared them, then chose one.",
        "By the time its __del__ method ran, it was gone.",
        "The veri fi cation step is done.",
        "The sign was in Hawaiʻi.",
        "It is a kind of been-there feeling, of course.",
        "Die neueste Version läuft lokal.",
        'The French call it a "mariage de raison".',
        "El archivo no existe, y es posible que el comando sea diferente.",
        "Il comando non esiste, ed è possibile che la versione sia diversa.",
        "Het probleem is dat de applicatie niet meer reageert.",
    ],
)
def test_technical_and_foreign_sentences_stay(english, text):
    assert (english.correct(text), english.check(text)) == (text, [])


def test_english_beside_a_foreign_sentence_is_still_mended(english):
    text = "We {} the file. Es posible que el comando sea diferente. It is in the {} now."
    expected = text.format("receive", "directory")
    assert english.correct(text.format("recieve", "directroy")) == expected


@pytest.mark.parametrize(
    "text", ["Run ls, rm, cp or mv to {} it", "Привет, как дела? I {} it.", "{} zxqvb"]
)
def test_jargon_or_another_alphabet_does_not_make_a_sentence_foreign(english, text):
    assert english.correct(text.format("chnage")) == text.format("change")


def test_a_strict_check_lists_foreign_words_without_a_correction(english):
    found = english.check("Es posible que el comando sea diferente.", strict=True)
    assert [(each.word, each.probable, each.replacement) for each in found] == [
        (word, False, None) for word in ("posible", "comando", "diferente")
    ]


@pytest.mark.parametrize("gap", [" ", "\n\n"])
def test_a_list_of_misspellings_is_no_foreign_language(english, gap):
    typed = "speling freind definately seperate occured untill becuase tomorow".replace(" ", gap)
    meant = "spelling friend definitely separate occurred until because tomorrow".replace(" ", gap)
    assert english.correct(typed) == meant


# The English list


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("develope", "develop"),
        ("persue", "pursue"),
        ("succes", "success"),
        ("stoping", "stopping"),
        ("quizes", "quizzes"),
        ("It could of been", "It could have been"),
        ("The color of virutalization and behavour", "The color of virtualization and behavior"),
        ("The colour of virutalization and behavor", "The colour of virtualisation and behaviour"),
        ("The color of behaviour", "The color of behaviour"),
    ],
)
def test_known_misspellings_are_mended_in_the_texts_own_spelling(english, typed, meant):
    assert english.correct(typed) == meant


def test_a_banned_spelling_is_not_written_whatever_the_text(english):
    english.ban("behavior")
    try:
        assert english.correct("The color of behavour") == "The color of behaviour"
    finally:
        english.unmark("behavior")


def test_both_spellings_of_each_twin_are_listed():
    twins = (Path(english_list._FOLDER) / "twins.tsv").read_text("utf-8").split()
    assert len(twins) > 2_000
    assert english_list.read(LISTED).keys() >= {*twins, *english_list.offensive_words()}


@pytest.mark.parametrize("query", [False, True])
def test_no_offensive_word_is_written_that_was_not_typed(english, query):
    offensive, generator = english_list.offensive_words(), random.Random(0)
    texts = ["my pen is red", "fuking", "prn", "a bitc's", "thebastrd"]
    for word in generator.sample(sorted(offensive), 40):
        cut = generator.randrange(1, len(word))
        texts += [word[:cut] + word[cut - 1 :], f"{word[:cut]} {word[cut:]}", f"the{word}"]
    for correction in english.corrections(texts, threshold=0, query=query):
        for change in correction.changes:
            assert offensive.isdisjoint(re.findall("[a-z]+", change.replacement)), change
    offered = {each.word for answer in english.suggest_many(texts) for each in answer.suggestions}
    assert len(offered) > 100
    assert offered & offensive <= set(texts)


def test_an_offensive_word_stays_as_typed_and_is_offered_once_the_user_has_it(english):
    assert english.correct("a damn shame, dammn it") == "a damn shame, dammn it"
    english.add("damn")
    try:
        assert english.correct("dammn it") == "damn it"
    finally:
        english.unmark("damn")


# Other languages


def test_a_plain_french_list_restores_accents_and_spares_what_it_lacks(shared_store, tmp_path):
    """On the words of Debian's list that are like these: all of it takes many seconds."""
    typed = ["tres", "etait", "deja", "meme", "incrémentielle", "préinstallé"]
    words = Path("/usr/share/dict/french").read_text("utf-8").split()
    near = {
        found
        for word in typed
        for found, _, _ in extract(word, words, scorer=OSA.distance, score_cutoff=3, limit=600)
    }
    near.update(word for word in words if "ment" in word[:-2] or "ielle" in word)
    (path := tmp_path / "french.txt").write_text("\n".join([*near, *words[::100]]), "utf-8")
    (lexicon := shared_store.lexicon("french")).ingest_files(path, word_list=True)
    corrected = [each.text for each in lexicon.corrections(typed)]
    assert corrected == ["très", "était", "déjà", "même", "incrémentielle", "préinstallé"]


def test_a_turkish_word_that_was_counted_with_a_capital_is_known_without(taught):
    lexicon = taught("Işık geldi. Irmak akıyor.\n" * 30)
    assert lexicon.correct("ışık geldi, ırmak akıyr") == "ışık geldi, ırmak akıyor"
