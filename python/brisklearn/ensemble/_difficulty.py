"""How large a forest's error is likely to be, row by row.

The out-of-bag errors are regressed on what can be known of a new row: its prediction, and how far
the trees disagree on it. Intervals are multiples of that expected error.
"""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.stored import stored_as
from brisklearn._runtime.types import Array, Rows
from brisklearn._trees.ensemble import TreeEnsemble

# The same rows fit the expected error and then measure it, so each coefficient needs many.
_FEWEST_ROWS, _ROWS_PER_KNOT, _MOST_KNOTS = 50, 150, 8
# Nine coefficients gain nothing from more.
_MOST_ROWS = 10_000
# Pulls each coefficient towards a constant width, as firmly as so many rows would.
_PENALTY = 5.0
_STEPS = 4
# Trees that all agree may still be wrong, so this share of the usual spread is added to each row's.
_LEAST_SPREAD = 0.1
# An error counts as at most this multiple of the expected one, lest one outlier set all widths.
_LARGEST_RATIO = 6.0
# As a share of the usual error. Rows that are exactly right would pull their factor to 0.
_LEAST_ERROR = 0.01
# Of a mean of many values near 1.
ROUNDING = 2.0**-47
# Errors grow about in proportion to the spread. A much steeper law would not extrapolate.
_HIGHEST_POWER = 1.5
_node_values: WeakKeyDictionary[TreeEnsemble, tuple[Array, Array]] = WeakKeyDictionary()


@stored_as("ensemble.Difficulty")
@dataclass(frozen=True, eq=False)
class Difficulty:
    """Of one target. Predictions, spreads and errors are all in multiples of ``unit``."""

    unit: float
    is_never_negative: bool
    # The logarithm of the factor is linear between these predictions, and level beyond them.
    knots: Array
    heights: Array
    usual_spread: float = 1.0
    power: float = 0.0

    @classmethod
    def learn(cls, y: Array, predicted: Array, spreads: Array, weights: Array, unit: float) -> Self:
        """From out-of-bag figures. A spread is NaN where a row has too few votes."""
        is_never_negative = bool(y.min() >= 0)
        if len(y) > _MOST_ROWS:
            kept = np.random.default_rng(0).choice(len(y), _MOST_ROWS, replace=False)
            y, predicted, spreads, weights = y[kept], predicted[kept], spreads[kept], weights[kept]
        errors, weights = np.abs(y - predicted), weights / weights.max()
        # They then add up to the number of equal rows that would tell as much.
        weights *= weights.sum() / (weights**2).sum()
        if weights.sum() < _FEWEST_ROWS or errors.max() <= ROUNDING:
            return cls(unit, is_never_negative, np.zeros(1), np.zeros(1))

        count = int(np.clip(weights.sum() / _ROWS_PER_KNOT, 2, _MOST_KNOTS))
        places = np.linspace(0.02, 0.98, count) * len(y)
        knots = np.unique(np.sort(predicted)[places.astype(int)])
        usual = _middle(spreads[spreads > 0])
        terms = [np.interp(predicted, knots, peak) for peak in np.eye(len(knots))]
        is_known = np.isfinite(spreads).mean() > 0.5
        terms.append(np.log(_disagreement(spreads, usual)) * is_known)
        sizes = np.maximum(errors / _middle(errors[errors > ROUNDING]), _LEAST_ERROR)
        found = _log_linear_fit(np.array(terms), sizes, weights)
        power = float(found[-1].clip(0, _HIGHEST_POWER))
        return cls(unit, is_never_negative, knots, found[:-1], usual, power)

    def factors(self, predicted: Array, spreads: Array) -> Array:
        """In proportion to each row's expected error."""
        by_prediction = np.exp(np.interp(predicted, self.knots, self.heights))
        factors: Array = by_prediction * _disagreement(spreads, self.usual_spread) ** self.power
        return factors


def _middle(values: Array) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 1.0


def _disagreement(spreads: Array, usual: float) -> Array:
    return np.where(np.isnan(spreads), 1.0, spreads / usual) + _LEAST_SPREAD


def _log_linear_fit(terms: Array, errors: Array, weights: Array) -> Array:
    """A gamma regression with a log link, by Fisher's scoring. The knots' terms add up to 1."""
    weighted, n_knots = terms * weights, len(terms) - 1
    penalty = _PENALTY * np.eye(len(terms))
    penalty[:-1, :-1] -= _PENALTY / n_knots  # Their common height is free.
    # einsum, since BLAS gives other bits on other numbers of threads.
    inverse = np.linalg.inv(np.einsum("in,jn->ij", weighted, terms) + penalty)
    # Least squares on the logarithms is a start that no scale of the errors can throw off.
    found: Array = inverse @ np.einsum("in,n->i", weighted, np.log(errors + 0.1))
    for _ in range(_STEPS):
        ratios = errors * np.exp(-np.einsum("in,i->n", terms, found))
        slopes = np.einsum("in,n->i", weighted, np.minimum(ratios, _LARGEST_RATIO) - 1)
        found += inverse @ (slopes - penalty @ found)
    return found


def unit_of(values: Array) -> Array:
    """By column, a power of two that brings the values near 1, so that their squares exist."""
    units: Array = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1].clip(-1000))
    return units


def tree_spreads(ensemble: TreeEnsemble, rows: Rows, units: Array, n_jobs: int | None) -> Array:
    """The standard deviation of the trees' predictions, in ``units``, by row and target."""
    spreads, n_trees = np.full((rows.shape[0], len(units)), np.nan), len(ensemble.trees)
    if n_trees == 1:
        return spreads
    if ensemble not in _node_values:
        values = np.concatenate([tree.value[:, :, 0].T for tree in ensemble.trees], axis=1)
        firsts = np.cumsum([0, *(tree.node_count for tree in ensemble.trees[:-1])])
        _node_values[ensemble] = values, firsts
    values, firsts = _node_values[ensemble]
    for block in row_blocks(rows.shape[0], n_trees, cells=2**20):
        nodes = ensemble.leaves(rows[block], n_jobs) + firsts
        for target, unit in enumerate(units):
            spreads[block, target] = (values[target].take(nodes) / unit).std(axis=1, ddof=1)
    return spreads
