"""Naive Bayes classification and spelling correction whose counts live in a database."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nbstore.errors import Error

if TYPE_CHECKING:
    from nbstore.classification.classifier import Classifier
    from nbstore.classification.results import Prediction
    from nbstore.ingestion.batches import Pace
    from nbstore.plugin import hookimpl
    from nbstore.reading import Columns, Example, ReadOptions
    from nbstore.spelling.lexicon import Lexicon
    from nbstore.storage.database import Compacted, Target
    from nbstore.store import Store

__all__ = [
    "Classifier",
    "Columns",
    "Compacted",
    "Error",
    "Example",
    "Lexicon",
    "Pace",
    "Prediction",
    "ReadOptions",
    "Store",
    "connect",
    "hookimpl",
]

# Loaded on first use, so that each command imports only what it needs.
_HOMES = {
    "Classifier": "classification.classifier",
    "Columns": "reading",
    "Compacted": "storage.database",
    "Example": "reading",
    "Lexicon": "spelling.lexicon",
    "Pace": "ingestion.batches",
    "Prediction": "classification.results",
    "ReadOptions": "reading",
    "Store": "store",
    "hookimpl": "plugin",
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
    if name not in _HOMES:
        raise AttributeError(f"module 'nbstore' has no attribute {name!r}")
    return getattr(import_module(f"nbstore.{_HOMES[name]}"), name)
