"""With default settings, every convex solver ends at its optimum however the data is skewed."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from brisklearn.exceptions import ConvergenceWarning
from brisklearn.linear_model import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)
from brisklearn.linear_model._logistic_solver import LogisticProblem

pytestmark = pytest.mark.filterwarnings("error")
KINDS = ["units", "huge cell", "huge row", "heavy rows", "spread weights"]
exact = np.vectorize(Fraction, otypes=[object])


def skewed(kind, seed, n_rows):
    """Ordinary columns, from which to make a target; the same skewed; and weights."""
    rng = np.random.default_rng(seed)
    plain = rng.normal(size=(n_rows, 3)) + 0.5 * rng.normal(size=(n_rows, 1))
    X, weights = plain.copy(), np.ones(n_rows)
    if kind == "units":
        X *= [1e-6, 1, 1e7]
    elif kind == "huge cell":
        X[0, 0] = rng.choice([-1e8, 1e8])
    elif kind == "huge row":
        X[0] = 1e7
    elif kind == "heavy rows":
        weights[:2] = 1e8
    elif kind == "spread weights":
        weights = 10 ** rng.uniform(-5, 5, n_rows)
    return rng, plain, X, weights


def cross_entropy(X, y, weights, coef, intercept):
    scores = X @ coef.T + intercept
    if len(coef) == 1:
        scores = np.column_stack([np.zeros(len(y)), scores])
    scores -= scores[np.arange(len(y)), y, None]
    losses = np.logaddexp.reduce(scores, axis=1)
    return weights @ losses, np.exp(scores - losses[:, None])


def least_logistic_objective(X, y, weights, l1, l2):
    """Damped Newton steps by least squares, with |w| rounded off less and less."""
    n_classes = y.max() + 1
    rows, first = np.column_stack([X, np.ones(len(X))]), int(n_classes == 2)
    theta = np.zeros((n_classes - first, 4))
    is_slope = np.resize([1, 1, 1, 0], theta.size)

    def objective(theta, width):
        coef = theta[:, :3]
        penalty = l1 * np.hypot(coef, width).sum() + l2 * (coef**2).sum() / 2
        return cross_entropy(X, y, weights, coef, theta[:, 3])[0] + penalty

    for width in np.logspace(0, -15, 6).repeat(15):
        p = cross_entropy(X, y, weights, theta[:, :3], theta[:, 3])[1]
        flat, slant = theta.ravel(), np.hypot(theta.ravel(), width)
        slope = ((p - np.eye(n_classes)[y]).T[first:] * weights @ rows).ravel()
        slope += is_slope * (l1 * flat / slant + l2 * flat)
        spread = np.sqrt(weights[:, None] * p)[:, :, None] * (np.eye(n_classes) - p[:, None])
        root = np.einsum("ick,ij->ickj", spread[:, :, first:], rows).reshape(-1, theta.size)
        root = np.vstack([root, np.diag(np.sqrt(is_slope * (l1 / slant + l2)))])
        lengths = np.linalg.norm(root, axis=0)
        inverse = np.linalg.pinv(np.linalg.qr(root / lengths, "r"), 1e-10) / lengths[:, None]
        step = (inverse @ (inverse.T @ slope)).reshape(theta.shape)
        trials = [theta - length * step for length in (8, 2, 1, 0.3, 0.03, 1e-3, 1e-6, 0)]
        theta = min(trials, key=lambda trial: objective(trial, width))
    return objective(theta, 0)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [*KINDS, "rare class", "counts"])
def test_logistic_regression(kind, n_classes, monkeypatch):
    for seed, (C, ratio) in enumerate([(1, 0), (1, 1), (1, 0.5), (np.inf, 0)]):
        rng, plain, X, weights = skewed(kind, seed, 100)
        noise = rng.gumbel(size=(100, n_classes)) * (0 if kind == "counts" and C == 1 else 1)
        y = (plain @ rng.normal(size=(3, n_classes)) + noise).argmax(axis=1)
        weights *= {"rare class": np.where(y == 1, 1, 1e6), "counts": 1e5}.get(kind, 1)
        l1, l2 = ratio / C, (1 - ratio) / C
        least = least_logistic_objective(X, y, weights, l1, l2)
        for table, is_large in ((X, False), (sparse.csr_array(X), False), (X, True)):
            with monkeypatch.context() as patch:
                if is_large:
                    patch.setattr(LogisticProblem, "_affords_hessian", lambda *_: False)
                model = LogisticRegression(C=C, l1_ratio=ratio).fit(table, y, weights)
            found = cross_entropy(X, y, weights, model.coef_, model.intercept_)[0]
            found += l1 * np.abs(model.coef_).sum() + l2 * (model.coef_**2).sum() / 2
            assert least * (1 - 1e-3) < found < least * (1 + 2e-5), (C, ratio, is_large)


def solve_exactly(matrix, values):
    system = np.column_stack([matrix, values])
    for index in range(len(system)):
        pivot = system[index] / system[index, index]
        system -= np.outer(system[:, index], pivot)
        system[index] = pivot
    return system[:, -1]


def best_squares(X, y, weights, l1, l2, signs):
    """The objective, and the coefficients that minimise it, by trying all signs on fractions."""
    shares, table = exact(weights) / exact(weights).sum(), exact(np.column_stack([X, y]))
    table -= shares @ table
    moments, l1, l2 = table.T * shares @ table, Fraction(l1), Fraction(l2)

    def objective(coef):
        both = np.append(exact(coef), -1)
        return both @ moments @ both / 2 + l1 * abs(both[:3]).sum() + l2 * (both[:3] ** 2).sum() / 2

    candidates = []
    for pattern in map(np.array, product(signs, repeat=3)):
        used, coef = np.flatnonzero(pattern), exact(np.zeros(3))
        matrix = moments[np.ix_(used, used)] + l2 * np.eye(len(used), dtype=object)
        coef[used] = solve_exactly(matrix, moments[used, 3] - l1 * pattern[used].astype(object))
        if -1 in signs or coef.min() >= 0:
            candidates.append(coef)
    return objective, min(candidates, key=objective)


@pytest.mark.parametrize("kind", [*KINDS, "strong signal", "far row on the line"])
@pytest.mark.parametrize(
    "model",
    [
        LinearRegression(),
        LinearRegression(positive=True),
        Ridge(),
        RidgeCV(),
        Lasso(0.05),
        Lasso(1e-9),
        Lasso(1e-9, positive=True),
        ElasticNet(0.05),
        LassoCV(alphas=[1e-8, 0.01], cv=2),
    ],
    ids=str,
)
def test_squared_error(model, kind):
    rng, plain, X, weights = skewed(kind, len(kind), 24)
    y = plain @ [2, -1, 0.5] + 0.3 * rng.normal(size=24)
    if kind == "strong signal":
        X[:, 0] *= 1e7
        y += X[:, 0]
    elif kind == "far row on the line":
        X[0], y[0] = 1e6, 1.5e6
    model.fit(X, y, weights)
    alpha = getattr(model, "alpha_", getattr(model, "alpha", 0))
    ratio = getattr(model, "l1_ratio", float(isinstance(model, LassoCV)))
    l2 = alpha / weights.sum() if isinstance(model, Ridge | RidgeCV) else alpha * (1 - ratio)
    signs = (0, 1) if getattr(model, "positive", False) else (-1, 0, 1)
    objective, best = best_squares(X, y, weights, alpha * ratio, l2, signs)
    assert objective(model.coef_) / objective(best) < 1 + 1e-6
    assert_allclose(model.coef_, best.astype(float), 1e-3)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"solver": "liblinear"}])
def test_counts_give_the_observed_odds(options):
    X, y, counts = [[0], [0], [1], [1]], [0, 1, 0, 1], [1e12, 1e5, 1e12, 7e5]
    model = LogisticRegression(**options).fit(X, y, counts)
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [1e-7, 7e-7], 1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [1e5, 1e15, 3e38])
def test_a_huge_cell_on_the_right_side_changes_nothing(value, dtype):
    rng, _, X, _ = skewed("", 0, 500)
    X, y = X.astype(dtype), X @ [2, 1, 0] + rng.logistic(size=500) > 0
    expected = LogisticRegression(tol=1e-9).fit(X[1:], y[1:]).coef_
    X[0, 0], y[0] = value, True
    assert_allclose(LogisticRegression().fit(X, y).coef_, expected, 0, 1e-4)


def test_rows_that_drown_the_others_are_pointed_out():
    rng, plain, X, _ = skewed("", 0, 100)
    X[:2], y = [[1e25], [2e25]], plain[:, 0] - plain[:, 1] + rng.normal(size=100)
    y[:2] = 1, -1
    with pytest.warns(UserWarning, match="lost in their rounding"):
        LinearRegression().fit(X, y)
    with pytest.warns(ConvergenceWarning, match="could not confirm"):
        LogisticRegression().fit(X, y > 0)


def texts(n_classes):
    """Counts of 600 words, a few of them in nearly every row, and the rows' topics."""
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=1500)
    rates = 4 / np.arange(1, 601) * rng.lognormal(0, 1, (n_classes, 600))
    return sparse.csr_array(rng.poisson(rates[y]).astype(float)), y


def ridge_objective(model, X, y):
    loss = cross_entropy(X, y, np.ones(len(y)), model.coef_, model.intercept_)[0]
    return loss + (model.coef_**2).sum() / 2 / model.C


@pytest.mark.parametrize(("n_classes", "max_iter"), [(5, 75), (20, 100)])
def test_a_nearly_perfect_fit_to_words_needs_no_newton_steps(n_classes, max_iter, monkeypatch):
    peer = pytest.importorskip("sklearn.linear_model")
    X, y = texts(n_classes)
    least = ridge_objective(peer.LogisticRegression(solver="newton-cg", tol=1e-8).fit(X, y), X, y)
    monkeypatch.setattr(LogisticProblem, "_by_newton", None)
    model = LogisticRegression(max_iter=max_iter).fit(X, y)
    assert ridge_objective(model, X, y) == pytest.approx(least, 1e-3)


def test_a_large_fit_that_is_left_far_from_its_optimum_says_so(monkeypatch):
    X, y = texts(5)
    monkeypatch.setattr(LogisticProblem, "_cost_of_pass", lambda self: 1e8)
    monkeypatch.setattr(LogisticProblem, "_affords_hessian", lambda *_: False)
    model = LogisticRegression(C=1e6, max_iter=40)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        short = ridge_objective(model.fit(X, y), X, y)
    assert short > 1.01 * ridge_objective(model.set_params(max_iter=2000).fit(X, y), X, y)
