"""Finds the prose of a source file: its comments and docstrings, less the code that they hold."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, pairwise

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.lexers.c_cpp import CFamilyLexer
from pygments.lexers.special import TextLexer
from pygments.token import Comment, Punctuation, String
from pygments.util import ClassNotFound

from nbstore.spelling import markup

_INTERPRETER = re.compile(r"#! ?\S*/(?:env +(?:-\S+ +)*)?([a-z]+)")
_CGO = re.compile(r'\s*import "C"')  # the comment before it is a program in C
_OPENER = re.compile(r"""\s*+(<!--|[rRuU]?["']{3}|[{(][-*]+|(?i:rem)\b|[/*#;%!'"]+<?|--+)""")
_CLOSER = r"""(?:\*+[/)]|-->|-\}|"{3}|'{3})(?=[ \t]*$)"""

# These are sought in a comment without its markers. To miss a typo is the lesser evil.
_DIRECTIVE = r"""
      [a-z][\w\-]*+(?::\S|[ ]:[ ]) | \+ | \#[ ][A-Z]{4} | -\*- | (?i:falls?[ \-]?thr)
    | (?:type|pragma|noqa|fmt|isort|mypy|py(?:lint|right)|ruff|(?:en)?coding|vim?|name):
    | (?:es|js|ts|style|yaml|hado|no)[lh]int | (?:shellcheck|istanbul|noinspection|nosec)\b
    | (?:global|export)(?:s|ed)?[ ]\w++(?:,|[ ]*+$)
    | (?:Unordered[ ]o|O)utput:(?s:.*)  # what an example in Go has to print
"""
_STATEMENT = r"""
      .*(?: [;{}\\][ \t]*+$ | [\w\])][ ]?(?:[-+*/|&:=!<>]?=|&&|\|\|)[ ]?[\w\[({"'&*$\-] )
    | (?:import|from[ ]\S++[ ]import|include|define|return|goto|raise|use|package)
        [ ][^\s,]++(?:(?:,|[ ]as)[ ]\w++)*+[ \t]*+$
    | "[^"\s]++",?[ \t]*+$
    | (?:def|class|if|elif|for|while|with|except)[ ].*:[ \t]*+$"""
_NAME = r"""
      [@\\](?!brief|return)\w++(?:\[\S*\])?(?:[ ]++\{.*\})?[ ]++\S++  # @param {type} name
    | [a-z]\w*+(?=(?:[ ]\(.*\))?:\s)                                  # name (type): ...
"""
_NOT_PROSE = re.compile(
    rf"^[ \t]*+(?:(?:{_DIRECTIVE}|{_STATEMENT}).*+|{_NAME})", re.VERBOSE | re.MULTILINE
)


def lexer_for(name: str, text: str) -> Lexer | None:
    """That of the file's language, by its name or its `#!` line. None if neither tells."""
    with suppress(ClassNotFound):
        if not isinstance(lexer := get_lexer_for_filename(name, text), TextLexer):
            return lexer
    if not (interpreter := _INTERPRETER.match(text)):
        return None
    with suppress(ClassNotFound):
        return get_lexer_by_name(interpreter[1].replace("node", "js"))
    return TextLexer()  # which finds no comment


def covered(text: str, lexer: Lexer) -> str:
    """As `markup.covered`, with line ends in place of all that is no comment."""
    lines = text.split("\r\n")
    source = "\n".join(lines).replace("\r", "\n").replace("\ufeff", " ") + "\n"  # as lexers expect
    plain = ""
    for start, end in _blocks(source, lexer):
        if not _CGO.match(source, end):
            plain += "\n" * (start - len(plain)) + _prose_of(source[start:end])
    plain = plain.ljust(len(source), "\n")
    ends = accumulate((len(line) + 1 for line in lines), initial=0)
    return " ".join(plain[start:end] for start, end in pairwise(ends))[:-1]


def _blocks(source: str, lexer: Lexer) -> Iterator[tuple[int, int]]:
    """The spans of comments. Those of one kind on lines that follow each other are one."""
    first = last = position = depth = 0
    previous = ""
    # In C and its kin, a plain Comment is the code under `#if 0`.
    comments = [Comment.Single, Comment.Multiline]
    comments += [] if isinstance(lexer, CFamilyLexer) else [Comment]
    for _, kind, value in lexer.get_tokens_unprocessed(source):
        if not source.startswith(value, position):
            break  # the lexer has lost its place, so the rest is taken for code
        start, position = position, position + len(value)
        if kind is Punctuation:
            depth += sum(map(value.count, "([{")) - sum(map(value.count, ")]}"))
        # Python's lexer takes any long string that starts a line for a docstring.
        is_value = value.startswith(("'", '"')) and (depth or previous == "\\")
        if kind in comments or (kind is String.Doc and not is_value):
            gap = source[last:start]
            line_ends = gap.count("\n") + source.startswith("\n", last - 1)
            is_other_kind = line_ends and _opener(source, first)[:2] != _opener(source, start)[:2]
            if not last or gap.strip() or line_ends > 1 or is_other_kind:
                yield first, last
                first = start
            last = position
        previous = value.strip() or previous
    yield first, last


def _opener(source: str, start: int) -> str:
    return match[1] if (match := _OPENER.match(source, start)) else "#"


def _prose_of(block: str) -> str:
    opener = re.escape(_opener(block, 0))
    markers = rf"(?m)^[ \t]*+(?:[{opener}]++(?!\S)|{opener})|{_CLOSER}"
    block = re.sub(markers, lambda match: " " * len(match[0]), block)
    first, *rest = block.split("\n")
    margin = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
    # A margin goes to the end of the line before, so that only what is indented further seems code.
    block = first.lstrip().rjust(len(first), "\n")
    block += "".join(f"{line[:margin]}\n{line[margin:]}" for line in rest)
    code = (match.span() for match in _NOT_PROSE.finditer(block))
    return markup.filled(markup.covered(block), code, markup.CODE)
