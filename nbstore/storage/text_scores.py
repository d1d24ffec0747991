"""The SQL that scores one text attribute, reading only the rows of the query's own features.

A feature adds `base` to every class, and `gain` more to each class that has had it. The first
part is a product; the second is the aggregate here. docs/method.md derives both.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nbstore.storage.dialects import Dialect
from nbstore.storage.transaction import Transaction, to_json

Bag = Mapping[str, int]
"""How often a document has each feature."""

_MANY_DOCUMENTS = 16
_MOST_COLUMNS = 200

_ITS_COUNTS = "n.model_id = :model AND n.attribute_id = :attribute AND n.feature = {}"
_ITS_TOTALS = "t.model_id = :model AND t.attribute_id = :attribute AND t.class_id = {}"


@dataclass(frozen=True)
class Formula:
    """SQL over a count's row `n`, its class's totals `t`, and its feature's `k.weight`."""

    gain: str
    base: str | None
    """None if a class that never had the feature gives it a probability of zero."""

    weight: str | None = None
    """An aggregate over the rows `n` of the feature `f.key`."""
    absent: str | None = None
    """What a feature adds by not being in the document, over `n.count`, which may be 0."""
    empty_base: str | None = None
    """The base of a class without counts, where `base` would divide by zero."""


@dataclass(slots=True)
class TextSums:
    """Of one document. The sequences follow the order of the query's classes."""

    gains: list[float]
    matched: list[float]
    """How many of the document's features the class has had, if zeros are possible."""
    known: int = 0
    occurrences: float = 0


class TextQuery:
    def __init__(self, formula: Formula, parameters: dict[str, Any], class_ids: Sequence[int]):
        self._formula = formula
        self._parameters = parameters
        self._class_ids = tuple(class_ids)
        self._places = {class_id: place for place, class_id in enumerate(class_ids)}

    def bases(self, tx: Transaction) -> dict[int, float | None]:
        formula = self._formula
        base = formula.base or "NULL"
        if formula.empty_base:
            base = f"CASE WHEN t.total = 0 THEN {formula.empty_base} ELSE {base} END"
        sql = f"SELECT t.class_id, {base} FROM {_all_totals(tx.dialect)}"
        return dict(tx.rows(sql, **self._parameters))

    def absences(self, tx: Transaction) -> dict[int, float]:
        """What a document without any feature scores. This alone reads all of a model's rows."""
        if not (absent := self._formula.absent):
            return {}
        sql = f"""
            SELECT t.class_id, (:distinct - t.features) * {absent}
            FROM {_all_totals(tx.dialect)} CROSS JOIN (SELECT 0 AS count) n
            UNION ALL
            SELECT n.class_id, sum({absent})
            FROM nb_counts n {_totals_for(tx.dialect, absent)}
            WHERE n.model_id = :model AND n.attribute_id = :attribute GROUP BY 1"""
        sums = dict.fromkeys(self._class_ids, 0.0)
        for class_id, part in tx.rows(sql, **self._parameters):
            sums[class_id] += part
        return sums

    def sums(self, tx: Transaction, bags: Mapping[int, Bag]) -> dict[int, TextSums]:
        """By document. One without a known feature is left out."""
        if (
            len(bags) >= _MANY_DOCUMENTS
            and len(self._class_ids) <= _MOST_COLUMNS
            and self._formula.base is not None
        ):
            return self._sums_by_column(tx, bags)
        places, has_zeros = self._places, self._formula.base is None
        sums = {doc: TextSums([0.0] * len(places), [0.0] * len(places)) for doc in bags}
        sql = _by_row(tx.dialect, self._formula, is_single=len(bags) == 1)
        for doc, class_id, gain, times in tx.rows(sql, docs=to_json(bags), **self._parameters):
            if class_id is None:
                sums[doc].known, sums[doc].occurrences = int(gain), times
            else:
                sums[doc].gains[places[class_id]] = gain
                if has_zeros:
                    sums[doc].matched[places[class_id]] = times
        return {doc: each for doc, each in sums.items() if each.known}

    def _sums_by_column(self, tx: Transaction, bags: Mapping[int, Bag]) -> dict[int, TextSums]:
        features = dict.fromkeys(sorted(set[str]().union(*bags.values())), 1)
        rows = tx.rows(
            _by_column(tx.dialect, self._formula, self._class_ids),
            features=to_json(features),
            docs=to_json(bags),
            **self._parameters,
        )
        return {doc: TextSums(gains, [], known, times) for doc, known, times, *gains in rows}

    def terms(
        self, tx: Transaction, bags: Mapping[int, Bag]
    ) -> list[tuple[int, str, int, int, float]]:
        """What `sums` adds up: the document, feature, class, count and gain of each row."""
        sql = f"""
            {_known(tx.dialect, self._formula)}
            SELECT k.doc, k.feature, n.class_id, n.count, {self._formula.gain}
            FROM {_rows_of_known(tx.dialect, self._formula)}"""
        return tx.rows(sql, docs=to_json(bags), **self._parameters)


@lru_cache(maxsize=64)
def _by_row(dialect: Dialect, formula: Formula, *, is_single: bool) -> str:
    """A row for each document and class, and one with no class that counts the known features."""
    # Sorting is most of the work, so the rows carry no more than they must.
    doc, groups = ("(SELECT doc FROM known LIMIT 1)", "2") if is_single else ("k.doc", "1, 2")
    matched = "sum(k.times)" if formula.base is None else "NULL"
    return f"""
        {_known(dialect, formula)}
        SELECT {doc}, n.class_id, sum(k.times * {formula.gain}), {matched}
        FROM {_rows_of_known(dialect, formula)}
        GROUP BY {groups}
        UNION ALL
        SELECT doc, NULL, count(*), sum(times) FROM known WHERE weight IS NOT NULL GROUP BY 1"""


@lru_cache(maxsize=64)
def _by_column(dialect: Dialect, formula: Formula, class_ids: tuple[int, ...]) -> str:
    """For many documents: each distinct feature's gains once, then a sum for each class."""
    gains = (f"sum({formula.gain}) FILTER (WHERE n.class_id = {c}) AS c{c}" for c in class_ids)
    times = "CAST(f.value AS double precision)"
    sums = (f"coalesce(sum({times} * g.c{c}), 0)" for c in class_ids)
    return f"""
        WITH known AS MATERIALIZED (
            SELECT f.key AS feature, {_weight(dialect, formula) if formula.weight else 1} AS weight
            FROM {dialect.each(":features")} f
        ), gains AS MATERIALIZED (
            SELECT k.feature, {", ".join(gains)}
            FROM {_rows_of_known(dialect, formula)}
            GROUP BY k.feature
        )
        SELECT CAST(d.key AS integer), count(*), sum({times}), {", ".join(sums)}
        FROM {dialect.each(":docs")} d CROSS JOIN {dialect.each("d.value")} f CROSS JOIN gains g
        WHERE g.feature = f.key
        GROUP BY 1"""


def _known(dialect: Dialect, formula: Formula) -> str:
    return f"""
        WITH known AS MATERIALIZED (
            SELECT CAST(d.key AS integer) AS doc, f.key AS feature,
                   CAST(f.value AS double precision) AS times, {_weight(dialect, formula)} AS weight
            FROM {dialect.each(":docs")} d CROSS JOIN {dialect.each("d.value")} f
        )"""


def _weight(dialect: Dialect, formula: Formula) -> str:
    """NULL for a feature that no class has had."""
    if formula.weight is None:
        return f"(SELECT 1 FROM nb_counts n WHERE {_ITS_COUNTS.format('f.key')} LIMIT 1)"
    return f"""(SELECT CASE WHEN count(*) > 0 THEN {formula.weight} END
                FROM nb_counts n {_totals_for(dialect, formula.weight)}
                WHERE {_ITS_COUNTS.format("f.key")})"""


def _rows_of_known(dialect: Dialect, formula: Formula) -> str:
    counts = dialect.probe("nb_counts", "n", _ITS_COUNTS.format("k.feature"))
    return f"known k {counts} {_totals_for(dialect, formula.gain)}"


def _totals_for(dialect: Dialect, expression: str) -> str:
    """The join costs a lookup for each row, so it is made only where it is used."""
    if not any(f"t.{column}" in expression for column in ("records", "total", "features")):
        return ""
    return dialect.probe("nb_totals", "t", _ITS_TOTALS.format("n.class_id"))


def _all_totals(dialect: Dialect) -> str:
    totals = dialect.probe("nb_totals", "t", _ITS_TOTALS.format("c.id"), optional=True)
    return f"""(
        SELECT c.id AS class_id, coalesce(t.records, 0) AS records,
               coalesce(t.total, 0) AS total, coalesce(t.features, 0) AS features
        FROM nb_classes c {totals}
        WHERE c.model_id = :model) t"""
