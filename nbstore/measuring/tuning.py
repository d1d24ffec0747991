"""Fits a model's settings to labelled records, each scored by a model that has not learned it."""

import heapq
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbstore import tags
from nbstore.classification.batches import Verdicts, stream, transposed
from nbstore.classification.evidence import Evidence
from nbstore.classification.features import PAIRS
from nbstore.classification.parts import Categories, Text
from nbstore.classification.predictor import Predictor, in_chunks
from nbstore.classification.scoring import ClassifierState, Scorer
from nbstore.classification.settings import ClassifierOptions, Tuned
from nbstore.errors import InputError, SettingError
from nbstore.measuring.evaluating import as_counted, read_for
from nbstore.measuring.evaluation import Coverage, Evaluation, log_losses, places_of
from nbstore.measuring.fitting import Cases, Floats, fit
from nbstore.measuring.folds import Folds, dealt_at_random, dealt_in_order, find_new, in_folds
from nbstore.measuring.tag_tuning import Pieces, best_threshold, evaluate_pieces, fit_tags
from nbstore.reading import Columns, Source
from nbstore.records import Record
from nbstore.wording import setting

_FOLDS = 5
_LEAST_RECORDS = 10
_MOST_RECORDS = 20_000
_MOST_TERMS = 5_000_000
"""Records times attributes times classes: all are held in memory while they are fitted."""
_ENOUGH_FOR_ALPHA = 1_000
"""Each alpha costs a query, and one number needs no more records than this."""

_ALPHAS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_TEMPERATURES = (0.02, 8.0)
_GOLDEN = (math.sqrt(5) - 1) / 2

Store = Callable[[ClassifierOptions, Tuned], None]


@dataclass
class Tuning:
    """What `tune` stored, and how the model scored before and after."""

    alpha: float | None
    temperature: float | None
    """A model with tags has neither."""
    before: Evaluation
    after: Evaluation
    """Each record is scored with weights, scales and offsets that were fitted without it."""
    held_out_of_copy: bool = False
    """Whether the model had learned the records, so that a copy of it was cross-validated."""

    weights: Mapping[str, float] = field(default_factory=dict)
    """By attribute. This and the next three are empty unless they helped."""
    pairs_weight: float | None = None
    scales: Mapping[str, float] = field(default_factory=dict)
    offsets: Mapping[str, float] = field(default_factory=dict)
    """Both by label."""

    coverage: Coverage | None = None
    """The threshold for the precision that was asked for, and how many records it answers.

    With tags and no such precision, it is the one with the best micro-F1."""

    def as_dict(self) -> dict[str, Any]:
        stages = {"before": self.before.summary(), "after": self.after.summary()}
        return vars(self) | stages | {"coverage": self.coverage and self.coverage._asdict()}


def tune(
    model: Predictor,
    sources: Sequence[Source],
    stated: Columns,
    precision: float | None,
    store: Store,
) -> Tuning:
    if precision is not None and not (isinstance(precision, Real) and 0 < precision < 1):
        raise SettingError(f"Give {setting('precision')} a share between 0 and 1, such as 0.95.")
    state, options = model.state(), model.options
    records = _sample(state, read_for(state, sources, stated))
    new = find_new(model, records, state.model.settings, sources)
    with model.snapshot() as (tx, state):
        current = state.scorer(tx, options)
    # A model is overconfident about what it has learned, and would be tuned to match.
    held_out: AbstractContextManager[Folds] = nullcontext(Folds(model, [records]))
    if has_learned := len(new) < len(records):
        deal = dealt_in_order if _are_texts_as_they_came(state, records) else dealt_at_random
        settings = state.model.settings
        held_out = in_folds(model, deal(records, _FOLDS), settings, is_copy=True, new=new)
    # The probabilities will change, so an earlier threshold would no longer keep its promise.
    if precision is None and state.model.settings.get("threshold") == current.tuned.threshold:
        precision = current.tuned.precision
    with held_out as (asked, folds):
        if state.columns.tags:
            halves = (fold[start::2] for fold in folds for start in (0, 1))  # at least two pieces
            pieces = [each for half in halves if half for each in asked.evidence(half, None)]
            result = _tune_tags(pieces, current, precision, store)
            return replace(result, held_out_of_copy=has_learned)
        alpha, scored, untuned = _score(asked, options, folds, len(records), current)

    temperature, _ = scored.best_temperature(current.temperature)
    tuned, probabilities = _fit_what_helps(scored, temperature)
    weights = dict(tuned.weights)
    result = Tuning(
        alpha=alpha or current.alpha,
        temperature=temperature,
        before=untuned.evaluation(untuned.probabilities(current.temperature, current.tuned)),
        after=scored.evaluation(probabilities),
        held_out_of_copy=has_learned,
        pairs_weight=weights.pop(PAIRS, None),
        weights=weights,
        scales=tuned.scales,
        offsets=tuned.offsets,
    )
    fitted = replace(options, alpha=alpha or options.alpha, temperature=temperature)
    if precision is not None:
        result.coverage = _reaching(result.after, precision)
        fitted = replace(fitted, threshold=result.coverage.threshold)
        tuned = replace(tuned, precision=float(precision), threshold=result.coverage.threshold)
    store(fitted, replace(tuned, alpha=alpha or current.tuned.alpha))
    return result


def _tune_tags(pieces: Pieces, current: Scorer, precision: float | None, store: Store) -> Tuning:
    before = evaluate_pieces(pieces, current.threshold, current.tuned)
    tuned, held_out = fit_tags(pieces, current.labels), evaluate_pieces(pieces, 1)
    point = best_threshold(held_out)[1] if precision is None else _reaching(held_out, precision)
    promise = replace(tuned, precision=precision and float(precision), threshold=point.threshold)
    store(ClassifierOptions(threshold=point.threshold), promise)
    after = evaluate_pieces(pieces, point.threshold)
    return Tuning(
        None, None, before, after, weights=tuned.weights, offsets=tuned.offsets, coverage=point
    )


def _sample(state: ClassifierState, records: Iterable[Record]) -> list[Record]:
    """As many as tuning needs, chosen in one pass and bounded memory, in their own order."""
    terms = len(state.totals.classes) * len(state.totals.attributes)
    most = min(_MOST_RECORDS, max(_MOST_TERMS // max(terms, 1), 10 * _LEAST_RECORDS))
    chance = random.Random(0).random
    labelled = enumerate(record for record in records if record.label)
    chosen = sorted(heapq.nsmallest(most, labelled, key=lambda _: chance()))
    sample = as_counted((record for _, record in chosen), state.model.settings)
    known = (state.totals.classes.keys() & tags.split(each.label or "") for each in sample)
    if sum(map(bool, known)) < _LEAST_RECORDS:
        raise InputError(
            f"Tuning needs at least {_LEAST_RECORDS} records of the model's classes; give more."
        )
    kinds = state.columns.kinds
    for record in sample:
        record.values = {name: value for name, value in record.values.items() if name in kinds}
    return sample


def _are_texts_as_they_came(state: ClassifierState, records: list[Record]) -> bool:
    """Such texts quote and repeat their neighbours, which tomorrow's texts will not.

    A table, or texts in alphabetical order, may be sorted by the very thing that tells the class.
    """
    if set(state.columns.attributes.values()) != {"text"}:
        return False
    for name in state.columns.attributes:
        texts = [each.values.get(name, "").casefold() for each in records]
        rises = [one < other for one, other in pairwise(texts) if one != other]
        if rises and not 0.25 < fmean(rises) < 0.75:
            return False
    return True


class _Scored:
    """The evidence for records, fold by fold. A fold's model may lack a class or an attribute."""

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels
        self.records: list[Record] = []
        self._folds: list[tuple[slice, list[int], Evidence]] = []

    def add(self, records: list[Record], evidence: Evidence) -> None:
        its_labels = evidence.scorer.labels
        self.labels = [*dict.fromkeys([*self.labels, *its_labels])]
        places = {label: place for place, label in enumerate(self.labels)}
        rows = slice(len(self.records), len(self.records) + len(records))
        self._folds.append((rows, [places[label] for label in its_labels], evidence))
        self.records += records

    @property
    def attributes(self) -> list[str]:
        return sorted({name for _, _, evidence in self._folds for name in evidence.terms})

    @property
    def answered(self) -> NDArray[np.bool_]:
        return np.concatenate([evidence.is_recognised for _, _, evidence in self._folds])

    def probabilities(self, temperature: float, tuned: Tuned) -> Floats:
        probabilities = np.zeros((len(self.records), len(self.labels)))
        for rows, columns, evidence in self._folds:
            scores = evidence.scores(temperature, tuned, tuned.weights_of(list(evidence.terms)))
            probabilities[rows, columns] = transposed(
                evidence.probabilities(scores, evidence.zeros)
            )
        return probabilities

    def evaluation(self, probabilities: Floats) -> Evaluation:
        evaluation = Evaluation()
        best = probabilities.argmax(axis=1)
        evaluation.add(self.records, Verdicts(self.labels, probabilities, best, self.answered))
        return evaluation

    def best_temperature(self, current: float) -> tuple[float, float]:
        """The temperature, and its loss."""
        truth, counts = places_of(self.records, self.labels), _counts(self.records)

        @cache
        def loss(temperature: float) -> float:
            return float(counts @ log_losses(self.probabilities(temperature, Tuned()), truth))

        best = min(current, _minimise(loss, *_TEMPERATURES, steps=10), key=loss)
        return best, loss(best)

    def cases(self, temperature: float) -> Cases:
        shape = len(self.records), len(self.labels)
        places = {name: place for place, name in enumerate(self.attributes)}
        priors, terms = np.full(shape, -np.inf), np.zeros((len(places), *shape))
        for rows, columns, evidence in self._folds:
            tempering = evidence.tempering(temperature)
            shares = evidence.possible(evidence.prior_shares(tempering), evidence.zeros)
            priors[rows, columns] = transposed(shares)
            for name, term in evidence.terms.items():
                tempered = np.multiply(term, evidence.multiplier(name, tempering))
                terms[places[name]][rows, columns] = tempered.T
            if evidence.taught is not None and (wholes := evidence.scorer.wholes):
                # No weight does much to a text that was taught whole, so it counts as a prior.
                taught = rows.start + np.flatnonzero(evidence.taught[-1] < 1)
                of_texts = evidence.text_scores(tempering, Tuned())
                priors[rows, columns] += transposed(evidence.whole_shares(of_texts))
                for place in map(places.__getitem__, wholes.names):
                    priors[taught] += terms[place, taught]
                    terms[place, taught] = 0
        return Cases(priors, terms, places_of(self.records, self.labels), _counts(self.records))


def _score(
    model: Predictor,
    options: ClassifierOptions,
    folds: Iterable[list[Record]],
    size: int,
    current: Scorer,
) -> tuple[float | None, _Scored, _Scored]:
    """The best alpha, the evidence under it, and the evidence as things are.

    None leaves alpha alone, and then a text's and a category's may differ.
    """
    is_smoothed = current.state.attributes("text") or current.state.attributes("category")
    highest = (current.smoother.max_alpha or math.inf) if is_smoothed else 0
    untuned = _Scored(current.labels)
    tries = {alpha: _Scored(current.labels) for alpha in _ALPHAS if alpha <= highest}
    enough = min(size, _ENOUGH_FOR_ALPHA)

    def loss(scored: _Scored) -> float:
        return scored.best_temperature(current.temperature)[1]

    for fold in folds:
        shuffled = random.Random(0).sample(fold, len(fold))
        wanted = max(0, enough - len(untuned.records))
        for part in filter(None, (shuffled[:wanted], shuffled[wanted:])):
            pieces = evidence_by_attribute(model, options, part)
            for piece, evidence in pieces:
                untuned.add(piece, evidence)
            for alpha, scored in tries.items():
                trial = replace(options, alpha=alpha)
                changes = evidence_by_attribute(model, trial, part, smoothed_only=True)
                for (piece, evidence), (_, changed) in zip(pieces, changes, strict=True):
                    scored.add(piece, mixed := copy(evidence))
                    mixed.terms = evidence.terms | changed.terms
            if tries and len(untuned.records) == enough:
                least, alpha = min((loss(scored), alpha) for alpha, scored in tries.items())
                tries = {alpha: tries[alpha]} if least < loss(untuned) else {}
    for alpha, scored in tries.items():  # one at most is left
        return alpha, scored, untuned
    return None, untuned, untuned


def evidence_by_attribute(
    model: Predictor,
    options: ClassifierOptions,
    records: Sequence[Record],
    *,
    smoothed_only: bool = False,
) -> list[tuple[list[Record], Evidence]]:
    """With each attribute's terms kept apart and unweighted, for fitting weights to them.

    `smoothed_only` leaves out numbers and pairs, which alpha does not change.
    """
    with model.snapshot() as (tx, state):
        scorer = Scorer(tx, state, options, Tuned())
        parts = (p for p in scorer.parts if not smoothed_only or isinstance(p, Text | Categories))
        scorer.parts = [each for part in parts for each in part.by_attribute()]
        return list(stream(lambda work: work(tx, scorer), in_chunks(records), 0))


def _fit_what_helps(scored: _Scored, temperature: float) -> tuple[Tuned, Floats]:
    """What to store, and each record's probabilities under a like fit that left the record out."""
    cases, attributes = scored.cases(temperature), scored.attributes
    truth, everyone = cases.truth, np.arange(len(cases.truth))
    usable = scored.answered & (truth >= 0) & np.isfinite(cases.priors[everyone, truth])
    usable &= cases.terms.any(axis=(0, 2))
    part_of = np.empty_like(truth)  # each class is spread evenly over the parts
    shuffled = np.random.default_rng(0).permutation(everyone)
    part_of[shuffled[np.argsort(truth[shuffled], kind="stable")]] = everyone % _FOLDS

    def fitted(rows: NDArray[np.bool_], by_class: bool) -> Tuned:
        def named(names: list[str], values: Floats) -> dict[str, float]:
            return {n: float(f"{value:.6g}") for n, value in zip(names, values, strict=True)}

        found, labels = fit(cases.only(rows), by_class=by_class), scored.labels
        classes = (named(labels, found.scales), named(labels, found.offsets)) if by_class else ()
        return Tuned(None, named(attributes, found.weights), *classes)

    best = Tuned(), scored.probabilities(temperature, Tuned())
    if usable.sum() < _LEAST_RECORDS:
        return best
    # The weight of a lone attribute would only repeat the temperature.
    for by_class in (False, True) if len(attributes) > 1 else (True,):
        probabilities = np.empty_like(best[1])
        for part in range(_FOLDS):
            is_in = part_of == part
            without_part = fitted(usable & ~is_in, by_class)
            probabilities[is_in] = scored.probabilities(temperature, without_part)[is_in]
        if _is_better(probabilities, best[1], cases):
            best = fitted(usable, by_class), probabilities
    return best


def _is_better(new: Floats, old: Floats, cases: Cases) -> bool:
    """Whether the log loss falls by more than chance would explain, and accuracy does not."""

    def standard_errors(gains: Floats) -> float:
        gains = gains * cases.counts
        return float(gains.mean() * math.sqrt(len(gains)) / (gains.std() + 1e-12))

    def right(probabilities: Floats) -> Floats:
        return np.asarray(probabilities.argmax(axis=1) == cases.truth, dtype=np.float64)

    less_loss = log_losses(old, cases.truth) - log_losses(new, cases.truth)
    return standard_errors(less_loss) > 1 and standard_errors(right(new) - right(old)) > -1


def _reaching(evaluation: Evaluation, precision: float) -> Coverage:
    """The lowest threshold that would reach a precision even if its next answer were wrong.

    So a handful of right answers is not taken for proof.
    """
    cautious = {
        each: each.precision * each.answered / (each.answered + 1)
        for each in evaluation.coverage(every_threshold=True)
    }
    for each in cautious:
        if cautious[each] >= precision:
            return each
    most = math.floor(1000 * max(cautious.values(), default=0)) / 1000
    raise InputError(
        f"No threshold reaches a precision of {precision:g} on these records, so nothing was"
        f" stored; ask for {most:g} at most, or give more records."
    )


def _counts(records: Sequence[Record]) -> Floats:
    return np.array([record.weight for record in records], dtype=np.float64)


def _minimise(loss: Callable[[float], float], low: float, high: float, steps: int) -> float:
    """A golden-section search on a logarithmic scale, among numbers of three digits."""

    def at(position: float) -> float:
        return float(f"{math.exp(position):.3g}")

    left, right = math.log(low), math.log(high)
    lower, upper = right - _GOLDEN * (right - left), left + _GOLDEN * (right - left)
    for _ in range(steps):
        # A tie goes to the higher: low temperatures all divide by 1, so their losses are equal.
        if loss(at(lower)) < loss(at(upper)):
            right, upper = upper, lower
            lower = right - _GOLDEN * (right - left)
        else:
            left, lower = lower, upper
            upper = left + _GOLDEN * (right - left)
    return min(at(lower), at(upper), key=loss)
