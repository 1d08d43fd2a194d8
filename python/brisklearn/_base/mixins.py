"""The kinds of estimator."""

import functools
from collections.abc import Callable
from typing import Any, Self

from brisklearn._base.fitting import wrap_own_methods
from brisklearn._input.frames import to_frame
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._runtime import interop
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import check_choice


class ClassifierMixin:
    """Marks a classifier, and scores it by accuracy. List it before ``BaseEstimator``."""

    _traits = with_traits(kind="classifier", requires_y=True)

    def score(self: Any, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows whose label is predicted correctly."""
        from brisklearn.metrics import accuracy_score

        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))


class RegressorMixin:
    """Marks a regressor, and scores it by R². List it before ``BaseEstimator``."""

    _traits = with_traits(kind="regressor", requires_y=True)

    def score(self: Any, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R²: the share of the variance of ``y`` that the predictions explain."""
        from brisklearn.metrics import r2_score

        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))


class ClusterMixin:
    """Marks a clusterer. List it before ``BaseEstimator``."""

    _traits = with_traits(kind="clusterer")

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return the cluster of each row."""
        labels: Array = self.fit(X, y, **fit_params).labels_
        return labels


class OutlierMixin:
    """Marks an outlier detector. List it before ``BaseEstimator``."""

    _traits = with_traits(kind="outlier_detector")

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return -1 for each outlier and 1 for each other row."""
        labels: Array = self.fit(X, **fit_params).predict(X)
        return labels


class TransformerMixin:
    """Adds ``fit_transform`` and ``set_output``. List it before ``BaseEstimator``."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        wrap_own_methods(cls, _framing, "transform", "fit_transform")

    _traits = with_traits(transformer=True)

    def fit_transform(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Output:
        """Fit, and transform the same rows."""
        fitted = self.fit(X, **fit_params) if y is None else self.fit(X, y, **fit_params)
        return fitted.transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make ``transform`` return a "pandas" or "polars" DataFrame, or by "default" an array."""
        if transform is not None:
            choices = ("default", "pandas", "polars")
            self._output_container = check_choice("transform", transform, choices)
        return self


def _framing(transform: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a transforming method so that it obeys ``set_output``."""

    @functools.wraps(transform)
    def framed(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = transform(self, *args, **kwargs)
        container = vars(self).get("_output_container") or interop.global_transform_output()
        if container == "default" or not hasattr(self, "get_feature_names_out"):
            return result
        source = args[0] if args else kwargs.get("X")
        return to_frame(result, self.get_feature_names_out(), container, source)

    return framed


def is_classifier(estimator: Estimator) -> bool:
    """Whether an estimator, ours or scikit-learn's, is a classifier."""
    return interop.traits_of(estimator).kind == "classifier"


def is_regressor(estimator: Estimator) -> bool:
    """Whether an estimator, ours or scikit-learn's, is a regressor."""
    return interop.traits_of(estimator).kind == "regressor"
