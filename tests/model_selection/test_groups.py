"""Groups reach every split, however deep inside an estimator it is made."""

import numpy as np
import pytest
import sklearn
from sklearn import model_selection as theirs
from sklearn import pipeline as their_pipeline

from brisklearn import model_selection as ours
from brisklearn._weighted_fit import fit_weighted, group_arguments
from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.pipeline import Pipeline
from brisklearn.preprocessing import StandardScaler

GROUPS = np.repeat(np.arange(24), 3)
X = np.column_stack([GROUPS, np.random.default_rng(0).normal(size=72)])
Y = GROUPS % 2


class Spy(ClassifierMixin, BaseEstimator):
    """Fails unless it is given the groups of its own rows, and tested on other groups."""

    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y, groups=None):
        np.testing.assert_array_equal(groups, X[:, 0])
        self.seen_, self.classes_ = np.unique(groups), np.unique(y)
        return self

    def decision_function(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return X[:, 1] + self.shift

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)


def piped(model, kind=Pipeline):
    return kind([("skip", "passthrough"), ("last", model)])


def their_search(model, cv):
    return theirs.GridSearchCV(model, {}, cv=cv, error_score="raise")


@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (StandardScaler(), []),
        (Spy(), ["groups"]),
        (piped(piped(Spy()), their_pipeline.Pipeline), ["last__last__groups"]),
        (ours.GridSearchCV(StandardScaler(), {}), ["groups"]),
        (their_search(StandardScaler(), 3), []),
        (their_search(StandardScaler(), theirs.KFold()), []),
        (their_search(StandardScaler(), ours.GroupKFold()), ["groups"]),
        (their_search(piped(Spy()), theirs.GroupKFold()), ["groups", "last__groups"]),
    ],
)
def test_the_keywords_that_carry_groups(model, keywords):
    assert list(group_arguments(model, GROUPS)) == keywords
    assert group_arguments(model, None) == {}


def test_groups_follow_scikit_learns_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = piped(Spy().set_fit_request(groups=True), their_pipeline.Pipeline)
        assert len(fit_weighted(model, X, Y, groups=GROUPS)[-1].seen_) == 24
