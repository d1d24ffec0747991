"""What a large job does in NumPy."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbstore.classification.arithmetic import TERM, Arithmetic, ByClass, Value
from nbstore.parallel import chunked

_TERM = np.dtype([("column", np.uint32), ("term", np.float64)])
_BYTES_AT_ONCE = 150_000
"""So many stay in the processor's cache."""

_COARSENING = 1.5 * 2**24
"""Adding this rounds a term to 28 binary places."""

_FLAGS_A_FEATURE, _MOST_FLAGS = 16, 32_000_000


class Arrays(Arithmetic):
    """For many documents at once."""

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

    @staticmethod
    def add_terms(documents: Iterable[bytes], width: int) -> Any:
        blocks = []
        for some in chunked(documents, _BYTES_AT_ONCE, len, _BYTES_AT_ONCE):
            terms, cells = np.frombuffer(b"".join(some), _TERM), len(some) * width
            columns: Any = terms["column"]
            if len(some) > 1:
                lengths = [len(each) // TERM.size for each in some]
                columns = columns + np.arange(0, cells, width).repeat(lengths)
            # The terms' order follows the hash seed. Their coarse parts add up exactly in any
            # order, and the rest is too small for its rounding to show.
            coarse = terms["term"] + _COARSENING - _COARSENING
            rest = terms["term"] - coarse
            blocks.append(np.bincount(columns, coarse, cells) + np.bincount(columns, rest, cells))
        return np.concatenate(blocks, dtype=float).reshape(-1, width)


def transposed(values: Value) -> NDArray[Any]:
    """From a row for each document to a row for each class, or back."""
    return np.ascontiguousarray(np.transpose(values))


class FeatureFilter:
    """Rules out most features that a model lacks, and none that it has: a Bloom filter."""

    def __init__(self, count: int, features: Iterable[Collection[str]]) -> None:
        self._flags = np.zeros(min(_FLAGS_A_FEATURE * count, _MOST_FLAGS), bool)
        for some in features:
            self._flags[self._places(some)] = True

    def may_have(self, features: Collection[str]) -> bytes:
        """For each feature, 1 or 0."""
        return self._flags[self._places(features)].tobytes()

    def _places(self, features: Collection[str]) -> NDArray[np.int64]:
        return np.fromiter(map(hash, features), np.int64, len(features)) % len(self._flags)
