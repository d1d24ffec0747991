"""What goes into an ingestion, and the reports that come out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from nbstore.ingestion import digests
from nbstore.ingestion.writer import Writer
from nbstore.reading import Source
from nbstore.records import Record
from nbstore.storage.models import Settings
from nbstore.tally import Tally

PathLike = str | os.PathLike[str]
IfChanged = Literal["refuse", "replace", "add"]
Read = Callable[[], Iterator[Record]]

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
    read: Read
    """Starts from the first record at each call. That of a stream is called once."""

    path: Path | None = None
    """Of a file or a folder, with links followed."""
    read_other: Callable[[Path], Iterator[Record]] | None = None
    """Reads any file in the same way, but without showing progress."""

    options: str = "{}"
    """As JSON, what decides the counts besides the records, such as a label for the whole file."""
    with_labels: bool = True
    """False where one label is given for all, so that the file is known again under another."""

    is_table: bool = False
    """Whether known records are suspect. In running text they are only a quotation."""
    is_documents: bool = False
    """Whether every record has an id that follows from its content."""

    earlier_readings: Sequence[Read] = ()
    """Read it with the roles that columns had earlier, to know a file that was counted so."""

    summarise: Summarise | None = None
    """With it, the receipt of a record with an id is its summary: far smaller than its counts."""

    def digests_of(self, records: Iterable[Record]) -> bytes:
        return digests.of_records(records, with_labels=self.with_labels)


class Feeds(NamedTuple):
    """How one kind of model takes in sources."""

    writer: Writer
    make: Callable[[Writer, Source], Feed]
    """Called when the source's turn comes, to see what went before."""
    read_as: Callable[[Settings], object]
    """Gives all that decides a source's records, besides its content and its own options."""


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

    def count_as_replaced(self, subtracted: int) -> None:
        """So many records were taken back, as some of the added ones take their place."""
        moved = min(subtracted, self.added)
        self.added, self.replaced = self.added - moved, self.replaced + moved


@dataclass
class Forgotten:
    """What a `forget` did."""

    forgotten: int = 0
    notes: list[str] = field(default_factory=list)
