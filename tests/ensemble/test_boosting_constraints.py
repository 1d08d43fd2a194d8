"""Monotonic and interaction constraints, and subsamples of the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor as PeerRegressor

from brisklearn import clone
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor
from brisklearn.export import to_sklearn

rng = np.random.default_rng(0)
X = rng.normal(size=(1200, 5)).round(1)
Y = X[:, 0] + np.sin(4 * X[:, 0]) - X[:, 1] + X[:, 1] * X[:, 2] + X[:, 3] * X[:, 4]
Y += rng.standard_t(3, 1200)
GAPPY = np.where(rng.random(X.shape) < 0.1, np.nan, X)
FRAME = pd.DataFrame(X, columns=list("abcde"))


def along(model, column):
    """Scores of 60 rows, each with every value of one column in rising order."""
    grid = np.linspace(-4, 4, 81)
    rows = np.repeat(GAPPY[:60], len(grid), axis=0)
    rows[:, column] = np.tile(grid, 60)
    return getattr(model, "decision_function", model.predict)(rows).reshape(60, -1)


@pytest.mark.parametrize("is_busy", [False, True], ids=["plain", "weighted_and_drawn"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(), Y),
        (Regressor("absolute_error"), Y),
        (Regressor("quantile", quantile=0.3), Y),
        (Regressor("quantile", quantile=0.95), Y),
        (Regressor("poisson"), np.exp(np.tanh(Y / 3))),
        (Regressor("gamma"), np.exp(np.tanh(Y / 3))),
        (Classifier(), Y > 0),
    ],
    ids=["squared", "absolute", "inner", "outer", "poisson", "gamma", "log"],
)
def test_predictions_keep_their_trends(model, y, is_busy):
    model = clone(model).set_params(monotonic_cst=[1, -1, 0, 0, 0], max_iter=25, learning_rate=0.3)
    if is_busy:
        model.set_params(subsample=0.7, max_features=0.6, l2_regularization=3, random_state=0)
    model.fit(GAPPY, y, 1 + np.arange(1200) % 5 if is_busy else None)
    for scores in along(model, 0), -along(model, 1):
        assert np.diff(scores).min() >= 0
        assert np.ptp(scores, axis=1).mean() > 0.3
    assert np.diff(along(model, 2)).min() < 0


def test_a_trend_costs_no_more_than_in_scikit_learn():
    errors = [
        np.mean((kind(monotonic_cst=[1, -1, 0, 0, 0], max_iter=20).fit(X, Y).predict(X) - Y) ** 2)
        for kind in (Regressor, PeerRegressor)
    ]
    assert errors[0] < 1.02 * errors[1]


@pytest.mark.parametrize("gap_target", [-5, 5])
def test_missing_values_may_lie_on_either_side_of_a_trend(gap_target):
    x = np.tile([0, 1, np.nan], 40)[:, None]
    y = np.nan_to_num(x[:, 0], nan=gap_target)
    assert_allclose(Regressor(monotonic_cst=[1]).fit(x, y).predict(x), y, atol=0.01)


def test_columns_may_be_named():
    expected = Regressor(monotonic_cst=[1, -1, 0, 0, 0], interaction_cst=[[1, 2]], max_iter=5)
    for trends in {"b": -1, "a": 1}, pd.Series({"b": -1, "a": 1}):
        named = Regressor(monotonic_cst=trends, interaction_cst=[{"c", "b"}], max_iter=5)
        assert_array_equal(named.fit(FRAME, Y).predict(FRAME), expected.fit(X, Y).predict(X))
    assert to_sklearn(named).fit(FRAME, Y).monotonic_cst == expected.monotonic_cst


@pytest.mark.parametrize(
    "allowed",
    ["pairwise", "no_interactions", [{0, 1}, {1, 2, 3}], [(3, 4)], [[0, 1, 2, 3, 4]]],
    ids=str,
)
def test_interactions_are_scikit_learns(allowed):
    settings = {"interaction_cst": allowed, "max_iter": 4, "max_leaf_nodes": 12}
    found, expected = (kind(**settings).fit(X, Y).predict(X) for kind in (Regressor, PeerRegressor))
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "2 values, but X has 5 columns"),
        ({"monotonic_cst": [2, 0, 0, 0, 0]}, r"1 \(increasing\).*got 2"),
        ({"monotonic_cst": {"z": 1}}, "names 'z', but X has no such column"),
        ({"monotonic_cst": {"a": 1}, "categorical_features": ["a"]}, "'a', but categories have no"),
        ({"interaction_cst": [0, 1]}, "list of sets of columns"),
        ({"interaction_cst": [{0, 5}]}, "interaction_cst must be at most 4"),
        ({"subsample": 0}, "subsample must be"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**settings).fit(FRAME, Y)


def test_three_classes_have_no_trend():
    with pytest.raises(ValueError, match="two classes, but y has 3"):
        Classifier(monotonic_cst=[1, 0, 0, 0, 0]).fit(X, np.digitize(Y, [0, 1]))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_a_subsample_grows_the_trees_and_all_rows_follow_them(loss):
    settings = {"early_stopping": True, "validation_fraction": None, "random_state": 0}
    model = Regressor(loss, subsample=0.25, max_iter=8, **settings).fit(GAPPY, Y)
    assert {tree.n_node_samples[0] for tree in model._trees} == {300}
    errors = np.array(list(model.staged_predict(GAPPY))) - Y
    losses = errors**2 / 2 if loss == "squared_error" else np.abs(errors)
    assert_allclose(-model.train_score_[1:], losses.mean(axis=1))


def test_each_round_draws_evenly_and_afresh():
    # A tree without splits holds the mean residual of its rows, so each stage is a sample's mean.
    y, settings = np.arange(10.0), {"subsample": 0.1, "learning_rate": 1, "random_state": 0}
    model = Regressor(max_iter=500, **settings).fit(y[:, None], y)
    drawn = np.rint([stage[0] for stage in model.staged_predict([[0]])]).astype(int)
    assert_allclose(np.bincount(drawn), np.full(10, 50), atol=25)
    assert Regressor(max_iter=7, **settings).fit(y[:, None], y).predict([[0]]).round() == drawn[6]
