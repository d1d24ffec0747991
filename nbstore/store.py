"""A database of classifiers and lexicons."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, TextIO

from nbstore.errors import NotFoundError
from nbstore.storage import models
from nbstore.storage.database import Database, Target

if TYPE_CHECKING:
    from nbstore.classification.classifier import Classifier
    from nbstore.ingestion.writer import CountStore
    from nbstore.spelling.lexicon import Lexicon


class Store:
    """Safe to share between threads. It creates nothing until something is ingested."""

    def __init__(self, target: Target = "nbstore.db", *, timeout: float | None = None) -> None:
        self._database = Database(target, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, unless they belong to an engine that was passed in."""
        self._database.close()

    def classifier(
        self,
        name: str = "default",
        *,
        method: str | None = None,
        smoothing: str | None = None,
        alpha: float | None = None,
        prior_alpha: float | None = None,
        temperature: float | None = None,
        numbers: Literal["bins", "gaussian"] | None = None,
        threshold: float | None = None,
        extractor: str | None = None,
        pairs: bool | None = None,
    ) -> Classifier:
        """A classifier, which need not exist yet. Keep it, as it caches its totals between writes.

        The settings override the stored ones in its queries, and are stored when it ingests.

        Args:
            name: Tells it from the database's other classifiers.
            method, smoothing, alpha, prior_alpha, temperature, numbers, threshold:
                As in `Classifier.classify`.
            extractor: What to count in a text. The first ingestion fixes it.
            pairs: Also count pairs of attributes. The first ingestion fixes it.

        >>> import nbstore
        >>> with nbstore.connect(":memory:") as store:
        ...     store.classifier("inbox", method="multinomial").ingest([("win", "spam")]).added
        1
        """
        from nbstore.classification.classifier import Classifier
        from nbstore.classification.settings import ClassifierOptions

        options = ClassifierOptions(
            method, smoothing, alpha, prior_alpha, temperature, numbers, threshold, extractor, pairs
        )
        return Classifier(self._database, name, options)

    def lexicon(self, name: str = "default", **options: Any) -> Lexicon:
        from nbstore.spelling.lexicon import Lexicon

        return Lexicon(self._database, name, **options)

    def models(self) -> list[Classifier | Lexicon]:
        """Every model: the classifiers, then the lexicons, each by name."""
        with self._database.read() as tx:
            names = models.names(tx)
        return [self._model(kind, name) for kind, name in names]

    def ping(self) -> None:
        """Raise StorageError unless the database answers. It may still be empty."""
        try:
            with self._database.read() as tx:
                models.names(tx)
        except NotFoundError:
            pass

    def upgrade(self) -> bool:
        """Create the schema or bring it up to date, and say whether that changed anything."""
        return self._database.upgrade()

    def dump(
        self,
        out: TextIO,
        *,
        classifier: str | None = None,
        lexicon: str | None = None,
        counts_only: bool = False,
    ) -> None:
        """Write the models named, or all of them, as they are at one instant."""
        from nbstore.ingestion.dump import write_dump

        write_dump(self._database, out, self._kinds(), _named(classifier, lexicon), counts_only)

    def load(
        self, text: Iterable[str], *, classifier: str | None = None, lexicon: str | None = None
    ) -> list[Classifier | Lexicon]:
        """Add the models of a dump, such as an open file, under their own names or those given."""
        from nbstore.ingestion.load import load_dump

        loaded = load_dump(self._database, text, self._kinds(), _named(classifier, lexicon))
        return [self._model(kind, name) for kind, name in loaded]

    def _model(self, kind: str, name: str) -> Classifier | Lexicon:
        return self.classifier(name) if kind == "classifier" else self.lexicon(name)

    def _kinds(self) -> dict[str, CountStore]:
        return {"classifier": self.classifier().counts, "lexicon": self.lexicon().counts}


def _named(classifier: str | None, lexicon: str | None) -> dict[str, str]:
    given = {"classifier": classifier, "lexicon": lexicon}
    return {kind: name for kind, name in given.items() if name is not None}
