"""``LassoCV`` and ``ElasticNetCV``: scikit-learn's search, with each fold's path run here.

The last fit, on all rows, is a ``Lasso`` or ``ElasticNet``, and reaches their adapter.
"""

import numbers
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.base import _fit_context
from sklearn.linear_model._coordinate_descent import LinearModelCV, _path_residuals

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import Fallback, require, require_gain
from brisklearn._accelerate.linear.centred import native_rows, require_narrow_if_single
from brisklearn._accelerate.linear.lasso import Descent, require_descent
from brisklearn._accelerate.linear.lasso_wide import is_wide, require_plain_sweeps, skipping_path
from brisklearn._numeric.design import project
from brisklearn._runtime.threads import limit_openmp_threads, single_threaded_blas, thread_count
from brisklearn._runtime.types import Array

# With fewer columns, a path spends its time in Python, where threads only take turns.
_FEWEST_COLUMNS_FOR_THREADS = 100
# Each thread copies its fold's rows.
_MOST_CELLS_FOR_THREADS = 20_000_000
_MOST_SINGLE_COLUMNS = 100
_SWEEPS_PER_ALPHA = 10


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    n_alphas = self.alphas if isinstance(self.alphas, numbers.Integral) else np.size(self.alphas)
    if is_wide(X):
        require_plain_sweeps(self)
        require_gain(X.shape[1] >= _FEWEST_COLUMNS_FOR_THREADS)
    else:
        require_descent(self, X, _SWEEPS_PER_ALPHA * int(n_alphas))
        require_narrow_if_single(X, _MOST_SINGLE_COLUMNS)
    engines: dict[str, Any] = {"_path_residuals": _fold_errors}
    n_rows, n_columns = X.shape
    is_worthwhile = _FEWEST_COLUMNS_FOR_THREADS <= n_columns <= _MOST_CELLS_FOR_THREADS / n_rows
    # Random selection may draw from one stream, fold after fold.
    if is_worthwhile and self.n_jobs is None and self.selection == "cyclic" and not self.verbose:
        engines["Parallel"] = lambda **options: _on_threads
    body = original(LinearModelCV.fit, **engines)
    # These classes leave the check of their parameters to their base's method.
    checked = _fit_context(prefer_skip_nested_validation=True)(body)
    return checked(self, X, y, sample_weight, **params)


def _on_threads(calls: Iterable[Any]) -> list[Array]:
    def run(call: Any) -> Any:
        _, args, kwargs = call
        with limit_openmp_threads(max(cores // len(folds), 1)):
            return _fold_errors(*args, **kwargs)

    folds, cores = list(calls), thread_count(None)
    with single_threaded_blas(), ThreadPoolExecutor(cores) as pool:
        return list(pool.map(run, folds))


def _fold_errors(*args: Any, **kwargs: Any) -> Any:
    if is_wide(args[0]) and 0 <= kwargs["l1_ratio"] <= 1:
        *data, _path, settings = args
        return _path_residuals(*data, skipping_path, {"l1_ratio": 1.0} | settings, **kwargs)
    # The whole fit cannot start again: the splitter has drawn its rows, or was a generator.
    try:
        return _errors_from_products(*args, **kwargs)
    except Fallback:
        return _path_residuals(*args, **kwargs)


def _errors_from_products(
    X: Any,
    y: Array,
    weights: Array | None,
    train: Array,
    test: Array,
    has_intercept: bool,
    path: object,
    settings: dict[str, Any],
    *,
    alphas: Array,
    l1_ratio: float,
    **layout: object,
) -> Array:
    """The mean squared error on the rows ``test``, for each alpha."""
    require(0 <= l1_ratio <= 1, "l1_ratio is out of range")
    descent = Descent(
        X[train], y[train], None if weights is None else weights[train], has_intercept
    )
    coefs = descent.path(0, np.zeros(X.shape[1]), alphas, settings | {"l1_ratio": l1_ratio})[0].T
    errors = project(native_rows(X[test]), descent.x_mean, coefs, thread_count(None))
    errors -= y[test, np.newaxis] - descent.y_mean
    means: Array = np.average(errors**2, axis=0, weights=None if weights is None else weights[test])
    return means.astype(np.result_type(X.dtype, y.dtype))
