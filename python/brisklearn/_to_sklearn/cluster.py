"""Clusterers. With the float64 centres of our k-means, theirs predicts only for float64 rows."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import cluster as theirs
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.cluster import DBSCAN, HDBSCAN, KMeans


def _kmeans(model: KMeans) -> Any:
    if model._is_spherical:
        refuse(model, "its KMeans has no metric='cosine'. Fit a Euclidean one on unit rows")
    twin = counterpart(model, theirs.KMeans)
    twin.cluster_centers_, twin.labels_ = model._centres().copy(), np.array(model.labels_, np.int32)
    twin.inertia_, twin.n_iter_ = model.inertia_, model.n_iter_
    twin._n_features_out, twin._n_threads = (
        len(twin.cluster_centers_),
        _openmp_effective_n_threads(),
    )
    return twin


def _dbscan(model: DBSCAN) -> Any:
    twin, cores = counterpart(model, theirs.DBSCAN), model.components_
    twin.labels_, twin.core_sample_indices_ = (
        model.labels_.copy(),
        model.core_sample_indices_.copy(),
    )
    twin.components_ = csr_matrix(cores, copy=True) if issparse(cores) else cores.copy()
    return twin


def _with_all_rows(model: HDBSCAN) -> Any:
    """The linkage as their records, in which rows that are not finite join last, at infinity."""
    finite, others = np.flatnonzero(model._is_finite), np.flatnonzero(~model._is_finite)
    n_rows, table = len(model.labels_), model._linkage
    nodes = np.append(finite, np.arange(n_rows, 2 * n_rows - 1))
    left, right = nodes[table[:, :2].astype(np.intp)].T
    merges = np.empty(n_rows - 1, HIERARCHY_dtype)
    merges["left_node"] = np.append(left, others)
    merges["right_node"] = np.append(right, nodes[2 * len(finite) - 2 : -1])
    merges["value"] = np.append(table[:, 2], np.full(len(others), np.inf))
    merges["cluster_size"] = np.append(table[:, 3], np.arange(len(finite), n_rows) + 1)
    return merges


def _hdbscan(model: HDBSCAN) -> Any:
    """scikit-learn's has no ``predict``."""
    twin = counterpart(model, theirs.HDBSCAN)
    for name in ("labels_", "probabilities_", "centroids_", "medoids_"):
        if hasattr(model, name):
            setattr(twin, name, getattr(model, name).copy())
    twin._single_linkage_tree_, twin._min_samples = _with_all_rows(model), model._min_samples
    return twin


CONVERTERS = {DBSCAN: _dbscan, HDBSCAN: _hdbscan, KMeans: _kmeans}
