"""scikit-learn's randomised result for the same draws, by a shorter way.

Let M be the centred table or its transpose, whichever is tall, and G = M'M. The result is the SVD
of M within the span of M Gⁿ Ω, for a random Ω. Only the short side needs to be kept orthonormal on
the way, and where G is cheaper than the passes that it saves, it is formed once.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lu, qr

from brisklearn import _core
from brisklearn._accelerate.fallback import require
from brisklearn._numeric.centred import Centred
from brisklearn._runtime.types import Array

# A variance down to this share of the largest keeps seven digits, or four in float32 products.
_TRUSTED_SHARE, _TRUSTED_IN_SINGLE = 1e-8, 1e-3
# A direction below this share is rounding, which normalising it would blow up.
_NOISE_SHARE, _NOISE_IN_SINGLE = 1e-13, 1e-6
# A pass for fewer vectors is no faster, since it waits for memory.
_NARROWEST_BLOCK = 24
# Leaving out constant columns, such as the margins of images, repays a copy from this share on.
_CONSTANT_SHARE = 0.1
BLURRED = "components with almost no variance"


class Factors(NamedTuple):
    """Positions along the axes, each scaled to length one; singular values; the axes as rows."""

    U: Array
    sizes: Array
    axes: Array


def factorise(table: Centred, count: int, start: Array, n_steps: int) -> Factors:
    n_rows, n_columns = table.X.shape
    # The last axis has no more variance than all but the largest columns have together.
    rising = np.sort(table.variances)
    require(rising[: n_columns - count + 1].sum() > _TRUSTED_SHARE * rising[-1], BLURRED)
    varying = np.flatnonzero(table.variances)
    is_narrower = start.shape[1] <= len(varying) <= (1 - _CONSTANT_SHARE) * n_columns
    if n_rows < n_columns or not is_narrower:
        return _factorise(table, count, start, n_steps)
    X, mean, variances = (part.take(varying, axis=-1) for part in table[:3])
    narrow = table._replace(X=X, mean=mean, variances=variances)
    found = _factorise(narrow, count, start[varying], n_steps)
    axes = np.zeros((count, n_columns))
    axes[:, varying] = found.axes
    return found._replace(axes=axes)


def _factorise(table: Centred, count: int, start: Array, n_steps: int) -> Factors:
    X, unit = table.X, np.sqrt(table.variances.max())
    scale, is_wide = np.full(X.shape[1], 1 / unit), X.shape[1] > len(X)
    design = _core.Design(X, table.mean, scale, None, table.is_single, table.threads)

    def times_table(vectors: Array) -> Array:
        return design.combine_rows(vectors).T if is_wide else design.project(vectors.T)

    def times_products(vectors: Array) -> Array:
        if products is not None:
            return products.project(vectors.T)
        image = times_table(vectors)
        return design.project(image.T) if is_wide else design.combine_rows(image).T

    side, products = len(start), None
    if side < 4 * (n_steps + 1) * max(start.shape[1], _NARROWEST_BLOCK):
        in_double = _core.Design(X, table.mean, scale, None, False, table.threads)
        G = _core.row_gram(in_double) if is_wide else design.gram()
        products = _core.Design(G, np.zeros(side), np.ones(side), None, False, table.threads)
    basis = start
    for _ in range(n_steps - 1):
        basis = lu(times_products(basis), permute_l=True, check_finite=False)[0]
    basis = times_products(basis) if n_steps else basis
    basis = qr(basis, mode="economic", check_finite=False)[0]

    image = times_products(basis)
    squares, turn = eigh(basis.T @ image, driver="evd", check_finite=False)
    trusted = _TRUSTED_IN_SINGLE if table.is_single else _TRUSTED_SHARE
    if table.is_single and squares[-count] <= trusted * squares[-1]:
        return _factorise(table._replace(is_single=False), count, start, n_steps)
    require(squares[-count] > trusted * squares[-1], BLURRED)
    is_real = squares > (_NOISE_IN_SINGLE if table.is_single else _NOISE_SHARE) * squares[-1]
    # M basis turn is orthonormal, and `seen` is the transpose of M in those coordinates.
    turn = turn[:, is_real] / np.sqrt(squares[is_real])
    seen = image @ turn
    squares, inner = eigh(seen.T @ seen, driver="evd", check_finite=False)
    sizes, inner = np.sqrt(squares[::-1][:count]), inner[:, ::-1][:, :count]
    long, short = times_table(basis @ (turn @ inner)), seen @ (inner / sizes)
    return Factors(short, sizes * unit, long.T) if is_wide else Factors(long, sizes * unit, short.T)
