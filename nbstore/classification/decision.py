"""From scores to an answer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import add

from nbstore.classification.evidence import Document, Evidence
from nbstore.classification.results import Explanation, Prediction, Term
from nbstore.classification.scorer import Scorer
from nbstore.errors import SettingError
from nbstore.storage.transaction import Transaction
from nbstore.text import clean_name

_TIE = 1e-12
"""Equal scores may differ by this share of their size, having been added up in another order."""


@dataclass(frozen=True)
class Question:
    """How to answer, as opposed to how to score."""

    top: int | None = None
    threshold: float = 0.0
    explain: bool = False
    priors: Mapping[str, float] | None = None
    """Shares of the classes to expect. Those not named divide the rest as they were learned."""

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise SettingError("Give --top a number of at least 1.")
        if not 0 <= self.threshold <= 1:
            raise SettingError("Give --threshold a probability, from 0 to 1.")


PLAIN_QUESTION = Question()


def predict(
    tx: Transaction, scorer: Scorer, docs: Sequence[Document], question: Question
) -> list[Prediction]:
    wanted = _wanted_priors(scorer, question.priors) if question.priors else None
    found = scorer.gather(tx, docs)
    all_terms = scorer.terms(tx, docs, found) if question.explain else None
    predictions = []
    for number, evidence in enumerate(found):
        scores = scorer.scores(evidence, scorer.temperature)
        shift = _shift_priors(wanted, scorer.priors(evidence), evidence) if wanted else None
        if shift:
            scores = list(map(add, scores, shift))
        probabilities = posterior(scores, evidence.zeros, scorer.smoother.forgives_zeros)
        ranking = _rank(scores, evidence.zeros)
        prediction = _decide(scorer.labels, probabilities, ranking, evidence, question)
        if all_terms:
            shown = ranking[: question.top and max(question.top, 2)]
            prediction.explanation = _explain(
                all_terms[number], scorer.labels, shown, scores, shift
            )
        predictions.append(prediction)
    return predictions


def posterior(scores: list[float], zeros: list[float], forgives_zeros: bool) -> list[float]:
    """The softmax over the classes with the fewest zeros, or all 0 if none is possible."""
    if any(zeros):
        fewest = min(zeros)
        if fewest and not forgives_zeros:
            return [0.0] * len(scores)
        scores = [s if z == fewest else -math.inf for s, z in zip(scores, zeros, strict=True)]
    best = max(scores)
    weights = [math.exp(score - best) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def _rank(scores: list[float], zeros: list[float]) -> list[int]:
    """The classes' places, best first. Of those that tie for the lead, the first label wins."""
    ranking = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
    if any(zeros):
        ranking.sort(key=zeros.__getitem__)
    best = ranking[0]
    lowest_tie = scores[best] - _TIE * max(1.0, abs(scores[best]))
    tied = 1
    for place in ranking[1:]:
        if zeros[place] != zeros[best] or scores[place] < lowest_tie:
            break
        tied += 1
    ranking[:tied] = sorted(ranking[:tied])
    return ranking


def _decide(
    labels: list[str],
    probabilities: list[float],
    ranking: list[int],
    evidence: Evidence,
    question: Question,
) -> Prediction:
    known = evidence.known_features + evidence.known_values
    best = probabilities[ranking[0]]
    reason = None
    if not best:
        reason = "every class is impossible without smoothing; try --smoothing laplace or epsilon"
    elif not known and len(labels) > 1:
        reason = "the model has seen nothing in the query, so these are the priors"
    elif best < question.threshold:
        reason = "no class reaches the threshold"
    shown = {labels[place]: probabilities[place] for place in ranking[: question.top]}
    return Prediction(None if reason else labels[ranking[0]], shown, known, reason)


def _wanted_priors(scorer: Scorer, given: Mapping[str, float]) -> list[float]:
    stated = {scorer.state.label(clean_name(label, "label")): p for label, p in given.items()}
    for label in stated.keys() - set(scorer.labels):
        raise SettingError(f"The model has no label {label!r}; `nbstore info` lists those it has.")
    learned = dict(zip(scorer.labels, map(math.exp, scorer.log_priors), strict=True))
    unstated = sum(p for label, p in learned.items() if label not in stated)
    rest = 1 - sum(stated.values())
    if not all(p >= 0 for p in stated.values()) or rest < -1e-9 or (rest > 1e-9 and not unstated):
        raise SettingError("Give --prior probabilities that add up to 1, or leave a class out.")
    return [
        stated[label] if label in stated else max(rest, 0) * p / unstated
        for label, p in learned.items()
    ]


def _shift_priors(wanted: list[float], used: list[float], evidence: Evidence) -> list[float]:
    """Bayes' rule for a new prior, outside the tempering. A prior of 0 rules a class out."""
    evidence.zeros = [z if p else math.inf for z, p in zip(evidence.zeros, wanted, strict=True)]
    return [math.log(p) - old if p else 0.0 for p, old in zip(wanted, used, strict=True)]


def _explain(
    terms: list[Term],
    labels: list[str],
    shown: list[int],
    scores: list[float],
    shift: list[float] | None,
) -> Explanation:
    prior, *rest = terms
    for label, extra in zip(labels, shift or (), strict=False):
        prior.shares[label] = (prior.shares[label] or 0.0) + extra
    names = [labels[place] for place in shown]
    for term in terms:
        term.shares = {label: term.shares[label] for label in names}
        term.counts = {label: term.counts[label] for label in names if term.counts}
    rest.sort(key=lambda term: (-round(abs(term.lead), 9), term.attribute, term.feature))
    return Explanation({labels[place]: scores[place] for place in shown}, [prior, *rest])
