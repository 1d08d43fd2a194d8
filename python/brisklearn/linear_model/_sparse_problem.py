"""Least squares on a sparse X: by a factorisation where that is cheap, else by iterating.

Under a strong penalty, sweeps over the rows are the fastest way, and otherwise conjugate gradients.
They stop once the penalty proves the coefficients to be within ``tol`` of their optimum, or once
the gradient is lost in rounding. Neither test depends on the units of X or y.
"""

from __future__ import annotations

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._input.sparse import dense_if_fuller
from brisklearn._numeric.design import inverse_or_zero, sparse_design_of
from brisklearn._numeric.plans import ConjugatePlan
from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Rows
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model._descent import Descent
from brisklearn.linear_model._fewer_columns import FewerColumns
from brisklearn.linear_model._flat_groups import flat_groups
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._row_kernel import RowKernel

# From this share of entries on, or up to so many cells, the dense passes are as fast.
_FULL_SHARE, _FEW_CELLS = 0.3, 20_000
# Up to so many cells, the dense method for coefficients that are not negative is quick.
_CELLS_FOR_ACTIVE_SET = 500_000
_MOST_COLUMN_SWEEPS = 10_000
# A factorisation may take so many cycles, and as long as so many steps besides.
_FREE_CYCLES, _USUAL_STEPS = 2e7, 60
# Sweeps are tried if the mean row's weighted square is within these multiples of the penalty, on a
# tall and on a wide table, and if a proof is within rounding's reach.
_MOST_TALL_SQUARE, _MOST_WIDE_SQUARE, _LEAST_SWEEP_TOL, _MOST_ROW_SWEEPS = 5, 30, 1e-11, 600
# On a wide table, evening out the columns spreads the curvatures of the many directions that only
# the penalty bends. So only the largest few are shrunk, and any above this multiple of the penalty.
_SHRUNK_COLUMNS, _MOST_UNSHRUNK = 30, 1e4
# Beside the typical variance, a penalty below this does not choose among equal fits in time.
_FAINT = 1e-8
# The factor by which a column may differ in size from the typical one and yet keep its units.
_BAND = 1e4
# A standardised slope below this is what the iterations leave.
_LEAST_SLOPE = 1e-9
# Standardising repays two more searches if the largest columns are so many times the smallest. The
# search for flat directions gives up after the second figure of steps.
_UNEVEN, _MOST_PROBING_STEPS = 8, 200


def problem_of(
    X: Rows, y: Array, weights: Array | None, fit_intercept: bool, threads: int
) -> Problem:
    X = dense_if_fuller(X, _FULL_SHARE * (X.shape[0] * X.shape[1] > _FEW_CELLS))
    return (SparseProblem if is_sparse(X) else Problem)(X, y, weights, fit_intercept, threads)


class SparseProblem(Problem):
    def solve_targets(self, penalty: float, targets: Array) -> tuple[Array, Array]:
        side, entries = min(self.X.shape), self.X.nnz
        of_step = (4 * entries + 10 * sum(self.X.shape)) * (0.7 + 0.3 * len(targets))
        of_factor = side**3 / 12 + 60 * side**2 + entries**2 / max(self.X.shape)
        if of_factor <= _FREE_CYCLES + _USUAL_STEPS * of_step:
            if self.is_wide and penalty > 0 and (kernel := RowKernel(self, penalty)).is_sound:
                coef = kernel.coefficients(targets)
                return coef, self.intercepts(coef, targets)
            if self.affords_inverse(penalty):
                return super().solve_targets(penalty, targets)
        can_factorise = self.affords_factor and self.max_iter is None
        # Without rounding, `side` steps would do.
        most = self.max_iter or (side if can_factorise else 1000 + 20 * side)
        coef, has_converged = self._on_fewer_columns(penalty, targets, most)
        if can_factorise and not has_converged:
            return super().solve_targets(penalty, targets)
        if not has_converged:
            warn(
                ConvergenceWarning,
                f"The sparse least-squares solver had not converged after {most:,} iterations. "
                + ("Raise max_iter or tol." if self.max_iter else "Use Ridge with a larger alpha."),
            )
        return coef, self.intercepts(coef, targets)

    def _on_fewer_columns(self, penalty: float, targets: Array, most: int) -> tuple[Array, bool]:
        y = self.centred_y.take(targets, axis=1)
        # Merging pays for the vectors of one target. With more, the passes grow as those do.
        if (fewer := FewerColumns.if_worthwhile(self.X, 1, may_merge=True)) is None:
            return self._iterated(penalty, y, most)
        inner = SparseProblem(fewer.X, y, self.shares, self.fit_intercept, self.threads)
        inner.tol, inner.n_steps = self.tol, self.n_steps
        coef, has_converged = inner._iterated(penalty, y, most)
        self.n_steps = inner.n_steps
        return fewer.widened(coef), has_converged

    def _iterated(self, penalty: float, y: Array, most: int) -> tuple[Array, bool]:
        is_used = self.variances > 0
        if not is_used.any():
            return np.zeros((y.shape[1], len(is_used))), True
        if (swept := self._swept(penalty, y, most)) is not None:
            return swept, True
        sizes = np.sqrt(self.variances + penalty) * is_used
        even = inverse_or_zero(sizes)
        is_firm = penalty > _FAINT * self.variances.max()
        typical = 0.0 if is_firm else float(np.median(sizes[is_used]))
        if penalty > _FAINT * typical**2:
            if self.is_wide and len(sizes) > _SHRUNK_COLUMNS:
                large = np.partition(sizes, -_SHRUNK_COLUMNS)[-_SHRUNK_COLUMNS]
                even = is_used * inverse_or_zero(
                    sizes.clip(min(large, (_MOST_UNSHRUNK * penalty) ** 0.5))
                )
            return self._search(penalty, y, even, sizes, most)
        found = None if penalty or self.is_wide else self._standardised(y, sizes, most)
        return found or self._shortest(penalty, y, sizes, sizes / typical, most)

    def _standardised(self, y: Array, sizes: Array, most: int) -> tuple[Array, bool] | None:
        """The shortest coef from columns of one size, where that is both quicker and possible."""
        even, largest = inverse_or_zero(sizes), sizes.max()
        if not _UNEVEN < largest * even.max() < _BAND:
            return None

        def products(vector: Array) -> Array:
            return self.along(vector[np.newaxis])

        def recover(vector: Array) -> Array | None:
            steps = min(most, _MOST_PROBING_STEPS)
            coef, has_converged = self._search(0, products(vector), even, sizes, steps)
            return coef[0] if has_converged else None

        flat = flat_groups(sizes, recover, lambda v: np.sqrt(self.shares @ products(v) ** 2).item())
        if flat is None:
            return None
        coef, has_converged = self._search(0, y, even, sizes, most)
        return np.array([row - flat.part_of(row) for row in coef]), has_converged

    def _shortest(
        self, penalty: float, y: Array, sizes: Array, ratios: Array, most: int
    ) -> tuple[Array, bool]:
        """Steps on columns that keep their units stay in the rows' span, as the shortest coef do.

        A huge column is as good as free at the band's edge too. A tiny one is brought up to that
        only if the others leave it something to explain.
        """
        even, is_tiny = inverse_or_zero(sizes), (ratios > 0) & (ratios < 1 / _BAND)
        scale = even * ratios.clip(0, _BAND) * (self.is_wide | ~is_tiny)
        coef, has_converged = self._search(penalty, y, scale, sizes * ~is_tiny, most)
        if is_tiny.any():
            slopes = (self.covariances_with(y - self.along(coef)) - penalty * coef) * even
            limits = _LEAST_SLOPE * np.sqrt(self.shares @ y**2)
            if (np.abs(slopes[:, is_tiny]).max(axis=1) > limits).any():
                scale = even * ratios.clip(1 / _BAND, _BAND)
                coef, has_converged = self._search(penalty, y, scale, sizes, most)
        if not has_converged and penalty == 0:
            rest, has_converged = self._search(0, y - self.along(coef), even, sizes, most)
            coef += rest
        return coef, has_converged

    def _swept(self, penalty: float, y: Array, most: int) -> Array | None:
        limit = _MOST_WIDE_SQUARE if self.is_wide else _MOST_TALL_SQUARE
        is_strong = self.variances.sum() / len(y) <= limit * penalty
        if not (is_strong and self.tol >= _LEAST_SWEEP_TOL):
            return None
        # Scales that are all 1 spare a copy, and an empty column needs no other.
        scale = ((self.variances > 0) | (self.centre == 0)).astype(float)
        design = sparse_design_of(self.X, self.centre, scale, self.shares, self.threads)
        units = np.sqrt(self.shares @ y**2)
        rules = penalty, self.tol, min(most, _MOST_ROW_SWEEPS)
        coef, sweeps, has_converged = design.sweep_rows((y * inverse_or_zero(units)).T, *rules)
        if not has_converged.all():
            return None
        self.n_steps = max(self.n_steps, int(sweeps.max()))
        coef *= units[:, np.newaxis]
        return coef

    def _search(
        self, penalty: float, y: Array, scale: Array, sizes: Array, most: int
    ) -> tuple[Array, bool]:
        """Conjugate gradients on the columns times ``scale``, judged in units of ``sizes``."""
        design = sparse_design_of(self.X, self.centre, scale, self.shares, self.threads)
        units = np.sqrt(self.shares @ y**2)
        pulls = design.combine_rows(y * inverse_or_zero(units))
        lengths, rounding = sizes * scale, EPSILON * (100 + 4 * np.sqrt(len(y)))
        evening = inverse_or_zero(lengths)
        floors = rounding**2 * np.square(pulls * evening).sum(axis=1)
        floors += (4 * EPSILON) ** 2 * np.square(self.deviations * scale * evening).sum()
        tests = [(evening, rounding * lengths, floors)]
        roots = np.sqrt(penalty) * scale
        if penalty > 0:
            # The coefficients' error is no longer than the gradient over the penalty.
            tests.append((inverse_or_zero(roots), self.tol * roots, 0 * floors))
        of_residual, of_solution, allowances = map(np.array, zip(*tests, strict=True))
        plan = ConjugatePlan(of_residual, of_solution, allowances, most)
        coef, steps, has_converged = design.conjugate_gradients(pulls, roots**2, plan)
        self.n_steps = max(self.n_steps, int(steps.max()))
        coef *= scale
        coef *= units[:, np.newaxis]
        return coef, bool(has_converged.all())

    def solve_positive(self, penalties: Array) -> tuple[Array, Array]:
        if self.n_cells <= _CELLS_FOR_ACTIVE_SET:
            return super().solve_positive(penalties)
        # The objective's error is the square of the coefficients'.
        most, tol = self.max_iter or _MOST_COLUMN_SWEEPS, max(self.tol**2, 1e-14)
        descent, start = Descent(self, True, most, tol, len(penalties)), np.zeros(len(self.scale))
        found = [descent.solve(at, 0, float(each), start) for at, each in enumerate(penalties)]
        if not all(each.has_converged for each in found):
            warn(
                ConvergenceWarning,
                f"With positive=True, the sparse solver had not converged after {most:,} sweeps. "
                "Use Ridge with a larger alpha or max_iter.",
            )
        self.n_steps = max(each.n_rounds for each in found)
        coef = np.array([each.coef for each in found])
        return coef, self.intercepts(coef)
