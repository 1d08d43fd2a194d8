"""Classic gradient boosting under the accelerator, against scikit-learn without it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from accelerate.comparing import falling_back, natively

RNG = np.random.default_rng(0)
X = RNG.normal(size=(700, 7))
# A twin, a constant and a flag, which the draw of columns must treat as scikit-learn does.
X[:, 4], X[:, 5], X[:, 6] = 1e-8 * X[:, 4], 1, X[:, 0] > 0
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 6] + RNG.normal(size=len(X)) / 2
WEIGHTS = RNG.uniform(0.2, 3, len(X))
FLAG, GRADE = Y > 0, np.digitize(Y, [-1, 1])
CASES = {
    "squared": (GradientBoostingRegressor(subsample=0.6, max_features=2), Y),
    "absolute": (GradientBoostingRegressor(loss="absolute_error", max_depth=2), Y),
    "huber": (GradientBoostingRegressor(loss="huber", subsample=0.8), Y),
    "quantile": (GradientBoostingRegressor(loss="quantile", alpha=0.6, max_depth=2), Y),
    "deep": (GradientBoostingRegressor(max_depth=8, init="zero"), Y),
    "best first": (GradientBoostingRegressor(max_leaf_nodes=5), Y),
    "pruned": (GradientBoostingRegressor(ccp_alpha=0.02), Y),
    "stops": (GradientBoostingRegressor(n_iter_no_change=1, learning_rate=1.5), Y),
    "log_loss": (GradientBoostingClassifier(max_features=3, subsample=0.9), FLAG),
    "exponential": (GradientBoostingClassifier(loss="exponential", max_depth=2), FLAG),
    "three classes": (GradientBoostingClassifier(max_depth=2, max_features=2), GRADE),
}


def scoring_method(model):
    return "decision_function" if hasattr(model, "decision_function") else "predict"


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", CASES)
def test_the_fit_is_scikit_learns(name, kind):
    model, y = CASES[name]
    model = clone(model).set_params(n_estimators=6, min_samples_leaf=20, random_state=0)
    rows = kind(np.delete(X, 6, axis=1) if model.max_features is None else X + (X == 0))
    with natively(f"{type(model).__name__}.fit"):
        ours = clone(model).fit(rows, y, WEIGHTS)
    model.fit(rows, y, WEIGHTS)
    assert vars(ours).keys() == vars(model).keys()
    for key in vars(model).keys() & {"train_score_", "oob_scores_", "oob_improvement_"}:
        assert_allclose(getattr(ours, key), getattr(model, key), atol=1e-10)
    for own, other in zip(ours.estimators_.flat, model.estimators_.flat, strict=True):
        assert vars(own).keys() == vars(other).keys()
        assert own.get_depth() == other.get_depth()
        for key in "feature", "threshold", "value", "impurity", "missing_go_to_left":
            assert_allclose(getattr(own.tree_, key), getattr(other.tree_, key), atol=1e-10)
    assert ours._rng.randint(10**9) == model._rng.randint(10**9)


@pytest.mark.parametrize("n_rows", [1, 700])
@pytest.mark.parametrize("name", ["huber", "deep", "exponential", "three classes"])
def test_scores_have_scikit_learns_bits(name, n_rows):
    model, y = CASES[name]
    model = clone(model).set_params(n_estimators=5, random_state=0).fit(X, y)
    method = scoring_method(model)
    with natively(f"{type(model).__name__}.{method}"):
        ours = getattr(model, method)(X[:n_rows])
    assert_array_equal(ours, getattr(model, method)(X[:n_rows]), strict=True)


def test_a_fit_that_is_handed_back_midway_keeps_its_stream():
    model = GradientBoostingClassifier(loss="exponential", n_estimators=1, learning_rate=1e4)
    model.set_params(max_features=1, subsample=0.5, random_state=0)
    with np.errstate(all="ignore"):
        with falling_back("GradientBoostingClassifier.fit", "overflow"):
            ours = clone(model).fit(X, FLAG)
        assert_allclose(ours.decision_function(X), model.fit(X, FLAG).decision_function(X))
