"""The SQL that scores categories and numbers: a term for each value and class, then a sum."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from nbstore.storage.dialects import Dialect
from nbstore.storage.transaction import Transaction, to_json

Values = Mapping[int, Mapping[int, str | float]]
"""By document, then by attribute id."""

VARIANCE_FLOOR = 1e-9
"""This share of an attribute's overall variance is added to each class's, which may be zero."""

_OF_ATTRIBUTE = "{0}.model_id = :model AND {0}.attribute_id = a.id"
_OF_CLASS = _OF_ATTRIBUTE + " AND {0}.class_id = c.id"


class ValueQuery:
    """Sums or lists rows of `terms`. A NULL term stands for a probability of zero."""

    def __init__(self, terms: str, parameters: dict[str, Any]) -> None:
        self._terms = terms
        self._parameters = parameters

    def sums(self, tx: Transaction, values: Values) -> list[tuple[int, int, float, int, int]]:
        """For each document and class: the sum of its terms, its zeros and its known values."""
        sql = f"""SELECT doc, class_id, coalesce(sum(term), 0), count(*) - count(term), count(*)
                  FROM ({self._terms}) terms GROUP BY 1, 2"""
        return tx.rows(sql, docs=to_json(values), **self._parameters)

    def terms(
        self, tx: Transaction, values: Values
    ) -> list[tuple[int, int, int, int, float | None]]:
        """The document, attribute, class, count and term of each row."""
        return tx.rows(self._terms, docs=to_json(values), **self._parameters)


@lru_cache(maxsize=64)
def category_terms(dialect: Dialect, seen: str, unseen: str | None) -> str:
    """`seen` and `unseen` are a smoother's probabilities, over `n`, `t` and `a`."""
    its_count = f"{_OF_CLASS.format('n')} AND n.feature = v.value"
    any_count = f"{_OF_ATTRIBUTE.format('k')} AND k.feature = v.value"
    is_known = f"(SELECT true FROM nb_counts k WHERE {any_count} LIMIT 1)"
    return f"""
        SELECT CAST(d.key AS integer) AS doc, a.id, c.id AS class_id, coalesce(n.count, 0),
               CASE WHEN t.total IS NULL THEN -ln(CAST(a.features AS double precision))
                    WHEN n.count IS NULL THEN {f"ln({unseen})" if unseen else "NULL"}
                    ELSE ln({seen}) END AS term
        FROM {_values_by_class(dialect, is_known)}
        {dialect.probe("nb_totals", "t", _OF_CLASS.format("t"), optional=True)}
        {dialect.probe("nb_counts", "n", its_count, optional=True)}"""


@lru_cache(maxsize=64)
def number_terms(dialect: Dialect) -> str:
    """The log of a Gaussian density: the class's own or, if it has no values, the pooled one."""
    distance = "(CAST(v.value AS double precision) - coalesce(g.mean, a.mean))"
    variance = f"(coalesce(g.variance, a.variance) + {VARIANCE_FLOOR} * a.variance)"
    return f"""
        SELECT CAST(d.key AS integer) AS doc, a.id, c.id AS class_id, coalesce(g.count, 0),
               -(ln(:tau * {variance}) + {distance} * {distance} / {variance}) / 2 AS term
        FROM {_values_by_class(dialect, "a.variance > 0")}
        {dialect.probe("nb_numbers", "g", _OF_CLASS.format("g"), optional=True)}"""


def _values_by_class(dialect: Dialect, is_known: str) -> str:
    attribute = "a.model_id = :model AND a.id = CAST(v.key AS integer)"
    return f"""{dialect.each(":docs")} d CROSS JOIN {dialect.each("d.value")} v
        {dialect.probe("nb_attributes", "a", f"{attribute} AND {is_known}")}
        {dialect.probe("nb_classes", "c", "c.model_id = :model")}"""
