"""The model behind trees, forests and boosting, against a walk of its arrays."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn._loss.loss import HalfSquaredError

from brisklearn import clone, load
from brisklearn.ensemble import (
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from storage.make_fixtures import FIXTURES

CLASS_WEIGHT = {0: 1.0, 1: 2.5, 2: 0.25}
MODELS = [
    DecisionTreeClassifier(max_depth=5, class_weight=CLASS_WEIGHT),
    DecisionTreeRegressor(ccp_alpha=0.002),
    RandomForestClassifier(3, max_depth=5),
    ExtraTreesRegressor(3, max_depth=5),
    HistGradientBoostingClassifier(max_iter=2, class_weight=CLASS_WEIGHT),
    HistGradientBoostingClassifier(max_iter=2),
    HistGradientBoostingRegressor("poisson", max_iter=2),
    HistGradientBoostingRegressor("quantile", quantile=0.9, max_iter=4),
]


def table(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    y = np.digitize(X[:, 0] + X[:, 1] ** 2 + rng.normal(size=n_rows), [0, 1.5])
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y, rng.exponential(300, n_rows) * (rng.random(n_rows) < 0.9)


def visits(tree, X):
    """For each node, a flag for each row that reaches it."""
    reached = np.ones((tree.node_count, len(X)), bool)
    for node in np.flatnonzero(tree.children_left >= 0):
        values = X[:, tree.feature[node]]
        gaps_left = tree.missing_go_to_left[node] == 1
        goes_left = np.where(np.isnan(values), gaps_left, values <= tree.threshold[node])
        reached[tree.children_left[node]] = reached[node] & goes_left
        reached[tree.children_right[node]] = reached[node] & ~goes_left
    return reached


def assert_counts_and_weights(tree, X, weights):
    reached = visits(tree, X)
    assert tree.node_count > 1
    assert_array_equal(tree.n_node_samples, reached[:, weights > 0].sum(axis=1))
    assert_allclose(tree.weighted_n_node_samples, reached @ weights, 1e-10)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_each_node_has_the_count_and_the_weight_of_its_rows(model, is_weighted):
    X, y, given = table(600)
    model = clone(model).set_params(random_state=0).fit(X, y, given if is_weighted else None)
    weights = given if is_weighted else np.ones(len(y))
    if getattr(model, "class_weight", None):
        weights = weights * np.array([*CLASS_WEIGHT.values()])[y]
    for place, tree in enumerate(model._ensemble().trees):
        if getattr(model, "bootstrap", False):
            weights = np.bincount(model.estimators_samples_[place], minlength=len(y))
        assert_counts_and_weights(tree, X, weights)


def test_boosting_weighs_many_rows_alike_on_any_number_of_threads():
    X, y, weights = table(80_000)
    model = HistGradientBoostingRegressor(max_iter=1, early_stopping=False)
    (one,), (two,) = (
        model.set_params(n_jobs=n).fit(X, y, weights)._ensemble().trees for n in (1, 2)
    )
    assert_counts_and_weights(one, X, weights)
    assert_array_equal(one.weighted_n_node_samples, two.weighted_n_node_samples)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_ensemble_tells_how_the_estimator_predicts(model):
    X, y, _ = table(300)
    model = clone(model).set_params(random_state=0).fit(X, y)
    ensemble = model._ensemble()
    raw = np.zeros((len(X), ensemble.trees_per_round, ensemble.trees[0].value[0].size))
    for place, tree in enumerate(ensemble.trees):
        leaves = (visits(tree, X) & (tree.children_left < 0)[:, None]).argmax(axis=0)
        assert_array_equal(ensemble.leaves(X, 1)[:, place], leaves)
        raw[:, place % ensemble.trees_per_round] += tree.value[leaves].reshape(len(X), -1)
    raw = raw.reshape(len(X), ensemble.width) / (len(ensemble.trees) if ensemble.is_mean else 1)
    raw += 0 if ensemble.baseline is None else ensemble.baseline
    method = next(m for m in ("decision_function", "predict_proba", "predict") if hasattr(model, m))
    linked = np.exp(raw) if getattr(model, "loss", None) == "poisson" else raw
    assert_allclose(getattr(model, method)(X), linked.squeeze(), 1e-12, 1e-14)


@pytest.mark.parametrize(
    "path",
    sorted(path for path in FIXTURES.glob("v1/HistGradient*") if path.suffix != ".npz"),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_boosting_stored_with_second_derivatives_gets_the_counts_as_weights(path):
    model = load(path) if path.suffix == ".brisk" else pickle.loads(path.read_bytes())
    for tree in model._ensemble().trees:
        expected = tree.n_node_samples.astype(float)
        assert_array_equal(tree.weighted_n_node_samples, expected, strict=True)


def test_only_older_boosting_loses_its_weights():
    X, y, weights = table(200)
    model = HistGradientBoostingRegressor(max_iter=1)
    for fitted, version, total in (
        (False, 1, None),
        (True, 1, 200),
        (True, 2, weights.sum() + 200),
    ):
        state = (model.fit(X, y, weights + 1) if fitted else model).__getstate__()
        restored = object.__new__(type(model))
        restored.__setstate__({**state, "_state_version": version})
        assert restored.get_params() == model.get_params()
        if fitted:
            assert restored._ensemble().trees[0].weighted_n_node_samples[0] == pytest.approx(total)
            assert_array_equal(restored.predict(X), model.predict(X))


def least_cost(tree, alpha, node=0):
    """The least impurity plus alpha per leaf of any pruning of a branch, and its leaves."""
    share = tree.weighted_n_node_samples[node] / tree.weighted_n_node_samples[0]
    as_leaf = (tree.impurity[node] * share + alpha, 1)
    if tree.children_left[node] < 0:
        return as_leaf
    left, right = (
        least_cost(tree, alpha, side[node]) for side in (tree.children_left, tree.children_right)
    )
    return min(as_leaf, (left[0] + right[0], left[1] + right[1]))


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DecisionTreeRegressor()], ids=repr)
def test_pruning_leaves_the_cheapest_subtree(model):
    X, y, weights = table(300)
    model = clone(model).set_params(random_state=0)
    whole = model.fit(X, y, weights).tree_
    path = model.cost_complexity_pruning_path(X, y, weights)
    steps = np.flatnonzero(np.diff(path.ccp_alphas) > 1e-9)
    assert len(steps) > 20
    for step in steps[::4]:
        alpha = path.ccp_alphas[step : step + 2].mean()
        cost, n_leaves = least_cost(whole, alpha)
        assert model.set_params(ccp_alpha=alpha).fit(X, y, weights).get_n_leaves() == n_leaves
        assert path.impurities[step] + alpha * n_leaves == pytest.approx(cost)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(class_weight=[CLASS_WEIGHT]),
        HistGradientBoostingRegressor(HalfSquaredError()),
        HistGradientBoostingRegressor(early_stopping=True, validation_fraction=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_what_only_scikit_learn_does_is_refused_as_unsupported(model):
    with pytest.raises(UnsupportedParameterError):
        model.fit(*table(50)[:2])
