import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import cluster as theirs
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import kneighbors_graph

from brisklearn.cluster import DBSCAN
from brisklearn.exceptions import DataWarning, UnsupportedParameterError
from brisklearn.export import to_sklearn
from brisklearn.metrics import pairwise_distances
from density_oracle import blobs, brute_dbscan
from distance_oracle import HARD_TABLES, direct_distances


def assert_like_brute_force(X, distances, eps, min_samples, weights=None, **options):
    model = DBSCAN(eps, min_samples=min_samples, **options).fit(X, sample_weight=weights)
    labels, cores = brute_dbscan(distances, eps, min_samples, weights)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.core_sample_indices_, cores)
    return model


def radius_for(distances, n_neighbors):
    """One of the distances, so that some pair lies on the boundary."""
    return (
        np.sort(np.partition(distances, n_neighbors)[:, n_neighbors])[len(distances) // 2] or 1e-9
    )


@pytest.mark.parametrize("n_columns", [2, 11])
@pytest.mark.parametrize("table", HARD_TABLES)
def test_hard_tables(table, n_columns):
    X = HARD_TABLES[table](np.random.default_rng(0), 260, n_columns)
    distances = direct_distances(X, X)
    for k in (1, 5):
        assert_like_brute_force(X, distances, radius_for(distances, k), k)


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1),
        (49, 1),
        (300, 60),
        (1500, 50),
        pytest.param((1500, 384), marks=pytest.mark.reference),
    ],
    ids=str,
)
def test_shapes_and_radii(shape):
    rng = np.random.default_rng(1)
    X = (blobs(shape[0], 6) @ rng.normal(size=(6, shape[1])) + rng.normal(size=shape)).astype("f")
    distances = pairwise_distances(X)
    for k in (4, 200):
        eps = radius_for(distances, min(k, len(X) - 1))
        assert_like_brute_force(X, distances, eps, k)


@pytest.mark.parametrize("kind", ["blobs", "sorted", "offset", "ties", "float32"])
def test_a_table_large_enough_for_subtrees(kind):
    X = blobs(33_001, 2)
    X = {
        "blobs": X,
        "sorted": X[X[:, 0].argsort()],
        "offset": X + 1.7e9,
        "ties": np.round(X * [30, 1]) / 32,
        "float32": X.astype(np.float32),
    }[kind]
    eps = 0.02 if kind == "ties" else 0.04
    expected = theirs.DBSCAN(eps, algorithm="kd_tree").fit(X)
    for n_jobs in (1, 2):
        model = DBSCAN(eps, n_jobs=n_jobs).fit(X)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_array_equal(model.components_, expected.components_)


@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", "minkowski", "hamming", "cosine"]
)
def test_metrics(metric, form):
    rng = np.random.default_rng(2)
    X = rng.integers(1, 5, (250, 120)) * (rng.random((250, 120)) < 0.02) * 1.0
    distances = pairwise_distances(X, metric=metric, p=3)
    eps = min(radius_for(distances, 6), 0.6 if metric == "cosine" else np.inf)
    for min_samples in (1, 5):
        assert_like_brute_force(form(X), distances, eps, min_samples, metric=metric, p=3)


@pytest.mark.parametrize("least", [0, -1], ids=["zeros", "negative"])
@pytest.mark.parametrize("n_columns", [2, 9])
def test_weights(n_columns, least):
    X = blobs(500, n_columns)
    weights = np.random.default_rng(3).integers(least, 5, 500) / 4
    distances = direct_distances(X, X)
    for k in (8, 250):
        model = assert_like_brute_force(X, distances, radius_for(distances, k), k // 3, weights)
        assert 0 < len(model.components_) < len(X)


def test_tenths_add_up():
    assert DBSCAN(min_samples=1).fit_predict(np.zeros((10, 1)), sample_weight=0.1).max() == 0


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 2.0**-700), (0, 2.0**700)])
@pytest.mark.parametrize("n_columns", [1, 20])
def test_offsets_and_units(n_columns, offset, unit):
    X = np.full((3, n_columns), offset, float)
    X[:, 0] += np.array([0, 1, 7]) * unit
    assert DBSCAN(2 * unit, min_samples=1).fit_predict(X).tolist() == [0, 0, 1]


def test_a_border_row_joins_the_first_cluster():
    X = np.array([[4.0], [5], [5], [5], [2], [-1], [-1], [-1], [0]])
    assert DBSCAN(2, min_samples=4).fit_predict(X).tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 1]
    assert DBSCAN(2, min_samples=4).fit_predict(-X).tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize("weight", [None, 1e-4])
def test_a_radius_that_takes_in_everything(weight):
    """Lists of these neighbours would need 320 GB."""
    X = np.random.default_rng(4).random((200_000, 2))
    assert (DBSCAN(10).fit_predict(X, sample_weight=weight) == 0).all()


def test_haversine_across_the_date_line_and_a_pole():
    rng = np.random.default_rng(5)
    longitudes = np.append(rng.normal(180, 1, 100), rng.uniform(0, 360, 100))
    degrees = np.c_[np.append(rng.normal(0, 1, 100), rng.uniform(88, 90, 100)), longitudes % 360]
    places = np.radians(degrees - [0, 360] * (degrees > 180))
    for eps in (50 / 6371, 0.1, 3.2):
        assert_like_brute_force(places, haversine_distances(places), eps, 5, metric="haversine")
    with pytest.warns(DataWarning, match="np.radians"):
        DBSCAN(metric="haversine").fit(degrees)
    with pytest.raises(ValueError, match="two columns"):
        DBSCAN(metric="haversine").fit(blobs(9, 3))


@pytest.mark.parametrize("kind", ["dense", "asymmetric", "graph"])
def test_precomputed(kind):
    X = blobs(200, 2).round(1).repeat(2, axis=0)
    distances = pairwise_distances(X)
    if kind == "asymmetric":
        distances *= np.random.default_rng(6).uniform(0.5, 3, distances.shape)
    elif kind == "graph":
        distances = kneighbors_graph(X, 7, mode="distance")
    options = {"eps": 0.5, "min_samples": 6, "metric": "precomputed"}
    expected = theirs.DBSCAN(**options).fit_predict(distances)
    assert expected.max() > 2
    np.testing.assert_array_equal(DBSCAN(**options).fit_predict(distances), expected)


def test_threads_and_conversion():
    X = blobs(20_000, 3).astype(np.float32)
    expected = theirs.DBSCAN(0.25).fit(X)
    for n_jobs in (1, 5):
        twin = pickle.loads(pickle.dumps(to_sklearn(DBSCAN(0.25, n_jobs=n_jobs).fit(X))))
        for name in ("labels_", "core_sample_indices_", "components_"):
            np.testing.assert_array_equal(getattr(twin, name), getattr(expected, name), strict=True)


def test_bad_input():
    with pytest.raises(UnsupportedParameterError, match="only 'p'"):
        DBSCAN(metric="minkowski", metric_params={"w": [1]}).fit([[0.0]])
    with pytest.raises(ValueError, match="square"):
        DBSCAN(metric="precomputed").fit(np.ones((3, 2)))
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        DBSCAN().fit([[0.0]], sample_weight=[np.nan])
