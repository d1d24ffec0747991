"""The public plugin interface: all that a plugin needs to import."""

from nbstore.plugin.classification import Counts, Extractor, Smoother
from nbstore.plugin.hooks import hookimpl
from nbstore.plugin.spelling import CandidateGenerator, ErrorModel

__all__ = ["CandidateGenerator", "Counts", "ErrorModel", "Extractor", "Smoother", "hookimpl"]
