"""The tables of lexicons."""

import sqlalchemy as sa

from nbstore.storage.schema import Key, key, model_table, required


def _counter(name: str, *more: sa.Column[int]) -> sa.Table:
    return model_table(name, key("key", Key), required("count", sa.BigInteger), *more)


words = model_table(
    "nb_words",
    key("word", Key),
    required("count", sa.BigInteger),  # in the user's own text
    required("listed", sa.BigInteger),  # in the English list, whose counts have another scale
    required("added", sa.BigInteger),
    required("banned", sa.BigInteger),
    required("accepted", sa.BigInteger),  # how often it stands in the user's plain lists of words
    required("capitalised", sa.BigInteger),  # and how often with a capital
)

# Two words with a space between them.
pairs = _counter("nb_word_pairs", required("listed", sa.BigInteger))

# The English list's rare words, which are spared but never suggested. A name keeps its capital.
rare = _counter("nb_word_rare")

# Model numbers, such as `r85wh1`.
codes = _counter("nb_word_codes")

# `l[l>]i` counts an l left out between l and i, and `l[l]i` the chances to leave it out.
edits = _counter("nb_word_edits")

# The rest follows from the tables above.

# How often each run of up to four characters occurs in the different words, as `^word$`.
letters = _counter("nb_word_letters")

# Each section's sum, and the number of different words.
totals = _counter("nb_word_totals")

# A key's words share one row, with spaces between them: a third as many rows to write, and a
# tenth as many to read, as with a row for each.
index = model_table("nb_word_index", key("key", Key), required("words", sa.Text))
