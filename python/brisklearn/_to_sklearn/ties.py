"""Values that lie on a tree's threshold, after a scaler.

A split between 30 and 32 is at 31, which later rows may well hold. Once scaled, their last bits
decide the side, and scikit-learn's trees do not see those. So each threshold is traced back to the
short decimal that it stands for, and moved by a last bit if the libraries part ways on that value.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import compose, impute, model_selection, pipeline, preprocessing

from brisklearn._numeric.columnwise import apply_steps
from brisklearn._runtime.types import Array
from brisklearn._to_sklearn.tree import is_between_singles
from brisklearn.preprocessing import TableEncoder

_SCALERS = (
    *(preprocessing.StandardScaler, preprocessing.MinMaxScaler),
    *(preprocessing.RobustScaler, preprocessing.MaxAbsScaler),
)
# The lengths of the decimals that are tried. The shortest comes last, and so prevails.
_DIGITS = np.array([8, 7, 6, 5])
# Rounding cannot explain a longer move of a threshold, in scaled units.
_FARTHEST = 1e-3
# Beyond these sizes, the powers of ten that make decimals are not exact.
_LEAST, _MOST = 1e-14, 1e14


class _Scaling(NamedTuple):
    """One column of one of the twin's scalers, and our model's own arithmetic for it, if any."""

    scaler: Any
    column: int
    our_way: Callable[[Array], Array] | None


# The scalings that a table's columns have been through, by position.
_History = dict[int, tuple[_Scaling, ...]]


def settle_ties(twin: Any, originals: dict[int, Any]) -> None:
    """``originals`` has our model for the id of each part of the twin that was converted."""
    _follow(twin, {}, originals)


def _follow(twin: Any, history: _History, originals: dict[int, Any]) -> _History:
    """Settle the trees within this part. Returns the history of the columns that it gives."""
    follow, original = partial(_follow, originals=originals), originals.get(id(twin))
    if isinstance(twin, pipeline.Pipeline):
        for _, step in twin.steps:
            history = history if step in (None, "passthrough") else follow(step, history)
        return history
    if isinstance(original, TableEncoder):
        return _after_table_encoder(twin, history)
    if isinstance(twin, compose.ColumnTransformer):
        return _after_columns(twin, history, follow)
    if type(twin) in _SCALERS:
        return _after_scaler(twin, original, history)
    if isinstance(twin, impute.SimpleImputer):
        is_kept = [twin.keep_empty_features or fill == fill for fill in twin.statistics_]
        return _chosen(history, np.flatnonzero(is_kept))
    if isinstance(twin, preprocessing.PolynomialFeatures):
        powers = twin.powers_
        return _chosen(history, np.where(powers.sum(axis=1) == 1, powers.argmax(axis=1), -1))
    if isinstance(twin, preprocessing.FunctionTransformer) and twin.func is None:
        return history
    if isinstance(twin, model_selection.FixedThresholdClassifier):
        follow(getattr(twin, "estimator_", None), history)
    elif original is not None and (pairs := _paired_trees(twin, original)):
        _settle(pairs, history, rounds=not hasattr(twin, "_predictors"))
    elif isinstance(members := getattr(twin, "estimators_", None), list):
        subsets = getattr(twin, "estimators_features_", None)
        for i, member in enumerate(members):
            follow(member, history if subsets is None else _chosen(history, subsets[i]))
    return {}


def _chosen(history: _History, positions: Any) -> _History:
    return {new: history[old] for new, old in enumerate(positions) if old in history}


def _after_columns(twin: Any, history: _History, follow: Callable[..., _History]) -> _History:
    after: _History = {}
    for name, part, _ in twin.transformers_:
        start, stop = twin.output_indices_[name].start, twin.output_indices_[name].stop
        if start == stop:
            continue
        weighting: tuple[_Scaling, ...] = ()
        if weight := (twin.transformer_weights or {}).get(name):
            scaler = preprocessing.MinMaxScaler().fit([[0], [1]])
            scaler.scale_ *= weight
            weighting = (_Scaling(scaler, 0, None),)
        given = _chosen(history, twin._transformer_to_input_indices[name])
        after |= {start + j: past + weighting for j, past in follow(part, given).items()}
    return after


def _after_scaler(twin: Any, original: Any, history: _History) -> _History:
    after = {}
    for column in range(getattr(twin, "n_features_in_", 0)):
        our_way = None if original is None else partial(_as_our_scaler, original, column)
        after[column] = (*history.get(column, ()), _Scaling(twin, column, our_way))
    return after


def _after_table_encoder(twin: Any, history: _History) -> _History:
    after = {}
    for name, part, _ in twin.transformers_:
        if name.startswith("number_"):
            scaler, (position,) = part[0], twin._transformer_to_input_indices[name]
            own = _Scaling(scaler, 0, partial(_as_table_encoder, scaler))
            after[twin.output_indices_[name].start] = (*history.get(position, ()), own)
    return after


def _paired_trees(twin: Any, original: Any) -> list[tuple[Any, Array]]:
    """Each tree of a single tree, a forest or a booster, and a view of its twin's thresholds."""
    if hasattr(twin, "_predictors"):
        views = [each.nodes["num_threshold"] for stage in twin._predictors for each in stage]
        return list(zip(original._ensemble().trees, views, strict=True))
    if hasattr(twin, "tree_"):
        return [(original.tree_, twin.tree_.threshold)]
    if hasattr(twin, "decision_path"):
        members = zip(original.estimators_, twin.estimators_, strict=True)
        return [(ours.tree_, theirs.tree_.threshold) for ours, theirs in members]
    if hasattr(twin, "n_estimators_"):
        members = zip(original.estimators_.flat, twin.estimators_.flat, strict=False)
        return [(ours.tree_, theirs.tree_.threshold) for ours, theirs in members]
    return []


def _settle(pairs: list[tuple[Any, Array]], history: _History, rounds: bool) -> None:
    if not history:
        return
    trees, views = zip(*pairs, strict=True)
    ours, theirs = np.concatenate([tree.threshold for tree in trees]), np.concatenate(views)
    columns = np.concatenate([np.where(t.children_left < 0, -1, t.feature) for t in trees])
    splits = np.flatnonzero((columns >= 0) & np.isfinite(ours))
    splits = splits[np.argsort(columns[splits], kind="stable")]
    used, starts = np.unique(columns[splits], return_index=True)
    for column, nodes in zip(used, np.split(splits, starts)[1:], strict=True):
        if column in history:
            theirs[nodes] = _settled(ours[nodes], theirs[nodes], history[column], rounds)
    ends = np.cumsum([len(view) for view in views])
    for view, settled in zip(views, np.split(theirs, ends[:-1]), strict=True):
        view[:] = settled


def _settled(ours: Array, theirs: Array, past: tuple[_Scaling, ...], rounds: bool) -> Array:
    scalers = [_one_column(each.scaler, each.column) for each in past]
    unscaled = _through([each.inverse_transform for each in scalers[::-1]], np.append(ours, [0]))
    # A value was rounded at its own size or at that of the scaler's centre, whichever is larger.
    sizes = np.abs(unscaled[:-1]) + abs(unscaled[-1])
    if not _LEAST < sizes.max() < _MOST:
        return theirs
    decimals = _decimals_near(unscaled[:-1], np.maximum(sizes, _LEAST))
    if is_between_singles(ours).mean() > 0.5:
        decimals = decimals.astype(np.float32)
    our_ways = [each.our_way or own.transform for each, own in zip(past, scalers, strict=True)]
    goes_left = _through(our_ways, decimals) <= ours
    seen = _through([each.transform for each in scalers], decimals)
    seen = seen.astype(np.float32 if rounds else np.float64)
    for is_left, values in zip(goes_left, seen, strict=True):
        just_enough = np.where(is_left, values, np.nextafter(values, -np.inf))
        moves = (is_left != (values <= theirs)) & (np.abs(just_enough - ours) < _FARTHEST)
        theirs = np.where(moves, just_enough, theirs)
    return theirs


def _decimals_near(values: Array, sizes: Array) -> Array:
    """A row for each of ``_DIGITS``: the values, rounded to that many digits of their sizes."""
    places = _DIGITS[:, np.newaxis] - 1 - np.floor(np.log10(sizes))
    # Negative powers of ten are not exact.
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    decimals: Array = np.rint(values * up / down) * down / up
    return decimals


def _one_column(scaler: Any, column: int) -> Any:
    alone = copy.copy(scaler)
    vars(alone).pop("feature_names_in_", None)
    arrays = {name: each for name, each in vars(alone).items() if isinstance(each, np.ndarray)}
    vars(alone).update({name: each[[column]] for name, each in arrays.items() if each.ndim})
    alone.n_features_in_, alone.copy = 1, True
    alone._sklearn_output_config = {"transform": "default"}
    return alone


def _as_our_scaler(scaler: Any, column: int, values: Array) -> Array:
    return apply_steps(values, [(function, by[[column]]) for function, by in scaler._steps()])


def _as_table_encoder(scaler: Any, values: Array) -> Array:
    """It computes in float64, and rounds only the result."""
    scaled: Array = (values - scaler.mean_) / scaler.scale_
    return scaled.astype(values.dtype)


def _through(functions: list[Callable[[Array], Array]], values: Array) -> Array:
    column = values.reshape(-1, 1)
    for function in functions:
        column = function(column)
    return column.reshape(values.shape)
