"""What readers hand to models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "category", "number"]

TEXT = "text"
"""The one attribute of a plain document."""


@dataclass(slots=True)
class Record:
    """One row, line or document."""

    values: Mapping[str, str]
    """By attribute, cleaned, and without the missing ones. A number is decimal text."""

    label: str | None = None
    id: str | None = None
    weight: int = 1

    finished: bool = True
    """False for a file's last record when no line end follows it: it may still grow."""

    document: str | None = None
    """The absolute path of its own file, or of its slot in an mbox. A record that comes from there
    later is a new version of this one, whatever its id."""
