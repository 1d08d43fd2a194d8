"""Kernels that fall with the distance between two points, measured in length scales."""

import math
from typing import Annotated, Any

import numpy as np

from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Range, Values
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.gaussian_process._algebra import Bounds, Covariance, Leaf

# Every kernel is 0 this far out. Capping there keeps 0 × infinity from arising.
_FARTHEST = 1e6
# Closer pairs add nothing to a gradient but rounding, once divided by their squared distance.
_CLOSEST = 1e-8
# Beyond this, the Bessel function overflows at distances that matter.
_LARGEST_NU = 30


def _check_scales(name: str, given: Any) -> None:
    try:
        scales = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        scales = np.array(np.nan)
    if scales.ndim > 1 or scales.size == 0 or not ((scales > 0) & (scales < np.inf)).all():
        raise ParameterError(
            f"{name} must be a positive number, or one for each column; got {given!r}."
        )


def _check_smoothness(name: str, nu: float) -> None:
    if _LARGEST_NU < nu < math.inf:
        raise UnsupportedParameterError(
            f"{name}={nu} is not supported; use at most {_LARGEST_NU}, or infinity."
        )


class RBF(Leaf):
    """exp(−r²/2) at a distance of r length scales: for very smooth functions.

    Parameters
    ----------
    length_scale : a number above 0, or an array of shape (n_features,)
        The distance over which the function changes, in the units of ``X``.
    length_scale_bounds : (low, high), "fixed" or "auto"
        Where a fit may move it. "auto" is a wide range around the spread of ``X``.

    Examples
    --------
    >>> RBF([1, 100])([[0, 0]], [[1, 0], [0, 100]]).round(3).tolist()
    [[0.607, 0.607]]
    """

    length_scale: Annotated[float | Values, _check_scales] = 1.0
    length_scale_bounds: Bounds = "auto"

    _name = "length_scale"
    _is_variance = False

    def _profile(self, distance: Array) -> Array:
        """The covariance at each distance."""
        return _decay(0.5 * distance * distance)

    def _stretch(self, distance: Array, profile: Array) -> Any:
        """The derivative of the profile by the logarithm of a common length scale."""
        return distance * distance * profile

    def _scales_for(self, n_columns: int) -> Array:
        scales = self._values()
        if scales.size not in (1, n_columns):
            raise ParameterError(
                f"length_scale has {scales.size} values, but X has {n_columns} columns."
            )
        return scales

    def _scaled(self, X: Array, reference: Array) -> Array:
        # Subtracting first keeps the digits of columns with a large offset.
        scaled: Array = (X - np.median(reference, axis=0)) / self._scales_for(X.shape[1])
        return scaled

    def _within(self, X: Array) -> Covariance:
        from scipy.spatial.distance import pdist, squareform

        points = self._scaled(X, X)
        distance = pdist(points).clip(max=_FARTHEST)
        profile = self._profile(distance)

        def pull_back(pairs: Array, diagonal: float) -> list[float]:
            gains = self._stretch(distance, profile) * pairs
            if self._values().size == 1:
                return [gains.sum()]
            # A column gets, of each pair's gain, its share of the squared distance.
            gains /= np.where(distance > _CLOSEST, distance * distance, np.inf)
            links = squareform(gains)
            pulls = links.sum(axis=1, keepdims=True) * points - links @ points
            return list((points * pulls).sum(axis=0))

        return Covariance(profile, 1.0, pull_back)

    def _between(self, X: Array, Y: Array) -> Array:
        from scipy.spatial.distance import cdist

        return self._profile(cdist(self._scaled(X, Y), self._scaled(Y, Y)).clip(max=_FARTHEST))

    def _typical(self, spread: Array, variance: float) -> list[float]:
        if self._scales_for(len(spread)).size == 1:
            return [math.hypot(*spread) or 1.0]
        return list(np.where(spread > 0, spread * math.sqrt(np.count_nonzero(spread)), 1.0))


class Matern(RBF):
    """The Matérn kernel: for rougher functions, such as terrain or prices.

    Parameters
    ----------
    nu
        The smoothness, which is not fitted: above 0 and up to 30, or infinity for ``RBF``.
        0.5, 1.5 and 2.5 are much faster than other finite values.

    Examples
    --------
    >>> Matern(nu=0.5)([[0]], [[1], [2]]).round(3).tolist()
    [[0.368, 0.135]]
    """

    nu: Annotated[float, Range(0, ends="(]"), _check_smoothness] = 1.5

    def _profile(self, distance: Array) -> Any:
        if (nu := float(self.nu)) == math.inf:
            return super()._profile(distance)
        z = math.sqrt(2 * nu) * distance
        if nu == 0.5:
            return _decay(z)
        if nu == 1.5:
            return (1 + z) * _decay(z)
        if nu == 2.5:
            return (1 + z * (1 + z / 3)) * _decay(z)
        return _bessel_term(z, nu, nu, at_zero=1.0)

    def _stretch(self, distance: Array, profile: Array) -> Any:
        if self.nu == math.inf:
            return super()._stretch(distance, profile)
        z = math.sqrt(2 * self.nu) * distance
        if self.nu == 0.5:
            return z * profile
        if self.nu == 1.5:
            return z * z * profile / (1 + z)
        if self.nu == 2.5:
            return z * z * (1 + z) * profile / (3 + z * (3 + z))
        return z * _bessel_term(z, self.nu, self.nu - 1, at_zero=0.0)


def _decay(z: Array) -> Array:
    """exp(−z), cut off where its products would be denormal numbers, which are very slow."""
    values: Array = np.exp(-z.clip(max=120))
    values[z > 120] = 0
    return values


def _bessel_term(z: Array, nu: float, order: float, at_zero: float) -> Array:
    """2 (z/2)^nu K_order(z) / Γ(nu)."""
    from scipy.special import kve

    with np.errstate(over="ignore", invalid="ignore"):
        values = 2 / math.gamma(nu) * (z / 2) ** nu * kve(order, z) * _decay(z)
    return np.where(np.isfinite(values), values, at_zero)
