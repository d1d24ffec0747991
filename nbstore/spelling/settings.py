"""How a lexicon reads its counts. No setting changes what is counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nbstore.errors import SettingError
from nbstore.plugin import CandidateGenerator, ErrorModel, registry
from nbstore.storage.models import Settings

AUTO = "auto"
"""For `candidates`: those that the error model asks for."""


@dataclass(frozen=True)
class SpellingSettings:
    candidates: str = AUTO
    error_model: str = "typo"
    min_count: int = 1
    threshold: float = 0.7

    def __post_init__(self) -> None:
        if not isinstance(self.min_count, int) or not 1 <= self.min_count < 2**63:
            raise SettingError(f"--min-count is a whole number from 1, not {self.min_count!r}.")
        if not 0 <= self.threshold <= 1:
            raise SettingError(f"--threshold is a probability from 0 to 1, not {self.threshold}.")

    @cached_property
    def model(self) -> ErrorModel:
        return registry.error_model(self.error_model)

    @cached_property
    def generators(self) -> list[CandidateGenerator]:
        names = self.model.generators if self.candidates == AUTO else self.candidates.split(",")
        return [registry.candidate_generator(name.strip()) for name in names]


def chosen(
    candidates: str | Sequence[str] | None = None,
    error_model: str | None = None,
    min_count: int | None = None,
    threshold: float | None = None,
) -> Settings:
    """Those settings that were given, checked, in the form in which they are stored."""
    if candidates is not None and not isinstance(candidates, str):
        candidates = ",".join(candidates)
    offered = {
        "candidates": candidates,
        "error_model": error_model,
        "min_count": min_count,
        "threshold": threshold,
    }
    given: Settings = {name: value for name, value in offered.items() if value is not None}
    settings = SpellingSettings(**given)
    if candidates is not None or error_model is not None:
        _ = settings.generators  # raises if a strategy is not installed
    return given
