"""The SQL that adds to the counts of features: a fixed number of statements, however many."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from nbstore.errors import BelowZeroError
from nbstore.storage import class_tables as tables
from nbstore.storage.class_totals import Pair
from nbstore.storage.transaction import Transaction, to_json

Features = Mapping[Pair, Mapping[str, int]]

_SAME_FEATURE = """{0}.model_id = :model AND {0}.attribute_id = CAST(a.key AS integer)
                   AND {0}.feature = f.key"""
_SAME_ROW = _SAME_FEATURE + " AND {0}.class_id = CAST(c.key AS integer)"


class Stored(NamedTuple):
    """How much of a write the table holds."""

    rows: dict[Pair, int]
    features: dict[int, int]
    """By attribute id: those that any class has."""


class FeatureWrite:
    def __init__(self, tx: Transaction, model_id: int, features: Features) -> None:
        self._tx = tx
        self._model_id = model_id
        self._features = features
        self._distinct: dict[int, set[str]] = {}
        for (attribute_id, _), counts in features.items():
            self._distinct.setdefault(attribute_id, set()).update(counts)
        each = tx.dialect.each
        self._source = (
            f"{each(':tally')} a CROSS JOIN {each('a.value')} c CROSS JOIN {each('c.value')} f"
        )

    def run(self) -> Stored:
        """Add the counts, and say what is stored afterwards."""
        self._for_each_row(
            f"""{self._tx.dialect.insert} INTO nb_counts
                    (model_id, attribute_id, feature, class_id, count)
                SELECT :model, CAST(a.key AS integer), f.key, CAST(c.key AS integer),
                       CAST(f.value AS bigint)
                FROM {self._source} WHERE true ORDER BY 2, 3
                ON CONFLICT (model_id, attribute_id, feature, class_id)
                DO UPDATE SET count = nb_counts.count + excluded.count"""
        )
        if any(min(counts.values()) <= 0 for counts in self._features.values()):
            self._delete_zeros()
            return self.stored()
        return Stored(
            {pair: len(counts) for pair, counts in self._features.items()},
            {attribute_id: len(features) for attribute_id, features in self._distinct.items()},
        )

    def stored(self) -> Stored:
        known = self._classes_by_feature()
        rows = {}
        for (attribute_id, class_id), counts in self._features.items():
            classes, its_id = known[attribute_id], f" {class_id} "
            rows[attribute_id, class_id] = sum(its_id in classes.get(f, "") for f in counts)
        return Stored(rows, {a: len(features) for a, features in known.items()})

    def _classes_by_feature(self) -> dict[int, dict[str, str]]:
        """The ids, between spaces, of at least the written classes that have each known feature.

        One pass in key order: in a large table, looking rows up class by class takes twice as long.
        """
        dialect = self._tx.dialect
        known: dict[int, dict[str, str]] = {attribute_id: {} for attribute_id in self._distinct}
        asked = {a: dict.fromkeys(sorted(features), 0) for a, features in self._distinct.items()}
        rows = f"nb_counts n WHERE {_SAME_FEATURE.format('n')}"
        ids = f"{dialect.join_text}(CAST(n.class_id AS text), ' ')"
        lookup = f"SELECT ' ' || {ids} || ' ' FROM {rows}"
        first_class, *other_classes = {class_id for _, class_id in self._features}
        if not other_classes:  # as for one document: two probes beat reading every class's row
            lookup = f"SELECT coalesce(({lookup} AND n.class_id = :only), '') FROM {rows} LIMIT 1"
        for attribute_id, feature, classes in self._tx.rows(
            f"""SELECT * FROM (
                    SELECT CAST(a.key AS integer), f.key, ({lookup}) AS classes
                    FROM {dialect.each(":features")} a CROSS JOIN {dialect.each("a.value")} f
                    LIMIT :all OFFSET 0
                ) asked WHERE classes IS NOT NULL""",
            model=self._model_id,
            features=to_json(asked),
            only=first_class,
            all=sum(map(len, asked.values())),  # a limit keeps the lookup from being run twice
        ):
            known[attribute_id][feature] = classes
        return known

    def _delete_zeros(self) -> None:
        dialect = self._tx.dialect
        below_zero = dialect.probe("nb_counts", "n", f"{_SAME_ROW.format('n')} AND n.count < 0")
        if self._for_each_row(f"SELECT 1 FROM {self._source} {below_zero} LIMIT 1"):
            raise BelowZeroError
        at_zero = f"{_SAME_ROW.format('doomed')} AND doomed.count = 0"
        self._for_each_row(dialect.delete(tables.counts, self._source, at_zero))

    def _for_each_row(self, sql: str) -> list[Any]:
        return self._tx.rows(sql, model=self._model_id, tally=self._tally)

    @cached_property
    def _tally(self) -> str:
        nested: dict[int, dict[int, Mapping[str, int]]] = {}
        for (attribute_id, class_id), counts in self._features.items():
            nested.setdefault(attribute_id, {})[class_id] = counts
        return to_json(nested)
