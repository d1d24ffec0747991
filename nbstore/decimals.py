"""Numbers as whole multiples of a tiny unit, so that their sums are exact in any order."""

from decimal import Context, Decimal

from nbstore import limits

PLACES = limits.NUMBER_DIGITS
_EXACT = Context(prec=8 * PLACES)


def to_units(number: str, places: int = PLACES) -> int:
    """Turn decimal text into a whole number of units of 10**-places."""
    return int(Decimal(number).scaleb(places, _EXACT))


def from_units(units: int, places: int = PLACES) -> str:
    """Turn units back into the shortest plain decimal text."""
    return f"{Decimal(units).scaleb(-places, _EXACT).normalize(_EXACT):f}"
