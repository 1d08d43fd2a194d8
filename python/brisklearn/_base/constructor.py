"""Constructors, made from the parameters that a class and its bases declare.

The body of an estimator reads like a dataclass's, and type checkers take it for one. It is not one,
since Dask and others rebuild a dataclass from its fields and would lose the fitted state.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, field, make_dataclass
from typing import Any

from brisklearn._runtime.valid import fields_of


def add_constructor(cls: Any) -> None:
    for name, value in list(vars(cls).items()):
        # field(init=False) only tells type checkers that an attribute is no parameter.
        if isinstance(value, Field) and value.default is MISSING:
            delattr(cls, name)
        elif isinstance(value, Field):
            setattr(cls, name, value.default)
    # Among keyword parameters, a class's own come before those of its bases.
    declared = sorted(
        fields_of(cls).items(),
        key=lambda item: item[1].is_keyword * cls.__mro__.index(item[1].owner),
    )
    fields = [
        (name, annotation, field(default=getattr(cls, name, MISSING), kw_only=is_keyword))
        for name, (_, annotation, is_keyword) in declared
    ]
    if fields:
        made: Any = make_dataclass(cls.__name__, fields, repr=False, eq=False)
        made.__init__.__module__ = cls.__module__
        cls.__init__ = made.__init__


def _read_defaults(cls: type) -> dict[str, Any]:
    """The constructor's parameters, in alphabetical order, with their defaults."""
    parameters = inspect.signature(cls).parameters.values()
    return {
        parameter.name: parameter.default
        for parameter in sorted(parameters, key=lambda parameter: parameter.name)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


defaults_of: Callable[[type], dict[str, Any]] = functools.cache(_read_defaults)
