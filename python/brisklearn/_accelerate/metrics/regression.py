"""Regression metrics. The arithmetic is scikit-learn's own, after a shorter check of the input."""

from typing import Any

import numpy as np
from sklearn.metrics import _regression as theirs

from brisklearn._accelerate.borrowing import Function
from brisklearn._accelerate.fallback import require
from brisklearn._accelerate.metrics.reading import borrowed, read_numbers, read_weights
from brisklearn._runtime.types import Array


def _average(values: Array, axis: int | None = None, weights: Any = None, xp: Any = None) -> Any:
    return np.asarray(values.mean(axis) if weights is None else np.average(values, axis, weights))


def _already_checked(*arguments: Any, xp: Any) -> tuple[Any, ...]:
    return None, *arguments


def _borrowed(function: Function, **more: Any) -> Function:
    return borrowed(
        function, _check_reg_targets_with_floating_dtype=_already_checked, _average=_average, **more
    )


def _adapter(function: Function) -> Function:
    body = _borrowed(
        function,
        mean_squared_error=_borrowed(theirs.mean_squared_error),
        _assemble_fraction_of_explained_deviance=_borrowed(
            theirs._assemble_fraction_of_explained_deviance
        ),
        _num_samples=len,
        column_or_1d=np.asarray,
    )

    def adapter(y_true: Any, y_pred: Any, *, sample_weight: Any = None, **options: Any) -> Any:
        averaging = options.get("multioutput", "uniform_average")
        require(isinstance(averaging, str), "weights for the outputs")
        require(averaging in ("raw_values", "uniform_average", "variance_weighted"), "multioutput")
        true = read_numbers(y_true, ndim=None)
        predicted = read_numbers(y_pred, len(true), ndim=None)
        require(true.size == predicted.size, "different numbers of outputs")
        weights = read_weights(sample_weight, len(true))
        # The widest of the floats that came with a type decides. Lists have none.
        given = (y_true, true), (y_pred, predicted), (sample_weight, weights)
        floats = [
            a.dtype
            for raw, a in given
            if a is not None and hasattr(raw, "dtype") and a.dtype.kind == "f"
        ]
        dtype = np.result_type(*floats) if floats else np.float64
        true, predicted = (
            a.astype(dtype, copy=False).reshape(len(a), -1) for a in (true, predicted)
        )
        if weights is not None:
            weights = weights.astype(dtype, copy=False)
        return body(true, predicted, sample_weight=weights, **options)

    return adapter


mean_squared_error = _adapter(theirs.mean_squared_error)
root_mean_squared_error = _adapter(theirs.root_mean_squared_error)
mean_absolute_error = _adapter(theirs.mean_absolute_error)
mean_absolute_percentage_error = _adapter(theirs.mean_absolute_percentage_error)
r2_score = _adapter(theirs.r2_score)
explained_variance_score = _adapter(theirs.explained_variance_score)
