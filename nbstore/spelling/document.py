"""A text with the name of its file, which says how much of it is prose."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Self

from nbstore.spelling import markup

if TYPE_CHECKING:
    from pygments.lexer import Lexer

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc")
"""What is sought in a folder."""
_MORE_PROSE = re.compile(r"\.(?:x?html?|tex|text|org|[qr]md|mkd|mdown|rest|asciidoc|eml|srt|vtt)")

# Programs read these, so a package's name in one must never be taken for a typo.
FOR_PROGRAMS = re.compile(
    r"(?i)/(?:[^/]*(?:requirements|constraints)[^/]*|requirements/[^/]*|cmake[^/]*|robots)\.txt$"
)


class Document(str):
    """A text to check. If its name is that of a source file, only its comments are read.

    >>> import nbstore
    >>> words = nbstore.connect(":memory:").lexicon()
    >>> _ = words.ingest("the garden")
    >>> [each.start for each in words.check(Document("print('a gardan')  # the gardn", "a.py"))]
    [25]
    """

    name: str

    def __new__(cls, text: str, name: str = "") -> Self:
        self = super().__new__(cls, text)
        self.name = name
        return self

    def covered(self) -> str:
        """The text at the same length, with only its prose left to read."""
        if not self._lexer:
            return markup.covered(self)
        from nbstore.spelling import comments

        return comments.covered(self, self._lexer)

    @property
    def may_hide_code(self) -> bool:
        """Whether it is read as prose only because its kind is unknown: `.env`, `Brewfile`."""
        is_for_a_program = bool(re.search(r"\.|^[A-Z].*file$", PurePath(self.name).name))
        return is_for_a_program and not (self._is_prose or self._lexer)

    @property
    def _is_prose(self) -> bool:
        path = PurePath(self.name.lower())
        is_listed = path.suffix in PROSE_SUFFIXES or bool(_MORE_PROSE.fullmatch(path.suffix))
        return is_listed and not FOR_PROGRAMS.search(f"/{path.as_posix()}")

    @cached_property
    def _lexer(self) -> Lexer | None:
        if self._is_prose or self.name in ("", "-"):  # and Pygments is not loaded
            return None
        from nbstore.spelling import comments

        return comments.lexer_for(self.name, self)
