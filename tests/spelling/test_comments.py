"""Which words of a source file are prose. `bxo` stands where none is, and `gardn` where one is."""

import ast
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore import Document
from nbstore.spelling.markup import filled
from nbstore.spelling.prose import Prose

SOURCES = {
    "t.c": """\
#include <bxo.h>
#define bxo bxo // gardn
/* A gardn
 * in a gardn, as in `bxo`.
 *
 * @param bxo A gardn.
 *
 *     bxo = 1
 */
int bxo(void) { puts("a /* bxo */ a"); goto bxo; } //gardn
#if 0
  unsigned bxo
#endif
// goto bxo;
// a = bxo + 1
// bxo bxo, nbstore: ignore
bxo bxo; /* gardn */ bxo; /* a bxo [sic] gardn*/
""",
    "a.py": '''\
#!/usr/bin/env bxo
# -*- coding: bxo -*-
"""Gardn gardn."""
# /// script
# dependencies = [
#   "bxo",
# ]
# ///
import bxo  # type: ignore[bxo]
# from bxo import bxo, a as bxo
# for bxo in a:
# pylint: disable=a, bxo
class A:
    def f(self, bxo="a # bxo"):
        r"""A gardn.

        The gardn of `f(a)`, and
        *gardn* --bxo.

        >>> bxo + 1
        bxo

        Args:
            bxo (int): A gardn.
        """
        a = """bxo"""
        a = \\
            """bxo"""
        return f(
            """bxo bxo""",  # a gardn
        )
''',
    "a.go": """\
//go:generate bxo bxo
// +build bxo

// A gardn.
package bxo

/* typedef bxo */
import "C"

//export bxo
func f() {
    a := `// bxo`
    // Output:
    // a bxo
}
""",
    "a.rs": """\
//! A gardn.
mod bxo {
    /// A gardn:
    /// ```
    /// let bxo
    /// ```
    /// and a gardn.
    fn bxo() {}
}
""",
    "a.js": "/* global bxo */\n// eslint-disable-line bxo\n/** @param {a} bxo gardn */\nlet bxo",
    "a.yaml": "#######\n# A gardn\n#######\nbxo: a bxo # gardn\n# bxo: 1\nb: |\n  # bxo\n",
    "a.sql": "-- A gardn\nselect /*+ bxo */ bxo from a where b = '-- bxo'",
    "a.hs": "{-# INLINE bxo #-}\n-- | A gardn\nbxo = 1\n{- A gardn -}",
    "A.java": "/** A gardn {@code a bxo a}. */ class bxo {}",
    "a.xml": "<a>bxo</a><!-- A gardn -->",
    "Makefile": "# A gardn\nall: bxo\n",
    "CMakeLists.txt": "# A gardn\nset (a bxo)\n",
    "deploy": "#!/usr/bin/env bash\n# A gardn\necho bxo\ncat <<A\n# bxo\nA\n",
    "run": "#!/bin/unheard\nsay bxo\n",
    "marked.py": '\ufeff"""A gardn."""\nbxo = 1 # gardn',
    "README": "A gardn; `bxo`",
    "a.html": "<p>A gardn</p><script>bxo</script>",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SOURCES)
def test_only_the_prose_of_comments_and_docstrings_is_read(name, line_end):
    text = SOURCES[name].replace("\n", line_end)
    found = [text[each.start : each.end].lower() for each in Prose(Document(text, name)).tokens()]
    assert "bxo" not in found
    assert found.count("gardn") == text.lower().count("gardn")


def test_a_sentence_goes_on_over_lines_of_comment_but_not_over_code():
    text = "  # one\n  # two\na = 1  # three\n\n# four\n#\n# five"
    assert [each.after for each in Prose(Document(text, "a.py")).tokens()] == ["two", *[None] * 4]


SCRAPS = ["gardn", "é😀", "\ufeff", "\r\n", "/*", "*/", "//", '"""', "<!--", *"\r\n\n  \t#*\\\"'(;"]


@given(st.lists(st.sampled_from(SCRAPS), max_size=40).map("".join), st.sampled_from([*SOURCES]))
def test_every_word_keeps_its_place(text, name):
    prose = Prose(Document(text, name))
    assert len(prose.plain) == len(text)
    assert all(text[each.start : each.end] == each.text for each in prose.tokens())


def test_fix_mends_a_comment_and_leaves_the_code(cli, tmp_path):
    cli("words", "ingest", "-", stdin="go to the time when we receive it\n" * 2)
    source = (
        'int f(void) {{\n  /* when we {} it */\n  a = req->atime; puts("tme"); goto fail;\n}}\n'
    )
    (path := tmp_path / "t.c").write_text(source.format("recieve"))
    assert cli("correct", "--input", "t.c").out == source.format("receive")
    assert cli("check", "t.c", "--fix").out == "t.c:2:14: recieve -> receive (fixed)\n"
    assert path.read_text() == source.format("receive")


@pytest.mark.parametrize("module", ["argparse", "dataclasses", "doctest", "textwrap", "zipimport"])
def test_pythons_own_parser_finds_no_code_among_the_words(module):
    text = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text()
    words = [each for each in Prose(Document(text, "a.py")).tokens() if each.text.isascii()]
    assert len(words) > 500
    changed = filled(text, [(each.start, each.end) for each in words], "x")
    assert code_of(changed) == code_of(text)


def code_of(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None  # a docstring
    return ast.dump(tree)
