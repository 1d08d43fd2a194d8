"""Every algorithm gives the neighbours of float64 brute force, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from brisklearn import _core
from brisklearn.neighbors import NearestNeighbors
from distance_oracle import HARD_TABLES, brute_neighbors, direct_distances
from reference_data import reference_file

ALGORITHMS = ["auto", "brute", "direct", "grid", "projection", "cells", "kd_tree"]


def assert_exact(rows, queries, k, algorithms=ALGORITHMS, metric="euclidean", threads=2):
    distances, indices = brute_neighbors(queries, rows, k, metric)
    used = set()
    for algorithm in algorithms:
        index = _core.NeighborIndex(rows, metric, 2, algorithm)
        found = index.nearest(queries, k, threads, None)
        assert_array_equal(found[1], indices, err_msg=algorithm)
        assert_array_equal(found[0], distances, err_msg=algorithm)
        used.add(index.last_algorithm)
    return used


@pytest.mark.parametrize("kind", HARD_TABLES)
def test_hard_tables(kind, simd_level):
    rng = np.random.default_rng(0)
    for n, d, n_queries, k in [(1, 1, 1, 1), (211, 2, 37, 3), (499, 3, 70, 80), (301, 19, 67, 7)]:
        X = HARD_TABLES[kind](rng, n + n_queries, d)
        used = assert_exact(X[:n], X[n:], k)
        assert used >= {"direct", "grid", "kd_tree"}


@pytest.mark.parametrize("kind", HARD_TABLES)
def test_hard_tables_behind_the_projection(kind, simd_level):
    X = HARD_TABLES[kind](np.random.default_rng(1), 2030, 53)
    assert assert_exact(X[:2003], X[2003:], 5, ["projection"]) == {"projection"}


@pytest.mark.parametrize("kind", HARD_TABLES)
def test_hard_tables_in_cells(kind, simd_level):
    rng = np.random.default_rng(7)
    for d, n_queries, k in [(1, 150, 2), (5, 130, 70), (49, 9, 3)]:
        X = HARD_TABLES[kind](rng, 4099 + n_queries, d)
        assert assert_exact(X[:4099], X[4099:], k, ["cells"]) == {"cells"}


@pytest.mark.parametrize("n_threads", [1, 5])
def test_crowded_cells_and_queries_far_from_them(n_threads, simd_level):
    rng = np.random.default_rng(8)
    # Over 8,192 rows share one cell, and most queries another.
    rows = np.vstack([np.zeros((8300, 3)), rng.integers(-9, 10, (2000, 3))])
    far = np.geomspace(0.1, 1e9, 30)[:, None] * rng.normal(size=(30, 3))
    queries = np.vstack([far, 5 + rng.integers(0, 9, (230, 3)) / 8, np.zeros((1, 3))])
    assert assert_exact(rows, queries, 4, ["cells"], threads=n_threads) == {"cells"}


@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(list(HARD_TABLES)),
    n=st.integers(1, 400),
    d=st.integers(1, 40),
    n_queries=st.integers(1, 80),
    k=st.integers(1, 100),
    distance_away=st.sampled_from([0, 0, 1, 3, 1e3, 1e12]),
    level=st.sampled_from(_core.simd_levels()),
)
def test_any_shape_and_queries_far_from_the_rows(
    seed, kind, n, d, n_queries, k, distance_away, level
):
    rng = np.random.default_rng(seed)
    X = HARD_TABLES[kind](rng, n + n_queries, d)
    queries = X[n:] + distance_away * X.std() * rng.normal(size=d)
    chosen = _core.simd_level()
    _core.select_simd_level(level)
    try:
        assert_exact(X[:n], queries, min(k, n))
    finally:
        _core.select_simd_level(chosen)


def test_queries_far_from_the_rows_behind_the_projection(simd_level):
    rng = np.random.default_rng(2)
    X = HARD_TABLES["low rank"](rng, 2100, 100)
    queries = X[:24] + np.geomspace(0.01, 1e9, 24)[:, None] * rng.normal(size=(24, 100))
    assert assert_exact(X, queries, 4, ["projection"]) == {"projection"}


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "hamming"])
@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 8, 21])
def test_other_metrics(metric, d, simd_level):
    for kind in ("float32", "tenths", "offset"):
        X = HARD_TABLES[kind](np.random.default_rng(d), 340, d)
        assert_exact(X[:301], X[301:], 6, ["direct", "kd_tree"], metric)
        assert_exact(X[:301], X[-1:], 6, ["direct"], metric)


@pytest.mark.parametrize("p", [0.5, 1.5, 3, 20])
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_minkowski(p, algorithm, simd_level):
    X = np.random.default_rng(0).normal(size=(330, 5))
    found = NearestNeighbors(p=p, algorithm=algorithm).fit(X[:300]).kneighbors(X[300:])
    distances, indices = brute_neighbors(X[300:], X[:300], 5, "minkowski", p)
    assert_array_equal(found[1], indices)
    assert_allclose(found[0], distances, rtol=1e-14)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("n_queries", [1, 7, 150])
def test_threads_may_share_rows_or_queries(threads, n_queries):
    X = HARD_TABLES["ties"](np.random.default_rng(3), 9001 + n_queries, 7)
    assert_exact(X[:9001], X[9001:], 3, threads=threads)


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_share_a_few_long_rows(threads):
    X = HARD_TABLES["ties"](np.random.default_rng(3), 171, 600)
    assert_exact(X[:161], X[161:], 3, threads=threads)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("kind", ["ties", "offset", "duplicates", "sphere"])
def test_radius_includes_its_boundary(kind, algorithm):
    X = HARD_TABLES[kind](np.random.default_rng(4), 4140, 48 if algorithm == "projection" else 4)
    rows, queries = X[:4120], X[4120:]
    full = direct_distances(queries, rows)
    radius = np.sort(full[0])[30]
    index = _core.NeighborIndex(rows, "euclidean", 2, algorithm)
    distances, indices, starts = index.within(queries, radius, 10**9, 2)
    for q, row in enumerate(full):
        expected = np.argsort(row, kind="stable")[: np.count_nonzero(row <= radius)]
        assert_array_equal(indices[starts[q] : starts[q + 1]], expected)
        assert_array_equal(distances[starts[q] : starts[q + 1]], row[expected])


def test_small_calls_come_to_pay_for_an_index_and_the_answers_stay():
    rng = np.random.default_rng(5)
    rows, queries = rng.normal(size=(20_000, 2)), rng.normal(size=(150, 2))
    index = _core.NeighborIndex(rows, "euclidean", 2, "auto")
    used, found = [], []
    for query in queries:
        found.append(index.nearest(query[None], 3, 1, None)[1][0])
        used.append(index.last_algorithm)
    assert (used[0], used[-1]) == ("direct", "kd_tree")
    assert_array_equal(found, brute_neighbors(queries, rows, 3)[1])


@pytest.mark.parametrize(("kind", "expected"), [("low rank", "projection"), ("noise", "grid")])
def test_the_projection_steps_aside_on_noise(kind, expected):
    X = HARD_TABLES[kind](np.random.default_rng(6), 12_000, 128)
    index = _core.NeighborIndex(X, "euclidean", 2, "auto")
    index.nearest(X[:4000], 3, 2, None)
    assert index.last_algorithm == expected


@pytest.mark.parametrize(("spread", "expected"), [(3, "cells"), (0, "grid")])
def test_cells_step_aside_on_noise_and_for_few_queries(spread, expected):
    rng = np.random.default_rng(9)
    X = rng.normal(size=(60_000, 32)) + spread * rng.normal(size=(30, 32))[np.arange(60_000) % 30]
    index = _core.NeighborIndex(X, "euclidean", 2, "auto")
    found = index.nearest(X[:12_000], 3, 2, None)[1]
    assert index.last_algorithm == expected
    assert_array_equal(found[::1000], index.nearest(X[:12_000:1000].copy(), 3, 2, None)[1])
    assert index.last_algorithm == "grid"


@pytest.mark.reference
@pytest.mark.parametrize("divisor", [1, 10])
def test_letter_recognition_ties(divisor, simd_level):
    path = reference_file("letter-recognition.csv.gz")
    X = np.genfromtxt(path, delimiter=",", usecols=range(1, 17))[-20_000:] / divisor
    rows, queries = X[:16_000], X[16_000:]
    first = _core.NeighborIndex(rows, "euclidean", 2, "direct").nearest(queries, 10, 2, None)
    assert_array_equal(first[1][::20], brute_neighbors(queries[::20], rows, 10)[1])
    for algorithm in ALGORITHMS:
        for threads in (1, 2, 5):
            index = _core.NeighborIndex(rows, "euclidean", 2, algorithm)
            assert_array_equal(index.nearest(queries, 10, threads, None), first)
