import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics as peer

from allocations import traced_memory
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.metrics import pairwise_distances, silhouette_samples, silhouette_score
from distance_oracle import HARD_TABLES, direct_distances


@pytest.mark.parametrize("d", [1, 3, 7, 8, 70])
@pytest.mark.parametrize("kind", ["float32", "offset"])
def test_distances_are_the_direct_ones(kind, d, simd_level):
    X = HARD_TABLES[kind](np.random.default_rng(0), 263, d)
    assert_array_equal(pairwise_distances(X), direct_distances(X, X))
    assert_array_equal(pairwise_distances(X[:131], X[7:]), direct_distances(X[:131], X[7:]))


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "cosine", "hamming", "minkowski"])
def test_other_metrics_match_scipy(metric):
    X = np.random.default_rng(0).integers(1, 5, size=(50, 9))
    power = {"p": 3} if metric == "minkowski" else {}
    expected = cdist(X[:20], X, metric, **power)
    assert_allclose(pairwise_distances(X[:20], X, metric, **power), expected, atol=1e-14)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [0.0, 3.0], "b": [0.0, 4.0]})
    assert pairwise_distances(frame, frame[["b", "a"]]).tolist() == [[0, 5], [5, 0]]
    with pytest.raises(ValueError, match="same columns"):
        pairwise_distances(frame, frame.rename(columns={"b": "c"}))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_silhouette_matches_scikit_learn(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    labels = np.array(["a", "b", "c", "alone"])[np.append(rng.integers(3, size=1499), 3)]
    X = cdist(X, X) if metric == "precomputed" else X
    expected = peer.silhouette_samples(X, labels, metric=metric)
    assert_allclose(silhouette_samples(X, labels, metric=metric), expected, atol=1e-12)
    sample = {"metric": metric, "sample_size": 200, "random_state": 1}
    assert silhouette_score(X, labels, **sample) == pytest.approx(
        peer.silhouette_score(X, labels, **sample), abs=1e-12
    )


@pytest.mark.parametrize("kind", HARD_TABLES)
@pytest.mark.parametrize("d", [33, 203])
def test_silhouettes_of_long_rows_are_close_to_the_direct_ones(kind, d, simd_level):
    rng = np.random.default_rng(0)
    X, labels = HARD_TABLES[kind](rng, 290, d), rng.permutation(np.repeat([0, 1, 2], [215, 70, 5]))
    expected = silhouette_samples(pairwise_distances(X), labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, labels), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("unit", [1, 1e-160])
def test_silhouettes_tell_apart_rows_that_all_but_coincide(metric, unit):
    # Each group is split between two clusters, and holds too few of a cluster's pairs to give up
    # products. The last two clusters are the halves of one group.
    rng = np.random.default_rng(0)
    groups = np.append(np.repeat(np.arange(30), 4), np.full(60, 30))
    X = unit * (rng.normal(size=(31, 64))[groups] + 1e-7 * rng.normal(size=(180, 64)))
    labels = np.arange(180) % 2 + 2 * (groups == 30)
    expected = silhouette_samples(pairwise_distances(X, None, metric), labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, labels, metric=metric), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("share", [0.07, 0.1, 0.5])
def test_silhouettes_depend_on_neither_threads_nor_sparse_form(metric, share):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 200)) * (rng.random((800, 200)) < share)
    labels = rng.integers(20, size=800)
    expected = silhouette_samples(X, labels, metric=metric, n_jobs=1)
    assert_array_equal(silhouette_samples(X, labels, metric=metric, n_jobs=3), expected)
    assert_array_equal(silhouette_samples(csr_array(X), labels, metric=metric), expected)
    assert_allclose(expected, peer.silhouette_samples(X, labels, metric=metric), atol=1e-12)


def test_silhouette_never_holds_the_whole_matrix():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    with traced_memory() as memory:
        silhouette_score(X, X[:, 0] > 0)
    assert memory.peak < 8 * 6000**2 / 5


def test_silhouette_needs_two_clusters():
    with pytest.raises(ValueError, match="labels has 1"):
        silhouette_score([[0], [1], [2]], [0, 0, 0])


def test_silhouette_allows_for_rounding_on_the_diagonal():
    distances = np.abs(np.subtract.outer([0.0, 1, 10, 11], [0.0, 1, 10, 11]))
    labels = [0, 0, 1, 1]
    found = silhouette_score(distances + 1e-15 * np.eye(4), labels, metric="precomputed")
    assert found == pytest.approx(1 - (1 / 10.5 + 1 / 9.5) / 2)


@pytest.mark.parametrize("function", [silhouette_samples, silhouette_score])
def test_silhouettes_take_the_metrics_of_pairwise_distances(function):
    X, labels = [[0, 0], [1, 3], [9, 5], [7, 8]], [0, 0, 1, 1]
    expected = getattr(peer, function.__name__)(X, labels, metric="chebyshev")
    assert_allclose(function(X, labels, metric="minkowski", p=np.inf), expected)
    with pytest.raises(UnsupportedParameterError):
        function(X, labels, metric=lambda a, b: 1.0)
