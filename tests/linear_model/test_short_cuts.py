"""The quick routes through linear models, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax

from brisklearn import _core
from brisklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
    SGDRegressor,
    _least_squares,
    _left_out,
    _sparse_problem,
)
from brisklearn.svm import LinearSVR


def results_of(monkeypatch, owner, name):
    """A list that gets what each call of that function returns."""
    results, function = [], getattr(owner, name)

    def recorded(*arguments):
        results.append(function(*arguments))
        return results[-1]

    monkeypatch.setattr(owner, name, recorded)
    return results


def shortest_fit(X, y, weights):
    """The coefficients, the pseudo-inverse and the singular values."""
    roots = np.sqrt(weights)[:, np.newaxis]
    rows = (X - np.average(X, axis=0, weights=weights)) * roots
    left, sizes, right = np.linalg.svd(rows, full_matrices=False)
    rank = np.count_nonzero(sizes > 1e-9 * sizes[0])
    inverse = right[:rank].T / sizes[:rank] @ left[:, :rank].T
    return inverse @ ((y - np.average(y, weights=weights)) * roots[:, 0]), inverse, sizes[:rank]


def indicators(rng, n_rows, levels):
    """Full sets, in which some levels are far rarer than others."""
    return np.hstack([np.eye(k)[(k ** rng.random(n_rows)).astype(int) - 1] for k in levels])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_classes", [2, 3, 7, 14])
@pytest.mark.parametrize("shape", [(9, 1), (2500, 37), (21, 9000)])
def test_loss_on_rows_read_in_place(shape, n_classes, dtype, simd_level):
    rng = np.random.default_rng(0)
    X, weights = rng.random(shape).astype(dtype), rng.random(shape[0])
    centre, scale = np.full(shape[1], 0.5), rng.uniform(1, 3, shape[1])
    labels = rng.integers(n_classes, size=len(X), dtype=np.int32)
    parameters = rng.normal(size=(n_classes, shape[1] + 1)) / np.sqrt(shape[1])
    rows = np.column_stack([(X - centre) * scale, np.ones(len(X))])
    chances, own = softmax(rows @ parameters.T, axis=1), np.eye(n_classes)[labels]
    design = _core.Design(X, centre, scale, weights, True, 2)
    loss, gradient = design.logistic_loss(labels, parameters)
    margin, expected = 200 * np.finfo(dtype).eps, (chances - own).T * weights @ rows
    assert_allclose(loss, -weights @ np.log(chances[own == 1]), margin)
    assert_allclose(gradient, expected, 0, margin * np.abs(expected).max())


def test_a_class_of_tiny_weight_keeps_the_digits_of_its_slopes():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(300, 4)), np.repeat(np.int32([0, 1, 2]), [200, 50, 50])
    weights, parameters = np.where(labels == 0, 1e-20, 1), rng.normal(size=(3, 5))
    parameters[0, -1] = -46
    rows = np.column_stack([X, np.ones(len(X))])
    errors = softmax(rows @ parameters.T, axis=1) - np.eye(3)[labels]
    design = _core.Design(X, np.zeros(4), np.ones(4), weights, False, 1)
    assert_allclose(design.logistic_loss(labels, parameters)[1], errors.T * weights @ rows, 1e-11)


@pytest.mark.parametrize("shape", [(1, 1), (13, 5), (101, 333), (5, 40_000)])
def test_products_of_rows(shape, simd_level):
    rng = np.random.default_rng(0)
    X, centre = 1.7e9 + rng.normal(size=shape), np.full(shape[1], 1.7e9)
    scale, weights = rng.random(shape[1]), rng.random(shape[0])
    rows = (X - centre) * scale * np.sqrt(weights)[:, np.newaxis]
    found = [_core.Design(X, centre, scale, weights, False, n).row_products() for n in (1, 3)]
    assert_allclose(found[0], rows @ rows.T, 0, 1e-14 * shape[1])
    assert_array_equal(*found)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_classes", [2, 3, 21])
def test_predictions_check_and_choose_in_one_pass(n_classes, dtype, simd_level):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(701, 5)).astype(dtype)
    model = LogisticRegression(max_iter=1, tol=1e9).fit(X, np.arange(len(X)) % n_classes)
    # Whole numbers tie often, and a coefficient of zero must not hide a NaN.
    model.coef_ = rng.integers(-2, 3, model.coef_.shape) * np.array([1.0, 1, 0, 1, 1])
    model.intercept_ = rng.integers(2, size=len(model.coef_)).astype(float)
    scores = X @ model.coef_.T + model.intercept_
    assert_array_equal(model.decision_function(X), scores.squeeze())
    assert_array_equal(model.predict(X), scores[:, 0] > 0 if n_classes == 2 else scores.argmax(1))
    for row, value in [(0, np.nan), (333, np.inf), (700, np.nan)]:
        broken = X.copy()
        broken[row, 2] = value
        for method in (model.predict, model.predict_proba):
            with pytest.raises(ValueError, match=rf"column 2 \(first at row {row}\)"):
                method(broken)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_indicators_need_no_qr(form, is_weighted, monkeypatch):
    found = results_of(monkeypatch, _least_squares, "shortest_factor")
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(3000, 2)) * [1e2, 1] + [0, 1e4]
    X = np.hstack([indicators(rng, 3000, [20, 12, 6]), numbers, 3 * numbers[:, :1]])
    y = X @ (rng.normal(size=41) / X.std(axis=0).clip(1)) + rng.normal(size=3000)
    weights = rng.integers(3, size=3000) if is_weighted else np.ones(3000)
    model = LinearRegression().fit(form(X), y, weights if is_weighted else None)
    coef, inverse, sizes = shortest_fit(X, y, weights)
    assert found[0] is not None
    assert_allclose(model.coef_, coef, 0, 1e-9)
    assert_allclose(model.singular_, sizes, 1e-9)
    errors = np.linalg.norm(inverse, axis=1) * np.sqrt(weights[weights > 0].mean())
    assert_allclose(model.coef_stderr_, model.residual_std_ * errors, 1e-8, 1e-11)


def test_a_faint_real_difference_is_not_taken_for_redundancy(monkeypatch):
    found = results_of(monkeypatch, _least_squares, "shortest_factor")
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 30)), rng.normal(size=4000)
    X[:, 0] = X[:, 1] + 1e-9 * y
    model = LinearRegression().fit(X, y)
    assert found == [None]
    assert model.score(X, y) > 0.999


def test_a_huge_row_is_not_taken_for_redundancy():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 30)), rng.normal(size=4000)
    X[7] *= 1e18
    with pytest.warns(UserWarning, match="lost in their rounding"):
        LinearRegression().fit(X, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_wide_fit_through_every_row(form, offset, monkeypatch):
    found = results_of(monkeypatch, _least_squares.Problem, "through_every_row")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4000)) * (rng.random((60, 4000)) < 0.1)
    X[:, 0] += offset
    y, weights = rng.normal(size=60), rng.uniform(1, 5, 60)
    model = LinearRegression().fit(form(X), y, weights)
    coef, _, sizes = shortest_fit(X, y, weights)
    assert found[0] is not None
    assert_allclose(model.coef_, coef, 0, 1e-11)
    assert_allclose(model.singular_, sizes, 1e-10)
    assert model.rank_ == 59
    assert_array_equal(model.coef_stderr_, np.full(4000, np.nan))


@pytest.mark.parametrize("unit", [1e-130, 1e130])
@pytest.mark.parametrize("kind", [LinearRegression, Ridge, RidgeCV])
def test_a_wide_table_and_its_target_in_opposite_units(kind, unit):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 4000)), rng.normal(size=60)

    def coef(size):
        model = kind() if kind is LinearRegression else kind(size**2)
        return model.fit(X * size, y / size).coef_ * size**2

    assert_allclose(coef(unit), coef(1.0), 0, 1e-14)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("n_alphas", [2, 9])
@pytest.mark.parametrize("shape", [(25, 70), (110, 7)])
def test_left_out_errors_are_those_of_refits(shape, n_alphas, fit_intercept, monkeypatch):
    found, rng = results_of(monkeypatch, _left_out, "_by_rows"), np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    alphas, weights = np.logspace(-2, 3, n_alphas), rng.uniform(1, 5, shape[0])
    model = RidgeCV(alphas, fit_intercept=fit_intercept, store_cv_results=True).fit(X, y, weights)
    assert [each is not None for each in found] == [True] * (shape[1] > shape[0])
    rows = np.column_stack([X, np.ones(len(X))]) if fit_intercept else X
    for row in (0, len(X) // 2, len(X) - 1):
        weighted = rows.T * weights * (np.arange(len(X)) != row)
        for at, alpha in enumerate(alphas):
            ridge = np.diag(alpha * (np.arange(rows.shape[1]) < shape[1]))
            errors = y[row] - rows[row] @ np.linalg.solve(weighted @ rows + ridge, weighted @ y)
            assert_allclose(model.cv_results_[row, :, at], weights[row] * errors**2, 1e-7)


@pytest.mark.parametrize("kind", ["independent", "indicators", "nested"])
def test_iterating_on_standardised_columns_gives_the_shortest(kind, monkeypatch):
    for name in ("_MOST_DENSE_CELLS", "_MOST_QR_WORK", "_FEW_COLUMNS", "_MOST_CHOLESKY_COLUMNS"):
        monkeypatch.setattr(_least_squares, name, 0)
    found, rng = results_of(monkeypatch, _sparse_problem, "flat_groups"), np.random.default_rng(0)
    X = indicators(rng, 2000, [70, 50])
    extra = rng.normal(size=(2000, 1)) * (rng.random((2000, 1)) < 0.1)
    parts = {
        "independent": [X[:, 1:70], X[:, 71:], extra],
        "indicators": [X, extra, -extra],
        "nested": [X, X[:, :5].sum(axis=1, keepdims=True), extra],
    }
    X = np.hstack(parts[kind])
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=2000)
    model = LinearRegression().fit(sparse.csr_array(X), y)
    assert (found[0] is None) == (kind == "nested")
    assert_allclose(model.coef_, shortest_fit(X, y, np.ones(2000))[0], 0, 1e-9)


@pytest.mark.parametrize("kind", [LinearSVR, SGDRegressor])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_regressors_zero_coefficient_hides_no_bad_value(kind, value):
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1, 0]
    model = kind(random_state=0).fit(X, X[:, 0] + X[:, 1] ** 2)
    assert model.coef_[2] == 0
    assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)
    X[150, 2] = value
    with pytest.raises(ValueError, match=r"column 2 \(first at row 150\)"):
        model.predict(X)
