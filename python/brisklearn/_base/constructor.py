"""Constructors, made from the parameters that a class and its bases declare.

The body of an estimator reads like a dataclass's, and type checkers take it for one. It is not one,
since Dask and others rebuild a dataclass from its fields and would lose the fitted state.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field
from typing import Any

from brisklearn._runtime.valid import fields_of


def add_constructor(cls: Any) -> None:
    for name, value in list(vars(cls).items()):
        # field(init=False) only tells type checkers that an attribute is no parameter.
        if isinstance(value, Field) and value.default is MISSING:
            delattr(cls, name)
        elif isinstance(value, Field):
            setattr(cls, name, value.default)
    if not (fields := fields_of(cls)):
        return
    positional = [name for name, field in fields.items() if not field.is_keyword]
    # Among keyword parameters, a class's own come before those of its bases.
    keywords = [name for name in fields if name not in positional]
    keywords.sort(key=lambda name: cls.__mro__.index(fields[name].owner))
    names = [*positional, "*", *keywords] if keywords else positional
    # Compiled as a dataclass's is, in a fifth of the time. It has no annotations, since those of
    # several modules could not be evaluated in one; the docstring tells the valid values.
    header = ", ".join(f"{name}=cls.{name}" if hasattr(cls, name) else name for name in names)
    body = "; ".join(f"self.{name} = {name}" for name in fields)
    scope = {"cls": cls, "__name__": cls.__module__}
    exec(f"def __init__(self, {header}): {body}", scope)
    cls.__init__ = scope["__init__"]
    cls.__init__.__qualname__ = f"{cls.__qualname__}.__init__"


def _read_defaults(cls: Any) -> dict[str, Any]:
    """The constructor's parameters, in alphabetical order, with their defaults."""
    _, *parameters = inspect.signature(cls.__init__).parameters.items()
    return {
        name: parameter.default
        for name, parameter in sorted(parameters)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


defaults_of: Callable[[type], dict[str, Any]] = functools.cache(_read_defaults)
