"""The few operations that a number and an array spell differently.

A `Value` is one document's number, or an array with a number for each of many documents. Formulas
that use only operators and these functions serve both. This is the side for one document, which
spares a short command the import of NumPy; `batches.Arrays` is the other.
"""

import math
from collections.abc import Sequence
from typing import Any

Value = Any
ByClass = Sequence[Value]
"""A value for each class, in the order of their labels."""


class Arithmetic:
    zero: Value = 0
    exp: Any = staticmethod(math.exp)
    log: Any = staticmethod(math.log)
    rounded: Any = staticmethod(round)
    greatest: Any = staticmethod(max)
    least: Any = staticmethod(min)
    ascending: Any = staticmethod(sorted)

    @staticmethod
    def where(condition: Value, if_so: Value, otherwise: Value) -> Value:
        return if_so if condition else otherwise

    @staticmethod
    def at_most(values: ByClass, limit: Value) -> ByClass:
        return [value if value < limit else limit for value in values]

    @staticmethod
    def ranking(scores: ByClass, zeros: ByClass | None, top: int | None) -> ByClass:
        """The classes' places: the fewest zeros first, then the highest score, then by label."""
        places = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
        if zeros:
            places.sort(key=zeros.__getitem__)
        return places[:top]

    @staticmethod
    def by_document(values: Value) -> list[Any]:
        return [values]
