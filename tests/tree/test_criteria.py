"""Absolute error and Poisson deviance, against exhaustive search and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import tree as theirs

import tree_oracle as oracle
from brisklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from brisklearn.export import to_sklearn
from brisklearn.tree import DecisionTreeRegressor, export_text

each_criterion = pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "whole": lambda rng, n: rng.integers(1, 5, n).astype(float),
    "fractional": lambda rng, n: rng.lognormal(0, 2, n),
}


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, rng.gamma(2, np.exp(X[:, 0] / 2 + (X[:, 1] > 0))), rng


def assert_same_splits(first, second):
    for name in ("feature", "threshold", "n_node_samples"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@each_criterion
@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize(("n_outputs", "least_rows"), [(1, 1), (1, 3), (2, 1)])
def test_every_node_has_the_best_split(criterion, weighting, n_outputs, least_rows):
    rng = np.random.default_rng(n_outputs + least_rows)
    X = np.c_[rng.normal(size=36), rng.integers(-2, 3, 36), rng.integers(0, 5, 36)]
    X[:5, 2] = range(5)
    X[5:][rng.random((31, 3)) < 0.1] = np.nan
    y, weights = rng.poisson(2, (36, n_outputs)) * 0.7, WEIGHTS[weighting](rng, 36)
    frame = pd.DataFrame(X).astype({2: "category"})
    model = DecisionTreeRegressor(criterion=criterion, min_samples_leaf=least_rows, random_state=0)
    tree = model.fit(frame, y, weights).tree_
    for node, rows in oracle.rows_of_nodes(tree, X).items():
        task = y[rows], weights[rows], criterion
        assert tree.impurity[node] == pytest.approx(oracle.impurity(*task), abs=1e-12)
        if criterion == "absolute_error":
            errors = np.abs(y[rows] - tree.value[node, :, 0]).mean(axis=1)
            assert np.average(errors, weights=weights[rows]) == pytest.approx(tree.impurity[node])
        best = oracle.best_gain(X[rows], *task, [False, False, True], least_rows)
        if tree.children_left[node] < 0:
            assert best is None or not np.ptp(y[rows], axis=0).any()
        else:
            left = oracle.goes_left(tree, node, X[rows])
            assert oracle.gain(left, *task) == pytest.approx(best, abs=1e-12)


@each_criterion
@pytest.mark.parametrize("weighting", WEIGHTS)
def test_large_nodes_gain_what_scikit_learns_do(criterion, weighting):
    X, y, rng = table(3000)
    X, weights = X.astype(np.float32), WEIGHTS[weighting](rng, 3000)
    tree = DecisionTreeRegressor(criterion=criterion, max_depth=4).fit(X, y, weights).tree_
    stump = theirs.DecisionTreeRegressor(criterion=criterion, max_depth=1)
    for node, rows in oracle.rows_of_nodes(tree, X).items():
        if tree.children_left[node] >= 0:
            peer = stump.fit(X[rows], y[rows], weights[rows]).tree_
            children = [tree.children_left[node], tree.children_right[node]]
            risk = tree.impurity[children] @ tree.weighted_n_node_samples[children]
            assert risk == pytest.approx(peer.impurity[1:] @ peer.weighted_n_node_samples[1:], 1e-9)
            assert tree.value[node] == pytest.approx(peer.value[0])


def test_a_median_that_swings_across_many_light_rows():
    rng = np.random.default_rng(0)
    x, y, weights = np.arange(3000.0)[:, None], rng.normal(size=3000), np.full(3000, 1e-7)
    y[::4], y[2::4], weights[::2] = -9, 9, rng.uniform(1, 1.001, 1500)
    weights[0] /= 2
    y[2400::4] = -5
    ours, peer = (
        kind(criterion="absolute_error", max_depth=1).fit(x, y, weights).tree_
        for kind in (DecisionTreeRegressor, theirs.DecisionTreeRegressor)
    )
    risks = [each.impurity[1:] @ each.weighted_n_node_samples[1:] for each in (ours, peer)]
    assert risks[0] == pytest.approx(risks[1], 1e-11)


@pytest.mark.parametrize("scale", [1, 0.1])
def test_an_even_division_of_the_weight_gives_the_midpoint(scale):
    model = DecisionTreeRegressor(criterion="absolute_error")
    assert model.fit([[0]] * 3, [1, 2, 8], scale * np.array([1, 2, 3])).predict([[0]]) == 5


def test_mostly_equal_targets_grow_no_chain():
    X, y, rng = table(2000)
    y[rng.random(2000) < 0.9] = 0
    model = DecisionTreeRegressor(criterion="absolute_error", random_state=0).fit(X, y)
    assert model.get_depth() < 60
    np.testing.assert_array_equal(model.predict(X), y)


@each_criterion
@pytest.mark.parametrize("exponent", [-1000, -500, 500, 1015])
def test_the_size_of_the_targets_changes_nothing(criterion, exponent):
    X, y, _ = table(300)
    plain, scaled = (
        DecisionTreeRegressor(criterion=criterion, ccp_alpha=0.002 * size, random_state=0).fit(
            X, y * size
        )
        for size in (1, 2.0**exponent)
    )
    assert_same_splits(plain.tree_, scaled.tree_)
    np.testing.assert_array_equal(plain.predict(X) * 2.0**exponent, scaled.predict(X))
    np.testing.assert_allclose(plain.feature_importances_, scaled.feature_importances_)


@each_criterion
@pytest.mark.parametrize("y", [[1e-9, 2e-9], [5e-324, 1e-323], [1e-300, 1.7e308], [1e15, 1e15 + 1]])
def test_any_two_targets_are_told_apart(criterion, y):
    model = DecisionTreeRegressor(criterion=criterion).fit([[0], [1]], y)
    assert model.predict([[0], [1]]).tolist() == y
    assert np.isfinite(model.tree_.impurity).all()


def test_targets_further_apart_than_the_largest_float():
    y = [-1.7e308, -1.6e308, -1.5e308, 1.6e308, 1.7e308]
    model = DecisionTreeRegressor(criterion="absolute_error", max_depth=1)
    tree = model.fit(np.arange(5)[:, None], y).tree_
    assert tree.value.ravel() == pytest.approx([-1.5e308, -1.6e308, 1.65e308])
    assert tree.impurity[0] == pytest.approx(1.32e308)


def test_poisson_at_a_large_offset_splits_as_squared_error_does():
    X, y, _ = table(500)
    trees = (
        DecisionTreeRegressor(criterion=name, max_depth=3, random_state=0).fit(X, y + 1e13).tree_
        for name in ("poisson", "squared_error")
    )
    assert_same_splits(*trees)


@each_criterion
def test_pruning_importances_and_limits_are_scikit_learns(criterion):
    X, y, rng = table(400)
    X, weights = X.astype(np.float32), rng.uniform(1, 2, 400)
    for limit in ({"max_leaf_nodes": 7}, {"min_impurity_decrease": 0.02}, {"ccp_alpha": 0.03}):
        ours, peer = (
            kind(criterion=criterion, min_samples_leaf=20, **limit).fit(X, y, weights)
            for kind in (DecisionTreeRegressor, theirs.DecisionTreeRegressor)
        )
        assert ours.get_n_leaves() > 3
        np.testing.assert_allclose(ours.predict(X), peer.predict(X))
        np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_)


@each_criterion
@pytest.mark.parametrize(
    "kind", [DecisionTreeRegressor, RandomForestRegressor, ExtraTreesRegressor]
)
def test_sparse_rows_threads_and_the_twin_give_the_same(criterion, kind):
    X, y, rng = table(1200)
    X = np.tile(X, 4).astype(np.float32) * (rng.random((1200, 16)) < 0.08)
    model = kind(criterion=criterion, max_depth=12, random_state=0, n_jobs=1)
    model.set_params(**({} if kind is DecisionTreeRegressor else {"n_estimators": 2}))
    expected = model.fit(X, y.round()).predict(X)
    for rows in (X, sparse.csr_array(X)):
        model.set_params(n_jobs=3).fit(rows, y.round())
        np.testing.assert_array_equal(model.predict(X), expected)
    twin = to_sklearn(model)
    assert twin.criterion == criterion
    np.testing.assert_allclose(twin.predict(X), expected)
    np.testing.assert_allclose(twin.feature_importances_, model.feature_importances_, atol=1e-12)


@each_criterion
def test_intervals_cover(criterion):
    X, y, _ = table(3000)
    model = RandomForestRegressor(30, criterion=criterion, random_state=0).fit(X[:800], y[:800])
    lower, upper = model.predict_interval(X[800:], level=0.9)
    assert np.mean((lower <= y[800:]) & (y[800:] <= upper)) == pytest.approx(0.9, abs=0.035)
    assert lower.min() >= 0


def test_the_text_shows_medians():
    model = DecisionTreeRegressor(criterion="absolute_error").fit([[0]] * 3, [1, 2, 90])
    assert "value: [2]" in export_text(model)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, RandomForestRegressor])
@pytest.mark.parametrize(
    ("y", "cause"), [([1, -2, 1], "negative.*-2"), ([0, 0, 1], "all are zero")]
)
def test_poisson_refuses_what_is_no_count(kind, y, cause):
    with pytest.raises(ValueError, match=cause):
        kind(criterion="poisson").fit([[0], [1], [2]], y, [1, 1, 0])
