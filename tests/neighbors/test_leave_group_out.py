"""With groups, the choice of k never sees a row's own group."""

import numpy as np
import pytest
from sklearn import neighbors as peer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from brisklearn.neighbors import KNeighborsClassifierCV

rng = np.random.default_rng(0)
GROUPS = rng.permutation(np.repeat(np.arange(15), np.arange(1, 16)))
X = rng.normal(size=(15, 3))[GROUPS] + rng.normal(0, 0.05, (120, 3))
Y = GROUPS % 3


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_scores_are_those_of_leaving_each_group_out(metric):
    model = KNeighborsClassifierCV([1, 20], metric=metric).fit(X, Y, groups=GROUPS)
    results = model.cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        other = peer.KNeighborsClassifier(metric=metric, **params)
        predicted = cross_val_predict(other, X, Y, groups=GROUPS, cv=LeaveOneGroupOut())
        assert score == np.mean(predicted == Y)
    assert model.best_score_ < 0.7 < KNeighborsClassifierCV(metric=metric).fit(X, Y).best_score_


def test_candidates_need_enough_rows_in_other_groups():
    two = np.arange(120) < 4
    assert KNeighborsClassifierCV().fit(X, Y, groups=two).cv_results_["param_n_neighbors"][-1] == 4
    with pytest.raises(ValueError, match="only 4 rows lie outside"):
        KNeighborsClassifierCV(5).fit(X, Y, groups=two)
