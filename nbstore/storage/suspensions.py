"""Relabellings that a row has ended, and that a later row of the same input may restore."""

from collections.abc import Mapping
from typing import NamedTuple

from nbstore.storage.ledger_tables import suspensions
from nbstore.storage.transaction import Transaction


class Relabelling(NamedTuple):
    source_label: str
    label: str


def read(tx: Transaction, model_id: int, origin: str) -> dict[str, Relabelling]:
    """By record id."""
    rows = tx.rows(
        """SELECT id, source_label, label FROM nb_suspensions
           WHERE model_id = :model AND origin = :origin""",
        model=model_id,
        origin=origin,
    )
    return {record_id: Relabelling(*labels) for record_id, *labels in rows}


def save(tx: Transaction, model_id: int, origin: str, ended: Mapping[str, Relabelling]) -> None:
    tx.upsert(suspensions, [(model_id, origin, key, *labels) for key, labels in ended.items()])


def clear(tx: Transaction, model_id: int, origin: str) -> None:
    tx.rows(
        "DELETE FROM nb_suspensions WHERE model_id = :model AND origin = :origin",
        model=model_id,
        origin=origin,
    )
