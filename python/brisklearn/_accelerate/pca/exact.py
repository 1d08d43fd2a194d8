"""What an SVD of the centred table would find, from the products of its shorter side."""

import numpy as np

from brisklearn._numeric.centred import Centred
from brisklearn._numeric.design import project
from brisklearn._numeric.spectrum import Spectrum, leading_eigenpairs

# An eigenvalue down to this share of the largest has about ten correct digits.
TRUSTED_SHARE = 1e-6
# Below this share a variance is the rounding of the rows, also for an SVD.
_NOISE_SHARE = 1e-26


def of_columns(table: Centred, wanted: float) -> Spectrum:
    """At least the ``wanted`` count or share. They and the sum of the others are accurate."""
    covariance = table.covariance()
    side, total = len(covariance), covariance.trace()
    found = leading_eigenpairs(covariance, wanted if wanted >= 1 else side)
    if wanted < 1:
        # One more, in case the caller's rounding takes it.
        count = np.searchsorted(np.cumsum(found.variances), wanted * total) + 2
        if is_resolved(found._replace(variances=found.variances[:count]), total):
            return found
    elif wanted < side:
        if is_resolved(found, total):
            return found
        found = leading_eigenpairs(covariance, side)
    return _sharpened(table, found, _NOISE_SHARE * found.variances[0])


def is_resolved(found: Spectrum, total: float) -> bool:
    least = min(found.variances[-1], total - found.variances.sum())
    return bool(least > TRUSTED_SHARE * found.variances[0])


def _sharpened(table: Centred, found: Spectrum, noise: float) -> Spectrum:
    """Products blur small variances beside large ones, so their span is decomposed on its own."""
    variances, axes = found
    is_blurred = variances < TRUSTED_SHARE * variances[0]
    if variances[0] <= noise or not is_blurred.any():
        return found
    span = axes[is_blurred]
    along = project(table.X, table.mean, span, table.threads)
    rest = Centred.of(along, False, table.threads)
    within = _sharpened(rest, leading_eigenpairs(rest.covariance(), len(span)), noise)
    variances[is_blurred], axes[is_blurred] = within.variances, within.axes @ span
    order = np.argsort(-variances, kind="stable")
    return Spectrum(variances[order], axes[order])


def of_rows(table: Centred, wanted: int) -> Spectrum:
    """The same for a table with more columns than rows."""
    n_rows = len(table.X)
    if wanted < n_rows - 1:
        found = table.by_products(wanted, False)
        if is_resolved(found, table.variances.sum() * n_rows / (n_rows - 1)):
            return found
    return table.by_products(n_rows, False)


def with_rounding(table: Centred, found: Spectrum) -> Spectrum:
    """No variance below the rounding of the positions, which whitening would otherwise blow up."""
    # The mean's part stays below the variance that storing the values has given them.
    rounding = float(np.finfo(table.X.dtype).eps) ** 2 * (table.variances + table.mean**2 / 100)
    variances = np.maximum(found.variances, found.along_axes(rounding))
    order = np.argsort(-variances, kind="stable")
    return Spectrum(variances[order], found.axes[order])
