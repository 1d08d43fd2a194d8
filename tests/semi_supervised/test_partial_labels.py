"""Scores count only labelled rows, and groups reach a self-trained model's inner splits."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from brisklearn.base import BaseEstimator, ClassifierMixin
from brisklearn.model_selection import KFold, cross_val_score
from brisklearn.neighbors import KNeighborsClassifier
from brisklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

X, TRUTH = make_blobs(150, centers=3, cluster_std=1.5, random_state=0)
KNOWN = np.arange(150) % 3 == 0
Y = np.where(KNOWN, TRUTH, -1)
MODELS = [LabelSpreading(), SelfTrainingClassifier(KNeighborsClassifier())]
WORDS = np.array(["ant", "bee", "cicada", None])


@pytest.mark.parametrize("model", MODELS, ids=["spreading", "self-training"])
@pytest.mark.parametrize("y", [Y, np.where(KNOWN, Y, np.nan), WORDS[Y]], ids=["-1", "NaN", "None"])
def test_score_skips_unlabelled_rows(model, y):
    is_right = (model.fit(X, y).predict(X) == y)[KNOWN]
    weights = np.arange(150.0)
    assert model.score(X, y) == is_right.mean() < 1
    assert model.score(X, y, weights) == pytest.approx(np.average(is_right, weights=weights[KNOWN]))
    with pytest.raises(ValueError, match="No row of y has a label"):
        model.score(X[~KNOWN], y[~KNOWN])


@pytest.mark.parametrize("model", MODELS, ids=["spreading", "self-training"])
@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_cross_validation_skips_unlabelled_rows(model, scoring):
    expected = [
        np.mean((model.fit(X[train], Y[train]).predict(X[test]) == Y[test])[KNOWN[test]])
        for train, test in KFold(3).split(X)
    ]
    assert cross_val_score(model, X, Y, cv=KFold(3), scoring=scoring).tolist() == expected


class KeepsGroups(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, *, groups=None):
        self.seen_ = X[:, 0], groups
        self.model_ = KNeighborsClassifier().fit(X, y)
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


def test_self_training_hands_on_the_groups_of_the_rows_that_it_fits():
    model = SelfTrainingClassifier(KeepsGroups(), threshold=0.9).fit(X, Y, groups=X[:, 0] > 0)
    column, groups = model.estimator_.seen_
    assert KNOWN.sum() < len(column) < len(X)
    np.testing.assert_array_equal(groups, column > 0)
