"""Writes a classifier's counts, keeping every total in step, and reads them back whole."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import count as count_from
from typing import Any, NamedTuple

import sqlalchemy as sa

from nbstore import limits
from nbstore.errors import BelowZeroError, LimitError
from nbstore.storage import class_tables as tables
from nbstore.storage import sql
from nbstore.storage.class_totals import Attribute, Class, ClassTotals, Moments, Pair, Totals
from nbstore.storage.counters import Counters
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Entry, Tally
from nbstore.wording import phrase

Features = dict[int, dict[int, Mapping[str, int]]]
"""Counts by attribute id, class id and feature."""

_MODEL = sa.bindparam("model", type_=sa.Integer)
_COUNTS = Counters(tables.counts, nesting=("attribute_id", "class_id", "feature"))


# Writing


def apply(
    tx: Transaction, model: ModelRow, tally: Tally
) -> tuple[Collection[str], Collection[str]]:
    """Add signed counts. Gives the labels that the model had before, and has now."""
    before = ClassTotals.read(tx, model.id)
    after = before.copy()
    _number_newcomers(after, tally)
    features = _add_to_totals(after, tally)
    _check_limits(after)
    if features:
        _add_features(tx, model.id, features, after)
    _drop_zeros(after)
    _pool_numbers(after)
    after.write(tx, model.id, before)
    return before.classes.keys(), after.classes.keys()


def _add_to_totals(totals: ClassTotals, tally: Tally) -> Features:
    """Add all that the small tables hold, and give the counts that are left."""
    features: Features = {}
    for (section, name, label), counts in tally.items():
        its_class, amount = totals.classes[label], counts.total()
        if not name:
            totals.classes[label] = its_class._replace(records=its_class.records + amount)
            continue
        attribute = totals.attributes[name]
        pair = attribute.id, its_class.id
        row = totals.totals.get(pair, Totals())
        if section == RECORDS:
            totals.totals[pair] = row._replace(records=row.records + amount)
            totals.attributes[name] = attribute._replace(records=attribute.records + amount)
        elif section == FEATURES and counts:
            totals.totals[pair] = row._replace(total=row.total + amount)
            features.setdefault(attribute.id, {})[its_class.id] = counts
        elif section == NUMBERS:
            added = Moments(counts["count"], counts["sum"], counts["squares"])
            totals.moments[pair] = totals.moments.get(pair, Moments()).plus(added)
    return features


class _Census(NamedTuple):
    """How many of a write's rows and features the table holds."""

    rows: Counter[Pair]
    features: Counter[int]
    seen_once: Counter[int]


def _add_features(tx: Transaction, model_id: int, features: Features, totals: ClassTotals) -> None:
    """Write the counts, and note how many features each attribute and class gained or lost."""
    asked = {a: set[str]().union(*by_class.values()) for a, by_class in features.items()}
    is_first = not any(attribute.features for attribute in totals.attributes.values())
    stored = {} if is_first else _stored_features(tx, model_id, features, asked)
    before = _census(features, stored)
    if _COUNTS.add(tx, model_id, features):
        after = _census(features, _stored_features(tx, model_id, features, asked))
    else:
        after = _census_after_adding(features, asked, stored)
    for pair in after.rows.keys() | before.rows.keys():
        row = totals.totals[pair]
        gained = after.rows[pair] - before.rows[pair]
        totals.totals[pair] = row._replace(features=row.features + gained)
    for name, each in totals.attributes.items():
        if each.id in features:
            totals.attributes[name] = each._replace(
                features=each.features + after.features[each.id] - before.features[each.id],
                seen_once=each.seen_once + after.seen_once[each.id] - before.seen_once[each.id],
            )


def _census(features: Features, stored: Mapping[int, Mapping[str, str]]) -> _Census:
    census = _Census(Counter(), Counter(), Counter())
    for attribute_id, known in stored.items():
        census.features[attribute_id] = len(known)
        census.seen_once[attribute_id] = sum(each.endswith(" 1") for each in known.values())
        for class_id, counts in features[attribute_id].items():
            its_id = f" {class_id} "
            census.rows[attribute_id, class_id] = sum(its_id in known.get(f, "") for f in counts)
    return census


def _census_after_adding(
    features: Features, asked: Mapping[int, set[str]], stored: Mapping[int, Mapping[str, str]]
) -> _Census:
    """When every count was positive, the table need not be asked again."""
    census = _Census(Counter(), Counter(), Counter())
    for attribute_id, by_class in features.items():
        census.features[attribute_id] = len(asked[attribute_id])
        new = asked[attribute_id].difference(stored.get(attribute_id, ()))
        once: Counter[str] = Counter()
        for class_id, counts in by_class.items():
            census.rows[attribute_id, class_id] = len(counts)
            once.update(new.intersection(counts))
            new.difference_update([feature for feature, count in counts.items() if count > 1])
        census.seen_once[attribute_id] = sum(once[feature] == 1 for feature in new)
    return census


def _stored_features(
    tx: Transaction, model_id: int, features: Features, asked: Mapping[int, set[str]]
) -> dict[int, dict[str, str]]:
    """For each known feature, a text such as " 2 5 17": class ids, and last its total count.

    One pass in key order: in a large table, looking rows up class by class takes twice as long.
    """
    first_class, *other_classes = {each for by_class in features.values() for each in by_class}
    known: dict[int, dict[str, str]] = {attribute_id: {} for attribute_id in asked}
    for attribute_id, feature, summary in tx.rows(
        _summaries(one_class=not other_classes),
        model=model_id,
        features=sql.to_json({a: dict.fromkeys(sorted(each), 0) for a, each in asked.items()}),
        only=first_class,
        all=sum(map(len, asked.values())),
    ):
        known[attribute_id][feature] = summary
    return known


@cache
def _summaries(*, one_class: bool) -> sa.Executable:
    attribute = sql.each(sa.bindparam("features"), "attribute")
    feature = sql.each(attribute.c.value, "feature")
    attribute_id = sa.cast(attribute.c.key, sa.Integer)
    n = tables.counts

    def of_feature(*columns: sql.Expression) -> sa.Select[*tuple[object, ...]]:
        same = (
            n.c.model_id == _MODEL,
            n.c.attribute_id == attribute_id,
            n.c.feature == feature.c.key,
        )
        return sa.select(*columns).where(*same).correlate(attribute, feature)

    def summary(ids: sql.Expression, counts: sql.Expression) -> sql.Expression:
        space = sa.literal_column("' '", sa.Text)
        return space + ids + space + sa.cast(sa.func.sum(counts), sa.Text)

    class_id = sa.cast(n.c.class_id, sa.Text)
    lookup = of_feature(summary(sql.joined(class_id), n.c.count))
    if one_class:  # As for one document. Two rows show whether a total is 1; there may be 5,000.
        own = of_feature(class_id).where(n.c.class_id == sa.bindparam("only")).scalar_subquery()
        two = of_feature(n.c.count).limit(2).subquery("two")
        lookup = sa.select(summary(sa.func.coalesce(own, ""), two.c.count))
    rows = (
        sa.select(
            attribute_id.label("id"), feature.c.key, lookup.scalar_subquery().label("summary")
        )
        .select_from(sql.cross(attribute, feature))
        .limit(sa.bindparam("all"))  # a limit keeps the lookup from being run twice
        .subquery("asked")
    )
    return sa.select(rows).where(rows.c.summary.is_not(None))


def _number_newcomers(totals: ClassTotals, tally: Tally) -> None:
    class_ids = count_from(max((c.id for c in totals.classes.values()), default=0) + 1)
    for label in sorted({group.label for group in tally} - totals.classes.keys()):
        totals.classes[label] = Class(next(class_ids))
    attribute_ids = count_from(max((a.id for a in totals.attributes.values()), default=0) + 1)
    for name in sorted({group.attribute for group in tally} - {"", *totals.attributes}):
        totals.attributes[name] = Attribute(next(attribute_ids))


def _check_limits(totals: ClassTotals) -> None:
    if sum(each.records > 0 for each in totals.classes.values()) > limits.CLASSES:
        raise LimitError(
            f"That would make over {limits.CLASSES:,} classes; if an id column was taken for the"
            f" label, name the right one with {_role('label', '--label-column')}."
        )
    if sum(each.records > 0 for each in totals.attributes.values()) > limits.ATTRIBUTES:
        raise LimitError(
            f"That would make over {limits.ATTRIBUTES:,} attributes; leave some out with"
            f" {_role('ignore', '--ignore')}."
        )
    if max([totals.records, *(each.total for each in totals.totals.values())]) > limits.COUNT:
        raise LimitError("That would overflow a 64-bit count; use smaller weights.")


def _drop_zeros(totals: ClassTotals) -> None:
    """Let go of what no record supports, refusing a state that no records could have made."""
    records = {each.id: each.records for each in totals.classes.values()}
    possible = (
        all(n >= 0 for n in records.values())
        and all(
            0 < row.records <= records[class_id] or not any(row)
            for (_, class_id), row in totals.totals.items()
        )
        and all((m.n > 0 and m.spread >= 0) or not any(m) for m in totals.moments.values())
    )
    if not possible:
        raise BelowZeroError
    totals.classes = {label: c for label, c in totals.classes.items() if c.records}
    totals.attributes = {name: a for name, a in totals.attributes.items() if a.records}
    totals.totals = {pair: row for pair, row in totals.totals.items() if row.records}
    totals.moments = {pair: moments for pair, moments in totals.moments.items() if moments.n}


def _pool_numbers(totals: ClassTotals) -> None:
    pooled = totals.pooled()
    for name, attribute in totals.attributes.items():
        if moments := pooled.get(attribute.id):
            totals.attributes[name] = attribute._replace(
                mean=moments.mean, variance=moments.variance
            )


def _role(keyword: str, flag: str) -> str:
    return phrase(cli=flag, python=f"Columns.stated({keyword}=...)")


# Reading


def scan(tx: Transaction, model: ModelRow) -> Iterator[Entry]:
    """Every count, in an order that depends on names alone. Any leading part is a valid model."""
    totals = ClassTotals.read(tx, model.id)
    for label, each in totals.classes.items():
        yield RECORDS, "", label, "", each.records
    for name, attribute in totals.attributes.items():
        for label, each in totals.classes.items():
            if row := totals.totals.get((attribute.id, each.id)):
                yield RECORDS, name, label, "", row.records
            if moments := totals.moments.get((attribute.id, each.id)):
                yield NUMBERS, name, label, "count", moments.n
                yield NUMBERS, name, label, "squares", moments.squares
                yield NUMBERS, name, label, "sum", moments.sum
        for label, feature, count in tx.stream(_in_order(), model=model.id, attribute=attribute.id):
            yield FEATURES, name, label, feature, count


@cache
def _in_order() -> sa.Executable:
    n, c = tables.counts, tables.classes
    return (
        sa.select(c.c.label, n.c.feature, n.c.count)
        .outerjoin_from(n, c, (c.c.model_id == n.c.model_id) & (c.c.id == n.c.class_id))
        .where(n.c.model_id == _MODEL, n.c.attribute_id == sa.bindparam("attribute"))
        .order_by(n.c.feature, c.c.label)
    )


def category_values(
    tx: Transaction, model: ModelRow, names: Collection[str]
) -> dict[str, list[str]]:
    """All the values of some categories, which had better have few."""
    attributes, n = ClassTotals.read(tx, model.id).attributes, tables.counts
    values = sa.select(n.c.feature).distinct().where(n.c.model_id == model.id)
    return {
        name: list(tx.execute(values.where(n.c.attribute_id == attributes[name].id)).scalars())
        for name in names
        if name in attributes
    }


def verify(tx: Transaction, model: ModelRow) -> Iterator[str]:
    """Recompute every total, and describe each that differs from the stored one."""
    for what, stored, found in _comparisons(tx, model.id):
        exact = isinstance(stored, int)
        if stored != found if exact else not math.isclose(stored, found, rel_tol=1e-14):
            yield f"{what} is stored as {stored}, but the counts give {found}"


def _comparisons(tx: Transaction, model_id: int) -> Iterator[tuple[str, float, float]]:
    """Each total's name, its stored value and its recomputed one."""
    totals = ClassTotals.read(tx, model_id)
    labels = {each.id: label for label, each in totals.classes.items()}
    names = {each.id: name for name, each in totals.attributes.items()}
    n, numbers = tables.counts.c, tables.numbers.c

    def place(attribute_id: int, class_id: int) -> str:
        return f"{names.get(attribute_id, attribute_id)!r} in {labels.get(class_id, class_id)!r}"

    records = sa.select(tables.classifiers.c.records).filter_by(model_id=model_id)
    yield "the number of records", tx.execute(records).scalar() or 0, totals.records

    by_class = (
        sa.select(n.attribute_id, n.class_id, sa.func.sum(n.count), sa.func.count())
        .where(n.model_id == model_id)
        .group_by(n.attribute_id, n.class_id)
        .add_columns(sa.func.count().filter(n.count > 0))
    )
    counted = {(a, c): (int(total), *rows) for a, c, total, *rows in _all(tx, by_class)}
    records_with = Counter[int]()
    for pair in sorted({*counted, *totals.totals, *totals.moments}):
        stored = totals.totals.get(pair, Totals())
        total, rows, positive = counted.get(pair, (0, 0, 0))
        records_with[pair[0]] += stored.records
        yield f"the total of {place(*pair)}", stored.total, total
        yield f"the number of features of {place(*pair)}", stored.features, rows
        is_known = pair[0] in names and pair[1] in labels
        yield f"the number of valid rows of {place(*pair)}", rows, positive if is_known else 0

    by_feature = (
        sa.select(n.attribute_id, sa.func.sum(n.count).label("total"))
        .where(n.model_id == model_id)
        .group_by(n.attribute_id, n.feature)
        .subquery()
    ).c
    by_attribute = sa.select(
        by_feature.attribute_id, sa.func.count(), sa.func.count().filter(by_feature.total == 1)
    ).group_by(by_feature.attribute_id)
    sizes = {attribute_id: rest for attribute_id, *rest in _all(tx, by_attribute)}
    pooled = totals.pooled()
    for name, each in totals.attributes.items():
        features, seen_once = sizes.get(each.id, (0, 0))
        yield f"the number of records with {name!r}", each.records, records_with[each.id]
        yield f"the number of features of {name!r}", each.features, features
        yield f"the number of features of {name!r} seen once", each.seen_once, seen_once
        if (moments := pooled.get(each.id)) and moments.n:
            yield f"the number of values of {name!r}", each.records, moments.n
            yield f"the mean of {name!r}", each.mean, moments.mean
            yield f"the variance of {name!r}", each.variance, moments.variance

    statistics = sa.select(numbers.attribute_id, numbers.class_id, numbers.mean, numbers.variance)
    for a, c, mean, variance in _all(
        tx, statistics.where(numbers.model_id == model_id, numbers.count > 0)
    ):
        yield f"the mean of {place(a, c)}", mean, totals.moments[a, c].mean
        yield f"the variance of {place(a, c)}", variance, totals.moments[a, c].variance


def _all(tx: Transaction, statement: sa.Executable) -> list[Any]:
    return list(tx.execute(statement))
