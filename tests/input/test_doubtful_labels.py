"""Labels that are probably no classes get one warning for each fit that the user asks for."""

import warnings

import numpy as np
import pytest

from brisklearn import ensemble, tree
from brisklearn.active import ActiveLearner
from brisklearn.base import clone
from brisklearn.dummy import DummyClassifier
from brisklearn.neighbors import KNeighborsClassifier

NEAREST = KNeighborsClassifier(1)
MEMBERS = [("tree", tree.DecisionTreeClassifier()), ("near", NEAREST)]
CLASSIFIERS = [
    DummyClassifier(),
    tree.DecisionTreeClassifier(),
    tree.ObliqueTreeClassifier(),
    ensemble.RandomForestClassifier(3),
    ensemble.ExtraTreesClassifier(3),
    ensemble.BaggingClassifier(n_estimators=3, random_state=0),
    ensemble.BaggingClassifier(NEAREST, 3),
    ensemble.AdaBoostClassifier(n_estimators=3, random_state=0),
    ensemble.AdaBoostClassifier(NEAREST, n_estimators=3, random_state=0),
    ensemble.VotingClassifier(MEMBERS),
    ensemble.MixtureOfExpertsClassifier(n_init=1, tol=1, random_state=0),
    ActiveLearner(NEAREST, strategy="committee", n_members=2),
]
CASCADE = ensemble.CascadeClassifier(MEMBERS, target_recall=0.8, random_state=0)
X = np.arange(200.0).reshape(-1, 1)


def messages_of(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_class_for_each_row(model):
    (message,) = messages_of(lambda: clone(model).fit(X[:40], np.arange(40)))
    assert "40 in 40 rows" in message


@pytest.mark.parametrize("model", [*CLASSIFIERS, CASCADE], ids=repr)
def test_labels_that_differ_in_case_or_spaces(model):
    (message,) = messages_of(lambda: clone(model).fit(X, np.repeat(["Yes", "yes "], 100)))
    assert "'Yes', 'yes '" in message


@pytest.mark.parametrize("member", [None, NEAREST])
def test_a_small_draw_is_no_cause(member):
    model = ensemble.BaggingClassifier(member, max_samples=30, random_state=0)
    assert messages_of(lambda: model.fit(X, np.arange(200) // 4)) == []


def test_a_failed_member_does_not_silence_later_fits():
    with pytest.raises(ValueError, match="max_depth"):
        ensemble.BaggingClassifier(tree.DecisionTreeClassifier(max_depth=0)).fit(X, X[:, 0] > 9)
    assert len(messages_of(lambda: DummyClassifier().fit(X, np.arange(200)))) == 1


def test_early_lessons_may_each_bring_a_class():
    learner = ActiveLearner(NEAREST)
    assert messages_of(lambda: learner.teach(X[:30], [f"c{i}" for i in range(30)])) == []
    assert len(messages_of(lambda: learner.teach(X[30:31], ["C0"]))) == 1
    assert messages_of(lambda: learner.teach(X[31:32], ["c1"])) == []
