"""Predicting with naive Bayes, from the model's arrays as they are at each call."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import validate_data

from brisklearn._accelerate.bayes.reading import checks_for, native_rows
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._numeric.bayes import Answer, Scorer
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows

# Laying out a table of more weights than this takes so many dense rows to repay.
_MOST_FREE_WEIGHTS, _FEWEST_ROWS = 5000, 200
_NOT_FINITE = "some log probabilities are not finite"


def predict(self: Any, X: Any) -> Array:
    best = _answer(self, X, "best")
    labels: Array = self.classes_[best]
    return labels


def predict_proba(self: Any, X: Any) -> Array:
    return _answer(self, X, "proba")


def predict_log_proba(self: Any, X: Any) -> Array:
    return _answer(self, X, "log_proba")


def predict_joint_log_proba(self: Any, X: Any) -> Array:
    return _answer(self, X, "joint")


def _answer(model: Any, X: Any, kind: Answer) -> Array:
    is_gaussian = hasattr(model, "var_smoothing")
    table = getattr(model, "theta_" if is_gaussian else "feature_log_prob_", None)
    is_plain = type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind == "f"
    require(is_plain and hasattr(model, "n_features_in_"), "the model was not made by fit")
    assert table is not None
    require(table.shape == (len(model.classes_), model.n_features_in_), "the model was changed")
    if not (is_gaussian or issparse(X) or hasattr(model, "binarize")):
        _require_gain_on_one_product(X, table, kind)
    checks = checks_for(X, accepts_sparse=not is_gaussian)
    rows = native_rows(validate_data(model, X, reset=False, **checks))
    rows, scorer = (rows, _normal(model)) if is_gaussian else _linear(model, rows)
    answer, first_bad = scorer.answer(rows, kind, thread_count(None))
    require(first_bad == len(answer), _NOT_FINITE)
    is_single = kind != "best" and rows.dtype == table.dtype == np.float32
    return answer.astype(np.float32) if is_single else answer


def _require_gain_on_one_product(X: Any, table: Array, kind: Answer) -> None:
    is_array = type(X) is np.ndarray and X.ndim == 2
    is_many = is_array and len(X) >= _FEWEST_ROWS
    require_gain(is_many or (table.size <= _MOST_FREE_WEIGHTS and kind in ("proba", "log_proba")))
    require_gain(is_array and X.flags.c_contiguous, "no faster unless X is an array of rows")


def _normal(model: Any) -> Scorer:
    means, variances = model.theta_, np.asarray(model.var_, np.float64)
    require(variances.shape == means.shape, "the model was changed")
    require(0 < variances.min() <= variances.max() < np.inf, _NOT_FINITE)
    priors = np.asarray(model.class_prior_, np.float64)
    require(priors.shape == (len(means),) and priors.min() >= 0, "the model was changed")
    return Scorer.normal(means, variances, priors)


def _linear(model: Any, rows: Rows) -> tuple[Rows, Scorer]:
    weights, biases = model.feature_log_prob_, np.zeros(len(model.classes_))
    if len(biases) == 1 or not hasattr(model, "norm"):
        biases += model.class_log_prior_
    if hasattr(model, "binarize"):
        with np.errstate(divide="ignore", invalid="ignore"):
            absent = np.log(1 - np.exp(weights))
            weights, biases = weights - absent, biases + absent.sum(axis=1)
    if issparse(rows) and 0 < 4 * rows.nnz < rows.shape[1]:
        # A short document needs the weights of only its own words.
        weights = weights[:, rows.indices]
        rows = csr_array((rows.data, np.arange(rows.nnz), rows.indptr), (rows.shape[0], rows.nnz))
    require(np.isfinite(weights).all(), _NOT_FINITE)
    return rows, Scorer.linear(weights, biases, getattr(model, "binarize", None))
