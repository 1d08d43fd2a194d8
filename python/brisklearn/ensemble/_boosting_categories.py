"""Columns with more categories than bins, which boosting reads as each category's mean target.

A training row gets the means of the other folds, so that its own target never shows in its
features. Three or more classes have a mean each: the first takes the column's place, and the others
follow the table's last column.
"""

import numpy as np

from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.types import Array

# By column, a float32 table with a row for each category and then one for gaps, and a column for
# each score.
Means = dict[int, Array]
# With fewer, training rows would see much noisier means than new rows do.
_N_FOLDS = 10
# In standard deviations of what chance explains. Below this, means could explain no more than 18
# rows' variance, which is less than trees lose by splitting on them.
_LEAST_EVIDENCE = 3


def learn_means(
    X: Array,
    n_categories: dict[int, int],
    targets: list[Array],
    residuals: list[Array],
    weights: Array | None,
    groups: Array | None,
) -> tuple[Means, Array]:
    """The means of all rows, and ``X`` with those of the other folds in place of its codes.

    They are all 0 where the categories do not differ in the ``residuals`` of the other columns.
    """
    weights = np.ones(len(X)) if weights is None else weights
    units = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
    # The folds are the same in every fit, so that one without a seed stays repeatable.
    folds = (np.random.default_rng(0).permutation(units.max() + 1) % _N_FOLDS)[units]
    targets = [standardised(target, weights) for target in targets]
    residuals = [standardised(each, weights) for each in residuals]
    means, wide = {}, _widened(X, len(n_categories), len(targets))
    for order, (column, count) in enumerate(n_categories.items()):
        categories = _Categories(_codes(X[:, column], count), count + 1, folds, weights)
        means[column] = np.empty((count + 1, len(targets)), np.float32)
        for k, place in enumerate(_places(column, order, X.shape[1], len(targets))):
            found = categories.means(targets[k]) if categories.differ_in(residuals[k]) else (0, 0)
            means[column][:, k], wide[:, place] = found
    return means, wide


def with_means(X: Array, means: Means) -> Array:
    """New rows, with means in place of their codes."""
    n_scores = next(iter(means.values())).shape[1]
    wide = _widened(X, len(means), n_scores)
    for order, (column, table) in enumerate(means.items()):
        places = _places(column, order, X.shape[1], n_scores)
        wide[:, places] = table.take(_codes(X[:, column], len(table) - 1), axis=0)
    return wide


def completed(means: Means, earlier: Means, X: Array) -> Means:
    """Those of a warm start on ``X``, with the earlier ones for the categories that it lacks."""
    kept = {}
    for column, table in earlier.items():
        counts = np.bincount(_codes(X[:, column], len(table) - 1), minlength=len(table))
        kept[column] = np.where(counts[:, None] > 0, means[column], table)
    return means | kept


def added_columns(means: Means) -> list[int]:
    """For each column after the table's last, the one that it comes from."""
    return [column for column, table in means.items() for _ in range(table.shape[1] - 1)]


def _codes(values: Array, n_categories: int) -> Array:
    codes: Array = np.fmin(values, n_categories).astype(np.intp)
    return codes


def _places(column: int, order: int, n_columns: int, n_scores: int) -> list[int]:
    first = n_columns + order * (n_scores - 1)
    return [column, *range(first, first + n_scores - 1)]


def _widened(X: Array, n_replaced: int, n_scores: int) -> Array:
    if n_scores == 1:
        return X.copy()
    width = X.shape[1] + n_replaced * (n_scores - 1)
    require_memory(
        8.0 * len(X) * width,
        "A mean for each class in each column of many categories",
        "Merge the rare categories, or leave those columns out.",
    )
    wide = np.empty((len(X), width), X.dtype)
    wide[:, : X.shape[1]] = X
    return wide


def standardised(target: Array, weights: Array) -> Array:
    centred = target - np.average(target, weights=weights)
    return np.asarray(centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1))


class _Categories:
    """One column's rows, by category and by the cell that a category has in a fold."""

    def __init__(self, codes: Array, count: int, folds: Array, weights: Array) -> None:
        self._codes, self._count, self._weights = codes, count, weights
        self._cells = folds * count + codes
        self._masses, self._other_masses = self._sums(weights)
        self._squares, self._other_squares = self._sums(weights**2)

    def _sums(self, values: Array) -> tuple[Array, Array]:
        """By category; and by cell, over the other folds. Subtracting its own could cancel."""
        cells = np.bincount(self._cells, values, _N_FOLDS * self._count).reshape(_N_FOLDS, -1)
        others = np.zeros_like(cells)
        others[1:] = np.cumsum(cells[:-1], axis=0)
        others[:-1] += np.cumsum(cells[:0:-1], axis=0)[::-1]
        return cells.sum(axis=0), others.ravel()

    def means(self, target: Array) -> tuple[Array, Array]:
        """Of a standardised target: each category's mean, and each row's from the other folds."""
        sums, other_sums = self._sums(self._weights * target)
        between, within, _ = self._variances(sums)

        def shrunk(total: Array, mass: Array, squares: Array) -> Array:
            # total / mass, times the share of its variance that is not noise
            variance = between * mass**2 + within * squares
            return (between * total * mass / np.where(variance > 0, variance, 1)).astype(np.float32)

        by_cell = shrunk(other_sums, self._other_masses, self._other_squares)
        return shrunk(sums, self._masses, self._squares), by_cell[self._cells]

    def differ_in(self, target: Array) -> bool:
        sums = np.bincount(self._codes, self._weights * target, self._count)
        between, _, its_error = self._variances(sums)
        return bool(target.any()) and between > _LEAST_EVIDENCE * its_error

    def _variances(self, sums: Array) -> tuple[float, float, float]:
        """Between the categories' true means, within them, and the first's error if it is 0."""
        is_seen = self._masses > 0
        masses, squares, total = self._masses[is_seen], self._squares[is_seen], self._masses.sum()
        explained, chance = (sums[is_seen] ** 2 / masses).sum(), (squares / masses).sum()
        room_within, room_between = total - chance, total - (masses**2).sum() / total
        if min(room_within, room_between) <= 1e-9 * total:
            return 0.0, 1.0, 0.0
        within = max(0.0, total - explained) / room_within
        by_chance = within * (chance - squares.sum() / total)
        error = within * np.sqrt(2 * ((squares / masses) ** 2).sum() * total / room_within)
        return max(0.0, (explained - by_chance) / room_between), within, error / room_between
