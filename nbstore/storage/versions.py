"""Records with ids: the version that each source holds, and the corrections of their labels.

The version that is counted is in `nb_records`. Those that it hides wait in `nb_earlier_records`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from nbstore.storage import sql
from nbstore.storage.ledger import at_or_under, path_range
from nbstore.storage.models import ModelQueries
from nbstore.storage.schema import MODEL, Key, key, model_table, required, rows_of

DIRECT = 0
"""The source of what came from standard input, from Python or over HTTP."""
UNKNOWN = -1
"""The source of a document of format 1, until its folder is ingested again."""


class Version(NamedTuple):
    id: str
    source: int
    label: str
    """As the source gives it. A lexicon's records have the empty label."""
    digest: str
    rank: int = 0
    """Higher for a version that came later."""
    path: str | None = None
    """Of a document: its file, or its slot in an mbox."""
    gone: bool = False
    """Whether the document was missing when its source was last read."""
    header: str | None = None
    opening: str | None = None
    """Of a mail that may have been half written: digests by which the whole one is known."""
    packed: bytes | None = None
    """The record's summary, or its tally with no label.

    An earlier version is stored without it if it equals the counted version's."""


class History(NamedTuple):
    """All that is stored under one id."""

    versions: list[Version]
    """One for each source that holds the record. The first is counted."""
    corrections: dict[str, str]
    """The right label, by the label that a source gives."""

    def held_by(self, source: int) -> Version | None:
        return next((each for each in self.versions if each.source == source), None)


def _table(name: str, source: sa.Column[Any]) -> sa.Table:
    def index_if_set(column: str) -> sa.Index:
        is_set = sa.text(f"{column} IS NOT NULL")
        where = {"sqlite_where": is_set, "postgresql_where": is_set}
        return sa.Index(f"{name}_{column}", "model_id", column, **where)  # type: ignore[arg-type]

    return model_table(
        name,
        key("id", Key),
        source,
        required("label", Key),
        required("digest", sa.Text),
        required("rank", sa.Integer),
        sa.Column("path", Key),
        required("gone", sa.Boolean),
        sa.Column("header", Key),
        sa.Column("opening", sa.Text),
        sa.Column("tally", sa.LargeBinary),
        sa.Index(f"{name}_source", "model_id", "source"),
        index_if_set("path"),
        index_if_set("header"),
    )


counted = _table("nb_records", required("source", sa.Integer))
earlier = _table("nb_earlier_records", key("source"))

# While the counted version has `source_label`, the record counts under `label`.
corrections = model_table(
    "nb_corrections", key("id", Key), key("source_label", Key), required("label", Key)
)

_ROWS_IN: dict[sa.Table, Callable[[History], Iterable[Any]]] = {
    counted: lambda history: history.versions[:1],
    earlier: lambda history: (
        (*each[:-1], None) if each.packed == history.versions[0].packed else each
        for each in history.versions[1:]
    ),
    corrections: lambda history: (
        (history.versions[0].id, *c) for c in history.corrections.items()
    ),
}

_SOURCE = sa.bindparam("source", type_=sa.Integer)


@cache
def _lookup(
    table: sa.Table, column: str, *, brief: bool = False, one_source: bool = False
) -> sa.Executable:
    asked = sql.each(sa.bindparam("keys"), "asked")
    same = (table.c.model_id == MODEL) & (table.c[column] == asked.c.key)
    if one_source:
        same &= table.c.source == _SOURCE
    columns = [*table.c[1:-1], sa.null()] if brief else table.c[1:]
    return sa.select(*columns).select_from(sql.probe(asked, table, same))


@cache
def _ids_held(table: sa.Table) -> sa.Executable:
    return sa.select(table.c.id).where(table.c.model_id == MODEL, table.c.source == _SOURCE)


@cache
def _documents_under(table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    found = table.c.model_id == MODEL, at_or_under(table.c.path)
    return sa.select(table.c.source, table.c.id).where(*found)


_ANY = sa.select(counted.c.id).where(counted.c.model_id == MODEL).limit(1)
_ANY_EARLIER = rows_of(earlier, earlier.c.source == _SOURCE).limit(1)
_ANY_UNDER = sa.union_all(_documents_under(counted), _documents_under(earlier)).limit(1)


def _drop_idle_corrections() -> sa.Executable:
    def exists(table: sa.Table, condition: Any) -> Any:
        same = table.c.model_id == corrections.c.model_id, table.c.id == corrections.c.id
        return sa.exists().where(*same, condition).correlate(corrections)

    is_held = (exists(t, t.c.label == corrections.c.source_label) for t in (counted, earlier))
    return sa.delete(corrections).where(
        corrections.c.model_id == MODEL,
        # A source that is still being read may yet return to the label, in a later row.
        exists(counted, counted.c.source == _SOURCE),
        ~sa.or_(*is_held),
    )


_DROP_IDLE_CORRECTIONS = _drop_idle_corrections()


class Versions(ModelQueries):
    # Reading

    def exist(self) -> bool:
        return bool(self._rows(_ANY))

    def counted(self, ids: Iterable[str], *, brief: bool = False) -> dict[str, Version]:
        """By id. A brief version lacks its tally."""
        found = self._look_up(_lookup(counted, "id", brief=brief), ids)
        return {row[0]: Version._make(row) for row in found}

    def earlier(self, ids: Iterable[str], source: int | None = None) -> list[Version]:
        statement = _lookup(earlier, "id", one_source=source is not None)
        return list(map(Version._make, self._look_up(statement, ids, source=source)))

    def held_by(self, source: int, counted: Mapping[str, Version]) -> dict[str, Version]:
        """One source's versions of some records, given those that are counted."""
        held = {each.id: each for each in counted.values() if each.source == source}
        return held | {each.id: each for each in self.earlier(counted.keys() - held.keys(), source)}

    def having(self, column: str, values: Collection[str]) -> defaultdict[str, list[Version]]:
        """All the versions with each of these paths, or of these headers."""
        found = defaultdict(list)
        for table in (counted, earlier):
            for row in self._look_up(_lookup(table, column), values):
                found[row[Version._fields.index(column)]].append(Version._make(row))
        return found

    def ids_held_by(self, source: int) -> Iterator[str]:
        for table in (counted, earlier):
            yield from (each for (each,) in self._stream(_ids_held(table), source=source))

    def has_earlier(self, source: int) -> bool:
        return bool(self._rows(_ANY_EARLIER, source=source))

    def any_under(self, path: str) -> bool:
        return bool(self._rows(_ANY_UNDER, **path_range(path)))

    def documents_under(self, path: str) -> dict[int, list[str]]:
        """The ids of the documents at a path or in that folder, by source."""
        found: dict[int, list[str]] = {}
        for table in (counted, earlier):
            for source, record_id in self._rows(_documents_under(table), **path_range(path)):
                found.setdefault(source, []).append(record_id)
        return found

    def histories(self, ids: Iterable[str]) -> dict[str, History]:
        found = {id: History([each], {}) for id, each in self.counted(ids).items()}
        for each in sorted(self.earlier(found), key=lambda each: -each.rank):
            versions = found[each.id].versions
            versions.append(each if each.packed else Version(*each[:-1], versions[0].packed))
        for id, given, right in self._look_up(_lookup(corrections, "id"), found):
            found[id].corrections[given] = right
        return found

    def everything(self, table: sa.Table) -> Iterator[Any]:
        return self._stream(rows_of(table).order_by(*table.primary_key))

    # Writing

    def save(self, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
        self._tx.upsert(table, [(self._model_id, *row) for row in rows])

    def save_counted(self, versions: Iterable[Version]) -> None:
        self.save(counted, versions)

    def remove(self, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
        """Each row starts with its key."""
        self._tx.delete(table, [(self._model_id, *row) for row in rows])

    def rewrite(self, before: Collection[History], after: Collection[History]) -> None:
        """Write the difference."""
        for table, rows_in in _ROWS_IN.items():
            old, new = (set(chain.from_iterable(map(rows_in, some))) for some in (before, after))
            key_of = itemgetter(slice(len(table.primary_key) - 1))
            come = sorted(new - old, key=key_of)
            self.remove(table, sorted(set(map(key_of, old - new)).difference(map(key_of, come))))
            self.save(table, come)

    def move(self, old_source: int, old_path: str, source: int, path: str) -> None:
        """Give another source, and another start to their paths, to the documents under a path."""
        for table in (counted, earlier):
            theirs = table.c.model_id == self._model_id, table.c.source == old_source
            rest = sa.func.substr(table.c.path, len(old_path) + 1, type_=sa.Text)
            statement = sa.update(table).where(*theirs, at_or_under(table.c.path))
            self._tx.connection.execute(
                statement.values(source=source, path=path + rest), path_range(old_path)
            )

    def drop_idle_corrections(self, source: int) -> None:
        """Of a source's records, end the corrections of labels that no source gives any more."""
        self._rows(_DROP_IDLE_CORRECTIONS, source=source)

    def rename_labels(self, rename: Callable[[str], str]) -> None:
        for table in (counted, earlier):
            ours, label = table.c.model_id == self._model_id, table.c.label
            labels = self._tx.connection.execute(sa.select(label).distinct().where(ours)).scalars()
            pairs = [(each, now) for each in labels if (now := rename(each)) != each]
            for start in range(0, len(pairs), 5000):  # a tag may be in very many sets
                changed = dict(pairs[start : start + 5000])
                update = sa.update(table).where(ours, label.in_(list(changed)))
                self._tx.connection.execute(update.values(label=sa.case(changed, value=label)))
        stored = [r for r in self.everything(corrections) if r[1:] != (*map(rename, r[1:]),)]
        self.remove(corrections, stored)
        self.save(corrections, ((i, *map(rename, both)) for i, *both in stored))
