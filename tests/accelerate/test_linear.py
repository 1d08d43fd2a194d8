"""Linear models under the accelerator, against plain scikit-learn."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import brisklearn
from accelerate.comparing import falling_back, natively

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 20)) * (RANDOM.random((300, 20)) < 0.5)
VALUES = X @ RANDOM.normal(size=(20, 3)) + 2 * RANDOM.normal(size=(300, 3)) + 1
WEIGHTS = RANDOM.integers(0, 4, 300).astype(float)
WORDS = np.array(["b", "c", "a"], object)[VALUES.argmax(axis=1)]
TARGETS = {"flat": VALUES[:, 0], "column": VALUES[:, :1], "several": VALUES, "words": WORDS}
TARGETS["two"] = VALUES[:, 0] > 0
FORMS = {
    "dense": X,
    "frame": pd.DataFrame(X).add_prefix("x"),
    "sparse": sparse.csr_array(X),
    "mostly zero": X * (np.abs(X) > 1.2),
    "float32": X.astype(np.float32),
}


def fit_noting_warnings(model, *data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted = clone(model).fit(*data)
    return fitted, [(each.category, str(each.message)[:90], each.filename) for each in caught]


def assert_same_fit(model, *data, tolerance=1e-8):
    """The same attributes, of the same types and values, and the same warnings."""
    plain, expected = fit_noting_warnings(model, *data)
    with natively(f"{type(model).__name__}.fit"):
        fast, found = fit_noting_warnings(model, *data)
    assert sorted(found, key=str) == sorted(expected, key=str)
    assert vars(fast).keys() == vars(plain).keys()
    assert b"brisklearn" not in pickle.dumps(fast)
    for name, wanted in vars(plain).items():
        value = getattr(fast, name)
        assert type(value) is type(wanted), name
        if isinstance(wanted, (np.ndarray, np.generic, float, int, list)):
            value, wanted = np.asarray(value), np.asarray(wanted)
            assert (value.dtype, value.shape) == (wanted.dtype, wanted.shape), name
            if wanted.dtype.kind == "f":
                assert_allclose(value, wanted, rtol=tolerance, atol=tolerance, err_msg=name)
            elif name != "n_iter_" or tolerance < 1e-5:
                assert_array_equal(value, wanted, err_msg=name)
    return fast


SHAPES = "flat", "column", "several"
FITS = [
    (lm.LogisticRegression(), "two"),
    (lm.LogisticRegression(class_weight={"a": 3}), "words"),
    (lm.LogisticRegression(C=0.1, fit_intercept=False, class_weight="balanced"), "words"),
    *((lm.LinearRegression(), shape) for shape in SHAPES),
    *((lm.Ridge(3, tol=1e-12), shape) for shape in SHAPES),
    (lm.Ridge(fit_intercept=False, tol=1e-12), "flat"),
    (lm.RidgeClassifier(class_weight="balanced", tol=1e-12), "words"),
    (lm.RidgeCV(store_cv_results=True), "flat"),
    (lm.RidgeCV(alpha_per_target=True, fit_intercept=False), "several"),
    (lm.RidgeClassifierCV(), "two"),
    *((lm.Lasso(0.1), shape) for shape in SHAPES),
    (lm.ElasticNet(0.1, positive=True, fit_intercept=False), "flat"),
    (lm.LassoCV(alphas=4, cv=2), "flat"),
    (lm.ElasticNetCV(alphas=[0.01, 0.1], l1_ratio=[0.2, 0.9], cv=2), "flat"),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("model", "target"), FITS, ids=str)
def test_a_fit_is_scikit_learns(model, target, form):
    weights = WEIGHTS if form in ("frame", "sparse") else None
    tolerance = 1e-3 if form == "float32" else 1e-8
    assert_same_fit(model, FORMS[form], TARGETS[target], weights, tolerance=tolerance)


@pytest.mark.parametrize("n_classes", [2, 3, 9, 17, 33, 41, 50])
def test_sparse_rows_meet_any_number_of_classes(n_classes):
    assert_same_fit(lm.LogisticRegression(), FORMS["sparse"], np.arange(300) % n_classes)


@pytest.mark.parametrize("unit", [1e-3, 30, 1e3, 1e6])
@pytest.mark.parametrize("max_iter", [0, 14])
def test_line_searches_follow_scipys(unit, max_iter):
    model = lm.LogisticRegression(C=np.inf, max_iter=max_iter, tol=1e-10)
    assert_same_fit(model, X * np.geomspace(1, unit, 20), WORDS, tolerance=1e-6)


def test_the_logistic_path_is_scikit_learns():
    model = lm.LogisticRegressionCV(
        Cs=[0.01, 1], cv=2, l1_ratios=[0], scoring="neg_log_loss", use_legacy_attributes=False
    )
    assert_same_fit(model, X, WORDS)


def test_a_failed_line_search_is_left_to_scipy():
    assert_same_fit(lm.LogisticRegression(), X * 1e200, WORDS)


@pytest.mark.parametrize(
    ("model", "y"),
    [(lm.LogisticRegression(max_iter=2), WORDS), (lm.Lasso(0.01, max_iter=2), VALUES)],
)
def test_a_warm_start_goes_on_and_warns_as_scikit_learn(model, y):
    assert_same_fit(model, X, y)
    plain, fast = (clone(model).set_params(warm_start=True) for _ in range(2))
    with pytest.warns(ConvergenceWarning), natively(f"{type(model).__name__}.fit"):
        fast.fit(X, y).fit(X, y)
    with pytest.warns(ConvergenceWarning):
        plain.fit(X, y).fit(X, y)
    assert_allclose(fast.coef_, plain.coef_, atol=1e-10)


def test_random_selection_follows_the_seed():
    assert_same_fit(lm.Lasso(0.01, selection="random", random_state=3), X, VALUES)
    model = lm.LassoCV(alphas=[0.1, 0.01], cv=2, selection="random", random_state=3)
    assert_same_fit(model, X, VALUES[:, 0])


@pytest.mark.parametrize("gap", [0, 1e-9, 1e-5, 1e-3])
@pytest.mark.parametrize("n_columns", [3, 20])
def test_least_squares_keeps_and_drops_the_same_directions(gap, n_columns):
    twin = X[:, :1] + gap * np.sin(np.arange(300))[:, np.newaxis]
    rows = np.hstack([X[:, :n_columns], twin])
    assert_same_fit(lm.LinearRegression(), rows, VALUES, WEIGHTS, tolerance=1e-7)


@pytest.mark.parametrize("n_rows", [15, 300])
def test_conjugate_gradients_stop_where_scikit_learns_do(n_rows):
    y = np.column_stack([VALUES[:n_rows], np.zeros(n_rows)])
    model = lm.Ridge(np.array([1.0, 10, 1000, 1]), tol=1e-2, max_iter=4)
    assert_same_fit(model, FORMS["sparse"][:n_rows], y)


ONE_HOT = sparse.csr_array(np.hstack([np.eye(k)[RANDOM.integers(k, size=300)] for k in (4, 9, 20)]))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(
    "model",
    [lm.LinearRegression(), lm.Lasso(0.05), lm.ElasticNetCV(alphas=3, cv=2), lm.Ridge()],
    ids=str,
)
def test_one_hot_columns_stay_sparse_with_the_same_result(model, form, weights):
    assert_same_fit(model, form(ONE_HOT), VALUES[:, 0], weights, tolerance=1e-6)


def test_sparse_least_squares_falls_back_where_rounding_would_decide():
    with falling_back("LinearRegression.fit", "unlike scales"):
        lm.LinearRegression().fit(sparse.csr_array(X * np.geomspace(1, 1e5, 20)), VALUES)


def test_the_lasso_is_taken_only_where_it_needs_many_sweeps():
    rows, y = np.tile(X, (71, 1)), np.tile(VALUES[:, 0], 71)
    alike = rows + 3 * rows[:, :1]
    with falling_back("Lasso.fit", "few sweeps", force=False):
        lm.Lasso(0.01).fit(rows, y)
    with falling_back("Lasso.fit", "few sweeps", force=False):
        lm.Lasso(100).fit(alike, y)
    with natively("Lasso.fit", force=False):
        lm.Lasso(0.01).fit(pd.DataFrame(alike), pd.Series(y))


def test_a_fold_that_we_refuse_does_not_split_again():
    rows = X * (np.arange(300) < 100)[:, np.newaxis]
    searches = [lm.LassoCV(alphas=3, cv=KFold(3).split(X)) for _ in range(2)]
    with natively("LassoCV.fit"):
        searches[0].fit(rows, VALUES[:, 0])
    assert_allclose(searches[0].mse_path_, searches[1].fit(rows, VALUES[:, 0]).mse_path_)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e90, 1e250), (1e-90, 1e-250)])
def test_targets_whose_products_leave_the_range_fall_back(x_unit, y_unit):
    with falling_back("LinearRegression.fit", "y is tiny or huge"):
        model = lm.LinearRegression().fit(X * x_unit, X.sum(axis=1) * y_unit)
    assert_allclose(model.coef_, y_unit / x_unit)


@pytest.mark.parametrize(
    "model", [lm.LinearRegression(), lm.Ridge(), lm.LassoCV(alphas=2)], ids=str
)
def test_a_sparse_frame_falls_back(model):
    frame = FORMS["frame"].astype(pd.SparseDtype(float, 0))
    with falling_back(f"{type(model).__name__}.fit", "sparse data frame"):
        clone(model).fit(frame, VALUES[:, 0])


@pytest.mark.parametrize(
    ("model", "rows", "reason"),
    [
        (lm.LinearRegression(), X, "too small"),
        (lm.Lasso(), X, "too small"),
        (lm.RidgeClassifier(), pd.DataFrame(np.tile(X, 3).repeat(2, 0), dtype="f4"), "float32"),
        (lm.RidgeClassifier(), sparse.eye_array(300), "too small"),
        (lm.LassoCV(alphas=2), sparse.eye_array(300, 50, format="csr"), "very sparse"),
    ],
    ids=range(5),
)
def test_fits_that_would_not_gain_fall_back(model, rows, reason):
    with falling_back(f"{type(model).__name__}.fit", reason, force=False):
        clone(model).fit(rows, np.arange(rows.shape[0]) % 7)


def test_wide_folds_run_on_threads_with_the_same_result():
    rows = np.hstack([X**power for power in range(1, 6)])
    assert_same_fit(lm.LassoCV(alphas=3, eps=0.01, cv=3, max_iter=3), rows, VALUES[:, 0])


def test_a_singular_ridge_falls_back():
    with falling_back("Ridge.fit", "repeat others"):
        lm.Ridge(0).fit(np.hstack([X, np.zeros((300, 1))]), VALUES)


def test_fits_do_not_depend_on_threads():
    rows = sparse.random_array((4000, 2000), density=0.01, format="csr", rng=0)
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads), natively("LogisticRegression.fit"):
            models.append(lm.LogisticRegression().fit(rows, np.arange(4000) % 5))
    assert_array_equal(models[0].coef_, models[1].coef_)


PREDICTORS = [
    (lm.LogisticRegression(), "two"),
    (lm.LogisticRegression(), "words"),
    (lm.RidgeClassifier(), "two"),
    (lm.Perceptron(), "words"),
    (lm.LinearRegression(), "column"),
    (lm.Ridge(), "several"),
    (lm.Lasso(0.1), "flat"),
]


@pytest.mark.parametrize("form", ["dense", "frame", "sparse", "float32"])
@pytest.mark.parametrize(("model", "target"), PREDICTORS, ids=str)
def test_predictions_are_scikit_learns(model, target, form):
    rows = FORMS[form]
    model = clone(model).fit(rows, TARGETS[target])
    queries = [rows, rows[:1]]
    if form == "dense":
        queries += [X[:2].tolist(), X.astype(int), X[::2], np.tile(X, (90, 1))]
    if form == "frame":
        queries += [rows.assign(x0=rows.x0 > 0, x1=1)]
    if form == "sparse":
        queries += [rows[np.arange(18_000) % 300]]
    for name in {"predict", "predict_proba", "decision_function"} & set(dir(model)):
        wanted = [getattr(model, name)(query) for query in queries]
        with natively(f"{type(model).__name__}.{name}"):
            found = [getattr(model, name)(query) for query in queries]
        for ours, theirs in zip(found, wanted, strict=True):
            if theirs.dtype.kind == "f":
                assert_allclose(ours, theirs, atol=1e-12, strict=True)
            else:
                assert_array_equal(ours, theirs, strict=True)


def test_many_scores_of_wide_rows():
    rows = np.tile(X, (10, 3))
    model = lm.Ridge().fit(rows[:300], VALUES)
    with natively("Ridge.predict"):
        assert_allclose(model.predict(rows), rows @ model.coef_.T + model.intercept_)


def test_predictions_follow_what_users_write():
    model = lm.LinearRegression().fit(X, VALUES[:, 0])
    with natively("LinearRegression.predict"):
        model.predict(X)
        model.coef_[:], model.intercept_ = 1, 2
        assert_allclose(model.predict(X), X.sum(axis=1) + 2)


@pytest.mark.parametrize("n_rows", [1, 3000])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_refused_even_where_its_coefficient_is_zero(bad, n_rows):
    model, rows = lm.Lasso(100).fit(np.tile(X, 3), VALUES), np.ones((n_rows, 60))
    rows[-1, -1] = bad
    with brisklearn.accelerate(), pytest.raises(ValueError, match="Input X contains"):
        model.predict(rows)


def test_other_mistakes_get_scikit_learns_words():
    model = lm.Ridge().fit(FORMS["frame"], VALUES)
    with brisklearn.accelerate(force_native=True):
        with pytest.raises(NotFittedError):
            lm.LogisticRegression().predict(X)
        with pytest.raises(ValueError, match="same order"):
            model.predict(FORMS["frame"].iloc[:, ::-1])
        with pytest.raises(ValueError, match="unique column names"):
            lm.Ridge().fit(X, VALUES).predict(pd.DataFrame(X, columns=[0] * 20))
        with pytest.raises(ValueError, match="only one class: 'a'"):
            lm.LogisticRegression().fit(X, np.full(300, "a", object))
        with pytest.raises(ValueError, match="'eps' parameter"):
            lm.LassoCV(eps=-1).fit(X, VALUES[:, 0])
        with pytest.warns(UserWarning, match="valid feature names") as caught:
            model.predict(X)
    assert len(caught) == 1
