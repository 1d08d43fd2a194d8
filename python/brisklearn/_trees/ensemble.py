"""The one model behind a tree, a forest and boosting: trees, and how their values combine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brisklearn._numeric.design import row_blocks
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array, Rows
from brisklearn._trees.structure import Planes, Tree, compile_trees, node_classes, value_shape

# Counting the usable cores takes longer than predicting so many rows.
_FEW_ROWS = 8
_SCORES_AT_ONCE = 2**20
# Keeps sums of the largest floats finite, and changes no digit.
SHRINK = 2.0**-40


def require_room_for_shares(n_rows: int, n_classes: int, copies: int = 1) -> None:
    require_memory(
        8.0 * copies * n_rows * n_classes,
        "A score for every row and class",
        "Pass fewer rows at a time, or use predict.",
    )


def _threads(rows: Rows, n_jobs: int | None) -> int:
    return 1 if rows.shape[0] <= _FEW_ROWS else thread_count(n_jobs)


@dataclass(eq=False)
class TreeEnsemble:
    """Sound trees and their native predictor. An estimator caches one, and never stores it.

    A row's raw prediction is the sum of its leaves' values, or with ``is_mean`` their mean. A
    ``baseline`` holds the scores before the first tree, and tree t then adds to score
    ``t % len(baseline)`` alone. With ``planes``, a node's feature of ``n_features + p`` stands for
    the row's score along plane p. No link function is applied.

    ``rows`` have passed the estimator's door: a float matrix with categories as codes, or a CSR
    array.
    """

    trees: list[Tree]
    n_features: int
    baseline: Array | None = None
    is_mean: bool = False
    may_overflow: bool = False
    planes: Planes | None = None

    def __post_init__(self) -> None:
        self.trees_per_round = 1 if self.baseline is None else len(self.baseline)
        self._predictor = compile_trees(
            self.trees, self.n_features, self.trees_per_round, self.planes
        )
        self._n_trees = np.array(len(self.trees), float)  # Twice as quick to divide by as an int.
        n_outputs, self._n_classes = value_shape(self.trees[0])
        self.width = self.trees_per_round * n_outputs * self._n_classes

    def predict(self, rows: Rows, n_jobs: int | None, chosen: Array | None = None) -> Array:
        """The raw predictions of all rows or of the ``chosen``, of shape (n_samples, width)."""
        if self._n_classes > 1 and rows.shape[0] > _FEW_ROWS:
            require_room_for_shares(rows.shape[0] if chosen is None else len(chosen), self.width)
        raw = self._predictor.sum(rows, _threads(rows, n_jobs), chosen, self.baseline)
        if self.is_mean:
            raw /= self._n_trees
        if self.may_overflow and not (is_finite := np.isfinite(raw)).all():
            alone = (TreeEnsemble([tree], self.n_features) for tree in self.trees)
            total = sum(one.predict(rows, n_jobs, chosen) * SHRINK for one in alone)
            return np.where(is_finite, raw, total / (len(self.trees) * SHRINK))
        return raw

    def predict_in_blocks(
        self, rows: Rows, n_jobs: int | None, finish: Callable[[Array], Array]
    ) -> Array:
        """``finish(predict(rows))``, without the raw predictions of all rows at once."""
        if rows.shape[0] * self.width <= _SCORES_AT_ONCE:
            return finish(self.predict(rows, n_jobs))
        blocks = row_blocks(rows.shape[0], self.width, cells=_SCORES_AT_ONCE)
        return np.concatenate([finish(self.predict(rows[block], n_jobs)) for block in blocks])

    def stages(self, rows: Rows, n_jobs: int | None) -> Iterator[Array]:
        """Of an ensemble with a baseline, the raw predictions after each round."""
        assert self.baseline is not None
        raw, count = self.baseline, self.trees_per_round
        for first in range(0, len(self.trees), count):
            raw = raw + round_scores(self.trees[first : first + count], rows, n_jobs)
            yield raw.copy()

    def leaves(self, rows: Rows, n_jobs: int | None) -> Array:
        """The number of each row's leaf in each tree, of shape (n_samples, n_trees)."""
        return self._predictor.leaves(rows, _threads(rows, n_jobs))

    def best_classes(self, rows: Rows, n_jobs: int | None) -> Array:
        """Of trees of class shares, the ``argmax`` of the raw predictions."""
        if len(self.trees) == 1:
            return self._node_classes.take(self.leaves(rows, n_jobs)[:, 0])
        if rows.shape[0] <= _FEW_ROWS:
            return np.asarray(self.predict(rows, 1).argmax(1))
        return self.predict_in_blocks(rows, n_jobs, lambda raw: raw.argmax(1))

    @cached_property
    def _node_classes(self) -> Array:
        return node_classes(self.trees[0])


def round_scores(trees: list[Tree], rows: Rows, n_jobs: int | None) -> Array:
    """What one round of boosting adds to the raw predictions: a column for each tree."""
    return TreeEnsemble(trees, rows.shape[1], np.zeros(len(trees))).predict(rows, n_jobs)
