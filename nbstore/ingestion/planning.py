"""Decides what to do with a file, given how it compares with the known ones.

Nothing here reads or writes. docs/counting.md is the user's view of these rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from nbstore.ingestion.feed import IfChanged
from nbstore.read_options import role_flag
from nbstore.storage.ledger import BatchRow, SourceRow
from nbstore.wording import setting


class Match(NamedTuple):
    """How far a file agrees with a known one."""

    known: SourceRow
    agreed: int
    shared: list[BatchRow]
    """The batches that agree whole."""
    next_batch: BatchRow | None
    is_whole: bool
    """Whether the file starts with all of the known one's records, the last perhaps grown."""
    has_more: bool
    """Whether the file has records after those that agree."""
    is_read_alike: bool
    """Whether both have the same label for all, or whatever else decides their counts."""
    lacks_ids: bool
    """Whether they are read alike, except that only the new one has ids."""
    cut_id: str | None = None
    """The id under which a half-written last line was counted, if the whole line has another."""
    was_moved: bool = False
    """Whether the known file's records have left its path for this one."""

    @property
    def is_nested(self) -> bool:
        """Whether one of the two files is the beginning of the other."""
        return self.is_whole or not self.has_more


@dataclass(frozen=True)
class Comparison:
    """All that the decision rests on."""

    name: str
    own: Match | None
    """With the known file that has its path."""
    copies: list[Match]
    """With the other known files that begin like it, by more than chance."""
    has_ids: bool
    is_empty: bool

    # The next two come of reading the file with the roles that columns had earlier.
    earlier_copies: Sequence[Match] = ()
    had_other_ids: bool = False


@dataclass(frozen=True)
class Resume:
    """Count the records after those that the file shares with `start`."""

    start: Match | None = None
    absorbed: tuple[SourceRow, ...] = ()
    """Files at other paths, whose place in the ledger this one takes."""
    keeps_old: bool = False
    """Whether the known file at this path stays counted, as a source of its own."""
    may_be_rotation: bool = False
    """Whether another file of the command may turn out to hold what this one displaces."""


class Skip(Resume):
    """The file has only been saved anew."""


class Replace(Resume):
    """In one transaction, count the file and take back all that it no longer has."""


@dataclass
class Refuse(Exception):
    """The file cannot be counted yet. Another file of the command may clear the way."""

    reason: str = ""
    lacks_row_ids: Path | None = None
    """The file in the way, if it is as it was counted, and giving it row ids would do."""


Plan = Skip | Resume | Replace | Refuse


def plan(file: Comparison, if_changed: IfChanged) -> Plan:
    chosen = _choose(file, if_changed)
    if isinstance(chosen, Refuse) or not file.has_ids:
        return chosen
    # Only a reading of the whole file shows which ids it has.
    if if_changed == "replace":
        return Replace(None, chosen.absorbed, chosen.keeps_old, chosen.may_be_rotation)
    return replace(chosen, start=None) if chosen.start and chosen.start.cut_id else chosen


def _choose(file: Comparison, if_changed: IfChanged) -> Plan:
    own = file.own
    alike = [each for each in file.copies if each.is_read_alike]
    alike.sort(key=lambda each: (each.agreed, each.is_whole), reverse=True)
    # A copy may have been read further, by another process or on another day.
    further = [each for each in alike if not own or each.agreed > own.agreed]
    has_changed = bool(own and not (own.is_whole and own.is_read_alike))
    if own and not has_changed and (file.has_ids or not further):
        return Resume(own) if own.has_more else Skip(own)
    if moved := next((each for each in further if each.was_moved), None):
        return Resume(moved if file.has_ids else alike[0], (moved.known,), keeps_old=has_changed)

    start = alike[0] if alike and not file.has_ids else None  # a copy has to list its own ids
    chosen = _changed(file, own, start, if_changed) if own and has_changed else Resume(start)
    if alike or isinstance(chosen, Refuse):
        return chosen
    nested = [each for each in file.copies if each.is_nested]
    # A longer file is never replaced by a shorter, as its other rows would be lost.
    for other in nested or file.earlier_copies:
        if other.is_whole and (if_changed == "replace" or other.lacks_ids):
            chosen = Replace(None, (*chosen.absorbed, other.known), chosen.keeps_old, True)
        elif other.is_whole or not own:  # otherwise both count them, and each can be replaced
            what = "them" if other.is_whole else "that file"
            return counted_otherwise(file.name, other.known, what)
    return chosen


def _changed(file: Comparison, own: Match, start: Match | None, if_changed: IfChanged) -> Plan:
    """The path is known, and the file is not what it was."""
    replacing = f"use {setting('if_changed', 'replace')} to count"
    if if_changed == "replace" or (own.lacks_ids and own.is_whole):
        return Replace(start, may_be_rotation=if_changed == "replace")
    if not (own.is_read_alike or own.lacks_ids):
        return Refuse(
            f"{file.name} was ingested with another label or other options"
            f" ({own.known.readable_options}); {replacing} it this way instead."
        )
    has_kept_ids = own.known.kind == "ids" and (file.has_ids or file.is_empty)
    if has_kept_ids and file.had_other_ids:
        return Refuse(f"{file.name} was ingested with other ids; {replacing} it this way instead.")
    if has_kept_ids or if_changed == "add":  # ids tell the new records from the old
        return Resume(start, keeps_old=not has_kept_ids, may_be_rotation=True)
    return Refuse(
        f"{file.name} has changed since it was ingested, or is being read with other columns;"
        f" {replacing} this version instead, or {setting('if_changed', 'add')} if it is a new"
        f" export with none of the old rows. Exports that overlap need {role_flag('row_ids')}."
    )


def counted_otherwise(name: str, other: SourceRow, what: str) -> Refuse:
    return Refuse(
        f"{name} repeats rows of {other.path}, which was ingested with another label, other ids, or"
        f" other columns; use {setting('if_changed', 'replace')} to count {what} this way instead."
    )


def overlapping(name: str, other: SourceRow) -> str:
    way_on = (
        "Its columns differ, or are written otherwise, so row ids cannot match their rows;"
        if other.kind == "ids"
        else f"To count each row once, give {role_flag('row_ids')}, and name that file too if it"
        " has changed;"
    )
    return (
        f"{name} repeats more rows of {other.path} than chance explains. {way_on} if that file is"
        " gone, or this is its new version, forget it first. To count the rows again, use"
        f" {setting('if_changed', 'add')}."
    )
