"""The public plugin interface: all that a plugin needs to import."""

from typing import TYPE_CHECKING, Any

from nbstore.plugin.classification import Counts, Extractor, Smoother
from nbstore.plugin.commands import Command
from nbstore.plugin.hooks import hookimpl
from nbstore.plugin.methods import Method, TextCounts
from nbstore.plugin.readers import Reader
from nbstore.plugin.registry import installed
from nbstore.plugin.spans import Rewritten
from nbstore.plugin.spelling import CandidateGenerator, Edit, ErrorModel, Scores, Vocabulary
from nbstore.text import clean

if TYPE_CHECKING:
    from nbstore.reading import InputFile

__all__ = [
    "CandidateGenerator",
    "Command",
    "Counts",
    "Edit",
    "ErrorModel",
    "Extractor",
    "InputFile",
    "Method",
    "Reader",
    "Rewritten",
    "Scores",
    "Smoother",
    "TextCounts",
    "Vocabulary",
    "clean",
    "hookimpl",
    "installed",
]


def __getattr__(name: str) -> Any:
    if name != "InputFile":
        raise AttributeError(f"module 'nbstore.plugin' has no attribute {name!r}")
    from nbstore.reading import InputFile  # on first use, as reading imports this package

    return InputFile
