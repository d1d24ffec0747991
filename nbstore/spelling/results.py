"""What a lexicon answers. Offsets count characters of the text that was given, from 0."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["known", "rare", "corrected", "unknown", "skipped"]


@dataclass(slots=True)
class Suggestion:
    word: str
    probability: float
    distance: int


@dataclass(slots=True)
class Suggestions:
    word: str
    status: Status
    """`corrected` if the first suggestion reaches the threshold. Otherwise `rare` for one of the
    English list's rare words, and `skipped` for what is not a word."""
    suggestions: list[Suggestion]


@dataclass(slots=True)
class Misspelling:
    word: str
    start: int
    end: int
    line: int
    """Counted from 1, as is the column."""
    column: int
    suggestions: list[Suggestion]
    probable: bool = True
    """False for an unknown word that may well be right, which only a strict check lists."""
    replacement: str | None = None
    """What `correct` would put in its place, if anything."""


@dataclass(slots=True)
class Change:
    start: int
    end: int
    original: str
    replacement: str
    probability: float


@dataclass(slots=True)
class Correction:
    text: str
    changes: list[Change]


@dataclass(slots=True)
class Accuracy:
    pairs: int
    top1: float
    top5: float
    unlisted: int
    """The pairs whose right word the lexicon does not have."""
