"""The native passes over the data, against NumPy and exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp, softmax

from brisklearn import _core

SHAPES = [(1, 1), (7, 3), (301, 17), (5000, 67), (150, 1100)]


def design(shape, dtype, threads=2):
    rng = np.random.default_rng(shape)
    X = (1e4 + rng.normal(size=shape)).astype(dtype)
    centre, scale = 1e4 + rng.normal(size=shape[1]) / 10, rng.uniform(0.5, 2, shape[1])
    weights = rng.uniform(0, 2, shape[0])
    native = _core.Design(X, centre, scale, weights, True, threads)
    return native, (X - centre) * scale, weights


def assert_close(actual, expected, dtype):
    assert_allclose(actual, expected, 0, 100 * np.finfo(dtype).eps * np.abs(expected).max())


def cross_entropy(Z, labels, weights, parameters):
    ones = np.column_stack([Z, np.ones(len(Z))])
    scores = ones @ parameters.T
    if len(parameters) == 1:
        scores = np.column_stack([np.zeros(len(Z)), scores])
    loss = weights @ (logsumexp(scores, axis=1) - scores[np.arange(len(Z)), labels])
    errors = softmax(scores, axis=1) - np.eye(scores.shape[1])[labels]
    return loss, ((errors.T * weights) @ ones)[-len(parameters) :]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
def test_products_and_loss(shape, dtype, simd_level):
    native, Z, weights = design(shape, dtype)
    assert_close(native.gram(), (Z.T * weights) @ Z, dtype)
    rng = np.random.default_rng(0)
    for k in (1, 3, 10, 33):
        parameters = rng.normal(size=(k, shape[1] + 1)) / np.sqrt(shape[1])
        assert_close(native.project(parameters[:, 1:]), Z @ parameters[:, 1:].T, dtype)
        factors = rng.normal(size=(shape[0], k))
        assert_close(native.combine_rows(factors), (factors.T * weights) @ Z, dtype)
        labels = rng.integers(max(k, 2), size=shape[0], dtype=np.int32)
        expected = cross_entropy(Z, labels, weights, parameters)
        for found, right in zip(native.logistic_loss(labels, parameters), expected, strict=True):
            assert_close(found, right, dtype)


def test_passes_give_the_same_bits_on_any_thread_count():
    def results(threads):
        native, Z, _ = design((30_000, 40), np.float32, threads)
        labels = np.arange(len(Z), dtype=np.int32) % 3
        return [
            native.gram(),
            native.combine_rows(Z[:, :5]),
            *native.logistic_loss(labels, Z[:123, 0].reshape(3, 41)),
            *native.exact_residuals(Z[:, 0], Z[0], 1.0),
            *_core.column_moments(Z, None, threads),
        ]

    for threads in (2, 5):
        for found, expected in zip(results(threads), results(1), strict=True):
            assert_array_equal(found, expected)


@pytest.mark.parametrize("k", [1, 4])
def test_sparse_loss(k):
    rng = np.random.default_rng(0)
    X = sparse.random_array((9000, 50), density=0.2, format="csr", random_state=rng)
    centre, scale, weights = rng.random(50), rng.random(50), rng.random(9000)
    labels = rng.integers(max(k, 2), size=9000, dtype=np.int32)
    parameters = rng.normal(size=(k, 51))
    native = _core.SparseDesign(X.indptr, X.indices, X.data, centre, scale, weights, 2)
    expected = cross_entropy((X.toarray() - centre) * scale, labels, weights, parameters)
    for found, right in zip(native.logistic_loss(labels, parameters), expected, strict=True):
        assert_close(found, right, np.float64)
    with pytest.raises(ValueError, match="within its shape"):
        _core.SparseDesign(X.indptr, X.indices + 1, X.data, centre, scale, weights, 2)


@pytest.mark.parametrize("k", [1, 3, 10])
@pytest.mark.parametrize("shape", [(3000, 40), (60, 700)])
def test_sparse_passes_at_an_offset(shape, k, simd_level):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.1)
    X[:, 3], X[:, 5], weights = X[:, 3] + 1.7e9, 14.62, rng.random(shape[0])
    X[0], weights[0] = 0, 0
    rows, scale = sparse.csr_array(X), rng.uniform(0.5, 2, shape[1])
    centre, variances = _core.column_moments(rows, weights, 2)
    assert_allclose((centre, variances), _core.column_moments(X, weights, 2), 1e-12, 1e-13)
    assert variances[5] == 0
    native = _core.SparseDesign(rows.indptr, rows.indices, rows.data, centre, scale, weights, 2)
    Z, parameters = (X - centre) * scale, rng.normal(size=(k, shape[1] + 1))
    factors, coef = rng.normal(size=(shape[0], k)), parameters[:, 1:]
    assert_close(native.gram(), (Z.T * weights) @ Z, np.float64)
    assert_close(native.project(coef)[1:], Z[1:] @ coef.T, np.float64)
    assert_close(native.combine_rows(factors), (factors.T * weights) @ Z, np.float64)
    assert_close(_core.linear_scores(rows, coef, 2), X @ coef.T, np.float64)
    labels = rng.integers(max(k, 2), size=shape[0], dtype=np.int32)
    expected = cross_entropy(Z, labels, weights, parameters)
    for found, right in zip(native.logistic_loss(labels, parameters), expected, strict=True):
        assert_close(found, right, np.float64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_entries_are_sorted_stably(dtype, simd_level):
    rng = np.random.default_rng(0)
    counts = np.array([0, 1, 7, 33, 256, 0, 257, 900])
    columns, values = rng.integers(300, size=counts.sum()), rng.random(counts.sum()).astype(dtype)
    X = sparse.csr_array((values, columns, np.append(0, counts.cumsum())), (len(counts), 300))
    order = np.lexsort((columns, np.arange(len(counts)).repeat(counts)))
    assert_array_equal(_core.sorted_entries(X, 2), (values[order], columns[order]))


def test_moments_survive_an_offset_and_find_constants():
    rng = np.random.default_rng(0)
    small = np.column_stack([rng.integers(10, size=50_000), np.full(50_000, 14.62)])
    weights = rng.integers(3, size=len(small)).astype(float)
    means, variances = _core.column_moments(small + np.array([1.7e9, 0]), weights, 2)
    repeated = small[:, 0].repeat(weights.astype(int))
    assert_allclose([means[0], variances[0]], [1.7e9 + repeated.mean(), repeated.var()], 1e-13)
    assert (means[1], variances[1]) == (14.62, 0)


def test_residuals_are_exact_where_float64_cancels():
    rng = np.random.default_rng(0)
    X, coef, weights = 1e9 + rng.normal(size=(40, 3)), rng.normal(size=3), rng.random(40)
    y, centre = X @ coef + 0.1, X.mean(axis=0)
    native = _core.Design(X, centre, np.ones(3), weights, False, 1)
    residuals, gradient = native.exact_residuals(y, coef, 0.1)
    exact = np.vectorize(Fraction, otypes=[object])
    r = exact(y) - exact(X) @ exact(coef) - Fraction(0.1)
    weighted = exact(weights) * r
    assert_allclose(residuals, r.astype(float), 1e-13)
    expected = [*(weighted @ (exact(X) - exact(centre))), weighted.sum()]
    assert_allclose(gradient, np.array(expected, float), 1e-12)


def test_descent_meets_the_optimality_conditions():
    rng = np.random.default_rng(0)
    Z, y, l1, l2 = rng.normal(size=(50, 21)), rng.normal(size=50), np.full(21, 4.0), np.ones(21)
    coef, _ = _core.coordinate_descent(Z.T, y, np.zeros(21), l1, l2, False, 1000, 1e-13)
    slopes = Z.T @ (y - Z @ coef) - coef
    assert 0 < np.count_nonzero(coef) < 21
    assert_allclose(slopes[coef != 0], 4 * np.sign(coef[coef != 0]), 1e-10)
    assert (np.abs(slopes[coef == 0]) <= 4).all()
