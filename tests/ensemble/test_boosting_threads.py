"""Tables long enough for threads to share a node's rows, columns and buckets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import ensemble as theirs

from brisklearn import clone
from brisklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
)
from brisklearn.tree import DecisionTreeRegressor

RNG = np.random.default_rng(0)
N_ROWS = 36_000
X = RNG.normal(size=(N_ROWS, 6)).astype(np.float32)
X[:, 0].sort()  # So that many blocks have no row of a node.
Y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + RNG.normal(size=N_ROWS)
WEIGHTS = RNG.lognormal(0, 2, N_ROWS) * (RNG.random(N_ROWS) < 0.9)


def assert_threads_change_nothing(model, table, y, weights=None):
    alone, *others = (
        clone(model).set_params(n_jobs=n_jobs, random_state=0).fit(table, y, weights)
        for n_jobs in (1, 2, 5, 16)
    )
    method = "decision_function" if hasattr(alone, "classes_") else "predict"
    for other in others:
        assert_array_equal(getattr(other, method)(table), getattr(alone, method)(table))
        assert_array_equal(other.train_score_, alone.train_score_)


@pytest.mark.parametrize("n_columns", [5, 19, 43])
def test_histograms_cut_into_parts_and_bands_give_the_same_model(n_columns):
    rng = np.random.default_rng(n_columns)
    table = rng.normal(size=(20_000, n_columns)).astype(np.float32)
    table[:, 1] = rng.integers(7, size=len(table))
    table[:, 2::3] = table[:, 2::3].round(1)
    table[:, 30:] *= rng.random(table[:, 30:].shape) < 0.02
    y = np.sin(table).sum(axis=1)
    table[::9, 3] = np.nan
    model = HistGradientBoostingRegressor(
        max_iter=2, max_leaf_nodes=200, min_samples_leaf=3, categorical_features=[1]
    )
    assert_threads_change_nothing(model, table, y)


@pytest.mark.parametrize(
    ("model", "y", "weights"),
    [
        (GradientBoostingClassifier(subsample=0.7), np.digitize(Y, [-1, 1]), None),
        (GradientBoostingRegressor(loss="huber", max_leaf_nodes=9), Y, WEIGHTS),
    ],
    ids=["classes", "weighted"],
)
def test_exact_boosting_gives_the_same_model(model, y, weights):
    assert_threads_change_nothing(clone(model).set_params(n_estimators=2), X, y, weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_nodes_pooled_from_blocks_are_those_of_a_lone_tree(offset, weights):
    table = X.copy()
    table[::7, 1] = np.nan
    model = GradientBoostingRegressor(n_estimators=1, max_depth=4, init="zero", n_jobs=16)
    ours = model.fit(table, Y + offset, weights).estimators_[0, 0].tree_
    expected = DecisionTreeRegressor(max_depth=4).fit(table, Y + offset, weights).tree_
    for name in "feature", "threshold", "missing_go_to_left", "n_node_samples":
        assert_array_equal(getattr(ours, name), getattr(expected, name))
    for name in "value", "impurity", "weighted_n_node_samples":
        assert_allclose(getattr(ours, name), getattr(expected, name), rtol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_steps_and_losses_pooled_from_blocks_agree_with_scikit_learn(container):
    table, y, weights = np.maximum(X[::8], 0), Y[::8] > 0, WEIGHTS[::8]
    ours, peer = (
        cls(n_estimators=3, random_state=0).fit(container(table), y, weights)
        for cls in (GradientBoostingClassifier, theirs.GradientBoostingClassifier)
    )
    assert_allclose(ours.train_score_, peer.train_score_)
    rows = table[weights > 0]
    assert_allclose(ours.decision_function(rows), peer.decision_function(rows))
