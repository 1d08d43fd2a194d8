import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.ar_model import AutoReg, ar_select_order

from brisklearn.datasets import load_sunspots
from brisklearn.exceptions import DataWarning
from brisklearn.timeseries import AutoRegressor, backtest, lag_matrix
from facilities import pl

SUNSPOTS = load_sunspots().target


def simulated(n_steps, seed):
    series = np.random.default_rng(seed).normal(size=n_steps)
    for now in range(3, n_steps):
        series[now] += 2 + 0.6 * series[now - 1] - 0.3 * series[now - 3]
    return series


def ranges(model, steps=12):
    ahead = model.forecast(steps)
    return np.array([ahead.lower, ahead.prediction, ahead.upper])


def test_lag_matrix_looks_back_by_each_lag():
    X, y = lag_matrix(SUNSPOTS, [12, 1])
    shifted = pd.concat([pd.Series(SUNSPOTS).shift(lag) for lag in (12, 1, 0)], axis=1).dropna()
    np.testing.assert_array_equal(np.c_[X, y], shifted)
    np.testing.assert_array_equal(lag_matrix(SUNSPOTS, 3)[0], lag_matrix(SUNSPOTS, [1, 2, 3])[0])
    for lags in (0, [], [1, -1], 2.5, 309, 10**15):
        with pytest.raises(ValueError, match="lag"):
            lag_matrix(SUNSPOTS, lags)


@pytest.mark.parametrize("order", [0, 1, 2, 9, 30])
@pytest.mark.parametrize("series", [SUNSPOTS, simulated(9000, 0)], ids=["sunspots", "long"])
def test_fit_and_ranges_agree_with_statsmodels(series, order):
    ours, peer = AutoRegressor(order).fit(series), AutoReg(series, order).fit()
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], peer.params, rtol=1e-9, atol=1e-12)
    assert ours.noise_std_**2 == pytest.approx(peer.sigma2, rel=1e-12)
    ahead = ours.forecast(25, level=[0.9, 0.5])
    expected = peer.get_prediction(len(series), len(series) + 24)
    np.testing.assert_allclose(ahead.prediction, expected.predicted_mean, rtol=1e-10)
    for level, lower, upper in zip(ahead.level, ahead.lower, ahead.upper, strict=True):
        # The peer takes the coefficients as known, which matters less as the series grows.
        ratios = (upper - lower) / np.ptp(expected.conf_int(1 - level), axis=1)
        assert 1 < ratios.min() <= ratios.max() < 1 + (40 + 8 * order) / len(series)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_chosen_order_agrees_with_statsmodels(criterion):
    noise = np.random.default_rng(0).normal(size=100)
    for series in (SUNSPOTS, noise, *(simulated(70, seed) for seed in range(8))):
        expected = len(ar_select_order(series, 12, ic=criterion).ar_lags or [])
        assert AutoRegressor(criterion, max_order=12).fit(series).order_ == expected


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 2.0**600), (0, 2.0**-600)])
def test_offsets_and_units_change_nothing(offset, unit):
    counts = SUNSPOTS.round()
    expected, model = AutoRegressor().fit(counts), AutoRegressor().fit(counts * unit + offset)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-10)
    np.testing.assert_allclose((ranges(model) - offset) / unit, ranges(expected), atol=1e-6)


@pytest.mark.parametrize("order", ["aic", 6])
@pytest.mark.parametrize(
    "rule",
    [lambda t: 14.62 + 0 * t, lambda t: 1.7e9 + 60 * t, lambda t: np.sin(t / 3), lambda t: t % 4],
    ids=["constant", "timestamps", "sine", "cycle"],
)
def test_a_series_without_noise_is_continued_exactly(rule, order):
    series = rule(np.arange(112.0))
    model = AutoRegressor(order).fit(series[:100])
    np.testing.assert_allclose(ranges(model), np.tile(series[100:], (3, 1)), rtol=0, atol=1e-6)


def test_transformations_keep_the_ranges_positive():
    assert AutoRegressor().fit(SUNSPOTS).forecast(30).lower.min() < 0
    roots = ranges(AutoRegressor().fit(np.sqrt(SUNSPOTS)), 30)
    assert roots.min() < 0
    actual = ranges(AutoRegressor(transformation="sqrt").fit(SUNSPOTS), 30)
    np.testing.assert_allclose(actual, roots.clip(0) ** 2)
    logarithms = ranges(AutoRegressor().fit(np.log(SUNSPOTS + 1)))
    actual = ranges(AutoRegressor(transformation="log").fit(SUNSPOTS + 1))
    np.testing.assert_allclose(actual, np.exp(logarithms))


def dated(frequency):
    return pd.Series(SUNSPOTS, pd.date_range("1990-01-01", periods=309, freq=frequency))


def test_every_container_and_calendar_gives_the_same_result():
    expected = ranges(AutoRegressor().fit(SUNSPOTS))
    forms = [SUNSPOTS.tolist(), SUNSPOTS[:, None], pl.Series(SUNSPOTS), pl.DataFrame(SUNSPOTS)]
    forms += [dated("B"), dated("MS").to_period(), dated("D").tz_localize("UTC").to_frame()]
    forms += [dated("MS").shift(14, freq="D"), pd.Series(SUNSPOTS, dtype="Float64")]
    forms += [pd.Series(SUNSPOTS, dated("B").index.to_numpy())]
    forms += [dated("MS").rename(str), dated("B").rename(pd.Timestamp.date)]
    forms += [pd.Series(SUNSPOTS).rename(f"{text}{{}}".format) for text in ("", "1990-01-x")]
    for series in forms:
        np.testing.assert_array_equal(ranges(AutoRegressor().fit(series)), expected)


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([1, 2, np.nan, 4, None], "2 missing value.*position 2"),
        (pd.Series([1, pd.NA, 3], dtype="Int64"), "missing value.*position 1"),
        (pl.Series([1, 2, None]), "missing value.*position 2"),
        (np.ma.masked_equal([1, -99, 3], -99), "missing value.*position 1"),
        (dated("MS").drop(pd.Timestamp("1990-03-01")), "gap.*1990-02-01.*1990-04-01"),
        (dated("MS").to_period().drop(pd.Period("1990-03")), "gap.*1990-02 to 1990-04"),
        (dated("B").drop(pd.Timestamp("1990-01-10")), "gap.*1990-01-09.*1990-01-11"),
        (dated("MS").rename(lambda day: f"{day:%Y-%m}").drop("1990-03"), "gap.*1990-02.*1990-04"),
        (dated("D").drop(pd.Timestamp("1990-01-10")).rename(pd.Timestamp.date), "gap.*1990-01-09"),
        (dated("D")[::-1], "oldest first"),
        (dated("D")[::-1].rename(str), "oldest first"),
        ([1, np.inf, 3], "infinity"),
        (["a", "b"], "text"),
        (np.ones((9, 2)), "column of values"),
        ([], "shape"),
    ],
)
def test_gaps_and_other_faults_are_named(series, message):
    for call in (
        AutoRegressor().fit,
        lambda series: lag_matrix(series, 1),
        lambda series: backtest(AutoRegressor(), series, test_size=1),
    ):
        with pytest.raises(ValueError, match=message):
            call(series)


@pytest.mark.parametrize("dtype", [int, float])
def test_a_skipped_year_warns(dtype):
    with pytest.warns(DataWarning, match="1749(.0)? to 1751"):
        AutoRegressor().fit(pd.Series(SUNSPOTS, np.arange(1700, 2009, dtype=dtype)).drop(1750))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AutoRegressor(154).fit(SUNSPOTS), "at least 310 values"),
        (lambda: AutoRegressor(max_order=200).fit(SUNSPOTS), "max_order=200"),
        (lambda: AutoRegressor("best").fit(SUNSPOTS), "order must be 'aic', 'bic' or an integer"),
        (lambda: AutoRegressor(transformation="log").fit(SUNSPOTS), "position 11.*'sqrt'"),
        (lambda: AutoRegressor(transformation="sqrt").fit(SUNSPOTS - 1), "value -1"),
        (lambda: AutoRegressor().fit(SUNSPOTS).forecast(0), "steps"),
        (lambda: AutoRegressor().fit(SUNSPOTS).forecast(level=[0.5, 95]), "level"),
        (lambda: AutoRegressor(1).fit(2.0 ** np.arange(20)).forecast(2000), "without bound"),
        (lambda: backtest(AutoRegressor(), SUNSPOTS, test_size=309), "Lower test_size"),
        (lambda: backtest(AutoRegressor(9), SUNSPOTS, test_size=300), r"series\[0:9\]"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("window", [None, 80])
def test_backtest_sees_only_the_past(window):
    result = backtest(AutoRegressor(2), SUNSPOTS, test_size=10, steps=3, level=0.6, window=window)
    expected = []
    for target in range(299, 309):
        past = SUNSPOTS[: target - 2][-(window or 309) :]
        ahead = AutoReg(past, 2).fit().get_prediction(len(past), len(past) + 2)
        own = AutoRegressor(2).fit(past).forecast(3, level=0.6)
        expected.append([ahead.predicted_mean[-1], own.lower[-1], own.upper[-1]])
    prediction, lower, upper = np.transpose(expected)
    actual = SUNSPOTS[299:]
    np.testing.assert_allclose(np.c_[result.prediction, result.lower, result.upper], expected)
    assert result.coverage == np.mean((lower < actual) & (actual < upper))
    assert result.mean_width == pytest.approx(np.mean(upper - lower))
    assert result.mean_absolute_error == pytest.approx(np.abs(actual - prediction).mean())
    assert result.naive_error == pytest.approx(np.abs(actual - SUNSPOTS[296:306]).mean())


def test_ranges_cover_as_promised_when_the_model_is_true():
    # Many series, since all forecasts of one share the error of its estimated noise.
    options = {"test_size": 40, "steps": 2, "level": [0.5, 0.9]}
    results = [backtest(AutoRegressor(3), simulated(600, seed), **options) for seed in range(40)]
    coverage = np.mean([result.coverage for result in results], axis=0)
    np.testing.assert_allclose(coverage, [0.5, 0.9], atol=0.04)


@pytest.mark.reference
@pytest.mark.parametrize("transformation", [None, "sqrt"])
def test_sunspot_backtest(transformation):
    model = AutoRegressor(transformation=transformation)
    result = backtest(model, SUNSPOTS, test_size=150, level=0.9)
    assert result.coverage >= 0.8
    assert result.mean_width < 55


def test_a_backtest_fits_to_float32_as_a_user_would():
    series = (3e8 + 32 * np.random.default_rng(0).integers(0, 3, 60)).astype(np.float32)
    alone = AutoRegressor(2).fit(series[:-1]).forecast().prediction
    assert backtest(AutoRegressor(2), series, test_size=1).prediction.tolist() == alone.tolist()
