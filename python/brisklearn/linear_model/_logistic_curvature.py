"""The logistic loss's second derivatives, as a matrix or only as products with one.

Parameters have a row for each score: coefficients in the units of X, then the intercept. With two
classes the first has no row. Values for rows of X have a row for each class.
"""

from itertools import combinations
from typing import Any

import numpy as np

from brisklearn._numeric.design import design_of, inverse_or_zero
from brisklearn._numeric.links import complements, log_changes
from brisklearn._numeric.moments import centres_and_variances
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array

_MOST_PRODUCTS = 100


class CentredRows:
    """Products with X less a centre, beside a column of ones."""

    def __init__(self, X: Any, centre: Array, threads: int) -> None:
        self.X, self.centre, self.threads = X, centre, threads
        self.design = design_of(X, centre, np.ones(len(centre)), None, threads)

    def scores(self, parameters: Array) -> Array:
        coef, intercept = parameters[:, :-1], parameters[:, -1]
        scores = np.zeros((max(len(coef), 2), self.X.shape[0]))
        products = self.design.project(coef)
        np.add(products.T, intercept[:, np.newaxis], out=scores[-len(coef) :])
        return scores

    def sums(self, factors: Array) -> Array:
        """The transpose of ``scores``."""
        factors = factors[1:] if len(factors) == 2 else factors
        totals = factors.sum(axis=1, keepdims=True)
        return np.hstack([self.design.combine_rows(factors.T), totals])

    def curved(self, step: Array, probabilities: Array, shares: Array) -> Array:
        """The loss's Hessian times a step."""
        return self.sums(log_changes(probabilities, self.scores(step)) * probabilities * shares)


class Products:
    """Solves by conjugate gradients. ``scale`` is the inverse root of the diagonal."""

    most_solves = 3

    def __init__(self, rows: CentredRows, probabilities: Array, shares: Array, l2: Array) -> None:
        self._rows, self._probabilities, self._shares, self._l2 = rows, probabilities, shares, l2
        by_class = shares * probabilities * complements(probabilities)
        diagonal = np.zeros((len(by_class), len(l2)))
        for row, weights in list(zip(diagonal, by_class, strict=True))[len(by_class) == 2 :]:
            if (total := weights.sum()) > 0:
                means, variances = centres_and_variances(rows.X, weights / total, rows.threads)
                row[:] = total * np.append(variances + (means - rows.centre) ** 2, 1)
        self.diagonal = diagonal[len(by_class) == 2 :] + l2
        self.scale = inverse_or_zero(np.sqrt(self.diagonal))

    def times(self, step: Array) -> Array:
        product = self._rows.curved(step, self._probabilities, self._shares)
        product += self._l2 * step
        return product

    def solve(self, slopes: Array, is_free: Array) -> Array:
        from scipy.sparse.linalg import LinearOperator, cg

        scale = (self.scale * is_free).ravel()

        def scaled_times(vector: Array) -> Array:
            product = self.times((scale * vector).reshape(slopes.shape)).ravel()
            damped: Array = scale * product + 1e-14 * vector
            return damped

        operator = LinearOperator((len(scale),) * 2, scaled_times, dtype=np.float64)
        found = cg(operator, scale * slopes.ravel(), rtol=1e-3, maxiter=_MOST_PRODUCTS)[0]
        step: Array = (scale * found).reshape(slopes.shape)
        return step


class Matrix:
    """Solves by Cholesky's factorisation."""

    most_solves = 30

    def __init__(self, rows: CentredRows, probabilities: Array, shares: Array, l2: Array) -> None:
        n_classes, width = len(probabilities), len(l2)
        blocks = np.zeros((n_classes, width, n_classes, width))
        ones, block = np.ones((len(shares), 1)), np.empty((width, width))
        # As a sum over pairs of classes, the diagonal blocks need no subtraction.
        for first, second in combinations(range(n_classes), 2):
            weights = shares * probabilities[first] * probabilities[second]
            design = rows.design.reweighted(weights)
            block[:-1, :-1], block[-1, -1] = design.gram(), weights.sum()
            block[-1, :-1] = block[:-1, -1] = design.combine_rows(ones)[0]
            blocks[first, :, first] += block
            blocks[second, :, second] += block
            blocks[first, :, second] = blocks[second, :, first] = -block
        self._penalise(
            blocks[1, :, 1] if n_classes == 2 else blocks.reshape(n_classes * width, -1), l2
        )

    def _penalise(self, matrix: Array, l2: Array) -> None:
        matrix[np.diag_indices_from(matrix)] += np.resize(l2, len(matrix))
        self.matrix, self.scale = matrix, inverse_or_zero(np.sqrt(matrix.diagonal()))

    def times(self, step: Array) -> Array:
        return (self.matrix @ step.ravel()).reshape(step.shape)

    def solve(self, slopes: Array, is_free: Array) -> Array:
        from scipy.linalg.lapack import dpotrf, dpotrs

        step, used = np.zeros(slopes.size), np.flatnonzero(is_free.ravel() * self.scale)
        scale = self.scale[used]
        matrix = self.matrix[np.ix_(used, used)] * scale * scale[:, np.newaxis]
        for damping in 16 * EPSILON * 30.0 ** np.arange(10 if len(used) else 0):
            root, failure = dpotrf(matrix + damping * np.eye(len(used)))
            if not failure:
                step[used] = scale * dpotrs(root, scale * slopes.ravel()[used])[0]
                break
        return step.reshape(slopes.shape)
