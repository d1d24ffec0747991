"""The row of a model: its settings, its revision and its write lock."""

import json
import os
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from nbstore.storage.schema import metadata, models
from nbstore.storage.transaction import Transaction

Settings = dict[str, Any]


@dataclass(frozen=True)
class ModelRow:
    id: int
    name: str
    revision: int
    """Changes with every write. It is random, so even a dropped model's is never seen again."""
    settings: Settings


def revision(tx: Transaction, kind: str, name: str) -> int | None:
    found = tx.rows(
        "SELECT revision FROM nb_models WHERE kind = :kind AND name = :name", kind=kind, name=name
    )
    return found[0][0] if found else None


def find(tx: Transaction, kind: str, name: str) -> ModelRow | None:
    found = tx.rows(
        "SELECT id, revision, settings FROM nb_models WHERE kind = :kind AND name = :name",
        kind=kind,
        name=name,
    )
    return _row(name, found)


def names(tx: Transaction) -> list[tuple[str, str]]:
    """Every model's kind and name."""
    return tx.rows("SELECT kind, name FROM nb_models ORDER BY kind, name")


def lock(tx: Transaction, kind: str, name: str, *, create: bool) -> ModelRow | None:
    """Wait for the model's other writers, and give it a new revision."""
    parameters = {"kind": kind, "name": name, "revision": int.from_bytes(os.urandom(7))}
    found = tx.rows(
        """UPDATE nb_models SET revision = :revision WHERE kind = :kind AND name = :name
           RETURNING id, revision, settings""",
        **parameters,
    )
    if create and not found:  # the upsert alone would use up an id on every write
        found = tx.rows(
            """INSERT INTO nb_models (kind, name, revision, settings)
               VALUES (:kind, :name, :revision, '{}')
               ON CONFLICT (kind, name) DO UPDATE SET revision = :revision
               RETURNING id, revision, settings""",
            **parameters,
        )
    return _row(name, found)


def save_settings(tx: Transaction, model: ModelRow, settings: Settings) -> ModelRow:
    if settings != model.settings:
        text = json.dumps(settings, ensure_ascii=False)
        tx.execute(sa.update(models).where(models.c.id == model.id).values(settings=text))
    return replace(model, settings=settings)


def drop(tx: Transaction, model: ModelRow) -> None:
    for table in metadata.tables.values():
        owner = table.c.id if table is models else table.c.model_id
        tx.execute(sa.delete(table).where(owner == model.id))


def _row(name: str, found: list[Any]) -> ModelRow | None:
    if not found:
        return None
    [(model_id, current, settings)] = found
    return ModelRow(model_id, name, current, json.loads(settings))
