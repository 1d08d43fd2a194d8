import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, csr_matrix
from sklearn import metrics
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from accelerate.comparing import falling_back, natively
from sparse_forms import untidy
from sparse_rows import words

X, Q = csr_matrix(words(600)), csr_array(words(120, seed=1))
Y = np.arange(600) % 4
METRICS = ["euclidean", "cosine", "manhattan"]


def assert_alike(found, expected, atol=1e-7):
    assert found.dtype == expected.dtype
    assert_allclose(found, expected, atol=atol)


def reversed_entries(rows):
    order = np.lexsort((-rows.indices, rows.tocoo().row))
    return csr_matrix((rows.data[order], rows.indices[order], rows.indptr), rows.shape)


@pytest.mark.parametrize("weights", [None, 1.0 + Y], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "options",
    [{}, {"n_clusters": 30}, {"init": "random", "n_init": 2}, {"max_iter": 1}, {"tol": 0}],
    ids=str,
)
def test_kmeans_finds_the_same_clusters(options, weights):
    rows = reversed_entries(X)
    plain = KMeans(**options, random_state=0).fit(rows, sample_weight=weights)
    with natively("KMeans.fit", "KMeans.predict", "KMeans.score"):
        model = clone(plain).fit(rows, sample_weight=weights)
        labels, score = model.predict(Q), model.score(Q)
    assert_array_equal(rows.indices, reversed_entries(X).indices)
    assert_array_equal(model.labels_, plain.labels_, strict=True)
    assert_alike(model.cluster_centers_, plain.cluster_centers_, 1e-12)
    assert model.n_iter_ == plain.n_iter_
    assert_array_equal(labels, plain.predict(Q))
    assert_allclose([model.inertia_, score], [plain.inertia_, plain.score(Q)])


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_and_votes(metric):
    model = KNeighborsClassifier(metric=metric).fit(X, Y)
    (distances, indices), votes = model.kneighbors(Q), model.predict_proba(Q)
    among_themselves = model.kneighbors()[0]
    with natively("KNeighborsClassifier.kneighbors", "KNeighborsClassifier.predict_proba"):
        assert_alike(model.kneighbors(Q)[0], distances)
        assert_array_equal(np.sort(model.kneighbors(Q)[1]), np.sort(indices))
        assert_array_equal(model.predict_proba(Q), votes)
        assert_alike(model.kneighbors()[0], among_themselves)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", METRICS)
def test_types_radii_nearest_rows_and_silhouettes(metric, dtype):
    rows, queries, atol = X.astype(dtype), Q.astype(dtype), np.sqrt(8 * np.finfo(dtype).eps)
    model = NearestNeighbors(metric=metric, radius=0.8).fit(rows)

    def answers():
        return (
            model.kneighbors(queries)[0],
            *map(np.concatenate, model.radius_neighbors(queries)),
            metrics.pairwise_distances_argmin_min(queries, rows, metric=metric)[1],
            metrics.silhouette_samples(rows, Y, metric=metric),
        )

    expected = answers()
    names = "NearestNeighbors.radius_neighbors", "pairwise_distances_argmin_min"
    with natively(*names, "silhouette_samples"):
        for found, theirs in zip(answers(), expected, strict=True):
            assert_alike(found, theirs, atol)


@pytest.mark.parametrize("metric", METRICS)
def test_the_nearest_of_tied_rows_is_theirs(metric):
    expected = metrics.pairwise_distances_argmin(X, Q, axis=0, metric=metric)
    with natively("pairwise_distances_argmin"):
        assert_array_equal(metrics.pairwise_distances_argmin(X, Q, axis=0, metric=metric), expected)


def test_manhattan_matrix():
    expected = metrics.pairwise_distances(Q, X, "l1")
    with natively("pairwise_distances", force=False):
        assert_alike(metrics.pairwise_distances(Q, X, "l1"), expected, 1e-12)


@pytest.mark.parametrize(
    ("metric", "queries", "reason"),
    [
        ("euclidean", Q.toarray(), "beside dense"),
        ("euclidean", pd.DataFrame(Q.toarray()).astype(pd.SparseDtype(float, 0)), "sparse"),
        ("euclidean", untidy(Q.toarray()), "duplicate"),
        ("manhattan", reversed_entries(Q), "unsorted"),
    ],
    ids=["dense", "frame", "duplicates", "unsorted"],
)
def test_fallbacks(metric, queries, reason):
    model = NearestNeighbors(metric=metric).fit(X)
    expected = model.kneighbors(queries.copy())
    with falling_back("NearestNeighbors.kneighbors", reason):
        assert_array_equal(model.kneighbors(queries), expected)


def test_rows_on_the_radius_are_left_to_scikit_learn():
    model = NearestNeighbors(metric="cosine").fit(X)
    with falling_back("NearestNeighbors.radius_neighbors", "on the radius"):
        model.radius_neighbors(Q)
