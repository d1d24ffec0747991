"""What goes into an ingestion, and the reports that come out."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nbstore.ingestion.writer import Writer
from nbstore.records import Record
from nbstore.tally import Tally

PathLike = str | os.PathLike[str]
IfChanged = Literal["refuse", "replace", "add"]
ReadFile = Callable[[Path], Iterator[Record]]

Count = Callable[[Sequence[Record], Tally], int]
"""Adds records to a tally, and says how many it could not use. It has to be picklable."""

Summarise = Callable[[Sequence[Record]], Sequence[Record]]
"""Gives records that count exactly as these do, but need no extractor. It has to be picklable."""


@dataclass(frozen=True)
class Feed:
    """One input: how to read its records, how to count them, and the model that they go to."""

    writer: Writer
    count: Count
    name: str
    """As the user typed it."""
    read: Callable[[], Iterator[Record]]
    """Starts from the first record at each call. That of a stream is called once."""

    path: Path | None = None
    """Of a file or a folder, with links followed."""
    read_other: ReadFile | None = None
    """Reads any file in the same way, but without showing progress."""

    options: dict[str, Any] = field(default_factory=dict)
    """What decides the counts besides the records, such as a `label` for the whole file."""

    is_table: bool = False
    """Whether a long run of known records is suspect. In running text it is only a quotation."""
    is_documents: bool = False
    """Whether every record has an id that follows from its content."""
    is_mail: bool = False

    earlier_readings: Sequence[ReadFile] = ()
    """The other ways in which the model has read files, to recognise those under a new name."""

    summarise: Summarise | None = None
    """With it, the receipt of a record with an id is its summary: far smaller than its counts."""


@dataclass
class Ingested:
    """What an ingestion did."""

    added: int = 0
    skipped: int = 0
    """Records that were counted before, and the unusable ones."""
    replaced: int = 0
    unusable: int = 0
    """Rows with no label, or lines that hold nothing to count."""
    notes: list[str] = field(default_factory=list)
    forgotten: int = 0
    """Records that a replaced file with ids, a replaced folder or a followed source has lost."""
    new_classes: list[str] = field(default_factory=list)
    """Those that are new to a model that had some."""


@dataclass
class Forgotten:
    """What a `forget` did."""

    forgotten: int = 0
    notes: list[str] = field(default_factory=list)
