"""Boosting's importances, and those of forests on unseen rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as theirs

from brisklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from brisklearn.exceptions import NotFittedError

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.integers(30, size=(600, 4)).astype(float)
Y = X[:, 0] + X[:, 1] * (X[:, 2] > 15) / 2 + rng.normal(size=600)


def test_under_the_squared_error_boosting_shares_out_the_gain():
    settings = {"max_iter": 8, "max_leaf_nodes": 6}
    peer = theirs.HistGradientBoostingRegressor(**settings).fit(X, Y)
    nodes = np.concatenate([tree.nodes for (tree,) in peer._predictors])
    splits = nodes[nodes["is_leaf"] == 0]
    gains = np.bincount(splits["feature_idx"], splits["gain"], 4)
    found = HistGradientBoostingRegressor(**settings).fit(X, Y).feature_importances_
    assert_allclose(found, gains / gains.sum(), atol=1e-6)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("unit", [1e-9, 1e150])
def test_boosting_ranks_columns_under_any_loss_and_unit(loss, unit):
    model = HistGradientBoostingRegressor(loss, max_iter=20).fit(X, (Y + 9) * unit)
    found = model.feature_importances_
    assert found.sum() == pytest.approx(1)
    assert found[0] > min(found[1:3]) > 3 * found[3]


def test_boosting_credits_the_means_of_many_categories_to_their_column():
    codes = np.random.default_rng(0).integers(300, size=3000)
    table = pd.DataFrame({"noise": np.arange(3000) % 7, "shop": pd.Categorical(codes)})
    model = HistGradientBoostingClassifier(max_iter=5).fit(table, codes % 3)
    assert_allclose(model.feature_importances_, [0, 1], atol=0.02)


def test_boosting_counts_only_the_rounds_in_use():
    with pytest.raises(NotFittedError):
        HistGradientBoostingRegressor().feature_importances_  # noqa: B018
    useless = HistGradientBoostingRegressor().fit(X, Y, X_val=X, y_val=2 * Y.mean() - Y)
    assert useless.best_iteration_ == 0
    assert_array_equal(useless.feature_importances_, np.zeros(4))


def weak_signal(seed, n_rows=1500):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "flag": rng.integers(2, size=n_rows),
            "noise": rng.normal(size=n_rows),
            "number": rng.permutation(n_rows),
            "code": pd.Categorical(rng.integers(200, size=n_rows)),
            "letter": rng.choice(list("abcdefghijkl"), n_rows),
        }
    )
    return table, 0.6 * table["flag"].to_numpy() + rng.normal(size=n_rows)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", ["numbers", "classes", "many classes", "balanced", "extra"])
def test_a_weak_flag_beats_noise_and_identifiers(case, seed):
    table, y = weak_signal(seed)
    model, y = {
        "numbers": (RandomForestRegressor(), y),
        "classes": (RandomForestClassifier(), y > 0.3),
        "many classes": (RandomForestClassifier(), (2 * (y + table["flag"])).round().astype(int)),
        "balanced": (RandomForestClassifier(class_weight="balanced"), y > 1.3),
        "extra": (ExtraTreesClassifier(), y > 0.3),
    }[case]
    model.set_params(n_estimators=40, random_state=seed).fit(table, y)
    fair = model.oob_importances(table, y)
    assert fair[0] > 1.5 * np.abs(fair[1:]).max()
    assert model.feature_importances_[0] < model.feature_importances_[1]


def test_forest_importances_equal_a_plain_loop():
    targets = np.column_stack([Y, X[:, 3]])
    model = RandomForestRegressor(3, max_depth=4, random_state=0).fit(X, targets)
    totals, count = np.zeros(4), 0
    for member, drawn in zip(model, model.estimators_samples_, strict=True):
        unseen, tree = np.setdiff1d(np.arange(600), drawn), member.tree_
        paths, y = member.decision_path(X[unseen]).toarray() > 0, targets[unseen]
        count += len(unseen)
        for node in np.flatnonzero((tree.feature >= 0) & paths.any(axis=0)):
            for child in tree.children_left[node], tree.children_right[node]:
                step = (tree.value[child] - tree.value[node])[:, 0]
                errors = y[paths[:, child]] - y[paths[:, node]].mean(axis=0)
                totals[tree.feature[node]] += (step * errors).sum()
    assert_allclose(model.oob_importances(X, targets), totals / count / targets.var(axis=0).sum())


def test_with_groups_a_column_that_only_names_the_group_is_unimportant():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(400), 4)
    traits = np.column_stack([rng.integers(2, size=400), rng.random(400)])
    table, y = traits[who], (traits[:, 0] + rng.normal(size=400))[who]
    model = RandomForestRegressor(20, random_state=0).fit(table, y)
    assert model.oob_importances(table, y).argmax() == 1
    signal, name = model.oob_importances(table, y, groups=who)
    assert signal > 2 * abs(name)
    with pytest.raises(ValueError, match="two or more groups"):
        model.oob_importances(table, y, groups=0 * who)


def test_forest_importances_follow_the_weights_of_fit():
    is_counted = np.arange(600) % 2 == 0
    y = np.where(is_counted, X[:, 0], 1e200 * X[:, 1])
    model = RandomForestRegressor(10, random_state=0).fit(X, y, is_counted)
    assert_allclose(model.oob_importances(X, y), [1, 0, 0, 0], atol=0.05)


def test_forest_importances_ignore_units_containers_and_storage():
    model = RandomForestRegressor(5, max_depth=4, random_state=0)
    expected = model.fit(X, Y).oob_importances(X, Y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).oob_importances(X, Y), expected)
    assert_allclose(model.oob_importances(sparse.csr_array(X), Y), expected)
    for y in Y * 2.0**1000, Y * 2.0**-1000, Y + 1.7e9:
        assert_allclose(model.fit(X, y).oob_importances(X, y), expected, atol=1e-6)
    assert not model.fit(X, 0 * Y + 0.1).oob_importances(X, 0 * Y + 0.1).any()


def test_other_rows_are_refused_and_a_warm_start_takes_its_latest():
    model = RandomForestRegressor(8, warm_start=True, random_state=0).fit(X[:300], Y[:300])
    for rows in slice(200), slice(300, 600), slice(299, None, -1):
        with pytest.raises(ValueError, match="permutation_importance"):
            model.oob_importances(X[rows], Y[rows])
    found = model.set_params(n_estimators=16).fit(X, Y).oob_importances(X, Y)
    assert found[0] > 0.5
    assert abs(found[3]) < 0.01
