"""What all linear models share, and classifying by ``coef_`` and ``intercept_``."""

import math
from dataclasses import KW_ONLY, field
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._base.estimator import BaseEstimator
from brisklearn._base.mixins import ClassifierMixin
from brisklearn._input.features import predict_matrix
from brisklearn._input.numbers import check_matrix
from brisklearn._input.targets import check_labels, learn_classes
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.errors import listing
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import ClassWeight, Jobs, Verbose

# In a block of rows whose scores are held at once.
_FEWEST_ROWS = 64
# Fewer take less time than counting the cores does.
_PRODUCTS_WORTH_THREADS = 10_000
_REALS = np.dtype(np.float64), np.dtype(np.float32)
# A sum that has overflowed may not even have the right sign.
_OVERFLOW = (
    "X holds values so large that their products with the coefficients overflow. "
    "Replace or drop those values."
)


def read_classes(y: Data, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, of which there are at least two, and each row's position among them."""
    classes, codes = learn_classes(check_labels(y, n_rows))
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {listing(classes)}; a boundary needs two.")
    return classes, codes


class LinearModel(BaseEstimator):
    """Users may assign the coefficients, so nothing is derived from them ahead of a call.

    Parameters
    ----------
    fit_intercept
        Whether to fit a constant term. Without one, ``intercept_`` is 0.

    Attributes
    ----------
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    fit_intercept: bool = True
    n_jobs: Jobs = None
    coef_: Array = field(init=False)
    intercept_: Any = field(init=False)

    def _read_queries(self, X: Data) -> Any:
        return predict_matrix(self, X, sparse=True)

    def _rows_to_score(self, X: Data) -> Any:
        """``_read_queries``, but a plain array is not searched for NaN: its scores show that."""
        state = vars(self)
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype in _REALS and self._is_dense():
            fits = X.shape[1] == state.get("n_features_in_") and "feature_names_in_" not in state
            if fits and len(X) > 0 and X.flags.c_contiguous and X.flags.aligned:
                return X
        return self._read_queries(X)

    def _is_dense(self) -> bool:
        return isinstance(vars(self).get("coef_"), np.ndarray)

    def _scores(self, matrix: Any) -> Array:
        """X coef_' + intercept_, in float64, with a column for each row of ``coef_``."""
        if isinstance(matrix, np.ndarray):
            return self._of_dense_rows(matrix, wants_classes=False)
        coef = np.array(self.coef_, np.float64, copy=None, ndmin=2)
        scores = _core.linear_scores(matrix, coef, self._threads_for(len(matrix.data) * len(coef)))
        # On a few values, NumPy's calls cost more than the work.
        is_few = scores.size < 20
        if not (all(map(math.isfinite, scores.flat)) if is_few else np.isfinite(scores).all()):
            raise ValueError(_OVERFLOW)
        scores += self.intercept_
        return scores

    def _of_dense_rows(self, matrix: Array, wants_classes: bool) -> Array:
        coef = np.array(self.coef_, np.float64, copy=None, ndmin=2)
        intercepts = np.asarray(self.intercept_, np.float64).ravel()
        threads = self._threads_for(matrix.size * len(coef))
        found = _core.linear_predictions(matrix, coef, intercepts, wants_classes, threads)
        if found is None:
            check_matrix(matrix)
            raise ValueError(_OVERFLOW)
        return found

    def _threads_for(self, n_products: int) -> int:
        is_small = n_products < _PRODUCTS_WORTH_THREADS and self.n_jobs is None
        return 1 if is_small else thread_count(self.n_jobs)


class LinearBoundaries(ClassifierMixin, LinearModel):
    """A boundary for each class, or one between two.

    Parameters
    ----------
    class_weight
        Factors for the rows' weights, by label. "balanced" gives each class the same total.

    Attributes
    ----------
    classes_
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
        The weight of each feature in each class's score; of two classes, in the second's.
    intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
        The constant term of each score.
    """

    _: KW_ONLY
    class_weight: ClassWeight = None
    verbose: Verbose = 0
    classes_: Array = field(init=False)

    def decision_function(self, X: Data) -> Array:
        """Each class's score, (n_samples, n_classes); of two, the second's, (n_samples,)."""
        matrix = self._rows_to_score(X)
        require_memory(
            9.0 * matrix.shape[0] * np.asarray(self.intercept_).size,
            "A score for every row and class",
            "Pass fewer rows at a time, or use predict.",
        )
        scores = self._scores(matrix)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Data) -> Array:
        """The class with the highest score, the first of equals."""
        matrix = self._rows_to_score(X)
        if isinstance(matrix, np.ndarray) and self._is_dense():
            return self.classes_.take(self._of_dense_rows(matrix, wants_classes=True))
        if matrix.shape[0] <= _FEWEST_ROWS or len(self.classes_) == 2:
            return self._labels(matrix)
        blocks = row_blocks(matrix.shape[0], len(self.classes_) // 4 + 1, _FEWEST_ROWS)
        return np.concatenate([self._labels(matrix[rows]) for rows in blocks])

    def _labels(self, matrix: Any) -> Array:
        scores = self._scores(matrix)
        best = (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)
        return self.classes_[best]
