"""Boosting's raw scores, from the trees' own arrays. Nothing is kept from call to call."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.utils.validation import check_is_fitted

from brisklearn._accelerate.boosting.binning import binning_of
from brisklearn._accelerate.boosting.reading import read_rows
from brisklearn._accelerate.borrowing import original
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
        is_plain = isinstance(X, np.ndarray) and X.flags.aligned
        require(is_plain and X.dtype == (np.uint8 if is_binned else np.float64), "unusual input")
        is_worth_binning = len(X) >= _FEW_ROWS and n_trees > _TREES_PER_COLUMN * X.shape[1]
        self._binning = binning_of(model._bin_mapper, is_binned or is_worth_binning)
        require(self._binning.is_regular, "the bins' thresholds are out of order")
        self._threads = 1 if len(X) < _FEW_ROWS else thread_count(None)
        self._values = None if is_binned else X
        self._bins = X if is_binned else None
        if is_worth_binning and not is_binned:
            self._bins = self._binning.bins_of(X, self._threads)

    def plus(self, scores: Array, rounds: list[list[Any]]) -> Array | None:
        """New scores, or None if the trees are not as scikit-learn makes them."""
        total = scores.astype(np.float64, order="F")
        are_sound = self._binning.add_trees(
            rounds, PREDICTOR_RECORD_DTYPE, self._values, self._bins, total, self._threads
        )
        return total if are_sound else None


def _first_scores(model: Any, X: Any, is_binned: bool = False) -> tuple[Any, Array]:
    """X as the trees read it, and its scores before the first of them."""
    if "_predictors" not in vars(model):
        check_is_fitted(model)
    baseline = model._baseline_prediction
    require(baseline.dtype == np.float64, "the baseline is not float64")
    X = X if is_binned else read_rows(model, X)
    return X, np.full((X.shape[0], model.n_trees_per_iteration_), baseline, order="F")


def _raw_predict(self: Any, X: Any, n_threads: int | None = None) -> Array | None:
    is_binned = getattr(self, "_in_fit", False)
    X, scores = _first_scores(self, X, is_binned)
    rows = _Rows(self, X, len(self._predictors) * scores.shape[1], is_binned)
    total = rows.plus(scores, list(self._predictors))
    require(total is not None, "the trees' arrays are irregular")
    return total


def _is_accepted(model: Any, X: Any) -> bool:
    try:
        next(original(type(model)._staged_raw_predict)(model, X), None)
    except Exception:
        return False
    return True


def _staged_raw_predict(self: Any, X: Any) -> Iterator[Array]:
    try:
        X, first = _first_scores(self, X)
    except Exception:
        # scikit-learn's generator raises only at its first step, when the dispatcher has gone.
        require(_is_accepted(self, X), "scikit-learn raised an error")
        raise
    rows = _Rows(self, X, len(self._predictors) * first.shape[1])

    def stages(scores: Array) -> Iterator[Array]:
        for trees in list(self._predictors):
            if (total := rows.plus(scores, [trees])) is None:
                self._predict_iterations(X, [trees], scores, False, 1)
            else:
                scores = total
            yield scores.copy()

    return stages(first)
