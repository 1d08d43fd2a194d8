"""Tiles of long rows, long lists of neighbours, guessed reaches and large copies are all exact."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from brisklearn import _core
from brisklearn.metrics import pairwise_distances
from brisklearn.neighbors import NearestNeighbors
from distance_oracle import HARD_TABLES, brute_neighbors, direct_distances


def assert_exact(rows, queries, k, algorithms, metric="euclidean"):
    expected = brute_neighbors(queries, rows, k, metric)
    for algorithm in algorithms:
        index = _core.NeighborIndex(rows, metric, 2, algorithm)
        assert_array_equal(index.nearest(queries, k, 2, None), expected, err_msg=algorithm)
        assert index.last_algorithm == algorithm


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "hamming"])
@pytest.mark.parametrize(("d", "kind"), [(203, "offset"), (385, "float32"), (1007, "tenths")])
def test_long_rows(d, kind, metric, simd_level):
    X = HARD_TABLES[kind](np.random.default_rng(d), 53, d)
    expected = direct_distances(X, X, metric)
    assert_array_equal(pairwise_distances(X, metric=metric), expected)
    assert_array_equal(pairwise_distances(X[:26], X[3:], metric), expected[:26, 3:])
    assert_exact(X[:47], X[47:], 4, ["direct"], metric)


def test_long_rows_with_high_powers():
    X = np.random.default_rng(0).normal(size=(27, 300))
    expected = direct_distances(X, X, "minkowski", 3)
    assert_allclose(pairwise_distances(X, metric="minkowski", p=3), expected, rtol=1e-14)


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600], ids=["tiny", "huge"])
def test_long_rows_whose_squares_leave_the_range(scale):
    X = np.random.default_rng(1).normal(size=(30, 300))
    assert_array_equal(pairwise_distances(X * scale), direct_distances(X, X) * scale)


def test_long_rows_whose_distances_overflow():
    with pytest.raises(ValueError, match="overflow"):
        pairwise_distances(np.repeat([[1e308], [-1e308], [0]], 300, axis=1))


def test_sparse_rows_across_tiles(simd_level):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(301, 90)) * (rng.random((301, 90)) < 0.05)
    assert_array_equal(pairwise_distances(csr_array(X)), pairwise_distances(X))


@pytest.mark.parametrize("kind", ["noise", "ties", "all equal", "outlier", "one ulp apart"])
@pytest.mark.parametrize("k", [90, 700])
def test_many_neighbours(kind, k):
    X = HARD_TABLES[kind](np.random.default_rng(k), 2012, 4)
    assert_exact(X[:2000], X[2000:], k, ["direct", "grid", "kd_tree"])


def test_distances_that_crowd_at_every_scale():
    rows = np.random.default_rng(3).permutation(np.geomspace(1e-100, 1e100, 1500))[:, None]
    assert_exact(rows, np.zeros((1, 1)), 1200, ["direct"])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_a_guessed_reach_may_be_far_too_short_or_too_long(metric):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(3200, 2)) * rng.choice([0, 1e-6, 1, 1e6], (3200, 1))
    assert_exact(X[:3000], X[3000:], 8, ["kd_tree"], metric)


def test_rows_pulled_in_to_the_grid_do_not_shorten_the_reach():
    rng = np.random.default_rng(5)
    rows = rng.normal(size=(5000, 2))
    # On the grid, the far rows lie on its rim, beside the queries that are just inside it.
    rows[rng.choice(5000, 20, replace=False)] = rng.normal([1e6, 0], size=(20, 2))
    queries = np.column_stack([np.geomspace(3, 100, 60), np.zeros(60)])
    assert_exact(rows, queries, 3, ["grid", "cells"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_table_is_copied(dtype):
    X = np.random.default_rng(6).random((2201, 1001), dtype)
    queries = X[::100].copy()
    model = NearestNeighbors(n_neighbors=1, n_jobs=2).fit(X)
    X[:] = 0
    distances, indices = model.kneighbors(queries)
    assert_array_equal(indices.ravel(), np.arange(0, 2201, 100))
    assert not distances.any()
