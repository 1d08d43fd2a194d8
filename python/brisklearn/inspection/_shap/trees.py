"""Exact values of trees, ours and scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from brisklearn import _core
from brisklearn._input.numbers import check_matrix
from brisklearn._runtime.types import Array, Data, Rows
from brisklearn._trees.ensemble import TreeEnsemble
from brisklearn._trees.model import TreeModel
from brisklearn._trees.structure import LeafShares
from brisklearn.inspection._shap import outputs
from brisklearn.inspection._shap.result import Credits, part_of, require_room
from brisklearn.inspection._shap.steps import kind_of

_NONE = np.empty(0, np.int32)
_SPLITS_AT_ONCE = 2**20
# A split is laid out for each class below it, and most splits are near the leaves.
_MOST_COPIES = 16
_TASKS = ("Classifier", "Regressor")
_AVERAGED = {
    family + task
    for family in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
    for task in _TASKS
}
_EXACT_BOOSTERS = {"GradientBoosting" + task for task in _TASKS}
_BINNED_BOOSTERS = {"HistGradientBoosting" + task for task in _TASKS}


class TreeNodes(NamedTuple):
    """A tree as ``_core.tree_shap`` reads it."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    gaps_left: Array
    covers: Array  # how much training data reached each node
    values: Array
    width: int
    first_output: int = 0
    category_starts: Array = _NONE
    categories: Array = _NONE
    value_starts: Array | None = None
    value_classes: Array | None = None


@dataclass(frozen=True)
class TreeSum:
    """``baseline`` plus ``scale`` times the values of the trees."""

    trees: list[TreeNodes]
    scale: float
    baseline: Array

    def credits(
        self,
        rows: Rows,
        background: Rows | None,
        players: Array,
        n_players: int,
        threads: int,
        progress: Callable[[float], object],
    ) -> Credits:
        shape = (rows.shape[0], n_players, len(self.baseline))
        require_room(*shape)
        values, base, batches = np.zeros(shape), self.baseline, self._batches()
        for trees in batches:
            base = base + _core.add_tree_shap(
                trees,
                self.scale,
                rows,
                background,
                players,
                values,
                threads,
                part_of(progress, len(batches)),
            )
        return Credits(values, base)

    def _batches(self) -> list[list[TreeNodes]]:
        """The core lays out each output of each tree, which for many classes takes much room."""
        sizes = [len(tree.left) // 2 * min(tree.width, _MOST_COPIES) for tree in self.trees]
        numbers = np.cumsum(sizes) // _SPLITS_AT_ONCE
        ends = [*np.flatnonzero(np.diff(numbers)) + 1, len(sizes)]
        return [self.trees[start:end] for start, end in pairwise([0, *ends])]


class Trees(NamedTuple):
    total: TreeSum
    read: Callable[[Data], Rows]
    sources: Array  # for each column that the trees read, the model's input column
    units: str


def trees_of(model: Any) -> Trees | None:
    """None unless the model's scores are a sum of trees that test one column at a time."""
    kind = kind_of(model)
    if kind not in _AVERAGED | _EXACT_BOOSTERS | _BINNED_BOOSTERS:
        return None
    classes, sources = outputs.classes_of(model), np.arange(model.n_features_in_)
    read: Callable[[Data], Rows]
    if isinstance(model, TreeModel):
        if kind in _EXACT_BOOSTERS and vars(model)["_baseline"] is None:
            return None
        total = sum_of(model._ensemble(), classes is not None, by_count=kind in _BINNED_BOOSTERS)
        # A column of very many categories is read as a mean target for each score.
        read, sources = model._coded, getattr(model, "_origins", sources)
    elif kind in _BINNED_BOOSTERS:
        total, read = _binned_sum(model), lambda X: _rows(model._preprocess_X(X, reset=False))
        if model.is_categorical_ is not None:
            sources = np.argsort(~model.is_categorical_, kind="stable")
    elif kind in _EXACT_BOOSTERS:
        if not (model.init is None or model.init == "zero"):
            return None
        total, read = _exact_sum(model), lambda X: _float32_rows(model, X, allow_nan=False)
    else:
        total = _averaged_sum(model, classes is not None)
        read = lambda X: _float32_rows(model, X, allow_nan=True)  # noqa: E731
    return Trees(total, read, sources, _units(model, kind, classes, len(total.baseline)))


def _units(model: Any, kind: str, classes: Array | None, count: int) -> str:
    if kind in _AVERAGED:
        return outputs.TARGET if classes is None else outputs.PROBABILITY
    loss = vars(model)["_loss"] if isinstance(model, TreeModel) else model.loss
    if classes is None:
        return outputs.LOG_TARGET if loss in ("poisson", "gamma") else outputs.TARGET
    return outputs.DECISION if loss == "exponential" else outputs.logit_units(count)


def sum_of(ensemble: TreeEnsemble, is_classifier: bool, by_count: bool = False) -> TreeSum:
    trees = []
    for index, tree in enumerate(ensemble.trees):
        covers = tree.n_node_samples if by_count else tree.weighted_n_node_samples
        nodes = _nodes(tree, covers, tree._values, is_classifier)._replace(
            first_output=index % ensemble.trees_per_round,
            category_starts=tree.category_starts,
            categories=tree.categories,
        )
        trees.append(nodes)
    baseline = np.zeros(trees[0].width) if ensemble.baseline is None else ensemble.baseline
    return TreeSum(trees, 1 / len(trees) if ensemble.is_mean else 1.0, baseline)


def _nodes(tree: Any, covers: Array, values: Array | LeafShares, is_classifier: bool) -> TreeNodes:
    tests = tree.feature, tree.threshold, tree.missing_go_to_left
    shared = (tree.children_left, tree.children_right, *tests, covers)
    if isinstance(values, LeafShares):
        listed = TreeNodes(*shared, values.shares, values.n_classes)
        return listed._replace(value_starts=values.starts, value_classes=values.classes)
    table = values.reshape(len(values), -1)
    if is_classifier and table.shape[1] == 2:
        table = table[:, 1:]
    return TreeNodes(*shared, table, table.shape[1])


def _rows(X: Data) -> Rows:
    return np.ascontiguousarray(X, np.float64)


def _float32_rows(model: Any, X: Data, allow_nan: bool) -> Rows:
    from sklearn.utils.validation import validate_data

    finite = "allow-nan" if allow_nan else True
    options = {"dtype": np.float32, "accept_sparse": "csr", "ensure_all_finite": finite}
    return check_matrix(
        validate_data(model, X, reset=False, **options), allow_nan=True, sparse=True
    )


def _their_nodes(member: Any, is_classifier: bool) -> TreeNodes:
    tree = member.tree_
    return _nodes(tree, tree.weighted_n_node_samples, tree.value, is_classifier)


def _averaged_sum(model: Any, is_classifier: bool) -> TreeSum:
    trees = [_their_nodes(each, is_classifier) for each in getattr(model, "estimators_", [model])]
    return TreeSum(trees, 1 / len(trees), np.zeros(trees[0].width))


def _exact_sum(model: Any) -> TreeSum:
    trees = [
        _their_nodes(member, is_classifier=False)._replace(first_output=output)
        for (_, output), member in np.ndenumerate(model.estimators_)
    ]
    start = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))
    return TreeSum(trees, model.learning_rate, start[0])


def _binned_sum(model: Any) -> TreeSum:
    trees = [
        _binned_nodes(predictor)._replace(first_output=output)
        for predictors in model._predictors
        for output, predictor in enumerate(predictors)
    ]
    return TreeSum(trees, 1.0, model._baseline_prediction.ravel())


def _binned_nodes(predictor: Any) -> TreeNodes:
    nodes = predictor.nodes
    is_split, gaps_left = nodes["is_leaf"] == 0, nodes["missing_go_to_left"]
    is_subset = is_split & (nodes["is_categorical"] != 0)
    words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][is_subset]].astype("<u4")
    goes_left = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
    owners, codes = np.nonzero(goes_left != gaps_left[is_subset, np.newaxis])
    return TreeNodes(
        np.where(is_split, nodes["left"].astype(np.intp), -1),
        nodes["right"],
        nodes["feature_idx"],
        np.where(is_subset, np.nan, nodes["num_threshold"]),
        gaps_left,
        nodes["count"],
        nodes["value"],
        width=1,
        category_starts=np.flatnonzero(is_subset)[owners].searchsorted(np.arange(len(nodes) + 1)),
        categories=codes.astype(np.int32),
    )
