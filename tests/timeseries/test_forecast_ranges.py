"""Forecast ranges cover what they promise, and rounding is no part of a model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from statsmodels.api import OLS, add_constant

from brisklearn.timeseries import AutoRegressor, lag_matrix
from brisklearn.timeseries._uncertainty import expected_path, least_squares_bias, scatter_growth


def simulated(coef, n_series, n_steps):
    errors = np.random.default_rng(0).normal(size=(n_series, 200 + n_steps))
    return lfilter([1], np.append(1, np.negative(coef)), errors)[:, 200:]


def coverage(coef, n_steps, order, n_series):
    """Of the 95% ranges 1, 5, 20 and 40 steps ahead."""
    inside = []
    for series in simulated(coef, n_series, n_steps + 40):
        ahead = AutoRegressor(order).fit(series[:n_steps]).forecast(40)
        inside.append((ahead.lower <= series[n_steps:]) & (series[n_steps:] <= ahead.upper))
    return np.mean(inside, axis=0)[[0, 4, 19, 39]]


@pytest.mark.parametrize(
    ("coef", "n_steps", "order"),
    [([0.5], 15, "aic"), ([0.95], 50, 1), ([1], 100, "aic"), ([1.4, -0.7], 30, "bic")],
)
def test_ranges_cover_short_and_persistent_series(coef, n_steps, order):
    covered = coverage(coef, n_steps, order, 300)
    assert covered.min() > 0.9
    assert covered.mean() < 0.98


@pytest.mark.reference
@pytest.mark.parametrize("coef", [[0], [0.5], [0.95], [1], [1.5, -0.5]], ids=str)
def test_table_of_coverage(coef):
    for n_steps in (25, 50, 200):
        covered = coverage(coef, n_steps, "aic", 1000)
        print(coef, n_steps, covered)
        assert covered.min() > (0.85 if n_steps == 25 else 0.9)


def test_order_zero_gives_the_prediction_interval_of_a_mean():
    series = simulated([0], 1, 9)[0]
    expected = OLS(series, np.ones(9)).fit().get_prediction([1]).conf_int(obs=True)[0]
    ahead = AutoRegressor(0).fit(series).forecast(1)
    assert_allclose(np.r_[ahead.lower, ahead.upper], expected)


def test_scatter_is_the_delta_method():
    series = simulated([0.9, -0.4], 1, 40)[0]
    lags, target = lag_matrix(series, 2)
    fit = OLS(target, add_constant(lags)).fit()
    recent, root = series[-2:], np.linalg.cholesky(fit.cov_params())
    path = expected_path(recent, fit.params, 8)
    slopes = [(expected_path(recent, fit.params + 1e-7 * way, 8) - path) / 1e-7 for way in root.T]
    found = scatter_growth(recent, path, fit.params[1:], root)
    assert_allclose(found, np.linalg.norm(slopes, axis=0), rtol=1e-5)


@pytest.mark.parametrize("coef", [[0.5], [0.5, 0.2], [0.4, -0.2, 0.3], [0.3, 0.1, -0.2, 0.3]])
def test_bias_agrees_with_simulation(coef):
    series = simulated(coef, 8000, 80 + len(coef))
    rows = np.lib.stride_tricks.sliding_window_view(series, len(coef) + 1, axis=1)[..., ::-1]
    rows = rows - rows.mean(axis=1, keepdims=True)
    products = rows.transpose(0, 2, 1) @ rows
    estimates = np.linalg.solve(products[:, 1:, 1:], products[:, 1:, :1])[..., 0]
    assert_allclose(least_squares_bias(np.array(coef), 80), estimates.mean(0) - coef, atol=0.005)


@pytest.mark.parametrize("transformation", [None, "log", "sqrt"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_last_bits_of_a_constant_get_no_coefficient(dtype, transformation):
    series = (1 + np.finfo(dtype).eps * (np.arange(60) % 3)).astype(dtype)
    model = AutoRegressor(3, transformation=transformation).fit(series)
    assert not model.coef_.any()
    assert_allclose(model.forecast(5).prediction, 1, rtol=1e-6)


@pytest.mark.parametrize(("offset", "dtype"), [(300, np.float32), (1.7e9, np.float64)])
def test_lags_that_differ_by_rounding_get_the_weights_of_the_exact_series(offset, dtype):
    wave = np.sin(np.arange(100) / 3)
    model = AutoRegressor(8).fit((offset + wave).astype(dtype))
    assert_allclose(model.coef_, AutoRegressor(8).fit(wave).coef_, atol=1e-3)


def test_a_series_of_the_largest_floats():
    series = np.where(np.arange(40) % 4, 1.0, -1.0)
    model = AutoRegressor(4).fit(1.7e308 * series)
    assert_allclose(model.forecast(4).prediction / 1.7e308, series[:4])
