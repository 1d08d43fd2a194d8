"""Gains are compared correctly where a weight times a squared target is beyond float64."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = RNG.gamma(2, np.exp(X[:, 0] / 2 + (X[:, 1] > 0)))
WEIGHTS = RNG.uniform(0.5, 2, 200)
DEGREES = {"squared_error": 2, "absolute_error": 1, "poisson": 1, "gini": 0, "entropy": 0}


def thresholds(criterion, of_targets=0, of_weights=0, **params):
    """Of a tree on targets and weights that are scaled by these powers of two."""
    if DEGREES[criterion]:
        kind, y = DecisionTreeRegressor, np.ldexp(Y, of_targets)
    else:
        kind, y = DecisionTreeClassifier, np.digitize(Y, [2, 5])
    model = kind(criterion=criterion, min_samples_leaf=3, random_state=0, **params)
    return model.fit(X, y, np.ldexp(WEIGHTS, of_weights)).tree_.threshold


@pytest.mark.parametrize("criterion", DEGREES)
@pytest.mark.parametrize("of_weights", [-1000, 1000])
def test_the_leaf_that_gains_most_is_split_first(criterion, of_weights):
    expected = thresholds(criterion, max_leaf_nodes=15)
    for of_targets in -1000, 0, 1000:
        found = thresholds(criterion, of_targets, of_weights, max_leaf_nodes=15)
        assert_array_equal(found, expected)


@pytest.mark.parametrize("criterion", DEGREES)
@pytest.mark.parametrize("of_weights", [-1000, 1000])
def test_the_same_splits_gain_enough(criterion, of_weights):
    expected, degree = thresholds(criterion, min_impurity_decrease=0.01), DEGREES[criterion]
    assert 3 < len(expected) < len(thresholds(criterion))
    for power in (-1000, 1000) if degree else (0,):
        least = np.ldexp(0.01, power)
        of_targets = power // max(degree, 1)
        found = thresholds(criterion, of_targets, of_weights, min_impurity_decrease=least)
        assert_array_equal(found, expected)


def test_one_tree_orders_both_huge_and_tiny_gains():
    def grown(X, y, leaves):
        return DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0).fit(X, y)

    # The two huge targets take a leaf each, and the rest of the tree is that of the tiny ones.
    table = np.vstack([X, np.full((2, 3), [[50], [60]])])
    mixed = grown(table, np.append(np.ldexp(Y, -1000), [1e300, 1.1e300]), 12)
    assert_array_equal(np.ldexp(mixed.predict(X), 1000), grown(X, Y, 10).predict(X))
