from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as peer

import tree_oracle as oracle
from brisklearn import ensemble
from brisklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from brisklearn.tree import DecisionTreeClassifier


def noisy_table(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    return X, X[:, 0] * X[:, 1] + 2 * X[:, 2] + rng.normal(size=n) / 2


@pytest.mark.parametrize(
    "name",
    [
        "RandomForestClassifier",
        "RandomForestRegressor",
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
    ],
)
def test_scores_and_importances_are_like_scikit_learns(name):
    X, y = noisy_table(4000)
    y = y > 0 if "Classifier" in name else y
    ours = getattr(ensemble, name)(40, random_state=0).fit(X[:800], y[:800])
    theirs = getattr(peer, name)(40, criterion=ours.criterion, random_state=0).fit(X[:800], y[:800])
    assert ours.score(X[800:], y[800:]) == pytest.approx(theirs.score(X[800:], y[800:]), abs=0.015)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)


def test_each_member_is_the_tree_of_its_draw():
    X, y = noisy_table(500)
    forest = RandomForestClassifier(4, random_state=0).fit(X, y > 0)
    for member, drawn in zip(forest, forest.estimators_samples_, strict=True):
        assert len(drawn) == 500
        alone = DecisionTreeClassifier(**member.get_params()).fit(X[drawn], y[drawn] > 0)
        np.testing.assert_array_equal(member.tree_.threshold, alone.tree_.threshold)


@pytest.mark.parametrize("n_rows", [1, 3, 130, 700])
def test_any_batch_gives_the_mean_of_the_trees(n_rows):
    X, y = noisy_table(700)
    forest = RandomForestRegressor(300, max_depth=6, random_state=0).fit(X[:60], y[:60])
    leaves = np.column_stack([oracle.leaves(member.tree_, X[:n_rows]) for member in forest])
    np.testing.assert_array_equal(forest.apply(X[:n_rows]), leaves)
    total = sum(member.tree_.value[leaves[:, i], 0, 0] for i, member in enumerate(forest))
    np.testing.assert_array_equal(forest.predict(X[:n_rows]), total / 300)


def test_out_of_bag_predictions_by_a_plain_loop():
    X, y = noisy_table(200)
    forest = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    each = np.array([member.predict(X) for member in forest])
    unseen = np.array([~np.isin(np.arange(200), drawn) for drawn in forest.estimators_samples_])
    expected = (each * unseen).sum(axis=0) / unseen.sum(axis=0)
    np.testing.assert_allclose(forest.oob_prediction_, expected)
    assert forest.oob_score_ == pytest.approx(1 - np.mean((y - expected) ** 2) / y.var())
    with pytest.warns(UserWarning, match="drawn by every tree"):
        few = RandomForestClassifier(2, oob_score=True, random_state=0).fit(X, y > 0)
    assert np.isnan(few.oob_decision_function_).any()
    assert 0.6 < few.oob_score_ < 1


def test_weights_are_the_chances_of_being_drawn():
    weights = np.array([0, 1, 2, 7, 0, 0.5])
    forest = RandomForestRegressor(1, max_samples=200_000, random_state=0)
    drawn = forest.fit(np.eye(6), np.arange(6), weights).estimators_samples_[0]
    shares = np.bincount(drawn) / len(drawn)
    np.testing.assert_allclose(shares, weights / weights.sum(), rtol=0.03)
    with pytest.raises(ValueError, match="share of the total weight"):
        RandomForestRegressor(max_samples=0.5).fit(*noisy_table(100), np.full(100, 0.01))


def test_balanced_subsample_balances_each_draw():
    X, y = noisy_table(300)
    forest = RandomForestClassifier(3, class_weight="balanced_subsample").fit(X, y > 2)
    np.testing.assert_allclose([member.tree_.value[0, 0] for member in forest], 0.5)


def test_warm_start_equals_one_fit():
    X, y = noisy_table(200)
    whole = RandomForestRegressor(12, random_state=0).fit(X, y)
    warm = RandomForestRegressor(5, warm_start=True, random_state=0).fit(X, y)
    first = warm.estimators_[0]
    warm.predict(X)
    warm.set_params(n_estimators=12).fit(X, y)
    assert warm.estimators_[0] is first
    np.testing.assert_array_equal(warm.predict_interval(X), whole.predict_interval(X))
    with pytest.raises(ValueError, match="n_estimators=3"):
        warm.set_params(n_estimators=3).fit(X, y)
    classifier = RandomForestClassifier(2, warm_start=True).fit(X, y > 0)
    with pytest.raises(ValueError, match="classes of the first fit"):
        classifier.set_params(n_estimators=4).fit(X, np.digitize(y, [0, 1]))


def test_editing_the_members_changes_the_predictions():
    X, y = noisy_table(100)
    forest = RandomForestRegressor(3).fit(X, y)
    forest.predict(X)
    del forest.estimators_[1:]
    np.testing.assert_array_equal(forest.predict(X), forest[0].predict(X))
    forest[0].fit(X, -y)
    np.testing.assert_array_equal(forest.predict(X), forest[0].predict(X))
    forest.estimators_[0] = RandomForestRegressor(1).fit(X, 2 * y)[0]
    np.testing.assert_array_equal(forest.predict(X), forest[0].predict(X))


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_level(level):
    X, y = noisy_table(6000)
    y = np.column_stack([y, 100 * X[:, 3] + 10 * y])
    forest = ExtraTreesRegressor(60, bootstrap=True, random_state=0).fit(X[:2000], y[:2000])
    lower, upper = forest.predict_interval(X[2000:], level=level)
    np.testing.assert_allclose(
        ((lower <= y[2000:]) & (y[2000:] <= upper)).mean(axis=0), level, atol=0.035
    )
    with pytest.raises(AttributeError, match="bootstrap=True"):
        ExtraTreesRegressor().predict_interval(X)


def test_members_take_the_raw_table_too():
    X = pd.DataFrame({"kind": list("abcd") * 25, "size": np.arange(100.0)})
    y = np.where(X["kind"].isin(["a", "d"]), "in", "out")
    forest = RandomForestClassifier(20, max_features=None, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest[0].predict(X[["size", "kind"]]), y)
    paths, starts = forest.decision_path(X)
    assert paths.shape == (100, 60)
    np.testing.assert_array_equal(starts, np.arange(0, 61, 3))


@pytest.mark.parametrize("child", [0, 10**9])
def test_a_tampered_member_is_refused(child):
    X, y = noisy_table(100)
    forest = RandomForestRegressor(3, random_state=0).fit(X, y)
    forest.predict(X)
    tree = forest[1].tree_
    forest[1].tree_ = replace(tree, children_right=np.append(child, tree.children_right[1:]))
    for use in (forest.predict, forest.apply, lambda _: forest.feature_importances_):
        with pytest.raises(ValueError, match="damaged"):
            use(X)


def test_changing_the_weights_after_fit_changes_no_draw():
    X, weights = np.arange(30.0)[:, None], np.linspace(1, 2, 30)
    forest = RandomForestRegressor(1, random_state=0).fit(X, X[:, 0], weights)
    drawn = forest.estimators_samples_[0].tolist()
    weights[:15] = 0
    assert forest.estimators_samples_[0].tolist() == drawn
