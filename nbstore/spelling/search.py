"""The words of a search box, where there is no markup and model numbers are words too."""

from nbstore.spelling.markup import compiled
from nbstore.spelling.prose import Token
from nbstore.spelling.words import BREAK, fold, is_code, is_word

_PART = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+(?:['’\u200c\u200d]\p{L}[\p{L}\p{M}]*+)*+"
# A term with another sign in it is an address, a path, a field or a wildcard such as `gard*`.
_TERM = rf"""
        (?<![^\s,;()\[\]"“”«»|]) [-+'‘¿¡]*+ (?:({_PART})(?:[\-‐‑]++(?=[\p{{L}}\p{{N}}]))?)++
        (?=[\p{{Term}}'’]*+(?![^\s,;()\[\]"“”«»|]))"""


class Search:
    """As `Prose`: the folded words, with a BREAK wherever more than spaces lie between two.

    >>> Search("Red r85wh1-wide gard* 12").stream
    ['red', 'r85wh1', '|', 'wide']
    """

    def __init__(self, text: str) -> None:
        self.source = text
        self.stream: list[str] = []
        self._tokens: dict[int, Token] = {}
        end = 0
        for term in compiled(_TERM).finditer(text):
            whole = fold("".join(term.captures(1)))
            for part, start in zip(term.captures(1), term.starts(1), strict=True):
                if is_word(word := fold(part)) or is_code(word):
                    if self.stream and not text[end:start].isspace():
                        self.stream.append(BREAK)
                    index, end = len(self.stream), start + len(part)
                    token = Token(part, start, text, word, whole != word, index=index, term=whole)
                    self._tokens[index] = token
                    self.stream.append(word)

    def token(self, index: int) -> Token:
        return self._tokens[index]
