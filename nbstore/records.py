"""What readers hand to models."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["text", "category", "number"]

TEXT = "text"
"""The one attribute of a plain document."""

DIGEST_BYTES = 8
"""Of the digest by which a record is known again."""

FIRST_ROWS = 16
"""How many of a table's rows go into the digests of its columns."""


class Growth(NamedTuple):
    """By this a document that is written bit by bit, such as a mail, is known at any stage."""

    heading: str
    """What it has from the start, and no other document has."""
    written: int
    """How many of its characters will surely stay as they are."""


@dataclass(slots=True)
class Record:
    """One row, line or document."""

    values: Mapping[str, str]
    """By attribute, cleaned, and without the missing ones. A number is decimal text."""

    label: str | None = None
    id: str | None = None
    weight: int = 1

    finished: bool = True
    """False for a file's last record, if it may still grow: a line without its end, or a mail."""

    document: str | None = None
    """The absolute path of its own file, or of its slot in an mbox. A record that comes from there
    later is a new version of this one, whatever its id."""

    place: int | str = field(default="", compare=False)
    """Where it is in its source, for `Source.locate`."""

    growth: Growth | None = None

    unlearned: int = field(default=0, compare=False)
    """A checksum of the row's other cells, such as its date. It tells equal records apart."""
