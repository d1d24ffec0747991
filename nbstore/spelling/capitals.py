"""Tells names from misspellings by their capitals, and by what stands around them."""

import math
from collections.abc import Collection
from enum import Enum, auto

from nbstore.spelling import weights
from nbstore.spelling.markup import compiled
from nbstore.spelling.prose import Token
from nbstore.spelling.ranking import Ranking
from nbstore.spelling.vocabulary import StoredVocabulary

_TITLE = "Mrs?|Ms|Mx|Mme|Dr|Prof|Rev|Fr|Hr|Sra?|St|Mt|Gen|Col|Capt|Lt|Sgt|Gov|Sen|Rep"
_OPENS_SENTENCE = rf"""(?m) (?<=
        (?: \A | \n[ \t\r]*\n | \n[ \t]*[\#*+>|\-]            # a paragraph, heading or item
          | ^\#[^\n]{{0,200}}\n | ^[ \t]*(?:\d+\)|[*+\-][ ]\[[xX]\]) | ^[=~]{{3,}}\r?\n
          | (?<!\b(?:\p{{L}}|{_TITLE}|vs|cf|etc))\. | [!?…] )  # not an initial or a title
        [\s\p{{P}}>|~\ufeff]{{0,40}})"""
_IN_HEADING = r"(?m) (?<=^\#[^\n]{0,200}) | [^\n]{0,200}\n[=~\-]{3} | (?<=[:|•][\s*]{0,40})"
_BESIDE_NAME_OR_POSSESSIVE = rf"""
        \w++ (?: (?:[ ]and)?[ \xa0]\p{{Lu}}[\p{{Ll}}.] | ['’]s\b )
      | (?<=\b(?:\p{{Lu}}\p{{Ll}}+|\p{{Lu}}\.|(?:{_TITLE})\.)[ \xa0])"""
_GREETING_OR_SIGNATURE = r"""(?m)
        (?<=^[ \t]*) \w++,[ \t\r]*+\n
      | (?<=\n[ \t]*(?:(?:--?|[–—])[ ]?)?) \w++[ \t\r]*+$ (?!\n[=~\-]{3})  # but no title"""
# These often follow the word that opens an English sentence, but hardly ever a name.
_SELDOM_AFTER_NAME = """
    an?|the|this|that|these|those|i|it|you|we|they|he|she|me|us|them|my|your|our|their|its|his|her
"""

_NAME_FOR_NAME = -3.0
"""Set, not fitted: to rename someone is worse than to leave a slip in a name."""

_LONGEST_ACRONYM = 4
_USUAL = 1e-5
"""P(c) of a word that is neither common nor rare."""


class Capitals(Enum):
    NONE = auto()
    OPENING = auto()
    """The first word of a sentence."""
    HEADING = auto()
    """In a heading or a table's cell, or after a colon, where any word may have a capital."""
    AMID = auto()
    """In mid-sentence, as a name is."""
    ALL = auto()
    MARKED = auto()
    """An acronym, or an identifier with inner capitals: never a misspelling."""


def capitals_of(token: Token) -> Capitals:
    text = token.text
    if text == text.lower():
        return Capitals.NONE
    if len(text) > 1 and text.isupper():
        return Capitals.ALL if len(text) > _LONGEST_ACRONYM else Capitals.MARKED
    if text[1:] != text[1:].lower():
        return Capitals.MARKED
    place = token.plain, token.start
    if compiled(_OPENS_SENTENCE).match(*place):
        return Capitals.OPENING
    return Capitals.HEADING if compiled(_IN_HEADING).match(*place) else Capitals.AMID


def as_name(word: str) -> str:
    """As the English list would have it among its names."""
    return word.removesuffix("'s").capitalize()


class NameEvidence:
    """Weighs whether capitalised words are names, with one set of look-ups for all of them."""

    def __init__(
        self,
        vocabulary: StoredVocabulary,
        words: Collection[tuple[Token, Ranking]],
        *,
        context: bool,
    ) -> None:
        offered = {candidate for _, ranking in words for candidate in ranking.scores}
        self._probabilities = vocabulary.probabilities(offered)
        self._names = vocabulary.rare([candidate.capitalize() for candidate in offered])
        self._capitalised = vocabulary.capitalised(offered) | {w for w in offered if w[:2] == "i'"}
        # What follows `he` follows a name.
        following = {("he", token.after) for token, _ in words if token.after and context}
        self._as_subject = {
            two: fit for (_, two), (fit, _) in vocabulary.affinities(following).items()
        }

    def weighed(self, ranking: Ranking, token: Token, capitals: Capitals) -> Ranking:
        """The ranking of a word, given its capitals."""
        if capitals is Capitals.ALL:
            return Ranking(ranking.word, ranking.scores, ranking.unchanged + weights.ALL_CAPITALS)
        is_amid, place = capitals is Capitals.AMID, (token.plain, token.start)
        is_placed_as_name = compiled(_GREETING_OR_SIGNATURE).match(*place) or (
            compiled(_BESIDE_NAME_OR_POSSESSIVE).match(*place)
            and not compiled(_IN_HEADING).match(*place)
        )
        is_before_pronoun = compiled(_SELDOM_AFTER_NAME).fullmatch(token.after or "")
        capital = weights.CAPITAL_AMID if is_amid else weights.CAPITAL_OPENING
        unchanged = (
            ranking.unchanged
            + capital
            + weights.PLACED_AS_NAME * bool(is_placed_as_name)
            + weights.NAME_CONTEXT * self._as_subject.get(token.after or "", 0.0)
            + weights.BEFORE_PRONOUN * bool(is_before_pronoun)
        )
        letters = sorted(token.word)
        for_name = 0 if is_amid else _NAME_FOR_NAME  # amid, it may be a word such as `Wednesday`
        scores = {
            word: score
            + weights.CAPITAL_PRIOR * math.log(self._probabilities.get(word, _USUAL) / _USUAL)
            + weights.CAPITAL_SWAP * (sorted(word.replace("'", "")) == letters)
            + for_name * (word.capitalize() in self._names)
            + capital * (word in self._capitalised)  # `I'm` or a German noun explains it too
            for word, score in ranking.scores.items()
        }
        return Ranking(ranking.word, scores, unchanged)
