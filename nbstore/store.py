"""A database of classifiers and lexicons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TextIO, Unpack

from nbstore.errors import NotFoundError
from nbstore.storage import models
from nbstore.storage.database import Compacted, Database
from nbstore.storage.targets import Target

if TYPE_CHECKING:
    from nbstore.classification.settings import ModelSettings
    from nbstore.classifier import Classifier
    from nbstore.ingestion.writer import CountStore
    from nbstore.spelling.lexicon import Lexicon


class Store:
    """A database of classifiers and lexicons, as `nbstore.connect` gives it.

    It creates nothing until something is ingested, and may be shared by threads and forks.

    Args:
        target: A SQLite path, a URL, `":memory:"` for a scratch database, or a SQLAlchemy engine.
            Given a SQLAlchemy connection or session, or Django's connection, it works inside your
            transactions.
        timeout: The most seconds to wait for a lock before raising BusyError; by default 600.

    >>> with Store(":memory:", timeout=5) as store:
    ...     store.classifier("inbox").ingest([("win a prize", "spam")]).added
    1
    """

    def __init__(self, target: Target = "nbstore.db", *, timeout: float | None = None) -> None:
        self._database = Database(target, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, unless they are an application's."""
        self._database.close()

    def classifier(self, name: str = "default", **settings: Unpack[ModelSettings]) -> Classifier:
        """A classifier, which need not exist yet. Keep it, as it caches its totals between writes.

        The settings override the stored ones in its queries, and are stored when it ingests.

        Args:
            name: Tells it from the database's other classifiers.
            method, smoothing, alpha, prior_alpha, temperature, numbers, threshold:
                As in `Classifier.classify`.
            extractor: What to count in a text. The first ingestion fixes it.
            pairs: Also count pairs of attributes. The first ingestion fixes it.
            tags: A record has a list of labels, of any length. The first ingestion fixes it.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     store.classifier("inbox", method="multinomial").ingest([("win", "spam")]).added
        1
        """
        from nbstore.classification.settings import ClassifierOptions
        from nbstore.classifier import Classifier

        given: dict[str, Any] = {**settings}
        has_tags = bool(given.pop("tags", False))
        return Classifier(self._database, name, ClassifierOptions(**given), has_tags)

    def lexicon(
        self,
        name: str = "default",
        *,
        candidates: str | Sequence[str] | None = None,
        error_model: str | None = None,
        min_count: int | None = None,
        threshold: float | None = None,
    ) -> Lexicon:
        """A lexicon, which need not exist yet. Keep it, as it caches its totals between writes.

        The settings override the stored ones in its queries, and are stored when it ingests.

        Args:
            name: Tells it from the database's other lexicons.
            candidates, error_model, min_count, threshold: As in `Lexicon.configure`.

        >>> with Store(":memory:") as store:
        ...     lexicon = store.lexicon("post")
        ...     _ = lexicon.ingest("the parcel and the letter")
        ...     lexicon.correct("the parcl")
        'the parcel'
        """
        from nbstore.spelling.lexicon import Lexicon
        from nbstore.spelling.settings import LexiconOptions

        options = LexiconOptions(candidates, error_model, min_count, threshold)
        return Lexicon(self._database, name, options)

    def models(self) -> list[Classifier | Lexicon]:
        """Every model: the classifiers, then the lexicons, each by name.

        >>> with Store(":memory:") as store:
        ...     _ = store.classifier("inbox").ingest([("win a prize", "spam")])
        ...     [model.name for model in store.models()]
        ['inbox']
        """
        with self._database.read() as tx:
            names = models.names(tx)
        return [self._model(kind, name) for kind, name in names]

    def ping(self) -> None:
        """Raise StorageError unless the database answers. It may still be empty.

        >>> with Store(":memory:") as store:
        ...     store.ping()
        """
        with suppress(NotFoundError), self._database.read() as tx:
            models.names(tx)

    def upgrade(self) -> bool:
        """Create the schema or bring it up to date, and say whether that changed anything.

        >>> with Store(":memory:") as store:
        ...     store.upgrade(), store.upgrade()
        (True, False)
        """
        return self._database.upgrade()

    def compact(self) -> Compacted:
        """Give back the space of what was forgotten, and say how many bytes there were and are.

        Writers wait until it is done. On PostgreSQL, so do readers.

        >>> with Store(":memory:") as store:
        ...     model = store.classifier()
        ...     _ = model.ingest((f"text {number}", "a") for number in range(1000))
        ...     model.drop()
        ...     size = store.compact()
        >>> size.after < size.before
        True
        """
        return self._database.compact()

    def dump(
        self,
        out: TextIO,
        *,
        classifier: str | None = None,
        lexicon: str | None = None,
        counts_only: bool = False,
    ) -> None:
        """Write the models named, or all of them, as they are at one instant.

        Args:
            out: An open text file.
            classifier, lexicon: The name of one to write.
            counts_only: Leave out the settings, ledger and receipts, so that equal counts give
                equal text.

        >>> import sys
        >>> with Store(":memory:") as store:
        ...     _ = store.classifier(extractor="words").ingest([("red red", "a")])
        ...     store.dump(sys.stdout, counts_only=True)
        {"nbstore_dump":...
        ["features","text","a","red",2]
        {"sha256":"..."}
        """
        from nbstore.ingestion.backup import write_dump

        write_dump(self._database, out, self._kinds(), _named(classifier, lexicon), counts_only)

    def load(
        self, text: Iterable[str], *, classifier: str | None = None, lexicon: str | None = None
    ) -> list[Classifier | Lexicon]:
        """Add the models of a dump, all of them or none, and give them.

        Args:
            text: The dump, such as an open file.
            classifier, lexicon: A new name for the dump's only model of that kind, or the name of
                one to pick from several.

        >>> import io
        >>> with Store(":memory:") as store:
        ...     _ = store.classifier().ingest([("win a prize", "spam")])
        ...     store.dump(backup := io.StringIO())
        ...     [copy] = store.load(io.StringIO(backup.getvalue()), classifier="copy")
        ...     copy.classify("prize").probabilities
        {'spam': 1.0}
        """
        from nbstore.ingestion.backup import load_dump

        loaded = load_dump(self._database, text, self._kinds(), _named(classifier, lexicon))
        return [self._model(kind, name) for kind, name in loaded]

    def _model(self, kind: str, name: str) -> Classifier | Lexicon:
        return self.classifier(name) if kind == "classifier" else self.lexicon(name)

    def _kinds(self) -> dict[str, CountStore]:
        return {"classifier": self.classifier().counts, "lexicon": self.lexicon().counts}


def _named(classifier: str | None, lexicon: str | None) -> dict[str, str]:
    given = {"classifier": classifier, "lexicon": lexicon}
    return {kind: name for kind, name in given.items() if name is not None}
