"""One spelling for a number that serves as a name: a label, an id or a category."""

import re

_ZERO_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]0*")
_COMMA_FRACTION = re.compile(r"-?[0-9]+,[0-9]+")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def as_whole(value: str) -> str:
    """`7` for `7.0` or `7,00`, as data frames and spreadsheets write it; else the value as it is.

    `7.000` stays, since it may be thousands.
    """
    found = _ZERO_FRACTION.fullmatch(value)
    if not found or _THOUSANDS.fullmatch(value):
        return value
    return "0" if found[1] == "-0" else found[1]


def with_point(value: str) -> str:
    """`2.5` for `2,5`. Every digit stays, since version 3.10 is not version 3.1."""
    if _COMMA_FRACTION.fullmatch(value) and not _THOUSANDS.fullmatch(value):
        return value.replace(",", ".")
    return value
