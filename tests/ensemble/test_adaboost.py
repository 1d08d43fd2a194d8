import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peer
from sklearn.naive_bayes import GaussianNB

from brisklearn.dummy import DummyClassifier
from brisklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.pipeline import make_pipeline
from brisklearn.tree import DecisionTreeClassifier


def rings(n_classes=2, n=300):
    X = np.random.default_rng(0).normal(size=(n, 3))
    radius = np.linalg.norm(X, axis=1)
    return X, radius.argsort().argsort() * n_classes // n


@pytest.mark.parametrize("rate", [0.3, 1])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("member", [DecisionTreeClassifier(max_depth=1), GaussianNB()], ids=repr)
def test_it_agrees_with_scikit_learn_round_by_round(member, n_classes, rate):
    X, y = rings(n_classes)
    y, weights = np.array(list("dcba"))[y], np.random.default_rng(1).uniform(0.2, 3, len(y))
    ours, theirs = (
        kind(member, n_estimators=8, learning_rate=rate).fit(X, y, weights)
        for kind in (AdaBoostClassifier, peer.AdaBoostClassifier)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
    for method in ("staged_decision_function", "staged_predict_proba"):
        found, expected = (list(getattr(model, method)(X)) for model in (ours, theirs))
        assert_allclose(found, expected, atol=1e-9)
    assert_allclose(list(ours.staged_score(X, y)), list(theirs.staged_score(X, y)))
    if isinstance(member, DecisionTreeClassifier):
        assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.filterwarnings("ignore:AdaBoost stopped")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rate", [3, 10, 100, 1000])
@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (4, 1), (3, 4)])
def test_large_rates_stay_finite(n_classes, depth, rate):
    X, y = rings(n_classes)
    member = DecisionTreeClassifier(max_depth=depth)
    model = AdaBoostClassifier(member, n_estimators=300, learning_rate=rate, random_state=0)
    model.fit(X, y)
    assert np.isfinite(model.estimator_weights_).all()
    assert (model.estimator_weights_ > 0).all()
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_perfect_first_member_gets_a_float_weight():
    model = AdaBoostClassifier().fit([[0], [1]], [0, 1])
    assert_array_equal(model.estimator_weights_, [1.0], strict=True)


def test_it_says_when_the_weights_have_vanished():
    with pytest.warns(ConvergenceWarning, match="Lower learning_rate"):
        AdaBoostClassifier(learning_rate=1000).fit(*rings())


def test_a_member_without_error_ends_the_fit_and_decides():
    X, y = rings()
    model = AdaBoostClassifier(DecisionTreeClassifier()).fit(X, y)
    assert model.estimator_errors_.tolist() == [0]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.feature_importances_.sum() == pytest.approx(1)

    X, y = rings(n=50)
    late = AdaBoostClassifier(DecisionTreeClassifier(max_depth=4), random_state=0).fit(X, y)
    assert 1 < len(late.estimators_) < 50
    assert_array_equal(late.predict(X * 1.2), late.estimators_[-1].predict(X * 1.2))


def test_a_first_member_at_chance_is_refused():
    with pytest.raises(ValueError, match="no better than"):
        AdaBoostClassifier(DummyClassifier()).fit(*rings())


def test_whole_weights_equal_repeated_rows():
    X, y = rings(3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = AdaBoostClassifier(n_estimators=10, random_state=0)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    assert_allclose(model.fit(X, y, weights).predict_proba(X), repeated)


def test_the_rounds_weights_reach_the_end_of_a_pipeline():
    X, y = rings()
    stump = DecisionTreeClassifier(max_depth=1)
    bare, wrapped = (
        AdaBoostClassifier(member, n_estimators=10).fit(X, y)
        for member in (stump, make_pipeline("passthrough", stump))
    )
    assert_allclose(wrapped.estimator_weights_, bare.estimator_weights_)


def test_a_member_that_takes_no_weights_gets_rows_drawn_by_them():
    X, y = np.zeros((200, 1)), np.arange(200) % 2
    for heavy in (0, 1):
        model = AdaBoostClassifier(KNeighborsClassifier(200), n_estimators=1, random_state=0)
        model.fit(X, y, np.where(y == heavy, 9, 1))
        assert model.estimators_[0].predict_proba([[0]])[0, heavy] == pytest.approx(0.9, abs=0.07)


def test_a_raw_table_serves_the_ensemble_and_its_members():
    X = pd.DataFrame({"kind": ["a", "b", None] * 30, "size": np.arange(90) % 10})
    y = np.where((X["kind"] == "b") | (X["size"] > 7), "in", "out")
    model = AdaBoostClassifier(n_estimators=10, random_state=0).fit(X, y)
    assert_array_equal(model.predict(X[["size", "kind"]]), y)
    assert_array_equal(model.estimators_[0].predict(X) == "in", X["kind"] == "b")


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_a_subclass_keeps_its_own_meaning_of_class_weight(ensemble):
    class Weighted(ensemble):
        class_weight = "balanced"

    X, y = [[x] for x in range(8)], [0, 0, 0, 1, 0, 0, 0, 1]
    own, plain = (kind(n_estimators=3, random_state=0).fit(X, y) for kind in (Weighted, ensemble))
    assert_array_equal(own.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_trees_that_vote_in_one_walk_give_the_last_stage(n_classes):
    X, y = rings(n_classes)
    X[::5, 0] = np.nan
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=30).fit(X, y)
    for _ in range(2):
        *_, last = model.staged_decision_function(X)
        assert_array_equal(model.decision_function(X), last)
        assert_array_equal(model.decision_function(X[:1]), last[:1])
        model.estimator_weights_[::2] *= 3
        model.estimators_.reverse()
