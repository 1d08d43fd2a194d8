"""Monotonic constraints, by sweeping each constrained column, and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import tree as theirs

from brisklearn import ensemble
from brisklearn.export import to_sklearn
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

TRENDS = [1, -1, 0, 0]
MODELS = {
    "gini": lambda: DecisionTreeClassifier(criterion="gini"),
    "squared": DecisionTreeRegressor,
    "absolute": lambda: DecisionTreeRegressor(criterion="absolute_error"),
    "poisson": lambda: DecisionTreeRegressor(criterion="poisson"),
    "forest of classes": lambda: ensemble.RandomForestClassifier(3, class_weight="balanced"),
    "forest": lambda: ensemble.RandomForestRegressor(3),
    "extra of classes": lambda: ensemble.ExtraTreesClassifier(3),
    "extra": lambda: ensemble.ExtraTreesRegressor(3, criterion="absolute_error"),
}


def table(model, n_rows=500):
    """The target goes against the constraints in places."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    wave = X[:, 0] + np.sin(4 * X[:, 0]) - X[:, 1] * (X[:, 2] + 0.7) + X[:, 3]
    y = np.exp((wave + rng.normal(size=n_rows)) / 3)
    return X, y > 1 if hasattr(model, "predict_proba") else y, rng


def scores(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("limit", [{}, {"max_leaf_nodes": 30}, {"ccp_alpha": 5e-4}], ids=str)
@pytest.mark.parametrize("is_rough", [False, True], ids=["plain", "gaps and weights"])
def test_no_sweep_goes_the_wrong_way(name, limit, is_rough):
    model = MODELS[name]().set_params(monotonic_cst=TRENDS, random_state=0, **limit)
    X, y, rng = table(model)
    if is_rough:
        X[rng.random(X.shape) < 0.15] = np.nan
    model.fit(X, y, rng.lognormal(size=len(y)) if is_rough else None)
    for column in (0, 1):
        values = np.unique(X[~np.isnan(X[:, column]), column])
        swept = np.repeat(X[:40], len(values), axis=0)
        swept[:, column] = np.tile(values, 40)
        steps = TRENDS[column] * np.diff(scores(model, swept).reshape(40, -1))
        assert steps.min() >= 0
        assert steps.max() > 0


@pytest.mark.parametrize("name", ["gini", "squared", "absolute", "poisson"])
@pytest.mark.parametrize("limit", [{"max_depth": 5}, {"max_leaf_nodes": 12}], ids=str)
def test_the_trees_are_scikit_learns(name, limit):
    model = MODELS[name]().set_params(monotonic_cst=TRENDS, min_samples_leaf=25, **limit)
    X, y, rng = table(model, 1500)
    weights = rng.uniform(1, 2, len(y))
    peer = getattr(theirs, type(model).__name__)(
        criterion=model.criterion, monotonic_cst=TRENDS, min_samples_leaf=25, **limit
    )
    model.fit(X, y, weights), peer.fit(X, y, weights)
    np.testing.assert_allclose(scores(model, X), scores(peer, X), atol=1e-12)
    np.testing.assert_allclose(model.feature_importances_, peer.feature_importances_)


@pytest.mark.parametrize("name", MODELS)
def test_sparse_rows_and_threads_give_the_same_bits(name):
    model = MODELS[name]().set_params(monotonic_cst=TRENDS, random_state=0, n_jobs=1)
    X, y, rng = table(model, 3000)
    X[rng.random(X.shape) < 0.92] = 0
    X[rng.random(X.shape) < 0.005] = np.nan
    expected = scores(model.fit(X, y), X)
    for rows in (X, sparse.csr_array(X)):
        np.testing.assert_array_equal(scores(model.set_params(n_jobs=3).fit(rows, y), X), expected)


@pytest.mark.parametrize("trend", [1, -1])
@pytest.mark.parametrize("at_gaps", [-5, 5])
def test_missing_values_are_free_of_the_order(trend, at_gaps):
    X, y = [[1], [1], [np.nan]], [0, 0, at_gaps]
    assert DecisionTreeRegressor(monotonic_cst=[trend]).fit(X, y).predict(X).tolist() == y


def test_names_serve_as_positions_also_in_the_twin():
    model = ensemble.RandomForestRegressor(2, monotonic_cst=TRENDS, random_state=0)
    X, y, _ = table(model)
    X = pd.DataFrame(X, columns=list("abcd"))
    expected = model.fit(X, y).predict(X)
    model.set_params(monotonic_cst={"b": -1, "a": 1}).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), expected)
    twin = to_sklearn(model)
    assert twin.monotonic_cst == twin.estimators_[0].monotonic_cst == TRENDS
    np.testing.assert_allclose(twin.predict(X), expected)


@pytest.mark.parametrize("member", [DecisionTreeRegressor, ensemble.HistGradientBoostingRegressor])
def test_bagging_may_not_move_the_columns(member):
    model = ensemble.BaggingRegressor(member(monotonic_cst=TRENDS), 2, random_state=0)
    X, y, _ = table(model)
    model.fit(X, y)
    with pytest.raises(ValueError, match=r"monotonic_cst.*bootstrap_features"):
        model.set_params(bootstrap_features=True).fit(X, y)


def test_one_class_needs_no_order():
    model = DecisionTreeClassifier(monotonic_cst=[1]).fit([[0], [1]], ["a", "a"])
    assert model.predict_proba([[0]]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("kind", "given", "y", "cause"),
    [
        (DecisionTreeRegressor, {"town": 1}, [0, 1, 2], "'town'.*no order"),
        (ensemble.ExtraTreesRegressor, {"sise": 1}, [0, 1, 2], "'sise'.*no such column"),
        (DecisionTreeRegressor, [1], [0, 1, 2], "1 values, but X has 2"),
        (ensemble.RandomForestClassifier, [1, 0], [0, 1, 2], "3 classes"),
        (DecisionTreeRegressor, [1, 0], np.eye(3), "one target"),
    ],
)
def test_refusals_name_the_cause(kind, given, y, cause):
    X = pd.DataFrame({"size": [1, 2, 3], "town": ["a", "b", "a"]})
    with pytest.raises(ValueError, match=cause):
        kind(monotonic_cst=given).fit(X, y)
