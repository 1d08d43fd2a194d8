"""Out-of-bag figures, against what the same model does on fresh rows."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from brisklearn.base import clone
from brisklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

pytestmark = pytest.mark.filterwarnings("error")


def rare_class(n_rows, signal, seed):
    X = np.random.default_rng(seed).normal(size=(n_rows, 4))
    y = np.arange(n_rows) % 12 == 0
    X[y, :2] += signal
    return X, y


@pytest.mark.parametrize("signal", [0, 1.5])
@pytest.mark.parametrize("name", ["class_weight", "sample_weight", "bagging"])
def test_a_heavy_rare_class_is_scored_like_fresh_rows(name, signal):
    X, y = rare_class(2400, signal, 0)
    model = RandomForestClassifier(60, oob_score=True, random_state=0)
    if name == "class_weight":
        model.set_params(class_weight="balanced", oob_score=balanced_accuracy_score).fit(X, y)
    else:
        if name == "bagging":
            model = BaggingClassifier(n_estimators=24, oob_score=True, random_state=0)
        model.fit(X, y, np.where(y, 11, 1))  # Weighted accuracy is then balanced accuracy.
    new_X, new_y = rare_class(12_000, signal, 1)
    fresh = balanced_accuracy_score(new_y, model.predict(new_X))
    assert model.oob_score_ == pytest.approx(fresh, abs=0.04)
    area = roc_auc_score(y, model.oob_decision_function_[:, 1])
    # Stand-ins are fewer and know fewer rows, so they may rank worse, but never better.
    assert -0.12 < area - roc_auc_score(new_y, model.predict_proba(new_X)[:, 1]) < 0.02


def test_stand_ins_leave_the_model_as_it_is():
    X, y = rare_class(240, 1, 0)
    model = RandomForestClassifier(20, class_weight="balanced", random_state=0)
    scored = clone(model).set_params(oob_score=True).fit(X, y, groups=np.arange(240) // 3)
    assert_array_equal(scored.predict_proba(X), model.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("level", [0.6, 0.9])
def test_intervals_cover_their_level_of_the_weight(level):
    rng = np.random.default_rng(0)
    weights = np.where(np.arange(12_000) % 10, 1.0, 25)
    X, y = rng.normal(size=(12_000, 2)), rng.normal(size=12_000) * weights**0.5
    model = RandomForestRegressor(60, random_state=0).fit(X[:2000], y[:2000], weights[:2000])
    lower, upper = model.predict_interval(X[2000:], level=level)
    is_covered = (lower <= y[2000:]) & (y[2000:] <= upper)
    assert np.average(is_covered, weights=weights[2000:]) == pytest.approx(level, abs=0.05)


def test_rows_count_by_weight_unless_the_metric_cannot():
    X, _ = rare_class(300, 0, 0)
    weights = np.arange(300) % 3
    y = np.where(weights, X[:, 0], 50)
    model = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, y, weights)
    assert model.oob_score_ == pytest.approx(
        r2_score(y, model.oob_prediction_, sample_weight=weights)
    )
    with pytest.warns(UserWarning, match="counts all rows equally"):
        model.set_params(oob_score=lambda truth, found: r2_score(truth, found)).fit(X, y, weights)


def patients(count, seed):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(count), 4))
    traits = rng.normal(size=(count, 3))
    y = traits[:, 0] + rng.normal(size=count)
    return traits[who] + rng.normal(size=(len(who), 3)) / 1000, y[who], who


@pytest.mark.parametrize("kind", [RandomForestRegressor, BaggingRegressor])
def test_with_groups_the_figures_describe_new_groups(kind):
    X, y, who = patients(500, 0)
    new_X, new_y, _ = patients(2000, 1)
    model = kind(n_estimators=48, oob_score=True, random_state=0)
    assert model.fit(X, y).oob_score_ > 0.9
    model.fit(X, y, groups=who)
    plain = clone(model).set_params(oob_score=False)
    held_out = cross_val_predict(plain, X, y, groups=who, cv=GroupKFold(5))
    assert model.oob_score_ == pytest.approx(r2_score(y, held_out), abs=0.05)
    if hasattr(model, "predict_interval"):
        lower, upper = model.predict_interval(new_X, level=0.8)
        assert 0.77 < np.mean((lower <= new_y) & (new_y <= upper)) < 0.88


rng = np.random.default_rng(2)
X, NOISE = rng.normal(size=(500, 3)), rng.normal(size=500)
SHUFFLED = rng.permutation(400)
SECOND_FITS = {
    "shifted": (X[30:430], NOISE[30:430]),
    "longer": (X, NOISE),
    "shuffled": (X[SHUFFLED], NOISE[SHUFFLED]),
    "float32": (X[SHUFFLED].astype(np.float32), NOISE[SHUFFLED]),
    "revised targets": (X[SHUFFLED], NOISE[SHUFFLED] * 1.01),
    "revised features": (X[SHUFFLED] + 1e-3, NOISE[SHUFFLED]),
    "weights": (X[:400], NOISE[:400], np.arange(400) % 5 + 1),
}


@pytest.mark.parametrize("name", SECOND_FITS)
def test_a_warm_start_finds_no_skill_in_noise(name):
    model = RandomForestRegressor(40, oob_score=True, warm_start=True, random_state=0)
    model.fit(X[:400], NOISE[:400]).set_params(n_estimators=44, max_samples=300)
    assert -0.4 < model.fit(*SECOND_FITS[name]).oob_score_ < 0


def test_earlier_trees_vote_on_the_rows_that_they_did_not_draw():
    model = RandomForestRegressor(30, oob_score=True, warm_start=True, random_state=0)
    model.fit(X[:400], NOISE[:400]).set_params(n_estimators=35).fit(*SECOND_FITS["shuffled"])
    drawn = model.estimators_samples_
    drawn[30:] = [SHUFFLED[rows] for rows in drawn[30:]]
    is_unseen = np.array([~np.isin(SHUFFLED, rows) for rows in drawn])
    each = np.array([member.predict(X[SHUFFLED]) for member in model])
    assert_allclose(model.oob_prediction_, np.average(each, axis=0, weights=is_unseen))


def test_earlier_trees_that_are_out_of_date_lower_the_score():
    model = RandomForestRegressor(30, oob_score=True, warm_start=True, random_state=0)
    model.fit(X[:200], -X[:200, 0]).set_params(n_estimators=60).fit(X[200:400], X[200:400, 0])
    assert model.oob_score_ == pytest.approx(model.score(X[400:], X[400:, 0]), abs=0.1)


def test_warm_starts_on_one_table_remember_its_rows_once():
    model = RandomForestRegressor(1, max_depth=1, warm_start=True).fit(X, NOISE)
    before = len(pickle.dumps(model))
    after = len(pickle.dumps(model.set_params(n_estimators=2).fit(X, NOISE)))
    assert after - before < 4 * len(X)


def test_a_warm_start_that_was_not_foreseen():
    model = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X[:400], NOISE[:400])
    whole = clone(model).set_params(n_estimators=42).fit(X[:400], NOISE[:400])
    model.set_params(warm_start=True, n_estimators=42).fit(X[:400], NOISE[:400])
    assert model.oob_score_ == whole.oob_score_
    with pytest.warns(UserWarning, match="cannot tell which of these rows"):
        model.set_params(n_estimators=44).fit(*SECOND_FITS["shuffled"])
    assert -0.4 < model.oob_score_ < 0


def test_intervals_alone_describe_new_groups():
    X, y, who = patients(400, 0)
    new_X, new_y, _ = patients(1500, 1)
    model = RandomForestRegressor(random_state=0).fit(X, y, groups=who)
    lower, upper = model.predict_interval(new_X, level=0.8)
    assert 0.77 < np.mean((lower <= new_y) & (new_y <= upper)) < 0.88


def test_heavy_rows_rank_no_lower_than_others_on_noise():
    rng, areas = np.random.default_rng(0), []
    for seed in range(12):
        X, y = rng.normal(size=(1500, 5)), np.arange(1500) < 60
        model = RandomForestClassifier(60, class_weight="balanced", oob_score=True)
        shares = model.set_params(random_state=seed).fit(X, y).oob_decision_function_[:, 1]
        areas.append(roc_auc_score(y, shares))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.03)
