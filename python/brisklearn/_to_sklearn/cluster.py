"""Clusterers. With the float64 centres of our k-means, theirs predicts only for float64 rows."""

from copy import copy
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import cluster as theirs
from sklearn.cluster._hdbscan._tree import HIERARCHY_dtype
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, MiniBatchKMeans


def _copy_results(model: Any, twin: Any, names: str) -> Any:
    """Those of the attributes that the model's settings gave it."""
    for name in names.split():
        if hasattr(model, name):
            setattr(twin, name, copy(getattr(model, name)))
    return twin


def _with_centres(model: KMeans | MiniBatchKMeans, kind: type) -> Any:
    twin: Any = _copy_results(model, counterpart(model, kind), "labels_ inertia_ n_iter_")
    twin.cluster_centers_ = model._centres().copy()
    twin._n_features_out = len(twin.cluster_centers_)
    twin._n_threads = _openmp_effective_n_threads()
    return twin


def _kmeans(model: KMeans) -> Any:
    if model._is_spherical:
        refuse(model, "its KMeans has no metric='cosine'. Fit a Euclidean one on unit rows")
    twin = _with_centres(model, theirs.KMeans)
    twin.labels_ = np.array(model.labels_, np.int32)
    return twin


def _mini_batch(model: MiniBatchKMeans) -> Any:
    """With what its ``partial_fit`` needs to go on."""
    twin = _copy_results(model, _with_centres(model, theirs.MiniBatchKMeans), "n_steps_ _counts")
    twin._batch_size, twin._n_since_last_reassign = model.batch_size, model._rows_since_review
    return twin


def _agglomerative(model: AgglomerativeClustering) -> Any:
    names = "labels_ children_ distances_ n_clusters_ n_leaves_ n_connected_components_"
    return _copy_results(model, counterpart(model, theirs.AgglomerativeClustering), names)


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
    names = "labels_ probabilities_ centroids_ medoids_"
    twin = _copy_results(model, counterpart(model, theirs.HDBSCAN), names)
    twin._single_linkage_tree_, twin._min_samples = _with_all_rows(model), model._min_samples
    return twin


CONVERTERS = {
    DBSCAN: _dbscan,
    HDBSCAN: _hdbscan,
    AgglomerativeClustering: _agglomerative,
    KMeans: _kmeans,
    MiniBatchKMeans: _mini_batch,
}
