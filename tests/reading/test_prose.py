"""Running text for a lexicon."""

import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbstore import limits
from nbstore.cli.reading_options import text_of
from nbstore.errors import LimitError
from nbstore.reading import ReadOptions, open_sources, read_prose, records, streams


def pieces(path):
    [source] = open_sources([path], ReadOptions())
    return [(record.values["text"], record.finished) for record in read_prose(source)]


def test_lines_are_prose_whatever_the_extension(write):
    found = pieces(write("in.csv", 'a,"b\r\n\r\ne\u0301\rlast'))
    assert found == [('a,"b', True), ("é", True), ("last", False)]


def test_each_file_of_a_folder_is_read(write):
    write("books/a/1.txt", "one")
    write("books/b/2.txt.gz", gzip.compress(b"two"))
    [folder] = open_sources(["books"], ReadOptions())
    assert [pieces(file.path) for file in folder.each_file()] == [
        [("one", False)],
        [("two", False)],
    ]


@given(
    parts=st.lists(st.tuples(st.text("abकि'", min_size=1, max_size=8), st.sampled_from("  ,，\n"))),
    chunk=st.integers(3, 50),
    kept=st.integers(0, 200),
)
def test_no_word_is_cut_and_cuts_stay_put_as_the_file_grows(write, monkeypatch, parts, chunk, kept):
    monkeypatch.setattr(records, "_PIECE", 12)
    text = "".join(map("".join, parts))
    earlier = [piece for piece in pieces(write("in.txt", text[:kept])) if piece[1]]
    monkeypatch.setattr(streams, "CHUNK", chunk)
    found = pieces(write("in.txt", text))
    assert found[: len(earlier)] == earlier
    assert all(len(piece) <= 13 for piece, _ in found)
    words = [word for piece, _ in found for word in re.findall("[abकि']+", piece)]
    assert words == [word for word, _ in parts]


def test_an_endless_word_is_refused(write):
    assert len(pieces(write("in.txt", "a " + "x" * limits.TOKEN_CHARACTERS + " b"))) == 3
    with pytest.raises(LimitError, match=r"in\.txt, line 2"):
        pieces(write("in.txt", "a\n" + "x" * (limits.TOKEN_CHARACTERS + 1)))


@pytest.mark.parametrize("name", ["in.txt.gz", "-"])
def test_text_keeps_its_line_ends(write, name):
    content = gzip.compress("é\r\nb\r".encode("utf-16"))
    chunks = text_of(write(name, content))
    assert "".join(chunks) == "é\r\nb\r"
