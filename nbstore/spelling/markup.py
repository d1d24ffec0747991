"""Passes over a text's code and markup, to give the runs of characters that may be words."""

from collections.abc import Iterator

import regex

_RUN = r"""[^\s—–,;()\[\]<>"“”„«»‹›!*…`|，。、！？：；（）\ufeff•→❤\p{Emoji_Presentation}]++"""
_INDENT = r"(?:[ ]{4}|\t)"
_INDENTED = rf"{_INDENT}[^\n]*+"
_SIGN_OF_CODE = r"(?:[={}$\\]|\w[(_]|[ ]--?\w|[;:]\r?$)"  # prose may be indented too
_BLANK_LINE = r"[ \t\r]*+\n"
_BEYOND_MARGIN = rf"(?:{_BLANK_LINE}|(?P=margin)[ \t][^\n]*+\n?)*+"
_CODE_DIRECTIVE = r"(?:code|code-block|sourcecode|doctest|testcode|math|raw|toctree|auto\w++)"
_PIECES = regex.compile(
    rf"""
      \A\ufeff?(?P<rule>---|\+\+\+)\r?\n(?=[\w\-]++(?::|[ ]*+=))  # front matter
        (?s:.{{0,10000}}?) ^(?P=rule)
    | ^(?:
        (?<=\n[ \t\r]*\n) (?=(?:{_INDENTED}\n)*?{_INDENT}[^\n]*?{_SIGN_OF_CODE})
          (?:{_INDENTED}\n?)++                                # indented code
      | (?!(?<=\S\r?\n)[`~]{{4,}}+\r?$)                       # not a title's underline, but
          [ \t>]*+ (?:(?:[-*+]|\d++\.)[ ]++)?
          (?P<fence>`{{3,}}+(?![^\n`]*+`)|~{{3,}}+)           # fenced code
          (?s:.*?) (?:^[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)
      | (?P<margin>[ \t]*+) \.\.[ ]++                         # reStructuredText's directives
          (?:{_CODE_DIRECTIVE}::[^\n]*+\n?{_BEYOND_MARGIN}|[\w\-]++::)
      | (?<=^(?P<margin>[ \t]*)(?!\.\.[ ]|\s)[^\n]*::\r?\n)   # and its literal blocks
          {_BLANK_LINE}{_BEYOND_MARGIN}
      | [ \t]*+>>>[ ][^\n]*+ (?:\n[ \t]*+[^\s>][^\n]*+)*+     # a doctest, with its output
      | (?:From|To|Cc|Bcc|Reply-To):[^\n@]*+@[^\n]*+          # a mail's sender or recipients
      )
    | (?<!`)(?P<ticks>`++)                                    # inline code, within a paragraph
        (?:[^`\n]++|\n(?!{_BLANK_LINE})|`++)*? (?P=ticks)(?!`)
    | \$\$(?:[^$\n]++|\n(?!{_BLANK_LINE}))++\$\$              # a formula, but not two prices
    | \$(?!\s)[^$\n]++(?<!\s)\$(?!\w)
    | <(?P<tag>code|pre|script|style|kbd|samp|tt)\b (?s:(?!</?(?P=tag)\b).)*+ </(?P=tag)>
    | \{{[{{%][^{{}}\n]*+\}} | %\(\w++\)\w                      # a template's placeholder
    | </?[A-Za-z][^<>]{{0,500}}+>                             # an HTML tag
    | \]\([^\s)]*+ | \]\[[^\[\]\n]*+                          # the target of a Markdown link
    | \[\[[^\[\]|\n]++(?=\||\]\])                             # or of a wiki's
    | (?:[A-Za-z][A-Za-z0-9+.\-]*+://|www\.)\S++              # a URL
    | (?P<run>{_RUN}(?:\(|(?<=\p{{L}}-)\r?\n{_RUN})?)         # with a call's ( or a broken word
    """,
    regex.VERBOSE | regex.MULTILINE,
)

_LINK_DEFINITION = regex.compile(r"^[ \t]*+(\[[^\[\]\n]++\]):", regex.MULTILINE)
_BRACKETED = regex.compile(r"\[[^\[\]\n]++\]")

_EMPHASIS = r"(?<![_~])(_{1,3}+|~~)(?![_~])"
_ANY_EMPHASIS = regex.compile(r"(?<!\w)_|~~")
_OPENS_EMPHASIS = regex.compile(rf"['‘]*+{_EMPHASIS}(?=\S)")
_CLOSES_EMPHASIS = regex.compile(rf"(?r)(?<=\S){_EMPHASIS}[\p{{Term}}'’]*")
_NEW_BLOCK = regex.compile(rf"\n(?:{_BLANK_LINE}|[ \t]*+(?:[-*+\#|]|\d++[.)]|\.\.))")
_SNAKE_CASE = regex.compile(r"[^\W_]_++[^\W_]")
# `__init__` is written just as a strong word is, so only its name can tell them apart.
_SPECIAL_NAME = regex.compile(
    r"""__(?: [A-Z]++
      | (?:get|set|del|init|sub|is|release)[a-z]*?(?:attr|attribute|item|state|args|class|hook)
      | [ri]?(?:add|sub|mul|matmul|(?:true|floor)?div|divmod|mod|pow|[lr]shift|and|x?or)
      | a?(?:iter|next|enter|exit) | (?:qual|table)name | (?:kw)?defaults | (?:sub)?classes
      | (?:subclass|instance)check | (?:is)?abstractmethods? | init | del | repr | str | len | bool
      | int | eq | ne | [lg][te] | neg | pos | abs | ceil | trunc | dir | dict | doc | mro | func
      | args | sizeof | fspath | deepcopy | weakref | globals | builtins | pycache | proto | asm
    )__""",
    regex.VERBOSE,
)


def runs(text: str) -> Iterator[tuple[int, str]]:
    """Each run outside code, with its offset."""
    return _runs(_without_emphasis(_without_link_labels(text)))


def _runs(text: str) -> Iterator[tuple[int, str]]:
    return ((piece.start(), run) for piece in _PIECES.finditer(text) if (run := piece["run"]))


def _without_link_labels(text: str) -> str:
    """Blank out `[label]` wherever it stands, if it is defined: the two have to stay alike."""
    if not (labels := {label.lower() for label in _LINK_DEFINITION.findall(text)}):
        return text
    return _BRACKETED.sub(
        lambda m: f"[{'*' * (len(m[0]) - 2)}]" if m[0].lower() in labels else m[0], text
    )


def _without_emphasis(text: str) -> str:
    """Write `_this_` and `~~this~~` with asterisks, which are no part of a run."""
    if not _ANY_EMPHASIS.search(text):
        return text
    pieces: list[str] = []
    position = 0
    for start, end in sorted(_emphasis_marks(text)):
        pieces += text[position:start], "*" * (end - start)
        position = end
    return "".join(pieces) + text[position:]


def _emphasis_marks(text: str) -> Iterator[tuple[int, int]]:
    """The spans of those marks that pair up within a block. That of `_private` does not."""
    unclosed: dict[str, tuple[int, int]] = {}
    previous = 0
    for start, run in _runs(text):
        if ("_" not in run and "~~" not in run) or _is_identifier(run):
            continue
        if _NEW_BLOCK.search(text, previous, start):
            unclosed.clear()
        previous = start
        opening = _OPENS_EMPHASIS.match(text, start)
        closing = _CLOSES_EMPHASIS.match(text, max(0, start - 1), start + len(run))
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
    return bool(_SNAKE_CASE.search(run) or _SPECIAL_NAME.search(run))
