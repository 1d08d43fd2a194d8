"""Exact boosting against scikit-learn, and against our own single tree."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as theirs
from sklearn import linear_model

from brisklearn import clone
from brisklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from brisklearn.export import to_sklearn
from brisklearn.model_selection import GridSearchCV, cross_val_score
from brisklearn.tree import DecisionTreeRegressor, export_text

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 5)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + RNG.normal(size=len(X)) / 2
WEIGHTS = RNG.uniform(0.2, 3, len(X))
REGRESSION_LOSSES = ["squared_error", "absolute_error", "huber", "quantile"]
TASKS = {loss: (GradientBoostingRegressor, loss, Y) for loss in REGRESSION_LOSSES} | {
    "log_loss": (GradientBoostingClassifier, "log_loss", Y > 0),
    "exponential": (GradientBoostingClassifier, "exponential", Y > 0.5),
    "three classes": (GradientBoostingClassifier, "log_loss", np.digitize(Y, [-1, 1])),
}


def scores(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def both(task, weights=None, **settings):
    cls, loss, y = TASKS[task]
    settings = {"loss": loss, "n_estimators": 8, "random_state": 0} | settings
    return [c(**settings).fit(X, y, weights) for c in (cls, getattr(theirs, cls.__name__))]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("task", TASKS)
def test_every_loss_agrees_with_scikit_learn(task, weights):
    # Residuals of two values make nodes whose splits tie, unless the nodes are large.
    ours, peer = both(task, weights, max_depth=1 if task == "quantile" else 2, min_samples_leaf=30)
    rows = X + 0.01
    assert_allclose(scores(ours, rows), scores(peer, rows), atol=1e-10)
    assert_allclose(ours.train_score_, peer.train_score_, rtol=1e-10)
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-10)
    assert_array_equal(ours.apply(rows), peer.apply(rows))
    for own, other in zip(ours.estimators_.flat, peer.estimators_.flat, strict=True):
        assert_allclose(own.tree_.value, other.tree_.value, atol=1e-10)
        assert_allclose(own.tree_.impurity, other.tree_.impurity, atol=1e-10)
    for name in "staged_predict", "staged_predict_proba", "staged_decision_function":
        if hasattr(peer, name):
            stages = [np.array(list(getattr(m, name)(rows)), float) for m in (ours, peer)]
            assert_allclose(*stages, atol=1e-10)
    twin = to_sklearn(ours)
    assert_allclose(scores(twin, rows), scores(ours, rows), atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 6},
        {"max_leaf_nodes": 6, "max_depth": None},
        {"min_samples_split": 0.2, "max_depth": 5},
        {"min_weight_fraction_leaf": 0.03, "max_depth": 7},
        {"min_impurity_decrease": 0.004, "max_depth": 7},
        {"ccp_alpha": 0.02, "max_depth": 4},
        {"init": "zero"},
        {"init": linear_model.Ridge()},
    ],
    ids=lambda settings: "-".join(map(str, next(iter(settings.items())))),
)
def test_options_agree_with_scikit_learn(settings):
    ours, peer = both("squared_error", WEIGHTS, **settings)
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-6 if "init" in settings else 1e-10)
    assert_allclose(to_sklearn(ours).predict(X), ours.predict(X), atol=1e-12)


def test_a_classifier_starts_from_its_init():
    ours, peer = both("three classes", init=linear_model.LogisticRegression(), max_depth=1)
    assert_allclose(ours.predict_log_proba(X), peer.predict_log_proba(X), atol=1e-6)


def awkward_table(rng, n_rows):
    table = rng.normal(size=(n_rows, 7))
    table[:, 1] = table[:, 1].round(1)
    table[:, 2] = np.maximum(table[:, 2], 0)
    table[:, 3] = table[:, 3] > 1
    table[:, 4] = -table[:, 0]
    table[:, 5] = 1.7e9 + rng.permutation(n_rows)
    table[:, :3][rng.random((n_rows, 3)) < [0, 0.1, 0.3]] = np.nan
    frame = pd.DataFrame(table).add_prefix("x")
    frame["few"] = pd.Categorical.from_codes(rng.integers(-1, 5, n_rows), list("abcde"))
    # The most that boosting splits as a lone tree does.
    frame["many"] = pd.Categorical(rng.integers(16, size=n_rows))
    return frame


@pytest.mark.parametrize("seed", range(36))
def test_a_round_grows_the_tree_that_the_general_grower_does(seed):
    rng = np.random.default_rng(seed)
    table = awkward_table(rng, n_rows := (60, 700, 4000)[seed % 3])
    y = rng.standard_t(2, n_rows) + table[f"x{seed % 4}"].fillna(2).to_numpy() * (seed % 5)
    weights = [None, rng.integers(3, size=n_rows), rng.lognormal(0, 2, n_rows), None][seed % 4]
    y[0] += 1e12 * (seed % 7 == 0)
    settings = {"max_depth": 5, "min_samples_leaf": 1 + seed % 2 * 9, "random_state": seed}
    settings["max_features"] = 2 if seed % 5 == 0 else None
    settings["max_leaf_nodes"] = 9 if seed >= 24 else None
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=1, init="zero", **settings)
    ours = model.fit(table, y, weights).estimators_[0, 0].tree_
    expected = DecisionTreeRegressor(**settings).fit(table, y, weights).tree_
    for name in "feature", "threshold", "missing_go_to_left", "n_node_samples", "categories":
        assert_array_equal(getattr(ours, name), getattr(expected, name))
    assert_allclose(ours.value, expected.value, rtol=1e-9)


def test_text_gaps_and_records():
    towns = np.array(["a", "b", "c", None], object)[np.digitize(X[:, 4], [-1, 0, 1])]
    table = pd.DataFrame({"town": towns, "x": np.where(X[:, 0] > 1, np.nan, X[:, 0])})
    y = 3.0 * (towns == "b") + table.x.isna()
    model = GradientBoostingRegressor(subsample=0.5, random_state=0).fit(table, y)
    assert_allclose(
        model.predict([{"town": "b", "x": None}, {"town": "c", "x": 0}]), [4, 0], 0, 0.01
    )
    assert "town" in export_text(model.estimators_[0, 0])
    mixed = model.train_score_[-1] + model.oob_score_
    assert_allclose(mixed / 2, np.mean((model.predict(table) - y) ** 2), rtol=1e-6)


@pytest.mark.parametrize("task", ["squared_error", "log_loss"])
@pytest.mark.parametrize("n_identifiers", [100, 600])
def test_random_identifiers_do_little_harm(task, n_identifiers):
    cls, _, y = TASKS[task]
    # Now and then one draw resembles the targets by chance.
    draws = np.random.default_rng(1).integers(n_identifiers, size=(6, len(X)))

    def held_out_error(table):
        model = cls(n_estimators=30, random_state=0).fit(table[:600], y[:600])
        found = model.predict_proba(table)[:, 1] if task == "log_loss" else model.predict(table)
        return np.mean((found - y)[600:] ** 2)

    plain = pd.DataFrame(X).add_prefix("x")
    errors = [held_out_error(plain.assign(name=pd.Categorical(names))) for names in draws]
    assert np.mean(errors) < 1.05 * held_out_error(plain)


def test_many_categories_that_differ_are_used():
    shop = np.arange(len(X)) % 60
    table, y = pd.DataFrame({"shop": pd.Categorical(shop), "x": X[:, 0]}), np.sin(shop * 7)
    model = GradientBoostingRegressor(n_estimators=30).fit(table[:600], (y + X[:, 1] / 4)[:600])
    assert model.score(table[600:], y[600:]) > 0.9


@pytest.mark.parametrize("task", ["huber", "three classes"])
def test_sparse_rows_give_the_dense_model(task):
    cls, loss, y = TASKS[task]
    rows = np.where(np.abs(X) > 1.9, X, 0)
    model = cls(loss=loss, n_estimators=5, subsample=0.7, random_state=0)
    fits = [clone(model).fit(each, y, WEIGHTS) for each in (rows, sparse.csr_array(rows))]
    assert_allclose(*(scores(fit, rows) for fit in fits), atol=1e-12)
    assert_allclose(*(fit.oob_scores_ for fit in fits))


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
@pytest.mark.parametrize("power", [-900, -500, 500, 1020])
def test_the_targets_unit_changes_no_digit(loss, power):
    model = GradientBoostingRegressor(loss=loss, n_estimators=4, random_state=0)
    plain, scaled = clone(model).fit(X, Y), model.fit(X, Y * 2.0**power)
    assert_array_equal(scaled.predict(X), plain.predict(X) * 2.0**power)
    assert_array_equal(scaled.feature_importances_, plain.feature_importances_)


@pytest.mark.parametrize("values", [[0, 1e-7], [1, np.nextafter(1, 2)], [1.7e308, 1.79e308]])
def test_close_values_are_told_apart(values):
    rows, y = np.repeat(values, 50)[:, None], np.repeat([0, 1], 50)
    assert GradientBoostingClassifier(n_estimators=2).fit(rows, y).score(rows, y) == 1


@pytest.mark.parametrize("loss", ["absolute_error", "quantile"])
def test_targets_that_are_mostly_zero_are_learned(loss):
    y = np.where(X[:, 0] > 1.5, 5.0, 0.0)
    assert_allclose(GradientBoostingRegressor(loss=loss).fit(X, y).predict(X), y, atol=1e-3)


def test_out_of_bag_scores_are_those_of_the_rows_not_drawn():
    seen = []

    def monitor(i, model, state):
        drawn, errors = state["sample_mask"], (Y - model.predict(X)) ** 2
        assert drawn.sum() == 540
        assert_allclose(state["raw_predictions"][:, 0], model.predict(X))
        seen.append([np.average(errors[m], weights=WEIGHTS[m]) for m in (drawn, ~drawn)])
        return i == 4

    model = GradientBoostingRegressor(subsample=0.6, random_state=0).fit(X, Y, WEIGHTS, monitor)
    assert model.n_estimators_ == len(model.estimators_) == 5
    assert_allclose(np.transpose(seen), [model.train_score_, model.oob_scores_])
    assert_allclose(model.oob_improvement_[1:], -np.diff(model.oob_scores_))


def held_out(model, y, **arguments):
    masks = []
    model.fit(X, y, monitor=lambda i, m, state: masks.append(state["sample_mask"]), **arguments)
    return ~masks[0]


def test_early_stopping_predicts_with_the_best_round_on_whole_groups():
    groups = np.arange(len(X)) % 30
    model = GradientBoostingRegressor(n_iter_no_change=25, learning_rate=0.7, random_state=0)
    held = held_out(model, Y, groups=groups)
    assert held.sum() == 90
    assert not set(groups[held]) & set(groups[~held])
    stages = list(model.staged_predict(X))
    losses = [np.mean((each - Y)[held] ** 2) for each in stages]
    assert np.argmin(losses) + 1 == model.best_iteration_ < model.n_estimators_ < 100
    assert losses[-1] + model.tol >= max(losses[-26:-1])
    assert_allclose(model.predict(X), stages[model.best_iteration_ - 1])
    assert_allclose(to_sklearn(model).predict(X), model.predict(X))
    alone = GradientBoostingRegressor(n_estimators=3, learning_rate=0.7, random_state=0)
    assert_allclose(alone.fit(X[~held], Y[~held]).predict(X), stages[2])
    assert clone(model).fit(X, Y * 2.0**-30, groups=groups).best_iteration_ == model.best_iteration_


def test_on_noise_the_best_round_is_the_constant():
    model = GradientBoostingRegressor(n_iter_no_change=3, learning_rate=1, max_depth=8)
    model.set_params(random_state=0).fit(X, np.random.default_rng(1).normal(size=len(X)))
    assert model.best_iteration_ == 0
    assert_array_equal(model.predict(X), model.init_.constant_.item())
    assert_array_equal(to_sklearn(model).predict(X), model.predict(X))


@pytest.mark.parametrize("task", ["huber", "three classes"])
def test_a_warm_start_gives_the_longer_fit(task):
    cls, loss, y = TASKS[task]
    model = cls(loss=loss, n_estimators=6, subsample=0.5, max_features=2, random_state=0)
    warm = clone(model).set_params(n_estimators=2, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=6).fit(X, y)
    assert_array_equal(scores(warm, X), scores(model.fit(X, y), X))
    assert_array_equal(warm.oob_improvement_, model.oob_improvement_)
    warm.set_params(n_estimators=7, learning_rate=0.5).fit(X, y)
    assert_array_equal(list(warm.staged_predict(X))[5], model.predict(X))
    assert_allclose(scores(to_sklearn(warm), X), scores(warm, X), atol=1e-12)
    with pytest.raises(ValueError, match="n_estimators=3 is less"):
        warm.set_params(n_estimators=3).fit(X, y)


@pytest.mark.parametrize("patience", [None, 2])
def test_a_search_cuts_shorter_models_from_the_longest(patience, monkeypatch):
    model = GradientBoostingRegressor(learning_rate=0.8, n_iter_no_change=patience, random_state=0)
    counts, fits, add_rounds = [1, 4, 30], [], type(model)._add_rounds
    alone = [cross_val_score(model.set_params(n_estimators=n), X, Y, cv=2).mean() for n in counts]
    monkeypatch.setattr(type(model), "_add_rounds", lambda *given: fits.append(add_rounds(*given)))
    search = GridSearchCV(model, {"n_estimators": counts}, cv=2, refit=False, n_jobs=1).fit(X, Y)
    assert_array_equal(search.cv_results_["mean_test_score"], alone)
    assert len(fits) == 2


@pytest.mark.parametrize(
    ("settings", "y", "words"),
    [
        ({"loss": "exponential"}, np.arange(900) % 3, "needs 2 classes"),
        ({"loss": "exponential", "learning_rate": 1e4}, Y > 0, "Lower learning_rate"),
        ({"init": linear_model.Ridge()}, Y > 0, "predict_proba"),
        ({"n_iter_no_change": 1, "validation_fraction": 1e-4}, Y > 0, "n_iter_no_change=None"),
        ({}, Y > 99, "only one class"),
    ],
    ids=["classes", "diverges", "init", "hold-out", "one class"],
)
def test_errors_name_the_cause(settings, y, words):
    with pytest.raises(ValueError, match=words):
        GradientBoostingClassifier(**settings).fit(X, y)
