"""Fitting SGDClassifier, SGDRegressor and Perceptron."""

from functools import partial
from typing import Any

import numpy as np

from brisklearn._accelerate.borrowing import Function, original
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.sgd import engine
from brisklearn._accelerate.sgd.batches import took_plain_batch

_ENGINES: dict[str, Function] = {
    "_fit_binary": engine.fit_binary,
    "_fit_multiclass": engine.fit_multiclass,
    "_fit_regressor": engine.fit_regressor,
}
_MISMATCH = "parameters that do not go together"


def fit(
    self: Any,
    X: Any,
    y: Any,
    coef_init: Any = None,
    intercept_init: Any = None,
    sample_weight: Any = None,
) -> Any:
    if self.early_stopping and not hasattr(self, "class_weight"):
        n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        require(n_rows * self.validation_fraction > 1, "R² needs two rows to validate on")
    return _with_our_engines(self, type(self).fit, X, y, coef_init, intercept_init, sample_weight)


def partial_fit(self: Any, *args: Any, **kwargs: Any) -> Any:
    # After the first call, scikit-learn takes parameters that do not go together.
    require(not self.early_stopping, "early_stopping with partial_fit")
    is_passive = self.learning_rate in ("pa1", "pa2")
    require(not is_passive or self.loss in ("hinge", "epsilon_insensitive"), _MISMATCH)
    require(self.l1_ratio is not None or self.penalty != "elasticnet", _MISMATCH)
    require(self.alpha > 0 or self.learning_rate != "optimal", _MISMATCH)
    if not self.verbose and took_plain_batch(self, *args, **kwargs):
        return self
    return _with_our_engines(self, type(self).partial_fit, *args, **kwargs)


def _with_our_engines(model: Any, method: Function, *args: Any, **kwargs: Any) -> Any:
    """The engines lie three methods deep, so for this call the model's own attributes hide them."""
    require(not model.verbose, "verbose")
    coef = getattr(model, "coef_", None)
    require(coef is None or type(coef) is np.ndarray, "coef_ is not a dense array")
    state = vars(model)
    state.update({name: partial(function, model) for name, function in _ENGINES.items()})
    try:
        return original(method)(model, *args, **kwargs)
    finally:
        for name in _ENGINES:
            state.pop(name, None)
