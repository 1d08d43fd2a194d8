"""``LinearRegression``, from the columns' products where those have enough digits."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.linear.centred import Centred, require_tall
from brisklearn._numeric.design import triangular_factor
from brisklearn._runtime.threads import single_threaded_blas
from brisklearn._runtime.types import Array

_FEWEST_CELLS = 50_000
# An eigenvalue above this share of the largest has half its digits, and one refinement restores
# the coefficients' other half.
_CLEAR_SHARE = 1e-8
# With so few columns the stable way costs little more than trying the fast one.
_MOST_COLUMNS_TO_FACTOR = 16

Solution = tuple[Array, int, Array]  # coefficients, rank, singular values


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    require(not self.positive, "positive=True")
    require(not sparse.issparse(X), "sparse input")
    require_tall(self, X, _FEWEST_CELLS)
    X, y = validate_data(self, X, y, y_numeric=True, multi_output=True)
    require(X.dtype != np.float16, "float16 input")
    if sample_weight is not None:
        sample_weight = _check_sample_weight(sample_weight, X, dtype=X.dtype)
    problem = Centred(X, y, sample_weight, self.fit_intercept)
    with single_threaded_blas():
        is_wide = X.shape[1] > _MOST_COLUMNS_TO_FACTOR
        found = _by_eigenvectors(problem, self.tol) if is_wide else None
        coef, self.rank_, singular = found or _by_triangle(problem, self.tol)
    self.singular_ = singular.astype(problem.rows.dtype)
    problem.store(self, coef[0] if y.ndim == 1 else coef, has_flat_y=y.ndim == 1)
    return self


def _by_eigenvectors(problem: Centred, tol: float) -> Solution | None:
    """None unless each direction is clearly kept or clearly dropped."""
    squares, vectors = np.linalg.eigh(problem.gram())
    squares, vectors = squares[::-1], vectors.T[::-1]
    rank = int(np.count_nonzero(squares > _CLEAR_SHARE * squares[0]))
    singular = np.sqrt(np.abs(squares))
    cut = tol * singular[0]
    # The second test spares a pass that is bound to fail.
    if singular[rank - 1] < 2 * cut or singular[rank:].max(initial=0) > cut / 2:
        return None
    if rank < len(squares):
        # Small eigenvalues are mostly rounding, so these directions are measured on the rows.
        along = problem.design.project(vectors[rank:])
        if problem.weights is not None:
            along *= np.sqrt(problem.weights[:, np.newaxis])
        singular[rank:] = np.sqrt(np.sort(np.abs(np.linalg.eigvalsh(along.T @ along))))[::-1]
    kept = vectors[:rank].copy()
    coef = problem.pull() @ kept.T / squares[:rank] @ kept
    coef += problem.pull(coef) @ kept.T / squares[:rank] @ kept
    return coef, rank, singular


def _by_triangle(problem: Centred, tol: float) -> Solution:
    """The triangular factor has the singular values of the rows, and the same solution."""
    n_columns = len(problem.x_mean)
    both = np.hstack([problem.rows, problem.targets])
    centre = np.append(problem.x_mean, np.zeros_like(problem.y_mean))
    triangle = triangular_factor(both, centre, np.ones(len(centre)), problem.weights)[:n_columns]
    coef, _, rank, singular = linalg.lstsq(*np.hsplit(triangle, [n_columns]), cond=tol)
    return coef.T, rank, singular
