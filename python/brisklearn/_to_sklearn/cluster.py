"""k-means. Its centres are float64, and scikit-learn then predicts only for float64 rows."""

from typing import Any

import numpy as np
from sklearn import cluster as theirs
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.cluster import KMeans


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


CONVERTERS = {KMeans: _kmeans}
