"""PCA and the truncated SVD."""

from typing import Any

import numpy as np
from sklearn import decomposition as theirs

from brisklearn._numeric.rounding import EPSILON
from brisklearn._to_sklearn.conversion import counterpart, refuse
from brisklearn.decomposition import PCA, TruncatedSVD

_ARRAYS = "components_ explained_variance_ explained_variance_ratio_ singular_values_"


def _pca(model: PCA) -> Any:
    """With ``whiten``, the twin's densities are scikit-learn's, which square the variances."""
    # Their other solvers refuse some shapes and shares, and copy=False would overwrite X.
    twin = counterpart(
        model, theirs.PCA, svd_solver="full" if model.svd_solver == "full" else "auto", copy=True
    )
    for name in ("mean_", *_ARRAYS.split()):
        setattr(twin, name, np.array(getattr(model, name)))
    twin.n_components_, twin.n_samples_ = model.n_components_, model.n_samples_
    twin.noise_variance_, twin._fit_svd_solver = model.noise_variance_, "full"
    if model.whiten:
        variances = twin.explained_variance_
        if ((variances > 0) & (variances < EPSILON**2)).any():
            refuse(model, f"it whitens deviations below {EPSILON:.0e}; scale the columns first")
        # We give 0 along these, where they would divide by next to nothing.
        twin.components_[variances == 0] = 0
    return twin


def _truncated_svd(model: TruncatedSVD) -> Any:
    twin = counterpart(model, theirs.TruncatedSVD)
    for name in _ARRAYS.split():
        setattr(twin, name, np.array(getattr(model, name)))
    return twin


CONVERTERS = {PCA: _pca, TruncatedSVD: _truncated_svd}
