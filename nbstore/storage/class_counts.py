"""Adds a tally to a classifier's tables, keeping every total in step."""

from collections import Counter
from collections.abc import Mapping
from itertools import count as count_from

from nbstore import limits
from nbstore.errors import BelowZeroError, ConflictError, LimitError
from nbstore.numerals import as_whole
from nbstore.storage.class_totals import Attribute, Class, ClassTotals, Moments, Pair, Totals
from nbstore.storage.feature_write import FeatureWrite, Stored
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.tally import FEATURES, NUMBERS, RECORDS, Tally


def apply(tx: Transaction, model: ModelRow, tally: Tally) -> None:
    before = ClassTotals.read(tx, model.id)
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
        _add_features(tx, model.id, features, outline)
    _drop_zeros(outline)
    _pool_numbers(outline)
    if outline.classes.keys() - before.classes.keys():
        _check_spellings(outline)
    outline.write(tx, model.id, before)


def _add_features(
    tx: Transaction, model_id: int, features: Mapping[Pair, Counter[str]], outline: ClassTotals
) -> None:
    """Write the counts, and note how many features each attribute and class gained or lost."""
    write = FeatureWrite(tx, model_id, features)
    is_first = not any(attribute.features for attribute in outline.attributes.values())
    before = Stored({}, {}) if is_first else write.stored()
    after = write.run()
    for pair in features:
        totals = outline.totals[pair]
        gained = after.rows.get(pair, 0) - before.rows.get(pair, 0)
        outline.totals[pair] = totals._replace(features=totals.features + gained)
    for name, attribute in outline.attributes.items():
        gained = after.features.get(attribute.id, 0) - before.features.get(attribute.id, 0)
        outline.attributes[name] = attribute._replace(features=attribute.features + gained)


def _number_newcomers(outline: ClassTotals, tally: Tally) -> None:
    class_ids = count_from(max((c.id for c in outline.classes.values()), default=0) + 1)
    for label in sorted({group.label for group in tally} - outline.classes.keys()):
        outline.classes[label] = Class(next(class_ids))
    attribute_ids = count_from(max((a.id for a in outline.attributes.values()), default=0) + 1)
    for name in sorted({group.attribute for group in tally} - {"", *outline.attributes}):
        outline.attributes[name] = Attribute(next(attribute_ids))


def _check_limits(outline: ClassTotals) -> None:
    if sum(each.records > 0 for each in outline.classes.values()) > limits.CLASSES:
        raise LimitError(
            f"That would make over {limits.CLASSES:,} classes; if an id column was taken for the"
            " label, name the right one with --label-column."
        )
    if sum(each.records > 0 for each in outline.attributes.values()) > limits.ATTRIBUTES:
        raise LimitError(
            f"That would make over {limits.ATTRIBUTES:,} attributes; leave some out with --ignore."
        )
    if max([outline.records, *(each.total for each in outline.totals.values())]) > limits.COUNT:
        raise LimitError("That would overflow a 64-bit count; use smaller weights.")


def _drop_zeros(outline: ClassTotals) -> None:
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


def _pool_numbers(outline: ClassTotals) -> None:
    pooled = outline.pooled()
    for name, attribute in outline.attributes.items():
        if moments := pooled.get(attribute.id):
            outline.attributes[name] = attribute._replace(
                mean=moments.mean, variance=moments.variance
            )


def _check_spellings(outline: ClassTotals) -> None:
    spellings: dict[str, str] = {}
    for label in outline.classes:
        if (other := spellings.setdefault(as_whole(label).casefold(), label)) != label:
            what = "case" if other.casefold() == label.casefold() else "a fraction of zero"
            raise ConflictError(
                f"The labels {other!r} and {label!r} differ only in {what}; use one spelling, or"
                " make one an alias of the other with `nbstore configure --rename-label`."
            )
