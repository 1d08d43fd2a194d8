"""The naive Bayes adapters leave scikit-learn's model and give its answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import clone
from sklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB

import brisklearn
from accelerate.comparing import falling_back, natively

ANSWERS = ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba")
MODELS = [
    GaussianNB(var_smoothing=0.01),
    GaussianNB(priors=[0.2, 0.3, 0.5]),
    MultinomialNB(alpha=0.5),
    ComplementNB(norm=True),
    BernoulliNB(binarize=1, class_prior=[0.2, 0.3, 0.5]),
]
FORMS = {
    "float64": np.array,
    "float32": np.float32,
    "integers": np.int64,
    "frame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "csc": lambda X: sparse.csc_matrix(X, dtype=int),
}


def counts():
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    X = rng.poisson(rng.uniform(0.5, 2, (3, 9))[y]).astype(float)
    return X, np.array(["a", "b", "c"])[y], rng.uniform(0.1, 2, len(y))


def assert_alike(found, expected):
    assert type(found) is type(expected)
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.dtype == expected.dtype
    if expected.dtype.kind == "f":
        margin = 2e-5 if expected.dtype == np.float32 else 1e-11
        assert_allclose(found, expected, margin, margin)
    else:
        assert found.tolist() == expected.tolist()


def assert_same_model(found, expected):
    assert vars(found).keys() == vars(expected).keys()
    assert b"brisklearn" not in pickle.dumps(found)
    for name, value in vars(expected).items():
        assert_alike(getattr(found, name), value)


@pytest.mark.parametrize(
    ("model", "form"),
    [(m, f) for m in MODELS for f in FORMS if f != "csc" or not isinstance(m, GaussianNB)],
    ids=str,
)
def test_fit_and_answers(model, form):
    X, y, weights = counts()
    X, name = FORMS[form](X), type(model).__name__
    plain = clone(model).fit(X, y, weights)
    with natively(*(f"{name}.{method}" for method in ("fit", *ANSWERS))):
        fast = clone(model).fit(X, y, weights)
        answers = [getattr(fast, method)(X) for method in ANSWERS]
    assert_same_model(fast, plain)
    for method, answer in zip(ANSWERS, answers, strict=True):
        assert_alike(answer, getattr(plain, method)(X))


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_batches(model):
    X, y, _ = counts()

    def in_batches():
        fresh = clone(model)
        for rows in np.split(np.arange(len(y)), [2, 40, 42]):
            fresh.partial_fit(X[rows], y[rows], ["c", "b", "a"])
        return fresh

    method = "fit" if isinstance(model, GaussianNB) else "partial_fit"
    with natively(f"{type(model).__name__}.{method}"):
        fast = in_batches()
    assert_same_model(fast, in_batches())


@pytest.mark.parametrize("kind", [MultinomialNB, BernoulliNB])
def test_short_documents_and_entries_that_are_stored_twice(kind):
    X, y, _ = counts()
    model = kind().fit(np.tile(X, 5), y)
    rows = sparse.csr_array(([1.0, 2, 1, 0], [30, 4, 30, 7], [0, 3, 3, 4]), (3, 45))
    with natively(f"{kind.__name__}.predict_proba"):
        found = model.predict_proba(rows)
    assert_alike(found, model.predict_proba(rows))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_probabilities_of_0_are_left_to_scikit_learn():
    model = MultinomialNB(alpha=0).fit(np.eye(2), [0, 1])
    with falling_back("MultinomialNB.predict_proba", "not finite"):
        assert np.isnan(model.predict_proba(np.eye(2))).any()


@pytest.mark.parametrize(
    ("model", "value", "words"),
    [
        (MultinomialNB(), -1, r"MultinomialNB \(input X\)"),
        (BernoulliNB(), np.nan, "Input X contains NaN"),
        (GaussianNB(priors=[1, 1, 1]), 0, "sum of the priors"),
    ],
    ids=["negative", "NaN", "priors"],
)
def test_errors_are_scikit_learns(model, value, words):
    X, y, _ = counts()
    X[3, 3] = value
    with brisklearn.accelerate(), pytest.raises(ValueError, match=words):
        clone(model).fit(X, y)
