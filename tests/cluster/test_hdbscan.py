import inspect

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import cluster as theirs
from sklearn.metrics.pairwise import haversine_distances

from brisklearn.cluster import DBSCAN, HDBSCAN
from brisklearn.export import to_sklearn
from brisklearn.metrics import pairwise_distances, silhouette_samples
from density_oracle import blobs, brute_hdbscan, by_first_rows, reachability
from distance_oracle import direct_distances

TABLES = {
    "blobs": lambda: blobs(80, 3),
    "ties": lambda: (blobs(90, 2) * 1.5).round(),
    "duplicates": lambda: blobs(25, 2)[np.random.default_rng(0).integers(25, size=90)],
    "offset": lambda: 1.7e9 + blobs(80, 10),
    "all equal": lambda: np.ones((30, 2)),
}


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize("table", TABLES)
def test_equals_the_definition(table, method):
    X = TABLES[table]()
    model = HDBSCAN(4, 3, cluster_selection_method=method).fit(X)
    weights = reachability(direct_distances(X, X), 3)
    labels, probabilities = brute_hdbscan(weights, 4, method == "leaf")
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.probabilities_, probabilities)
    np.testing.assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 40},
        {"allow_single_cluster": True},
        {"allow_single_cluster": True, "max_cluster_size": 100},
        {"store_centers": "both", "metric": "manhattan"},
    ],
    ids=str,
)
@pytest.mark.parametrize("spread", [0.3, 4])
def test_equals_scikit_learn_where_nothing_ties(spread, options):
    X = blobs(300, 2, spread=spread)
    ours, peer = HDBSCAN(6, 1, **options).fit(X), theirs.HDBSCAN(6, 1, copy=True, **options).fit(X)
    np.testing.assert_array_equal(ours.labels_, by_first_rows(peer.labels_))
    np.testing.assert_allclose(ours.probabilities_, peer.probabilities_)
    np.testing.assert_array_equal(ours.predict(X), ours.labels_)
    if "store_centers" in options:
        order = pd.unique(peer.labels_[peer.labels_ >= 0])
        np.testing.assert_allclose(ours.centroids_, peer.centroids_[order])
        np.testing.assert_array_equal(ours.medoids_, peer.medoids_[order])


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(
    ("epsilon", "single", "expected"),
    [(4, False, [0, 1, 2, 3]), (11, False, [0, 0, 1, 2]), (31, False, [0, 0, 1, 1]),
     (500, False, [0, 0, 1, 1]), (500, True, [0, 0, 0, 0])],
)  # fmt: skip
def test_epsilon_keeps_near_clusters_together(epsilon, single, expected, method):
    X = np.add.outer([0, 10, 200, 230], np.arange(5) / 8).reshape(-1, 1)
    model = HDBSCAN(4, 2, epsilon, cluster_selection_method=method, allow_single_cluster=single)
    assert model.fit_predict(X).tolist() == np.repeat(expected, 5).tolist()


@pytest.mark.parametrize("options", [{}, {"cluster_selection_epsilon": 1.5}], ids=str)
def test_the_order_of_tied_rows_does_not_matter(options):
    X, rng = (blobs(900, 2) * 4).round(), np.random.default_rng(1)
    model = HDBSCAN(**options).fit(X)
    assert model.labels_.max() > 2
    for order in (rng.permutation(len(X)), np.lexsort(X.T)):
        other = HDBSCAN(**options).fit(X[order])
        np.testing.assert_array_equal(other.labels_, by_first_rows(model.labels_[order]))
        np.testing.assert_array_equal(other.probabilities_, model.probabilities_[order])


@pytest.mark.parametrize("form", [np.asarray, csr_array, pd.DataFrame], ids=lambda f: f.__name__)
def test_rows_that_are_not_finite(form):
    X = blobs(200, 2)
    expected = HDBSCAN(store_centers="both").fit(X[3:])
    X[:3] = [[np.inf, 0], [1, np.nan], [np.nan, -np.inf]]
    model = HDBSCAN(store_centers="both").fit(form(X))
    assert model.labels_.tolist() == [-2, -3, -3, *expected.labels_]
    np.testing.assert_array_equal(model.probabilities_[:3], [0, np.nan, np.nan])
    np.testing.assert_allclose(model.centroids_, expected.centroids_)
    np.testing.assert_array_equal(model.medoids_, expected.medoids_)
    np.testing.assert_array_equal(model.predict(form(X)), model.labels_)
    assert model.predict(form(X[:2])).tolist() == [-2, -3]
    cut = model.dbscan_clustering(0.6)
    assert cut.tolist() == [-2, -3, -3, *expected.dbscan_clustering(0.6)]
    np.testing.assert_array_equal(by_first_rows(to_sklearn(model).dbscan_clustering(0.6)), cut)


def test_a_cut_gives_the_clusters_of_dbscans_core_rows():
    X = blobs(500, 2)
    dbscan, expected = DBSCAN(0.4).fit(X), np.full(len(X), -1)
    expected[dbscan.core_sample_indices_] = dbscan.labels_[dbscan.core_sample_indices_]
    expected[np.bincount(expected + 1)[expected + 1] < 3] = -1
    cut = HDBSCAN(min_samples=5).fit(X).dbscan_clustering(0.4, 3)
    np.testing.assert_array_equal(cut, by_first_rows(expected))


def test_new_rows():
    X = blobs(1200, 5, spread=8)
    model = HDBSCAN(20).fit(X[:1000])
    nearest = pairwise_distances(X[1000:], X[:1000]).argmin(axis=1)
    assert model.labels_.max() == 5
    np.testing.assert_array_equal(model.predict(X[1000:]), model.labels_[nearest])
    assert (model.predict(X[1000:] + 100) == -1).all()


def test_haversine_and_precomputed_agree():
    places = np.radians(blobs(200, 2) + np.array([50, 178]))
    expected = HDBSCAN(metric="haversine").fit(places)
    np.testing.assert_array_equal(expected.predict(places), expected.labels_)
    distances = haversine_distances(places)
    for given in (distances, csr_array(distances + 1e-300)):
        model = HDBSCAN(metric="precomputed").fit(given)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_allclose(model.probabilities_, expected.probabilities_)
        assert not hasattr(model, "predict")


def test_places_have_distances_and_silhouettes():
    places, labels = blobs(120, 2) / 9, np.arange(120) % 2
    distances = haversine_distances(places)
    np.testing.assert_allclose(pairwise_distances(places, metric="haversine"), distances, 1e-11)
    np.testing.assert_allclose(
        silhouette_samples(places, labels, metric="haversine"),
        silhouette_samples(distances, labels, metric="precomputed"),
        atol=1e-13,
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_distances_from_similarities_may_carry_rounding(dtype):
    exact = pairwise_distances(blobs(60, 5).repeat(2, axis=0), metric="cosine").astype(dtype)
    noise = np.random.default_rng(0).integers(-2, 3, exact.shape) * np.finfo(dtype).eps
    rounded = np.where(exact == 0, noise, exact).astype(dtype)
    expected = HDBSCAN(metric="precomputed").fit_predict(exact)
    assert expected.max() > 0
    np.testing.assert_array_equal(HDBSCAN(metric="precomputed").fit_predict(rounded), expected)


def test_scikit_learns_parameters_by_position():
    given = {
        name: each.default for name, each in inspect.signature(theirs.HDBSCAN).parameters.items()
    }
    model = HDBSCAN(*given.values()).fit(blobs(30, 2))
    assert model.get_params() == given | {"verbose": False}


def test_parts_that_no_distance_links_are_clusters():
    links = np.kron(np.eye(3), np.ones((6, 6)))
    for given in (csr_array(links), np.where(links > 0, links, np.inf)):
        assert HDBSCAN(metric="precomputed").fit_predict(given).tolist() == sorted([0, 1, 2] * 6)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, np.ones((1, 2)), "n_samples=1"),
        ({}, np.full((9, 2), np.nan), "besides 9 with missing"),
        ({"metric": "precomputed"}, np.tri(9), "symmetric"),
        ({"metric": "precomputed"}, np.tri(9) * 1e-12, "symmetric"),
        ({"metric": "precomputed"}, 1 - 1.01 * np.eye(9), "Negative"),
        ({"metric": "precomputed"}, (1 - 2 * np.eye(9)) * 1e-9, "Negative"),
        ({"metric": "precomputed"}, csr_array(np.tri(9)), "symmetric"),
        ({"metric": "precomputed"}, csr_array(np.eye(9)), "stores only 1"),
        ({"metric": "precomputed"}, np.array([[np.inf, np.nan], [1, 0]]), "NaN"),
        ({"metric": "precomputed", "store_centers": "both"}, np.eye(9), "store_centers"),
    ],
)
def test_bad_input(options, X, message):
    with pytest.raises(ValueError, match=message):
        HDBSCAN(**options).fit(X)
