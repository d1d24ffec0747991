"""Writes a classifier's counts, keeping every total in step, and reads them back whole."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import copy
from functools import cache
from itertools import chain
from itertools import count as count_from
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from nbstore import limits
from nbstore.errors import BelowZeroError, LimitError
from nbstore.storage import class_tables as tables
from nbstore.storage import sql
from nbstore.storage.class_totals import Attribute, Class, ClassTotals, Moments, Pair, Totals
from nbstore.storage.counters import Counters
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Entry, Piece, Tally
from nbstore.wording import phrase

Features = dict[int, dict[int, Mapping[str, int]]]
"""Counts by attribute id, class id and feature."""

_ROWS_PER_LOOKUP = 8
"""Counting so many rows takes as long as looking one up."""

_NOT_COUNTED = -1
"""Stands in `seen_once` between two writes of one transaction, for the later to count."""

_MODEL = sa.bindparam("model", type_=sa.Integer)
_SPACE = sa.literal_column("' '", sa.Text)
_COUNTS = Counters(tables.counts, nesting=("attribute_id", "class_id", "feature"))


# Writing


def apply(
    tx: Transaction, model: ModelRow, tally: Tally
) -> tuple[Collection[str], Collection[str]]:
    """Add signed counts. Gives the labels that the model had before, and has now.

    What the tally already holds encoded is used up, to free its memory.
    """
    tally = copy(tally).encode_features()
    before = ClassTotals.read(tx, model.id)
    after = before.copy()
    _number_newcomers(after, tally)
    _add_to_totals(after, tally)
    _check_limits(after)
    if tally.pieces:
        _add_features(tx, model.id, tally, after)
    _drop_zeros(after)
    _pool_numbers(after)
    after.write(tx, model.id, before)
    return before.classes.keys(), after.classes.keys()


def _add_to_totals(totals: ClassTotals, tally: Tally) -> None:
    """Add all that the small tables hold."""
    for (section, name, label), counts in tally.items():
        its_class, amount = totals.classes[label], counts.total()
        if not name:
            totals.classes[label] = its_class._replace(records=its_class.records + amount)
            continue
        attribute = totals.attributes[name]
        pair = attribute.id, its_class.id
        if section == RECORDS:
            row = totals.totals.get(pair, Totals())
            totals.totals[pair] = Totals(row.records + amount, row.total, row.features)
            totals.attributes[name] = attribute._replace(records=attribute.records + amount)
        elif section == NUMBERS:
            added = Moments(counts["count"], counts["sum"], counts["squares"])
            totals.moments[pair] = totals.moments.get(pair, Moments()).plus(added)
    for piece in tally.pieces:
        for (_, name, label), encoded in piece.items():
            pair = totals.attributes[name].id, totals.classes[label].id
            row = totals.totals.get(pair, Totals())
            totals.totals[pair] = Totals(row.records, row.total + encoded.total, row.features)


def _add_features(tx: Transaction, model_id: int, tally: Tally, totals: ClassTotals) -> None:
    """Write the counts, and note how many features each attribute and class has now."""

    def by_ids(piece: Piece, content: Callable[[bytes], Any]) -> dict[int, dict[int, Any]]:
        nested: dict[int, dict[int, Any]] = {}
        for (_, name, label), encoded in piece.items():
            by_class = nested.setdefault(totals.attributes[name].id, {})
            by_class[totals.classes[label].id] = content(encoded.json)
        return nested

    rows = sum(each.features for each in totals.totals.values())
    is_counted = all(each.seen_once != _NOT_COUNTED for each in totals.attributes.values())
    if is_counted and rows > _ROWS_PER_LOOKUP * tally.size * (1 + tally.is_continued):
        for piece in tally.pieces:
            _add_by_lookup(tx, model_id, by_ids(piece, msgspec.json.decode), totals)
        return
    lowers = any(encoded.least <= 0 for piece in tally.pieces for encoded in piece.values())
    pieces = []
    for piece in tally.pieces:
        # As strings, the classes' counts are parsed one at a time, and not once for each level.
        pieces.append(msgspec.json.encode(by_ids(piece, bytes.decode)))
        piece.clear()
    _COUNTS.add_in_bulk(tx, model_id, pieces, lowers=lowers)
    if tally.is_continued and not lowers:
        for name, each in totals.attributes.items():
            totals.attributes[name] = each._replace(seen_once=_NOT_COUNTED)
        return
    census = _census_of_all(tx, model_id, (each.id for each in totals.attributes.values()))
    for pair, row in totals.totals.items():
        totals.totals[pair] = Totals(row.records, row.total, census.rows[pair])
    for name, each in totals.attributes.items():
        features, seen_once = census.features[each.id], census.seen_once[each.id]
        totals.attributes[name] = each._replace(features=features, seen_once=seen_once)


class _Census(NamedTuple):
    """How many rows and features the table holds: of all, or of those that a write names."""

    rows: Counter[Pair]
    features: Counter[int]
    seen_once: Counter[int]


def _census_of_all(tx: Transaction, model_id: int, attribute_ids: Iterable[int]) -> _Census:
    census = _Census(Counter(), Counter(), Counter())
    attributes = sql.to_json(dict.fromkeys(attribute_ids, 0))
    with tx.sorting():
        sizes = tx.rows(_sizes(), model=model_id, ids=attributes)
    for attribute_id, features, by_class in sizes:
        census.features[attribute_id], census.seen_once[attribute_id] = map(int, features.split())
        numbers = map(int, (by_class or "").split())
        census.rows.update({(attribute_id, class_id): next(numbers) for class_id in numbers})
    return census


@cache
def _sizes() -> sa.Executable:
    """Attribute by attribute, as grouping by one column takes a third less time than by two."""
    attribute = sql.each(sa.bindparam("ids"), "attribute")
    n, attribute_id = tables.counts.c, sa.cast(attribute.c.key, sa.Integer)

    def grouped(column: sql.Expression, *values: sql.Expression) -> Any:
        rows = sa.select(*values).where(n.model_id == _MODEL, n.attribute_id == attribute_id)
        return rows.group_by(column).correlate(attribute).subquery().c

    def pair(first: sql.Expression, second: sql.Expression) -> sql.Expression:
        return sa.cast(first, sa.Text) + _SPACE + sa.cast(second, sa.Text)

    rows = sa.func.count()
    [total] = grouped(n.feature, sa.func.sum(n.count).label("total"))
    features = sa.select(pair(rows, rows.filter(total == 1)))
    by_class = sa.select(sql.joined(pair(*grouped(n.class_id, n.class_id, rows.label("size")))))
    return sa.select(attribute_id, features.scalar_subquery(), by_class.scalar_subquery())


def _add_by_lookup(tx: Transaction, model_id: int, features: Features, totals: ClassTotals) -> None:
    asked = {a: set[str]().union(*by_class.values()) for a, by_class in features.items()}
    stored = _stored_features(tx, model_id, features, asked)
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
        return _SPACE + ids + _SPACE + sa.cast(sa.func.sum(counts), sa.Text)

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
    groups = list(chain(tally, *tally.pieces))
    class_ids = count_from(max((c.id for c in totals.classes.values()), default=0) + 1)
    for label in sorted({group.label for group in groups} - totals.classes.keys()):
        totals.classes[label] = Class(next(class_ids))
    attribute_ids = count_from(max((a.id for a in totals.attributes.values()), default=0) + 1)
    for name in sorted({group.attribute for group in groups} - {"", *totals.attributes}):
        totals.attributes[name] = Attribute(next(attribute_ids))


def _check_limits(totals: ClassTotals) -> None:
    if sum(each.records > 0 for each in totals.classes.values()) > limits.CLASSES:
        advice = phrase(
            cli="if an id column was taken for the label, name the right one with --label-column",
            python="check that the labels are not ids",
        )
        raise LimitError(f"That would make over {limits.CLASSES:,} classes; {advice}.")
    if sum(each.records > 0 for each in totals.attributes.values()) > limits.ATTRIBUTES:
        advice = phrase(cli="leave some out with --ignore", python="leave some out")
        raise LimitError(f"That would make over {limits.ATTRIBUTES:,} attributes; {advice}.")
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
