"""On a wide table the lasso skips steps, and yet ends where scikit-learn's does."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as lm

from accelerate.comparing import falling_back
from accelerate.test_linear import assert_same_fit
from brisklearn import _core

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 300)) + 0.7 * RANDOM.normal(size=(40, 1))
X[:, 7] = 3
VALUES = X[:, :6] @ RANDOM.normal(size=(6, 2)) + RANDOM.normal(size=(40, 2))
WEIGHTS = RANDOM.integers(0, 4, 40).astype(float)
FORMS = {"dense": X, "frame": pd.DataFrame(X).add_prefix("x"), "float32": X.astype(np.float32)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "model",
    [
        lm.Lasso(0.1),
        lm.Lasso(100),
        lm.Lasso(0.01, max_iter=5),
        lm.Lasso(0.2, positive=True, fit_intercept=False),
        lm.ElasticNet(0.3),
        lm.LassoCV(alphas=5, eps=0.1, cv=2),
        lm.ElasticNetCV(alphas=3, eps=0.1, l1_ratio=[0.5, 0.9], cv=2),
    ],
    ids=str,
)
def test_the_steps_are_scikit_learns(model, form, monkeypatch):
    calls, native = [], _core.descend_cyclically
    monkeypatch.setattr(_core, "descend_cyclically", lambda *args: calls.append(1) or native(*args))
    y = VALUES[:, 0] if hasattr(model, "cv") else VALUES
    weights, tolerance = WEIGHTS if form == "frame" else None, 1e-2 if form == "float32" else 1e-8
    assert_same_fit(model, FORMS[form], y, weights, tolerance=tolerance)
    assert len(calls) >= 2


def test_a_pure_l2_penalty_is_left_to_scikit_learns_engine():
    assert_same_fit(lm.ElasticNet(l1_ratio=0, max_iter=20), X, VALUES)


def test_random_selection_falls_back():
    with falling_back("Lasso.fit", "random selection"):
        lm.Lasso(selection="random").fit(X, VALUES)
