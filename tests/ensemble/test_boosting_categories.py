"""Columns with many categories, fewer or more than the bins."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import clone, load, save
from brisklearn._runtime.prepared import Preparations, sharing_work
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor
from brisklearn.ensemble._boosting_categories import learn_means
from brisklearn.export import to_sklearn
from brisklearn.metrics import log_loss, mean_squared_error
from reference_data import reference_file


def shops(effect, n_rows=4200, seed=0, n_shops=600):
    """Shops of equal size, and a second shop column that means nothing."""
    effects = effect * np.random.default_rng(99).normal(size=n_shops)
    rng = np.random.default_rng(seed)
    shop, x = np.arange(n_rows) % n_shops, rng.normal(size=n_rows)
    noise = pd.Categorical(rng.integers(n_shops, size=n_rows))
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": x, "noise": noise})
    return X, effects[shop] + x + rng.normal(size=n_rows)


def relative_loss(kind, effect, n_rows, n_shops):
    """On new rows, of a model with the shop columns to one without."""
    (X, y), (X_new, y_new) = shops(effect, n_rows, 0, n_shops), shops(effect, 4200, 1, n_shops)

    def loss(columns):
        if isinstance(kind, str):
            model = Regressor(kind, random_state=0).fit(X[columns], y)
            return mean_squared_error(y_new, model.predict(X_new[columns]))
        model = Classifier(random_state=0).fit(X[columns], np.digitize(y, kind))
        return log_loss(np.digitize(y_new, kind), model.predict_proba(X_new[columns]))

    return loss(["shop", "x", "noise"]) / loss(["x"])


KINDS = ["squared_error", "absolute_error", [0], [-1, 1]]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize(
    ("n_rows", "n_shops"),
    [(1000, 100), (1000, 600), (4200, 100), (4200, 250), (4200, 600), (60_000, 250), (60_000, 600)],
)
def test_random_identifiers_do_little_harm(kind, n_rows, n_shops):
    assert relative_loss(kind, 0, n_rows, n_shops) < 1.05


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize(("size", "n_shops"), [(6, 250), (8, 100), (6, 600), (8, 600)])
def test_categories_of_a_few_rows_are_used(kind, size, n_shops):
    assert relative_loss(kind, 2, size * n_shops, n_shops) < 0.7


def test_categories_that_act_only_together_are_found():
    rows = np.random.default_rng(0).integers(20, size=(8000, 2))
    y = rows.sum(axis=1) % 2
    assert Classifier(categorical_features=[0, 1]).fit(rows, y).score(rows, y) > 0.99


def test_a_far_target_does_not_hide_the_other_categories():
    shop = np.arange(1500) % 50
    y = np.r_[1e9, shop[1:]]
    predicted = Regressor(categorical_features=[0]).fit(shop[:, None], y).predict(shop[1:50, None])
    assert_allclose(predicted, y[1:50], atol=0.1)


@pytest.mark.parametrize("has_groups", [False, True])
def test_no_row_sees_its_own_target_or_its_groups(has_groups):
    # Only the shrinkage may change, and that keeps a mean's sign.
    codes, groups = np.arange(3000.0)[:, None] % 100, np.arange(3000) % 300
    y = np.where(codes[:, 0] < 50, 1.0, -1.0)
    changed = groups == 0 if has_groups else np.arange(3000) == 0
    y[codes[:, 0] == 0], y[changed] = 0.5, -300 / changed.sum() / 5
    means, rows = learn_means(codes, {0: 100}, [y], [y], None, groups if has_groups else None)
    assert means[0][0, 0] < 0 < rows[changed, 0].min()


def test_means_are_shrunk_by_their_share_of_noise():
    X, y = shops(1, 12_000)
    y -= X["x"].to_numpy()
    codes = X[["shop"]].to_numpy(float)
    means, _ = learn_means(codes, {0: 600}, [y], [y], None, None)
    plain = (y.reshape(20, 600).mean(axis=0) - y.mean()) / y.std()
    assert_allclose(means[0][:, 0], [*(plain * 20 / 21), 0], rtol=0.01)


def test_the_model_is_stored_resumed_and_reads_unseen_categories_as_gaps(tmp_path):
    X, y = shops(2)
    X["shop"], y = X["shop"].map("shop {}".format).where(X["shop"] != 0), np.digitize(y, [-1, 1])
    whole = Classifier(max_iter=6, interaction_cst=[["shop", "x"]]).fit(X, y)
    expected = whole.predict_proba(X)
    parts = clone(whole).set_params(max_iter=3, warm_start=True).fit(X, y)
    save(parts, tmp_path / "model.brisk")
    parts = load(tmp_path / "model.brisk").set_params(max_iter=6).fit(X, y)
    assert_allclose(parts.predict_proba(X), expected)
    assert_allclose(list(whole.staged_predict_proba(X))[-1], expected)
    assert_array_equal(whole.predict_proba(X[:1].assign(shop="new")), expected[:1])
    assert whole.is_categorical_.tolist() == [True, False, True]
    with pytest.raises(ValueError, match="more categories than max_bins"):
        to_sklearn(whole)


@pytest.mark.parametrize("batch", ["few rows", "some shops"])
def test_a_warm_start_on_other_rows_keeps_what_the_trees_knew(batch):
    (X, y), (X_batch, y_batch), (X_new, y_new) = (shops(2, seed=seed) for seed in range(3))
    rows = np.arange(4200) < 200 if batch == "few rows" else np.arange(4200) % 600 < 350
    model = Regressor(max_iter=40, warm_start=True).fit(X, y)
    before = model.score(X_new, y_new)
    model.set_params(max_iter=41).fit(X_batch[rows], y_batch[rows])
    assert model.score(X_new, y_new) > before - 0.02


def test_validation_rows_are_read_as_new_rows_are():
    (X, y), (X_new, y_new) = shops(2), shops(2, seed=1)
    model = Regressor(max_iter=9).fit(X, y, X_val=X_new, y_val=y_new)
    error = mean_squared_error(y_new, model.predict(X_new))
    assert model.validation_score_.max() == pytest.approx(-error / 2)


def test_categories_that_only_repeat_another_column_are_not_used():
    X, y = shops(0)
    X["chain"] = pd.Categorical(X["shop"].astype(int) % 10)
    y += X["chain"].astype(int).to_numpy()
    expected = Regressor(max_iter=9).fit(X[["x", "chain"]], y).predict(X[["x", "chain"]])
    assert_array_equal(Regressor(max_iter=9).fit(X, y).predict(X), expected)


def test_candidates_share_means_only_of_the_same_targets():
    X, y = shops(2)
    shared = Preparations(X)
    for loss, targets in ("squared_error", y), ("absolute_error", y), ("squared_error", y**2):
        for rate in 0.1, 0.5:
            model = Regressor(loss, max_iter=1, learning_rate=rate)
            with sharing_work(shared):
                found = clone(model).fit(X, targets).predict(X)
        assert_array_equal(found, model.fit(X, targets).predict(X))
    assert len(shared.done) == 6


def test_a_column_of_nothing_but_identifiers_is_not_used():
    frame = pd.DataFrame({"id": pd.Categorical(range(9000))})
    assert np.ptp(Regressor(max_iter=3).fit(frame, np.arange(9000)).predict(frame)) == 0


@pytest.mark.reference
def test_tail_numbers_do_no_harm():
    flights = pd.read_csv(reference_file("flights.csv.gz")).dropna(subset="arr_delay")
    flights = flights.sample(60_000, random_state=0)
    late, train = (flights["arr_delay"] > 15).to_numpy(), np.arange(60_000) < 45_000
    plain = ["month", "day", "sched_dep_time", "carrier", "origin", "dest", "distance"]
    losses = []
    for X in flights[plain], flights[[*plain, "tailnum"]]:
        model = Classifier(random_state=0).fit(X[train], late[train])
        losses.append(log_loss(late[~train], model.predict_proba(X[~train])))
    assert losses[1] < 1.005 * losses[0]
