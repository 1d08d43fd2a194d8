"""The converters of ``brisklearn.gaussian_process``."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import gaussian_process

from brisklearn._to_sklearn.conversion import counterpart, plain_value
from brisklearn.gaussian_process import GaussianProcessRegressor, kernels


def _kernel(kernel: Any) -> Any:
    # Bounds that are "auto" give way to scikit-learn's default.
    given = kernel.get_params(deep=False).items()
    values = {k: plain_value(v) for k, v in given if not (isinstance(v, str) and v == "auto")}
    return getattr(gaussian_process.kernels, type(kernel).__name__)(**values)


def _regressor(model: GaussianProcessRegressor) -> Any:
    twin = counterpart(
        model,
        gaussian_process.GaussianProcessRegressor,
        kernel=_kernel(model.kernel or model.kernel_),
        alpha=deepcopy(model._noise),
    )
    twin.kernel_ = _kernel(model.kernel_)
    for name in ("X_train_", "y_train_", "alpha_", "L_"):
        setattr(twin, name, np.array(getattr(model, name)))
    twin.log_marginal_likelihood_value_ = model.log_marginal_likelihood_value_
    twin._y_train_mean, twin._y_train_std = model._y_mean.copy(), model._y_scale.copy()
    return twin


CONVERTERS = {GaussianProcessRegressor: _regressor}
TEMPLATES = {getattr(kernels, name): _kernel for name in kernels.__all__}
