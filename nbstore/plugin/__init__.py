"""The public plugin interface: all that a plugin needs to import."""

from nbstore import limits
from nbstore.errors import InputError, LimitError
from nbstore.plugin.classification import Counts, Extractor, Smoother
from nbstore.plugin.commands import Command
from nbstore.plugin.hooks import hookimpl
from nbstore.plugin.methods import Method, TextCounts
from nbstore.plugin.readers import InputFile, Lines, Listed, Numeral, Reader, Row
from nbstore.plugin.registry import installed
from nbstore.plugin.spans import Rewritten
from nbstore.plugin.spelling import CandidateGenerator, Edit, ErrorModel, Scores, Vocabulary
from nbstore.read_options import read_option
from nbstore.records import Growth
from nbstore.text import clean, digest

__all__ = [
    "CandidateGenerator",
    "Command",
    "Counts",
    "Edit",
    "ErrorModel",
    "Extractor",
    "Growth",
    "InputError",
    "InputFile",
    "LimitError",
    "Lines",
    "Listed",
    "Method",
    "Numeral",
    "Reader",
    "Rewritten",
    "Row",
    "Scores",
    "Smoother",
    "TextCounts",
    "Vocabulary",
    "clean",
    "digest",
    "hookimpl",
    "installed",
    "limits",
    "read_option",
]
