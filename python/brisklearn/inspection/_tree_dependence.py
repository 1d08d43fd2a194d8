"""Partial dependence of our tree models, which need read the table only once."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from brisklearn._input.features import fitted_labels
from brisklearn._input.frames import is_sparse
from brisklearn._numeric.design import dense_rows, row_blocks
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import is_ours
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.growth import AxisTrees
from brisklearn._trees.model import TreeModel
from brisklearn._trees.structure import Tree
from brisklearn.inspection._grids import Axis, Source

# A step asks each tree that changes twice, and in a smaller and so slower batch.
_MOST_CHANGED = 1 / 3
# Predictions that have shrunk further would show the rounding of the earlier ones.
_LEAST_SHARE_LEFT = 1e-3


def is_tree_model(model: Any) -> bool:
    """Whether all that it predicts follows from its trees."""
    if not (isinstance(model, TreeModel) and is_ours(type(model))):
        return False
    return isinstance(model, AxisTrees) or getattr(model, "_baseline", None) is not None


class TreeGrid:
    """A grid as trees read it: the ``columns`` that it sets, and their ``values`` at each point."""

    def __init__(self, model: Any, source: Source, axes: list[Axis], points: Array) -> None:
        self._model, self._source, self._axes, self._points = model, source, axes, points
        self._ensemble: TreeEnsemble = model._ensemble()
        # The model matches columns by name, and may add some of its own for a feature.
        positions = [axis.position for axis in axes]
        labels = fitted_labels(model)
        if source.frame is not None and labels is not None:
            place = {str(label): index for index, label in enumerate(labels)}
            positions = [place.get(str(source.frame.labels[i]), i) for i in positions]
        origins = getattr(model, "_origins", np.arange(model.n_features_in_))
        self.columns = np.flatnonzero(np.isin(origins, positions))
        blocks = (points[:, block] for block in row_blocks(points.shape[1], source.n_columns))
        tables = (source.varied(np.zeros(part.shape[1], np.intp), axes, part) for part in blocks)
        self.values = np.concatenate([dense_rows(model._coded(t)[:, self.columns]) for t in tables])

    def responses(self, method: str) -> Iterator[Array]:
        """What ``method`` gives for all rows, at each point in turn."""
        model, ensemble, n_rows = self._model, self._ensemble, self._source.n_rows
        first = np.repeat(self._points[:, :1], n_rows, axis=1)
        rows = np.array(model._coded(self._source.varied(np.arange(n_rows), self._axes, first)))
        raw = ensemble.predict(rows, model.n_jobs)
        yield self._finished(raw, method)
        largest = np.abs(raw).max()
        cells = np.array([self._cells(tree) for tree in ensemble.trees])
        for values, is_changed in zip(self.values[1:], (np.diff(cells) != 0).T, strict=True):
            is_step = is_changed.mean() <= _MOST_CHANGED and not ensemble.may_overflow
            if is_step:
                raw = raw + self._change(rows, values, is_changed)
                largest = max(largest, size := np.abs(raw).max())
                is_step = size >= largest * _LEAST_SHARE_LEFT
            if not is_step:
                rows[:, self.columns] = values
                raw = ensemble.predict(rows, model.n_jobs)
                largest = np.abs(raw).max()
            yield self._finished(raw, method)

    def _finished(self, raw: Array, method: str) -> Array:
        if self._ensemble.baseline is not None:
            linked: Array = self._model._from_scores(method, raw)
            return linked
        return raw.clip(0, 1) if method == "predict_proba" else raw

    def _change(self, rows: Array, values: Array, is_changed: Array) -> Array:
        """Move the rows on to the next point. Only trees with a threshold on the way are asked."""
        ensemble, n_jobs = self._ensemble, self._model.n_jobs
        groups = np.arange(len(is_changed)) % ensemble.trees_per_round
        parts = {
            group: TreeEnsemble(
                list(compress(ensemble.trees, is_changed & (groups == group))), ensemble.n_features
            )
            for group in np.unique(groups[is_changed]).tolist()
        }
        change = np.zeros((len(rows), ensemble.width)).reshape(
            len(rows), ensemble.trees_per_round, -1
        )
        for group, part in parts.items():
            change[:, group] -= part.predict(rows, n_jobs)
        rows[:, self.columns] = values
        for group, part in parts.items():
            change[:, group] += part.predict(rows, n_jobs)
        return change.reshape(len(rows), -1) / (len(ensemble.trees) if ensemble.is_mean else 1)

    def _cells(self, tree: Tree) -> Array:
        """A number for each point, the same for neighbours that the tree cannot tell apart."""
        differs = np.zeros(len(self.values) - 1, bool)
        for column, values in zip(self.columns, self.values.T, strict=True):
            if len(thresholds := np.sort(tree.threshold[tree.feature == column])):
                is_ordered = not np.isnan(thresholds[-1])
                cells = np.searchsorted(thresholds, values) if is_ordered else values
                differs |= np.diff(np.where(np.isnan(values), -1, cells)) != 0
        return np.append(0, differs.cumsum())

    def by_recursion(self) -> Array:
        """Raw scores without a baseline, of shape (n_outputs, n_points), by Friedman's method."""
        ensemble = self._ensemble
        count = ensemble.trees_per_round
        totals = np.zeros((count, ensemble.width // count, len(self.values)))
        for index, tree in enumerate(ensemble.trees):
            totals[index % count] += self._weighted_leaves(tree) / (
                len(ensemble.trees) if ensemble.is_mean else 1
            )
        return totals.reshape(ensemble.width, -1)

    def _weighted_leaves(self, tree: Tree) -> Array:
        """A point takes its own side of the grid's splits, and both sides of others, by weight."""
        is_split, weights = tree.children_left >= 0, tree.weighted_n_node_samples
        splits = np.flatnonzero(is_split & np.isin(tree.feature, self.columns))
        # A part is the root or a child of these splits, with all below it down to the next ones.
        tops = np.concatenate([[0], tree.children_left[splits], tree.children_right[splits]])
        above = np.zeros(tree.node_count, np.intp)
        above[tree.children_left[is_split]] = np.flatnonzero(is_split)
        above[tree.children_right[is_split]] = np.flatnonzero(is_split)
        above[tops] = tops
        for _ in range(tree.node_count.bit_length()):
            above = above[above]
        numbers = np.zeros(tree.node_count, np.intp)
        numbers[tops] = np.arange(len(tops))
        parts, shares = numbers[above], weights / weights[above]
        leaves = np.flatnonzero(~is_split)
        sums = np.zeros((len(tops), tree.value[0].size))
        np.add.at(
            sums, parts[leaves], tree.value[leaves].reshape(len(leaves), -1) * shares[leaves, None]
        )

        totals = np.zeros((sums.shape[1], len(self.values)))
        for block in row_blocks(len(self.values), len(tops), cells=2**21):
            goes_left = self._sides(tree, splits, self.values[block])
            reach = np.empty((len(tops), goes_left.shape[1]))
            reach[0], ready = 1, np.flatnonzero(parts[splits] == 0)
            while len(ready):
                arriving = reach[parts[splits[ready]]] * shares[splits[ready], None]
                reach[1 + ready] = arriving * goes_left[ready]
                reach[1 + len(splits) + ready] = arriving * ~goes_left[ready]
                is_reached = np.zeros(len(tops), bool)
                is_reached[1 + ready] = is_reached[1 + len(splits) + ready] = True
                ready = np.flatnonzero(is_reached[parts[splits]])
            totals[:, block] = np.einsum("pk,pg->kg", sums, reach)
        return totals

    def _sides(self, tree: Tree, splits: Array, values: Array) -> Array:
        """Whether each split sends each point left."""
        met = values.T[np.searchsorted(self.columns, tree.feature[splits])]
        gaps_left = tree.missing_go_to_left[splits, None] != 0
        goes_left: Array = np.where(np.isnan(met), gaps_left, met <= tree.threshold[splits, None])
        for place in np.flatnonzero(np.isnan(tree.threshold[splits])):
            is_listed = np.isin(met[place], tree.listed_categories(splits[place]))
            goes_left[place] = is_listed != gaps_left[place]
        return goes_left


def can_sweep(model: Any, source: Source) -> bool:
    """Whether ``TreeGrid.responses`` applies."""
    knows_link = isinstance(model, AxisTrees) or hasattr(model, "_from_scores")
    return is_tree_model(model) and knows_link and not is_sparse(source.data)
