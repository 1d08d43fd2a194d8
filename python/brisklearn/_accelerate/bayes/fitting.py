"""Fitting naive Bayes: our passes over the rows, and scikit-learn's smoothing."""

from typing import Any

import numpy as np
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.multiclass import _check_partial_fit_first_call
from sklearn.utils.validation import _check_sample_weight, validate_data

from brisklearn import _core
from brisklearn._accelerate.bayes.reading import checks_for, native_rows
from brisklearn._accelerate.fallback import require
from brisklearn._input.known_classes import codes_among
from brisklearn._numeric.bayes import class_totals, merged_moments, threshold_for
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# scikit-learn leaves out the rows of a class whose weight in a batch is within this of 0.
_NEGLIGIBLE_WEIGHT = 1e-8


def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    X, y = validate_data(self, X, y, **checks_for(X))
    self.classes_ = LabelBinarizer().fit(y).classes_
    return _count(self, X, y, sample_weight, is_first=True)


def partial_fit(self: Any, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Any:
    X, y = validate_data(self, X, y, reset=not hasattr(self, "classes_"), **checks_for(X))
    is_first = _check_partial_fit_first_call(self, classes)
    require(not is_first or len(classes) == len(self.classes_), "a class is listed twice")
    return _count(self, X, y, sample_weight, is_first)


def _count(model: Any, X: Any, y: Array, sample_weight: Any, is_first: bool) -> Any:
    rows, codes, n_classes = native_rows(X), _codes(model, y), len(model.classes_)
    weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
    threshold = threshold_for(rows, getattr(model, "binarize", None))
    counts, has_negative = _core.class_counts(
        rows, codes, weights, n_classes, threshold, thread_count(None)
    )
    require(not has_negative, "X has negative values")
    totals = class_totals(codes, weights, n_classes)
    if not is_first:
        counts += model.feature_count_
        totals += model.class_count_
    model.class_count_, model.feature_count_ = totals, counts
    if hasattr(model, "norm"):
        model.feature_all_ = counts.sum(axis=0)
    model._update_feature_log_prob(model._check_alpha())
    model._update_class_log_prior(class_prior=model.class_prior)
    return model


def _codes(model: Any, y: Array) -> Array:
    require(y.dtype.kind in "biufUO", "the labels are of an unusual type")
    require(y.dtype.kind != "O" or isinstance(y[0], str), "the labels are of an unusual type")
    return codes_among(model.classes_, y, "y")


def _partial_fit(
    self: Any, X: Any, y: Any, classes: Any = None, _refit: bool = False, sample_weight: Any = None
) -> Any:
    if _refit:
        self.classes_ = None
    is_first = _check_partial_fit_first_call(self, classes)
    X, y = validate_data(self, X, y, reset=is_first, **checks_for(X, accepts_sparse=False))
    rows, codes, n_classes = native_rows(X), _codes(self, y), len(self.classes_)
    dtype, threads = rows.dtype if is_first else self.theta_.dtype, thread_count(None)
    require(dtype == rows.dtype, "the batches differ in type")
    weights = None if sample_weight is None else _check_sample_weight(sample_weight, X, dtype=dtype)
    totals = class_totals(codes, weights, n_classes)
    is_plain = weights is None or (weights.min() >= 0 and totals[codes].min() > _NEGLIGIBLE_WEIGHT)
    require(is_plain, "negative weights, or a class without weight")
    means, variances, *_ = _core.class_statistics(rows, codes, weights, n_classes, threads)
    largest = _core.column_moments(rows, None, threads)[1].max()
    require(largest * len(rows) < float(np.finfo(dtype).max), "the variances overflow")
    self.epsilon_ = self.var_smoothing * dtype.type(largest)
    if not is_first:
        # As in scikit-learn, this batch's smoothing is taken off, though another was added.
        before = self.theta_, self.var_ - self.epsilon_, self.class_count_.astype(np.float64)
        means, variances = merged_moments(*before, means, variances, totals)
        is_absent = (totals == 0)[:, np.newaxis]
        means = np.where(is_absent, before[0], means)
        variances, totals = np.where(is_absent, before[1], variances), totals + before[2]
    self.theta_, self.class_count_ = means.astype(dtype), totals.astype(dtype)
    self.var_ = (variances + self.epsilon_).astype(dtype)
    if self.priors is None:
        self.class_prior_ = self.class_count_ / self.class_count_.sum()
    elif is_first:
        self.class_prior_ = priors = np.asarray(self.priors, dtype)
        is_valid = priors.shape == (n_classes,) and priors.min() >= 0
        require(is_valid and np.isclose(priors.sum(), 1), "the priors are not probabilities")
    return self
