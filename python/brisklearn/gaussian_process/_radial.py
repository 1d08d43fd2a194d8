"""Kernels that fall with the distance between two points, measured in length scales."""

import math
from typing import Annotated, Any

import numpy as np

from brisklearn import _core
from brisklearn._runtime.errors import ParameterError
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import Range, Values
from brisklearn.exceptions import UnsupportedParameterError
from brisklearn.gaussian_process._algebra import Bounds, Leaf
from brisklearn.gaussian_process._covariance import Covariance, pairs_times

# Every kernel is 0 this far out. Capping there keeps 0 × infinity from arising.
_FARTHEST = 1e6
# Closer pairs add nothing to a gradient but rounding, once divided by their squared distance.
_CLOSEST = 1e-8
# Beyond this, the Bessel function overflows at distances that matter.
_LARGEST_NU = 30
_CLOSED_FORMS = (0.5, 1.5, 2.5, math.inf)
# The median of so many rows is not moved by a few far ones.
_ROWS_FOR_CENTRE = 15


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
        The range in which it is fitted. "auto" is a wide range around the spread of ``X``.

    Examples
    --------
    >>> RBF([1, 100])([[0, 0]], [[1, 0], [0, 100]]).round(3).tolist()
    [[0.607, 0.607]]
    """

    length_scale: Annotated[float | Values, _check_scales] = 1.0
    length_scale_bounds: Bounds = "auto"

    _name = "length_scale"
    _is_variance = False

    def _smoothness(self) -> float:
        return math.inf

    def _scales_for(self, n_columns: int) -> Array:
        scales = self._values()
        if scales.size not in (1, n_columns):
            raise ParameterError(
                f"length_scale has {scales.size} values, but X has {n_columns} columns."
            )
        return scales

    def _units(self, reference: Array) -> tuple[Array, Array]:
        """What to subtract from each column, and then to multiply it by."""
        # Subtracting first keeps the digits of columns with a large offset.
        sample = reference[:: 1 + len(reference) // _ROWS_FOR_CENTRE]
        centre = np.sort(sample, axis=0)[len(sample) // 2]
        return centre, np.ones(len(centre)) / self._scales_for(len(centre))

    def _within(self, X: Array) -> Covariance:
        (centre, scale), nu = self._units(X), self._smoothness()
        # A column gets, of each pair's gain, its share of the squared distance.
        by_column = self._values().size > 1
        if nu in _CLOSED_FORMS:
            profile, slopes = _core.radial_within(
                nu, X, centre, scale, by_column, thread_count(None)
            )
        else:
            from scipy.spatial.distance import pdist

            distance = pdist((X - centre) * scale).clip(max=_FARTHEST)
            profile, slopes = _bessel_profile(distance, nu), None

        def times_slopes(pairs: Any) -> Any:
            return pairs * (_bessel_slopes(distance, nu, by_column) if slopes is None else slopes)

        def push(pairs: Any, diagonal: float, vector: Array) -> list[Array]:
            if by_column:
                return list(_squared_gaps_times((X - centre) * scale, times_slopes(pairs), vector))
            return [pairs_times(times_slopes(pairs), vector)]

        def pull_back(pairs: Array, diagonal: float) -> list[float]:
            gains = times_slopes(pairs)
            return list(_squared_gaps((X - centre) * scale, gains)) if by_column else [gains.sum()]

        return Covariance(profile, 1.0, pull_back, push)

    def _between(self, X: Array, Y: Array) -> Array:
        (centre, scale), nu = self._units(Y), self._smoothness()
        if nu in _CLOSED_FORMS:
            return _core.radial_between(nu, X, Y, centre, scale, thread_count(None))
        from scipy.spatial.distance import cdist

        distance = cdist((X - centre) * scale, (Y - centre) * scale)
        return _bessel_profile(distance.clip(max=_FARTHEST), nu)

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

    def _smoothness(self) -> float:
        return float(self.nu)


def _squared_gaps(points: Array, weights: Array) -> Array:
    """For each column, the weighted sum of the squared differences of all pairs of points."""
    from scipy.linalg.blas import dtrmm

    links = _core.unfold_pairs(weights, len(points))
    # NumPy has a BLAS of its own, whose threads would compete with those of SciPy's.
    pulls = points * (links.sum(axis=0) + links.sum(axis=1))[:, np.newaxis]
    pulls -= dtrmm(2.0, links.T, points.T, side=1, lower=1).T
    return np.asarray(np.einsum("ij,ij->j", points, pulls))


def _squared_gaps_times(points: Array, weights: Array, vector: Array) -> Array:
    """For each column, the vector times the matrix of those weighted squared differences."""
    from scipy.linalg.blas import dsymm

    moved = points * vector[:, np.newaxis]
    powers = np.column_stack([vector, moved, moved * points])
    links = _core.unfold_pairs(weights, len(points))
    sums = dsymm(1.0, links.T, powers.T, side=1, lower=1)
    first, second = np.split(sums[1:], 2)
    return np.asarray((points.T * sums[0] - 2 * first) * points.T + second)


def _bessel_profile(distance: Array, nu: float) -> Array:
    return _bessel_term(math.sqrt(2 * nu) * distance, nu, nu, at_zero=1.0)


def _bessel_slopes(distance: Array, nu: float, per_square: bool) -> Array:
    """The derivative by the logarithm of a common length scale, or that over distance²."""
    z = math.sqrt(2 * nu) * distance
    slopes: Array = z * _bessel_term(z, nu, nu - 1, at_zero=0.0)
    if per_square:
        slopes /= np.where(distance > _CLOSEST, distance * distance, np.inf)
    return slopes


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
