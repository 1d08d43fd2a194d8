"""Errors of numeric predictions, and scores of predicted ranges."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from brisklearn._input.alignment import matched
from brisklearn._input.labels import squeezed
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_targets, check_weights
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Probability, check_choice, checked
from brisklearn.exceptions import UndefinedMetricWarning
from brisklearn.metrics._differences import (
    Numbers,
    as_numbers,
    largest_magnitude,
    mean,
    mean_square,
    root_mean_square,
)

_AVERAGES = ("raw_values", "uniform_average")
# Beyond this, a difference of two values or a sum of two differences may overflow.
_LARGE = 2.0**1021


class _Pair(NamedTuple):
    """The rows that have weight. Values and errors are in multiples of ``unit``."""

    true: Numbers
    errors: Array
    weights: Array | None
    unit: float
    n_rows: int


def _rounded(given: Array) -> Array:
    """Integers as floats, with no warning of lost digits: `Numbers` keeps those."""
    return given.astype(np.float64) if given.dtype.kind in "iu" else given


def _read_numbers(y: Data, name: str, n_rows: int | None = None) -> tuple[Numbers, bool]:
    """The checked values, and whether any is so large that a difference may overflow."""
    given = as_array(y, name)
    is_plain = given.dtype == np.float64 and given.ndim == 1 and given.flags.carray
    # One pass shows that ordinary values are finite, and far from overflow too.
    if is_plain and 0 < len(given) == (n_rows or len(given)) and largest_magnitude(given) <= _LARGE:
        return Numbers(given[None]), False
    floats = check_targets(_rounded(given) if given.ndim else y, n_rows, name, two_d=True)
    squeezed(floats, name)  # Refuses no rows at all.
    return as_numbers(given, floats), largest_magnitude(floats) > _LARGE


def _read(y_true: Data, y_pred: Data, sample_weight: Data) -> _Pair:
    y_true, y_pred, weights = matched(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true, is_true_large = _read_numbers(y_true, "y_true")
    n_outputs, n_rows = true.values.shape
    predicted, is_predicted_large = _read_numbers(y_pred, "y_pred", n_rows)
    if (count := len(predicted.values)) != n_outputs:
        raise ValueError(f"y_true has {n_outputs} output(s), but y_pred has {count}.")
    weights = check_weights(weights, n_rows)
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        true, predicted, weights = true.rows(kept), predicted.rows(kept), weights[kept]
    unit = 1.0
    if is_true_large or is_predicted_large:
        true, predicted, unit = true.scaled(1 / 8), predicted.scaled(1 / 8), 8.0
    return _Pair(true, true.minus(predicted), weights, unit, n_rows)


def _combine(scores: Array, multioutput: Data) -> Any:
    if isinstance(multioutput, str):
        raw = check_choice("multioutput", multioutput, _AVERAGES) == "raw_values"
        return scores if raw else float((scores / len(scores)).sum())
    shape = as_array(multioutput, "multioutput").shape
    if multioutput is not None and shape != scores.shape:
        raise ValueError(
            f"multioutput must hold a weight for each of the {len(scores)} output(s), "
            f"got shape {shape}."
        )
    return float(mean(scores[None], check_weights(multioutput, len(scores), "multioutput"))[0])


def mean_squared_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean of the squared errors.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true and the predicted values.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    multioutput : "uniform_average", "raw_values" or array-like of shape (n_outputs,)
        Average the outputs' scores, return them as an array, or average them with these weights.

    Examples
    --------
    >>> mean_squared_error([1, 2], [2, 5])
    5.0
    """
    pair = _read(y_true, y_pred, sample_weight)
    scaled, exponents = mean_square(pair.errors, pair.weights)
    return _combine(np.ldexp(scaled * pair.unit**2, 2 * exponents), multioutput)


def root_mean_squared_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The square root of ``mean_squared_error``, taken for each output.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.

    Examples
    --------
    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    pair = _read(y_true, y_pred, sample_weight)
    return _combine(root_mean_square(pair.errors, pair.weights) * pair.unit, multioutput)


def mean_absolute_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean size of the errors.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.

    Examples
    --------
    >>> mean_absolute_error([1, 2], [2, 5])
    2.0
    """
    pair = _read(y_true, y_pred, sample_weight)
    return _combine(mean(np.abs(pair.errors), pair.weights) * pair.unit, multioutput)


def mean_absolute_percentage_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean error relative to the true value, as a fraction: 0.25 is 25%.

    A true value of 0 counts as 2.2e-16, so missing one gives a huge result, and a warning.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.

    Examples
    --------
    >>> mean_absolute_percentage_error([100, 200], [150, 200])
    0.25
    """
    pair = _read(y_true, y_pred, sample_weight)
    errors, zero = np.abs(pair.errors), pair.true.values == 0
    if errors[zero].any():
        warn(UndefinedMetricWarning, "y_true holds zeros, of which no error is a percentage.")
    sizes = np.where(zero, np.finfo(np.float64).eps / pair.unit, np.abs(pair.true.values))
    return _combine(mean(errors / sizes, pair.weights), multioutput)


def median_absolute_error(
    y_true: Data, y_pred: Data, *, multioutput: Data = "uniform_average", sample_weight: Data = None
) -> Any:
    """The median size of the errors.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.

    Examples
    --------
    >>> median_absolute_error([0, 0, 0], [1, 2, 900])
    2.0
    """
    pair = _read(y_true, y_pred, sample_weight)
    errors = np.abs(pair.errors)
    if pair.weights is None:
        medians = np.median(errors, axis=1)
    else:
        medians = np.array([_weighted_median(row, pair.weights) for row in errors])
    return _combine(medians * pair.unit, multioutput)


def _weighted_median(values: Array, weights: Array) -> float:
    """Midway between the medians found from below and from above, as if rows were repeated."""
    order = np.argsort(values, kind="stable")
    medians = []
    for rows in (order, order[::-1]):
        running = np.cumsum(weights[rows])
        # The margin lets weights such as 0.1 reach exactly half in spite of rounding.
        medians.append(values[rows[np.searchsorted(running, running[-1] * (0.5 - 1e-15))]])
    return float(np.mean(medians))


@checked
def r2_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Data = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """R²: 1 for perfect predictions, 0 for predicting the mean, negative for worse.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true and the predicted values.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.
    multioutput : str or array-like of shape (n_outputs,)
        As in ``mean_squared_error``, or "variance_weighted".
    force_finite : bool
        Score a constant target 1 if it is predicted exactly and else 0, not NaN and -inf.

    Examples
    --------
    >>> r2_score([0, 4], [1, 3])
    0.75
    """
    pair = _read(y_true, y_pred, sample_weight)
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, (*_AVERAGES, "variance_weighted"))
    if pair.n_rows < 2:
        warn(UndefinedMetricWarning, "R² needs at least two rows, so it is NaN.")
        return math.nan
    # Measured from one of its own values, a constant target has a spread of exactly 0.
    weights = pair.weights
    shifted = pair.true.minus(pair.true.rows([0 if weights is None else int(weights.argmax())]))
    shifted -= mean(shifted, weights)[:, None]
    spread, error = root_mean_square(shifted, weights), root_mean_square(pair.errors, weights)
    with np.errstate(all="ignore"):
        scores = 1 - np.square(error / spread)
    if force_finite:
        scores = np.where(spread > 0, scores, error == 0)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = np.square(spread / spread.max()) if spread.any() else None
    return _combine(scores, multioutput)


@checked
def mean_pinball_loss(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    alpha: Probability = 0.5,
    multioutput: Data = "uniform_average",
) -> Any:
    """The loss that the true ``alpha`` quantile minimises, for scoring one end of a range.

    A prediction that is too low costs ``alpha`` per unit, one too high ``1 - alpha``.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.
    alpha : float
        The quantile that ``y_pred`` is meant to be, from 0 to 1.

    Examples
    --------
    >>> mean_pinball_loss([10, 10], [6, 10], alpha=0.75)
    1.5
    """
    pair = _read(y_true, y_pred, sample_weight)
    losses = np.maximum(alpha * pair.errors, (alpha - 1) * pair.errors)
    return _combine(mean(losses, pair.weights) * pair.unit, multioutput)


def interval_coverage(
    y_true: Data, lower: Data, upper: Data, *, sample_weight: Data = None
) -> float:
    """The share of true values that lie in their predicted range, ends included.

    Parameters
    ----------
    y_true, lower, upper : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The ends may be infinite. ``predict_interval`` returns them in this order.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row counts. By default all count alike.

    Examples
    --------
    >>> interval_coverage([1, 5, 9, 2], [0, 5, 0, 0], [2, 6, 8, 3])
    0.75
    """
    y_true, lower, upper, sample_weight = matched(
        y_true=y_true, lower=lower, upper=upper, sample_weight=sample_weight
    )
    true = _read_numbers(y_true, "y_true")[0]
    low, high = _read_end(lower, "lower", true.values), _read_end(upper, "upper", true.values)
    if (reversed_rows := (low.values > high.values).any(axis=0)).any():
        raise ValueError(f"lower is above upper (first at row {reversed_rows.argmax()}).")
    weights = check_weights(sample_weight, true.values.shape[1])
    with np.errstate(over="ignore"):
        is_inside = (true.minus(low) >= 0) & (true.minus(high) <= 0)
    return float(mean(is_inside, weights).mean())


def _read_end(end: Data, name: str, true: Array) -> Numbers:
    given = as_array(end, name)
    values = as_floats(_rounded(given), name)
    if values.ndim not in (1, 2) or values.size != true.size or len(values) != true.shape[1]:
        raise ValueError(
            f"{name} has shape {values.shape}, but y_true has {true.shape[1]} rows and "
            f"{len(true)} output(s)."
        )
    ends = as_numbers(given, values)
    if (gaps := np.isnan(ends.values).any(axis=0)).any():
        raise ValueError(f"{name} contains NaN (first at row {gaps.argmax()}). Drop those rows.")
    return ends
