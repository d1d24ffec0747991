"""Finds the words of a text that are prose, as opposed to code, addresses and names."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from nbstore.spelling.words import LONGEST, WORD, fold

_RUN = r"""[^\s—–,;()\[\]<>"“”„«»‹›!*…`|，。、！？：；（）\ufeff]++"""
_INDENT = r"(?:[ ]{4}|\t)"
_INDENTED = rf"{_INDENT}[^\n]*+"
_SIGN_OF_CODE = r"(?:[={}$\\]|\w[(_]|[ ]--?\w|[;:]\r?$)"  # prose may be indented too
_PIECES = regex.compile(
    rf"""
      \A\ufeff?---\r?\n(?=[\w\-]++:) (?s:.{{0,10000}}?) ^---    # front matter
    | (?<=\n[ \t\r]*\n) (?=(?:{_INDENTED}\n)*?{_INDENT}[^\n]*?{_SIGN_OF_CODE})
        (?:{_INDENTED}\n?)++                                  # indented code
    | ^(?!(?<=\S\r?\n)[`~]{{4,}}+\r?$)                       # not a title's underline, but
        [ \t>]*+ (?:(?:[-*+]|\d++\.)[ ]++)?
        (?P<fence>`{{3,}}+(?![^\n`]*+`)|~{{3,}}+)             # fenced code
        (?s:.*?) (?:^[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)
    | (?<!`)(?P<ticks>`++)                                    # inline code, within a paragraph
        (?:[^`\n]++|\n(?![ \t\r]*+\n)|`++)*? (?P=ticks)(?!`)
    | <(?P<tag>code|pre|script|style|kbd|samp|tt)\b (?s:(?!</?(?P=tag)\b).)*+ </(?P=tag)>
    | \{{[{{%][^{{}}\n]*+\}} | %\(\w++\)\w                      # a template's placeholder
    | </?[A-Za-z][^<>]{{0,500}}+>                             # an HTML tag
    | \]\([^\s)]*+ | \]\[[^\[\]\n]*+                          # the target of a Markdown link
    | (?:[A-Za-z][A-Za-z0-9+.\-]*+://|www\.)\S++              # a URL
    | (?P<run>{_RUN}(?:\(|(?<=\p{{L}}-)\r?\n{_RUN})?)         # with a call's ( or a broken word
    """,
    regex.VERBOSE | regex.MULTILINE,
)
_LINK_DEFINITION = regex.compile(r"^[ \t]*+(\[[^\[\]\n]++\]):", regex.MULTILINE)
_BRACKETED = regex.compile(r"\[[^\[\]\n]++\]")
# Any other run has a digit or a sign in it: a number, an address, a path or an identifier.
_PLAIN_RUN = regex.compile(
    rf"['‘‚¿¡]*+(?:({WORD})(?:-++(?=\p{{L}}))?)++[\p{{Term}}'’‘]*+", regex.V1
)

_OPENS_SENTENCE = regex.compile(
    r"""(?<=
        (?: \A | \n[ \t\r]*\n | \n[ \t]*[\#*+>|\-]             # a paragraph, heading or item
          | ^\#[^\n]{0,200}\n | ^[ \t]*\d+\) | ^[=~]{3,}\r?\n
          | (?<!\b(?:\p{L}|Mrs?|Ms|Dr|Prof|St|vs|etc))\. | [!?…] )  # not an initial or a title
        [\s\p{P}>|\ufeff]{0,40})""",
    regex.VERBOSE | regex.MULTILINE,
)
_LONGEST_ACRONYM = 4


@dataclass(slots=True)
class Token:
    text: str
    start: int
    source: str
    """The whole text."""
    word: str
    """As a lexicon stores it."""
    hyphenated: bool
    before: str | None = None
    """The neighbouring word, if nothing but space lies between them."""
    after: str | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens(text: str) -> Iterator[Token]:
    previous = None
    for token in _unlinked_tokens(text):
        if previous:
            if text[previous.end : token.start].isspace():
                previous.after, token.before = token.word, previous.word
            yield previous
        previous = token
    if previous:
        yield previous


def is_name(token: Token) -> bool:
    """Whether its capitals mark it as a name, an acronym or an identifier."""
    if token.text == token.text.lower():
        return False
    if token.text.isupper():
        return len(token.text) <= _LONGEST_ACRONYM
    if token.text != token.text.capitalize():
        return True
    return not _OPENS_SENTENCE.match(token.source, token.start)


def _without_link_labels(text: str) -> str:
    """Blank out `[label]` wherever it stands, if it is defined: the two have to stay alike."""
    if not (labels := {label.lower() for label in _LINK_DEFINITION.findall(text)}):
        return text
    return _BRACKETED.sub(
        lambda m: f"[{'*' * (len(m[0]) - 2)}]" if m[0].lower() in labels else m[0], text
    )


def _unlinked_tokens(text: str) -> Iterator[Token]:
    for piece in _PIECES.finditer(_without_link_labels(text)):
        if plain := piece["run"] and _PLAIN_RUN.fullmatch(piece["run"]):
            parts = plain.captures(1)
            for part, offset in zip(parts, plain.starts(1), strict=True):
                if len(part) <= LONGEST:
                    yield Token(part, piece.start() + offset, text, fold(part), len(parts) > 1)
