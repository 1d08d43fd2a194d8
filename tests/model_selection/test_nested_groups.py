"""Groups inside a model that has few of them, or that another library wraps."""

import numpy as np
import pytest
from sklearn import compose, ensemble
from sklearn import model_selection as theirs

from brisklearn.exceptions import DataWarning
from brisklearn.linear_model import LassoCV, Ridge, RidgeCV
from brisklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    bias_variance_decomposition,
    cross_val_score,
    cross_validate,
)
from brisklearn.pipeline import make_pipeline

# scikit-learn's own gradient boosting calls a function that NumPy 2.6 deprecates.
pytestmark = pytest.mark.filterwarnings("error", "ignore:numpy.isfortran")
rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = X[:, 0] + rng.normal(size=60)
ROWS = np.arange(60)
GRID = {"alpha": [0.1, 10, 100]}


def test_an_inner_number_of_folds_shrinks_to_the_groups_that_are_left():
    groups = ROWS % 5
    search = GridSearchCV(Ridge(), GRID, cv=5)
    fits = cross_validate(search, X, y, groups=groups, return_estimator=True, return_indices=True)
    for fitted, train in zip(fits["estimator"], fits["indices"]["train"], strict=True):
        oracle = theirs.GridSearchCV(Ridge(), GRID, cv=theirs.LeaveOneGroupOut())
        oracle.fit(X[train], y[train], groups=groups[train])
        assert fitted.best_score_ == pytest.approx(oracle.best_score_)
    with pytest.raises(ValueError, match="at most 4 folds"):
        search.fit(X, y, groups=ROWS % 4)


@pytest.mark.parametrize("model", [GridSearchCV(Ridge(), GRID), RidgeCV(), LassoCV(cv=3)])
def test_a_single_training_group_is_split_by_rows(model):
    groups = ROWS % 2
    listed = list(LeaveOneGroupOut().split(X, y, groups))
    scores = cross_val_score(model, X, y, groups=groups, cv=LeaveOneGroupOut())
    np.testing.assert_array_equal(scores, cross_val_score(model, X, y, cv=listed))


def test_a_splitter_of_groups_says_that_one_is_too_few():
    search = GridSearchCV(Ridge(), GRID, cv=GroupKFold(2))
    with pytest.raises(ValueError, match="needs two groups"):
        cross_val_score(search, X, y, groups=ROWS % 2)


@pytest.mark.parametrize(
    "model",
    [
        compose.TransformedTargetRegressor(GridSearchCV(Ridge(), GRID)),
        ensemble.VotingRegressor([("ridge", RidgeCV())]),
        ensemble.HistGradientBoostingRegressor(early_stopping=True, max_iter=2),
        ensemble.GradientBoostingRegressor(n_iter_no_change=1, n_estimators=2),
        theirs.GridSearchCV(RidgeCV(), {}, cv=theirs.GroupKFold(2)),
    ],
)
def test_a_foreign_estimator_that_keeps_groups_from_a_split_is_named(model):
    with pytest.warns(DataWarning, match=f"inside {type(model).__name__} without regard"):
        cross_val_score(make_pipeline(model), X, y, groups=ROWS % 10, cv=2)


@pytest.mark.parametrize(
    "model",
    [
        compose.TransformedTargetRegressor(Ridge()),
        ensemble.GradientBoostingRegressor(n_estimators=5),
        theirs.GridSearchCV(Ridge(), GRID, cv=theirs.GroupKFold(2)),
        theirs.GridSearchCV(make_pipeline(RidgeCV()), {}, cv=theirs.GroupKFold(2)),
    ],
)
def test_a_foreign_estimator_that_loses_no_groups_passes_in_silence(model):
    assert cross_val_score(model, X, y, groups=ROWS % 10, cv=2).min() > 0


@pytest.mark.parametrize(
    "model", [GridSearchCV(Ridge(), GRID, cv=KFold(2)), theirs.GridSearchCV(Ridge(), GRID, cv=2)]
)
def test_bias_and_variance_speak_of_no_groups_that_the_user_never_gave(model):
    parts = bias_variance_decomposition(model, X, y, X, y, n_rounds=2, random_state=0)
    assert 0 < parts.loss < y.var()
