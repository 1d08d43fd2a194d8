"""Later calls of ``partial_fit``, where scikit-learn's checks cost more than a small batch does."""

from typing import Any

import numpy as np
from scipy import sparse

from brisklearn._accelerate.sgd import engine

# Beyond this, scikit-learn's checks are as fast as ours.
_MOST_VALUES = 200_000


def took_plain_batch(model: Any, *args: Any, **kwargs: Any) -> bool:
    """Learn from a batch of which those checks would have nothing to say; leave any other alone."""
    is_classifier = hasattr(model, "class_weight")
    names = ("X", "y", "classes") if is_classifier else ("X", "y")
    given = dict(zip(names, args, strict=False)) | kwargs
    if len(given) != len(args) + len(kwargs) or not given.keys() <= set(names):
        return False
    X, y = given.get("X"), given.get("y")
    if X is None or y is None or not (_is_ready(model) and _suits(model, X, y)):
        return False
    ones, alpha, rate = np.ones(len(y), X.dtype), model.alpha, model.learning_rate
    if not is_classifier:
        if y.dtype.kind not in "fiu" or not np.isfinite(y).all():
            return False
        engine.fit_regressor(model, X, y.astype(X.dtype), alpha, model.loss, rate, ones, 1)
        return True
    if not _has_known_classes(model, y, given.get("classes")):
        return False
    model._expanded_class_weight = np.ones(len(model.classes_))
    model._loss_function_ = model._get_loss_function(model.loss)
    if len(model.classes_) == 2:
        engine.fit_binary(model, X, y, alpha, ones, rate, 1)
    else:
        engine.fit_multiclass(model, X, y, alpha, rate, ones, 1)
    return True


def _is_ready(model: Any) -> bool:
    state = vars(model)
    has_mean = not model.average or state.get("_average_coef") is not None
    is_fitted = type(state.get("coef_")) is np.ndarray and "t_" in state
    return is_fitted and has_mean and "feature_names_in_" not in state


def _suits(model: Any, X: Any, y: Any) -> bool:
    is_sparse = type(X) in (sparse.csr_matrix, sparse.csr_array)
    if type(y) is not np.ndarray or not (is_sparse or type(X) is np.ndarray):
        return False
    if is_sparse and not X.indices.dtype == X.indptr.dtype == np.int32:
        return False
    values, width = X.data if is_sparse else X, model.coef_.shape[-1]
    return bool(
        X.shape == (y.size, width)
        and y.ndim == 1
        and width == getattr(model, "n_features_in_", None)
        and X.dtype == model.coef_.dtype
        and X.dtype.kind == "f"
        and 0 < values.size <= _MOST_VALUES
        and np.isfinite(values).all()
    )


def _has_known_classes(model: Any, y: Any, listed: Any) -> bool:
    classes = getattr(model, "classes_", None)
    if model.class_weight is not None or type(classes) is not np.ndarray or len(classes) < 2:
        return False
    if listed is not None and not (type(listed) is np.ndarray or type(listed) is list):
        return False
    is_same = listed is None or np.array_equal(listed, classes)
    return is_same and y.dtype.kind in "biufU" and set(y.tolist()) <= set(classes.tolist())
