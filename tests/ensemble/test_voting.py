import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from brisklearn.dummy import DummyRegressor
from brisklearn.ensemble import VotingClassifier, VotingRegressor
from brisklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from brisklearn.pipeline import make_pipeline
from brisklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 200, 3))
Y = X[:, 0] + rng.normal(size=200)
LABELS = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]
MEMBERS = [
    ("bayes", GaussianNB()),
    ("gone", "drop"),
    ("near", KNeighborsClassifier(3)),
    ("tree", DecisionTreeClassifier(max_depth=4, random_state=0)),
]


@pytest.mark.parametrize("weights", [None, [1, 9, 2, 3]])
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_votes_and_ties_agree_with_scikit_learn(voting, weights):
    ours, theirs = (
        kind(MEMBERS, voting=voting, weights=weights).fit(X, LABELS)
        for kind in (VotingClassifier, peer.VotingClassifier)
    )
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))
    assert hasattr(ours, "predict_proba") == (voting == "soft")
    if voting == "soft":
        assert_allclose(ours.predict_proba(NEW), theirs.predict_proba(NEW))


def test_the_regressor_agrees_with_scikit_learn():
    members = [("line", Ridge()), ("tree", DecisionTreeRegressor(max_depth=2))]
    ours, theirs = (
        kind(members, weights=[3, 1]).fit(X, Y, sample_weight=np.exp(Y))
        for kind in (VotingRegressor, peer.VotingRegressor)
    )
    assert_allclose(ours.predict(NEW), theirs.predict(NEW))


def test_weights_reach_the_end_of_a_pipeline_or_are_refused():
    def around(last):
        return VotingRegressor([("only", make_pipeline("passthrough", last))])

    found = around(DummyRegressor()).fit(X, Y, np.exp(Y)).predict(X[:1])
    assert found == pytest.approx(np.average(Y, weights=np.exp(Y)))
    with pytest.raises(ValueError, match="sample_weight cannot be applied: KNeighborsRegressor"):
        around(KNeighborsRegressor()).fit(X, Y, np.exp(Y))


def test_members_go_by_name_and_know_the_labels():
    model = VotingClassifier(MEMBERS).set_params(bayes="drop", near="drop").fit(X, LABELS)
    assert_array_equal(model.predict(NEW), model.named_estimators_.tree.predict(NEW))
    with pytest.raises(ValueError, match="changed since fit"):
        model.set_params(bayes=GaussianNB()).predict(NEW)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimators": [GaussianNB()]}, "pairs"),
        ({"estimators": [("a", GaussianNB())] * 2}, "must be unique"),
        ({"estimators": [("a", "drop")]}, "not all"),
        ({"estimators": [("weights", GaussianNB())]}, "cannot be named 'weights'"),
        ({"estimators": [("a", Ridge())]}, "'a' must be a classifier"),
        ({"estimators": [("a", RidgeClassifier())], "voting": "soft"}, "'a' has none"),
        ({"weights": [1, 2]}, "each of the 4"),
        ({"weights": [1, 1, -1, 1]}, "weights"),
        ({"voting": "loud"}, "voting"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        VotingClassifier(**{"estimators": MEMBERS, **settings}).fit(X, LABELS)
