"""One spelling for a number that serves as a name: a label, an id or a category."""

import re

_ZERO_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))([.,])0*")
_COMMA_FRACTION = re.compile(r"-?[0-9]+,[0-9]+")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def as_whole(value: str, mark: str | None = ".") -> str:
    """`7` for `7.0` or `7,00`, as data frames and spreadsheets write it; else the value as it is.

    `7.000` may be thousands, so it is 7 only where the point is known as the decimal `mark`.
    """
    found = _ZERO_FRACTION.fullmatch(value)
    if not found or (found[2] != mark and _THOUSANDS.fullmatch(value)):
        return value
    return "0" if found[1] == "-0" else found[1]


def with_point(value: str, mark: str | None) -> str:
    """`2.5` for `2,5`. Every digit stays, since version 3.10 is not version 3.1."""
    if _COMMA_FRACTION.fullmatch(value) and (mark == "," or not _THOUSANDS.fullmatch(value)):
        return value.replace(",", ".")
    return value
