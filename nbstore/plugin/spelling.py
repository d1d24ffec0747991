"""The strategies of spelling. A docstring's first line is shown by `nbstore plugins`.

Strategies are given a batch of words, in lower case with composed accents, so that they can ask
the database once for all of them. One instance serves every lexicon and thread. From a search
box, a word may be a model number such as `r85wh1`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Protocol

Edit = tuple[str, str, str, str]
"""The letter before, what was meant, the letter after, and what was typed.

`speling` for `spelling` is ("l", "l", "i", ""). An insertion means nothing, and a transposition
two letters. `^` and `$` stand for the ends of the word.
"""


Scores = dict[str, dict[str, float]]
"""By typed word, then by candidate."""


class Vocabulary(Protocol):
    """A lexicon at one instant. Each look-up is one SQL statement at most, for any batch."""

    memo: dict[Any, Any]
    """For a strategy's own use, under keys of its own. Emptied when the lexicon changes."""

    has_typos: bool
    """Whether any edits have been learned."""

    def alphabet(self) -> list[str]:
        """Every character of every word."""

    def known(self, words: Iterable[str]) -> set[str]:
        """Those of the words that the lexicon accepts."""

    def rare(self, words: Collection[str]) -> dict[str, int]:
        """Those among the English list's rare words, each with its grade: 2, or 1 if rarer still.

        They are never candidates. A name is listed with its capital.
        """

    def letter_by_letter(self, words: Collection[str]) -> dict[str, float]:
        """ln P(a word's letters, each given the three before it), as in the lexicon's words."""

    def sharing_deletes(self, words: Collection[str], depth: int) -> dict[str, list[str]]:
        """All words within `depth` edits (1 or 2) of each word, among others and with repeats."""

    def sounding_like(self, words: Collection[str]) -> dict[str, set[str]]:
        """The words that share a phonetic key (Metaphone) with each word."""

    def sound(self, word: str) -> str:
        """Its first phonetic key, which is empty outside the Latin alphabet."""

    def alignments(self, meant: str, typed: str) -> list[list[Edit]]:
        """One or two shortest series of edits that turn one word into the other."""

    def edit_counts(self, edits: Collection[Edit]) -> dict[Edit, tuple[int, int]]:
        """How often each edit was made in the typos learned, and how often it could have been.

        The letter before or the letter after may be "", for any.
        """


class CandidateGenerator(ABC):
    """Finds the words that a misspelling may stand for."""

    name: str

    @abstractmethod
    def candidates(
        self, words: Collection[str], vocabulary: Vocabulary, depth: int
    ) -> Mapping[str, Iterable[str]]:
        """Give each word's candidates. Those that the lexicon does not accept are dropped.

        `depth` is 2, or 1 when only candidates a single edit away will be used.
        """


class ErrorModel(ABC):
    """Says how likely a word is to be typed for another."""

    name: str

    generators: tuple[str, ...] = ("index",)
    """The candidate generators to use unless `--candidates` names others."""

    prior_weight: float = 1.0
    """The power to which P(c) is raised."""

    nearest_wins: bool = False
    """Whether one edit always beats two, so that the search for the best may stop early."""

    missing_space: float | None = None
    """ln P(two words are typed as one). With None, words are never split or joined."""

    confusions: Mapping[str, Mapping[str, float]] = {}
    """Real words that get typed for others: ln P(typed | meant), by typed word, then by meant.

    They are weighed only in a text, and where the lexicon has the English list's pairs.
    """

    @abstractmethod
    def scores(self, priors: Scores, vocabulary: Vocabulary) -> Scores:
        """Add a finite ln P(typed | c) to each candidate c's `prior_weight * ln P(c)`."""

    def unlisted(self, words: Collection[str], vocabulary: Vocabulary) -> Mapping[str, float]:
        """The score of "it is right, but not listed", for the words that may be.

        It competes with the candidates' scores.
        """
        return {}
