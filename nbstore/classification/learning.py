"""A classifier's side of ingestion: how its sources are read and counted, and its labels renamed.

Every query imports this, so the machinery of ingestion is imported where it is used.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from nbstore import tags
from nbstore.classification.features import PAIRS, WHOLE, RecordCounter, StoredExtractor
from nbstore.classification.settings import (
    ClassifierOptions,
    check_same_counting,
    counting_options,
    counting_settings,
    earlier_columns,
    merge_settings,
    stored_columns,
    with_columns,
)
from nbstore.errors import ConflictError, NotFoundError, SettingError
from nbstore.ingestion.writer import Classes, OpenModel, Writer
from nbstore.plugin import registry
from nbstore.reading import (
    Columns,
    ReadOptions,
    Source,
    alike,
    given_label,
    id_spellings,
    infer_columns,
    label_key,
    open_sources,
    read_queries,
    read_records,
)
from nbstore.reading.tag_cells import read_tags
from nbstore.reading.values import as_typed
from nbstore.records import TEXT, Record
from nbstore.storage import classifier_sql
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.models import ModelRow, Settings
from nbstore.storage.transaction import Transaction
from nbstore.tally import Tally
from nbstore.wording import phrase

if TYPE_CHECKING:
    from nbstore.ingestion.feed import Feed, Feeds, Forgotten, PathLike


# Learning


def feeds(writer: Writer, options: ClassifierOptions, stated: Columns | None) -> Feeds:
    from nbstore.ingestion.feed import Feeds

    roles = stated or Columns()
    return Feeds(
        replace(writer, merge_settings=partial(merge_settings, options, roles)),
        partial(_feed, options, roles),
        lambda settings: stored_columns(settings).merged(roles).to_json(),
    )


def _feed(asked: ClassifierOptions, stated: Columns, writer: Writer, source: Source) -> Feed:
    from nbstore.ingestion.feed import Feed
    from nbstore.storage.ledger import options_text

    settings = writer.stored_settings()
    stored = stored_columns(settings)
    columns = infer_columns(source, stated, stored)
    options = counting_options(asked, settings, columns, is_mail=source.is_mail)
    if options.extractor:
        registry.extractor(options.extractor)  # if it is missing, say so before reading

    def read_other(roles: Columns, path: Path) -> Iterator[Record]:
        return read_records(alike(source, path), roles)

    earlier = earlier_columns(with_columns(settings, columns)) if source.path else []
    has_gained_a_column = stored.kinds and stored.attributes != columns.attributes
    if source.path and has_gained_a_column and stored not in earlier:
        earlier.append(stored)
    label = source.options.label
    merged = merge_settings(options, columns, settings)
    counter = RecordCounter.for_settings(merged)

    def merge(now: Settings) -> Settings:
        changed = merged if now in (settings, merged) else merge_settings(options, columns, now)
        if "text" in columns.kinds.values() and StoredExtractor.of(changed) != counter.extractor:
            raise ConflictError("Another process has begun the model in another way; try again.")
        if RecordCounter.for_settings(changed).tag_aliases != counter.tag_aliases:
            raise ConflictError("Another process has changed the model's tags; try again.")
        return changed

    return Feed(
        writer=replace(writer, merge_settings=merge),
        count=counter,
        summarise=counter.summarise,
        name=source.name,
        read=lambda: read_records(source, columns, unique_ids=not columns.keep_last),
        path=source.path,
        read_other=partial(read_other, columns),
        options=options_text({} if label is None else {"label": label.strip()}),
        with_labels=label is None,
        is_table=True,
        is_documents=source.is_documents,
        earlier_readings=[
            partial(read_other, each, source.path) for each in earlier if source.path
        ],
    )


# Forgetting and correcting


def forget_files(
    writer: Writer,
    paths: Sequence[PathLike | BinaryIO],
    stated: Columns | None,
    reading: ReadOptions | None,
) -> Forgotten:
    from nbstore.ingestion import forget

    def standard_input() -> Feed:
        [source] = open_sources(paths, reading or ReadOptions())
        return feed_to_forget(writer, source, stated)

    def ids_at(path: PathLike) -> Iterator[str]:
        sources = open_sources([path], ReadOptions()) if Path(path).exists() else []
        for source in (each for each in sources if each.is_documents):
            queries = read_queries(source, Columns.stated(text=[TEXT]))
            yield from (query.record.id for query in queries if query.record.id)

    return forget.forget_files(writer, paths, standard_input, ids_at)


def feed_to_forget(writer: Writer, source: Source, stated: Columns | None) -> Feed:
    from nbstore.ingestion.feed import Feed

    writer.database.expect_write()
    with writer.existing() as model:
        settings = model.model.settings
    columns = stored_columns(settings).merged(stated or Columns())
    count = RecordCounter.for_settings(settings, columns)
    read = partial(read_records, source, columns, label_required=not source.is_mail)  # it has an id
    return Feed(writer, count, source.name, read)


def relabel(writer: Writer, record_id: object, label: object) -> None:
    from nbstore.ingestion import ids

    with writer.open() as model:
        [known_id] = ids.known_ids(model, [id_spellings(record_id)])
        known = [*_labels(model), *model.model.settings.get("aliases", ())]
        if (columns := stored_columns(model.model.settings)).tags:
            read = partial(given_label, known=known)
            given = read_tags(read, columns.label_separator, as_typed(label)) or ""
        else:
            given = given_label(label, known)
        ids.correct(model, {known_id: model.label(given)})


# Labels


def rename_labels(model: OpenModel, renamings: Mapping[str, str]) -> None:
    names = {given_label(old): given_label(new) for old, new in renamings.items()}
    for old, new in names.items():
        if names.get(new, new) != new:
            raise SettingError(
                f"Renaming both to and from {new!r} would merge their classes for good; rename one"
                " at a time, by way of a spare name."
            )
        _rename_label(model, old, new)


def _rename_label(model: OpenModel, old: str, new: str) -> None:
    """Merge one class into another, in counts and receipts alike, and remember the alias."""
    labels = _labels(model)
    old = given_label(old, set(labels) - {new})
    aliases = {
        alias: new if target == old else target
        for alias, target in model.model.settings.get("aliases", {}).items()
        if alias != new
    }
    if old not in labels and new not in labels:
        listing = phrase(cli="`nbstore info`", python="`describe()`")
        raise NotFoundError(f"The model has no label {old!r}; {listing} lists those it has.")
    if old == new:
        return
    if {old, new} <= {*labels} and stored_columns(model.model.settings).tags:
        raise ConflictError(
            f"The tags {old!r} and {new!r} cannot be merged, as a record that has both would count"
            " twice; change them in the records, and ingest those again."
        )
    rename = partial(tags.renamed, names={old: new})
    entries = classifier_sql.scan(model.tx, model.model)
    moving = Tally.of(entry for entry in entries if entry[2] == old)
    model.apply(moving.relabelled(rename).add(moving, -1))
    for receipt_id, receipt in model.ledger.receipts():
        if any(group.label == old for group in receipt):
            model.ledger.save_receipt(receipt.relabelled(rename).pack(), receipt_id)
    model.versions.rename_labels(rename)
    aliases = dict(sorted({**aliases, old: new}.items()))
    model.save_settings({**model.model.settings, "aliases": aliases})


def _labels(model: OpenModel) -> list[str]:
    return list(ClassTotals.read(model.tx, model.model.id).labelled)


def _check_spellings(classes: Classes) -> None:
    """A new label that differs from another only by a slip would split its class."""
    if not (new := set(classes.after).difference(classes.before)):
        return
    spellings = {label_key(label): label for label in classes.after if label not in new}
    for label in sorted(new):
        if (other := spellings.setdefault(label_key(label), label)) != label:
            what = "case" if other.casefold() == label.casefold() else "how they are written"
            alias = ", or make one an alias of the other with"
            or_rename = phrase(
                cli=f"{alias} `nbstore configure --rename-label`",
                python=f"{alias} `rename_labels`",
                http="",
            )
            raise ConflictError(
                f"The labels {other!r} and {label!r} differ only in {what}; use one spelling"
                f"{or_rename}."
            )


# Counts


class ClassCounts:
    """How a classifier keeps its counts: its `CountStore`."""

    kind = "classifier"

    scan = staticmethod(classifier_sql.scan)
    counter = staticmethod(RecordCounter.for_settings)
    verify = staticmethod(classifier_sql.verify)

    def apply(self, tx: Transaction, model: ModelRow, tally: Tally) -> Classes:
        classes = Classes(*classifier_sql.apply(tx, model, tally))
        _check_spellings(classes)
        return classes

    def essential_settings(self, tx: Transaction, model: ModelRow) -> Settings:
        all_kinds = stored_columns(model.settings).kinds
        names = ClassTotals.read(tx, model.id).attributes
        kinds = {name: all_kinds[name] for name in names if name not in (PAIRS, WHOLE)}
        is_used = {
            **dict.fromkeys(StoredExtractor._fields, "text" in kinds.values()),
            "bins": "number" in kinds.values(),
            "pairs": PAIRS in names,
        }
        counting = {k: v for k, v in counting_settings(model.settings).items() if is_used[k]}
        roles = {"tags": True} if stored_columns(model.settings).tags else {}
        return {**counting, "columns": {"kinds": kinds, **roles}}

    def merge_settings(self, tx: Transaction, model: ModelRow, loaded: Settings) -> Settings:
        """Where the two may differ, the stored model's choice stands."""
        stored = model.settings
        ours, theirs = ClassifierOptions.stored(stored), ClassifierOptions.stored(loaded)
        check_same_counting(stored, loaded)
        options = ClassifierOptions(extractor=theirs.extractor).over(ours) if stored else theirs
        columns = stored_columns(loaded).merged(stored_columns(stored))
        aliases = dict(stored.get("aliases", {}))
        taken = {*aliases, *aliases.values(), *ClassTotals.read(tx, model.id).classes}
        for alias, label in loaded.get("aliases", {}).items():
            if alias not in taken:
                aliases[alias] = aliases.get(label, label)
        its_columns = [*earlier_columns(loaded), stored_columns(loaded)]
        settings = {**(stored or loaded), **options.as_dict(), **counting_settings(loaded)}
        settings = with_columns(settings, columns, *its_columns)
        return settings | ({"aliases": aliases} if aliases else {})
