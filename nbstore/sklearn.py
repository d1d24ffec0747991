"""nbstore as a scikit-learn estimator. It needs the `sklearn` extra."""

import weakref
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from io import StringIO
from itertools import repeat
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from nbstore.classification.classifier import Classifier
from nbstore.errors import ConflictError, InputError, NotFoundError
from nbstore.numerals import as_whole
from nbstore.reading import Columns, Example
from nbstore.store import Store
from nbstore.text import clean

_SEQUENCES = (list, tuple, np.ndarray)


class NaiveBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes raw texts, mappings, a data frame or a two-dimensional array.

    With no `db`, each estimator has a scratch database of its own, which a pickle carries along.
    With one, `partial_fit` adds to the model there, and `fit` refuses to replace a model that it
    did not make. The other parameters are those of `Store.classifier`.
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        smoothing: str | None = None,
        alpha: float | None = None,
        prior_alpha: float | None = None,
        temperature: float | None = None,
        numbers: str | None = None,
        extractor: str | None = None,
        pairs: bool | None = None,
        columns: Columns | None = None,
        db: str | None = None,
        model: str = "default",
    ) -> None:
        self.method = method
        self.smoothing = smoothing
        self.alpha = alpha
        self.prior_alpha = prior_alpha
        self.temperature = temperature
        self.numbers = numbers
        self.extractor = extractor
        self.pairs = pairs
        self.columns = columns
        self.db = db
        self.model = model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        classifier = self._classifier()
        is_ours = getattr(self, "_made", None) == (self.db, self.model)
        with suppress(NotFoundError):
            if classifier.describe()["records"] and self.db is not None and not is_ours:
                raise ConflictError(
                    f"The model {self.model!r} exists, and fit would erase it; use partial_fit to"
                    " add to it, or leave `db` out."
                )
            classifier.drop()
        self._made = self.db, self.model
        if hasattr(self, "classes_"):
            del self.classes_
        return self.partial_fit(X, y, sample_weight=sample_weight)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """A new class may appear at any time, so `classes` is optional."""
        y = column_or_1d(y)
        check_consistent_length(X, y, sample_weight)
        check_classification_targets(y)
        weights = repeat(1) if sample_weight is None else sample_weight
        classifier = self._classifier()
        examples = map(Example, _rows(X), map(_label, y), repeat(None), weights)
        classifier.ingest(examples, columns=self.columns or _kinds(X))

        known = [*getattr(self, "classes_", ()), *(() if classes is None else classes), *set(y)]
        stored_only = classifier.describe()["classes"].keys() - set(map(_label, known))
        self.classes_: NDArray[Any] = np.unique([*known, *_like(y, stored_only)])
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        labels = list(map(_label, self.classes_))
        answers = self._classifier().classify_many(_rows(X))
        rows = [[answer.probabilities.get(label, 0.0) for label in labels] for answer in answers]
        return np.array(rows).reshape(-1, len(labels))

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class: an estimator cannot abstain."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        store = state.pop("_stores", {}).get(None)
        if store and hasattr(self, "classes_"):
            store.dump(text := StringIO())
            state["_dump"] = text.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        dump = state.pop("_dump", None)
        super().__setstate__(state)
        if dump:
            self._store().load([dump])

    def _store(self) -> Store:
        stores: dict[str | None, Store] = getattr(self, "_stores", {})
        self._stores = stores
        if self.db not in stores:
            stores[self.db] = Store(self.db or ":memory:")
            weakref.finalize(self, stores[self.db].close)
        return stores[self.db]

    def _classifier(self) -> Classifier:
        options = self.get_params()
        del options["db"], options["columns"]
        return self._store().classifier(options.pop("model"), **options)


def _label(value: object) -> str:
    return as_whole(str(value)) if isinstance(value, Real) else clean(str(value)).strip()


def _like(y: NDArray[Any], labels: Collection[str]) -> list[Any]:
    """Stored labels are text, but should match the caller's if those are whole numbers."""
    is_whole = y.dtype.kind in "iuf" and all(each.removeprefix("-").isdecimal() for each in labels)
    return [int(each) if is_whole else each for each in labels]


def _kinds(X: Any) -> Columns | None:
    """An array of numbers holds measurements, and one column of strings holds texts."""
    if hasattr(X, "columns") or not isinstance(first := next(iter(X), None), _SEQUENCES):
        return None
    names = [f"x{number}" for number in range(len(first))]
    if np.asarray(X).dtype.kind in "iuf":
        return Columns.stated(number=names)
    return Columns.stated(text=names) if len(first) == 1 and isinstance(first[0], str) else None


def _rows(X: Any) -> Iterator[str | Mapping[str, Any]]:
    if isinstance(X, str):
        raise InputError("That is one text; put it in a list.")
    if hasattr(X, "toarray"):
        raise InputError("nbstore extracts its own features; give it the texts, not a matrix.")
    if hasattr(X, "columns"):
        names = list(map(str, X.columns))
        return (dict(zip(names, row, strict=True)) for row in np.asarray(X, dtype=object))
    return (
        {f"x{number}": cell for number, cell in enumerate(row)}
        if isinstance(row, _SEQUENCES)
        else row
        for row in X
    )
