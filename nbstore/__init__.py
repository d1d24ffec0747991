"""Naive Bayes classification and spelling correction whose counts live in a database."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nbstore.errors import Error

if TYPE_CHECKING:
    from nbstore.classification.results import Explanation, Prediction, Term, TopFeature
    from nbstore.classifier import Classifier
    from nbstore.ingestion.batches import Pace
    from nbstore.ingestion.feed import Forgotten, Ingested
    from nbstore.measuring.evaluation import ClassScores, Coverage, Evaluation, Mistake
    from nbstore.measuring.review import Finding, Review
    from nbstore.measuring.tuning import Tuning
    from nbstore.plugin import hookimpl
    from nbstore.reading import Columns, Example, ReadOptions
    from nbstore.spelling.documents import ProseFiles
    from nbstore.spelling.lexicon import Lexicon
    from nbstore.spelling.results import (
        Accuracy,
        Change,
        Correction,
        Misspelling,
        Suggestion,
        Suggestions,
    )
    from nbstore.storage.database import Compacted
    from nbstore.storage.targets import Target
    from nbstore.store import Store
    from nbstore.tables import Table

__all__ = [
    "Accuracy",
    "Change",
    "ClassScores",
    "Classifier",
    "Columns",
    "Compacted",
    "Correction",
    "Coverage",
    "Error",
    "Evaluation",
    "Example",
    "Explanation",
    "Finding",
    "Forgotten",
    "Ingested",
    "Lexicon",
    "Misspelling",
    "Mistake",
    "Pace",
    "Prediction",
    "ProseFiles",
    "ReadOptions",
    "Review",
    "Store",
    "Suggestion",
    "Suggestions",
    "Table",
    "Term",
    "TopFeature",
    "Tuning",
    "connect",
    "hookimpl",
]

# Loaded on first use, so that each command imports only what it needs.
_HOMES = {
    "classifier": ["Classifier"],
    "measuring.evaluation": ["ClassScores", "Coverage", "Evaluation", "Mistake"],
    "classification.results": ["Explanation", "Prediction", "Term", "TopFeature"],
    "measuring.review": ["Finding", "Review"],
    "measuring.tuning": ["Tuning"],
    "ingestion.batches": ["Pace"],
    "ingestion.feed": ["Forgotten", "Ingested"],
    "plugin": ["hookimpl"],
    "reading": ["Columns", "Example", "ReadOptions"],
    "spelling.documents": ["ProseFiles"],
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


def connect(target: Target = "nbstore.db", *, timeout: float | None = None) -> Store:
    """Open a database. Nothing is created until something is ingested.

    Args:
        target: A SQLite path, a URL, `":memory:"` for a scratch database, or a SQLAlchemy engine.
            Given a SQLAlchemy connection or session, nbstore works inside your transactions.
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


def __dir__() -> list[str]:
    return __all__
