"""The lasso's path on the training rows of each split, and its errors on the test rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from brisklearn._numeric.design import design_of, project, row_blocks
from brisklearn._runtime.types import Array, Progress
from brisklearn.linear_model._descent import MOST_VALUES_AT_ONCE, Descent
from brisklearn.linear_model._least_squares import Problem
from brisklearn.linear_model._paths import Path, follow_paths

# Sums over folds serve if each training set has this share of the weight, and a sum of squares that
# is found by subtraction is the second share of its terms, which leaves it ten digits.
_LEAST_WEIGHT, _LEAST_REST = 0.1, 1e-6
_MOST_SPLITS_AT_ONCE = 64


class Fold(NamedTuple):
    """For each penalty, the coefficients of the columns ``used``, and the mean squared error."""

    used: Array
    coefs: Array
    errors: Array
    # The duality gaps of the fits that did not converge.
    open_gaps: Array


def folds_by_rows(
    problem: Problem, splits: Iterable[tuple[Descent, Array]], alphas: Array, progress: Progress
) -> Iterator[Fold]:
    """From a descent on the training rows of each split, and the positions of its test rows."""
    start = np.zeros(len(problem.scale))
    for batch in _batches(splits):
        plans = [each.plan(0, alphas[~each.is_faint(0, alphas, 0)], 0, start) for each, _ in batch]
        paths = follow_paths(plans, problem.threads, progress)
        for (descent, test), path in zip(batch, paths, strict=True):
            used, coefs, gaps = _finished(descent, path, alphas, progress)
            centres = descent.problem.centre, descent.problem.y_centre
            yield Fold(used, coefs, _test_errors(problem, test, used, coefs, *centres), gaps)


def _batches(splits: Iterable[tuple[Descent, Array]]) -> Iterator[list[tuple[Descent, Array]]]:
    batch = []
    for split in splits:
        batch.append(split)
        X = split[0].problem.X
        is_full = (len(batch) + 1) * (X.size + sum(X.shape)) > MOST_VALUES_AT_ONCE
        if is_full or len(batch) == _MOST_SPLITS_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _open_gaps(path: Path) -> Array:
    gaps: Array = path.gaps[~(path.is_proven | path.is_stuck)]
    return gaps


def _finished(
    descent: Descent, path: Path, alphas: Array, progress: Progress
) -> tuple[Array, Array, Array]:
    """The path, with the faint penalties that it has left out."""
    n_done, gaps = len(path.coefs), _open_gaps(path)
    if n_done == len(alphas):
        return path.used, path.coefs, gaps
    coefs = np.zeros((len(alphas), len(descent.problem.scale)))
    coefs[:n_done, path.used] = path.coefs
    for index in range(n_done, len(alphas)):
        found = descent.solve(0, alphas[index], 0, coefs[max(index - 1, 0)])
        coefs[index] = found.coef
        if not found.has_converged:
            gaps = np.append(gaps, found.gap)
        if progress:
            progress(1)
    used = np.flatnonzero(coefs.any(axis=0))
    return used, coefs[:, used], gaps


def _test_errors(
    problem: Problem, test: Array, used: Array, coefs: Array, centre: Array, y_centre: Array
) -> Array:
    """The weighted mean squared error of each row of ``coefs`` on the test rows."""
    if len(used) == 0:
        used, coefs = np.zeros(1, np.intp), np.zeros((len(coefs), 1))
    sums = np.zeros(len(coefs))
    for block in row_blocks(len(test), len(coefs), fewest=256):
        rows = test[block]
        values = problem.X[rows]
        values = values.take(used, axis=1) if isinstance(values, np.ndarray) else values[:, used]
        errors = project(values, centre[used], coefs, problem.threads)
        errors -= problem.y[rows] - y_centre
        sums += problem.shares[rows] @ np.square(errors, out=errors)
    means: Array = sums / problem.shares[test].sum()
    return means


def can_share_products(whole: Descent, n_folds: int, alphas: Array) -> bool:
    X = whole.problem.X
    return bool(
        n_folds <= _MOST_SPLITS_AT_ONCE
        and n_folds * X.shape[1] ** 2 <= max(X.size, MOST_VALUES_AT_ONCE) / 2
        and X.shape[1] < X.shape[0] * (1 - 1 / n_folds) - 1
        and not whole.is_faint(0, alphas[-1], 0)
        and whole.are_products_repaid(alphas[-1])
    )


def folds_by_products(
    whole: Descent, tests: list[Array], alphas: Array, progress: Progress
) -> list[Fold] | None:
    """For test sets that part all rows among them, in one pass. None if digits would be lost."""
    problem, n_columns = whole.problem, len(whole.problem.scale)
    parts = [_products(problem, test) for test in tests]
    # This spares the fit on all rows a pass.
    problem.correlations = np.sum(parts, axis=0)[:-2, :-2].copy()
    plan, plans, means = whole.plan(0, alphas, 0, np.zeros(n_columns)), [], []
    for index in range(len(parts)):
        sums = np.sum(parts[:index] + parts[index + 1 :], axis=0)
        if sums[-1, -1] < _LEAST_WEIGHT:
            return None
        mean = sums[-1, :-1] / sums[-1, -1] * problem.fit_intercept
        central = sums[:-1, :-1] / sums[-1, -1] - np.outer(mean, mean)
        if central[-1, -1] < _LEAST_REST * plan.size**2:
            return None
        table, pulls, size = central[:-1, :-1], central[-1, :-1], np.sqrt(central[-1, -1])
        plans.append(plan._replace(table=table, target=pulls, size=size))
        means.append(mean)
    folds = []
    paths = follow_paths(plans, problem.threads, progress)
    for test, part, mean, path in zip(tests, parts, means, paths, strict=True):
        # Each row times these gives an error.
        factors = np.zeros((len(alphas), n_columns + 2))
        factors[:, path.used], factors[:, -2] = path.coefs * problem.deviations[path.used], -1
        factors[:, -1] = -factors[:, :-1] @ mean
        squares = np.einsum("ij,ij->i", factors @ part, factors)
        errors = squares / part[-1, -1]
        terms = np.square(np.abs(factors) @ np.sqrt(np.abs(part.diagonal())))
        if (squares < _LEAST_REST * terms).any():
            y_centre = problem.y_centre[0] + factors[:, -1]
            errors = _test_errors(problem, test, path.used, path.coefs, problem.centre, y_centre)
        folds.append(Fold(path.used, path.coefs, errors, _open_gaps(path)))
    return folds


def _products(problem: Problem, rows: Array) -> Array:
    """Over some rows, those of the standardised columns, the centred y and a column of ones."""
    is_run = (np.diff(rows) == 1).all()
    which = slice(rows[0], rows[-1] + 1) if is_run else rows
    shares, last = problem.shares[which], np.ones((len(rows), 2))
    last[:, 0] = problem.centred_y[which, 0]
    design = design_of(problem.X[which], problem.centre, problem.scale, shares, problem.threads)
    products = np.empty((len(problem.scale) + 2,) * 2)
    products[:-2, :-2], products[-2:, :-2] = design.gram(), design.combine_rows(last)
    products[:-2, -2:], products[-2:, -2:] = products[-2:, :-2].T, last.T * shares @ last
    return products
