"""Naive Bayes classification and spelling correction whose counts live in a database."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nbstore.errors import Error as Error

if TYPE_CHECKING:
    from nbstore.classification.results import Explanation as Explanation
    from nbstore.classification.results import Prediction as Prediction
    from nbstore.classification.results import Term as Term
    from nbstore.classification.results import TopFeature as TopFeature
    from nbstore.classifier import Classifier as Classifier
    from nbstore.ingestion.batches import Pace as Pace
    from nbstore.ingestion.feed import Forgotten as Forgotten
    from nbstore.ingestion.feed import Ingested as Ingested
    from nbstore.measuring.evaluation import ClassScores as ClassScores
    from nbstore.measuring.evaluation import Coverage as Coverage
    from nbstore.measuring.evaluation import Evaluation as Evaluation
    from nbstore.measuring.evaluation import Mistake as Mistake
    from nbstore.measuring.review import Finding as Finding
    from nbstore.measuring.review import Review as Review
    from nbstore.measuring.tag_evaluation import TagEvaluation as TagEvaluation
    from nbstore.measuring.tuning import Tuning as Tuning
    from nbstore.plugin import hookimpl as hookimpl
    from nbstore.read_options import ReadOptions as ReadOptions
    from nbstore.reading import Columns as Columns
    from nbstore.reading import Example as Example
    from nbstore.spelling.document import Document as Document
    from nbstore.spelling.files import ProseFiles as ProseFiles
    from nbstore.spelling.lexicon import Lexicon as Lexicon
    from nbstore.spelling.results import Accuracy as Accuracy
    from nbstore.spelling.results import Change as Change
    from nbstore.spelling.results import Correction as Correction
    from nbstore.spelling.results import Misspelling as Misspelling
    from nbstore.spelling.results import Suggestion as Suggestion
    from nbstore.spelling.results import Suggestions as Suggestions
    from nbstore.storage.database import Compacted as Compacted
    from nbstore.storage.targets import Target
    from nbstore.store import Store as Store
    from nbstore.tables import Table as Table

# Loaded on first use, so that each command imports only what it needs.
_HOMES = {
    "classifier": ["Classifier"],
    "measuring.evaluation": ["ClassScores", "Coverage", "Evaluation", "Mistake"],
    "classification.results": ["Explanation", "Prediction", "Term", "TopFeature"],
    "measuring.review": ["Finding", "Review"],
    "measuring.tag_evaluation": ["TagEvaluation"],
    "measuring.tuning": ["Tuning"],
    "ingestion.batches": ["Pace"],
    "ingestion.feed": ["Forgotten", "Ingested"],
    "plugin": ["hookimpl"],
    "read_options": ["ReadOptions"],
    "reading": ["Columns", "Example"],
    "spelling.document": ["Document"],
    "spelling.files": ["ProseFiles"],
    "spelling.lexicon": ["Lexicon"],
    "spelling.results": [
        "Accuracy",
        "Change",
        "Correction",
        "Misspelling",
        "Suggestion",
        "Suggestions",
    ],
    "storage.database": ["Compacted"],
    "store": ["Store"],
    "tables": ["Table"],
}

if not TYPE_CHECKING:  # a type checker cannot work this out, and goes by the imports above
    __all__ = ["Error", "connect", *(name for names in _HOMES.values() for name in names)]

    def __dir__() -> list[str]:
        return __all__


def connect(target: Target = "nbstore.db", *, timeout: float | None = None) -> Store:
    """Open a database. Nothing is created until something is ingested.

    Args:
        target: A SQLite path, a URL, `":memory:"` for a scratch database, or a SQLAlchemy engine.
            Given a SQLAlchemy connection or session, also inside `run_sync`, or Django's
            connection, nbstore works inside your transactions.
        timeout: The most seconds to wait for a lock before raising BusyError; by default 600.

    >>> with connect(":memory:") as store:
    ...     inbox = store.classifier()
    ...     _ = inbox.ingest([("win a prize", "spam"), ("lunch at noon?", "ham")])
    ...     inbox.classify("a prize").label
    'spam'
    """
    from nbstore.store import Store

    return Store(target, timeout=timeout)


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"nbstore.{module}"), name)
    raise AttributeError(f"module 'nbstore' has no attribute {name!r}")
