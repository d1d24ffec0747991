"""The formula of docs/tags.md, feature by feature and label by label, with no code of nbstore."""

from collections import Counter
from math import exp, log


def logit(p):
    return log(p / (1 - p))


def share(some, of):
    return min(some, of - 0.5) / of


def probabilities(records, query, weight=lambda attribute, feature: 1):
    """A record is its features by attribute, and its tags. A query is features by attribute."""
    found = {}
    for label in {label for _, labels in records for label in labels}:
        speaks_for = speaks_against = 0
        for attribute, features in query.items():
            having = [
                (values[attribute], labels) for values, labels in records if attribute in values
            ]
            own = [its for its, labels in having if label in labels]
            for feature, times in Counter(features).items():
                everywhere = sum(its.count(feature) for its, _ in having)
                if n := sum(its.count(feature) for its in own):
                    p = share(len(own), len(having))
                    lift = logit((n + 3 * p) / (everywhere + 3)) - logit(p)
                else:
                    lift = log(3 / (everywhere + 3))
                cube = times * weight(attribute, feature) * abs(lift) ** 3
                speaks_for += cube if lift > 0 else 0
                speaks_against += cube if lift < 0 else 0
        prior = logit(share(sum(label in labels for _, labels in records), len(records)))
        odds = prior + speaks_for ** (1 / 3) - 0.25 * speaks_against ** (1 / 3)
        found[label] = 1 / (1 + exp(-odds))
    return found
