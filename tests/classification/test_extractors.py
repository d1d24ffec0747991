import re
import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from nbstore.classification.explaining import feature_spans
from nbstore.plugin import Extractor, drop_invisibles
from nbstore_plugins.extractors import (
    Bigrams,
    Chars,
    Phrases,
    Words,
    WordSet,
    split_words,
    split_words_and_marks,
)

# Pieces whose length changes when they are cleaned or folded, among ordinary ones.
PIECES = [
    *("free", "Prizes", "a", "7", "_", "!", "’", "猫", "😀", "ΟΔΟΣ", "İz", "e\u0301", "\u0344"),
    *("\u1112\u1161\u11ab", "\u0958", "\u200b", "\xad", "\u0301", " ", " ", "\r\n", "\x1c", "\0"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
quickly = settings(max_examples=60, derandomize=True, deadline=None)


def found(extractor, text):
    spans = feature_spans(extractor, text)
    return {feature: [text[start:end] for start, end in spans[feature]] for feature in spans}


def test_words():
    text = "Don't PANIC: हिन्दी, naïve 猫が3匹"
    assert split_words(text) == ["don", "t", "panic", "हिन्दी", "naïve", "猫", "が", "3", "匹"]


@pytest.mark.parametrize("extractor", [Bigrams(), Phrases()])
def test_words_marks_stems_and_pairs(extractor):
    assert extractor.extract("Free prizes!") == {
        *("free", "prizes", "!", "free…", "priz…"),
        *("<s> free", "free prizes", "prizes !", "! </s>", "<s> free prizes"),
        *("<s> _ prizes", "free _ !", "prizes _ </s>"),
    }
    assert extractor.extract("Hi") == {"hi", "<s> hi", "hi </s>", "<s> hi </s>"}
    assert extractor.extract(" ") == set()


@pytest.mark.parametrize("count", [31, 32, 33, 64, 65, 400])
@pytest.mark.parametrize("filler", ["", "x", "xxx", "x" * 20, "é"])
def test_phrases_keeps_every_word_but_only_the_opening_pairs_and_stems(count, filler):
    words = [f"{number:04}{filler}" for number in range(count - 1)] + ["?"]
    text = " ".join(words)
    padded = ["<s>", *words, "</s>"] if count <= 32 else ["<s>", *words[:32]]
    assert Phrases().extract(text.upper()) == {
        *words,
        *(f"{word[:4]}…" for word in words[:64] if word != "?"),
        *(f"{padded[at]} {padded[at + 1]}" for at in range(len(padded) - 1)),
        *(f"{padded[at]} _ {padded[at + 2]}" for at in range(16)),
        f"<s> {words[0]} {words[1]}",
    }
    assert feature_spans(Phrases(), text).keys() == Phrases().extract(text)
    assert f"{words[-2]} ?" in Bigrams().extract(text)


def test_phrases_ignores_invisible_characters_and_bigrams_is_as_it_was():
    hidden = "fr\u200bee pr\u2062ize cl\xadaim cafe\u200d\u0301"
    assert Phrases().extract(hidden) == Phrases().extract("free prize claim café")
    assert {"fr", "\u200b", "ee"} <= Bigrams().extract(hidden)


def test_the_invisible_characters_are_those_that_unicode_says_to_ignore():
    everything = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x20000), 0xE0041]))
    expected = regex.sub(r"\p{Default_Ignorable_Code_Point}", "", everything)
    assert drop_invisibles(everything) == expected


@pytest.mark.parametrize("extractor", [Phrases(), Bigrams(), Chars()])
def test_curly_quotes_are_quotes(extractor):
    assert extractor.extract("It’s “free”, ‘ok’") == extractor.extract("It's \"free\", 'ok'")


def test_chars():
    assert Chars().extract("Ab") == {" a", "ab", "b ", " ab", "ab ", " ab "}


@quickly
@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcuts_give_the_same_tokens(text):
    assert split_words(text) == re.findall(r"\w+", text.lower())
    assert split_words_and_marks(text) == re.findall(r"\w+|\S", text.lower())
    for split in (split_words, split_words_and_marks):
        assert [*split(text), "é"] == split(f"{text} é")


def test_pairs_and_stems_weigh_half():
    weights = {feature: Phrases().weight(feature) for feature in ("free", "!", "priz…", "a _ b")}
    assert weights == {"free": 1, "!": 1, "priz…": 0.5, "a _ b": 0.5}


def test_punctuation_is_a_feature_without_a_letter_digit_or_emoji():
    marks = set(filter(Phrases().is_punctuation, Phrases().extract("¿ s 7 🎉 ! ?")))
    assert marks == {"¿", "!", "?", "<s> ¿", "! ?", "? </s>", "! _ </s>"}


def test_spans_are_in_the_text_as_it_was_given():
    spans = found(Phrases(), " \r\nİİ Cafe\u0301\r\nFR\u200bEE 😀 free")
    assert spans["i̇i̇"] == ["İİ"]
    assert spans["café"] == spans["café…"] == ["Cafe\u0301"]
    assert spans["free"] == ["FR\u200bEE", "free"]
    assert spans["café free"] == ["Cafe\u0301\r\nFR\u200bEE"]
    assert spans["café _ 😀"] == ["Cafe\u0301", "😀"]
    assert spans["free </s>"] == ["free"]
    assert found(Chars(), "İ  Ab")[" ab "] == ["Ab"]


def test_a_feature_that_is_stored_shortened_has_its_span():
    assert list(feature_spans(Words(), f"- {'x' * 300}").values()) == [[(2, 302)]]


@pytest.mark.parametrize("extractor", [Phrases(), Bigrams(), Words(), WordSet(), Chars()])
@quickly
@given(text=texts)
def test_every_feature_has_a_span_that_spells_it(extractor, text):
    def plain(part):
        part = unicodedata.normalize("NFD", drop_invisibles(part).casefold())
        return {*part.replace("’", "'")}

    cleaned = unicodedata.normalize("NFC", text.replace("\0", " ")).strip()
    spans = found(extractor, text)
    assert spans.keys() == set(extractor.extract(cleaned)) - {"  "}
    for feature, parts in spans.items():
        assert all(parts)
        assert plain(re.sub(r"</?s>| _ |…| ", "", feature)) <= plain(" ".join(parts))


def test_a_plugin_that_only_extracts_has_spans_where_its_features_are_spelt():
    class Mine(Extractor):
        def extract(self, text):
            return ["ab-12", "big deal", "Deal", "strasse", "(shape)"]

    assert found(Mine(), "İ AB-12: ab-12 BIG  Deal, Straße") == {
        "ab-12": ["ab-12"],
        "big deal": ["BIG  Deal"],
        "Deal": ["Deal"],
        "strasse": ["Straße"],
    }
