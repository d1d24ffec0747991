"""The hooks through which every strategy arrives, built-in or not."""

from collections.abc import Iterable
from typing import Protocol

import pluggy

from nbstore.plugin.classification import Extractor, Smoother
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
