"""The formulas of docs/method.md, written out plainly, over the records themselves."""

import re
from collections import Counter, defaultdict
from itertools import cycle, islice, permutations
from math import exp, floor, log, log2, sqrt
from statistics import fmean, pvariance

import pytest

from nbstore.plugin import fold


def softmax(scores):
    odds = {label: exp(score - max(scores.values())) for label, score in scores.items()}
    return {label: each / sum(odds.values()) for label, each in odds.items()}


def assert_every_path_gives(expected, model, queries, **options):
    """The first few are summed in SQL, and the rest in memory: without NumPy, then with it."""
    right = [expected(query) for query in queries]
    for size in (1, 3, max(20, len(queries)), 1001):
        answers = model.classify_many(islice(cycle(queries), size), **options)
        for answer, probabilities in zip(islice(answers, len(queries)), right, strict=False):
            assert answer.probabilities == pytest.approx(probabilities, rel=0, abs=1e-9)


class WeightedText:
    def __init__(self, pairs, extract):
        self.extract = extract = lambda text, plain=extract: plain(fold(text))
        self.wholes = [(self.whole(text), label) for text, label in pairs]
        self.records = Counter(label for _, label in pairs)
        self.n = defaultdict(Counter)
        self.totals = Counter()
        for text, label in pairs:
            for feature in extract(text):
                self.n[feature][label] += 1
                self.totals[label] += 1
        once = sum(counts.total() == 1 for counts in self.n.values())
        self.usual = 1 - once / max(1, self.totals.total())

    def evidence(self, text):
        classes = len(self.totals)
        alpha = 0.7 / sqrt(len(self.records))
        scores = dict.fromkeys(self.records, 0.0)
        for feature in self.extract(text) & self.n.keys():
            mean = self.totals.total() / classes
            n = self.n[feature]
            rates = {c: n[c] * (mean / total) ** 1.15 for c, total in self.totals.items()}
            halfway = {c: (total + mean) / 2 for c, total in self.totals.items()}
            sightings = [n[c] * mean / halfway[c] * sqrt(classes / 2) for c in halfway]
            shares = [(each + 1 / classes) / (sum(sightings) + 1) for each in sightings]
            entropy = -sum(share * log(share) for share in shares)
            weight = 1
            if classes > 1:
                weight = max(0, 1 - entropy / log(classes)) ** (1.25 - 1.5 / classes)
            if " " in feature or feature.endswith("…"):
                weight /= 2
            for label, rate in rates.items():
                scores[label] += weight * log(1 + rate / alpha)
        return scores

    def tempering(self, text):
        features = self.extract(text)
        if not (known := len(features & self.n.keys())):
            return 1
        familiarity = min(1, known / len(features) / self.usual) if self.usual else 1
        scores = sorted(self.prior(c) + each for c, each in self.evidence(text).items())
        lead = scores[-1] - scores[-2] if len(scores) > 1 else 9
        return familiarity**2 / max(1, 0.3 * sqrt(known) * ((1 + lead) / 10) ** 0.25)

    def prior(self, label):
        return log(self.records[label] / self.records.total())

    @staticmethod
    def whole(text):
        """The text and, if it ends in a number, what comes before that."""
        whole = " ".join(fold(text).lower().split()) if len(text) <= 100 else ""
        numbered = re.fullmatch(r"(.*?) ?[0-9.,:/#*-]*[0-9]", whole)
        return whole, numbered and numbered[1]

    def probabilities(self, text):
        factor, evidence, trust = self.tempering(text), self.evidence(text), self.trust(text)
        p = softmax({c: factor * (trust * self.prior(c) + evidence[c]) for c in evidence})
        return self.as_taught(text, p)

    def trust(self, text):
        features = self.extract(text)
        return 1 + 2 * (len(features & self.n.keys()) / max(1, len(features))) ** 16

    def as_taught(self, text, p):
        whole, stem = self.whole(text)
        alike = [label for spellings, label in self.wholes if stem and stem in spellings]
        same = [label for (other, _), label in self.wholes if whole and other == whole]
        for labels, weight in ((alike, 3), (same, 0.5)):
            p = {c: (labels.count(c) + weight * p[c]) / (len(labels) + weight) for c in p}
        return p


def bin_of(number, bits):
    """Its sign, its binary exponent and the first bits of its mantissa."""
    if not number:
        return "zero", 0
    exponent = floor(log2(abs(number)))
    return (number > 0, exponent, floor(abs(number) / 2**exponent * 2**bits)), 2 ** (
        exponent - bits
    )


class Table:
    """Of rows whose values are strings, for categories, or numbers."""

    def __init__(self, pairs, *, has_bins=True):
        self.pairs, self.has_bins = pairs, has_bins
        self.labels = sorted({label for _, label in pairs})

    def column(self, name, label=None):
        return [row[name] for row, its in self.pairs if name in row and label in (None, its)]

    def prior(self, label):
        return log(fmean(its == label for _, its in self.pairs))

    def category(self, name, value):
        distinct = set(self.column(name))
        if value not in distinct:
            return dict.fromkeys(self.labels, 0)
        columns = {label: self.column(name, label) for label in self.labels}
        return {
            label: log((own.count(value) + 0.1) / (len(own) + 0.1 * len(distinct)))
            for label, own in columns.items()
        }

    def number(self, name, value):
        terms, everything = dict.fromkeys(self.labels, 0), self.column(name)
        if not everything or not (overall := pvariance(everything)):
            return terms
        own = {label: values for label in self.labels if (values := self.column(name, label))}
        s = {c: len(own[c]) / len(everything) for c in own}
        v = {}
        for c, values in own.items():
            is_capped = len(values) >= 10 and len(set(values)) > 1
            u = min(overall, 10 * pvariance(values)) if is_capped else overall
            v[c] = (len(values) * pvariance(values) + u) / (len(values) + 1)
        fit = softmax(
            {c: log(s[c]) - log(v[c]) / 2 - (value - fmean(own[c])) ** 2 / v[c] / 2 for c in own}
        )
        doubt = max(0.02, 1 / (len(everything) + 1))
        p = {c: (1 - doubt) * fit[c] + doubt * s[c] for c in own}
        for bits in (2, 5) if self.has_bins else ():
            its_bin, width = bin_of(value, bits)
            if width <= 1 / sqrt(sum(s[c] / v[c] for c in own)):
                n = {c: sum(bin_of(x, bits)[0] == its_bin for x in own[c]) for c in own}
                p = {c: (n[c] + 10 * p[c]) / (sum(n.values()) + 10) for c in own}
        return terms | {c: log(p[c] / s[c]) for c in own}

    def pair_term(self, query):
        def cells(row):
            return {(k, v if isinstance(v, str) else bin_of(v, 2)[0]) for k, v in row.items()}

        rows = {c: [cells(row) for row, its in self.pairs if its == c] for c in self.labels}
        known = cells(query) & {cell for own in rows.values() for row in own for cell in row}
        terms = dict.fromkeys(self.labels, 0)
        for label, own in rows.items():
            for i, j in permutations(known, 2):
                n_i, n_j, n_ij = (sum(s <= row for row in own) for s in ({i}, {j}, {i, j}))
                # Where the class never had j, its probability cancels.
                p_j = n_j / len(self.column(j[0], label)) if n_j else 1
                terms[label] += 2 / len(known) * log((n_ij + 4 * p_j) / ((n_i + 4) * p_j))
        return terms

    def terms(self, query):
        return {
            name: (self.category if isinstance(value, str) else self.number)(name, value)
            for name, value in query.items()
        }

    def probabilities(self, query, *, pairs=False):
        terms = [*self.terms(query).values(), *([self.pair_term(query)] if pairs else [])]
        columns = [(value, set(self.column(name))) for name, value in query.items()]
        known = sum(v in seen if isinstance(v, str) else len(seen) > 1 for v, seen in columns)
        scores = {c: self.prior(c) + sum(term[c] for term in terms) for c in self.labels}
        return softmax({c: score / max(1, 0.5 * sqrt(known)) for c, score in scores.items()})
