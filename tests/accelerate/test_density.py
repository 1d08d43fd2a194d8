"""DBSCAN and HDBSCAN give scikit-learn's labels, numbers and ties included."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import clone
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.datasets import load_iris

from accelerate.comparing import falling_back, natively
from density_oracle import blobs

TABLES = {
    "blobs": lambda: blobs(400, 3),
    "float32": lambda: blobs(400, 3).astype(np.float32),
    "whole": lambda: (blobs(400, 3) * 1.5).astype(int),
    "tenths": lambda: (blobs(400, 9) / 3).round(1),
    "copies": lambda: blobs(120, 3)[np.random.default_rng(0).integers(120, size=400)],
    "iris": lambda: load_iris().data,
    "places": lambda: blobs(150, 2)[np.random.default_rng(0).integers(150, size=400)] / 20,
    "rounded places": lambda: np.radians((blobs(400, 2) + 40).round(1)),
    "by columns": lambda: np.asfortranarray(blobs(200, 3).round()),
    "sparse": lambda: csr_matrix(blobs(300, 6)),
}


def assert_same_fit(model, X, **arguments):
    expected = vars(clone(model).fit(X, **arguments))
    with natively(f"{type(model).__name__}.fit"):
        found = vars(model.fit(X, **arguments))
    assert found.keys() == expected.keys()
    assert expected["labels_"].max() > 0
    np.testing.assert_array_equal(found["labels_"], expected["labels_"], strict=True)
    return found, expected


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("blobs", {"eps": 0.8}),
        ("blobs", {"eps": 0.8, "metric": "minkowski", "p": 3}),
        ("blobs", {"eps": 0.003, "metric": "cosine"}),
        ("float32", {"eps": 1.1, "metric": "manhattan"}),
        ("whole", {"eps": 1}),
        ("copies", {"eps": 0.5}),
        ("places", {"eps": 0.02, "metric": "haversine"}),
        ("sparse", {"eps": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_dbscan(table, options, is_weighted):
    X = TABLES[table]()
    weights = np.random.default_rng(1).uniform(-0.2, 2, X.shape[0]) if is_weighted else None
    found, expected = assert_same_fit(DBSCAN(**options), X, sample_weight=weights)
    np.testing.assert_array_equal(found["core_sample_indices_"], expected["core_sample_indices_"])
    assert type(found["components_"]) is type(expected["components_"])
    assert found["components_"].dtype == expected["components_"].dtype
    assert (found["components_"] != expected["components_"]).sum() == 0


@pytest.mark.parametrize(
    ("table", "options"),
    [
        *((name, {}) for name in TABLES),
        ("blobs", {"metric": "cosine", "alpha": 2.0}),
        ("blobs", {"alpha": 0.7, "min_samples": 2}),
        ("blobs", {"alpha": 1.3, "cluster_selection_method": "leaf"}),
        ("tenths", {"metric": "manhattan", "store_centers": "both"}),
        ("whole", {"metric": "chebyshev"}),
        ("places", {"metric": "haversine"}),
        ("rounded places", {"metric": "haversine"}),
    ],
    ids=str,
)
def test_hdbscan(table, options):
    found, expected = assert_same_fit(HDBSCAN(copy=True, **options), TABLES[table]())
    np.testing.assert_allclose(found["probabilities_"], expected["probabilities_"], 1e-8)
    for field in ("left_node", "right_node", "cluster_size"):
        np.testing.assert_array_equal(
            *(fit["_single_linkage_tree_"][field] for fit in (found, expected))
        )


def test_hdbscan_with_rows_that_are_not_finite():
    X = blobs(200, 2)
    X[[3, 7], 0] = np.nan, np.inf
    assert_same_fit(HDBSCAN(copy=True), X)


@pytest.mark.parametrize(
    ("model", "X", "reason"),
    [
        (DBSCAN(0.1, min_samples=2, algorithm="kd_tree"), np.arange(9)[:, None] / 10, "rounding"),
        (DBSCAN(3**0.5, min_samples=2), np.arange(40).repeat(3).reshape(-1, 3), "rounding"),
        (DBSCAN(metric="cosine"), np.eye(9, 3), "rows of zeros"),
        (DBSCAN(metric="precomputed"), np.eye(9), "precomputed"),
        (HDBSCAN(metric="cosine", copy=True), np.eye(9), "tied distances"),
    ],
    ids=["tenths", "root", "zeros", "precomputed", "ties"],
)
def test_fallbacks(model, X, reason):
    expected = clone(model).fit_predict(X)
    with falling_back(f"{type(model).__name__}.fit", reason):
        np.testing.assert_array_equal(model.fit_predict(X), expected)
