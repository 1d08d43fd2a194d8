"""A sparse matrix on fewer columns, with the same optimum.

An empty column gets the coefficient 0. Columns whose only entry is in one and the same row are
multiples of each other, so an L2 penalty, or the shortest solution, shares a coefficient among them
in proportion, and they act as one column of their joint length. Half of a text's word pairs do.
"""

from __future__ import annotations

import numpy as np

from brisklearn._runtime.types import Array, Sparse

# A solver spends about as long on one coefficient as it takes to rewrite so many entries.
_ENTRIES_PER_COEFFICIENT = 10
# Beyond this and its inverse, squares are unsafe, and an error may have to name a column.
_LARGEST_ENTRY = 1e100


class FewerColumns:
    """Column j of the original is ``factors[j]`` times column ``places[j]`` of ``X``."""

    def __init__(self, X: Sparse, counts: Array, may_merge: bool) -> None:
        from scipy.sparse import csr_array

        is_kept = counts > may_merge
        n_kept = np.count_nonzero(is_kept)
        self._places, self._factors = (is_kept.cumsum() - 1) * is_kept, is_kept.astype(float)
        lone = np.flatnonzero(~is_kept[X.indices])
        rows = np.unique(np.searchsorted(X.indptr, lone, "right"), return_inverse=True)[1]
        lengths = np.sqrt(np.bincount(rows, np.square(X.data[lone], dtype=float)))
        self._places[X.indices[lone]] = n_kept + rows
        self._factors[X.indices[lone]] = X.data[lone] / lengths[rows]
        parts = self._factors, self._places, np.arange(len(counts) + 1)
        self._merging = csr_array(parts, (len(counts), n_kept + len(lengths)))
        self.X = X @ self._merging
        self.X.sort_indices()

    @staticmethod
    def if_worthwhile(X: Sparse, n_scores: int, may_merge: bool) -> FewerColumns | None:
        if X.shape[1] * n_scores * _ENTRIES_PER_COEFFICIENT <= X.nnz or X.nnz == 0:
            return None
        counts = np.bincount(X.indices, minlength=X.shape[1])
        n_lone = np.count_nonzero(counts == 1) * may_merge
        n_spared = np.count_nonzero(counts == 0) + max(n_lone - X.shape[0], n_lone // 2)
        if n_spared * n_scores * _ENTRIES_PER_COEFFICIENT <= X.nnz:
            return None
        sizes = np.abs(X.data)
        is_tame = float(sizes.min()) > 1 / _LARGEST_ENTRY and float(sizes.max()) < _LARGEST_ENTRY
        return FewerColumns(X, counts, may_merge) if is_tame else None

    def narrowed(self, coef: Array) -> Array:
        """Rows of coefficients that give on ``X`` the scores that these give on the original."""
        found: Array = coef @ self._merging
        return found

    def widened(self, coef: Array) -> Array:
        """The inverse of ``narrowed``."""
        found: Array = coef.take(self._places, axis=1)
        found *= self._factors
        return found
