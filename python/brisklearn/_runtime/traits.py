"""What an estimator is, what it accepts, and which methods it has."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Traits:
    kind: str | None = None  # scikit-learn's estimator_type, such as "classifier"
    transformer: bool = False
    preserves_dtypes: tuple[str, ...] = ("float64",)
    requires_fit: bool = True
    requires_y: bool = False
    validates_input: bool = True
    allow_nan: bool = False
    sparse: bool = False
    text: bool = False
    categorical: bool = False
    pairwise: bool = False  # X holds distances to the training rows
    positive_only: bool = False
    takes_table: bool = True  # False if X is a series, or recordings, or just labels
    multi_output: bool = False
    multi_label: bool = False
    multi_class: bool = True
    poor_score: bool = False


class _ChangedTraits:
    def __init__(self, changes: dict[str, Any]) -> None:
        self._changes = changes

    def __set_name__(self, owner: Any, name: str) -> None:
        def traits(estimator: Any) -> Traits:
            inherited = getattr(super(owner, estimator), name, Traits)
            return replace(inherited(), **self._changes)

        setattr(owner, name, traits)


def with_traits(**changes: Any) -> Callable[[Any], Traits]:
    """A class's ``_traits`` method, where its traits do not depend on its parameters."""
    return cast(Any, _ChangedTraits(changes))  # type: ignore[no-any-return]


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
