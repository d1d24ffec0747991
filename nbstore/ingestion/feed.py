"""An input, as the counting machinery sees it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbstore.ingestion.batches import Count
from nbstore.ingestion.writer import Writer
from nbstore.records import Record
from nbstore.text import readable_path

PathLike = str | os.PathLike[str]
ReadFile = Callable[[Path], Iterator[Record]]


@dataclass(frozen=True)
class Feed:
    writer: Writer
    count: Count
    name: str
    read: Callable[[], Iterator[Record]]
    """Starts from the first record at each call. With no `path` it is called once."""

    path: Path | None = None
    read_other: ReadFile | None = None
    """Reads another file in the same way, to tell a copy from a renaming."""

    options: dict[str, Any] = field(default_factory=dict)
    """What decides the counts besides the records, such as a `label` for the whole file."""

    is_documents: bool = False
    """Whether every record has an id that follows from its content, so needs no ledger."""

    earlier_readings: Sequence[ReadFile] = ()
    """The other ways in which the model has read files, to recognise those under a new name."""


def path_key(path: PathLike) -> str:
    """How the ledger spells a path: absolute, and as text whatever its bytes."""
    return readable_path(Path(path).resolve())
