"""AgglomerativeClustering against its definition, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.sparse import csr_array, eye_array
from sklearn import cluster as theirs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import kneighbors_graph

from brisklearn import _core
from brisklearn._runtime import memory
from brisklearn.cluster import AgglomerativeClustering
from brisklearn.exceptions import DataWarning
from brisklearn.export import to_sklearn
from brisklearn.metrics import pairwise_distances
from linkage_oracle import (
    PairCosts,
    WardCosts,
    assert_always_cheapest,
    assert_cheapest_for_its_parts,
    blobs,
)

LINKAGES = ["ward", "single", "complete", "average"]
HARD = {
    "lattice": lambda X: X.round(),
    "copies": lambda X: X[np.arange(len(X)) % 13],
    "offset": lambda X: X + 1.7e9,
    "tied at an offset": lambda X: X.round() + 1e15,
    "two far groups": lambda X: X + 1.7e9 * (np.arange(len(X)) % 2)[:, None],
    "outlier first": lambda X: np.vstack([np.full(X.shape[1], 1e40), X[1:]]),
    "tiny": lambda X: X * 1e-200,
    "huge": lambda X: X * 1e200,
    "float32": lambda X: (X + 1e5).astype(np.float32),
}


def fitted(X, n_clusters=3, **options):
    return AgglomerativeClustering(n_clusters, compute_distances=True, **options).fit(X)


def assert_as_scikit_learn(X, n_clusters=7, **options):
    model = fitted(X, n_clusters, **options)
    expected = theirs.AgglomerativeClustering(n_clusters, compute_distances=True, **options).fit(X)
    for name in ("children_", "labels_", "n_clusters_", "n_leaves_", "n_connected_components_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name), name)
    np.testing.assert_allclose(model.distances_, expected.distances_, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("kind", HARD)
def test_every_merge_is_the_cheapest(kind, linkage):
    seed = list(HARD).index(kind)
    X = HARD[kind](blobs(44, 1 + seed % 3, seed))
    costs = WardCosts(X) if linkage == "ward" else PairCosts(pairwise_distances(X), linkage)
    assert_always_cheapest(fitted(X, linkage=linkage), costs)


@pytest.mark.parametrize("kind", ["lattice", "copies", "two far groups", "huge"])
def test_every_merge_is_the_cheapest_that_is_linked(kind):
    X = HARD[kind](blobs(44, 2))
    links = (np.random.default_rng(0).random((44, 44)) < 0.05) | np.eye(44, k=1, dtype=bool)
    assert_always_cheapest(fitted(X, connectivity=links), WardCosts(X), links)


@pytest.mark.parametrize("n_columns", [1, 3, 9, 70])
@pytest.mark.parametrize("kind", ["offset", "two far groups", "outlier first", "tiny", "huge"])
def test_wards_filters_lose_nothing(kind, n_columns):
    X = HARD[kind](blobs(300, n_columns, 1))
    # With all rows linked, every cost is measured directly.
    expected = fitted(X, connectivity=np.ones((300, 300)))
    np.testing.assert_allclose(fitted(X).distances_, expected.distances_, rtol=1e-12)


@pytest.mark.parametrize(
    "X",
    [
        blobs(1500, 2),
        blobs(1500, 17),
        np.cumsum(1.01 ** np.arange(700))[:, None],
        np.diag(np.append(0, 1 + np.random.default_rng(0).random(200) / 100))[:, 1:],
        blobs(90, 200),
    ],
    ids=["narrow", "wide", "one long chain", "one nearest for all", "more columns than rows"],
)
def test_ward_equals_scipy(X):
    model, table = fitted(X), hierarchy.ward(X)
    np.testing.assert_array_equal(model.children_, table[:, :2])
    np.testing.assert_allclose(model.distances_, table[:, 2], rtol=1e-10)


@pytest.mark.parametrize("kind", HARD)
def test_ward_from_all_pairs_equals_ward_from_means(kind):
    X = HARD[kind](blobs(60, 5))
    # Only a table with as many columns as rows has all its pairs measured.
    model = fitted(np.pad(X, ((0, 0), (0, len(X)))))
    assert_always_cheapest(model, WardCosts(X))


@pytest.mark.parametrize("kind", ["offset", "two far groups", "outlier first"])
def test_wards_lists_of_neighbours_lose_nothing(kind):
    X = HARD[kind](blobs(4000, 3))
    # Only a table of this many rows and columns gets lists.
    listed, searched = fitted(np.pad(X, ((0, 0), (0, 5)))), fitted(X)
    np.testing.assert_allclose(listed.distances_, searched.distances_, rtol=1e-12)


@pytest.mark.reference
@pytest.mark.parametrize("n_columns", [7, 40])
def test_with_lists_and_ties_each_merge_is_the_cheapest_for_its_parts(n_columns):
    X = (blobs(4000, n_columns)[np.arange(4400) % 4000] * 1.5).round()
    assert_cheapest_for_its_parts(fitted(X), X)


@pytest.mark.parametrize(
    "line", [np.arange(10_000.0) ** 2, np.geomspace(1e-80, 1, 10_000)], ids=["squares", "powers"]
)
def test_a_long_line_of_widening_gaps(line):
    model = fitted(line[:, None])
    assert model.children_[0].tolist() == [0, 1]
    assert np.count_nonzero(np.diff(model.labels_)) == 2
    np.testing.assert_allclose((model.distances_**2).sum() / 2, line.var() * len(line))


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_many_copies(linkage):
    groups = np.random.default_rng(0).integers(4, size=60_000)
    model = fitted(blobs(4, 5)[groups], 4, linkage=linkage)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert np.count_nonzero(model.distances_) == 3


@pytest.mark.parametrize("linkage", LINKAGES)
def test_many_copies_linked_to_one(linkage):
    X = np.append(np.zeros(30_000), 2)[:, None]
    star = csr_array((np.ones(len(X)), (np.zeros(len(X), int), np.arange(len(X)))), (len(X),) * 2)
    model = fitted(X, 2, linkage=linkage, connectivity=star)
    assert np.bincount(model.labels_).tolist() == [30_000, 1]
    assert model.distances_[-1] == pytest.approx(8**0.5 if linkage == "ward" else 2, rel=1e-4)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_linking_all_copies_and_rows_changes_no_height(linkage):
    X = HARD["copies"](blobs(44, 2))
    linked = fitted(X, linkage=linkage, connectivity=np.ones((44, 44)))
    np.testing.assert_allclose(linked.distances_, fitted(X, linkage=linkage).distances_, atol=1e-14)


def test_ties_fall_alike_on_any_threads():
    X = blobs(4500, 8).round()
    one, three = fitted(X, n_jobs=1), fitted(X, n_jobs=3)
    np.testing.assert_array_equal(one.children_, three.children_)
    np.testing.assert_array_equal(one.distances_, three.distances_)
    np.testing.assert_allclose((one.distances_**2).sum() / 2, X.var(axis=0).sum() * len(X))


@pytest.mark.parametrize("linkage", LINKAGES[1:])
@pytest.mark.parametrize("metric", ["euclidean", "l1", "cosine", "chebyshev", "precomputed"])
def test_metrics_as_scikit_learn(metric, linkage):
    X = blobs(150, 5)
    if metric == "precomputed":
        X = np.triu(pairwise_distances(X) - 2)
    assert_as_scikit_learn(X, metric=metric, linkage=linkage)


@pytest.mark.parametrize("linkage", LINKAGES[1:])
@pytest.mark.parametrize("metric", ["hamming", "haversine"])
def test_other_metrics(metric, linkage):
    X = blobs(30, 6).round() if metric == "hamming" else blobs(30, 2) / 10
    distances = pairwise_distances(X, None, metric) if X.shape[1] > 2 else haversine_distances(X)
    assert_always_cheapest(fitted(X, metric=metric, linkage=linkage), PairCosts(distances, linkage))


@pytest.mark.parametrize("n_clusters", [1, 2, 40, 149, 150])
def test_labels_are_numbered_as_scikit_learns(n_clusters):
    assert_as_scikit_learn(blobs(150, 3), n_clusters)


def test_a_merge_at_the_threshold_is_not_made():
    X = blobs(100, 3)
    height = fitted(X).distances_[-5]
    assert fitted(X, None, distance_threshold=height).n_clusters_ == 6
    assert fitted(X, None, distance_threshold=0).labels_.max() == 99
    assert_as_scikit_learn(X, None, distance_threshold=4.0)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("n_clusters", "is_full"), [(5, "auto"), (5, False), (110, "auto")])
def test_connectivity_as_scikit_learn(linkage, n_clusters, is_full):
    X = np.random.default_rng(0).normal(size=(150, 3))
    options = {"connectivity": kneighbors_graph(X, 5), "compute_full_tree": is_full}
    assert_as_scikit_learn(X, n_clusters, linkage=linkage, **options)


@pytest.mark.filterwarnings("ignore:the number of connected components")
@pytest.mark.parametrize(
    ("linkage", "metric"), [("ward", "l2"), ("average", "cosine"), ("complete", "precomputed")]
)
def test_parts_are_linked_at_their_nearest_rows(linkage, metric):
    X = blobs(60, 3)
    graph = kneighbors_graph(X, 1)
    X = pairwise_distances(X) if metric == "precomputed" else X
    with pytest.warns(DataWarning, match="connected components"):
        assert_as_scikit_learn(X, connectivity=lambda _: graph, linkage=linkage, metric=metric)


def test_distances_are_set_only_on_request():
    model = fitted(blobs(20, 2)).set_params(compute_distances=False).fit(blobs(30, 2))
    assert not hasattr(model, "distances_")
    twin = to_sklearn(model)
    assert type(twin) is theirs.AgglomerativeClustering
    assert vars(twin).keys() == vars(theirs.AgglomerativeClustering().fit(blobs(30, 2))).keys()
    np.testing.assert_array_equal(twin.children_, model.children_)


def test_all_pairs_are_refused_by_size(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 10**9)
    X = blobs(20_000, 2)
    with pytest.raises(MemoryError, match=r"20,000 rows would take 1\.6 GB.*'ward'"):
        fitted(X, linkage="average")
    with pytest.raises(MemoryError, match="20,000 connected"), pytest.warns(DataWarning):
        fitted(X, connectivity=eye_array(20_000))


@pytest.mark.parametrize(
    ("X", "options", "words"),
    [
        ([[1, 2]], {}, "1 sample"),
        (np.eye(2), {"n_clusters": 3}, "more than the rows"),
        (np.eye(3), {"n_clusters": None}, "Exactly one"),
        (np.eye(3), {"distance_threshold": 1}, "Exactly one"),
        (np.eye(3), {"metric": "cosine"}, "only metric='euclidean'"),
        (np.ones((3, 2)), {"metric": "precomputed", "linkage": "single"}, "square"),
        (np.diag([1, 0, 1]), {"metric": "cosine", "linkage": "average"}, "Row 1 .* all zeros"),
        (np.eye(3), {"connectivity": csr_array((2, 2))}, "connectivity must have shape"),
        *[([[-1e308], [1e308]], {"linkage": linkage}, "overflow") for linkage in LINKAGES],
    ],
)
def test_bad_input(X, options, words):
    with pytest.raises(ValueError, match=words):
        AgglomerativeClustering(**options).fit(X)


def test_the_core_refuses_what_is_not_a_tree():
    for children in ([[0, 1], [0, 3]], [[0, 3], [1, 2]], [[0, 1], [-1, 3]]):
        with pytest.raises(ValueError, match="not a tree"):
            _core.cut_tree(np.array(children), 2, False)
    with pytest.raises(ValueError, match="do not connect"):
        _core.single_linkage(np.array([[1, 2], [2, 1]]), np.ones(2), 3, True, 1)
