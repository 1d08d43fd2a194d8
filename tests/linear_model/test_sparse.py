"""Sparse input gives the dense result, along each of the paths that a table's shape selects."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import log_softmax

from brisklearn._runtime.prepared import Preparations, sharing_work
from brisklearn.base import clone
from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import (
    BayesianLinearClassifier,
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
    _least_squares,
    _left_out,
    _sparse_problem,
)

SHAPES = {"tall": (900, 60), "square": (200, 170), "wide": (70, 500)}
ODDITIES = ["plain", "timestamps", "tiny", "float32"]


def table(shape, oddity="plain", n_targets=1):
    """Indicator columns that are redundant, beside scattered values; targets; and weights."""
    n_rows, n_columns = SHAPES[shape]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.06)
    X[:, 2:7] = np.eye(5)[rng.choice(5, n_rows, p=[0.6, 0.2, 0.1, 0.05, 0.05])]
    X[:, 7:10] = np.eye(3)[rng.integers(3, size=n_rows)]
    X[:, 0], X[:, 10], X[:, 11] = rng.normal(size=n_rows), 0, 14.62
    coef = rng.normal(size=(n_columns, n_targets)) * (np.arange(n_columns) < 20)[:, np.newaxis]
    y = 10 + X @ coef + rng.normal(size=(n_rows, n_targets)) / 2
    if oddity == "timestamps":
        X[:, 0] = 1.7e9 + 1e5 * X[:, 0]
    if oddity == "tiny":
        X[:, :2] *= 1e-9
    weights = rng.integers(4, size=n_rows) * rng.uniform(0.5, 1, n_rows)
    return X.astype(np.float32 if oddity == "float32" else float), y.squeeze(), weights


def both_fits(model, X, y, weights=None, **options):
    forms = sparse.csr_array(X), X
    return [clone(model).fit(form, y, weights, **options) for form in forms]


def assert_same_fit(found, expected, X, share):
    deviations = X.std(axis=0, dtype=float)
    for units in (1, deviations):
        reach = share * np.abs(expected.coef_ * units).max()
        assert_allclose(found.coef_ * units, expected.coef_ * units, 0, reach)
    values = expected.predict(X)
    assert_allclose(found.predict(sparse.csr_array(X)), values, 0, 10 * share * values.std())


@pytest.fixture
def nothing_is_small(monkeypatch):
    """Sends these small tables down the paths of large ones."""
    for name in ("_MOST_DENSE_CELLS", "_MOST_QR_WORK", "_FEW_COLUMNS", "_MOST_CHOLESKY_COLUMNS"):
        monkeypatch.setattr(_least_squares, name, 0)
    for name in ("_FREE_CYCLES", "_USUAL_STEPS", "_CELLS_FOR_ACTIVE_SET"):
        monkeypatch.setattr(_sparse_problem, name, 0)
    monkeypatch.setattr(_left_out, "_SMALL_SIDE", 0)


REGRESSORS = {
    "least squares": LinearRegression(),
    "ridge": Ridge([0.1, 30], tol=1e-8),
    "ridge through 0": Ridge(fit_intercept=False, tol=1e-8),
    "positive ridge": Ridge(positive=True, tol=1e-8),
    "lasso": Lasso(0.02, tol=1e-12, fit_intercept=False),
    "elastic net": ElasticNet(0.02, tol=1e-12),
    "positive elastic net": ElasticNet(0.02, tol=1e-12, positive=True),
    "leaving one out": RidgeCV(alpha_per_target=True),
    "ridge on folds": RidgeCV([0.1, 10], cv=2),
}


@pytest.mark.parametrize("is_large", [False, True], ids=["factorised", "iterated"])
@pytest.mark.parametrize("oddity", ODDITIES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors_give_the_dense_result(name, shape, oddity, is_large, request):
    if is_large:
        request.getfixturevalue("nothing_is_small")
    X, y, weights = table(shape, oddity, n_targets=2)
    assert_same_fit(*both_fits(REGRESSORS[name], X, y, weights), X, 1e-6)


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("n_targets", [1, 6, 35])
@pytest.mark.parametrize("alpha", [0.3, 20], ids=["conjugate gradients", "sweeps"])
@pytest.mark.parametrize("tol", [1e-2, 1e-4])
def test_ridge_is_within_tol_of_its_optimum(n_targets, alpha, tol):
    X, y, _ = table("wide", n_targets=n_targets)
    found, expected = both_fits(Ridge(alpha, tol=tol), X, y)
    errors = np.linalg.norm(found.coef_ - expected.coef_, axis=-1)
    assert (errors <= tol * np.linalg.norm(found.coef_, axis=-1)).all()
    assert 1 < found.n_iter_ < Ridge(alpha, tol=tol / 100).fit(sparse.csr_array(X), y).n_iter_
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        Ridge(alpha, tol=tol, max_iter=2).fit(sparse.csr_array(X), y)


@pytest.mark.usefixtures("nothing_is_small")
def test_positive_least_squares_and_a_faint_penalty():
    X, y, weights = table("tall")
    found, expected = both_fits(LinearRegression(positive=True), X, y, weights)
    assert found.coef_.min() == 0
    assert_allclose(found.predict(X), expected.predict(X), 0, 1e-5)
    assert_same_fit(*both_fits(Ridge(1e-9), X, y), X, 1e-6)


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_left_out_predictions(shape, fit_intercept, has_groups):
    X, y, weights = table(shape)
    groups = np.arange(len(y)) // 3 if has_groups else None
    model = RidgeCV(scoring="r2", store_cv_results=True, fit_intercept=fit_intercept)
    found, expected = both_fits(model, X, y, weights, groups=groups)
    assert_allclose(found.cv_results_, expected.cv_results_, 1e-7)


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_the_lasso_path(shape):
    X, y, weights = table(shape)
    X = np.delete(X, [6, 9], axis=1)
    found, expected = both_fits(LassoCV(alphas=6, eps=0.03, cv=3, tol=1e-12), X, y, weights)
    assert_allclose(found.mse_path_, expected.mse_path_, 1e-6)
    assert_same_fit(found, expected, X, 1e-6)


@pytest.mark.parametrize("oddity", ["plain", "timestamps"])
def test_standard_errors_and_intervals(oddity):
    X, y, weights = table("tall", oddity)
    weights[:3] = 300
    found, expected = both_fits(LinearRegression(), X, y, weights)
    for name in ("rank_", "coef_stderr_", "intercept_stderr_", "residual_std_", "singular_"):
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-7)
    assert_allclose(found.predict_interval(sparse.csr_array(X)), expected.predict_interval(X), 1e-7)


@pytest.mark.usefixtures("nothing_is_small")
def test_an_iterated_fit_refuses_statistics_by_name():
    X, y, _ = table("tall")
    model = LinearRegression().fit(X, y).fit(sparse.csr_array(X), y)
    for name in ("rank_", "coef_stderr_", "intercept_stderr_", "residual_std_", "singular_"):
        with pytest.raises(AttributeError, match=f"{name} is not available.*too large"):
            getattr(model, name)
    with pytest.raises(ValueError, match=r"predict_interval needs.*too large"):
        model.predict_interval(X)


def words(n_rows, n_classes):
    """Most columns are empty or have one entry."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    columns = (rng.zipf(1.3, (n_rows, 12)) + y[:, np.newaxis]) % (8 * n_rows)
    places = np.arange(n_rows).repeat(12), columns.ravel()
    return sparse.csr_array((rng.random(12 * n_rows), places), (n_rows, 8 * n_rows)), y


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_merging_rare_columns_keeps_the_logistic_optimum(n_classes, l1_ratio):
    X, y = words(80, n_classes)
    model = LogisticRegression(l1_ratio=l1_ratio, tol=1e-7, max_iter=500, warm_start=True)
    found, expected = both_fits(model, X.toarray(), y)
    assert_allclose(found.coef_, expected.coef_, 0, 1e-4)
    assert_allclose(found.predict_log_proba(X)[:, 0], expected.predict_log_proba(X)[:, 0], 0, 1e-4)
    first = found.n_iter_[0]
    assert found.fit(X, y).n_iter_[0] < first


@pytest.mark.parametrize("oddity", ODDITIES)
def test_logistic_regression_on_a_narrow_table(oddity):
    X, y, weights = table("tall", oddity)
    labels = np.digitize(y, np.quantile(y, [0.3, 0.7]))
    found, expected = both_fits(LogisticRegression(tol=1e-7), X, labels, weights)
    scores = found.decision_function(sparse.csr_array(X))
    assert_allclose(log_softmax(scores, axis=1), expected.predict_log_proba(X), 0, 1e-4)


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(tol=1e-8)], ids=str)
def test_merging_rare_columns_keeps_the_least_squares_optimum(model):
    X, y = words(120, 5)
    X = X.toarray()
    assert_same_fit(*both_fits(model, X, y, 1.0 + y), X, 1e-6)


def test_fits_that_share_work_have_the_bits_of_separate_ones():
    X, y, weights = table("tall")
    X, labels = sparse.csr_array(X), y > np.median(y)
    settings = [{"C": 0.1}, {}, {"fit_intercept": False}, {"solver": "liblinear"}, {"l1_ratio": 1}]
    cases = [(each, given) for each in settings for given in (None, weights)]

    def all_fits():
        return [LogisticRegression(**each).fit(X, labels, given).coef_ for each, given in cases]

    with sharing_work(preparations := Preparations(X)):
        shared = all_fits()
    assert preparations.done
    assert_array_equal(shared, all_fits())


@pytest.mark.parametrize("n_classes", [2, 5, 33])
def test_the_same_bits_on_any_thread_count_and_in_any_batch(n_classes):
    X, y = words(3000, n_classes)
    targets = np.eye(n_classes)[y]
    for model, given in [(Ridge(), targets), (LogisticRegression(C=0.1), y)]:
        one, three = (clone(model).set_params(n_jobs=n).fit(X, given) for n in (1, 3))
        assert_array_equal(one.coef_, three.coef_)
        assert_array_equal(one._scores(X)[7:8], one._scores(X[7:8]))


def test_the_bayesian_classifier_draws_the_same_boundaries():
    X, y, _ = table("tall")
    X, labels = X[:40, :4], y[:40] > np.median(y)
    model = BayesianLinearClassifier(sampler="prior", n_draws=5000, prior_scale=0.2, random_state=0)
    found = clone(model).fit(sparse.csr_array(X), labels).predict_proba(sparse.csr_array(X))
    assert_array_equal(found, model.fit(X, labels).predict_proba(X))


def test_rows_are_left_out_of_a_table_without_entries(nothing_is_small):
    X, y = np.zeros((400, 90)), np.random.default_rng(0).normal(size=400)
    found, expected = (RidgeCV(store_cv_results=True).fit(x, y) for x in (sparse.csr_array(X), X))
    assert_allclose(found.cv_results_, expected.cv_results_)
    assert not found.coef_.any()
