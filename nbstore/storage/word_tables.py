"""The tables of lexicons."""

import sqlalchemy as sa

from nbstore.storage.schema import Key, key, model_table, required

words = model_table(
    "nb_words",
    key("word", Key),
    required("count", sa.BigInteger),  # in the user's own text
    required("listed", sa.BigInteger),  # in the shipped list, whose counts have another scale
    required("added", sa.BigInteger),
    required("banned", sa.BigInteger),
)

# Two words with a space between them.
pairs = model_table("nb_word_pairs", key("key", Key), required("count", sa.BigInteger))

# `l[l>]i` counts an l left out between l and i, and `l[l]i` the chances to leave it out.
edits = model_table("nb_word_edits", key("key", Key), required("count", sa.BigInteger))

# The rest follows from the tables above.

# How often each character occurs in the different words.
letters = model_table("nb_word_letters", key("key", Key), required("count", sa.BigInteger))

# Each section's sum, and the number of different words.
totals = model_table("nb_word_totals", key("key", Key), required("count", sa.BigInteger))

# A key's words share one row, with spaces between them: a third as many rows to write, and a
# tenth as many to read, as with a row for each.
index = model_table("nb_word_index", key("key", Key), required("words", sa.Text))
