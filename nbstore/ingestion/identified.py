"""Records with an id: the same again changes nothing, and a new version replaces the old."""

from collections.abc import Collection, Iterable, Mapping

from nbstore.errors import NotFoundError
from nbstore.ingestion.batches import Batch
from nbstore.ingestion.report import Ingested
from nbstore.ingestion.writer import Change
from nbstore.numerals import as_whole
from nbstore.storage import suspensions
from nbstore.storage.record_receipts import Receipt
from nbstore.storage.suspensions import Relabelling
from nbstore.tally import Tally


def learn(change: Change, batch: Batch, origin: str, report: Ingested) -> None:
    """Add a batch's records with ids. Of several with one id, the last stands."""
    incoming = {receipt.id: receipt for receipt in batch.receipts}
    report.skipped += len(batch.receipts) - len(incoming)
    stored = change.receipts.with_ids(incoming)
    # A document that was edited in place has a new id, but the path of its old self.
    at_same_path = change.receipts.with_origins(r.origin for r in incoming.values() if r.origin)
    outdated = {r.origin: r for r in at_same_path.values() if r.id not in incoming}

    old: list[Receipt] = list(outdated.values())
    new: list[Receipt] = []
    moved: list[Receipt] = []
    for receipt in _labelled(change, incoming.values(), stored, origin):
        receipt = receipt._replace(origin=receipt.origin or origin)
        before = stored.get(receipt.id)
        if before and (before.label, before.digest) == (receipt.label, receipt.digest):
            report.skipped += 1
            receipt = receipt._replace(origin=receipt.origin or before.origin)
            if (before.origin, before.source_label) != (receipt.origin, receipt.source_label):
                moved.append(receipt)
            continue
        if before or receipt.origin in outdated:
            report.replaced += 1
        else:
            report.added += 1
        old += [before] if before else []
        new.append(receipt)

    if not old and len(new) == len(batch.receipts):
        change.apply(change.renamed(batch.receipts_tally))
    else:
        change.apply(_sum(new).add(_sum(old), -1))
    change.receipts.remove(receipt.id for receipt in outdated.values())
    change.receipts.save(new + moved)


def _labelled(
    change: Change, incoming: Iterable[Receipt], stored: Mapping[str, Receipt], origin: str
) -> list[Receipt]:
    """A relabelling holds until the source changes its label, judged by the id's last row.

    That row may be in a later batch, so until the input ends, a relabelling is only suspended.
    """
    suspended = suspensions.read(change.tx, change.model.id, origin)
    ended: dict[str, Relabelling] = {}
    labelled = []
    for receipt in incoming:
        label = source_label = change.label(receipt.label)
        if before := stored.get(receipt.id):
            earlier = suspended.get(receipt.id)
            if before.source_label == source_label:
                label = before.label
            elif before.source_label != before.label:
                ended[receipt.id] = Relabelling(before.source_label, before.label)
            elif earlier and change.label(earlier.source_label) == source_label:
                label = change.label(earlier.label)
        labelled.append(receipt._replace(label=label, source_label=source_label))
    suspensions.save(change.tx, change.model.id, origin, ended)
    return labelled


def forget(change: Change, receipts: Collection[Receipt]) -> int:
    change.apply(-_sum(receipts))
    change.receipts.remove(receipt.id for receipt in receipts)
    return len(receipts)


def forget_origin(change: Change, path: str) -> int:
    forgotten = 0
    while page := change.receipts.some_from(path):
        forgotten += forget(change, page)
    return forgotten


def relabel(change: Change, record_id: str, label: str) -> None:
    [before] = find(change, [record_id])
    after = before._replace(label=change.label(label))
    change.apply(after.tally.add(before.tally, -1))
    change.receipts.save([after])


def find(change: Change, ids: Collection[str]) -> list[Receipt]:
    """An id may be typed as its file has it, 7.0, though it was read as 7."""
    stored = change.receipts.with_ids([*ids, *map(as_whole, ids)])
    found = {}
    for record_id in ids:
        if not (receipt := stored.get(record_id) or stored.get(as_whole(record_id))):
            raise NotFoundError(
                f"The model {change.model.name!r} has no record with the id {record_id!r};"
                " check the id, and that it was ingested with --id-column."
            )
        found[receipt.id] = receipt
    return list(found.values())


def _sum(receipts: Collection[Receipt]) -> Tally:
    total = Tally()
    for receipt in receipts:
        total.add(receipt.tally)
    return total
