"""Create the tables and views."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "nb_models",
        sa.Column("id", sa.Integer, primary_key=True),
        required("kind", Key),
        required("name", Key),
        required("revision", sa.BigInteger),
        required("settings", sa.Text),
        sa.UniqueConstraint("kind", "name", name="nb_models_name"),
    )
    create_ledger()
    create_classifiers()
    create_lexicons()


def create_ledger() -> None:
    create(
        "nb_files",
        key("id"),
        required("path", Key),
        required("current", sa.Boolean),
        required("inode", Key),
        required("head", Key),
        required("options", sa.Text),
    )
    create(
        "nb_batches",
        key("file_id"),
        key("records", sa.BigInteger),
        required("size", sa.BigInteger),
        required("digest", sa.Text),
        required("ended", sa.Boolean),
        sa.Column("unfinished", sa.Text),
        sa.Column("receipt_id", sa.Integer),
    )
    create("nb_receipts", key("id"), required("tally", sa.LargeBinary), large_rows=True)
    create(
        "nb_records",
        key("id", Key),
        required("label", Key),
        required("source_label", Key),
        required("digest", sa.Text),
        required("origin", Key),
        required("tally", sa.LargeBinary),
        large_rows=True,
    )
    create(
        "nb_suspensions",
        key("origin", Key),
        key("id", Key),
        required("source_label", Key),
        required("label", Key),
    )
    create("nb_loads", key("digest", Key))
    for column in ("path", "inode", "head"):
        op.create_index(f"nb_files_{column}", "nb_files", ["model_id", column])
    op.create_index("nb_batches_receipt", "nb_batches", ["model_id", "receipt_id"])
    op.create_index("nb_records_origin", "nb_records", ["model_id", "origin"])


def create_classifiers() -> None:
    create("nb_classifiers", required("records", sa.BigInteger))
    create("nb_classes", key("id"), required("label", Key), required("records", sa.BigInteger))
    create(
        "nb_attributes",
        key("id"),
        required("name", Key),
        required("records", sa.BigInteger),
        required("features", sa.BigInteger),
        required("mean", sa.Double),
        required("variance", sa.Double),
    )
    create(
        "nb_totals",
        key("attribute_id"),
        key("class_id"),
        required("records", sa.BigInteger),
        required("total", sa.BigInteger),
        required("features", sa.BigInteger),
    )
    create(
        "nb_counts",
        key("attribute_id"),
        key("feature", Key),
        key("class_id"),
        sa.Column("count", sa.BigInteger),
    )
    create(
        "nb_numbers",
        key("attribute_id"),
        key("class_id"),
        required("count", sa.BigInteger),
        required("sum", sa.Text),
        required("squares", sa.Text),
        required("mean", sa.Double),
        required("variance", sa.Double),
    )
    op.execute(
        """CREATE VIEW nb_class_counts AS
           SELECT m.name AS model, c.label, c.records
           FROM nb_classes c JOIN nb_models m ON m.id = c.model_id"""
    )
    named = """JOIN nb_models m ON m.id = n.model_id
               JOIN nb_attributes a ON a.model_id = n.model_id AND a.id = n.attribute_id
               JOIN nb_classes c ON c.model_id = n.model_id AND c.id = n.class_id"""
    op.execute(
        f"""CREATE VIEW nb_feature_counts AS
            SELECT m.name AS model, a.name AS attribute, n.feature, c.label, n.count
            FROM nb_counts n {named}"""
    )
    op.execute(
        f"""CREATE VIEW nb_number_stats AS
            SELECT m.name AS model, a.name AS attribute, c.label, n.count, n.mean, n.variance
            FROM nb_numbers n {named}"""
    )


def create_lexicons() -> None:
    sources = ("count", "listed", "added", "banned")
    create("nb_words", key("word", Key), *(required(name, sa.BigInteger) for name in sources))
    for table in ("nb_word_pairs", "nb_word_edits", "nb_word_letters", "nb_word_totals"):
        create(table, key("key", Key), required("count", sa.BigInteger))
    create("nb_word_index", key("key", Key), required("words", sa.Text))
    op.execute(
        """CREATE VIEW nb_word_counts AS
           SELECT m.name AS lexicon, w.word, w.count, w.listed, w.added, w.banned
           FROM nb_words w JOIN nb_models m ON m.id = w.model_id"""
    )


def create(name: str, *columns: sa.Column[Any], large_rows: bool = False) -> None:
    """Create a table whose key starts with the model. SQLite keeps small rows in key order."""
    op.create_table(name, key("model_id"), *columns, sqlite_with_rowid=large_rows)
    if op.get_bind().dialect.name == "postgresql" and not large_rows:
        # Room in each page lets a count change without touching the index.
        op.execute(f"ALTER TABLE {name} SET (fillfactor = 70)")


def key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)
