"""The parameters of a Gaussian mixture, and the factors of its precisions.

Covariances, precisions and factors are held as stacks: (k, d, d) for "full", (1, d, d) for "tied",
and (k, d) for both "diag" and "spherical". LAPACK is called here, so hold BLAS to one thread.
"""

from typing import Any, NamedTuple

import numpy as np

from brisklearn._numeric.rounding import EPSILON
from brisklearn._runtime.types import Array


class Mixture(NamedTuple):
    weights: Array
    means: Array
    factors: Array  # a precision is its factor times the transpose of that


class Collapse(ValueError):
    """A covariance has no inverse."""

    def __init__(self, *_: Any) -> None:
        super().__init__(
            "A component has an ill-defined empirical covariance: its samples are too few, or "
            "constant in a feature or a combination of features. Raise reg_covar or leave it at "
            "'auto', lower n_components, or drop features that repeat others."
        )


def public_shape(kind: str, k: int, d: int) -> tuple[int, ...]:
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[kind]


def stacked(kind: str, public: Any, d: int) -> Array:
    values = np.asarray(public, np.float64)
    if kind == "spherical":
        return values.reshape(-1, 1).repeat(d, axis=1)
    return values[np.newaxis] if kind == "tied" else values


def unstacked(kind: str, stack: Array) -> Array:
    return np.array(stack[:, 0] if kind == "spherical" else stack[0] if kind == "tied" else stack)


def diagonals(stack: Array) -> Array:
    """A view that can be written to."""
    return np.einsum("kii->ki", stack) if stack.ndim == 3 else stack


def factors_of(covariances: Array, *, mends: bool = False) -> Array:
    """With ``mends``, a matrix that only rounding keeps from being singular is widened in place.

    That happens where features in large units repeat each other, or a component has few rows.
    """
    if covariances.ndim == 2:
        if not ((covariances > 0) & (covariances < np.inf)).all():
            raise Collapse
        return np.asarray(1 / np.sqrt(covariances))
    from scipy.linalg.lapack import dpotrf, dtrtri

    factors, variances = np.empty_like(covariances), diagonals(covariances)
    noise = np.sqrt(max(64, 8 * covariances.shape[1]) * EPSILON * np.abs(variances))
    for index, covariance in enumerate(covariances):
        root, fault = dpotrf(covariance)
        if mends and (fault or (root.diagonal() < noise[index]).any()):
            # So far above the noise that the likelihood does not flicker between iterations.
            variances[index] *= 1 + 1e-10
            root, fault = dpotrf(covariance)
        if fault:
            raise Collapse
        factors[index] = dtrtri(root, overwrite_c=True)[0]
    if not (np.isfinite(factors).all() and diagonals(factors).all()):
        raise Collapse
    return factors


def factors_from_precisions(precisions: Array) -> Array:
    if precisions.ndim == 2:
        return np.asarray(np.sqrt(precisions))
    # Reversing rows and columns makes a lower triangle an upper one.
    return np.ascontiguousarray(np.linalg.cholesky(precisions[:, ::-1, ::-1])[:, ::-1, ::-1])


def precisions_of(factors: Array) -> Array:
    return np.asarray(factors * factors if factors.ndim == 2 else factors @ factors.swapaxes(1, 2))


def covariances_of(factors: Array) -> Array:
    if factors.ndim == 2:
        return np.asarray(1 / (factors * factors))
    roots = np.linalg.inv(factors)
    return np.asarray(roots.swapaxes(1, 2) @ roots)


def public_attributes(kind: str, mixture: Mixture, covariances: Array | None) -> dict[str, Array]:
    """The fitted arrays, by scikit-learn's names and in its shapes."""
    factors = mixture.factors
    stacks = {
        "covariances_": covariances_of(factors) if covariances is None else covariances,
        "precisions_cholesky_": factors,
        "precisions_": precisions_of(factors),
    }
    arrays = {"weights_": np.array(mixture.weights), "means_": np.array(mixture.means)}
    return arrays | {name: unstacked(kind, stack) for name, stack in stacks.items()}
