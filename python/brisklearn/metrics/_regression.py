"""Errors of numeric predictions, and scores of predicted ranges.

They are right for the largest floats and integers too. Values are held in the shape (n_parts,
n_outputs, n_rows), along whose last axis NumPy sums pairwise. The first part is the values in
float64; for integers beyond 2**53, a second holds what that rounded off.
"""

from __future__ import annotations

import math
from itertools import repeat
from typing import Any

import numpy as np

from brisklearn import _core
from brisklearn._input.alignment import aligned
from brisklearn._input.labels import squeezed
from brisklearn._input.numbers import as_array, as_floats, check_finite, is_exact_as_float
from brisklearn._input.targets import check_weights, per_row
from brisklearn._runtime.errors import warn
from brisklearn._runtime.types import Array, Data
from brisklearn._runtime.valid import Probability, check_choice, checked
from brisklearn.exceptions import UndefinedMetricWarning

_AVERAGES = ("raw_values", "uniform_average")
# Beyond this, a difference of two values or a sum of two differences may overflow.
_LARGE = 2.0**1021
_LOW_BITS = 2**11 - 1


def _read(y: Data, name: str, true: Array | None = None) -> Array:
    """Numbers in parts, for the same rows and outputs as ``true``. They may not be finite."""
    given = squeezed(per_row(y, None if true is None else true.shape[2], name, two_d=True), name)
    is_whole = given.dtype.kind in "iu"
    floats = given if is_whole else as_floats(given, name, "Labels are for a classifier.")
    given, floats = given.reshape(len(given), -1).T, floats.reshape(len(given), -1).T
    floats = floats.astype(np.float64, order="C", copy=not floats.flags.aligned)
    if true is not None and len(floats) != true.shape[1]:
        raise ValueError(f"y_true has {true.shape[1]} output(s), but {name} has {len(floats)}.")
    if is_whole and not is_exact_as_float(given):
        low = given & _LOW_BITS  # The other 53 bits convert exactly.
        return np.array([floats, ((given - low).astype(np.float64) - floats) + low])
    if given.dtype.kind == "O" and np.abs(floats).max() >= 2**53:
        is_int = np.fromiter(map(isinstance, given.flat, repeat(int)), bool).reshape(floats.shape)
        lost = np.zeros(floats.shape)
        lost[is_int] = given[is_int] - np.frompyfunc(int, 1, 1)(floats[is_int])
        return np.array([floats, lost])
    return floats[None]


def _safe_unit(numbers: Array, name: str) -> float:
    """A unit in which their differences cannot overflow. The same pass shows them to be finite."""
    if _core.largest_magnitude(numbers[0], 1) <= _LARGE:
        return 1.0
    check_finite(numbers[0].T, name)
    return 8.0


def _minus(first: Array, second: Array) -> Array:
    gaps: Array = first[0] - second[0]
    if len(first) == len(second) == 1:
        return gaps
    return np.asarray(gaps + (first[1:].sum(axis=0) - second[1:].sum(axis=0)))


class _Pair:
    """The ``true`` values and the ``errors`` of the rows that have weight, in a common ``unit``."""

    def __init__(self, y_true: Data, y_pred: Data, weights: Data) -> None:
        y_true, y_pred, weights = aligned(y_true=y_true, y_pred=y_pred, sample_weight=weights)
        true = _read(y_true, "y_true")
        predicted = _read(y_pred, "y_pred", true)
        self.unit = max(_safe_unit(true, "y_true"), _safe_unit(predicted, "y_pred"))
        self.n_rows = true.shape[2]
        self.weights = check_weights(weights, self.n_rows)
        if self.weights is not None and not self.weights.all():
            at = np.flatnonzero(self.weights)
            true, predicted, self.weights = true[..., at], predicted[..., at], self.weights[at]
        if self.unit != 1:
            true, predicted = true / self.unit, predicted / self.unit
        self.true, self.errors = true, _minus(true, predicted)


def _average(values: Array, weights: Array | None) -> Array:
    if weights is None:
        return np.asarray(np.add.reduce(values, axis=1) / values.shape[1])
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])
    return np.asarray((values * weights).sum(axis=1) / weights.sum())


def _mean(values: Array, weights: Array | None) -> Array:
    """Per output, and right even where the sum would overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        means = _average(values, weights)
        if all(map(math.isfinite, means.tolist())):
            return means
        spare = values.shape[1].bit_length()
        return np.asarray(np.ldexp(_average(np.ldexp(values, -spare), weights), spare))


def _mean_square(values: Array, weights: Array | None) -> tuple[Array, Array | int]:
    """Per output, as m and e of m·4**e, since the squares may overflow or vanish."""
    with np.errstate(over="ignore", invalid="ignore"):
        plain = _average(np.square(values), weights)
    if all(1e-200 < value < math.inf for value in plain.tolist()):
        return plain, 0
    exponents = np.frexp(np.abs(values).max(axis=1))[1]
    return _average(np.square(np.ldexp(values, -exponents[:, None])), weights), exponents


def _root_mean_square(values: Array, weights: Array | None) -> Array:
    scaled, exponents = _mean_square(values, weights)
    return np.asarray(np.ldexp(np.sqrt(scaled), exponents))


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
    return float(_mean(scores[None], check_weights(multioutput, len(scores), "multioutput"))[0])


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
    pair = _Pair(y_true, y_pred, sample_weight)
    scaled, exponents = _mean_square(pair.errors, pair.weights)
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
    pair = _Pair(y_true, y_pred, sample_weight)
    return _combine(_root_mean_square(pair.errors, pair.weights) * pair.unit, multioutput)


def mean_absolute_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean of the absolute errors.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.

    Examples
    --------
    >>> mean_absolute_error([1, 2], [2, 5])
    2.0
    """
    pair = _Pair(y_true, y_pred, sample_weight)
    return _combine(_mean(np.abs(pair.errors), pair.weights) * pair.unit, multioutput)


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
    pair = _Pair(y_true, y_pred, sample_weight)
    errors, zero = np.abs(pair.errors), pair.true[0] == 0
    if errors[zero].any():
        warn(UndefinedMetricWarning, "y_true holds zeros, so percentage errors are undefined.")
    sizes = np.where(zero, np.finfo(np.float64).eps / pair.unit, np.abs(pair.true[0]))
    return _combine(_mean(errors / sizes, pair.weights), multioutput)


def median_absolute_error(
    y_true: Data, y_pred: Data, *, multioutput: Data = "uniform_average", sample_weight: Data = None
) -> Any:
    """The median of the absolute errors.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As in ``mean_squared_error``.

    Examples
    --------
    >>> median_absolute_error([0, 0, 0], [1, 2, 900])
    2.0
    """
    pair = _Pair(y_true, y_pred, sample_weight)
    errors = np.abs(pair.errors)
    if pair.weights is None:
        medians = _medians(errors)
    else:
        medians = np.array([_weighted_median(row, pair.weights) for row in errors])
    return _combine(medians * pair.unit, multioutput)


def _medians(rows: Array) -> Array:
    """Reorders them. NumPy selects one rank with vector instructions, but not a median's two."""
    middle = rows.shape[1] // 2
    rows.partition(middle)
    below = rows[:, middle] if rows.shape[1] % 2 else rows[:, :middle].max(axis=1)
    medians: Array = (below + rows[:, middle]) / 2
    return medians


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
    pair = _Pair(y_true, y_pred, sample_weight)
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, (*_AVERAGES, "variance_weighted"))
    if pair.n_rows < 2:
        warn(UndefinedMetricWarning, "R² needs at least two rows, so it is NaN.")
        return math.nan
    # Measured from one of its own values, a constant target has a spread of exactly 0.
    weights = pair.weights
    shifted = _minus(pair.true, pair.true[..., [0 if weights is None else int(weights.argmax())]])
    shifted -= _mean(shifted, weights)[:, None]
    spread, error = _root_mean_square(shifted, weights), _root_mean_square(pair.errors, weights)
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
    """The loss that the true ``alpha`` quantile minimises, for scoring one end of an interval.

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
    pair = _Pair(y_true, y_pred, sample_weight)
    losses = np.maximum(alpha * pair.errors, (alpha - 1) * pair.errors)
    return _combine(_mean(losses, pair.weights) * pair.unit, multioutput)


def interval_coverage(
    y_true: Data, lower: Data, upper: Data, *, sample_weight: Data = None
) -> float:
    """The fraction of true values that lie in their prediction interval, ends included.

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
    y_true, lower, upper, weights = aligned(
        y_true=y_true, lower=lower, upper=upper, sample_weight=sample_weight
    )
    true = _read(y_true, "y_true")
    check_finite(true[0].T, "y_true")
    low, high = _read(lower, "lower", true), _read(upper, "upper", true)
    for name, end in (("lower", low), ("upper", high)):
        if (nan := np.isnan(end[0]).any(axis=0)).any():
            raise ValueError(f"{name} contains NaN (first at row {nan.argmax()}). Drop those rows.")
    if (reversed_rows := (low[0] > high[0]).any(axis=0)).any():
        raise ValueError(f"lower is above upper (first at row {reversed_rows.argmax()}).")
    with np.errstate(over="ignore"):
        is_inside = (_minus(true, low) >= 0) & (_minus(true, high) <= 0)
    return float(_mean(is_inside, check_weights(weights, true.shape[2])).mean())
