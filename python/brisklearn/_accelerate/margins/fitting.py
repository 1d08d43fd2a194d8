"""``LinearSVC`` and ``LinearSVR``: our solver in place of liblinear, where both reach the optimum.

Where liblinear stops short of it, its result depends on its very steps, so it keeps those fits.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm._base import _get_liblinear_solver_type
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils.validation import _check_sample_weight

from brisklearn import _core, svm
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._input.targets import encode_labels, labels_judged
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# Its dual solver needs about 25 sweeps for each unit of a row's cost times its squared length.
_STIFFEST = 20
# Its primal solver stops too soon if a column's mean square is so many times another's variance.
_WIDEST_RATIO = 200
_FEWEST_VALUES = 10_000
_STOPS_SHORT = "liblinear may stop short of the optimum"


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    require(getattr(self, "multi_class", "ovr") == "ovr", "multi_class='crammer_singer'")
    require(getattr(self, "penalty", "l2") == "l2", f"penalty='l1': {_STOPS_SHORT}")
    require(self.loss.startswith("squared"), f"loss={self.loss!r}: {_STOPS_SHORT}")
    require(self.tol <= 1e-4 and self.max_iter >= 1000, f"this tol or max_iter: {_STOPS_SHORT}")
    require(not self.verbose, "verbose")
    require(getattr(self, "epsilon", 0) >= 0, "a negative epsilon")

    def solve(rows: Any, targets: Array, *arguments: Any, **_: Any) -> tuple[Array, Any, Array]:
        penalty, is_dual = arguments[4:6]
        _get_liblinear_solver_type("ovr", penalty, self.loss, is_dual)
        return _solve(self, rows, targets, sample_weight, is_dual)

    return original(type(self).fit, _fit_liblinear=solve)(self, X, y, sample_weight)


def _solve(
    model: Any, X: Any, y: Array, sample_weight: Any, is_dual: bool
) -> tuple[Array, Any, Array]:
    require_gain(X.size >= _FEWEST_VALUES)
    weights, factor = None, 1.0
    if sample_weight is not None:
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64)
    shared = "C", "loss", "tol", "fit_intercept", "intercept_scaling"
    settings = {name: getattr(model, name) for name in shared}
    twin: Any
    if hasattr(model, "epsilon"):
        twin, y = svm.LinearSVR(epsilon=model.epsilon, **settings), np.asarray(y, np.float64)
    else:
        twin, labels = svm.LinearSVC(**settings), y
        y = encode_labels(labels)[1]
        totals = np.bincount(y, weights)
        if model.class_weight is not None:
            options = {"classes": model.classes_, "y": labels, "sample_weight": weights}
            factors = compute_class_weight(model.class_weight, **options)
            twin.class_weight = dict(enumerate(factors.tolist()))
            factor, totals = max(factors[y].mean(), 1), totals * factors
        require(len(totals) > 1 and (totals > 0).all(), "one class, or a class without weight")
    cost = model.C * factor * (1 if weights is None else weights.mean())
    require(_is_easy(model, X, cost, is_dual), f"unscaled features or a large C: {_STOPS_SHORT}")
    with labels_judged():
        twin.fit(X, y, weights)
    # liblinear's seed is drawn, so that the user's stream goes on as it would have.
    check_random_state(model.random_state).randint(np.iinfo("i").max)
    intercept = twin.intercept_ if model.fit_intercept else 0.0
    return np.atleast_2d(twin.coef_), intercept, np.array([twin.n_iter_])


def _is_easy(model: Any, X: Any, cost: float, is_dual: bool) -> bool:
    constant = [float(model.intercept_scaling) ** 2] * bool(model.fit_intercept)
    with np.errstate(all="ignore"):
        if sparse.issparse(X):
            length = np.einsum("i,i", X.data, X.data) / X.shape[0]
            if cost * (length + sum(constant)) <= _STIFFEST:
                return True
        means, variances = _core.column_moments(X, None, thread_count(None))
        squares = np.append(variances + means**2, constant)
        if cost * squares.sum() <= _STIFFEST:
            return True
        spreads = np.append(variances[variances > 0], constant)
        return not is_dual and bool(squares.max() <= _WIDEST_RATIO * spreads.min(initial=np.inf))
