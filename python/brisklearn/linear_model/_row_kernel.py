"""Ridge regression on a wide sparse X, from the products of its rows with each other.

The products are not centred, and leave out the largest columns, which could drown the others.
Those and the intercept are fitted by QR, on rows that are whitened for all the rest.
"""

import numpy as np

from brisklearn._numeric.design import design_of
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array
from brisklearn.linear_model._least_squares import Problem

_COLUMNS_APART = 32
# Of a row's square to the part that no other row shares. Beyond it, under six digits are left.
_WORST_INFLATION = 1e10
# A row without weight keeps a trace of one, by which its error can be told.
_LEAST_ROOT = 1e-30


class RowKernel:
    """The fit at one penalty, which is of use only if ``is_sound``."""

    def __init__(self, problem: Problem, penalty: float) -> None:
        from scipy.linalg import qr
        from scipy.linalg.lapack import dpotrf, dtrtri

        X, (n_rows, n_columns) = problem.X, problem.X.shape
        require_memory(
            9 * n_rows**2,
            f"The products of {n_rows:,} rows with each other",
            "Give cv a number of folds, which needs none.",
        )
        self._problem, self._roots = problem, np.sqrt(problem.shares).clip(_LEAST_ROOT)
        sizes = (problem.variances + problem.centre**2) * (problem.variances > 0)
        largest = np.argpartition(-sizes, min(_COLUMNS_APART, n_columns - 1))[:_COLUMNS_APART]
        self._apart, self._is_among = largest[sizes[largest] > 0], (sizes > 0).astype(float)
        self._is_among[self._apart] = 0
        by_columns = X.T.tocsr(), np.zeros(n_rows), self._roots, self._is_among
        products = design_of(*by_columns, problem.threads).gram()
        products.flat[:: n_rows + 1] += penalty
        diagonal = products.diagonal().copy()
        root, failure = dpotrf(products.T, lower=True, overwrite_a=True)
        self.is_sound = not failure
        if failure:
            return
        # Row i is what whitening makes of a 1 in row i of the data.
        self._units = units = dtrtri(root, lower=True, overwrite_c=True)[0].T
        self.is_sound = (np.einsum("ij,ij->i", units, units) * diagonal).max() < _WORST_INFLATION

        columns = X[:, self._apart].toarray() - problem.centre[self._apart]
        priors = np.ones(len(self._apart))
        if problem.fit_intercept:
            columns, priors = np.column_stack([columns, np.ones(n_rows)]), np.append(priors, 0)
        self._basis, self._triangle = qr(
            np.vstack([np.diag(priors), self._whitened(columns)]), mode="economic"
        )
        white = self._whitened(problem.centred_y).T
        self._along, self._residuals = white @ self._basis[len(priors) :], self._unexplained(white)

    def _whitened(self, values: Array) -> Array:
        white: Array = self._units.T @ (values * self._roots[:, np.newaxis])
        return white

    def _unexplained(self, white: Array) -> Array:
        """What the columns apart leave of each row of ``white``, after their penalty's part."""
        n_apart = self._basis.shape[1]
        rest: Array = -(white @ self._basis[n_apart:]) @ self._basis.T
        rest[:, n_apart:] += white
        return rest

    def coefficients(self, targets: Array) -> Array:
        problem, n_apart = self._problem, self._basis.shape[1]
        duals = self._units @ self._residuals[targets, n_apart:].T * self._roots[:, np.newaxis]
        frame = np.zeros(len(self._is_among)), self._is_among, None, problem.threads
        coef = design_of(problem.X, *frame).combine_rows(duals)
        apart = np.linalg.solve(self._triangle, self._along[targets].T).T
        coef[:, self._apart] = apart[:, : len(self._apart)]
        return coef

    def errors(self, members: Array) -> Array:
        """For rows of row numbers, their errors when each such group is left out."""
        units = self._unexplained(self._units[members.ravel()])
        pulls = (units @ self._residuals.T).reshape(*members.shape, -1)
        units = units.reshape(*members.shape, -1)
        errors: Array = np.linalg.solve(units @ units.mT, pulls)
        errors /= self._roots[members][..., np.newaxis]
        return errors
