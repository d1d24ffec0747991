"""Consistent views of one model, with a cache that no other process's write can outdate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from nbstore.counting.writer import existing_model
from nbstore.storage import models
from nbstore.storage.database import Database
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction

State = TypeVar("State")


class Snapshots(Generic[State]):
    def __init__(
        self,
        database: Database,
        kind: str,
        name: str,
        read_state: Callable[[Transaction, ModelRow], State],
    ) -> None:
        self._database = database
        self._key = kind, name
        self._read_state = read_state
        self._cached: tuple[int, State] | None = None

    @contextmanager
    def open(self) -> Iterator[tuple[Transaction, State]]:
        """The model as the latest commit left it."""
        with self._database.read() as tx:
            cached = self._cached
            if not cached or cached[0] != models.revision(tx, *self._key):
                model = existing_model(tx, *self._key)
                cached = self._cached = model.revision, self._read_state(tx, model)
            yield tx, cached[1]
