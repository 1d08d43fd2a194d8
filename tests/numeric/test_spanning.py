import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, is_valid_linkage, linkage
from scipy.sparse import csr_array

from brisklearn import _core
from brisklearn._numeric.distances import Metric
from brisklearn._numeric.spanning import spanning_tree
from brisklearn.metrics import pairwise_distances
from density_oracle import blobs, reachability, tree_weights
from distance_oracle import HARD_TABLES, direct_distances

EUCLIDEAN = Metric("euclidean")


def assert_is_minimal(X, distances, metric=EUCLIDEAN, **options):
    tree = spanning_tree(metric.prepare(X, is_query=False), metric, 3, **options)
    weights = reachability(distances, **options)
    rounding = 1e-14 if metric.name == "cosine" else 0
    np.testing.assert_allclose(tree.weights, weights[tuple(tree.ends.T)], rounding)
    np.testing.assert_allclose(tree.linkage()[:, 2], tree_weights(weights), rounding)


@pytest.mark.parametrize("n_columns", [2, 11])
@pytest.mark.parametrize("table", HARD_TABLES)
def test_hard_tables(table, n_columns):
    X = HARD_TABLES[table](np.random.default_rng(0), 200, n_columns)
    distances = direct_distances(X, X)
    for min_samples in (1, 6):
        assert_is_minimal(X, distances, min_samples=min_samples)


@pytest.mark.parametrize(
    "shape",
    [(1, 1), (2, 3), (600, 1), (400, 60), pytest.param((1500, 384), marks=pytest.mark.reference)],
    ids=str,
)
def test_shapes(shape):
    X = blobs(*shape).astype(np.float32)
    for min_samples in (1, min(len(X), 70)):
        assert_is_minimal(X, pairwise_distances(X), min_samples=min_samples)


@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "name", ["euclidean", "manhattan", "chebyshev", "minkowski", "hamming", "cosine"]
)
def test_metrics(name, form):
    rng = np.random.default_rng(1)
    # Groups that share no column, with rows of zeros and copies among them.
    X = np.kron(np.eye(5), np.ones((40, 30))) * rng.integers(1, 5, (200, 150))
    X *= rng.random(X.shape) < 0.1
    distances = pairwise_distances(X, metric=name, p=3)
    for options in ({}, {"min_samples": 4}, {"min_samples": 4, "alpha": 1.3}):
        assert_is_minimal(form(X), distances, Metric.parse(name, 3), **options)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["dense", "sparse"])
def test_piles_of_copies(form, dtype):
    rng, done = np.random.default_rng(2), []
    distinct = rng.integers(1, 3, (40, 300)) * (rng.random((40, 300)) < 0.005)
    X = distinct[rng.geometric(0.15, 250) % 40].astype(dtype)
    distances = pairwise_distances(X)
    for min_samples in (1, 60):
        assert_is_minimal(form(X), distances, min_samples=min_samples)
    _, near = spanning_tree(form(X), EUCLIDEAN, 2, done.append, n_nearest=9).nearest
    np.testing.assert_array_equal(near, distances.argsort(kind="stable")[:, :9])
    assert sum(done) == 2 * len(X) - 1


@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["dense", "sparse"])
def test_a_pile_is_not_measured_pair_by_pair(form):
    """Its 1e10 pairs would take minutes."""
    X = np.zeros((100_000, 50), np.float32)
    X[-1, 0] = 3
    assert spanning_tree(form(X), EUCLIDEAN, 2, min_samples=5).weights.sum() == 3


def test_a_column_that_swamps_the_others():
    X = blobs(300, 10)
    X[:, 0] = 1.7e9 + np.arange(300) % 3 * 1e7
    assert_is_minimal(X, direct_distances(X, X), min_samples=5)


def test_precomputed():
    distances = pairwise_distances(blobs(150, 2).round())
    for options in ({}, {"min_samples": 5, "alpha": 0.7}):
        assert_is_minimal(distances, distances, Metric("precomputed"), **options)


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_units_whose_squares_are_out_of_range(unit):
    X = blobs(200, 9)
    expected = spanning_tree(X, EUCLIDEAN, 1).weights * unit
    np.testing.assert_array_equal(spanning_tree(X * unit, EUCLIDEAN, 1).weights, expected)


def test_distances_that_overflow_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        spanning_tree(np.repeat([[-1e308], [1e308]], 30, axis=0), EUCLIDEAN, 1)


def test_tied_edges_are_the_same_on_any_threads():
    X = (blobs(12_000, 3, spread=9) * 4).round()
    one, many = (spanning_tree(X, EUCLIDEAN, threads, min_samples=4) for threads in (1, 6))
    np.testing.assert_array_equal(one.ends, many.ends)


def test_linkage_is_scipys():
    X, done = blobs(300, 4), []
    table = spanning_tree(X, EUCLIDEAN, 1, done.append).linkage()
    assert is_valid_linkage(table)
    np.testing.assert_allclose(cophenet(table), cophenet(linkage(X, "single")), 1e-14)
    assert sum(done) == 2 * len(X) - 1


@pytest.mark.parametrize("ends", [[[0, 1], [1, 0]], [[0, 1], [1, 3]], [[0, 1], [-1, 2]]], ids=str)
def test_edges_that_are_no_tree_are_refused(ends):
    with pytest.raises(ValueError, match="edge"):
        _core.linkage_of_edges(np.array(ends), np.ones(2), 1)


@pytest.mark.parametrize("node", [-1, 3, np.nan, 1e300])
def test_a_damaged_linkage_is_refused(node):
    with pytest.raises(ValueError, match="damaged"):
        _core.cut_linkage(np.array([[0, node, 1, 2], [2, 3, 1, 3]], float), 5, 1)
