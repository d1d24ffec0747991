"""How a classifier keeps its counts, as the counting machinery sees it."""

from collections.abc import Mapping

from nbstore.classification.features import PAIRS
from nbstore.classification.settings import (
    ClassifierOptions,
    check_same_counting,
    counting_settings,
    earlier_columns,
    stored_columns,
    with_columns,
)
from nbstore.errors import NotFoundError, SettingError
from nbstore.ingestion.writer import Change
from nbstore.numerals import as_whole
from nbstore.storage import classifier_sql
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.models import ModelRow, Settings
from nbstore.storage.transaction import Transaction
from nbstore.tally import Tally
from nbstore.text import clean_name


class ClassCounts:
    kind = "classifier"

    apply = staticmethod(classifier_sql.apply)
    scan = staticmethod(classifier_sql.scan)
    verify = staticmethod(classifier_sql.verify)

    def essential_settings(self, tx: Transaction, model: ModelRow) -> Settings:
        all_kinds = stored_columns(model.settings).kinds
        names = ClassTotals.read(tx, model.id).attributes
        kinds = {name: all_kinds[name] for name in names if name != PAIRS}
        is_used = {
            "extractor": "text" in kinds.values(),
            "bins": "number" in kinds.values(),
            "pairs": PAIRS in names,
        }
        counting = {k: v for k, v in counting_settings(model.settings).items() if is_used[k]}
        return {**counting, "columns": {"kinds": kinds}}

    def merge_settings(self, tx: Transaction, model: ModelRow, loaded: Settings) -> Settings:
        """Where the two may differ, the stored model's choice stands."""
        stored = model.settings
        ours, theirs = ClassifierOptions.stored(stored), ClassifierOptions.stored(loaded)
        check_same_counting(stored, loaded)
        options = ClassifierOptions(extractor=theirs.extractor).over(ours) if stored else theirs
        columns = stored_columns(loaded).merged(stored_columns(stored))
        aliases = dict(stored.get("aliases", {}))
        taken = {*aliases, *aliases.values(), *ClassTotals.read(tx, model.id).classes}
        for alias, label in loaded.get("aliases", {}).items():
            if alias not in taken:
                aliases[alias] = aliases.get(label, label)
        its_columns = [*earlier_columns(loaded), stored_columns(loaded)]
        settings = {**(stored or loaded), **options.as_dict(), **counting_settings(loaded)}
        settings = with_columns(settings, columns, *its_columns)
        return settings | ({"aliases": aliases} if aliases else {})


def rename_labels(change: Change, renamings: Mapping[str, str]) -> None:
    names = {clean_name(old, "label"): clean_name(new, "label") for old, new in renamings.items()}
    for old, new in names.items():
        if names.get(new, new) != new:
            raise SettingError(
                f"Renaming both to and from {new!r} would merge their classes for good; rename one"
                " at a time, by way of a spare name."
            )
        _rename_label(change, old, new)


def _rename_label(change: Change, old: str, new: str) -> None:
    """Merge one class into another, in counts and receipts alike, and remember the alias."""
    classes = ClassTotals.read(change.tx, change.model.id).classes
    if old not in classes and as_whole(old) != new:
        old = as_whole(old)  # as it is read from a file
    aliases = {
        alias: new if target == old else target
        for alias, target in change.model.settings.get("aliases", {}).items()
        if alias != new
    }
    if old not in classes and new not in classes:
        raise NotFoundError(f"The model has no label {old!r}; `nbstore info` lists those it has.")
    if old == new:
        return

    def rename(label: str) -> str:
        return new if label == old else label

    entries = classifier_sql.scan(change.tx, change.model)
    moving = Tally.of(entry for entry in entries if entry[2] == old)
    change.apply(moving.relabelled(rename).add(moving, -1))
    for receipt_id in change.ledger.receipt_ids():
        receipt = change.ledger.receipt(receipt_id)
        if any(group.label == old for group in receipt):
            change.ledger.rewrite_receipt(receipt_id, receipt.relabelled(rename))
    change.receipts.rename_label(old, new)
    aliases = dict(sorted({**aliases, old: new}.items()))
    change.save_settings({**change.model.settings, "aliases": aliases})
