"""A classifier at one revision, and what its options make of it: the parts of a score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

from nbstore.classification.features import PAIRS, WHOLE
from nbstore.classification.kept_terms import KeptTerms
from nbstore.classification.parts import (
    Categories,
    Document,
    Numbers,
    Pairs,
    Part,
    Setup,
    Tagged,
    Text,
)
from nbstore.classification.settings import (
    DEFAULT_SMOOTHING,
    ClassifierOptions,
    Tuned,
    find_method,
    in_force,
    in_range,
    stored_columns,
    threshold_in_force,
    tuned_in_force,
)
from nbstore.classification.whole_texts import WholeTexts
from nbstore.errors import EmptyModelError, SettingError
from nbstore.plugin import registry
from nbstore.reading import Columns, Query, given_label, query_values
from nbstore.records import Kind, Record
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.wording import phrase, setting

Input = str | Mapping[str, Any]
"""A text, or values by attribute."""

Item = Input | Query | Record

_TABLE_TEMPERATURE = 0.5
"""For a table with numbers, which tend to repeat each other. It spares up to four values."""

_SCORERS_KEPT = 16
_TERMS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Question:
    """How to answer, as opposed to how to score. `Classifier.classify` describes each field."""

    top: int | None = None
    threshold: float | None = None
    explain: bool = False
    against: str | None = None
    priors: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if self.top is not None:
            require_top(self.top)
        if self.threshold is not None:
            in_range("threshold", self.threshold)

    @property
    def wants_explanation(self) -> bool:
        return self.explain or self.against is not None


def require_top(top: int) -> None:
    if top < 1:
        raise SettingError(f"Give {setting('top')} a number of at least 1.")


@dataclass
class ClassifierState:
    """All that a process holds of a classifier at one revision: no counts of features."""

    model: ModelRow
    totals: ClassTotals
    columns: Columns
    _scorers: dict[ClassifierOptions, "Scorer"] = field(default_factory=dict)

    @classmethod
    def read(cls, tx: Transaction, model: ModelRow) -> Self:
        return cls(model, ClassTotals.read(tx, model.id), stored_columns(model.settings))

    def scorer(self, tx: Transaction, asked: ClassifierOptions) -> "Scorer":
        if (scorer := self._scorers.get(asked)) is None:
            if len(self._scorers) >= _SCORERS_KEPT:
                self._scorers.clear()
            tuned = tuned_in_force(asked, self.model.settings)
            # Given a copy, it makes no cycle, and its terms are freed when the model changes.
            scorer = Scorer(tx, replace(self, _scorers={}), asked, tuned)
            self._scorers[asked] = scorer
        return scorer

    def require_records(self) -> None:
        if not self.totals.labelled:
            how = phrase(cli="`nbstore ingest`", python="`ingest`", http="POST /ingest")
            raise EmptyModelError(
                f"The model {self.model.name!r} has learned nothing yet; give it labelled records"
                f" with {how}."
            )

    def attributes(self, kind: str) -> list[str]:
        """Those of a kind that have counts."""
        return [
            name
            for name, attribute in self.totals.attributes.items()
            if self.columns.attributes.get(name) == kind
            and (attribute.features or kind == "number")
        ]

    def with_features(self) -> list[str]:
        """The attributes whose counts are of words or values, rather than of bins or pairs."""
        kinds = self.columns.kinds
        return [name for name in self.totals.attributes if kinds.get(name) in ("text", "category")]

    def label(self, given: object) -> str:
        """The class that a label stands for, which may be by an alias."""
        aliases: Mapping[str, str] = self.model.settings.get("aliases", {})
        if isinstance(given, str) and given in self.totals.classes:
            return given
        label = given_label(given, [*self.totals.classes, *aliases])
        return aliases.get(label, label)

    def known_label(self, given: object) -> str:
        if (label := self.label(given)) not in self.totals.labelled:
            where = phrase(cli="`nbstore info`", python="`describe()`", http="GET /models")
            raise SettingError(f"The model has no label {label!r}; {where} lists those it has.")
        return label

    def document(self, item: Item) -> Document:
        if isinstance(item, Query):
            return item.record.values
        return item.values if isinstance(item, Record) else query_values(item, self.columns)


class Scorer:
    """One model, at one revision, under one set of options."""

    def __init__(
        self, tx: Transaction, state: ClassifierState, asked: ClassifierOptions, tuned: Tuned
    ) -> None:
        state.require_records()
        options = in_force(asked, state.model.settings, state.columns)
        self.state, self.tuned = state, tuned
        self.labels = list(state.totals.labelled)
        self.smoother = registry.smoother(options.smoothing or DEFAULT_SMOOTHING)
        self.threshold = threshold_in_force(asked, state.model.settings)

        has_method = state.attributes("text") and not state.columns.tags
        self.method = find_method(options.method) if has_method else None
        """None for a model without text, or with tags."""
        self.alpha = options.alpha or self.smoother.category_alpha
        """That of the text, if there is any."""
        if self.method and options.alpha is None:
            with registry.blaming(self.method):
                self.alpha = float(self.method.default_alpha(len(self.labels), self.smoother))
        has_numbers = state.attributes("number") and options.numbers != "gaussian"
        default = (
            self.method.temperature if self.method else _TABLE_TEMPERATURE if has_numbers else 0.0
        )
        self.temperature = default if options.temperature is None else options.temperature

        records = [c.records + (options.prior_alpha or 0) for c in state.totals.classes.values()]
        total = sum(records)
        self.log_priors = [math.log(each / total) for each in records]
        if state.columns.tags:  # as odds, which half a record keeps finite
            total = state.totals.records
            records = [min(c.records, total - 0.5) for c in state.totals.labelled.values()]
            self.log_priors = [math.log(each / (total - each)) for each in records]
        setup = Setup(tx, state.model, state.totals, self.smoother, tuned)
        self.parts = self._parts(setup, options)
        self.trusts_familiar = bool(self.method and self.method.trusts_familiar_texts)
        has_wholes = self.trusts_familiar and WHOLE in state.totals.attributes
        self.wholes = WholeTexts(setup, state.attributes("text")) if has_wholes else None

        self.kept = KeptTerms()
        self.spare_arrays: dict[Part[Any], Any] = {}
        """The `TermArrays` that a large job has left for the next."""
        self.documents = 0
        """How many it has been asked in small queries."""
        keys = 1 + sum(part.most_values for part in self.parts)
        self.most_documents = max(1, _TERMS_AT_ONCE // (keys * len(state.totals.classes)))
        """The terms of so many fit in memory at once, however many classes there are."""

    def _parts(self, setup: Setup, options: ClassifierOptions) -> list[Part[Any]]:
        state = self.state
        if state.columns.tags:
            return [
                Tagged(setup, name, kind)
                for kind in get_args(Kind)
                for name in state.attributes(kind)
            ]
        parts: list[Part[Any]] = []
        if method := self.method:
            parts += [Text(setup, name, method, self.alpha) for name in state.attributes("text")]
        if categories := state.attributes("category"):
            alpha = options.alpha or self.smoother.category_alpha
            parts.append(Categories(setup, categories, alpha))
        if numbers := state.attributes("number"):
            parts.append(Numbers(setup, numbers, is_textbook=options.numbers == "gaussian"))
        if PAIRS in state.totals.attributes:
            parts.append(Pairs(setup, {n: state.columns.kinds[n] for n in categories + numbers}))
        return parts

    def wanted_priors(self, given: Mapping[str, float] | None) -> list[float] | None:
        """The classes that are not named divide the rest as they were learned."""
        if not given:
            return None
        stated = {self.state.known_label(label): share for label, share in given.items()}
        learned = dict(zip(self.labels, map(math.exp, self.log_priors), strict=True))
        unstated = sum(share for label, share in learned.items() if label not in stated)
        rest = 1 - sum(stated.values())
        is_left_over = rest > 1e-9 and not unstated
        if not all(share >= 0 for share in stated.values()) or rest < -1e-9 or is_left_over:
            name = phrase(cli="--prior", python=setting("priors"))
            raise SettingError(f"Give {name} probabilities that add up to 1, or leave a class out.")
        return [
            stated[label] if label in stated else max(rest, 0) * share / unstated
            for label, share in learned.items()
        ]
