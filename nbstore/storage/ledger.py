"""The ledger: the sources that a model has ingested, and the batches in which files were read.

A batch points to the one before it, and a file to its last batch. Files that begin alike share
their first batches, so the batches form a tree.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from nbstore.records import DIGEST_BYTES, FIRST_ROWS
from nbstore.storage import sql
from nbstore.storage.models import ModelQueries
from nbstore.storage.schema import MODEL, Key, key, model_table, required, rows_of
from nbstore.tally import Tally

SourceKind = Literal["rows", "ids", "documents", "followed", "lessons"]
"""A file without ids or with them, a folder or a file of mail, or a source known by a key.

Lessons, which come from a stream or a program, are never entered."""

SHORT = "~"
"""Starts the beginning of a file that is too short to be known by its records alone."""


class SourceRow(NamedTuple):
    id: int
    kind: SourceKind
    path: str
    """As it was typed, made absolute; or the key of a followed source."""
    target: str = ""
    """Where the path led, by way of any links."""
    current: bool = True
    """False once another file has taken the path."""
    options: str = "{}"
    """What decides the counts besides the records, as JSON."""
    beginning: str = ""
    """A digest of the first records, to find copies by."""
    inode: str = ""
    """The file's inode and time of last change, which only a renaming preserves."""
    records: int = 0
    last_batch: int | None = None
    old_ids: Literal["", "unlisted", "lost"] = ""
    """Format 1 knew only the last file to give each id. Until it is read again, such a file may
    hold ids that are not listed as its own, and that may have been lost with another file."""
    fingerprint: str = ""
    """A digest of the bytes and of how they were read, once all have been counted."""
    revision: int = 0

    @property
    def readable_options(self) -> str:
        return json.dumps(json.loads(self.options), ensure_ascii=False)

    def related_in(self, ledger: "Ledger") -> list["SourceRow"]:
        return ledger.related(self)

    def own_among(self, known: Iterable["SourceRow"]) -> "SourceRow | None":
        """The source that has this path, or else that was the same file by another name."""
        current = [each for each in known if each.current and each.kind != "followed"]
        by_target = next((each for each in current if each.target == self.target), None)
        return next((each for each in current if each.path == self.path), by_target)


class BatchRow(NamedTuple):
    id: int
    parent: int | None
    start: int
    stop: int
    """It holds the file's records from `start` up to `stop`, counting from 0."""
    receipt_id: int | None = None
    unfinished: str | None = None
    """The batch's one record, if that had no line end."""
    digests: bytes | None = None
    """A short digest of each record."""
    running_digest: str | None = None
    """What format 1 kept in their place: one digest of the file up to `stop`."""
    unlearned: bytes | None = None
    """Four bytes for each record: a checksum of the cells of its row that were not learned."""
    columns: bytes | None = None
    """A digest of each column of a table's first rows, if those end in this batch."""

    def part(self, start: int, stop: int) -> "BatchRow":
        def cut(blob: bytes | None, size: int) -> bytes | None:
            return blob and bytes(blob[(start - self.start) * size : (stop - self.start) * size])

        digests, unlearned = cut(self.digests, DIGEST_BYTES), cut(self.unlearned, 4)
        columns = self.columns if start < FIRST_ROWS <= stop else None
        return self._replace(
            start=start, stop=stop, digests=digests, unlearned=unlearned, columns=columns
        )


# The columns are in the order of the fields above, though some keep an older name.
sources = model_table(
    "nb_sources",
    key("id"),
    required("kind", sa.Text),
    required("path", Key),
    required("target", Key),
    required("current", sa.Boolean),
    required("options", sa.Text),
    required("head", Key),
    required("stamp", Key),
    required("records", sa.BigInteger),
    sa.Column("last_batch", sa.Integer),
    required("gaps", sa.Text),
    required("fingerprint", sa.Text),
    required("revision", sa.BigInteger),
    *(
        sa.Index(f"nb_sources_{name}", "model_id", name)
        for name in ("path", "target", "stamp", "last_batch")
    ),
    sa.Index("nb_sources_latest", "model_id", "head", "id"),
    sa.Index("nb_sources_longest", "model_id", "head", "records"),
)

batches = model_table(
    "nb_source_batches",
    key("id"),
    sa.Column("parent", sa.Integer),
    required("start", sa.BigInteger),
    required("stop", sa.BigInteger),
    sa.Column("receipt_id", sa.Integer),
    sa.Column("unfinished", sa.Text),
    sa.Column("marks", sa.LargeBinary),
    sa.Column("digest", sa.Text),
    sa.Column("unlearned", sa.LargeBinary),
    sa.Column("columns", sa.LargeBinary),
    sa.Index("nb_source_batches_parent", "model_id", "parent"),
)

receipts = model_table("nb_receipts", key("id"), required("tally", sa.LargeBinary))

loads = model_table("nb_loads", key("digest", Key))


_ID = sa.bindparam("id", type_=sa.Integer)


def at_or_under(column: sql.Expression) -> sql.Expression:
    """Whether a path is the one that `path_range` describes, or lies in that folder."""
    inside = (column > sa.bindparam("after")) & (column < sa.bindparam("before"))
    is_near = (column >= sa.bindparam("place")) & (column < sa.bindparam("before"))  # for the index
    return is_near & ((column == sa.bindparam("place")) | inside)


def path_range(path: str) -> dict[str, str]:
    folder = path.rstrip(os.sep)
    return {"place": path, "after": folder + os.sep, "before": folder + chr(ord(os.sep) + 1)}


@cache
def _related() -> sa.Executable:
    # A union, because SQLite would answer an OR by reading all of the model's sources.
    by_place = [
        rows_of(sources, sources.c[n] == sa.bindparam(n)) for n in ("path", "target", "stamp")
    ]
    # Thousands of files may open with the same notice, so only the likeliest are compared.
    alike = rows_of(sources, sources.c.head == sa.bindparam("head"))
    likeliest = [alike.order_by(sources.c[name].desc()).limit(25) for name in ("id", "records")]
    return sa.union(*by_place, *(sa.select(each.subquery()) for each in likeliest))


@cache
def _known_beginnings() -> sa.Executable:
    asked = sql.each(sa.bindparam("keys"), "asked")
    first = sa.select(sources.c.id).where(
        sources.c.model_id == MODEL, sources.c.head == asked.c.key
    )
    return sa.select(asked.c.key).where(first.limit(1).scalar_subquery().is_not(None))


@cache
def _ancestors() -> sa.Executable:
    asked = sql.each(sa.bindparam("keys"), "asked")
    chain = sa.select(sa.cast(asked.c.key, sa.Integer).label("id")).cte("chain", recursive=True)
    same = (batches.c.model_id == MODEL) & (batches.c.id == chain.c.id)
    chain = chain.union(sa.select(batches.c.parent).select_from(sql.probe(chain, batches, same)))
    return sa.select(*batches.c[1:]).select_from(sql.probe(chain, batches, same))


@cache
def _highest_id(table: sa.Table) -> sa.Executable:
    return sa.select(sa.func.max(table.c.id)).where(table.c.model_id == MODEL)


_SOURCES = rows_of(sources)
_SOURCES_UNDER = {
    name: rows_of(sources, at_or_under(sources.c[name])) for name in ("path", "target")
}
_WITHOUT_DIGESTS = rows_of(
    sources,
    sources.c.current & (sources.c.kind == "rows") & (sources.c.fingerprint == ""),
    sa.exists().where(
        batches.c.model_id == MODEL, batches.c.id == sources.c.last_batch, batches.c.marks.is_(None)
    ),
)
_FILES_AFTER = rows_of(sources, sources.c.last_batch > _ID, sources.c.kind == sa.bindparam("kind"))
_UNLISTED = sources.c.model_id == MODEL, sources.c.gaps == "unlisted"
_NOTE_LOST_IDS = sa.update(sources).where(*_UNLISTED).values(gaps="lost")
_IS_USED = sa.union_all(
    sa.select(sources.c.id).where(sources.c.model_id == MODEL, sources.c.last_batch == _ID),
    sa.select(batches.c.id).where(batches.c.model_id == MODEL, batches.c.parent == _ID),
).limit(1)
_BATCH = rows_of(batches, batches.c.id == _ID)
_RECEIPT = rows_of(receipts, receipts.c.id == _ID)


class Ledger(ModelQueries):
    # Sources

    def sources(self) -> list[SourceRow]:
        return self._sources(_SOURCES)

    def sources_under(self, path: str, by: Literal["path", "target"] = "path") -> list[SourceRow]:
        return self._sources(_SOURCES_UNDER[by], **path_range(path))

    def files_after(self, batch_id: int, kind: SourceKind) -> list[SourceRow]:
        """The files that have a newer batch than this one."""
        return self._sources(_FILES_AFTER, id=batch_id, kind=kind)

    def files_without_digests(self) -> list[SourceRow]:
        """The files of format 1 that have no ids, and have not been read since."""
        return self._sources(_WITHOUT_DIGESTS)

    def note_lost_ids(self) -> None:
        """Some records are forgotten, and files of format 1 may have held them too."""
        self._rows(_NOTE_LOST_IDS)

    def related(self, source: SourceRow, beginnings: Iterable[str] = ()) -> list[SourceRow]:
        """The sources that have this one's path, target or inode, or one of the beginnings."""
        known = self._look_up(_known_beginnings(), filter(None, beginnings))
        place = {
            "path": source.path,
            "target": source.target or None,
            "stamp": source.inode or None,
        }
        found = (self._sources(_related(), head=each, **place) for (each,) in known or [(None,)])
        return sorted(set[SourceRow]().union(*found))

    def save(self, source: SourceRow) -> SourceRow:
        """Write a source with a new revision and, if its id is 0, a new id."""
        its_id = source.id or self._next_id(sources)
        source = source._replace(id=its_id, revision=int.from_bytes(os.urandom(7)))
        self._tx.upsert(sources, [(self._model_id, *source)])
        return source

    def remove(self, source: SourceRow) -> None:
        self._tx.delete(sources, [(self._model_id, source.id)])

    def _sources(self, statement: sa.Executable, **parameters: Any) -> list[SourceRow]:
        found = map(SourceRow._make, self._rows(statement, **parameters))
        return sorted(each._replace(current=bool(each.current)) for each in found)

    # Batches

    def batches_of(self, files: Iterable[SourceRow]) -> dict[int, BatchRow]:
        """Every batch of these files, by id."""
        found = self._look_up(_ancestors(), (file.last_batch for file in files if file.last_batch))
        return {row[0]: BatchRow._make(row) for row in found}

    def batches(self) -> Iterator[BatchRow]:
        """All of the model's, each after its parent."""
        keys = sa.select(batches.c.id).where(batches.c.model_id == self._model_id)
        for (batch_id,) in self._tx.rows(keys.order_by(batches.c.start, "id")):
            yield BatchRow._make(self._rows(_BATCH, id=batch_id)[0])

    def save_batch(self, batch: BatchRow) -> BatchRow:
        """Write a batch, with a new id if that is 0."""
        batch = batch._replace(id=batch.id or self._next_id(batches))
        self._tx.upsert(batches, [(self._model_id, *batch)])
        return batch

    def split(self, batch: BatchRow, stop: int, first_part: Tally) -> BatchRow:
        """Make a batch of its own of the records before `stop`, which have these counts."""
        rest = self.receipt(batch.receipt_id).add(first_part, -1)
        first = batch.part(batch.start, stop)
        first = self.save_batch(
            first._replace(id=0, receipt_id=self.save_receipt(first_part.pack()))
        )
        receipt_id = self.save_receipt(rest.pack(), batch.receipt_id)
        self.save_batch(
            batch.part(stop, batch.stop)._replace(parent=first.id, receipt_id=receipt_id)
        )
        return first

    def prune(self, batch_id: int | None) -> Iterator[tuple[BatchRow, Tally]]:
        """Delete a batch and those before it, as far as no file has them.

        Gives each that had a receipt, and the counts to take them back.
        """
        while batch_id and not self._rows(_IS_USED, id=batch_id):
            if not (found := self._rows(_BATCH, id=batch_id)):
                return
            batch = BatchRow._make(found[0])
            self._tx.delete(batches, [(self._model_id, batch_id)])
            if batch.receipt_id:
                yield batch, self.receipt(batch.receipt_id, sign=-1)
                self._tx.delete(receipts, [(self._model_id, batch.receipt_id)])
            batch_id = batch.parent

    # Receipts

    def save_receipt(self, packed: bytes, receipt_id: int | None = None) -> int:
        receipt_id = receipt_id or self._next_id(receipts)
        self._tx.upsert(receipts, [(self._model_id, receipt_id, packed)])
        return receipt_id

    def receipt(self, receipt_id: int | None, sign: int = 1) -> Tally:
        if not receipt_id:
            return Tally()
        return Tally.unpack(self._rows(_RECEIPT, id=receipt_id)[0][1], sign)

    def receipts(self) -> Iterator[tuple[int, Tally]]:
        ids = sa.select(receipts.c.id).where(receipts.c.model_id == self._model_id).order_by("id")
        return ((each, self.receipt(each)) for (each,) in self._tx.rows(ids))

    # Dumps

    def loaded(self) -> list[str]:
        """The digests of the dumps that were loaded into the model."""
        return sorted(digest for (digest,) in self._rows(rows_of(loads)))

    def note_load(self, digest: str) -> None:
        self._tx.upsert(loads, [(self._model_id, digest)])

    def _next_id(self, table: sa.Table) -> int:
        return int(self._rows(_highest_id(table))[0][0] or 0) + 1


def chain_of(file: SourceRow, known: Mapping[int, BatchRow]) -> list[BatchRow]:
    """A file's batches, from its first."""
    chain, batch_id = [], file.last_batch
    while batch_id:
        chain.append(known[batch_id])
        batch_id = chain[-1].parent
    return chain[::-1]


def options_text(options: Mapping[str, Any]) -> str:
    return json.dumps(options, sort_keys=True)
