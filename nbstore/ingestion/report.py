"""What an ingestion, or a forgetting, did."""

from dataclasses import dataclass, field


@dataclass
class Ingested:
    added: int = 0
    skipped: int = 0
    """Records that were counted before, and the unusable ones."""
    replaced: int = 0
    unusable: int = 0
    """Rows with no label, or lines that hold nothing to count."""
    notes: list[str] = field(default_factory=list)

    def include(self, other: "Ingested") -> None:
        self.added += other.added
        self.skipped += other.skipped
        self.replaced += other.replaced
        self.unusable += other.unusable
        self.notes += other.notes


@dataclass
class Forgotten:
    forgotten: int = 0
    notes: list[str] = field(default_factory=list)
