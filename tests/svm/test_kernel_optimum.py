"""The kernel machines reach the optimum, by every path of the solver."""

import warnings

import numpy as np
import pytest
import sklearn.svm
from scipy import sparse

from brisklearn import svm
from brisklearn.exceptions import ConvergenceWarning
from svm_oracle import breach, dense, kernel_of, table

NAMES = ["SVC", "SVR", "OneClassSVM"]


def target_for(name, target, labels):
    return {"SVC": labels, "SVR": target, "OneClassSVM": None}[name]


def decisions(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("form", [np.float64, np.float32, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("name", NAMES)
def test_the_optimality_conditions_hold(name, kernel, form):
    X, *targets = table(800, 13)
    rng = np.random.default_rng(1)
    if form is sparse.csr_array:
        X *= rng.random(X.shape) < 0.2
    X, y, weights = form(X), target_for(name, *targets), rng.integers(4, size=len(X)) / 2
    model = getattr(svm, name)(kernel=kernel, coef0=0.3).fit(X, y, weights)
    assert breach(model, X, y, weights) < 1e-3
    assert weights[model.support_].all()


@pytest.mark.parametrize("n_columns", [1, 7, 270])
@pytest.mark.parametrize("tol", [1e-2, 1e-10])
def test_float32_values_leave_no_trace(simd_level, n_columns, tol):
    X, _, y = table(520, n_columns, n_classes=2)
    model = svm.SVC(C=5, tol=tol).fit(X, y)
    assert breach(model, X, y) < tol
    expected = kernel_of(model, X[:70], model.support_vectors_) @ model.dual_coef_[0]
    np.testing.assert_allclose(
        model.decision_function(X[:70]), expected + model.intercept_, 0, 1e-11
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
def test_every_kernel_predicts_at_every_level(simd_level, kernel):
    X, y, _ = table(90, 21)
    X *= np.random.default_rng(0).random(X.shape) < 0.2
    for rows in (X, sparse.csr_array(X)):
        model = svm.SVR(kernel=kernel, degree=5, coef0=1).fit(rows, y)
        expected = kernel_of(model, X, model.support_vectors_) @ dense(model.dual_coef_)[0]
        for queries in (X, sparse.csr_array(X)):
            np.testing.assert_allclose(model.predict(queries), expected + model.intercept_, 0, 1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("name", NAMES)
def test_decisions_are_scikit_learns(name, kernel):
    X, *targets = table(260, 5)
    X, y = X + (name == "OneClassSVM"), target_for(name, *targets)
    settings = {"kernel": kernel, "tol": 1e-6, "coef0": 1.0, "degree": 2}
    ours, theirs = (getattr(each, name)(**settings).fit(X, y) for each in (svm, sklearn.svm))
    expected = decisions(theirs, X + 0.1)
    np.testing.assert_allclose(decisions(ours, X + 0.1), expected, 0, 1e-5 * np.abs(expected).max())
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_, 1e-4, 1e-4)
    if kernel == "rbf":
        np.testing.assert_array_equal(ours.support_, theirs.support_)
        np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, 0, 1e-3)


def test_the_cache_and_the_threads_change_no_bit():
    X, _, y = table(1200, 100)
    first, *others = (svm.SVC(C=3, cache_size=0.7, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2, 3))
    assert breach(first, X, y) < 1e-3
    for other in others:
        np.testing.assert_array_equal(other.dual_coef_, first.dual_coef_)
        np.testing.assert_array_equal(other.intercept_, first.intercept_)


@pytest.mark.parametrize("shrinking", [True, False])
def test_many_free_coefficients_converge(shrinking):
    X, y, _ = table(900, 6)
    assert breach(svm.SVR(C=30, shrinking=shrinking).fit(X, y), X, y) < 1e-3


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_unscaled_features_take_few_steps(name, kernel):
    X, *targets = table(700, 5, n_classes=2)
    y = target_for(name, *targets)
    X = X * ([1, 1e4, 30, 1e3, 0.1] if kernel == "linear" else [1, 50, 10, 3, 0.1])
    model = getattr(svm, name)(kernel=kernel, gamma=1.0, degree=2, coef0=1).fit(X, y)
    assert breach(model, X, y) < 1e-3
    assert np.sum(model.n_iter_) < 1e6  # Steps in pairs alone would take billions.


def test_what_float64_cannot_resolve_ends_with_a_warning():
    X, _, y = table(300, 3, n_classes=2)
    with pytest.warns(ConvergenceWarning, match="too large for float64"):
        svm.SVC(kernel="linear").fit(X * [1, 1e9, 1], y)


def test_a_hard_margin():
    X, _, y = table(300, 3, n_classes=2)
    assert svm.SVC(C=np.inf, gamma=3).fit(X, y).score(X, y) == 1
    with pytest.warns(ConvergenceWarning, match="lower C"):
        svm.SVC(C=np.inf, kernel="linear").fit(X, y)


@pytest.mark.parametrize("max_iter", [0, 7, 150])
def test_max_iter_stops_the_fit(max_iter):
    X, y, _ = table(600, 4)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = svm.SVR(max_iter=max_iter).fit(X, y)
    assert (model.n_iter_, model.fit_status_) == (max_iter, 1)
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kind", ["scales", "offset", "outlier"])
def test_huge_kernel_values_meet_tol_or_warn(kind, name, seed):
    X, *targets = table(120, 2, seed, n_classes=2)
    y, settings = target_for(name, *targets), {"kernel": "poly", "gamma": 0.01}
    if kind == "scales":
        X, settings = X * [1, 10 ** (4.5 + seed / 3)], {"kernel": "linear"}
    elif kind == "offset":
        X += 100 * (1 + seed)
    else:
        X[0] *= 1e4
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = getattr(svm, name)(**settings).fit(X, y)
    if not any("too large for float64" in str(each.message) for each in caught):
        # A one-class intercept is raised by at least its own rounding.
        assert breach(model, X, y) < 1e-3 + 2e-14 * abs(model.intercept_[0])


@pytest.mark.filterwarnings("ignore:.*too large for float64")
def test_an_outlier_does_not_shorten_the_steps_of_other_samples():
    X, y, _ = table(250, 30)
    X[0] *= 1e4
    model = svm.SVR(kernel="poly", gamma=1.0, coef0=1, max_iter=100_000).fit(X, y)
    assert model.fit_status_ == 0
    assert np.abs(model.predict(X) - y)[1:].max() < 0.11
