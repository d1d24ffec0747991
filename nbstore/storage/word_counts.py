"""Adds a tally to a lexicon's tables, keeping its totals, alphabet and index in step."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from sqlalchemy import Table

from nbstore import limits
from nbstore.errors import BelowZeroError, InputError, LimitError
from nbstore.storage import word_tables as tables
from nbstore.storage.models import ModelRow, Settings
from nbstore.storage.transaction import Transaction, to_json
from nbstore.storage.word_index import WordIndex
from nbstore.storage.word_queries import WordQueries
from nbstore.tally import Entry, Group, Tally

WORDS = Group("words")
LISTED = Group("listed")
ADDED = Group("added")
BANNED = Group("banned")
PAIRS = Group("pairs")
EDITS = Group("edits")

DISTINCT = "distinct"
"""The total that counts the rows of `nb_words`. Every other one is a section's sum."""

_PLACES = {
    WORDS: (tables.words, "count"),
    LISTED: (tables.words, "listed"),
    ADDED: (tables.words, "added"),
    BANNED: (tables.words, "banned"),
    PAIRS: (tables.pairs, "count"),
    EDITS: (tables.edits, "count"),
}


class WordCounts:
    kind = "lexicon"

    def apply(self, tx: Transaction, model: ModelRow, tally: Tally) -> None:
        for group in tally.keys() - _PLACES.keys():
            raise InputError(f"A lexicon has no {group.section!r} to count; load a lexicon's dump.")
        queries, write = WordQueries(tx, model.id), _Write(tx, model.id)
        sums = {group.section: counts.total() for group, counts in tally.items()}
        if max((Counter(queries.totals()) + Counter(sums)).values(), default=0) > limits.COUNT:
            raise LimitError("That would overflow a 64-bit count; use smaller counts.")

        touched = set[str]().union(*(tally[g] for g in tally if _PLACES[g][0] is tables.words))
        before = queries.words("count", touched).keys()
        deleted = False
        for group, counts in tally.items():
            deleted |= write.add(*_PLACES[group], counts)
        after = queries.words("count", touched).keys() if deleted else touched
        come, gone = after - before, before - after

        index = WordIndex(tx, model.id)
        index.add(come)
        index.remove(gone)
        letters = Counter("".join(come))
        letters.subtract("".join(gone))
        write.add(tables.letters, "count", letters)
        write.add(tables.totals, "count", sums | {DISTINCT: len(come) - len(gone)})

    def scan(self, tx: Transaction, model: ModelRow) -> Iterator[Entry]:
        for group, (table, column) in sorted(_PLACES.items()):
            sql = f"""SELECT {_key(table)}, {column} FROM {table.name}
                      WHERE model_id = :model AND {column} <> 0 ORDER BY 1"""
            for key, count in tx.stream(sql, model=model.id):
                yield (*group, key, count)

    def verify(self, tx: Transaction, model: ModelRow) -> Iterator[str]:
        totals: Counter[str] = Counter()
        for section, _, _, key, count in self.scan(tx, model):
            totals[section] += count
            if count < 0:
                yield f"{key!r} has the count {count} among the {section}."
        letters: Counter[str] = Counter()
        for word in _all_words(tx, model):
            totals[DISTINCT] += 1
            letters.update(word)
        queries = WordQueries(tx, model.id)
        yield from _differences("total", queries.totals(), totals)
        yield from _differences("count of the letter", queries.letters(), letters)
        if not WordIndex(tx, model.id).holds_exactly(_all_words(tx, model)):
            yield "The index of deletes and phonetic keys does not match the words."

    def essential_settings(self, tx: Transaction, model: ModelRow) -> Settings:
        return {}

    def merge_settings(self, tx: Transaction, model: ModelRow, loaded: Settings) -> Settings:
        return loaded | model.settings


class _Write:
    def __init__(self, tx: Transaction, model_id: int) -> None:
        self._tx = tx
        self._model_id = model_id

    def add(self, table: Table, column: str, counts: Mapping[str, int]) -> bool:
        """Add to one column, and say whether rows may have reached zero and gone."""
        if not counts:
            return False
        key, columns = _key(table), [each.name for each in table.columns if not each.primary_key]
        dialect = self._tx.dialect
        source = f"{dialect.each(':counts')} AS k"
        values = ", ".join("CAST(k.value AS bigint)" if c == column else "0" for c in columns)
        self._run(
            f"""INSERT INTO {table.name} (model_id, {key}, {", ".join(columns)})
                SELECT :model, k.key, {values} FROM {source} WHERE true ORDER BY 2
                ON CONFLICT (model_id, {key})
                DO UPDATE SET {column} = {table.name}.{column} + excluded.{column}""",
            counts,
        )
        if min(counts.values()) > 0:
            return False
        lowered = {name: 0 for name, count in counts.items() if count <= 0}
        row = f"doomed.model_id = :model AND doomed.{key} = k.key"
        negative = dialect.probe(table.name, "doomed", f"{row} AND doomed.{column} < 0")
        if self._run(f"SELECT 1 FROM {source} {negative} LIMIT 1", lowered):
            raise BelowZeroError
        at_zero = " AND ".join(f"doomed.{name} = 0" for name in columns)
        self._run(dialect.delete(table, source, f"{row} AND {at_zero}"), lowered)
        return True

    def _run(self, sql: str, counts: Mapping[str, int]) -> list[object]:
        return self._tx.rows(sql, model=self._model_id, counts=to_json(counts))


def _key(table: Table) -> str:
    return table.primary_key.columns.keys()[-1]


def _all_words(tx: Transaction, model: ModelRow) -> Iterable[str]:
    rows = tx.stream("SELECT word FROM nb_words WHERE model_id = :model", model=model.id)
    return (word for (word,) in rows)


def _differences(what: str, stored: Mapping[str, int], counted: Counter[str]) -> Iterator[str]:
    for name in sorted(stored.keys() | counted.keys()):
        if (found := stored.get(name, 0)) != counted[name]:
            yield f"The {what} {name!r} is {found}, but the counts give {counted[name]}."
