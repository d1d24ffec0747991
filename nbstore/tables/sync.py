"""Makes a model follow a table, and keeps the tables that it follows from being confused."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import get_args

from nbstore.errors import ConflictError, NotFoundError, SettingError
from nbstore.ingestion.feed import Feed, Forgotten, IfChanged, Ingested
from nbstore.ingestion.forget import forget_files
from nbstore.ingestion.writer import Writer
from nbstore.storage.ledger import SourceRow
from nbstore.tables import Table, catalog
from nbstore.tables.source import TableSource, known_as
from nbstore.wording import setting

_PREFIXED = re.compile(r"(?s)(.*) \(ids start with (\w+:)\)")


def sync(
    writer: Writer,
    open_source: Callable[[], TableSource],
    follow: Callable[..., Ingested],
    if_changed: IfChanged,
) -> Ingested:
    """`follow(source, key, content=...)` is a classifier's or a lexicon's `pipeline.follow`."""
    if if_changed not in get_args(IfChanged):
        raise SettingError(
            f"{setting('if_changed')} is refuse, replace or add, not {if_changed!r}."
        )
    before = _followed(writer)
    source = open_source()
    source.require_key()
    source.needs_ids = True
    key, outdated, notes = _place(writer, source, before, if_changed)

    def content() -> str:
        # What another sync has committed may come from a later snapshot, and must not be undone.
        nonlocal before
        if (now := _followed(writer)).get(key) != before.get(key):
            before = now
            source.take_snapshot()
        return source.content

    report = follow(source, key, content=content)
    for old in outdated:
        with suppress(NotFoundError):  # another sync was quicker
            forgotten = _forget(writer, old).forgotten
            if old != source.known_as:  # rather than itself, before its ids had a prefix
                report.forgotten += forgotten
                notes.append(f"Records forgotten with {old}, which this replaces: {forgotten:,}.")
    report.notes += notes
    return report


def _place(
    writer: Writer, source: TableSource, followed: dict[str, SourceRow], if_changed: IfChanged
) -> tuple[str, list[str], list[str]]:
    """The source's key in the ledger, the keys that it takes the place of, and what to say."""
    own = source.known_as or ""
    prefixed = {match[1]: match[2] for match in map(_PREFIXED.fullmatch, followed) if match}
    if own in prefixed:
        source.id_prefix = prefixed[own]
        return _with_prefix(own, source.id_prefix), [own] if own in followed else [], []
    others = [row for key, row in followed.items() if key != own and not _PREFIXED.fullmatch(key)]
    rivals = _rivals(writer, source, others)
    if not rivals or if_changed == "replace":
        return own, list(rivals), []
    if if_changed == "refuse":
        other, reason = min(rivals.items())
        raise ConflictError(
            f"The model follows {other}, {reason}, so nothing was changed; give"
            f" {setting('if_changed', 'replace')} if {source.name} takes its place, or"
            f" {setting('if_changed', 'add')} if these are other records."
        )
    word = "query" if own.startswith("query ") else re.sub(r"\W+", "_", source.name)
    prefixes = (f"{word}{number if number > 1 else ''}:" for number in count(1))
    source.id_prefix = next(each for each in prefixes if each not in prefixed.values())
    note = f"From now on the ids of {source.name} start with {source.id_prefix!r}."
    return _with_prefix(own, source.id_prefix), [own] if own in followed else [], [note]


def _rivals(writer: Writer, source: TableSource, others: list[SourceRow]) -> dict[str, str]:
    """The sources that may be this one under another name, each with the reason."""
    rivals = {}
    if (source.known_as or "").startswith("query "):
        queries = (row.path for row in others if row.path.startswith("query "))
        rivals = dict.fromkeys(queries, "which may be an earlier form of this query")
    unclear = {row.id: row.path for row in others if row.path not in rivals}
    if not unclear:
        return rivals
    with writer.reading() as model:
        for page in source.ids() if model else ():
            assert model
            counted = model.versions.counted(filter(None, page), brief=True)
            for version in [*counted.values(), *model.versions.earlier(counted)]:
                if other := unclear.pop(version.source, None):
                    rivals[other] = f"which also has the id {version.id!r}"
    return rivals


def forget(writer: Writer, table: Table) -> Forgotten:
    """Neither the table nor its database need exist any more."""
    with catalog.database_of(table, writer.database) as database:
        names = [table.name, str(catalog.parse(table.name))] if table.name else [None]
        wanted = [known_as(name, table, database, writer.database) for name in names]
    followed = {key: _PREFIXED.sub(r"\1", key) for key in _followed(writer)}

    # As in finding the table, the case of its name may differ, and its schema go without saying.
    for fold, schema in ((str, ""), (str.casefold, ""), (str.casefold, r"(?<=^table )[^./]+\.")):
        spellings = set(map(fold, wanted))
        found = [
            key for key, plain in followed.items() if fold(re.sub(schema, "", plain)) in spellings
        ]
        if len({followed[key] for key in found}) == 1:
            return _forget(writer, *found)
    writer.sources()  # raises if there is no such model
    raise NotFoundError(
        f"{writer.name!r} does not follow {wanted[0]}, so nothing was forgotten; it follows"
        f" {', '.join(map(repr, followed)) or 'no table'}."
    )


def _forget(writer: Writer, *keys: str) -> Forgotten:
    def no_input() -> Feed:
        raise AssertionError("No key means standard input.")

    return forget_files(writer, keys, no_input)


def _followed(writer: Writer) -> dict[str, SourceRow]:
    with writer.reading() as model:
        sources = model.ledger.sources() if model else []
    return {row.path: row for row in sources if row.kind == "followed"}


def _with_prefix(key: str, prefix: str) -> str:
    return f"{key} (ids start with {prefix})"
