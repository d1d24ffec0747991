"""Writes models as JSON Lines. docs/dump-format.md describes the format."""

import hashlib
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, TextIO

from nbstore.ingestion.writer import CountStore, existing_model
from nbstore.storage import models
from nbstore.storage.database import Database
from nbstore.storage.ledger import Ledger
from nbstore.storage.models import ModelRow
from nbstore.storage.record_receipts import RecordReceipts
from nbstore.storage.transaction import Transaction, to_json
from nbstore.tally import Tally

VERSION = 1


def write_dump(
    database: Database,
    out: TextIO,
    stores: Mapping[str, CountStore],
    names: Mapping[str, str],
    counts_only: bool,
) -> None:
    """Dump the model named for each kind or, with no names, every model."""
    checksum = hashlib.sha256()

    def write(item: object) -> None:
        line = to_json(item)
        checksum.update(line.encode())
        out.write(f"{line}\n")

    with database.read() as tx:
        wanted = names.items() or models.names(tx)
        chosen = [(stores[kind], existing_model(tx, kind, name)) for kind, name in wanted]
        write({"nbstore_dump": VERSION})
        for counts, model in chosen:
            settings = counts.essential_settings(tx, model) if counts_only else model.settings
            # Without their names, two chosen models' counts can be compared byte for byte.
            name = {} if counts_only and names else {"name": model.name}
            write({"model": {"kind": counts.kind, **name, "settings": settings}})
            for item in chain(counts.scan(tx, model), () if counts_only else _history(tx, model)):
                write(item)
    write({"sha256": checksum.hexdigest()})


def _history(tx: Transaction, model: ModelRow) -> Iterator[dict[str, Any]]:
    ledger = Ledger(tx, model.id)
    for receipt_id in ledger.receipt_ids():
        yield {"receipt": {"id": receipt_id, "counts": [*ledger.receipt(receipt_id).entries()]}}
    for file in ledger.all():
        fields = file._asdict() | {"checkpoints": [c._asdict() for c in file.checkpoints]}
        del fields["id"]
        yield {"file": fields}
    for receipt in RecordReceipts(tx, model.id).all():
        fields = receipt._asdict()
        fields["counts"] = [*Tally.unpack(fields.pop("packed")).entries()]
        yield {"record": fields}
    for digest in ledger.loaded():
        yield {"loaded": digest}
