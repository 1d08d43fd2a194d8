"""Ridge regression on sparse rows: scikit-learn's conjugate gradients, for all targets at once."""

from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.designs import parts_of, sparse_design
from brisklearn._numeric.plans import ConjugatePlan
from brisklearn._runtime.types import Array

# SciPy's limit, where none is given.
_STEPS_PER_UNKNOWN = 10


def conjugate_gradients(
    X: Any,
    y: Array,
    alpha: Array,
    *,
    max_iter: int | None,
    tol: float,
    verbose: int,
    X_offset: Array | None,
    X_scale: Array | None,
    sample_weight_sqrt: Array | None,
) -> Array:
    """X and y come multiplied by the weights' roots, and X still lacks its centring."""
    n_rows, n_columns = X.shape
    roots = np.ones(n_rows) if sample_weight_sqrt is None else sample_weight_sqrt
    offsets = np.zeros(n_columns) if X_offset is None else X_offset
    roots, offsets = roots.astype(np.float64), offsets.astype(np.float64)
    design = sparse_design(parts_of(X), n_columns)

    def back(factors: Array) -> Array:
        """The centred columns' products with each row of ``factors``."""
        products = design.combine_rows(factors.T)
        products -= np.outer(np.einsum("ij,j->i", factors, roots), offsets)
        return products

    targets = y.T.astype(np.float64, order="C")
    if n_columns > n_rows:
        columns = sparse_design(parts_of(X.T), n_rows)
        coef = back(_solve(columns, offsets, roots, targets, alpha, tol, None))
    else:
        coef = _solve(design, roots, offsets, back(targets), alpha, tol, max_iter)
    require(np.isfinite(coef).all(), "the coefficients overflow")
    return coef.astype(X.dtype, copy=False)


def _solve(
    design: _core.SparseDesign,
    shares: Array,
    offsets: Array,
    pulls: Array,
    alphas: Array,
    tol: float,
    most: int | None,
) -> Array:
    """With Z = design - shares offsets', each row v has Z'Z v + alpha v = that of ``pulls``."""
    ones, most = np.ones((1, len(offsets))), most or _STEPS_PER_UNKNOWN * len(offsets)
    enough = tol**2 * np.einsum("ij,ij->i", pulls, pulls)
    require(np.isfinite(enough).all(), "the coefficients overflow")
    for alpha in np.unique(alphas):
        some = alphas == alpha
        plan = ConjugatePlan(ones, 0 * ones, enough[np.newaxis, some], most, shares, offsets)
        pulls[some] = design.conjugate_gradients(pulls[some], alpha * ones, plan)[0]
    return pulls
