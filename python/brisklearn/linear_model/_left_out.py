"""Ridge regression's errors on rows or groups that are left out, without refitting.

A row's error is its residual over one minus its leverage; for a group the leverage is a matrix.
Both are taken as what least squares leaves plus what the penalty gives back, since the differences
would cancel at small penalties.
"""

from collections.abc import Iterator

import numpy as np

from brisklearn import _core
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import row_blocks
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array
from brisklearn.linear_model._factors import cholesky
from brisklearn.linear_model._least_squares import WORST_CONDITION, Problem
from brisklearn.linear_model._row_kernel import RowKernel

# Up to this many rows or columns, or from so many penalties on, one path for all is the fastest.
_SMALL_SIDE, _MANY_PENALTIES = 250, 30
# The rows' products take a third of the memory of the columns', for a side of the same length.
_MOST_ROWS_PER_COLUMN = 1.5
# An eigendecomposition takes as long as so many inverses by Cholesky's method.
_INVERSES_PER_SPECTRUM = 6
# Up to this condition number, products of rows or of columns serve as well as the rows themselves.
_MILD_CONDITION = WORST_CONDITION**0.5
# The inverse of the rows' products gives the errors of rows whose weights are within this factor.
_EVEN_WEIGHTS = 100
# In deviations. Beyond this, a centre has lost more than five digits.
_FARTHEST_OFFSET = 1e5


def left_out_errors(problem: Problem, penalties: Array, groups: Array | None) -> Array:
    """Each row's error under the fit to all other rows or groups: (rows, targets, penalties)."""
    n_rows = len(problem.y)
    if problem.n_counted < 2:
        raise ValueError("Leaving one row out needs two rows with weight, but n_samples=1.")
    if groups is not None and np.ptp(groups[problem.shares > 0]) == 0:
        raise ValueError("Leaving one group out needs two groups with weight, but there is one.")
    require_memory(
        16 * problem.y.size * len(penalties),
        f"The errors of {n_rows:,} rows at {len(penalties):,} alphas",
        "Try fewer alphas, or give cv.",
    )
    problem = _without_far_offsets(problem)
    suits_path = min(problem.X.shape) <= _SMALL_SIDE or len(penalties) >= _MANY_PENALTIES
    if is_sparse(problem.X) and not (suits_path and problem.affords_factor):
        errors = np.empty((*problem.y.shape, len(penalties)))
        by_penalty = zip(penalties.tolist(), np.split(errors, len(penalties), axis=2), strict=True)
        if all(_write_at(penalty, problem, groups, out) for penalty, out in by_penalty):
            return errors
        if not problem.affords_factor:
            raise ValueError(
                "An alpha is too small to leave out single rows or groups of this sparse X "
                "accurately. Use larger alphas, or give cv a number of folds."
            )
    if problem.is_wide and groups is None and (found := _by_rows(problem, penalties)) is not None:
        return found
    return _Path(problem, *_principal_factor(problem), penalties).errors(groups)


def _without_far_offsets(problem: Problem) -> Problem:
    """A copy if need be: a centre's rounding would hide how near to 1 a row's leverage is."""
    is_far = np.abs(problem.centre) * problem.scale > _FARTHEST_OFFSET
    if not (problem.fit_intercept and is_far.any()):
        return problem
    X, offset = problem.X, (problem.centre * is_far).astype(problem.X.dtype)
    # So far from zero, a sparse column has an entry in all rows but those of next to no weight.
    if is_sparse(X):
        from scipy.sparse import csr_array

        X = X - csr_array(np.ones((X.shape[0], 1), X.dtype)) @ csr_array(offset[np.newaxis])
        X.sort_indices()
    else:
        X = X - offset
    return Problem(X, problem.centred_y, problem.shares, True, problem.threads)


def _by_rows(problem: Problem, penalties: Array) -> Array | None:
    """A row's error is its dual variable over its diagonal entry in the inverse of the products.

    None unless those are well conditioned, and the weights are even.
    """
    from scipy.linalg import eigh
    from scipy.linalg.lapack import dtrtri

    shares, products = problem.shares, problem.row_products
    if shares.max() > _EVEN_WEIGHTS * shares.min():
        return None
    roots, (y, units) = np.sqrt(shares)[:, np.newaxis], problem.unit_targets()
    # The last column gives the intercept's part of the inverse.
    given = np.hstack([y, problem.fit_intercept * roots])
    solved = []
    if len(penalties) <= _INVERSES_PER_SPECTRUM:
        for penalty in penalties.tolist():
            root, condition = cholesky(products, penalty)
            # The estimate is of a norm that may be several times as large.
            if condition > 10 * _MILD_CONDITION:
                return None
            inverse = dtrtri(root.T, lower=True, overwrite_c=True)[0]
            solved.append((inverse.T @ (inverse @ given), np.einsum("ij,ij->j", inverse, inverse)))
    else:
        variances, vectors = eigh(products, driver="evd")
        if not (variances[0] + penalties.min()) * _MILD_CONDITION > variances[-1] + penalties.min():
            return None
        turned, squares = vectors.T @ given, vectors**2
        for factors in 1 / np.add.outer(penalties, variances):
            solved.append((vectors @ (turned * factors[:, np.newaxis]), squares @ factors))
    duals, diagonals = (np.stack(each, axis=-1) for each in zip(*solved, strict=True))
    divisors = roots * (diagonals - roots * duals[:, -1])
    errors: Array = duals[:, :-1] / divisors[:, np.newaxis] * units[:, np.newaxis]
    return errors


def _write_at(penalty: float, problem: Problem, groups: Array | None, errors: Array) -> bool:
    """The errors at one penalty, from a factorisation of its own; False if that is unsound."""
    n_rows, n_columns = problem.X.shape
    if not problem.variances.any():
        errors[:] = _Path(problem, np.zeros((n_columns, 1)), np.zeros(1), None).errors(groups)
        return True
    if n_rows > _MOST_ROWS_PER_COLUMN * n_columns:
        if (inverse := problem.by_cholesky(penalty)) is not None:
            factor = inverse.factor
            errors[:] = _Path(problem, factor, np.zeros(factor.shape[1]), None).errors(groups)
        return inverse is not None
    kernel = RowKernel(problem, penalty)
    if kernel.is_sound:
        for members in _groups_of_equal_size(
            np.arange(n_rows) if groups is None else groups, n_rows
        ):
            errors[members, :, 0] = kernel.errors(members)
    return kernel.is_sound


def _groups_of_equal_size(groups: Array, width: int, fewest_rows: int = 1) -> Iterator[Array]:
    """Tables of row numbers, with a row for each group."""
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, sizes))
    for run in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        members = run.reshape(-1, size := sizes[run[0]])
        blocks = row_blocks(len(members), size * width, max(fewest_rows // size, 1))
        yield from (members[block] for block in blocks)


class _Path:
    """The fits at all penalties, on whitened principal axes.

    Without ``penalties``, it is the one fit whose penalty has gone into ``factor``.
    """

    def __init__(
        self, problem: Problem, factor: Array, inverse_variances: Array, penalties: Array | None
    ) -> None:
        self._problem = problem
        self._given_back, self._least_slack = np.zeros((factor.shape[1], 1)), -np.inf
        if penalties is not None:
            with np.errstate(over="ignore"):
                ratios = np.outer(inverse_variances, penalties).clip(1e-200, 1e200)
            self._given_back = ratios / (1 + ratios)
            self._least_slack = max(1e-9, 10 * _leverage_error(problem, factor))
        self._solution = problem.covariances_with_y @ factor
        lost = self._solution[:, np.newaxis] * self._given_back.T
        self._lost = lost.reshape(-1, factor.shape[1])
        self._directions = np.ascontiguousarray(factor.T)

    def errors(self, groups: Array | None) -> Array:
        shape = *self._problem.y.shape, self._given_back.shape[1]
        if groups is None and not is_sparse(self._problem.X):
            return self._of_dense_rows().reshape(shape)
        errors = np.empty(shape)
        width = len(self._directions) + len(self._lost)
        # A pass over sparse rows begins by transposing the directions, which many rows must repay.
        fewest = len(self._directions) if is_sparse(self._problem.X) else 1
        if groups is None:
            for rows in row_blocks(len(errors), width, max(fewest, 1024)):
                errors[rows] = self._of_rows(rows)
        else:
            for members in _groups_of_equal_size(groups, width, fewest):
                errors[members] = self._of_groups(members)
        return errors

    def _of_dense_rows(self) -> Array:
        """``_of_rows`` for all of them, in one native pass."""
        problem = self._problem
        frame = problem.centre, np.ones(len(problem.centre)), problem.shares
        return _core.Design(problem.X, *frame, False, problem.threads).left_out_errors(
            self._directions,
            np.vstack([self._solution, self._lost]),
            np.vstack([np.ones(len(self._directions)), self._given_back.T]),
            problem.centred_y,
            problem.fit_intercept,
            self._least_slack,
        )

    def _fitted(self, rows: Array | slice) -> tuple[Array, Array, Array]:
        """Whitened rows, the residuals of least squares, and what each penalty adds to them."""
        white = self._problem.along(self._directions, rows)
        residuals = self._problem.centred_y[rows] - white @ self._solution.T
        return white, residuals, (white @ self._lost.T).reshape(*residuals.shape, -1)

    def _of_rows(self, rows: slice) -> Array:
        white, residuals, numerators = self._fitted(rows)
        shares, squares = self._problem.shares[rows, np.newaxis], white**2
        slack = 1 - shares * (self._problem.fit_intercept + squares.sum(axis=1, keepdims=True))
        # Least squares passes through a row that has a direction to itself.
        is_free = slack > self._least_slack
        numerators += (residuals * is_free)[:, :, np.newaxis]
        divisors = slack * is_free + shares * (squares @ self._given_back)
        errors: Array = numerators / divisors[:, np.newaxis]
        return errors

    def _of_groups(self, members: Array) -> Array:
        """As ``_of_rows``, along each group's singular vectors, which are no more than the axes."""
        white, residuals, added = (
            each.reshape(*members.shape, *each.shape[1:]) for each in self._fitted(members.ravel())
        )
        # The intercept is one more axis, without a penalty.
        white = np.dstack([white, np.full(members.shape, float(self._problem.fit_intercept))])
        given_back = np.pad(self._given_back, ((0, 1), (0, 0)))
        roots = np.sqrt(self._problem.shares[members])[:, :, np.newaxis]
        left, sizes, right = np.linalg.svd(roots * white, full_matrices=False)
        onto, axes = (roots * left).mT, sizes[:, :, np.newaxis] * right
        slack = 1 - sizes[:, :, np.newaxis] ** 2
        is_free = slack > self._least_slack
        errors = added + residuals[..., np.newaxis]
        for index, shrinkage in enumerate(given_back.T):
            divisors = (axes * shrinkage) @ axes.mT + slack * is_free * np.eye(sizes.shape[1])
            numerators = onto @ added[..., index] + onto @ residuals * is_free
            pulls = axes.mT @ np.linalg.solve(divisors, numerators)
            errors[..., index] += white @ ((1 - shrinkage[:, np.newaxis]) * pulls)
        return errors


def _leverage_error(problem: Problem, factor: Array) -> float:
    """How far the whitened rows' covariance is from a projection, seen on a few random vectors."""
    if not problem.is_wide and problem.inverse().condition < _MILD_CONDITION:
        return float(EPSILON * _MILD_CONDITION)

    def covariance_times(vectors: Array) -> Array:
        return problem.covariances_with(problem.along(vectors @ factor.T)) @ factor

    once = covariance_times(np.random.default_rng(0).normal(size=(4, factor.shape[1])))
    return float(np.linalg.norm(covariance_times(once) - once, axis=1).max())


def _principal_factor(problem: Problem) -> tuple[Array, Array]:
    """Principal axes as columns, each over its deviation, and their inverse variances."""
    from scipy.linalg import eigh

    if problem.is_wide:
        variances, vectors = eigh(problem.row_products, driver="evd")
        if variances[0] * _MILD_CONDITION > variances[-1]:
            # The null vector of the centring meets no row, and so gives a column of zeros.
            return problem.combined_rows(vectors / variances).T, 1 / variances
    if problem.inverse().factor.size == 0:
        return np.zeros((len(problem.scale), 1)), np.zeros(1)
    return problem.principal_axes
