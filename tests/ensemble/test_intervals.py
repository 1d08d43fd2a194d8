"""A forest's intervals follow each row's difficulty."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import load, save
from brisklearn.ensemble import RandomForestRegressor
from brisklearn.model_selection import KFold
from reference_data import reference_file

pytestmark = pytest.mark.filterwarnings("error")


def uneven_noise(n_rows, seed, column):
    """The first column sets the mean, and ``column`` the noise, over a tenfold range."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    return X, 30 * X[:, 0] + 10 ** X[:, column] * rng.normal(size=n_rows) / 2


def coverage_by_part(bounds, y, key, count):
    is_covered = (bounds[0] <= y) & (y <= bounds[1])
    return np.array([is_covered[part].mean() for part in np.array_split(np.argsort(key), count)])


@pytest.mark.parametrize(
    ("column", "case"),
    [(0, "plain"), (1, "plain"), (0, "large leaves"), (0, "weights"), (0, "groups"), (0, "warm")],
)
def test_easy_and_hard_rows_are_both_covered(column, case):
    (X, y), (new_X, new_y) = uneven_noise(2000, 0, column), uneven_noise(4000, 1, column)
    model = RandomForestRegressor(50, min_samples_leaf=20 if case == "large leaves" else 1)
    model.set_params(random_state=0, warm_start=case == "warm")
    if case == "warm":
        model.fit(X[:1500], y[:1500]).set_params(n_estimators=60)
    weights = np.arange(2000) % 4 if case == "weights" else None
    model.fit(X, y, weights, groups=np.arange(2000) // 2 if case == "groups" else None)
    bounds = model.predict_interval(new_X, level=0.9)
    found = coverage_by_part(bounds, new_y, new_X[:, column], 3)
    # Trees seldom split a column that sets only the noise, so they see less of its effect.
    assert_allclose(found, 0.9, atol=0.1 if column else 0.05)
    widths, hardness = bounds[1] - bounds[0], new_X[:, column]
    assert widths[hardness > 0.8].mean() > (1.5 if column else 4) * widths[hardness < 0.2].mean()


def test_even_noise_gets_a_nearly_even_width():
    rng = np.random.default_rng(0)
    X, y = rng.random((2500, 3)), rng.normal(size=2500)
    model = RandomForestRegressor(50, random_state=0).fit(X[:2000], y[:2000])
    widths = np.subtract(*model.predict_interval(X[2000:], level=0.9)[::-1])
    assert widths.std() < 0.12 * widths.mean()


@pytest.mark.parametrize(("n_rows", "n_trees"), [(60, 30), (120, 30), (400, 1), (400, 5)])
def test_small_tables_and_few_trees_keep_the_level(n_rows, n_trees):
    new_X, new_y = uneven_noise(500, 99, 0)
    found = []
    for seed in range(12):
        model = RandomForestRegressor(n_trees, random_state=seed)
        bounds = model.fit(*uneven_noise(n_rows, seed, 0)).predict_interval(new_X, level=0.8)
        found.append(coverage_by_part(bounds, new_y, new_y, 1))
    assert 0.77 < np.mean(found) < 0.9


def test_bounds_are_negative_only_if_a_target_was():
    X, y = uneven_noise(400, 0, 1)
    both = np.column_stack([np.abs(y), np.abs(y) - 0.5])
    lower, upper = RandomForestRegressor(20, random_state=0).fit(X, both).predict_interval(X)
    assert lower[:, 0].min() == 0
    assert lower[:, 1].min() < -0.5
    assert (lower < upper).all()


def test_rows_that_are_always_right_get_narrow_intervals():
    X, y = uneven_noise(3000, 0, 1)
    y = np.where(X[:, 0] > 0.7, y, 0)
    model = RandomForestRegressor(40, random_state=0).fit(X[:1500], y[:1500])
    lower, upper = model.predict_interval(X, level=0.9)
    assert upper[X[:, 0] < 0.6].max() < 0.5
    assert ((lower <= y) & (y <= upper))[1500:][X[1500:, 0] > 0.7].mean() > 0.8


def test_an_offset_an_outlier_and_rows_without_weight_change_little():
    X, y = uneven_noise(600, 0, 0)

    def widths(y, weights=None):
        model = RandomForestRegressor(30, random_state=0).fit(X, y, weights)
        return np.median(np.subtract(*model.predict_interval(X, level=0.8)[::-1]))

    is_first = np.arange(600) == 0
    assert widths(y + 1.7e9) == pytest.approx(widths(y), rel=0.05)
    assert widths(np.where(is_first, 1e12, y)) == pytest.approx(widths(y), rel=0.25)
    assert widths(np.where(is_first, 1e200, y), ~is_first) == pytest.approx(widths(y), rel=0.2)
    assert widths(np.full(600, 14.5)) == 0


def test_stored_models_give_the_same_intervals(tmp_path):
    X, y = uneven_noise(400, 0, 0)
    model = RandomForestRegressor(20, random_state=0).fit(X, y)
    save(model, tmp_path / "forest.brisk")
    for twin in load(tmp_path / "forest.brisk"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.predict_interval(X), model.predict_interval(X))
    assert_array_equal(np.array(model.predict_interval(X))[:, :1], model.predict_interval(X[:1]))


@pytest.mark.reference
@pytest.mark.parametrize("name", ["ames", "california-housing"])
def test_house_prices_are_covered_in_every_fifth(name):
    X = pd.read_csv(reference_file(f"{name}.csv.gz"), keep_default_na=name != "ames")
    y = X.pop("Sale_Price" if name == "ames" else "median_house_value").to_numpy()
    X = X.drop(columns="rownames", errors="ignore")
    bounds, predicted, constant = np.zeros((2, len(y))), np.zeros(len(y)), np.zeros(len(y))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        model = RandomForestRegressor(oob_score=True, random_state=0).fit(X.iloc[train], y[train])
        bounds[:, test] = model.predict_interval(X.iloc[test], level=0.9)
        predicted[test] = model.predict(X.iloc[test])
        constant[test] = 2 * np.quantile(np.abs(model.oob_prediction_ - y[train]), 0.9)
    fifths, width = coverage_by_part(bounds, y, predicted, 5), np.mean(bounds[1] - bounds[0])
    print(f"{name}: {fifths.mean():.1%}, {fifths.round(3)}; {width:,.0f}, {constant.mean():,.0f}")
    assert 0.88 <= fifths.mean() <= 0.93
    assert 0.85 <= fifths.min() <= fifths.max() <= 0.95
    assert width <= constant.mean()
    assert bounds.min() >= 0
