"""Adds a tally to a classifier's tables, keeping every total in step."""

from collections import Counter
from collections.abc import Mapping
from itertools import count as count_from

from nbstore import limits
from nbstore.errors import BelowZeroError, ConflictError, LimitError
from nbstore.storage import class_tables as tables
from nbstore.storage.class_outline import Attribute, Class, Moments, Outline, Pair, Totals
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction, to_json
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Tally

_LARGEST_COUNT = 2**63 - 1

_SAME_FEATURE = """{0}.model_id = :model AND {0}.attribute_id = CAST(a.key AS integer)
                   AND {0}.feature = f.key"""
_SAME_ROW = _SAME_FEATURE + " AND {0}.class_id = CAST(c.key AS integer)"


def apply(tx: Transaction, model: ModelRow, tally: Tally) -> None:
    before = Outline.read(tx, model.id)
    outline = before.copy()
    _number_newcomers(outline, tally)
    features: dict[Pair, Counter[str]] = {}
    for (section, name, label), counts in tally.items():
        its_class = outline.classes[label]
        if not name:
            outline.classes[label] = its_class._replace(records=its_class.records + counts.total())
            continue
        attribute = outline.attributes[name]
        pair = attribute.id, its_class.id
        totals = outline.totals.get(pair, Totals())
        if section == RECORDS:
            outline.totals[pair] = totals._replace(records=totals.records + counts.total())
            outline.attributes[name] = attribute._replace(
                records=attribute.records + counts.total()
            )
        elif section == FEATURES and counts:
            outline.totals[pair] = totals._replace(total=totals.total + counts.total())
            features[pair] = counts
        elif section == NUMBERS:
            added = Moments(counts["count"], counts["sum"], counts["squares"])
            outline.moments[pair] = outline.moments.get(pair, Moments()).plus(added)
    _check_limits(outline)
    if features:
        _FeatureWrite(tx, model.id, features).run(outline)
    _drop_zeros(outline)
    _pool_numbers(outline)
    if outline.classes.keys() - before.classes.keys():
        _check_spellings(outline)
    outline.write(tx, model.id, before)


class _FeatureWrite:
    """Upserts counts, and finds how many features each attribute and class gained or lost."""

    def __init__(self, tx: Transaction, model_id: int, features: Mapping[Pair, Counter[str]]):
        self._tx = tx
        self._model_id = model_id
        self._features = features
        nested: dict[int, dict[int, Counter[str]]] = {}
        for (attribute_id, class_id), counts in features.items():
            nested.setdefault(attribute_id, {})[class_id] = counts
        self._tally = to_json(nested)
        self._distinct = {a: set[str]().union(*classes.values()) for a, classes in nested.items()}
        each = tx.dialect.each
        self._source = (
            f"{each(':tally')} a CROSS JOIN {each('a.value')} c CROSS JOIN {each('c.value')} f"
        )

    def run(self, outline: Outline) -> None:
        is_first = not any(attribute.features for attribute in outline.attributes.values())
        rows_before, features_before = ({}, {}) if is_first else self._count_stored()
        self._run(
            f"""INSERT INTO nb_counts (model_id, attribute_id, feature, class_id, count)
                SELECT :model, CAST(a.key AS integer), f.key, CAST(c.key AS integer),
                       CAST(f.value AS bigint)
                FROM {self._source} WHERE true ORDER BY 2, 3
                ON CONFLICT (model_id, attribute_id, feature, class_id)
                DO UPDATE SET count = nb_counts.count + excluded.count"""
        )
        if any(min(counts.values()) <= 0 for counts in self._features.values()):
            self._delete_zeros()
            rows_after, features_after = self._count_stored()
        else:
            rows_after = {pair: len(counts) for pair, counts in self._features.items()}
            features_after = {a: len(features) for a, features in self._distinct.items()}

        for pair in self._features:
            totals = outline.totals[pair]
            gained = rows_after.get(pair, 0) - rows_before.get(pair, 0)
            outline.totals[pair] = totals._replace(features=totals.features + gained)
        for name, attribute in outline.attributes.items():
            gained = features_after.get(attribute.id, 0) - features_before.get(attribute.id, 0)
            outline.attributes[name] = attribute._replace(features=attribute.features + gained)

    def _count_stored(self) -> tuple[dict[Pair, int], dict[int, int]]:
        """How many of the tally's rows, and of its distinct features, the table has."""
        dialect = self._tx.dialect
        rows = self._run(
            f"""SELECT n.attribute_id, n.class_id, count(*)
                FROM {self._source} {dialect.probe("nb_counts", "n", _SAME_ROW.format("n"))}
                GROUP BY 1, 2"""
        )
        features = self._tx.rows(
            f"""SELECT CAST(a.key AS integer),
                       (SELECT count(*) FROM {dialect.each("a.value")} f
                        WHERE (SELECT true FROM nb_counts n
                               WHERE {_SAME_FEATURE.format("n")} LIMIT 1))
                FROM {dialect.each(":features")} a""",
            model=self._model_id,
            features=to_json({a: dict.fromkeys(sorted(f), 0) for a, f in self._distinct.items()}),
        )
        return {(a, c): n for a, c, n in rows}, dict(features)

    def _delete_zeros(self) -> None:
        dialect = self._tx.dialect
        below_zero = dialect.probe("nb_counts", "n", f"{_SAME_ROW.format('n')} AND n.count < 0")
        if self._run(f"SELECT 1 FROM {self._source} {below_zero} LIMIT 1"):
            raise BelowZeroError
        at_zero = f"{_SAME_ROW.format('doomed')} AND doomed.count = 0"
        self._run(dialect.delete(tables.counts, self._source, at_zero))

    def _run(self, sql: str) -> list[tuple[int, ...]]:
        return self._tx.rows(sql, model=self._model_id, tally=self._tally)


def _number_newcomers(outline: Outline, tally: Tally) -> None:
    class_ids = count_from(max((c.id for c in outline.classes.values()), default=0) + 1)
    for label in sorted({group.label for group in tally} - outline.classes.keys()):
        outline.classes[label] = Class(next(class_ids))
    attribute_ids = count_from(max((a.id for a in outline.attributes.values()), default=0) + 1)
    for name in sorted({group.attribute for group in tally} - {"", *outline.attributes}):
        outline.attributes[name] = Attribute(next(attribute_ids))


def _check_limits(outline: Outline) -> None:
    if sum(each.records > 0 for each in outline.classes.values()) > limits.CLASSES:
        raise LimitError(
            f"That would make over {limits.CLASSES:,} classes; if an id column was taken for the"
            " label, name the right one with --label-column."
        )
    if sum(each.records > 0 for each in outline.attributes.values()) > limits.ATTRIBUTES:
        raise LimitError(
            f"That would make over {limits.ATTRIBUTES:,} attributes; leave some out with --ignore."
        )
    if max([outline.records, *(each.total for each in outline.totals.values())]) > _LARGEST_COUNT:
        raise LimitError("That would overflow a 64-bit count; use smaller weights.")


def _drop_zeros(outline: Outline) -> None:
    """Let go of what no record supports, refusing a state that no records could have made."""
    records = {each.id: each.records for each in outline.classes.values()}
    possible = (
        all(n >= 0 for n in records.values())
        and all(
            0 < totals.records <= records[class_id] or not any(totals)
            for (_, class_id), totals in outline.totals.items()
        )
        and all((m.n > 0 and m.spread >= 0) or not any(m) for m in outline.moments.values())
    )
    if not possible:
        raise BelowZeroError
    outline.classes = {label: c for label, c in outline.classes.items() if c.records}
    outline.attributes = {name: a for name, a in outline.attributes.items() if a.records}
    outline.totals = {pair: totals for pair, totals in outline.totals.items() if totals.records}
    outline.moments = {pair: moments for pair, moments in outline.moments.items() if moments.n}


def _pool_numbers(outline: Outline) -> None:
    pooled = outline.pooled()
    for name, attribute in outline.attributes.items():
        if moments := pooled.get(attribute.id):
            outline.attributes[name] = attribute._replace(
                mean=moments.mean, variance=moments.variance
            )


def _check_spellings(outline: Outline) -> None:
    spellings: dict[str, str] = {}
    for label in outline.classes:
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise ConflictError(
                f"The labels {other!r} and {label!r} differ only in case; use one spelling, or"
                " make one an alias of the other with `nbstore configure --rename-label`."
            )
