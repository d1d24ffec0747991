"""Which words of a text are prose. `bxo` stands where none is, and `gardn` where one is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore.spelling.prose import Prose
from nbstore.spelling.words import BREAK, fold


def words(text):
    return [token.text for token in Prose(text).tokens()]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        "box ab12 - 7 % https://example.org/bxo bxo@example.org bxo_id",
        "www.example.org/a,bxo /usr/bxo ./bxo C:\\bxo bxo.txt .bxo --bxo $bxo {bxo} #bxo bxo=1",
        "bxo() bxoBox BxoBox 2bxo &bxo; <a bxo> [box](bxo) [box][bxo]",
        "a `bxo` box ``a ` bxo``\n```\nbxo\n\nbxo\n```\n- ~~~ bxo\n\nbxo\n  ~~~",
        "a [bxo] [box][bxo]\n\n[bxo]: https://example.org",
        "a box\n\n    a bxo\n    bxo = 1\n",
        "<code>bxo</code> <script>\nbxo\n</script> {{ bxo }} {% bxo %} %(bxo)s",
        "---\nbox: bxo\n---\na box",
        "+++\nbox = bxo\n+++\na box",
        "a box::\n\n  bxo\n\n  bxo\n",
        ".. bxo:: a\n.. code-block:: bxo\n\n   bxo\n\n   bxo",
        ">>> bxo\nbxo",
        "$$\nbxo\n$$ $a + bxo + a$ [[bxo]]",
        "From: bxo <bxo@example.org>",
        "_bxo a __bxo a bxo_id a_bxo_ _bxo_id_ __bxo__.py __bxo__() a.__bxo__ /a/_bxo_/a ~bxo",
        "_bxo\n\nbxo_ _bxo\n- bxo_ `a _a` bxo_ __BXOXX__",
        ".. attribute:: bxo\n   :bxo: bxo\n\n   gardn",
        ".. py:function:: f(a, bxo)\n.. |a| image:: bxo\n.. _bxo bxo:\n\ngardn",
        ".. note:: gardn\n   gardn\n\n.. versionadded:: 3.1\n   gardn",
        ":param bxo: gardn\n:type bxo: bxo\n:rtype: bxo",
        "``bxo`` gardn::\n\n  bxo\n\n  bxo\n\ngardn",
        "API\n~~~\n\ngardn\n\nTitle\n`````\n\ngardn",
        "like this:\n~~~\nbxo\n~~~\ngardn",
        "\ufeff---\nbxo: bxo\n---\ngardn\n```\nbxo\n```\ngardn",
        "[source,bxo]\n----\nbxo\n\nbxo\n----\ngardn",
        "gardn:\n\n    pip install bxo\n\ngardn\n  $ bxo bxo",
        "- item\n\n    A gardn with `a_b = 1`, as at https://example.org/a_b?c=d:\n\ngardn",
        "f(bxo, bxo) and (gardn), https://example.org. gardn",
        "\x1b[1;32mgardn gardn.\x1b[0m gardn\0",
        'gardn bxo [sic] gardn "bxo," [*sic*] bxo[Sic!] bxo\n(sic) bxo \\[sic\\], gardn (sick)',
        "gardn\nbxo <!-- nbstore: ignore --> bxo\ngardn\nbxo `a` # codespell:ignore\ngardn",
        "<!-- codespell:ignore-next-line -->\nbxo\ngardn",
        "``` nbstore: ignore\nbxo\n```\ngardn, which nbstore: ignores",
        "<td>gardn</td><td>gardn<br>gardn</td>",
        "gardn&nbsp;gardn &ldquo;gardn&rdquo; :bxo_bxo: gardn",
        "😀gardn ❤️gardn ☀️gardn 👩🏽‍💻gardn 1️⃣gardn 🇫🇷gardn gardn✔gardn®",
    ],
)
def test_code_and_markup_are_passed_over(text, line_end):
    found = words(text.replace("\n", line_end))
    assert "bxo" not in map(str.lower, found)
    assert found.count("gardn") == text.count("gardn")


@pytest.mark.parametrize(
    "word",
    [
        "fu&shy;ture",
        "docu&shy;ment&shy;ation",
        "docu\xadment",
        "caf&eacute;",
        "doesn&#39;t",
        "librar(ies)",
        "(re)writ",
        "[un]believ",
        "**un**believ**able**",
        "<b>un</b>believ<wbr>able",
        "[believ](a)able",
        "`await`ed",
        'na\\"ive',
        'Schr\\"odinger',
        'Schr{\\"o}dinger',
        "cr\\`eme",
        "caf\\'e",
        "docu-\n  ment",
        "*n*\\ th",
        "``n``\\ th",
    ],
)
def test_no_piece_of_a_word_is_a_word(word):
    assert words(f"a {word} b") == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "_{0}_ __{0}__ ___{0}___ ~~{0}~~ **_{0}_** '_{0}_'",
        "_{0} a\n{0}_, __{0} _{0}_ {0}.__",
        "_{0},_ _({0})_ _[{0}](a)_ _gardn_id",
        "_gardn a _{0}_",
    ],
)
def test_emphasis_is_prose(text):
    assert words(text.format("gardn")).count("gardn") == text.count("{0}")


def test_pythons_special_names_are_not_strong_words():
    text = "__init__, __repr__, __getitem__, __iadd__, __aenter__, __tablename__, __gardn__"
    assert words(text) == ["gardn"]


def test_neighbours_have_only_white_space_between_them():
    text = "One two\nthree, four `x` five-six\n\nseven"
    assert [(each.word, each.after, each.hyphenated) for each in Prose(text).tokens()] == [
        ("one", "two", False),
        ("two", "three", False),
        ("three", None, False),
        ("four", None, False),
        ("five", None, True),
        ("six", None, True),
        ("seven", None, False),
    ]


SCRAPS = [
    *[
        "gardn",
        "École",
        "isn’t",
        "да",
        "😀",
        "\ufeff",
        "\udc80",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        "    ",
    ],
    *["[sic]", "nbstore: ignore"],
    *["```", "~~", ".. ", "::", ">>> ", "<b>", "<p>", "](", "]:", "&shy;", "://", "---", "{{"],
    *" `_*$()[]\\\"'-.,:7",
]


@given(st.lists(st.sampled_from(SCRAPS), max_size=60).map("".join))
def test_tokens_agree_with_the_text_and_the_stream(text):
    prose = Prose(text)
    found = list(prose.tokens())
    assert len(prose.plain) == len(text)
    assert [each.word for each in found] == [word for word in prose.stream if word != BREAK]
    assert all(text[each.start : each.end] == each.text for each in found)
    assert all(fold(each.text) == prose.stream[each.index] for each in found)
