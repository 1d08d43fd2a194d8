"""Fitting and applying support-vector machines, in LIBSVM's layout and with its signs.

Each pair of classes (0, 1), (0, 2), ... has a machine that is positive for its first class. A model
without classes counts as one pair, with all its support vectors in the first class.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Progress, Rows, Sparse

# From this share of entries on, the dense products are the faster.
_FULL_SHARE = 0.25
_ROWS_FOR_A_CENTRE = 31
# A kernel computed in float32 is symmetric to within this share of its largest value.
_ROUNDED_SYMMETRY = 1e-6


@stored_as("svm.Kernel")
@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    coef0: float
    degree: int


class Machine(NamedTuple):
    kernel: Kernel
    n_columns: int
    support: Array
    vectors: Rows
    counts: Array
    coefficients: Array
    intercepts: Array
    sigmoid_slopes: Array
    sigmoid_offsets: Array


class Solution(NamedTuple):
    machine: Machine
    steps: Array
    status: str  # "solved", "rounded" (float64 cannot resolve tol) or "out of steps"
    gap: float  # the largest breach of the optimality conditions, relative to the targets


class Overflow(ValueError):
    """The kernel's values are beyond float64."""


class Task:
    """What any fit needs. ``bounds`` holds the largest coefficient of each row, or 0 to drop it."""

    def __init__(
        self,
        X: Rows,
        kernel: Kernel,
        bounds: Array,
        *,
        tol: float,
        max_iter: int,
        cache_size: float,
        shrinking: bool,
        threads: int,
        progress: Progress = None,
    ) -> None:
        self._given, self.X = X, dense_if_fuller(X, _FULL_SHARE)
        self.kernel, self.bounds, self.tol, self.shrinking = kernel, bounds, tol, shrinking
        self.most_steps = max_iter if max_iter >= 0 else 2**62
        self.cache_bytes = cache_size * 2**20
        self.threads, self.progress = threads, progress
        # Coefficients that sum to zero make a linear machine, too, the same about any centre.
        self.centre = _centre(self.X, kernel.name in ("rbf", "linear"), bounds)

    def classify(self, labels: Array, n_classes: int, seed: int | None) -> Solution:
        return self._solution(_core.fit_svm_classes(self, labels, n_classes, seed))

    def regress(self, targets: Array, epsilon: float) -> Solution:
        return self._solution(_core.fit_svm_regression(self, targets, epsilon))

    def enclose(self, nu: float) -> Solution:
        self.centre = self.centre * (self.kernel.name == "rbf")
        return self._solution(_core.fit_svm_one_class(self, nu))

    def _solution(self, fields: tuple[Any, ...]) -> Solution:
        support, counts, coefficients, intercepts, slopes, offsets, steps, status, gap = fields
        if status == "overflow" or not np.isfinite(intercepts).all():
            raise Overflow(
                "The dual coefficients or intercepts are not finite: the kernel's values overflow. "
                "Scale the features with StandardScaler, or lower gamma, degree or C."
            )
        is_precomputed = self.kernel.name == "precomputed"
        vectors = np.empty((0, 0)) if is_precomputed else self._given[support]
        machine = Machine(
            self.kernel,
            self.X.shape[1],
            support.astype(np.int32),
            vectors.astype(np.float64, copy=False),
            counts.astype(np.int32),
            coefficients.reshape(len(counts) - 1, len(support)),
            intercepts,
            slopes,
            offsets,
        )
        if self.kernel.name == "linear" and self.centre.any():
            # With the very weights that will predict, so that their rounding cancels.
            intercepts -= (linear_weights(machine) * self.centre).sum(axis=1)
        return Solution(machine, np.minimum(steps, 2**31 - 1).astype(np.int32), status, gap)


def _centre(X: Rows, may_move: bool, weights: Array | None = None) -> Array:
    """A point amid dense rows, which a few far ones do not pull away."""
    if is_sparse(X):
        return np.empty(0)
    rows = np.arange(len(X)) if weights is None else np.flatnonzero(weights > 0)
    if not (may_move and len(rows)):
        return np.zeros(X.shape[1])
    sample = np.sort(X[rows[:: len(rows) // _ROWS_FOR_A_CENTRE + 1]], axis=0)
    return np.array(sample[len(sample) // 2], np.float64)


def _quickest_form(vectors: Rows) -> Rows:
    if is_sparse(vectors):
        _core.survey_sparse(vectors)  # SciPy would trust damaged indices.
    full: Rows = dense_if_fuller(vectors, _FULL_SHARE)
    return full


def linear_weights(machine: Machine) -> Rows:
    """Each pair's sum of support vectors."""
    from scipy.sparse import coo_array

    counts, vectors, (n_rows, n_support) = (
        machine.counts,
        machine.vectors,
        machine.coefficients.shape,
    )
    if (len(counts), counts.sum()) != (n_rows + 1, n_support) or not (
        counts.min() >= 0 and counts.max() <= n_support
    ):
        raise ValueError("The model is damaged: its arrays do not agree.")
    rows, columns = machine.coefficients.nonzero()
    own = np.repeat(np.arange(len(counts)), counts)[columns]
    low, high = np.minimum(rows, own), np.maximum(rows + 1, own)
    pairs = low * (2 * n_rows + 1 - low) // 2 + high - low - 1
    shape = n_rows * (n_rows + 1) // 2, n_support
    by_pair = coo_array((machine.coefficients[rows, columns], (pairs, columns)), shape).tocsr()
    full = _quickest_form(vectors)
    if is_sparse(full):
        return (by_pair @ full).sorted_indices()
    # Coefficients that sum to zero but for rounding must not multiply that by the rows' offset.
    is_balanced = np.abs(by_pair.sum(axis=1)).max() <= 1e-9 * np.abs(by_pair.data).sum()
    weights = by_pair @ (full - _centre(full, is_balanced))
    return type(by_pair)(weights) if is_sparse(vectors) else weights


def predictor(machine: Machine) -> _core.SvmPredictor:
    if machine.kernel.name == "linear":
        vectors = linear_weights(machine)
    else:
        vectors = _quickest_form(machine.vectors)
    return _core.SvmPredictor(machine, vectors, _centre(vectors, machine.kernel.name == "rbf"))


def with_all_cells(values: Array) -> Sparse:
    """A sparse array that stores its zeros too, as scikit-learn's ``dual_coef_`` does."""
    from scipy.sparse import csr_array

    n_rows, n_columns = values.shape
    columns = np.tile(np.arange(n_columns, dtype=np.int32), n_rows)
    starts = np.arange(n_rows + 1, dtype=np.int32) * n_columns
    return csr_array((values.ravel(), columns, starts), values.shape)


def is_symmetric(kernel: Array) -> bool:
    """Whether a square matrix is so, but for rounding."""
    margin = _ROUNDED_SYMMETRY * _core.largest_magnitude(kernel, 1)
    blocks = row_blocks(len(kernel), 1, cells=128)
    return all(
        np.abs(kernel[rows, columns] - kernel[columns, rows].T).max() <= margin
        for count, rows in enumerate(blocks, 1)
        for columns in blocks[:count]
    )
