"""Tools for writing estimators."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from brisklearn._input.row_order import warn_of_other_order
from brisklearn._sklearn import compatible, traits_of
from brisklearn._typing import Array, Estimator
from brisklearn.exceptions import NotFittedError

_Method = TypeVar("_Method", bound=Callable[..., Any])
_PER_ROW = ("y", "sample_weight", "groups")


def atomic(fit: _Method) -> _Method:
    """Make a fitting method leave the earlier fit intact if it fails or is interrupted.

    The method must assign new objects to attributes, and never change the old ones in place.
    Since every fit passes through here, this also looks for rows given in different orders.
    """
    names = list(inspect.signature(fit).parameters)[1:]

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        if hasattr(X := args[0] if args else kwargs.get("X"), "iloc"):
            given = dict(zip(names, args, strict=False)) | kwargs
            warn_of_other_order(X, **{name: given.get(name) for name in _PER_ROW})
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(_Method, guarded)


def store_parameters(estimator: Estimator, arguments: dict[str, Any]) -> None:
    """The whole body of a constructor with many parameters, given its ``locals()``."""
    estimator.__dict__.update((name, value) for name, value in arguments.items() if name != "self")


def forget(estimator: Estimator, *names: str) -> None:
    """Drop attributes that an earlier fit set and this one does not."""
    for name in names:
        estimator.__dict__.pop(name, None)


def is_fitted(estimator: Estimator) -> bool:
    if hasattr(type(estimator), "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    return has_fitted_attributes(estimator) or not traits_of(estimator).requires_fit


def has_fitted_attributes(estimator: Estimator) -> bool:
    state = vars(estimator)
    return "n_features_in_" in state or any(
        name.endswith("_") and not name.startswith("__") for name in state
    )


def check_fitted(estimator: Estimator) -> None:
    if not is_fitted(estimator):
        raise compatible(NotFittedError)(
            f"This {type(estimator).__name__} is not fitted yet; call fit before using it."
        )


def has_parameter(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


def frozen(array: Array) -> Array:
    """Make an array read-only, as those behind a native cache must be."""
    array.flags.writeable = False
    return array


class _ConditionalMethod:
    def __init__(
        self, method: Callable[..., Any], condition: Callable[[Any], object], mend: str
    ) -> None:
        self._mend = mend
        self._method = method
        self._condition = condition

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is not None and not self._condition(instance):
            raise AttributeError(
                f"This {type(instance).__name__} has no {self._method.__name__} "
                f"with its present parameters. {self._mend}".rstrip()
            )
        return self._method.__get__(instance, owner)


def available_if(
    condition: Callable[[Any], object], mend: str = ""
) -> Callable[[_Method], _Method]:
    """Hide a method from ``hasattr`` unless ``condition(self)`` holds."""

    def decorate(method: _Method) -> _Method:
        return cast(_Method, _ConditionalMethod(method, condition, mend))

    return decorate


def publish(package: str) -> None:
    """Give a package's exported classes their public names, which pickles then carry."""
    module = sys.modules[package]
    for name in module.__all__:
        exported = getattr(module, name)
        if isinstance(exported, type) and exported.__module__.startswith(f"{package}._"):
            exported.__module__ = package
