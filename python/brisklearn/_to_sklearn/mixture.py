"""The Gaussian mixture."""

from typing import Any

import numpy as np
from sklearn import mixture as theirs

from brisklearn._to_sklearn.conversion import counterpart
from brisklearn.mixture import GaussianMixture

_ARRAYS = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")


def _mixture(model: GaussianMixture) -> Any:
    # Only a later fit reads it, and theirs takes nothing but a number.
    reg_covar = theirs.GaussianMixture().reg_covar if model.reg_covar == "auto" else model.reg_covar
    twin = counterpart(
        model,
        theirs.GaussianMixture,
        covariance_type=model._kind,
        reg_covar=reg_covar,
        verbose=int(model.verbose or 0),
    )
    for name in _ARRAYS:
        setattr(twin, name, np.array(getattr(model, name)))
    twin.converged_, twin.n_iter_ = model.converged_, model.n_iter_
    twin.lower_bound_, twin.lower_bounds_ = model.lower_bound_, list(model.lower_bounds_)
    return twin


CONVERTERS = {GaussianMixture: _mixture}
