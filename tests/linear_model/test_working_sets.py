"""The solvers for L1 penalties, held to the conditions of an optimum over all columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax

from brisklearn import _core
from brisklearn._numeric.design import design_of
from brisklearn.linear_model import ElasticNet, Lasso, LassoCV, _lasso
from brisklearn.linear_model._logistic_l1 import L1Plan, minimize_on_working_sets
from brisklearn.model_selection import KFold

pytestmark = pytest.mark.filterwarnings("error")


def table(n_rows, n_columns, kind="dense"):
    """Columns with a common factor and a copy of the first; a target; weights, some of them 0."""
    rng = np.random.default_rng([n_rows, n_columns])
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    if kind == "sparse":
        X *= rng.random(X.shape) < 0.1
    X[:, -1], X[:, -2] = X[:, 0], 0
    X = X.astype(np.float32 if kind == "float32" else np.float64)
    y = X[:, :10] @ rng.normal(size=10) + rng.normal(size=n_rows)
    return X, y, rng.integers(0, 4, n_rows).astype(float)


def given(X, kind):
    return sparse.csr_array(X) if kind == "sparse" else X


def assert_balanced(pulls, coef, l1, tolerance, is_positive=False):
    used = coef != 0
    assert_allclose(pulls[used], l1 * np.sign(coef[used]), 0, tolerance)
    assert (pulls if is_positive else np.abs(pulls))[~used].max() <= l1 + tolerance


@pytest.mark.parametrize("kind", ["dense", "float32", "sparse"])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((150, 1700), {"alpha": 0.05, "l1_ratio": 1}),
        ((80, 400), {"alpha": 1e-3, "l1_ratio": 1}),
        ((100, 1500), {"alpha": 0.1, "l1_ratio": 0.02}),
        ((100, 1500), {"alpha": 0.1, "l1_ratio": 0.02, "positive": True}),
        ((700, 400), {"alpha": 0.01, "l1_ratio": 1, "fit_intercept": False}),
    ],
    ids=["few", "as many as rows", "more than rows", "positive", "tall"],
)
def test_no_column_is_left_unbalanced_on_any_number_of_threads(shape, options, kind):
    X, y, weights = table(*shape, kind)
    model, other = (
        ElasticNet(**options, tol=1e-9, n_jobs=count).fit(given(X, kind), y, weights)
        for count in (1, 3)
    )
    assert_array_equal(model.coef_, other.coef_)
    l1, coef = model.alpha * model.l1_ratio, model.coef_
    pulls = weights / weights.sum() * (y - X @ coef - model.intercept_) @ X
    # Under an L2 penalty the gap is of the order of the imbalance's square.
    l2 = model.alpha - l1
    assert_balanced(pulls - l2 * coef, coef, l1, 1e-4 * l1 + np.sqrt(1e-9 * l2), model.positive)


@pytest.mark.parametrize("tol", [0.1, 1e-2, 1e-4])
def test_the_gap_bounds_the_distance_from_the_optimum(tol):
    X, y, _ = table(100, 1500)
    model, best = (Lasso(0.05, tol=each).fit(X, y) for each in (tol, 1e-12))
    found, least = (
        np.mean((y - each.predict(X)) ** 2) / 2 + 0.05 * np.abs(each.coef_).sum()
        for each in (model, best)
    )
    assert found - least - 1e-12 <= model.dual_gap_ <= tol * found


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 1e130)])
def test_offsets_and_units_of_a_wide_table(offset, unit):
    X, y, _ = table(60, 900)
    X = X.round()
    moved, plain = Lasso(0.1 * unit, tol=1e-10), Lasso(0.1, tol=1e-10).fit(X, y)
    coef = moved.fit((X + offset) * unit, y).coef_ * unit
    assert_allclose((X - X.mean(axis=0)) @ (coef - plain.coef_), 0, atol=1e-5)


def test_targets_side_by_side_are_fitted_as_alone():
    X, y, _ = table(60, 900)
    targets = np.column_stack([y, y[::-1], 0 * y])
    expected = [Lasso(0.1).fit(X, each).coef_ for each in targets.T]
    assert_allclose(Lasso(0.1, n_jobs=2).fit(X, targets).coef_, expected, atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("oddity", ["plain", "sparse", "rare column", "exact", "far y", "heavy"])
def test_folds_from_shared_products_equal_folds_from_rows(oddity, fit_intercept, monkeypatch):
    X, y, weights = table(2000, 14, oddity)
    X, weights = X[:, :12], weights + 1
    if oddity == "rare column":
        X[1:, 3] = 0
    elif oddity == "exact":
        y = X[:, 0] - X[:, 1]
    elif oddity == "far y":
        X[0], y[0] = 1e6, 1e6
    elif oddity == "heavy":
        weights[0] = 1e7
    results, shared = [], _lasso.folds_by_products

    def noted(*args):
        results.append(shared(*args))
        return results[-1]

    monkeypatch.setattr(_lasso, "folds_by_products", noted)
    cv, data = KFold(4, shuffle=True, random_state=0), (given(X, oddity), y, weights)
    options = {"alphas": 8, "eps": 1e-4, "tol": 1e-10, "fit_intercept": fit_intercept}
    found, expected = (LassoCV(cv=each, **options).fit(*data) for each in (cv, list(cv.split(X))))
    assert [each is None for each in results] == [oddity in ("far y", "heavy")]
    assert_allclose(found.mse_path_, expected.mse_path_, 1e-7)
    assert_allclose(found.predict(X), expected.predict(X), 0, 1e-11 * max(y.max(), 1e4))


@pytest.mark.parametrize("kind", ["dense", "float32", "sparse"])
@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize(("n_scores", "l2"), [(1, 0), (1, 0.01), (4, 0)])
def test_newtons_method_balances_the_logistic_loss(n_scores, l2, has_intercept, kind):
    X, y, weights = table(120, 500, kind)
    codes = (y.argsort().argsort() * max(n_scores, 2) // 120).astype(np.int32)
    shares, ones, start = weights / weights.sum(), np.ones(500), np.zeros((n_scores, 501))
    centre = shares @ X * has_intercept
    plan = L1Plan(0.005 * ones, l2 * ones, start + 1, 1e-9, has_intercept, 40, None)
    (found, _, value, slope), other = (
        minimize_on_working_sets(
            design_of(given(X, kind), centre, ones, shares, threads), codes, shares, start, plan
        )
        for threads in (1, 3)
    )
    assert_array_equal(found, other[0])
    coef, rows = found[:, :-1], X - centre
    scores = np.pad(rows @ coef.T + found[:, -1], ((0, 0), (int(n_scores == 1), 0)))
    probabilities = softmax(scores, axis=1)
    residuals = shares * (np.eye(scores.shape[1])[codes] - probabilities).T[-n_scores:]
    assert slope <= 1e-9
    assert_balanced(residuals @ rows - l2 * coef, coef, 0.005, 2e-9)
    assert_allclose(residuals.sum(axis=1) if has_intercept else found[:, -1], 0, atol=2e-9)
    loss = -shares @ np.log(probabilities[np.arange(120), codes])
    assert value == pytest.approx(loss + 0.005 * np.abs(coef).sum() + l2 * (coef**2).sum() / 2)


def test_a_label_beyond_the_scores_is_refused():
    ones, start = np.ones(2), np.zeros((1, 3))
    design = _core.Design(np.eye(2), ones, ones, None, False, 1)
    plan = L1Plan(ones, ones, start + 1, 0.1, True, 5, None)
    with pytest.raises(ValueError, match="label"):
        minimize_on_working_sets(design, np.array([0, 2], np.int32), ones, start, plan)
