import pickle
from copy import deepcopy

import numpy as np
import pytest
from scipy import sparse
from sklearn import clone
from sklearn.svm import SVC, SVR, OneClassSVM, _libsvm

from accelerate.comparing import falling_back, natively
from svm_oracle import dense, table

pytestmark = pytest.mark.filterwarnings("ignore:The `probability`:FutureWarning")

X, TARGET, LABELS = table(240, 12)
X *= np.random.default_rng(0).random(X.shape) < 0.22
X += 1e-2 * np.arange(240)[:, None] * (np.arange(12) == 1) / 240
WEIGHTS = np.arange(240) % 4 / 2
METHODS = ("predict", "decision_function", "predict_proba")
MODELS = {
    "binary": (SVC(tol=1e-7, probability=True, random_state=0), np.array(["a", "b"])[LABELS % 2]),
    "classes": (SVC(tol=1e-7, class_weight={0: 2}, probability=True, random_state=0), LABELS),
    "regression": (SVR(tol=1e-7, kernel="poly", coef0=1.0), TARGET),
    "one class": (OneClassSVM(tol=1e-7), None),
}


def outputs(model, rows):
    return {name: getattr(model, name)(rows) for name in METHODS if hasattr(model, name)}


def assert_alike(found, expected, within):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert found[name].dtype == value.dtype
        if value.dtype.kind == "f":
            np.testing.assert_allclose(found[name], value, 0, within, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], value, err_msg=name)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kind", MODELS)
def test_fit_leaves_an_ordinary_model(kind, form):
    template, y = MODELS[kind]
    rows, queries = form(X), form(X * 1.1)
    theirs = clone(template).fit(rows, y, WEIGHTS)
    with natively(f"{type(template).__name__}.fit"):
        ours = clone(template).fit(rows, y, WEIGHTS)
    assert b"brisklearn" not in pickle.dumps(ours)
    assert vars(ours).keys() == vars(theirs).keys()
    for name, value in vars(theirs).items():
        assert type(getattr(ours, name)) is type(value), name
        if hasattr(value, "shape"):
            assert (getattr(ours, name).shape, getattr(ours, name).dtype) == (
                value.shape,
                value.dtype,
            )
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_array_equal(dense(ours.support_vectors_), dense(theirs.support_vectors_))
    assert_alike(outputs(ours, queries), outputs(theirs, queries), 1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_model_fitted_elsewhere_predicts_natively(kind, kernel, form):
    template, y = MODELS[kind]
    model = clone(template).set_params(kernel=kernel, tol=1e-3).fit(form(X), y)
    queries = form(X * 1.1 + 0.01)
    expected = outputs(model, queries)
    with natively(*(f"{type(model).__name__}.{name}" for name in expected)):
        found = outputs(model, queries)
    assert_alike(found, expected, 1e-10)


def quadratic(first, second):
    return (np.asarray(first) @ np.asarray(second).T + 1) ** 2


@pytest.mark.parametrize("kernel", ["precomputed", quadratic], ids=["matrix", "function"])
def test_a_given_kernel(kernel):
    rows = X.tolist() if callable(kernel) else quadratic(X, X)
    template = SVC(kernel=kernel, tol=1e-7, probability=True, random_state=0)
    expected = outputs(clone(template).fit(rows, LABELS), rows[:50])
    with natively("SVC.fit", *(f"SVC.{name}" for name in METHODS)):
        found = outputs(clone(template).fit(rows, LABELS), rows[:50])
    assert_alike(found, expected, 1e-4)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"kernel": "sigmoid"}, "positive definite"), ({"max_iter": 10**6}, "max_iter")],
    ids=["sigmoid", "max_iter"],
)
def test_what_would_differ_falls_back(settings, reason):
    expected = SVC(**settings).fit(X, LABELS).dual_coef_
    with falling_back("SVC.fit", reason):
        found = SVC(**settings).fit(X, LABELS).dual_coef_
    np.testing.assert_array_equal(found, expected)


def test_a_class_without_weight_is_left_to_libsvm(monkeypatch):
    # LIBSVM has crashed under Wine on such a class, so the weights are recorded and kept from it.
    def fit(*data, **settings):
        calls.append(deepcopy((data, settings)))
        return real_fit(*data, **settings | {"sample_weight": np.ones(len(X))})

    calls, real_fit = [], _libsvm.fit
    monkeypatch.setattr(_libsvm, "fit", fit)
    expected = SVC(random_state=0).fit(X, LABELS, LABELS > 0).dual_coef_
    with falling_back("SVC.fit", "class without weight"):
        found = SVC(random_state=0).fit(X, LABELS, LABELS > 0).dual_coef_
    plain_call, our_call = calls
    np.testing.assert_equal(our_call, plain_call)
    np.testing.assert_array_equal(found, expected)


def test_small_calls_fall_back():
    with falling_back("SVR.fit", "too small", force=False):
        model = SVR().fit(X[:50], TARGET[:50])
    with falling_back("SVR.predict", "too small", force=False):
        model.predict(X[:1])
