"""Running scikit-learn's own code around our engine.

Its methods check their arguments, run an engine and keep the books. An adapter that swaps only the
engine gets every error, warning and attribute right without writing them again.
"""

import inspect
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

Function = Callable[..., Any]


def copy_of(
    function: Any, namespace: dict[str, Any], closure: tuple[CellType, ...] | None
) -> FunctionType:
    copy = FunctionType(
        function.__code__, namespace, function.__name__, function.__defaults__, closure
    )
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    return copy


def original(function: Function, **replacements: Any) -> Function:
    """scikit-learn's body of a function or unbound method, without decorators or adapter.

    Within that body alone, the global names in ``replacements`` stand for the values given.
    """
    body = inspect.unwrap(function)
    if not replacements:
        return body  # type: ignore[no-any-return]
    if unused := replacements.keys() - body.__globals__.keys():
        raise NameError(f"{body.__qualname__} cannot see {sorted(unused)}.")
    # The copy must share the record of the warnings that were already shown.
    body.__globals__.setdefault("__warningregistry__", {})
    return copy_of(body, body.__globals__ | replacements, body.__closure__)
