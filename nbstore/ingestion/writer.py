"""Opens a model for writing. Every query imports this, so the ledger is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, cast

from nbstore import tags
from nbstore.errors import NotFoundError
from nbstore.storage import models
from nbstore.storage.database import Database
from nbstore.storage.models import ModelRow, Settings
from nbstore.storage.transaction import Transaction
from nbstore.tally import KEYS_OF_A_PIECE, Entry, Tally
from nbstore.text import clean_name
from nbstore.wording import phrase

if TYPE_CHECKING:
    from nbstore.records import Record
    from nbstore.storage.ledger import Ledger
    from nbstore.storage.versions import Versions

KEYS_AT_ONCE = 4_000_000


class ConcurrentIngest(Exception):
    """The source, or what the ledger says of it, changed after the two were compared."""


class Classes(NamedTuple):
    """The labels that a model had before a write, and has after it."""

    before: Collection[str]
    after: Collection[str]


class CountStore(Protocol):
    """How one kind of model keeps its counts."""

    kind: str

    def apply(self, tx: Transaction, model: ModelRow, tally: Tally) -> Classes | None:
        """Add signed counts. Rows that reach zero go; going below it is a BelowZeroError."""

    def scan(self, tx: Transaction, model: ModelRow) -> Iterator[Entry]:
        """Every count, in an order that does not depend on the database or on history."""

    def verify(self, tx: Transaction, model: ModelRow) -> Iterator[str]:
        """Recompute every total and index, and describe each difference."""

    def essential_settings(self, tx: Transaction, model: ModelRow) -> Settings:
        """Those without which the counts mean nothing: all that a dump of counts holds."""

    def merge_settings(self, tx: Transaction, model: ModelRow, loaded: Settings) -> Settings:
        """The settings after a dump is added, or an error if the two cannot be merged."""


class OpenModel:
    """A model within one transaction."""

    def __init__(self, tx: Transaction, model: ModelRow, counts: CountStore) -> None:
        self.tx = tx
        self.model = model
        self.counts = counts
        self.classes: Classes | None = None
        """Before the first `apply`, and after the latest."""
        self._gathered, self._memory = Tally(), 0

    @cached_property
    def ledger(self) -> Ledger:
        from nbstore.storage.ledger import Ledger

        return Ledger(self.tx, self.model.id)

    @cached_property
    def versions(self) -> Versions:
        from nbstore.storage.versions import Versions

        return Versions(self.tx, self.model.id)

    @classmethod
    def lock(cls, tx: Transaction, counts: CountStore, name: str, *, create: bool) -> Self:
        if model := models.lock(tx, counts.kind, name, create=create):
            return cls(tx, model, counts)
        raise _unknown_model(tx, counts.kind, name)

    def apply(self, tally: Tally) -> None:
        """Add signed counts now, after any that were gathered."""
        gathered, self._gathered, self._memory = self._gathered, Tally(), 0
        for each in filter(None, (gathered, tally)):
            if classes := self.counts.apply(self.tx, self.model, each):
                self.classes = Classes((self.classes or classes).before, classes.after)

    def gather(self, tally: Tally) -> None:
        """Add signed counts by the next `flush`. A large table takes many in one pass best."""
        more = tally.encode_features() if tally.size >= KEYS_OF_A_PIECE else tally
        copies = 2 if self.tx.is_remote else 1  # a server's driver copies all that it sends
        if copies * (self._memory + (memory := more.memory)) > KEYS_AT_ONCE:
            self.flush()
        self._gathered.add(more)
        self._memory += memory

    def flush(self) -> None:
        self.apply(Tally())

    def count_summaries(self, records: Sequence[Record]) -> Tally:
        """The counts of records as `Feed.summarise` left them. Only classifiers have such."""
        cast(Any, self.counts).counter(self.model.settings)(records, tally := Tally())
        return tally

    def reopen(self, source_ids: Collection[int]) -> None:
        """Have sources read again when they are next ingested, even if they have not changed."""
        for source in self.ledger.sources() if source_ids else ():
            if source.id in source_ids:
                self.ledger.save(source._replace(fingerprint=""))

    def save_settings(self, settings: Settings) -> None:
        self.model = models.save_settings(self.tx, self.model, settings)

    def label(self, given: str) -> str:
        """The class that a label from outside stands for, now that some have been renamed."""
        return tags.renamed(given, self.model.settings.get("aliases", {}))

    def renamed(self, tally: Tally) -> Tally:
        """The same object unless one of its labels is an alias."""
        if all(self.label(group.label) == group.label for group in chain(tally, *tally.pieces)):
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

    opened: OpenModel | None = None
    """A transaction that has begun, and in which all is read and written."""

    @contextmanager
    def reading(self) -> Iterator[OpenModel | None]:
        """A snapshot of the model, or None if it is yet to be made."""
        with ExitStack() as stack:
            if not (model := self.opened):
                with suppress(NotFoundError):
                    model = stack.enter_context(self.existing())
            yield model

    @contextmanager
    def existing(self) -> Iterator[OpenModel]:
        with self.database.read() as tx:
            yield OpenModel(tx, existing_model(tx, self.counts.kind, self.name), self.counts)

    def stored_settings(self) -> Settings:
        """Empty for a model that is yet to be made."""
        with self.reading() as model:
            return model.model.settings if model else {}

    def merged_settings(self) -> Settings:
        """As the next write would store them."""
        return (self.merge_settings or dict)(self.stored_settings())

    def as_stored(self) -> Writer:
        """For a write that leaves the settings as they are."""
        return replace(self, merge_settings=None)

    def sources(self) -> list[dict[str, Any]]:
        """The path or key of each source, and how many records it had when it was last read."""
        with self.existing() as model:
            return [{"path": each.path, "records": each.records} for each in model.ledger.sources()]

    def drop(self) -> None:
        import nbstore.storage.versions  # noqa: F401 (it declares the tables to be emptied)

        with self.open() as model:
            models.drop(model.tx, model.model)

    @contextmanager
    def open(self) -> Iterator[OpenModel]:
        with nullcontext(self.opened) if self.opened else self._locked() as model:
            if self.merge_settings:
                model.save_settings(self.merge_settings(model.model.settings))
            yield model

    @contextmanager
    def _locked(self) -> Iterator[OpenModel]:
        if not self.merge_settings:
            self.database.expect_write()
            with self.database.read():  # raises, so that a mistyped database is not created
                pass
        with self.database.write() as tx:
            model = OpenModel.lock(tx, self.counts, self.name, create=bool(self.merge_settings))
            yield model
            model.flush()


def existing_model(tx: Transaction, kind: str, name: str) -> ModelRow:
    if model := models.find(tx, kind, clean_name(name, f"{kind}'s name")):
        return model
    raise _unknown_model(tx, kind, name)


def _unknown_model(tx: Transaction, kind: str, name: str) -> NotFoundError:
    if kind == "classifier":
        option = phrase(cli=" with --model", python="")
        learn = phrase(cli="`nbstore ingest`", python="`ingest`", http="POST /ingest")
    else:
        option = phrase(cli=" with --lexicon", python="")
        learn = phrase(
            cli="`nbstore words english` or `nbstore words ingest`",
            python="`load_english` or `ingest`",
            http="POST /words/english",
        )
    others = ", ".join(repr(other) for its_kind, other in models.names(tx) if its_kind == kind)
    choose = f", or choose from {others}{option}" if others else ""
    return NotFoundError(f"There is no {kind} named {name!r}; make it with {learn}{choose}.")
