"""The receipts of records that have an id."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from nbstore.storage.ledger import at_or_under
from nbstore.storage.ledger_tables import records
from nbstore.storage.transaction import Transaction, to_json
from nbstore.tally import Tally

_COLUMNS = "r.id, r.label, r.source_label, r.digest, r.origin, r.tally"
_PAGE = 2000


class Receipt(NamedTuple):
    id: str
    label: str
    source_label: str
    digest: str
    origin: str
    packed: bytes
    """The record's tally, with no label."""

    @property
    def tally(self) -> Tally:
        return Tally.unpack(self.packed).relabelled(lambda _: self.label)


class RecordReceipts:
    def __init__(self, tx: Transaction, model_id: int) -> None:
        self._tx = tx
        self._model_id = model_id
        self._mine = records.c.model_id == model_id

    def with_ids(self, ids: Iterable[str]) -> dict[str, Receipt]:
        return self._probe("id", ids)

    def with_origins(self, origins: Iterable[str]) -> dict[str, Receipt]:
        return self._probe("origin", origins)

    def _probe(self, column: str, values: Iterable[str]) -> dict[str, Receipt]:
        if not (wanted := dict.fromkeys(values, 0)):
            return {}
        dialect = self._tx.dialect
        found = dialect.probe("nb_records", "r", f"r.model_id = :model AND r.{column} = w.key")
        rows = self._tx.rows(
            f"SELECT {_COLUMNS} FROM {dialect.each(':wanted')} w {found}",
            model=self._model_id,
            wanted=to_json(wanted),
        )
        return {row[0]: Receipt(*row) for row in rows}

    def all(self) -> Iterator[Receipt]:
        sql = f"SELECT {_COLUMNS} FROM nb_records r WHERE r.model_id = :model ORDER BY r.id"
        return map(Receipt._make, self._tx.stream(sql, model=self._model_id))

    def some_from(self, path: str) -> list[Receipt]:
        """A page of the records that a file or folder gave. Remove them to get the next."""
        statement = sa.select(*records.c[1:]).where(self._mine, at_or_under(records.c.origin, path))
        return [Receipt._make(row) for row in self._tx.execute(statement.limit(_PAGE))]

    def save(self, receipts: Sequence[Receipt]) -> None:
        self._tx.upsert(records, [(self._model_id, *receipt) for receipt in receipts])

    def remove(self, ids: Iterable[str]) -> None:
        self._tx.delete(records, [(self._model_id, each) for each in ids])

    def move(self, path: str, origin: str) -> None:
        """Give another origin to the records of a file or folder."""
        theirs = sa.update(records).where(self._mine, at_or_under(records.c.origin, path))
        self._tx.execute(theirs.values(origin=origin))

    def rename_label(self, old: str, new: str) -> None:
        for column in (records.c.label, records.c.source_label):
            self._tx.execute(
                sa.update(records).where(self._mine, column == old).values({column: new})
            )
