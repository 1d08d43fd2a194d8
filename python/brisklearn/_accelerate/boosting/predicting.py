"""Boosting's raw scores, from the trees' own arrays. Nothing is kept from call to call."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.utils.validation import check_is_fitted

from brisklearn._accelerate.boosting.binning import binning_of
from brisklearn._accelerate.fallback import require
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# Fewer rows are walked one by one sooner than a tree is laid out for their bins.
_FEW_ROWS = 16
# Binning a value takes about as long as this share of a row's walk down a tree.
_TREES_PER_COLUMN = 0.2


class _Rows:
    """Rows that scikit-learn has checked, made ready for about ``n_trees`` trees."""

    def __init__(self, model: Any, X: Array, n_trees: int, is_binned: bool = False) -> None:
        self._binning = binning_of(model._bin_mapper)
        require(self._binning.is_regular, "the bins' thresholds are out of order")
        is_plain = type(X) is np.ndarray and X.flags.aligned
        require(is_plain and X.dtype == (np.uint8 if is_binned else np.float64), "unusual input")
        is_few = len(X) < _FEW_ROWS
        self._threads = 1 if is_few else thread_count(None)
        self._values = None if is_binned else X
        self._bins = X if is_binned else None
        if not (is_binned or is_few) and n_trees > _TREES_PER_COLUMN * X.shape[1]:
            self._bins = self._binning.bins_of(X, self._threads)

    def plus(self, scores: Array, rounds: list[list[Any]]) -> Array | None:
        """New scores, or None if the trees are not as scikit-learn makes them."""
        total = scores.astype(np.float64, order="F")
        are_sound = self._binning.add_trees(
            rounds, PREDICTOR_RECORD_DTYPE, self._values, self._bins, total, self._threads
        )
        return total if are_sound else None


def _predict_iterations(
    self: Any, X: Array, predictors: Any, raw_predictions: Array, is_binned: bool, n_threads: int
) -> None:
    require(raw_predictions.dtype == np.float64, "the baseline is not float64")
    rows = _Rows(self, X, len(predictors) * raw_predictions.shape[1], is_binned)
    total = rows.plus(raw_predictions, list(predictors))
    require(total is not None, "the trees' arrays are irregular")
    raw_predictions[...] = total


def _staged_raw_predict(self: Any, X: Any) -> Iterator[Array]:
    check_is_fitted(self)
    require(self._baseline_prediction.dtype == np.float64, "the baseline is not float64")
    X = self._preprocess_X(X, reset=False)
    rows = _Rows(self, X, len(self._predictors) * self.n_trees_per_iteration_)

    def stages(scores: Array) -> Iterator[Array]:
        for trees in list(self._predictors):
            if (total := rows.plus(scores, [trees])) is None:
                BaseHistGradientBoosting._predict_iterations(self, X, [trees], scores, False, 1)
            else:
                scores = total
            yield scores.copy()

    return stages(np.zeros((len(X), self.n_trees_per_iteration_)) + self._baseline_prediction)
