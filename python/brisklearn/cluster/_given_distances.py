"""Checking HDBSCAN's precomputed distances, which may carry the rounding of a matrix product."""

import numpy as np

from brisklearn._input.frames import is_sparse
from brisklearn._numeric.distances import check_precomputed, with_stored_zeros
from brisklearn._runtime.types import Array, Data, Rows

_TILE = 512
# One less a similarity can come out this far below zero, if the product was in float32.
_MOST_BELOW_ZERO = 1e-5


def check_distances(matrix: Rows, X: Data, min_samples: int) -> Rows:
    """``matrix`` is ``X`` as checked numbers."""
    if not is_sparse(matrix) and 0 < -matrix.min() <= _MOST_BELOW_ZERO * min(matrix.max(), 1):
        matrix = np.maximum(matrix, 0)
    distances = with_stored_zeros(check_precomputed(matrix, square=True), X)
    if not _is_symmetric(distances):
        raise ValueError(
            "With metric='precomputed', X must be symmetric, but it is not. Pass "
            "np.maximum(X, X.T), or for a sparse graph of neighbours X.maximum(X.T)."
        )
    if is_sparse(distances) and (fewest := np.diff(distances.indptr).min()) < min_samples:
        raise ValueError(
            f"A row of the sparse distances stores only {fewest}, fewer than min_samples="
            f"{min_samples}. Lower min_samples, or compute a graph with more neighbours."
        )
    return distances


def _is_symmetric(distances: Rows) -> bool:
    share = 1e-4 if distances.dtype == np.float32 else 1e-7
    if is_sparse(distances):
        return bool((abs(distances - distances.T) > share * distances).nnz == 0)
    tiles = [slice(first, first + _TILE) for first in range(0, len(distances), _TILE)]
    pairs = ((distances[a, b], distances[b, a].T) for i, a in enumerate(tiles) for b in tiles[i:])
    return all(np.array_equal(a, b) or _are_close(a, b, share) for a, b in pairs)


def _are_close(first: Array, second: Array, share: float) -> bool:
    # A distance near zero is what is left of larger terms, and has their rounding.
    largest = first.max(initial=0, where=first < np.inf)
    return bool(np.allclose(first, second, share, share / 100 * largest))
