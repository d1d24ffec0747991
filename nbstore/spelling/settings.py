"""How a lexicon reads its counts. No setting changes what is counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nbstore.errors import SettingError
from nbstore.options import Options
from nbstore.plugin import CandidateGenerator, ErrorModel, registry
from nbstore.wording import setting

AUTO = "auto"
"""For `candidates`: those that the error model asks for."""


@dataclass(frozen=True)
class LexiconOptions(Options):
    """The settings that were given, checked, and in the form in which they are stored."""

    candidates: str | Sequence[str] | None = None
    error_model: str | None = None
    min_count: int | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.candidates is not None and not isinstance(self.candidates, str):
            object.__setattr__(self, "candidates", ",".join(self.candidates))
        least = self.min_count
        if least is not None and not (isinstance(least, int) and 1 <= least < 2**63):
            raise SettingError(f"{setting('min_count')} is a whole number from 1, not {least!r}.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise SettingError(
                f"{setting('threshold')} is a probability from 0 to 1, not {self.threshold}."
            )

    def installed(self) -> "LexiconOptions":
        """The same options, unless they name a strategy that is not installed."""
        if self.candidates is not None or self.error_model is not None:
            _ = LexiconSettings(**self.as_dict()).generators
        return self


@dataclass(frozen=True)
class LexiconSettings:
    """Those in force for a query."""

    candidates: str = AUTO
    error_model: str = "typo"
    min_count: int = 1
    threshold: float = 0.7

    @cached_property
    def model(self) -> ErrorModel:
        return registry.error_model(self.error_model)

    @cached_property
    def generators(self) -> list[CandidateGenerator]:
        names = self.model.generators if self.candidates == AUTO else self.candidates.split(",")
        return [registry.candidate_generator(name.strip()) for name in names]
