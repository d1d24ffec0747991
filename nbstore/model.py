"""What classifiers and lexicons have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Generic, TypeVar

from nbstore.ingestion.writer import CountStore, Writer, existing_model
from nbstore.storage import models
from nbstore.storage.database import Database
from nbstore.storage.models import ModelRow, Settings
from nbstore.storage.transaction import ChangedError, Purpose, Transaction
from nbstore.text import clean_name

State = TypeVar("State")
Answer = TypeVar("Answer")

_QUICK_ATTEMPTS = 3


class Model(ABC, Generic[State]):
    """A named model in a database. Making one reads and writes nothing."""

    counts: ClassVar[CountStore]
    _options: Any = None
    """Those of the caller's settings on which the state depends."""

    def __init__(self, database: Database, name: str) -> None:
        self.name = clean_name(name, f"{self.counts.kind}'s name")
        self.kind = self.counts.kind
        """`classifier` or `lexicon`."""
        self._database = database
        self._kept: dict[str, tuple[int, State]] = {}

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The model's settings and sizes, as plain data."""

    def files(self) -> list[dict[str, Any]]:
        """The ledger: each file, folder or table that was ingested, and how many of its records.

        >>> import nbstore, pathlib
        >>> _ = pathlib.Path("mail.csv").write_text("text,label\\nwin a prize,spam\\n")
        >>> with nbstore.connect(":memory:") as store:
        ...     _ = store.classifier().ingest_files("mail.csv")
        ...     store.classifier().files()
        [{'path': '...mail.csv', 'records': 1}]
        """
        return self._writer().sources()

    def verify(self) -> list[str]:
        """Recompute every total and index, and describe each difference.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     _ = store.classifier().ingest([("win a prize", "spam")])
        ...     store.classifier().verify()
        []
        """
        with self._database.read() as tx:
            return list(self.counts.verify(tx, self._find(tx)))

    def drop(self) -> None:
        """Delete the model, with its settings and ledger.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     _ = store.classifier().ingest([("win a prize", "spam")])
        ...     store.classifier().drop()
        ...     store.models()
        []
        """
        self._writer().drop()

    @abstractmethod
    def _read_state(self, tx: Transaction, model: ModelRow) -> State:
        """What queries may keep until the model's next write. It must not grow with the counts."""

    def _query(self, work: Callable[[Transaction, State], Answer]) -> Answer:
        """As `_snapshot`, in fewer round trips. If a write comes between, `work` runs again."""
        if self._database.is_remote and (cached := self._kept_for("the latest").get("state")):
            revision, state = cached
            unchanged = models.still_at(revision, self.counts.kind, self.name)
            with suppress(ChangedError):
                return self._database.ask(unchanged, lambda tx: work(tx, state))
        for _ in range(_QUICK_ATTEMPTS):
            with suppress(ChangedError), self._snapshot("query") as (tx, state):
                return work(tx, state)
        with self._snapshot() as (tx, state):
            return work(tx, state)

    @contextmanager
    def _snapshot(self, purpose: Purpose = "read") -> Iterator[tuple[Transaction, State]]:
        """The model as the latest commit left it, whichever process made that commit."""
        try:
            with self._database.transaction(purpose) as tx:
                kept = self._kept_for(tx.tenant)
                cached = kept.get("state")
                if not cached or cached[0] != models.revision(tx, self.kind, self.name):
                    model = self._find(tx)
                    cached = model.revision, self._read_state(tx, model)
                kept["state"] = self._kept_for("the latest")["state"] = cached
                yield tx, cached[1]
        except ChangedError:
            self._kept.clear()
            raise

    def _kept_for(self, tenant: object) -> dict[str, tuple[int, State]]:
        """Whichever tenant it came from, a state is used only at its own, random, revision."""
        return self._database.kept(self._kept, tenant, self.kind, self.name, self._options)

    def _find(self, tx: Transaction) -> ModelRow:
        return existing_model(tx, self.counts.kind, self.name)

    def _writer(self, merge_settings: Callable[[Settings], Settings] | None = None) -> Writer:
        return Writer(self._database, self.counts, self.name, merge_settings)
