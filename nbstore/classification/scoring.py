"""From a document to an answer: adds up the parts of its scores, decides, and explains."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import add
from typing import Any, Self, TypeVar

from nbstore.classification.features import PAIRS
from nbstore.classification.parts import (
    Bag,
    Categories,
    Document,
    Numbers,
    Pairs,
    Part,
    Sum,
    Text,
    add_up,
)
from nbstore.classification.results import Explanation, Prediction, Term
from nbstore.classification.settings import (
    DEFAULT_SMOOTHING,
    ClassifierOptions,
    Tuned,
    find_method,
    in_force,
    in_range,
    stored_columns,
    tuned_in_force,
)
from nbstore.errors import EmptyModelError, SettingError
from nbstore.parallel import chunked
from nbstore.plugin import registry
from nbstore.plugin.spans import feature_spans
from nbstore.reading import Columns, Query, given_label, query_values
from nbstore.records import Record
from nbstore.storage.class_totals import ClassTotals
from nbstore.storage.models import ModelRow
from nbstore.storage.transaction import Transaction
from nbstore.wording import phrase, setting

Input = str | Mapping[str, Any]
"""A text, or values by attribute."""

Item = Input | Query | Record
Given = TypeVar("Given", bound=Item)

SUMMED_IN_SQL = 1000
"""In a batch of more documents than this, NumPy adds up the terms that SQL gives."""

TIE = 1e-12
"""Equal scores may differ by this share of their size, having been added up in another order."""

USUAL_LEAD = 9.0
"""In log odds, before tempering. It also stands in where there is no text, or no second class."""

_TABLE_TEMPERATURE = 0.5
"""For a table with numbers, which tend to repeat each other. It spares up to four values."""

_SCORERS_KEPT = 16
_CHUNK_CHARACTERS = 8_000_000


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
            scorer = self._scorers[asked] = Scorer(tx, self, asked, tuned)
        return scorer

    def require_records(self) -> None:
        if not self.totals.classes:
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
        if (label := self.label(given)) not in self.totals.classes:
            where = phrase(cli="`nbstore info`", python="`describe()`", http="GET /models")
            raise SettingError(f"The model has no label {label!r}; {where} lists those it has.")
        return label

    def document(self, item: Item) -> Document:
        if isinstance(item, Query):
            return item.record.values
        return item.values if isinstance(item, Record) else query_values(item, self.columns)


@dataclass(slots=True)
class Scores:
    """Of one document. Each list has a place for each class, in the order of their labels."""

    totals: list[float]
    zeros: list[float] | None
    priors: list[float]
    """The prior's share of the totals."""
    tempering: float
    known: int
    is_recognised: bool


class Scorer:
    """One model, at one revision, under one set of options."""

    def __init__(
        self, tx: Transaction, state: ClassifierState, asked: ClassifierOptions, tuned: Tuned
    ) -> None:
        state.require_records()
        options = in_force(asked, state.model.settings, state.columns)
        self.state, self.tuned = state, tuned
        self.labels = list(state.totals.classes)
        self.smoother = registry.smoother(options.smoothing or DEFAULT_SMOOTHING)
        self.threshold = options.threshold or 0.0

        self.method = find_method(options.method) if state.attributes("text") else None
        """None for a model without text."""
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
        self.scales, self.offsets = tuned.scales_of(self.labels), tuned.offsets_of(self.labels)
        self.parts = self._parts(tx, options)

    def _parts(self, tx: Transaction, options: ClassifierOptions) -> list[Part[Any]]:
        state = self.state
        model = state.model.id, state.totals

        def weights(names: list[str]) -> dict[str, float]:
            return dict(zip(names, self.tuned.weights_of(names), strict=True))

        parts: list[Part[Any]] = []
        for name, weight in weights(state.attributes("text")).items():
            assert self.method
            text = Text(
                tx,
                *model,
                name,
                extractor=registry.extractor(state.model.settings["extractor"]),
                method=self.method,
                smoother=self.smoother,
                alpha=self.alpha,
                weight=weight,
            )
            parts.append(text)
        if categories := state.attributes("category"):
            alpha = options.alpha or self.smoother.category_alpha
            parts.append(Categories(*model, weights(categories), self.smoother, alpha))
        if numbers := state.attributes("number"):
            is_textbook, has_bins = options.numbers == "gaussian", "bins" in state.model.settings
            parts.append(
                Numbers(*model, weights(numbers), is_textbook=is_textbook, has_bins=has_bins)
            )
        if PAIRS in state.totals.attributes:
            kinds = {name: state.columns.kinds[name] for name in categories + numbers}
            parts.append(Pairs(*model, kinds, weights([PAIRS])[PAIRS]))
        return parts

    def predict(
        self, tx: Transaction, items: Sequence[Item], question: Question
    ) -> list[Prediction]:
        docs = list(map(self.state.document, items))
        bags = {part: list(map(part.bag, docs)) for part in self.parts}
        sums = add_up(tx, bags)
        wanted = self.wanted_priors(question.priors) if question.priors else None
        rival = None if question.against is None else self.state.known_label(question.against)
        terms = _list_terms(tx, bags) if question.wants_explanation else None

        predictions = []
        for number in range(len(docs)):
            its_bags = {part: bags[part][number] for part in bags}
            its_sums = {part: sums[part][number] for part in sums if number in sums[part]}
            scores = self._scores(its_bags, its_sums, wanted)
            probabilities = posterior(scores.totals, scores.zeros, self.smoother.forgives_zeros)
            ranking = _rank(scores.totals, scores.zeros)
            shown = {self.labels[place]: probabilities[place] for place in ranking[: question.top]}
            prediction = self.decide(shown, scores.known, scores.is_recognised, question)
            if terms is not None:
                if rival and (place := self.labels.index(rival)) != ranking[0]:
                    ranking.insert(1, ranking.pop(ranking.index(place)))
                places = ranking[: question.top and max(question.top, 2)]
                prediction.explanation = self._explain(
                    items[number], docs[number], its_bags, its_sums, terms, scores, places
                )
            predictions.append(prediction)
        return predictions

    def is_tempered(self, part: Part[Any]) -> bool:
        """A text's features are far from independent. Without text, the whole score is tempered."""
        return isinstance(part, Text) or not self.method

    def _scores(
        self,
        bags: Mapping[Part[Any], Bag[Any]],
        sums: Mapping[Part[Any], Sum],
        wanted_priors: list[float] | None,
    ) -> Scores:
        single = {part: found for part, found in sums.items() if not isinstance(part, Pairs)}
        tempered_known = sum(
            found.known for part, found in single.items() if self.is_tempered(part)
        )
        usual = sum(len(bag) * p.usually_known for p, bag in bags.items() if isinstance(p, Text))
        drops_prior = self.method and not self.method.uses_prior and tempered_known
        learned = [0.0] * len(self.labels) if drops_prior else self.log_priors
        factor = tempering(self.temperature, tempered_known, usual, self._lead(learned, sums))

        evidence, zeros = [0.0] * len(self.labels), None
        for part, found in sums.items():
            times = part.factor(found.known) * (factor if self.is_tempered(part) else 1.0)
            evidence = [e + times * score for e, score in zip(evidence, found.scores, strict=True)]
            if found.zeros:
                zeros = list(map(add, zeros, found.zeros)) if zeros else found.zeros
        if sums and (self.tuned.scales or self.tuned.offsets):
            tuning = zip(evidence, self.scales, self.offsets, strict=True)
            evidence = [scale * e + offset for e, scale, offset in tuning]

        priors = [factor * prior for prior in learned]
        if wanted_priors:  # Bayes' rule for a new prior, outside the tempering
            shifts = zip(priors, wanted_priors, learned, strict=True)
            priors = [prior + math.log(new) - old if new else prior for prior, new, old in shifts]
            possible = zip(zeros or [0.0] * len(priors), wanted_priors, strict=True)
            zeros = [count if new else math.inf for count, new in possible]

        known = sum(found.known for found in single.values())
        is_recognised = any(found.is_recognised for found in sums.values())
        return Scores(list(map(add, priors, evidence)), zeros, priors, factor, known, is_recognised)

    def _lead(self, priors: list[float], sums: Mapping[Part[Any], Sum]) -> float:
        if not (self.method and self.temperature and len(priors) > 1):
            return USUAL_LEAD
        scores: Iterable[float] = priors
        for part, found in sums.items():
            if isinstance(part, Text):
                scores = map(add, scores, found.scores)
        second, first = sorted(scores)[-2:]
        return first - second

    def wanted_priors(self, given: Mapping[str, float]) -> list[float]:
        """The classes that are not named divide the rest as they were learned."""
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

    def decide(
        self, ranked: dict[str, float], known: int, is_recognised: bool, question: Question
    ) -> Prediction:
        """Give the first label, unless there is a reason not to."""
        label, best = next(iter(ranked.items()))
        threshold = self.threshold if question.threshold is None else question.threshold
        if not best:
            reason = (
                "every class is impossible without smoothing; try"
                f" {setting('smoothing', 'laplace')} or {setting('smoothing', 'epsilon')}"
            )
        elif not is_recognised and len(self.labels) > 1:
            reason = (
                "the model has seen nothing in the query but its punctuation"
                if known
                else "the model has seen nothing in the query, so these are the priors"
            )
        elif best < threshold:
            reason = f"no class reaches the threshold of {threshold:g}"
        else:
            return Prediction(label, ranked, known)
        return Prediction(None, ranked, known, reason)

    def _explain(
        self,
        item: Item,
        doc: Document,
        bags: Mapping[Part[Any], Bag[Any]],
        sums: Mapping[Part[Any], Sum],
        stored: Mapping[Part[Any], "StoredTerms"],
        scores: Scores,
        places: list[int],
    ) -> Explanation:
        """The shares that `_scores` added up, for the classes at some places."""

        def by_label(values: Sequence[Any]) -> dict[str, Any]:
            return {self.labels[place]: values[place] for place in places}

        terms = []
        for part, found in sums.items():
            factor = part.factor(found.known) * (scores.tempering if self.is_tempered(part) else 1)
            factors = [factor * scale for scale in self.scales]
            spans = self._spans(part, item, doc)
            known = {key: times for key, times in bags[part].items() if key in stored[part]}
            for (key, times), weight in zip(known.items(), part.weights(known), strict=True):
                term = Term(*part.describe(key, doc), {}, {}, times, spans.get(key, []))
                for place in places:
                    label, base = self.labels[place], part.bases[place]
                    term.counts[label], share = stored[part][key].get(place, (0, 0.0))
                    if share is None or (base is None and not term.counts[label]):
                        term.shares[label] = None
                    else:
                        term.shares[label] = (share + (base or 0)) * times * weight * factors[place]
                terms.append(term)
            if part.absences:
                shares = [absent * f for absent, f in zip(part.absences, factors, strict=True)]
                terms.append(Term(part.name, "(all features absent)", by_label(shares)))
        if sums and self.tuned.offsets:
            terms.append(Term(None, "(tuning)", by_label(self.offsets)))
        terms.sort(key=lambda term: (-round(abs(term.lead), 9), term.attribute or "", term.feature))
        records = [each.records for each in self.state.totals.classes.values()]
        prior = Term(None, "(prior)", by_label(scores.priors), by_label(records))
        return Explanation(by_label(scores.totals), [prior, *terms])

    def _spans(
        self, part: Part[Any], item: Item, doc: Document
    ) -> dict[str, list[tuple[int, int]]]:
        """Places in the text as the caller gave it, before it was cleaned."""
        if not isinstance(part, Text):
            return {}
        text = item if isinstance(item, str) else doc[part.name]
        for name, value in item.items() if isinstance(item, Mapping) else ():
            if isinstance(value, str) and self.state.columns.attribute(str(name)) == part.name:
                text = value
        with registry.blaming(part.extractor):
            return feature_spans(part.extractor, text)


def in_chunks(items: Iterable[Given]) -> Iterator[list[Given]]:
    """A full chunk shows that its batch is a large one."""
    return chunked(items, SUMMED_IN_SQL + 1, _characters, _CHUNK_CHARACTERS)


def _characters(item: Item) -> int:
    if isinstance(item, Query):
        item = item.record
    return sum(map(len, item.values.values())) if isinstance(item, Record) else len(str(item))


StoredTerms = Mapping[Any, Mapping[int, tuple[int, float | None]]]
"""By key, and then by the place of a class: the count and the term."""


def _list_terms(
    tx: Transaction, bags: Mapping[Part[Any], Sequence[Bag[Any]]]
) -> dict[Part[Any], StoredTerms]:
    keys = {part: list(set[Any]().union(*bags[part])) for part in bags}
    answers = tx.batch([(part.terms, part.parameters(keys[part])) for part in keys])
    listed: dict[Part[Any], StoredTerms] = {}
    for part, rows in zip(keys, answers, strict=True):
        terms = listed[part] = defaultdict[Any, Any](dict)
        for number, class_id, count, term in rows:
            terms[keys[part][number]][part.places[class_id]] = int(count), term
    return listed


def tempering(temperature: float, known: int, usually_known: float, lead: float) -> float:
    """Lowers the scores of a long text, and of one with fewer known features than is usual.

    `lead` is how far the text and the prior put the first class ahead of the second.
    """
    if not temperature or not known:
        return 1.0
    familiarity = known / usually_known if known < usually_known else 1.0
    # A large lead is mostly the same evidence over again, so it is cut down more.
    excess = math.sqrt(known * math.sqrt((1 + lead) / (1 + USUAL_LEAD)))
    return familiarity**2 / max(1.0, temperature * excess)


def posterior(scores: list[float], zeros: list[float] | None, forgives_zeros: bool) -> list[float]:
    """The softmax over the classes with the fewest zeros, or all 0 if none is possible."""
    if zeros:
        fewest = min(zeros)
        if fewest and not forgives_zeros:
            return [0.0] * len(scores)
        scores = [s if z == fewest else -math.inf for s, z in zip(scores, zeros, strict=True)]
    best = max(scores)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]


def _rank(scores: list[float], zeros: list[float] | None) -> list[int]:
    """The classes' places, best first. Of those that tie for the lead, the first label wins."""
    ranking = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
    if zeros:
        ranking.sort(key=zeros.__getitem__)
    best = ranking[0]
    lowest_tie = scores[best] - TIE * max(1.0, abs(scores[best]))
    tied = 1
    for place in ranking[1:]:
        if (zeros and zeros[place] != zeros[best]) or scores[place] < lowest_tie:
            break
        tied += 1
    ranking[:tied] = sorted(ranking[:tied])
    return ranking
