"""The one model behind a tree, a forest and boosting: trees, and how their values combine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array
from brisklearn._trees.shares import require_room_for_shares
from brisklearn._trees.structure import (
    Tree,
    compile_trees,
    impurity_decreases,
    normalised,
    value_shape,
)

# Counting the usable cores takes longer than predicting so many rows.
_FEW_ROWS = 8
_SCORES_AT_ONCE = 2**20
# Keeps sums of the largest floats finite, and changes no digit.
SHRINK = 2.0**-40


class TreeEnsemble:
    """Sound trees and their native predictor. An estimator caches one, and never stores it.

    A row's raw prediction is the sum of its leaves' values, or with ``is_mean`` their mean. A
    ``baseline`` holds the scores before the first tree, and tree t then adds to score
    ``t % len(baseline)`` alone. No link function is applied.

    ``rows`` have passed the estimator's door: they are a float matrix, with categories as codes.
    """

    def __init__(
        self,
        trees: Sequence[Tree],
        n_features: int,
        baseline: Array | None = None,
        is_mean: bool = False,
        may_overflow: bool = False,
    ) -> None:
        self.trees, self.n_features = list(trees), n_features
        self.baseline, self.is_mean = baseline, is_mean
        self.trees_per_round = 1 if baseline is None else len(baseline)
        self._may_overflow = may_overflow
        self._predictor = compile_trees(self.trees, n_features, self.trees_per_round)
        n_outputs, self._n_classes = value_shape(self.trees[0])
        self.width = self.trees_per_round * n_outputs * self._n_classes

    def predict(self, rows: Array, n_jobs: int | None, chosen: Array | None = None) -> Array:
        """The raw predictions of all rows or of the ``chosen``, of shape (n_samples, width)."""
        is_few = len(rows) <= _FEW_ROWS
        if self._n_classes > 1 and not is_few:
            require_room_for_shares(len(rows if chosen is None else chosen), self.width)
        raw = self._predictor.sum(
            rows, 1 if is_few else thread_count(n_jobs), chosen, self.baseline
        )
        if self.is_mean:
            raw /= len(self.trees)
        if self._may_overflow and not (is_finite := np.isfinite(raw)).all():
            alone = (TreeEnsemble([tree], self.n_features) for tree in self.trees)
            total = sum(one.predict(rows, n_jobs, chosen) * SHRINK for one in alone)
            return np.where(is_finite, raw, total / (len(self.trees) * SHRINK))
        return raw

    def predict_in_blocks(
        self, rows: Array, n_jobs: int | None, finish: Callable[[Array], Array]
    ) -> Array:
        """``finish(predict(rows))``, without the raw predictions of all rows at once."""
        if len(rows) * self.width <= _SCORES_AT_ONCE:
            return finish(self.predict(rows, n_jobs))
        blocks = row_blocks(len(rows), self.width, cells=_SCORES_AT_ONCE)
        return np.concatenate([finish(self.predict(rows[block], n_jobs)) for block in blocks])

    def stages(self, rows: Array, n_jobs: int | None) -> Iterator[Array]:
        """Of an ensemble with a baseline, the raw predictions after each round."""
        assert self.baseline is not None
        raw, count = self.baseline, self.trees_per_round
        zeros = np.zeros(count)
        for first in range(0, len(self.trees), count):
            steps = TreeEnsemble(self.trees[first : first + count], self.n_features, zeros)
            raw = raw + steps.predict(rows, n_jobs)
            yield raw.copy()

    def leaves(self, rows: Array, n_jobs: int | None) -> Array:
        """The number of each row's leaf in each tree, of shape (n_samples, n_trees)."""
        return self._predictor.leaves(rows, 1 if len(rows) <= _FEW_ROWS else thread_count(n_jobs))

    def importances(self) -> Array:
        """Each column's share of a lone tree's fall in impurity, or the mean share of a forest."""
        shares: Array = np.sum([impurity_decreases(tree) for tree in self.trees], axis=0)
        return normalised(shares) if self.is_mean else shares
