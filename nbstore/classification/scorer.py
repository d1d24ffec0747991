"""Puts prior and evidence together: one model, at one revision, under one set of options."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import add
from typing import Self

from nbstore.classification import methods
from nbstore.classification.evidence import Document, Evidence, TextEvidence, ValueEvidence
from nbstore.classification.results import Term
from nbstore.classification.settings import (
    DEFAULT_METHOD,
    DEFAULT_SMOOTHING,
    ClassifierOptions,
    in_force,
    stored_columns,
)
from nbstore.errors import EmptyModelError
from nbstore.numerals import as_whole
from nbstore.plugin import registry
from nbstore.reading import Columns
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.models import ModelRow
from nbstore.storage.text_scores import Formula, TextQuery
from nbstore.storage.transaction import Transaction
from nbstore.storage.value_scores import ValueQuery, category_terms, number_terms

_SCORERS_KEPT = 16


@dataclass
class ClassifierState:
    """All that a process holds of a classifier: no counts of features."""

    model: ModelRow
    outline: ClassTotals
    columns: Columns
    _scorers: dict[ClassifierOptions, "Scorer"] = field(default_factory=dict)

    @classmethod
    def read(cls, tx: Transaction, model: ModelRow) -> Self:
        return cls(model, ClassTotals.read(tx, model.id), stored_columns(model.settings))

    def scorer(self, tx: Transaction, asked: ClassifierOptions) -> "Scorer":
        if (scorer := self._scorers.get(asked)) is None:
            if len(self._scorers) >= _SCORERS_KEPT:
                self._scorers.clear()
            scorer = self._scorers[asked] = Scorer(tx, self, asked)
        return scorer

    def require_records(self) -> None:
        if not self.outline.classes:
            raise EmptyModelError(
                f"The model {self.model.name!r} has learned nothing yet; give it labelled records"
                " with `nbstore ingest`."
            )

    def attributes(self, kind: str) -> list[str]:
        """Those of a kind that have counts."""
        return [
            name
            for name, attribute in self.outline.attributes.items()
            if self.columns.attributes.get(name) == kind
            and (attribute.features or kind == "number")
        ]

    def label(self, given: str) -> str:
        """The class that a label stands for: by an alias, or as 1 and 1.0 are one number."""
        aliases: Mapping[str, str] = self.model.settings.get("aliases", {})
        label = aliases.get(given, given)
        return self._by_whole_spelling.get(as_whole(label), label)

    @cached_property
    def _by_whole_spelling(self) -> dict[str, str]:
        return {as_whole(label): label for label in self.outline.classes}


class Scorer:
    def __init__(self, tx: Transaction, state: ClassifierState, asked: ClassifierOptions) -> None:
        state.require_records()
        options = in_force(asked, state.model.settings, state.columns)
        self.state = state
        self.labels = list(state.outline.classes)
        self.smoother = registry.smoother(options.smoothing or DEFAULT_SMOOTHING)
        self.method = (options.method or DEFAULT_METHOD) if state.attributes("text") else None
        """None for a model without text."""
        self.alpha = float(options.alpha or self._default_alpha())
        """That of the text, if there is any."""
        default_temperature = methods.WEIGHTED_TEMPERATURE if self.method == "weighted" else 0.0
        self.temperature = (
            default_temperature if options.temperature is None else options.temperature
        )

        records = [
            each.records + (options.prior_alpha or 0) for each in state.outline.classes.values()
        ]
        total = sum(records)
        self.log_priors = [math.log(each / total) for each in records]

        self._sources: list[TextEvidence | ValueEvidence] = [
            *(self._text(tx, name, options) for name in state.attributes("text")),
            *self._categories(tx, options),
            *self._numbers(tx),
        ]

    def gather(self, tx: Transaction, docs: Sequence[Document]) -> list[Evidence]:
        nothing = [0.0] * len(self.labels)
        found = [Evidence(nothing, nothing.copy(), nothing.copy()) for _ in docs]
        for source in self._sources:
            source.gather(tx, docs, found)
        return found

    def scores(self, evidence: Evidence, temperature: float) -> list[float]:
        """The features of a text are far from independent, so their sum is tempered."""
        divisor = self._divisor(evidence, temperature)
        text = list(map(add, self.priors(evidence), evidence.text))
        if divisor != 1:
            text = [score / divisor for score in text]
        if not evidence.known_values:
            return text
        values_divisor = 1.0 if self.method else divisor
        return [t + v / values_divisor for t, v in zip(text, evidence.values, strict=True)]

    def priors(self, evidence: Evidence) -> list[float]:
        if self.method == "complement" and evidence.known_features:
            return [0.0] * len(self.labels)
        return self.log_priors

    def terms(
        self, tx: Transaction, docs: Sequence[Document], found: Sequence[Evidence]
    ) -> list[list[Term]]:
        """For each document, the parts that `scores` adds up, starting with the prior."""
        records = {label: each.records for label, each in self.state.outline.classes.items()}
        divisors = [self._divisor(evidence, self.temperature) for evidence in found]
        terms = []
        for evidence, divisor in zip(found, divisors, strict=True):
            shares = dict(zip(self.labels, self.priors(evidence), strict=True))
            terms.append([_divided(Term(None, "(prior)", {**shares}, records), divisor)])
        for source in self._sources:
            is_tempered = isinstance(source, TextEvidence) or not self.method
            for doc, term in source.terms(tx, docs):
                terms[doc].append(_divided(term, divisors[doc]) if is_tempered else term)
        return terms

    def _divisor(self, evidence: Evidence, temperature: float) -> float:
        known = evidence.known_features if self.method else evidence.known_values
        return max(1.0, temperature * math.sqrt(known))

    def _text(self, tx: Transaction, name: str, options: ClassifierOptions) -> TextEvidence:
        outline = self.state.outline
        attribute = outline.attributes[name]
        totals = [t.total for (a, _), t in outline.totals.items() if a == attribute.id and t.total]
        parameters = methods.parameters(totals, attribute.features, self.alpha)
        query = TextQuery(
            self._formula(tx, classes=len(totals)),
            {**parameters, "model": self.state.model.id, "attribute": attribute.id},
            [each.id for each in outline.classes.values()],
        )
        assert options.extractor
        return TextEvidence(tx, name, outline, query, registry.extractor(options.extractor))

    def _formula(self, tx: Transaction, classes: int) -> Formula:
        match self.method:
            case "multinomial":
                return methods.multinomial(self.smoother)
            case "complement":
                return methods.COMPLEMENT
            case "bernoulli":
                return methods.BERNOULLI
        return methods.weighted(tx.dialect, has_one_class=classes == 1)

    def _default_alpha(self) -> float:
        by_method = {
            None: self.smoother.category_alpha,
            "multinomial": self.smoother.text_alpha,
            "weighted": methods.weighted_alpha(len(self.labels)),
        }
        return by_method.get(self.method, 1.0)

    def _categories(self, tx: Transaction, options: ClassifierOptions) -> list[ValueEvidence]:
        if not (names := self.state.attributes("category")):
            return []
        seen, unseen, _ = methods.smoothed(self.smoother, distinct="a.features")
        alpha = float(options.alpha or self.smoother.category_alpha)
        query = ValueQuery(
            category_terms(tx.dialect, seen, unseen), {"model": self.state.model.id, "alpha": alpha}
        )
        return [ValueEvidence(names, self.state.outline, query, are_numbers=False)]

    def _numbers(self, tx: Transaction) -> list[ValueEvidence]:
        if not (names := self.state.attributes("number")):
            return []
        query = ValueQuery(
            number_terms(tx.dialect), {"model": self.state.model.id, "tau": math.tau}
        )
        return [ValueEvidence(names, self.state.outline, query, are_numbers=True)]


def _divided(term: Term, divisor: float) -> Term:
    term.shares = {label: share and share / divisor for label, share in term.shares.items()}
    return term
