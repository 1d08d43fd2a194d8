"""The automatic models, against known truths and against fresh rows."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, root_mean_squared_error

import brisklearn
from brisklearn.ensemble import AutoClassifier, AutoRegressor, HistGradientBoostingRegressor
from brisklearn.ensemble._auto import base, recipes
from brisklearn.model_selection import RepeatedKFold, TimeSeriesSplit

pytestmark = pytest.mark.filterwarnings("error")


def quick(kind, **settings):
    return kind(**{"effort": 0.25, "random_state": 0, **settings})


def shop_table(n_rows, seed):
    """A table with every kind of column, and the true mean of its target."""
    rng = np.random.default_rng(seed)
    shop, size = rng.integers(60, size=n_rows), rng.normal(size=n_rows)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n_rows), "D")
    is_unknown = rng.random(n_rows) < 0.1
    X = pd.DataFrame(
        {
            "shop": [f"shop {number}" for number in shop],
            "size": np.where(is_unknown, np.nan, size),
            "day": day,
            "online": rng.random(n_rows) < 0.5,
        }
    )
    truth = np.sin(shop * 7) + np.where(is_unknown, 1, size) + 1.5 * (day.day_of_week >= 5)
    return X, truth, rng


@pytest.fixture(scope="module")
def shops():
    X, truth, rng = shop_table(1500, 0)
    return quick(AutoRegressor).fit(X, truth + rng.normal(0, 0.5, len(X)))


def test_a_raw_table_is_learned_nearly_to_its_noise(shops):
    X, truth, _ = shop_table(3000, 1)
    assert root_mean_squared_error(truth, shops.predict(X)) < 0.22


def test_the_estimates_hold_on_fresh_rows(shops):
    X, truth, rng = shop_table(5000, 1)
    y = truth + rng.normal(0, 0.5, len(X))
    assert (
        shops.cv_loss_.lower < root_mean_squared_error(y, shops.predict(X)) < shops.cv_loss_.upper
    )
    assert shops.cv_score_.lower < shops.score(X, y) < shops.cv_score_.upper
    assert shops.cv_loss_.margin < 0.15
    assert shops.weights_.keys() == shops.member_losses_.keys()
    assert sum(shops.weights_.values()) == pytest.approx(1, abs=0.1)


def test_a_stored_model_predicts_a_record_from_json(shops, tmp_path):
    X = shop_table(1, 2)[0].assign(size=np.nan, shop="a shop that opened later")
    record = {**X.iloc[0].to_dict(), "day": X["day"][0].isoformat(), "size": None}
    brisklearn.save(shops, tmp_path / "model")
    for model in (brisklearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(shops))):
        assert model.predict(record) == shops.predict(X)
        assert model.cv_loss_.mean == shops.cv_loss_.mean


def test_probabilities_are_close_to_the_true_ones():
    X, truth, rng = shop_table(3000, 0)
    model = quick(AutoClassifier).fit(X, rng.random(len(X)) < expit(truth - 1))
    X, truth, _ = shop_table(10_000, 1)
    predicted, true = model.predict_proba(X)[:, 1], expit(truth - 1)
    for rows in np.array_split(np.argsort(predicted), 5):
        assert predicted[rows].mean() == pytest.approx(true[rows].mean(), abs=0.04)


@pytest.mark.parametrize("share", [0.5, 0.005])
def test_noise_and_identifiers_teach_nothing(share):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(22_000, 5))).add_prefix("x")
    X["id"] = pd.Categorical(rng.integers(600, size=len(X)))
    y = rng.random(len(X)) < share
    model = quick(AutoClassifier).fit(X[:2000], y[:2000])
    constant = log_loss(y[2000:], np.full(20_000, y[:2000].mean()))
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < 1.03 * constant
    assert model.cv_loss_.mean > 0.97 * log_loss(y[:2000], np.full(2000, y[:2000].mean()))


def test_groups_keep_near_copies_out_of_the_estimate():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(80), 6)
    X = pd.DataFrame(rng.normal(size=(80, 4))[patient]).assign(name=pd.Categorical(patient))
    y = rng.normal(size=80)[patient]
    assert quick(AutoRegressor).fit(X, y).cv_score_.mean > 0.8
    assert quick(AutoRegressor).fit(X, y, groups=patient).cv_score_.mean < 0.1


@pytest.mark.parametrize(
    ("cv", "step"),
    [(None, 1), (None, -1), (TimeSeriesSplit(4), 1)],
    ids=["rising", "falling", "cv"],
)
def test_time_order_keeps_the_future_out_of_the_estimate(cv, step):
    y = np.random.default_rng(0).normal(size=300).cumsum()[::step]
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=300)[::step]})
    forward, shuffled = quick(AutoRegressor, cv=cv).fit(X, y), quick(AutoRegressor, cv=5).fit(X, y)
    assert (forward.is_time_ordered_, shuffled.is_time_ordered_) == (True, False)
    assert forward.cv_loss_.mean > 2 * shuffled.cv_loss_.mean


def test_a_model_in_time_order_learns_from_the_latest_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=600), "x": rng.normal(size=600)})
    X["product"] = np.where(np.arange(600) < 560, rng.choice(["a", "b"], 600), "c")
    y = X["x"] + X["product"].map({"a": 0, "b": 2, "c": 6})
    assert quick(AutoRegressor).fit(X, y).predict(X[-20:]) == pytest.approx(y[-20:], abs=1)


def test_weights_shift_the_mean_and_weightless_rows_are_ignored():
    X = np.repeat(np.linspace(0, 1, 200), 3)[:, None]
    y, weights = np.tile([0, 1, 1e6], 200) + 3 * X[:, 0], np.tile([1, 3, 0], 200)
    model = quick(AutoRegressor).fit(X, y, weights)
    assert model.predict([[0.2], [0.8]]) == pytest.approx([1.35, 3.15], abs=0.1)
    without = quick(AutoRegressor).fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    assert model.predict(X) == pytest.approx(without.predict(X), abs=1e-9)


def test_classes_of_one_row_or_of_no_weight():
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = np.where(X[:, 0] > 0, "right", "left").astype(object)
    y[:2] = "alone", "muted"
    model = quick(AutoClassifier).fit(X, y, sample_weight=y != "muted")
    probabilities = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    assert (probabilities["muted"] == 0).all()
    assert (probabilities["alone"] > 0).all()
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("power", [-500, 500])
def test_the_units_change_nothing(power):
    X = np.random.default_rng(0).normal(size=(150, 2))
    y, unit = X[:, 0] * X[:, 1], 2.0**power
    expected = quick(AutoRegressor).fit(X, y).predict(X)
    found = quick(AutoRegressor).fit(X * unit, y * unit).predict(X * unit) / unit
    np.testing.assert_array_equal(found, expected)


def test_constant_columns_and_targets():
    X = pd.DataFrame({"same": 1.0, "word": "x", "empty": np.nan}, index=range(30))
    assert quick(AutoRegressor).fit(X, np.full(30, 14.62)).predict(X[:1]) == 14.62
    shares = quick(AutoClassifier).fit(X, np.arange(30) < 10).predict_proba(X[:1])
    assert shares[0, 1] == pytest.approx(1 / 3, abs=0.05)


def test_a_smooth_target_is_fitted_better_than_by_boosting():
    X = np.random.default_rng(0).normal(size=(2400, 6))
    y = X.sum(axis=1)
    auto, boosted = (
        root_mean_squared_error(y[400:], model.fit(X[:400], y[:400]).predict(X[400:]))
        for model in (quick(AutoRegressor), HistGradientBoostingRegressor())
    )
    assert auto < 0.15 * boosted


@pytest.mark.parametrize("apart", ["groups", "dates"])
def test_a_category_s_count_does_not_tell_of_rows_yet_to_come(apart):
    visits = np.random.default_rng(0).integers(1, 8, 60)
    customer = np.repeat(np.arange(60), visits)
    X = pd.DataFrame({"customer": pd.Categorical(customer)})
    if apart == "dates":
        X.index = pd.to_datetime(customer, unit="D")
    model = quick(AutoRegressor, effort=0.1)
    model.fit(X, visits[customer], groups=customer if apart == "groups" else None)
    assert model.cv_score_.mean < 0.1


def test_classes_of_one_row_count_against_the_estimate():
    y = np.r_[np.arange(40) % 2, np.arange(2, 12)]
    assert quick(AutoClassifier, effort=0.1).fit(y[:, None], y).cv_score_.mean == 0.8


def test_one_number_and_one_category_for_three_classes():
    rows = np.arange(60)
    X = pd.DataFrame({"x": rows, "shop": pd.Categorical(rows % 15)})
    assert quick(AutoClassifier, effort=0.1).fit(X, rows % 3).score(X, rows % 3) == 1


def test_weights_that_decay_to_nothing():
    X = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.raises(ValueError, match="1 sample"):
        AutoRegressor().fit(X, X[:, 0], np.r_[1e200, np.full(59, 1e-200)])
    weights = np.r_[np.ones(40), 1e-15 ** np.arange(1, 21)]
    expected = quick(AutoRegressor, effort=0.02).fit(X[:40], X[:40, 0]).predict(X)
    found = quick(AutoRegressor, effort=0.02).fit(X, X[:, 0], weights).predict(X)
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_model_that_learns_nothing_is_sure_of_its_r2():
    y = np.random.default_rng(0).exponential(size=100)
    assert quick(AutoRegressor, effort=0.02).fit(np.ones((100, 1)), y).cv_score_.margin < 0.02


@pytest.fixture
def parts_scored(monkeypatch):
    """The targets of the held-out rows of the last fit, and their parts."""
    seen, original = {}, base.honest_scores

    def spy(held_out, parts):
        seen.update(y=held_out.y, parts=parts)
        return original(held_out, parts)

    monkeypatch.setattr(base, "honest_scores", spy)
    return seen


def test_a_row_that_is_tested_twice_does_not_choose_its_own_weights(parts_scored):
    cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    quick(AutoRegressor, effort=0.02, cv=cv).fit(np.eye(30), np.arange(30))
    assert (pd.DataFrame(parts_scored).groupby("y")["parts"].nunique() == 1).all()


@pytest.mark.parametrize("apart", ["groups", "dates"])
def test_a_tiny_fold_is_not_the_only_one(apart, parts_scored):
    unit = np.repeat(np.arange(5), [150, 150, 1, 1, 1])
    X = pd.DataFrame({"x": np.arange(len(unit))})
    if apart == "dates":
        X.index = pd.to_datetime(unit, unit="D")
    quick(AutoRegressor, effort=0.01).fit(X, X["x"], groups=unit if apart == "groups" else None)
    assert len(parts_scored["y"]) == (303 if apart == "groups" else 153)


def test_an_interrupt_stops_the_networks_on_other_threads(monkeypatch):
    tasks, has_started = [], threading.Event()

    def train(recipe, *_):
        tasks.append(recipe.task)
        has_started.set()
        recipe.task.abandoned.wait(5)

    def interrupt(*_):
        has_started.wait(5)
        raise KeyboardInterrupt

    monkeypatch.setattr(recipes.Network, "fit", train)
    monkeypatch.setattr(recipes.Boosting, "fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        AutoRegressor(cv=[(range(20), range(20, 30))], n_jobs=2).fit(np.eye(30), np.arange(30))
    assert tasks[0].abandoned.is_set()


def test_one_feature_among_hundreds_is_found():
    X = np.random.default_rng(0).integers(2, size=(60, 260))
    model = quick(AutoRegressor, effort=0.01, cv=2).fit(X, X[:, 0])
    assert model.member_losses_["shallow boosting"] < 0.02


def test_progress_is_shown(capsys):
    quick(AutoRegressor, verbose=True).fit(np.arange(40.0)[:, None], np.arange(40.0))
    assert "automatic model: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("n_rows", "groups", "message"), [(4, None, "4 sample"), (20, [1] * 20, "only one group")]
)
def test_too_little_to_hold_out_is_refused(n_rows, groups, message):
    with pytest.raises(ValueError, match=message):
        AutoRegressor().fit(np.eye(n_rows), np.arange(n_rows), groups=groups)
