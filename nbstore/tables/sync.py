"""Makes a model follow a table, and keeps the tables that it follows from being confused."""

import re
from contextlib import suppress
from itertools import count

from nbstore.errors import ConflictError, NotFoundError
from nbstore.ingestion.batches import Pace
from nbstore.ingestion.feed import Feeds, Forgotten, IfChanged, Ingested
from nbstore.ingestion.forget import forget_files
from nbstore.ingestion.pipeline import check_if_changed, follow
from nbstore.ingestion.writer import Writer
from nbstore.tables import Table, catalog, keys
from nbstore.tables.source import TableSource
from nbstore.wording import setting


def sync(feeds: Feeds, source: TableSource, pace: Pace | None, if_changed: IfChanged) -> Ingested:
    check_if_changed(if_changed)
    source.require_ids()
    if if_changed != "replace":
        source.require_learned_columns()
    writer, before, rivals, notes = source.writer, source.followed, _rivals(source), []
    if rivals and if_changed == "refuse":
        other, reason = min(rivals.items())
        raise ConflictError(
            f"The model follows {other}, {reason}, so nothing was changed; give"
            f" {setting('if_changed', 'replace')} if {source.name} takes its place, or"
            f" {setting('if_changed', 'add')} if these are other records."
        )
    if rivals and if_changed == "add":
        source.use_prefix(_free_prefix(source))
        notes.append(f"From now on the ids of {source.name} start with {source.id_prefix!r}.")
        rivals = {}
    key = source.known_as

    def content() -> str:
        # What another sync has committed may come from a later snapshot, and must not be undone.
        if keys.followed_by(writer).get(key) != source.followed.get(key):
            source.take_snapshot()
        return source.content

    report = follow(feeds, source, key, pace, content, if_changed, source.for_next_sync)
    if key != source.plain_key and source.plain_key in before:
        _forget_if_there(writer, source.plain_key)  # the same rows, under their ids with no prefix
    for old in rivals:
        report.forgotten += (forgotten := _forget_if_there(writer, old))
        notes.append(f"Records forgotten with {old}, which this replaces: {forgotten:,}.")
    if key not in before:
        staying = before.keys() - {*rivals, source.plain_key}
        notes += [f"The model also follows {other}." for other in sorted(staying)]
    report.notes += notes
    return report


def _rivals(source: TableSource) -> dict[str, str]:
    """The model's sources that may be this one under another name, each with the reason."""
    if source.id_prefix:
        return {}
    rivals, unclear = {}, {}
    for key, row in source.followed.items():
        if key == source.known_as or keys.split(key)[1]:
            continue
        if keys.is_query(key) and keys.is_query(source.known_as):
            rivals[key] = "which may be an earlier form of this query"
        else:
            unclear[row.id] = key
    with source.writer.reading() as model:
        for ids in source.ids():
            if not (model and unclear):
                break
            counted = model.versions.counted(filter(None, ids), brief=True)
            for version in [*counted.values(), *model.versions.earlier(counted)]:
                if other := unclear.pop(version.source, None):
                    rivals[other] = f"which also has the id {version.id!r}"
    return rivals


def _free_prefix(source: TableSource) -> str:
    word = "query" if keys.is_query(source.known_as) else re.sub(r"\W+", "_", source.name)
    taken = {keys.split(key)[1] for key in source.followed}
    prefixes = (f"{word}{number if number > 1 else ''}:" for number in count(1))
    return next(each for each in prefixes if each not in taken)


def forget(writer: Writer, table: Table) -> Forgotten:
    """Neither the table nor its database need exist any more."""
    with catalog.database_of(table, writer.database) as database:
        names = [table.name, str(catalog.parse(table.name))] if table.name else [None]
        wanted = [keys.plain_key(name, table.sql, database, writer.database) for name in names]
    plain = {key: keys.split(key)[0] for key in keys.followed_by(writer)}
    # As in finding the table, the case of its name may differ, and its schema go without saying.
    for fold, schema in ((str, ""), (str.casefold, ""), (str.casefold, r"(?<=^table )[^./]+\.")):
        found = [key for key in plain if fold(re.sub(schema, "", plain[key])) in map(fold, wanted)]
        if len({plain[key] for key in found}) == 1:
            return forget_files(writer, found)
    writer.sources()  # raises if there is no such model
    raise NotFoundError(
        f"{writer.name!r} does not follow {wanted[0]}, so nothing was forgotten; it follows"
        f" {', '.join(map(repr, plain)) or 'no table'}."
    )


def _forget_if_there(writer: Writer, key: str) -> int:
    with suppress(NotFoundError):  # another sync was quicker
        return forget_files(writer, [key]).forgotten
    return 0
