"""The statements that score a query, reading only the rows of its own features and values.

docs/method.md derives them. Each is built once, and takes its input as one JSON parameter.
"""

import math
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.sql import visitors

from nbstore.plugin import Counts, Method, Smoother, TextCounts, registry
from nbstore.storage import class_tables as tables
from nbstore.storage.schema import MODEL
from nbstore.storage.sql import (
    Expression,
    cross,
    each,
    greatest,
    item,
    items,
    json_list,
    least,
    probe,
    real,
)

Select = sa.Select[*tuple[Any, ...]]

VARIANCE_FLOOR = 1e-9
"""The textbook Gaussian adds this share of the overall variance to a class's, which may be 0."""

ENOUGH_RECORDS, MOST_WIDENING = 10, 10.0
"""A class with so many numbers, not all equal, borrows at most so many times its own variance."""

DOUBT = 0.02
"""The least chance that a number says nothing of its class. So it cannot overrule all else."""

BACK_OFF = 10.0
"""For how many records the next coarser estimate counts, beside those in a number's bin."""

PAIR_BACK_OFF = 4.0
"""For how many records independence counts, beside those that have one value of a pair."""

TAG_BACK_OFF = 3.0
"""For how many records a tag's share of all records counts, beside those that have a feature."""

_ALL = sa.bindparam("all", type_=sa.Integer)
_ATTRIBUTE = sa.bindparam("attribute", type_=sa.Integer)
_ALPHA = sa.bindparam("alpha", type_=sa.Double)
_INPUT = sa.bindparam("input", type_=sa.Text)
_ZERO, _ONE = sa.literal_column("0", sa.Integer), sa.literal_column("1", sa.Integer)

_n = tables.counts.alias("n")
_t = tables.totals.alias("t")
_c = tables.classes.alias("c")
_a = tables.attributes.alias("a")
_g = tables.numbers.alias("g")


class Statements:
    """The two ways to the sums of one part of a score."""

    sums: sa.Executable
    """By document and class: the sum of the terms, and the amount of the keys that gave them.

    `input` holds the keys by document and then by amount. Rows with no class follow, with each
    known key and its amount.
    """

    terms: Select
    """What `sums` adds up: a key's number, a class's id, a count and a term."""

    lists: Select
    """The same but for the counts, as three JSON lists, which are made while other threads run."""


# Text


class TextStatements(Statements):
    """Runs one method. For `terms`, `input` lists features."""

    _column: Expression = _n.c.class_id
    """The sum that a row's gain goes into."""

    def __init__(self, method: Method, smoother: Smoother) -> None:
        self._method = method
        self._counts = TextCounts(
            n=real(_n.c.count),
            total=real(_t.c.total),
            records=real(_t.c.records),
            seen=real(_t.c.features),
            distinct=sa.bindparam("distinct", type_=sa.Double),
            grand_total=sa.bindparam("grand_total", type_=sa.Double),
            classes=sa.bindparam("classes", type_=sa.Double),
            alpha=_ALPHA,
            summary=real(None),
            smoother=smoother,
        )
        self.bases = self._bases()
        self.absences = self._absences()
        self._build()

    def _build(self) -> None:
        listed = items(_INPUT, "listed")
        self.terms = self._terms(listed)
        # In order, neighbouring lookups share the pages of the index.
        in_order = _materialized(sa.select(listed).order_by(listed.c.value), "given")
        self.lists = _as_lists(self._terms(in_order))
        self.sums = self._sums()

    def _sums(self) -> sa.Executable:
        given, source, features = _by_document_and_amount()
        known = _materialized(self._known(given.select_from(source), features.c.key), "known")
        rows, gain = self._gains(known)
        totals = _or_zero(func.sum(known.c.amount * gain)), func.sum(known.c.amount)
        sums = sa.select(known.c.doc, self._column, *totals, sa.null()).select_from(rows)
        listed = sa.select(known.c.doc, sa.null(), sa.null(), known.c.amount, known.c.feature)
        return sa.union_all(
            sums.group_by(known.c.doc, self._column), listed.where(known.c.summary.is_not(None))
        )

    def _terms(self, listed: sa.FromClause) -> Select:
        # The offset keeps a planner from merging this in, and working a summary out for each row.
        known = self._known(sa.select(listed.c.number), listed.c.value).offset(_ZERO).subquery()
        rows, gain = self._gains(known)
        return _term_rows(known.c.number, self._column, _n.c.count, gain).select_from(rows)

    def _bases(self) -> Select | None:
        base = self._method.base(self._of_any_class())
        return None if base is None else _for_each_class(base)

    def _absences(self) -> sa.Executable | None:
        """By class, in two parts, what a text without any feature scores."""
        never = self._of_any_class()._replace(n=real(0))
        of_unseen, of_seen = self._method.absent(never), self._method.absent(self._counts)
        if of_unseen is None or of_seen is None:
            return None
        seen = sa.select(_n.c.class_id, func.sum(of_seen)).select_from(_with_totals(_n, of_seen))
        return sa.union_all(
            _for_each_class((never.distinct - never.seen) * of_unseen),
            seen.where(_of(_n, _ATTRIBUTE)).group_by(_n.c.class_id),
        )

    def _known(self, given: Select, feature: Any) -> Select:
        return given.add_columns(feature.label("feature"), self._summary(feature).label("summary"))

    def _summary(self, feature: Any) -> Expression:
        """NULL for a feature that no class has had."""
        lookup: Select
        if (summary := self._method.summary(self._counts)) is None:
            lookup = sa.select(real(_ONE)).select_from(_n).limit(_ONE)
        else:
            if_any = sa.case((func.count() > 0, real(summary)))
            lookup = sa.select(if_any).select_from(_with_totals(_n, summary))
        its_rows = lookup.where(_of(_n, _ATTRIBUTE, feature=feature))
        return its_rows.correlate(feature.table).scalar_subquery()

    def _gains(self, known: sa.FromClause) -> tuple[sa.FromClause, Expression]:
        """The stored rows of the known features, and the gain of each."""
        gain = self._method.gain(self._counts._replace(summary=known.c.summary))
        its_rows = known.c.summary.is_not(None) & _of(_n, _ATTRIBUTE, feature=known.c.feature)
        return _with_totals(probe(known, _n, its_rows), gain), gain

    def _of_any_class(self) -> TextCounts:
        """A class that has had no text has no row of totals."""
        total, records, seen = map(_or_zero, (_t.c.total, _t.c.records, _t.c.features))
        return self._counts._replace(total=total, records=records, seen=seen)


@cache
def text_statements(method: Method, smoother: Smoother) -> TextStatements:
    with registry.blaming(smoother):  # a method that uses it would be blamed for its faults
        counts = Counts(*(sa.column(name, sa.Double) for name in Counts._fields))
        if method.uses_smoother:
            smoother.ratio(sa.column("n", sa.Double), counts)
    with registry.blaming(method):
        return TextStatements(method, smoother)


@cache
def counts_of() -> Select:
    """For the features that `input` lists: a feature's number, a class's id and its count."""
    listed = items(_INPUT, "listed")
    rows = probe(listed, _n, _of(_n, _ATTRIBUTE, feature=listed.c.value))
    return sa.select(listed.c.number, _n.c.class_id, _n.c.count).select_from(rows)


def _with_totals(rows: sa.FromClause, expression: Expression) -> sa.FromClause:
    """The join costs a lookup for each row, so it is made only for a formula that reads totals."""
    if not any(getattr(part, "table", None) is _t for part in visitors.iterate(expression)):
        return rows
    return probe(rows, _t, _of(_t, _ATTRIBUTE, class_id=_n.c.class_id))


def _for_each_class(value: Expression) -> Select:
    totals = probe(_c, _t, _of(_t, _ATTRIBUTE, class_id=_c.c.id), optional=True)
    return sa.select(_c.c.id, value).select_from(totals).where(_c.c.model_id == MODEL)


# Tags


class TagStatements(TextStatements):
    """Two sums for each label: number 2 id is for it, and 2 id + 1 against it.

    A feature that a label has never had counts against it as against any other. That base is
    summed once, in the class of all records, and the rows that exist take it back.
    """

    _sides = sa.union_all(sa.select(_ZERO.label("against")), sa.select(_ONE)).subquery("sides")
    _column = _n.c.class_id + _n.c.class_id + _sides.c.against

    def __init__(self) -> None:
        self.bases = self.absences = None
        self._build()

    def _summary(self, feature: Any) -> Expression:
        """F, its count among all records."""
        its_row = _of(_n, _ATTRIBUTE, feature=feature, class_id=_ALL)
        return sa.select(real(_n.c.count)).where(its_row).correlate(feature.table).scalar_subquery()

    def _gains(self, known: sa.FromClause) -> tuple[sa.FromClause, Expression]:
        everywhere, is_against = known.c.summary, self._sides.c.against == _ONE
        its_rows = everywhere.is_not(None) & _of(_n, _ATTRIBUTE, feature=known.c.feature)
        records = sa.bindparam("records", type_=sa.Double)
        n, share = real(_n.c.count), least(real(_t.c.records), records - 0.5) / records
        odds = (n / share + TAG_BACK_OFF) / ((everywhere - n) / (1 - share) + TAG_BACK_OFF)
        cube, is_for = func.power(func.ln(odds), 3.0), n > everywhere * share
        base = func.power(func.ln(1 + everywhere / TAG_BACK_OFF), 3.0)
        against = sa.case((_n.c.class_id == _ALL, base), (is_for, -base), else_=-cube - base)
        gain = sa.case((is_against, against), else_=cube)
        rows = _with_totals(probe(known, _n, its_rows), gain)
        return rows.join(self._sides, is_against | is_for), gain


tag_statements = cache(TagStatements)


# Categories, numbers and pairs


class ValueStatements(Statements):
    """Gives each known value a term in every class. NULL stands for a probability of zero.

    For `terms`, each value in `input` is a document.
    """

    def __init__(
        self,
        values: sa.CTE,
        rows: sa.FromClause,
        count: Expression,
        term: Expression,
        *,
        has_zeros: bool = False,
    ) -> None:
        self.has_zeros = has_zeros
        self.terms = _term_rows(values.c.doc, _c.c.id, _or_zero(count), term).select_from(rows)
        self.lists = _as_lists(self.terms)
        total = _or_zero(func.sum(values.c.amount * term))
        possible = func.count(term) if has_zeros else func.count()
        sums = sa.select(values.c.doc, _c.c.id, total, possible, sa.null()).select_from(rows)
        listed = sa.select(values.c.doc, sa.null(), sa.null(), _ONE, sa.null())
        self.sums = sa.union_all(sums.group_by(values.c.doc, _c.c.id), listed)


@cache
def category_statements(smoother: Smoother) -> ValueStatements:
    given, cells = _with_attribute()
    known = given.add_columns(cells.c.value, _a.c.features).where(_is_known(_a.c.id, cells.c.value))
    v = _materialized(known, "v")
    rows = probe(_by_class(v), _t, _of(_t, v.c.attribute, class_id=_c.c.id), optional=True)
    rows = _with_count(rows, _n, v.c.attribute, v.c.value)
    counts = Counts(real(_t.c.total), real(_t.c.features), real(v.c.features), _ALPHA)
    with registry.blaming(smoother):
        seen, unseen = smoother.seen(real(_n.c.count), counts), smoother.unseen(counts)
    term = sa.case(
        (_t.c.total.is_(None), -func.ln(counts.distinct)),
        (_n.c.count.is_(None), None if unseen is None else func.ln(unseen)),
        else_=func.ln(seen),
    )
    return ValueStatements(v, rows, _n.c.count, term, has_zeros=unseen is None)


@cache
def gaussian_statements() -> ValueStatements:
    """The textbook's density: the class's own or, if it has no values, that of all classes."""
    v = _numbers()
    rows = probe(_by_class(v), _g, _of(_g, v.c.attribute, class_id=_c.c.id), optional=True)
    variance = func.coalesce(_g.c.variance, v.c.variance) + VARIANCE_FLOOR * v.c.variance
    distance = v.c.value - func.coalesce(_g.c.mean, v.c.mean)
    term = _log_density(distance, variance) - math.log(math.tau) / 2
    return ValueStatements(v, rows, _g.c.count, term)


@cache
def bin_statements() -> ValueStatements:
    """The records in a number's fine bin, backed off to its coarse bin and then to the Gaussian."""

    def share(v: sa.CTE) -> Expression:
        return real(_g.c.count) / real(v.c.records)

    def fit(v: sa.CTE) -> Expression:
        variance = _safer_variance(real(_g.c.count), _g.c.variance, v.c.variance)
        return func.ln(share(v)) + _log_density(v.c.value - _g.c.mean, variance)

    def odds(v: sa.CTE) -> Expression:
        return func.exp(greatest(fit(v) - v.c.best_fit, -200.0))  # PostgreSQL refuses to underflow

    def over_classes(v: sa.CTE, aggregate: Expression) -> Expression:
        return sa.select(aggregate).where(_of(_g, v.c.attribute)).correlate(v).scalar_subquery()

    def in_bin(v: sa.CTE, bin: str) -> Expression:
        its_rows = _of(_n, v.c.attribute, feature=v.c[bin])
        records = sa.select(_or_zero(func.sum(_n.c.count))).where(its_rows).correlate(v)
        return records.scalar_subquery().label(f"in_{bin}")

    v = _numbers()
    v = _materialized(sa.select(v, over_classes(v, func.max(fit(v))).label("best_fit")), "fitted")
    all_odds = over_classes(v, func.sum(odds(v))).label("all_odds")
    v = _materialized(sa.select(v, all_odds, in_bin(v, "coarse"), in_bin(v, "fine")), "binned")

    rows = probe(_by_class(v), _g, _of(_g, v.c.attribute, class_id=_c.c.id), optional=True)
    doubt = greatest(DOUBT, 1.0 / real(v.c.records + 1))  # few records make a poor Gaussian
    chance = (1 - doubt) * odds(v) / real(v.c.all_odds) + doubt * share(v)
    for bin in ("coarse", "fine"):
        n = tables.counts.alias(bin)
        rows = _with_count(rows, n, v.c.attribute, v.c[bin])
        chance = (_or_zero(n.c.count) + BACK_OFF * chance) / (v.c[f"in_{bin}"] + BACK_OFF)
    term = sa.case((_g.c.count.is_(None), 0.0), else_=func.ln(chance / share(v)))
    return ValueStatements(
        v, rows, sa.case((v.c.fine.is_(None), _g.c.count), else_=n.c.count), term
    )


@cache
def spreads() -> Select:
    """By attribute, a number's spread in a class. One wide class cannot inflate a harmonic mean."""
    count = real(_g.c.count)
    precision = count / real(_a.c.records) / _safer_variance(count, _g.c.variance, _a.c.variance)
    return (
        sa.select(_a.c.id, func.power(func.sum(precision), -0.5))
        .select_from(probe(_a, _g, _of(_g, _a.c.id)))
        .where(_a.c.model_id == MODEL, _a.c.variance > 0)
        .group_by(_a.c.id)
    )


def _safer_variance(count: Expression, own: Expression, overall: Expression) -> Expression:
    """A class's variance as if it had one more record, spread like those of all classes."""
    # One stray value in any class makes the overall variance huge.
    capped = least(overall, MOST_WIDENING * own)
    borrowed = sa.case(((count >= ENOUGH_RECORDS) & (own > 0), capped), else_=overall)
    return (count * own + borrowed) / (count + 1)


@cache
def pair_statements() -> ValueStatements:
    """How much likelier each value of a pair is beside the other than it is alone."""
    pairs, source, cells = _by_document_and_amount()
    fields = _fields(
        cells, first=sa.Integer, first_value=sa.Text, second=sa.Integer, second_value=sa.Text
    )
    given = _materialized(
        pairs.add_columns(cells.c.key.label("pair"), *fields).select_from(source), "given"
    )
    sides = ("first", "second")
    are_known = (_is_known(given.c[side], given.c[f"{side}_value"]) for side in sides)
    v = _materialized(sa.select(given).where(*are_known), "v")
    rows = _with_count(_by_class(v), _n, _ATTRIBUTE, v.c.pair)
    ratio: Any = 1.0
    for side in sides:
        alone, t = tables.counts.alias(f"{side}_n"), tables.totals.alias(f"{side}_t")
        rows = _with_count(rows, alone, v.c[side], v.c[f"{side}_value"])
        is_needed = _n.c.count.is_not(None)
        rows = probe(rows, t, is_needed & _of(t, v.c[side], class_id=_c.c.id), optional=True)
        # The two ratios' factors are regrouped, so that each factor reads one side.
        over_chance = _or_zero(real(_n.c.count) * real(t.c.records) / real(alone.c.count))
        ratio *= (over_chance + PAIR_BACK_OFF) / (_or_zero(alone.c.count) + PAIR_BACK_OFF)
    return ValueStatements(v, rows, _n.c.count, func.ln(ratio))


def _fields(cells: sa.TableValuedAlias, **types: Any) -> list[Expression]:
    """Name the items of a value that is a list."""
    return [
        sa.cast(item(cells.c.value, place), type_).label(name)
        for place, (name, type_) in enumerate(types.items())
    ]


def _numbers() -> sa.CTE:
    """A number that has never varied says nothing, and is left out."""
    given, cells = _with_attribute()
    fields = _fields(cells, value=sa.Double, coarse=sa.Text, fine=sa.Text)
    known = given.add_columns(*fields, _a.c.records, _a.c.mean, _a.c.variance)
    return _materialized(known.where(_a.c.variance > 0), "v")


def _log_density(distance: Expression, variance: Expression) -> Expression:
    """A Gaussian's, less its constant."""
    return -0.5 * (func.ln(variance) + distance * distance / variance)


def _with_attribute() -> tuple[Select, sa.TableValuedAlias]:
    """For input whose keys are the ids of attributes."""
    given, source, cells = _by_document_and_amount()
    its_row = (_a.c.model_id == MODEL) & (_a.c.id == sa.cast(cells.c.key, sa.Integer))
    return given.add_columns(_a.c.id.label("attribute")).select_from(
        probe(source, _a, its_row)
    ), cells


def _by_class(values: sa.CTE) -> sa.Join:
    return probe(values, _c, _c.c.model_id == MODEL)


def _with_count(rows: Any, n: Any, attribute: Expression, value: Expression) -> sa.Join:
    return probe(rows, n, _of(n, attribute, feature=value, class_id=_c.c.id), optional=True)


def _is_known(attribute: Expression, value: Expression) -> Expression:
    # Unlike EXISTS, a limit keeps PostgreSQL from reading all of the attribute's rows at once.
    lookup = sa.select(_n.c.class_id).where(_of(_n, attribute, feature=value)).limit(1)
    return lookup.correlate_except(_n).scalar_subquery().is_not(None)


# The features that speak most for each class


@cache
def top_features(*, has_tags: bool) -> Select:
    """Each class's `top` features: class, attribute, feature, count and weight. Reads every row.

    The weight is ln P(feature | class) - ln P(feature | any other class), with 1 added to every
    count, so that a feature has to be common as well as exclusive to rank high. `input` has the
    ids of the attributes.
    """
    of_all: Any = func.max if has_tags else func.sum  # the class of all records has the most
    wanted = each(_INPUT, "wanted")
    is_wanted = (_a.c.model_id == MODEL) & (_a.c.id == sa.cast(wanted.c.value, sa.Integer))
    total = sa.select(real(of_all(_t.c.total))).where(_of(_t, _a.c.id)).correlate(_a)
    sizes = sa.select(_a.c.id, _a.c.features, total.scalar_subquery().label("total"))
    a = _materialized(sizes.select_from(probe(wanted, _a, is_wanted)), "sizes")

    everywhere = of_all(_n.c.count).over(partition_by=(_n.c.attribute_id, _n.c.feature))
    shares = sa.select(a, _n.c.feature, _n.c.class_id, _n.c.count, real(everywhere).label("all"))
    n = shares.select_from(probe(a, _n, _of(_n, a.c.id))).subquery("shares")

    here = real(n.c.count + 1) / real(_t.c.total + n.c.features)
    elsewhere = (n.c.all - n.c.count + 1) / (n.c.total - _t.c.total + n.c.features)
    weight = func.ln(here / elsewhere)
    place = func.row_number().over(partition_by=n.c.class_id, order_by=(-weight, n.c.feature))
    ranked = (
        sa.select(n.c.class_id, n.c.id, n.c.feature, n.c.count, weight.label("weight"))
        .add_columns(place.label("place"))
        .select_from(probe(n, _t, _of(_t, n.c.id, class_id=n.c.class_id)))
        .where(weight > 1e-12)
        .subquery("ranked")
    )
    return sa.select(*ranked.c[:5]).where(
        ranked.c.place <= sa.bindparam("top", type_=sa.BigInteger)
    )


@cache
def mean_weights() -> Select:
    """How much likelier a class's mean is in that class than in the others, as a logarithm."""
    means = each(_INPUT, "means")
    names = "count", "variance", "other_count", "other_variance", "overall", "distance"
    fields = _fields(means, **dict.fromkeys(names, sa.Double))
    m = _materialized(sa.select(means.c.key, *fields), "m").c
    here = _log_density(real(0), _safer_variance(m["count"], m.variance, m.overall))
    elsewhere = _safer_variance(m.other_count, m.other_variance, m.overall)
    return sa.select(sa.cast(m["key"], sa.Integer), here - _log_density(m.distance, elsewhere))


# Pieces of all these


def _as_lists(terms: Select) -> Select:
    rows = terms.subquery("terms")
    return sa.select(*map(json_list, (rows.c.number, rows.c.class_id, rows.c.term)))


def _by_document_and_amount() -> tuple[Select, sa.Join, sa.TableValuedAlias]:
    """Unpack `input`: a select of `doc` and `amount`, its source, and the keys and values."""
    documents = each(_INPUT, "d")
    amounts = each(documents.c.value, "amounts")
    keys = each(amounts.c.value, "k")
    doc, amount = sa.cast(documents.c.key, sa.Integer), real(amounts.c.key)
    return (
        sa.select(doc.label("doc"), amount.label("amount")),
        cross(cross(documents, amounts), keys),
        keys,
    )


def _term_rows(*columns: Expression) -> Select:
    names = ("number", "class_id", "count", "term")
    return sa.select(*(column.label(name) for column, name in zip(columns, names, strict=True)))


def _of(table: Any, attribute: Any, **rest_of_key: Any) -> Expression:
    """The condition for the rows of one attribute of the model."""
    key = {"model_id": MODEL, "attribute_id": attribute, **rest_of_key}
    return sa.and_(*(table.c[name] == value for name, value in key.items()))


def _or_zero(count: Expression) -> Expression:
    return real(func.coalesce(count, 0))


def _materialized(rows: Select, name: str) -> sa.CTE:
    return rows.cte(name).prefix_with("MATERIALIZED")
