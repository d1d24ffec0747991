"""The row of a model: its settings, its revision and its write lock."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from nbstore.storage import sql
from nbstore.storage.schema import MODEL, metadata, models
from nbstore.storage.transaction import Transaction, Unchanged

Settings = dict[str, Any]

_FIELDS = ("id", "revision", "settings")
_KIND, _NAME = (sa.bindparam(name, type_=sa.Text) for name in ("its_kind", "its_name"))
_DRAWN = sa.bindparam("new_revision", type_=sa.BigInteger)
_is_named = (models.c.kind == _KIND) & (models.c.name == _NAME)


_REVISION = sa.select(models.c.revision).where(_is_named)
_FIND = sa.select(*models.c[_FIELDS]).where(_is_named)
_NAMES = sa.select(models.c.kind, models.c.name).order_by(models.c.kind, models.c.name)
_RENEW = sa.update(models).where(_is_named).values(revision=_DRAWN).returning(*models.c[_FIELDS])
_NEW = sa.insert(models).values(kind=_KIND, name=_NAME, revision=0, settings="{}")
_CREATE = sql.upsert(_NEW, {})
_SAVE_SETTINGS = sa.update(models).where(models.c.id == MODEL).values(settings=sa.bindparam("new"))


@dataclass(frozen=True)
class ModelRow:
    id: int
    name: str
    revision: int
    """Changes with every write. It is random, so one that was rolled back is never seen again."""
    settings: Settings


@dataclass
class ModelQueries:
    """Runs statements with one model's id as their `MODEL`."""

    _tx: Transaction
    _model_id: int

    def _rows(self, statement: sa.Executable, /, **parameters: Any) -> list[Any]:
        return self._tx.rows(statement, model=self._model_id, **parameters)

    def _stream(self, statement: sa.Executable, /, **parameters: Any) -> Iterator[Any]:
        return self._tx.stream(statement, model=self._model_id, **parameters)

    def _look_up(self, statement: sa.Executable, keys: Iterable[Any], **more: Any) -> list[Any]:
        """Gives the statement the different keys as its `keys`, for `sql.each`."""
        asked = dict.fromkeys(keys, 0)
        return self._rows(statement, keys=sql.to_json(asked), **more) if asked else []


def revision(tx: Transaction, kind: str, name: str) -> int | None:
    found = tx.steady_model(f"{kind} {name}", (_REVISION, _naming(kind, name)))
    return found[0][0] if found else None


def still_at(revision: int, kind: str, name: str) -> Unchanged:
    return Unchanged((_REVISION, _naming(kind, name)), [(revision,)])


def find(tx: Transaction, kind: str, name: str) -> ModelRow | None:
    return _row(name, tx.steady_model(f"{kind} {name}", (_FIND, _naming(kind, name))))


def names(tx: Transaction) -> list[tuple[str, str]]:
    """Every model's kind and name."""
    return tx.rows(_NAMES)


def lock(tx: Transaction, kind: str, name: str, *, create: bool) -> ModelRow | None:
    """Wait for the model's other writers, and give it a new revision."""
    parameters = _naming(kind, name) | {"new_revision": int.from_bytes(os.urandom(7))}
    found = tx.lock(f"{kind} {name}", _RENEW, **parameters)
    if create and not found:  # to insert first would use up an id on every write
        tx.rows(_CREATE, **parameters)
        found = tx.rows(_RENEW, **parameters)
    return _row(name, found)


def save_settings(tx: Transaction, model: ModelRow, settings: Settings) -> ModelRow:
    if settings != model.settings:
        tx.rows(_SAVE_SETTINGS, model=model.id, new=json.dumps(settings, ensure_ascii=False))
    return replace(model, settings=settings)


def drop(tx: Transaction, model: ModelRow) -> None:
    for table in metadata.tables.values():
        owner = table.c.id if table is models else table.c.model_id
        tx.connection.execute(sa.delete(table).where(owner == model.id))


def _naming(kind: str, name: str) -> dict[str, Any]:
    return {"its_kind": kind, "its_name": name}


def _row(name: str, found: list[Any]) -> ModelRow | None:
    rows = (ModelRow(its_id, name, now, json.loads(settings)) for its_id, now, settings in found)
    return next(rows, None)
