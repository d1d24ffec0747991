"""Tells names from misspellings by their capitals, and by what stands around them."""

from collections.abc import Iterable

import regex

from nbstore.spelling.prose import Token

_TITLE = "Mrs?|Ms|Mx|Mme|Dr|Prof|Rev|Fr|Hr|Sra?|St|Mt|Gen|Col|Capt|Lt|Sgt|Gov|Sen|Rep"
_OPENS_SENTENCE = regex.compile(
    rf"""(?<=
        (?: \A | \n[ \t\r]*\n | \n[ \t]*[\#*+>|\-]            # a paragraph, heading or item
          | ^\#[^\n]{{0,200}}\n | ^[ \t]*(?:\d+\)|[*+\-][ ]\[[xX]\]) | ^[=~]{{3,}}\r?\n
          | (?<!\b(?:\p{{L}}|{_TITLE}|vs|cf|etc))\. | [!?…] )  # not an initial or a title
        [\s\p{{P}}>|~\ufeff]{{0,40}})""",
    regex.VERBOSE | regex.MULTILINE,
)
# A heading, a table's cell and what follows a colon may have capitals for other reasons.
_AMID_SENTENCE = regex.compile(
    rf"(?<=(?:\p{{Ll}},?|\b(?:{_TITLE})\.)\s{{1,40}}\*{{0,3}})(?<!^\#[^\n]{{0,200}})",
    regex.MULTILINE,
)
_BEFORE_SURNAME = regex.compile(r"\w++[ \xa0]\p{Lu}[\p{Ll}.]")
_GREETING_OR_SIGNATURE = regex.compile(
    r"""(?<=^[ \t]*) \w++,[ \t\r]*+\n
      | (?<=\n[ \t]*(?:(?:--?|[–—])[ ]?)?) \w++[ \t\r]*+$ (?!\n[=~\-]{3})  # but no title""",
    regex.VERBOSE | regex.MULTILINE,
)
# These often follow the word that opens an English sentence, but hardly ever a name.
_SELDOM_AFTER_NAME = regex.compile(
    "an?|the|this|that|these|those|i|it|you|we|they|he|she|me|us|them|my|your|our|their|its|his|her"
)

_LONGEST_ACRONYM = 4
_COMMON = 0.0005
"""The share of a text that each of its two hundred or so commonest words has."""

# In ln. Chosen on real sentences, opened by names from many countries or by misspellings.
_IN_CAPITALS = 3.0
_CAPITALISED = 3.0
_SIGN_OF_NAME = 3.0
_SIGN_OF_SLIP = -2.0


def without_names(tokens: Iterable[Token]) -> list[Token]:
    """A word that is a name in mid-sentence is one wherever its text capitalises it."""
    names, others = set(), []
    for token in tokens:
        if not _is_marked(token):
            others.append(token)
        elif _AMID_SENTENCE.match(token.source, token.start):
            names.add(_spelling(token))
    return [token for token in others if _spelling(token) not in names]


def doubt(token: Token, rival: str, rival_probability: float) -> float:
    """How much likelier its capitals make an unknown word to be right, in ln.

    The rival is the best candidate to replace it.
    """
    if token.text.isupper():
        return _IN_CAPITALS
    is_placed_as_name = any(
        pattern.match(token.source, token.start)
        for pattern in (_BEFORE_SURNAME, _GREETING_OR_SIGNATURE)
    )
    signs_of_slip = (
        bool(_SELDOM_AFTER_NAME.fullmatch(token.after or "")),
        rival_probability >= _COMMON,
        sorted(rival) == sorted(token.word),  # names vary in their letters, not in their order
    )
    total = _CAPITALISED + _SIGN_OF_NAME * is_placed_as_name + _SIGN_OF_SLIP * sum(signs_of_slip)
    return max(0.0, total)


def _is_marked(token: Token) -> bool:
    """Whether its capitals alone mark it as a name, an acronym or an identifier."""
    if token.text == token.text.lower():
        return False
    if token.text.isupper():
        return len(token.text) <= _LONGEST_ACRONYM
    if token.text[1:] != token.text[1:].lower():
        return True
    return not _OPENS_SENTENCE.match(token.source, token.start)


def _spelling(token: Token) -> tuple[str, str]:
    return token.source, token.text.removesuffix("'s").removesuffix("’s")
