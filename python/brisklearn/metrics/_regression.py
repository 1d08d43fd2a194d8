"""Errors of numeric predictions, and scores of predicted ranges."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from brisklearn._errors import warn
from brisklearn._input.numbers import as_array, as_floats
from brisklearn._input.targets import check_targets, check_weights
from brisklearn._parameters import check_choice, check_flag, check_real
from brisklearn._typing import Array, Data
from brisklearn.exceptions import UndefinedMetricWarning
from brisklearn.metrics._labels import squeezed

_AVERAGES = ("raw_values", "uniform_average")


def _by_output(values: Array) -> Array:
    """One contiguous row per output, along which NumPy sums pairwise."""
    return np.ascontiguousarray(values.reshape(len(values), -1).T)


def _read_truth(y_true: Data) -> Array:
    return _by_output(squeezed(check_targets(y_true, name="y_true", two_d=True), "y_true"))


def _read(y_true: Data, y_pred: Data, sample_weight: Data) -> tuple[Array, Array, Array | None]:
    true = _read_truth(y_true)
    n_outputs, n_rows = true.shape
    predicted = _by_output(check_targets(y_pred, n_rows, "y_pred", two_d=True))
    if len(predicted) != n_outputs:
        raise ValueError(f"y_true has {n_outputs} output(s), but y_pred has {len(predicted)}.")
    return true, predicted, check_weights(sample_weight, n_rows)


def _mean(values: Array, weights: Array | None) -> Array:
    return np.asarray(np.average(values, axis=1, weights=weights))


def _combine(scores: Array, multioutput: Data) -> Any:
    if isinstance(multioutput, str):
        raw = check_choice("multioutput", multioutput, _AVERAGES) == "raw_values"
        return scores if raw else float(scores.mean())
    shape = as_array(multioutput, "multioutput").shape
    if multioutput is not None and shape != scores.shape:
        raise ValueError(
            f"multioutput must hold a weight for each of the {len(scores)} output(s), "
            f"got shape {shape}."
        )
    return float(np.average(scores, weights=check_weights(multioutput, len(scores), "multioutput")))


def _root_mean_square(values: Array, weights: Array | None) -> Array:
    """Per output, and right even where the squares would overflow or vanish."""
    if weights is not None and not weights.all():
        values, weights = values[:, weights > 0], weights[weights > 0]
    exponents = np.frexp(np.maximum(values.max(axis=1), -values.min(axis=1)))[1]
    if np.abs(exponents).max() > 200:
        values = np.ldexp(values, -exponents[:, None])
        return np.asarray(np.ldexp(np.sqrt(_mean(np.square(values), weights)), exponents))
    return np.asarray(np.sqrt(_mean(np.square(values), weights)))


def mean_squared_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean of the squared errors.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_outputs)
    sample_weight : array-like of shape (n_samples,), optional
    multioutput : "uniform_average", "raw_values" or array-like of shape (n_outputs,)
        Average the outputs' scores, return them as an array, or average them with these weights.

    Examples
    --------
    >>> mean_squared_error([1, 2], [2, 5])
    5.0
    """
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    return _combine(_mean(np.square(true - predicted), weights), multioutput)


def root_mean_squared_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The square root of ``mean_squared_error``, whose arguments it takes, for each output.

    Examples
    --------
    >>> root_mean_squared_error([0, 0], [1, 7])
    5.0
    """
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    return _combine(_root_mean_square(true - predicted, weights), multioutput)


def mean_absolute_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean size of the errors. The arguments are those of ``mean_squared_error``.

    Examples
    --------
    >>> mean_absolute_error([1, 2], [2, 5])
    2.0
    """
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    return _combine(_mean(np.abs(true - predicted), weights), multioutput)


def mean_absolute_percentage_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean error relative to the true value, as a fraction: 0.25 is 25%.

    The arguments are those of ``mean_squared_error``. A true value of 0 counts as 2.2e-16, so
    missing one gives a huge result, and a warning.

    Examples
    --------
    >>> mean_absolute_percentage_error([100, 200], [150, 200])
    0.25
    """
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    errors, zero = np.abs(true - predicted), true == 0
    if errors[zero].any():
        warn(UndefinedMetricWarning, "y_true holds zeros, of which no error is a percentage.")
    sizes = np.where(zero, np.finfo(np.float64).eps, np.abs(true))
    return _combine(_mean(errors / sizes, weights), multioutput)


def median_absolute_error(
    y_true: Data, y_pred: Data, *, multioutput: Data = "uniform_average", sample_weight: Data = None
) -> Any:
    """The median size of the errors. The arguments are those of ``mean_squared_error``.

    Examples
    --------
    >>> median_absolute_error([0, 0, 0], [1, 2, 900])
    2.0
    """
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    errors = np.abs(true - predicted)
    if weights is None:
        return _combine(np.median(errors, axis=1), multioutput)
    return _combine(np.array([_weighted_median(row, weights) for row in errors]), multioutput)


def _weighted_median(values: Array, weights: Array) -> float:
    """Midway between the medians found from below and from above, as if rows were repeated."""
    order = np.argsort(values, kind="stable")
    medians = []
    for rows in (order, order[::-1]):
        running = np.cumsum(weights[rows])
        # The margin lets weights such as 0.1 reach exactly half in spite of rounding.
        medians.append(values[rows[np.searchsorted(running, running[-1] * (0.5 - 1e-15))]])
    return float(np.mean(medians))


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
    sample_weight : array-like of shape (n_samples,), optional
    multioutput : str or array-like of shape (n_outputs,)
        As in ``mean_squared_error``, or "variance_weighted".
    force_finite : bool
        Score a constant target 1 if it is predicted exactly and else 0, not NaN and -inf.

    Examples
    --------
    >>> r2_score([0, 4], [1, 3])
    0.75
    """
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, (*_AVERAGES, "variance_weighted"))
    if true.shape[1] < 2:
        warn(UndefinedMetricWarning, "R² needs at least two rows, so it is NaN.")
        return math.nan
    # Measured from one of its own values, a constant target has a spread of exactly 0.
    shifted = true - true[:, [0 if weights is None else int(weights.argmax())]]
    shifted -= _mean(shifted, weights)[:, None]
    spread = _root_mean_square(shifted, weights)
    error = _root_mean_square(true - predicted, weights)
    with np.errstate(all="ignore"):
        scores = 1 - np.square(error / spread)
    if check_flag("force_finite", force_finite):
        scores = np.where(spread > 0, scores, error == 0)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = np.square(spread / spread.max()) if spread.any() else None
    return _combine(scores, multioutput)


def mean_pinball_loss(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    alpha: float = 0.5,
    multioutput: Data = "uniform_average",
) -> Any:
    """The loss that the true ``alpha`` quantile minimises, for scoring one end of a range.

    A prediction that is too low costs ``alpha`` per unit, one too high ``1 - alpha``. The other
    arguments are those of ``mean_squared_error``.

    Examples
    --------
    >>> mean_pinball_loss([10, 10], [6, 10], alpha=0.75)
    1.5
    """
    alpha = check_real("alpha", alpha, 0, 1, "[]")
    true, predicted, weights = _read(y_true, y_pred, sample_weight)
    shortfall = true - predicted
    losses = np.maximum(alpha * shortfall, (alpha - 1) * shortfall)
    return _combine(_mean(losses, weights), multioutput)


def interval_coverage(
    y_true: Data, lower: Data, upper: Data, *, sample_weight: Data = None
) -> float:
    """The share of true values that lie in their predicted range, ends included.

    Parameters
    ----------
    y_true, lower, upper : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The ends may be infinite. ``predict_interval`` returns them in this order.
    sample_weight : array-like of shape (n_samples,), optional

    Examples
    --------
    >>> interval_coverage([1, 5, 9, 2], [0, 5, 0, 0], [2, 6, 8, 3])
    0.75
    """
    true = _read_truth(y_true)
    low, high = _read_end(lower, "lower", true), _read_end(upper, "upper", true)
    if (reversed_rows := (low > high).any(axis=0)).any():
        raise ValueError(f"lower is above upper (first at row {reversed_rows.argmax()}).")
    weights = check_weights(sample_weight, true.shape[1])
    return float(_mean((low <= true) & (true <= high), weights).mean())


def _read_end(end: Data, name: str, true: Array) -> Array:
    values = as_floats(as_array(end, name), name)
    if values.ndim not in (1, 2) or values.size != true.size or len(values) != true.shape[1]:
        raise ValueError(
            f"{name} has shape {values.shape}, but y_true has {true.shape[1]} rows and "
            f"{len(true)} output(s)."
        )
    values = _by_output(values)
    if (gaps := np.isnan(values).any(axis=0)).any():
        raise ValueError(f"{name} contains NaN (first at row {gaps.argmax()}). Drop those rows.")
    return values
