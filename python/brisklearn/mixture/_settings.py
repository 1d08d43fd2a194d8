"""What a mixture's parameters come to for the data at hand: its start, and its least variances."""

from typing import Any

import numpy as np

from brisklearn._input.features import match_columns
from brisklearn._input.numbers import as_array, as_floats, check_finite
from brisklearn._numeric.gaussians import (
    diagonals,
    factors_from_precisions,
    public_shape,
    stacked,
)
from brisklearn._numeric.mixing import GivenStart
from brisklearn._numeric.summary import rounding_of, summarize
from brisklearn._runtime.types import Array

_USUAL_FLOOR = 1e-6
# Its inverse, a precision, is still finite.
_LEAST_FLOOR = 1e-305
# A column whose deviation is below this share of another's is taken for the rounding of a zero, as
# are the last principal components of a table whose columns repeat each other.
_ROUNDING_SHARE = 1e-13


def automatic_floor(rows: Array, kind: str) -> Array:
    """What ``reg_covar="auto"`` adds to each column's variance: the usual, unless that is more."""
    summary = summarize(rows)
    is_rounding = rounding_of(summary.low, summary.high, rows.dtype == np.float32) > 0
    is_rounding |= summary.deviation < _ROUNDING_SHARE * summary.deviation.max()
    variances = np.where(is_rounding, 0, summary.deviation**2)
    if kind == "spherical":
        variances = np.full(len(variances), variances.mean())
    is_small = (variances > 0) & (variances < _USUAL_FLOOR)
    return np.where(is_small, np.maximum(_USUAL_FLOOR * variances, _LEAST_FLOOR), _USUAL_FLOOR)


def given_start(model: Any) -> GivenStart:
    k, d, kind = model.n_components, model.n_features_in_, model.covariance_type
    weights = _checked(model.weights_init, "weights_init", (k,))
    if weights is not None and (weights.min() < 0 or abs(weights.sum() - 1) > 1e-6):
        raise ValueError(
            "weights_init must not be negative and must add up to 1, but its least value is "
            f"{weights.min():.6g} and its sum {weights.sum():.6g}."
        )
    means = model.means_init
    means = None if means is None else match_columns(model, means, expects_names=False)
    precisions = _checked(model.precisions_init, "precisions_init", public_shape(kind, k, d))
    factors = None if precisions is None else _checked_factors(stacked(kind, precisions, d))
    return GivenStart(weights, _checked(means, "means_init", (k, d)), factors)


def _checked(given: Any, name: str, shape: tuple[int, ...]) -> Array | None:
    if given is None:
        return None
    values = as_floats(as_array(given, name), name)
    if values.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {values.shape}.")
    return np.array(check_finite(values, name), np.float64, order="C")


def _checked_factors(precisions: Array) -> Array:
    if not (diagonals(precisions) > 0).all():
        raise ValueError("precisions_init must be positive: it holds the inverses of variances.")
    if precisions.ndim == 3:
        scales = np.sqrt(diagonals(precisions))
        skew = np.abs(precisions - precisions.swapaxes(1, 2))
        if (skew > 1e-5 * scales[:, :, None] * scales[:, None, :]).any():
            raise ValueError("precisions_init must be symmetric, like a covariance.")
    try:
        return factors_from_precisions(precisions)
    except np.linalg.LinAlgError:
        raise ValueError(
            "precisions_init must be positive-definite, as the inverse of a covariance is."
        ) from None
