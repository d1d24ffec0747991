"""What the modules that declare tables share, and the table of models."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that sorts by code point on both databases."""

MODEL = sa.bindparam("model", type_=sa.Integer)
"""The id of the model that a statement is about."""

models = sa.Table(
    "nb_models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("kind", Key, nullable=False),
    sa.Column("name", Key, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("settings", sa.Text, nullable=False),
    sa.UniqueConstraint("kind", "name", name="nb_models_name"),
)


def model_table(name: str, *columns: Any) -> sa.Table:
    """A table whose key starts with the model."""
    model_id = sa.Column("model_id", sa.Integer, primary_key=True, autoincrement=False)
    return sa.Table(name, metadata, model_id, *columns)


def key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def rows_of(table: sa.Table, *conditions: Any) -> sa.Select[*tuple[Any, ...]]:
    """Select one model's rows, without the model's id."""
    return sa.select(*table.c[1:]).where(table.c.model_id == MODEL, *conditions)
