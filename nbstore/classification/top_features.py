"""The features that speak most for each class."""

from collections.abc import Iterator

from nbstore.classification import scoring_sql
from nbstore.classification.results import TopFeature
from nbstore.classification.scoring import ClassifierState, require_top
from nbstore.plugin import registry
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.sql import to_json
from nbstore.storage.transaction import Transaction


def top_features(tx: Transaction, state: ClassifierState, top: int) -> list[TopFeature]:
    require_top(top)
    state.require_records()
    totals = state.totals
    labels = {each.id: label for label, each in totals.classes.items()}
    names = {each.id: name for name, each in totals.attributes.items()}
    counted = {name: totals.attributes[name].id for name in state.with_features()}
    # Features that are explained only as a group would say nothing here.
    extractor = state.model.settings.get("extractor")
    hidden = registry.extractor(extractor).feature_groups if extractor else {}
    asked = {"model": state.model.id, "top": top + len(hidden), "input": to_json(counted)}
    texts = {counted[name] for name in state.attributes("text")}
    rows = tx.rows(scoring_sql.top_features(has_tags=state.columns.tags), **asked)
    ranked = [row for row in rows if not (row[1] in texts and row[2] in hidden)]
    by_label: dict[str, list[TopFeature]] = {label: [] for label in totals.classes}
    for class_id, attribute_id, *rest in (*ranked, *_means(tx, totals)):
        label = labels[class_id]
        by_label[label].append(TopFeature._make([label, names[attribute_id], *rest]))
    return [
        feature
        for label in totals.labelled
        for feature in sorted(by_label[label], key=lambda f: (-round(f.weight, 9), f.feature))[:top]
    ]


def _means(tx: Transaction, totals: ClassTotals) -> Iterator[tuple[int, int, str, int, float]]:
    """A class's mean of a number speaks for it as far as it is unlikely in the other classes."""
    pooled, means = totals.pooled(), list(totals.moments.items())
    given = {}
    for number, ((attribute_id, _), own) in enumerate(means):
        others = pooled[attribute_id].plus(own, -1)
        if others.n and (overall := pooled[attribute_id].variance):
            distance = own.mean - others.mean
            given[number] = own.n, own.variance, others.n, others.variance, overall, distance
    for number, weight in tx.rows(scoring_sql.mean_weights(), input=to_json(given)):
        (attribute_id, class_id), own = means[number]
        if weight > 0:
            yield class_id, attribute_id, f"≈ {own.mean:.4g}", own.n, weight
