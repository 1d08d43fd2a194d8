"""Kernels and optimality conditions by brute force, in float64."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def table(n_rows, n_columns, seed=0, n_classes=3):
    """Rows, a noisy target, and that target cut into classes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    target = X[:, 0] + np.sin(2 * X[:, -1]) + rng.normal(0, 0.3, n_rows)
    cuts = np.quantile(target, np.linspace(0, 1, n_classes + 1)[1:-1])
    return X, target, np.digitize(target, cuts)


def dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)


def kernel_of(model, A, B):
    A, B, gamma = dense(A), dense(B), model._kernel.gamma
    if model.kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if model.kernel == "linear":
        return A @ B.T
    inner = gamma * (A @ B.T) + model.coef0
    return inner**model.degree if model.kernel == "poly" else np.tanh(inner)


def _breach(errors, values, low, high, epsilon=0):
    """How far the errors are from what the coefficients' places in their bounds demand."""
    assert ((low <= values) & (values <= high)).all()
    rises = (errors - np.where(values < 0, -epsilon, epsilon))[values < high]
    falls = (errors - np.where(values > 0, epsilon, -epsilon))[values > low]
    top, bottom = rises.max(initial=-np.inf), falls.min(initial=np.inf)
    return max(top - bottom, top, -bottom)


def breach(model, X, y=None, weights=None):
    """The largest breach of the optimality conditions, from the public attributes alone."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    values = kernel_of(model, X, X[model.support_])
    dual = np.zeros((model.dual_coef_.shape[0], X.shape[0]))
    dual[:, model.support_] = dense(model.dual_coef_)
    if not hasattr(model, "classes_"):
        decisions = values @ dual[0, model.support_] + model.intercept_
        if y is None:
            np.testing.assert_allclose(dual.sum(), model.nu * weights.sum())
            return _breach(-decisions, dual[0], 0, weights)
        assert abs(dual.sum()) <= 1e-10 * np.abs(dual).sum()
        return _breach(y - decisions, dual[0], -model.C * weights, model.C * weights, model.epsilon)
    sign, codes = -1 if len(model.classes_) == 2 else 1, np.searchsorted(model.classes_, y)
    bounds, found = model.C * (model.class_weight_[codes] * weights), []
    for pair, (first, second) in enumerate(combinations(range(len(model.classes_)), 2)):
        sides = 1.0 * (codes == first) - (codes == second)
        own = sign * np.where(sides > 0, dual[second - 1], dual[first]) * np.abs(sides)
        assert abs(own.sum()) <= 1e-10 * np.abs(own).sum()
        decisions = values @ own[model.support_] + sign * model.intercept_[pair]
        low, high = np.where(sides < 0, -bounds, 0), np.where(sides > 0, bounds, 0)
        found.append(_breach(sides - decisions, own, low, high))
    return max(found)
