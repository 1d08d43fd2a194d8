"""A pipeline's ``memory``: fits of transformers, kept on disk by joblib."""

import os
from typing import Annotated, Any

from brisklearn._meta.routing import Arguments, fit_part
from brisklearn._runtime.interop import global_transform_output
from brisklearn._runtime.types import Data, Estimator, Output
from brisklearn._runtime.valid import Kind
from brisklearn.base import clone


def _is_cache(value: Any) -> bool:
    return isinstance(value, (str, os.PathLike)) or hasattr(value, "cache")


Cache = Annotated[Any, Kind("a path or a joblib.Memory", _is_cache)]


def _fit_transform(
    step: Estimator, X: Data, y: Data, arguments: Arguments, container: str | None = None
) -> tuple[Estimator, Output]:
    """``container`` is the global setting of the output, by which a cache must tell fits apart."""
    return step, fit_part(step, "fit_transform", X, y, arguments)


def fit_transform_cached(
    memory: Cache | None, step: Estimator, X: Data, y: Data, arguments: Arguments
) -> tuple[Estimator, Output]:
    """The fitted step and its output. Only without a cache is the step fitted in place."""
    if isinstance(memory, (str, os.PathLike)):
        from joblib import Memory

        memory = Memory(os.fspath(memory), verbose=0)
    if memory is None or getattr(memory, "location", "") is None:
        return _fit_transform(step, X, y, arguments)
    # An earlier fit of the step must not count towards the key.
    cached = memory.cache(_fit_transform)
    fitted, output = cached(clone(step), X, y, arguments, global_transform_output())
    return fitted, output
