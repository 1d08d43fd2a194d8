"""Groups and weights in the splits by which RidgeCV and LassoCV choose a penalty."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from brisklearn.linear_model import LassoCV, Ridge, RidgeCV
from brisklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut

pytestmark = pytest.mark.filterwarnings("error")
ALPHAS = [1e-3, 1e4]


def repeated_patients():
    """Noise that can be learnt by heart, if a patient's rows are on both sides."""
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.arange(100) % 20)
    return rng.normal(size=(20, 15))[patient], rng.normal(size=20)[patient], patient.astype(str)


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(4), LeaveOneGroupOut()], ids=str)
@pytest.mark.parametrize("cls", [RidgeCV, LassoCV])
def test_whole_groups_are_held_out(cls, cv):
    X, y, groups = repeated_patients()
    assert cls(alphas=ALPHAS).fit(X, y).alpha_ == 1e-3
    options = {"scoring": "neg_mean_squared_error"} if cls is RidgeCV and cv else {}
    assert cls(alphas=ALPHAS, cv=cv, **options).fit(X, y, groups=groups).alpha_ == 1e4


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("n_columns", [4, 45])
def test_leaving_a_group_out_equals_refitting(n_columns, fit_intercept):
    rng = np.random.default_rng(n_columns)
    groups = rng.permutation(np.repeat(np.arange(7), [1, 1, 2, 3, 3, 8, 12]))
    X, y, weights = 2 + rng.normal(size=(30, n_columns)), rng.normal(size=(30, 2)), rng.random(30)
    X[:, 0], weights[groups == 2], weights[np.argmax(groups == 6)] = groups == 5, 0, 0
    alphas, options = [1e-9, 0.5, 300], {"fit_intercept": fit_intercept}
    model = RidgeCV(alphas, scoring="r2", store_cv_results=True, **options)
    model.fit(X, y, weights, groups=groups)
    for group, column in np.ndindex(7, 3):
        rest = groups != group
        refit = Ridge(alphas[column], **options).fit(X[rest], y[rest], weights[rest])
        assert_allclose(model.cv_results_[~rest, :, column], refit.predict(X[~rest]), 0, 1e-5)


def test_few_groups_make_fewer_default_folds_and_one_is_refused():
    X, y, _ = repeated_patients()
    assert LassoCV(alphas=3).fit(X, y, groups=np.arange(100) % 3).mse_path_.shape == (3, 3)
    for model in (RidgeCV(), LassoCV()):
        with pytest.raises(ValueError, match="group"):
            model.fit(X, y, groups=np.zeros(100))
        with pytest.raises(ValueError, match="groups has 99 rows"):
            model.fit(X, y, groups=np.arange(99))


@pytest.mark.parametrize("n_idle", [20, 85])
@pytest.mark.parametrize("cls", [RidgeCV, LassoCV])
def test_folds_are_made_of_the_rows_with_weight_if_one_would_have_none(cls, n_idle):
    X, y, _ = repeated_patients()
    model = cls(alphas=[0.01, 0.1, 1], cv=5).fit(X, y, np.arange(100) >= n_idle)
    expected = cls(alphas=[0.01, 0.1, 1], cv=5).fit(X[n_idle:], y[n_idle:])
    for name in ("coef_", "mse_path_", "best_score_"):
        assert_allclose(getattr(model, name, 0), getattr(expected, name, 0), 1e-4, 1e-9)


def test_a_splitters_fold_without_weight_is_skipped():
    X, y, _ = repeated_patients()
    weights, splits = np.arange(100) >= 20, list(KFold(5).split(X))
    model, expected = (LassoCV(alphas=4, cv=cv).fit(X, y, weights) for cv in (KFold(5), splits[1:]))
    assert_allclose(model.mse_path_, expected.mse_path_)
    with pytest.raises(ValueError, match="every split of cv"):
        LassoCV(cv=splits[:1]).fit(X, y, weights)


@pytest.mark.parametrize("groups", [None, np.arange(100) // 10])
def test_too_few_rows_or_groups_with_weight_make_fewer_folds(groups):
    X, y, _ = repeated_patients()
    has_weight = np.arange(100) < (3 if groups is None else 30)
    model = LassoCV(alphas=[0.1, 1], cv=5).fit(X, y, has_weight, groups=groups)
    expected = LassoCV(alphas=[0.1, 1], cv=3).fit(
        X[has_weight], y[has_weight], groups=None if groups is None else groups[has_weight]
    )
    assert_allclose(model.mse_path_, expected.mse_path_, 1e-4)
