"""The hooks through which every strategy arrives, built-in or not."""

from collections.abc import Iterable
from typing import Protocol

import pluggy

from nbstore.plugin.classification import Extractor, Smoother
from nbstore.plugin.commands import Command
from nbstore.plugin.methods import Method
from nbstore.plugin.readers import Reader
from nbstore.plugin.spelling import CandidateGenerator, ErrorModel

GROUP = "nbstore"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


class Hooks(Protocol):
    @hookspec
    def nbstore_smoothers(self) -> Iterable[Smoother]:
        """Offer smoothers, which `--smoothing` chooses by name."""

    @hookspec
    def nbstore_extractors(self) -> Iterable[Extractor]:
        """Offer feature extractors, which `--extractor` chooses by name."""

    @hookspec
    def nbstore_candidate_generators(self) -> Iterable[CandidateGenerator]:
        """Offer candidate generators, which `--candidates` chooses by name."""

    @hookspec
    def nbstore_error_models(self) -> Iterable[ErrorModel]:
        """Offer error models, which `--error-model` chooses by name."""

    @hookspec
    def nbstore_methods(self) -> Iterable[Method]:
        """Offer ways to score text, which `--method` chooses by name."""

    @hookspec
    def nbstore_readers(self) -> Iterable[Reader]:
        """Offer input formats, which recognise their files or are named by `--input-format`."""

    @hookspec
    def nbstore_commands(self) -> Iterable[Command]:
        """Offer subcommands of `nbstore`."""
