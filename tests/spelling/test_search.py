"""A search box, with only a catalogue to go by."""

import pytest

CATALOGUE = """usb adapter
black ink cartridge
elite screens r85wh1-wide
head phones, headphones, wireless headphones
"""


@pytest.fixture(scope="module")
def shop(shared_store):
    (lexicon := shared_store.lexicon("shop")).ingest(CATALOGUE)
    yield lexicon
    lexicon.drop()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ad apter", "adapter"),
        ("inkcartrige", "ink cartridge"),
        ("r85hw1", "r85wh1"),
        ("blaciknk", "black ink"),
        ("blackinkcartridge", "black ink cartridge"),
        ("cartr igde", "cartridge"),
        ("R85HW1-wide", "R85WH1-wide"),
        ('+"ad apter", blak inkcartrige', '+"adapter", black ink cartridge'),
    ],
)
def test_joins_splits_and_corrects_together(shop, typed, meant):
    assert shop.correct(typed, query=True) == meant


@pytest.mark.parametrize(
    "text",
    [
        "wicker ottoman",
        "r85wh1 1080 zx9900",
        "head phones",
        "r-85wh1 r85-wh1",
        "adaptr* title:adaptr a@adaptr.org",
        "",
    ],
)
def test_other_queries_stay(shop, text):
    assert shop.correct(text, query=True) == text


def test_model_numbers_are_no_words_of_prose(shop):
    assert shop.correct("r85hw1 rwh", threshold=0) == "r85hw1 rwh"
