"""What every estimator shares: parameters, cloning, stored state and the mixins of each kind."""

from __future__ import annotations

import copy
import functools
import inspect
import reprlib
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from brisklearn import _sklearn
from brisklearn._estimator import available_if, has_fitted_attributes
from brisklearn._input.frames import to_frame
from brisklearn._input.row_order import warn_of_other_order
from brisklearn._parameters import check_choice
from brisklearn._traits import Traits
from brisklearn._typing import Array, Data, Estimator
from brisklearn._versioned import Versioned

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "ClusterMixin",
    "RegressorMixin",
    "TransformerMixin",
    "clone",
    "is_classifier",
    "is_regressor",
]

_T = TypeVar("_T")
# Settings that are not parameters, yet belong to a clone.
_SETTINGS = ("_output_container", "_metadata_requests")


def _read_defaults(cls: type) -> dict[str, Any]:
    """The constructor's parameters, in alphabetical order, with their defaults."""
    parameters = inspect.signature(cls).parameters.values()
    return {
        parameter.name: parameter.default
        for parameter in sorted(parameters, key=lambda parameter: parameter.name)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


_defaults: Callable[[type], dict[str, Any]] = functools.cache(_read_defaults)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _brief(value: Any) -> str:
    if isinstance(value, (list, tuple)) and len(value) > 20:
        return reprlib.repr(value)
    is_array = not isinstance(value, type) and getattr(value, "ndim", 0) > 0
    if is_array and getattr(value, "size", 0) > 20:
        return f"<{type(value).__name__} of shape {value.shape}>"
    return repr(value)


class BaseEstimator(Versioned):
    """The base of all estimators.

    A subclass's constructor stores each argument, unchanged, under its own name. ``fit`` checks
    them and sets attributes whose names end in an underscore.
    """

    # The cache lives outside __dict__, so it is never copied, pickled or compared.
    __slots__ = ("__dict__", "__weakref__", "_native_cache")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name; with ``deep``, those of inner estimators as ``outer__inner``."""
        params = {name: getattr(self, name) for name in _defaults(type(self))}
        if deep:
            params.update(self._named_members())
            for name, value in list(params.items()):
                if _is_estimator(value):
                    params.update({f"{name}__{k}": v for k, v in value.get_params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of inner estimators by ``outer__inner``, and return self."""
        own = _defaults(type(self))
        nested: dict[str, dict[str, Any]] = {}
        # Whole parameters go first, since they may bring the members that other keys name.
        for key in sorted(params, key=lambda key: key not in own):
            name, _, inner = key.partition("__")
            if name not in own and name not in self._named_members():
                valid = ", ".join([*own, *self._named_members()])
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}; it has: {valid}."
                )
            if inner:
                nested.setdefault(name, {})[inner] = params[key]
            elif name in own:
                setattr(self, name, params[key])
            else:
                self._replace_member(name, params[key])
        for name, inner_params in nested.items():
            member = getattr(self, name) if name in own else self._named_members()[name]
            if not _is_estimator(member):
                raise ValueError(f"{name} is {member!r}, which has no parameters to set.")
            member.set_params(**inner_params)
        return self

    # The parameter, if any, that lists (name, estimator, ...) tuples, like a pipeline's steps.
    _members_parameter: str | None = None

    def _named_members(self) -> dict[str, Any]:
        if self._members_parameter is None:
            return {}
        try:
            return {name: member for name, member, *_ in getattr(self, self._members_parameter)}
        except (TypeError, ValueError):
            # A malformed list is fit's to report; get_params must work on anything.
            return {}

    def _replace_member(self, name: str, member: Any) -> None:
        parameter = cast(str, self._members_parameter)
        entries = [
            (name, member, *entry[2:]) if entry[0] == name else entry
            for entry in getattr(self, parameter)
        ]
        setattr(self, parameter, entries)

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        shown = {name: _brief(value) for name, value in self.get_params(deep=False).items()}
        changed = [f"{k}={text}" for k, text in shown.items() if text != repr(defaults.get(k))]
        return f"{type(self).__name__}({', '.join(changed)})"

    def _traits(self) -> Traits:
        return Traits()

    def _native(self, build: Callable[[], _T]) -> _T:
        """A native object made from the fitted state, kept until an attribute is assigned."""
        cache = getattr(self, "_native_cache", None)
        if cache is None:
            cache = build()
            object.__setattr__(self, "_native_cache", cache)
        return cast(_T, cache)

    if not TYPE_CHECKING:  # A visible __setattr__ would stop mypy from checking attributes.

        def __setattr__(self, name: str, value: Any) -> None:
            object.__setattr__(self, "_native_cache", None)
            object.__setattr__(self, name, value)

    def __sklearn_clone__(self) -> Self:
        fresh = _rebuilt(self)
        for name in _SETTINGS:
            if name in vars(self):
                setattr(fresh, name, copy.deepcopy(getattr(self, name)))
        return fresh

    def __sklearn_is_fitted__(self) -> bool:
        return has_fitted_attributes(self) or not self._traits().requires_fit

    def __sklearn_tags__(self) -> Any:
        return _sklearn.tags_from(self._traits())

    def get_metadata_routing(self) -> Any:
        """What this estimator asks of scikit-learn's metadata routing."""
        return _sklearn.metadata_request(self, getattr(self, "_metadata_requests", {}))

    @available_if(lambda self: _sklearn.metadata_names(self, "fit"))
    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments of ``fit`` scikit-learn's metadata routing should pass."""
        return self._request("fit", requests)

    @available_if(lambda self: _sklearn.metadata_names(self, "score"))
    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments of ``score`` scikit-learn's metadata routing should pass."""
        return self._request("score", requests)

    def _request(self, method: str, requests: dict[str, Any]) -> Self:
        unknown = sorted(set(requests) - set(_sklearn.metadata_names(self, method)))
        if unknown:
            raise TypeError(f"{type(self).__name__}.{method} does not take {', '.join(unknown)}.")
        known = getattr(self, "_metadata_requests", {})
        self._metadata_requests = {**known, method: {**known.get(method, {}), **requests}}
        return self


class _Mixin:
    def _traits(self) -> Traits:
        inherited = getattr(super(), "_traits", Traits)
        return inherited()


class ClassifierMixin(_Mixin):
    """Marks a classifier, and scores it by accuracy. List it before ``BaseEstimator``."""

    def _traits(self) -> Traits:
        return replace(super()._traits(), kind="classifier", requires_y=True)

    def score(self: Any, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows whose label is predicted correctly."""
        from brisklearn.metrics import accuracy_score

        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))


class RegressorMixin(_Mixin):
    """Marks a regressor, and scores it by R². List it before ``BaseEstimator``."""

    def _traits(self) -> Traits:
        return replace(super()._traits(), kind="regressor", requires_y=True)

    def score(self: Any, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R²: the share of the variance of ``y`` that the predictions explain."""
        from brisklearn.metrics import r2_score

        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))


class ClusterMixin(_Mixin):
    """Marks a clusterer. List it before ``BaseEstimator``."""

    def _traits(self) -> Traits:
        return replace(super()._traits(), kind="clusterer")

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return the cluster of each row."""
        labels: Array = self.fit(X, y, **fit_params).labels_
        return labels


class TransformerMixin(_Mixin):
    """Adds ``fit_transform`` and ``set_output``. List it before ``BaseEstimator``."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in ("transform", "fit_transform"):
            if inspect.isfunction(vars(cls).get(name)):
                setattr(cls, name, _framing(vars(cls)[name]))

    def _traits(self) -> Traits:
        return replace(super()._traits(), transformer=True)

    def fit_transform(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Data:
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
        container = vars(self).get("_output_container") or _sklearn.global_transform_output()
        if container == "default" or not hasattr(self, "get_feature_names_out"):
            return result
        source = args[0] if args else kwargs.get("X")
        return to_frame(result, self.get_feature_names_out(), container, source)

    return framed


def _rebuilt(estimator: _T) -> _T:
    params = cast(Any, estimator).get_params(deep=False)
    return type(estimator)(**{name: clone(value, safe=False) for name, value in params.items()})


def clone(estimator: _T, *, safe: bool = True) -> _T:
    """An unfitted estimator with the same parameters; or a list, tuple, set or dict of such.

    With ``safe=False``, anything that is not an estimator is copied instead of refused.
    """
    original: Any = estimator
    if type(original) is dict:
        return cast(_T, {key: clone(value, safe=safe) for key, value in original.items()})
    if type(original) in (list, tuple, set, frozenset):
        return cast(_T, type(original)(clone(item, safe=safe) for item in original))
    if hasattr(type(original), "__sklearn_clone__"):
        return cast(_T, original.__sklearn_clone__())
    if _is_estimator(original):
        return _rebuilt(estimator)
    if safe:
        raise TypeError(f"Cannot clone {estimator!r}: pass an estimator instance, with get_params.")
    return copy.deepcopy(estimator)


def is_classifier(estimator: Estimator) -> bool:
    """Whether an estimator, ours or scikit-learn's, is a classifier."""
    return _sklearn.traits_of(estimator).kind == "classifier"


def is_regressor(estimator: Estimator) -> bool:
    """Whether an estimator, ours or scikit-learn's, is a regressor."""
    return _sklearn.traits_of(estimator).kind == "regressor"
