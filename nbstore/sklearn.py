"""nbstore as a scikit-learn estimator. It needs the `sklearn` extra."""

import warnings
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from io import StringIO
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from nbstore.classification.predictor import Predictor
from nbstore.classifier import Classifier
from nbstore.errors import ConflictError, InputError, NotFoundError
from nbstore.reading import Columns, Example, given_label
from nbstore.store import Store

_SETTINGS = (
    *("method", "smoothing", "alpha", "prior_alpha", "temperature"),
    *("extractor", "numbers", "pairs"),
)
_FITTED = ("classes_", "n_features_in_", "feature_names_in_", "_names")


class _InvalidDataError(InputError, ValueError):
    """scikit-learn expects a ValueError, and a user of nbstore one of its errors."""


@dataclass(kw_only=True, eq=False, repr=False)
class NaiveBayes(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of raw texts, mappings, a data frame or a two-dimensional array.

    Args:
        method, smoothing, alpha, prior_alpha, temperature, extractor, numbers, pairs: As for
            `Store.classifier`.
        columns: The kinds of columns, where they should not be inferred, and any to ignore.
        db: A SQLite file or a PostgreSQL URL. `partial_fit` adds to the model there, and `fit`
            refuses to replace a model that it did not make. With none, the estimator has a
            scratch database of its own, which a pickle carries along.
        model: The model's name in the database.

    >>> model = NaiveBayes().fit(["win cash", "lunch now"], ["spam", "ham"])
    >>> model.predict(["cash prize"]).tolist()
    ['spam']
    """

    method: str | None = None
    smoothing: str | None = None
    alpha: float | None = None
    prior_alpha: float | None = None
    temperature: float | None = None
    extractor: str | None = None
    numbers: str | None = None
    pairs: bool | None = None
    columns: Columns | None = None
    db: str | None = None
    model: str = "default"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start again, and learn `X` with the labels `y`. Weights must be whole numbers."""
        X, y, weights = _checked(X, y, sample_weight)
        if weights is not None and not weights.any():
            raise _InvalidDataError("Every sample weight is zero; give at least one above zero.")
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
        for name in vars(self).keys() & _FITTED:
            delattr(self, name)
        return self.partial_fit(X, y, sample_weight=weights)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more. A new class may appear at any time, so `classes` is optional."""
        X, y, weights = _checked(X, y, sample_weight)
        rows = self._rows(X, learning=True)
        times = repeat(1) if weights is None else weights.tolist()
        distinct, places = np.unique(y, return_inverse=True)
        labels = np.array(list(map(given_label, distinct)), dtype=object)[places]
        classifier = self._classifier()
        examples = map(Example, rows, labels, repeat(None), times)
        for note in classifier.ingest(examples, columns=self._columns(X)).notes:
            warnings.warn(note, stacklevel=2)

        known = [*getattr(self, "classes_", ()), *(() if classes is None else classes), *distinct]
        stored = classifier.describe()["classes"]
        stored_only = stored.keys() - {given_label(each, stored) for each in known}
        self.classes_: NDArray[Any] = np.unique([*known, *_like(y, stored_only)])
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A row for each sample, and a column for each of `classes_`."""
        check_is_fitted(self)
        classifier = self._classifier()
        chunks = [np.empty((0, len(self.classes_)))]
        rows = self._rows(_samples(X))
        for _, verdicts in Predictor(classifier, classifier.options).verdicts(rows):
            places = {label: place for place, label in enumerate(verdicts.labels)}
            # A class that was only announced takes the added column of zeros.
            columns = [
                places[each] if each in places else places.get(given_label(each, places), -1)
                for each in self.classes_.tolist()
            ]
            chunks.append(np.pad(verdicts.probabilities, [(0, 0), (0, 1)])[:, columns])
        return np.concatenate(chunks)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class: an estimator cannot abstain."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("_classifiers", None)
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
        stores: dict[str | None, Store] = self.__dict__.setdefault("_stores", {})
        if self.db not in stores:
            stores[self.db] = Store(self.db or ":memory:")
            weakref.finalize(self, stores[self.db].close)
        return stores[self.db]

    def _classifier(self) -> Classifier:
        """Kept while the parameters stand, since it caches the model's totals."""
        settings = {name: getattr(self, name) for name in _SETTINGS}
        kept: dict[str, Classifier] = self.__dict__.setdefault("_classifiers", {})
        if (key := repr((self.db, self.model, settings))) not in kept:
            kept[key] = self._store().classifier(self.model, **settings)
        return kept[key]

    def _rows(self, X: Any, *, learning: bool = False) -> Iterable[str | Mapping[str, Any]]:
        """Texts and mappings as they are, and a table's rows by the names that were learned."""
        if isinstance(X, list):
            return X
        own_names = [f"x{number}" for number in range(X.shape[1])]
        own_names = list(map(str, getattr(X, "columns", own_names)))
        is_first = learning and not hasattr(self, "n_features_in_")
        if is_first:
            self._names = own_names
        if hasattr(self, "_names"):
            validate_data(self, X, reset=is_first, skip_check_array=True)
        names = getattr(self, "_names", own_names)
        return (dict(zip(names, row.tolist(), strict=True)) for row in np.asarray(X, dtype=object))

    def _columns(self, X: Any) -> Columns:
        """The stated roles, and for the other columns what their types say."""
        stated = self.columns or Columns()
        if "text" in stated.kinds.values() and not stated.infer_rest:
            return stated  # whoever names a text names all the columns to use, as for a file
        typed = Columns()
        if _is_array_of_numbers(X):
            typed = Columns.stated(number=self._names)
        elif hasattr(X, "dtypes"):
            types = zip(self._names, X.dtypes, strict=True)
            typed = Columns.stated(category=[name for name, t in types if str(t) == "category"])
        elif isinstance(X, np.ndarray) and X.shape[1] == 1 and isinstance(X[0, 0], str):
            typed = Columns.stated(text=self._names)
        taken = {stated.label, stated.weight, *stated.id_columns, *stated.ignored}
        kinds = {name: kind for name, kind in typed.kinds.items() if name not in taken}
        return replace(stated, kinds={**kinds, **stated.kinds}, infer_rest=True)


def _checked(X: Any, y: Any, weights: Any) -> tuple[Any, NDArray[Any], NDArray[Any] | None]:
    X, y = _samples(X), column_or_1d(y, warn=True)
    if not len(y):
        raise _InvalidDataError("There are no samples to learn; give at least one.")
    check_classification_targets(y)
    if weights is not None:
        weights = np.asarray(weights)
        if weights.ndim != 1 or (weights < 0).any() or (weights % 1 != 0).any():
            raise _InvalidDataError("Give one sample weight a sample: a whole number, 0 or more.")
    check_consistent_length(X, y, weights)
    return X, y, weights


def _samples(X: Any) -> Any:
    """A data frame, a two-dimensional array, or a list of texts and mappings."""
    if hasattr(X, "toarray"):
        raise _InvalidDataError(
            "nbstore extracts its own features; give it the texts, not a sparse matrix."
        )
    if isinstance(X, str | Mapping):
        raise _InvalidDataError("That is one sample; put it in a list.")
    if hasattr(X, "columns"):
        return X
    if hasattr(X, "__array__"):
        X = np.asarray(X)
    if getattr(X, "ndim", 1) == 1:
        X = list(X)
        if not X or any(isinstance(each, str | Mapping) or each is None for each in X):
            return X
        if np.asarray(X).dtype.kind not in "iuf":
            X = np.array(X, dtype=object)  # or the numbers beside a string would become strings
    return check_array(X, dtype=None, ensure_all_finite=False)


def _is_array_of_numbers(X: Any) -> bool:
    """A data frame whose columns have no names counts as the array that it wraps."""
    if isinstance(X, list) or any(isinstance(name, str) for name in getattr(X, "columns", ())):
        return False
    return all(each.kind in "iuf" for each in (X.dtypes if hasattr(X, "dtypes") else [X.dtype]))


def _like(y: NDArray[Any], labels: Collection[str]) -> list[Any]:
    """Stored labels are text, but should match the caller's if those are whole numbers."""
    is_whole = y.dtype.kind in "iuf" and all(each.removeprefix("-").isdecimal() for each in labels)
    return [int(each) if is_whole else each for each in labels]
