"""What a member is given: draws that lack something, copies of rows, and groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as peer_linear
from sklearn import model_selection as peer_selection

from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    CascadeClassifier,
    VotingClassifier,
)
from brisklearn.linear_model import LogisticRegression
from brisklearn.model_selection import GridSearchCV, KFold
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.tree import DecisionTreeClassifier

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3))
WITH_RARE = np.array(["rare", *np.where(X[1:, 0] > 0, "high", "low")])


@pytest.mark.parametrize(
    "member",
    [
        DecisionTreeClassifier(class_weight={"rare": 9, "low": 2}),
        make_pipeline("passthrough", LogisticRegression(class_weight={"rare": 9})),
        peer_linear.LogisticRegression(class_weight={"rare": 9}),
    ],
    ids=["tree", "pipeline", "peer"],
)
def test_class_weight_may_name_a_class_that_a_draw_lacks(member):
    model = BaggingClassifier(member, 12, random_state=0).fit(X, WITH_RARE)
    assert {len(one.classes_) for one in model.estimators_} == {2, 3}
    assert model.score(X, WITH_RARE) > 0.9


def test_a_draw_may_hold_only_a_class_without_weight():
    member = DecisionTreeClassifier(class_weight={"low": 0})
    model = BaggingClassifier(member, 20, max_samples=2, random_state=0).fit(X, WITH_RARE)
    assert ["low"] in [one.classes_.tolist() for one in model.estimators_]


def test_members_of_one_class_are_left_out_of_the_decision_function():
    model = BaggingClassifier(LogisticRegression(), random_state=0).fit(X, WITH_RARE == "rare")
    able = [one for one in model.estimators_ if len(one.classes_) == 2]
    assert 0 < len(able) < 10
    expected = np.mean([one.decision_function(X) for one in able], axis=0)
    assert_allclose(model.decision_function(X), expected)


@pytest.mark.parametrize("settings", [{"max_features": 2}, {"bootstrap_features": True}])
def test_trees_on_some_columns_know_a_word_that_their_draw_lacks(settings):
    table = pd.DataFrame({"a": X[:, 0], "size": ["?", *range(3)] + [1, 2] * 58, "b": X[:, 1]})
    table["when"] = pd.date_range("2020", periods=120, tz="Asia/Tokyo")
    model = BaggingRegressor(random_state=0, **settings).fit(table.astype({"b": "f4"}), X[:, 0])
    each = []
    for member in model.estimators_:
        own = {name: table[name.split()[0]] for name in member.feature_names_in_}
        each.append(member.predict(pd.DataFrame(own)))
    assert_allclose(model.predict(table), np.mean(each, axis=0))


@pytest.mark.parametrize(
    ("search", "cv"),
    [
        (GridSearchCV, 3),
        (GridSearchCV, KFold(3, shuffle=True, random_state=0)),
        (peer_selection.GridSearchCV, peer_selection.KFold(3, shuffle=True, random_state=0)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_copies_of_a_row_stay_on_one_side_of_a_members_split(search, cv):
    noise = np.random.default_rng(1).normal(size=120)
    member = search(KNeighborsRegressor(), {"n_neighbors": [1, 30]}, cv=cv)
    model = BaggingRegressor(member, 4, max_samples=300, random_state=0).fit(X, noise)
    assert [one.best_params_["n_neighbors"] for one in model.estimators_] == [30] * 4


class Witness(ClassifierMixin, BaseEstimator):
    """Notes the rows, which column 0 numbers, and their groups. It goes by column 1."""

    def fit(self, X, y, *, groups=None):
        self.classes_, self.rows_, self.groups_ = np.unique(y), X[:, 0].astype(int), groups
        return self

    def decision_function(self, X):
        return X[:, 1]

    def predict(self, X):
        return X[:, 1] > 0


NUMBERED, GROUPS = np.c_[np.arange(120), X[:, 0]], rng.permutation(120) % 30
LABELS = X[:, 0] + X[:, 1] / 3 > 0


@pytest.mark.parametrize(
    "model",
    [
        BaggingClassifier(Witness(), 3),
        BaggingClassifier(Witness(), 3, bootstrap=False, max_samples=50),
        AdaBoostClassifier(Witness(), n_estimators=2),
        VotingClassifier([("a", Witness()), ("b", make_pipeline("passthrough", Witness()))]),
        CascadeClassifier([("a", Witness()), ("b", Witness())], target_recall=0.7, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_members_get_the_groups_of_their_rows(model):
    for member in model.fit(NUMBERED, LABELS, groups=GROUPS).estimators_:
        member = member[-1] if hasattr(member, "steps") else member
        assert_array_equal(member.groups_, GROUPS[member.rows_])
    with pytest.raises(ValueError, match="groups has 5 rows"):
        model.fit(NUMBERED, LABELS, groups=GROUPS[:5])


def test_adaboost_marks_the_copies_that_it_draws():
    (member,) = AdaBoostClassifier(Witness(), n_estimators=1).fit(NUMBERED, LABELS).estimators_
    assert_array_equal(member.groups_, member.rows_)


def test_a_cascade_holds_out_whole_groups():
    model = CascadeClassifier([("a", Witness()), ("b", Witness())], target_recall=0.7)
    trained = model.fit(NUMBERED, LABELS, groups=GROUPS).estimators_[0].rows_
    assert len(trained) == 84
    assert_array_equal(trained, np.flatnonzero(np.isin(GROUPS, GROUPS[trained])))
    with pytest.raises(ValueError, match="none to set the thresholds on"):
        model.fit(NUMBERED, LABELS, groups=LABELS)


def test_one_unlucky_draw_does_not_end_adaboost():
    rows, labels = np.arange(8.0)[:, None], np.arange(8) >= 4
    for seed in range(30):
        model = AdaBoostClassifier(KNeighborsClassifier(7), n_estimators=1, random_state=seed)
        assert model.fit(rows, labels).score(rows, labels) > 0.5
