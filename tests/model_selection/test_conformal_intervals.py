"""ConformalRegressor: its ranks against a direct computation, its coverage, and its splits."""

import numpy as np
import pandas as pd
import pytest

from brisklearn.dummy import DummyRegressor
from brisklearn.exceptions import DataWarning, NotFittedError
from brisklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from brisklearn.model_selection import ConformalRegressor, KFold, RepeatedKFold, _intervals
from brisklearn.neighbors import KNeighborsRegressor


def uneven(n_rows, seed=0):
    """The prediction follows column 0, and the noise column 1."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 3))
    return X, 3 * X[:, 0] + np.where(X[:, 1] > 0, 2, 0.2) * rng.normal(size=n_rows)


def covered(model, X, y, level=0.9):
    lower, upper = model.predict_interval(X, level=level)
    return (lower <= y) & (y <= upper)


def around_zero(**parameters):
    zero = DummyRegressor(strategy="constant", constant=0).fit([[0]], [0])
    return ConformalRegressor(zero, cv="prefit", **parameters)


@pytest.mark.parametrize(
    ("n_rows", "level", "rank"), [(19, 0.95, 19), (9, 0.9, 9), (30, 0.9, 28), (99, 0.55, 55)]
)
def test_a_constant_width_is_the_order_statistic_of_the_theorem(n_rows, level, rank):
    y = np.random.default_rng(0).normal(size=n_rows)
    model = around_zero(difficulty=None).fit(np.zeros((n_rows, 1)), y)
    radius = np.sort(np.abs(y))[rank - 1]
    np.testing.assert_allclose(model.predict_interval([[0]], level=level), [[-radius], [radius]])


def test_folds_rank_the_errors_of_separate_fits_and_then_use_all_rows():
    X, y = uneven(59)
    errors = [y[b] - Ridge().fit(X[a], y[a]).predict(X[b]) for a, b in KFold(3).split(X)]
    radius = np.sort(np.abs(np.concatenate(errors)))[53]
    model = ConformalRegressor(Ridge(), cv=KFold(3), difficulty=None).fit(X, y)
    middle = Ridge().fit(X, y).predict(X)
    np.testing.assert_array_equal(model.predict(X), middle)
    bounds = model.predict_interval(X, level=0.9)
    np.testing.assert_allclose(bounds, [middle - radius, middle + radius], atol=1e-9)


@pytest.mark.parametrize(
    "cv",
    [None, 0.5, KFold(4), RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)],
    ids=["folds", "share", "splitter", "repeats"],
)
def test_easy_and_hard_rows_are_both_covered(cv):
    model = ConformalRegressor(Ridge(), cv=cv).fit(*uneven(2400))
    X, y = uneven(4000, seed=1)
    hits, is_hard = covered(model, X, y), X[:, 1] > 0
    assert 0.87 < hits.mean() < 0.93
    assert min(hits[is_hard].mean(), hits[~is_hard].mean()) > 0.8
    widths = np.diff(model.predict_interval(X), axis=0)[0]
    assert widths[is_hard].mean() > 3 * widths[~is_hard].mean()


@pytest.mark.parametrize("seed", range(3))
def test_even_noise_costs_little_width(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 4))
    y = X[:, 0] + rng.normal(size=1000)
    lower, upper = ConformalRegressor(Ridge()).fit(X, y).predict_interval(-X, level=0.9)
    assert (upper - lower).mean() == pytest.approx(2 * 1.645, rel=0.08)


def test_few_rows_keep_the_guarantee_on_average():
    rng = np.random.default_rng(0)
    model, X = around_zero(), np.zeros((200, 1))
    draws = (rng.standard_cauchy(212) for _ in range(150))
    shares = [covered(model.fit(X[:12], y[:12]), X, y[12:], 0.8).mean() for y in draws]
    assert np.mean(shares) == pytest.approx(11 / 13, abs=0.02)


def test_the_prediction_alone_can_set_the_width():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 20, (6000, 1))
    y = X[:, 0] * rng.normal(10, 1, 6000)
    model = ConformalRegressor(Ridge(), difficulty="prediction").fit(X[:2000], y[:2000])
    hits = covered(model, X[2000:], y[2000:])[np.argsort(X[2000:, 0])]
    np.testing.assert_allclose(hits.reshape(5, -1).mean(axis=1), 0.9, atol=0.05)


def test_few_rows_do_not_count_the_prediction_twice():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(10):
        X = rng.uniform(1, 10, (110, 1))
        model = ConformalRegressor(Ridge(), cv=2).fit(X, X[:, 0] * rng.normal(10, 1, 110))
        narrow, wide = np.diff(model.predict_interval([[3], [8]]), axis=0)[0]
        ratios.append(wide / narrow)
    assert np.mean(ratios) == pytest.approx(8 / 3, rel=0.25)


def test_intervals_nest_and_hold_the_prediction():
    X, y = uneven(300)
    model = ConformalRegressor(Ridge()).fit(X, y)
    (a, b), (c, d) = (model.predict_interval(X, level=level) for level in (0.5, 0.99))
    assert (np.diff([c, a, model.predict(X), b, d], axis=0) > 0).all()


@pytest.mark.parametrize("cv", [None, RepeatedKFold(random_state=0)], ids=["folds", "repeats"])
def test_too_few_rows_say_how_many_are_needed(cv):
    X, y = uneven(15)
    model = ConformalRegressor(Ridge(), cv=cv).fit(X, y)
    with pytest.raises(ValueError, match=r"at least 19 calibration rows, and fit had 15.*0\.9375"):
        model.predict_interval(X)
    assert np.isfinite(model.predict_interval(X, level=0.9375)).all()


def test_rows_too_few_to_teach_a_width_are_all_ranked():
    y = np.arange(1.0, 200)
    upper = around_zero().fit(np.zeros((199, 1)), y).predict_interval([[0]], level=0.995)[1]
    assert upper == pytest.approx(199)


def test_more_rows_never_lower_the_highest_level_below_99_percent():
    for n_rows in (99, 199, 200):
        X, y = uneven(n_rows)
        assert covered(around_zero().fit(X[:, :1], y), X[:, :1], y, 0.99).mean() > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_bounds_stop_at_zero_if_the_targets_do(sign):
    X = np.linspace(0, 1, 200)[:, None]
    y, far = sign * np.exp(6 * X[:, 0]), [[-5], [0]]
    bounds = sign * np.array(ConformalRegressor(LinearRegression()).fit(X, y).predict_interval(far))
    assert (bounds.min(axis=0) == 0).all()
    assert (bounds.max(axis=0) > 0).all()
    free = ConformalRegressor(LinearRegression(), bounds=None).fit(X, y).predict_interval(far)
    assert (sign * np.array(free)).min() < 0


def test_stated_bounds_are_kept_and_checked():
    X, y = uneven(200)
    model = ConformalRegressor(Ridge(), bounds=(-2, 2)).fit(X, y.clip(-2, 2))
    assert np.abs(model.predict_interval(3 * X)).max() == 2
    with pytest.raises(ValueError, match="beyond bounds"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="from low to high"):
        model.set_params(bounds=(1, 0)).fit(X, y)


@pytest.mark.parametrize(
    ("scale", "offset"), [(2.0**-500, 0), (2.0**500, 0), (1, 1.7e9)], ids=["tiny", "huge", "offset"]
)
def test_intervals_follow_the_units_of_the_target(scale, offset):
    X, y = uneven(300)
    y = np.round(y * 64) / 64
    model = ConformalRegressor(KNeighborsRegressor(4), bounds=None)
    expected = model.fit(X, y).predict_interval(X)
    found = np.array(model.fit(X, y * scale + offset).predict_interval(X))
    np.testing.assert_allclose((found - offset) / scale, expected, atol=0.05 if offset else 1e-9)


def test_tied_errors_stay_inside():
    X, _ = uneven(400)
    for y in (np.full(400, 14.62), np.resize([0.1, 0.7], 400), 1.0 * (np.arange(400) < 3)):
        model = ConformalRegressor(DummyRegressor(strategy="constant", constant=y[-1]))
        assert covered(model.fit(X, y), X, y).mean() >= 0.9


def test_one_wild_target_leaves_the_widths_alone():
    X, y = uneven(600)
    model = ConformalRegressor(DummyRegressor(strategy="median"))
    usual = np.diff(model.fit(X, y).predict_interval(X, level=0.9), axis=0)
    y[0] = 1e12
    assert np.diff(model.fit(X, y).predict_interval(X, level=0.9), axis=0).max() < 1.5 * usual.max()


def test_each_target_has_its_own_interval():
    X, y = uneven(1500)
    Y = np.column_stack([y, np.random.default_rng(1).normal(100 * np.exp(X[:, 2]), 10)])
    hits = covered(ConformalRegressor(Ridge()).fit(X[:700], Y[:700]), X[700:], Y[700:])
    np.testing.assert_allclose(hits.mean(axis=0), [0.9, 0.9], atol=0.04)


def test_weights_count_in_the_coverage_whatever_their_scale():
    X, y = uneven(2000)
    weights = np.where(X[:, 1] > 0, 20.0, 1.0)
    model = ConformalRegressor(Ridge(alpha=1e-9), difficulty=None)
    hits = covered(model.fit(X, y, sample_weight=weights), X, y)
    assert np.average(hits, weights=weights) == pytest.approx(0.9, abs=0.01)
    np.testing.assert_array_equal(covered(model.fit(X, y, sample_weight=weights * 1e9), X, y), hits)


def test_rows_without_weight_are_absent():
    X, y = uneven(400)
    X, weights = X[:, :1], np.arange(400) < 300
    expected = around_zero().fit(X[:300], y[:300]).predict_interval(X)
    found = around_zero().fit(X, np.where(weights, y, 1e9), sample_weight=weights)
    np.testing.assert_array_equal(found.predict_interval(X), expected)


@pytest.mark.parametrize("bounds", ["auto", (0, None)], ids=["auto", "stated"])
def test_a_row_without_weight_does_not_lift_the_bounds(bounds):
    y = np.arange(-1.0, 40)
    model = around_zero(bounds=bounds).fit(np.zeros((41, 1)), y, sample_weight=y >= 0)
    assert model.predict_interval([[0]])[0] == 0


@pytest.mark.parametrize("cv", [None, 0.5])
def test_groups_give_the_coverage_of_other_groups(cv):
    def patients(seed):
        X, y = uneven(400, seed)
        return X.repeat(4, axis=0), y.repeat(4)

    model = ConformalRegressor(KNeighborsRegressor(1), cv=cv)
    assert covered(model.fit(*patients(0)), *patients(1)).mean() < 0.7
    model.fit(*patients(0), groups=np.arange(1600) // 4)
    assert covered(model, *patients(1)).mean() > 0.84


def test_the_width_does_not_memorise_groups():
    rng = np.random.default_rng(0)
    model, shares = ConformalRegressor(Ridge(), difficulty="prediction"), []
    groups = np.arange(1000) // 100
    for _ in range(25):
        X, noise = rng.normal(size=(510, 1)), rng.normal(size=510)
        y = 3 * X[:, 0] + noise
        model.fit(X[groups], y[groups] + 0.1 * rng.normal(size=1000), groups=groups)
        shares.append(covered(model, X[10:], y[10:]).mean())
    assert np.mean(shares) > 0.84


def test_a_group_that_spans_two_periods_stays_in_one_block(monkeypatch):
    X, y = uneven(600)
    groups, found = (np.arange(600) + 10) // 20, []
    learn = _intervals.learn_difficulty
    monkeypatch.setattr(
        _intervals, "learn_difficulty", lambda seen, *rest: found.append(seen) or learn(seen, *rest)
    )
    y = pd.Series(y, pd.date_range("2020-01-01", periods=600))
    ConformalRegressor(Ridge(), difficulty="prediction").fit(X, y, groups=groups)
    blocks = pd.Series(found[0].blocks)
    assert blocks.nunique() == 5
    assert blocks.groupby(groups[100:]).nunique().max() == 1


@pytest.mark.parametrize("step", [1, -1], ids=["rising", "falling"])
def test_the_latest_rows_set_the_scale_of_one_split(step):
    y = pd.Series(np.resize([1.0, -1.0], 400), pd.date_range("2020-01-01", periods=400))
    y.iloc[300:] *= 10
    model = ConformalRegressor(DummyRegressor(), cv=0.5).fit(np.zeros((400, 1)), y[::step])
    np.testing.assert_allclose(model.predict_interval([[0]]), [[-10], [10]])


@pytest.mark.parametrize("step", [1, -1], ids=["rising", "falling"])
def test_rows_sorted_by_date_are_calibrated_on_later_rows(step):
    days = pd.date_range("2020-01-01", periods=600)
    X, y = pd.DataFrame({"t": np.arange(600.0)}, days), np.arange(600.0)
    past, future = (X[:500][::step], y[:500][::step]), (X[500:540], y[500:540])
    model = ConformalRegressor(KNeighborsRegressor(1)).fit(*past)
    assert model.time_order_ == "the index of X"
    assert covered(model, *future).all()
    assert model.set_params(cv=0.2).fit(*past).predict(future[0])[0] == 399
    assert covered(model.set_params(cv=5).fit(*past), *future).mean() < 0.2
    assert model.time_order_ is None


def test_groups_that_span_the_dates_are_pointed_out():
    X, y = uneven(100)
    y = pd.Series(y, pd.date_range("2020-01-01", periods=100))
    with pytest.warns(DataWarning, match="index of y, but the groups span"):
        ConformalRegressor(Ridge()).fit(X, y, groups=np.arange(100) % 10)


def test_a_prefitted_model_is_copied():
    X, y = uneven(100)
    with pytest.raises(NotFittedError, match="unfitted copies"):
        ConformalRegressor(Ridge(), cv="prefit").fit(X, y)
    inner = Ridge().fit(*uneven(100, seed=1))
    model = ConformalRegressor(inner, cv="prefit").fit(X, y)
    expected = inner.predict(X)
    inner.fit(X, -y)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_mistakes_are_named():
    X, y = uneven(40)
    with pytest.raises(ValueError, match="ConformalClassifier gives"):
        ConformalRegressor(LogisticRegression()).fit(X, y > 0)
    with pytest.raises(ValueError, match="also trains on"):
        ConformalRegressor(Ridge(), cv=[(np.arange(40), np.arange(30))]).fit(X, y)
    with pytest.raises(ValueError, match=r"cv=0\.01 of 40"):
        ConformalRegressor(Ridge(), cv=0.01).fit(X, y)
    with pytest.raises(ValueError, match="level"):
        ConformalRegressor(Ridge()).fit(X, y).predict_interval(X, level=90)
