"""KNNImputer.transform. Its fit only keeps the rows."""

import copy
from typing import Any

import numpy as np
from sklearn.impute._knn import KNNImputer
from sklearn.utils._mask import _get_mask
from sklearn.utils.validation import validate_data

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.distances.checks import dense_shape
from brisklearn._accelerate.distances.ties import has_ties
from brisklearn._accelerate.fallback import require
from brisklearn._numeric.donors import donated, receivers
from brisklearn._numeric.summary import summarize
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# Within this, no sum of squares leaves the range of float64.
_LARGEST = 1e100


def transform(self: Any, X: Any) -> Any:
    dense_shape(X)
    require(isinstance(self.metric, str), "a function as the metric")
    require(self.weights in ("uniform", "distance", None), "a function as the weights")
    validated = []

    def validate(*args: Any, **kwargs: Any) -> Array:
        validated.append(validate_data(*args, **kwargs))
        return np.asarray(validated[0])

    def fill(*_: Any, **__: Any) -> tuple[()]:
        _fill(self, validated[0])
        return ()

    body = original(KNNImputer.transform, validate_data=validate, pairwise_distances_chunked=fill)
    return body(self, X)


def _with_nan(values: Array, gaps: Array) -> Array:
    require(values.dtype.char in "fd", f"dtype {values.dtype.name}")
    rows = np.ascontiguousarray(np.where(gaps, np.nan, values))
    low, high = np.fmin.reduce(rows, axis=None), np.fmax.reduce(rows, axis=None)
    require(not max(-float(low), float(high)) > _LARGEST, "huge values")
    return rows


def _fill(model: Any, X: Array) -> None:
    """In place, but only once nothing can fall back any more."""
    gaps = _get_mask(X, model.missing_values)
    rows, filled = _with_nan(model._fit_X, model._mask_fit_X), _with_nan(X, gaps)
    filled[:, ~model._valid_mask], gaps = 0, gaps & model._valid_mask
    threads, k = thread_count(None), min(int(model.n_neighbors), len(rows))
    index, means = _core.Donors(rows, threads), summarize(rows).mean
    is_tied = np.zeros(len(X), bool)
    for batch in receivers(gaps, k + 1):
        places, columns = gaps[batch].nonzero()
        distances, donors = index.nearest(filled[batch], k + 1, threads)
        filled[batch[places], columns] = donated(
            rows, columns, distances[:, :k], donors[:, :k], model.weights, means
        )
        is_tied[batch[places[has_ties(distances[:, k - 1 :])]]] = True
    if is_tied.any():
        filled[is_tied] = _filled_by_them(model, X[is_tied])
    X[gaps] = filled[gaps]


def _filled_by_them(model: Any, X: Array) -> Array:
    """Which of several equally near donors scikit-learn takes depends on its selection's steps."""
    plain = copy.copy(model)
    plain.add_indicator, plain.keep_empty_features = False, True
    return np.asarray(original(KNNImputer.transform, validate_data=lambda *_, **__: X)(plain, X))
