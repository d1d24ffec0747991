"""Covers a text's code and markup with filler characters, so that every offset stays as it was.

The text may be Markdown, reStructuredText, AsciiDoc, HTML or plain: one set of patterns serves all.
Each starts with a fixed character, so that the search skips quickly over ordinary words. What a
pattern matches before `\\K` is only its context, and stays.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import regex

CODE = "^"
"""For code and addresses. Letters that touch it are a part of something, and so no word."""
INLINE_MARKUP = "*"
"""Emphasis and the like, which may stand inside a word."""
BLOCK_MARKUP = "|"
"""Markup that parts two words, as a table's cells do."""
EMOJI = "•"

RUN_CHARACTER = r"""[^\s—–,;()\[\]<>"“”„«»‹›!*…`|，。、！？：；（）\0\ufeff•→]"""
"""A run of these is a word with its punctuation, or else a number, a path or an identifier."""

_LINE_END = r"[ \t\r]*+(?=\n)"
_REST_OF_LINE = r"[^\n]*+"
_LINES_BEYOND_MARGIN = rf"(?:(?:\n{_LINE_END})*+\n(?P=margin)[ \t]{_REST_OF_LINE})*+"

# Whole lines

_FRONT_MATTER = r"""
    \A\n++\K (?P<rule>---|\+\+\+)\r?\n (?=[\w\-]++(?::|[ ]*+=)) (?s:.{0,10000}?) \n(?P=rule)"""
_FENCED_CODE = rf"""
    \n [ \t>]*+ (?:(?:[-*+]|\d++\.)[ ]++)? (?=[`~]{{3}})
    (?!(?<=[^\s:]\r?\n)(?:`{{4,}}+|~++){_LINE_END})              # not a title's underline
    \K (?P<fence>`++(?![^\n`]*+`)|~++) {_REST_OF_LINE}
    (?:\n(?![ \t>]*+(?P=fence)[`~]*+{_LINE_END}){_REST_OF_LINE})*+ \n?{_REST_OF_LINE}"""
_CODE_DIRECTIVE = r"""(?:code|code-block|sourcecode|parsed-literal|doctest|test(?:code|setup|output)
    |math|raw|toctree|index|productionlist|graphviz|auto\w++)"""
_PROSE_DIRECTIVE = r"""(?:note|warning|tip|hint|important|caution|attention|danger|error|seealso
    |admonition|todo|rubric|topic|sidebar|deprecated|version\w++|(?:list-|csv-)?table)"""
_DIRECTIVE = rf"""
    \n (?P<margin>[ \t]*+) \K \.\.[ ]++
    (?: {_CODE_DIRECTIVE}:: {_REST_OF_LINE} {_LINES_BEYOND_MARGIN}
      | {_PROSE_DIRECTIVE}::
      | (?:\|[^|\n]++\|[ ]++)? [\w:\-]+?:: {_REST_OF_LINE}       # it names an object or a file,
          (?:\n(?P=margin)[ \t]++\S{_REST_OF_LINE})*+            # and its options follow
      | _[^\n:]++: {_REST_OF_LINE} )                             # a link's target"""
_LITERAL_BLOCK = rf"""
    :: {_LINE_END} (?=\n{_LINE_END}) (?<=\n(?P<margin>[ \t]*)(?!\s)[^\n]*)
    \s*\n\K (?P=margin)[ \t]{_REST_OF_LINE} {_LINES_BEYOND_MARGIN}"""
_LINES_OF_CODE = rf"""
    \n [ \t]*+ \K
    (?: >>>[ ] {_REST_OF_LINE} (?:\n[ \t]*+\S{_REST_OF_LINE})*+  # a doctest, with its output
      | \$[ ][a-z./] {_REST_OF_LINE}                             # a shell's command
      | \[(?:source|listing)\b[^\n\]]*+\]\r?\n (?P<rule>-{{4,}}+) # AsciiDoc's listing
          (?:\r?\n(?!(?P=rule)){_REST_OF_LINE})*+
      | :(?:r?type|vartype|raises?)\b {_REST_OF_LINE}            # a docstring's fields
      | :(?:param|arg|keyword|[ic]?var)[ ][^\n:]*+:
      | (?:From|To|Cc|Bcc|Reply-To):[^\n@]*+@{_REST_OF_LINE} )   # a mail's sender or recipients"""
# Prose may be indented too, so it takes a sign of code, or a colon and then no sentence.
_INDENTED_LINE = rf"\n(?:[ ]{{4}}|\t)[ \t]*+\S{_REST_OF_LINE}"
_SIGN_OF_CODE = r"(?:[={}$\\]|\w[(_]|\w[ ]--?\w|;\r?\n|:(?=\r?\n)(?<=\n[ \t]+\p{Ll}[^\n]*))"
_INDENTED_CODE = rf"""
    \n {_LINE_END} (?=\n(?:[ ]{{4}}|\t))
    (?: (?=(?:{_INDENTED_LINE})*? \n(?:[ ]{{4}}|\t)[^\n]*?{_SIGN_OF_CODE})
      | (?<=:\r?\n[ \t\r]*) (?=\s++\p{{Ll}}) (?=(?:{_INDENTED_LINE})++(?<![.,]\r?)) )
    \n\K {_REST_OF_LINE} (?:{_INDENTED_LINE})*+"""

# Within a paragraph

_TEX_ACCENT = r"""\\["`](?=\{?\p{L})"""
_ESCAPED_SPACE = r"\\(?<=[*`]\\)[ ]"  # how reStructuredText puts markup inside a word
_INLINE_CODE = rf"""
    `(?<!``)(?P<more>`*+) (?:[^`\n]++|\n(?!{_LINE_END})|`++)+? `(?P=more)(?!`) _{{0,2}}"""
_FORMULA = rf"""
    \$ (?: \$(?:[^$\n]++|\n(?!{_LINE_END}))++\$\$
         | (?!\s)[^$\n]++(?<!\s)\$(?!\w) )                       # but not two prices"""
_CODE_ELEMENT = r"""
    <(?P<tag>code|pre|script|style|kbd|samp|tt|var)\b (?:[^<]++|<(?!/?(?P=tag)\b))*+ </(?P=tag)>"""
_INLINE_TAG = r"</?(?:[abius]|em|strong|span|sub|sup|mark|wbr)(?:[\s/][^<>]{0,500}+)?>"
_OTHER_TAG = r"</?[A-Za-z][^<>]{0,500}+>"
_TERMINAL_COLOUR = r"\x1b\[[\d;]*+m"
_PLACEHOLDER = r"\{[{%@][^{}\n]*+\}"
_LINK_TARGET = r"\] (?:\([^\s)]*+|\[[^\[\]\n]*+)"
_WIKI_TARGET = r"\[\[ [^\[\]|\n]++ (?=\||\]\])"
_URL = r"://\S*[^\s.,:!?]"
_WEB_ADDRESS = r"www\.\S*[^\s.,:!?]"
_ARGUMENTS = r"\((?<=(?:[^\W_]_*|%)\() (?:[^()\n]*+\))?"  # of a call, or as in `file(s)`
_PUNCTUATION_ENTITY = r"&(?:nbsp|e[mn]sp|[mn]dash|quot|[lr][da]quo|hellip|[lg]t|amp|middot|bull);"
_OTHER_ENTITY = r"&\#?\w++;"
_BROKEN_WORD = r"\n(?<=\p{L}[\-‐\xad]\r?\n)[ \t]*+(?=\S)"
_EMOJI_NAME = r":(?<!\S:)[a-z][a-z\d_]++:(?=\s)(?<!\n[ \t]*:\w+:)"
_EMOJI = r"""
    [\xa9-\U0001faff] (?<=[\p{Extended_Pictographic}\p{Emoji_Presentation}\u20e3])
    [\p{Extended_Pictographic}\p{Emoji_Presentation}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+"""

# In order, since each sees what those before it have left. A pattern is passed over unless the text
# holds one of its signs: most texts need few, and compiling them all would delay a short command.
_COVERS = [
    (["---", "+++"], _FRONT_MATTER, CODE),
    (["```", "~~~"], _FENCED_CODE, CODE),
    ([".. "], _DIRECTIVE, CODE),
    (["::"], _LITERAL_BLOCK, CODE),
    ([">>> ", "$ ", "----", "\n:", " :", "@"], _LINES_OF_CODE, CODE),
    (["\\"], _TEX_ACCENT, CODE),
    (["\\"], _ESCAPED_SPACE, INLINE_MARKUP),
    (["`"], _INLINE_CODE, CODE),
    (["$"], _FORMULA, CODE),
    (["</"], _CODE_ELEMENT, CODE),
    (["{"], _PLACEHOLDER, CODE),
    (["<"], _INLINE_TAG, INLINE_MARKUP),
    (["\x1b"], _TERMINAL_COLOUR, INLINE_MARKUP),
    (["<"], _OTHER_TAG, BLOCK_MARKUP),
    (["]"], _LINK_TARGET, INLINE_MARKUP),
    (["[["], _WIKI_TARGET, INLINE_MARKUP),
    (["://"], _URL, CODE),
    (["www."], _WEB_ADDRESS, CODE),
    (["\n    ", "\n\t"], _INDENTED_CODE, CODE),
    (["("], _ARGUMENTS, CODE),
    (["&"], _PUNCTUATION_ENTITY, BLOCK_MARKUP),
    (["&"], _OTHER_ENTITY, CODE),
    (["-", "‐", "\xad"], _BROKEN_WORD, CODE),
    ([" :", "\n:"], _EMOJI_NAME, EMOJI),
]

# What takes more than one pattern to find

_LINK_DEFINITION = r"\n[ \t]*+(\[[^\[\]\n]++\]):"
_BRACKETED = r"\[[^\[\]\n]++\]"

_EMPHASIS = r"(?<![_~])(_{1,3}+|~~)(?![_~])"
_RUN_FROM_MARK = rf"(?:_|~~){RUN_CHARACTER}*+(?<=(?P<run>{RUN_CHARACTER}*+))"
_OPENS_EMPHASIS = rf"['‘]*+{_EMPHASIS}(?=\S)"
_CLOSES_EMPHASIS = rf"(?r)(?<=\S){_EMPHASIS}[\p{{Term}}'’]*"
_NEW_BLOCK = rf"\n(?:{_LINE_END}|[ \t]*+(?:[-*+\#|]|\d++[.)]|\.\.))"
_SNAKE_CASE = r"[^\W_]_++[^\W_]"
# `__init__` is written just as a strong word is, so only its name can tell them apart.
_SPECIAL_NAME = r"""__(?: [A-Z]++
  | (?:get|set|del|init|sub|is|release)[a-z]*?(?:attr|attribute|item|state|args|class|hook)
  | [ri]?(?:add|sub|mul|matmul|(?:true|floor)?div|divmod|mod|pow|[lr]shift|and|x?or)
  | a?(?:iter|next|enter|exit) | (?:qual|table)name | (?:kw)?defaults | (?:sub)?classes
  | (?:subclass|instance)check | (?:is)?abstractmethods? | init | del | repr | str | len | bool
  | int | eq | ne | [lg][te] | neg | pos | abs | ceil | trunc | dir | dict | doc | mro | func
  | args | sizeof | fspath | deepcopy | weakref | globals | builtins | pycache | proto | asm
)__"""


# What the writer has marked as meant

_SIC = r"(?r) \S{0,100} \s* \\? [\[(] [*_]* (?i:sic) [.!]? [*_]* \\? [\])]"  # sought backwards
_IGNORED_LINE = r"""
    (?<![^\r\n]) [^\r\n]*? (?:nbstore|codespell):[ ]?ignore\b
    (?:-next-line[^\r\n]*+\r?\n?)? [^\r\n]*+"""
_MEANT = [(["sic", "Sic", "SIC"], _SIC), (["nbstore:", "codespell:"], _IGNORED_LINE)]


def covered(text: str) -> str:
    """The text at the same length, with only its prose left to read.

    >>> covered("Call `f` or g(x), <b>now</b>.")
    'Call ^^^ or g^^^, ***now****.'
    """
    # Between two line ends, the first and the last line are like any other.
    text = f"\n{text}\n".replace("\n\ufeff", "\n\n")
    if "\r" in text:
        text = _cover(text, r"\r(?!\n)", "\n")
    text = _without_link_labels(text)
    for signs, pattern, filler in _COVERS:
        if any(sign in text for sign in signs):
            text = _cover(text, pattern, filler)
    if not text.isascii():
        text = _cover(text, _EMOJI, EMOJI)
    if "_" in text or "~~" in text:  # as asterisks, which no identifier has
        text = filled(text, _emphasis_marks(text), INLINE_MARKUP)
    return text[1:-1]


def without_meant(plain: str, text: str) -> str:
    """Also cover each word before `[sic]`, and each line that is marked to be ignored.

    The marks are sought in the text itself, as one may stand in markup or code.
    """
    for signs, pattern in _MEANT:
        if any(sign in text for sign in signs):
            matches = compiled(pattern).finditer(text, overlapped=True)
            plain = filled(plain, (match.span() for match in matches), CODE)
    return plain


def filled(text: str, spans: Iterable[tuple[int, int]], filler: str) -> str:
    """The text with the filler in these spans, which may overlap."""
    edits, reached = [], 0
    for start, end in sorted(spans):
        start, reached = max(start, reached), max(end, reached)
        edits.append((start, reached, filler * (reached - start)))
    return spliced(text, edits)


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The text with each span replaced. They are in order, and do not overlap."""
    pieces: list[str] = []
    position = 0
    for start, end, new in edits:
        pieces += text[position:start], new
        position = end
    return "".join(pieces) + text[position:]


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    """A verbose pattern, compiled on first use, as a short text needs few of them."""
    return regex.compile(pattern, regex.VERBOSE)


def _cover(text: str, pattern: str, filler: str) -> str:
    return compiled(pattern).sub(lambda match: filler * len(match[0]), text)


def _without_link_labels(text: str) -> str:
    """Cover `[label]` wherever it stands, if it is defined: the two have to stay alike."""
    if "]:" not in text:
        return text
    labels = {label.lower() for label in compiled(_LINK_DEFINITION).findall(text)}

    def cover(match: regex.Match[str]) -> str:
        return f"[{CODE * (len(match[0]) - 2)}]" if match[0].lower() in labels else match[0]

    return compiled(_BRACKETED).sub(cover, text)


def _emphasis_marks(text: str) -> Iterator[tuple[int, int]]:
    """The marks of `_this_` and `~~this~~` that pair up in a block. That of `_private` does not."""
    unclosed: dict[str, tuple[int, int]] = {}
    previous = 0
    for match in compiled(_RUN_FROM_MARK).finditer(text):
        start, end = match.span("run")
        if _is_identifier(match["run"]):
            continue
        if unclosed and compiled(_NEW_BLOCK).search(text, previous, start):
            unclosed.clear()
        previous = start
        opening = compiled(_OPENS_EMPHASIS).match(text, start)
        closing = compiled(_CLOSES_EMPHASIS).match(text, start - 1, end)
        # A mark with punctuation on both sides could be either.
        is_either = opening and closing and opening.span(1) == closing.span(1)
        if opening and not (is_either and opening[1] in unclosed):
            unclosed[opening[1]] = opening.span(1)
            if is_either:
                continue
        if closing and closing[1] in unclosed:
            yield unclosed.pop(closing[1])
            yield closing.span(1)


def _is_identifier(run: str) -> bool:
    if compiled(_SNAKE_CASE).search(run):
        return True
    return "__" in run and bool(compiled(_SPECIAL_NAME).search(run))
