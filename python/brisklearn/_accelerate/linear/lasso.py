"""``Lasso`` and ``ElasticNet``: scikit-learn's own coordinate descent, on the columns' products.

It takes the same steps there, and a sweep no longer depends on the number of rows. A wide table is
swept as it is.
"""

import numbers
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import ElasticNet, enet_path
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.linear.centred import Centred, require_tall
from brisklearn._accelerate.linear.lasso_wide import is_wide, require_plain_sweeps, skipping_path
from brisklearn._accelerate.linear.pilot import will_take_long
from brisklearn._runtime.types import Array

# With fewer values, guessing how long a descent takes would add much to a short one.
_FEWEST_CELLS = 200_000
_SWEEPS_OF_A_LONG_DESCENT = 50
# A duality gap from the products is lost in rounding not far below this.
_LEAST_TOL = 1e-12
# In visits to one sparse value: the cost of preparing one, of the product of two, and of reading a
# product in a sweep.
_PREPARING_COST, _PRODUCT_COST, _READING_COST = 8, 0.3, 0.1
_SETTINGS = "l1_ratio", "max_iter", "tol", "random_state", "selection", "positive"


def require_descent(model: Any, X: Any, sweeps: int) -> None:
    """``sweeps`` is about how many will follow on one matrix of products."""
    require(isinstance(model.precompute, (bool, str)), "precompute is a matrix")
    require(model.tol >= _LEAST_TOL, f"tol is below {_LEAST_TOL}")
    require_tall(model, X)
    if sparse.issparse(X):
        cost = X.nnz * (_PREPARING_COST + _PRODUCT_COST * X.nnz / X.shape[0])
        cost += sweeps * _READING_COST * X.shape[1] ** 2
        require_gain(cost <= sweeps * X.nnz, "X is very sparse, or has long sparse rows")


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Any:
    require(check_input, "check_input=False")
    require(self.alpha > 0, "alpha=0")
    if is_wide(X):
        return _fit_wide(self, X, y, sample_weight)
    require_descent(self, X, _SWEEPS_OF_A_LONG_DESCENT)
    require_gain(X.shape[0] * X.shape[1] >= _FEWEST_CELLS)
    require_gain(sparse.issparse(X) or not self.precompute, "precompute=True is as fast")
    require_gain(will_take_long(X, y, self.alpha * self.l1_ratio), "few sweeps are expected")
    rules = {"accept_sparse": ["csc", "csr"], "accept_large_sparse": False, "y_numeric": True}
    X, y = validate_data(self, X, y, dtype=[np.float64, np.float32], multi_output=True, **rules)
    weights = None
    if sample_weight is not None and not isinstance(sample_weight, numbers.Number):
        weights = _check_sample_weight(sample_weight, X, dtype=X.dtype)
    descent = Descent(X, y, weights, self.fit_intercept)
    coef = np.zeros(descent.pulls.shape)
    if self.warm_start and hasattr(self, "coef_"):
        require(np.atleast_2d(self.coef_).shape == coef.shape, "coef_ does not match the data")
        coef[:] = self.coef_
    paths = [descent.path(k, coef[k], [self.alpha], vars(self)) for k in range(len(coef))]
    coef, gaps, counts = (np.array(each)[..., 0] for each in zip(*paths, strict=True))
    gaps, sweeps = gaps.astype(X.dtype), counts.tolist()
    is_single = len(coef) == 1
    self.n_iter_, self.dual_gap_ = (sweeps[0], gaps[0]) if is_single else (sweeps, gaps)
    descent.store(self, coef[0] if is_single else coef, has_flat_y=y.ndim == 1)
    require(np.isfinite(self.coef_).all() and np.isfinite(self.intercept_).all(), "overflow")
    return self


def _fit_wide(self: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    require_plain_sweeps(self)
    require_gain(X.shape[0] * X.shape[1] >= _FEWEST_CELLS)
    # The body finds its engine on the model.
    self.path = skipping_path
    try:
        return original(ElasticNet.fit)(self, X, y, sample_weight)
    finally:
        del self.path


class Descent(Centred):
    def __init__(self, X: Any, y: Array, weights: Array | None, has_intercept: bool) -> None:
        if weights is not None:
            require(weights.sum() > 0, "weights that add up to zero")
            weights = weights / weights.mean(dtype=np.float64)
        super().__init__(X, y, weights, has_intercept)
        self._gram, self.pulls = self.gram(), self.pull()
        # Given those, the descent takes nothing from X but its shape, and from y but its length.
        lengths = np.sqrt(np.average(self.targets**2, axis=0, weights=self.weights) * len(y))
        self._lengths = lengths[:, np.newaxis]

    def path(self, target: int, start: Array, alphas: Any, settings: dict[str, Any]) -> Any:
        """The coefficients, duality gaps and numbers of sweeps, with alphas on the last axis."""
        return original(enet_path)(
            np.broadcast_to(0.0, self.rows.shape),
            self._lengths[target],
            alphas=alphas,
            precompute=self._gram,
            Xy=self.pulls[target],
            coef_init=start,
            check_input=False,
            return_n_iter=True,
            verbose=settings.get("verbose", False),
            **{name: settings[name] for name in _SETTINGS},
        )[1:]
