import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model

from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import ElasticNet, Lasso, LassoCV, LinearRegression, Ridge

pytestmark = pytest.mark.filterwarnings("error")
TIGHT = {"tol": 1e-12, "max_iter": 100_000}


def sparse_truth(n_rows=60, n_columns=12):
    rng = np.random.default_rng([n_rows, n_columns])
    X = 3 + rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    X *= rng.uniform(0.3, 3, n_columns)
    return X, X[:, :4] @ [2, -1, 1, -3] + rng.normal(size=n_rows), rng.uniform(0, 2, n_rows)


def objective(model, X, y, weights=None):
    l1, l2 = np.abs(model.coef_).sum(), model.coef_ @ model.coef_ / 2
    penalty = model.alpha * (model.l1_ratio * l1 + (1 - model.l1_ratio) * l2)
    return np.average((y - model.predict(X)) ** 2, weights=weights) / 2 + penalty


@pytest.mark.parametrize("options", [{}, {"positive": True}, {"fit_intercept": False}])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.3, 1), (0.02, 1), (0.3, 0.4), (1e3, 0.5)])
@pytest.mark.parametrize("shape", [(60, 12), (25, 70)])
def test_the_objective_is_no_worse_than_sklearns(shape, alpha, l1_ratio, options):
    data, options = sparse_truth(*shape), {"alpha": alpha, "l1_ratio": l1_ratio, **options}
    theirs = linear_model.ElasticNet(**options, **TIGHT).fit(*data)
    ours = ElasticNet(**options, **TIGHT).fit(*data)
    least = objective(theirs, *data)
    assert objective(ours, *data) <= least * (1 + 1e-12)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(ours.coef_, theirs.coef_, 0, 1e-6)
    default = ElasticNet(**options).fit(*data)
    assert objective(default, *data) <= least * (1 + 1e-12) + default.dual_gap_


@pytest.mark.parametrize("shape", [(60, 12), (25, 70)])
def test_offsets_and_a_common_unit_change_nothing(shape):
    X, y, _ = sparse_truth(*shape)
    X = X.round()
    moved = Lasso(0.1 * 1e-9 * 1e20, **TIGHT).fit((X + 1.7e9) * 1e-9, y * 1e20)
    assert_allclose(moved.coef_ / 1e29, Lasso(0.1, **TIGHT).fit(X, y).coef_, 0, 1e-5)


def test_nearly_equal_and_copied_columns_converge_within_the_defaults():
    x = np.linspace(1, 3, 200)
    X, y = x[:, None] ** [1, 2, 3, 4, 5, 6, 6], np.sin(3 * x)
    model = Lasso(1e-5).fit(X, y)
    slopes = (y - model.predict(X)) @ X / len(X)
    used = model.coef_ != 0
    assert_allclose(slopes[used], 1e-5 * np.sign(model.coef_[used]), 1e-3)
    assert np.abs(slopes).max() < 1.001e-5


def test_the_limits_are_least_squares_and_ridge():
    X, y, _ = sparse_truth()
    assert_allclose(Lasso(0).fit(X, y).coef_, LinearRegression().fit(X, y).coef_, 1e-8)
    assert_allclose(ElasticNet(l1_ratio=0).fit(X, y).coef_, Ridge(len(X)).fit(X, y).coef_, 1e-8)


def test_targets_are_fitted_apart():
    X, y, _ = sparse_truth()
    targets = np.column_stack([y, X[:, 5], np.full(len(y), 7)])
    model = Lasso(0.1).fit(X, targets)
    expected = [Lasso(0.1).fit(X, target).predict(X) for target in targets.T]
    assert_allclose(model.predict(X).T, expected)
    assert not model.coef_[2].any()


def test_a_short_run_warns_and_a_warm_start_goes_on():
    X, y, _ = sparse_truth(100, 600)
    model = Lasso(1e-3, max_iter=1, tol=1e-10, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model.fit(X, y)
    assert model.set_params(max_iter=1000).fit(X, y).n_iter_ > 1
    assert model.fit(X, y).n_iter_ == 1
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :5], y)


@pytest.mark.parametrize("options", [{}, {"positive": True}, {"alphas": [0.1, 3, 1], "cv": 3}])
@pytest.mark.parametrize("shape", [(60, 12), (30, 40)])
def test_cross_validation_against_sklearn(shape, options):
    data, options = sparse_truth(*shape), {"alphas": 12, "eps": 0.01, **TIGHT, **options}
    ours, theirs = (cls(**options).fit(*data) for cls in (LassoCV, linear_model.LassoCV))
    for name in ("alphas_", "alpha_", "mse_path_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, err_msg=name)


def test_alphas_fall_even_if_eps_is_above_one():
    X = np.random.default_rng(0).normal(size=(30, 2))
    alphas = LassoCV(alphas=3, eps=4).fit(X, X[:, 0]).alphas_
    assert_allclose(alphas / alphas[-1], [4, 2, 1])
