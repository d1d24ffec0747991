"""SQLAlchemy's names, imported on first use.

Every process loads the plugins, even one that only prints help or counts words, and importing
SQLAlchemy would triple its start.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlalchemy import ColumnElement, case, func

__all__ = ["ColumnElement", "case", "func"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    import sqlalchemy

    return getattr(sqlalchemy, name)
