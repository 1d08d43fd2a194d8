"""What is only the rounding of X gets no coefficient, and what is small but real keeps its own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from brisklearn.base import clone, is_classifier
from brisklearn.decomposition import PCA
from brisklearn.linear_model import (
    BayesianLinearClassifier,
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)
from brisklearn.pipeline import make_pipeline
from brisklearn.preprocessing import PolynomialFeatures, StandardScaler, TableEncoder

pytestmark = pytest.mark.filterwarnings("error")
MODELS = [
    LinearRegression(),
    LinearRegression(positive=True),
    Ridge(1e-30),
    Ridge(1e-20, positive=True),
    RidgeCV([1e-20, 1e-12]),
    Lasso(0),
    Lasso(1e-14),
    ElasticNet(1e-18),
    LassoCV(alphas=[1e-15], cv=2),
    LogisticRegression(C=np.inf),
    LogisticRegression(C=1e18, tol=1e-10),
    LogisticRegression(C=1e15, l1_ratio=1, tol=1e-10),
    BayesianLinearClassifier(n_draws=640, random_state=0),
]


def standardised(X):
    return ((X - X.mean(axis=0, dtype=float)) / X.std(axis=0, dtype=float)).astype(X.dtype)


def with_a_rounded_relation(kind, rng):
    """A table whose first column is of ordinary size."""
    level, shares = rng.normal(20, 0.5, 200), rng.dirichlet(np.ones(4), 200)
    degrees = np.column_stack([level, level + 273.15])
    single, other = shares.astype(np.float32), rng.normal(size=200)
    return {
        "offset": degrees,
        "scaled offset": standardised(degrees),
        "scaled float32 offset": standardised(degrees.astype(np.float32)),
        "scaled time": standardised(np.column_stack([level, 1.7e9 + 3600 * level])),
        "float32 shares": single,
        "widened shares": single.astype(float),
        "scaled shares": standardised(single.astype(float)),
        "mixed frame": pd.DataFrame(single).add_prefix("share").assign(other=other),
        "last bits": np.column_stack([other, 0.3 + rng.integers(-6, 7, 200) * 2.0**-54]),
        "float32 last bits": np.column_stack([other, single.sum(axis=1)]),
    }[kind]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_rounding_gets_no_coefficient(model):
    rng = np.random.default_rng(0)
    for kind in (
        *("offset", "scaled offset", "scaled float32 offset", "scaled time", "float32 shares"),
        *("widened shares", "scaled shares", "mixed frame", "last bits", "float32 last bits"),
    ):
        X = with_a_rounded_relation(kind, rng)
        values = np.asarray(X, float)
        y = standardised(values)[:, 0] + rng.normal(size=200)
        coef = clone(model).fit(X, y > 0 if is_classifier(model) else y).coef_.ravel()
        assert 0.3 < (values @ coef).std() < 3, kind
        assert np.abs(coef * values.std(axis=0)).max() < 10, kind
        assert "last bits" not in kind or coef[1] == 0, kind


def test_leaving_rounding_out_gives_the_fit_without_the_column():
    rng = np.random.default_rng(1)
    X = with_a_rounded_relation("scaled float32 offset", rng)
    y = X[:, 0] + rng.normal(size=200)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 1
    assert_allclose(model.coef_, np.polyfit(X[:, 0], y, 1)[0] / 2, 1e-4)
    assert LinearRegression(tol=0).fit(X, y).rank_ == 2
    both, one = (LogisticRegression(C=np.inf, tol=1e-9).fit(t, y > 0) for t in (X, X[:, :1]))
    assert_allclose(both.predict_proba(X), one.predict_proba(X[:, :1]), 0, 1e-4)


@pytest.mark.parametrize("model", [MODELS[0], MODELS[2], MODELS[5], MODELS[9]], ids=str)
@pytest.mark.parametrize("size", [1e-7, 1e-11])
def test_a_small_difference_that_explains_the_target_is_kept(model, size):
    rng = np.random.default_rng(2)
    common, difference, noise = rng.normal(size=(3, 400))
    X, y = np.column_stack([common, common + size * difference]), difference + noise
    y = y > 0 if is_classifier(model) else y
    expected = clone(model).fit(np.column_stack([common, difference]), y).coef_.ravel()[1]
    assert clone(model).fit(X, y).coef_.ravel()[1] * size == pytest.approx(expected, 1e-3)


def test_whole_numbers_are_exact():
    rng = np.random.default_rng(3)
    start = rng.integers(1_500_000_000, 1_700_000_000, 100)
    X = np.column_stack([start, start + rng.integers(10, size=100)])
    assert LinearRegression().fit(X, rng.normal(size=100)).rank_ == 2
    counts = np.float32(1.6e7 + np.arange(10))[:, None]
    assert_allclose(LinearRegression().fit(counts, np.arange(10)).coef_, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_of_columns_in_unlike_units_are_fitted_as_well_as_their_values_allow(dtype):
    rng = np.random.default_rng(7)
    plain = rng.normal(size=(500, 4))
    measured = [0.997, 0.08, 3.3, 50] + plain * [0.002, 0.02, 0.15, 20]
    measured[:, 3] = (2 * measured[:, 3]).round() / 2
    X = PolynomialFeatures(3, include_bias=False).fit_transform(measured).astype(dtype)
    y = plain.sum(axis=1) + plain[:, 0] * plain[:, 1] + rng.normal(size=500)
    for model in (LinearRegression(), Ridge(1e-30), Lasso(1e-13)):
        assert 0.8 < (y - model.fit(X, y).predict(X)).std() < 1.03
    assert LogisticRegression(C=np.inf).fit(X, y > 0).score(X, y > 0) > 0.82
    assert dtype == np.float32 or LinearRegression().fit(X, y).rank_ == X.shape[1]


def fitted(model, X, y, weights=None):
    return clone(model).fit(X, y > 0 if is_classifier(model) else y, weights)


@pytest.mark.parametrize("model", [*MODELS[:2], Lasso(0), LassoCV(alphas=5), MODELS[9]], ids=str)
def test_extreme_sizes_give_the_same_fit_or_a_message(model):
    rng = np.random.default_rng(4)
    X, weights = rng.normal(size=(60, 2)), rng.uniform(1, 2, 60)
    y = X @ [1, 2] + 2 * rng.normal(size=60)
    plain = fitted(model, X, y, weights).coef_
    for of_X, of_y, of_weights in [(1e130, 1e-130, 1), (1e-130, 1e130, 1e300), (1, 1, 1e-310)]:
        coef = fitted(model, X * of_X, y * of_y, weights * of_weights).coef_
        assert_allclose(coef * of_X / (1 if is_classifier(model) else of_y), plain, 1e-3)
    for of_X, of_y in [(1e-200, 1), (1e300, 1), (1, 1e-200), (1, 1e300)][
        : 4 - 2 * is_classifier(model)
    ]:
        with pytest.raises(ValueError, match="Rescale"):
            fitted(model, X * of_X, y * of_y)


@pytest.mark.parametrize("model", [MODELS[0], RidgeCV(), Lasso(0.1), LogisticRegression()], ids=str)
def test_the_largest_floats_in_idle_rows_and_queries(model):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(60, 2))
    y = X @ [4, -4] + rng.normal(size=60)
    expected = fitted(model, X[1:], y[1:])
    X[0] = y[0] = 1.7e308
    assert_allclose(fitted(model, X, y, np.arange(60) > 0).coef_, expected.coef_, 1e-6)
    with pytest.raises(ValueError, match="overflow"):
        expected.predict(X)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_ridge_cv_chooses_alike_under_any_unit_of_weight(unit):
    rng = np.random.default_rng(6)
    X, alphas = rng.normal(size=(40, 8)), np.logspace(-2, 3, 6)
    y = (X[:, 0] + rng.normal(size=40)) * unit**0.1
    model = RidgeCV(alphas * unit).fit(X, y, np.full(40, unit))
    assert model.alpha_ / unit == pytest.approx(RidgeCV(alphas).fit(X, y).alpha_)
    assert model.alpha_ > alphas[0] * unit


def test_float32_times_in_two_units_give_logistic_regression_one_direction():
    rng = np.random.default_rng(0)
    z = rng.normal(size=700)
    seconds, y = 1.7e9 + 1e5 * z, z + rng.logistic(size=700) > 0
    X = np.column_stack([seconds, seconds / 86400]).astype(np.float32)
    model, alone = (LogisticRegression(C=np.inf).fit(table, y) for table in (X, X[:, :1]))
    later = X + np.float32([0, 0.01])
    assert_allclose(model.decision_function(later), alone.decision_function(X[:, :1]), 0, 0.02)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("steps", [[PCA()], [PCA(), StandardScaler()], [TableEncoder()]], ids=repr)
def test_an_earlier_step_does_not_pass_rounding_off_as_a_column(steps, dtype):
    rng = np.random.default_rng(0)
    celsius = rng.normal(36.8, 0.3, 300)
    X = np.column_stack([celsius, 1.8 * celsius + 32]).astype(dtype)
    y = 5 * celsius + rng.normal(size=300)
    model = make_pipeline(*clone(steps), LinearRegression()).fit(X, y)
    # A second thermometer that shows one decimal, 0.03 °C off at worst.
    read = np.column_stack([X[:, 0], X[:, 1].round(1)])
    assert_allclose(model.predict(read), np.polyval(np.polyfit(celsius, y, 1), celsius), atol=0.2)


def test_a_long_sum_that_should_be_one_gets_no_coefficient():
    rng = np.random.default_rng(0)
    totals = rng.dirichlet(np.ones(3000), 200).cumsum(axis=1)[:, -1:]
    assert np.ptp(totals) > 32 * np.finfo(float).eps
    assert LinearRegression().fit(totals, rng.normal(size=200)).coef_ == 0


def test_a_constant_too_large_for_fractions_is_still_only_rounding():
    rng = np.random.default_rng(0)
    x, last_bits = rng.normal(size=200), rng.integers(0, 60, 200)
    X, y = np.column_stack([x, 2.0**70 + 2.0**18 * last_bits]), x + rng.normal(size=200)
    for model in (Ridge(), Lasso(0.01), LogisticRegression()):
        assert model.fit(X, y > 0).coef_.flat[1] == 0


def test_an_outlier_does_not_make_logistic_regression_fit_the_rounding_of_a_sum():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 1, (500, 3))
    y = X[:, 0] - X[:, 1] + rng.logistic(size=500) > 0
    X[0, 2] = 1e9
    with_sum = np.column_stack([X, X[:, 0] + X[:, 1]]).astype(np.float32)
    plain, model = (LogisticRegression(C=np.inf).fit(each, y) for each in (X, with_sum))
    assert np.abs(model.coef_).max() < 2
    assert_allclose(model.predict_proba(with_sum), plain.predict_proba(X), atol=1e-4)


def parts_of_a_whole(kind, rng):
    if kind == "shares":
        return rng.dirichlet(np.ones(60), 600)
    X = np.eye(40)[rng.integers(40, size=120 if kind == "wide" else 1500)]
    return np.tile(X, 4) if kind == "wide" else X


@pytest.mark.parametrize("offset", [1e6, 1.7e9])
@pytest.mark.parametrize("kind", ["indicators", "wide", "shares"])
def test_the_rounding_of_many_offset_columns_adds_up_to_no_direction(kind, offset):
    rng = np.random.default_rng(0)
    X = parts_of_a_whole(kind, rng)
    y = X @ rng.normal(size=X.shape[1]) + 0.1 * rng.normal(size=len(X))
    expected, _, rank, _ = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-9)
    model = LinearRegression().fit(X + offset, y)
    assert model.rank_ == rank
    assert_allclose(model.coef_, expected, atol=1e-4 if kind == "shares" else 1e-9)


def test_logistic_regression_on_offset_indicators():
    rng = np.random.default_rng(0)
    X = parts_of_a_whole("indicators", rng)
    y = rng.random(len(X)) < 0.5
    shares = y @ X / X.sum(axis=0)
    odds = np.log(shares / (1 - shares))
    model = LogisticRegression(C=np.inf, tol=1e-10).fit(X + 1e6, y)
    assert_allclose(model.coef_[0], odds - odds.mean(), atol=1e-7)


@pytest.mark.parametrize("offset", [1.7e9, 2.0**30 + 128])
def test_a_rare_step_from_a_round_offset_keeps_its_coefficient(offset):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=5000), np.zeros(5000)])
    # Rows that an evenly spaced sample leaves out.
    X[[1, 7, 13], 1] = 1
    y = X @ [2, 5] + rng.normal(size=5000)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    assert_allclose(LinearRegression().fit(X + np.array([0, offset]), y).coef_, expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_left_out_errors_at_an_offset_are_those_of_refits(form):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(9, size=(30, 3)), np.eye(30)[:, :3]])
    y = X[:, 0] + rng.normal(size=30)
    expected = []
    for row in range(30):
        rows, targets = np.delete(X, row, 0), np.delete(y, row)
        centred = rows - rows.mean(axis=0)
        coef = np.linalg.solve(centred.T @ centred + 1e-7 * np.eye(6), targets @ centred)
        expected.append((y[row] - targets.mean() - (X[row] - rows.mean(axis=0)) @ coef) ** 2)
    model = RidgeCV([1e-7], store_cv_results=True).fit(form(X + 1.7e9), y)
    assert_allclose(model.cv_results_.ravel(), expected, rtol=1e-6)
