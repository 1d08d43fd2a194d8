"""Fitting a regressor on transformed targets."""

from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np

from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_targets
from brisklearn._meta.routing import Arguments, arguments_for, fit_with
from brisklearn._meta.wrapper import Delegate, inner_has
from brisklearn._runtime.errors import ParameterError, warn
from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.interop import traits_of
from brisklearn._runtime.requests import GROUPS, Part
from brisklearn._runtime.traits import Traits, available_if
from brisklearn._runtime.types import Array, Data, Estimator, Output
from brisklearn._runtime.valid import Function
from brisklearn.base import RegressorMixin, clone
from brisklearn.compose._monotone import monotone_domain, monotone_range
from brisklearn.preprocessing import FunctionTransformer

_ROWS_CHECKED = 100


def _as_columns(values: Data, name: str) -> Array:
    numbers = as_floats(as_array(values, name), name)
    return numbers.reshape(len(numbers), -1)


class TransformedTargetRegressor(RegressorMixin, Delegate):
    """Fits a regressor on a transform of ``y``, such as its logarithm, and predicts in y's units.

    Parameters
    ----------
    regressor
        The model of the transformed targets. None is a ``LinearRegression``.
    transformer
        A transformer with ``inverse_transform``, such as a scaler, in place of ``func``.
    func, inverse_func
        The transform and its inverse, such as ``np.log`` and ``np.exp``. Both are given arrays of
        shape (n_samples, n_targets). A model file can hold NumPy's functions, but not your own.
    check_inverse
        Have ``fit`` warn if the inverse does not undo the transform on some of the rows.

    Attributes
    ----------
    regressor_ : estimator
        The fitted regressor.
    transformer_ : estimator
        The fitted transformer, or a ``FunctionTransformer`` of the two functions.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> model = TransformedTargetRegressor(func=np.log, inverse_func=np.exp)
    >>> model.fit([[0], [1], [2]], [1, 10, 100]).predict([[3]]).round()
    array([1000.])
    """

    regressor: Estimator | None = None
    _: KW_ONLY
    transformer: Estimator | None = None
    func: Function | None = None
    inverse_func: Function | None = None
    check_inverse: bool = True

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Fit the transformer on ``y``, and the regressor, which gets the other arguments."""
        transformer = self._new_transformer()
        given = check_targets(y, two_d=True)
        if len(given) == 0:
            raise ValueError("y is empty; it needs at least one sample.")
        targets, self._is_flat = given.reshape(len(given), -1), given.ndim == 1
        with np.errstate(divide="ignore", invalid="ignore"):
            # Copies, for a transformer that works in place.
            transformer.fit(targets.copy())
            transformed = _as_columns(transformer.transform(targets.copy()), "The transformed y")
        if len(lost := np.flatnonzero(~np.isfinite(transformed).all(axis=1))):
            raise ValueError(
                f"The transform turns y = {given[lost[0]]} (at row {lost[0]}) into NaN or "
                "infinity. Choose one that takes every target: np.log1p takes zeros, and "
                "np.arcsinh any number."
            )
        self.transformer_ = transformer
        if self.check_inverse:
            self._try_inverse(targets, transformed)
        self._seen_range = monotone_range(targets, transformed)
        is_flat = self._is_flat and transformed.shape[1] == 1
        groups = params.pop(GROUPS, None)
        self.regressor_ = fit_with(
            clone(self._template()),
            X,
            transformed[:, 0] if is_flat else transformed,
            params,
            groups,
        )
        return self

    def _new_transformer(self) -> Any:
        if self.transformer is not None:
            if self.func is not None or self.inverse_func is not None:
                raise ParameterError("Set either transformer, or func and inverse_func; not both.")
            if not hasattr(self.transformer, "inverse_transform"):
                name = type(self.transformer).__name__
                raise ParameterError(f"transformer needs an inverse_transform, which {name} lacks.")
            return clone(self.transformer)
        if (self.func is None) != (self.inverse_func is None):
            raise ParameterError("func and inverse_func go together; set both, or neither.")
        functions = FunctionTransformer(
            self.func, self.inverse_func, validate=True, check_inverse=False
        )
        return functions.set_output(transform="default")

    def _try_inverse(self, targets: Array, transformed: Array) -> None:
        rows = slice(None, None, 1 + len(targets) // _ROWS_CHECKED)
        before, after = targets[rows], self._inverse(transformed[rows].copy())
        margin = 1e-8 * np.abs(before).max()
        if before.shape != after.shape or not np.allclose(after, before, atol=margin):
            warn(
                UserWarning,
                "The inverse does not undo the transform of y. If meant, set check_inverse=False.",
            )

    def _inverse(self, transformed: Array) -> Array:
        return _as_columns(self.transformer_.inverse_transform(transformed), "The inverse of y")

    def _shaped_as_y(self, values: Array) -> Array:
        return values[:, 0] if self._is_flat and values.shape[1] == 1 else values

    def _ask(self, method: str, X: Data, params: Arguments) -> Output:
        check_fitted(self)
        arguments = arguments_for(self.regressor_, method, params)
        return getattr(self.regressor_, method)(self._handed_on(X), **arguments)

    def predict(self, X: Data, **params: Any) -> Array:
        """The regressor's predictions, transformed back."""
        said = self._ask("predict", X, params)
        if isinstance(said, tuple):
            raise ValueError(
                "A standard deviation cannot be transformed back. Use predict_interval instead."
            )
        return self._shaped_as_y(self._inverse(_as_columns(said, "The result of predict")))

    @available_if(inner_has("predict_interval"), "Wrap it in a model_selection.ConformalRegressor.")
    def predict_interval(self, X: Data, *, level: float = 0.95) -> tuple[Array, Array]:
        """The regressor's ``(lower, upper)``, transformed back; ``lower`` stays the smaller.

        An end that cannot be transformed back is clipped: to zero, for a square root.
        """
        check_fitted(self)
        if (seen := self._seen_range) is None:
            raise ValueError(
                "Intervals need a transform that keeps or reverses the order of each target. Put a "
                "ConformalRegressor around this model instead."
            )
        bounds = self.regressor_.predict_interval(self._handed_on(X), level=level)
        low, high = self._native(lambda: monotone_domain(self._inverse, seen))
        both = _as_columns(np.concatenate(bounds), "The result of predict_interval")
        with np.errstate(over="ignore", divide="ignore"):
            ends = self._shaped_as_y(self._inverse(both.clip(low, high)))
        one, other = ends[: len(ends) // 2], ends[len(ends) // 2 :]
        return np.minimum(one, other), np.maximum(one, other)

    def _template(self) -> Any:
        if self.regressor is not None:
            return self.regressor
        # Imported late, since most who import this package want only a ColumnTransformer.
        from brisklearn.linear_model import LinearRegression

        return LinearRegression()

    def _inner_or_template(self) -> Any:
        return self.regressor_ if "regressor_" in vars(self) else self._template()

    def _inner_attribute(self, name: str) -> Any:
        check_fitted(self)
        return getattr(self.regressor_, name)

    def _routed_parts(self, method: str) -> list[Part]:
        if method == "fit":
            return [Part("regressor", self._template(), method)]
        return [Part("regressor", self._inner_or_template(), method)] if method == "predict" else []

    def _traits(self) -> Traits:
        inner = traits_of(self._template())
        return replace(inner, kind="regressor", requires_y=True, requires_fit=True, poor_score=True)
