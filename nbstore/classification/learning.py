"""Connects sources of labelled records to the counting machinery."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from nbstore.classification.features import RecordCounter
from nbstore.classification.settings import (
    ClassifierOptions,
    counting_options,
    earlier_columns,
    merge_settings,
    stored_columns,
    with_columns,
)
from nbstore.ingestion.batches import Pace
from nbstore.ingestion.feed import Feed, PathLike
from nbstore.ingestion.forgetting import forget_feed, forget_paths
from nbstore.ingestion.pipeline import ingest
from nbstore.ingestion.plan import IfChanged
from nbstore.ingestion.report import Forgotten, Ingested
from nbstore.ingestion.writer import Writer, existing_model
from nbstore.plugin import registry
from nbstore.reading import (
    Columns,
    ReadOptions,
    Source,
    infer_columns,
    open_sources,
    read_queries,
    read_records,
)
from nbstore.records import TEXT, Record
from nbstore.storage.classifier_sql import category_values


@dataclass(frozen=True)
class Feeds:
    writer: Writer
    options: ClassifierOptions
    stated: Columns

    def ingest(
        self, sources: Sequence[Source], pace: Pace | None, if_changed: IfChanged = "refuse"
    ) -> Ingested:
        return ingest(sources, self._feed, pace or Pace(), if_changed)

    def forget(self, source: Source) -> Forgotten:
        with self.writer.database.read() as tx:
            settings = existing_model(tx, self.writer.counts.kind, self.writer.name).settings
        columns = stored_columns(settings).merged(self.stated)
        count = RecordCounter.for_settings(settings, columns)
        return forget_feed(
            Feed(self.writer, count, source.name, lambda: read_records(source, columns))
        )

    def forget_paths(self, paths: Sequence[PathLike]) -> Forgotten:
        def ids_at(path: PathLike) -> Iterator[str]:
            sources = open_sources([path], ReadOptions()) if Path(path).exists() else []
            for source in (each for each in sources if each.is_documents):
                queries = read_queries(source, Columns.stated(text=[TEXT]))
                yield from (query.record.id for query in queries if query.record.id)

        return forget_paths(self.writer, paths, ids_at)

    def _feed(self, source: Source) -> Feed:
        settings = self.writer.stored_settings()
        stored = stored_columns(settings)
        columns = infer_columns(source, self.stated, stored)
        options = counting_options(self.options, settings, columns, is_mail=source.is_mail)
        if options.extractor:
            registry.extractor(options.extractor)  # if it is missing, say so before reading
        known_values = self._category_values(stored.numerals)

        def read_other(roles: Columns, path: Path) -> Iterator[Record]:
            return read_records(source.alike(path), roles)

        earlier = earlier_columns(with_columns(settings, columns)) if source.path else []
        return Feed(
            writer=replace(self.writer, merge_settings=partial(merge_settings, options, columns)),
            count=RecordCounter.for_settings(merge_settings(options, columns, settings)),
            name=source.name,
            read=lambda: read_records(source, columns, known_values=known_values),
            path=source.path,
            read_other=partial(read_other, columns),
            earlier_readings=[partial(read_other, each) for each in earlier],
            options={} if source.options.label is None else {"label": source.options.label.strip()},
            is_documents=source.is_documents,
        )

    def _category_values(self, names: Sequence[str]) -> dict[str, list[str]]:
        if not names:
            return {}
        with self.writer.database.read() as tx:
            model = existing_model(tx, self.writer.counts.kind, self.writer.name)
            return category_values(tx, model, names)
