"""The ledger of files: how far each was read, and a receipt for each batch."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from nbstore.storage.ledger_tables import batches, files, loads, receipts
from nbstore.storage.transaction import Transaction
from nbstore.tally import Tally


class Checkpoint(NamedTuple):
    """The end of a batch. The first three fields count from the start of the file."""

    records: int
    size: int
    digest: str
    ended: bool = False
    unfinished: str | None = None
    receipt_id: int | None = None


class File(NamedTuple):
    id: int
    path: str
    current: bool
    inode: str
    head: str
    options: dict[str, Any]
    checkpoints: tuple[Checkpoint, ...] = ()

    @property
    def has_ids(self) -> bool:
        """Records with ids have receipts of their own, so their batches have none."""
        return all(checkpoint.receipt_id is None for checkpoint in self.checkpoints)


def at_or_under(column: sa.ColumnElement[str], path: str) -> sa.ColumnElement[bool]:
    folder = path.rstrip(os.sep)
    inside = (column > folder + os.sep) & (column < folder + chr(ord(os.sep) + 1))
    return (column == path) | inside


class Ledger:
    def __init__(self, tx: Transaction, model_id: int) -> None:
        self._tx = tx
        self._model_id = model_id

    def all(self) -> list[File]:
        return self._find(sa.true())

    def at_or_under(self, path: str) -> list[File]:
        return self._find(at_or_under(files.c.path, path))

    def related(self, path: str, inode: str, heads: Iterable[str]) -> list[File]:
        """The entries that a file could be a continuation of."""
        tests = [files.c.path == path, files.c.inode == inode]
        return self._find(*tests, *(files.c.head == head for head in heads if head))

    def _find(self, *alternatives: sa.ColumnElement[bool]) -> list[File]:
        # A union, because SQLite would answer an OR by reading all of the model's entries.
        ids = sa.union(*(sa.select(files.c.id).where(self._mine(files), a) for a in alternatives))
        found = self._tx.execute(
            sa.select(*files.c[1:]).where(self._mine(files), files.c.id.in_(ids))
        ).all()
        checkpoints: dict[int, list[Checkpoint]] = {row.id: [] for row in found}
        if found:
            for batch in self._tx.execute(
                sa.select(*batches.c[1:]).where(self._mine(batches), batches.c.file_id.in_(ids))
            ):
                checkpoints[batch.file_id].append(Checkpoint._make(batch[1:]))
        return [
            File._make([*row[:-1], json.loads(row.options), tuple(sorted(checkpoints[row.id]))])
            for row in sorted(found)
        ]

    def new_file_id(self) -> int:
        return self._next_id(files)

    def save(self, file: File, *, stored_checkpoints: int = 0) -> None:
        """Write an entry, of whose checkpoints the table already has the first few."""
        options = json.dumps(file.options, sort_keys=True)
        self._tx.upsert(files, [(self._model_id, *file[:5], options)])
        new = file.checkpoints[stored_checkpoints:]
        self._tx.upsert(batches, [(self._model_id, file.id, *checkpoint) for checkpoint in new])

    def remove(self, file: File) -> None:
        self._tx.delete(files, [(self._model_id, file.id)])
        self._tx.delete(batches, [(self._model_id, file.id, c.records) for c in file.checkpoints])

    def add_receipt(self, packed: bytes) -> int:
        receipt_id = self._next_id(receipts)
        self._tx.upsert(receipts, [(self._model_id, receipt_id, packed)])
        return receipt_id

    def receipt_ids(self) -> list[int]:
        statement = sa.select(receipts.c.id).where(self._mine(receipts)).order_by(receipts.c.id)
        return list(self._tx.execute(statement).scalars())

    def receipt(self, receipt_id: int) -> Tally:
        statement = sa.select(receipts.c.tally).where(
            self._mine(receipts), receipts.c.id == receipt_id
        )
        return Tally.unpack(self._tx.execute(statement).scalar_one())

    def rewrite_receipt(self, receipt_id: int, tally: Tally) -> None:
        self._tx.upsert(receipts, [(self._model_id, receipt_id, tally.pack())])

    def release(self, checkpoints: Iterable[Checkpoint]) -> Iterator[tuple[int, Tally]]:
        """Delete and give each receipt that no entry uses any more, with its number of records."""
        start = 0
        for checkpoint in checkpoints:
            receipt_id = checkpoint.receipt_id
            users = sa.select(batches.c.file_id).where(
                self._mine(batches), batches.c.receipt_id == receipt_id
            )
            if receipt_id is not None and not self._tx.execute(users.limit(1)).first():
                unused = sa.delete(receipts).where(
                    self._mine(receipts), receipts.c.id == receipt_id
                )
                for packed in self._tx.execute(unused.returning(receipts.c.tally)).scalars().all():
                    yield checkpoint.records - start, Tally.unpack(packed)
            start = checkpoint.records

    def loaded(self) -> list[str]:
        """The digests of the dumps that were loaded into the model."""
        statement = sa.select(loads.c.digest).where(self._mine(loads)).order_by(loads.c.digest)
        return list(self._tx.execute(statement).scalars())

    def note_load(self, digest: str) -> None:
        self._tx.rows(
            "INSERT INTO nb_loads VALUES (:model, :digest) ON CONFLICT DO NOTHING",
            model=self._model_id,
            digest=digest,
        )

    def _next_id(self, table: sa.Table) -> int:
        highest = self._tx.execute(sa.select(sa.func.max(table.c.id)).where(self._mine(table)))
        return (highest.scalar() or 0) + 1

    def _mine(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.model_id == self._model_id
