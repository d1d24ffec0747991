"""The arithmetic of many documents at once."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbstore.classification.arithmetic import Arithmetic, ByClass, Value


class Arrays(Arithmetic):
    exp = staticmethod(np.exp)
    rounded = staticmethod(np.round)
    greatest = staticmethod(partial(np.max, axis=0))
    least = staticmethod(partial(np.min, axis=0))
    ascending = staticmethod(partial(np.sort, axis=0))
    where: Any = staticmethod(np.where)
    at_most: Any = staticmethod(np.minimum)

    def __init__(self, documents: int) -> None:
        self.zero = np.zeros(documents, np.int64)

    @staticmethod
    def ranking(scores: ByClass, zeros: ByClass | None, top: int | None) -> Value:
        if top == 1 and not zeros:
            return np.argmax(scores, axis=0, keepdims=True)
        keys: Any = [np.negative(scores), zeros] if zeros else [np.negative(scores)]
        return np.lexsort(keys, axis=0)[:top]

    @staticmethod
    def by_document(values: Value) -> Any:
        return transposed(values).tolist()


def transposed(values: Value) -> NDArray[Any]:
    """From a row for each document to a row for each class, or back."""
    return np.ascontiguousarray(np.transpose(values))
