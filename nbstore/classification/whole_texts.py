"""What a model was taught of a short text as a whole. docs/method.md has the formula."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence

from nbstore.classification import scoring_sql
from nbstore.classification.features import DIGITS, WHOLE, whole_text, without_number
from nbstore.classification.parts import Document, Setup
from nbstore.storage.sql import to_json
from nbstore.storage.transaction import Transaction

_BACK_OFF = 0.5
"""For how many records the model counts beside a text's own. Under 1, so that one lesson holds."""

_NUMBER_BACK_OFF = 3.0
"""The same, beside the records that differ only in their last number, which may matter."""

_SHARES_KEPT = 2_000_000

Taught = Sequence[float]
"""Each class's share of the probability, and last the share that is left for the model to give."""


class WholeTexts:
    """Of one scorer, and so of one revision. Threads may share it."""

    def __init__(self, setup: Setup, names: list[str]) -> None:
        self.names, self._ids = names, [each.id for each in setup.totals.classes.values()]
        self._parameters = {"model": setup.model.id, "attribute": setup.totals.attributes[WHOLE].id}
        self._nothing = array("d", [0.0] * len(self._ids) + [1.0])  # NumPy copies arrays soonest
        self._kept: dict[str, Taught] = {}

    def text(self, doc: Document, unknown: int) -> str:
        """Empty for most new texts: a taught one has no unknown feature, but for its number."""
        is_new = unknown and doc.get(self.names[-1], "0")[-1:] not in DIGITS
        return "" if is_new else whole_text(doc, self.names)

    def look_up(self, tx: Transaction, texts: Sequence[str]) -> list[Taught]:
        """Empty if no text was taught."""
        if len(kept := self._kept) * (len(self._ids) + 40) > _SHARES_KEPT:
            kept = self._kept = {}  # not cleared, as another thread may be reading it
        if new := {text: without_number(text) for text in texts if text and text not in kept}:
            keys = list({*new, *new.values(), *map(str.rstrip, new.values())})
            counts = defaultdict[str, Counter[int]](Counter)
            rows = tx.rows(scoring_sql.counts_of(), **self._parameters, input=to_json(keys))
            for number, class_id, count in rows:
                counts[keys[number]][class_id] = count
            for text, stem in new.items():
                alike = counts[stem] + counts[stem.rstrip()]
                coarser = self._backed_off(alike, _NUMBER_BACK_OFF, self._nothing)
                kept[text] = self._backed_off(counts[text], _BACK_OFF, coarser)
        taught = [kept.get(text, self._nothing) for text in texts]
        return taught if any(each is not self._nothing for each in taught) else []

    def _backed_off(self, counts: Counter[int], weight: float, coarser: Taught) -> Taught:
        if not counts:
            return coarser
        total, own = counts.total() + weight, [counts.get(each, 0) for each in self._ids]
        both = zip([*own, 0], coarser, strict=True)
        return array("d", [(n + weight * share) / total for n, share in both])
