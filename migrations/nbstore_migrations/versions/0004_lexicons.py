"""Give lexicons rare words, listed pairs, plain lists, model numbers and runs of letters."""

from collections import Counter

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    columns = ("nb_words", "accepted"), ("nb_words", "capitalised"), ("nb_word_pairs", "listed")
    for table, column in columns:
        op.add_column(table, sa.Column(column, sa.BigInteger, nullable=False, server_default="0"))
    for table in ("nb_word_rare", "nb_word_codes"):
        op.create_table(
            table,
            sa.Column("model_id", sa.Integer, primary_key=True, autoincrement=False),
            sa.Column("key", Key, primary_key=True),
            sa.Column("count", sa.BigInteger, nullable=False),
            sqlite_with_rowid=False,
        )
        if op.get_bind().dialect.name == "postgresql":
            op.execute(f"ALTER TABLE {table} SET (fillfactor = 70)")
    count_runs_of_letters()


def count_runs_of_letters() -> None:
    """The table held single letters. It now holds runs of up to four, with the words' ends."""
    connection = op.get_bind()
    runs: Counter[tuple[int, str]] = Counter()
    for model, word in connection.execute(sa.text("SELECT model_id, word FROM nb_words")):
        padded = f"^{word}$"
        runs.update(
            (model, padded[start : start + length])
            for length in (1, 2, 3, 4)
            for start in range(len(padded) - length + 1)
        )
    op.execute("DELETE FROM nb_word_letters")
    if runs:
        connection.execute(
            sa.text("INSERT INTO nb_word_letters VALUES (:model, :run, :count)"),
            [{"model": model, "run": run, "count": n} for (model, run), n in sorted(runs.items())],
        )
