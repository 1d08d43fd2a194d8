"""GaussianMixture, with scikit-learn's random draws and stopping rule. Its fit is fit_predict."""

import copy
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._array_api import get_namespace
from sklearn.utils.validation import check_is_fitted, validate_data

from brisklearn import _core
from brisklearn._accelerate.distances.checks import dense_shape, real_rows
from brisklearn._accelerate.fallback import Fallback, require
from brisklearn._numeric.gaussians import (
    Collapse,
    Mixture,
    diagonals,
    factors_from_precisions,
    public_attributes,
    public_shape,
    stacked,
)
from brisklearn._numeric.mixing import Estimate, GivenStart, Problem, Run
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array

_GIVEN = ("weights_init", "means_init", "precisions_init")
_FITTED = ("weights_", "means_", "precisions_cholesky_")
# scikit-learn draws the mean of a component with less than this much of a row towards the origin.
_LEAST_TOTAL = 1e-5


def fit_predict(self: Any, X: Any, y: Any = None) -> Any:
    dense_shape(X)
    require(not self.verbose, "verbose output")
    require(self.max_iter > 0, "max_iter=0")
    threads, kind = thread_count(None), self.covariance_type
    X = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=2)
    require(len(X) >= self.n_components, "more components than samples")
    self._check_parameters(X, xp=get_namespace(X)[0])
    rows, is_warm = real_rows(X, threads), self.warm_start and hasattr(self, "converged_")
    if rows.dtype == np.float32:
        arrays = (getattr(self, name) for name in (_FITTED if is_warm else _GIVEN))
        are_single = all(each is None or each.dtype == np.float32 for each in arrays)
        require(are_single, "a float64 start for float32 data")

    source = check_random_state(self.random_state)
    state = source.get_state(legacy=False)
    try:
        with single_threaded_blas():
            run = _best_run(self, rows, source, is_warm, threads)
            fitted = public_attributes(kind, *run.estimate)
        with np.errstate(over="ignore"):
            fitted = {name: array.astype(rows.dtype, copy=False) for name, array in fitted.items()}
        require(all(np.isfinite(each).all() for each in fitted.values()), "too wide for float32")
    except (Collapse, Fallback) as error:
        source.set_state(state)
        raise Fallback("a singular covariance" if type(error) is Collapse else str(error)) from None

    vars(self).update(fitted, converged_=run.has_converged, n_iter_=len(run.lower_bounds))
    with np.errstate(over="ignore"):
        self.lower_bounds_ = list(np.array(run.lower_bounds, rows.dtype))
    self.lower_bound_ = self.lower_bounds_[-1]
    if not run.has_converged:
        warnings.warn(
            "Best performing initialization did not converge. Try different init parameters, or "
            "increase max_iter, tol, or check for degenerate data.",
            ConvergenceWarning,
            stacklevel=1,
        )
    return _core.likeliest_components(rows, _mixture_of(self, rows.shape[1]), threads)


def _best_run(
    model: Any, rows: Array, source: np.random.RandomState, is_warm: bool, threads: int
) -> Run:
    k, kind = int(model.n_components), model.covariance_type
    problem = Problem(rows, k, kind, float(model.reg_covar), threads, mends=False)

    def watch(mixture: Mixture, bound: float = 0) -> None:
        require(mixture.weights.min() * len(rows) >= _LEAST_TOTAL, "a component without samples")

    if is_warm:
        start = Estimate(_mixture_of(model, rows.shape[1]))
        require(len(start.mixture.means) == k, "a warm start with another number of components")
        return problem.best_run(
            [start], model.max_iter, model.tol, watch, float(model.lower_bound_)
        )
    starts = _starts(model, problem, source, watch)
    return problem.best_run(starts, model.max_iter, model.tol, watch, -math.inf)


def _starts(
    model: Any, problem: Problem, source: np.random.RandomState, watch: Callable[[Mixture], None]
) -> Iterator[Estimate]:
    kind, d = problem.kind, problem.rows.shape[1]
    weights, means, precisions = (getattr(model, name) for name in _GIVEN)
    given = GivenStart(
        None if weights is None else weights.astype(np.float64),
        None if means is None else means.astype(np.float64),
        None if precisions is None else factors_from_precisions(stacked(kind, precisions, d)),
    )
    # From single rows, its tied covariance depends on the origin, and without a floor on rounding.
    is_from_rows = model.init_params in ("k-means++", "random_from_data")
    is_its_own = is_from_rows and (kind == "tied" or model.reg_covar == 0)

    def draw() -> Estimate:
        estimate = problem.start(model.init_params, source, model.reg_covar)
        watch(estimate.mixture)
        return estimate

    for _ in range(model.n_init):
        if is_its_own:
            started = copy.copy(model)
            try:
                started._initialize_parameters(problem.rows, source)
            except ValueError:
                raise Collapse from None
            yield Estimate(_mixture_of(started, d))
        else:
            yield given.completed(draw)


def _mixture_of(model: Any, d: int) -> Mixture:
    """From attributes that the program may have set itself."""
    arrays: list[Any] = [getattr(model, name, None) for name in _FITTED]
    are_floats = all(type(each) is np.ndarray and each.dtype.char in "fd" for each in arrays)
    require(are_floats, "parameters that are not arrays of floats")
    weights, means, factors = arrays
    kind, k = model.covariance_type, weights.size
    shapes = weights.shape, means.shape, factors.shape
    require(k and shapes == ((k,), (k, d), public_shape(kind, k, d)), "parameters of other shapes")
    factors = stacked(kind, factors, d)
    is_upper = factors.ndim == 2 or _core.are_upper_triangular(factors)
    require(is_upper and diagonals(factors).min() > 0, "precisions_cholesky_ of another form")
    is_finite = math.isfinite(weights.sum() + means.sum(dtype=np.float64) + factors.sum())
    require(is_finite and weights.min() >= 0 < weights.max(), "parameters out of range")
    return Mixture(np.asarray(weights, np.float64), np.asarray(means, np.float64), factors)


def _predicted(model: Any, X: Any, predict: Callable[[Array, Mixture, int], Array]) -> Array:
    check_is_fitted(model)
    mixture, threads = _mixture_of(model, dense_shape(X)[1]), thread_count(None)
    X = validate_data(model, X, reset=False)
    # It rounds squared distances to the type of X.
    require(X.dtype.char in "fd", "X that is not float32 or float64")
    result = predict(real_rows(X, threads), mixture, threads)
    if result.dtype.kind != "f":
        return result
    with np.errstate(over="ignore"):
        dtype = np.result_type(X, *(getattr(model, name) for name in _FITTED))
        return result.astype(dtype, copy=False)


def predict(self: Any, X: Any) -> Any:
    return _predicted(self, X, _core.likeliest_components)


def predict_proba(self: Any, X: Any) -> Any:
    return _predicted(self, X, _core.mixture_probabilities)


def score_samples(self: Any, X: Any) -> Any:
    return _predicted(self, X, _core.mixture_log_densities)
