"""What methods an estimator has, and what they take."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


def has_parameter(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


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
