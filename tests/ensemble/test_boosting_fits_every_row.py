"""Boosting reaches the right values whatever the weights, units, outliers or class balance."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor as PeerRegressor

from allocations import traced_memory
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor

LEVEL = np.repeat(np.arange(4), 50)
LEVELS = np.arange(4)[:, None]
X = np.random.default_rng(0).normal(size=(1500, 2))
LINE = 3 * X[:, 0] + X[:, 1] + 0.1 * np.random.default_rng(1).normal(size=1500)


@pytest.mark.parametrize("trials", [1e5, 1e9, 1e13])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_aggregated_counts_give_their_rates(trials, n_classes):
    counts = np.array([[trials, 7, 40], [2 * trials, 90, 3], [trials, 25, 25]])[:, :n_classes]
    cell, label = np.indices(counts.shape).reshape(2, -1)
    model = Classifier(min_samples_leaf=1).fit(cell[:, None], label, counts.ravel())
    rates = counts / counts.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(LEVELS[:3]), rates, rtol=0.01)


def test_a_small_cell_of_counts_may_have_a_far_higher_rate():
    model = Classifier(min_samples_leaf=1).fit([[0], [0], [1], [1]], [0, 1, 0, 1], [1e9, 50, 6, 4])
    assert_allclose(model.predict_proba(LEVELS[:2])[:, 1], [5e-8, 0.4], rtol=0.01)


def test_poisson_rates_far_below_the_mean_rate_differ():
    rates, exposures = np.array([1e-6, 8e-6, 0.5]), np.array([3e6, 1e6, 40])
    model = Regressor("poisson", min_samples_leaf=1).fit(LEVELS[:3], rates, exposures)
    assert_allclose(model.predict(LEVELS[:3]), rates, rtol=0.01)


@pytest.mark.parametrize("light", [1e-7, 1e-13, 1e-200])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", "gamma", "log"])
def test_very_light_rows_are_fitted(loss, light):
    weights, shares = np.where(LEVEL < 2, 1, light), np.array([0.2, 0.5, 0.9, 0.6])
    if loss == "log":
        y = np.arange(200) % 50 < 50 * shares[LEVEL]
        found = Classifier().fit(LEVEL[:, None], y, weights).predict_proba(LEVELS)[:, 1]
    else:
        found = Regressor(loss).fit(LEVEL[:, None], shares[LEVEL], weights).predict(LEVELS)
    assert_allclose(found, shares, rtol=0.01)


@pytest.mark.parametrize("weights", [np.where(X[:, 0] < 0, 1, 1e-9), np.r_[1e12, np.ones(1499)]])
def test_light_rows_get_bins(weights):
    y = np.maximum(X[:, 0], 0)
    assert Regressor().fit(X[:, :1], y, weights).score(X[:, :1], y) > 0.97


def test_a_heavy_last_value_leaves_the_other_bins_even():
    x = np.r_[np.arange(900.0), np.full(5000, 900)][:, None]
    settings = {"max_iter": 1, "max_bins": 10, "max_leaf_nodes": None, "min_samples_leaf": 1}
    sizes = np.unique(Regressor(**settings).fit(x, x[:, 0]).predict(x), return_counts=True)[1]
    assert sizes[-1] == 5000
    assert sizes[:-1].max() <= 125


@pytest.mark.parametrize("quantile", [0.01, 0.05, 0.95, 0.99])
def test_outer_quantiles_follow_a_steep_trend(quantile):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (4000, 1))
    model = Regressor("quantile", quantile=quantile)
    model.fit(x, 200 * x[:, 0] + rng.exponential(size=4000))
    grid = np.linspace(0.05, 0.95, 500)
    excess = model.predict(grid[:, None]) - 200 * grid
    assert np.abs(excess + np.log(1 - quantile)).mean() < 2
    covered = np.mean(1 - np.exp(-np.maximum(excess, 0)))
    assert covered == pytest.approx(quantile, abs=0.035)


@pytest.mark.parametrize(("n_columns", "order"), [(2, 2), (3, 3), (7, 2), (7, 3)])
def test_balanced_interactions_are_found(n_columns, order):
    rows = np.tile(list(itertools.product([0, 1], repeat=n_columns)), (2 ** (10 - n_columns), 1))
    parity = rows[:, -order:].sum(axis=1) % 2
    assert_array_equal(Classifier().fit(rows, parity).predict(rows), parity)
    y = 0.1 + 0.6 * parity + rows[:, 0]
    assert_allclose(Regressor().fit(rows, y).predict(rows), y, atol=0.05)


def test_a_latin_square_of_categories_is_found_without_a_seed():
    rows = np.tile(list(itertools.product(range(3), repeat=2)), (30, 1))
    y = rows.sum(axis=1) % 3
    first, second = (Classifier(categorical_features=[0, 1]).fit(rows, y) for _ in range(2))
    assert_array_equal(first.predict(rows), y)
    assert_array_equal(first.predict_proba(rows), second.predict_proba(rows))


@pytest.mark.parametrize("size", [3, 8])
def test_small_categories_are_used_only_if_they_differ(size):
    rng = np.random.default_rng(0)
    shop, effects = np.arange(100 * size)[:, None] % 100, 3 * rng.normal(size=100)
    noise, model = rng.normal(size=100 * size), Regressor(categorical_features=[0])
    assert model.fit(shop, effects[shop[:, 0]] + noise).score(shop[:100], effects) > 0.85
    assert np.ptp(model.fit(shop, noise).predict(shop)) == 0


def test_a_rare_event_is_approached_without_overshooting():
    flag = np.arange(40_000) < 40
    y = np.arange(40_000) < 4
    model = Classifier(early_stopping=False).fit(flag[:, None], y)
    path = [shares[0, 1] for shares in model.staged_predict_proba([[True]])]
    assert max(path) == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("huge", [1e9, 1e25])
def test_one_huge_target_leaves_the_other_leaves_right(huge):
    levels, y = np.r_[LEVEL, 4][:, None], np.r_[LEVEL + 1.0, huge]
    model = Regressor(min_samples_leaf=1).fit(levels, y)
    assert_allclose(model.predict(levels), y, rtol=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("huge", [1e6, -1e6, 1e30])
def test_one_huge_validation_target_does_not_end_the_fit(loss, huge):
    y_val = np.r_[huge, LINE[1001:]]
    model = Regressor(loss).fit(X[:1000], LINE[:1000], X_val=X[1000:], y_val=y_val)
    assert model.score(X[1000:], LINE[1000:]) > 0.98


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_a_short_fit_keeps_the_mean_of_many_large_claims(loss):
    claims = np.exp(X[:, 0] / 4) + 1e4 * (np.arange(len(X)) % 25 == 0)
    predicted = Regressor(loss, max_iter=3).fit(X, claims).predict(X)
    assert predicted.mean() == pytest.approx(claims.mean(), rel=0.1)


def test_the_median_of_a_steep_trend_is_not_cut_along_other_columns():
    train, test = np.random.default_rng(1).random((2, 2000, 6))
    errors = [
        np.abs(model.fit(train, train[:, 0]).predict(test) - test[:, 0]).mean()
        for model in (Regressor("absolute_error"), PeerRegressor(loss="absolute_error"))
    ]
    assert errors[0] < 1.2 * errors[1]


@pytest.mark.parametrize("scoring", ["loss", "neg_mean_absolute_error"])
def test_tol_has_no_unit(scoring):
    model = Regressor(early_stopping=True, tol=0.2, scoring=scoring, random_state=0)
    rounds = {model.fit(X, LINE * unit).n_iter_ for unit in (2.0**-200, 1, 2.0**200)}
    curve = model.validation_score_
    assert rounds == {np.flatnonzero(curve[10:] <= 0.8 * curve[:-10])[0] + 10}


def test_tiny_weights_and_counts_together():
    y, tiny = LEVEL + 1.0, 1e-250
    model = Regressor("poisson").fit(LEVEL[:, None], y * tiny, np.full(200, tiny))
    assert_allclose(model.predict(LEVELS) / tiny, [1, 2, 3, 4], rtol=1e-3)


def test_labels_are_predicted_without_all_the_scores():
    x = np.arange(400.0)[:, None]
    model = Classifier(max_iter=1, min_samples_leaf=2).fit(x, np.arange(400) // 2)
    rows = np.tile(x, (100, 1))
    with traced_memory() as memory:
        labels = model.predict(rows)
    assert memory.peak < 8 * len(rows) * 200 / 3
    assert_array_equal(labels, np.tile(model.predict_proba(x).argmax(axis=1), 100))
