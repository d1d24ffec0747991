"""A locked model, and the changes that can be made to it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, Self

from nbstore.errors import NotFoundError
from nbstore.storage import models
from nbstore.storage.database import Database
from nbstore.storage.ledger import Ledger
from nbstore.storage.models import ModelRow, Settings
from nbstore.storage.record_receipts import RecordReceipts
from nbstore.storage.transaction import Transaction
from nbstore.tally import Entry, Tally
from nbstore.text import clean_name


class CountStore(Protocol):
    """How one kind of model keeps its counts."""

    kind: str

    def apply(self, tx: Transaction, model: ModelRow, tally: Tally) -> list[str] | None:
        """Add signed counts. Rows that reach zero go; going below it is a BelowZeroError."""

    def scan(self, tx: Transaction, model: ModelRow) -> Iterator[Entry]:
        """Every count, in an order that does not depend on the database or on history."""

    def verify(self, tx: Transaction, model: ModelRow) -> Iterator[str]:
        """Recompute every total and index, and describe each difference."""

    def essential_settings(self, tx: Transaction, model: ModelRow) -> Settings:
        """Those without which the counts mean nothing: all that a dump of counts holds."""

    def merge_settings(self, tx: Transaction, model: ModelRow, loaded: Settings) -> Settings:
        """The settings after a dump is added, or an error if the two cannot be merged."""


class Change:
    """One write transaction on one model."""

    def __init__(self, tx: Transaction, model: ModelRow, counts: CountStore) -> None:
        self.tx = tx
        self.model = model
        self.ledger = Ledger(tx, model.id)
        self.receipts = RecordReceipts(tx, model.id)
        self._counts = counts

    @classmethod
    def lock(cls, tx: Transaction, counts: CountStore, name: str, *, create: bool) -> Self:
        if model := models.lock(tx, counts.kind, name, create=create):
            return cls(tx, model, counts)
        raise _unknown_model(tx, counts.kind, name)

    def apply(self, tally: Tally) -> None:
        if tally:
            self._counts.apply(self.tx, self.model, tally)

    def save_settings(self, settings: Settings) -> None:
        self.model = models.save_settings(self.tx, self.model, settings)

    def label(self, given: str) -> str:
        """The class that a label from outside stands for, now that some have been renamed."""
        aliases: dict[str, str] = self.model.settings.get("aliases", {})
        return aliases.get(given, given)

    def renamed(self, tally: Tally) -> Tally:
        """The same object unless one of its labels is an alias."""
        if all(self.label(group.label) == group.label for group in tally):
            return tally
        return tally.relabelled(self.label)


@dataclass(frozen=True)
class Writer:
    database: Database
    counts: CountStore
    name: str

    merge_settings: Callable[[Settings], Settings] | None = None
    """Given the stored settings under the lock, gives those to store. Without it, the model
    has to exist already."""

    def stored_settings(self) -> Settings:
        """Empty for a model that is yet to be made."""
        try:
            with self.database.read() as tx:
                return existing_model(tx, self.counts.kind, self.name).settings
        except NotFoundError:
            return {}

    @contextmanager
    def open(self) -> Iterator[Change]:
        if not self.merge_settings:
            with self.database.read():  # raises, so that a mistyped database is not created
                pass
        with self.database.write() as tx:
            change = Change.lock(tx, self.counts, self.name, create=self.merge_settings is not None)
            if self.merge_settings:
                change.save_settings(self.merge_settings(change.model.settings))
            yield change


def existing_model(tx: Transaction, kind: str, name: str) -> ModelRow:
    if model := models.find(tx, kind, clean_name(name, f"{kind}'s name")):
        return model
    raise _unknown_model(tx, kind, name)


def _unknown_model(tx: Transaction, kind: str, name: str) -> NotFoundError:
    option, learn = {
        "classifier": ("--model", "`nbstore ingest`"),
        "lexicon": ("--lexicon", "`nbstore words english` or `nbstore words ingest`"),
    }[kind]
    others = ", ".join(repr(other) for its_kind, other in models.names(tx) if its_kind == kind)
    choose = f", or choose from {others} with {option}" if others else ""
    return NotFoundError(f"There is no {kind} named {name!r}; make it with {learn}{choose}.")
