"""TruncatedSVD: scikit-learn's randomised result for the same draws, or ARPACK's limit."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_random_state
from sklearn.utils._arpack import _init_arpack_v0
from sklearn.utils.validation import validate_data

from brisklearn import _core
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.pca.randomized import BLURRED
from brisklearn._input.numbers import check_matrix
from brisklearn._numeric.design import project, row_blocks
from brisklearn._numeric.singular import exactly, in_usual_units
from brisklearn._numeric.spectrum import Spectrum
from brisklearn._numeric.subspace import LEAST_SHARE, TallForm, by_subspace
from brisklearn._runtime.threads import single_threaded_blas, thread_count
from brisklearn._runtime.types import Array, Rows

_FEWEST_VALUES, _LONGEST_EXACT_SIDE = 20_000, 300
# A pass for fewer vectors is no faster, since it waits for memory.
_NARROWEST_BLOCK = 24
# Without normalising, scikit-learn's steps lose the lesser directions beyond these powers.
_MOST_BARE_STEPS = 2


def fit_transform(self: Any, X: Any, y: Any = None) -> Array:
    is_exact, count = self.algorithm == "arpack", int(self.n_components)
    require(not is_exact or self.tol == 0, "tol asks for an approximation")
    is_bare = self.power_iteration_normalizer == "none" and self.n_iter > _MOST_BARE_STEPS
    require(is_exact or not is_bare, "power_iteration_normalizer='none'")
    shape = getattr(X, "shape", ())
    require_gain(len(shape) == 2 and _gains(self, X))
    X = validate_data(self, X, accept_sparse=["csr", "csc"], ensure_min_features=2)
    require(X.dtype in (np.float32, np.float64) or X.dtype.kind in "iu", "X is of an unusual type")
    # Sorting the entries would take as long as the passes for a few components.
    is_ready = issparse(X) and X.format == "csr" and X.dtype.kind == "f" and not is_exact
    rows, threads = X if is_ready else check_matrix(X, sparse=True), thread_count(None)
    require(count < min(rows.shape), "as many components as rows or columns")
    total = _core.column_moments(rows, None, threads)[1].sum()
    require(
        total > 0 and in_usual_units(rows, threads)[1] == 1, "X is constant, or of extreme size"
    )
    squares, axes = _decompose(self, TallForm(rows, threads), count)
    for block in row_blocks(*axes.shape):
        part = axes[block]
        part *= np.sign(np.take_along_axis(part, np.abs(part).argmax(axis=1, keepdims=True), 1))
    positions = _positions(rows, axes, threads)
    variances = _core.column_moments(positions, None, threads)[1]
    self.components_ = axes.astype(rows.dtype, copy=False)
    self.explained_variance_ = variances.astype(rows.dtype)
    self.explained_variance_ratio_ = (variances / total).astype(rows.dtype)
    self.singular_values_ = np.sqrt(squares).astype(rows.dtype)
    return positions


def _gains(model: Any, X: Any) -> bool:
    if issparse(X):
        return bool(X.nnz + max(X.shape) >= _FEWEST_VALUES)
    # Passes over a dense table are no faster than BLAS's, so the gain lies in forming G once.
    return math.prod(X.shape) >= _FEWEST_VALUES and min(X.shape) <= _longest_formed_side(model, X)


def _longest_formed_side(model: Any, X: Any) -> int:
    if model.algorithm == "arpack":
        return _LONGEST_EXACT_SIDE
    width = max(model.n_components + model.n_oversamples, _NARROWEST_BLOCK)
    # BLAS is twice as fast in float32, and G is always formed in float64.
    return int((1.5 if getattr(X, "dtype", None) == np.float32 else 3) * (model.n_iter + 1) * width)


def _decompose(model: Any, table: TallForm, count: int) -> Spectrum:
    draws, width = check_random_state(model.random_state), count + model.n_oversamples
    before = draws.get_state(legacy=False)
    try:
        with single_threaded_blas():
            if model.algorithm == "arpack":
                _init_arpack_v0(table.side, draws)  # The later draws must stay as they were.
                found: Spectrum | None = exactly(table, count)
            else:
                if not issparse(table.X) and table.side <= _longest_formed_side(model, table.X):
                    table.keep_gram()
                is_single = table.X.dtype == np.float32 and table.suits_single(width)
                start = draws.normal(size=(table.side, width)).astype("f" if is_single else "d")
                found = by_subspace(table, count, start, model.n_iter, is_shifted=False)
        require(found and found.variances[-1] > LEAST_SHARE * found.variances[0], BLURRED)
    except Exception:
        draws.set_state(before)
        raise
    assert found is not None
    return found


def _positions(rows: Rows, axes: Array, threads: int) -> Array:
    if issparse(rows):
        return _core.sparse_positions(rows, axes, rows.dtype == np.float32, threads)
    return project(rows, np.zeros(rows.shape[1]), axes, threads, single=True)


def transform(self: Any, X: Any) -> Array:
    require(issparse(X) and X.format == "csr", "no faster unless X is a CSR matrix")
    axes = getattr(self, "components_", None)
    is_plain = type(axes) is np.ndarray and axes.dtype in (np.float32, np.float64)
    require(is_plain and axes is not None and axes.shape[1:] == X.shape[1:], "unusual components_")
    assert axes is not None
    require(X.dtype in (np.float32, np.float64), "X does not hold floats")
    # SciPy's product is as fast where laying out the components takes most of the time.
    require_gain(X.nnz > 10 * X.shape[1] or (axes.dtype == np.float64 and 10 * X.nnz < X.shape[1]))
    rows = validate_data(self, X, accept_sparse="csr", reset=False)
    is_single = rows.dtype == axes.dtype == np.float32
    return _core.sparse_positions(rows, axes, is_single, thread_count(None))
