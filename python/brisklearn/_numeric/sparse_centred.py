"""The spectrum of a sparse table, whose centred form is never stored.

Centring after a product cancels digits only in a column whose mean is large beside its deviation.
Such a column is mostly filled, so it is centred beforehand at little cost. BLAS is to be held to
one thread.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np

from brisklearn import _core
from brisklearn._input.sparse import with_values
from brisklearn._numeric.centred import varying_part
from brisklearn._numeric.design import design_of, require_square, row_blocks
from brisklearn._numeric.lanczos import block_lanczos, completed, count_without_gaps
from brisklearn._numeric.moments import centres_and_variances
from brisklearn._numeric.rounding import EPSILON
from brisklearn._numeric.spectrum import (
    TRUSTED_SHARE,
    Spectrum,
    has_cancelled,
    leading_eigenpairs,
    spectrum_by_svd,
    spectrum_of_covariance,
)
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array, Sparse

# In deviations. Centring products about such a mean costs them a digit.
_FARTHEST_MEAN = 4
# A narrow block converges with the fewest vectors, but one vector would not notice copies.
_NARROWEST_BLOCK = 2
# The basis holds twice the wanted axes, and so many blocks.
_SPARE_BLOCKS = 20
# Iteration ends at this residual, as a share of the variance, and trusts variances down to this
# share of the largest.
_TOLERANCE, _SURE_SHARE = 1e-11, 1e-6
# For a share of the variance, it begins with so many components.
_FIRST_GUESS = 8
# It may go on for so many steps where the alternative is a dense copy.
_MOST_STEPS = 10_000
# In cycles: a pair of entries; eigenvectors, by the cube of the side; Python's part of a step.
_PAIR_COST, _EIGH_COST, _STEP_COST = 2, 0.4, 4e5


def require_components(count: float, n_columns: int) -> None:
    require_memory(
        3 * 8.0 * count * n_columns,
        f"Finding {count:,.0f} components of {n_columns:,} features, which are dense,",
        "Ask for fewer with n_components.",
    )


def direct_cycles(X: Sparse) -> float:
    """For all products of the columns or the rows, whichever are fewer, and their eigenvectors."""
    lengths = np.diff(X.indptr) if X.shape[0] >= X.shape[1] else np.bincount(X.indices)
    pairs = np.square(lengths, dtype=np.float64).sum()
    return float(_PAIR_COST * pairs + _EIGH_COST * float(min(X.shape)) ** 3)


class SparseCentred:
    """The routes work on the columns that vary, in a unit near the largest deviation.

    Unless ``is_centred``, the mean is taken to be 0, and variances are means of squares.
    """

    def __init__(self, X: Sparse, threads: int, is_centred: bool = True) -> None:
        from scipy.sparse import csr_array, hstack

        self.X, self.threads, self._n_rows = X, threads, X.shape[0]
        self._is_centred, self._divisor = is_centred, self._n_rows - is_centred
        self.mean, self.variances = centres_and_variances(X, None, threads, is_centred)
        is_filled = np.abs(self.mean) > _FARTHEST_MEAN * np.sqrt(self.variances)
        self._columns = np.flatnonzero(~is_filled & (self.variances > 0))
        table = X if len(self._columns) == X.shape[1] else X[:, self._columns]
        if len(filled := np.flatnonzero(is_filled)):
            values, mean, variances = varying_part(X[:, filled].toarray(), threads)
            self.mean[filled], self.variances[filled], varies = mean, variances, variances > 0
            table = hstack([table, csr_array((values - mean)[:, varies])], format="csr")
            self._columns = np.append(self._columns, filled[varies])
        self._unit = float(np.ldexp(1.0, np.frexp(np.sqrt(self.variances.max()))[1]))
        self._table = with_values(table, table.data.astype(np.float64) / self._unit)
        self._variances = self.variances[self._columns] / self._unit**2
        self._is_wide, self._side = table.shape[1] > self._n_rows, min(table.shape)

    def decompose(self, wanted: float, is_whitened: bool, squares_nothing: bool) -> Spectrum:
        """A number of components, or a share below 1."""
        n_columns = self.X.shape[1]
        if self._side == 0:
            require_components(count := int(wanted) or min(self.X.shape), n_columns)
            return Spectrum(np.zeros(count), np.eye(count, n_columns))
        within = min(wanted, self._side)
        if squares_nothing:
            found = self._by_svd(within)
        else:
            found = self._by_iteration(within) or self._by_products(within, is_whitened)
        axes = np.zeros((len(found.axes), n_columns))
        # In blocks, since the axes may lie by columns.
        for block in row_blocks(len(self._columns), len(axes)):
            axes[:, self._columns[block]] = found.axes[:, block]
        return completed(Spectrum(found.variances * self._unit**2, axes), int(wanted))

    @cached_property
    def _transposed(self) -> Sparse:
        return self._table.T.tocsr()

    @property
    def _lines(self) -> Sparse:
        """The table or its transpose, whichever is tall."""
        return self._transposed if self._is_wide else self._table

    @cached_property
    def _sums(self) -> Array:
        return np.asarray(self._table.sum(axis=0) * self._is_centred)

    @cached_property
    def _gram(self) -> _core.ImplicitGram:
        return _core.ImplicitGram(self._lines)

    def _project(self, directions: Array) -> Array:
        """Each direction's positions, as a row."""
        return self._centred(_core.linear_scores(self._table, directions, self.threads).T.copy())

    def _centred(self, vectors: Array) -> Array:
        """Each holds a value for every row of the table."""
        return vectors - vectors.mean(axis=1, keepdims=True) if self._is_centred else vectors

    def _combine_rows(self, factors: Array) -> Array:
        return _core.linear_scores(self._transposed, self._centred(factors), self.threads).T

    def _axes_from(self, of_rows: Spectrum) -> Spectrum:
        """From the eigenpairs of the rows' products."""
        require_components(len(of_rows.axes), self.X.shape[1])
        lengths = np.sqrt(of_rows.variances * self._divisor)
        return of_rows._replace(axes=self._combine_rows(of_rows.axes / lengths[:, np.newaxis]))

    def _products(self) -> Array:
        """Of the centred columns or rows, whichever are fewer, over the degrees of freedom."""
        require_memory(
            32.0 * self._side**2,
            f"Finding so many components of a table of shape {self.X.shape}",
            "Ask for fewer with n_components.",
        )
        origin, unit = np.zeros(self._side), np.ones(self._side)
        products = design_of(self._lines, origin, unit, None, self.threads).gram()
        if self._is_centred and self._is_wide:
            products -= products.mean(axis=0)
            products -= products.mean(axis=1, keepdims=True)
        elif self._is_centred:
            products -= np.outer(self._sums, self._sums / self._n_rows)
        products /= self._divisor
        return products

    def _by_products(self, wanted: float, is_whitened: bool) -> Spectrum:
        if not self._is_wide:
            found = spectrum_of_covariance(self._products(), wanted)
            is_blurred = is_whitened and has_cancelled(found, self._variances)
            return self._by_svd(wanted) if is_blurred else found
        # Centred rows sum to zero, so the last of all directions has no variance.
        found = leading_eigenpairs(self._products(), min(wanted, self._divisor))
        if found.variances[-1] > TRUSTED_SHARE * found.variances[0]:
            return self._axes_from(found)
        return self._by_svd(len(found.variances))

    def _by_svd(self, wanted: float) -> Spectrum:
        table, (n_rows, n_columns) = self._table, self._table.shape
        if n_rows > n_columns:
            require_square(n_columns, "columns")
            return spectrum_by_svd(table, self._sums / n_rows, wanted, self._is_centred)
        # Iteration is as accurate, and needs no dense copy.
        if found := self._by_iteration(wanted, is_timed=False):
            return found
        require_memory(
            3 * 8.0 * n_rows * n_columns,
            "The dense copy of X that so many components need",
            "Ask for fewer with n_components.",
        )
        return spectrum_by_svd(table.toarray(), self._sums / n_rows, wanted, self._is_centred)

    @property
    def _noise(self) -> float:
        """The share of the largest variance below which an SVD finds only rounding."""
        return float(max(self._table.shape) * (4 * EPSILON) ** 2)

    def _by_iteration(self, wanted: float, is_timed: bool = True) -> Spectrum | None:
        """None if it has failed, or ``is_timed`` and products would be quicker."""
        if wanted >= 1:
            return self._in_rounds(int(wanted), is_timed)
        total = self._variances.sum() * self._n_rows / self._divisor
        count = _FIRST_GUESS
        while found := self._in_rounds(count, is_timed):
            missing = wanted * total - found.variances.sum()
            if missing < 0 or len(found.variances) < count:
                count = int(np.searchsorted(found.variances.cumsum(), wanted * total, "right")) + 1
                return Spectrum(found.variances[:count], found.axes[:count])
            # No later component has more variance than the last.
            fewest = min(count + int(missing / found.variances[-1]) + 1, self._side)
            require_components(fewest, self.X.shape[1])
            count = 2 * fewest
        return None

    def _in_rounds(self, count: int, is_timed: bool) -> Spectrum | None:
        """Each round keeps the axes that it is sure of, and the next works at right angles to them.

        That finds variances which are tiny beside the largest, and all copies of a repeated one.
        Axes without variance are left out.
        """
        found = Spectrum(np.empty(0), np.empty((0, len(self._columns))))
        random, width = np.random.default_rng(0), _NARROWEST_BLOCK
        while (n_left := count - len(found.axes)) > 0:
            capacity = 2 * n_left + _SPARE_BLOCKS * width
            steps = self._affordable_steps(width, capacity) if is_timed else _MOST_STEPS
            if count + capacity + width > self._side or steps * width < 2 * capacity:
                return None
            start = random.standard_normal((width, self._side))
            multiply = partial(self._times_rest, found.axes) if len(found.axes) else self._times
            new, has_converged = block_lanczos(
                multiply, start, n_left, _allowance, steps, capacity, self.threads
            )
            if not has_converged:
                return None
            noise = self._noise * found.variances.max(initial=0)
            n_sure = int((new.variances > max(_SURE_SHARE * new.variances[0], noise)).sum())
            if n_sure == 0:
                # Only a covariance resolves columns whose units differ as much as this.
                is_graded = self._variances.min() < noise / _SURE_SHARE
                return None if is_graded and is_timed and not self._is_wide else found
            if (n_whole := count_without_gaps(new.variances, width)) < n_sure:
                n_sure, width = n_whole, 2 * width
            new = Spectrum(new.variances[:n_sure], new.axes[:n_sure])
            found = _joined(found, self._axes_from(new) if self._is_wide else new)
        return found

    def _affordable_steps(self, width: int, capacity: int) -> int:
        """How many take as long as ``_by_products``."""
        direct = direct_cycles(self._lines)
        per_vector = 2 * self._table.nnz + 10 * sum(self._table.shape) + self._side * capacity
        return int(min(direct / (_STEP_COST + width * per_vector), _MOST_STEPS))

    def _times(self, block: Array) -> Array:
        """The block times ``_products``."""
        if self._is_wide:
            image = self._centred(self._gram.multiply(self._centred(block), self.threads))
        else:
            image = self._gram.multiply(block, self.threads)
            image -= np.outer(block @ self._sums / self._n_rows, self._sums)
        image /= self._divisor
        return image

    def _times_rest(self, known: Array, block: Array) -> Array:
        """The same as if the table had no variance along the ``known`` axes."""
        if self._is_wide:
            image = self._project(_without(known, self._combine_rows(block)))
        else:
            image = _without(known, self._combine_rows(self._project(_without(known, block))))
        return np.ascontiguousarray(image / self._divisor)


def _allowance(variances: Array) -> Array:
    return np.where(variances > _SURE_SHARE * variances[0], _TOLERANCE * variances, np.inf)


def _without(axes: Array, rows: Array) -> Array:
    # Twice, since what rounding leaves along an axis of large variance is magnified later.
    for _ in range(2):
        rows = rows - (rows @ axes.T) @ axes
    return rows


def _joined(found: Spectrum, new: Spectrum) -> Spectrum:
    if len(found.axes) == 0:
        return new
    axes = _without(found.axes, new.axes)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    variances = np.append(found.variances, new.variances)
    order = np.argsort(-variances, kind="stable")
    return Spectrum(variances[order], np.vstack([found.axes, axes])[order])
