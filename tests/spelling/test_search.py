"""A search box, with only a catalogue to go by."""

import random
import re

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


SIZES = """phone 128gb black, memory card 64gb, water bottle 500ml, monitor 144hz, camera lens 35mm,
laptop rtx3060, iphone13 case, iphone stand, stick 512mb, screen r85wh1"""


def test_a_size_or_model_that_is_not_stocked_stays(taught):
    queries = ["phone 512gb", "bottle 750ml", "lens 135mm", "laptop rtx4060", "iphone14 case"]
    answers = taught(SIZES).corrections([*queries, "phne 512gb r85hw1"], query=True)
    assert [each.text for each in answers] == [*queries, "phone 512gb r85wh1"]


def test_no_slip_makes_one_number_into_another(taught):
    generator, queries = random.Random(0), []
    for term in generator.choices(re.findall(r"\w+ \w*\d\w*", SIZES), k=300):
        cut, sign = generator.randrange(len(term)), generator.choice(["", " ", *"0123456789abgm"])
        queries.append(term[:cut] + sign + term[cut + generator.randrange(2) :])
    answers = taught(SIZES).corrections(queries, query=True, threshold=0)
    assert sum(bool(each.changes) for each in answers) > 30
    for query, answer in zip(queries, answers, strict=True):
        assert re.findall(r"\d+", answer.text) == re.findall(r"\d+", query)
