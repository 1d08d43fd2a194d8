"""What k-means does only on larger tables: sums in parts, screened seeding and gridded queries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from brisklearn import _core
from brisklearn._numeric.kmeans import occupancy
from brisklearn.cluster import KMeans
from distance_oracle import HARD_TABLES, direct_distances


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["float32", "offset", "heavy tails"])
def test_sums_in_parts_are_the_means_on_any_threads(kind, weighted):
    rng = np.random.default_rng(0)
    X = HARD_TABLES[kind](rng, 30_000, 3)
    weights = rng.random(len(X)) * (np.arange(len(X)) % 7 > 0) if weighted else None
    # Centres that start on one side make thousands of rows move at once.
    start = centres = X[np.argsort(X[:, 0])[[1000, 2000, 3000, 4000]]].astype(np.float64)
    for _ in range(3):
        labels = direct_distances(X, centres).argmin(axis=1)
        shares = (labels == np.arange(4)[:, None]) * (weights if weighted else 1.0)
        centres = start[0] + shares @ (X - start[0]) / shares.sum(axis=1, keepdims=True)
    found = [
        _core.KMeans(rows, weights, threads).lloyd(start, 3, 0, False, "auto", None)[0]
        for rows, threads in [(X, 1), (X, 5), (csr_array(X), 2)]
    ]
    assert_allclose(found[0], centres, rtol=0, atol=1e-13 * np.abs(X).max())
    assert_array_equal(found[1], found[0])
    assert_array_equal(found[2], found[0])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", HARD_TABLES)
def test_screening_keeps_the_best_candidate(kind, weighted):
    """Sparse rows have no grid, so there every candidate's gain is measured."""
    rng = np.random.default_rng(1)
    X = HARD_TABLES[kind](rng, 1700, 5)
    weights = rng.lognormal(0, 3, len(X)) * (np.arange(len(X)) % 7 > 0) if weighted else None
    screened, measured = (_core.KMeans(rows, weights, 2) for rows in (X, csr_array(X)))
    assert_array_equal(screened.seed(30, 0, 0), measured.seed(30, 0, 0))


@pytest.mark.parametrize("k", [3, 200], ids=["direct", "on a grid"])
@pytest.mark.parametrize("kind", ["float32", "offset", "outlier", "one ulp apart", "tenths"])
def test_queries_find_the_nearest_centre(kind, k, simd_level):
    X = HARD_TABLES[kind](np.random.default_rng(2), 603, 9)
    centres = X[-k:].astype(np.float64)
    expected = direct_distances(X, centres).argmin(axis=1)
    assert_array_equal(_core.nearest_centres(X, centres, 2), expected)


@pytest.mark.parametrize("d", [129, 191, 192, 193])
def test_the_widest_rows_with_leads(d, simd_level):
    X = np.random.default_rng(3).normal(size=(150, d))
    problem = _core.KMeans(X, None, 1)
    for bounds in ("gap", "per_centre"):
        centres, labels, *_ = problem.lloyd(X[:11], 3, 0, False, bounds, None)
        assert_array_equal(labels, direct_distances(X, centres).argmin(axis=1))


def test_a_cluster_that_a_sample_misses_still_counts():
    labels = np.zeros(5000, np.int32)
    labels[1] = 1
    assert (occupancy(labels, None, 3) > 0).tolist() == [True, True, False]
    assert (occupancy(labels, 1.0 - labels, 2) > 0).tolist() == [True, False]
    model = KMeans(2, random_state=0).fit(labels[:, None])
    assert sorted(np.bincount(model.labels_)) == [1, 4999]


@pytest.mark.parametrize("d", [1, 2, 7, 32, 33])
def test_rows_outside_the_ball_among_narrow_rows(d, simd_level):
    X = np.random.default_rng(4).normal(size=(1501, d))
    X[[5, 700, -1]] *= [[30], [1e9], [1e140]]
    centres, labels, *_ = _core.KMeans(X, None, 2).lloyd(X[:9], 4, 0, False, "gap", None)
    assert_array_equal(labels, direct_distances(X, centres).argmin(axis=1))


@pytest.mark.parametrize("shape", [(3001, 3), (9, 5000)], ids=str)
def test_the_mean_variance_in_batches(shape):
    X = 1e6 + np.random.default_rng(5).normal(size=shape)
    assert _core.mean_variance(X, 2) == pytest.approx(X.var(axis=0).mean(), rel=1e-9)
