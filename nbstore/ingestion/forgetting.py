"""The exact inverse of ingestion. Each call is one transaction."""

from collections.abc import Callable, Iterable

from nbstore.errors import BelowZeroError, NotFoundError
from nbstore.ingestion import identified
from nbstore.ingestion.batches import Pace, count_batches
from nbstore.ingestion.feed import Feed, PathLike, path_key
from nbstore.ingestion.report import Forgotten
from nbstore.ingestion.spool import spooled
from nbstore.ingestion.writer import Change, Writer
from nbstore.storage.ledger import File


def forget_paths(
    writer: Writer,
    paths: Iterable[PathLike],
    ids_at: Callable[[PathLike], Iterable[str]] = lambda _: (),
) -> Forgotten:
    """Subtract the receipts of files or folders, which need not exist any more.

    `ids_at` recognises documents that have moved since, by their content.
    """
    report = Forgotten()
    with writer.open() as change:
        for key, path in {path_key(path): path for path in paths}.items():
            if _forget_path(change, key, report):
                continue
            if moved := change.receipts.with_ids(ids_at(path)):
                report.forgotten += identified.forget(change, moved.values())
            else:
                raise NotFoundError(
                    f"{path} is not in the ledger of {writer.name!r}, so nothing was forgotten;"
                    " `nbstore info` lists the files that are."
                )
    return report


def _forget_path(change: Change, path: str, report: Forgotten) -> bool:
    ledger = change.ledger
    files = ledger.at_or_under(path)
    for file in files:
        ledger.remove(file)
    report.forgotten += take_back(change, files)
    with_ids = identified.forget_origin(change, path)
    report.forgotten += with_ids

    its_batches = {checkpoint for file in files for checkpoint in file.checkpoints}
    for copy in (file for file in ledger.all() if its_batches.intersection(file.checkpoints)):
        if copy.has_ids:  # those ids have gone, so its next ingestion has to read it whole
            ledger.remove(copy)
            ledger.save(copy._replace(checkpoints=()))
        else:
            report.notes.append(
                f"The records that {copy.path} also holds stay counted until it is forgotten too."
            )
    return bool(files or with_ids)


def take_back(change: Change, removed: Iterable[File]) -> int:
    """Subtract the batches of these entries that no other has. Gives their number of records."""
    subtracted = 0
    for file in removed:
        for records, tally in change.ledger.release(file.checkpoints):
            try:
                change.apply(-tally)
            except BelowZeroError:
                raise BelowZeroError(
                    f"Some records of {file.path} were already forgotten without naming that file,"
                    " so nothing was changed; ingest them again from standard input first."
                ) from None
            subtracted += records
    return subtracted


def forget_feed(feed: Feed) -> Forgotten:
    """Subtract the records given, or those that are stored under their ids."""
    report = Forgotten()
    counted = count_batches(feed.read(), feed.count, Pace())
    with spooled(counted) as batches, feed.writer.open() as change:
        for batch in batches:
            change.apply(-change.renamed(batch.tally))
            receipts = identified.find(change, {receipt.id for receipt in batch.receipts})
            report.forgotten += batch.counted + identified.forget(change, receipts)
            batch.release()
    return report
