"""The strategies of classification. A docstring's first line is shown by `nbstore plugins`."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from nbstore import folding
from nbstore.plugin.spans import Rewritten

if TYPE_CHECKING:
    from sqlalchemy import ColumnElement


class Extractor(ABC):
    """Decides what is counted in a text. Only `name` and `extract` are required."""

    name: str

    once_per_document: bool = False
    """Whether `extract` never repeats a feature, which the `bernoulli` method needs."""

    counts_whole: bool = False
    """Whether a short text is also counted whole. Like the features, this must never change."""

    fingerprint: str | None = None
    """Names what else decides the features, such as a pretrained model. A model stores it, and is
    never used with another."""

    feature_groups: Mapping[str, str] = MappingProxyType({})
    """Features that say nothing to a reader, each with the name of the one row that they share in
    an explanation."""

    @abstractmethod
    def extract(self, text: str) -> Iterable[str]:
        """Give each feature as often as it counts. The same text must give the same features."""

    def extract_many(self, texts: Sequence[str]) -> Iterable[Iterable[str]]:
        """What `extract` gives for each text. Override it if many can be done sooner."""
        return map(self.extract, texts)

    def folded(self) -> Extractor:
        """This extractor as new models use it: by default, given text that has been through `fold`.

        Return `self` to see the text as it is written, or to fold it once it has been decoded.
        """
        return _Folded(self)

    def weight(self, feature: str) -> float:
        """How much a feature says in the `weighted` method, where a word says 1.

        By default a pair (it holds a space) or a stem (it ends in …) says half as much, since it
        repeats the evidence of its words.
        """
        return 0.5 if " " in feature or feature.endswith("…") else 1.0

    def is_punctuation(self, feature: str) -> bool:
        """Whether a feature is mere punctuation, which is too little to give a text a label.

        By default it is if it has no letter, digit or emoji.
        """
        return not any(each.isalnum() or unicodedata.category(each) == "So" for each in feature)

    def spans(self, text: str) -> Iterable[tuple[str, int, int]]:
        """Give `(feature, start, end)` for each place `text[start:end]` that a feature comes from.

        Only explanations ask for this, and a feature may have no place. By default a feature is
        found where it spells a word, a mark or two of them in a row, as written or in lower case.
        """
        import regex

        features = set(self.extract(text))
        for tokens in (regex.finditer(r"\w+|\S", text), re.finditer(r"\S+", text)):
            singles = [(token[0], *token.span()) for token in tokens]
            pairs = [(f"{a} {b}", start, end) for (a, start, _), (b, _, end) in pairwise(singles)]
            for written, start, end in singles + pairs:
                for feature in features & {written, written.lower(), written.casefold()}:
                    yield feature, start, end


class _Folded(Extractor):
    def __init__(self, plain: Extractor) -> None:
        self._plain = plain
        facts = "name", "once_per_document", "counts_whole", "feature_groups"
        vars(self).update({n: getattr(plain, n) for n in (*facts, "weight", "is_punctuation")})

    def extract(self, text: str) -> Iterable[str]:
        return self._plain.extract(folding.fold(text))

    def extract_many(self, texts: Sequence[str]) -> Iterable[Iterable[str]]:
        return self._plain.extract_many(list(map(folding.fold, texts)))

    def spans(self, text: str) -> Iterable[tuple[str, int, int]]:
        folded = Rewritten(text, *folding.STEPS)
        for feature, start, end in self._plain.spans(folded.text):
            yield feature, *folded.original(start, end)


class Counts(NamedTuple):
    """What a smoother knows of one attribute in one class, as SQL expressions of type float."""

    total: ColumnElement[float]
    """N, the sum of the class's counts. Never 0."""

    seen: ColumnElement[float]
    """How many different values the class has had."""

    distinct: ColumnElement[float]
    """d, how many different values all classes have had."""

    alpha: ColumnElement[float]


class Smoother(ABC):
    """Turns counts into P(value | class), as SQLAlchemy expressions that run in the database."""

    name: str

    text_alpha: float = 1.0
    category_alpha: float = 0.1
    max_alpha: float | None = None

    forgives_zeros: bool = False
    """If every class has a zero probability, whether those with the fewest still compete."""

    @abstractmethod
    def seen(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        """The probability, above 0, of a value that the class has had `n` times."""

    @abstractmethod
    def unseen(self, counts: Counts) -> ColumnElement[float] | None:
        """The probability, above 0, of a value that only other classes have had; None for 0."""

    def ratio(self, n: ColumnElement[float], counts: Counts) -> ColumnElement[float]:
        """`seen` over `unseen`. Override it where that simplifies: it runs for every row."""
        unseen = self.unseen(counts)
        return self.seen(n, counts) if unseen is None else self.seen(n, counts) / unseen
