"""The public plugin interface: all that a plugin needs to import."""

from nbstore.plugin.classification import Counts, Extractor, Smoother
from nbstore.plugin.commands import Command
from nbstore.plugin.hooks import hookimpl
from nbstore.plugin.methods import Method, TextCounts
from nbstore.plugin.readers import Reader
from nbstore.plugin.spelling import CandidateGenerator, ErrorModel, Vocabulary

__all__ = [
    "CandidateGenerator",
    "Command",
    "Counts",
    "ErrorModel",
    "Extractor",
    "Method",
    "Reader",
    "Smoother",
    "TextCounts",
    "Vocabulary",
    "hookimpl",
]
