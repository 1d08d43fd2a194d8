"""The isolation forest, with scikit-learn's draws and so with its trees and scores."""

import math
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.ensemble import IsolationForest, _bagging, _iforest
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.random import sample_without_replacement
from sklearn.utils.validation import validate_data

from brisklearn import _core
from brisklearn._accelerate.borrowing import original
from brisklearn._accelerate.fallback import require, require_gain
from brisklearn._accelerate.trees import walking
from brisklearn._accelerate.trees.plans import Plan, new_member
from brisklearn._input.sparse import canonical_rows
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.threads import thread_count
from brisklearn._runtime.types import Array

# Up to this share, scikit-learn draws rows one at a time, and draws again after a repeat.
_LARGEST_SHARE_TRACKED = 0.01
# A tree's cost in nanoseconds. We rank each cell that it drew; scikit-learn passes over all rows.
_OURS_PER_CELL, _OURS_PER_COLUMN = 30, 400
_THEIRS_PER_TREE, _THEIRS_PER_ROW, _THEIRS_PER_STEP = 700_000, 8, 15
_NO_CATEGORIES = {"category_starts": np.empty(0, np.int64), "categories": np.empty(0, np.int32)}


def _size(given: Any, total: int) -> float:
    if isinstance(given, str):
        return min(256, total)
    return min(int(given), total) if isinstance(given, Integral) else float(given * total)


def _is_faster(model: Any, X: Any) -> bool:
    n_rows, n_columns = X.shape
    draws, width = _size(model.max_samples, n_rows), _size(model.max_features, n_columns)
    # The size of a sparse matrix is the number of its entries.
    ours = width * (_OURS_PER_COLUMN + _OURS_PER_CELL * draws * X.size / (n_rows * n_columns))
    theirs = _THEIRS_PER_ROW * n_rows + _THEIRS_PER_STEP * draws * math.log2(draws + 2)
    copied = X.size * width / n_columns if width < n_columns else 0
    return bool(ours < _THEIRS_PER_TREE + theirs + copied)


def _validated(model: Any, X: Any, **options: Any) -> Any:
    """The last step before the first draw, so the last at which to fall back."""
    X = validate_data(model, X, **options)
    values = X.data if issparse(X) else X
    if not _core.largest_magnitude(values.ravel("K")[None], thread_count(None)) < math.inf:
        require(not issparse(X) and not np.isinf(values).any(), "infinite values, or sparse NaN")
    require(not issparse(X) or X.indices.dtype == np.int32, "64-bit sparse indices")
    require_gain(_is_faster(model, X), "each tree draws too many cells to gain")
    return X


def _distinct_draws(n_population: int, n_samples: int, random_state: Any) -> Any:
    if n_samples / n_population > _LARGEST_SHARE_TRACKED:
        return sample_without_replacement(n_population, n_samples, random_state=random_state)
    drawn: dict[int, None] = {}
    while missing := n_samples - len(drawn):
        drawn |= dict.fromkeys(random_state.randint(n_population, size=missing).tolist())
    return np.array(list(drawn), int)


def _grow(
    n_trees: int, forest: Any, X: Any, y: Array, weights: Any, seeds: Array, *_: Any, **__: Any
) -> tuple[list[Any], list[Array]]:
    """In place of ``_parallel_build_estimators``. Each tree sees only the rows that it drew."""
    indices = original(_bagging._generate_indices, sample_without_replacement=_distinct_draws)
    draw = original(_bagging._generate_bagging_indices, _generate_indices=indices)
    sizes = (X.shape[1], X.shape[0], forest._max_features, forest._max_samples)
    rows = X.tocsr() if issparse(X) else X
    template, stream = forest._make_estimator(append=False), np.random.RandomState(0)
    trees, features, plan = [], [], None
    for seed in seeds.tolist():
        stream.seed(seed)  # Ten times as quick as making a stream.
        tree = new_member(template, stream)
        stream.seed(seed)
        columns, drawn = draw(stream, False, forest.bootstrap, *sizes, weights)
        distinct, counts = np.unique(drawn, return_counts=True)
        part = rows[distinct] if len(columns) == X.shape[1] else rows[distinct][:, columns]
        plan = plan or Plan(tree, part, y[distinct], None, check_input=False)
        plan.replace_rows(part, y[distinct, np.newaxis])
        plan.grow([tree], counts.astype(np.float64), n_jobs=1)
        trees.append(tree)
        features.append(columns)
    return trees, features


def _mean_depths(counts: Any) -> Array:
    """scikit-learn's function, without the check that takes most of its time."""
    return _unchecked_mean_depths(np.asarray(counts))  # type: ignore[no-any-return]


_unchecked_mean_depths = original(
    _iforest._average_path_length, check_array=lambda counts, **options: counts
)


def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    def run(jobs: Any) -> list[Any]:
        grown = []
        with progress_bar(self.verbose, len(self._seeds), "forest", "tree") as bar:
            for arguments, options in jobs:
                grown.append(_grow(*arguments, **options))
                bar.update(len(grown[-1][0]))
        return grown

    bagging_fit = original(
        _bagging.BaseBagging._fit,
        Parallel=lambda **options: run,
        delayed=lambda function: lambda *arguments, **options: (arguments, options),
    )
    body = original(
        IsolationForest.fit, validate_data=_validated, _average_path_length=_mean_depths
    )
    # The copy has globals of its own, which come before the builtins.
    parent = SimpleNamespace(_fit=lambda *args, **kwargs: bagging_fit(self, *args, **kwargs))
    body.__globals__["super"] = lambda: parent
    return body(self, X, y, sample_weight)


def _with_path_lengths(tree: Any, columns: Array | None, lengths: Array) -> SimpleNamespace:
    """What the shared predictor reads of a tree."""
    left, feature = tree.children_left, tree.feature
    if columns is not None:
        feature = np.where(left < 0, feature, np.asarray(columns)[np.maximum(feature, 0)])
    return SimpleNamespace(
        children_left=left.copy(),
        children_right=tree.children_right.copy(),
        feature=feature.copy(),
        threshold=tree.threshold.copy(),
        missing_go_to_left=tree.missing_go_to_left.copy(),
        _values=lengths,
        **_NO_CATEGORIES,
    )


def _compute_score_samples(self: Any, X: Any, subsample_features: bool) -> Array:
    width = self._max_features if subsample_features else X.shape[1]
    trees = walking.trees_of(self.estimators_, {ExtraTreeRegressor}, width)
    lengths = self._decision_path_lengths, self._average_path_length_per_tree
    # As in scikit-learn, a program may have shortened one list and not the others.
    parts = zip(trees, self.estimators_features_, *lengths, strict=False)
    views = [
        _with_path_lengths(tree, columns if subsample_features else None, depths + rest - 1.0)
        for tree, columns, depths, rest in parts
    ]
    require(len(views) == len(trees) and X.dtype == np.float32, walking.IRREGULAR)
    rows = canonical_rows(X) if issparse(X) else np.require(X, requirements=["C", "A"])
    sums = _core.TreePredictor(views, X.shape[1], 1, 1).sum(rows, thread_count(self.n_jobs))[:, 0]
    usual = len(trees) * _mean_depths([self._max_samples])
    return 2 ** -np.divide(sums, usual, out=np.ones_like(sums), where=usual != 0)  # type: ignore[no-any-return]
