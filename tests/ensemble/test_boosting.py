import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peer

from brisklearn import clone
from brisklearn.ensemble import HistGradientBoostingClassifier as Classifier
from brisklearn.ensemble import HistGradientBoostingRegressor as Regressor
from brisklearn.metrics import get_scorer, log_loss
from facilities import pl
from reference_data import adult

STUMP = {"max_iter": 1, "learning_rate": 1, "max_leaf_nodes": 2, "min_samples_leaf": 1}


def table(n_rows=1500, n_columns=11, seed=0):
    """Few enough distinct values that every library bins them alike, some gaps, and a signal."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).round(1)
    signal = X[:, 0] * X[:, 1] + X[:, -1] + rng.normal(size=n_rows)
    X[rng.random(n_rows) < 0.2 + 0.1 * np.sign(signal), 2] = np.nan
    return X, signal


X, SIGNAL = table()
X_NEW, SIGNAL_NEW = table(seed=1)
WEIGHTS = np.random.default_rng(2).uniform(0.2, 3, len(X))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "settings", "y"),
    [
        ("Regressor", {}, SIGNAL),
        ("Regressor", {"max_leaf_nodes": None, "max_depth": 4, "l2_regularization": 5}, SIGNAL),
        ("Regressor", {"loss": "poisson", "l2_regularization": 50}, np.exp(SIGNAL / 2) * 20),
        ("Regressor", {"loss": "gamma"}, np.exp(SIGNAL / 2) * 20),
        ("Classifier", {"l2_regularization": 1}, SIGNAL > 0.5),
        ("Classifier", {"max_leaf_nodes": 4}, np.digitize(SIGNAL, [-1, 0, 1])),
    ],
)
def test_training_predictions_match_scikit_learn(name, settings, y, weights, simd_level):
    settings = {"max_iter": 5, "max_leaf_nodes": 8, **settings}
    ours = {"Regressor": Regressor, "Classifier": Classifier}[name](**settings)
    theirs = getattr(peer, f"HistGradientBoosting{name}")(**settings)
    method = "predict" if name == "Regressor" else "predict_proba"
    found, expected = (getattr(m.fit(X, y, weights), method)(X) for m in (ours, theirs))
    assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    assert_allclose(list(getattr(ours, f"staged_{method}")(X))[-1], found, rtol=1e-12, atol=1e-14)


def squared_error(y, left):
    return sum(((side - side.mean()) ** 2).sum() for side in (y[left], y[~left]) if len(side))


@pytest.mark.parametrize("seed", range(10))
def test_a_stump_is_the_best_of_all_splits(seed):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(120) % 6)
    x, y = np.where(codes == 5, np.nan, codes)[:, None], rng.normal(size=120)
    subsets = [np.array(flags)[codes] for flags in itertools.product([False, True], repeat=6)]
    cuts = [(codes <= t) | ((codes == 5) & gaps) for t in range(5) for gaps in (False, True)]
    for declared, splits in ([0], subsets), (None, cuts):
        errors = Regressor(categorical_features=declared, **STUMP).fit(x, y).predict(x) - y
        assert errors @ errors == pytest.approx(min(squared_error(y, left) for left in splits))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("loss", "share"), [("absolute_error", 0.5), ("quantile", 0.9)])
def test_leaves_hold_quantiles(loss, share, weights):
    model = Regressor(loss, quantile=share, **STUMP | {"max_leaf_nodes": 6})
    predictions = model.fit(X, SIGNAL, weights).predict(X)
    assert len(set(predictions)) == 6
    for value in set(predictions):
        rows = predictions == value
        own = None if weights is None else weights[rows]
        expected = np.quantile(SIGNAL[rows], share, method="inverted_cdf", weights=own)
        assert value == pytest.approx(expected)


def test_leaves_that_are_nearly_certain_take_shorter_steps():
    # Each side's 20 rows start with a curvature of 5, and never count as having under half of it.
    x, score = np.repeat([0, 1], 20), 0.0
    for stage in Classifier(max_iter=60).fit(x[:, None], x).staged_decision_function([[1]]):
        doubt = 1 / (1 + np.exp(score))
        score += 0.1 * 20 * doubt / max(20 * doubt * (1 - doubt), 2.5)
        assert stage[0] == pytest.approx(score)


def test_bins_hold_equal_shares_beside_a_heavy_value():
    x = np.r_[np.zeros(5000), np.arange(1.0, 901)][:, None]
    model = Regressor(max_bins=10, **STUMP | {"max_leaf_nodes": None}).fit(x, x[:, 0])
    assert np.unique(model.predict(x), return_counts=True)[1].tolist() == [5000] + [100] * 9


@pytest.mark.parametrize("factor", [2.0**-500, 2.0**500])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_units_of_targets_and_weights_change_nothing(loss, factor):
    model, y = Regressor(loss, max_iter=15, early_stopping=True, random_state=0), np.exp(SIGNAL / 3)
    expected = model.fit(X, y, WEIGHTS).predict(X)
    assert_allclose(model.fit(X, y * factor, WEIGHTS * factor).predict(X) / factor, expected)


@pytest.mark.parametrize("x", [[0, 1e-7], [1.7e9, 1.7e9 + 1], [1, 1 + 2**-52], [1.7e308, 1.79e308]])
def test_close_values_and_small_targets_are_split(x):
    rows = np.array(x)[:, None]
    assert_allclose(Regressor(**STUMP).fit(rows, [0, 1e-9]).predict(rows), [0, 1e-9], atol=1e-16)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((70_000, 9), {"max_iter": 2}),
        ((1500, 300), {"max_iter": 1, "max_leaf_nodes": 90, "max_features": 0.5}),
    ],
)
def test_threads_do_not_change_a_bit(shape, settings):
    rows = np.random.default_rng(0).normal(size=shape)
    y = rows[:, 0] * rows[:, -1]
    model = Regressor(min_samples_leaf=2, random_state=0, early_stopping=False, **settings)
    first, *others = (model.set_params(n_jobs=n).fit(rows, y).predict(rows) for n in (1, 2, 5))
    for other in others:
        assert_array_equal(other, first)
    # Each leaf's value must be its own rows' mean, however its histogram was come by.
    fitted = model.set_params(max_iter=1, learning_rate=1).fit(rows, y).predict(rows)
    values, leaves = np.unique(fitted, return_inverse=True)
    assert_allclose(values, np.bincount(leaves, y) / np.bincount(leaves), atol=1e-6)


def test_tables_are_taken_as_they_are():
    rng = np.random.default_rng(0)
    colour = rng.choice(np.array(["red", "green", "blue", "grey", None]), 600)
    columns = {"size": rng.normal(size=600).tolist(), "colour": colour.tolist()}
    y = np.where([word in ("red", "blue", None) for word in colour], "warm", "cold")
    model = Classifier(max_iter=10).fit(pd.DataFrame(columns), y)
    assert_array_equal(model.predict(pl.DataFrame(columns)[:, ::-1]), y)
    assert model.is_categorical_.tolist() == [False, True]
    unseen, gap = model.predict_proba(pd.DataFrame({"size": 0.0, "colour": ["pink", None]}))
    assert_array_equal(unseen, gap)


@pytest.mark.parametrize("scoring", ["loss", "roc_auc"])
def test_early_stopping_watches_the_given_rows(scoring):
    y, y_new = (np.where(signal > 0, "up", "down") for signal in (SIGNAL, SIGNAL_NEW))
    model = Classifier(learning_rate=0.5, scoring=scoring).fit(X, y, X_val=X_NEW, y_val=y_new)
    curve = model.validation_score_
    assert len(curve) == len(model.train_score_) == model.n_iter_ + 1 < 60
    assert curve.argmax() == model.n_iter_ - 10
    if scoring == "loss":
        losses = [log_loss(y_new, shares) for shares in model.staged_predict_proba(X_NEW)]
        assert_allclose(-curve[1:], losses)
        kept = model.train_score_[model.best_iteration_]
        assert -kept == pytest.approx(log_loss(y, model.predict_proba(X)))
    else:
        assert curve.max() == pytest.approx(get_scorer(scoring)(model, X_NEW, y_new))


def test_a_warm_start_adds_the_rounds_of_one_longer_fit():
    whole = Regressor(max_iter=8, max_features=0.5, early_stopping=True, random_state=0)
    parts = clone(whole).set_params(max_iter=3, warm_start=True).fit(X, SIGNAL)
    parts.set_params(max_iter=8).fit(X, SIGNAL)
    assert_array_equal(parts.predict(X), whole.fit(X, SIGNAL).predict(X))
    assert_array_equal(parts.validation_score_, whole.validation_score_)


@pytest.mark.parametrize("scoring", ["loss", "accuracy"])
def test_warm_starts_shorter_than_the_patience_stop_where_one_fit_does(scoring):
    settings = {"learning_rate": 0.5, "scoring": scoring, "early_stopping": True, "random_state": 0}
    whole, parts = (
        Classifier(**settings).fit(X, SIGNAL > 0),
        Classifier(warm_start=True, **settings),
    )
    for most in [*range(3, whole.n_iter_, 3), 100]:
        parts.set_params(max_iter=most).fit(X, SIGNAL > 0)
    assert whole.n_iter_ < 100
    assert_allclose(parts.validation_score_, whole.validation_score_)


def test_the_curves_have_a_place_for_every_round_and_mix_no_scores():
    model = Regressor(max_iter=2, warm_start=True, random_state=0).fit(X, SIGNAL)
    model.set_params(max_iter=4, early_stopping=True).fit(X, SIGNAL)
    assert np.isnan(model.validation_score_).tolist() == [True] * 2 + [False] * 3
    model.set_params(max_iter=5, scoring="r2").fit(X, SIGNAL)
    assert np.isnan(model.validation_score_).tolist() == [True] * 4 + [False] * 2
    model.set_params(max_iter=6, early_stopping=False).fit(X, SIGNAL)
    assert len(model.train_score_) == len(model.validation_score_) == 0


@pytest.mark.parametrize("change", [{"loss": "absolute_error"}, {"categorical_features": [0]}])
def test_a_warm_start_refuses_what_it_cannot_change(change):
    model = Regressor(max_iter=1, warm_start=True).fit(X, SIGNAL)
    with pytest.raises(ValueError, match=f"warm_start cannot.*{next(iter(change))}"):
        model.set_params(max_iter=2, **change).fit(X, SIGNAL)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_scorer_gets_the_rows_as_they_were_given(container):
    shop = np.random.default_rng(1).choice([10, 20, 30], 300)
    frame, y = container({"shop": shop, "kind": np.where(shop > 10, "a", "b")}), 1.0 * (shop == 20)

    def on_some_rows(model, rows, targets, sample_weight=None):
        assert_array_equal(targets, rows["shop"].to_numpy() == 20)
        return model.score(rows[:20], targets[:20])

    model = Regressor(max_iter=5, categorical_features=["shop"], scoring=on_some_rows)
    model.fit(frame, y, X_val=frame, y_val=y)
    assert model.validation_score_[-1] == pytest.approx(model.score(frame[:20], y[:20]))
    model.set_params(early_stopping=True, random_state=0).fit(frame, y, np.arange(300) % 3)
    assert model.validation_score_[-1] > 0.5


def test_a_fault_in_the_validation_rows_names_them():
    with pytest.raises(ValueError, match=r"X_val.*3 features"):
        Regressor().fit(X, SIGNAL, X_val=X[:, :3], y_val=SIGNAL)


@pytest.mark.parametrize("rate", [1, 3, 1000])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_large_steps_on_separable_classes_stay_finite(rate, n_classes):
    y = np.digitize(X[:, 0], [0, 1][: n_classes - 1])
    shares = Classifier(learning_rate=rate, max_iter=200).fit(X, y).predict_proba(X)
    assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rate": 1000}, "diverged.*learning_rate"),
        ({"loss": "quantile"}, "quantile must be"),
        ({"loss": "gamma"}, "positive y"),
        ({"early_stopping": True, "validation_fraction": 1500}, "as a count, must be at most 1499"),
        ({"categorical_features": ["age"]}, "no such column"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Regressor(**settings).fit(X, SIGNAL)


def test_many_classes_do_not_diverge():
    rng = np.random.default_rng(0)
    centres, y = 2 * rng.normal(size=(100, 12)), np.arange(5000) % 100
    rows = centres[y] + rng.normal(size=(5000, 12))
    model = Classifier(max_iter=12).fit(rows[:4000], y[:4000])
    # The nearest true centre is the best rule there is.
    best = np.mean(((rows[4000:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) == y[4000:])
    assert model.score(rows[4000:], y[4000:]) > 0.75 * best


@pytest.mark.reference
def test_adult_as_it_is():
    X_train, y_train, X_test, y_test = adult()
    error = 1 - Classifier(random_state=0).fit(X_train, y_train).score(X_test, y_test)
    print(f"error {error:.4f}")
    assert error <= 0.131
