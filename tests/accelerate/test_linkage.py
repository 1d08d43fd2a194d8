"""AgglomerativeClustering and MiniBatchKMeans give scikit-learn's results, ties included."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import clone
from sklearn.cluster import AgglomerativeClustering, MiniBatchKMeans
from sklearn.datasets import load_iris
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

from accelerate.comparing import falling_back, natively
from linkage_oracle import blobs

LINKAGES = ["ward", "complete", "average", "single"]
TIED = {
    "iris": lambda: load_iris().data,
    "whole": lambda: blobs(200, 3).astype(int),
    "tenths": lambda: (blobs(200, 11) / 5).round(1),
    "copies": lambda: blobs(200, 3)[np.arange(200) % 150].astype(np.float32),
}


def assert_same_state(model, expected):
    assert vars(model).keys() == vars(expected).keys()
    for name, value in vars(expected).items():
        found = getattr(model, name)
        if name in ("distances_", "inertia_", "_ewa_inertia", "_ewa_inertia_min"):
            np.testing.assert_allclose(found, value, rtol=1e-5, atol=1e-14)
        elif isinstance(value, np.ndarray):
            np.testing.assert_array_equal(found, value, name, strict=True)
        elif name.endswith("_"):
            assert found == value, name


def assert_same_fit(model, X, **arguments):
    expected = clone(model).fit(X, **arguments)
    with natively(f"{type(model).__name__}.fit"):
        model.fit(X, **arguments)
    assert_same_state(model, expected)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 9},
        {"n_clusters": None, "distance_threshold": 1.0},
        {"connectivity": 6, "compute_distances": True},
        {"connectivity": 6, "n_clusters": 9, "compute_full_tree": False},
    ],
    ids=str,
)
def test_trees(linkage, options):
    X = np.random.default_rng(0).normal(size=(200, 4))
    if "connectivity" in options:
        options = options | {"connectivity": kneighbors_graph(X, options["connectivity"]).tolil()}
    assert_same_fit(AgglomerativeClustering(linkage=linkage, **options), X)


@pytest.mark.parametrize("linkage", LINKAGES[:3])
@pytest.mark.parametrize("table", TIED)
def test_ties(table, linkage):
    assert_same_fit(AgglomerativeClustering(6, linkage=linkage), TIED[table]())


@pytest.mark.parametrize("metric", ["l1", "cosine", "hamming", "chebyshev", "precomputed"])
def test_metrics_with_ties(metric):
    X = pairwise_distances(TIED["whole"]()) if metric == "precomputed" else TIED["tenths"]()
    assert_same_fit(AgglomerativeClustering(6, linkage="average", metric=metric), X)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"linkage": "single"}, "tied"),
        ({"connectivity": np.eye(150, k=1)}, "tied"),
        ({"linkage": "average", "metric": "correlation"}, "metric"),
    ],
    ids=["single", "connectivity", "metric"],
)
def test_trees_that_fall_back(options, reason):
    model, X = AgglomerativeClustering(4, **options), load_iris().data
    with falling_back("AgglomerativeClustering.fit", reason):
        model.fit(X)
    assert_same_state(model, clone(model).fit(X))


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_matrix])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"init": "random", "reassignment_ratio": 0.5}, {"tol": 1e-3, "n_init": 2}],
    ids=str,
)
def test_mini_batches(options, is_weighted, form):
    weights = np.random.default_rng(0).integers(4, size=900) if is_weighted else None
    model = MiniBatchKMeans(7, batch_size=100, max_iter=3, random_state=0, **options)
    assert_same_fit(model, form(blobs(900, 5)), sample_weight=weights)


def test_a_stream_of_batches():
    X = blobs(600, 5)
    model, expected = (MiniBatchKMeans(7, random_state=0) for _ in range(2))
    names = [f"MiniBatchKMeans.{name}" for name in ("partial_fit", "predict", "score", "transform")]
    with natively(*names):
        for batch in np.split(X, 4):
            model.partial_fit(batch)
        found = model.predict(X), model.score(X), model.transform(X)
    for batch in np.split(X, 4):
        expected.partial_fit(batch)
    assert_same_state(model, expected)
    np.testing.assert_array_equal(found[0], expected.predict(X))
    assert found[1] == pytest.approx(expected.score(X))
    np.testing.assert_allclose(found[2], expected.transform(X))


def test_falling_back_takes_no_draws():
    X = blobs(300, 2) * 1e120
    model, expected = (MiniBatchKMeans(random_state=np.random.RandomState(0)) for _ in range(2))
    with falling_back("MiniBatchKMeans.fit", "huge"):
        model.fit(X)
    assert_same_state(model, expected.fit(X))
