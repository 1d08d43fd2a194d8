"""Linear models as scikit-learn's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from brisklearn import linear_model as lm
from brisklearn.export import to_sklearn
from brisklearn.metrics import get_scorer
from brisklearn.model_selection import KFold

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(80, 4)), columns=list("abcd"))
VALUES = X.to_numpy() @ RANDOM.normal(size=(4, 3)) + RANDOM.normal(size=(80, 3))
WORDS = np.array(["one", "two", "three"])[VALUES.argmax(axis=1)]
TARGETS = {
    "flat": VALUES[:, 0],
    "column": VALUES[:, :1],
    "several": VALUES,
    "two": WORDS == "one",
    "three": WORDS,
}
SHAPES = "flat", "column", "several"
CASES = [
    *((kind(), shape) for kind in (lm.LinearRegression, lm.Ridge, lm.RidgeCV) for shape in SHAPES),
    *((kind(0.1), shape) for kind in (lm.Lasso, lm.ElasticNet) for shape in SHAPES),
    (lm.LinearRegression(positive=True), "flat"),
    (lm.Ridge([1, 2, 3], solver="lbfgs"), "several"),
    (lm.Ridge(positive=True, solver="svd", fit_intercept=False), "flat"),
    (lm.RidgeCV(2.0, cv=KFold(3), scoring=get_scorer("r2")), "flat"),
    (lm.Lasso(0.1, precompute="auto", random_state=np.random.default_rng(0)), "flat"),
    (lm.LassoCV(alphas=5, cv=KFold(3), verbose=None), "flat"),
    (lm.LogisticRegression(n_jobs=2, dual=True), "three"),
    (lm.LogisticRegression(penalty=None), "two"),
    (lm.LogisticRegression(penalty="l1", C=0.1), "three"),
    (lm.LogisticRegression(solver="liblinear", intercept_scaling=3), "two"),
    (lm.Perceptron(average=True), "three"),
    (lm.Perceptron(), "two"),
]


@pytest.mark.parametrize(
    ("model", "target"), CASES, ids=[f"{type(model).__name__}-{target}" for model, target in CASES]
)
def test_the_twin_predicts_the_same_and_can_be_refitted(model, target):
    y = TARGETS[target]
    twin = to_sklearn(model.fit(X, y))
    assert b"brisklearn" not in pickle.dumps(twin)
    assert not np.shares_memory(twin.coef_, model.coef_)
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            found, wanted = getattr(twin, method)(X), getattr(model, method)(X)
            assert found.shape == wanted.shape
            (assert_allclose if wanted.dtype.kind == "f" else assert_array_equal)(found, wanted)
    refitted = clone(twin).fit(X, y)
    if not isinstance(model, lm.Perceptron):
        assert_allclose(refitted.coef_.ravel(), model.coef_.ravel(), atol=0.02)


def test_a_perceptron_learns_on():
    twin = to_sklearn(lm.Perceptron().fit(X, WORDS))
    assert twin.partial_fit(X, WORDS).score(X, WORDS) > 0.5


def test_singular_values_are_filled_up_with_zeros():
    twin = to_sklearn(lm.LinearRegression().fit(X.assign(e=X.a), VALUES))
    assert_allclose(twin.singular_, clone(twin).fit(X.assign(e=X.a), VALUES).singular_, atol=1e-9)


def test_a_posterior_is_refused():
    model = lm.BayesianLinearClassifier(sampler="prior", random_state=0)
    with pytest.raises(ValueError, match="many boundaries"):
        to_sklearn(model.fit([[0], [1], [2], [3]], [0, 1, 0, 1]))
