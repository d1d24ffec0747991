"""The exact inverse of ingestion. Each call is one transaction."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from nbstore import tags
from nbstore.errors import BelowZeroError, ConflictError, NotFoundError, SettingError
from nbstore.ingestion import digests, ids
from nbstore.ingestion.batches import Pace, count_batches, spooled
from nbstore.ingestion.comparing import in_chunks
from nbstore.ingestion.feed import Feed, Forgotten, Ingested, PathLike
from nbstore.ingestion.writer import OpenModel, Writer
from nbstore.reading import Source
from nbstore.records import Record
from nbstore.storage.classifier_sql import overcounted
from nbstore.storage.ledger import SourceRow, chain_of
from nbstore.tally import NUMBERS, Group, Tally
from nbstore.text import readable_path
from nbstore.wording import phrase, setting


def forget_files(
    writer: Writer,
    paths: Sequence[PathLike | BinaryIO],
    standard_input: Callable[[], Feed] | None = None,
    ids_at: Callable[[PathLike], Iterable[str]] = lambda _: (),
) -> Forgotten:
    """Forget files, folders or the keys of followed sources, which need not exist any more.

    `-` or an open file is read and subtracted. `ids_at` knows moved documents by their content.
    """
    named = [each for each in paths if isinstance(each, str | os.PathLike) and each != "-"]
    if standard_input and len(named) < len(paths):
        if len(paths) > 1:
            raise SettingError("Forget standard input by itself, and the files in another command.")
        return forget_feed(standard_input())
    report = Forgotten()
    with writer.open() as model:
        sources: set[SourceRow] = set()
        documents = defaultdict[int, set[str]](set)
        for path in named:
            files, held = find_path(model, path)
            sources.update(files)
            for source_id, its_ids in held.items():
                documents[source_id].update(its_ids)
            if files or held:
                continue
            if not (moved := ids.erase(model, ids_at(path))):
                listing = phrase(cli="`nbstore info`", python="`files()`")
                raise NotFoundError(
                    f"{path} is not in the ledger of {writer.name!r}, so nothing was forgotten;"
                    f" {listing} lists the files that are."
                )
            report.forgotten += moved
        _forget_sources(model, sorted(sources), documents, report)
    return report


def forget_deleted(writer: Writer, ingested: Sequence[Source], report: Ingested) -> None:
    """Forget the files that some folders no longer have, if they were read as the others are."""
    present, done = {digests.path_key(each.name) for each in ingested}, Forgotten()
    with writer.open() as model:
        deleted = set[SourceRow]()
        for folder in {digests.path_key(each.folder) for each in ingested if each.folder}:
            files = [f for f in model.ledger.sources_under(folder) if f.kind in ("rows", "ids")]
            options = {f.options for f in files if f.path in present}
            absent = (f for f in files if f.path not in present and not os.path.lexists(f.path))
            deleted.update(f for f in absent if f.options in options)
        _forget_sources(model, sorted(deleted), {}, done)
    report.forgotten += done.forgotten
    if deleted:
        report.notes.append(
            f"Records forgotten, as files such as {min(deleted).path} were deleted:"
            f" {done.forgotten:,}."
        )
    report.notes += done.notes


def find_path(model: OpenModel, path: PathLike) -> tuple[list[SourceRow], dict[int, list[str]]]:
    """What came under a key, from a path or from that folder: sources, and documents by source."""
    ledger = model.ledger
    as_key = readable_path(path)
    if keyed := [
        s for s in ledger.sources_under(as_key) if (s.kind, s.path) == ("followed", as_key)
    ]:
        return keyed, {}
    typed, target = digests.path_key(path), readable_path(Path(path).resolve())
    sources, documents = ledger.sources_under(typed), model.versions.documents_under(typed)
    if not any(each.path == typed for each in sources):  # it may have had another name, by a link
        sources += ledger.sources_under(target, by="target")
        documents = model.versions.documents_under(target) | documents
    return sources, documents


def has_ingested(writer: Writer, path: PathLike) -> bool:
    """Whether there is anything to forget at a path or in that folder."""
    with writer.reading() as model:
        return bool(model and any(find_path(model, path)))


def _forget_sources(
    model: OpenModel, sources: list[SourceRow], documents: dict[int, set[str]], report: Forgotten
) -> None:
    ledger = model.ledger
    without_ids = ledger.batches_of(each for each in sources if each.kind == "rows")
    for source in sources:
        ledger.remove(source)
    report.forgotten += take_back(model, sources)

    held = documents | {each.id: set(model.versions.ids_held_by(each.id)) for each in sources}
    with_ids = sum(ids.release(model, source_id, its_ids) for source_id, its_ids in held.items())
    report.forgotten += with_ids
    model.reopen(documents)
    if kept := len(set[str]().union(*held.values())) - with_ids:
        report.notes.append(f"Records that stay counted, as other sources hold them too: {kept:,}.")

    others = ledger.sources()
    if without_ids and (batches := ledger.batches_of(others)).keys() & without_ids.keys():
        report.notes += [
            f"The records that {other.path} also holds stay counted until it is forgotten too."
            for other in others
            if other.last_batch and chain_of(other, batches)[0].id in without_ids
        ]
    if with_ids and (unsure := [other for other in others if other.old_ids]):
        report.notes.append(
            "Files that were last ingested before the database was upgraded, such as"
            f" {unsure[0].path}, may hold some of those ids too; ingest them to get those back."
        )


def take_back(model: OpenModel, files: Iterable[SourceRow]) -> int:
    """Subtract the batches that these files had and none has now. Gives their number of records."""
    subtracted, unlabelled = 0, digests.of_records([Record({})], with_labels=True)
    if not (files := [each for each in files if each.last_batch]):
        return 0
    try:
        for file in files:
            for batch, tally in model.ledger.prune(file.last_batch):
                model.gather(tally)
                subtracted += batch.stop - batch.start
                if file.options == "{}":  # with --label or in a lexicon, an empty row does count
                    subtracted -= (batch.digests or b"").count(unlabelled)
        model.flush()
    except BelowZeroError:  # the first release let that happen
        raise BelowZeroError(
            f"Some records of {' or '.join(each.path for each in files[:3])} were already forgotten"
            " without naming the file, so nothing was changed; ingest them again from standard"
            " input first."
        ) from None
    return subtracted


def forget_ids(writer: Writer, spellings: Sequence[Sequence[str]]) -> Forgotten:
    """Forget records by id, each given in the ways in which it may be spelled."""
    with writer.open() as model:
        return Forgotten(ids.erase(model, ids.known_ids(model, spellings)))


def forget_feed(feed: Feed) -> Forgotten:
    """Subtract the records given, or those that are stored under their ids."""
    counted, given, wanted = 0, set[int](), list[list[str]]()

    def without_ids() -> Iterable[Record]:
        for some in in_chunks(feed.read()):
            for with_labels in (True, False):  # a file may have had one label for all
                given.update(digests.as_numbers(digests.of_records(some, with_labels=with_labels)))
            wanted.extend([each.id] for each in some if each.id)
            yield from (each for each in some if not each.id)

    taken = defaultdict[Group, set[str]](set)
    with (
        spooled(count_batches(without_ids(), feed, Pace())) as batches,
        feed.writer.open() as model,
    ):
        for batch in batches:
            tally, counted = Tally().add(model.renamed(batch.tally), -1), counted + batch.counted
            for group in (each for each in tally if each.section != NUMBERS):
                taken[group].update(tally[group])
            model.gather(tally)
        counted += ids.erase(model, ids.known_ids(model, wanted))
        model.flush()
        # A record that is given with only some of its tags would leave its counts in the others.
        if any(each.label == tags.ALL for each in taken) and overcounted(model.tx, model.model):
            raise BelowZeroError
        if taken:
            _refuse_to_rob_files(model, given, taken)
    return Forgotten(counted)


def _refuse_to_rob_files(
    model: OpenModel, forgotten: set[int], taken: Mapping[Group, set[str]]
) -> None:
    """A file's receipts would no longer be true if its records were taken by another way."""
    suspects = [
        batch
        for batch in model.ledger.batches()
        if batch.receipt_id
        and (batch.digests is None or not forgotten.isdisjoint(digests.as_numbers(batch.digests)))
    ]
    if not suspects:
        return
    # The same records may have been given directly as well. Then the counts still cover them.
    owed = Tally()
    for _, receipt in model.ledger.receipts():
        for group in taken.keys() & receipt.keys():
            counts = receipt[group]
            owed[group].update({key: counts[key] for key in taken[group] if key in counts})
    for section, attribute, label, key, count in model.counts.scan(model.tx, model.model):
        if (left := owed.get(Group(section, attribute, label))) and left.get(key, 0) <= count:
            left.pop(key, None)
    if any(owed.values()):
        files = model.ledger.sources()
        batches = model.ledger.batches_of(files)
        file = next(each for each in files if suspects[0] in chain_of(each, batches))
        raise ConflictError(
            f"Those records were counted from a file, such as {file.path}, so nothing was"
            " forgotten; forget the file by its name, or edit it and ingest it again with"
            f" {setting('if_changed', 'replace')}."
        )
