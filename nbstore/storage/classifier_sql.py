"""Writes a classifier's counts, keeping every total in step, and reads them back whole."""

import math
from collections import Counter
from collections.abc import Iterator
from copy import copy
from itertools import chain
from typing import Any

import sqlalchemy as sa

from nbstore import limits, tags
from nbstore.errors import BelowZeroError, LimitError
from nbstore.storage import class_tables as tables
from nbstore.storage.class_sizes import COUNTS, adjust_sizes, recount_sizes
from nbstore.storage.class_totals import Attribute, Class, ClassTotals, Moments, Totals
from nbstore.storage.counters import as_parts
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Entry, Tally
from nbstore.wording import phrase

_ROWS_PER_LOOKUP = 8
"""Counting so many rows takes as long as looking one up."""


# Writing


def apply(tx: Transaction, model: ModelRow, tally: Tally) -> tuple[set[str], set[str]]:
    """Add signed counts. Gives the labels that the model had before, and has now.

    What the tally already holds encoded is used up, to free its memory.
    """
    tally = copy(tally).encode_features()
    before = ClassTotals.read(tx, model.id)
    after = before.copy()
    groups = list(chain(tally, *tally.pieces))
    _number_newcomers(after.classes, {each.label for each in groups}, Class)
    _number_newcomers(after.attributes, {each.attribute for each in groups} - {""}, Attribute)
    _add_to_totals(after, tally)
    _check_limits(after)
    if tally.pieces:
        _add_features(tx, model.id, tally, after)
    _drop_zeros(after)
    after.write(tx, model.id, before)
    return set(before.classes), set(after.classes)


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
    for (_, name, label), encoded in tally.encoded():
        pair = totals.attributes[name].id, totals.classes[label].id
        row = totals.totals.get(pair, Totals())
        totals.totals[pair] = Totals(row.records, row.total + encoded.total, row.features)


def _add_features(tx: Transaction, model_id: int, tally: Tally, totals: ClassTotals) -> None:
    """Write the counts, and note how many features each attribute and class has now."""

    def by_ids() -> Iterator[dict[int, dict[int, str]]]:
        # As strings, the classes' counts are parsed one at a time, and not once for each level.
        for piece in tally.pieces:
            while piece:
                (_, name, label), each = piece.popitem()
                yield {totals.attributes[name].id: {totals.classes[label].id: each.json.decode()}}

    is_small = _ROWS_PER_LOOKUP * tally.size < sum(each.features for each in totals.totals.values())
    lowers = any(each.least <= 0 for _, each in tally.encoded())
    parts = as_parts(tx, by_ids())
    if is_small:
        adjust_sizes(tx, model_id, totals, parts, lowers=lowers)
        COUNTS.add_parts(tx, model_id, parts, lowers=lowers)
    else:
        with tx.sorting():
            COUNTS.add_parts(tx, model_id, parts, lowers=lowers, scan=True)
            recount_sizes(tx, model_id, totals)


def _number_newcomers(rows: dict[str, Any], names: set[str], new: type[Class | Attribute]) -> None:
    first = max((each.id for each in rows.values()), default=0) + 1
    for its_id, name in enumerate(sorted(names - rows.keys()), first):
        rows[name] = new(its_id)


def _check_limits(totals: ClassTotals) -> None:
    if sum(each.records > 0 for each in totals.labelled.values()) > limits.CLASSES:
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
    rows, moments, of_all = totals.totals.items(), totals.moments.values(), totals.records
    if (
        any(not 0 <= n <= of_all for n in records.values())
        or any(any(row) and not 0 < row.records <= records[c] for (_, c), row in rows)
        or any(any(each) and (each.n <= 0 or each.spread < 0) for each in moments)
    ):
        raise BelowZeroError
    totals.classes = {label: c for label, c in totals.classes.items() if c.records}
    totals.attributes = {name: a for name, a in totals.attributes.items() if a.records}
    totals.totals = {pair: row for pair, row in rows if row.records}
    totals.moments = {pair: each for pair, each in totals.moments.items() if each.n}


# Reading


def scan(tx: Transaction, model: ModelRow) -> Iterator[Entry]:
    """Every count, in an order that depends on names alone. Any leading part is a valid model."""
    totals, n, c = ClassTotals.read(tx, model.id), tables.counts, tables.classes
    named = n.outerjoin(c, (c.c.model_id == n.c.model_id) & (c.c.id == n.c.class_id))
    ours = n.c.model_id == model.id, n.c.attribute_id == sa.bindparam("attribute")
    rows = sa.select(c.c.label, n.c.feature, n.c.count).select_from(named).where(*ours)
    in_order = rows.order_by(n.c.feature, c.c.label)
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
        for label, feature, count in tx.stream(in_order, attribute=attribute.id):
            yield FEATURES, name, label, feature, count


def category_values(tx: Transaction, model_id: int, attribute_id: int) -> list[str]:
    """All the values of a category, which had better have few."""
    values = sa.select(tables.counts.c.feature).distinct()
    ours = values.filter_by(model_id=model_id, attribute_id=attribute_id)
    return sorted(value for (value,) in tx.rows(ours))


def verify(tx: Transaction, model: ModelRow) -> Iterator[str]:
    """Recompute every total, and describe each that differs from the stored one."""
    for what, stored, found in _comparisons(tx, model.id):
        is_close = isinstance(stored, float) and math.isclose(stored, found, rel_tol=1e-14)
        if stored != found and not is_close:
            yield f"{what} is stored as {stored}, but the counts give {found}"
    if model.settings.get("columns", {}).get("tags"):
        for feature in overcounted(tx, model):
            yield f"the count of {feature!r} is higher in a tag than among all records"


def overcounted(tx: Transaction, model: ModelRow) -> list[str]:
    """Some features that a tag has more often than all records do, as it never should."""
    n = tables.counts.c
    every_record = ClassTotals.read(tx, model.id).classes.get(tags.ALL, Class(0))
    among_all = sa.func.max(sa.case((n.class_id == every_record.id, n.count), else_=0))
    found = sa.select(n.feature).where(n.model_id == model.id).group_by(n.attribute_id, n.feature)
    return [each for (each,) in tx.rows(found.having(sa.func.max(n.count) > among_all).limit(10))]


def _comparisons(tx: Transaction, model_id: int) -> Iterator[tuple[str, float, float]]:
    """Each total's name, its stored value and its recomputed one."""
    totals = ClassTotals.read(tx, model_id)
    labels = {each.id: label for label, each in totals.classes.items()}
    names = {each.id: name for name, each in totals.attributes.items()}
    n, numbers = tables.counts.c, tables.numbers.c

    def place(attribute_id: int, class_id: int) -> str:
        return f"{names.get(attribute_id, attribute_id)!r} in {labels.get(class_id, class_id)!r}"

    records = sa.select(tables.classifiers.c.records).filter_by(model_id=model_id)
    yield "the number of records", tx.connection.scalar(records) or 0, totals.records

    sums = sa.func.sum(n.count), sa.func.count(), sa.func.count().filter(n.count > 0)
    ours = sa.select(n.attribute_id, n.class_id, *sums).where(n.model_id == model_id)
    by_class = ours.group_by(n.attribute_id, n.class_id)
    counted = {(a, c): (int(total), *rows) for a, c, total, *rows in tx.rows(by_class)}
    records_with = Counter[int]()
    for pair in sorted({*counted, *totals.totals, *totals.moments}):
        stored = totals.totals.get(pair, Totals())
        total, rows, positive = counted.get(pair, (0, 0, 0))
        records_with[pair[0]] += stored.records
        yield f"the total of {place(*pair)}", stored.total, total
        yield f"the number of features of {place(*pair)}", stored.features, rows
        is_known = pair[0] in names and pair[1] in labels
        yield f"the number of valid rows of {place(*pair)}", rows, positive if is_known else 0

    recount_sizes(tx, model_id, recounted := totals.copy())
    pooled = totals.pooled()
    for name, each in totals.attributes.items():
        found = recounted.attributes[name]
        yield f"the number of records with {name!r}", each.records, records_with[each.id]
        yield f"the number of features of {name!r}", each.features, found.features
        yield f"the number of features of {name!r} seen once", each.seen_once, found.seen_once
        if (moments := pooled.get(each.id)) and moments.n:
            yield f"the number of values of {name!r}", each.records, moments.n
            yield f"the mean of {name!r}", each.mean, moments.mean
            yield f"the variance of {name!r}", each.variance, moments.variance

    statistics = sa.select(numbers.attribute_id, numbers.class_id, numbers.mean, numbers.variance)
    counted_numbers = statistics.where(numbers.model_id == model_id, numbers.count > 0)
    for a, c, mean, variance in tx.rows(counted_numbers):
        yield f"the mean of {place(a, c)}", mean, totals.moments[a, c].mean
        yield f"the variance of {place(a, c)}", variance, totals.moments[a, c].variance
