from hypothesis import given
from hypothesis import strategies as st

from nbstore_plugins.extractors import Chars, split_words, split_words_and_marks, word_bigrams


def test_words():
    text = "Don't PANIC: हिन्दी, naïve 猫が3匹"
    assert split_words(text) == ["don", "t", "panic", "हिन्दी", "naïve", "猫", "が", "3", "匹"]


def test_bigrams():
    assert word_bigrams("Free prizes!") == {
        *("free", "prizes", "!", "free…", "priz…"),
        *("<s> free", "free prizes", "prizes !", "! </s>", "<s> free prizes"),
        *("<s> _ prizes", "free _ !", "prizes _ </s>"),
    }


def test_curly_quotes_are_quotes():
    for extract in (word_bigrams, Chars().extract):
        assert extract("It’s “free”, ‘really’") == extract("It's \"free\", 'really'")


def test_chars():
    assert Chars().extract("Ab") == {" a", "ab", "b ", " ab", "ab ", " ab "}


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_gives_the_same_tokens(text):
    for split in (split_words, split_words_and_marks):
        assert [*split(text), "é"] == split(f"{text} é")
